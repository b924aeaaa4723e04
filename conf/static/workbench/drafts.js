// Edits that the browser keeps. A draft is never written over by a tab that has not seen it.
import { isEdited } from "./state.js";

const PREFIX = "ilref:";

/** Storage may be full or forbidden, and what it holds may be damaged. */
function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

const stored = (key) => attempt(() => JSON.parse(localStorage.getItem(key)));
const store = (key, text) => attempt(() => localStorage.setItem(key, text) ?? true);
const branchOf = (key) => `${key}#${Date.now().toString(36)}${Math.random().toString(36).slice(2, 6)}`;

class Draft {
  #home;
  #seen;
  #written;

  /** A tab whose edits clashed with another's has gone on under a key of its own. */
  constructor(home) {
    this.#home = home;
    this.key = attempt(() => sessionStorage.getItem(home)) ?? home;
  }

  read() {
    return (this.#seen = stored(this.key));
  }

  /** False if the browser would not keep it. */
  write(state) {
    if (this.#isTaken()) {
      this.key = branchOf(this.#home);
      attempt(() => sessionStorage.setItem(this.#home, this.key));
    }
    const text = JSON.stringify({ ...state, savedAt: Date.now() });
    if (!store(this.key, text)) return false;
    [this.#seen, this.#written] = [state, text];
    return true;
  }

  drop() {
    if (!this.#isTaken()) attempt(() => localStorage.removeItem(this.key));
    this.#seen = null;
  }

  #isTaken() {
    // With a dropped picture in it, a draft is slow to parse.
    if (attempt(() => localStorage.getItem(this.key)) === this.#written) return false;
    const now = stored(this.key);
    return now && (!this.#seen || isEdited(now, this.#seen));
  }
}

const pageKey = () => PREFIX + location.pathname;
export const newDraft = () => new Draft(branchOf(pageKey()));
export const namedDraft = (key) => new Draft(key?.startsWith(`${PREFIX}/`) ? key : pageKey());
const twins = new Map();

/** Call it once for each example or widget, in the page's order: two of them may start out alike. */
export function draftOf({ target, view, arguments: given, source }) {
  const first = `${pageKey()}:${[target, view, Object.keys(given), source]}`;
  const count = twins.get(first) ?? 0;
  twins.set(first, count + 1);
  if (!count) return new Draft(first);
  // Before states had a version, twins shared one draft. There is no telling whose it is, so each gets it.
  const [own, shared] = [`${first}#${count}`, stored(first)];
  if (shared && !shared.version && !stored(own) && store(own, JSON.stringify(shared))) {
    store(first, JSON.stringify({ ...shared, version: 1 }));
  }
  return new Draft(own);
}

/** Labels by key for the drafts of every page under `root`, the latest first. Their examples may be gone. */
export function allDrafts(root) {
  const start = PREFIX + new URL(root, location).pathname;
  const keys = (attempt(() => Object.keys(localStorage)) ?? []).filter((key) => key.startsWith(start));
  const drafts = keys.map((key) => [key, stored(key)]).filter(([, state]) => typeof state?.source === "string");
  drafts.sort(([, a], [, b]) => (b.savedAt ?? 0) - (a.savedAt ?? 0));
  return drafts.map(([key, { source, savedAt }]) => {
    const page = key.slice(start.length).split(/\.html|[:#]/)[0].split("/").at(-1);
    const sample = source.trim().split("\n").slice(-2)[0].trim().slice(0, 32);
    const time = savedAt && new Date(savedAt).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
    return [key, [page, sample, time].filter(Boolean).join(" · ")];
  });
}
