"""Moves forwards and back through the recording of one wavefront."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from ilref.errors import error
from ilref.ir import ops
from ilref.ir.memory import LDS, SHARED_REGISTERS
from ilref.opencl.linemap import CLine, LineMap
from ilref.sim.arrays import ArrayEngine
from ilref.sim.debug import showing, variables
from ilref.sim.debug.recording import Full, LaneHistory, Recording, Step
from ilref.sim.debug.showing import State
from ilref.sim.debug.wavefronts import Wavefronts, whole_number
from ilref.sim.job import Stopped, Stray
from ilref.sim.launch import Launch, Launcher, Options, count_of
from ilref.sim.textures import Texture


class Text(NamedTuple):
    lines: list[str]
    spans: Mapping[Hashable, range]  # For a listing, the lines of each place that a mark names.
    c: LineMap


class Debugger:
    """Made by `Kernel.debug`. What it shows is the state after the step at `position`."""

    def __init__(
        self,
        launcher: Launcher,
        bindings: Mapping[str, object],
        options: Options,
        text: Text,
        wavefront: object,
        work_item: object,
        max_steps: int,
    ) -> None:
        self.lines, self._spans, self._c = text
        self.breakpoints: set[int] = set()
        self.position, self.view, self.stopped = 0, "auto", ""
        self._launch = launch = Launch(launcher, bindings, options)
        self._wavefronts = Wavefronts(launch.grid, launcher.program.interface.wavefront, launch.quads)
        self.wavefronts = self._wavefronts.count
        if wavefront is None:
            wavefront = self._wavefronts.holding(self._wavefronts.number(0 if work_item is None else work_item))
        self.wavefront = whole_number("wavefront", wavefront, self.wavefronts)
        shares = any(node.op is ops.BARRIER for node in launcher.program.instructions())
        layout = self._wavefronts.layout(
            self.wavefront, shares or bool({LDS, SHARED_REGISTERS} & launcher.requirements.memories.keys())
        )
        self._places, self.work_items = layout.places, list(layout.places)
        self.work_item: object = self.work_items[0 if work_item is None else self._position_of(work_item)]

        strays: dict[int, Stray] = {}
        self._recording = Recording(launch.job, layout, strays, count_of("max_steps", max_steps))
        self._record(max_steps)
        self._steps = self._recording.steps or [Step(0, (), np.ones(len(self.work_items), bool), ())]
        self.steps = len(self._steps)
        self.warnings = launch.result("numpy", list(strays.values())).warnings
        self._registers = showing.by_register(self._recording.registers)
        self._lines = [self._span(step.line, step.place).start for step in self._steps]
        self._c_lines = [self._c.lines.get(step.line) for step in self._steps]
        # The last step of each stretch that comes from one line of C.
        following = [*self._c_lines[1:], None]
        self._line_ends = [k for k, place in enumerate(self._c_lines) if place and place != following[k]]
        starts = [0, *(end + 1 for end in self._line_ends)]
        self.stretches = [
            (range(start, end + 1), place)
            for start, end in zip(starts, self._line_ends, strict=False)
            if (place := self._c_lines[end])
        ]

    def _record(self, max_steps: int) -> None:
        try:
            ArrayEngine(self._launch.engines.program).run_batch(self._recording)
        except Full as full:
            self.stopped = f"the trace ends early: {str(full) or f'it has passed max_steps={max_steps:,}'}"
        except Stopped as stop:
            self.stopped = str(self._launch.failure(stop))

    def go(self, step: int) -> Self:
        self.position = max(0, min(whole_number("the step", step), self.steps - 1))
        return self

    def step(self, count: int = 1) -> Self:
        return self.go(self.position + whole_number("the count", count))

    def back(self, count: int = 1) -> Self:
        return self.go(self.position - whole_number("the count", count))

    def run(self, *lines: int) -> Self:
        """Goes to the next step on one of these lines or on a breakpoint, or else to the end."""
        return self._search(range(self.position + 1, self.steps), lines, self.steps)

    def run_back(self, *lines: int) -> Self:
        return self._search(range(self.position - 1, -1, -1), lines, 0)

    def step_line(self, count: int = 1) -> Self:
        """For OpenCL C: finishes so many of its lines. A negative count goes back."""
        if not self._line_ends:
            raise error("bad-launch", "this kernel was not compiled from OpenCL C", suggestion="use `step`")
        ends, count = self._line_ends, whole_number("the count", count)
        here = bisect_right(ends, self.position) - 1 if count > 0 else bisect_left(ends, self.position)
        return self.go(ends[max(0, min(here + count, len(ends) - 1))] if count else self.position)

    def back_line(self, count: int = 1) -> Self:
        return self.step_line(-whole_number("the count", count))

    def run_to_line(self, line: int, file: str = "") -> Self:
        """For OpenCL C: goes on until that line has next run, or else to the end. `file` names an include."""
        wanted, ends = (file, whole_number("a line", line)), self._line_ends
        later = ends[bisect_right(ends, self.position) :]
        return self.go(next((k for k in later if (self._c_lines[k] or ())[:2] == wanted), self.steps))

    def variables(self, work_item: object = None) -> dict[str, object]:
        """For OpenCL C: the value of each variable in scope. What is unwritten is None."""
        position = self._position_of(self.work_item if work_item is None else work_item)
        return {row["name"]: row["value"] for row in self._variables(self.position, position, 1 << 18)}

    def _variables(self, at: int, position: int, most: int = 64) -> list[State]:
        def bits(step: int, lane: str) -> int | None:
            if lane.startswith("lds["):
                return self._recording.lds_word(step, int(lane[4:-1]))
            written = showing.bits_after(self._recording.registers.get(lane), step, position)
            return self._c.literals.get(lane, written)

        start = bisect_left(self._line_ends, at)
        before, rows = self._line_ends[start - 1] if start else -1, []
        # Machine code has other registers than those that the IL's comments name.
        for name, each in self._c.visible(self._steps[at].line).items() if not self._spans else ():
            now, old = (variables.value_of(each, partial(bits, step), most) for step in (at, before))
            text, changed = variables.text_of(now, each), repr(now) != repr(old)
            rows.append({"name": name, "type": each.type, "value": now, "text": text, "changed": changed})
        return rows

    def _search(self, order: range, lines: tuple[int, ...], end: int) -> Self:
        wanted = {whole_number("a line", line) for line in (*lines, *self.breakpoints)}
        wanted |= {span.start for span in self._spans.values() if not wanted.isdisjoint(span)}
        return self.go(next((step for step in order if self._lines[step] in wanted), end))

    def _span(self, line: int, place: Hashable) -> range:
        return self._spans.get(place, range(line, line + 1))

    def _position_of(self, work_item: object) -> int:
        number = self._wavefronts.number(work_item)
        if number not in self._places:
            message = f"work-item {work_item} is not in wavefront {self.wavefront}, which is the one traced"
            raise error("bad-launch", message, suggestion=f"trace its own with debug(..., work_item={work_item})")
        return self.work_items.index(number)

    def state(self, work_item: object = None, view: str | None = None) -> State:
        """The step, the masks, and one work-item's registers and accesses, as plain data."""
        position = self._position_of(self.work_item if work_item is None else work_item)
        state = self._state(self.position, position, view or self.view, self._registers)
        lds = self._recording.lds
        return state | {"lds": lds and showing.lds(lds, self.position)}

    def over(self, steps: range) -> State:
        """For one of `stretches`: its lines of IL, who took part in any, and all that `work_item` read and wrote."""
        position, stretch = self._position_of(self.work_item), self._steps[steps.start : steps.stop]
        ran = np.any([step.mask for step in stretch], axis=0)
        touched = [self._memory(step, position, self.view) for step in stretch]
        return {
            "il_lines": sorted({step.line for step in stretch}),
            "mask": showing.mask_text(ran),
            "active": bool(ran[position]),
            **{kind: [each for memory in touched for each in memory[kind]] for kind in ("accesses", "texels")},
        }

    def _state(self, at: int, position: int, view: str, registers: Mapping[str, list[LaneHistory | None]]) -> State:
        step, launch, number = self._steps[at], self._launch, self.work_items[position]
        span, place = self._span(step.line, step.place), self._c_lines[at]
        shown = (showing.register(name, lanes, at, position, view) for name, lanes in registers.items())
        stack = [
            {"kind": kind, "line": self._span(line, opened).start, "mask": showing.mask_text(mask)}
            for kind, line, opened, mask in step.stack
        ]
        return {
            "step": at,
            "steps": self.steps,
            "line": span.start,
            "last_line": span[-1],
            "source_line": step.line,
            **({"c": place._asdict(), "variables": self._variables(at, position)} if place else {}),
            "text": "\n".join(self.lines[span.start - 1 : span[-1]]),
            "work_item": number,
            "name": launch.grid.describe(*self._places[number], launch.quads),
            "active": bool(step.mask[position]),
            "mask": showing.mask_text(step.mask),
            "stack": stack,
            "registers": [register for register in shown if register],
            **self._memory(step, position, view),
        }

    def _memory(self, step: Step, position: int, view: str) -> State:
        images, buffers = dict(self._launch.specialisation.images), self._launch.job.buffers
        accesses, texels = [], []
        for touch in step.touches:
            if touch.mask[position]:
                access, image = showing.access(touch, position, view), images.get(touch.access.memory.name)
                if not (touch.op is ops.LOAD and isinstance(image, Texture) and image.type != "buffer"):
                    accesses.append(access | {"memory": self._launch.title(touch.access.memory)})
                elif (texel := showing.texel(access, image, buffers[image.shape].tolist())) and texel not in texels:
                    texels.append(texel)
        return {"accesses": accesses, "texels": texels}

    def values(self, lane: str, view: str | None = None) -> list[float | str | None]:
        """One lane of a register, such as "r0.x", for each of `work_items`; None where it is unwritten."""
        if lane not in self._recording.registers:
            hint = f"name a register and a lane, as in {next(iter(self._recording.registers), 'r0.x')}"
            raise error("bad-launch", f"this wavefront never writes {lane}", suggestion=hint)
        history = self._recording.registers[lane]
        found = (showing.bits_after(history, self.position, k) for k in range(len(self.work_items)))
        return [None if bits is None else np.asarray(showing.number(bits, view or self.view)).item() for bits in found]

    def counts(self) -> State:
        """How often each line ran, and the share of the wavefront that was idle meanwhile."""
        steps, active, size = Counter(self._lines), Counter[int](), len(self.work_items)
        for line, step in zip(self._lines, self._steps, strict=True):
            active[line] += int(np.count_nonzero(step.mask))
        lines = [
            {"line": line, "steps": count, "active": active[line], "idle": 1 - active[line] / (count * size)}
            for line, count in sorted(steps.items())
            if line
        ]
        return {"lines": lines, "steps": self.steps, "idle": 1 - active.total() / (self.steps * size)}

    def trace(self) -> Iterator[str]:
        """Every step as text, with what it changed for `work_item`, and then the counts. OpenCL C goes by its lines."""
        return self._trace_c() if self._line_ends and not self._spans else self._trace()

    def _trace_c(self) -> Iterator[str]:
        position, mask = self._position_of(self.work_item), ""
        steps, active = Counter[CLine | None](), Counter[CLine | None]()
        for span, place in self.stretches:
            state = self._state(span[-1], position, self.view, {}) | self.over(span)
            if not span.start:
                yield f"{state['name']}, in wavefront {self.wavefront} of {self.wavefronts:,}"
                yield " step  line"
            if mask != (mask := state["mask"]):
                yield f"{'mask':>11}  {mask}"
            yield showing.c_row(state, state["active"])
            for step in self._steps[span.start : span.stop]:
                yield from (f"{'':17}{row}" for row in showing.memory_rows(self._memory(step, position, self.view)))
                steps[place], active[place] = steps[place] + 1, active[place] + int(np.count_nonzero(step.mask))
        yield from [self.stopped, "", " line  steps   idle"] if self.stopped else ["", " line  steps   idle"]
        for each in sorted(filter(None, steps)):
            idle = 1 - active[each] / (steps[each] * len(self.work_items))
            yield f"{each.line:>5} {steps[each]:>6} {idle:>6.0%}  {showing.c_text(each._asdict())}"
        yield showing.total_row(self.counts())

    def _trace(self) -> Iterator[str]:
        position, mask = self._position_of(self.work_item), ""
        written: dict[int, set[str]] = {}
        for name, history in self._recording.registers.items():
            for at in history.steps:
                written.setdefault(at, set()).add(name.partition(".")[0])
        for at in range(self.steps):
            registers = {name: self._registers[name] for name in sorted(written.get(at, ()))}
            state = self._state(at, position, self.view, registers)
            if not at:
                yield f"{state['name']}, in wavefront {self.wavefront} of {self.wavefronts:,}"
                yield " step  line"
            if mask != (mask := state["mask"]):
                yield f"{'mask':>11}  {mask}"
            yield from showing.trace_rows(state)
        yield from [self.stopped, ""] if self.stopped else [""]
        yield from showing.count_rows(self.counts(), self.lines)

    def __repr__(self) -> str:
        text = showing.state_text(self.state(), self.view)
        return f"{text}\n{self.stopped}" if self.stopped else text
