// The Debug view: one wavefront's run, a step at a time. Python keeps the recording, and the state says where to stand.
import { button, el, fill, reveal, table } from "./dom.js";
import { listing } from "./listing.js";
import { valuesTable } from "./results.js";

const percent = (share) => `${Math.round(100 * share)}%`;

export function debugView(pane, workbench) {
  const settings = () => workbench.state.debug;
  const set = (changed) => workbench.change({ debug: { ...settings(), move: "", ...changed } });
  let now, recording;
  const goTo = (step) => set({ step: Math.max(0, Math.min(step, now.steps - 1)) });
  const breakpointsKey = () => (recording.inEditor ? "lines" : "isaLines");

  function toggleBreakpoint(line) {
    const old = settings()[breakpointsKey()];
    set({ [breakpointsKey()]: old.includes(line) ? old.filter((each) => each !== line) : [...old, line] });
    return true;
  }

  const moves = [
    ["«", "Run back to a breakpoint", () => set({ move: "run_back" })],
    ["‹", "Step back", () => goTo(settings().step - 1)],
    ["›", "Step", () => goTo(settings().step + 1)],
    ["»", "Run to a breakpoint", () => set({ move: "run" })],
  ].map(([sign, ariaLabel, onclick]) => button(sign, onclick, { ariaLabel, title: ariaLabel }));
  const slider = el("input", { type: "range", min: 0, ariaLabel: "Step number", oninput: () => goTo(slider.valueAsNumber) });
  const place = el("span.place");
  const item = el("input", { type: "number", min: 0, oninput: () => set({ item: Math.trunc(item.valueAsNumber) || 0 }) });
  item.addEventListener("blur", () => (item.value = now.work_item));
  const code = el("div.code-pane");
  const body = el("div.debug");
  code.addEventListener("click", ({ target }) => {
    const row = !target.closest("a") && target.closest(".row");
    if (row) toggleBreakpoint(code.firstChild.lines.indexOf(row) + 1);
  });
  const strip = el("div.strip", el("span.moves", moves), slider, place, el("label", "Work-item ", item));
  strip.addEventListener("keydown", ({ key }) => key === "F9" && toggleBreakpoint(now.line));
  fill(pane, strip, code, body);

  function update(panel) {
    now = panel.now;
    // The state follows a run to where it stopped, without asking again.
    Object.assign(settings(), { step: now.step, move: "" });
    if (panel.recording) {
      recording = { ...panel.recording, wavefront: panel.note };
      fill(code, panel.rows.length > 0 && listing(panel.rows, workbench.help));
    }
    Object.assign(slider, { max: Math.max(0, now.steps - 1), value: now.step });
    place.textContent = `${Math.min(now.step + 1, now.steps)} / ${now.steps}`;
    // A number beyond the launch becomes the nearest that there is.
    if (!item.matches(":focus") || settings().item !== now.work_item) item.value = now.work_item;
    settings().item = now.work_item;
    showLines(now, recording, settings()[breakpointsKey()], code, workbench.editor);
    workbench.il.mark(now.il_lines ?? []);
    fill(body, masks(now, recording.items, (item) => set({ item })), summary(recording), variables(now), registers(now), traffic(now), lds(now));
  }
  update.toggleBreakpoint = (line) => recording.inEditor && toggleBreakpoint(line);
  return update;
}

/** Marks the current step, the breakpoints and each line's count, in the editor or else in the view's own listing. */
function showLines(now, { counts, inEditor }, breakpoints, code, editor) {
  const marks = [
    ...counts.lines.map(({ line, steps, idle }) => ({ line, style: "counted", note: `×${steps}${idle ? `, ${percent(idle)} idle` : ""}` })),
    ...breakpoints.map((line) => ({ line, style: "breakpoint" })),
    ...Array.from({ length: now.last_line - now.line + 1 }, (_, n) => ({ line: now.line + n, style: "current" })),
  ];
  editor.mark(inEditor ? marks : [{ line: now.source_line, style: "current" }]);
  editor.reveal(now.source_line);
  if (inEditor) return;
  const rows = code.firstChild.lines;
  code.querySelectorAll(".current, .breakpoint").forEach((row) => row.classList.remove("current", "breakpoint"));
  for (const { line, style, note } of marks) {
    rows[line - 1]?.classList.add(style);
    if (note) rows[line - 1]?.setAttribute("data-note", note);
  }
  reveal(code, code.querySelector(".current"));
}

const part = (title, ...content) => el("div.part", el("h4", title), content);

function masks(now, items, choose) {
  const cells = (mask) =>
    [...mask].map((bit, at) => {
      const item = items[at];
      const style = `${bit === "1" ? "on" : ""}.${item === now.work_item ? "chosen" : ""}`;
      return el(`i.${style}`, { title: `work-item ${item}`, onclick: () => choose(item) });
    });
  const row = (label, mask) => {
    const count = `${mask.replaceAll("0", "").length}/${mask.length}`;
    return [el("span", label), el("div.mask", { role: "img", ariaLabel: `${label}: ${count}` }, cells(mask)), el("small", count)];
  };
  const stack = now.stack.map(({ kind, line, mask }) => row(`${kind}, line ${line}`, mask));
  return part(stack.length ? "Active mask, under the mask stack" : "Active mask", el("div.masks", stack, row("active", now.mask)));
}

function variables({ variables, name }) {
  if (!variables?.length) return null;
  const rows = variables.map(({ name, type, text, changed }) => el("tr", el("th", name), el(changed ? "td.marked" : "td", text), el("th", type)));
  return part(`Variables of ${name}`, table("values.variables", null, rows));
}

function registers({ registers, name, active }) {
  const rows = registers.map(({ name, text, changed }) =>
    el("tr", el("th", name), text.map((value, lane) => el(changed[lane] ? "td.marked" : "td", value))),
  );
  const title = `Registers of ${name}${active ? "" : ", which sits this step out"}`;
  return part(title, rows.length ? table("values.registers", ["", ..."xyzw"], rows) : el("small", "None is written yet."));
}

function traffic({ texels, accesses }) {
  const rows = (list) => valuesTable({ heads: [], rows: list });
  return [
    texels.length > 0 && part("Texels read", rows(texels.map(({ image, x, y, z, level, text }) =>
      [`${image} (${[x, y, ...(z ? [z] : [])].join(", ")})${level ? ` level ${level}` : ""}`, ...text]))),
    accesses.length > 0 && part("Memory", rows(accesses.map(({ verb, memory, byte, text }) => [`${verb} ${memory} byte ${byte}`, ...text]))),
  ];
}

function lds({ lds }) {
  if (!lds) return null;
  const words = valuesTable(lds);
  const cells = words.querySelectorAll("td");
  lds.changed.forEach((index) => cells[index]?.classList.add("marked"));
  return part("LDS, by word", words);
}

function summary({ wavefront, inEditor, counts, stopped }) {
  const hint = `Click a ${inEditor ? "line's number" : "line above"}, or press F9, for a breakpoint.`;
  return el("small", `${wavefront}: divergence left ${percent(counts.idle)} idle. ${hint}`, stopped && el("b.advice", stopped));
}
