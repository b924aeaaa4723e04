"""From the whole tier to the machine tier. Instructions become their records' operations, and a `Switch` flags.

The hardware can leave only a loop early. So `leave` sets its label as a flag, and what remains is skipped by a test.
"""

from __future__ import annotations

from functools import reduce
from itertools import groupby

from ilref.ir import ops
from ilref.ir.attributes import Form, Variable
from ilref.ir.bits import ALL_ONES
from ilref.ir.builder import Builder
from ilref.ir.language.in_machine import whole_instruction
from ilref.ir.liveness import live_at_entry
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Program, Switch, Value, last_uses, require_room
from ilref.ir.passes.inline import check_size
from ilref.ir.verify import verified
from ilref.spec.chips import Chip

Flags = list[Variable]


def is_plain_division(node: Instruction) -> bool:
    return node.op.name == "il.ddiv" and not node.having(Form).suffixes


def to_machine(program: Program, chip: Chip, has_divider: bool = False) -> Program:
    """An engine `has_divider`, for doubles, though no chip does."""
    expansion = Expansion(chip, has_divider)
    blocks: list[list[Node]] = [[] for _ in program.blocks()]
    for old, new in zip(program.blocks(), blocks, strict=True):
        with expansion.inside(new):
            expansion.block(old, [])
    check_size(expanded := program.with_blocks(blocks))
    _clear_outputs(expanded)
    return verified(expanded, ops.Tier.MACHINE, "expanding whole instructions")


def _clear_outputs(program: Program) -> None:
    """An output that only some paths write is meant to be 0 on the others, unlike a temporary."""
    main = [node for node in program.body if isinstance(node, Instruction)]
    if exported := {arg for node in main if node.op is ops.EXPORT for arg in node.args}:
        outputs = {node.variable for node in main if node.op is ops.GET and node.results[0] in exported}
        program.body[:0] = [Instruction(ops.SET, (0,), (), cell) for cell in sorted(outputs & live_at_entry(program))]


