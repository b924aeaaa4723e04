"""Moves registers to scratch memory until few enough are alive at any one time."""

from __future__ import annotations

from collections import Counter
from heapq import nsmallest

from ilref.vliw.machine import Block, Op, Reg, by_lane, registers, rename
from ilref.vliw.memory import Memories

# A value that was read back serves this many further operations.
REUSE = 16
# Spilling several at once saves searching the live set at every step.
BATCH = 8
LOOP_WEIGHT = 8


def spill(blocks: list[Block], most_live: int, memories: Memories) -> None:
    """Needs liveness. Each chosen register is written out where it is set and read back where it is used."""
    chosen = _choose(blocks, most_live)
    first = 4 * memories.reserve(-(-len(chosen) // 4))
    slots = {reg: first + number for number, reg in enumerate(chosen)}
    for block in blocks:
        _rewrite(block, slots, memories)


def _choose(blocks: list[Block], most_live: int) -> list[Reg]:
    """Where too many are alive, picks those that are used least for the time that they stay."""
    uses: Counter[Reg] = Counter()
    starts: dict[Reg, int] = {}
    lengths: Counter[Reg] = Counter()
    step = 0
    for block in blocks:
        for reg in block.live_in:
            lengths[reg] += len(block.ops) if reg in block.live_out else 0
        for op in block.ops:
            step += 1
            for reg in registers([*op.sources, *op.results]):
                uses[reg] += LOOP_WEIGHT ** min(block.depth, 3)
                lengths[reg] = max(lengths[reg], step - starts.setdefault(reg, step))
    numbers = {reg: number for number, reg in enumerate(starts)}
    # A preloaded register has no write to follow with a store.
    costs = {reg: (uses[reg] / (1 + lengths[reg]), numbers[reg]) for reg in starts if reg.chan is None}
    chosen: dict[Reg, None] = {}
    for block in blocks:
        live = {reg for reg in block.live_out if reg in costs and reg not in chosen}
        for op in reversed(block.ops):
            live.difference_update(op.results)
            live.update(reg for reg in registers(op.sources) if reg in costs and reg not in chosen)
            if len(live) > most_live:
                victims = nsmallest(len(live) - most_live + BATCH, live, key=costs.__getitem__)
                chosen.update(dict.fromkeys(victims))
                live.difference_update(victims)
    return list(chosen)


def _rewrite(block: Block, slots: dict[Reg, int], memories: Memories) -> None:
    ops: list[Op] = []
    copies: dict[Reg, Reg] = {}
    expiry: dict[Reg, int] = {}
    for step, op in enumerate(block.ops):
        memories.out.line = op.line
        for reg in registers(op.sources):
            if reg in slots and expiry.get(reg, -1) < step:
                copies[reg], expiry[reg] = Reg(), step + REUSE
                ops.append(memories.spill(slots[reg], by_lane([slots[reg] % 4], [copies[reg]]), False))
        rename(op.sources, copies)
        ops.append(op)
        for reg in registers(op.results):
            if reg in slots:
                copies[reg], expiry[reg] = Reg(), step + REUSE
                ops.append(memories.spill(slots[reg], by_lane([slots[reg] % 4], [copies[reg]]), True))
        rename(op.results, copies)
    block.ops = ops
