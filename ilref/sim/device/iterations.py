"""Makes each work-item count its iterations, and leave every loop once it has none left."""

from __future__ import annotations

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.builder import Builder
from ilref.ir.counted import Counted, counted, repeated
from ilref.ir.nodes import Instruction, Loop, Node, Operand, instructions
from ilref.sim.device import extras
from ilref.sim.device.report import STOP_CODES

_LEFT, _ROUNDS = Variable("iterations left"), Variable("rounds left")


def with_limit(body: list[Node], word: int) -> list[Node]:
    """`word` is the place of `max_iterations` among the host's words."""
    counter = _Counter(word, {result: node for node in instructions(body) for result in node.results})
    counter.block(body)
    return counter.out


class _Counter(Builder):
    def __init__(self, word: int, definitions: dict[Operand, Instruction]) -> None:
        super().__init__()
        self._definitions = definitions
        (self._most,) = self.emit(extras.WORD, (word,))
        self.assign(_LEFT, self._most)
        self._open: list[tuple[int, Operand]] = []  # Each loop's line, and what was left when it began.

    def block(self, block: list[Node]) -> None:
        for node in block:
            self.line = node.line
            if isinstance(node, Instruction):
                self.add(node)
            elif isinstance(node, Loop):
                self._open.append((node.line, self.get(_LEFT)))
                if found := counted(node, self._definitions):
                    self._run_ahead(found)
                with self.inside(self.loop().body):
                    self._count()
                    self.block(node.body)
                self._open.pop()
            else:
                branch = self.branch(node.args[0])
                for old, new in zip(node.blocks(), branch.blocks(), strict=True):
                    with self.inside(new):
                        self.block(old)

    def _run_ahead(self, loop: Counted) -> None:
        """The iterations that are sure to come, and are within the limit, are paid for at once."""
        left = self.get(_LEFT)
        rounds = self.compute("udiv", self.compute("umin", loop.certain(self), left), loop.together)
        self.assign(_LEFT, self.compute("sub", left, self.compute("mul", rounds, loop.together)))
        self.assign(_ROUNDS, rounds)
        with self.inside(self.loop().body):
            rounds = self.get(_ROUNDS)
            with self.inside(self.branch(self.compute("eq", rounds, 0)).then):
                self.emit(ops.BREAK)
            self.assign(_ROUNDS, self.compute("sub", rounds, 1))
            self.out += repeated(loop.body, loop.together)

    def _count(self) -> None:
        left = self.get(_LEFT)
        with self.inside(self.branch(self.compute("eq", left, 0)).then):
            self.emit(extras.STOP, (STOP_CODES.index("endless-loop"), self._culprit()))
            self.emit(ops.BREAK)
        self.assign(_LEFT, self.compute("sub", left, 1))

    def _culprit(self) -> Operand:
        """The innermost open loop that has used over half of the iterations, or else the outermost."""
        line: Operand = self._open[0][0]
        for inner, left in self._open[1:]:
            line = self.compute("select", self.compute("ule", self.compute("lshr", self._most, 1), left), inner, line)
        return line
