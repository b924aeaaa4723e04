// Builds elements. Strings become text nodes and nothing is parsed as HTML, so whatever a kernel says stays text.

/** `el("td.wide", {title: "…"}, child, …)`. The properties are optional, and empty children are skipped. */
export function el(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ").trim();
  const { data, ...properties } = rest[0]?.constructor === Object ? rest.shift() : {};
  Object.assign(Object.assign(node, properties).dataset, data);
  return fill(node, rest);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const button = (label, onclick, properties) => el("button", { type: "button", onclick, ...properties }, label);

/** A menu whose `set(options, value)` takes labels by value, and leaves it alone if they are the same. */
export function menu(label, onchange) {
  const node = el("select", { ariaLabel: label, title: label, onchange: () => onchange(node.value) });
  let shown;
  node.set = (options, value) => {
    const entries = Array.isArray(options) ? options.map((name) => [name, name]) : Object.entries(options);
    if (shown !== String(entries)) fill(node, entries.map(([value, text]) => el("option", { value }, text)));
    shown = String(entries);
    node.value = value;
  };
  return node;
}

/** A row of buttons of which one is pressed. It has the same `set` as a menu. */
export function tabs(label, onchange) {
  const node = el("div.tabs", { role: "group", ariaLabel: label });
  node.set = (options, chosen) => {
    if (node.children.length !== Object.keys(options).length) {
      fill(node, Object.entries(options).map(([value, text]) => button(text, () => onchange(value), { value })));
    }
    for (const each of node.children) each.ariaPressed = each.value === chosen;
  };
  return node;
}

/** A `summary` that opens a `popup`, until the reader turns to something else. */
export function dropdown(style) {
  const [summary, popup] = [el("summary"), el("div.popup")];
  const node = el(`details.dropdown.${style}`, summary, popup);
  const closeFromOutside = (event) => event.composedPath().includes(node) || (node.open = false);
  node.addEventListener("toggle", () => document[node.open ? "addEventListener" : "removeEventListener"]("pointerdown", closeFromOutside));
  node.addEventListener("focusout", ({ relatedTarget }) => relatedTarget && !node.contains(relatedTarget) && (node.open = false));
  node.addEventListener("keydown", ({ key }) => key === "Escape" && (node.open = false));
  return Object.assign(node, { summary, popup });
}

/** Changes a button's text for a moment. */
export function flash(node, text) {
  node.dataset.label ??= node.textContent;
  node.textContent = text;
  setTimeout(() => (node.textContent = node.dataset.label), 1500);
}

export function checkbox(label, title, onchange) {
  const box = el("input", { type: "checkbox", onchange: () => onchange(box.checked) });
  return Object.assign(el("label.check", { title }, box, label), { box });
}

export const table = (style, heads, rows) =>
  el(`table.${style}`, heads && el("thead", el("tr", heads.map((head) => el("th", head)))), el("tbody", rows));

/** Scrolls `pane`, and never the page, until `node` can be seen. */
export function reveal(pane, node) {
  if (!node) return;
  const [outer, inner] = [pane, node].map((each) => each.getBoundingClientRect());
  if (inner.top < outer.top || inner.bottom > outer.bottom) pane.scrollTop += inner.top - outer.top - outer.height / 3;
}

/** Scrolls to the first of `nodes`, unless one of them can be seen already. */
export function revealAny(pane, nodes) {
  const { top, bottom } = pane.getBoundingClientRect();
  const isSeen = (node) => node.getBoundingClientRect().bottom > top && node.getBoundingClientRect().top < bottom;
  if (![...nodes].some(isSeen)) reveal(pane, nodes[0]);
}
