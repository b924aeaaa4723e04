"""Find the IL kernels in C or C++ source, a header that Brook+ generated, or a compiled program.

  ilref extract kernels.h
  ilref extract program.cpp -D USE_DOUBLES -I include -o kernels/
  ilref extract ./program --list

A `%d` that the program fills in is named HOLE1, HOLE2 and so on; give it a value with -D HOLE1=64.
"""

from __future__ import annotations

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ilref.cli import files, terminal

if TYPE_CHECKING:
    from ilref.containers.packed import Packed


def configure(parser: ArgumentParser) -> None:
    files.add_input(parser, "source or a program")
    files.add_c_options(parser)
    files.add_program(parser)
    product = parser.add_mutually_exclusive_group()
    product.add_argument("--list", action="store_true", help="print only each kernel's name, place and length")
    product.add_argument("--json", action="store_true", help="print JSON")
    product.add_argument("-o", "--output", metavar="DIR", help="write each kernel to NAME.il in this folder")
    files.add_force(parser)


def run(arguments: Namespace) -> int:
    from ilref.embedded.finding import search
    from ilref.loading import named, text_of

    shown = files.display_name(arguments.file)
    found = search(files.read(arguments.file), files.build(arguments, arguments.file).options, read_files=True)
    chosen = [
        each._replace(source=each.source or text_of(each, il=bool(each.il_tokens)))
        for each in named(found.programs, arguments.program)
    ]
    if arguments.json:
        terminal.print_json([_row(program, shown) for program in chosen])
        return 0
    if arguments.list:
        rows = [(each.name, _place(each, shown), f"{len(each.source.splitlines()):,} lines") for each in chosen]
        terminal.print_lines(terminal.harmless("\t".join(row)) for row in rows)
    elif arguments.output:
        _save(chosen, arguments)
    else:
        for program in chosen:
            heading = f"; {program.name}, from {_place(program, shown)}\n" * (len(chosen) > 1)
            terminal.print_lines(terminal.listing(heading + program.source))
    # A template is worth having as it is.
    holes = [fault for program in chosen for fault in program.faults]
    holes += [] if arguments.program else found.left_out
    for hole in holes:
        hole.severity = "warning"
    terminal.report(holes, shown)
    return 0


def _place(program: Packed, shown: str) -> str:
    return f"{program.origins[0].file or shown}:{program.origins[0].line}" if program.origins else shown


def _row(program: Packed, shown: str) -> dict[str, object]:
    holes = [fault.as_dict() for fault in program.faults]
    return {"name": program.name, "place": _place(program, shown), "text": program.source, "diagnostics": holes}


def _save(chosen: list[Packed], arguments: Namespace) -> None:
    """Nothing is written unless all of it can be. Names come from the file, and some disks ignore their case."""
    paths: dict[str, Path] = {}
    for number, program in enumerate(chosen, 1):
        stem = re.sub(r"\W", "_", program.name)[:200]
        stem += f"-{number}" * (stem.casefold() in paths)
        is_listing = program.machine_code and not program.il_tokens
        paths[stem.casefold()] = Path(arguments.output, stem + (".isa" if is_listing else ".il"))
        files.refuse_overwrite(str(paths[stem.casefold()]), [arguments.file], arguments.force)
    Path(arguments.output).mkdir(parents=True, exist_ok=True)
    for program, path in zip(chosen, paths.values(), strict=True):
        with files.opened(str(path)) as file:
            file.write(program.source.encode(errors="replace"))
        print(path)
