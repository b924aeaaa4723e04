"""Rewrites a machine-tier program, which has no calls left, in primitives, for what is bound to it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from ilref.errors import Error, error
from ilref.ir.interface import DOMAIN_ROW, GROUP_COUNT_ROW, LAUNCH_CONSTANTS
from ilref.ir.language import Word
from ilref.ir.machine import PrimitiveTracer, expansion
from ilref.ir.nodes import Access, Fetch, If, Input, Instruction, Loop, Node, Operand, Program, Variable, require_room
from ilref.ir.passes.copies import propagate_copies
from ilref.ir.passes.dead import remove_dead
from ilref.ir.passes.repeats import reuse_repeats
from ilref.ir.rewrite import Results, Rewriter, Rule
from ilref.ir.template import Template
from ilref.sim.simplify import simplify
from ilref.spec.chips import Chip
from ilref.spec.store import records

_DISCARDED, _TICKS, _OLD = Variable("discarded"), Variable("ticks"), Variable("old")
_RULES = (propagate_copies, simplify, reuse_repeats)

# Where a work-item is, from its row and column. `item` numbers them as outputs and preloaded registers are stored.
_PIXELS = f"""
width, height = load("{LAUNCH_CONSTANTS}", {DOMAIN_ROW}, stride=16, count=2)
x, y = ((column >> 2) * 2 + (column & 1), row * 2 + (column >> 1 & 1)) if quads else (column, row)
inside = (x < width) & (y < height)
item = min(y, height - 1) * width + min(x, width - 1) if quads else y * width + x
position = (to_f32(i32(x)) + 0.5, to_f32(i32(y)) + 0.5, f32(0), f32(0))
local_id = group_id = u32((0, 0, 0, 0))
"""
_GROUPS = f"""
size = u32(grid[2])
count = load("{LAUNCH_CONSTANTS}", {GROUP_COUNT_ROW}, stride=16, count=3)
def spread(n, extent, dimensions):
    if dimensions == 1:
        return (n, u32(0), u32(0), u32(0))
    rest = n // extent.x
    return (n - rest * extent.x, rest % extent.y, rest // extent.y, u32(0))
local_id, group_id = spread(column, size, grid[0]), spread(row, count, grid[1])
item = row * (size.x * size.y * size.z) + column
position = f32((0, 0, 0, 0))
"""
_INTERPOLATED = """
origin, across, down = (f32(load(name, k, stride=16, offset=4 * lane)) for k in range(3))
value = origin + position.x * across + position.y * down
"""
# Lane j of work-item k in each four is word k of what work-item j loaded.
_TRANSPOSED = """
def pick(four, k):
    return select(k == 0, four[0], select(k == 1, four[1], select(k == 2, four[2], four[3])))
me = column & 3
received = [shuffle(pick(loaded, me ^ apart), apart) for apart in range(4)]
lanes = [pick(received, me ^ j) for j in range(4)]
"""


class Facts(NamedTuple):
    """All that the expansion takes from a launch. Only a group's size is here, so no other causes a recompilation."""

    # For a compute launch: the dimensions (1 or 3) of a group and of the grid, and the size of a group.
    grid: tuple[int, int, tuple[int, int, int]] | None
    images: tuple[tuple[str, Hashable], ...]  # Images and samplers, by name.
    components: tuple[tuple[str, int], ...]  # Words for each work-item in outputs and preloaded registers.
    planes: tuple[str, ...]  # The inputs that have corners.


class Expanded(NamedTuple):
    program: Program
    quads: bool  # Rows hold 2 x 2 quads of pixels, four columns each, because the kernel takes derivatives.


def expand(program: Program, chip: Chip, facts: Facts, reuse: bool = True) -> Expanded:
    """Without `reuse`, an instruction that repeats an earlier one is run again."""
    rules = _RULES if reuse else _RULES[:-1]
    plain = _Expansion(program, chip, facts, rules, quads=False).expanded()
    if facts.grid is None and any(node.op == "shuffle" for node in plain.instructions()):
        return Expanded(_Expansion(program, chip, facts, rules, quads=True).expanded(), True)
    return Expanded(plain, False)


def tidied(program: Program, chip: Chip) -> Program:
    return remove_dead(Rewriter(program, chip, _RULES).run())


def rebuilt(block: list[Node], each: Callable[[Instruction], Sequence[Node]]) -> list[Node]:
    """The same branches and loops, with each instruction replaced."""
    out: list[Node] = []
    for node in block:
        if isinstance(node, If):
            out.append(If(node.condition, rebuilt(node.then, each), rebuilt(node.otherwise, each), node.line))
        else:
            out += [Loop(rebuilt(node.body, each), node.line)] if isinstance(node, Loop) else each(node)
    return out


class _Expansion(Rewriter):
    def __init__(self, program: Program, chip: Chip, facts: Facts, rules: Sequence[Rule], quads: bool) -> None:
        start = Instruction("start")
        super().__init__(program.with_blocks([[start, *program.body]]), chip, rules, fold_branches=True)
        self.facts, self.quads = facts, quads
        self.images, self.components = dict(facts.images), dict(facts.components)
        self.tracer: PrimitiveTracer
        self.place: dict[str, Any] = {}

    def expanded(self) -> Program:
        try:
            size = 0
            for node in self.program.instructions():
                self.line = node.line
                size += 1 if node.op.islower() else len(self._template(node).steps)
                require_room(size, node.line)
            return remove_dead(self.run())
        except Error as fault:
            for diagnostic in fault.diagnostics:
                diagnostic.line = diagnostic.line or self.line
            raise

    def condition(self, operand: Operand) -> Operand:
        return self.emit("ne", (operand, 0))[0]

    def translate(self, node: Instruction) -> Results:
        match node.op:
            case "start":
                self._start()
            case "input":
                return (self._input(node.attrs),)
            case "load" if node.attrs.update:
                return self._transposed(self._addressed(node))
            case "load":
                return self.add(self._addressed(node))
            case "store" | "atomic":
                return self._write(self._addressed(node))
            case "discard":
                self.emit("set", self.emit("or", (*self.emit("get", (), _DISCARDED), node.args[0])), _DISCARDED, 0)
            case "export":
                self._export(node)
            case "fence":
                pass  # Both engines keep each work-item's accesses in order.
            case op if op.islower():
                return self.add(node)
            case _:
                emit = self.emit if node.results else self._emit_guarded
                return tuple(self._template(node).apply(emit, node.args.__getitem__))
        return ()

    def _start(self) -> None:
        self.tracer = PrimitiveTracer(self.emit, row=Word(self.emit("row")[0], "u32"))
        self.place = self.tracer.run(_GROUPS if self.facts.grid else _PIXELS, quads=self.quads, grid=self.facts.grid)

    def _template(self, node: Instruction) -> Template:
        record = records("isa")[node.op]
        if "operation" not in record:
            raise error("not-supported", f"ilref does not run {node.op}. {record.get('why_not_run', '')}".strip())
        if isinstance(fetch := node.attrs, Fetch):
            texture, sampler = self.images.get(fetch.image), self.images[f"s{fetch.sampler}"]
            bound = {"fetch": fetch, "texture": texture, "sampler": sampler, "stage": self.program.interface.stage}
            return expansion(node.op, None, self.chip, *bound.items())
        return expansion(node.op, node.attrs, self.chip)

    def _emit_guarded(self, op: str, args: Results = (), attrs: Any = None, results: int = 1) -> Results:
        if op == "store":
            return self._write(Instruction(op, args, (), attrs, self.line))
        return self.emit(op, args, attrs, results)

    def _input(self, wanted: Input) -> Operand:
        name, lane = wanted
        if name == "timer":
            # There is no clock to model; each reading is one tick after the last.
            if lane == 0:
                self.emit("set", self.emit("add", (*self.emit("get", (), _TICKS), 1)), _TICKS, 0)
            return 0 if lane else self.emit("get", (), _TICKS)[0]
        if name == "position" and self.program.interface.v0_is_position:
            name = "v0"
        if name == "position" and "R0" in self.components:
            name = "R0"
        if name in self.facts.planes:
            value: Word = self.tracer.run(_INTERPOLATED, name=name, lane=lane, **self.place)["value"]
        elif name in self.components:
            words = self.components[name]
            if lane >= words:
                return 0
            return self.emit("load", (self.place["item"].operand,), Access(name, 4 * words, 0, (lane,)))[0]
        elif name in ("v0", "R0", "R1"):
            entry = ("local_id", "group_id") if self.facts.grid else ("position", "local_id")
            value = self.place[entry[name == "R1"]][lane]
        else:
            return self.place[name][lane].operand if name in self.place else 0
        return value.operand

    def _addressed(self, node: Instruction) -> Instruction:
        """Leaves the access with one index, as the engines want it."""
        access, (index, *data) = node.attrs, node.args
        if node.op != "atomic" and len(data) > (len(access.components) if node.op == "store" else 0):
            bounded = self.emit("umin", (index, 0x7FFFFFFF // access.stride))[0]
            index = self.emit("add", (*self.emit("mul", (bounded, access.stride)), data.pop()))[0]
            access = access._replace(stride=1)
        if access.memory == "sr":
            index = self.emit("and", (*self.emit("column"), self.program.interface.wavefront - 1))[0]
            access = access._replace(stride=self.program.interface.sizes.get("sr", 16 * 128))
        return Instruction(node.op, (index, *data), node.results, access, node.line)

    def _transposed(self, node: Instruction) -> Results:
        loaded = self.emit("load", node.args, node.attrs._replace(components=(0, 1, 2, 3), update=""), 4)
        lanes = self.tracer.run(_TRANSPOSED, loaded=tuple(Word(word, "u32") for word in loaded))["lanes"]
        return tuple(lanes[k].operand for k in node.attrs.components)

    def _write(self, node: Instruction) -> Results:
        """A quad's pixels beyond the edge of the domain run, but must not write."""
        if not self.quads:
            return self.add(node)
        inside = self.place["inside"].operand
        self.branch(inside, lambda: [self.emit("set", (old,), _OLD, 0) for old in self.add(node)], lambda: None)
        self.learn(_OLD, None)
        return self.emit("get", (), _OLD) if node.results else ()

    def _export(self, node: Instruction) -> None:
        words = self.components[node.attrs]
        access = Access(node.attrs, 4 * words, 0, tuple(range(words)))
        store = Instruction("store", (self.place["item"].operand, *node.args[:words]), (), access, node.line)
        discarded = self.condition(self.emit("get", (), _DISCARDED)[0])
        if discarded == 0:
            self._write(store)
        else:
            self.branch(discarded, lambda: None, lambda: self._write(store))