class Expansion(Builder):
    def __init__(self, chip: Chip, has_divider: bool = False) -> None:
        super().__init__()
        self._has_divider = has_divider
        self.chip, self.loops, self.size = chip, 0, 0
        self.loops_around: dict[Variable, int] = {}  # Each switch, by its label.

    def block(self, block: list[Node], taken: Flags) -> Flags:
        """Gives the flags that may have been set, counting those in `taken`, which may be before the block."""
        outer, fresh = self.out, taken
        uses: dict[Operand, int] = {}
        guard_is_needed_until = -1  # The last use of a value that only the latest guard's block can see.
        for position, node in enumerate(block):
            self.line = node.line
            # Leaving from inside a loop has also done a `break`, so it needs no guard here.
            if fresh and any(self.loops_around[flag] == self.loops for flag in fresh):
                uses = uses or last_uses(block)
                self.out = outer if guard_is_needed_until < position else self.out
                self.out = self.branch(
                    self._any_set([x for x in taken if self.loops_around[x] == self.loops])
                ).otherwise
            if uses and isinstance(node, Instruction):
                guard_is_needed_until = max([guard_is_needed_until, *(uses[result] for result in node.results)])
            if fresh := self.node(node):
                taken = list(dict.fromkeys(taken + fresh))
        self.out = outer
        return taken

    def node(self, node: Node) -> Flags:
        if isinstance(node, Instruction):
            if node.op is ops.LEAVE:
                self.assign(node.variable, 1)
                if self.loops > self.loops_around[node.variable]:
                    self.emit(ops.BREAK)
                return [node.variable]
            if self._has_divider and is_plain_division(node):
                self._quotient(node, node.having(Form))
            elif isinstance(node.attrs, Form):
                self._instruction(node, node.attrs)
            else:
                self.out.append(node)
            return []
        if isinstance(node, If):
            branch = self.branch(node.condition)
            with self.inside(branch.then):
                taken = self.block(node.then, [])
            with self.inside(branch.otherwise):
                return taken + self.block(node.otherwise, [])
        return self._loop(node) if isinstance(node, Loop) else self._switch(node)

    def _quotient(self, node: Instruction, form: Form) -> None:
        words = {lane % 2: result for lane, result in zip(form.lanes, node.results, strict=True)}
        args = dict(zip(form.arguments, node.args, strict=True))
        results = tuple(words.get(half) or Value() for half in range(2))
        self.add(Instruction(ops.QUOTIENT, tuple(args[key] for key in sorted(args)), results, None, node.line))

    def _instruction(self, node: Instruction, form: Form) -> None:
        """The last steps make the instruction's own results, so that what uses them can stay as it is."""
        template = whole_instruction(node.op, form, self.chip).template
        self.size += len(template.steps)
        require_room(self.size, node.line)
        kept = dict(zip(template.results, node.results, strict=True))
        actual: dict[Operand, Operand] = {value: node.args[position] for value, position in template.parameters}
        for step in template.steps:
            results = tuple([kept.get(result) or Value() for result in step.results])
            self.add(Instruction(step.op, tuple([actual.get(x, x) for x in step.args]), results, step.attrs, node.line))
            actual.update(zip(step.results, results, strict=True))

    def _any_set(self, flags: Flags) -> Operand:
        return self._either([self.get(flag) for flag in flags])

    def _either(self, conditions: list[Operand]) -> Operand:
        return reduce(lambda a, b: self.compute("OR_INT", a, b), conditions) if conditions else 0

    def _loop(self, node: Loop) -> Flags:
        self.loops += 1
        with self.inside(self.loop().body):
            taken = self.block(node.body, [])
        self.loops -= 1
        if further := [flag for flag in taken if self.loops_around[flag] < self.loops]:
            with self.inside(self.branch(self._any_set(further)).then):
                self.emit(ops.BREAK)
        return taken

    def _switch(self, node: Switch) -> Flags:
        self.loops_around[node.label] = self.loops
        start = len(self.out)
        taken = self._cases(node, node.args[0]) if node.args else self.block(node.cases[0].body, [])
        if node.label in taken:
            self.out.insert(start, Instruction(ops.SET, (0,), (), node.label, node.line))
        return [flag for flag in taken if flag != node.label]

    def _cases(self, node: Switch, selector: Operand) -> Flags:
        taken: Flags = []
        falling: Flags = []
        entered: list[Operand] = []  # What reaches this case by falling through.
        for value, body, self.line in node.cases:
            line, last = self.line, body[-1] if body else None
            # Tests made any sooner would stay alive through every case before their own.
            match = self._no_case(node, selector) if value is None else self.compute("SETE_INT", selector, value)
            entered = [self._either([*entered, match])]
            ends = isinstance(last, Instruction) and last.op in ops.JUMPS
            if isinstance(last, Instruction) and last.op is ops.LEAVE and last.attrs == node.label:
                body = body[:-1]  # No later case matches, so this needs no flag.
            with self.inside(arm := list[Node]()):
                falling = self.block(body, falling)
            if arm:
                self.out.append(If(entered[0], arm, [], line))
            taken += falling
            if ends:
                entered, falling = [], []
        return taken

    def _no_case(self, node: Switch, selector: Operand) -> Operand:
        """One test serves each run of consecutive values."""
        values = sorted({case.value for case in node.cases if case.value is not None})
        none: Operand = ALL_ONES
        for _, run in groupby(enumerate(values), lambda item: item[1] - item[0]):
            first, *more = (value for _, value in run)
            if more:
                outside = self.compute("SETGT_UINT", self.compute("SUB_INT", selector, first), len(more))
            else:
                outside = self.compute("SETNE_INT", selector, first)
            none = outside if none == ALL_ONES else self.compute("AND_INT", none, outside)
        return none
