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
  const snapshot = () => model.get("_snapshot");
  // A built book has no kernel, so the page's own engine takes its place.
  if (globalThis.ilref?.loadWorkbench) {
    const { openSaved } = await ilref.loadWorkbench();
    openSaved(el, snapshot().state, JSON.parse(snapshot().reply));
    return;
  }

  const author = Math.random().toString(36).slice(2);
  const ask = kernelChannel(model, author);
  const hint = setTimeout(() => (el.textContent = "Waiting for the kernel."), KERNEL_SILENCE_MS);
  if (!globalThis.ilrefBundle) await import(URL.createObjectURL(new Blob([await ask({})], { type: "text/javascript" })));
  const { Workbench } = ilrefBundle;
  clearTimeout(hint);
  el.replaceChildren();

  const engine = { respond: (request) => ask({ request }) };
  const workbench = new Workbench(el, { engine, state: snapshot().state, reply: JSON.parse(snapshot().reply) });
  model.on("change:_snapshot", () => {
    if (snapshot().author !== author) workbench.load(snapshot().state, JSON.parse(snapshot().reply));
  });
  return () => workbench.destroy();
}

export default { render };
