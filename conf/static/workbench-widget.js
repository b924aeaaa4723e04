// The anywidget module of `ilref.workbench.Workbench`.
const KERNEL_SILENCE_MS = 4000;

function kernelChannel(model, author) {
  const waiting = new Map();
  let count = 0;
  model.on("msg:custom", ({ id, reply }) => {
    waiting.get(id)?.(reply);
    waiting.delete(id);
  });
  return (message) =>
    new Promise((resolve) => {
      const id = `${author}/${count++}`;
      waiting.set(id, resolve);
      model.send({ ...message, id, author });
    });
}

async function render({ model, el }) {
  // A built book has no kernel, so the page's own engine takes its place.
  if (globalThis.ilref?.loadWorkbench) {
    const { draftOf, openSaved } = await ilref.loadWorkbench();
    const { state, reply } = model.get("_snapshot");
    return openSaved(el, state, draftOf(state), JSON.parse(reply));
  }

  const author = Math.random().toString(36).slice(2);
  const ask = kernelChannel(model, author);
  const hint = setTimeout(() => (el.textContent = "Waiting for Python. If it has restarted, run this cell again."), KERNEL_SILENCE_MS);
  if (!globalThis.ilrefBundle) await import(URL.createObjectURL(new Blob([await ask({})], { type: "text/javascript" })));
  clearTimeout(hint);
  el.replaceChildren();
  return ilrefBundle.openInNotebook(model, el, ask, author);
}

export default { render };
