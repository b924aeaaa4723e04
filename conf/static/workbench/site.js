// Workbenches in the manual's pages: they share an engine, keep their edits in the browser, and make links.
import { pageEngine, refusal } from "./engines.js";
import { decode, encode } from "./state.js";
import { Workbench } from "./workbench.js";

const LINK_MARK = "#state=";
const engine = pageEngine(globalThis.ilref?.root);

export const respond = (request) => engine.respond(request);

function storage(key) {
  // Storage may be full or forbidden, which only costs the reader their draft.
  const attempt = (action) => {
    try {
      return action();
    } catch {
      return null;
    }
  };
  return {
    read: () => attempt(() => JSON.parse(localStorage.getItem(key))),
    write: (state) => attempt(() => (state ? localStorage.setItem(key, JSON.stringify(state)) : localStorage.removeItem(key))),
  };
}

function open(place, options) {
  const linkTo = async (state) => `${ilref.root}tools/playground.html${LINK_MARK}${await encode(state)}`;
  return new Workbench(place, { engine, manual: ilref.root, linkTo, ...options });
}

/** An example or a notebook's widget, as the reader last left it. `reply` is the build's own, for `original`. */
export function openSaved(place, original, reply) {
  const { source, target, view } = original;
  const saved = storage(`ilref:${location.pathname}:${[target, view, Object.keys(original.arguments), source]}`);
  const draft = saved.read();
  return open(place, { original, state: draft ?? original, reply: draft ? null : reply, onChange: saved.write });
}

/** A link's state wins over the reader's draft, and becomes the draft at the first change. */
export async function openPlayground(place, original) {
  const saved = storage(`ilref:${location.pathname}`);
  const onChange = (state) => {
    saved.write(state);
    if (location.hash) history.replaceState(history.state, "", location.pathname + location.search);
  };
  const linked = async () => {
    if (!location.hash.startsWith(LINK_MARK)) return [saved.read() ?? original];
    const damaged = JSON.parse(refusal("bad-request", "this link is damaged or cut short", "ask for it again"));
    return decode(location.hash.slice(LINK_MARK.length)).then((state) => [state], () => [{}, damaged]);
  };
  const [state, reply] = await linked();
  const workbench = open(place, { original, state, reply, onChange });
  addEventListener("hashchange", async () => location.hash.startsWith(LINK_MARK) && workbench.load(...(await linked())));
}
