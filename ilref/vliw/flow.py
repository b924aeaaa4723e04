"""Lays out the control-flow instructions round the clauses, and aims their jumps."""

from __future__ import annotations

from dataclasses import dataclass, field

from ilref.isa.model import Cf
from ilref.spec.chips import Chip
from ilref.vliw.clauses import TransferWriter, alu_clause, is_acknowledged
from ilref.vliw.machine import Block, Exit, Function, Transfer
from ilref.vliw.schedule import Clause
from ilref.vliw.search import Schedule

CLAUSE_EXITS = {Exit.BREAK_UNLESS: "ALU_BREAK", Exit.CONTINUE_UNLESS: "ALU_CONTINUE"}
JUMPS = {Exit.BREAK: "LOOP_BREAK", Exit.CONTINUE: "LOOP_CONTINUE"}


@dataclass
class _OpenLoop:
    start: int
    jumps: list[Cf] = field(default_factory=list)


def control_flow(functions: list[Function], schedules: dict[Block, Schedule], chip: Chip, stage: str) -> list[Cf]:
    writer = _Writer(schedules, chip)
    if stage == "vs":
        writer.cf.append(Cf("CALL_FS", {"barrier": 0}))
    return writer.run(functions)


class _Writer:
    def __init__(self, schedules: dict[Block, Schedule], chip: Chip) -> None:
        self.schedules, self.chip = schedules, chip
        self.cf: list[Cf] = []
        self.transfers = TransferWriter(self.cf, chip.family)
        self.skips: list[Cf] = []  # For each open branch, the JUMP or ELSE that passes over the current arm.
        self.loops: list[_OpenLoop] = []
        self.calls: list[tuple[Cf, Function]] = []
        self.in_function = False

    def run(self, functions: list[Function]) -> list[Cf]:
        starts: dict[Function, int] = {}
        after_writes = self._blocks_after_writes()
        for function in functions:
            starts[function] = len(self.cf)
            for block in function.blocks:
                self.transfers.start_block(block in after_writes)
                self._block(block)
            self.in_function = True
        for call, callee in self.calls:
            call.fields["addr"] = starts[callee]
        last_exports = {cf["type"]: cf for cf in self.cf if cf.op == "EXPORT"}
        for export in last_exports.values():
            export.op = "EXPORT_DONE"
        return self.cf

    def _blocks_after_writes(self) -> set[Block]:
        """Those that can start while a write is still to be acknowledged."""
        writing = [
            block
            for block, schedule in self.schedules.items()
            for item in schedule.items
            if isinstance(item, Transfer) and any(is_acknowledged(*step, self.chip.family) for step in item.steps)
        ]
        # Work-items take turns through both arms of a branch, so order in the program counts, and not paths.
        blocks = list(self.schedules)
        if not writing or any(block.callee for block in blocks):
            return set(blocks if writing else ())
        first = blocks.index(writing[0])
        while blocks[first].depth:
            first -= 1
        return set(blocks[first + 1 :])

    def _append(self, op: str, line: int, **fields: int) -> Cf:
        self.cf.append(Cf(op, fields, line))
        return self.cf[-1]

    def _block(self, block: Block) -> None:
        start = len(self.cf)
        for item in self.schedules[block].items:
            if isinstance(item, Clause):
                self.cf.append(alu_clause(item))
            else:
                self.transfers.append(item)
        last = self.cf[-1] if len(self.cf) > start else None
        how, line = block.exit, block.line
        if how in (Exit.IF, Exit.ELSE, Exit.END_IF):
            self._branch(block, last)
        elif how in CLAUSE_EXITS:
            self.cf[-1].op = CLAUSE_EXITS[how]
        elif how in JUMPS:
            self.loops[-1].jumps.append(self._append(JUMPS[how], line))
        elif how is Exit.LOOP:
            self.loops.append(_OpenLoop(len(self.cf)))
            self._append("LOOP_START_DX10", line)
        elif how is Exit.END_LOOP:
            loop = self.loops.pop()
            for jump in loop.jumps:
                jump.fields["addr"] = len(self.cf)
            self._append("LOOP_END", self.cf[loop.start].line, addr=loop.start + 1)
            self.cf[loop.start].fields["addr"] = len(self.cf)
        elif block.callee:
            self.calls.append((self._append("CALL", line, call_count=1), block.callee))
        elif how is Exit.RETURN:
            self._append("RETURN", line)
        elif self.chip.family == "cayman":
            self._append("END", 0)
        elif last and not last.bundles and last.op != "CF_NOP":
            last.fields["end_of_program"] = 1
        else:
            self._append("CF_NOP", 0, end_of_program=1)

    def _branch(self, block: Block, last: Cf | None) -> None:
        if block.exit is Exit.IF:
            if self._can_push_before():
                self.cf[-1].op = "ALU_PUSH_BEFORE"
            else:
                self.cf.insert(-1, Cf("PUSH", {"addr": len(self.cf)}, block.line))
            self.skips.append(self._append("JUMP", block.line))
        elif block.exit is Exit.ELSE:
            self.skips.pop().fields["addr"] = len(self.cf)
            self.skips.append(self._append("ELSE", block.line))
        else:
            if last and last.op == "ALU":
                last.op = "ALU_POP_AFTER"
            else:
                self._append("POP", block.line, pop_count=1, addr=len(self.cf) + 1)
            self.skips.pop().fields |= {"pop_count": 1, "addr": len(self.cf)}

    def _can_push_before(self) -> bool:
        may_be_nested = len(self.loops) > 1 or self.in_function
        return "stack_boundary" not in self.chip.quirks and not ("nested_push" in self.chip.quirks and may_be_nested)
