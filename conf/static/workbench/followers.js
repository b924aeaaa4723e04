// Which later cells of a notebook made something of a workbench's kernel, and so fall behind when it is edited.
import { readCell } from "./magic.js";

const VALUED_OPTION = /^(-t|--target|--skip|--view|--show|-O)$/;
const ASSIGNED = /^(?:def (\w+)|([\w, ]+) = )/gm;

/** The variable that a `%%il` cell sets, if any. */
export function nameIn(code) {
  const words = readCell(code)?.words ?? [];
  return words.find((word, at) => at > 0 && /^\w+$/.test(word) && !VALUED_OPTION.test(words[at - 1]));
}

/** Those of `cells` that use `name`, or a variable or function that was made from it. */
export function followers(name, cells, codeOf) {
  const derived = new Set([name]);
  return cells.filter((cell) => {
    const code = codeOf(cell);
    // Other workbenches, and the verdict on an exercise, keep themselves up to date.
    if (readCell(code) || code.startsWith("check(")) return void derived.delete(nameIn(code));
    const names = code.replace(/"[^"\n]*"/g, "").match(/(?<![.\w])\w+\b(?! ?=[^=])/g) ?? [];
    const follows = names.some((each) => derived.has(each));
    for (const [, defined, assigned] of code.matchAll(ASSIGNED)) {
      for (const each of (defined ?? assigned).split(/[, ]+/)) derived[follows ? "add" : "delete"](each);
    }
    return follows;
  });
}
