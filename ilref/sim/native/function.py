"""Generates the function that each thread runs: it takes batches of work until none is left."""

from __future__ import annotations

from functools import cache

from ilref.ir.interpreter_limits import uncollected
from ilref.ir.memory import Scope
from ilref.ir.nodes import Program
from ilref.llvm.vectors import VectorWriter
from ilref.llvm.writer import V, i32, i64
from ilref.sim.native.group import Group
from ilref.sim.native.host import Cpu
from ilref.sim.native.iterations import LEAVE, leave_if_stopped
from ilref.sim.native.layout import Own, Shared, own_word, shared_word
from ilref.sim.native.lookups import Lookups
from ilref.sim.native.memory import Memories
from ilref.sim.native.overlaps import Buffers
from ilref.sim.native.plan import Variant, cooperates, planned
from ilref.sim.native.private import bytes_held, narrow_arrays, narrowed
from ilref.sim.native.values import Parts, Values
from ilref.sim.native.wavefront import Place, Wavefront

_ROUND_TO_NEAREST, _FLUSH_TO_ZERO = 0x1F80, 0x8040  # In x86's MXCSR; the latter for operands and results.
_WORK = "void @work(ptr %shared, ptr %own)"


@cache
def _in_float_mode(cpu: Cpu, flushes: bool) -> str:
    """The work is a function of its own, or LLVM could move arithmetic across the change of mode."""
    out = VectorWriter(cpu.lanes, False)
    out.declarations[_WORK] = f"declare {_WORK}"
    if cpu.is_x86:
        out.call("x86.sse.stmxcsr", None, saved := out.slot(i32(0)).pointer)
        out.call("x86.sse.ldmxcsr", None, out.slot_holding(i32(_ROUND_TO_NEAREST | _FLUSH_TO_ZERO * flushes)).pointer)
    out.lines.append(f"call {_WORK}")
    if cpu.is_x86:
        out.call("x86.sse.ldmxcsr", None, saved)
    if cpu.permutes:
        out.call("x86.avx.vzeroupper", None)
    for position in range(Own.ITEM, len(Own)):
        out.set(own_word(out, position), 0)
    return out.module("void @run(ptr %shared, ptr %own)")


