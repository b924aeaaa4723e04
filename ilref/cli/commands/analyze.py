"""Count what a kernel takes from a chip, and estimate its bottleneck.

ilref analyze kernel.il --all
ilref analyze kernel.isa --live
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

import ilref
from ilref.cli import compiling, files, terminal

if TYPE_CHECKING:
    from ilref.vliw.analysis import Report

GAP = 2


def configure(parser: ArgumentParser) -> None:
    files.add_input(parser, "IL, OpenCL C, a listing or machine code")
    compiling.add_compiler_options(parser)
    files.add_program(parser)
    files.add_dialect(parser)
    parser.add_argument("--all", action="store_true", help="show every chip that can run it, side by side")
    parser.add_argument("--live", action="store_true", help="add the listing, with the live registers at each line")
    parser.add_argument(
        "--work-items", metavar="N", type=files.positive, help="estimate the times for this many (default 1024 x 1024)"
    )
    files.add_json(parser)


def run(arguments: Namespace) -> int:
    from ilref.vliw.analysis import WORK_ITEMS

    data = files.read(arguments.file)
    kernel = compiling.load(arguments, data)
    work_items = arguments.work_items or WORK_ITEMS
    found, refusals = _for_every_chip(kernel, data, arguments, work_items) if arguments.all else ([], {})
    found = found or [_report(kernel, work_items)]
    reports, gcn = ([each for each in found if _is_gcn(each) == wanted] for wanted in (False, True))
    terminal.report(kernel.warnings, files.display_name(arguments.file))
    if arguments.json:
        terminal.print_json({"reports": reports, "gcn": gcn, "left_out": refusals} if arguments.all else found[0])
    else:
        terminal.print_lines(_text(reports, gcn, refusals, arguments.live))
    return 0


def _is_gcn(report: Report) -> bool:
    from ilref.spec.chips import chip

    return chip(report["target"]).family == "gcn"


def _report(kernel: ilref.Kernel, work_items: int) -> Report:
    from ilref.kernel import CompiledKernel
    from ilref.vliw import gcn_figures
    from ilref.vliw.analysis import analyze

    if isinstance(kernel, CompiledKernel) and kernel.chip.family == "gcn":
        report = gcn_figures.report(kernel.chip, kernel.gcn.rows, kernel.gcn.stats)
    else:
        report = analyze(kernel.code, work_items)
    if kernel.line_map:
        _place_in_c(report, kernel)
    return report


def _place_in_c(report: Report, kernel: ilref.Kernel) -> None:
    for line in report["listing"]:
        place = kernel.line_map.lines.get(line["line"])
        line["line"], line["file"] = (place.line, place.file) if place else (0, "")


def _for_every_chip(
    kernel: ilref.Kernel, data: bytes, arguments: Namespace, work_items: int
) -> tuple[list[Report], dict[str, str]]:
    """IL is compiled for each chip. Machine code stays as it is, so only the chips of its family can run it."""
    from dataclasses import replace

    from ilref.kernel import CompiledKernel
    from ilref.spec.chips import chips
    from ilref.vliw.analysis import analyze

    if not isinstance(kernel, CompiledKernel):
        family = (chip for chip in chips().values() if chip.family == kernel.chip.family)
        return [analyze(replace(kernel.code, chip=chip), work_items) for chip in family], {}
    reports, refusals = [], {}
    for name in (chip.name for chip in chips().values() if chip.family != "gcn" or kernel.stage == "cs"):
        try:
            reports.append(_report(compiling.load(arguments, data, name), work_items))
        except ilref.Error as fault:
            refusals[name] = fault.diagnostics[0].message
    return reports, refusals


def _text(reports: list[Report], gcn: list[Report], refusals: dict[str, str], with_listing: bool) -> Iterator[str]:
    for report in reports + gcn if with_listing else ():
        yield from _listing(report)
    for alike in filter(None, (reports, gcn)):
        yield from _side_by_side(alike)
    if refusals:
        yield from ("Left out:", *terminal.table(list(refusals.items())), "")
    if reports:
        yield from terminal.wrapped(f"{reports[0]['note']} They are for {reports[0]['work_items']:,} work-items.")
        yield "The manual explains each figure, in tools/analyze.html."
    if gcn:
        yield from terminal.wrapped(f"{gcn[0]['note']} The manual explains its figures, in guide/gcn.html.")


def _listing(report: Report) -> Iterator[str]:
    heads, title = (" " * 12, "") if _is_gcn(report) else ("GPRs lanes  ", "live on ")
    yield f"{heads}{'C line  ' * ('file' in report['listing'][0])}{title}{report['target']}"
    for line in report["listing"]:
        counts = "" if line["live_lanes"] is None else f"{line['live_gprs']:4} {line['live_lanes']:5}"
        place = f"{line['file']}:{line['line']}".lstrip(":") if "file" in line and line["line"] else ""
        yield from terminal.listing(line["text"], f"{counts:12}" + f"{place:>6}  " * ("file" in line))
    yield ""


def _side_by_side(reports: list[Report]) -> Iterator[str]:
    """A column for each chip, in as many tables as the terminal's width calls for."""
    labels = ["", "", *(figure["label"] for figure in reports[0]["figures"])]
    columns = [[each["target"], each["board"], *(figure["text"] for figure in each["figures"])] for each in reports]
    margin, width = max(map(len, labels)), GAP + max(len(cell) for column in columns for cell in column)
    abreast = max(1, (terminal.width() - margin) // width)
    for first in range(0, len(columns), abreast):
        for label, *cells in zip(labels, *columns[first : first + abreast], strict=True):
            row = label.ljust(margin) + "".join(cell.rjust(width) for cell in cells)
            yield row if label else terminal.paint(row, "bold")
        yield ""
