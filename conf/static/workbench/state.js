// A workbench's whole state, and that state as the text of a link. `ilref/workbench/state.py` gives it meaning.

const DEFAULTS = {
  source: "",
  target: "",
  optimize: true,
  skip: [],
  other: { target: "", optimize: false, skip: [] },
  arguments: {},
  view: "isa",
  stage: "",
  show: "table",
  format: "auto",
  page: 0,
  debug: { step: 0, move: "", item: 0, lines: [], isaLines: [] },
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

export function toBase64(bytes) {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

export async function encode(state) {
  const packed = new Blob([JSON.stringify(state)]).stream().pipeThrough(new CompressionStream("deflate"));
  const text = toBase64(new Uint8Array(await new Response(packed).arrayBuffer()));
  return text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** Throws if the text is damaged, or unpacks to more than any real state. */
export async function decode(text) {
  const bytes = Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (each) => each.charCodeAt(0));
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
