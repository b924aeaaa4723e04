"""Run a CAL or Brook+ program, unedited, on the simulator.

  cc program.c $(ilref cal --cflags --libs) -o program
  ilref cal make
  ilref cal ./program its own arguments
  ilref cal --target rv770 --sanitize ./program
  ilref cal --record kernels ./program

Options for ilref come before the program; all that follows is the program's.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import signal
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ilref.cli import files
from ilref.errors import error

SETTINGS = ("target", "devices", "level", "engine", "sanitize", "max_iterations", "quiet", "launches", "record_limit")
# The last two are the C compiler's, so that `ilref cal make` builds with a makefile that names an absent SDK.
SEARCH_PATHS = {"LD_LIBRARY_PATH": "lib", "LIBRARY_PATH": "lib", "CPATH": "include"}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("command", metavar="PROGRAM", nargs=argparse.REMAINDER, help="with its arguments")
    parser.add_argument("--cflags", action="store_true", help="print the compiler's options for ilref's CAL headers")
    parser.add_argument("--libs", action="store_true", help="print the linker's options for ilref's CAL libraries")
    parser.add_argument("-t", "--target", metavar="CHIP", help="what the devices are; the default is cypress")
    parser.add_argument("--devices", type=files.positive, metavar="N", help="how many there are; the default is 1")
    parser.add_argument("--level", choices=("il", "isa"), help="run the IL (the default) or its machine code")
    files.add_engine(parser)
    parser.add_argument("--sanitize", action="store_true", help="also look for races and unwritten values")
    parser.add_argument("--max-iterations", type=files.positive, metavar="N", help="where a loop counts as endless")
    parser.add_argument("--quiet", action="store_true", help="print no warnings or errors about the kernels")
    parser.add_argument("--summary", action="store_true", help="at the end, say which kernels ran and for how long")
    parser.add_argument("--record", metavar="DIR", help="save the kernels and launches here, and give the summary")
    parser.add_argument(
        "--launches", metavar="WHICH", help="to record: first (of each kernel; the default), all, none, or 1,5-8"
    )
    parser.add_argument("--record-limit", type=files.positive, metavar="MIB", help="the default is 256")


def run(arguments: Namespace) -> int:
    from ilref.cal.c.libraries import OPTIONS_VARIABLE, built

    command = arguments.command[arguments.command[:1] == ["--"] :]
    if bool(command) == (arguments.cflags or arguments.libs):
        arguments.parser.error("name a program to run, or else ask for --cflags or --libs")
    if (arguments.launches or arguments.record_limit) and not arguments.record:
        arguments.parser.error("--launches and --record-limit go with --record DIR")
    folder = built()
    if not command:
        libraries = [f"-L{folder}/lib", f"-Wl,-rpath,{folder}/lib", "-laticalrt", "-laticalcl"]
        print(*[f"-I{folder}/include"] * arguments.cflags, *libraries * arguments.libs)
        return 0
    path = _executable(command[0])
    environment = os.environ | {OPTIONS_VARIABLE: json.dumps(_options(arguments))}
    for variable, part in SEARCH_PATHS.items():
        environment[variable] = os.pathsep.join(filter(None, (f"{folder}/{part}", os.environ.get(variable))))
    # The program takes this process over, so its streams, signals and status are its own. Python ignores these two.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    sys.stdout.flush()
    return os.execve(path, command, environment)


def _options(arguments: Namespace) -> dict[str, object]:
    """Checked here, where a mistake can still stop the command."""
    from ilref.cal.settings import Settings

    options = {name: value for name in SETTINGS if (value := getattr(arguments, name))}
    if arguments.record:
        options["record"] = os.path.abspath(arguments.record)
    Settings(**options)
    if arguments.record:
        folder = Path(arguments.record)
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise error("would-overwrite", f"{folder} is not empty", suggestion="record into a new folder")
    return options | {"summary": bool(arguments.summary or arguments.record)}


def _executable(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        advice = f"run it as ./{name}" if os.access(name, os.X_OK) and os.path.isfile(name) else ""
        if name.endswith((".c", ".cc", ".cpp", ".br")):
            advice = f"build it first, as with `c++ {name} $(ilref cal --cflags --libs)`"
        raise error("no-cal-libraries", f"there is no program {name} that can be run", suggestion=advice)
    with open(path, "rb") as file:
        start = file.read(5)
    if start == b"\x7fELF\x01" or start.startswith(b"MZ"):
        kind = "a Windows program" if start.startswith(b"MZ") else "a 32-bit program"
        advice = "build it again from its source; failing that, `ilref extract` finds its kernels"
        raise error("no-cal-libraries", f"{name} is {kind}, and the libraries are for 64-bit Linux", 0, advice)
    return path
