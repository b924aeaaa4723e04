// The Source view: the kernel as OpenCL C, CUDA or GLSL.
import { el, fill, menu } from "./dom.js";
import { listing } from "./listing.js";
import { copy, download } from "./saving.js";

export function source(pane, workbench) {
  const languages = menu("Language", (port) => workbench.change({ port }));
  const [saves, body] = [el("span"), el("div")];
  fill(pane, el("div.strip", "Ported to", languages, saves), body);
  return ({ ports, port, rows, note, text, file }) => {
    languages.set(ports, port);
    fill(saves, text && [copy("the port", () => text, String), " ", download("the port", file, () => text)]);
    fill(body, note && el("p.note", note), listing(rows, workbench.help));
  };
}
