// The workbench. It holds the state, sends it to an engine whenever it changes, and hands the reply to its parts.
import { choiceControls } from "./choice.js";
import { button, checkbox, el, fill, menu, reveal, tabs } from "./dom.js";
import { Editor } from "./editor.js";
import { refusal } from "./engines.js";
import { Help } from "./help.js";
import { inputsPane } from "./inputs.js";
import { VIEWS } from "./panels.js";
import { resultsPane } from "./results.js";
import { sheet } from "./styles.js";
import { MOST_BYTES, completed, toBase64 } from "./state.js";

const TYPING_PAUSE_MS = 30;
const BUSY_AFTER_MS = 300;

export class Workbench {
  #isAsking = false;
  #litLine = 0;
  #shownState = null;

  /**
   * `options` has an `engine` and a `state`, and may have: the state's `reply`, to show without asking; the `manual`'s
   * address; an `original` state to reset to; `linkTo(state)`; and `onChange(state)`, which gets null after a reset.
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
    this.#lay(root);
    this.load(options.state, options.reply);
  }

  #lay(root) {
    this.choice = choiceControls((changed) => this.change(changed));
    this.level = menu("What the simulator runs", (level) => this.setArgument("level", level));
    this.sanitize = checkbox("Sanitize", "Look for races, unwritten reads and misaligned access", (isOn) =>
      this.setArgument("sanitize", String(isOn)),
    );
    this.settings = el("div.settings", { hidden: true }, this.choice, this.level, this.sanitize);
    this.language = el("h3", "Source");
    this.status = el("small.status", { role: "status" });
    this.views = tabs("View", (view) => this.change({ view }));
    this.cost = el("small.cost");
    this.panel = el("div.panel", { tabIndex: 0 });
    this.inputs = inputsPane(this);
    this.results = resultsPane(this);
    const source = el("section.source", el("header", this.language, this.cost));
    const beside = el("section.beside", el("header", this.views), this.status, this.panel);
    const toolbar = el("div.toolbar", this.settings, el("div.actions", this.#actions()));
    fill(this.frame, toolbar, el("div.panes", source, beside), el("div.panes.lower", this.inputs, this.results), this.help.tip);

    this.editor = new Editor(source, root, {
      edit: (source) => this.change({ source }, TYPING_PAUSE_MS),
      point: (line, isCursor) => this.#light(line, isCursor),
      gutter: (line) => Boolean(this.shown?.update.toggleBreakpoint?.(line)),
      follow: (id) => Boolean(this.help.urlOf(id) && open(this.help.urlOf(id))),
      complete: (before) => this.ask({ action: "complete", before, language: this.languageName }),
    });
    const lineOf = (event) => Number(event.target.closest("[data-line]")?.dataset.line ?? 0);
    this.panel.addEventListener("mouseover", (event) => this.#light(lineOf(event)));
    this.panel.addEventListener("click", (event) => lineOf(event) && this.editor.reveal(lineOf(event)));
    this.frame.addEventListener("mouseleave", () => this.#light(0));
    this.frame.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
    this.frame.addEventListener("drop", (event) => {
      if (!event.dataTransfer.files.length) return;
      event.preventDefault();
      this.#open(event.dataTransfer.files[0]);
    });
  }

  #actions() {
    const { original, linkTo, onChange } = this.options;
    const picker = el("input", { type: "file", hidden: true });
    picker.onchange = () => this.#open(picker.files[0]).then(() => (picker.value = ""));
    const reset = () => {
      this.load(original);
      onChange(null);
    };
    this.link = el("input.link", { hidden: true, readOnly: true, ariaLabel: "Link to this workbench" });
    const share = async ({ target }) => {
      Object.assign(this.link, { hidden: false, value: await linkTo(this.state) }).select();
      await navigator.clipboard?.writeText(this.link.value).then(() => (target.textContent = "Copied"), () => {});
      setTimeout(() => (target.textContent = "Share"), 1500);
    };
    return [
      picker,
      this.link,
      button("Open…", () => picker.click(), { title: "IL, a listing, machine code, or a .gsh or ELF file" }),
      original && button("Reset", reset, { title: "Go back to the original" }),
      linkTo && button("Share", share, { title: "Copy a link that holds all of this" }),
    ];
  }

  /** Replaces the whole state. */
  load(state, reply) {
    this.state = completed(state);
    this.#shownState = null;
    this.editor.source = this.state.source;
    if (reply) this.#show(reply);
    else this.#build();
  }

