"""Which registers hold a value that a work-item may still read, at the edges of each block.

Writes reach only the work-items that are active, so a diverging wavefront needs no more than this.
"""

from ilref.ir.dataflow import solve
from ilref.vliw.machine import COPY, Block, Function, Op, PerBlock, Reg

Effect = tuple[set[Reg], set[Reg]]  # What is read before it is written, and what is surely written.


def compute_liveness(functions: list[Function], known: PerBlock[Effect] | None = None) -> None:
    """Fills `live_in` and `live_out`. `live_out` is taken before a block's call, so it holds the arguments."""
    known = known or PerBlock(effect_of)
    effects = {block: known.of(block) for function in functions for block in function.blocks}
    calls: dict[Function, Effect] = {}
    for function in functions[:0:-1]:
        written = {reg for block in function.blocks for reg in effects[block][1] if reg.variable}
        written.update(*(calls[block.callee][1] for block in function.blocks if block.callee))
        reads = _solve(function, set(), effects, calls)
        calls[function] = reads, written - _solve(function, written, effects, calls)
    after: dict[Function, set[Reg]] = {function: set() for function in functions}
    for function in functions:
        _solve(function, after[function], effects, calls)
        for block in function.blocks:
            if block.callee:
                after[block.callee] |= block.successors[0].live_in


def effect_of(ops: list[Op]) -> Effect:
    reads: set[Reg] = set()
    writes: set[Reg] = set()
    for op in ops:
        for source in op.sources:
            if type(source) is Reg and source not in writes:
                reads.add(source)
        for result in op.results:
            if result:
                writes.add(result)
    return reads, writes


def effect_on_variables(ops: list[Op]) -> Effect:
    """Quicker, and right for as long as nothing but a copy mentions a variable."""
    reads, writes = effect_of([op for op in ops if op.role is COPY])
    return {reg for reg in reads if reg.variable}, writes


def _solve(
    function: Function, at_exit: set[Reg], effects: dict[Block, Effect], calls: dict[Function, Effect]
) -> set[Reg]:
    """Returns what is live at the function's entry."""

    def before(position: int, live: set[Reg]) -> set[Reg]:
        block = function.blocks[position]
        if block.callee:
            reads, writes = calls[block.callee]
            block.live_out = live = live - writes | reads
        reads, writes = effects[block]
        return live - writes | reads

    return solve(function.blocks, before, set(), at_exit)
