"""Gives each pointer argument a memory of its own, so that an overrun of one cannot reach the next.

A kernel reads each pointer from `cb1`, and uses it in a UAV or in LDS that others share. So the launch gives every
pointer an address far from the others', and each access is sent to the argument that its address came from.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace

from ilref.ir import ops
from ilref.ir.attributes import Access, Variable
from ilref.ir.bits import ALL_ONES
from ilref.ir.builder import Builder
from ilref.ir.memory import LDS, Kind, Memory
from ilref.ir.moves import Moves, Words, moved_arguments, reached
from ilref.ir.nodes import Instruction, Node, Operand, Program, instructions, rebuilt
from ilref.ir.verify import verified
from ilref.sim.opencl.anchors import Anchors
from ilref.sim.opencl.comments import Description

ARGUMENTS = Memory(Kind.CONSTANTS, 1)
_LOCAL_SPACING = 1 << 17  # Twice any LDS. Code may take the 24-bit multiplier to these addresses.


def spacing(description: Description, kind: str) -> int:
    """The distance between the addresses of two arguments. All lie below 2 GiB, and none at 0."""
    count = sum(argument.kind == kind for argument in description.arguments)
    return _LOCAL_SPACING if kind == "local" else 1 << 31 - count.bit_length()


class Separation:
    """`program` has no calls. Without `locals_too`, the LDS stays whole, as the debugger shows it."""

    def __init__(
        self, program: Program, description: Description, locals_too: bool, tier: ops.Tier = ops.Tier.MACHINE
    ) -> None:
        self._description, self._images = description, program.interface.images
        self.locals_too = locals_too
        kinds = ("buffer", "local") if locals_too else ("buffer",)
        self._pointers = {k: each for k, each in enumerate(description.arguments) if each.kind in kinds}
        self._origins: dict[Hashable, list[int]] = defaultdict(list)
        self._uncertain: set[Hashable] = set()
        self.told_by_address: set[int] = set()  # Only its address says whether some access is to each of these.
        self._trace(program)
        titles = {description.memory(k): pointer.name for k, pointer in self._pointers.items()}
        # A port takes every access to be in range, so the address itself will do.
        accesses = instructions(program.body, *ops.ACCESSES) if tier is not ops.Tier.WHOLE else ()
        in_doubt = [node.args[0] for node in accesses if self._is_told_by_address(node)]
        self._anchors = Anchors(program, self._moves, self._origins, in_doubt) if in_doubt else None
        body = rebuilt(self._anchors.body if self._anchors else program.body, self._redirected)
        separated = Program(replace(program.interface, titles=titles), body)
        self.program = verified(separated, tier, "separating arguments")

    def _trace(self, program: Program) -> None:
        """Finds the pointers that each value may be computed from, and the values that may also come from none."""
        moves, computed = Moves(program), defaultdict[Hashable, list[Hashable]](list)
        arithmetic = [
            node for node in instructions(program.body) if node.op.is_alu and node.results and not moved_arguments(node)
        ]
        for node in arithmetic:
            if not node.op.name.startswith(("SET", "PRED_SET")):
                for arg in node.args:
                    computed[arg] += node.results
        self._source, self._moves, self._computed = program, moves, computed
        starts: set[Hashable] = set()
        for position, pointer in self._pointers.items():
            place = Words(ARGUMENTS, (pointer.offset or 0) // 4)
            starts |= (own := {words for words in moves.read.get(ARGUMENTS, ()) if words.overlaps(place)})
            for value in reached(own, moves.onward, computed):
                self._origins[value].append(position)
        mixed = [
            x
            for x in self._origins
            if x in moves.takes_constant or not all(y in self._origins for y in moves.backward.get(x, ()))
        ]
        on_pointers = (node for node in arithmetic if not self._origins.keys().isdisjoint(node.args))
        mixed += [node.results[0] for node in on_pointers if not self._only_moves_pointer(node)]
        self._uncertain = reached(
            mixed + [x for x in starts if isinstance(x, Words) and x.period], moves.onward, computed
        )

    def is_inspected(self, position: int) -> bool:
        """Whether a pointer's own value matters, because something that comes from it is tested or stored."""
        place = Words(ARGUMENTS, (self._description.arguments[position].offset or 0) // 4)
        own = (words for words in self._moves.read.get(ARGUMENTS, ()) if words.overlaps(place))
        values = reached(own, self._moves.onward, self._computed)
        for node in self._source.nodes():
            name = node.op.name if isinstance(node, Instruction) else "SET"
            args = node.args[:1] if name.startswith("CND") else node.args[1:] if name == "store" else node.args
            if name.startswith(("SET", "PRED_SET", "CND", "store", "il.")) and not values.isdisjoint(args):
                return True
        return position in self.told_by_address

    def _only_moves_pointer(self, node: Instruction) -> bool:
        """Any other operation on a pointer, such as a difference, gives a number that may index anything."""
        others = {"ADD_INT": (), "SUB_INT": node.args[1:], "MULADD_UINT24": node.args[:2]}.get(node.op.name, node.args)
        return not any(arg in self._origins for arg in others)

    def _is_shared(self, memory: Memory) -> bool:
        return memory == LDS or (memory.kind is Kind.UAV and memory.name not in self._images)

    def _candidates(self, node: Instruction) -> list[int]:
        kind = "local" if node.access.memory == LDS else "buffer"
        return [k for k in self._origins.get(node.args[0], ()) if self._pointers[k].kind == kind]

    def _may_be_variable(self, node: Instruction) -> bool:
        """An address in LDS that comes from no pointer is that of a `__local` variable."""
        return node.access.memory == LDS and node.args[0] in self._uncertain

    def _is_told_by_address(self, node: Instruction) -> bool:
        return self._is_shared(node.access.memory) and len(self._candidates(node)) + self._may_be_variable(node) > 1

    def _redirected(self, node: Instruction) -> list[Node]:
        if node.op not in ops.ACCESSES or not self._is_shared(memory := node.access.memory):
            return [node]
        candidates = self._candidates(node)
        buffers = self._pointers.items() if memory != LDS else ()
        declared = [k for k, each in buffers if each.kind == "buffer" and each.number == memory.number]
        if not candidates and len(declared) == 1:  # The kernel takes the buffer to start where its UAV does.
            return [replace(node, attrs=node.access._replace(memory=self._description.memory(declared[0])))]
        if not (candidates := candidates or declared):
            return [node]
        into = Builder()
        into.line = node.line
        otherwise = node if self._may_be_variable(node) else None
        if len(candidates) == 1 and not otherwise:
            into.add(self._own_access(into, node, candidates[0]))
        else:
            self._by_address(into, node, candidates, otherwise)
        return into.out

    def _address_of(self, into: Builder, position: int, stride: int) -> Operand:
        """In units of an access's index."""
        row, lane = divmod((self._pointers[position].offset or 0) // 4, 4)
        (address,) = into.emit(ops.LOAD, (row,), Access(ARGUMENTS, 16, 0, (lane,)))
        return into.compute("LSHR_INT", address, stride.bit_length() - 1) if stride > 1 else address

    def _own_access(self, into: Builder, node: Instruction, position: int) -> Instruction:
        stride = max(1, node.access.stride)
        steps, offset = divmod(node.access.offset, stride)
        index = into.compute("SUB_INT", node.args[0], self._address_of(into, position, stride))
        index = into.compute("ADD_INT", index, steps & ALL_ONES) if steps else index
        access = node.access._replace(memory=self._description.memory(position), offset=offset)
        return replace(node, args=(index, *node.args[1:]), attrs=access)

    def _by_address(
        self, into: Builder, node: Instruction, candidates: list[int], otherwise: Instruction | None
    ) -> None:
        self.told_by_address.update(candidates)
        stride, carriers = max(1, node.access.stride), [Variable(f"fetched{k}") for k in range(len(node.results))]
        reach = spacing(self._description, self._pointers[candidates[0]].kind) // stride

        def access(chosen: Instruction) -> None:
            for carrier, value in zip(carriers, into.emit(chosen.op, chosen.args, chosen.attrs), strict=True):
                into.assign(carrier, value)

        outer, anchor = into.out, self._anchors.of(node.args[0]) if self._anchors else node.args[0]
        for position in candidates if otherwise else candidates[:-1]:
            # An address a little before the argument is still its own, and out of range.
            beyond = into.compute("SUB_INT", anchor, self._address_of(into, position, stride))
            branch = into.branch(into.compute("SETGT_UINT", reach, into.compute("ADD_INT", beyond, reach // 8)))
            with into.inside(branch.then):
                access(self._own_access(into, node, position))
            into.out = branch.otherwise
        access(otherwise or self._own_access(into, node, candidates[-1]))
        into.out = outer
        for carrier, result in zip(carriers, node.results, strict=True):
            into.add(Instruction(ops.GET, (), (result,), carrier, node.line))
