// What else changes in a state when its source is edited.
import { changesOf } from "./state.js";

/** The text of each argument that the source's `; run:` and `// run:` comments give. */
function commented(source) {
  const lines = [...source.matchAll(/^[ \t]*(?:;|\/\/)[ \t]*run:(.*)/gim)].map(([, line]) => line);
  return new Map(lines.flatMap((line) => [...line.matchAll(/(\w+)=(.*?)(?=\s\w+=|$)/g)].map(([, name, text]) => [name, text])));
}

/** `movedLine` gives a line's new number, or 0. An edit that `isWhole` has left nothing of the text. */
export function afterEdit(state, original, source, movedLine, isWhole) {
  // Of a comment and an input's box, the one that was changed last counts.
  const [before, now] = [commented(state.source), commented(source)];
  // A pasted kernel with comments of its own has no use for the inputs that the workbench started with.
  const isLeftOver = (name) => isWhole && now.size > 0 && original && !(name in (changesOf(original, state).arguments ?? {}));
  const stands = ([name]) => (now.has(name) ? !isWhole && now.get(name) === before.get(name) : !isLeftOver(name));
  const standing = (values) => Object.fromEntries(Object.entries(values).filter(stands));
  const debug = { ...state.debug, lines: [...new Set(state.debug.lines.map(movedLine))].filter(Boolean) };
  const changes = { source, debug, arguments: standing(state.arguments) };
  if (!Object.entries(state.files).every(stands)) changes.files = standing(state.files);
  // What came in a file with one program does not belong to the next.
  return isWhole && state.programs.length < 2 ? { ...changes, carried: {}, programs: [], name: "" } : changes;
}
