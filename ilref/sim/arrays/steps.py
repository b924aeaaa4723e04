"""Turns a primitive-tier program into closures over a list of cells, and runs them under masks."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from numpy import count_nonzero  # On a short array it is four times as fast as `any`.

from ilref.ir import ops
from ilref.ir.attributes import Neighbour, Variable
from ilref.ir.evaluate import DTYPES, FUNCTIONS, Array, constant, flush, select, u32
from ilref.ir.flushed import flushed_values
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Program, last_uses
from ilref.sim.arrays.batch import ALL, NONE, Batch

Cells = list[Array]  # Cell 0 is the batch.
Step = Callable[[Cells], None]
Flow = Callable[[Cells, Array], Array]  # From the mask before to the mask after.
_WATCH_EVERY = 1024


def _call(function: Callable[..., Array], result: int, a: int, b: int = -1, c: int = -1) -> Step:
    if b < 0:

        def step(cells: Cells) -> None:
            cells[result] = function(cells[a])

    elif c < 0:

        def step(cells: Cells) -> None:
            cells[result] = function(cells[a], cells[b])

    else:

        def step(cells: Cells) -> None:
            cells[result] = function(cells[a], cells[b], cells[c])

    return step


def _viewing(kind: str, is_flushed: bool) -> Callable[[Array], Array]:
    dtype = DTYPES[kind]
    return (lambda x: flush(x.view(dtype))) if kind == "f32" and not is_flushed else lambda x: x.view(dtype)


def _copy(result: int, variable: int) -> Step:
    def step(cells: Cells) -> None:
        cells[result] = cells[variable]

    return step


def _assign(variable: int, value: int) -> Step:
    def step(cells: Cells) -> None:
        mask = cells[0].mask
        cells[variable] = cells[value] if mask is ALL else select(mask, cells[value], cells[variable])

    return step


def _access(node: Instruction, args: list[int], results: list[int]) -> Step:
    def step(cells: Cells) -> None:
        for cell, value in zip(
            results, getattr(cells[0], node.op.name)(node, *[cells[k] for k in args]) or (), strict=True
        ):
            cells[cell] = value

    return step


def _write(node: Instruction, args: list[int], results: list[int]) -> Step:
    access = _access(node, args, results)

    def step(cells: Cells) -> None:
        batch, index = cells[0], cells[args[0]]
        before = None if batch.unwritten_since is None else batch.peek(node, index)
        access(cells)
        if before is not None and (before != batch.peek(node, index)).any():
            batch.unwritten_since = None

    return step


def _sequence(parts: list[list[Step] | Flow]) -> Flow:
    def run(cells: Cells, mask: Array) -> Array:
        for part in parts:
            if isinstance(part, list):
                cells[0].mask = mask
                for step in part:
                    step(cells)
            elif (mask := part(cells, mask)) is NONE:
                break
        return mask

    return run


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


class Steps:
    def __init__(self, program: Program) -> None:
        self._initial: Cells = [None]
        self._fixed: dict[Hashable, int] = {}  # The cells of constants and variables.
        self._held: dict[Operand, dict[str, int]] = {}  # For each value, its cell as each type; the first is its own.
        self._free: list[int] = []
        self._flushed = flushed_values(program)
        self._variables: list[int] = []  # The loops share this list, which is filled once they are made.
        self._body = self._block(program.body)
        self._variables += [cell for key, cell in self._fixed.items() if isinstance(key, Variable)]
        self.cells = len(self._initial) - len(self._fixed) + len(self._variables)

    def run(self, batch: Batch) -> None:
        self._body([batch, *self._initial[1:]], ALL)

    def _fixed_cell(self, key: Hashable, value: Array) -> int:
        if key not in self._fixed:
            self._fixed[key] = len(self._initial)
            self._initial.append(value)
        return self._fixed[key]

    def _new_cell(self) -> int:
        if not self._free:
            self._free.append(len(self._initial))
            self._initial.append(None)
        return self._free.pop()

    def _block(self, block: list[Node]) -> Flow:
        # A cell is used again as soon as its value is dead, which keeps few arrays alive and the cache warm.
        last_use = last_uses(block)
        dying: dict[int, list[Operand]] = {}
        for made in (result for node in block if isinstance(node, Instruction) for result in node.results):
            dying.setdefault(last_use[made], []).append(made)
        parts: list[list[Step] | Flow] = []
        steps: list[Step] = []
        borrowed: list[tuple[Operand, str]] = []
        for position, node in enumerate(block):
            if flow := self._node(node, steps, borrowed):
                parts += [steps, flow] if steps else [flow]
                steps = []
            for value in dying.get(position, ()):
                self._free += self._held.pop(value).values()
        # A view made here does not exist if this block is skipped.
        self._free += [self._held[value].pop(kind) for value, kind in borrowed if value in self._held]
        return _sequence([*parts, steps] if steps else parts)

    def _argument(self, value: Operand, kind: str, steps: list[Step], borrowed: list[tuple[Operand, str]]) -> int:
        if isinstance(value, int):
            if (value, kind) not in self._fixed:
                number = constant(value, kind)
                self._fixed_cell((value, kind), flush(number) if kind == "f32" else number)
            return self._fixed[value, kind]
        held = self._held[value]
        if kind not in held:
            own, held[kind] = next(iter(held.values())), self._new_cell()
            steps.append(_call(_viewing(kind, value in self._flushed), held[kind], own))
            borrowed.append((value, kind))
        return held[kind]

    def _node(self, node: Node, steps: list[Step], borrowed: list[tuple[Operand, str]]) -> Flow | None:
        if isinstance(node, If):
            condition = self._argument(node.condition, "bool", steps, borrowed)
            return _branch(condition, self._block(node.then), self._block(node.otherwise))
        if isinstance(node, Loop):
            return _loop(self._block(node.body), node.line, self._variables)
        assert isinstance(node, Instruction)
        op, attrs = node.op, node.attrs
        if op in ops.JUMPS:
            return _continue if op is ops.CONTINUE else lambda cells, mask: NONE
        kinds = op.args or ("u32",) * len(node.args)
        args = [self._argument(arg, kind, steps, borrowed) for arg, kind in zip(node.args, kinds, strict=True)]
        results = []
        for value in node.results:
            results.append(cell := self._new_cell())
            self._held[value] = {op.result_type: cell}
        if op.is_arithmetic:
            steps.append(_call(FUNCTIONS[op.name], results[0], *args))
        elif op is ops.GET:
            steps.append(_copy(results[0], self._fixed_cell(attrs, u32(0))))
        elif op is ops.SET:
            steps.append(_assign(self._fixed_cell(attrs, u32(0)), args[0]))
        elif op in (ops.ROW, ops.COLUMN):
            steps.append(_call(lambda batch: getattr(batch, op.name), results[0], 0))
        elif isinstance(attrs, Neighbour):
            steps.append(_call(lambda batch, x: batch.shuffle(x, attrs.flip), results[0], 0, args[0]))
        else:
            steps.append((_write if op in ops.WRITES else _access)(node, args, results))
        return None
