"""Report every error and warning in kernels and listings."""

import sys
from argparse import ArgumentParser, Namespace

import ilref
from ilref.cli import files, terminal
from ilref.errors import Diagnostic, Error


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "names",
        metavar="FILE",
        nargs="+",
        help="IL, C with IL in it, OpenCL C, a listing or machine code; - reads standard input",
    )
    files.add_target(parser)
    files.add_dialect(parser)
    files.add_program(parser)
    files.add_c_options(parser)
    parser.add_argument("--strict", action="store_true", help="exit with 1 for a warning too")
    files.add_json(parser)


def run(arguments: Namespace) -> int:
    is_sound, listed = True, []
    for name in arguments.names:
        diagnostics = _findings(name, arguments)
        is_sound &= not any(found.severity == "error" or arguments.strict for found in diagnostics)
        listed += [{"file": files.display_name(name), **found.as_dict()} for found in diagnostics]
        if not arguments.json:
            terminal.report(diagnostics, files.display_name(name))
    if arguments.json:
        terminal.print_json({"diagnostics": listed})
    elif not listed and sys.stdout.isatty():
        print("No errors or warnings.")
    return 0 if is_sound else 1


def _findings(name: str, arguments: Namespace) -> list[Diagnostic]:
    """IL comes first, because the other forms need imports that take longer than most checks."""
    data = files.read(name)
    found = ilref.check(data, arguments.target)
    if arguments.program is None and all(each.severity != "error" for each in found):
        return found
    from ilref.loading import form_of, kernel_of, named, programs

    if arguments.program is None and form_of(data) == "il":
        return found
    build = files.build(arguments, name)
    try:
        chosen = named(programs(data, build, arguments.target), arguments.program)
    except Error as failure:
        return failure.diagnostics
    found, dialect = [], files.dialect(arguments, name, data)
    for program in chosen:
        try:
            findings = kernel_of(program, arguments.target, dialect=dialect, build=build).warnings
        except Error as failure:
            findings = failure.diagnostics
        for finding in findings if program.name else ():
            finding.message = f"{program.name}: {finding.message}"
        found += findings
    return found
