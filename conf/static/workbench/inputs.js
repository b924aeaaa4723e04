// The launch size and the bindings, each as a line of text.
import { el, menu } from "./dom.js";

export function inputsPane(workbench) {
  const rows = new Map();
  const list = el("div.fields");
  let optional = {};
  const more = menu("Bind something else", (name) => workbench.setArgument(name, optional[name]));
  more.hidden = true;
  const node = el("section.inputs", el("header", el("h3", "Inputs"), more), list);

  function rowFor(name) {
    const box = el("textarea", { rows: 1, spellcheck: false, ariaLabel: name, placeholder: "default" });
    box.addEventListener("input", () => workbench.setArgument(name, box.value.trim() && box.value));
    box.addEventListener("blur", () => (box.value ||= box.standing));
    return Object.assign(el("label", el("code", name), box), { box });
  }

  node.show = ({ fields, optional: offered, results }) => {
    // A failure leaves the list short, and rows must not vanish under the reader's hands.
    const names = new Set(fields.map(([name]) => name));
    for (const [name, row] of rows) {
      if (results && !names.has(name) && !row.matches(":focus-within")) {
        row.remove();
        rows.delete(name);
      }
    }
    fields.forEach(([name, text, isUnused], at) => {
      if (!rows.has(name)) list.insertBefore(rows.set(name, rowFor(name)).get(name), list.children[at] ?? null);
      const row = rows.get(name);
      row.box.standing = text;
      if (!row.matches(":focus-within")) row.box.value = text;
      row.classList.toggle("unused", isUnused);
      row.title = isUnused ? `The kernel does not use ${name}.` : "";
    });
    if (results || Object.keys(offered).length) optional = offered;
    more.set({ "": "Add…", ...Object.fromEntries(Object.keys(optional).map((name) => [name, name])) }, "");
    more.hidden = !Object.keys(optional).length;
  };
  return node;
}
