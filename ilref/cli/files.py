"""Reading a command's input and writing its output."""

import argparse
import io
import os
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, BinaryIO

from ilref.cli import terminal
from ilref.errors import error
from ilref.saving import replacing
from ilref.text import decoded, encoded

if TYPE_CHECKING:
    from ilref.loading import Build

STANDARD = "-"
MOST_BYTES = 64 * 2**20


def add_input(parser: argparse.ArgumentParser, holds: str) -> None:
    parser.add_argument("file", metavar="FILE", help=f"{holds}; - reads standard input")


def add_inputs(parser: argparse.ArgumentParser, holds: str) -> None:
    parser.add_argument("files", metavar="FILE", nargs="+", help=f"{holds}; - reads standard input")


def add_engine(parser: argparse.ArgumentParser) -> None:
    advice = "the default is whichever of the first two should finish first"
    parser.add_argument("--engine", choices=("numpy", "native", "opencl"), help=advice)


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="for the OpenCL engine: a number from `ilref devices`, or part of a name")


def add_program(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--program", "--kernel", metavar="NAME", help="take only this one of a file's programs or kernels"
    )


def add_c_options(parser: argparse.ArgumentParser) -> None:
    """Each becomes a word of `arguments.c_options`, in order."""
    for flag, metavar, prefix, purpose in (
        ("-D", "NAME[=VALUE]", "-D", "define a macro for C"),
        ("-I", "FOLDER", "-I", "look for C's includes here too"),
        ("--cl", "OPTION", "-cl-", "pass -cl-OPTION to the OpenCL C compiler, as in --cl fast-relaxed-math"),
    ):
        parser.add_argument(
            flag, metavar=metavar, dest="c_options", action="append", default=[], type=prefix.__add__, help=purpose
        )


def build(arguments: argparse.Namespace, name: str) -> "Build":
    """What `add_c_options` gave. Includes are looked for beside the file first."""
    from ilref.loading import Build

    return Build(("-I", os.path.dirname(name) or ".", *arguments.c_options), True, display_name(name))


def add_output(parser: argparse.ArgumentParser, holds: str) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", default=STANDARD, help=f"write {holds} to this file")
    add_force(parser)


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--force", action="store_true", help="replace an output file that exists, unless it is an input"
    )


def add_target(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-t", "--target", metavar="CHIP", help="rv670, rv770, latte, cypress, cayman, tahiti or another"
    )


def add_dialect(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dialect", choices=("amd", "decaf", "homebrew"), help="whose listing it is, if neither it nor its name says"
    )


def dialect(arguments: argparse.Namespace, name: str, data: bytes) -> str | None:
    """What `add_dialect`'s option or the file's name says. None leaves it to the listing."""
    from ilref.isa.dialects import dialect_of_file

    chosen: str | None = arguments.dialect
    return chosen or dialect_of_file(name, as_text(data))


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def display_name(name: str) -> str:
    return "<stdin>" if name == STANDARD else name


def read(name: str) -> bytes:
    if name == STANDARD:
        if sys.stdin is None:
            raise error("empty-source", "standard input is closed")
        data = sys.stdin.buffer.read(MOST_BYTES + 1)
    else:
        with open(name, "rb") as file:
            data = file.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise error("too-large", f"{display_name(name)} is larger than {MOST_BYTES >> 20} MiB")
    return data


def as_text(data: bytes) -> str:
    return io.StringIO(decoded(data), newline=None).read()


def refuse_overwrite(name: str, inputs: Iterable[str], force: bool) -> None:
    if name == STANDARD or not os.path.isfile(name):
        return
    for source in inputs:
        if os.path.samestat(os.stat(name), os.fstat(0) if source == STANDARD else os.stat(source)):
            raise error("would-overwrite", f"{name} is an input of this command", suggestion="choose another name")
    if not force:
        raise error("would-overwrite", f"{name} exists", suggestion="choose another name, or add --force")


def write(arguments: argparse.Namespace, data: str | bytes) -> None:
    """Sends a command's product where `add_output`'s options say."""
    inputs = arguments.files if "files" in arguments else [arguments.file] if "file" in arguments else []
    refuse_overwrite(arguments.output, inputs, arguments.force)
    if isinstance(data, str):
        data = encoded(data.rstrip("\n") + "\n")
    elif arguments.output == STANDARD and sys.stdout.isatty():
        arguments.parser.error("the output is binary: name a file with -o, or send it to a pipe")
    with opened(arguments.output) as file:
        file.write(data)


def opened(name: str) -> AbstractContextManager[BinaryIO]:
    """Standard output, or a file that is changed only if all of the writing succeeds."""
    return nullcontext(sys.stdout.buffer) if name == STANDARD else replacing(name)


def write_listing(arguments: argparse.Namespace, text: str) -> None:
    write(arguments, "\n".join(terminal.listing(text)) if arguments.output == STANDARD else text)


def positive(text: str) -> int:
    """An argument's type. The name is what argparse calls it in a message."""
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def assignment(word: str) -> tuple[str, str]:
    name, _, value = word.partition("=")
    if not (name and value):
        raise argparse.ArgumentTypeError(f"{word!r} needs a name, an = and a value, with no spaces between them")
    return name, value
