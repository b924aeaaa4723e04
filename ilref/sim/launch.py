"""Runs a machine-tier program: checks the launch, picks an engine, and words what went wrong."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import NamedTuple

from ilref.errors import Diagnostic, Error, error
from ilref.ir import ops
from ilref.ir.expand.primitives import Expanded, to_primitives
from ilref.ir.expand.private import forward_private
from ilref.ir.interface import Specialisation
from ilref.ir.memory import LDS, SHARED_REGISTERS, Kind, Memory
from ilref.ir.nodes import Program
from ilref.ir.passes.dead import remove_dead
from ilref.ir.passes.inline import inline
from ilref.progress import Progress
from ilref.sim.bindings import Array, Bindings, SeenImages
from ilref.sim.engines import ENGINES, Engines
from ilref.sim.grid import Grid, is_plain, make_grid
from ilref.sim.job import Job, Stopped, Stray
from ilref.sim.limits import MAX_ITERATIONS
from ilref.sim.requirements import Requirements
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
        return f"Result({dict(self)!r}, warnings={self.warnings!r})"


class Options(NamedTuple):
    domain: object = None
    groups: object = None
    group_size: object = None
    in_place: bool = False
    max_iterations: int = MAX_ITERATIONS
    threads: int | None = None
    device: object = None
    shaped: tuple[tuple[Memory, slice], ...] = ()  # The bytes of constants that only a group's shape decides.


class Launch:
    """One run, checked and laid out. Whatever runs `job` hands its strays to `result`, or its stop to `failure`."""

    def __init__(
        self, launcher: Launcher, bindings: Mapping[str, object], options: Options, engine: str | None = None
    ) -> None:
        requirements, self.progress, self.engine = launcher.requirements, Progress(), engine
        self.title = requirements.interface.title
        self.grid = launcher.grid(options)
        self.bound = Bindings(requirements, self.grid, bindings, options.in_place, launcher.seen_images)
        self.specialisation = self.bound.specialisation(options.shaped)
        self.engines, self.quads = launcher.prepared(self.specialisation)
        self.job = Job(
            *self.grid.layout(self.quads),
            self.bound.buffers,
            self.bound.sizes,
            count_of("max_iterations", options.max_iterations),
            grouped=self.grid.group_size is not None,
            serial=SHARED_REGISTERS in requirements.memories,
            threads=None if options.threads is None else count_of("threads", options.threads),
            progress=self.progress.report,
            device=options.device,
            without_gaps=self.bound.without_gaps,
        )
        self._requirements, self._given, self._in_place = requirements, bindings, options.in_place

    def written(self) -> dict[Memory, Array]:
        """An output counts if it may be an input too: in place, or where one `shares` it."""
        shared = {str(value.get("shares")) for value in self._given.values() if isinstance(value, Mapping)}
        names = self._given.keys() if self._in_place else shared
        outputs = {output for output in self._requirements.exports if output.name in names}
        return {memory: self.bound.changed(memory) for memory in self._requirements.changed | outputs}

    def result(self, engine: str, strays: list[Stray]) -> Result:
        warnings = self._warnings(strays) if strays else []
        return Result(self.bound.finish(), warnings, engine)

    def _warnings(self, strays: list[Stray]) -> list[Diagnostic]:
        """One for each line and memory, naming the first work-item that strayed."""
        found: dict[tuple[int, Memory, str], Diagnostic] = {}
        for node, row, column, at in sorted(strays, key=lambda stray: (stray.node.line, *stray[1:])):
            memory, stride, offset, components, size, _ = node.access
            if memory.kind is Kind.FORWARDING:
                who = self.grid.describe(row, column, self.quads)
                message = (
                    f"{who} reads a register that the bundle before wrote with another index, so it would be stale"
                )
                raise error("lifetime-rule", message, node.line, "put another bundle between the two")
            length = self.job.sizes[memory] if memory in self.job.sizes else self.job.buffers[memory].nbytes
            title = self.title(memory)
            verb, outcome = ("reads", "it gets 0") if node.op is ops.LOAD else ("writes", "the write is dropped")
            if memory in self._requirements.interface.clamped:
                outcome = "the hardware takes the last row instead"
            byte = at * stride + offset + components[-1] * size
            place = f"outside {title}" if at == 0xFFFFFFFF else f"byte {byte:,} of {title}, which has {length:,} bytes"
            if memory.kind in (Kind.ARGUMENT, Kind.LOCAL_ARGUMENT) and at >= 1 << 31:
                place = f"before the start of {title}"
            message = f"{self.grid.describe(row, column, self.quads)} {verb} {place}; {outcome}"
            warning = Diagnostic("warning", "out-of-range", message, node.line, subject=f"{verb} {memory}")
            found.setdefault((node.line, memory, verb), warning)
        return list(found.values())

    def failure(self, stop: Stopped) -> Error:
        who = self.grid.describe(stop.row, stop.column, self.quads)
        if stop.code == "missed-barrier":
            return error(stop.code, f"{who} misses this barrier, which others in its group reach", stop.line)
        message = f"this loop had not ended when {who} passed {self.job.max_iterations:,} iterations"
        return error(stop.code, message, stop.line, "check its `break`, or raise max_iterations")


class Launcher:
    """Keeps a program's expansions and engines from one run to the next."""

    def __init__(self, program: Program, chip: Chip) -> None:
        self.program, self.chip = remove_dead(inline(program)), chip
        self.requirements = Requirements(self.program)
        self.seen_images: SeenImages = {}
        self._last_grid: tuple[object, Grid] | None = None
        self._prepared: dict[Specialisation, tuple[Engines, bool]] = {}

    def grid(self, options: Options) -> Grid:
        """The last is kept, as to check one is a tenth of a tiny launch."""
        sizes, last = options[:3], self._last_grid
        if not all(map(is_plain, sizes)):
            return make_grid(self.requirements.interface, *sizes)
        if last is None or sizes != last[0]:
            last = self._last_grid = sizes, make_grid(self.requirements.interface, *sizes)
        return last[1]

    def expanded(self, bound: Specialisation) -> Expanded:
        return to_primitives(forward_private(self.program, self.requirements.sizes), self.chip, bound)

    def prepared(self, bound: Specialisation) -> tuple[Engines, bool]:
        if not (found := self._prepared.get(bound)):
            program, quads = self.expanded(bound)
            found = self._prepared[bound] = Engines(program), quads
        return found

    def launch(self, bindings: Mapping[str, object], options: Options, engine: str | None) -> Launch:
        if engine is not None and str(engine) not in ENGINES:
            raise error("bad-launch", f'engine must be "numpy", "native", "opencl" or None, not {engine!r}')
        if options.device is not None and engine != "opencl":
            raise error("bad-launch", "only the OpenCL engine has devices", suggestion='add engine="opencl"')
        launch = Launch(self, bindings, options, engine)
        if LDS in launch.job.buffers and engine not in (None, "numpy"):
            raise error("bad-launch", "only the NumPy engine takes a binding for lds", suggestion="leave out `engine`")
        return launch

    def run(self, bindings: Mapping[str, object], options: Options, engine: str | None) -> Result:
        return self.execute(self.launch(bindings, options, engine))

    def execute(self, launch: Launch) -> Result:
        try:
            with launch.progress:
                return launch.result(*launch.engines.run(launch.job, launch.engine, launch.written))
        except Stopped as stop:
            raise launch.failure(stop) from None


def count_of(name: str, value: object) -> int:
    if not isinstance(value, (int, Integral)) or int(value) < 1:
        raise error("bad-launch", f"{name} must be a whole number above 0, not {value!r}")
    return min(int(value), 0x7FFFFFFE)
