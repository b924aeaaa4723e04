// Rows of a listing. Each knows the line of the source that it came from, so that the two can be lit together.
import { el, fill } from "./dom.js";

export const origin = ({ line, il }) => ({ data: { ...(line && { line }), ...(il && { il }) } });

// Rows lie on sheets. In a long listing, a sheet is laid out and coloured only while the reader is near it, for colours
// make twenty elements of a row.
const SHEET_ROWS = 16;
const SHORT_ROWS = 100;
const FIRST_SHEETS = [0, 1];

const isSame = (a, b) => a && a.text === b.text && a.line === b.line && a.il === b.il && a.style === b.style && a.margin === b.margin;

/**
 * Its `show(rows)` replaces the rows, and leaves alone those that have not changed. `top()` is the first row in view,
 * and `lines` has the element of each. Rows may come without colours, if there is `fetchColours(texts)`.
 */
export function listing(first, help, fetchColours) {
  const node = el("div.listing");
  const [nodes, sheets] = [[], []];
  const [waiting, inView] = [new Set(), new Set()];
  let rows = [];

  const margin = ({ margin }) => margin !== undefined && el("span.margin", margin);
  const paint = (at) => waiting.delete(at) && fill(nodes[at], margin(rows[at]), help.coloured(rows[at]));

  async function colour(numbers) {
    const shown = rows;
    const places = numbers.flatMap((sheet) => Array.from({ length: SHEET_ROWS }, (_, k) => sheet * SHEET_ROWS + k));
    const due = [...new Set(places)].filter((at) => waiting.has(at));
    due.filter((at) => shown[at].colours !== undefined).forEach(paint);
    const plain = due.filter((at) => waiting.has(at));
    const colours = plain.length ? await fetchColours(plain.map((at) => shown[at].text)) : [];
    if (shown !== rows) return;
    colours.forEach((each, k) => {
      rows[plain[k]].colours = each;
      paint(plain[k]);
    });
  }

  const observer = new IntersectionObserver((seen) => {
    for (const { target, isIntersecting } of seen) inView[isIntersecting ? "add" : "delete"](sheets.indexOf(target));
    colour([...inView].flatMap((sheet) => [sheet - 1, sheet, sheet + 1]));
  });

  function add() {
    if (nodes.length % SHEET_ROWS === 0) observer.observe((sheets[sheets.length] = node.appendChild(el("div.sheet"))));
    nodes.push(sheets.at(-1).appendChild(el("div")));
  }

  function drop() {
    nodes.pop().remove();
    waiting.delete(nodes.length);
    if (nodes.length % SHEET_ROWS) return;
    observer.unobserve(sheets.at(-1));
    sheets.pop().remove();
    inView.delete(sheets.length);
  }

  function write(row, at) {
    const [before, { dataset }] = [rows[at], nodes[at]];
    if (!before || before.style !== row.style) nodes[at].className = `row ${row.style ?? ""}`.trim();
    for (const key of ["line", "il"].filter((key) => before?.[key] !== row[key])) {
      if (row[key]) dataset[key] = row[key];
      else delete dataset[key];
    }
    if (before?.text === row.text && before.margin === row.margin) return;
    if (row.margin === undefined) nodes[at].textContent = row.text;
    else fill(nodes[at], margin(row), row.text);
    waiting.add(at);
  }

  node.lines = nodes;
  node.top = () => (inView.size ? Math.max(0, Math.min(...inView)) * SHEET_ROWS : 0);
  node.show = (next) => {
    while (nodes.length < next.length) add();
    while (nodes.length > next.length) drop();
    next.forEach((row, at) => isSame(rows[at], row) || write(row, at));
    rows = next;
    const isLong = node.classList.toggle("long", rows.length > SHORT_ROWS);
    // A sheet that is not laid out has no width of its own to give.
    node.style.setProperty("--columns", rows.reduce((most, row) => Math.max(most, row.text.length + (row.margin === undefined ? 0 : 5)), 0));
    colour([...(!isLong ? sheets.keys() : inView.size ? inView : FIRST_SHEETS)]);
  };
  node.show(first);
  return node;
}
