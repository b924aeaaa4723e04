"""Print the listing of machine code, a Wii U .gsh file, or a CAL or OpenCL binary."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ilref.cli import files, forms, terminal
from ilref.errors import Error, error

if TYPE_CHECKING:
    from ilref.isa.containers import Packed


def configure(parser: ArgumentParser) -> None:
    files.add_input(parser, "machine code, or a file that holds some")
    files.add_target(parser)
    parser.add_argument("--il", action="store_true", help="print the IL that a binary holds, not its ISA")
    parser.add_argument("--program", metavar="NAME", help="print only this one of a file's programs")
    files.add_json(parser)
    files.add_output(parser, "the text")


def run(arguments: Namespace) -> int:
    from ilref.isa.containers import Packed, is_container, open_binary

    data = files.read(arguments.file)
    programs = open_binary(data) if is_container(data) else [Packed("", arguments.target or "cypress", data)]
    chosen = [program for program in programs if arguments.program in (None, program.name)]
    if not chosen:
        names = ", ".join(program.name for program in programs)
        raise error("bad-container", f"there is no program {arguments.program!r}", suggestion=names and f"try {names}")
    with forms.expecting(data, "container"):
        texts = [_text(program, arguments) for program in chosen]
    if arguments.json:
        rows = [
            {"name": program.name, "target": arguments.target or program.target, "text": text}
            for program, text in zip(chosen, texts, strict=True)
        ]
        files.write(arguments, terminal.json_text(rows))
    else:
        titles = [f"; {' '.join(program.name.split())}\n" if program.name else "" for program in chosen]
        files.write_listing(arguments, "\n".join(title + text for title, text in zip(titles, texts, strict=True)))
    return 0


def _text(program: Packed, arguments: Namespace) -> str:
    from ilref.il.format import format_source
    from ilref.isa.listing import listing

    if program.il_tokens and (arguments.il or not program.machine_code):
        return format_source(program.il_tokens)
    if arguments.il:
        raise error("bad-container", f"{program.name or 'bare machine code'} holds no IL")
    try:
        return listing(program.code(arguments.target))
    except Error as failure:
        if program.il_tokens:
            failure.diagnostics[0].suggestion = "the file also holds its IL, which --il prints"
        raise
