"""Generates the code of one wavefront: a few vectors of work-items, with divergence as a mask."""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Neighbour, Variable
from ilref.ir.bits import ALL_ONES
from ilref.ir.flushed import flushed_values
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, walk
from ilref.llvm.arithmetic import SCALING, compute, constant, flushed
from ilref.llvm.writer import SCALARS, VECTOR_WIDTH, Slot, V, Writer, i64
from ilref.sim.native.divergence import Divergence
from ilref.sim.native.iterations import Iterations, stop
from ilref.sim.native.lane_by_lane import MOST_LANES
from ilref.sim.native.memory import Lanes, Memories
from ilref.sim.native.patterns import Pattern, from_data, patterns
from ilref.sim.native.runs import Index

MASK = V("i1", "zeroinitializer", VECTOR_WIDTH)
Parts = list[V]  # One scalar if the value is uniform, else a vector for each part of the wavefront.


class Place(NamedTuple):
    row: Parts
    column: Parts
    first_column: Parts
    first_item: V
    first_vector: V


class Exits(NamedTuple):
    """Where `break` and `continue` go, if all active work-items take them together; else where the latter wait."""

    labels: dict[ops.Operation, str]
    continued: list[Slot]


def escapes(block: list[Node], *jumps: ops.Operation) -> bool:
    """Whether the block has one of these jumps for the loop around it."""
    return any(
        escapes(node.then + node.otherwise, *jumps)
        if isinstance(node, If)
        else isinstance(node, Instruction) and node.op in jumps
        for node in block
    )


