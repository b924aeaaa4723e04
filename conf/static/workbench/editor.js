// The CodeMirror editor. Python supplies its colours, completions and diagnostics.
import { autocompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { setDiagnostics } from "@codemirror/lint";
import { highlightSelectionMatches, searchKeymap } from "@codemirror/search";
import { Annotation, Compartment, StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { unpacked } from "./colours.js";

const fromOutside = Annotation.define();
const marks = {};
const markOf = (style, id) => (marks[`${style} ${id}`] ??= Decoration.mark({ class: style, attributes: id ? { "data-entry": id } : {} }));

/** A set of decorations that follows edits until `set(view, ranges)` replaces it. */
function layer() {
  const replace = StateEffect.define();
  const field = StateField.define({
    create: () => Decoration.none,
    update: (old, { effects, changes }) => effects.find((effect) => effect.is(replace))?.value ?? old.map(changes),
    provide: (self) => EditorView.decorations.from(self),
  });
  return { field, set: (view, ranges) => view.dispatch({ effects: replace.of(Decoration.set(ranges, true)) }) };
}

export class Editor {
  #colours = layer();
  #lit = layer();
  #marks = layer();
  #history = new Compartment();

  /** `on` has `edit(source, movedLine, isWhole)`, `point(line, isCursor)`, `gutter(line)`, `follow(id)` and `complete(before)`. */
  constructor(parent, root, on) {
    const lineAt = (position) => this.view.state.doc.lineAt(position).number;
    const extensions = [
      lineNumbers({ domEventHandlers: { mousedown: (_, { from }) => on.gutter(lineAt(from)) } }),
      this.#history.of(history()),
      highlightSelectionMatches({ minSelectionLength: 2 }),
      keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap]),
      keymap.of([{ key: "F9", run: ({ state }) => on.gutter(lineAt(state.selection.main.head)) }]),
      autocompletion({ icons: false, override: [(context) => completions(context, on.complete)] }),
      placeholder("Type or paste IL, OpenCL C or an ISA listing, or drop a file here."),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "Kernel source" }),
      EditorView.updateListener.of((update) => {
        const { docChanged, selectionSet, transactions, state } = update;
        if (transactions.some((each) => each.annotation(fromOutside))) return;
        if (docChanged) on.edit(state.doc.toString(), (line) => movedLine(update, line), isWhole(update));
        if (selectionSet) on.point(lineAt(state.selection.main.head), true);
      }),
      EditorView.domEventHandlers({
        mousemove: (event, view) => void on.point(lineAt(view.posAtCoords(event, false)), false),
        mousedown: ({ target, ctrlKey, metaKey }) => (ctrlKey || metaKey) && on.follow(target.dataset.entry),
        beforeinput: insertLines,
        // The workbench opens a dropped file, which may be binary.
        drop: ({ dataTransfer }) => dataTransfer.files.length > 0,
      }),
      [this.#colours, this.#lit, this.#marks].map(({ field }) => field),
    ];
    this.view = new EditorView({ parent, root, extensions });
  }

  get source() {
    return this.view.state.doc.toString();
  }

  /** Undo starts afresh, or it would write one program or draft over another. */
  set source(insert) {
    if (insert === this.source) return;
    const changes = { from: 0, to: this.view.state.doc.length, insert };
    this.view.dispatch({ changes, annotations: fromOutside.of(true), effects: this.#history.reconfigure([]) });
    this.view.dispatch({ effects: this.#history.reconfigure(history()) });
  }

  colour(lines) {
    const { doc } = this.view.state;
    const ranges = lines.slice(0, doc.lines).flatMap((colours, index) => {
      const start = doc.line(index + 1).from;
      const pieces = unpacked(colours).filter(({ style, to }) => style && start + to <= doc.length);
      return pieces.map(({ from, to, style, id }) => markOf(style, id).range(start + from, start + to));
    });
    this.#colours.set(this.view, ranges);
  }

  underline(diagnostics) {
    const found = diagnostics.flatMap(({ line, column, severity, message, suggestion }) => {
      const { from, text } = this.#line(line) ?? {};
      if (text === undefined) return [];
      const start = column ? Math.min(column - 1, text.length) : text.length - text.trimStart().length;
      const length = text.slice(start).match(column ? /^[^\s,]*/ : /^.*/)[0].length;
      return { from: from + start, to: from + start + length, severity, message: `${message}\n${suggestion}`.trim() };
    });
    this.view.dispatch(setDiagnostics(this.view.state, found));
  }

  light(line) {
    this.#lit.set(this.view, this.#styled([{ line, style: "lit" }]));
  }

  /** Each mark has a `line`, a `style` and perhaps a `note` to show at the line's end. */
  mark(marks) {
    this.#marks.set(this.view, this.#styled(marks));
  }

  /** Scrolls the editor, and not the page, to a line. */
  reveal(number) {
    const { scrollDOM } = this.view;
    const { top, bottom } = this.view.lineBlockAt(this.#line(number)?.from ?? 0);
    if (top < scrollDOM.scrollTop || bottom > scrollDOM.scrollTop + scrollDOM.clientHeight - 8) {
      scrollDOM.scrollTop = top - scrollDOM.clientHeight / 3;
    }
  }

  goTo(number, column) {
    const line = this.#line(number);
    if (!line) return;
    this.view.dispatch({ selection: { anchor: Math.min(line.from + Math.max(column - 1, 0), line.to) }, scrollIntoView: true });
    this.view.focus();
  }

  #line(number) {
    const { doc } = this.view.state;
    return number >= 1 && number <= doc.lines ? doc.line(number) : undefined;
  }

  #styled(marks) {
    return marks.flatMap(({ line, style, note }) => {
      const decoration = Decoration.line({ class: style, attributes: note ? { "data-note": note } : {} });
      return this.#line(line) ? decoration.range(this.#line(line).from) : [];
    });
  }
}

/** A phone's keyboard pastes by inserting text, which the browser would do a line at a time, with a layout for each. */
function insertLines({ inputType, data, cancelable }, view) {
  if (inputType !== "insertText" || !cancelable || !data?.includes("\n", 1)) return false;
  view.dispatch(view.state.replaceSelection(data), { userEvent: "input.paste", scrollIntoView: true });
  return true;
}

/** The number that a line has after an update, or 0 if that removed it. */
function movedLine({ startState, state, changes }, number) {
  if (!(number >= 1 && number <= startState.doc.lines)) return 0;
  const { from, to } = startState.doc.line(number);
  let isRemoved = false;
  changes.iterChangedRanges((start, end) => (isRemoved ||= start <= from && end >= to && end - start > to - from));
  return isRemoved ? 0 : state.doc.lineAt(changes.mapPos(to, -1)).number;
}

/** Whether an update left nothing of the text. */
function isWhole({ startState, changes }) {
  let removed = 0;
  changes.iterChangedRanges((start, end) => (removed += end - start));
  return removed === startState.doc.length;
}

async function completions(context, complete) {
  const line = context.state.doc.lineAt(context.pos);
  if (!context.explicit && !context.matchBefore(/[A-Za-z_(]\w*$/)) return null;
  const { word = "", options = [] } = await complete(line.text.slice(0, context.pos - line.from));
  const isTypedOut = !context.explicit && options.some(({ label }) => label === word);
  return isTypedOut ? null : { from: context.pos - word.length, options };
}
