// A workbench in Jupyter. Its edits go into its cell, so that they are saved and run with the notebook.
import { refusal } from "./engines.js";
import { followers, nameIn } from "./followers.js";
import { saveByKey, watchNotebook } from "./jupyterlab.js";
import { readCell, rewritten } from "./magic.js";
import { changesOf, isEdited } from "./state.js";
import { Workbench } from "./workbench.js";

const GONE = "Python has restarted or stopped, so what is shown here is out of date. Run this cell again, or Run All.";
const NOT_KEPT = "Edits cannot be saved in the notebook from here. Copy them into a cell to keep them.";
const NEW_LINE = "The cell's first line has changed. Run the cell to apply it.";
// What the text of a `%%il` cell cannot hold.
const ATTACHED = ["files", "carried", "programs", "program"];

/** `ask` sends a request to the widget in Python, and `author` tells this view's changes from all others. */
export function openInNotebook(model, place, ask, author) {
  const snapshot = () => model.get("_snapshot");
  const { id, key, original } = model.get("_cell");
  const notebook = watchNotebook(model.widget_manager);
  const cells = () => [...(notebook?.cells ?? [])];
  // Moving a cell makes a new model for it.
  const ownCell = () => cells().find((cell) => cell.id === id);
  const magic = () => ownCell() && readCell(codeOf(ownCell()));
  const outdated = new Map();
  const variables = new Map();
  let written = ownCell() && codeOf(ownCell());

  function onChange(state, before) {
    const cell = ownCell();
    workbench.notify("storage", cell ? "" : NOT_KEPT);
    if (!cell) return;
    if (magic()) {
      written = rewritten(codeOf(cell), before, state, variables);
      if (written !== codeOf(cell)) cell.sharedModel.setSource(written);
      keep(cell, "cell", Object.entries(changesOf(before, state)).filter(([name]) => ATTACHED.includes(name)));
      if (isEdited(state, before)) markFollowers(cell, state, before);
    } else if (isEdited(state, before)) {
      keep(cell, key, Object.entries(changesOf(before, state)));
    }
  }

  function markFollowers(cell, state, before) {
    const name = nameIn(codeOf(cell));
    const later = cells().slice(cells().indexOf(cell) + 1).filter(({ type }) => type === "code");
    for (const follower of name ? followers(name, later, codeOf) : []) {
      const at = follower.outputs.toJSON().findIndex(({ metadata }) => metadata?.outdatedBy === name);
      if (at < 0 && follower.outputs.length) {
        follower.outputs.add(outdatedNote(name));
        outdated.set(follower.id, before);
      } else if (at >= 0 && outdated.has(follower.id) && !isEdited(state, outdated.get(follower.id))) {
        follower.outputs.remove?.(at);
      }
    }
  }

  /** What is typed in the cell itself reaches the workbench, which would otherwise write over it. */
  function followCell() {
    if (!magic() || codeOf(ownCell()) === written) return;
    const [before, now] = [readCell(written), magic()];
    written = codeOf(ownCell());
    if (now.line !== before?.line) workbench.notify("line", NEW_LINE);
    if (now.body !== before?.body) workbench.setSource(`${now.body}\n`);
  }

  let giveUp;
  const gone = new Promise((resolve) => (giveUp = () => resolve(refusal("no-engine", "Python is not running this workbench"))));
  const workbench = new Workbench(place, {
    engine: { respond: (request) => Promise.race([gone, ask({ request })]), status: "Waiting for Python…" },
    state: snapshot().state,
    reply: JSON.parse(snapshot().reply),
    original: magic() ? null : original,
    onChange,
    onReset: () => keep(ownCell(), key, null),
  });

  function losePython() {
    giveUp();
    workbench.notify("engine", GONE);
    workbench.build();
  }
  // A widget's connection never comes back, so the only update is its loss.
  model.on("comm_live_update", losePython);
  if (place.matches(".jupyter-widgets-disconnected")) losePython();
  model.on("change:_snapshot", () => {
    if (snapshot().author !== author) workbench.load(snapshot().state, JSON.parse(snapshot().reply));
  });
  const shared = ownCell()?.sharedModel;
  const onCellChange = (_, { sourceChange }) => sourceChange && queueMicrotask(followCell);
  shared?.changed.connect(onCellChange);
  const stopSaving = notebook && saveByKey(model.widget_manager, place);
  return () => {
    stopSaving?.();
    shared?.changed.disconnect(onCellChange);
    workbench.destroy();
  };
}

const codeOf = (cell) => cell.sharedModel.getSource();

/** Adds changes to those that the cell's metadata holds under `key`, for ilref/workbench/cells.py. Null drops them. */
function keep(cell, key, entries) {
  if (!cell || entries?.length === 0) return;
  const { [key]: old, ...others } = cell.getMetadata("ilref") ?? {};
  const changes = Object.fromEntries(entries ?? []);
  const edits = { ...old, ...changes, arguments: { ...old?.arguments, ...changes.arguments } };
  cell.setMetadata("ilref", entries ? { ...others, [key]: edits } : others);
}

function outdatedNote(name) {
  const text = `This ran before ${name} was last edited. Run the cell again to bring it up to date.`;
  const style = ".jp-OutputArea:has(.ilref-outdated) > :not(:has(.ilref-outdated)) { opacity: 0.45; }";
  const data = { "text/plain": text, "text/html": `<style>${style}</style><b class="ilref-outdated">${text}</b>` };
  return { output_type: "display_data", data, metadata: { outdatedBy: name } };
}
