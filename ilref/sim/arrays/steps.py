"""Turns a primitive-tier program into steps over a list of cells, and runs them under masks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cache, partial
from itertools import groupby, repeat
from operator import attrgetter

from numpy import count_nonzero  # On a short array it is four times as fast as `any`.

from ilref.ir import ops
from ilref.ir.attributes import Neighbour, Variable
from ilref.ir.evaluate import DTYPES, FUNCTIONS, Array, constant, flush, select, u32
from ilref.ir.flushed import flushed_values
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Program, walk
from ilref.sim.arrays.batch import ALL, NONE, Batch

Cells = list[Array]  # Cell 0 is the batch.
# A function, the cell for its result, and those of up to three arguments, of which only the first may be 0.
# With no result, the function takes all the cells.
Step = tuple[Callable[..., Array], int, int, int, int]
Flow = Callable[[Cells, Array], Array]  # From the mask before to the mask after.
_WATCH_EVERY = 1024


def _step(function: Callable[..., Array], result: int = 0, a: int = 0, b: int = 0, c: int = 0) -> Step:
    return function, result, a, b, c


@cache
def _viewing(kind: str, is_flushed: bool) -> Callable[[Array], Array]:
    dtype = DTYPES[kind]
    return (lambda x: flush(x.view(dtype))) if kind == "f32" and not is_flushed else lambda x: x.view(dtype)


def _shuffled(flip: int, batch: Batch, value: Array) -> Array:
    return batch.shuffle(value, flip)


def _same(value: Array) -> Array:
    return value


def _assigned(batch: Batch, value: Array, old: Array) -> Array:
    return value if batch.mask is ALL else select(batch.mask, value, old)


def _access(node: Instruction, args: list[int], results: list[int], cells: Cells) -> None:
    values = getattr(cells[0], node.op.name)(node, *[cells[k] for k in args])
    for cell, value in zip(results, values or (), strict=True):
        cells[cell] = value


def _write(node: Instruction, args: list[int], results: list[int], cells: Cells) -> None:
    batch, index = cells[0], cells[args[0]]
    before = None if batch.unwritten_since is None else batch.peek(node, index)
    _access(node, args, results, cells)
    if before is not None and (before != batch.peek(node, index)).any():
        batch.unwritten_since = None


def _straight(steps: list[Step]) -> Flow:
    def run(cells: Cells, mask: Array) -> Array:
        cells[0].mask = mask
        for function, result, a, b, c in steps:
            if c:
                cells[result] = function(cells[a], cells[b], cells[c])
            elif b:
                cells[result] = function(cells[a], cells[b])
            elif result:
                cells[result] = function(cells[a])
            else:
                function(cells)
        return mask

    return run


def _sequence(parts: list[Flow]) -> Flow:
    def run(cells: Cells, mask: Array) -> Array:
        for part in parts:
            if (mask := part(cells, mask)) is NONE:
                break
        return mask

    return parts[0] if len(parts) == 1 else run


def _union(a: Array, b: Array) -> Array:
    return b if a is NONE else a if b is NONE else a | b


def _branch(condition: int, then: Flow, otherwise: Flow) -> Flow:
    def run(cells: Cells, mask: Array) -> Array:
        test = cells[condition]
        if not test.ndim:
            return (then if test else otherwise)(cells, mask)
        taken = test if mask is ALL else test & mask
        if not count_nonzero(taken):
            return otherwise(cells, mask)
        if not count_nonzero(rest := taken ^ mask):
            return then(cells, mask)
        after_then, after_otherwise = then(cells, taken), otherwise(cells, rest)
        return mask if after_then is taken and after_otherwise is rest else _union(after_then, after_otherwise)

    return run


def _loop(body: Flow, line: int, variables: list[int]) -> Flow:
    def watched(cells: Cells, mask: Array) -> Array:
        """An iteration that changes nothing, as in a wait for a lock, will be followed by more of the same."""
        batch, before = cells[0], [mask, *(cells[k] for k in variables)]
        batch.unwritten_since = body
        after = [active := _union(body(cells, mask), batch.continued), *(cells[k] for k in variables)]
        if batch.unwritten_since is body and all((old == new).all() for old, new in zip(before, after, strict=True)):
            batch.skip_iterations(active)
        batch.unwritten_since = None
        return active

    def run(cells: Cells, mask: Array) -> Array:
        batch, active, turn = cells[0], mask, 0
        outer = batch.continued
        batch.loops.append((line, batch.trips))
        while active is not NONE:
            batch.count_iteration(active)
            batch.continued = NONE
            turn += 1
            active = _union(body(cells, active), batch.continued) if turn % _WATCH_EVERY else watched(cells, active)
        batch.continued = outer
        batch.loops.pop()
        return mask

    return run


def _continue(cells: Cells, mask: Array) -> Array:
    cells[0].continued = _union(cells[0].continued, mask)
    return NONE


def _is_straight(node: Node) -> bool:
    return isinstance(node, Instruction) and node.op not in ops.JUMPS


def _typed_args(node: Node) -> Iterable[tuple[Operand, str]]:
    kinds = node.op.args or repeat("u32") if isinstance(node, Instruction) else ("bool",)
    return zip(node.args, kinds, strict=False)


class Steps:
    """Works backwards. A value gets a cell at its last use, and gives it back where it is made.

    That keeps few arrays alive, and the cache warm.
    """

    def __init__(self, program: Program) -> None:
        self._initial: Cells = [None]
        self._fixed: dict[Hashable, int] = {}  # The cells of constants and variables.
        self._wanted: dict[Operand, dict[str, int]] = defaultdict(dict)  # A value's cell as each type.
        self._free: list[int] = []
        self._flushed = flushed_values(program)
        self._variables: list[int] = []  # The loops share this list, which is filled once they are made.
        self._body = self._block(program.body)
        self._variables += [cell for key, cell in self._fixed.items() if isinstance(key, Variable)]
        self.cells = len(self._initial) - len(self._fixed) + len(self._variables)

    def run(self, batch: Batch) -> None:
        self._body([batch, *self._initial[1:]], ALL)

    def _added_cell(self, first: Array = None) -> int:
        self._initial.append(first)
        return len(self._initial) - 1

    def _variable(self, variable: Variable) -> int:
        return self._fixed.get(variable) or self._fixed.setdefault(variable, self._added_cell(u32(0)))

    def _cell(self, value: Operand, kind: str) -> int:
        if isinstance(value, int):
            if (value, kind) not in self._fixed:
                number = constant(value, kind)
                self._fixed[value, kind] = self._added_cell(flush(number) if kind == "f32" else number)
            return self._fixed[value, kind]
        if kind not in (cells := self._wanted[value]):
            cells[kind] = self._free.pop() if self._free else self._added_cell()
        return cells[kind]

    def _block(self, block: list[Node]) -> Flow:
        parts: list[Flow] = []
        for is_straight, nodes in groupby(reversed(block), _is_straight):
            if is_straight:
                steps: list[Step] = []
                for node in nodes:
                    assert isinstance(node, Instruction)
                    self._instruction(node, steps)
                parts.append(_straight(steps[::-1]))
            else:
                parts += map(self._flow, nodes)
        return _sequence(parts[::-1])

    def _flow(self, node: Node) -> Flow:
        if isinstance(node, Instruction):
            return _continue if node.op is ops.CONTINUE else lambda cells, mask: NONE
        if isinstance(node, If):
            otherwise, then = self._block(node.otherwise), self._block(node.then)
            return _branch(self._cell(node.condition, "bool"), then, otherwise)
        assert isinstance(node, Loop)
        # What comes from outside must last to the end of the body, for the next trip.
        made: set[Operand] = set()
        for inner in walk(node.body):
            for value, kind in _typed_args(inner):
                if value not in made:
                    self._cell(value, kind)
            made.update(inner.results if isinstance(inner, Instruction) else ())
        return _loop(self._block(node.body), node.line, self._variables)

    def _instruction(self, node: Instruction, steps: list[Step]) -> None:
        op, attrs, results = node.op, node.attrs, []
        for value in node.results:
            results.append(own := self._cell(value, op.result_type))
            for kind, cell in self._wanted[value].items():
                if cell != own:
                    steps.append(_step(_viewing(kind, value in self._flushed), cell, own))
        for value in node.results:
            self._free += self._wanted.pop(value).values()
        args = list(map(self._cell, node.args, op.args or repeat("u32")))
        if op.is_arithmetic:
            steps.append(_step(FUNCTIONS[op.name], results[0], *args))
        elif op is ops.GET:
            steps.append(_step(_same, results[0], self._variable(node.variable)))
        elif op is ops.SET:
            steps.append(_step(_assigned, cell := self._variable(node.variable), 0, args[0], cell))
        elif op in (ops.ROW, ops.COLUMN):
            steps.append(_step(attrgetter(op.name), results[0], 0))
        elif isinstance(attrs, Neighbour):
            steps.append(_step(partial(_shuffled, attrs.flip), results[0], 0, args[0]))
        else:
            steps.append(_step(partial(_write if op in ops.WRITES else _access, node, args, results)))
