"""Turns a branch with little but arithmetic in it into selects, which no CPU can mispredict.

If both arms store to one place, that becomes one store, which needs no mask.
"""

from __future__ import annotations

from dataclasses import replace

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.nodes import If, Instruction, Node, Operand, Program, instructions
from ilref.ir.template import Recorder
from ilref.sim.native.addresses import ALWAYS, BLENDED, Echo

MOST_OPERATIONS = 12
_SLOW = {"udiv", "urem", "fdiv", "fsqrt"}


def with_selects(program: Program, blends: bool) -> Program:
    """Stores are `BLENDED` only if asked, since no two work-items may have one place.

    A kernel with doubles is left alone, as their halves would be chosen apart.
    """
    if not any(isinstance(node, If) and _is_short(node, blends) for node in program.nodes()):
        return program
    has_doubles = any("f64" in node.op.arg_types for node in program.instructions())
    return program if has_doubles else program.with_blocks([_converted(program.body, blends)])


def _is_short(branch: If, blends: bool) -> bool:
    nodes = [node for node in branch.then + branch.otherwise if isinstance(node, Instruction)]
    if len(nodes) < len(branch.then + branch.otherwise):
        return False
    work = [node for node in nodes if node.op not in (ops.GET, ops.STORE) and not isinstance(node.op, Echo)]
    stores = [sum(1 for _ in instructions(arm, ops.STORE)) for arm in branch.blocks()]
    return len(work) <= MOST_OPERATIONS and all(map(_is_quick, work)) and stores[0] == stores[1] <= blends


def _is_quick(node: Instruction) -> bool:
    return node.op is ops.SET or (node.op.is_arithmetic and node.op.name not in _SLOW)


def _converted(block: list[Node], blends: bool) -> list[Node]:
    out: list[Node] = []
    for node in block:
        if not isinstance(node, Instruction):
            node = node.with_blocks([_converted(inner, blends) for inner in node.blocks()])
        out += (isinstance(node, If) and _is_short(node, blends) and _as_selects(node)) or [node]
    return out


class _Arm:
    """Writes its arithmetic, and holds back the rest."""

    def __init__(self, new: Recorder[None], block: list[Node], taken: Operand) -> None:
        self.held: dict[Variable, Operand] = {}
        self.store: Instruction | None = None
        self.echoes: list[Instruction] = []
        names: dict[Operand, Operand] = {}
        for node in instructions(block):
            args = tuple([names.get(arg, arg) for arg in node.args])
            if node.op is ops.SET:
                self.held[node.variable] = args[0]
            elif node.op is ops.GET and node.variable in self.held:
                names[node.results[0]] = self.held[node.variable]
            elif isinstance(node.op, Echo):
                both = taken if args[0] == ALWAYS else new.compute("both", taken, args[0])
                self.echoes.append(replace(node, args=(both, *args[1:])))
            elif node.op is ops.STORE:
                self.store = replace(node, args=args, attrs=node.access._replace(update=BLENDED))
                if node.access.update != BLENDED:
                    self.echoes.append(Instruction(Echo(node), (taken, args[0], 0)))
            else:
                names[node.results[0]] = new.emit(node.op, args, node.attrs)[0]


def _as_selects(branch: If) -> list[Node] | None:
    new = Recorder[None]()
    new.line, condition = branch.line, branch.condition
    then, otherwise = _Arm(new, branch.then, condition), _Arm(new, branch.otherwise, new.compute("not", condition))
    if (a := then.store) and (b := otherwise.store):
        if (a.args[0], a.attrs) != (b.args[0], b.attrs):
            return None
        words = [new.compute("select", condition, *pair) for pair in zip(a.args[1:], b.args[1:], strict=True)]
        new.add(replace(a, args=(a.args[0], *words)))
    new.out += then.echoes + otherwise.echoes
    for cell in then.held | otherwise.held:
        before = new.get(cell)
        new.assign(cell, new.compute("select", condition, *(arm.held.get(cell, before) for arm in (then, otherwise))))
    return new.out
