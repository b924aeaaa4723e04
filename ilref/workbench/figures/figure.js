// The anywidget module of `widgets.Figure`. Python draws everything; this only turns gestures into settings.
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const SLOW_MS = 400;
const REACH_PIXELS = 26; // A fingertip covers more than a handle does.

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** In the built manual the page's engine answers, and in Jupyter the kernel. */
async function ask(model, settings) {
  if (globalThis.ilref?.loadWorkbench) {
    const { respond } = await ilref.loadWorkbench();
    return JSON.parse(await respond(JSON.stringify({ action: "lesson", figure: model.get("figure"), settings })));
  }
  if (JSON.stringify(settings) === JSON.stringify(model.get("settings"))) return model.get("reply");
  return new Promise((resolve) => {
    const answered = () => {
      model.off("change:reply", answered);
      resolve(model.get("reply"));
    };
    model.on("change:reply", answered);
    model.set("settings", settings);
    model.save_changes();
  });
}

function render({ model, el }) {
  let settings = model.get("settings");
  let isAsking = false;
  let dragged = "";

  const drawing = make("div", { className: "drawing" });
  const status = make("p", { className: "status", role: "status" });
  const menus = Object.entries(model.get("menus")).map(([name, options]) => {
    const onchange = ({ target }) => change({ [name]: target.value });
    const choices = options.map((text) => new Option(text, text, false, text === settings[name]));
    return make("label", {}, name, make("select", { name, onchange }, ...choices));
  });
  const presets = Object.entries(model.get("presets")).map(([text, preset]) =>
    make("button", { type: "button", onclick: () => change(preset) }, text),
  );
  const controls = make("div", { className: "controls" }, ...menus, ...presets);
  const footer = make("div", { innerHTML: model.get("footer") });
  const frame = make("div", { className: "lesson framed" }, controls, drawing, status, footer);
  Object.assign(frame.dataset, { figure: model.get("figure"), lmSuppressShortcuts: true });
  el.append(frame);

  const handleNamed = (name) => drawing.querySelector(`[data-handle="${name}"]`);

  /** A reply that is only diagnostics leaves the last drawing in place, dimmed. */
  function show({ html, diagnostics = [] }) {
    status.textContent = diagnostics.map(({ message, suggestion }) => `Not updated: ${message}; ${suggestion}`).join("\n");
    if (drawing.classList.toggle("stale", !html)) return;
    const focused = drawing.contains(document.activeElement) && document.activeElement.dataset.handle;
    drawing.innerHTML = html;
    if (focused) handleNamed(focused).focus({ preventScroll: true });
  }

  /** One request is out at a time, and the last is always for the latest settings. */
  async function change(changed) {
    settings = { ...settings, ...changed };
    if (isAsking) return;
    isAsking = frame.ariaBusy = true;
    const slow = setTimeout(() => (status.textContent = "Waiting for the simulator to start…"), SLOW_MS);
    for (let asked; asked !== settings; clearTimeout(slow)) show(await ask(model, (asked = settings)));
    isAsking = frame.ariaBusy = false;
  }

  /** Snaps to the drawing's step, and moves the handle at once so that it stays under the pointer. */
  function move(name, point) {
    const handle = handleNamed(name);
    const { scale, step } = handle.ownerSVGElement.dataset;
    const snapped = point.map((value) => Math.round(value / step) * step);
    if (String(snapped) === String(settings[name])) return;
    handle.setAttribute("transform", `translate(${snapped.map((value) => value * scale)})`);
    change({ [name]: snapped });
  }

  function handleNear({ clientX, clientY }) {
    const distanceTo = (handle) => {
      const { e: x, f: y } = handle.getScreenCTM();
      return Math.hypot(x - clientX, y - clientY);
    };
    const near = [...drawing.querySelectorAll("[data-handle]")].filter((handle) => distanceTo(handle) <= REACH_PIXELS);
    return near.sort((a, b) => distanceTo(a) - distanceTo(b))[0];
  }

  // Browsers ignore `touch-action` inside a drawing, and would take the drag for a scroll.
  drawing.addEventListener("touchstart", (event) => dragged && event.preventDefault(), { passive: false });
  drawing.onpointerdown = (event) => {
    const handle = handleNear(event);
    if (!handle) return;
    event.preventDefault();
    handle.focus({ preventScroll: true });
    dragged = handle.dataset.handle;
    drawing.setPointerCapture(event.pointerId);
  };
  drawing.onpointermove = ({ clientX, clientY }) => {
    if (!dragged) return;
    const svg = handleNamed(dragged).ownerSVGElement;
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
    move(dragged, [x / svg.dataset.scale, y / svg.dataset.scale]);
  };
  drawing.onlostpointercapture = () => (dragged = "");
  drawing.onkeydown = (event) => {
    const [name, arrow] = [event.target.dataset.handle, ARROWS[event.key]];
    if (!name || !arrow) return;
    event.preventDefault();
    event.stopPropagation();
    move(name, settings[name].map((value, axis) => value + arrow[axis] * event.target.ownerSVGElement.dataset.step));
  };

  // ipywidgets gives this class only to a view that is made after its Python has gone.
  model.on("comm_live_update", () => el.classList.add("jupyter-widgets-disconnected"));

  // A verdict follows the answer: through Python in Jupyter, and in the manual by the workbench in its section.
  model.on("change:reply", () => isAsking || show(model.get("reply")));
  const follow = ({ target, detail: { source } }) => {
    const isAnswer = globalThis.ilref && target.closest("section") === el.closest("section");
    if (isAnswer && (source !== settings.source || drawing.matches(".stale"))) change({ source });
  };
  if ("source" in settings) document.addEventListener("workbench-built", follow);
  show(model.get("reply"));
  return () => document.removeEventListener("workbench-built", follow);
}

export default { render };
