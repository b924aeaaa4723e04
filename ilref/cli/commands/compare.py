"""Run two kernels on the same inputs, and report the worst difference.

  ilref compare kernel.il port.cl
  ilref compare kernel.il port.cl domain=64,64 cb0=sizes.npy --ulps 2
  ilref compare old.cl new.cl global_size=1024 n=1024 --picture where.png

Whatever is not given, here or in the first kernel's `; run:` comments, is made up from its signature, with edge values
among it. The exit status is 0 if they agree, and 1 if they do not.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ilref.cli import compiling, files, terminal

if TYPE_CHECKING:
    from ilref.comparing.report import Comparison


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", nargs=2, help="IL, OpenCL C, a listing or machine code")
    parser.add_argument(
        "bindings", metavar="NAME=VALUE", nargs="*", default=[], type=files.assignment, help="as for `ilref run`"
    )
    parser.add_argument("--trials", type=files.positive, default=8, metavar="N", help="sets of inputs to make up")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="for other made-up inputs")
    parser.add_argument("--ulps", type=float, default=0, metavar="N", help="how far apart two floats may be")
    parser.add_argument("--max-iterations", type=files.positive, metavar="N", help="where a loop counts as endless")
    parser.add_argument("--picture", metavar="FILE", help="write a PNG of where they differ")
    parser.add_argument(
        "--program", "--kernel", metavar="NAME", action="append", default=[], help="for both files, or once for each"
    )
    files.add_target(parser)
    files.add_c_options(parser)
    files.add_dialect(parser)
    files.add_force(parser)
    files.add_json(parser)
    parser.set_defaults(optimize=1, skip=[])


def run(arguments: Namespace) -> int:
    from ilref.cli import arrays
    from ilref.comparing.compare import compare
    from ilref.examples import arguments_in
    from ilref.sim.pictures import png

    if arguments.picture:
        files.refuse_overwrite(arguments.picture, arguments.files, arguments.force)
    kernels, given, programs = [], dict[str, object](), arguments.program or [None]
    for name, program in zip(arguments.files, (programs[0], programs[-1]), strict=True):
        arguments.file, arguments.program = name, program or None  # What an error is reported against.
        data = files.read(name)
        kernels.append(compiling.load(arguments, data))
        given = given or arguments_in(files.as_text(data), Path(name).parent)
    del arguments.file
    given |= {name: arrays.read(value) for name, value in arguments.bindings}
    given |= {"max_iterations": arguments.max_iterations} if arguments.max_iterations else {}
    first, second = kernels
    found = compare(first, second, trials=arguments.trials, seed=arguments.seed, ulps=arguments.ulps, arguments=given)
    if arguments.picture:
        with files.opened(arguments.picture) as file:
            file.write(png(found.picture()))
    if arguments.json:
        terminal.print_json(_data(found))
    else:
        terminal.print_lines(found.lines())
    return 0 if found else 1


def _data(found: Comparison) -> dict[str, object]:
    data = {name: getattr(found, name) for name in ("trials", "inputs", "numbers", "differing", "failure", "notes")}
    if worst := found.worst:
        data["worst"] = {name: getattr(worst, name) for name in ("name", "index", "trial", "work_item", "reads")}
        ulps = int(worst.ulps) if worst.ulps < float("inf") else "inf"
        data["worst"] |= {"first": str(worst.first), "second": str(worst.second), "ulps": ulps}
    return {"agree": bool(found), "worst": None} | data
