// What appears when the source is OpenCL C: its kernels and options above the editor, and the IL beside it.
import { el, fill, menu, revealAny } from "./dom.js";
import { listing } from "./listing.js";

const OPTIONS_PAUSE_MS = 200;

export function cControls(workbench) {
  const kernels = menu("Kernel", (name) => workbench.change({ name, debug: { ...workbench.state.debug, step: 0 } }));
  const options = el("input", { ariaLabel: "Build options", placeholder: "Options, such as -D N=4", spellcheck: false });
  options.oninput = () => workbench.change({ options: options.value }, OPTIONS_PAUSE_MS);
  const node = el("div.strip", { hidden: true }, kernels, options);
  kernels.hidden = true;

  node.show = ({ language, kernels: names, kernel }) => {
    const { name, options: text } = workbench.state;
    node.hidden = language !== "c";
    if (options.value !== text) options.value = text;
    if (!names) return; // The menu stays as it was while the C has a mistake.
    kernels.set(names, name || kernel);
    kernels.hidden = names.length < 2 && kernels.value === kernel;
  };
  return node;
}

export function ilPane(help) {
  const rows = el("div.il-rows", { tabIndex: 0, role: "group", ariaLabel: "IL" });
  const node = el("section.il", { hidden: true }, el("header", el("h3", "IL")), rows);
  node.rows = rows;

  node.show = ({ language, il }) => {
    node.hidden = language !== "c";
    rows.classList.toggle("stale", !il);
    if (!il) return node.hidden && fill(rows);
    const isNew = !rows.firstChild;
    fill(rows, listing(il, help));
    // The declarations are the least of what a reader came for.
    const first = rows.querySelector("[data-line]");
    if (isNew && first) rows.scrollTop = first.getBoundingClientRect().top - rows.getBoundingClientRect().top - 44;
  };

  /** The lines that the debugger has just run. */
  node.mark = (lines) => {
    rows.querySelectorAll(".current").forEach((row) => row.classList.remove("current"));
    const current = lines.flatMap((line) => rows.firstChild?.lines?.[line - 1] ?? []);
    current.forEach((row) => row.classList.add("current"));
    revealAny(rows, current);
  };
  return node;
}
