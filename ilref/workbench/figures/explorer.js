// The anywidget module of `widgets.Explorer`: controls that pick one of the drawings that Python has made.

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** The value of either kind of input is the place of one of the `texts`. */
function control({ label, texts, slides }) {
  if (!slides) {
    const input = make("select", { ariaLabel: label }, ...texts.map((text, at) => new Option(text, at)));
    return { input, texts, node: make("label", {}, label, input) };
  }
  const input = make("input", { type: "range", ariaLabel: label, max: texts.length - 1, value: 0 });
  const readout = make("span", {}, texts[0]);
  input.ariaValueText = texts[0];
  input.addEventListener("input", () => (readout.textContent = input.ariaValueText = texts[input.value]));
  return { input, texts, node: make("label", {}, label, input, readout) };
}

function render({ model, el }) {
  const controls = model.get("controls").map(control);
  const drawing = make("div", { className: "drawing" });
  const show = () => {
    const at = controls.reduce((sum, { input, texts }) => sum * texts.length + Number(input.value), 0);
    drawing.innerHTML = model.get("frames")[at];
  };
  const row = make("div", { className: "controls", oninput: show }, ...controls.map(({ node }) => node));
  const frame = make("div", { className: "lesson framed explorer" }, row, drawing);
  frame.dataset.lmSuppressShortcuts = true;
  el.append(frame);
  show();
}

export default { render };
