// The Source view: the kernel as OpenCL C, CUDA or GLSL.
import { button, el, fill, menu } from "./dom.js";
import { listing } from "./listing.js";
import { copy, download } from "./saving.js";

export function source(pane, workbench) {
  const languages = menu("Language", (port) => workbench.change({ port }));
  const [saves, body] = [el("span"), el("div")];
  const { linkTo } = workbench.options;
  const run = linkTo && button("Run the port", async () => open(await linkTo({ ...workbench.state, asPort: true })));
  fill(pane, el("div.strip", "Ported to", languages, saves, run), body);
  return ({ ports, port, rows, note, text, file }) => {
    languages.set(ports, port);
    if (run) run.hidden = !text || port !== "opencl";
    fill(saves, text && [copy("the port", () => text, String), " ", download("the port", file, () => text)]);
    fill(body, note && el("p.note", note), listing(rows, workbench.help));
  };
}
