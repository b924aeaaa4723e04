// Diagnostics, and what the kernel wrote as tables or pictures.
import { button, el, fill, menu, table, tabs } from "./dom.js";
import { debugPixel } from "./files.js";
import { fromBase64 } from "./state.js";

export const valuesTable = ({ heads, rows }) =>
  table("values", ["", ...heads], rows.map(([label, ...cells]) => el("tr", el("th", label), cells.map((text) => el("td", text)))));

const layoutOf = (outputs) => JSON.stringify(outputs.map(({ name, shape, heads, rows }) => [name, shape, heads, rows?.map((row) => row.length)]));

/** Writing a table's changed cells is much less work for the browser than a new table is. */
function refill(tables, outputs) {
  const cells = [...tables.querySelectorAll("tbody :is(th, td)")];
  outputs.flatMap(({ rows }) => rows.flat()).forEach((text, at) => cells[at].textContent === text || (cells[at].textContent = text));
}

export function canvasOf({ width, height, pixels, legend }) {
  const canvas = el("canvas", { width, height, role: "img", ariaLabel: legend });
  canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(fromBase64(pixels).buffer), width, height), 0, 0);
  return canvas;
}

export function picture(output) {
  const { width, height, legend } = output;
  const canvas = canvasOf(output);
  const zoom = Math.min(32, 512 / width, 256 / height);
  Object.assign(canvas.style, { width: `${width * zoom}px`, aspectRatio: width / height });
  return [canvas, el("small", legend)];
}

const withCode = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? el("code", part) : part));

export function resultsPane(workbench) {
  const shows = tabs("Show as", (show) => workbench.change({ show }));
  const formats = menu("Read the bits as", (format) => workbench.change({ format }));
  const findings = el("div.findings", { role: "status" });
  const body = el("div.outputs", { tabIndex: 0 });
  const turn = (step) => () => workbench.change({ page: page + step });
  const back = button("‹", turn(-1), { ariaLabel: "Previous page" });
  const on = button("›", turn(1), { ariaLabel: "Next page" });
  const place = el("small");
  const pager = el("span.pager", { hidden: true }, back, place, on);
  const node = el("section.results", el("header", el("h3", "Result"), pager, shows, formats), findings, body);
  let page = 0;
  let layout;
  shows.hidden = formats.hidden = true;

  function finding({ severity, line, column, message, suggestion, code }) {
    const where = line > 0 && button(`line ${line}`, () => workbench.editor.goTo(line, column));
    const entry = workbench.help.name(code, "code", `diagnostic/${code}`);
    const advice = suggestion && el("span.advice", withCode(suggestion));
    return el(`p.finding.${severity}`, el("b", severity), " ", where, " ", withCode(message), " ", entry, advice);
  }

  function clickable(output) {
    const parts = picture(output);
    const [canvas] = parts;
    if (!("shader" in output)) return parts;
    canvas.style.cursor = "crosshair";
    canvas.onclick = ({ offsetX, offsetY }) => {
      const along = (offset, shown, size) => Math.max(0, Math.min(size - 1, Math.floor((offset / shown) * size)));
      const [x, y] = [along(offsetX, canvas.clientWidth, output.width), along(offsetY, canvas.clientHeight, output.height)];
      debugPixel(workbench, output.shader, y * output.width + x);
    };
    return parts;
  }

  const outputOf = (each) =>
    el("div.output", el("p", el("code", each.name), " ", el("small", each.shape)), each.pixels ? clickable(each) : valuesTable(each));

  /** For something that failed while the result still holds. */
  node.complain = ({ diagnostics }) => void fill(findings, diagnostics.map(finding));

  node.show = ({ diagnostics, results }) => {
    const { menus, state } = workbench;
    shows.hidden = formats.hidden = !menus;
    if (menus) {
      shows.set(menus.shows, state.show);
      formats.set(menus.formats, state.format);
    }
    node.complain({ diagnostics });
    body.classList.toggle("stale", !results);
    if (!results) return;

    const before = layout;
    layout = layoutOf(results);
    if (layout === before && results.every(({ rows }) => rows)) refill(body, results);
    else fill(body, results.length ? results.map(outputOf) : el("p.note", "The kernel writes nothing."));
    const pages = Math.max(1, ...results.map((each) => each.pages ?? 1));
    page = Math.max(0, Math.min(state.page, pages - 1));
    place.textContent = `${page + 1} / ${pages}`;
    [pager.hidden, back.disabled, on.disabled] = [pages === 1, page === 0, page === pages - 1];
  };
  return node;
}
