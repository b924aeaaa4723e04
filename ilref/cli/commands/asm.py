"""Assemble an ISA listing into machine code, exactly as written.

It reads AMD's style and the Wii U homebrew style. A broken hardware rule is a warning.
"""

from argparse import ArgumentParser, Namespace

import ilref
from ilref.cli import compiling, files, forms


def configure(parser: ArgumentParser) -> None:
    files.add_input(parser, "a listing")
    files.add_target(parser)
    files.add_dialect(parser)
    parser.add_argument("--strict", action="store_true", help="refuse a listing that breaks a hardware rule")
    files.add_json(parser)
    files.add_output(parser, "the machine code")


def run(arguments: Namespace) -> int:
    data = files.read(arguments.file)
    listing = files.as_text(data)
    with forms.expecting(data, "listing"):
        dialect = files.dialect(arguments, arguments.file, data)
        kernel = ilref.assemble(listing, arguments.target, arguments.strict, dialect)
    compiling.write_kernel(arguments, kernel, is_binary=True)
    return 0
