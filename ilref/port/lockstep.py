"""Adds the barriers that a kernel left out because a wavefront's work-items all take each step together."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from itertools import count

from ilref.errors import error
from ilref.ir import ops
from ilref.ir.attributes import Access, Input, Variable
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Program, Switch, Value, instructions, is_cheap, walk
from ilref.port.cells import Cells
from ilref.port.maker import signed

_UNIFORM_INPUTS = ("group_id", "group_size", "group_count", "global_size", "dimensions")
_LARGEST_ID = 1023
_MOST_PENDING = 64  # Accesses since the last barrier that each new one is compared with. Past that, one is added.


Limit = tuple[Operand, int, Operand]  # A work-item's number, a factor, and what their product is known to be below.


def _shares(node: Instruction) -> bool:
    return node.op in (ops.LOAD, ops.STORE) and node.access.memory.scope == "group"


def _is_barrier(node: Node) -> bool:
    return isinstance(node, Instruction) and node.op is ops.BARRIER


class Lockstep:
    """`program` has the barriers. `added` counts them, and `unplaced` has the lines where one cannot stand.

    OpenCL C never promised lockstep, so with `is_opencl` only the idiom that uses it anyway counts: sharing
    neighbouring elements that are picked by the work-item's number.
    """

    def __init__(self, program: Program, is_opencl: bool) -> None:
        self.program, self.is_opencl, self.added = program, is_opencl, 0
        self.unplaced: list[int] = []
        if not any(_shares(node) for node in instructions(program.body, ops.STORE)):
            return
        cells = Cells(program)
        self._definitions, body = cells.definitions, cells.program.body
        self._varying: set[Hashable] = set()
        self._forms: dict[Operand, Counter[Operand | None]] = {}
        known = -1
        while known != len(self._varying):
            known = len(self._varying)
            self._spread(body, False)
        self._waits: set[Instruction] = set()
        self._limits: dict[Instruction, Limit | None] = {}
        self._relies = False
        self._scan(body, [])
        if self._relies:
            self._carriers = count()
            self.program = Program(program.interface, self._placed(body, False))
        size = math.prod(program.interface.group_size or (1 << 20,))
        if self.unplaced and not is_opencl and size <= program.interface.wavefront:
            message = "this access relies on lockstep in a loop that work-items leave at different times"
            raise error("not-portable", message, self.unplaced[0], "no barrier can stand there")

    def _spread(self, block: list[Node], diverged: bool) -> bool:
        """Marks what differs between the work-items of a group. Gives whether only some of them jump out."""
        varying, jumps = self._varying, False
        for node in block:
            differs = any(arg in varying for arg in node.args)
            if isinstance(node, Instruction):
                attrs = node.attrs
                differs |= isinstance(attrs, Input) and attrs.name not in _UNIFORM_INPUTS
                differs |= node.op is ops.ATOMIC or (isinstance(attrs, Access) and attrs.memory.scope == "item")
                if node.op is ops.SET and (differs or diverged):
                    varying.add(attrs)
                varying.update(node.results if differs or (node.op is ops.GET and attrs in varying) else ())
                jumps |= diverged and node.op in ops.JUMPS
                continue
            if differs or diverged:
                varying.add(node)
            leaves = [self._spread(inner, node in varying) for inner in node.blocks()]
            if any(leaves) and not isinstance(node, If):
                varying.add(node)
            jumps |= any(leaves) and not isinstance(node, Loop)
        return jumps

    def _linear(self, value: Operand, depth: int = 16) -> Counter[Operand | None]:
        """The factor of each value that it is a sum of. None stands for 1."""
        if isinstance(value, int):
            return Counter({None: signed(value)})
        if value not in self._forms:
            node, form = self._definitions[value], Counter[Operand | None]({value: 1})
            name, last = node.op.name if depth else "", node.args[-1] if node.args else value
            if name in ("ADD_INT", "SUB_INT"):
                form = self._linear(node.args[0], depth - 1).copy()
                (form.update if name == "ADD_INT" else form.subtract)(self._linear(last, depth - 1))
            elif name in ("LSHL_INT", "MULLO_INT", "MULLO_UINT", "MUL_UINT24") and isinstance(last, int):
                factor = 1 << last % 32 if name == "LSHL_INT" else signed(last)
                form = Counter({x: k * factor for x, k in self._linear(node.args[0], depth - 1).items()})
            elif name == "MULADD_UINT24" and self._most(node.args[0]) < 1 << 24 and isinstance(node.args[1], int):
                form = self._linear(last, depth - 1).copy()
                form[node.args[0]] += node.args[1] & 0xFFFFFF
            self._forms[value] = form
        return self._forms[value]

    def _may_meet(self, a: Instruction, b: Instruction) -> bool:
        """Whether two work-items may touch one word, one in each access."""
        if a.access.memory != b.access.memory:
            return False
        forms = [{x: k * node.access.stride for x, k in self._linear(node.args[0]).items()} for node in (a, b)]
        by_id = [{x: k for x, k in form.items() if self._is_local_id(x)} for form in forms]
        if by_id[0] != by_id[1] or not by_id[0]:
            is_plain = all(by_id) and not any(
                x in self._varying and x not in ids for f, ids in zip(forms, by_id, strict=True) for x in f
            )
            return not self.is_opencl or (is_plain and all(abs(k) <= 16 for ids in by_id for k in ids.values()))
        step, rests = math.gcd(*by_id[0].values()), [{x: k for x, k in f.items() if x not in by_id[0]} for f in forms]
        if (limit := self._limits.get(a)) and limit == self._limits.get(b) and by_id[0].keys() == {limit[0]}:
            # Those below n touch the first n elements in one access, and the next n in the other.
            gap = {x: rests[0].get(x, 0) - rests[1].get(x, 0) for x in rests[0] | rests[1]}
            gap[None] = gap.get(None, 0) + a.access.offset - b.access.offset
            extent = {x: k * step for x, k in self._linear(limit[2]).items() if k}
            if any({x: sign * k * limit[1] for x, k in gap.items() if k} == extent for sign in (1, -1)):
                return False
        if self.is_opencl:
            # What is the same for the whole group moves every work-item's element alike.
            shared = {x for x, k in rests[0].items() if x and x not in self._varying and rests[1].get(x) == k}
            rests = [{x: k for x, k in rest.items() if x not in shared} for rest in rests]
            if step > 16 or any(x in self._varying for rest in rests for x in rest):
                return False
        ends = [end for node, rest in zip((a, b), rests, strict=True) for end in self._span(node, rest)]
        return max(ends) - min(ends) >= step

    def _is_local_id(self, value: Operand | None) -> bool:
        attrs = self._definitions[value].attrs if isinstance(value, Value) else None
        return isinstance(attrs, Input) and attrs.name == "local_id"

    def _most(self, value: Operand) -> float:
        source = self._definitions.get(value)
        mask = source.args[1] if source and source.op.name == "AND_INT" else None
        return mask if isinstance(mask, int) else _LARGEST_ID if self._is_local_id(value) else math.inf

    def _span(self, node: Instruction, rest: dict[Operand | None, int]) -> tuple[float, float]:
        """The first and the last byte that an access may touch, from the start of its work-item's own part."""
        access = node.access
        low = high = float(rest.get(None, 0) + access.offset)
        for value, factor in rest.items():
            if isinstance(value, Value) and factor:
                most = self._most(value)
                low, high = low + min(0, factor * most), high + max(0, factor * most)
        if len(node.args) > 1 + len(access.components) * (node.op is ops.STORE):
            high = math.inf
        return low + access.components[0] * access.size, high + access.components[-1] * access.size

    def _limit(self, branch: If, is_then: bool) -> Limit | None:
        """If only the work-items whose number is below some value enter this arm."""
        test = self._definitions.get(branch.condition)
        name = test.op.name if test else ""
        if not test or name not in (("SETGT_INT", "SETGT_UINT") if is_then else ("SETGE_INT", "SETGE_UINT")):
            return None
        number, bound = test.args[::-1] if is_then else test.args
        (own, factor), *others = self._linear(number).items()
        is_by_id = isinstance(own, Value) and self._is_local_id(own) and factor > 0 and not any(k for _, k in others)
        return (own, factor, bound) if own and is_by_id and bound not in self._varying else None

    def _scan(self, block: list[Node], pending: list[Instruction], limit: Limit | None = None) -> list[Instruction]:
        """`pending` has the accesses since the last barrier."""
        for node in block:
            if _is_barrier(node):
                pending = []
            elif isinstance(node, Instruction) and _shares(node):
                self._limits[node] = limit
                met = any(x.op is not node.op and self._may_meet(x, node) for x in pending[-_MOST_PENDING:])
                self._relies |= met
                if met or (len(pending) > _MOST_PENDING and any(x.op is not node.op for x in pending[:-_MOST_PENDING])):
                    self._waits.add(node)
                    pending = []
                pending = [*pending, node]
            elif not isinstance(node, Instruction):
                if isinstance(node, Loop):
                    last = max((k for k, inner in enumerate(node.body) if _is_barrier(inner)), default=-1)
                    pending = pending + [x for x in instructions(node.body[last + 1 :]) if _shares(x)]
                limits = [
                    (isinstance(node, If) and self._limit(node, k == 0)) or limit for k in range(len(node.blocks()))
                ]
                ends = [
                    x for inner, own in zip(node.blocks(), limits, strict=True) for x in self._scan(inner, pending, own)
                ]
                if not isinstance(node, If):  # It may be left from anywhere.
                    ends += [*pending, *self._before_exits(node)]
                pending = list(dict.fromkeys(ends))
        return pending

    @staticmethod
    def _before_exits(node: Loop | Switch) -> list[Instruction]:
        found: list[Instruction] = []
        since: list[Instruction] = []
        for inner in (x for block in node.blocks() for x in block):
            since = [] if _is_barrier(inner) else since + [x for x in instructions([inner]) if _shares(x)]
            found += since if any(instructions([inner], *ops.JUMPS)) else []
        return found

    def _placed(self, block: list[Node], is_barred: bool) -> list[Node]:
        out: list[Node] = []
        for node in block:
            if isinstance(node, Instruction):
                if node in self._waits and is_barred:
                    self.unplaced.append(node.line)
                elif node in self._waits:
                    self.added += 1
                    out.append(Instruction(ops.BARRIER, line=node.line))
                out.append(node)
                continue
            diverges = node in self._varying
            barred = is_barred or (diverges and not isinstance(node, If))
            node = node.with_blocks([self._placed(inner, barred) for inner in node.blocks()])
            if diverges and isinstance(node, If) and not barred and any(map(_is_barrier, node.then + node.otherwise)):
                out += self._split(node, node.then, True) + self._split(node, node.otherwise, False)
            else:
                out.append(node)
        return out

    def _split(self, branch: If, arm: list[Node], is_then: bool) -> list[Node]:
        """The arm in pieces, with the barriers between them for all to reach. Variables carry values across."""
        pieces: list[list[Node]] = [[]]
        out: list[Node] = []
        inside: set[Operand] = set()
        for node in arm:
            if isinstance(node, Instruction) and is_cheap(node) and inside.isdisjoint(node.args):
                out.append(node)  # All can work it out, and then it needs no carrying.
                continue
            inside.update(node.results if isinstance(node, Instruction) else ())
            if _is_barrier(node):
                pieces.append([])
            else:
                pieces[-1].append(node)
        homes = {x: piece for piece in pieces for node in piece if isinstance(node, Instruction) for x in node.results}
        carriers: dict[Value, Variable] = {}
        for piece in reversed(pieces):
            used = dict.fromkeys(x for node in walk(piece) for x in node.args if isinstance(x, Value))
            renamed: dict[Operand, Operand] = {}
            reads: list[Node] = []
            for value in (x for x in used if homes.get(x, piece) is not piece):
                if value not in carriers:
                    carriers[value] = Variable(f"kept{next(self._carriers)}")
                    homes[value].append(Instruction(ops.SET, (value,), (), carriers[value], branch.line))
                renamed[value] = copy = Value()
                reads.append(Instruction(ops.GET, (), (copy,), carriers[value], branch.line))
            piece[:] = reads + _renamed(piece, renamed)
        out += [Instruction(ops.SET, (0,), (), carrier, branch.line) for carrier in carriers.values()]
        for k, piece in enumerate(pieces):
            out += [Instruction(ops.BARRIER, line=branch.line)] * (k > 0)
            out += [branch.with_blocks([piece, []] if is_then else [[], piece])] * bool(piece)
        return out


def _renamed(block: list[Node], renamed: dict[Operand, Operand]) -> list[Node]:
    out: list[Node] = []
    for node in block:
        args = tuple(renamed.get(arg, arg) for arg in node.args)
        if isinstance(node, Instruction):
            out.append(replace(node, args=args))
        else:
            out.append(node.with_blocks([_renamed(inner, renamed) for inner in node.blocks()], args))
    return out
