// The text of a `%%il` cell, which ilref/workbench/magic.py reads.
import { changesOf } from "./state.js";

const CELL = /^\s*(%%il\b.*)\n?([^]*)/;
const WORD = /(?:[^\s'"]|'[^']*'|"[^"]*")+/g;
// For each setting, the names of its option and the words that give it a value other than the default.
const OPTIONS = {
  target: [["-t", "--target"], (target) => (target ? ["-t", target] : [])],
  optimize: [["-O"], (optimize) => (optimize ? [] : ["-O0"])],
  skip: [["--skip"], (skip) => (skip.length ? ["--skip", skip.join()] : [])],
  view: [["--view"], (view) => (view === "isa" ? [] : ["--view", view])],
  show: [["--show"], (show) => (show === "table" ? [] : ["--show", show])],
  name: [["--kernel"], (name) => (name ? ["--kernel", quoted(name)] : [])],
  options: [["-D", "--options"], optionWords],
};

/** Null for any other kind of cell. */
export function readCell(text) {
  const [, line, body] = text.match(CELL) ?? [];
  return line ? { line, words: line.match(WORD), body } : null;
}

/** The cell with what changed between two states written into it. All else, such as `$data`, stays as it was typed.
 * `variables` remembers each `$data` that was written over, so that it comes back when its value does. */
export function rewritten(text, before, after, variables) {
  const cell = readCell(text);
  const { source, arguments: given = {}, ...settings } = changesOf(before, after);
  let { words } = cell;
  for (const [key, [names, wordsFor]] of Object.entries(OPTIONS)) {
    if (!(key in settings)) continue;
    words = words.filter((word, at) => !names.some((name) => word.startsWith(name) || words[at - 1] === name));
    words.push(...wordsFor(settings[key]));
  }
  for (const [name, value] of Object.entries(given)) {
    const at = words.findIndex((word) => word.replace(/^['"]/, "").startsWith(`${name}=`));
    if (/^[^=]*=['"]?\$/.test(words[at] ?? "")) variables.set(`${name}=${before.arguments[name]}`, words[at]);
    const word = value && (variables.get(`${name}=${value}`) ?? `${name}=${quoted(value)}`);
    words = words.toSpliced(at < 0 ? words.length : at, 1, ...(word ? [word] : []));
  }
  return `${words === cell.words ? cell.line : words.join(" ")}\n${source?.replace(/\n$/, "") ?? cell.body}`;
}

/** The cell has a word of its own for `-D`, and takes any other options as one text. */
function optionWords(options) {
  const text = options.trim();
  if (/^(-D ?\w+(=[\w.+-]*)?( +|$))*$/.test(text)) return text.match(WORD) ?? [];
  return [`--options=${quoted(text)}`];
}

function quoted(value) {
  const text = value.trim().replace(/\s+/g, " ");
  return /[ '"\\]/.test(text) ? `'${text.replaceAll("'", `'"'"'`)}'` : text;
}
