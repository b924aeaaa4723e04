// The views beside the editor. Each makes its elements once, and returns a function that shows a reply's panel.
import { choiceControls } from "./choice.js";
import { debugView } from "./debugger.js";
import { el, fill, menu, table } from "./dom.js";
import { listing, origin } from "./listing.js";
import { source } from "./source.js";

function caveatOf({ caveat }, { manual }) {
  return caveat && el("p.note.caveat", caveat, " ", manual && el("a", { href: `${manual}guide/gcn.html` }, "What GCN changed"));
}

function isa(pane, workbench) {
  const { help } = workbench;
  const rows = listing([], help, async (lines) => {
    const reply = await workbench.ask({ action: "colour", lines });
    help.learn(reply.help);
    return reply.colours ?? [];
  });
  fill(pane, rows);
  const update = (panel) => {
    pane.querySelector(".caveat")?.remove();
    if (panel.caveat) pane.prepend(caveatOf(panel, help));
    rows.show(panel.rows);
  };
  return Object.assign(update, { top: rows.top });
}

function slots(pane, { help }) {
  const cell = (row, properties) => el("td", { ...origin(row), ...properties }, help.coloured(row));
  return ({ units, rows, note }) => {
    const body = rows.map((row) =>
      row.cells
        ? el("tr", el("th", row.bundle), row.cells.map((each) => (each ? cell(each) : el("td.idle"))))
        : el("tr.clause", cell(row, { colSpan: units.length + 1 })),
    );
    fill(pane, table("slots", ["", ...units], body), el("p.note", note));
  };
}

function ir(pane, workbench) {
  const stages = menu("Pass", (stage) => workbench.change({ stage }));
  const body = el("div");
  fill(pane, el("div.strip", "IR after", stages), body);
  return (panel) => {
    stages.set(Object.fromEntries(Object.entries(panel.stages).map(([name, note]) => [name, `${name}: ${note}`])), panel.stage);
    fill(body, listing(panel.rows, workbench.help));
  };
}

function compare(pane, workbench) {
  const controls = choiceControls((changed) => workbench.change({ other: { ...workbench.state.other, ...changed } }));
  const sides = [el("div"), el("div")];
  const note = el("p.note");
  fill(pane, el("div.strip", "Against", controls), el("div.sides", sides), note);
  return (panel) => {
    controls.set(workbench.menus, workbench.state.other, panel.target);
    panel.sides.forEach((side, at) => fill(sides[at], el("p.note", side.note), caveatOf(side, workbench.help), listing(side.rows, workbench.help)));
    fill(note, panel.note);
  };
}

function analysis(pane, { help }) {
  return ({ figures, note, caveat, rows }) => {
    const labelled = ({ label, link }) => (help.manual && link ? el("a", { href: help.manual + link }, label) : label);
    const cards = figures.map((each) => el("div", el("dt", labelled(each)), el("dd", each.text)));
    const notes = [el("p.note", note), el("p.note", "Registers in use at each line:")];
    fill(pane, el("dl.figures", cards), caveatOf({ caveat }, help) || notes, listing(rows, help));
  };
}

export const VIEWS = { isa, slots, source, ir, compare, analysis, debug: debugView };
