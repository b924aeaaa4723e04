// Workbenches in the manual's pages: they share an engine, keep their edits in the browser, and make links.
import { el, menu } from "./dom.js";
import { allDrafts, namedDraft, newDraft } from "./drafts.js";
import { pageEngine, refusal } from "./engines.js";
import { followers, nameIn } from "./followers.js";
import { VERSION, decode, encode, isEdited } from "./state.js";
import { Workbench } from "./workbench.js";

export { draftOf } from "./drafts.js";
export { isEdited };

const LINK_MARK = "#state=";
const DRAFT_MARK = "#draft=";
const NOT_KEPT = "This browser's storage is full or turned off, so your edits will not outlast this page. Use Save or Share.";
const engine = pageEngine(globalThis.ilref?.root);

export const respond = (request) => engine.respond(request);

const linkTo = async (state) => `${new URL(`${ilref.root}tools/playground.html`, location)}${LINK_MARK}${await encode(state)}`;
export const linkToPort = (state) => linkTo({ ...state, version: VERSION, asPort: true });

/** Keeps a state that a file is about to replace as a draft of its own. */
const setAside = (state) => newDraft().write(state);

function open(place, original, options) {
  return new Workbench(place, { engine, manual: ilref.root, linkTo, setAside, original: { ...original, version: VERSION }, ...options });
}

/** An example or a notebook's widget, as the reader last left it. `reply` is the build's own, for `original`. */
export function openSaved(place, original, draft, reply) {
  const saved = draft.read();
  const markFollowers = (state) => markOutdated(place.closest(".cell"), isEdited(state, original));
  const workbench = open(place, original, {
    state: saved,
    reply: saved ? null : reply,
    onChange(state) {
      workbench.notify("storage", draft.write(state) ? "" : NOT_KEPT);
      markFollowers(state);
    },
    onReset() {
      draft.drop();
      markFollowers(original);
    },
  });
  markFollowers(workbench.state);
}

/** In a built notebook, what Python made of a kernel cannot follow its editor. */
function markOutdated(cell, isOutdated) {
  const codeOf = (each) => each.querySelector(".cell_input")?.textContent.trim() ?? "";
  const name = cell && nameIn(codeOf(cell));
  if (!name) return;
  const cells = [...document.querySelectorAll(".cell")];
  for (const follower of followers(name, cells.slice(cells.indexOf(cell) + 1), codeOf)) {
    const output = follower.querySelector(".cell_output");
    const note = output?.querySelector(`.outdated[data-name="${name}"]`);
    const advice = ", and not your edit. Reset its editor above, or run this tutorial in ";
    if (!isOutdated) note?.remove();
    else if (!note) {
      output?.prepend(el("p.outdated", { data: { name } }, "This shows the original ", el("code", name), advice, el("code", "ilref lab"), "."));
    }
  }
}

/** The address says what is shown: a link's state, one of the drafts, or else the reader's own draft. */
export async function openPlayground(place, original) {
  let draft, isLinked;
  const readdress = (hash) => history.replaceState(history.state, "", location.pathname + location.search + hash);

  async function addressed() {
    const { hash } = location;
    isLinked = hash.startsWith(LINK_MARK);
    if (isLinked) {
      draft = newDraft();
      const damaged = JSON.parse(refusal("bad-request", "this link is damaged or cut short", "ask for it again"));
      return decode(hash.slice(LINK_MARK.length)).then((state) => [state], () => [{}, damaged]);
    }
    draft = namedDraft(new URLSearchParams(hash.slice(1)).get("draft"));
    return [draft.read()];
  }

  // Looking around in a link's kernel makes no draft; editing it makes one of its own.
  function onChange(state, before) {
    if (isLinked && !isEdited(state, before)) return;
    const isKept = draft.write(state);
    workbench.notify("storage", isKept ? "" : NOT_KEPT);
    if (!isLinked || !isKept) return;
    isLinked = false;
    readdress(DRAFT_MARK + encodeURIComponent(draft.key));
    listDrafts();
  }

  function setAsideAndList(state) {
    const isKept = setAside(state);
    listDrafts();
    return isKept;
  }

  function onReset() {
    draft.drop();
    if (isLinked) readdress(DRAFT_MARK + encodeURIComponent(draft.key));
    isLinked = false;
  }

  const drafts = menu("Open another draft", (key) => (location.hash = DRAFT_MARK + encodeURIComponent(key)));
  function listDrafts() {
    const others = allDrafts(ilref.root).filter(([key]) => key !== draft.key);
    drafts.set({ "": "Drafts…", ...Object.fromEntries(others) }, "");
    drafts.hidden = !others.length;
  }

  const [state, reply] = await addressed();
  const workbench = open(place, original, { state, reply, onChange, onReset, setAside: setAsideAndList, controls: drafts });
  listDrafts();
  addEventListener("storage", listDrafts);
  addEventListener("hashchange", async () => {
    if (location.hash && ![LINK_MARK, DRAFT_MARK].some((mark) => location.hash.startsWith(mark))) return;
    workbench.load(...(await addressed()));
    listDrafts();
  });
}
