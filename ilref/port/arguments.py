"""Reads of constant buffers that stand for something with a name: OpenCL's arguments and sizes, or uniforms."""

from __future__ import annotations

from collections.abc import Sequence

from ilref.errors import error
from ilref.ir import ops
from ilref.ir.attributes import LANES, Input
from ilref.ir.bits import float_bits
from ilref.ir.memory import DOMAIN_ROW, GROUP_COUNT_ROW, GROUP_SIZE_ROW, LAUNCH_CONSTANTS, Kind, Memory
from ilref.ir.nodes import Instruction, Operand, Operands
from ilref.ir.rewrite import Rewriter
from ilref.ir.symbols import Symbol
from ilref.ir.uses import Uses
from ilref.port.arrays import Arrays, likeliest, word_in
from ilref.port.images import Images
from ilref.port.languages import GLSL
from ilref.port.operations import number
from ilref.port.parameters import Argument, Declarations, Parameter
from ilref.port.terms import BOOL, F32, U32, Term, Type
from ilref.port.translate import Translator

SIZES, ARGUMENTS = Memory(Kind.CONSTANTS, 0), Memory(Kind.CONSTANTS, 1)
_LAUNCH_ROWS = {GROUP_SIZE_ROW: "group_size", GROUP_COUNT_ROW: "group_count", DOMAIN_ROW: "domain"}
_OPENCL_ROWS = {0: "global_size", 1: "group_size", 2: "group_count"}
_OPENCL_CONSTANTS = {5: tuple(map(float_bits, (0.0, 0.5, 1.0, 2.0))), 10: (1, 1, 1, 0)}
_SCALARS = {"float": "f32", "int": "i32", "uint": "u32", "bool": "bool"}


