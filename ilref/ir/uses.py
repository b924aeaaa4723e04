"""The one analysis of types: how a program of the whole or the machine tier uses each word."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from enum import Flag, auto
from functools import reduce
from operator import or_

from ilref.ir import ops
from ilref.ir.attributes import Access, Assumption, Callee, Fetch, Form, Input
from ilref.ir.lazy import lazy
from ilref.ir.memory import LAUNCH_CONSTANTS, Memory
from ilref.ir.moves import Moves, Stored, Words, moved_arguments, reached, words_of
from ilref.ir.nodes import Instruction, Node, Operand, Program, Switch, Value, rebuilt
from ilref.ir.selects import BITWISE, Selects, Steps
from ilref.spec.store import records


class Use(Flag):
    """A word that is only moved has none of these. The first that it has is the best guess at its type."""

    DOUBLE = auto()  # Half of one.
    LONG = auto()  # Half of a 64-bit integer.
    FLOAT = auto()
    SIGNED = auto()
    UNSIGNED = auto()
    BITS = auto()  # Masked, or tested for zero, which says nothing of its type.
    WIDE = DOUBLE | LONG
    INTEGER = SIGNED | UNSIGNED


MOVED = Use(0)
_OF_TYPE = {"f32": Use.FLOAT, "i32": Use.SIGNED, "u32": Use.UNSIGNED, "f64.low": Use.DOUBLE, "f64.high": Use.DOUBLE}
_OF_TYPE["u64"] = Use.LONG
_OF_OPERAND = {"float": Use.FLOAT, "int": Use.SIGNED, "uint": Use.UNSIGNED, "double": Use.DOUBLE, "int64": Use.LONG}
_OF_INPUT = {"position": Use.FLOAT, "local_id": Use.UNSIGNED, "group_id": Use.UNSIGNED, "timer": Use.LONG}
_BITWISE_UPDATES = {"and", "or", "xor", "mskor", "xchg", "cmpxchg"}


def union(uses: Iterable[Use]) -> Use:
    return reduce(or_, uses, MOVED)


class Uses:
    def __init__(self, program: Program, for_certain: bool = False) -> None:
        self._program, self.moves = program, Moves(program, for_certain)
        self.load_sizes: dict[Memory, set[int]] = defaultdict(set)
        self._store_sizes: dict[Memory, set[int]] = defaultdict(set)
        self._taken: dict[Use, list[Hashable]] = defaultdict(list)
        self._made: dict[Use, list[Hashable]] = defaultdict(list)
        self._masks: Steps = []
        for node in program.nodes():
            if isinstance(node, Instruction):
                self._instruction(node)
            else:
                self._taken[Use.SIGNED if isinstance(node, Switch) else Use.BITS] += node.args
        # A 64-bit number's words stay its own through any mask, and a 32-bit one through those that only select it.
        kept = {Use.DOUBLE: self._masks, Use.LONG: self._masks}
        if self._masks and (self._taken[Use.FLOAT] or self._made[Use.FLOAT]):
            selects = Selects(program, self.moves)
            kept |= {Use.FLOAT: selects.of_floats()} | dict.fromkeys(Use.INTEGER, selects.of_integers())
        self._used_as = _spread(self._taken, self.moves.backward, kept, backward=True)
        self._made_as = _spread(self._made, self.moves.onward, kept, backward=False)

    @lazy
    def for_certain(self) -> Uses:
        """The same, without following a word through an array at a computed index."""
        return Uses(self._program, for_certain=True) if self.moves.has_guesses else self

    def sizes(self, memory: Memory) -> set[int]:
        """The bytes in each piece that is loaded or stored."""
        return self.load_sizes.get(memory, set()) | self._store_sizes.get(memory, set())

    def used_as(self, value: Hashable) -> Use:
        """What operations take it as, wherever it is moved."""
        return self._used_as.get(value, MOVED)

    def made_as(self, value: Hashable) -> Use:
        """What the operations that it may come from give."""
        return self._made_as.get(value, MOVED)

    def reads(self, memory: Memory) -> dict[Words, Use]:
        return {words: self.used_as(words) for words in self.moves.read.get(memory, ())}

    def loads(self, memory: Memory) -> Iterator[tuple[Words, Use]]:
        """As `reads`, but with each instruction apart. Two that take an index may well reach different words."""
        for words in self.moves.read.get(memory, ()):
            yield from ((words, use) for use in {self._used_as.get(x, MOVED) for x in self.moves.onward[words]})

    def writes(self, memory: Memory) -> dict[Words, Use]:
        return {words: self.made_as(Stored(words)) for words in self.moves.written.get(memory, ())}

    def of(self, memory: Memory) -> Use:
        """Every way in which any word of a memory is read or written."""
        return union([*self.reads(memory).values(), *self.writes(memory).values()])

    def partners(self, memory: Memory) -> set[Memory]:
        """The other memories that its words are moved to, or that it takes words from."""
        moves = self.moves
        to = reached(moves.read.get(memory, ()), moves.onward)
        come_from = reached(map(Stored, moves.written.get(memory, ())), moves.backward)
        found = {x.words.memory for x in to if isinstance(x, Stored)} | {
            x.memory for x in come_from if isinstance(x, Words)
        }
        return found - {memory}

    def _instruction(self, node: Instruction) -> None:
        op, args, results = node.op, node.args, node.results
        match node.attrs:
            case Access() as access:
                self._access(node, access)
            case Fetch():
                self._typed(args[:4] if op.has_effect else args, op.arg_types, self._taken)
                if "_C" in op.name or "GRADIENTS" in op.name:  # A comparison with the texel, a level, or a difference.
                    self._taken[Use.FLOAT] += results
                    self._made[Use.FLOAT] += results
            case Form(arguments=arguments):
                operands = records("instruction")[op.name.removeprefix("il.")]["operands"]
                kinds = {role: [x["type"] for x in operands if x["role"] == role] for role in ("src", "dst")}
                for arg, (source, _, _) in zip(args, arguments, strict=True):
                    self._taken[_OF_OPERAND.get(kinds["src"][source], Use.BITS)].append(arg)
                self._made[_OF_OPERAND.get(kinds["dst"][0], Use.BITS)] += results
            case Assumption(reason) if reason in _OF_OPERAND:
                self._taken[_OF_OPERAND[reason]] += args
                self._made[_OF_OPERAND[reason]] += results
            case Input(name) if name in _OF_INPUT:
                self._made[_OF_INPUT[name]] += results
            case _ if op.is_alu:
                self._arithmetic(node)
            case Callee():  # A port's calls have typed arguments and results.
                self._typed(args, op.arg_types, self._taken)
                self._typed(results, op.results or (), self._made)
            case _ if op.is_arithmetic:
                self._taken[Use.FLOAT] += [x for x, kind in zip(args, op.arg_types, strict=True) if kind == "f32"]
                self._made[Use.FLOAT] += results * (op.result_type == "f32")
            case _ if op is ops.DISCARD:
                self._taken[Use.BITS] += args

    def _arithmetic(self, node: Instruction) -> None:
        name, args = node.op.name, node.args
        if name == "MOV":
            if node.attrs:  # Its modifiers are those of floats.
                self._taken[Use.FLOAT] += args
                self._made[Use.FLOAT] += node.results
        elif name in BITWISE:
            self._taken[Use.BITS] += args
            self._made[Use.BITS] += node.results
            self._masks += [(arg, node.results[0]) for arg in args]
        elif moved_arguments(node):
            self._taken[Use.BITS if name == "CNDE_INT" else _OF_TYPE[node.op.arg_types[0]]].append(args[0])
        else:
            self._typed(args, node.op.arg_types, self._taken)
            self._typed(node.results, node.op.results or (), self._made)

    def _access(self, node: Instruction, access: Access) -> None:
        self._taken[Use.UNSIGNED].append(node.args[0])
        (self._store_sizes if node.op is ops.STORE else self.load_sizes)[access.memory].add(access.size)
        if node.op is ops.ATOMIC or access.size < 4:
            use = Use.BITS if access.update in _BITWISE_UPDATES else Use.SIGNED
            self._taken[use] += [*words_of(access, node.args[0]), *node.args[1:]]
            self._made[use] += node.results
        elif access.memory == LAUNCH_CONSTANTS:
            self._made[Use.UNSIGNED] += node.results

    @staticmethod
    def _typed(values: Iterable[Operand], kinds: Iterable[str], into: dict[Use, list[Hashable]]) -> None:
        for value, kind in zip(values, kinds, strict=False):
            into[_OF_TYPE[kind]].append(value)


def moved_constants(program: Program) -> dict[tuple[int, int], Use]:
    """How each constant that a line only moves is used later, by that line and the constant's bits."""
    move = ops.operation("MOV")

    def through_move(node: Instruction) -> list[Node]:
        if node.op is not ops.SET or not isinstance(node.args[0], int):
            return [node]
        moved = (Value(),)
        return [Instruction(move, node.args, moved, None, node.line), replace(node, args=moved)]

    program = program.with_blocks([rebuilt(block, through_move) for block in program.blocks()])
    uses, found = Uses(program), dict[tuple[int, int], Use]()
    for node in program.instructions():
        if node.op is move and isinstance(bits := node.args[0], int):
            found[node.line, bits] = found.get((node.line, bits), MOVED) | uses.used_as(node.results[0])
    return found


def _spread(
    starts: dict[Use, list[Hashable]],
    moves: dict[Hashable, list[Hashable]],
    kept: dict[Use, Steps],
    backward: bool,
) -> dict[Hashable, Use]:
    """`kept` has the masks that each use is followed through, besides the moves."""
    found: dict[Hashable, int] = defaultdict(int)
    for use, values in starts.items():
        masks: dict[Hashable, list[Hashable]] = defaultdict(list)
        for arg, result in kept.get(use, ()):
            masks[result if backward else arg].append(arg if backward else result)
        for node in reached(values, moves, masks):
            found[node] |= use.value
    flags = {bits: Use(bits) for bits in set(found.values())}
    return {node: flags[bits] for node, bits in found.items()}
