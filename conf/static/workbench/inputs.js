// The launch size and the bindings, each as a line of text.
import { button, el, menu } from "./dom.js";
import { openFiles, picker } from "./files.js";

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
    const chooser = picker((files) => openFiles(workbench, files, name));
    const load = button("File…", () => chooser.click(), { title: "A .npy file or a picture, which can also be dropped here" });
    return Object.assign(el("div.field", el("code", name), box, load, chooser), { box, load });
  }

  /** Where data goes that was not dropped on one input: a texture, if there is one. */
  node.firstArray = () => {
    const names = [...list.querySelectorAll("[data-input]:not(.unused)")].map(({ dataset }) => dataset.input);
    return names.find((name) => /^i\d/.test(name)) ?? names.find((name) => !name.startsWith("cb")) ?? names[0];
  };

  /** Until Python answers, or if it cannot, the inputs that the state names are there to change. */
  node.showGiven = (given) => {
    const texts = Object.entries(given).filter(([name]) => !["level", "sanitize"].includes(name));
    const textOf = (value) => (value?.constructor === Object ? JSON.stringify(value) : String(value));
    node.show({ fields: texts.map(([name, value]) => [name, textOf(value), false, rows.get(name)?.dataset.input]), optional });
  };

  node.clear = () => {
    rows.clear();
    list.replaceChildren();
    optional = {};
  };

  node.show = ({ fields, optional: offered, results }) => {
    // A failure leaves the list short, and rows must not vanish under the reader's hands.
    const names = new Set(fields.map(([name]) => name));
    for (const [name, row] of rows) {
      if (results && !names.has(name) && !row.matches(":focus-within")) {
        row.remove();
        rows.delete(name);
      }
    }
    fields.forEach(([name, text, isUnused, takesFile], at) => {
      if (!rows.has(name)) rows.set(name, rowFor(name));
      const row = rows.get(name);
      if (!row.parentNode || (results && row !== list.children[at] && !row.matches(":focus-within"))) {
        list.insertBefore(row, list.children[at] ?? null);
      }
      row.box.standing = text;
      if (!row.box.matches(":focus") || (name in workbench.state.files && text.startsWith("<"))) row.box.value = text;
      row.load.hidden = !takesFile;
      if (takesFile) row.dataset.input = name;
      row.classList.toggle("unused", isUnused);
      row.title = isUnused ? `The kernel does not use ${name}.` : "";
    });
    if (results || Object.keys(offered).length) optional = offered;
    more.set({ "": "Add…", ...Object.fromEntries(Object.keys(optional).map((name) => [name, name])) }, "");
    more.hidden = !Object.keys(optional).length;
  };
  return node;
}
