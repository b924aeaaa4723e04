"""Puts together the operands that must share a GPR, and fixes the channels that instructions insist on.

A register joins its vector where it can. Where it cannot, a move makes a copy that does.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ilref.isa.model import SEL_0, SEL_1, Source
from ilref.vliw.machine import (
    CHANNELS,
    Block,
    Compute,
    Group,
    Op,
    Operand,
    Reg,
    Role,
    Transfer,
    Vector,
    move,
    registers,
)
from ilref.vliw.shapes import Layout, shape_of

# What a swizzle can supply with no register.
SELECTED_CONSTANTS: dict[Operand, int] = {0: SEL_0, 0x3F800000: SEL_1}
# How many operations back a vector, or the operation that made a value, is still worth using again.
REUSE = 64
REPEAT = 16


def bind_vectors(blocks: list[Block], family: str) -> None:
    for block in blocks:
        block.ops = _Binder(family).run(block.ops)
    usage: Counter[int] = Counter()
    for block in blocks:
        ops: list[Op] = []
        for op in block.ops:
            ops.append(op)
            if isinstance(op, Compute) and (layouts := shape_of(op, family).layouts):
                ops += _bind_results(op, layouts, usage)
        block.ops = ops


class _Binder:
    """Binds the transfers of one block."""

    def __init__(self, family: str) -> None:
        self.family = family
        self.rows: list[list[Op]] = []  # Each operation, with those that were added for it.
        self.written: dict[Operand, int] = {}  # The row of each register's latest write.
        self.gathered: dict[tuple[object, ...], tuple[int, list[Operand]]] = {}

    def run(self, ops: list[Op]) -> list[Op]:
        for op in ops:
            results = op.results[:]
            self.rows.append(self._bound(op) if isinstance(op, Transfer) else [op])
            for result in results:
                if result:
                    self.written[result] = len(self.rows) - 1
        return [op for row in self.rows for op in row]

    def _bound(self, op: Transfer) -> list[Op]:
        row: list[Op] = []
        for vector, span in op.vectors():
            op.sources[span] = self._input(op.sources[span], vector, row, op.line)
        row.append(op)
        for lane, new in enumerate(_gather(op.results, op.output) if op.output else ()):
            if (old := op.results[lane]) and isinstance(new, Reg) and new is not old:
                op.results[lane] = new
                row.append(move(old, new, op.line))
        return row

    def _input(self, operands: list[Operand], vector: Vector, row: list[Op], line: int) -> list[Operand]:
        key, now = (bool(vector.selector), *operands), len(self.rows)
        if key in self.gathered:
            when, members = self.gathered[key]
            if now - when <= REUSE and all(self.written.get(operand, -1) < when for operand in operands):
                self.gathered[key] = now, members
                return members
        members = _gather(operands, vector)
        self.gathered[key] = now, members
        for new, old in dict(zip(members, operands, strict=True)).items():
            if new is not old and isinstance(new, Reg) and not self._repeat(old, new):
                row.append(move(new, old, line))
        return members

    def _repeat(self, value: Operand, copy: Reg) -> bool:
        """Computes a recent value a second time. That takes the same slot as a move would, and a bundle sooner."""
        when = self.written.get(value)
        if when is None or len(self.rows) - when > REPEAT:
            return False
        op = self.rows[when][-1]
        if not isinstance(op, Compute) or op.role is not Role.PLAIN or op.memory or op.results != [value]:
            return False
        shape = shape_of(op, self.family)
        if shape.layouts or not shape.vector or any(isinstance(source, Source) for source in op.sources):
            return False
        self.rows[when].insert(-1, replace(op, sources=op.sources[:], results=[copy]))
        return True


def _gather(operands: Sequence[Operand], vector: Vector) -> list[Operand]:
    """The operands as members of one group, with a new register for each that cannot be one."""
    has_constants = vector.selector and vector.size > 1
    # An operand is needed once for each channel that must hold it.
    needs = {
        lane: (operand, None if vector.selector else lane)
        for lane, operand in enumerate(operands)
        if operand is not None and not (has_constants and operand in SELECTED_CONSTANTS)
    }
    wanted = list(dict.fromkeys(needs.values()))
    if len(wanted) == 1 and isinstance(wanted[0][0], Reg) and vector.selector:
        return list(operands)
    homes = Counter(reg.group for reg in registers(operands) if reg.group)
    group = next((home for home, _ in homes.most_common() if _has_room(home, wanted)), None) or Group()
    for home in homes:
        if home is not group and _is_all_wanted(home, wanted):
            for member in home.members:
                member.group = None
    members = {need: _join(group, *need) for need in sorted(wanted, key=lambda need: not _holds(group, *need))}
    return [members[needs[lane]] if lane in needs else operand for lane, operand in enumerate(operands)]


def _is_all_wanted(group: Group, wanted: Sequence[tuple[Operand, int | None]]) -> bool:
    """Whether a group can move whole into another, as when two fetches each give half of a vector."""
    operands = [operand for operand, _ in wanted]
    return group.gpr is None and all(reg.chan is None and reg in operands for reg in group.members)


def _holds(group: Group, operand: Operand, chan: int | None) -> bool:
    return isinstance(operand, Reg) and operand.group is group and (chan is None or chan in operand.channels())


def _has_room(group: Group, wanted: Sequence[tuple[Operand, int | None]]) -> bool:
    """Whether the group holds some of what is wanted, and can take the rest."""
    held = {operand: chan for operand, chan in reversed(wanted) if _holds(group, operand, chan)}
    rest = [chan for operand, chan in wanted if (operand, chan) not in held.items()]
    taken = {member.chan for member in group.members} - {None}
    return bool(held) and len(group.members) + len(rest) <= len(CHANNELS) and taken.isdisjoint(rest)


def _join(group: Group, operand: Operand, chan: int | None) -> Reg:
    if isinstance(operand, Reg) and _holds(group, operand, chan):
        reg = operand
    else:
        reg = operand if isinstance(operand, Reg) and _can_move(operand, group, chan) else Reg()
        if reg.group:
            reg.group.members.remove(reg)
        reg.group = group
        group.members.append(reg)
    if chan is not None:
        reg.chan = chan
    return reg


def _can_move(reg: Reg, group: Group, chan: int | None) -> bool:
    """Whether a register that nothing ties to another can enter the group, at `chan` if that is given."""
    if reg.group and (reg.group is group or reg.group.gpr is not None or len(reg.group.members) > 1):
        return False
    if reg.chan is None:
        return True
    return chan in (None, reg.chan) and all(member.chan != reg.chan for member in group.members)


def _bind_results(op: Compute, layouts: tuple[Layout, ...], usage: Counter[int]) -> list[Op]:
    """Makes sure that one layout of a wide operation stays open, whatever the scheduler does before it."""
    results = [(place, reg) for place, reg in enumerate(op.results) if reg]
    if all(reg.chan is None and not reg.group and not reg.variable for _, reg in results):
        return []
    if len(results) == 1 and len({layout.channels[results[0][0]] for layout in layouts}) == len(CHANNELS):
        return []

    def cost(layout: Layout) -> tuple[int, int]:
        misses = sum(layout.channels[place] not in reg.channels() for place, reg in results)
        return misses, sum(usage[chan] for chan in layout.channels)

    channels = min(layouts, key=cost).channels
    usage.update(channels)
    copies: list[Op] = []
    for place, reg in results:
        if channels[place] in reg.channels():
            reg.chan = channels[place]
        else:
            op.results[place] = made = Reg(chan=channels[place])
            copies.append(move(reg, made, op.line))
    return copies
