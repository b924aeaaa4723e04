"""Write a kernel as OpenCL C, CUDA or GLSL, for people to read and keep.

ilref port kernel.il
ilref port kernel.il --to cuda -o kernel.cu
ilref port shaders.gsh --program pixel0 --to glsl
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ilref.cli import compiling, files, terminal

LANGUAGES = ("opencl", "cuda", "glsl")
_OF_SUFFIX = {".cu": "cuda", **dict.fromkeys((".glsl", ".vert", ".frag", ".comp"), "glsl")}


def configure(parser: ArgumentParser) -> None:
    files.add_input(parser, "IL, a listing, machine code or OpenCL C")
    parser.add_argument(
        "--to", "--language", type=str.lower, choices=LANGUAGES, help="by default the output file's, or else opencl"
    )
    parser.add_argument(
        "--exact", action="store_true", help="keep every bit, with helpers in place of sin and the like"
    )
    parser.add_argument(
        "--channels",
        metavar="OUTPUT=N",
        action="append",
        default=[],
        type=files.assignment,
        help="if it has 1 or 2, not 4",
    )
    files.add_program(parser)
    files.add_target(parser)
    files.add_c_options(parser)
    files.add_dialect(parser)
    files.add_json(parser)
    files.add_output(parser, "the port")
    parser.set_defaults(optimize=1, skip=[])


def run(arguments: Namespace) -> int:
    kernel = compiling.load(arguments, files.read(arguments.file))
    language = arguments.to or _OF_SUFFIX.get(Path(arguments.output).suffix.lower(), "opencl")
    if not all(count in ("1", "2", "4") for _, count in arguments.channels):
        arguments.parser.error("--channels takes 1, 2 or 4, as in o0=1")
    port = kernel.port(language, arguments.exact, {name: int(count) for name, count in arguments.channels})
    if arguments.json:
        found = {name: getattr(port, name) for name in ("language", "name", "source", "options", "parameters")}
        found |= {"origins": port.origins, "inexact": port.inexact}
        files.write(arguments, terminal.json_text(found | {"diagnostics": [x.as_dict() for x in kernel.warnings]}))
    else:
        terminal.report(kernel.warnings, files.display_name(arguments.file))
        files.write(arguments, port.source)
    return 0
