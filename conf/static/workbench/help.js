// Links from names to their entries, and the summary that shows while one is pointed at.
import { unpacked } from "./colours.js";
import { el, fill } from "./dom.js";

export class Help {
  entries = {};
  tip = el("div.tip", { role: "tooltip", hidden: true });

  /** `manual` is the address of the manual's top. A notebook has none, and gets summaries without links. */
  constructor(root, manual) {
    this.manual = manual;
    for (const type of ["mouseover", "focusin"]) root.addEventListener(type, ({ target }) => this.#point(target));
    for (const type of ["mouseleave", "keydown", "wheel"]) root.addEventListener(type, () => this.#point(), { passive: true });
  }

  learn(entries) {
    Object.assign(this.entries, entries);
  }

  urlOf(id) {
    return this.manual && this.entries[id] && this.manual + this.entries[id].page;
  }

  /** Text that is about the record `id`, if that is given. */
  name(text, style, id) {
    if (!id) return style ? el(`span.${style}`, text) : text;
    const href = this.urlOf(id);
    return el(`${href ? "a" : "span"}.${style}`, { data: { entry: id }, ...(href && { href, tabIndex: -1 }) }, text);
  }

  coloured({ text, colours }) {
    return unpacked(colours).map(({ from, to, style, id }) => this.name(text.slice(from, to), style, id));
  }

  #point(target) {
    clearTimeout(this.timer);
    this.tip.hidden = true;
    const node = target?.closest("[data-entry]");
    const entry = this.entries[node?.dataset.entry];
    if (entry && !target.closest(".cm-lintRange")) this.timer = setTimeout(() => this.#show(node, entry), 250);
  }

  #show(node, { name, kind, summary, syntax }) {
    if (!node.isConnected) return;
    const hint = this.manual && node.closest(".cm-line") && el("small", "Ctrl-click opens its entry.");
    fill(this.tip, el("small", `${name} · ${kind}`), summary, syntax.map((line) => el("code", line)), hint);
    this.tip.hidden = false;
    const [box, frame] = [node, this.tip.offsetParent].map((each) => each.getBoundingClientRect());
    const fitsBelow = box.bottom + this.tip.offsetHeight + 8 < Math.min(innerHeight, frame.bottom);
    const top = fitsBelow ? box.bottom + 4 : box.top - this.tip.offsetHeight - 4;
    this.tip.style.left = `${Math.max(4, Math.min(box.left - frame.left, frame.width - this.tip.offsetWidth - 4))}px`;
    this.tip.style.top = `${top - frame.top}px`;
  }
}
