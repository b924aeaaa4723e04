"""Report every error and warning in IL kernels."""

import sys
from argparse import ArgumentParser, Namespace

import ilref
from ilref.cli import files, terminal


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("names", metavar="FILE", nargs="+", help="IL text or tokens; - reads standard input")
    files.add_target(parser)
    parser.add_argument("--strict", action="store_true", help="exit with 1 for a warning too")
    files.add_json(parser)


def run(arguments: Namespace) -> int:
    is_sound, listed = True, []
    for name in arguments.names:
        diagnostics = ilref.check(files.read(name), arguments.target)
        is_sound &= not any(found.severity == "error" or arguments.strict for found in diagnostics)
        listed += [{"file": files.display_name(name), **found.as_dict()} for found in diagnostics]
        if not arguments.json:
            terminal.report(diagnostics, files.display_name(name))
    if arguments.json:
        terminal.print_json({"diagnostics": listed})
    elif not listed and sys.stdout.isatty():
        print("No errors or warnings.")
    return 0 if is_sound else 1
