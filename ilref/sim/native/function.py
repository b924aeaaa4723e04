"""Generates the function that each thread runs: it takes batches of work until none is left."""

from __future__ import annotations

from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.memory import SHARED_REGISTERS, Memory, Scope
from ilref.ir.nodes import Instruction, Loop, Program, walk
from ilref.llvm.writer import LANE_NUMBERS, VECTOR_WIDTH, V, Writer, i32, i64
from ilref.sim.native.divergence import Divergence
from ilref.sim.native.group import Group, meets
from ilref.sim.native.host import Cpu
from ilref.sim.native.iterations import LEAVE, leave_if_stopped
from ilref.sim.native.layout import Layout, Shared
from ilref.sim.native.memory import Memories, table_slot
from ilref.sim.native.ramps import Ramps, row_length
from ilref.sim.native.wavefront import Parts, Place, Wavefront

_ROUND_TO_NEAREST, _FLUSH_TO_ZERO = 0x1F80, 0x8040  # In x86's MXCSR; the latter for operands and results.
_HARDWARE_WIDTH = 64
_TOO_LONG_TO_REPEAT = 450  # Operations; LLVM's time grows with every copy of them.


class Variant(NamedTuple):
    cpu: Cpu
    packed: bool  # Rows are so short that a wavefront takes several.
    group: int = 0  # The work-items in a group, if the launch has groups.
    short: bool = False  # A constant lies beyond the end of its buffer.
    in_step: frozenset[Memory] = frozenset()  # The memories in which the order of a wavefront's accesses shows.


def _is_shared_in_group(memory: Memory) -> bool:
    return memory.scope == "group" or memory == SHARED_REGISTERS


def cooperates(program: Program) -> bool:
    """Whether a group must stay on one thread, with its wavefronts as wide as the hardware's."""
    return any(
        node.op is ops.BARRIER or (isinstance(node.attrs, Access) and _is_shared_in_group(node.access.memory))
        for node in program.instructions()
    )


def _needs_full_width(program: Program, in_step: frozenset[Memory]) -> bool:
    """Narrower wavefronts can keep in step by meeting at each write, which is cheap only after a loop's work."""
    loops = [node for node in walk(program.body) if isinstance(node, Loop)]
    return cooperates(program) or (bool(in_step) and (not loops or any(meets(loop, in_step) for loop in loops)))


