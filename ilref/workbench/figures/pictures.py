"""Still pictures of arrays, costs, listings and masks. They draw what they are given and compute nothing."""

from base64 import b64encode
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from ilref.kernel import Kernel
from ilref.sim.debug.debugger import Debugger
from ilref.vliw import gcn_figures
from ilref.vliw.analysis import Figure, analyze
from ilref.workbench.figures.markup import Html, tag, text_of
from ilref.workbench.panels import gcn_of, listing_lines

MOST_ROWS, MOST_COLUMNS = 16, 32
MOST_STEPS = 60
COSTS = ("alu_bundles", "fetches", "gprs", "wavefronts")


def shade(share: float) -> str:
    """A background from nearly none at 0 to strong at 1, under which text stays legible in light and dark."""
    return f"rgb(63 116 255 / {0.05 + 0.5 * share:.2f})"


def picture(array: ArrayLike, title: str = "", marked: ArrayLike = False) -> Html:
    """A row, a grid, or a grid of short vectors. Greater values are bluer, and `marked` elements are outlined."""
    cells = np.atleast_2d(array)
    marks = np.broadcast_to(marked, cells.shape[:2])
    if cells.shape[0] > MOST_ROWS or cells.shape[1] > MOST_COLUMNS:
        cells, title = cells[:MOST_ROWS, :MOST_COLUMNS], f"{title} (upper left corner)"
    sizes = np.nan_to_num(cells.reshape(*cells.shape[:2], -1).astype(float), posinf=0, neginf=0).sum(axis=-1)
    shares = (sizes - sizes.min()) / (np.ptp(sizes) or 1)

    def cell(at: tuple[int, int]) -> Html:
        return tag("td.marked" if marks[at] else "td", text_of(cells[at]), style=f"background:{shade(shares[at])}")

    rows = (tag("tr", (cell((y, x)) for x in range(cells.shape[1]))) for y in range(len(cells)))
    return captioned(title, tag("table.cells", rows))


def image(png: bytes, title: str = "") -> Html:
    """What `ilref.draw` drew."""
    return captioned(title, tag("img", src=f"data:image/png;base64,{b64encode(png).decode()}", alt=title))


def captioned(title: str, body: Html) -> Html:
    return tag("figure", tag("figcaption", title) if title else "", body)


def beside(*parts: object) -> Html:
    return tag("div.beside", parts)


def above(*parts: object) -> Html:
    """A plain string becomes a paragraph."""
    return tag("div", (part if isinstance(part, Html) else tag("p", part) for part in parts))


def table(heads: Iterable[str], rows: Iterable[Iterable[object]]) -> Html:
    body = (tag("tr", (tag("td", cell if isinstance(cell, Html) else text_of(cell)) for cell in row)) for row in rows)
    return tag("figure", tag("table.figures", tag("tr", (tag("th", head) for head in heads)), body))


def bars(values: Mapping[object, float], title: str = "", marked: object = None) -> Html:
    """One bar for each value, to scale."""
    longest = max(values.values()) or 1

    def bar(name: object, value: float) -> Html:
        length = tag("span.length", style=f"width:{14 * value / longest:.2f}em")
        return tag("tr.marked" if name == marked else "tr", tag("td", name), tag("td", length, f"{value:.4g}"))

    return captioned(title, tag("table.bars", (bar(*item) for item in values.items())))


def _figures(kernel: Kernel) -> list[Figure]:
    gcn = gcn_of(kernel)
    return gcn_figures.figures(gcn.stats) if gcn else analyze(kernel.code)["figures"]


def figures_of(kernel: Kernel) -> dict[str, object]:
    """The analyser's figures by key."""
    return {figure["key"]: figure["value"] for figure in _figures(kernel)}


def costs(kernels: Mapping[str, Kernel], keys: Iterable[str] = COSTS, corner: str = "") -> Html:
    """A row of the analyser's figures for each kernel."""
    reports = [{figure["key"]: figure for figure in _figures(kernel)} for kernel in kernels.values()]
    keys = list(keys)
    rows = ([name, *(report[key]["text"] for key in keys)] for name, report in zip(kernels, reports, strict=True))
    return table([corner, *(reports[0][key]["label"] for key in keys)], rows)


def listing(kernel: Kernel, title: str = "ISA") -> Html:
    return code("\n".join(text for text, _ in listing_lines(kernel)), title)


def code(text: str, title: str = "") -> Html:
    return captioned(title, tag("pre", text.strip("\n")))


def masks(debugger: Debugger) -> Html:
    """Each step of a wavefront: who took part, how deep the mask stack was, and the instruction."""
    rows = []
    for step in range(min(debugger.steps, MOST_STEPS)):
        state = debugger.go(step).state()
        boxes = tag("span.mask", (tag("i.on" if bit == "1" else "i") for bit in state["mask"]), title=state["mask"])
        rows.append([boxes, len(state["stack"]), tag("span.source", state["text"].partition(";")[0].rstrip())])
    more = [f"… and {debugger.steps - MOST_STEPS} more steps"] * (debugger.steps > MOST_STEPS)
    return tag("div.steps", above(table(["Active work-items", "Stack", "Instruction"], rows), *more))


def wires(source: np.ndarray, before: np.ndarray, after: np.ndarray) -> Html:
    """Joins each lane of a result to the lane of `source` that has its value. Lanes that changed are outlined."""
    step, width, drop = 76, 62, 96
    parts = []
    for lane, name in enumerate("xyzw"):
        left, written = 84 + step * lane, "rect.marked" if after[lane] != before[lane] else "rect"
        for origin in np.flatnonzero(np.equal(source, after[lane])):
            parts.append(tag("path.wire", d=f"M{84 + step * origin + width / 2},48L{left + width / 2},{20 + drop}"))
        for top, value, style in ((20, source[lane], "rect"), (20 + drop, after[lane], written)):
            parts.append(tag(style, x=left, y=top, width=width, height=28, rx=4, fill=shade(0.2)))
            parts.append(tag("text", text_of(value), x=left + width / 2, y=top + 14))
        parts.append(tag("text.soft", name, x=left + width / 2, y=9))
    parts += [tag("text.soft", "source", x=38, y=34), tag("text.soft", "destination", x=38, y=34 + drop)]
    return tag("svg", parts, viewBox="0 0 390 150", width=390, role="img", aria_label="Which lane goes where")
