"""Compile IL to an ISA listing or to machine code.

ilref compile kernel.il --target rv770
ilref compile kernel.il --skip muladd --passes
"""

from argparse import ArgumentParser, Namespace

import ilref
from ilref.cli import compiling, files, forms, terminal


def configure(parser: ArgumentParser) -> None:
    files.add_input(parser, "IL text or tokens")
    compiling.add_compiler_options(parser)
    product = parser.add_mutually_exclusive_group()
    product.add_argument("--binary", action="store_true", help="write machine code, not a listing")
    product.add_argument("--ir", action="store_true", help="write the IR that the back end is given")
    product.add_argument("--passes", action="store_true", help="write the IR after each pass, with what changed")
    files.add_json(parser)
    files.add_output(parser, "the result")


def run(arguments: Namespace) -> int:
    data = files.read(arguments.file)
    with forms.expecting(data, "il"):
        kernel = ilref.compile(data, **compiling.compiler_options(arguments))
    if not (arguments.ir or arguments.passes):
        compiling.write_kernel(arguments, kernel, arguments.binary)
        return 0
    terminal.report(kernel.warnings, files.display_name(arguments.file))
    stages = kernel.stages()
    if arguments.json:
        rows = [dict(zip(("pass", "note", "ir"), stage, strict=True)) for stage in stages]
        files.write(arguments, terminal.json_text(rows if arguments.passes else rows[-1]))
    elif arguments.ir:
        files.write(arguments, stages[-1][2])
    else:
        earlier = ["", *(text for _, _, text in stages)]
        blocks = (
            f"; {name}: {note}\n{'' if text == before else text.rstrip()}".rstrip()
            for (name, note, text), before in zip(stages, earlier, strict=False)
        )
        files.write(arguments, "\n\n".join(blocks))
    return 0
