"""The stages of the back end, in order."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ilref.errors import error
from ilref.ir import ops
from ilref.ir.lazy import lazy
from ilref.ir.memory import memory_named
from ilref.ir.nodes import Node, Program, instructions
from ilref.ir.passes.inline import inline
from ilref.isa.flow import MAX_CALL_DEPTH
from ilref.isa.model import Code
from ilref.spec.chips import Chip
from ilref.vliw.allocate import allocate
from ilref.vliw.arrays import Watches, arrays_in_registers
from ilref.vliw.bounds import tight_bound
from ilref.vliw.discards import kill_last
from ilref.vliw.flow import control_flow
from ilref.vliw.graph import Graphs, Task, graphs_for
from ilref.vliw.liveness import compute_liveness, effect_of
from ilref.vliw.machine import PerBlock, all_blocks
from ilref.vliw.memory import ROW
from ilref.vliw.search import schedule
from ilref.vliw.select import Selection, select
from ilref.vliw.speculate import speculate
from ilref.vliw.spill import spill
from ilref.vliw.stats import Stats, stats
from ilref.vliw.variables import resolve_variables
from ilref.vliw.vectors import bind_vectors

# The GPRs hold 488 words, but vectors and fixed channels leave gaps. Each attempt lets fewer values be alive at once,
# and all but the first spill the rest.
MOST_LIVE = (440, 380, 280, 160, 64, 0)


@dataclass
class Compiled:
    code: Code
    bundle_bound: int  # The larger of critical path and slot demand, summed over the straight runs of code.

    @lazy
    def stats(self) -> Stats:
        return stats(self.code)


def compile_program(program: Program, chip: Chip, optimize: bool) -> Compiled:
    """With `optimize` off, moves stay moves and results that nothing reads are still written."""
    program, watches = _rewritten(program, chip, optimize)
    for most_live in MOST_LIVE:
        if compiled := _attempt(program, watches, chip, optimize, most_live):
            return compiled
    raise error("out-of-scratch", "the registers run out even with everything else in scratch memory")


def tight_bundle_bound(program: Program, chip: Chip) -> int:
    """As `Compiled.bundle_bound`, but with the chains that lead to and from a busy unit, and the constant ports."""
    return sum(tight_bound(tasks, chip) for tasks in selected_tasks(program, chip))


def selected_tasks(program: Program, chip: Chip) -> list[list[Task]]:
    """The operations of each block in optimised code, without the copies that the scheduler adds."""
    selection, graphs = _selected(*_rewritten(program, chip, True), chip, True, MOST_LIVE[0])
    schedule(all_blocks(selection.functions), graphs, chip, MOST_LIVE[0], True)  # It has a choice of operations.
    return [graphs.of(block) for block in all_blocks(selection.functions)]


def _rewritten(program: Program, chip: Chip, optimize: bool) -> tuple[Program, Watches]:
    if program.functions and _call_depth(program.body, program.functions, {}) > MAX_CALL_DEPTH:
        program = inline(program)
    return arrays_in_registers(kill_last(program), chip, optimize)


def _call_depth(block: list[Node], functions: dict[int, list[Node]], depths: dict[int, int]) -> int:
    called = {call.callee for call in instructions(block, ops.CALL)}
    for label in called:
        depths[label] = depths.get(label) or 1 + _call_depth(functions[label], functions, depths)
    return max(map(depths.__getitem__, called), default=0)


def _selected(
    program: Program, watches: Watches, chip: Chip, optimize: bool, most_live: int
) -> tuple[Selection, Graphs]:
    """The stages before scheduling."""
    selection = select(program, watches, chip, optimize)
    functions, memories = selection.functions, selection.memories
    blocks = all_blocks(functions)
    resolve_variables(functions, selection.array_words)
    if most_live != MOST_LIVE[0]:
        compute_liveness(functions)
        spill(blocks, most_live, memories)
    bind_vectors(blocks, chip.family)
    graphs, effects = graphs_for(chip.family), PerBlock(effect_of)
    compute_liveness(functions, effects)
    if optimize and speculate(functions[0].blocks, graphs, chip):
        compute_liveness(functions, effects)
    return selection, graphs


def _attempt(program: Program, watches: Watches, chip: Chip, optimize: bool, most_live: int) -> Compiled | None:
    selection, graphs = _selected(program, watches, chip, optimize, most_live)
    functions, memories = selection.functions, selection.memories
    schedules = schedule(all_blocks(functions), graphs, chip, most_live, optimize)
    if not allocate(schedules, keep_dead=not optimize):
        return None
    sizes = {name: size for name, size in program.interface.sizes.items() if memory_named(name) not in memories.arrays}
    if memories.scratch_rows:
        sizes["scratch"] = ROW * memories.scratch_rows
    interface = replace(program.interface, sizes=sizes, most_groups=selection.most_groups)
    cf = control_flow(functions, schedules, chip, interface.stage)
    for block in schedules:
        block.successors = []  # A loop's cycle would keep all the operations until Python's collector came.
    code = Code(chip, cf, interface, entry=selection.entry, memories=memories.numbering.aliases)
    return Compiled(code, sum(each.bound for each in schedules.values()))
