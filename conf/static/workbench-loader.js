// Links the modules in workbench/ from their text, which is how they reach a notebook or a page opened from disk.
// Resolves to their exports. `fetchSources` is called only if no workbench has been loaded in this window yet.
function loadWorkbench(fetchSources) {
  async function link() {
    const sources = await fetchSources();
    const urls = {};
    const urlOf = (name) => {
      urls[name] ??= URL.createObjectURL(new Blob([linked(name)], { type: "text/javascript" }));
      return urls[name];
    };
    const linked = (name) =>
      sources[name].replace(/ from "\.[\w./]*\/([\w.]+)";$/gm, (_, other) => ` from "${urlOf(other)}";`) +
      `\n//# sourceURL=workbench/${name}`;
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(Object.entries(sources).flatMap(([name, text]) => (name.endsWith(".css") ? text : [])).join("\n"));
    const { Workbench } = await import(urlOf("workbench.js"));
    Workbench.sheet = sheet;
    return { Workbench, ...(await import(urlOf("site.js"))) };
  }
  globalThis.ilrefWorkbench ??= link().catch((fault) => {
    delete globalThis.ilrefWorkbench;
    throw fault;
  });
  return globalThis.ilrefWorkbench;
}
