// The Save menu: a row for the source, the listing, the machine code and each result.
import { button, dropdown, el, fill, flash } from "./dom.js";
import { canvasOf } from "./results.js";
import { fromBase64 } from "./state.js";

const asText = (bytes) => new TextDecoder().decode(bytes);

/** Little-endian words, as a C array would hold them. */
function asWords(bytes) {
  const words = Array.from(new Uint32Array(bytes.buffer), (word) => `0x${word.toString(16).toUpperCase().padStart(8, "0")},`);
  return words.map((word, at) => word + (at % 4 === 3 ? "\n" : " ")).join("");
}

export function copy(title, content, toText) {
  const onclick = async ({ target }) => {
    const found = await content();
    if (found === undefined) return;
    const isCopied = await navigator.clipboard?.writeText(toText(found)).then(() => true, () => false);
    flash(target, isCopied ? "Copied" : "Not allowed");
  };
  return button("Copy", onclick, { ariaLabel: `Copy ${title}` });
}

export function download(title, name, content) {
  const suffix = name.slice(name.lastIndexOf("."));
  const onclick = async () => {
    const found = await content();
    if (found === undefined) return;
    const href = URL.createObjectURL(new Blob([found]));
    el("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return button(suffix, onclick, { ariaLabel: `Download ${title} as ${suffix}` });
}

export function saveMenu(workbench) {
  const node = dropdown("save");
  node.summary.textContent = "Save";

  /** Resolves to the file's content, or to nothing once the reader has been told why. */
  async function made(form, result) {
    const { data, picture, diagnostics } = await workbench.ask({ action: "save", state: workbench.state, form, result });
    if (picture) return new Promise((resolve) => canvasOf(picture).toBlob(resolve));
    return data === undefined ? workbench.results.complain({ diagnostics }) : fromBase64(data);
  }

  const row = (title, name, content, toText) => el("p", el("span", title), copy(title, content, toText), download(title, name, content));
  const resultRow = ({ name }) => {
    const files = ["npy", "csv", "png"].map((form) => download(name, `${name}.${form}`, () => made(form, name)));
    return el("p", el("code", name), copy(name, () => made("csv", name), asText), files);
  };

  /** Only what the present text gives is offered. */
  node.show = ({ language, title, il, cost, gcn, results = [] }) =>
    fill(
      node.popup,
      row("Source", `kernel.${title === "OpenCL C" ? "cl" : (language ?? "il")}`, () => workbench.state.source, String),
      il && row("IL", "kernel.il", () => made("il"), asText),
      cost && language !== "isa" && row("Listing", "kernel.isa", () => made("isa"), asText),
      cost && !gcn && row("Machine code", "kernel.bin", () => made("bin"), asWords),
      results.map(resultRow),
    );
  node.show({});
  return node;
}