def _words(node: Instruction, row: int) -> list[int]:
    return [(row * node.access.stride + node.access.offset) // 4 + k for k in node.access.components]


def launch_values(arguments: Sequence[Argument] | None, into: Rewriter, node: Instruction) -> Operands | None:
    """A rule. The launch's sizes become inputs, and a pointer becomes the start of its own array."""
    if node.op is not ops.LOAD or not isinstance(row := node.args[0], int):
        return None
    memory, places = node.access.memory, [divmod(word, 4) for word in _words(node, row)]

    def size(rows: dict[int, str], row: int, lane: int) -> Operand:
        if row in rows and lane < 3:
            return into.compute("input", attrs=Input(rows[row], lane))
        if memory == SIZES and (row, lane) == (0, 3):
            return into.compute("input", attrs=Input("dimensions", 0))
        return _OPENCL_CONSTANTS.get(row, (0,) * 4)[lane] if memory == SIZES else 0

    if memory == LAUNCH_CONSTANTS or (arguments is not None and memory == SIZES):
        return tuple(size(_OPENCL_ROWS if memory == SIZES else _LAUNCH_ROWS, *place) for place in places)
    if arguments is not None and memory == ARGUMENTS:
        pointers = {x.offset: x.address for x in arguments if x.kind in ("buffer", "constants", "local")}
        if (start := 16 * places[0][0]) in pointers:
            return tuple(0 if lane else pointers[start] for _, lane in places)
    return None


class Named:
    def __init__(self, declarations: Declarations, uses: Uses, arrays: Arrays, images: Images) -> None:
        self.declared, self.uses, self.arrays, self.images = declarations, uses, arrays, images
        self.arguments = declarations.context.arguments

    def declare_arguments(self) -> None:
        """All of them and in order, used or not, so that the host's calls stay as they are."""
        for argument in self.arguments or ():
            if argument.kind in ("value", "sampler"):
                self._value(argument)
            elif argument.kind == "image" and argument.memory:
                self.images.name(argument.memory)
            elif argument.memory:
                self.arrays.elements.setdefault(argument.memory, argument.type or U32)
                self.arrays.name(argument.memory)

    def load(self, node: Instruction, into: Translator) -> list[Term] | None:
        """None if it is plain indexing."""
        memory, row = node.access.memory, node.args[0]
        if self.arguments is not None and memory == ARGUMENTS:
            if isinstance(row, int):
                return [self._argument_word(word, into) for word in _words(node, row)]
            return self._in_structure(node, into)
        if self.arguments is not None and memory == SIZES:
            raise error("not-portable", "the kernel indexes the runtime's own table, cb0")
        if self.declared.language is GLSL and isinstance(row, int) and self._is_all_named(memory):
            return [self._uniform_word(memory, word, into) for word in _words(node, row)]
        return None

    def _is_plain(self, argument: Argument) -> bool:
        kind = argument.type
        return kind is not None and kind.scalar != "f16" and kind.width <= (4 if kind.bits >= 32 else 1)

    def _value(self, argument: Argument) -> str:
        declared, about = self.declared, Parameter("", "", "value", "", place=(argument.offset or 0, argument.bytes))
        if argument.type and self._is_plain(argument):
            return declared.value(argument, argument.name, argument.type, about)
        if argument not in declared.parameters:
            name, kind = declared.name(argument, argument.name), Type(likeliest(self.uses, ARGUMENTS, "u32"))
            kind, words = kind if kind == F32 else U32, max(1, -(-argument.bytes // 4))
            structure, members = declared.names.new(f"{name}_t"), f"{{ {declared.type_name(kind)} word[{words}]; }}"
            is_glsl = declared.language is GLSL
            declared.outside.append(
                f"struct {structure} {members};" if is_glsl else f"typedef struct {members} {structure};"
            )
            text = f"{'uniform ' * is_glsl}{structure} {name}"
            declared.parameters[argument] = Parameter(
                name, text, "value", "", None, kind, place=(about.place[0], 4 * words)
            )
        return declared.use(argument)

    def _argument_word(self, word: int, into: Translator) -> Term:
        terms = into.terms
        for argument in self.arguments or ():
            if argument.offset is None or not 0 <= (own := word - argument.offset // 4) < -(-argument.bytes // 4):
                continue
            if argument.kind == "image" and argument.memory:
                if own % 4 == 3:
                    raise error("not-portable", "the kernel asks for an image's format, which AMD numbered its own way")
                size = self.images.size(argument.memory, own % 4, into)
                return size if own < 4 else terms.real("div", F32, number(terms, 1), terms.convert(size, "f32"))
            name, kind = self._value(argument), self.declared.parameters[argument].type
            if not self._is_plain(argument):
                return terms.name(f"{name}.word[{own}]", kind)
            if kind.bits < 32:
                return terms.convert(terms.convert(terms.name(name, kind), f"u{kind.bits}"), "u32")
            return word_in(terms, terms.name(name, kind), own)
        return terms.constant(0)

    def _in_structure(self, node: Instruction, into: Translator) -> list[Term]:
        terms, found = into.terms, [x for x in self.arguments or () if x.kind == "value" and not self._is_plain(x)]
        if len(found) != 1:
            raise error("not-portable", "the kernel indexes its arguments, and it is not clear which")
        name, first = self._value(found[0]), (found[0].offset or 0) // 4
        start, kind = terms.times(into.typed(node.args[0]), 4), self.declared.parameters[found[0]].type
        return [terms.text(f"{name}.word[{{0}}]", kind, terms.plus(start, word - first)) for word in _words(node, 0)]

    def _symbol_at(self, memory: Memory, word: int) -> Symbol | None:
        uniforms = (x for x in self.declared.context.symbols if x.kind == "uniform" and x.binding == memory.name)
        return next((x for x in uniforms if x.holds(word) and x.shape.scalar in _SCALARS), None)

    def _is_all_named(self, memory: Memory) -> bool:
        return bool(self.declared.context.symbols) and all(
            isinstance(row := site.node.args[0], int)
            and all(self._symbol_at(memory, x) for x in _words(site.node, row))
            for site in self.arrays.sites[memory]
        )

    def _uniform_word(self, memory: Memory, word: int, into: Translator) -> Term:
        symbol, declared, terms = self._symbol_at(memory, word), self.declared, into.terms
        assert symbol
        (scalar, columns, lanes), name = symbol.shape, declared.name(symbol, symbol.name)
        text = f"uniform {symbol.type} {name}{f'[{symbol.elements}]' * (symbol.elements > 1)}"
        declared.use(symbol, Parameter(name, text, "value", ""))
        row, lane = divmod(word - symbol.offset, 4)
        name += f"[{row // columns}]" * (symbol.elements > 1) + f"[{row % columns}]" * (columns > 1)
        if scalar == "bool":
            return terms.bits(terms.name(name + f".{LANES[lane]}" * (lanes > 1), BOOL), "u32")
        return terms.lane(terms.name(name, Type(_SCALARS[scalar], lanes)), lane)
