// Rows of a listing. Each knows the line of the source that it came from, so that the two can be lit together.
import { el, fill } from "./dom.js";

export const origin = ({ line, il }) => ({ data: { ...(line && { line }), ...(il && { il }) } });

// Colours make ten elements of a row, so past this many rows they wait until the reader comes near.
const ROWS_AT_ONCE = 100;
const WATCH_EVERY = 8;

const isSame = (a, b) => a && ["text", "colours", "line", "il", "style", "margin"].every((key) => a[key] === b[key]);

/** Its `show(rows)` replaces the rows, and leaves alone those that have not changed. */
export function listing(first, help) {
  const node = el("div.listing");
  const nodes = [];
  const [waiting, watched, inView] = [new Set(), new Map(), new Set()];
  let rows = [];

  const margin = ({ margin }) => margin !== undefined && el("span.margin", margin);
  function colour(from, to) {
    for (let at = from; at < to; at++) if (waiting.delete(at)) fill(nodes[at], margin(rows[at]), help.coloured(rows[at]));
  }
  const colourAround = (at) => colour(at - 4 * WATCH_EVERY, at + 4 * WATCH_EVERY);
  const observer = new IntersectionObserver((seen) => {
    for (const { target, isIntersecting } of seen) if (watched.has(target)) inView[isIntersecting ? "add" : "delete"](watched.get(target));
    inView.forEach(colourAround);
  });

  function add() {
    const at = nodes.push(node.appendChild(el("div"))) - 1;
    if (at < ROWS_AT_ONCE || at % WATCH_EVERY) return;
    watched.set(nodes[at], at);
    observer.observe(nodes[at]);
  }

  function drop() {
    const last = nodes.pop();
    for (const places of [waiting, inView]) places.delete(nodes.length);
    if (watched.delete(last)) observer.unobserve(last);
    last.remove();
  }

  function write(row, at) {
    nodes[at].className = `row ${row.style ?? ""}`.trim();
    for (const key of ["line", "il"]) {
      if (row[key]) nodes[at].dataset[key] = row[key];
      else delete nodes[at].dataset[key];
    }
    fill(nodes[at], margin(row), row.text);
    waiting.add(at);
  }

  node.show = (next) => {
    while (nodes.length < next.length) add();
    while (nodes.length > next.length) drop();
    next.forEach((row, at) => isSame(rows[at], row) || write(row, at));
    rows = next;
    colour(0, ROWS_AT_ONCE);
    inView.forEach(colourAround);
  };
  node.show(first);
  return node;
}
