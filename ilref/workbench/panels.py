"""What stands beside the editor: the listing, its slots, the IR after each pass, and a comparison."""

import re
from collections import Counter
from collections.abc import Callable
from difflib import SequenceMatcher
from functools import lru_cache
from typing import TYPE_CHECKING

from ilref.errors import Error, error
from ilref.isa.listing import body_rows
from ilref.kernel import CompiledKernel, Kernel
from ilref.sim.engines import has_native
from ilref.vliw import gcn_figures
from ilref.workbench.from_c import MOST_LINES, language_of, point_at_c
from ilref.workbench.highlight import colours_of, pieces_of
from ilref.workbench.protocol import Panel, Row
from ilref.workbench.source import source
from ilref.workbench.state import State
from ilref.workbench.trial import kernel_of

if TYPE_CHECKING:
    from ilref.llvm.gcn import GcnListing

Line = tuple[str, int]  # A line of a listing, and the line of the source that it came from.
_NO_LLVM = "A GCN listing comes from LLVM, which a static site lacks. Use ilref serve or Jupyter, with llvmlite."
ROWS_NEAR = 100
_SLOT = re.compile(r"\s*(\d*)\s+([xyzwt]): (.*)")


def gcn_of(kernel: Kernel) -> "GcnListing | None":
    if not (isinstance(kernel, CompiledKernel) and kernel.chip.family == "gcn"):
        return None
    if kernel.stage == "cs" and not has_native():
        raise error("no-back-end", _NO_LLVM)
    return kernel.gcn


def listing_lines(kernel: Kernel) -> list[Line]:
    """The instructions, without the title and the footer."""
    if gcn := gcn_of(kernel):
        lines = [line for line in gcn.rows if not line[0].startswith(";")]
    else:
        lines = body_rows(kernel.code)
    if len(lines) > MOST_LINES:
        lines[MOST_LINES:] = [(f"; {len(lines) - MOST_LINES:,} more lines; `ilref compile` prints them all", 0)]
    return lines


def row(text: str, origin: int, style: str = "", language: str = "isa") -> Row:
    return {"text": text, "colours": colours_of(text, language), "line": origin, "style": style}


def cost(kernel: Kernel) -> str:
    if gcn := gcn_of(kernel):
        counts = {"instruction": gcn_figures.instructions(gcn.stats)}
        counts |= {"VGPR": gcn.stats["vgprs"], "SGPR": gcn.stats["sgprs"]}
    else:
        counts = {"bundle": kernel.stats.alu_bundles, "operation": kernel.stats.alu_ops, "register": kernel.stats.gprs}
    return ", ".join([kernel.target, *(f"{count} {noun}{'' if count == 1 else 's'}" for noun, count in counts.items())])


