"""The values of the wavefront that is being written, and the arithmetic that makes one from others."""

from __future__ import annotations

from collections.abc import Container, Mapping
from copy import copy
from functools import partial

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.bits import SIGN
from ilref.ir.flushed import flushed_values
from ilref.ir.nodes import Instruction, Operand, Program
from ilref.llvm.arithmetic import SCALING, compute, constant, flushed
from ilref.llvm.vectors import VectorWriter
from ilref.llvm.writer import SCALARS, V
from ilref.sim.native.doubles import loads_of_doubles
from ilref.sim.native.floats import kept_as_floats
from ilref.sim.native.repeats import Routine

_LEAST_NORMAL, _ONE = 0x00800000, 0x3F800000
_COMPARISONS = {"feq", "fne", "flt", "fle"}
_TO_INTEGERS = {"f32_to_i32", "f32_to_u32"}  # A denormal gives 0 anyway.
Parts = list[V]  # One scalar if the value is uniform, else a vector for each part of the wavefront.


class Values(dict[Operand, Parts]):
    def __init__(
        self,
        out: VectorWriter,
        program: Program,
        varying: Container[Operand | Variable],
        parts: int,
        cpu_flushes: bool,
        given: Mapping[Operand, Parts] = {},
    ) -> None:
        super().__init__(given)
        self.out, self.parts, self._varying, self._cpu_flushes = out, parts, varying, cpu_flushes
        self.invariant: set[Operand] = set()  # Worked out once, at the start of the function.
        self.doubles = loads_of_doubles(program)  # Each holds the double that it is half of.
        self.floats = kept_as_floats(program)
        self._flushed = flushed_values(program, given)
        self._unknowable = {
            result
            for node in program.instructions()
            if node.op.name in SCALING or (node.op is ops.LOAD and node.access.memory.scope == "launch")
            for result in node.results
        } | {*given}

    def for_one_lane(self, varying: Container[Operand | Variable] = ()) -> Values:
        """With nothing in it yet. All that it makes are scalars, but for `varying`, which are single vectors."""
        alone = copy(self)
        alone.clear()
        alone.parts, alone._varying, alone.invariant = 1, varying, set()
        return alone

    def is_invariant(self, value: Operand) -> bool:
        return isinstance(value, int) or value in self.invariant

    def of(self, value: Operand, kind: str = "u32") -> Parts:
        if isinstance(value, int):
            return [constant(value, kind)]
        if kind == "bool":
            return [x if x.lanes or x.element == "i1" else self.out.truth(x) for x in self[value]]
        if kind == "f32" and value not in self._flushed:
            return [flushed(self.out, part) for part in self[value]]
        return [self.out.cast("bitcast", part, SCALARS[kind]) for part in self[value]]

    def each(self, value: Operand, kind: str = "u32") -> Parts:
        """One for each part, though it may be a scalar."""
        return (self.of(value, kind) * self.parts)[: self.parts]

    def across(self, extreme: str, value: Operand, masks: Parts) -> V:
        """The "umin" or "umax" of the active lanes, of which there are some."""
        if not (parts := self.of(value))[0].lanes:
            return parts[0]
        active = zip(masks, parts, strict=True)
        return self.out.across(extreme, [self.out.select(mask, part, -(extreme == "umin")) for mask, part in active])

    def compute(self, node: Instruction) -> None:
        out, kinds, (result,) = self.out, node.op.arg_types, node.results
        if node.op.name == "pack" and node.args[0] in self.doubles:
            self[result] = self[node.args[0]]
            return
        if node.op.name == "part":
            whole, position, count = node.args
            assert isinstance(position, int) and isinstance(count, int)
            self[result] = self[whole][position * (each := len(self[whole]) // count) :][:each]
            return
        if self._cpu_flushes and node.op.name in SCALING:
            args = self._for_the_cpu_to_flush(node)
        elif self._cpu_flushes and node.op.name in _COMPARISONS:
            args = [self._compared(arg) for arg in node.args]
        elif node.op.name in _TO_INTEGERS:
            args = [self._unflushed(node.args[0])]
        else:
            args = [self.of(arg, kind) for arg, kind in zip(node.args, kinds, strict=True)]
        if result in self._varying:
            args = [self._as_vectors(arg) for arg in args]
        if isinstance(node.op, Routine):
            self[result] = self._called(node.op, args)
            return
        found = (compute(out, node.op.name, list(part), self._cpu_flushes) for part in zip(*args, strict=True))
        self[result] = [out.mask(part) if part.element == "i1" and part.lanes else part for part in found]
        if node.op.name in ("low", "high"):
            out.halves.update((half, (whole, node.op.name)) for half, whole in zip(self[result], args[0], strict=True))

    def _called(self, routine: Routine, args: list[Parts]) -> Parts:
        """Gives each result in turn. All parts go together, to fill each other's waits, unless it is rare."""
        body = partial(self._routine, routine)
        if not routine.is_rare:
            return self.out.through(routine, [part for arg in args for part in arg], body)
        by_part = [self.out.through(routine, list(part), body) for part in zip(*args, strict=True)]
        return [part for result in zip(*by_part, strict=True) for part in result]

    def _routine(self, routine: Routine, out: VectorWriter, args: list[V]) -> list[V]:
        steps, parts = list(routine.body.instructions()), len(args) // len(routine.parameters)
        varying = {node.results[0] for node in steps if args[0].lanes}
        given: dict[Operand, Parts] = {value: args[k * parts :][:parts] for k, value in enumerate(routine.parameters)}
        inner = Values(out, routine.body, varying, parts, self._cpu_flushes, given)
        for node in steps:
            inner.compute(node)
        return [part for result in routine.outputs for part in inner[result]]

    def _as_vectors(self, parts: Parts) -> Parts:
        if parts[0].lanes:
            return parts
        return [(self.out.mask if parts[0].element == "i1" else self.out.spread)(parts[0])] * self.parts

    def _for_the_cpu_to_flush(self, node: Instruction) -> list[Parts]:
        """LLVM knows nothing of flushing, so it must not work out a result itself, or drop `* 1.0` from a denormal.

        A fence hides a value from it. That costs a copy, so one that it may know is left if the others are flushed,
        and so is a harmless constant beside one that it cannot know.
        """
        args = []
        known = [k for k, arg in enumerate(node.args) if not (self.is_invariant(arg) or arg in self._unknowable)]
        others = node.args[: known[0]] + node.args[known[0] + 1 :] if known else ()
        fenced = known[all(self.is_invariant(arg) or arg in self._flushed for arg in others) :]

        hidden = not self._unknowable.isdisjoint(node.args[:2])
        for k, arg in enumerate(node.args):
            if isinstance(arg, int) and arg & ~SIGN > _LEAST_NORMAL and arg & ~SIGN != _ONE and not known and hidden:
                args.append(self.of(arg, "f32"))
            elif self.is_invariant(arg):
                args.append([self._fenced_once(arg)])
            else:
                args.append(self._fenced(arg) if k in fenced else self._unflushed(arg))
        return args

    def _compared(self, value: Operand) -> Parts:
        """The CPU takes a denormal for zero here too."""
        return self.of(value, "f32") if self.is_invariant(value) or value in self._flushed else self._fenced(value)

    def _unflushed(self, value: Operand) -> Parts:
        parts = self.of(value) if isinstance(value, int) else self[value]
        return [self.out.cast("bitcast", part, "float") for part in parts]

    def _fenced(self, value: Operand) -> Parts:
        return [self.out.math("arithmetic.fence", part) for part in self._unflushed(value)]

    def _fenced_once(self, value: Operand) -> V:
        return self.out.once(("fenced", value), lambda: self.out.math("arithmetic.fence", self.of(value, "f32")[0]))
