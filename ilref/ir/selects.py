"""Finds the bitwise operations that leave a number as it is: a select by a comparison's mask, or a change of sign."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from ilref.ir import ops
from ilref.ir.bits import ALL_ONES
from ilref.ir.moves import Moves, moved_arguments, reached
from ilref.ir.nodes import Instruction, Operand, Program

BITWISE = {"AND_INT", "OR_INT", "XOR_INT", "NOT_INT", "BFI_INT"}
Steps = list[tuple[Operand, Operand]]  # An argument, and the result that it passes into.
_SIGN, _SIZE = 0x80000000, 0x7FFFFFFF
_COMPARISONS = {f"il.{kind}{test}" for kind in ("d", "i64", "u64") for test in ("eq", "ne", "lt", "ge")} | {
    f"SET{test}_{kind}" for test in ("E", "NE", "GT", "GE") for kind in ("DX10", "INT", "UINT", "64")
}


def _makes_mask(node: Instruction) -> bool:
    return node.op.name in _COMPARISONS or (node.op.name == "ASHR_INT" and node.args[1] == 31)


class Selects:
    def __init__(self, program: Program, moves: Moves) -> None:
        self._moves = moves
        self._makers = [x for x in program.instructions() if not (moved_arguments(x) or x.op in (ops.GET, ops.LOAD))]
        self._bitwise = [node for node in self._makers if node.op.name in BITWISE]

    def of_integers(self) -> Steps:
        return self._steps({0, ALL_ONES})

    def of_floats(self) -> Steps:
        return self._steps({0, ALL_ONES, _SIGN, _SIZE})

    def _steps(self, patterns: set[int]) -> Steps:
        is_mask = self._always(patterns, _makes_mask, self._bitwise)
        steps = [(arg, node.results[0]) for node in self._bitwise for arg in _kept_by_mask(node, is_mask)]
        # `a & m | b & ~m` joins two pieces, but `a & m | 0x4B000000` makes a float of an integer.
        pieces = {result for _, result in steps}
        joins = [node for node in self._bitwise if node.op.name in ("OR_INT", "XOR_INT")]
        is_piece = self._always(patterns, lambda node: node.results[0] in pieces or _makes_mask(node), joins)
        steps += [(arg, node.results[0]) for node in joins if all(map(is_piece, node.args)) for arg in node.args]
        if _SIGN in patterns:
            signs = {node.results[0] for node in self._bitwise if node.op.name == "AND_INT" and _SIGN in node.args}
            is_sign = self._always({0, _SIGN}, lambda node: node.results[0] in signs, joins)
            steps = [(arg, result) for arg, result in steps if result not in signs]  # An integer has a sign too.
            steps += [(a, node.results[0]) for node in joins for a, b in (node.args, node.args[::-1]) if is_sign(b)]
        return [(arg, result) for arg, result in steps if not is_mask(arg)]

    def _always(
        self, constants: set[int], makes: Callable[[Instruction], bool], keep: Iterable[Instruction]
    ) -> Callable[[Operand], bool]:
        """Whether a value can only be one of those constants, or come from `makes`, through moves and `keep`."""
        moves, through = self._moves, defaultdict[Hashable, list[Hashable]](list)
        others: list[Hashable] = [x for memory, read in moves.read.items() if memory.scope == "launch" for x in read]
        others += [value for value, taken in moves.takes_constant.items() if taken - constants]
        keeping = set(keep)
        for node in (node for node in self._makers if node.results and not makes(node)):
            if node in keeping and all(arg in constants for arg in node.args if isinstance(arg, int)):
                for arg in node.args:
                    through[arg] += node.results
            else:
                others += node.results
        unlike = reached(others, moves.onward, through)
        return lambda value: value in constants if isinstance(value, int) else value not in unlike


def _kept_by_mask(node: Instruction, is_mask: Callable[[Operand], bool]) -> tuple[Operand, ...]:
    if node.op.name == "AND_INT" and any(map(is_mask, node.args)):
        return node.args
    return node.args[1:] if node.op.name == "BFI_INT" and is_mask(node.args[0]) else ()
