"""Generates the code of a group whose wavefronts meet at barriers.

Each stretch between barriers is a loop over the wavefronts. What a wavefront carries to the next stretch, its mask
included, waits in its frame.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable
from functools import partial
from itertools import groupby

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.memory import Memory
from ilref.ir.nodes import If, Instruction, Loop, Node, instructions, walk
from ilref.llvm.writer import VECTOR_WIDTH, Slot, V, i32, i64
from ilref.sim.native.layout import Own
from ilref.sim.native.memory import table_slot
from ilref.sim.native.wavefront import MASK, Exits, Parts, Wavefront, escapes

_ACTIVE, _LAUNCHED = "active", "launched"


def meets(node: Node, in_step: Container[Memory]) -> bool:
    """Whether every wavefront must get this far before any goes on.

    Wavefronts that are narrower than the hardware's must take each write to the memories `in_step` together.
    """
    waits = instructions([node], ops.BARRIER, *ops.WRITES)
    return any(inner.op is ops.BARRIER or inner.access.memory in in_step for inner in waits)


class Group:
    def __init__(
        self, wavefront: Wavefront, wavefronts: int, in_step: Container[Memory], enter: Callable[[V], Parts]
    ) -> None:
        """`enter` makes a wavefront the current one, and gives its work-items."""
        self.wave, self.out, self.wavefronts, self.enter = wavefront, wavefront.out, wavefronts, enter
        self.in_step, self.frame_bytes = in_step, 0
        self._places: dict[Hashable, list[tuple[int, V]]] = {}
        self._number: V
        self._loop: Loop | None = None
        self._last_user = {arg: node for node in walk(wavefront.analysis.program.body) for arg in node.args}
        with self.out.at_entry():
            self._frames = self.out.get(table_slot(self.out, "own", Own.FRAMES, "ptr"))

    def run(self) -> None:
        def begin(launched: Parts) -> None:
            self._save(_LAUNCHED, launched)
            self._save(_ACTIVE, launched)
            self.wave.iterations.reset()
            self._save("iterations", self.wave.get(self.wave.iterations.slots()))
            for cell, slots in self.wave.variables.items():
                framed = self._slots(cell, [slot.shape for slot in slots])
                self.out.set_each(framed if cell in self.wave.analysis.read_first else [], [i32(0)])

        self._each(begin)
        self._block(self.wave.analysis.program.body)

    def _each(self, body: Callable[[Parts], object]) -> None:
        def turn(number: V) -> None:
            self._number = number
            body(self.enter(number))

        self.out.repeat(i64(0), i64(self.wavefronts), turn)

    def _slots(self, key: Hashable, shapes: Parts | None = None) -> list[Slot]:
        if key not in self._places:
            self._places[key] = []
            for shape in shapes or [MASK] * self.wave.parts:
                self._places[key].append((self.frame_bytes, shape))
                self.frame_bytes += -(-self.wavefronts * self._bytes(shape) // 64) * 64
        out = self.out
        return [
            Slot(out.offset(out.offset(self._frames, start), out.op("mul", self._number, self._bytes(shape))), shape)
            for start, shape in self._places[key]
        ]

    @staticmethod
    def _bytes(shape: V) -> int:
        return 8 if shape.element == "i1" or not shape.lanes else VECTOR_WIDTH * (8 if shape.element == "double" else 4)

    def _save(self, key: Hashable, values: Parts) -> None:
        self.out.set_each(self._slots(key, values), values)

    def _saved(self, key: Hashable) -> Parts:
        return self.wave.get(self._slots(key))

    def _block(self, block: list[Node]) -> None:
        everyone = block is self.wave.analysis.program.body  # Outside all blocks, nobody is idle.
        for meeting, nodes in [(key, list(run)) for key, run in groupby(block, partial(meets, in_step=self.in_step))]:
            if not meeting:
                self._each(partial(self._stretch, nodes, everyone))
            for node in nodes if meeting else ():
                if isinstance(node, If):
                    self._if(node)
                elif isinstance(node, Loop):
                    self._repeat(node)
                elif isinstance(node, Instruction) and node.op is ops.BARRIER:
                    if not everyone:
                        self._barrier(node)
                else:
                    self._each(partial(self._stretch, [node], everyone))

    def _stretch(self, block: list[Node], everyone: bool, launched: Parts) -> None:
        wave, nodes = self.wave, list(walk(block))
        inside, instructions = set(nodes), [node for node in nodes if isinstance(node, Instruction)]
        made = {result for node in instructions for result in node.results}
        cells: dict[Hashable, list[Slot]] = {
            node.attrs: wave.variables[node.attrs] for node in instructions if isinstance(node.attrs, Variable)
        }
        changed: dict[Hashable, list[Slot]] = {
            node.attrs: cells[node.attrs] for node in instructions if node.op is ops.SET
        }
        if any(isinstance(node, Loop) for node in nodes):
            cells["iterations"] = changed["iterations"] = wave.iterations.slots()
        with self.out.only_if(self.out.any(*(active := launched if everyone else self._saved(_ACTIVE)))):
            for value in dict.fromkeys(arg for node in nodes for arg in node.args):
                if value not in made and not wave.is_invariant(value):
                    wave.values[value] = self._saved(value)
            for cell, slots in cells.items():
                self.out.set_each(slots, self._saved(cell))
            self.out.set_each(wave.mask, active)
            wave.exits, wave.when_idle = Exits({}, self._slots((self._loop, "continued"))), self.out.fresh()
            for node in block:
                wave.block([node])
                for result in node.results if isinstance(node, Instruction) else ():
                    if self._last_user.get(result, node) not in inside and not wave.is_invariant(result):
                        self._save(result, wave.values[result])
            self.out.fall_into(wave.when_idle)
            for cell, slots in (changed | ({_ACTIVE: wave.mask} if escapes(block, *ops.JUMPS) else {})).items():
                self._save(cell, wave.get(slots))

    def _anyone(self, masks: Callable[[], Parts]) -> V:
        out, found = self.out, self.out.slot_holding(V("i1", "false"))
        self._each(lambda _: out.set(found, out.op("or", out.get(found), out.any(*masks()))))
        return out.get(found)

    def _missing(self) -> Parts:
        return self.wave.combine("xor", self._saved(_LAUNCHED), self._saved(_ACTIVE))

    def _barrier(self, node: Instruction) -> None:
        out = self.out

        with (
            out.only_if(self._anyone(self._missing), rare=True),
            out.only_if(self._anyone(partial(self._saved, _ACTIVE))),
        ):
            self._each(lambda _: self.wave.stop_if_missing(node, self._missing()))

    def _if(self, node: If) -> None:
        combine = self.wave.combine

        def split(_: Parts) -> None:
            framed = not self.wave.is_invariant(node.condition)
            test = self._saved(node.condition) if framed else self.wave.operand(node.condition, "bool")
            taken = combine("and", active := self._saved(_ACTIVE), test)
            self._save(node, combine("xor", active, taken))
            self._save(_ACTIVE, taken)

        def swap(_: Parts) -> None:
            waiting, finished = self._saved(node), self._saved(_ACTIVE)
            self._save(node, finished)
            self._save(_ACTIVE, waiting)

        self._each(split)
        self._block(node.then)
        self._each(swap)
        self._block(node.otherwise)
        self._each(lambda _: self._save(_ACTIVE, combine("or", self._saved(_ACTIVE), self._saved(node))))

    def _repeat(self, node: Loop) -> None:
        wave, out, outer, self._loop = self.wave, self.out, self._loop, node
        head, done = out.fresh(), out.fresh()

        def begin(_: Parts) -> None:
            self._save(node, self._saved(_ACTIVE))
            self._save((node, "start"), self._saved("iterations")[:1])

        def count(_: Parts) -> None:
            self._save((node, "continued"), [MASK] * wave.parts)
            with out.only_if(out.any(*(active := self._saved(_ACTIVE)))):
                self.out.set_each(wave.iterations.slots(), self._saved("iterations"))
                wave.iterations.count(active, node in wave.analysis.partial, wave.place.first_item)
                self._save("iterations", wave.get(wave.iterations.slots()))

        self._each(begin)
        wave.iterations.open_loops.append((node.line, lambda: self._saved((node, "start"))[0]))
        out.fall_into(head)
        out.jump_if(self._anyone(partial(self._saved, _ACTIVE)), done, when=False)
        self._each(count)
        self._block(node.body)
        self._each(
            lambda _: self._save(_ACTIVE, wave.combine("or", self._saved(_ACTIVE), self._saved((node, "continued"))))
        )
        out.jump(head)
        out.fall_into(done)
        self._each(lambda _: self._save(_ACTIVE, self._saved(node)))
        wave.iterations.open_loops.pop()
        self._loop = outer
