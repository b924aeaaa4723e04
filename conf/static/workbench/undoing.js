// Ways back from what takes more of a reader's work away than the editor's own undo can return.
import { button } from "./dom.js";

/** The offer stands until the next edit, which it would otherwise take away in turn. */
export function offerUndo(workbench, text, before) {
  workbench.notify("undo", text, " ", button("Undo", () => workbench.replace(before)));
}

const stripped = new WeakMap();
const hasCarried = ({ carried }) => Boolean(carried.il) || Object.keys(carried.tables ?? {}).length > 0;

/** After an edit. Text that replaces an opened file's may be the same program still, changed elsewhere or brought back. */
export function offerCarried(workbench, before) {
  function keep() {
    const { carried, programs } = stripped.get(workbench);
    workbench.notify("carried", "");
    workbench.change({ carried, programs });
  }

  if (hasCarried(workbench.state)) return;
  if (hasCarried(before)) {
    stripped.set(workbench, before);
    workbench.notify("carried", "The opened file's constant tables and argument names went with its text.", " ", button("Keep them", keep));
  }
  if (stripped.get(workbench)?.source === workbench.state.source) keep();
}
