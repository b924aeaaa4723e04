"""Makes the whole group reach every point at which its work-items meet, as OpenCL demands.

Where they may part ways around such a point, all of them go every way, and a variable says which are active. A loop
then goes on until none is. That is how the chip does it, so a missed barrier is seen, and does not hang.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import count, groupby

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.builder import Builder
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Value, instructions, is_cheap, last_uses
from ilref.sim.device import extras
from ilref.sim.device.report import STOP_CODES
from ilref.sim.device.uniformity import jumps_out

_MEETINGS = (ops.BARRIER, ops.SHUFFLE, extras.WAIT, extras.ANY, extras.IN_TURN)
_ACTIVE = Variable("active")


def meets(block: list[Node]) -> bool:
    return any(instructions(block, *_MEETINGS))


def with_masks(body: list[Node], parting: set[Node]) -> list[Node]:
    masker = _Masker(parting, any(instructions(body, ops.SHUFFLE)))
    masker.together(body)
    return masker.out


def with_fences(block: list[Node], in_meeting_loop: bool = False) -> list[Node]:
    """Waits on both sides of each edge that the whole group takes between meetings.

    Without that, an optimiser may merge such an edge with a branch at which work-items part, and PoCL then sends them
    all the way of the first. It may also join two such branches across a wait, unless their conditions are hidden.
    """
    out: list[Node] = []
    for node in block:
        wait = Instruction(extras.WAIT, line=node.line)
        if isinstance(node, If):
            out.append(hidden := Instruction(extras.HIDDEN, node.args, (Value(),), line=node.line))
            node = node.with_blocks(node.blocks(), hidden.results)
        if isinstance(node, Instruction) or not (meets([node]) or (in_meeting_loop and jumps_out(node))):
            out.append(node)
            continue
        blocks = [with_fences(inner, in_meeting_loop or isinstance(node, Loop)) for inner in node.blocks()]
        ended = [inner if not inner or _is_jump(inner[-1]) else [*inner, wait] for inner in blocks]
        out += [wait, node.with_blocks(ended), wait]
    return out


def _is_jump(node: Node) -> bool:
    return isinstance(node, Instruction) and node.op in ops.JUMPS


class _Masker(Builder):
    def __init__(self, parting: set[Node], shuffles: bool) -> None:
        super().__init__()
        self._parting, self._shuffles, self._numbers = parting, shuffles, count()
        self._looping: list[Variable] = []  # For each open loop, whether the work-item is still in it.

    def _variable(self) -> Variable:
        return Variable(f"held {next(self._numbers)}")

    def together(self, block: list[Node]) -> None:
        """Where every work-item is active."""
        for node in block:
            if isinstance(node, Instruction) or not meets([node]):
                self.out.append(node)
            elif node in self._parting:
                self.assign(_ACTIVE, 1)
                self._masked([node])
            else:
                self.out.append(copy := node.with_blocks([[] for _ in node.blocks()]))
                for old, new in zip(node.blocks(), copy.blocks(), strict=True):
                    with self.inside(new):
                        self.together(old)

    def _is_for_all(self, node: Node) -> bool:
        """A neighbour may want a value of an idle work-item, so with shuffles all of them compute."""
        if self._shuffles and isinstance(node, Instruction) and _only_computes(node):
            return True
        return meets([node]) or jumps_out(node)

    def _masked(self, block: list[Node]) -> None:
        last_use, end = last_uses(block), 0
        for is_for_all, group in groupby(block, self._is_for_all):
            nodes = list(group)
            end += len(nodes)
            if not is_for_all:
                self._stretch(nodes, last_use, end)
            for node in nodes if is_for_all else ():
                self.line = node.line
                if isinstance(node, If):
                    self._branch(node)
                elif isinstance(node, Loop):
                    self._loop(node)
                elif isinstance(node, Instruction):
                    self._instruction(node)

    def _stretch(self, nodes: list[Node], last_use: dict[Operand, int], end: int) -> None:
        """Only active work-items run these. The values that are used from `end` on leave in variables."""
        made = [
            (node, x) for node in nodes if isinstance(node, Instruction) for x in node.results if last_use[x] >= end
        ]
        renamed = {value: Value() for _, value in made}
        held: list[list[Variable]] = []
        with self.inside(self.branch(self._is_set(self.get(_ACTIVE))).then):
            self.out += _renamed(nodes, renamed)
            for node, value in made:
                words = self._words(renamed[value], node.op.result_type)
                held.append([self._variable() for _ in words])
                for variable, word in zip(held[-1], words, strict=True):
                    self.assign(variable, word)
        for (node, value), variables in zip(made, held, strict=True):
            words = [self.get(variable) for variable in variables]
            name = {"f64": "pack", "bool": "ne"}.get(node.op.result_type, "or")
            self.add(Instruction(ops.operation(name), (*words, 0)[:2], (value,), None, node.line))

    def _words(self, value: Operand, kind: str) -> list[Operand]:
        if kind == "f64":
            return [self.compute("low", value), self.compute("high", value)]
        return [self.compute("select", value, 1, 0) if kind == "bool" else value]

    def _is_set(self, flag: Operand) -> Operand:
        return self.compute("ne", flag, 0)

    def _branch(self, node: If) -> None:
        before = self.get(_ACTIVE)
        self.assign(_ACTIVE, self.compute("select", node.condition, before, 0))
        self._masked(node.then)
        after_then = self.get(_ACTIVE)
        self.assign(_ACTIVE, self.compute("select", node.condition, 0, before))
        self._masked(node.otherwise)
        self.assign(_ACTIVE, self.compute("or", self.get(_ACTIVE), after_then))

    def _loop(self, node: Loop) -> None:
        self._looping.append(looping := self._variable())
        self.assign(looping, before := self.get(_ACTIVE))
        with self.inside(self.loop().body):
            self.assign(_ACTIVE, active := self.get(looping))
            with self.inside(self.branch(self.compute("not", *self.emit(extras.ANY, (active,)))).then):
                self.emit(ops.BREAK)
            self._masked(node.body)
        self.assign(_ACTIVE, before)
        self._looping.pop()

    def _instruction(self, node: Instruction) -> None:
        if node.op is ops.BREAK:
            self.assign(self._looping[-1], self.compute("xor", self.get(self._looping[-1]), self.get(_ACTIVE)))
        if node.op in ops.JUMPS:
            self.assign(_ACTIVE, 0)
        elif node.op is ops.BARRIER:
            active = self.get(_ACTIVE)
            misses = self.compute("both", *self.emit(extras.ANY, (active,)), self.compute("eq", active, 0))
            with self.inside(self.branch(misses).then):
                self.emit(extras.STOP, (STOP_CODES.index("missed-barrier"), node.line))
        elif node.op is extras.IN_TURN:
            self.add(replace(node, args=(*node.args[:-1], self.get(_ACTIVE))))
        else:
            self.add(node)


def _only_computes(node: Instruction) -> bool:
    return node.op is ops.GET or is_cheap(node)


def _renamed(block: list[Node], names: dict[Value, Value]) -> list[Node]:
    out: list[Node] = []
    for node in block:
        args = tuple(names.get(arg, arg) if isinstance(arg, Value) else arg for arg in node.args)
        if isinstance(node, Instruction):
            out.append(replace(node, args=args, results=tuple(names.get(value, value) for value in node.results)))
        else:
            out.append(node.with_blocks([_renamed(inner, names) for inner in node.blocks()], args))
    return out