  change(changed, delay = 0) {
    this.state = { ...this.state, ...changed };
    this.link.hidden = true;
    this.options.onChange?.(this.state);
    clearTimeout(this.timer);
    if (delay) this.timer = setTimeout(() => this.#build(), delay);
    else this.#build();
  }

  /** An empty text gives the argument its default again. */
  setArgument(name, text) {
    const { [name]: _, ...others } = this.state.arguments;
    this.change({ arguments: text ? { ...this.state.arguments, [name]: text } : others }, TYPING_PAUSE_MS);
  }

  async ask(request) {
    const text = JSON.stringify(request);
    const isTooLarge = text.length > 1.5 * MOST_BYTES;
    return JSON.parse(isTooLarge ? tooLarge("the kernel, with its inputs,") : await this.options.engine.respond(text));
  }

  destroy() {
    this.editor.view.destroy();
  }

  /** One request is out at a time, and only the reply to the latest state is shown. */
  async #build() {
    if (this.#isAsking) return;
    this.#isAsking = this.frame.ariaBusy = true;
    const busy = setInterval(() => (this.status.textContent = this.options.engine.status || "Running…"), BUSY_AFTER_MS);
    try {
      let state, reply;
      while (state !== this.state) {
        state = this.state;
        reply = await this.ask({ action: this.#isStep(state) ? "step" : "build", state });
        // A step's reply leaves out what the one before it said, so none may be passed over.
        if (state !== this.state) this.#shownState = null;
      }
      if (reply.panel && !reply.colours) this.#showPanel(reply.view, reply.panel);
      else this.#show(reply);
      this.#shownState = reply.panel && !reply.panel.message ? this.state : null;
    } finally {
      clearInterval(busy);
      this.status.textContent = "";
      this.#isAsking = this.frame.ariaBusy = false;
    }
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
      this.language.textContent = reply.language.toUpperCase();
      this.editor.colour(reply.colours);
      this.inputs.show(reply);
    }
    this.editor.underline(reply.diagnostics);
    this.results.show(reply);
    this.cost.textContent = reply.cost ?? "";
    this.panel.classList.toggle("stale", !reply.panel);
    if (reply.panel) this.#showPanel(reply.view, reply.panel);
    this.#lightRows();
    this.host.dispatchEvent(new CustomEvent("workbench-built", { bubbles: true, detail: this.state }));
  }

  #showControls({ target, level = this.level.value, sanitize = this.sanitize.box.checked }) {
    this.target = target ?? this.target;
    this.settings.hidden = false;
    this.choice.set(this.menus, this.state, this.target);
    this.level.set(this.menus.levels, level);
    this.sanitize.box.checked = sanitize;
    this.views.set(this.menus.views, this.state.view);
  }

  #showPanel(view, panel) {
    if (this.shown?.view !== view || panel.message) {
      this.editor.mark([]);
      this.frame.dataset.view = view;
      this.panel.scrollTop = 0;
      this.shown = panel.message ? null : { view, update: VIEWS[view](this.panel, this) };
    }
    if (panel.message) fill(this.panel, el("p.note", panel.message));
    else this.shown.update(panel);
  }

  #light(line, isCursor) {
    if (line !== this.#litLine) {
      this.#litLine = line;
      // The editor may be in the middle of an update, when it takes no other.
      queueMicrotask(() => this.editor.light(this.#litLine));
      this.#lightRows();
    }
    if (isCursor) reveal(this.panel, this.panel.querySelector(".lit"));
  }

  #lightRows() {
    this.panel.querySelectorAll(".lit").forEach((row) => row.classList.remove("lit"));
    this.panel.querySelectorAll(`[data-line="${this.#litLine}"]`).forEach((row) => row.classList.add("lit"));
  }

  async #open(file) {
    if (file.size > MOST_BYTES) return this.results.show(JSON.parse(tooLarge(file.name)));
    const data = toBase64(new Uint8Array(await file.arrayBuffer()));
    const { source, diagnostics } = await this.ask({ action: "open", data, target: this.state.target });
    if (source === undefined) return this.results.show({ diagnostics });
    this.editor.source = source;
    this.change({ source: this.editor.source, target: "", arguments: {} });
  }
}

const tooLarge = (what) => refusal("too-large", `${what} is too large for the workbench`, "use the `ilref` command");
