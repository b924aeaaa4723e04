"""Makes each work-item count its iterations, and leave every loop once it has none left.

It cannot leave by itself a loop in which the whole group meets. That ends when such loops alone have used them all.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.builder import Builder
from ilref.ir.counted import Counted, counted, repeated
from ilref.ir.memory import Memory
from ilref.ir.nodes import Instruction, Loop, Node, Operand, makers, rebuilt, walk
from ilref.sim.device import extras
from ilref.sim.device.masks import meets
from ilref.sim.device.report import STOP_CODES
from ilref.sim.device.uniformity import Uniformity

_LEFT, _ROUNDS = Variable("iterations left"), Variable("rounds left")
_GROUP_LEFT = Variable("iterations left for the group")


def with_limit(body: list[Node], word: int, written: Collection[Memory]) -> list[Node]:
    """`word` is the place of `max_iterations` among the host's words."""
    if not any(isinstance(node, Loop) for node in walk(body)):
        return rebuilt(body, lambda node: [] if node.op is extras.SPEND else [node])
    together = set(_loops_of_the_group(body, Uniformity(body, written).parting))
    counter = _Counter(word, makers(body), together)
    counter.block(body)
    return counter.out


def _loops_of_the_group(block: list[Node], parting: set[Node]) -> Iterator[Loop]:
    for node in block:
        if not isinstance(node, Instruction) and node not in parting and meets([node]):
            if isinstance(node, Loop):
                yield node
            for inner in node.blocks():
                yield from _loops_of_the_group(inner, parting)


class _Counter(Builder):
    def __init__(self, word: int, definitions: dict[Operand, Instruction], together: set[Loop]) -> None:
        super().__init__()
        self._definitions, self._together = definitions, together
        (self._most,) = self.emit(extras.WORD, (word,))
        self.assign(_LEFT, self._most)
        self.assign(_GROUP_LEFT, self._most)
        self._open: list[tuple[int, Operand]] = []  # Each loop's line, and what was left when it began.

    def block(self, block: list[Node]) -> None:
        for node in block:
            self.line = node.line
            if isinstance(node, Instruction) and node.op is extras.SPEND:
                self._spend(node.args[0])
            elif isinstance(node, Instruction):
                self.add(node)
            elif isinstance(node, Loop):
                self._open.append((node.line, self.get(_LEFT)))
                budget = _GROUP_LEFT if node in self._together else _LEFT
                if found := counted(node, self._definitions):
                    self._run_ahead(found, budget)
                with self.inside(self.loop().body):
                    self._count(budget)
                    self.block(node.body)
                self._open.pop()
            else:
                branch = self.branch(node.args[0])
                for old, new in zip(node.blocks(), branch.blocks(), strict=True):
                    with self.inside(new):
                        self.block(old)

    def _run_ahead(self, loop: Counted, budget: Variable) -> None:
        """The iterations that are sure to come, and are within the limit, are paid for at once."""
        left = self.get(budget)
        rounds = self.compute("udiv", self.compute("umin", loop.certain(self), left), loop.together)
        self.assign(budget, self.compute("sub", left, count := self.compute("mul", rounds, loop.together)))
        if budget is _GROUP_LEFT:
            self._spend(count)
        self.assign(_ROUNDS, rounds)
        with self.inside(self.loop().body):
            rounds = self.get(_ROUNDS)
            with self.inside(self.branch(self.compute("eq", rounds, 0)).then):
                self.emit(ops.BREAK)
            self.assign(_ROUNDS, self.compute("sub", rounds, 1))
            self.block(repeated(loop.body, loop.together))

    def _count(self, budget: Variable) -> None:
        if budget is _GROUP_LEFT:
            self._spend(1)
        left = self.get(budget)
        with self.inside(self.branch(self.compute("eq", left, 0)).then):
            if budget is _LEFT:
                self._stop()
            self.emit(ops.BREAK)
        self.assign(budget, self.compute("sub", left, 1))

    def _spend(self, count: Operand) -> None:
        """A work-item that has too few left says so, and goes on."""
        left = self.get(_LEFT)
        with self.inside(self.branch(self.compute("ult", left, count)).then):
            self._stop()
        self.assign(_LEFT, self.compute("sub", left, self.compute("umin", left, count)))

    def _stop(self) -> None:
        self.emit(extras.STOP, (STOP_CODES.index("endless-loop"), self._culprit() if self._open else self.line))

    def _culprit(self) -> Operand:
        """The innermost open loop that has used over half of the iterations, or else the outermost."""
        line: Operand = self._open[0][0]
        for inner, left in self._open[1:]:
            line = self.compute("select", self.compute("ule", self.compute("lshr", self._most, 1), left), inner, line)
        return line
