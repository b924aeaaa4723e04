"""Explain a diagnostic's code, or a kernel or listing line by line.

ilref explain goto
ilref explain kernel.il
"""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ilref.cli import files, terminal
from ilref.cli.entry_text import entry_data, entry_lines
from ilref.spec import store
from ilref.spec.entries import Entry
from ilref.spec.lookup import lookup

if TYPE_CHECKING:
    from ilref.manual.explain import Explanation


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="CODE|FILE", help="a diagnostic's code; or IL, a listing or machine code, or -")
    files.add_target(parser)
    files.add_dialect(parser)
    files.add_program(parser)
    files.add_c_options(parser)
    files.add_json(parser)


def run(arguments: Namespace) -> int:
    name = arguments.file
    if name == files.STANDARD or os.path.exists(name) or "." in name or os.sep in name:
        return _explain_file(arguments)
    code = name.strip("[]").lower()
    entry = Entry(store.records("diagnostic")[code]) if code in store.records("diagnostic") else lookup(name)
    if arguments.json:
        terminal.print_json(entry_data(entry))
    else:
        terminal.print_lines(entry_lines(entry))
    return 0


def _explain_file(arguments: Namespace) -> int:
    from ilref.isa.assembler import is_listing
    from ilref.loading import form_of, named, programs, text_of
    from ilref.manual.explain import Explanation, explain_il, explain_listing

    data = files.read(arguments.file)
    explained: list[Explanation] = []
    build = files.build(arguments, arguments.file)
    for program in named(programs(data, build, arguments.target), arguments.program):
        text = text_of(program, arguments.target, form_of(data) == "opencl", build)
        explained += [Explanation(0, f"; {program.name}")] if program.name else []
        if is_listing(text):
            explained += explain_listing(text, arguments.target, files.dialect(arguments, arguments.file, data))
        else:
            explained += explain_il(text, arguments.target)
    if arguments.json:
        terminal.print_json(
            [vars(e) | {"diagnostics": [found.as_dict() for found in e.diagnostics]} for e in explained]
        )
    else:
        terminal.print_lines(line for found in explained for line in _lines(found))
    return int(any(found.severity == "error" for line in explained for found in line.diagnostics))


def _lines(found: Explanation) -> Iterator[str]:
    indent = " " * (10 + min(10, len(found.text) - len(found.text.lstrip())))
    yield from terminal.listing(found.text, terminal.paint(f"{found.line or '':4}  ", "dim"))
    if found.summary:
        yield from terminal.wrapped(found.summary, indent)
    if found.effect:
        yield indent + terminal.paint(terminal.harmless(found.effect), "bold")
    yield from terminal.table([detail for detail in found.details if detail[1]], indent)
    for diagnostic in found.diagnostics:
        label = terminal.paint(f"{diagnostic.severity}:", diagnostic.severity)
        yield from terminal.wrapped(
            f"{diagnostic.message} [{diagnostic.code}] {diagnostic.suggestion}", f"{indent}{label} "
        )
