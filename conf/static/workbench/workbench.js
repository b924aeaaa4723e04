// The workbench. It holds the state, sends it to an engine whenever it changes, and hands the reply to its parts.
import { actionsBar } from "./actions.js";
import { choiceControls } from "./choice.js";
import { checkbox, el, fill, menu, revealAny, tabs } from "./dom.js";
import { Editor } from "./editor.js";
import { afterEdit } from "./edits.js";
import { chooseProgram, openFiles, tooLarge } from "./files.js";
import { builder } from "./halves.js";
import { Help } from "./help.js";
import { cControls, ilPane } from "./from-c.js";
import { inputsPane } from "./inputs.js";
import { VIEWS } from "./panels.js";
import { resultsPane } from "./results.js";
import { MOST_BYTES, VERSION, completed, isEdited } from "./state.js";
import { sheet } from "./styles.js";
import { offerCarried } from "./undoing.js";

const TYPING_PAUSE_MS = 30;
const BUSY_AFTER_MS = 300;

function originOf({ target }) {
  const { line = 0, il = 0 } = target.closest("[data-line], [data-il]")?.dataset ?? {};
  return { line: Number(line), il: Number(il) };
}

export class Workbench {
  #built;
  #isAsking = false;
  #lit = {};
  #shownState = null;

  /**
   * `options` has an `engine`, `onChange(state, before)`, and a `state` or an `original` to reset to, with `onReset()`.
   * It may have the state's `reply`, to show without asking; the `manual`'s address; `linkTo(state)`; `controls`;
   * and `setAside(state)`, which says whether it could keep a state that a file is about to replace.
   */
  constructor(place, options) {
    this.options = options;
    this.host = place.appendChild(el("div.workbench", { data: { lmSuppressShortcuts: true } }));
    const root = this.host.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [sheet];
    // The keys that are typed here are not the page's or the notebook's shortcuts.
    this.host.addEventListener("keydown", (event) => event.stopPropagation());
    this.frame = root.appendChild(el("div.frame"));
    this.help = new Help(this.frame, options.manual);
    this.#built = builder(this);
    this.#lay(root);
    this.load(options.state, options.reply);
  }

  #lay(root) {
    this.choice = choiceControls((changed) => this.change(changed));
    this.level = menu("What the simulator runs", (level) => this.setArgument("level", level));
    this.sanitize = checkbox("Sanitize", "Look for races, unwritten reads and misaligned access", (isOn) =>
      this.setArgument("sanitize", String(isOn)),
    );
    this.c = cControls(this);
    this.il = ilPane(this.help);
    this.settings = el("div.settings", { hidden: true }, this.choice, this.level, this.sanitize);
    this.language = el("h3", "Source");
    this.programs = menu("Program", (at) => chooseProgram(this, Number(at)));
    this.edited = el("b.edited", "Edited");
    this.notices = el("div.notices", { role: "status" });
    this.actions = actionsBar(this);
    this.status = el("small.status", { role: "status" });
    this.views = tabs("View", (view) => this.change({ view }));
    this.cost = el("small.cost");
    this.panel = el("div.panel", { tabIndex: 0 });
    this.inputs = inputsPane(this);
    this.results = resultsPane(this);
    this.source = el("section.source", el("header", this.language, this.edited, this.options.controls, this.programs, this.cost), this.c);
    const beside = el("section.beside", el("header", this.views), this.status, this.panel);
    const toolbar = el("div.toolbar", this.settings, this.actions);
    const lower = el("div.panes.lower", this.inputs, this.results);
    fill(this.frame, toolbar, this.notices, el("div.panes.upper", this.source, this.il, beside), lower, this.help.tip);

    this.editor = new Editor(this.source, root, {
      edit: (...edit) => this.#edit(...edit),
      point: (line, isCursor) => this.#light({ line }, isCursor),
      gutter: (line) => Boolean(this.shown?.update.toggleBreakpoint?.(line)),
      follow: (id) => Boolean(this.help.urlOf(id) && open(this.help.urlOf(id))),
      complete: (before) => this.ask({ action: "complete", before, language: this.languageName }),
    });
    for (const pane of [this.il.rows, this.panel]) {
      pane.addEventListener("mouseover", (event) => this.#light(originOf(event)));
      pane.addEventListener("click", (event) => {
        this.#light(originOf(event), true);
        if (this.#lit.line) this.editor.reveal(this.#lit.line);
      });
    }
    this.frame.addEventListener("mouseleave", () => this.#light({}));
    this.frame.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
    this.frame.addEventListener("drop", (event) => {
      if (!event.dataTransfer.files.length) return;
      event.preventDefault();
      openFiles(this, [...event.dataTransfer.files], event.target.closest("[data-input]")?.dataset.input);
    });
  }

  #edit(...edit) {
    const before = this.state;
    this.change(afterEdit(before, this.options.original, ...edit));
    offerCarried(this, before);
  }

  #dropRemarks() {
    for (const topic of ["open", "undo", "carried"]) this.notify(topic, "");
  }

