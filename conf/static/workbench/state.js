// A workbench's whole state, and that state as the text of a link. `ilref/workbench/state.py` gives it meaning.

// A state without a version is from 0.1.0, and ilref/workbench/upgrade.py rewrites it before it runs.
export const VERSION = 2;
const DEFAULTS = {
  version: 1,
  source: "",
  target: "",
  optimize: true,
  skip: [],
  name: "",
  options: "",
  other: { target: "", optimize: false, skip: [] },
  arguments: {},
  files: {},
  carried: {},
  programs: [],
  program: 0,
  strictness: "none",
  asPort: false, // Only in a link: the kernel is to be opened as its OpenCL port.
  view: "isa",
  stage: "",
  port: "opencl",
  show: "table",
  format: "auto",
  page: 0,
  debug: { step: 0, move: "", item: 0, pixel: -1, lines: [], isaLines: [] },
};
export const MOST_BYTES = 4 << 20;

/** Fills in what is missing or of the wrong type, for a state may come from a stranger. */
export function completed(given, defaults = DEFAULTS) {
  const entries = Object.entries(defaults).map(([key, fallback]) => {
    const value = given?.[key]?.constructor === fallback.constructor ? given[key] : fallback;
    return [key, fallback.constructor === Object && Object.keys(fallback).length ? completed(value, fallback) : value];
  });
  return Object.fromEntries(entries);
}

const isNested = (value) => value !== null && typeof value === "object";
const same = (a, b) => a === b || (isNested(a) && isNested(b) && Object.keys({ ...a, ...b }).every((key) => same(a[key], b[key])));

/** The keys of `after` that differ. Of the arguments it has only those that differ, with null for one that is gone. */
export function changesOf(before, after) {
  const differing = (a, b) => Object.keys({ ...a, ...b }).filter((key) => !same(a[key], b[key])).map((key) => [key, b[key] ?? null]);
  const changes = Object.fromEntries(differing(before, after).filter(([key]) => key !== "arguments"));
  const given = differing(before.arguments, after.arguments);
  return given.length ? { ...changes, arguments: Object.fromEntries(given) } : changes;
}

/** Whether two states differ in what runs, and not only in how it is shown. */
export function isEdited(state, original) {
  const changes = changesOf(completed(original), completed(state));
  return ["source", "arguments", "files", "target", "optimize", "skip", "name", "options"].some((key) => key in changes);
}

export function toBase64(bytes) {
  const parts = [];
  for (let at = 0; at < bytes.length; at += 8192) parts.push(String.fromCharCode(...bytes.subarray(at, at + 8192)));
  return btoa(parts.join(""));
}

export function fromBase64(text) {
  const characters = atob(text);
  return new Uint8Array(characters.length).map((_, at) => characters.charCodeAt(at));
}

export async function encode(state) {
  const packed = new Blob([JSON.stringify(state)]).stream().pipeThrough(new CompressionStream("deflate"));
  const text = toBase64(new Uint8Array(await new Response(packed).arrayBuffer()));
  return text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** Throws if the text is damaged, or unpacks to more than any real state. */
export async function decode(text) {
  const bytes = fromBase64(text.replaceAll("-", "+").replaceAll("_", "/"));
  let total = 0;
  const limit = new TransformStream({
    transform(chunk, output) {
      total += chunk.length;
      if (total > MOST_BYTES) throw new Error("too large");
      output.enqueue(chunk);
    },
  });
  // A few bytes at a time, so that the limit acts before a short link has swollen.
  const parts = new ReadableStream({
    start(output) {
      for (let at = 0; at < bytes.length; at += 1024) output.enqueue(bytes.subarray(at, at + 1024));
      output.close();
    },
  });
  return completed(await new Response(parts.pipeThrough(new DecompressionStream("deflate")).pipeThrough(limit)).json());
}
