"""Takes each index apart into what the lanes share and what is each lane's own.

The first part is scalar work. The second is often a fixed step for each lane, or at least the same in every iteration,
so that its pattern is tested once, before the loop.
"""

from __future__ import annotations

from functools import partial, reduce
from operator import or_
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Access, Variable
from ilref.ir.bits import ALL_ONES
from ilref.ir.counted import Increment, increments
from ilref.ir.dependence import depending_on
from ilref.ir.nodes import Assignments, Instruction, Loop, Node, Operand, Operands, Value, instructions
from ilref.ir.sums import Linear, Sum, sum_of
from ilref.sim.native.addresses import MEASURE, PROBE, RAMP, Address, Echo, Shape
from ilref.sim.native.divergence import Divergence

_BITS = [Value() for _ in range(7)]  # The terms for the bits of a lane's number in the wavefront.
_LANES = frozenset(_BITS)
_MOST_TERMS = 8
_Held = dict[Variable, Sum]


class _Open(NamedTuple):
    """A block that is being written."""

    nodes: list[Node]
    is_loop: bool
    made: dict[tuple[ops.Operation, Operands], Operands]


class Indexes:
    """`program` has an `Address` in each access, and dead work left in it."""

    def __init__(self, analysis: Divergence, shape: Shape, addressing: bool = True) -> None:
        """Without `addressing`, accesses are left alone."""
        width, self._lanes, self._group, self._addressing = shape.width, shape.lanes, shape.group, addressing
        self._width, self._row = width, shape.in_a_row
        self._varying = analysis.varying | _LANES
        self._bits = _BITS[: width.bit_length() - 1]
        self._patterns = analysis.patterns if addressing else {}
        uneven = (value for value, pattern in self._patterns.items() if pattern and pattern.step % 1)
        self._irregular = analysis.from_data | depending_on(analysis.program, uneven)
        self._assigned = Assignments(analysis.program).within
        self._open: list[_Open] = []
        self._depths: dict[Operand, int] = {}
        self._renamed: dict[Operand, Operand] = {}
        self._multiples: dict[Value, int] = {}  # A power of two that the value is a multiple of.
        self._runs: dict[Operand, int] = {bit: 1 << k for k, bit in enumerate(self._bits)}  # See `_even`.
        self._counted: dict[Instruction, tuple[Variable, Increment]] = {}
        self._rows_vary, self._own_scopes = analysis.rows_vary, analysis.own_scopes
        self.sums: dict[Operand, Sum] = {}
        self.found_uniform = False  # Something that was taken to vary does not, so that more may follow.
        self.program = analysis.program.with_blocks([self._block(analysis.program.body, {})])

    def _sum(self, operand: Operand) -> Sum:
        return self.sums.get(operand) or sum_of(operand)

    def _block(self, block: list[Node], held: _Held, counters: dict[Variable, Variable] | None = None) -> list[Node]:
        """Only the body of a loop is given `counters`."""
        self._open.append(here := _Open([], counters is not None, {}))
        for variable, counter in (counters or {}).items():
            held[variable] = held[variable].plus(sum_of(self._read(counter)))
        for node in block:
            args = tuple([self._renamed.get(arg, arg) for arg in node.args])
            if isinstance(node, Instruction):
                self._instruction(node, args, held)
                continue
            changed = self._assigned(node.blocks())
            if isinstance(node, Loop):
                counting = self._before_loop(node, held, changed)
                kept = {cell: total for cell, total in held.items() if cell not in changed or cell in counting}
                blocks = [self._block(node.body, kept, counting)]
            else:
                blocks = [self._block(inner, dict(held)) for inner in node.blocks()]
            here.nodes.append(node.with_blocks(blocks, args))
            for variable in changed:
                held.pop(variable, None)
        return self._open.pop().nodes

    def _before_loop(self, loop: Loop, held: _Held, changed: set[Variable]) -> dict[Variable, Variable]:
        """A varying variable that only has something uniform added to it gets a counter for what has been added."""
        counters = {}
        counts = self._addressing and not any(instructions(loop.body, ops.CONTINUE))
        for variable, increment in increments(loop.body).items() if counts else ():
            if variable in self._varying and increment.amount not in self._varying:
                counters[variable] = counter = Variable(f"{variable.name}+{len(self._counted)}")
                self._counted[increment.write] = counter, increment
                self._append(Instruction(ops.SET, (0,), (), counter))
        for read in instructions(loop.body, ops.GET):
            if read.variable not in held and (read.variable in counters or read.variable not in changed):
                held[read.variable] = sum_of(self._read(read.variable))
        return counters

    def _append(self, node: Instruction, depth: int = -1) -> None:
        self._open[depth].nodes.append(node)
        for result in node.results:
            self._depths[result] = depth % len(self._open)
        if node.op is RAMP:
            self._runs[node.results[0]] = 1 << next(k for k, factor in enumerate(node.args) if factor)
        elif node.op.is_arithmetic and not self._varying.isdisjoint(node.args):
            self._runs[node.results[0]] = min([self._runs.get(arg, 1) for arg in node.args if arg in self._varying])

    def _read(self, variable: Variable) -> Value:
        self._append(Instruction(ops.GET, (), (value := Value(),), variable))
        if variable in self._varying:
            self._varying.add(value)
        return value

    def _instruction(self, node: Instruction, args: Operands, held: _Held) -> None:
        if node.op is ops.SET:
            held[node.variable] = total = self._sum(args[0])
            self.found_uniform |= node.args[0] in self._varying and self._varying.isdisjoint(total.terms)
            if node in self._counted:
                counter, (_, op, amount) = self._counted[node]
                added = self._computed(op, self._read(counter), self._renamed.get(amount, amount))
                self._append(Instruction(ops.SET, (added,), (), counter))
        elif isinstance(node.attrs, Access):
            args = self._address(node, self._sum(args[0])).arguments(args[1:]) if self._addressing else args
        elif isinstance(node.op, Echo):  # So that the terms are added only where it is wanted.
            total = self._sum(args[1]).plus(self._sum(args[2]))
            args = (args[0], *map(self._written, self._parted(total)))
        elif known := held.get(node.variable) if node.op is ops.GET else self._as_sum(node.op.name, args):
            self.sums[node.results[0]] = known
            if node.results[0] in self._varying and self._varying.isdisjoint(known.terms):
                self._renamed[node.results[0]] = self._written(known)
                return
        elif self._is_by_rows(node, args):  # A variable may hold something else in an idle lane, so none is read.
            args = tuple([self._written(self._sum(arg)) if arg in self._varying else arg for arg in args])
        follows_args = node.op.is_arithmetic or (
            node.op is ops.LOAD and node.access.memory.scope not in self._own_scopes
        )
        if follows_args and node.results[0] in self._varying and self._varying.isdisjoint(args):
            self._varying.difference_update(node.results)
            self.found_uniform = True
        node = node if args == node.args else Instruction(node.op, args, node.results, node.attrs, node.line)
        self._append(node, self._home(args) if node.op.is_arithmetic else -1)

    def _is_by_rows(self, node: Instruction, args: Operands) -> bool:
        if self._width <= self._lanes or not node.op.is_arithmetic or self._varying.isdisjoint(args):
            return False
        return all(self._even(self._sum(arg)) >= self._lanes for arg in args)

    def _as_sum(self, op: str, args: Operands) -> Sum | None:
        if op in ("column", "row") and (self._group or not self._rows_vary):
            return self._place(op)
        if op == "select" and args[0] not in self._varying:
            return self._chosen(args[0], *map(self._sum, args[1:]))
        if op not in ("add", "sub", "mul", "shl", "or", "udiv", "lshr", "urem", "and"):
            return None
        a, b = map(self._sum, args)
        if op in ("add", "sub"):
            return self._shortened(a.plus(b) if op == "add" else a.minus(b))
        if op == "mul":
            return self._product(a, b) or self._product(b, a)
        if b.terms:
            return None
        if op == "shl":
            return a.times(1 << b.constant % 32)
        if op == "or":
            fits = b.constant < self._multiple(a) and not a.constant & b.constant
            return a.plus(b) if fits else None
        return self._divided(op, a, b.constant)

    def _shortened(self, total: Sum) -> Sum | None:
        """If there are too many terms, those that the lanes share become one."""
        if len(total.terms.keys() - _LANES) <= _MOST_TERMS:
            return total
        common, own = self._parted(total)
        if len(own.terms.keys() - _LANES) > _MOST_TERMS // 2:
            return None
        whole = self._written(common._replace(constant=0))
        assert isinstance(whole, Value)
        self._multiples[whole] = self._multiple(common)
        return own.plus(Linear({whole: 1}, common.constant))

    def _place(self, op: str) -> Sum | None:
        lanes = {bit: 1 << k for k, bit in enumerate(self._bits)}
        if op == "column" and 0 < self._group <= self._width:  # Lanes beyond the group may as well repeat its indexes.
            return Linear({bit: factor for bit, factor in lanes.items() if factor < self._group})
        if op == "row" and not self._rows_vary:
            return None
        (first,) = self._pure(ops.FIRST_COLUMN, ())
        assert isinstance(first, Value)
        self._multiples[first] = self._width
        item = Linear({first: 1} | lanes)
        return self._divided("udiv" if op == "row" else "urem", item, self._group) if self._rows_vary else item

    def _multiple(self, total: Sum) -> int:
        """The largest power of two that is known to divide all of its terms."""
        bits = 1 << 32
        for value, factor in total.terms.items():
            bits |= factor * self._multiples.get(value, 1)
        return bits & -bits

    def _parted(self, total: Sum) -> tuple[Sum, Sum]:
        own = total.only(self._varying.__contains__)
        return total.minus(own), own

    def _product(self, a: Sum, b: Sum) -> Sum | None:
        if not b.terms:
            return a.times(b.constant)
        common, own = self._parted(a)
        if not own.terms or not self._varying.isdisjoint(b.terms):
            return None
        factor, total = self._written(b), b.times(common.constant)
        for part in (common._replace(constant=0), own):
            if part.terms:
                total = total.plus(sum_of(self._computed("mul", self._written(part), factor)))
        return total

    def _chosen(self, condition: Operand, a: Sum, b: Sum) -> Sum | None:
        """Only for indexes that follow the lanes, since most choices are of data."""
        if not (self._lane_made(a) and self._lane_made(b)):
            return None
        total = sum_of(0)
        for x, y in zip(self._parted(a), self._parted(b), strict=True):
            total = total.plus(
                x if x == y else sum_of(self._computed("select", condition, *map(self._written, (x, y))))
            )
        return total

    def _lane_made(self, total: Sum) -> bool:
        return len(total.terms) > 1 or not _LANES.isdisjoint(total.terms)

    def _divided(self, op: str, total: Sum, by: int) -> Sum | None:
        """If the lanes only set bits that are below all that they share, the two can be divided apart."""
        common, own = self._parted(total)
        factors, multiple = own.terms.values(), self._multiple(common)
        used = reduce(or_, factors, 0)
        if not (own.terms and own.terms.keys() <= _LANES and sum(factors) == used < multiple) or used & common.constant:
            return None
        if op in ("udiv", "urem") and by.bit_count() == 1:
            op, by = ("lshr", by.bit_length() - 1) if op == "udiv" else ("and", by - 1)
        if op in ("lshr", "and"):
            return self._bitwise(op, common, own, by)
        unit = 1 << used.bit_length()  # The lanes stay within one of these, so they all have one quotient.
        if not by or (by | common.constant) % unit:
            return None
        base = self._computed(op, self._written(common), by)
        self._multiples[base] = unit if op == "urem" else 1
        return sum_of(base).plus(own) if op == "urem" else sum_of(base)

    def _bitwise(self, op: str, common: Sum, own: Sum, by: int) -> Sum:
        """A shift or a mask, done apart on the low bits, which the lanes set, and the high ones, which they share."""
        each = (lambda bits: bits >> by % 32) if op == "lshr" else by.__and__
        high_bits = -self._multiple(common) & ALL_ONES
        high, kept = common._replace(constant=common.constant & high_bits), each(high_bits)
        lanes = {bit: each(factor) for bit, factor in own.terms.items() if each(factor)}
        low = Linear(lanes, each(common.constant & ~high_bits))
        if not kept:
            return low
        if op == "and" and kept == high_bits:
            return high.plus(low)
        base = self._computed(op, self._written(high), by)
        self._multiples[base] = kept & -kept
        return sum_of(base).plus(low)

    def _even(self, total: Sum) -> int:
        """The length of the runs of lanes, idle or not, within which it is known to be the same."""
        return min([self._runs.get(value, 1) for value in total.terms if value in self._varying], default=self._width)

    def _address(self, node: Instruction, total: Sum) -> Address:
        common, own = self._parted(total)
        ramp, rest = own.only(_LANES.__contains__), own.only(lambda value: value not in _LANES)
        if not rest.terms:
            return Address(self._written(common), 0, self._written(ramp))
        if (even := self._even(rest)) >= self._lanes:
            return Address(self._written(common), self._written(rest), self._written(ramp), even)
        address, pattern = Address(self._written(common), self._written(own)), self._patterns.get(node.args[0])
        if not pattern and node.args[0] not in self._irregular:
            return address._replace(probed=self._pure(MEASURE, (address.own, self._row), 2))
        if not pattern or pattern.run < 4 or pattern.step < 0 or pattern.step % 1:
            return address
        run = min(pattern.run, self._lanes)
        probed = self._pure(PROBE, (address.own, int(pattern.step) & ALL_ONES, run), 1 + self._lanes // run)
        return address._replace(probed=probed)

    def _written(self, total: Sum) -> Operand:
        """The outermost terms are added first, so that their sum can stay outside a loop."""
        result: Operand = 0
        if not _LANES.isdisjoint(total.terms):
            (result,) = self._pure(RAMP, tuple([total.terms.get(bit, 0) for bit in self._bits]))
        for value, factor in sorted(total.terms.items(), key=lambda term: self._depths.get(term[0], -1)):
            if value in _LANES:
                continue
            if factor == ALL_ONES:
                result = self._computed("sub", result, value)
            else:
                term = value if factor == 1 else self._computed("mul", value, factor)
                result = self._computed("add", result, term) if result else term
        if total.constant:
            result = self._computed("add", result, total.constant) if result else total.constant
        if isinstance(result, Value):
            self.sums.setdefault(result, total)
        return result

    def _computed(self, name: str, *args: Operand) -> Value:
        (result,) = self._pure(ops.operation(name), args)
        assert isinstance(result, Value)
        return result

    def _home(self, args: Operands) -> int:
        """Arithmetic goes before the outermost loop in which its arguments do not change."""
        deepest = max([self._depths.get(arg, 0) for arg in args], default=0)
        return next((depth - 1 for depth, block in enumerate(self._open) if depth > deepest and block.is_loop), -1)

    def _pure(self, op: ops.Operation, args: Operands, count: int = 1) -> Operands:
        key = op, args
        for block in self._open:
            if key in block.made:
                return block.made[key]
        depth, results = self._home(args), tuple([Value() for _ in range(count)])
        self._append(Instruction(op, args, results), depth)
        self._open[depth].made[key] = results
        if op is RAMP or not self._varying.isdisjoint(args):
            self._varying.update(results)
        return results


def with_addresses(analysis: Divergence, shape: Shape) -> tuple[Divergence, dict[Operand, Sum]]:
    """Gives the new program's analysis, and what its indexes are the sums of."""
    analysed = partial(Divergence, rows_vary=analysis.rows_vary, alone=shape.width == 1)
    indexes = Indexes(analysis, shape)
    if indexes.found_uniform or shape.width == 1:
        indexes = Indexes(analysed(Indexes(analysis, shape, addressing=False).program), shape)
    return analysed(indexes.program), indexes.sums
