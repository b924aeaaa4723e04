"""The values that are alive in a block, as the scheduler does its operations."""

from __future__ import annotations

from collections import Counter

from ilref.vliw.graph import Task
from ilref.vliw.machine import CHANNELS, Block, Reg


class Pressure:
    def __init__(self, block: Block, tasks: list[Task]) -> None:
        self.live = set(block.live_in)
        self.uses = Counter([reg for task in tasks for reg in task.reads])
        self.kept = block.live_out
        self.loads = dict.fromkeys((*CHANNELS, None), 0)
        self.loads.update(Counter([reg.chan for reg in self.live]))

    def growth(self, task: Task) -> int:
        count = 0
        for reg in task.reads:
            count -= self.uses[reg] == 1 and reg not in self.kept
        for reg in task.writes:
            count += reg not in self.live
        return count

    def update(self, task: Task) -> None:
        live, uses = self.live, self.uses
        for reg in task.reads:
            left = uses[reg] = uses[reg] - 1
            if not left and reg not in self.kept and reg in live:
                live.remove(reg)
                self.loads[reg.chan] -= 1
        for reg in task.writes:
            if reg not in live and (uses.get(reg) or reg in self.kept):
                live.add(reg)
                self.loads[reg.chan] += 1

    def emptiest(self) -> list[int]:
        return sorted(CHANNELS, key=self.loads.__getitem__)

    def settle(self, reg: Reg) -> None:
        reg.chan = min(reg.channels(), key=self.loads.__getitem__)


def peak_in_order(block: Block, tasks: list[Task]) -> int:
    """The most values that would be alive at once, were the source's order kept."""
    live = set(block.live_out)
    peak = len(live)
    for task in reversed(tasks):
        live.difference_update(task.writes)
        live.update(task.reads)
        if len(live) > peak:
            peak = len(live)
    return peak