class Wavefront:
    def __init__(
        self, memories: Memories, analysis: Divergence, parts: int, cpu_flushes: bool, certain: Container[Instruction]
    ) -> None:
        """`certain` has the loads that are known to be in range and never to change."""
        self.out: Writer = memories.out
        self.memories, self.analysis, self.parts, self.cpu_flushes = memories, analysis, parts, cpu_flushes
        self.flushed = flushed_values(analysis.program)
        self.patterns, self.certain = patterns(analysis.program, analysis.varying), certain
        self.from_data = from_data(analysis.program, analysis.varying)
        self.invariant: set[Operand] = set()  # Worked out once, at the start of the function.
        self._fenced_invariants: dict[Operand, Parts] = {}
        self._unknowable = {
            result
            for node in analysis.program.instructions()
            if node.op.name in SCALING or (node.op is ops.LOAD and node.access.memory.scope != "item")
            for result in node.results
        }
        self.values: dict[Operand, Parts] = {}
        self.mask = [self.out.slot(MASK) for _ in range(parts)]
        cells = dict.fromkeys(n.attrs for n in analysis.program.instructions() if isinstance(n.attrs, Variable))
        self.variables = {cell: [self.out.slot(shape) for shape in self.shapes(cell, "i32")] for cell in cells}
        loops = [node for node in walk(analysis.program.body) if isinstance(node, Loop)]
        self.iterations = Iterations(self.out, parts if len(loops) > 1 and analysis.partial else 0)
        self.place: Place
        self.launched: Parts
        self.exits = Exits({}, [])
        self.when_idle = ""  # Where to go when no work-item is left active.

    def shapes(self, value: Operand | Variable, element: str) -> Parts:
        return [V(element, "", VECTOR_WIDTH)] * self.parts if value in self.analysis.varying else [V(element, "")]

    def is_invariant(self, value: Operand) -> bool:
        return isinstance(value, int) or value in self.invariant

    def get(self, slots: list[Slot]) -> Parts:
        return [self.out.get(slot) for slot in slots]

    def combine(self, op: str, a: Parts, b: Parts) -> Parts:
        return [self.out.op(op, x, y) for x, y in zip(a, b * len(a), strict=False)]

    def operand(self, value: Operand, kind: str = "u32") -> Parts:
        out, element = self.out, SCALARS[kind]
        if isinstance(value, int):
            return [constant(value, kind)]
        if kind == "f32" and value not in self.flushed:
            return [flushed(out, part) for part in self.values[value]]
        return [out.cast("bitcast", part, element) for part in self.values[value]]

    def block(self, block: list[Node]) -> None:
        for node in block:
            if isinstance(node, If):
                (self._divergent_if if node.condition in self.analysis.varying else self._uniform_if)(node)
            elif isinstance(node, Loop):
                self._loop(node)
            elif not isinstance(node, Instruction):
                raise TypeError("the primitive tier has no switch")
            elif node.op.is_arithmetic and all(map(self.is_invariant, node.args)):
                with self.out.at_entry():
                    self._primitive(node)
                self.invariant.update(node.results)
            elif node.op.is_arithmetic:
                self._primitive(node)
            elif node.op in ops.JUMPS:
                self._jump(node.op)
            elif node.op in ops.ACCESSES:
                self._access(node)
            elif node.op is ops.BARRIER:
                self._barrier(node)
            else:
                self._move(node)

    def _primitive(self, node: Instruction) -> None:
        out, kinds = self.out, node.op.arg_types
        if self.cpu_flushes and node.op.name in SCALING:
            args = self._for_the_cpu_to_flush(node)
        else:
            args = [self.operand(arg, kind) for arg, kind in zip(node.args, kinds, strict=True)]
        if node.results[0] in self.analysis.varying:
            args = [arg if arg[0].lanes else [out.splat(arg[0])] * self.parts for arg in args]
        self.values[node.results[0]] = [
            compute(out, node.op.name, list(part), self.cpu_flushes) for part in zip(*args, strict=True)
        ]

    def _for_the_cpu_to_flush(self, node: Instruction) -> list[Parts]:
        """LLVM knows nothing of flushing, so it must not work out a result itself, or drop `* 1.0` from a denormal.

        A fence hides a value from it. That costs a copy, so it is used only where LLVM may know every operand.
        """
        out, args = self.out, []
        known = [not (self.is_invariant(arg) or arg in self._unknowable) for arg in node.args]
        fenced = all(known)
        known[-1] &= not fenced
        for k, arg in enumerate(node.args):
            if not self.is_invariant(arg):
                alone = not any(known[:k] + known[k + 1 :])
                args.append([out.cast("bitcast", x, "float") for x in self.operand(arg, "u32" if alone else "f32")])
                continue
            if arg not in self._fenced_invariants:
                with out.at_entry():
                    self._fenced_invariants[arg] = [out.math("arithmetic.fence", self.operand(arg, "f32")[0])]
            args.append(self._fenced_invariants[arg])
        if fenced:
            args[-1] = [out.math("arithmetic.fence", part) for part in args[-1]]
        return args

    def _move(self, node: Instruction) -> None:
        out = self.out
        if node.op is ops.SET:
            slots, new = self.variables[node.variable], self.operand(node.args[0])
            if node in self.analysis.masked:
                triples = zip(self.get(self.mask), new * self.parts, self.get(slots), strict=False)
                new = [out.select(mask, out.splat(value), old) for mask, value, old in triples]
            self.out.set_each(slots, new)
        elif node.op is ops.GET:
            self.values[node.results[0]] = self.get(self.variables[node.variable])
        elif node.op is ops.SHUFFLE:
            picks = [lane ^ node.having(Neighbour).flip for lane in range(VECTOR_WIDTH)]
            self.values[node.results[0]] = [
                out.shuffle(x, None, picks) if x.lanes else x for x in self.operand(node.args[0])
            ]
        else:
            self.values[node.results[0]] = getattr(self.place, node.op.name)

    def _access(self, node: Instruction) -> None:
        out, memories, (*_, item, vector) = self.out, self.memories, self.place
        index, *data = ((self.operand(arg) * self.parts)[: self.parts] for arg in node.args)
        masks, step = self.get(self.mask), self.analysis.steps.get(node)
        if node in self.certain:
            with out.at_entry():
                results = [memories.read(memories.target(node.access), index[0])]
            self.invariant.update(node.results)
        elif node.op is ops.LOAD and node.results[0] not in self.analysis.varying:
            results = [memories.load_uniform(node, index[0], Lanes(masks, item, vector))]
        else:
            results = []
            for k in range(0, self.parts, MOST_LANES // VECTOR_WIDTH):
                some = range(self.parts)[k : k + MOST_LANES // VECTOR_WIDTH]
                if step is None:
                    pattern, from_ids = self.patterns.get(node.args[0]), node.args[0] not in self.from_data
                    given = Index([index[part] for part in some], pattern, from_ids=from_ids)
                else:
                    given = Index(
                        [out.op("add", index[0], k * VECTOR_WIDTH * step & ALL_ONES)], Pattern(step), exact=True
                    )
                lanes = Lanes(
                    [masks[part] for part in some], out.op("add", item, k * VECTOR_WIDTH), out.op("add", vector, k)
                )
                results += memories.access(node, given, [[arg[part] for arg in data] for part in some], lanes)
        self.values.update(zip(node.results, map(list, zip(*results, strict=True)), strict=True))

    def _barrier(self, node: Instruction) -> None:
        """Reached only if the wavefront is the whole group."""
        with self.out.only_if(self.out.any(*(active := self.get(self.mask)))):
            self.stop_if_missing(node, self.combine("xor", self.launched, active))

    def stop_if_missing(self, barrier: Instruction, missing: Parts) -> None:
        out = self.out
        with out.only_if(out.any(*missing), rare=True):
            lane = out.first(out.bits(out.joined(missing)))
            stop(out, "missed-barrier", i64(barrier.line), out.op("add", self.place.first_item, lane))

    def _jump(self, op: ops.Operation) -> None:
        if not self.exits.labels:
            if op is ops.CONTINUE:
                self.out.set_each(
                    self.exits.continued, self.combine("or", self.get(self.exits.continued), self.get(self.mask))
                )
            self.out.set_each(self.mask, [MASK])
        self.out.jump(self.exits.labels.get(op, self.when_idle))

    def _uniform_if(self, node: If) -> None:
        done = self.out.fresh()
        with self.out.only_if(self.operand(node.condition, "bool")[0]):
            self.block(node.then)
            self.out.jump(done)
        self.block(node.otherwise)
        self.out.fall_into(done)

    def under(self, masks: Parts, block: list[Node]) -> Parts:
        """Runs a block for these work-items, if there are any, and gives those that reach its end."""
        if not block:
            return masks
        if len(block) == 1 and isinstance(block[0], Instruction) and block[0].op is ops.BREAK:
            return [MASK] * self.parts
        outer, self.when_idle = self.when_idle, self.out.fresh()
        self.out.set_each(self.mask, masks)
        self.out.jump_if(self.out.any(*masks), self.when_idle, when=False)
        self.block(block)
        self.out.fall_into(self.when_idle)
        self.when_idle = outer
        return self.get(self.mask)

    def _divergent_if(self, node: If) -> None:
        before, test = self.get(self.mask), self.operand(node.condition, "bool")
        taken, rest = (self.combine("and", before, x) for x in (test, self.combine("xor", test, [V("i1", "true")])))
        after_then, after_otherwise = self.under(taken, node.then), self.under(rest, node.otherwise)
        if escapes([node], *ops.JUMPS):
            self.out.set_each(self.mask, after := self.combine("or", after_then, after_otherwise))
            self.out.jump_if(self.out.any(*after), self.when_idle, when=False)
        else:
            self.out.set_each(self.mask, before)

    def _loop(self, node: Loop) -> None:
        out, outer, before = self.out, (self.exits, self.when_idle), self.get(self.mask)
        head, latch, done = out.fresh(), out.fresh(), out.fresh()
        divergent, start = node in self.analysis.divergent, out.get(self.iterations.trips)
        continued = [out.slot(MASK) for _ in self.mask] if divergent and escapes(node.body, ops.CONTINUE) else []
        self.exits = Exits({} if divergent else {ops.BREAK: done, ops.CONTINUE: head}, continued)
        self.when_idle = latch if continued else done
        self.iterations.open_loops.append((node.line, lambda: start))
        out.fall_into(head)
        self.out.set_each(continued, [MASK])
        self.iterations.count(self.get(self.mask), node in self.analysis.partial, self.place.first_item)
        self.block(node.body)
        out.fall_into(latch)
        if continued:
            self.out.set_each(self.mask, active := self.combine("or", self.get(self.mask), self.get(continued)))
            out.jump_if(out.any(*active), done, when=False)
        out.jump(head)
        out.fall_into(done)
        self.out.set_each(self.mask, before)
        self.iterations.open_loops.pop()
        self.exits, self.when_idle = outer
