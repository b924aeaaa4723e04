// The buttons at the toolbar's end: Open, Save, Reset and Share.
import { button, el, flash } from "./dom.js";
import { openFiles, picker, tooLarge } from "./files.js";
import { saveMenu } from "./saving.js";
import { MOST_BYTES, isEdited } from "./state.js";
import { offerUndo } from "./undoing.js";

const LONGEST_ADDRESS = 1 << 20; // Firefox opens none that is longer.

export function actionsBar(workbench) {
  const { original, linkTo, onReset } = workbench.options;
  const chooser = picker((files) => openFiles(workbench, files), true);
  const link = el("input.link", { hidden: true, readOnly: true, ariaLabel: "Link to this workbench" });
  const save = saveMenu(workbench);

  function reset() {
    const before = workbench.state;
    if (!isEdited(before, original) && workbench.notices.querySelector(".undo")) return; // A double click.
    workbench.load(original);
    onReset();
    if (isEdited(before, original)) offerUndo(workbench, "Your edits were dropped.", before);
  }

  async function share({ target }) {
    const value = await linkTo(workbench.state);
    if (value.length > LONGEST_ADDRESS || JSON.stringify(workbench.state).length > MOST_BYTES) {
      return workbench.results.complain(JSON.parse(tooLarge("a link to all of this")));
    }
    Object.assign(link, { hidden: false, value }).select();
    await navigator.clipboard?.writeText(value).then(() => flash(target, "Copied"), () => {});
  }

  const node = el(
    "div.actions",
    [chooser, link],
    button("Open…", () => chooser.click(), { title: "IL, OpenCL C, C with IL in it, a listing, machine code, a .gsh or ELF file, a .npy file or a picture" }),
    save,
    original && button("Reset", reset, { title: "Go back to the original" }),
    linkTo && button("Share", share, { title: "Copy a link that holds all of this" }),
  );
  node.hideLink = () => (link.hidden = true);
  node.show = save.show;
  return node;
}
