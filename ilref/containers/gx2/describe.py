"""Gives a program the names and the header that its source or its container states."""

from collections.abc import Sequence

from ilref.containers.gx2.checks import contradictions
from ilref.containers.gx2.comments import has_header, header_lines, read_header
from ilref.containers.gx2.defaults import default_header
from ilref.containers.gx2.header import Header
from ilref.containers.gx2.schema import SCHEMAS
from ilref.ir.symbols import declaration, declared_symbols
from ilref.isa.model import Code
from ilref.isa.usage import stage_of


def describe(code: Code, lines: Sequence[str], header: Header | None) -> Header | None:
    """Sets the symbols and the heading of `code`, and adds to its warnings. Gives the header, if there is one."""
    stage = header.stage if header else stage_of(code) if has_header(lines) else None
    if stage not in SCHEMAS or code.chip.family != "r700":
        code.symbols = declared_symbols(lines)
        code.heading = [declaration(symbol) for symbol in code.symbols]
        return None
    defaults = default_header(stage, code)
    header = header or read_header(lines, defaults)
    code.symbols, code.heading = header.symbols(), header_lines(header, defaults)
    code.warnings += contradictions(header, code)
    return header