  /** Replaces the whole state, which is not an edit. */
  load(state, reply) {
    this.#dropRemarks();
    this.state = completed(state ?? this.options.original);
    this.#shownState = null;
    this.editor.source = this.state.source;
    this.#follow();
    // A notebook that was saved with its widgets before 0.3.0 has each line's colours as a list.
    if (reply && !Array.isArray(reply.colours?.[0])) return this.#show(reply);
    this.inputs.clear();
    this.inputs.showGiven(this.state.arguments);
    this.build();
  }

  change(changed, delay = 0) {
    const before = this.state;
    this.state = { ...before, ...changed, asPort: false };
    // Another compilation gives another listing, whose lines are not those that had the breakpoints.
    if (["source", "target", "optimize", "skip", "name", "options"].some((key) => key in changed)) this.state.debug = { ...this.state.debug, isaLines: [] };
    if (isEdited(this.state, before)) this.notify("undo", "");
    this.#follow();
    this.options.onChange(this.state, before);
    clearTimeout(this.timer);
    if (delay) this.timer = setTimeout(() => this.build(), delay);
    else this.build();
  }

  /** A change that brings another program. */
  replace(changed) {
    this.#dropRemarks();
    this.editor.source = changed.source;
    this.inputs.clear();
    this.change({ debug: completed({}).debug, ...changed, source: this.editor.source });
  }

  /** For an edit that was made somewhere else. */
  setSource(source) {
    this.editor.source = source;
    this.change({ source }, TYPING_PAUSE_MS);
  }

  /** An empty text gives the argument its default again. */
  setArgument(name, text) {
    const without = (values) => Object.fromEntries(Object.entries(values).filter(([key]) => key !== name));
    const given = text ? { ...this.state.arguments, [name]: text } : without(this.state.arguments);
    this.change({ arguments: given, files: without(this.state.files) }, TYPING_PAUSE_MS);
  }

  /** Shows a line of text under the toolbar, in place of the last on that topic. An empty one takes it away. */
  notify(topic, text, ...controls) {
    const old = this.notices.querySelector(`.${topic}`);
    if (old?.textContent === text) return;
    old?.remove();
    if (text) this.notices.append(el(`p.finding.${topic}`, text, controls));
  }

  async ask(request, engine = this.options.engine) {
    const text = JSON.stringify(request);
    const isTooLarge = text.length > 1.5 * MOST_BYTES;
    return JSON.parse(isTooLarge ? tooLarge("the kernel, with its inputs,") : await engine.respond(text));
  }

  destroy() {
    this.editor.view.destroy();
  }

  /** One request is out at a time, and only the reply to the latest state is shown. */
  async build() {
    if (this.#isAsking) return;
    this.#isAsking = this.frame.ariaBusy = true;
    const busy = setInterval(() => this.#wait(this.options.engine.status || "Running…"), BUSY_AFTER_MS);
    try {
      let state;
      while (state !== this.state) {
        const reply = await this.#replyTo((state = this.state));
        // A step's reply leaves out what the one before it said, so none may be passed over.
        if (state !== this.state) this.#shownState = null;
        else await this.#receive(state, reply);
      }
    } finally {
      clearInterval(busy);
      this.#wait("");
      this.#isAsking = this.frame.ariaBusy = false;
    }
  }

  async #port(state) {
    const reply = await this.ask({ action: "port", state });
    if (state !== this.state) return reply;
    const { source, arguments: given, diagnostics: [fault] } = reply;
    const fresh = completed({ version: VERSION, source, arguments: given, format: state.format, show: state.show });
    this.state = source ? fresh : { ...state, asPort: false };
    this.editor.source = this.state.source;
    this.inputs.clear();
    if (fault) this.notify("open", `${source ? "The port starts from inputs of its own" : "Not ported"}: ${fault.message}.`);
    return reply;
  }

  async #replyTo(state) {
    if (state.asPort) return this.#port(state);
    if (state.version > 1) return this.#isStep(state) ? this.ask({ action: "step", state }) : this.#built(state);
    const reply = await this.ask({ action: "upgrade", state });
    if (state === this.state && reply.arguments) {
      this.state = { ...state, ...reply, version: VERSION };
      this.editor.source = reply.source;
    }
    return reply;
  }

