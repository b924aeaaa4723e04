"""Writes out the loops whose ends follow from constants, so that their indices and branches are known too."""

from __future__ import annotations

from dataclasses import replace

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.evaluate import evaluate
from ilref.ir.expand.simplify import simplify
from ilref.ir.nodes import (
    If,
    Instruction,
    Loop,
    Node,
    Operand,
    Operands,
    Program,
    Value,
    all_constant,
    instructions,
    rebuilt,
)
from ilref.ir.passes.copies import propagate_copies
from ilref.ir.passes.repeats import reuse_repeats
from ilref.ir.rewrite import Rewriter
from ilref.sim.device import extras
from ilref.sim.device.uniformity import jumps_out

# In operations and iterations together. Code that runs once must still be fetched, and compiled.
_LONGEST_LOOP, _MOST_IN_ALL = 1500, 6000
_MOST_TRIED = 4 * _MOST_IN_ALL
# With so many allowed, a loop that is written out never uses half of them, and so is not blamed for another's.
FEWEST_ITERATIONS = 2 * _MOST_IN_ALL + 2

Held = dict[Variable, Operand]


def folded(program: Program) -> Program:
    """Every load that is reached stays, though its result may be of no more use, since it may have to warn."""
    return Rewriter(program, (propagate_copies, simplify, _reuse_arithmetic), fold_branches=True).run()


def _reuse_arithmetic(into: Rewriter, node: Instruction) -> Operands | None:
    return None if node.op is ops.LOAD else reuse_repeats(into, node)


def unrolled(program: Program) -> Program:
    """Each such loop starts with a `spend` of its iterations."""
    if not any(isinstance(node, Loop) for node in program.nodes()):
        return program
    return folded(program.with_blocks([_Unroller().copy(program.body, {})]))


class _Unfit(Exception):
    """The loop that is being written out has to stay a loop."""


class _Unroller:
    def __init__(self) -> None:
        self._names: dict[Operand, Operand] = {}
        self._room, self._tries = _MOST_IN_ALL, _MOST_TRIED
        self._left: int | None = None  # Of the room for the outermost loop that is being written out.

    def copy(self, block: list[Node], held: Held) -> list[Node]:
        out: list[Node] = []
        for node in block:
            if isinstance(node, Instruction):
                out += self._instruction(node, held)
            elif isinstance(node, If):
                out += self._branch(node, held)
            elif isinstance(node, Loop):
                out += self._loop(node, held) if self._left is None else self._written_out(node, held)
            if out and isinstance(out[-1], Instruction) and out[-1].op in ops.JUMPS:
                break
        return out

    def _grow(self) -> None:
        if self._left is not None:
            self._left, self._tries = self._left - 1, self._tries - 1
            if min(self._left, self._tries) < 0:
                raise _Unfit

    def _instruction(self, node: Instruction, held: Held) -> list[Node]:
        args = tuple(self._names.get(arg, arg) for arg in node.args)
        if node.op is ops.GET and node.variable in held:
            self._names[node.results[0]] = held[node.variable]
            return []
        if node.op.is_arithmetic and (constants := all_constant(args)):
            self._names[node.results[0]] = evaluate(node.op.name, constants)
            return []
        results = tuple(Value() for _ in node.results)
        self._names.update(zip(node.results, results, strict=True))
        if node.op in (ops.GET, ops.SET):
            held[node.variable] = (*args, *results)[0]
        else:
            self._grow()
        return [Instruction(node.op, args, results, node.attrs, node.line)]

    def _branch(self, node: If, held: Held) -> list[Node]:
        condition = self._names.get(node.condition, node.condition)
        if isinstance(condition, int):
            return self.copy(node.then if condition else node.otherwise, held)
        if self._left is not None and jumps_out(node):
            raise _Unfit
        branch = node.with_blocks([self.copy(arm, dict(held)) for arm in node.blocks()], (condition,))
        _forget(branch, held)
        return [branch]

    def _loop(self, loop: Loop, held: Held) -> list[Node]:
        self._left = room = min(_LONGEST_LOOP, self._room)
        try:
            out = self._written_out(loop, after := dict(held))
        except _Unfit:
            self._left = None
            _forget(loop, held)
            return [loop.with_blocks([self.copy(loop.body, dict(held))])]
        self._room, self._left = self._room - (room - self._left), None
        held.clear()
        held.update(after)
        return rebuilt(out, lambda node: [replace(node, line=loop.line) if node.op is extras.SPEND else node])

    def _written_out(self, loop: Loop, held: Held) -> list[Node]:
        out: list[Node] = []
        iterations, has_ended = 0, False
        while not has_ended:
            self._grow()
            iterations += 1
            for node in self.copy(loop.body, held):
                if isinstance(node, Instruction) and node.op in ops.JUMPS:
                    has_ended = node.op is ops.BREAK
                elif isinstance(node, Instruction) and node.op is extras.SPEND and isinstance(node.args[0], int):
                    iterations += node.args[0]
                else:
                    out.append(node)
        return [Instruction(extras.SPEND, (iterations,)), *out]


def _forget(node: Node, held: Held) -> None:
    for inner in instructions([node], ops.SET):
        held.pop(inner.variable, None)
