// Files that are opened or dropped: a program replaces the source, and an array or a picture becomes an input.
import { el } from "./dom.js";
import { refusal } from "./engines.js";
import { MOST_BYTES, toBase64 } from "./state.js";

// With these a state still fits the browser's storage.
const MOST_ARRAY_BYTES = (2 << 20) + 1024;
const MOST_PIXELS = 1 << 19;

export const tooLarge = (what) => refusal("too-large", `${what} is too large for the workbench`, "use the `ilref` command");
const base64Of = async (file) => toBase64(new Uint8Array(await file.arrayBuffer()));
const isPicture = (file) => /^image\/(png|jpeg|gif|webp|bmp|avif)$/.test(file.type);

/** A hidden input, whose `click()` asks for a file. */
export function picker(use) {
  const input = el("input", { type: "file", hidden: true });
  input.onchange = () => use(input.files[0]).then(() => (input.value = ""));
  return input;
}

/** `name` is the input that the file was dropped on, if any. */
export async function openFile(workbench, file, name) {
  const isData = name || isPicture(file) || /\.npy$/i.test(file.name);
  const fault = await (isData ? bindData(workbench, file, name ?? workbench.inputs.firstArray()) : openPrograms(workbench, file));
  if (fault) workbench.results.complain(JSON.parse(fault));
}

async function openPrograms(workbench, file) {
  if (file.size > MOST_BYTES) return tooLarge(file.name);
  const request = { action: "open", name: file.name, data: await base64Of(file), target: workbench.state.target };
  const { programs = [], diagnostics } = await workbench.ask(request);
  if (!programs.length) return JSON.stringify({ diagnostics });
  const parts = programs.map(({ name, source, ...carried }) => ({ name, source, carried, arguments: {}, files: {} }));
  const { name: _, ...first } = parts[0];
  workbench.replace({ ...first, target: "", programs: programs[0].name ? parts : [], program: 0 });
  workbench.notify("open", diagnostics.map(({ message }) => `Not opened: ${message}.`).join(" "));
}

/** Each of a file's programs keeps its own edits and inputs. */
export function chooseProgram(workbench, program) {
  const { programs, program: old, source, carried, arguments: given, files } = workbench.state;
  const { name: _, ...chosen } = programs[program];
  workbench.replace({ ...chosen, program, programs: programs.with(old, { name: programs[old].name, source, carried, arguments: given, files }) });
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
