// What a whole notebook needs in JupyterLab, so that its widgets tell the truth once their Python has gone.
const VIEW = "application/vnd.jupyter.widget-view+json";
const STATE = "application/vnd.jupyter.widget-state+json";
const STAND_IN = {
  model_module: "@jupyter-widgets/controls",
  model_module_version: "2.0.0",
  model_name: "HTMLModel",
  state: { value: "<i>This needs Python. Choose <b>Run All Cells</b> in the Run menu to bring it back.</i>" },
};
const watched = new WeakSet();

/** Gives the notebook's model. Other hosts' widget managers have none. */
export function watchNotebook(manager) {
  const context = manager?.context;
  if (!context?.model?.cells) return null;
  if (!watched.has(context)) {
    watched.add(context);
    context.saveState.connect((_, stage) => stage === "started" && addStandIns(context.model));
    // The manager itself notices only a restart that was asked for.
    context.sessionContext.kernelChanged.connect(() => manager.disconnect());
    context.sessionContext.statusChanged.connect((_, status) => ["autorestarting", "dead"].includes(status) && manager.disconnect());
  }
  return context.model;
}

/** ilref's widgets keep the notebook's shortcuts out, but Ctrl+S must still save. Gives a function that ends this. */
export function saveByKey(manager, place) {
  const panelOf = (node) => node.closest(".jp-NotebookPanel");
  function onKey(event) {
    const { key, ctrlKey, metaKey, shiftKey, altKey, target, defaultPrevented } = event;
    if (key?.toLowerCase() !== "s" || !(ctrlKey || metaKey) || shiftKey || altKey || defaultPrevented) return;
    if (!target.closest(".workbench, .lesson") || !panelOf(place) || panelOf(target) !== panelOf(place)) return;
    event.preventDefault();
    manager.context.save();
  }
  document.addEventListener("keydown", onKey, true);
  return () => document.removeEventListener("keydown", onKey, true);
}

/** A widget that is saved without a state reopens as "model not found". */
function addStandIns(notebook) {
  const outputs = [...notebook.cells].flatMap((cell) => cell.outputs?.toJSON() ?? []);
  const standIns = outputs.flatMap(({ data }) => (data?.[VIEW] ? [[data[VIEW].model_id, STAND_IN]] : []));
  const saved = Object.entries(notebook.getMetadata("widgets")?.[STATE]?.state ?? {});
  const real = saved.filter(([, { state }]) => state?.value !== STAND_IN.state.value);
  const state = Object.fromEntries([...standIns, ...real]);
  notebook.setMetadata("widgets", { [STATE]: { version_major: 2, version_minor: 0, state } });
}
