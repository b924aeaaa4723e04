"""What a workbench adds when its source is C, be it OpenCL C or a host program with IL in its strings."""

from collections.abc import Iterable
from functools import lru_cache

from ilref.errors import Diagnostic, Error
from ilref.kernel import Kernel
from ilref.loading import Build, form_of, programs
from ilref.workbench.highlight import colours_of
from ilref.workbench.protocol import Row
from ilref.workbench.state import CChoice, Setup

MOST_LINES = 4000
_form_of = lru_cache(4)(form_of)


def language_of(source: str) -> str:
    return {"listing": "isa", "opencl": "c", "host": "c"}.get(_form_of(source), "il")


def title_of(source: str) -> str:
    return "OpenCL C" if _form_of(source) == "opencl" else language_of(source).upper()


@lru_cache(4)
def kernel_names(source: str, options: str, target: str) -> list[str]:
    found = programs(source, Build(options, read_files=False), target or None)
    return list(dict.fromkeys(program.name for program in found))


def offered_kernels(setup: Setup) -> list[str]:
    try:
        return kernel_names(setup.source, setup.c.options, setup.choice.target)
    except Error:
        return []  # The trial has said why.


def chosen_kernel(names: list[str], c: CChoice) -> str:
    """The first stands in for one that is not there, since a reader may be renaming it."""
    return c.kernel if c.kernel in names else names[0]


def stand_in_warnings(names: list[str], c: CChoice) -> list[Diagnostic]:
    if not names or c.kernel in ("", *names):
        return []
    return [Diagnostic("warning", "c-kernel", f"there is no kernel {c.kernel[:40]!r}, so this is {names[0]}")]


def c_line(kernel: Kernel, il_line: int) -> int:
    """The editor's line behind one of the IL, or 0."""
    place = kernel.line_map.lines.get(il_line)
    return place.line if place and not place.file else 0


def point_at_c(rows: Iterable[Row | None], kernel: Kernel, is_il_shown: bool = True) -> None:
    """Rows are made with lines of IL, but the editor has C."""
    for row in filter(None, rows):
        point_at_c(row.get("cells", ()), kernel, is_il_shown)
        if il_line := row.get("line", 0):
            row["line"], row["il"] = c_line(kernel, il_line), il_line if is_il_shown else 0


def il_rows(kernel: Kernel) -> list[Row]:
    lines = kernel.source_lines[:MOST_LINES]
    rows: list[Row] = [{"text": text, "colours": colours_of(text, "il"), "il": n} for n, text in enumerate(lines, 1)]
    origin = 0
    # A comment goes with the instruction below it, and a declaration with none.
    for row, text in zip(reversed(rows), reversed(lines), strict=True):
        origin = origin if text.lstrip().startswith(";") else c_line(kernel, row["il"])
        row["line"] = origin
    if more := len(kernel.source_lines) - len(lines):
        text = f"; {more:,} more lines; `ilref compile --il` prints them all"
        rows.append({"text": text, "colours": colours_of(text, "il")})
    return rows


def in_editor(found: Diagnostic, language: str, kernel: Kernel | None) -> dict[str, object]:
    """A finding with the line that it has in the editor. One about IL that was made from C names a line of that C."""
    data = found.as_dict()
    if language == "c":
        if found.file or (found.file is None and found.line):
            where = {None: f"in the IL, at line {found.line}", "<options>": "in the options"}.get(found.file)
            data |= {"line": 0, "column": 0, "message": f"{found.message}, {where or f'in {found.file}'}"}
    elif found.file is not None:
        places = kernel.line_map.lines.items() if kernel else ()
        line = next((il for il, place in places if (place.line, place.text) == (found.line, found.text)), 0)
        data |= {"line": line, "message": f"{found.message}, at line {found.line} of the C"}
    return data