def isa(kernel: Kernel, _state: State, top: int | None = None) -> Panel:
    """With `top`, only the rows near that one have colours."""
    if gcn_of(kernel):
        return {"caveat": gcn_figures.NOTE, "rows": [row(*line, language="gcn") for line in listing_lines(kernel)]}
    lines = listing_lines(kernel)
    near = range(len(lines)) if top is None else range(top - ROWS_NEAR // 2, top + ROWS_NEAR)
    rows: list[Row] = [{"text": text, "line": origin, "style": ""} for text, origin in lines]
    for each in rows[max(0, near.start) : max(0, near.stop)]:
        each["colours"] = colours_of(each["text"], "isa")
    return {"rows": rows}


def slots(kernel: Kernel, _state: State) -> Panel:
    """A row is a bundle, with a cell for each unit, or any other line of the listing as it stands."""
    if kernel.chip.family == "gcn":
        return {"message": "GCN has no bundles, and so no slots to fill: a wavefront runs one instruction at a time."}
    units, rows = list(kernel.stats.unit_ops), list[Row]()
    for text, origin in listing_lines(kernel):
        if slot := _SLOT.match(text):
            if slot[1] or "cells" not in rows[-1]:
                rows.append({"bundle": slot[1], "cells": [None] * len(units)})
            rows[-1]["cells"][units.index(slot[2])] = row(" ".join(slot[3].split()), origin)
        else:
            rows.append(row(text.strip(), origin))
    return {"units": units, "rows": rows, "note": f"{kernel.stats.packing:.0%} of the slots are filled."}


def ir(kernel: Kernel, state: State) -> Panel:
    assert isinstance(kernel, CompiledKernel), "a listing is not offered this view"
    stages = _stages(kernel)
    at = next((at for at, (name, _, _) in enumerate(stages) if name == state.stage), 0)
    before, after = (stages[max(0, index)][2].splitlines()[:MOST_LINES] for index in (at - 1, at))
    rows = []
    # Values are numbered in order, so removing one renames all that follow.
    old_keys, new_keys = ([re.sub(r"%\d+|\s+", "", text) for text in lines] for lines in (before, after))
    for tag, old, old_end, new, new_end in SequenceMatcher(None, old_keys, new_keys).get_opcodes():
        removed = [] if tag == "equal" else before[old:old_end]
        rows += [_ir_row(text, "removed") for text in removed]
        rows += [_ir_row(text, "" if tag == "equal" else "added") for text in after[new:new_end]]
    return {"stages": {name: note for name, note, _ in stages}, "stage": stages[at][0], "rows": rows}


@lru_cache(1)
def _stages(kernel: CompiledKernel) -> list[tuple[str, str, str]]:
    return kernel.stages()


def _ir_row(text: str, style: str) -> Row:
    code, _, origin = text.partition("; line ")
    return row(code.rstrip(), int(origin or 0), style)


def analysis(kernel: Kernel, state: State) -> Panel:
    from ilref.vliw.analysis import analyze

    if gcn := gcn_of(kernel):
        return {**isa(kernel, state), "figures": gcn_figures.figures(gcn.stats)}
    report = analyze(kernel.code)
    counts = (line["live_gprs"] for line in report["listing"][1:])
    lines = zip(listing_lines(kernel), counts, strict=False)
    rows: list[Row] = [{**row(*line), "margin": "" if count is None else str(count)} for line, count in lines]
    note = f"{report['note']} They are for a launch of {report['work_items']:,} work-items."
    return {"figures": report["figures"], "note": note, "rows": rows}


def compare(kernel: Kernel, state: State) -> Panel:
    """Marks each instruction that has no counterpart, which is the same opcode made for the same line of the source."""
    ours = _side(kernel, kernel, state)
    try:
        other = kernel_of(state.setup.source, state.other, c=state.setup.c)
        theirs = _side(other, kernel, state)
    except Error as fault:
        return {"sides": [ours, {"rows": [], "note": fault.diagnostics[0].message}]}
    panel: Panel = {"target": other.target, "sides": [ours, theirs]}
    if (kernel.chip.family == "gcn") == (other.chip.family == "gcn"):
        language = "gcn" if kernel.chip.family == "gcn" else "isa"
        _mark(ours["rows"], theirs["rows"], language)
        _mark(theirs["rows"], ours["rows"], language)
        panel["note"] = "A marked instruction has no counterpart on the other side."
    return panel


def _side(kernel: Kernel, shown: Kernel, state: State) -> Panel:
    panel: Panel = {**isa(kernel, state), "note": cost(kernel)}
    if language_of(state.setup.source) == "c":  # Each chip has IL of its own.
        point_at_c(panel["rows"], kernel, is_il_shown=_instructions(kernel) == _instructions(shown))
    return panel


def _instructions(kernel: Kernel) -> dict[int, str]:
    return {number: kernel.source_lines[number - 1] for number in kernel.line_map.lines}


def _mark(rows: list[Row], against: list[Row], language: str) -> None:
    spare = Counter(_identity(each, language) for each in against)
    for each in rows:
        identity = _identity(each, language)
        spare[identity] -= 1
        each["style"] = "marked" if spare[identity] < 0 else ""


def _identity(each: Row, language: str) -> tuple[str, int]:
    """A clause or an export takes the line of whatever starts or feeds it, so only its opcode counts."""
    opcode = "".join(piece.text for piece in pieces_of(each["text"], language) if piece.style == "k")
    return opcode, each["line"] if _SLOT.match(each["text"]) else 0


OF_VIEW: dict[str, Callable[[Kernel, State], Panel]] = {
    "isa": isa,
    "slots": slots,
    "source": source,
    "ir": ir,
    "compare": compare,
    "analysis": analysis,
}
