// Draws the widgets of a built notebook. All are ilref's own: modules that need only their saved state.
(() => {
  const scripts = (kind) => [...document.querySelectorAll(`script[type="application/vnd.jupyter.widget-${kind}+json"]`)];
  const modules = new Map();

  async function draw(view, state) {
    if (!modules.has(state._esm)) {
      modules.set(state._esm, import(URL.createObjectURL(new Blob([state._esm], { type: "text/javascript" }))));
      document.head.append(Object.assign(document.createElement("style"), { textContent: state._css ?? "" }));
    }
    const el = Object.assign(document.createElement("div"), { className: "widget-subarea" });
    view.replaceWith(el);
    const { default: widget } = await modules.get(state._esm);
    await widget.render({ el, model: { get: (name) => state[name], on() {} } });
  }

  addEventListener("DOMContentLoaded", () => {
    const models = JSON.parse(scripts("state")[0].textContent).state;
    for (const view of scripts("view")) draw(view, models[JSON.parse(view.textContent).model_id].state);
  });
})();
