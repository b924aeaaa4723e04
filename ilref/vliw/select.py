"""Instruction selection: IR becomes blocks of machine operations on virtual registers."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from ilref.ir import nodes as ir
from ilref.ir import ops
from ilref.ir.attributes import NO_MODIFIERS, Fetch, Input, Mark, Variable
from ilref.ir.memory import Memory
from ilref.isa.conventions import ANY_GROUPS, NARROW
from ilref.isa.model import TIME_HI, TIME_LO, Source, Watch
from ilref.spec.chips import Chip
from ilref.vliw import images
from ilref.vliw.arrays import Watches, is_inside
from ilref.vliw.builder import Builder
from ilref.vliw.conditions import Test, test_for
from ilref.vliw.constants import INLINE_SELECTORS
from ilref.vliw.graphics import Graphics, weights_of
from ilref.vliw.idioms import IDIOMS, shorter_form, whole_already
from ilref.vliw.machine import (
    ALL_MEMORY,
    Block,
    Compute,
    Exit,
    Function,
    Group,
    Operand,
    Reg,
    Role,
    Step,
    Transfer,
    all_blocks,
    move,
)
from ilref.vliw.memory import Memories
from ilref.vliw.ranges import LARGEST_GROUP, ceiling
from ilref.vliw.shapes import opcode_shape

SIGN = 1 << 31
NEGATED_INLINE = {bits | SIGN for bits in INLINE_SELECTORS if bits in (0, 0x3F000000, 0x3F800000)}


@dataclass
class Selection:
    functions: list[Function]  # The main program, then each function before those that it calls.
    entry: dict[tuple[int, int], Input]
    memories: Memories
    most_groups: int  # In a launch.
    array_words: dict[Reg, Watch]


def select(program: ir.Program, watches: Watches, chip: Chip, optimize: bool) -> Selection:
    return _Selector(program, watches, chip, optimize).run()


@dataclass
class _OpenLoop:
    top: Block
    after: Block


@dataclass
class _Opcode:
    floats: list[int]  # The places of such sources.
    made: list[bool]  # For each result, whether this chip gives it.
    role: Role


class _Selector:
    def __init__(self, program: ir.Program, watches: Watches, chip: Chip, optimize: bool) -> None:
        self.program, self.watches, self.chip = program, watches, chip
        self.out = Builder(chip, optimize)
        nodes = list(program.nodes())
        others = [node for node in nodes if isinstance(node, ir.Instruction) and not node.op.is_alu]
        self.memories = Memories(self.out, program, others)
        self.uses = Counter([arg for node in nodes for arg in node.args])
        self.values: dict[ir.Value, Operand] = {}
        self.variables: dict[Variable, Reg] = {}
        self.graphics = Graphics(self.out, program.interface, others)
        self.entry = self.graphics.entry_registers()
        self.opcodes: dict[str, _Opcode] = {}
        self.preloaded: dict[str, Group] = {}
        self.functions: dict[int, Function] = {}
        # Of the function being selected.
        self.function = Function()
        self.loops: list[_OpenLoop] = []
        self.nesting = 0
        # Of the block being selected.
        self.held: dict[Variable, Operand] = {}
        self.computed: dict[ir.Value, ir.Instruction] = {}

    def run(self) -> Selection:
        main = Function()
        self._body(main, self.program.body, Exit.END)
        self.graphics.finish()
        self.memories.numbering.aliases |= self.graphics.aliases
        pending = list(self.functions)
        for label in pending:
            known = len(self.functions)
            self._body(self.functions[label], self.program.functions[label], Exit.RETURN)
            pending += list(self.functions)[known:]
        functions = _callers_first(main)
        self.out.drop_bypassed(all_blocks(functions))
        words = {self.variables[word]: watch for word, watch in self.watches.words.items() if word in self.variables}
        return Selection(functions, self.entry, self.memories, NARROW if self.out.group_ids else ANY_GROUPS, words)

    def _body(self, function: Function, nodes: list[ir.Node], last: Exit) -> None:
        self.function = function
        self._start(Block())
        self._nodes(nodes)
        self._leave(last)

    def _start(self, block: Block) -> Block:
        block.depth, block.outermost = len(self.loops), not self.nesting
        self.function.blocks.append(block)
        self.out.start(block)
        self.held, self.computed = {}, {}
        return block

    def _leave(self, how: Exit, *successors: Block) -> None:
        block = self.out.block
        block.exit, block.line, block.successors = how, self.out.line, list(successors)

    def _nodes(self, nodes: list[ir.Node]) -> None:
        for node in nodes:
            self.out.line = node.line
            if isinstance(node, ir.Instruction):
                self._instruction(node)
            elif isinstance(node, ir.If):
                self._branch(node)
            elif isinstance(node, ir.Loop):
                self._loop(node)

    def _nested(self, block: Block, nodes: list[ir.Node], line: int) -> None:
        self.nesting += 1
        self._start(block)
        self._nodes(nodes)
        self.nesting -= 1
        self.out.line = line

    def _loop(self, node: ir.Loop) -> None:
        top = Block()
        loop = _OpenLoop(top, Block())
        self._leave(Exit.LOOP, top)
        self.loops.append(loop)
        self._nested(top, node.body, node.line)
        self._leave(Exit.END_LOOP, top)
        self.loops.pop()
        self._start(loop.after)

    def _jump_target(self, op: ops.Operation) -> Block:
        return self.loops[-1].after if op is ops.BREAK else self.loops[-1].top

    def _branch(self, node: ir.If) -> None:
        then, otherwise = node.then, node.otherwise
        test = test_for(node.condition, self.computed)
        opposite = test.opposite()
        if opposite and otherwise and not then:
            then, otherwise, test, opposite = otherwise, then, opposite, test
        after = Block()
        jump = then[0].op if len(then) == 1 and isinstance(then[0], ir.Instruction) and not otherwise else None
        clause_can_jump = self.out.has("ALU_BREAK") and "stack_boundary" not in self.chip.quirks
        if opposite and jump and jump in ops.JUMPS and clause_can_jump:
            self._test("PRED_SET", opposite, Role.PREDICATE)
            self._leave(
                Exit.BREAK_UNLESS if jump is ops.BREAK else Exit.CONTINUE_UNLESS, self._jump_target(jump), after
            )
        else:
            first, second = Block(), Block() if otherwise else after
            self._test("PRED_SET", test, Role.PREDICATE)
            self._leave(Exit.IF, first, second)
            self._nested(first, then, node.line)
            if otherwise:
                self._leave(Exit.ELSE, after)
                self._nested(second, otherwise, node.line)
            self._leave(Exit.END_IF, after)
        self._start(after)

    def _test(self, prefix: str, test: Test, role: Role) -> Compute:
        for comparison in test.absorbed:
            self.out.bypass(self.values[comparison.results[0]])
        return self.out.compute(prefix + test.relation, self._operands(test.args), [None], test.modifiers, role)

    def _operands(self, args: tuple[ir.Operand, ...]) -> list[Operand]:
        return [arg if isinstance(arg, int) else self.values[arg] for arg in args]

    def _instruction(self, node: ir.Instruction) -> None:
        op, args = node.op, self._operands(node.args)
        if op.is_alu:
            self._arithmetic(node, args)
        elif op is ops.GET:
            self.values[node.results[0]] = self._get(node.variable)
        elif op is ops.SET:
            self._set(node.variable, args[0], node.args[0] in self.computed)
        elif op in ops.ACCESSES:
            self._access(node, args)
        elif op is ops.INPUT:
            self.values[node.results[0]] = self._input(node.having(Input))
        elif op in ops.JUMPS:
            self._leave(Exit.BREAK if op is ops.BREAK else Exit.CONTINUE, self._jump_target(op))
            self._start(Block())
        elif op is ops.CALL:
            after = Block()
            self.out.block.callee = self.functions.setdefault(node.callee, Function())
            self._leave(Exit.CALL, after)
            self._start(after)
        elif op in (ops.BARRIER, ops.FENCE):
            self._synchronise(op)
        elif op is ops.DISCARD:
            kill = self._test("KILL", test_for(node.args[0], self.computed), Role.KILL)
            kill.memory, kill.writes = ALL_MEMORY, True
        elif op is ops.EXPORT:
            self.graphics.export(node.having(Memory), args)
        elif isinstance(node.attrs, Mark):
            if not is_inside(watch := self.watches.accesses[node.attrs.place[0]], ceiling(self.out, args[0])):
                self.out.watch(args[0], watch)
        elif isinstance(node.attrs, Fetch):
            results = self._wanted(node)
            images.texture(self.out, op.name, node.attrs, args, results, self.memories)
            self._define(node, list(results))
        else:
            self._arithmetic(node, args)

    def _wanted(self, node: ir.Instruction) -> list[Reg | None]:
        return [Reg() if self.uses[value] else None for value in node.results]

    def _define(self, node: ir.Instruction, operands: list[Operand]) -> None:
        for value, operand in zip(node.results, operands, strict=True):
            self.values[value] = operand
            if isinstance(operand, Reg):
                self.computed[value] = node
                if self.uses[value] == 1:
                    self.out.used_once.add(operand)

    def _get(self, variable: Variable) -> Operand:
        if variable not in self.held:
            value = self.held[variable] = Reg()
            self.out.append(move(value, self._home(variable), self.out.line, Role.COPY))
        return self.held[variable]

    def _set(self, variable: Variable, value: Operand, is_result: bool) -> None:
        if not (self.out.optimize or is_result):
            value = self.out.copy(value)  # The program asked for a move, so it gets one.
        self.held[variable] = value
        self.out.append(move(self._home(variable), value, self.out.line, Role.COPY))

    def _home(self, variable: Variable) -> Reg:
        if variable not in self.variables:
            self.variables[variable] = Reg(variable=True)
        return self.variables[variable]

    def _access(self, node: ir.Instruction, args: list[Operand]) -> None:
        access = node.access
        if node.op is ops.STORE:
            self.memories.store(access, args)
        elif node.op is ops.ATOMIC:
            results = self._wanted(node)
            self.memories.atomic(access, args, results[0] if results else None)
            self._define(node, list(results))
        else:
            self._define(node, self.memories.load(access, args, self._wanted(node)))

    def _input(self, wanted: Input) -> Operand:
        if wanted.name == "timer" and self.chip.family in ("evergreen", "cayman"):
            return self._time(wanted.lane) if wanted.lane < 2 else 0
        if self.graphics.is_interpolated(wanted):
            weights = [self._input(weight) for weight in weights_of(wanted, self.program.interface)]
            return self.graphics.interpolated(wanted, weights)
        if wanted.name not in self.preloaded:
            homes = {found.name: gpr for (gpr, _), found in self.entry.items()}
            self.preloaded[wanted.name] = Group(gpr=homes.get(wanted.name, len(homes)))
        group = self.preloaded[wanted.name]
        assert group.gpr is not None
        self.entry[group.gpr, wanted.lane] = wanted
        for member in group.members:
            if member.chan == wanted.lane:
                return member
        reg = Reg(chan=wanted.lane, group=group)
        group.members.append(reg)
        interface = self.program.interface
        if wanted.name == "local_id" and (size := interface.group_size):
            self.out.ceilings[reg] = size[wanted.lane] - 1
        elif wanted.name == "local_id":
            self.out.ceilings[reg] = (interface.max_group_size or LARGEST_GROUP) - 1
        elif wanted.name == "group_id" and self.out.optimize and self.out.has("MULADD_UINT24"):
            self.out.ceilings[reg], self.out.group_ids[wanted.lane] = NARROW - 1, reg
        return reg

    def _time(self, lane: int) -> Reg:
        """A reading of the clock keeps its place among the others, and among the accesses that it may be timing."""
        result = Reg()
        self.out.append(Compute([Source((TIME_LO, TIME_HI)[lane])], [result], self.out.line, ALL_MEMORY, lane == 0))
        return result

    def _synchronise(self, op: ops.Operation) -> None:
        if op is ops.BARRIER and self.out.has("GROUP_BARRIER"):
            self.out.append(Compute([], [], self.out.line, ALL_MEMORY, True, "GROUP_BARRIER", role=Role.BARRIER))
        else:
            steps = (Step("CF_NOP", {}),) if op is ops.BARRIER else ()
            self.out.append(Transfer([], [], self.out.line, ALL_MEMORY, True, steps))

    def _opcode(self, node: ir.Instruction) -> _Opcode:
        name = node.op.name
        if not self.out.has(name):
            raise self.out.unsupported(name)
        made = {part.result for part in opcode_shape(name, self.chip.family).parts}
        return _Opcode(
            [place for place, kind in enumerate(node.op.arg_types) if kind == "f32"],
            [place in made for place in range(len(node.results))],
            Role.COMPARE if name.startswith("PRED_SET") else Role.PLAIN,
        )

    def _arithmetic(self, node: ir.Instruction, args: list[Operand]) -> None:
        name, modifiers = node.op.name, node.modifiers
        if name == "TRUNC" and modifiers == NO_MODIFIERS and whole_already(self.out, args[0]):
            self.values[node.results[0]] = args[0]
            self.out.used_once.discard(args[0])
            return
        if (opcode := self.opcodes.get(name)) is None:
            opcode = self.opcodes[name] = self._opcode(node)
        for place in opcode.floats:
            bits, flag = args[place], 1 << place
            if bits in NEGATED_INLINE and isinstance(bits, int) and not modifiers.absolute & flag:
                args[place] = bits ^ SIGN
                modifiers = modifiers._replace(negate=modifiers.negate ^ flag)
        results = [Reg() if is_made else None for is_made in opcode.made]
        if name in IDIOMS and modifiers == NO_MODIFIERS and (shorter := shorter_form(self.out, name, args)):
            name, args = shorter
        self.out.compute(name, args, results, modifiers, opcode.role)
        # The estimates of a double in the t unit have no low word.
        self._define(node, [reg or 0 for reg in results])


def _callers_first(main: Function) -> list[Function]:
    return list(_callees_first(main, {}))[::-1]


def _callees_first(function: Function, order: dict[Function, None]) -> dict[Function, None]:
    for block in function.blocks:
        if block.callee and block.callee not in order:
            _callees_first(block.callee, order)
    order[function] = None
    return order
