"""Crowds together the work-items of a group that have work to do, as those on the frontier of a graph search.

Where a kernel ends in a branch on what it has loaded, they first only put their columns on a list. Then the group's
first few work-items run the branch in their places, in the same order.
"""

from __future__ import annotations

from dataclasses import replace

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.builder import Builder
from ilref.ir.counted import copied
from ilref.ir.liveness import Liveness
from ilref.ir.nodes import If, Instruction, Loop, Node, Program, instructions, rebuilt, walk
from ilref.sim.native.addresses import ENLIST, LISTED, LISTED_COUNT
from ilref.sim.native.divergence import Divergence
from ilref.sim.native.sharing import reads_constants


def crowded(analysis: Divergence) -> Program | None:
    """Nothing, unless the branch is mostly loops of scattered accesses, which lose nothing by the new order."""
    program, tails = analysis.program, _tails(analysis.program.body)
    while tails and tails[-1].condition not in analysis.from_data:
        tails.pop()
    if not tails or not _is_sparse(tails[-1].then, analysis):
        return None
    lead = [node for block in (program.body, *(tail.then for tail in tails[:-1])) for node in block[:-1]]
    if not _can_repeat(lead) or any(instructions(program.body, ops.BARRIER, ops.SHUFFLE)):
        return None
    new = Builder()
    new.out = _asking(program.body, len(tails))
    new.emit(ops.BARRIER)
    branch = new.branch(new.compute("ult", new.compute("column"), new.emit(LISTED_COUNT)[0]))
    again = copied(lead + tails[-1].then, {}, {})
    branch.then = rebuilt(again, lambda node: [replace(node, op=LISTED) if node.op is ops.COLUMN else node])
    closer = Liveness(program.with_blocks([new.out])).program
    # A load from before the branch that is made again would be warned of for the wrong work-items.
    return closer if _loads(closer.body[-1:]) == _loads(tails[-1].then) else None


def _loads(block: list[Node]) -> int:
    """Those that could be out of range."""
    return sum(not (reads_constants(node) and isinstance(node.args[0], int)) for node in instructions(block, ops.LOAD))


def _tails(block: list[Node]) -> list[If]:
    """The branch that ends the block, the one that ends that, and so on."""
    last = block[-1] if block else None
    return [last, *_tails(last.then)] if isinstance(last, If) and not last.otherwise else []


def _is_sparse(block: list[Node], analysis: Divergence) -> bool:
    loops: list[Node] = [node for node in walk(block) if node in analysis.divergent]
    indexes = [node.args[0] for node in instructions(loops, *ops.ACCESSES) if node.args[0] in analysis.varying]
    return 2 * sum(index in analysis.from_data for index in indexes) >= len(indexes) > 0


def _can_repeat(lead: list[Node]) -> bool:
    return not any(isinstance(node, Loop) for node in walk(lead)) and not any(instructions(lead, *ops.WRITES))


def _asking(block: list[Node], depth: int) -> list[Node]:
    """The way to the branch, with variables of its own."""
    if not depth:
        return [Instruction(ENLIST, (), ())]

    def renamed(node: Instruction) -> list[Node]:
        return [replace(node, attrs=Variable(f"{node.variable.name}?")) if node.op in (ops.GET, ops.SET) else node]

    *lead, tail = block
    assert isinstance(tail, If)
    return [*rebuilt(lead, renamed), tail.with_blocks([_asking(tail.then, depth - 1), []])]
