"""Print IL in its canonical form, as text or as tokens. Comments are kept."""

import sys
from argparse import ArgumentParser, Namespace

from ilref.cli import files, forms


def configure(parser: ArgumentParser) -> None:
    files.add_input(parser, "IL text or tokens")
    parser.add_argument("--tokens", action="store_true", help="write the binary token form")
    parser.add_argument(
        "--check", action="store_true", help="write nothing; exit with 1 unless it is canonical already"
    )
    files.add_output(parser, "the result")


def run(arguments: Namespace) -> int:
    from ilref.il.format import format_source, to_tokens
    from ilref.text import encoded

    data = files.read(arguments.file)
    with forms.expecting(data, "il"):
        formatted = to_tokens(data) if arguments.tokens else format_source(data, keep_bytes=True)
    if not arguments.check:
        files.write(arguments, formatted)
    elif data != (formatted if isinstance(formatted, bytes) else encoded(formatted)):
        print(f"{files.display_name(arguments.file)} is not in canonical form", file=sys.stderr)
        return 1
    return 0
