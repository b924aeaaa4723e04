// Files that are opened or dropped: a program replaces the source, and an array or a picture becomes an input.
import { el } from "./dom.js";
import { refusal } from "./engines.js";
import { MOST_BYTES, changesOf, completed, isEdited, toBase64 } from "./state.js";
import { offerUndo } from "./undoing.js";

// With these a state still fits the browser's storage.
const MOST_ARRAY_BYTES = (2 << 20) + 1024;
const MOST_PIXELS = 1 << 19;

export const tooLarge = (what) => refusal("too-large", `${what} is too large for the workbench`, "use the `ilref` command");
const base64Of = async (file) => toBase64(new Uint8Array(await file.arrayBuffer()));
const isPicture = (file) => /^image\/(png|jpeg|gif|webp|bmp|avif)$/.test(file.type);

/** A hidden input, whose `click()` asks for files. */
export function picker(use, multiple = false) {
  const input = el("input", { type: "file", hidden: true, multiple });
  input.onchange = () => use([...input.files]).then(() => (input.value = ""));
  return input;
}

/** `name` is the input that the files were dropped on, if any. */
export async function openFiles(workbench, files, name) {
  const [file] = files;
  const isData = name || isPicture(file) || /\.npy$/i.test(file.name);
  workbench.notify("opening", `Opening ${file.name}…`);
  const fault = await (isData ? bindData(workbench, file, name ?? workbench.inputs.firstArray()) : openPrograms(workbench, files));
  workbench.notify("opening", "");
  if (fault) workbench.results.complain(JSON.parse(fault));
}

/** Several files open as the programs of one, and a vertex and a pixel shader among them are drawn. */
async function openPrograms(workbench, files) {
  const [programs, diagnostics] = [[], []];
  for (const file of files) {
    if (file.size > MOST_BYTES) return tooLarge(file.name);
    const reply = await workbench.ask({ action: "open", name: file.name, data: await base64Of(file), target: workbench.state.target });
    programs.push(...(reply.programs ?? []).map((each) => (files.length > 1 ? { ...each, name: `${file.name} ${each.name}`.trim() } : each)));
    diagnostics.push(...reply.diagnostics);
  }
  if (!programs.length) return JSON.stringify({ diagnostics });
  const parts = programs.map(({ name, source, stage: _, ...carried }) => ({ name, source, carried, arguments: {}, files: {} }));
  const { name: _, ...first } = parts[0];
  const isPair = ["vs", "ps"].every((wanted) => programs.some(({ stage }) => stage === wanted));
  const before = workbench.state;
  const differsFrom = (other) => !other || isEdited(before, other) || "programs" in changesOf(completed(other), before);
  const isOwnWork = [workbench.options.original, workbench.asOpened].every(differsFrom);
  const isKept = isOwnWork && workbench.options.setAside?.(before);
  workbench.replace({ ...first, ...(isPair && { show: "picture" }), target: "", name: "", programs: programs[0].name ? parts : [], program: 0 });
  workbench.asOpened = workbench.state;
  workbench.notify("open", diagnostics.map(remarkOn).join(" "));
  if (isOwnWork) offerUndo(workbench, isKept ? "What was here is kept under Drafts… in the playground." : "This replaced what was here.", before);
}

const remarkOn = ({ severity, message, suggestion }) =>
  `${severity === "error" ? "Not opened" : "Warning"}: ${[message, suggestion].filter(Boolean).join("; ")}.`;

/** Each of a file's programs keeps its own edits and inputs. */
export function chooseProgram(workbench, program, changed) {
  const { programs, program: old, source, carried, arguments: given, files } = workbench.state;
  const { name: _, ...chosen } = programs[program];
  workbench.replace({ ...chosen, ...changed, program, programs: programs.with(old, { name: programs[old].name, source, carried, arguments: given, files }) });
}

/** `program` is the pixel shader's place among the programs. */
export function debugPixel(workbench, program, pixel) {
  const changed = { view: "debug", debug: { ...workbench.state.debug, pixel } };
  if (program === workbench.state.program) workbench.change(changed);
  else chooseProgram(workbench, program, { view: "debug", debug: { ...completed({}).debug, pixel } });
}

async function bindData(workbench, file, name) {
  if (!name) return refusal("bad-binding", `the kernel has no input that could take ${file.name}`);
  if (!isPicture(file) && file.size > MOST_ARRAY_BYTES) return tooLarge(file.name);
  const { label, ...data } = isPicture(file) ? await pixelsOf(file) : { label: file.name, data: await base64Of(file) };
  if (!label) return refusal("bad-binding", `${file.name} cannot be read as a picture`);
  const { arguments: given, files, show } = workbench.state;
  // Without a domain of its own, the launch takes the picture's size.
  const { domain: _, ...sizeless } = given;
  workbench.change({
    arguments: { ...(data.width ? sizeless : given), [name]: `<${label}>` },
    files: { ...files, [name]: data },
    show: data.width ? "picture" : show,
  });
}

async function pixelsOf(file) {
  const bitmap = await createImageBitmap(file, { colorSpaceConversion: "none" }).catch(() => null);
  if (!bitmap) return {};
  const scale = Math.min(1, Math.sqrt(MOST_PIXELS / (bitmap.width * bitmap.height)));
  const [width, height] = [bitmap.width, bitmap.height].map((size) => Math.max(1, Math.floor(size * scale)));
  const context = el("canvas", { width, height }).getContext("2d");
  context.drawImage(bitmap, 0, 0, width, height);
  const data = toBase64(context.getImageData(0, 0, width, height).data);
  return { label: `${file.name}, ${scale < 1 ? "scaled to " : ""}${width}×${height}`, width, data };
}
