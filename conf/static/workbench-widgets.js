// Draws the widgets of a built notebook. ilref's own are modules that need only their saved state, so they appear at
// once. The ipywidgets controls need their manager, which is megabytes of script and so comes last.
(() => {
  const vendor = new URL("vendor/", document.currentScript.src);
  const scripts = (kind) => [...document.querySelectorAll(`script[type="application/vnd.jupyter.widget-${kind}+json"]`)];
  const append = (tag, properties) => document.head.appendChild(Object.assign(document.createElement(tag), properties));
  const load = (name) => new Promise((onload, onerror) => append("script", { src: new URL(name, vendor), onload, onerror }));
  const modules = new Map();

  async function draw(view, state) {
    if (!modules.has(state._esm)) {
      modules.set(state._esm, import(URL.createObjectURL(new Blob([state._esm], { type: "text/javascript" }))));
      append("style", { textContent: state._css ?? "" });
    }
    const el = Object.assign(document.createElement("div"), { className: "widget-subarea" });
    view.replaceWith(el);
    const { default: widget } = await modules.get(state._esm);
    await widget.render({ el, model: { get: (name) => state[name], on() {} } });
  }

  addEventListener("DOMContentLoaded", async () => {
    const [stored] = scripts("state");
    const saved = JSON.parse(stored.textContent);
    const isOwn = (model) => model.model_module === "anywidget";
    const views = scripts("view").map((view) => [view, saved.state[JSON.parse(view.textContent).model_id]]);
    await Promise.all(views.filter(([, model]) => isOwn(model)).map(([view, model]) => draw(view, model.state)));

    const others = Object.entries(saved.state).filter(([, model]) => !isOwn(model));
    stored.textContent = JSON.stringify({ ...saved, state: Object.fromEntries(others) });
    await load("require.js");
    await load("embed-amd.js");
  });
})();
