"""Compiles, runs and checks one example, and keeps what a page shows of it."""

import json
from contextlib import suppress
from dataclasses import dataclass, field

from ilref.errors import Diagnostic, Error
from ilref.examples import run_example
from ilref.isa.listing import listing_with_lines
from ilref.kernel import CompiledKernel, Kernel
from ilref.opencl.compiler import from_opencl
from ilref.sim.engines import has_native
from ilref.sim.values import parse_value
from ilref.spec.shapes import Argument, ExampleRow
from ilref.workbench.formats import format_of
from ilref.workbench.from_c import c_line
from ilref.workbench.table import Excerpt, excerpt

MOST_ROWS = 16
LAUNCH_KEYS = ("domain", "groups", "group_size", "global_size", "local_size")


@dataclass
class Listing:
    text: str
    origins: list[int]  # The source line that each line came from, or 0.
    cost: str
    language: str = "isa"


@dataclass
class Shown:
    source: str
    title: str = ""
    note: str = ""
    language: str = "il"
    target: str = ""
    optimize: bool = True
    format: str = "auto"  # How a workbench should read the results.
    run: dict[str, Argument] = field(default_factory=dict)
    compiled: Listing | None = None
    port: Listing | None = None  # Its `cost` is the name of its language.
    diagnostics: list[Diagnostic] = field(default_factory=list)
    inputs: list[Excerpt] = field(default_factory=list)
    results: list[Excerpt] = field(default_factory=list)

    @property
    def source_origins(self) -> list[int]:
        return list(range(1, self.source.count("\n") + 2)) if self.compiled else []

    @property
    def launch(self) -> str:
        given = {key.replace("_", " "): self.run[key] for key in LAUNCH_KEYS if key in self.run}
        sizes = {key: " × ".join(map(str, size)) if isinstance(size, list) else size for key, size in given.items()}
        return ", ".join(f"{key} {size}" for key, size in sizes.items())


def show(example: ExampleRow, optimize: bool = True) -> Shown:
    """Raises an `Error` if the example does not do what it says."""
    outcome = run_example(example, optimize=optimize)
    shown = Shown(
        example["source"],
        title=example.get("title", ""),
        note=example.get("note", ""),
        language=example.get("language", "il"),
        target=example.get("target", ""),
        optimize=optimize,
        run=example.get("run", {}),
        diagnostics=list(outcome.diagnostics),
    )
    if outcome.kernel is not None:
        shown.target = outcome.kernel.target
        if shown.language == "il" and outcome.kernel.chip.family != "gcn" and "fails" not in example:
            shown.compiled = listing_of(outcome.kernel)
        elif shown.language == "opencl" and outcome.kernel.chip.family == "gcn":
            shown.compiled = _gcn_of(outcome.kernel)
        elif shown.language == "opencl":
            shown.compiled = _il_of(outcome.kernel, from_opencl(shown.source, target=shown.target))
        if shown.language != "opencl" and "fails" not in example:
            shown.port = port_of(outcome.kernel)
    if len(formats := set(map(format_of, example.get("expect", {}).values()))) == 1:
        (shown.format,) = formats
    shown.inputs = [_input(name, value) for name, value in shown.run.items() if name not in LAUNCH_KEYS]
    shown.results = [
        excerpt(name, array, MOST_ROWS, like=example["expect"][name]) for name, array in outcome.observed.items()
    ]
    return shown


def listing_of(kernel: Kernel) -> Listing:
    counts = {"bundle": kernel.stats.alu_bundles, "register": kernel.stats.gprs}
    cost = ", ".join(f"{count} {noun}{'' if count == 1 else 's'}" for noun, count in counts.items())
    text, origins = listing_with_lines(kernel.code)
    # Only the instructions: not the title line, nor the footer that follows the first blank line.
    lines = text.partition("\n\n")[0].split("\n")
    return Listing("\n".join(lines[1:]), origins[1 : len(lines)], cost)


def _gcn_of(kernel: Kernel) -> Listing | None:
    """What LLVM makes of OpenCL C, if it is installed."""
    if not (has_native() and isinstance(kernel, CompiledKernel)):
        return None
    rows = [(text, line) for text, line in kernel.gcn.rows if not text.startswith(";")]
    origins = [c_line(kernel, line) for _, line in rows]
    return Listing("\n".join(text for text, _ in rows), origins, "by LLVM, and not run", "gcn")


def _il_of(kernel: Kernel, il: str) -> Listing:
    """What OpenCL C became, without the comments that describe its arguments and lines."""
    lines = enumerate(il.splitlines(), 1)
    kept = {number: line for number, line in lines if line.strip() and not line.lstrip().startswith(";")}
    origins = [c_line(kernel, number) for number in kept]
    return Listing("\n".join(kept.values()), origins, listing_of(kernel).cost, "il")


def port_of(kernel: Kernel) -> Listing | None:
    """In OpenCL C, or in GLSL if only that can say it. The head comment is left to the workbench."""
    for language, title in (("opencl", "OpenCL C"), ("glsl", "GLSL"))[:: -1 if kernel.stage == "vs" else 1]:
        with suppress(Error):
            port = kernel.port(language)
            lines = port.source.splitlines()
            start = next(at for at, line in enumerate(lines) if not line.startswith("//"))
            start += not lines[start]
            return Listing("\n".join(lines[start:]), port.origins[start:], title)
    return None


def _input(name: str, value: object) -> Excerpt:
    if isinstance(value, dict):
        return Excerpt(name, "", [(key, [str(setting)]) for key, setting in value.items()])
    if isinstance(value, str) and hasattr(array := parse_value(value), "dtype") and "(" not in value:
        return excerpt(name, array, MOST_ROWS, like=value)
    return Excerpt(name, "", [("", [value if isinstance(value, str) else json.dumps(value)])])
