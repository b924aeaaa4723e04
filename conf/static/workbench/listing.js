// Rows of a listing. Each knows the line of the source that it came from, so that the two can be lit together.
import { el, fill } from "./dom.js";

export const origin = ({ line, il }) => ({ data: { ...(line && { line }), ...(il && { il }) } });

// Colours make ten elements of a row, so past this many rows they wait until the reader comes near.
const ROWS_AT_ONCE = 100;
const WATCH_EVERY = 8;

export function listing(rows, help) {
  const margin = ({ margin }) => margin !== undefined && el("span.margin", margin);
  const plain = ({ pieces }) => pieces.map(([text]) => text).join("");
  const nodes = rows.map((row, at) => el(`div.row.${row.style ?? ""}`, origin(row), margin(row), at >= ROWS_AT_ONCE && plain(row)));
  const waiting = new Set(rows.keys());
  const colour = (from, to) => {
    for (let at = from; at < to; at++) if (waiting.delete(at)) fill(nodes[at], margin(rows[at]), help.pieces(rows[at].pieces));
  };
  const colourAround = (at) => colour(at - 4 * WATCH_EVERY, at + 4 * WATCH_EVERY);
  const observer = new IntersectionObserver((seen) => seen.forEach((each) => each.isIntersecting && colourAround(nodes.indexOf(each.target))));
  for (let at = ROWS_AT_ONCE; at < rows.length; at += WATCH_EVERY) observer.observe(nodes[at]);
  colour(0, ROWS_AT_ONCE);
  return el("div.listing", nodes);
}
