"""Runs a machine-tier program: checks the launch, picks an engine, and words what went wrong."""

from __future__ import annotations

import importlib
import operator
from collections.abc import Iterator, Mapping
from typing import Any

from ilref.errors import Diagnostic, error
from ilref.ir.nodes import Program
from ilref.sim.bindings import Array, Bindings, Needs
from ilref.sim.expand import Expanded, Facts, expand
from ilref.sim.grid import Grid, make_grid
from ilref.sim.job import Job, Stopped, Stray
from ilref.sim.progress import Progress
from ilref.spec.chips import Chip

MAX_ITERATIONS = 1 << 18
_ENGINES = {"numpy": "ilref.sim.arrays", "native": "ilref.sim.native"}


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


class Launcher:
    """Keeps a program's expansions and engines from one run to the next."""

    def __init__(self, program: Program, chip: Chip) -> None:
        self.program, self.chip, self.needs = program, chip, Needs(program)
        self._expanded: dict[Facts, Expanded] = {}
        self._engines: dict[tuple[Facts, str], Any] = {}

    def run(
        self,
        bindings: Mapping[str, Any],
        grid_options: tuple[Any, Any, Any],
        engine: str | None,
        in_place: bool,
        max_iterations: int,
        threads: int | None,
    ) -> Result:
        if engine not in (None, *_ENGINES):
            raise error("bad-launch", f'engine must be "numpy", "native" or None, not {engine!r}')
        grid = make_grid(self.program.interface, *grid_options)
        bound = Bindings(self.needs, grid, bindings, in_place)
        if bound.facts not in self._expanded:
            self._expanded[bound.facts] = expand(self.program, self.chip, bound.facts)
        program, quads = self._expanded[bound.facts]
        engine = engine or "numpy"
        if (bound.facts, engine) not in self._engines:
            self._engines[bound.facts, engine] = importlib.import_module(_ENGINES[engine]).Engine(program)
        with Progress() as progress:
            job = Job(
                *grid.layout(quads),
                bound.buffers,
                self.needs.sizes,
                _count("max_iterations", max_iterations),
                grouped=grid.group_size is not None,
                serial="sr" in self.needs.memories,
                threads=None if threads is None else _count("threads", threads),
                progress=progress.report,
            )
            try:
                strays = self._engines[bound.facts, engine].run(job)
            except Stopped as stop:
                who = grid.describe(stop.row, stop.column, quads)
                if stop.code == "missed-barrier":
                    raise error(
                        stop.code, f"{who} misses this barrier, which others in its group reach", stop.line
                    ) from None
                message = f"this loop had not ended when {who} passed {max_iterations:,} iterations"
                raise error(stop.code, message, stop.line, "check its `break`, or raise max_iterations") from None
        return Result(bound.finish(), _warnings(strays, job, grid, quads), engine)


def _count(name: str, value: Any) -> int:
    if not hasattr(value, "__index__") or value < 1:
        raise error("bad-launch", f"{name} must be a whole number above 0, not {value!r}")
    return min(operator.index(value), 0x7FFFFFFE)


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
