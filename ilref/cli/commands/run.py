"""Run a kernel on the simulator, and print or save its results.

  ilref run kernel.il domain=4,1 'i0=f32:[[1,2,3,4]]'
  ilref run kernel.il groups=16 uav0=data.npy --save uav0=sorted.npy
  ilref run kernel.il groups=16 uav0=data.npy --sanitize
  ilref run kernel.cl -D N=4 global_size=1024 input=a.npy 'output=f32:zeros(1024)' n=1024
  ilref run kernel.il domain=4,1 --trace --work-item 2

Arguments may also stand in the kernel, in comments such as `; run: domain=4,1`. Those on the command line win.
"""

from __future__ import annotations

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ilref.cli import compiling, files, terminal
from ilref.errors import error

if TYPE_CHECKING:
    from ilref.kernel import Kernel

VIEWS = ("float", "int", "uint", "hex", "double")
OPTIONS = ("level", "engine", "device", "threads", "max_iterations", "sanitize")


def configure(parser: ArgumentParser) -> None:
    files.add_input(parser, "IL, OpenCL C, a listing or machine code")
    parser.add_argument(
        "bindings",
        metavar="NAME=VALUE",
        nargs="*",
        default=[],
        type=files.assignment,
        help="domain=W,H or groups=X,Y,Z; or a binding: a .npy file, f32:[[1,2]], u32:zeros(4,4) and so on",
    )
    files.add_program(parser)
    compiling.add_compiler_options(parser)
    files.add_dialect(parser)
    parser.add_argument("--as-written", action="store_true", help="run machine code that breaks a rule for read ports")
    parser.add_argument("--level", choices=("il", "isa"), help="run the IL (the default) or its machine code")
    files.add_engine(parser)
    files.add_device(parser)
    parser.add_argument("--threads", type=files.positive, metavar="N", help="for the native engine")
    parser.add_argument("--max-iterations", type=files.positive, metavar="N", help="where a loop counts as endless")
    parser.add_argument("--sanitize", action="store_true", help="also look for races and unwritten values")
    parser.add_argument("--trace", action="store_true", help="print each step of one wavefront, and not the results")
    parser.add_argument("--work-item", type=int, metavar="N", help="whose registers the trace shows; implies --trace")
    parser.add_argument("--max-steps", type=files.positive, metavar="N", help="where the trace ends")
    parser.add_argument("--as", dest="view", choices=VIEWS, help="how to read the bits of the results")
    parser.add_argument("--show", metavar="NAME", action="append", help="print only this result: g, o0.xy, o0=int")
    parser.add_argument("--all", action="store_true", help="print every row of a large result")
    parser.add_argument(
        "--save", metavar="NAME=FILE", action="append", type=files.assignment, default=[], help="save a result as .npy"
    )
    files.add_force(parser)
    files.add_json(parser)


def run(arguments: Namespace) -> int:
    from ilref.cli import arrays
    from ilref.examples import arguments_in
    from ilref.sim.samples import Incomplete

    data = files.read(arguments.file)
    kernel = compiling.load(arguments, data)
    kernel = kernel.as_written() if arguments.as_written else kernel
    text = files.as_text(data)
    given: dict[str, Any] = arguments_in(text, Path(arguments.file).parent)
    given |= {name: arrays.read(value) for name, value in arguments.bindings}
    given |= {name: getattr(arguments, name) for name in OPTIONS if getattr(arguments, name)}
    try:
        if arguments.trace or arguments.work_item is not None:
            return _trace(kernel, given, arguments)
        arrays.check_saves(arguments)
        result = kernel.run(**given)
    except Incomplete as fault:
        fault.suggest(shlex.join(f"{name}={sample.text}" for name, sample in fault.samples.items()))
        raise
    arrays.check_saves(arguments)  # A file may have appeared during the run.
    arrays.save({path: arrays.chosen(result, name, arguments.view) for name, path in arguments.save})
    # A buffer that the kernel only read comes back read-only, and is no news.
    usual = arrays.shown_in(text) or [name for name in result if result[name].flags.writeable]
    views = arrays.views_of(arguments.show or ([] if arguments.save else usual), arguments.view)
    shown = {name: arrays.chosen(result, name, view) for name, view in views.items()}
    if arguments.json:
        results = {name: arrays.data(array, views[name]) for name, array in shown.items()}
        warnings = [warning.as_dict() for warning in result.warnings]
        terminal.print_json({"target": kernel.target, "results": results, "diagnostics": warnings})
        return 0
    terminal.report(result.warnings, files.display_name(arguments.file))
    for name, array in shown.items():
        terminal.print_lines(arrays.lines(name, array, views[name], arguments.all))
    return 0


def _trace(kernel: Kernel, given: dict[str, Any], arguments: Namespace) -> int:
    if clashes := [name for name in ("save", "show", "json", "sanitize") if getattr(arguments, name)]:
        raise error("bad-launch", f"a trace runs only one wavefront, so it cannot go with --{clashes[0]}")
    options = {"work_item": arguments.work_item, "max_steps": arguments.max_steps}
    given |= {name: value for name, value in options.items() if value is not None}
    debugger = kernel.debug(**given)
    debugger.view = arguments.view or "auto"
    terminal.report(debugger.warnings, files.display_name(arguments.file))
    terminal.print_lines(debugger.trace())
    return 0
