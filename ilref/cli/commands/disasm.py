"""Print the listing of machine code, a Wii U .gsh file, a CAL, OpenCL or LLVM binary, a C array or a dump of Mesa's.

`ilref asm` turns the listing of a .gsh file into the same file again.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ilref.cli import files, forms, terminal

if TYPE_CHECKING:
    from ilref.containers.packed import Packed


def configure(parser: ArgumentParser) -> None:
    files.add_input(parser, "machine code, or a file that holds some")
    files.add_target(parser)
    parser.add_argument("--il", action="store_true", help="print the IL that a binary holds, not its ISA")
    files.add_program(parser)
    product = parser.add_mutually_exclusive_group()
    product.add_argument("--json", action="store_true", help="print JSON")
    product.add_argument(
        "--walk", action="store_true", help="print every clause, operation and operand as JSON; takes a listing too"
    )
    files.add_output(parser, "the text")


def run(arguments: Namespace) -> int:
    from ilref.containers import gsh, listings
    from ilref.containers.packed import Packed
    from ilref.loading import form_of, named, programs, text_of

    data = files.read(arguments.file)
    is_whole = arguments.walk or form_of(data) in ("container", "foreign")
    chosen = named(programs(data) if is_whole else [Packed("", None, data)], arguments.program)
    if arguments.walk:
        files.write(arguments, terminal.json_text([_walked(program, arguments) for program in chosen]))
        return 0
    with forms.expecting(data, "container"):
        texts = [(program.name, text_of(program, arguments.target, arguments.il)) for program in chosen]
    if not (arguments.target or chosen[0].target):
        terminal.report(chosen[0].code().warnings)
    if arguments.json:
        rows = [
            {"name": name, "target": arguments.target or program.target or "cypress", "text": text}
            for program, (name, text) in zip(chosen, texts, strict=True)
        ]
        files.write(arguments, terminal.json_text(rows))
    else:
        layout = gsh.unusual_layout(data) if data.startswith(gsh.MAGIC) and not arguments.program else []
        files.write_listing(arguments, "\n".join([listings.joined(texts), *layout]))
    return 0


def _walked(program: Packed, arguments: Namespace) -> dict[str, object]:
    from dataclasses import asdict

    from ilref.isa.usage import stage_of
    from ilref.loading import kernel_of

    kernel = kernel_of(program, arguments.target)
    terminal.report(kernel.warnings, files.display_name(arguments.file))
    return {
        "name": program.name,
        "target": kernel.target,
        "stage": stage_of(kernel.code),
        "symbols": [symbol._asdict() for symbol in kernel.symbols],
        "clauses": [asdict(clause) for clause in kernel.walk()],
    }
