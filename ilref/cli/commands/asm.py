"""Assemble ISA listings, exactly as written, into machine code, a Wii U .gsh file or a C array.

  ilref asm kernel.isa -o kernel.bin
  ilref asm shader.vsh shader.psh -o pair.gsh

It reads AMD's style, decaf's and the Wii U homebrew style. A broken hardware rule is a warning.
"""

from argparse import ArgumentParser, Namespace

import ilref
from ilref.cli import compiling, files, forms, products, terminal


def configure(parser: ArgumentParser) -> None:
    files.add_inputs(parser, "a listing")
    files.add_program(parser)
    files.add_target(parser)
    files.add_dialect(parser)
    parser.add_argument("--strict", action="store_true", help="refuse what would be a warning")
    products.add_options(parser)
    files.add_json(parser)
    files.add_output(parser, "the machine code")


def run(arguments: Namespace) -> int:
    from ilref.containers import listings
    from ilref.containers.gsh.blocks import read_layout
    from ilref.isa.encode import MAX_BYTES
    from ilref.loading import named

    kernels, layout, target = [], None, products.default_target(arguments)
    for name in arguments.files:
        arguments.file = name  # What an error is reported against.
        data = files.read(arguments.file)
        text, dialect = files.as_text(data), files.dialect(arguments, arguments.file, data)
        with forms.expecting(data, "listing"):
            for program in named(listings.programs(text), arguments.program):
                kernel = ilref.assemble(program.source, target, arguments.strict, dialect)
                kernels.append((program.name, kernel))
                terminal.report([] if arguments.json else kernel.warnings, files.display_name(arguments.file))
        if len(arguments.files) == 1 and not arguments.program:
            layout = read_layout(text.splitlines(), MAX_BYTES)
    if arguments.json:
        compiling.write_json(arguments, [kernel for _, kernel in kernels])
    else:
        products.write(arguments, kernels, arguments.strict, layout)
    return 0