class Function:
    @uncollected
    def __init__(
        self, program: Program, variant: Variant, buffers: Buffers | None = None, has_tables: bool = True
    ) -> None:
        """With `buffers`, it serves the launches that it `fits`, and else all."""
        self.narrowed = narrow_arrays(program)
        held = variant._replace(sizes=tuple((x, bytes_held(size, x in self.narrowed)) for x, size in variant.sizes))
        plan, cpu = planned(narrowed(program, self.narrowed), held, buffers or {}), variant.cpu
        analysis, shape = plan.analysis, plan.shape
        self.program, self.variant, self.width = analysis.program, variant, shape.width
        self.layout, self.overlaps, self._in_passes = plan.layout, plan.overlaps, plan.in_passes
        in_order = self._in_passes or self.overlaps.rely_on_turns or bool(shape.turn)
        self.cooperates = in_order or (cooperates(self.program) and not variant.packed)
        # No two threads share one of the chip's wavefronts, in which stores and atomics keep the order of the lanes.
        self._in_unit = max(self.width, program.interface.wavefront) if variant.row else self.width
        # The work-items, and the groups, whose own memory a thread holds at once.
        self.held = -(-variant.row // self.width) * self.width if self._in_passes else self.width
        self.groups_held = self.width // shape.group if variant.packed and shape.group else 1
        # The CPU's flush-to-zero mode is free, but it would flush doubles too.
        flushes = cpu.is_x86 and not any("f64" in node.op.arg_types for node in program.instructions())
        out = self.out = VectorWriter(shape.lanes, cpu.vectors == "avx512" and self.width > 1, cpu.links_near)
        values = Values(out, self.program, analysis.varying, self.width // shape.lanes, flushes)
        self.lookups = Lookups(plan, buffers if buffers and has_tables else {})
        memories = Memories(values, plan, self.lookups)
        self.wave = Wavefront(values, memories, plan)
        self.writes_anywhere = memories.writes_anywhere()
        self.shared = {field: out.get(shared_word(out, field)) for field in Shared if field < Shared.STOP}
        if variant.group:
            self.shared[Shared.COLUMNS] = i64(variant.group)
        self._per_row = out.op("udiv", out.op("add", self.shared[Shared.COLUMNS], self.width - 1), self.width)
        self._group = Group(self.wave, plan.sharing, plan.order, self._enter)
        self._row: V
        self._batches()
        self.overlaps.finish()
        self.frame_bytes = self._group.frames.finish() * (self.held // self.width)
        self.text, self.common = out.module(_WORK), [_in_float_mode(cpu, flushes), *out.common_modules()]

    def fits(self, buffers: Buffers) -> bool:
        return self.lookups.fit(buffers) and (not self.overlaps.depend_on_constants or self.overlaps.fit(buffers))

    def units(self, rows: int, columns: int) -> int:
        if self.cooperates:
            return rows
        return -(-rows * columns // self.width) if self.variant.packed else rows * -(-columns // self._in_unit)

    def _batches(self) -> None:
        out, batch, units = self.out, self.shared[Shared.BATCH], self.shared[Shared.UNITS]
        out.fall_into(head := out.fresh())
        leave_if_stopped(out)
        first = out.value(batch, f"atomicrmw add {shared_word(out, Shared.NEXT_UNIT).pointer}, {batch} monotonic")
        out.jump_if(out.op("icmp uge", first, units), LEAVE)
        self._batch(first, out.math("umin", out.op("add", first, batch), units))
        out.jump(head)
        out.fall_into(LEAVE)

    def _batch(self, first: V, last: V) -> None:
        out, each = self.out, self._in_unit // self.width
        if self.variant.packed:
            self._group.run(first, last, False)
        elif self.cooperates:
            out.repeat(first, last, lambda row: self._part_of(row, i64(0), self._per_row))
        else:
            per_row = out.op("udiv", out.op("add", self._per_row, each - 1), each)

            def rest_of(row: V) -> None:
                before = out.op("mul", row, per_row)
                start, stop = (out.op("mul", out.math("usub.sat", unit, before), each) for unit in (first, last))
                self._part_of(row, start, out.math("umin", stop, self._per_row))

            end = out.op("udiv", out.op("add", last, out.op("sub", per_row, 1)), per_row)
            out.repeat(out.op("udiv", first, per_row), end, rest_of)

    def _part_of(self, row: V, first: V, end: V) -> None:
        self._row = row
        self.wave.place = Place([self.out.cast("trunc", row, "i32")], [], [], i64(0))
        self._clear("group", 1)
        self.out.set(self.wave.listed.count, 0)
        if self._in_passes:
            self._clear("item", self.held)
        self._group.run(first, end, self._in_passes)

    def _enter(self, number: V) -> None:
        out, first = self.out, self.out.op("mul", number, self.width)
        lanes = out.op("add", out.numbers(range(out.lanes)), short := out.cast("trunc", first, "i32"))
        numbered = [out.op("add", lanes, at) for at in range(0, self.width, out.lanes)]
        rows, columns = ([out.cast("trunc", self.shared[field], "i32")] for field in (Shared.ROWS, Shared.COLUMNS))
        if self.variant.packed:
            place = self._packed_place(numbered, columns, first)._replace(first_column=[short])
            self._clear("group", self.groups_held)
            inside = self.wave.combine("icmp ult", place.row, rows)
        else:
            item = out.op("add", out.op("mul", self._row, self.shared[Shared.COLUMNS]), first)
            place = Place(self.wave.place.row, numbered, [short], item)
            inside = self.wave.combine("icmp ult", numbered, columns)
        whole = self.variant.group and self.variant.group % self.width == 0 and not self.variant.packed
        self.wave.place, self.wave.launched = place, [out.everybody if whole else out.mask(x) for x in inside]
        self.wave.memories.held = first if self._in_passes else i64(0)
        out.set(own_word(out, Own.ITEM), place.first_item)
        if not self._in_passes:
            self._clear("item", self.width)
        elif any(memory.scope == "item" for memory in self.layout.memories):
            out.set(own_word(out, Own.HELD), first)

    def _packed_place(self, items: Parts, columns: Parts, first: V) -> Place:
        out, combine = self.out, self.wave.combine
        if self.variant.group:
            row = [out.op("udiv", part, self.variant.group) for part in items]
        else:
            exact = combine("fdiv", *([out.cast("uitofp", x, "double") for x in parts] for parts in (items, columns)))
            row = [out.cast("fptoui", x, "i32") for x in exact]
        return Place(row, combine("sub", items, combine("mul", row, columns)), [], first)

    def _clear(self, shared_by: Scope, copies: int) -> None:
        out = self.out
        if shared_by == "group":
            out.set(own_word(out, Own.STRAYED), 0)
        for memory, at in self.layout.memories.items():
            if memory.scope == shared_by:
                base, size = out.get(own_word(out, at, "ptr")), out.op("mul", out.get(own_word(out, at + 1)), copies)
                out.call("memset.p0.i64", None, base, V("i8", "0"), size, V("i1", "false"))
