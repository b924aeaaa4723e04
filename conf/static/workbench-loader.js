// Links the modules in workbench/ from their text, which is how they reach a notebook or a page opened from disk.
// Resolves to their exports. `fetchSources` is called only if no workbench has been loaded in this window yet.
async function loadWorkbench(fetchSources) {
  async function link(sources) {
    const urls = {};
    const urlOf = (name) => {
      urls[name] ??= URL.createObjectURL(new Blob([linked(name)], { type: "text/javascript" }));
      return urls[name];
    };
    const linked = (name) =>
      sources[name].replace(/ from "\.[\w./]*\/([\w.]+)";$/gm, (_, other) => ` from "${urlOf(other)}";`) +
      `\n//# sourceURL=workbench/${name}`;
    const { Workbench } = await import(urlOf("workbench.js"));
    const styles = Object.keys(sources).filter((name) => name.endsWith(".css"));
    Workbench.sheet = await new CSSStyleSheet().replace(styles.map((name) => sources[name]).join("\n"));
    return { Workbench, ...(await import(urlOf("site.js"))) };
  }
  // Nothing is shared before the text has come, for a widget whose kernel has gone waits for ever.
  const sources = globalThis.ilrefWorkbench ? null : await fetchSources();
  return (globalThis.ilrefWorkbench ??= link(sources));
}