  async #receive(state, reply) {
    if (reply.panel && !reply.colours) this.#showPanel(reply.view, reply.panel);
    else this.#show(reply);
    this.#shownState = reply.panel && !reply.panel.message ? state : null;
    if (reply.colours || reply.diagnostics?.[0]?.code !== "stopped") return;
    // The reader needs the controls, to make the launch smaller.
    const outline = await this.ask({ action: "outline", state });
    if (state === this.state) this.#show({ ...outline, diagnostics: reply.diagnostics });
  }

  /** While there is a status, all that is shown is for an earlier state. */
  #wait(status) {
    this.status.textContent = status;
    this.host.classList.toggle("waiting", Boolean(status));
  }

  #follow() {
    const { programs, program } = this.state;
    this.programs.set({ ...programs.map((each) => String(each?.name)) }, program);
    this.programs.hidden = !programs.length;
    this.actions.hideLink();
    const { original } = this.options;
    this.edited.hidden = !this.host.classList.toggle("edited", Boolean(original) && isEdited(this.state, original));
  }

  #isStep(state) {
    const shown = this.#shownState;
    return shown && state.view === "debug" && Object.keys(state).every((key) => key === "debug" || state[key] === shown[key]);
  }

  #show(reply) {
    this.help.learn(reply.help);
    this.menus = reply.menus ?? this.menus;
    if (this.menus) this.#showControls(reply);
    if (reply.colours) {
      this.languageName = reply.language;
      this.language.textContent = reply.title;
      this.frame.dataset.language = reply.language;
      (reply.language === "c" ? this.il : this.source).firstChild.append(this.cost);
      this.c.show(reply);
      this.il.show(reply);
      this.editor.colour(reply.colours);
      this.inputs.show(reply);
    }
    this.editor.underline(reply.diagnostics);
    this.results.show(reply);
    this.actions.show(reply);
    this.cost.textContent = reply.cost ?? "";
    this.panel.classList.toggle("stale", !reply.panel);
    if (reply.panel) this.#showPanel(reply.view, reply.panel);
    this.#lightRows();
    this.host.dispatchEvent(new CustomEvent("workbench-built", { bubbles: true, detail: this.state }));
  }

  #showControls({ target, view, level = this.level.value, sanitize = this.sanitize.box.checked }) {
    this.target = target ?? this.target;
    this.settings.hidden = false;
    this.choice.set(this.menus, this.state, this.target);
    this.level.set(this.menus.levels, level);
    this.level.hidden = !this.level.length;
    this.sanitize.box.checked = sanitize;
    this.views.set(this.menus.views, view ?? this.state.view);
  }

  #showPanel(view, panel) {
    if (this.shown?.view !== view || panel.message) {
      this.editor.mark([]);
      this.il.mark([]);
      this.frame.dataset.view = view;
      this.panel.scrollTop = 0;
      this.shown = panel.message ? null : { view, update: VIEWS[view](this.panel, this) };
    }
    if (panel.message) fill(this.panel, el("p.note", panel.message));
    else this.shown.update(panel);
  }

  /** `line` is one of the editor's. With an `il` line too, only what came from that is lit in the other panes. */
  #light({ line = 0, il = 0 }, isRevealed) {
    if (line !== this.#lit.line || il !== this.#lit.il) {
      this.#lit = { line, il };
      // The editor may be in the middle of an update, when it takes no other.
      queueMicrotask(() => this.editor.light(this.#lit.line));
      this.#lightRows();
    }
    for (const pane of isRevealed ? [this.il.rows, this.panel] : []) revealAny(pane, pane.querySelectorAll(".lit"));
  }

  #lightRows() {
    const { line, il } = this.#lit;
    // Compare's other side may come from other IL, and then knows only its line of C.
    const wanted = il ? `[data-il="${il}"], [data-line="${line}"]:not([data-il])` : `[data-line="${line}"]`;
    for (const pane of [this.il.rows, this.panel]) {
      pane.querySelectorAll(".lit").forEach((row) => row.classList.remove("lit"));
      pane.querySelectorAll(wanted).forEach((row) => row.classList.add("lit"));
    }
  }
}
