"""Runs a machine-tier program: checks the launch, picks an engine, and words what went wrong."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any, NamedTuple

from ilref.errors import Diagnostic, Error, error
from ilref.ir.collector import uncollected
from ilref.ir.nodes import Program
from ilref.ir.passes.dead import remove_dead
from ilref.ir.passes.inline import inline
from ilref.sim.bindings import Array, Bindings, Needs
from ilref.sim.engines import NAMES, Engines
from ilref.sim.expand import Expanded, Facts, expand
from ilref.sim.grid import Grid, make_grid
from ilref.sim.job import Job, Stopped, Stray
from ilref.sim.progress import Progress
from ilref.sim.runnable import MAX_ITERATIONS
from ilref.spec.chips import Chip


class Result(Mapping[str, Array]):
    """The outputs and buffers by name, with the run's `warnings` and the `engine` that ran it."""

    def __init__(self, arrays: dict[str, Array], warnings: list[Diagnostic], engine: str) -> None:
        self._arrays, self.warnings, self.engine = arrays, warnings, engine

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __repr__(self) -> str:
        return f"Result({self._arrays!r}, warnings={self.warnings!r})"


class Options(NamedTuple):
    domain: Any = None
    groups: Any = None
    group_size: Any = None
    in_place: bool = False
    max_iterations: int = MAX_ITERATIONS
    threads: int | None = None


class Launch:
    """One run, checked and laid out. Whatever runs `job` hands its strays to `result`, or its stop to `failure`."""

    def __init__(self, launcher: Launcher, bindings: Mapping[str, Any], options: Options) -> None:
        needs, self.progress = launcher.needs, Progress()
        self.grid = make_grid(needs.interface, *options[:3])
        self.bound = Bindings(needs, self.grid, bindings, options.in_place)
        self.engines, self.quads = launcher.prepared(self.bound.facts)
        self.job = Job(
            *self.grid.layout(self.quads),
            self.bound.buffers,
            self.bound.sizes,
            count_of("max_iterations", options.max_iterations),
            grouped=self.grid.group_size is not None,
            serial="sr" in needs.memories,
            threads=None if options.threads is None else count_of("threads", options.threads),
            progress=self.progress.report,
        )

    def result(self, engine: str, strays: list[Stray]) -> Result:
        return Result(self.bound.finish(), _warnings(strays, self.job, self.grid, self.quads), engine)

    def failure(self, stop: Stopped) -> Error:
        who = self.grid.describe(stop.row, stop.column, self.quads)
        if stop.code == "missed-barrier":
            return error(stop.code, f"{who} misses this barrier, which others in its group reach", stop.line)
        message = f"this loop had not ended when {who} passed {self.job.max_iterations:,} iterations"
        return error(stop.code, message, stop.line, "check its `break`, or raise max_iterations")


class Launcher:
    """Keeps a program's expansions and engines from one run to the next."""

    @uncollected()
    def __init__(self, program: Program, chip: Chip) -> None:
        self.program, self.chip = remove_dead(inline(program)), chip
        self.needs = Needs(self.program)
        self._prepared: dict[Facts, tuple[Engines, bool]] = {}

    @uncollected()
    def expanded(self, facts: Facts) -> Expanded:
        return expand(self.program, self.chip, facts)

    def prepared(self, facts: Facts) -> tuple[Engines, bool]:
        if facts not in self._prepared:
            program, quads = self.expanded(facts)
            self._prepared[facts] = Engines(program), quads
        return self._prepared[facts]

    def run(self, bindings: Mapping[str, Any], options: Options, engine: str | None) -> Result:
        if engine is not None and str(engine) not in NAMES:
            raise error("bad-launch", f'engine must be "numpy", "native" or None, not {engine!r}')
        launch = Launch(self, bindings, options)
        # In place, an output may be an input too.
        changed = self.needs.changed | (self.needs.exports & bindings.keys() if options.in_place else set())
        written = [launch.job.buffers[name] for name in changed]
        try:
            with launch.progress:
                return launch.result(*launch.engines.run(launch.job, engine, written))
        except Stopped as stop:
            raise launch.failure(stop) from None


def count_of(name: str, value: Any) -> int:
    if not isinstance(value, Integral) or int(value) < 1:
        raise error("bad-launch", f"{name} must be a whole number above 0, not {value!r}")
    return min(int(value), 0x7FFFFFFE)


def _warnings(strays: list[Stray], job: Job, grid: Grid, quads: bool) -> list[Diagnostic]:
    """One for each line and memory, naming the first work-item that strayed."""
    found: dict[tuple[int, str, str], Diagnostic] = {}
    for node, row, column, at in sorted(strays, key=lambda stray: (stray.node.line, *stray[1:])):
        memory, stride, offset, components, size, _ = node.attrs
        length = job.sizes[memory] if memory in job.sizes else job.buffers[memory].nbytes
        verb, outcome = ("reads", "it gets 0") if node.op == "load" else ("writes", "the write is dropped")
        byte = at * stride + offset + components[-1] * size
        place = f"outside {memory}" if at == 0xFFFFFFFF else f"byte {byte:,} of {memory}, which has {length:,} bytes"
        message = f"{grid.describe(row, column, quads)} {verb} {place}; {outcome}"
        found.setdefault((node.line, memory, verb), Diagnostic("warning", "out-of-range", message, node.line))
    return list(found.values())
