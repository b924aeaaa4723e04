"""The three forms in which `asm` and `compile` write machine code: bare, as a .gsh file, or as a C array."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ilref.cli import files, terminal
from ilref.errors import Error, error

if TYPE_CHECKING:
    from ilref.containers.gsh.blocks import File
    from ilref.kernel import Kernel

_FORM_OF_SUFFIX = {".gsh": "gsh"} | dict.fromkeys((".h", ".hpp", ".c", ".cpp", ".inc"), "c")


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--format", choices=("code", "gsh", "c"), help="bare code, a .gsh file or a C array; the default follows -o"
    )
    parser.add_argument(
        "--align", action="store_true", help="pad a .gsh file so that it can be used where it is loaded"
    )


def form(arguments: Namespace) -> str | None:
    """None where neither the options nor the output's name say."""
    implied = _FORM_OF_SUFFIX.get(Path(arguments.output).suffix.lower())
    if implied == "gsh" and (arguments.format not in (None, "gsh") or arguments.json):
        arguments.parser.error(f"{arguments.output} would not be a .gsh file; choose another name")
    return arguments.format or implied or ("gsh" if len(arguments.files) > 1 else None)


def default_target(arguments: Namespace) -> str | None:
    is_gsh = form(arguments) == "gsh" or (form(arguments) == "c" and len(arguments.files) > 1)
    return str(arguments.target) if arguments.target else "latte" if is_gsh else None


def write(arguments: Namespace, named: Sequence[tuple[str, Kernel]], strict: bool, layout: File | None = None) -> None:
    """A C array holds a .gsh file if the code is the Wii U's, and otherwise bare code."""
    from ilref.containers.c_array import c_source
    from ilref.shaders import packed_shaders

    files.refuse_overwrite(arguments.output, arguments.files, arguments.force)
    is_gsh = form(arguments) == "gsh" or (form(arguments) == "c" and named[0][1].target == "latte")
    if is_gsh:
        data, mismatches = packed_shaders(named, arguments.align, layout)
        if mismatches and strict:
            raise Error(*(error(found.code, found.message).diagnostics[0] for found in mismatches))
        terminal.report(mismatches)
    elif len(named) == 1:
        data = named[0][1].binary
    else:
        advice = "write a .gsh file, or choose one with --program"
        raise error("wrong-input", f"bare machine code is one program, and there are {len(named)}", suggestion=advice)
    if form(arguments) == "c":
        stem = Path(arguments.files[0] if arguments.output == files.STANDARD else arguments.output).stem
        files.write(arguments, c_source(stem.removesuffix("_gsh") + "_gsh" * is_gsh, data))
    else:
        files.write(arguments, data)
