"""What the commands that compile or assemble have in common."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict

from ilref.cli import files, terminal

if TYPE_CHECKING:
    from ilref.kernel import Kernel


def add_compiler_options(parser: ArgumentParser) -> None:
    files.add_target(parser)
    files.add_c_options(parser)
    parser.add_argument(
        "-O", dest="optimize", type=int, choices=(0, 1), default=1, help="-O0 translates each instruction as written"
    )
    parser.add_argument(
        "--skip", metavar="PASS", action="append", default=[], help="leave out a pass, or several with commas"
    )


class CompilerOptions(TypedDict):
    target: str | None
    optimize: bool
    skip: list[str]


def compiler_options(arguments: Namespace) -> CompilerOptions:
    skip = [name for names in arguments.skip for name in names.split(",")]
    return {"target": arguments.target, "optimize": bool(arguments.optimize), "skip": skip}


def load(arguments: Namespace, data: bytes, target: str | None = None) -> Kernel:
    """The kernel that `arguments.file` holds, given its bytes."""
    import ilref

    chosen, (options, _, filename, _) = compiler_options(arguments), files.build(arguments, arguments.file)
    chosen["target"] = target or chosen["target"]
    dialect = files.dialect(arguments, arguments.file, data)
    return ilref.load(data, name=arguments.program, dialect=dialect, options=options, filename=filename, **chosen)


def kernel_data(kernel: Kernel) -> dict[str, object]:
    from dataclasses import asdict

    from ilref.kernel import CompiledKernel

    gcn = kernel.gcn if isinstance(kernel, CompiledKernel) and kernel.chip.family == "gcn" else None
    return {
        "target": kernel.target,
        "isa": kernel.isa,
        "binary": None if gcn else kernel.binary.hex(),
        "stats": gcn.stats if gcn else asdict(kernel.stats),
        "diagnostics": [warning.as_dict() for warning in kernel.warnings],
    }


def write_json(arguments: Namespace, kernels: Sequence[Kernel]) -> None:
    """The listing, the machine code and their figures; for several programs, a list of those."""
    rows = [kernel_data(kernel) for kernel in kernels]
    files.write(arguments, terminal.json_text(rows if len(rows) > 1 else rows[0]))
