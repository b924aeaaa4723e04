// Rows of a listing. Each knows the line of the source that it came from, so that the two can be lit together.
import { el } from "./dom.js";

export const origin = ({ line, il }) => ({ data: { ...(line && { line }), ...(il && { il }) } });

export function listing(rows, help) {
  const margin = ({ margin }) => margin !== undefined && el("span.margin", margin);
  return el("div.listing", rows.map((row) => el(`div.row.${row.style ?? ""}`, origin(row), margin(row), help.pieces(row.pieces))));
}