def _parts(analysis: Divergence, variant: Variant) -> int:
    """More vectors at a time hide the latency of a loop's chain of results, until they no longer fit in registers."""
    program = analysis.program
    filled = 1 << ((variant.group - 1) // VECTOR_WIDTH).bit_length() if variant.group and not variant.packed else 8
    repeated = (node for node in program.instructions() if not analysis.varying.isdisjoint(node.args))
    size = sum(1 if node.op.is_arithmetic else 8 * isinstance(node.attrs, Access) for node in repeated)
    if _needs_full_width(program, variant.in_step):
        return min(_HARDWARE_WIDTH // VECTOR_WIDTH, filled) if size < _TOO_LONG_TO_REPEAT else 1
    if (row := row_length(program)) and row % VECTOR_WIDTH == 0:
        filled = min(filled, (row & -row) // VECTOR_WIDTH)  # Within one row, y is uniform.
    bodies = [list(walk(node.body)) for node in walk(program.body) if isinstance(node, Loop)]
    innermost = [
        [n for n in body if isinstance(n, Instruction)] for body in bodies if not any(isinstance(n, Loop) for n in body)
    ]
    if not innermost:
        held = sum(len(n.results) for n in program.instructions() if n.op is ops.LOAD and n.args[0] in analysis.varying)
        return min(4 if size < 100 and held <= 2 else 2 if size < 300 and held <= 4 else 1, filled)
    carried = max(len({n.variable for n in body if n.op is ops.SET} & analysis.varying) for body in innermost)
    # Eight masks would not fit in the mask registers.
    most = min(
        variant.cpu.register_lanes // VECTOR_WIDTH // (carried + 2), 1600 // (size + 1), 4 if analysis.partial else 8
    )
    return 1 << max(min(most, filled), 1).bit_length() - 1


def _in_float_mode(work: Writer, cpu: Cpu, flushes: bool) -> Writer:
    """The work is a function of its own, or LLVM could move arithmetic across the change of mode."""
    out, call = Writer(work.declarations), "void @work(ptr %shared, ptr %own)"
    out.functions = [work.function(f"internal {call} noinline", "void"), *work.functions]
    if cpu.is_x86:
        out.call("x86.sse.stmxcsr", None, saved := out.slot(i32(0)).pointer)
        out.call("x86.sse.ldmxcsr", None, out.slot_holding(i32(_ROUND_TO_NEAREST | _FLUSH_TO_ZERO * flushes)).pointer)
    out.lines.append(f"call {call}")
    if cpu.is_x86:
        out.call("x86.sse.ldmxcsr", None, saved)
    return out


class Function:
    def __init__(self, program: Program, variant: Variant) -> None:
        analysis = Divergence(program, variant.packed)
        self.parts = _parts(analysis, variant)
        self.width = self.parts * VECTOR_WIDTH
        if not variant.packed:
            ramps = Ramps(analysis.program, self.width, analysis.varying)
            analysis = Divergence(ramps.run(), False, ramps.steps)
        self.program, self.variant, self.out = analysis.program, variant, Writer()
        self.layout = Layout(self.program)
        narrow = self.width < min(variant.group, _HARDWARE_WIDTH)
        self.in_step = variant.in_step if narrow else frozenset()
        self.cooperates = cooperates(self.program) or bool(self.in_step)
        self.frame_bytes = 0
        # The CPU's flush-to-zero mode is free, but it would flush doubles too.
        doubles = any("f64" in node.op.arg_types for node in self.program.instructions())
        flushes = variant.cpu.is_x86 and not doubles
        self.wave = Wavefront(
            Memories(self.out, self.layout, variant.cpu),
            analysis,
            self.parts,
            flushes,
            () if variant.short else self.layout.fixed,
        )
        out = self.out
        self.shared = {field: out.get(table_slot(out, "shared", field)) for field in Shared if field < Shared.STOP}
        if variant.group:
            self.shared[Shared.COLUMNS] = i64(variant.group)
        self.per_row = out.op("udiv", out.op("add", self.shared[Shared.COLUMNS], self.width - 1), self.width)
        self._batches()
        self.text = _in_float_mode(out, variant.cpu, flushes).module()

    def units(self, rows: int, columns: int) -> int:
        if self.cooperates:
            return rows
        return -(-rows * columns // self.width) if self.variant.packed else rows * -(-columns // self.width)

    def _batches(self) -> None:
        out, batch, units = self.out, self.shared[Shared.BATCH], self.shared[Shared.UNITS]
        out.fall_into(head := out.fresh())
        leave_if_stopped(out)
        first = out.value(
            batch, f"atomicrmw add {table_slot(out, 'shared', Shared.NEXT_UNIT).pointer}, {batch} monotonic"
        )
        out.jump_if(out.op("icmp uge", first, units), LEAVE)
        last = out.math("umin", out.op("add", first, batch), units)
        if self.cooperates:
            out.repeat(first, last, self._group)
        elif self.variant.packed:
            out.repeat(first, last, lambda unit: self._alone(self._enter_packed(unit)))
        else:
            row, number = (out.slot_holding(out.op(op, first, self.per_row)) for op in ("udiv", "urem"))

            def next_in_row(_: V) -> None:
                self._alone(self._enter(out.get(row), out.get(number), i64(0)))
                following = out.op("add", out.get(number), 1)
                ends = out.op("icmp eq", following, self.per_row)
                out.set(number, out.select(ends, i64(0), following))
                out.set(row, out.op("add", out.get(row), out.cast("zext", ends, "i64")))

            out.repeat(first, last, next_in_row)
        out.jump(head)
        out.fall_into(LEAVE)

    def _numbered(self, first: V) -> Parts:
        out = self.out
        lanes = out.op("add", LANE_NUMBERS, out.cast("trunc", first, "i32"))
        return [out.op("add", lanes, part * VECTOR_WIDTH) for part in range(self.parts)]

    def _enter(self, row: V, number: V, held_as: V) -> Parts:
        out, columns = self.out, self.shared[Shared.COLUMNS]
        column = self._numbered(first := out.op("mul", number, self.width))
        first_item = out.op("add", out.op("mul", row, columns), first)
        row, first = (out.cast("trunc", x, "i32") for x in (row, first))
        self.wave.place = Place([row], column, [first], first_item, out.op("mul", held_as, self.parts))
        if self.variant.group and self.variant.group % self.width == 0:
            return [column[0].like("true", "i1")] * self.parts
        return self.wave.combine("icmp ult", column, [out.cast("trunc", columns, "i32")])

    def _enter_packed(self, unit: V) -> Parts:
        out, combine = self.out, self.wave.combine
        rows, columns = ([out.cast("trunc", self.shared[field], "i32")] for field in (Shared.ROWS, Shared.COLUMNS))
        items = self._numbered(first := out.op("mul", unit, self.width))
        exact = combine("fdiv", *([out.cast("uitofp", x, "double") for x in parts] for parts in (items, columns)))
        row = [out.cast("fptoui", x, "i32") for x in exact]
        self.wave.place = Place(row, combine("sub", items, combine("mul", row, columns)), [], first, i64(0))
        return combine("icmp ult", row, rows)

    def _clear(self, shared_by: Scope, copies: V) -> None:
        memories = self.wave.memories
        for memory in self.layout.memories:
            if memory.scope == shared_by:
                size = self.out.op("mul", memories.bytes[memory], copies)
                self.out.call("memset.p0.i64", None, memories.base[memory], V("i8", "0"), size, V("i1", "false"))

    def _alone(self, launched: Parts) -> None:
        """A wavefront that waits for no other."""
        self._clear("item", i64(self.width))
        self.wave.iterations.reset()
        for slots in self.wave.variables.values():
            self.out.set_each(slots, [i32(0)])
        self.out.set_each(self.wave.mask, launched)
        self.wave.launched = launched
        self.wave.block(self.program.body)

    def _group(self, row: V) -> None:
        self._clear("group", i64(1))
        columns = self.variant.group
        if columns > self.width and any(meets(node, self.in_step) for node in self.program.body):
            self._clear("item", self.out.op("mul", self.per_row, self.width))
            group = Group(
                self.wave, -(-columns // self.width), self.in_step, lambda number: self._enter(row, number, number)
            )
            group.run()
            self.frame_bytes = group.frame_bytes
        else:
            self.out.repeat(i64(0), self.per_row, lambda number: self._alone(self._enter(row, number, i64(0))))
