"""Reads and writes IL operands: registers, indexing, swizzles, modifiers and masks."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import cache, lru_cache

from ilref.errors import error
from ilref.il import syntax
from ilref.il.lower.declarations import Declarations
from ilref.il.lower.tracer import KernelTracer, trace_for
from ilref.ir import ops
from ilref.ir.attributes import LANES, NO_MODIFIERS, Access, Assumption, Input, Modifiers, SourceLane, Variable
from ilref.ir.bits import ALL_ONES, ONE
from ilref.ir.builder import Builder
from ilref.ir.language.in_machine import operand_of
from ilref.ir.language.tracer import Traced, flattened
from ilref.ir.memory import GLOBAL, SHARED_REGISTERS, Kind, Memory
from ilref.ir.nodes import Operand
from ilref.ir.template import Template
from ilref.spec.chips import Chip
from ilref.spec.store import records

_FORCED = {"0": 0, "1": ONE}
_MEMORIES = {"cb#": Kind.CONSTANTS, "x#": Kind.ARRAY, "g": Kind.GLOBAL, "icb": Kind.IMMEDIATE}
_MEMORIES |= {"p": Kind.PERSISTENT, "sr#": Kind.SHARED_REGISTERS}
_USAGES = {"vertexid": "dst = vertex.x", "instanceid": "dst = vertex.w", "isfrontface": "dst = SETGT_DX10(face.x, 0.0)"}
_OUTPUTS = {"o#": Kind.OUTPUT, "oPos": Kind.POSITION, "oDepth": Kind.DEPTH}
_SCALES = {"x2": (2.0,), "x4": (4.0,), "x8": (4.0, 2.0), "d2": (0.5,), "d4": (0.5, 0.5), "d8": (0.5, 0.5, 0.5)}
# The source modifiers that take real instructions, in the order that they apply.
_ARITHMETIC_MODIFIERS = {
    "invert": "v = ADD(1.0, -v)",
    "bias": "v = ADD(v, -0.5)",
    "x2": "v = ADD(v, v)",
    "sign": "v = CNDGT(-v, -1.0, SETNE(v, 0.0))",
    **{
        f"divcomp({lane})": f"v.{before} = CNDE(v.{lane}, CNDGE(v.{before}, FLT_MAX, -FLT_MAX), "
        f"MUL_IEEE(v.{before}, RECIP_IEEE(v.{lane})))"
        for lane, before in (("y", "x"), ("z", "xy"), ("w", "xyz"))
    },
}


@cache
def variable(prefix: str, number: int, lane: int) -> Variable:
    return Variable(f"{prefix}{number}.{LANES[lane]}")


@lru_cache(maxsize=1 << 14)
def selected(number: int, swizzle: str) -> list[Variable | int]:
    """What each lane of a swizzled temporary is."""
    return [_FORCED[each] if each in _FORCED else variable("r", number, LANES.index(each)) for each in swizzle]


def output_variable(output: Memory, lane: int) -> Variable:
    name = {Kind.POSITION: "oPos", Kind.DEPTH: "oDepth"}.get(output.kind, output.name)
    return Variable(f"{name}.{LANES[lane]}")


def _each_lane(
    tracer: KernelTracer, operation: str, result: str, *suffixes: tuple[str, Traced]
) -> list[Template[SourceLane]]:
    lanes = flattened(tracer.run(operation, v=tracer.vector(), **dict(suffixes))[result]) * 4
    return [tracer.recorder.finish([operand_of(word)]) for word in lanes[:4]]


class Operands:
    def __init__(self, into: Builder, chip: Chip, declared: Declarations) -> None:
        self.into, self.chip, self.declared = into, chip, declared
        self.written_outputs: dict[Memory, dict[int, int]] = {}  # For each lane, the last line that writes it.
        self._templates: dict[Hashable, list[Template[SourceLane]]] = {}
        self._read: dict[Hashable, Operand] = {}

    def begin_statement(self) -> None:
        self._read.clear()

    def prefetch(self, operand: syntax.Operand, lanes: list[int]) -> None:
        """Makes one load of all the lanes that a source in memory will be asked for."""
        if operand.register in _MEMORIES:
            picked = sorted({LANES.index(operand.lanes[lane]) for lane in lanes if operand.lanes[lane] in LANES})
            self._load(operand, tuple(picked))

    def sources(self, operand: syntax.Operand, kind: str, lanes: list[int]) -> list[Operand]:
        """As `source` for each lane, with a short cut for a plain temporary, which most operands are."""
        if operand.register == "r#" and operand.selectors in (1, 4) and not (operand.modifiers or operand.negate):
            cells = selected(operand.number, operand.lanes)
            return [cell if isinstance(cell := cells[lane], int) else self._temporary(cell) for lane in lanes]
        return [self.source(operand, kind, lane) for lane in lanes]

    def _temporary(self, cell: Variable) -> Operand:
        if cell not in self._read:
            self._read[cell] = self.into.get(cell)
        return self._read[cell]

    def source(self, operand: syntax.Operand, kind: str, lane: int) -> Operand:
        """One lane of a source, after its swizzle and modifiers."""
        modifiers, negated = operand.modifiers, LANES[lane] in operand.negate
        if not modifiers and not negated:
            return self._swizzled(operand, lane)
        if kind in ("int", "uint", "bits", "int64"):
            value = self._swizzled(operand, lane)
            if kind == "int64" and not isinstance(value, int):
                value = self.into.compute("assumed", value, attrs=Assumption(kind))
            if "abs" in modifiers:
                value = self.into.compute("AND_INT", value, ALL_ONES >> 1)
            return self._negated_integer(operand, kind, lane, value) if negated else value
        if kind == "double" and lane % 2 == 0:
            return self._swizzled(operand, lane)
        if text := "\n".join(text for name, text in _ARITHMETIC_MODIFIERS.items() if name in modifiers):
            template = self._template(text, text, "v", {}, lane)
            value = template.apply(self.into.emit, lambda key: self._swizzled(operand, key[2]))[0]
        else:
            value = self._swizzled(operand, lane)
        free = Modifiers(int(negated), int("abs" in modifiers), clamp="clamp" in modifiers and kind != "double")
        return value if free == NO_MODIFIERS else self.into.compute("MOV", value, attrs=free)

    def _negated_integer(self, operand: syntax.Operand, kind: str, lane: int, value: Operand) -> Operand:
        if kind == "int64" and lane % 2:
            borrow = self.into.compute("SETNE_INT", self._swizzled(operand, lane - 1), 0)
            value = self.into.compute("SUB_INT", value, borrow)
        return -value & ALL_ONES if isinstance(value, int) else self.into.compute("SUB_INT", 0, value)

    def constant(self, operand: syntax.Operand, lane: int) -> int | None:
        selector = operand.lanes[lane]
        if operand.modifiers or operand.negate or (operand.register != "l#" and selector in LANES):
            return None
        return (
            _FORCED[selector] if selector in _FORCED else self.declared.literals[operand.number][LANES.index(selector)]
        )

    def _swizzled(self, operand: syntax.Operand, lane: int) -> Operand:
        selector = operand.lanes[lane]
        if not 1 < operand.selectors <= lane:
            return _FORCED[selector] if selector in _FORCED else self.stored(operand, LANES.index(selector))
        declared = self.declared.inputs.get((operand.register, operand.number))
        if declared and lane not in declared.lanes:
            selector = "0"
        value = _FORCED[selector] if selector in _FORCED else self.stored(operand, LANES.index(selector))
        return self._assumed(value, Assumption("swizzle", operand.column, lane, selector))

    def _assumed(self, value: Operand, assumption: Assumption) -> Operand:
        return self.into.compute("assumed", value, attrs=assumption)

    def stored(self, operand: syntax.Operand, lane: int) -> Operand:
        """One lane of a register itself."""
        if operand.register == "l#":
            return self.declared.literals[operand.number][lane]
        if operand.register == "r#":
            return self._temporary(variable("r", operand.number, lane))
        key = operand.register, operand.number, operand.indexes, lane
        if key not in self._read:
            if operand.register in _MEMORIES:
                self._load(operand, (lane,))
            else:
                self._read[key] = self._register(operand, lane)
        return self._read[key]

    def _register(self, operand: syntax.Operand, lane: int) -> Operand:
        if operand.indexes:
            value: Operand = 0
            for chosen, direct in self._candidates(operand):
                value = self.into.compute("CNDE_INT", chosen, value, self.stored(direct, lane))
            return value
        if operand.register == "o#":
            return self.into.get(variable("o", operand.number, lane))
        name, declared = operand.register, self.declared.inputs.get((operand.register, operand.number))
        suffixes = declared.suffixes if declared else {}
        if name in ("v#", "vWinCoord") and declared and lane not in declared.lanes:
            return 0
        source = self.declared.supplied_as(operand.number) if name == "v#" else name
        if not source:
            return self.into.compute("input", attrs=Input(f"v{operand.number}", lane))
        operation = _USAGES.get(source) or records("register")[source].get("operation")
        if operation is None:
            why = records("register")[source].get("why_not_run", "")
            raise error("not-supported", f"ilref does not run `{name}`. {why}".strip())

        value = self._template((name, operand.number), operation, "dst", suffixes, lane).run(self.into.emit, [])[0]
        if suffixes.get("centered") and LANES[lane] in "xy":
            return self._assumed(value, Assumption("centered", operand.column, lane, LANES[lane]))
        return value

    def _candidates(self, operand: syntax.Operand) -> list[tuple[Operand, syntax.Operand]]:
        """Inputs and outputs are not in memory, so an index is compared with the number of each."""
        index, inputs = self._index(operand), [number for name, number in self.declared.inputs if name == "v#"]
        return [
            (
                self.into.compute("SETE_INT", index, number - operand.number & ALL_ONES),
                replace(operand, number=number, indexes=()),
            )
            for number in sorted(self.declared.outputs if operand.register == "o#" else inputs)
        ]

    def _template(
        self, key: Hashable, operation: str, result: str, suffixes: Mapping[str, Traced], lane: int
    ) -> Template[SourceLane]:
        """One lane of what an operation leaves in `result`. It is traced once for all four, and may read `v`."""
        if key not in self._templates:
            self._templates[key] = trace_for(self.chip, self.declared, _each_lane, operation, result, *suffixes.items())
        return self._templates[key][lane]

    def _index(self, operand: syntax.Operand) -> Operand:
        index = operand.indexes[0] if operand.indexes else syntax.Index(operand.number * (operand.register == "p"))
        base = self.source(index.base, "int", 0) if index.base else 0
        if isinstance(base, int):
            return base + index.offset & ALL_ONES
        return self.into.compute("ADD_INT", base, index.offset & ALL_ONES) if index.offset else base

    def _access(self, operand: syntax.Operand, components: tuple[int, ...]) -> Access:
        kind = _MEMORIES[operand.register]
        memory = Memory(kind, operand.number if kind in (Kind.CONSTANTS, Kind.ARRAY) else 0)
        if memory == GLOBAL:
            self.declared.interface.names.add(memory.name)
        return Access(memory, 16, 16 * operand.number if memory == SHARED_REGISTERS else 0, components)

    def _load(self, operand: syntax.Operand, lanes: tuple[int, ...]) -> None:
        if lanes:
            loaded = self.into.emit(ops.LOAD, (self._index(operand),), self._access(operand, lanes))
            for lane, value in zip(lanes, loaded, strict=True):
                self._read[operand.register, operand.number, operand.indexes, lane] = value

    def finished(self, values: dict[int, Operand], kind: str, suffixes: Mapping[str, object]) -> dict[int, Operand]:
        """Applies the destination's scale and `_sat`."""
        scales = _SCALES.get(str(suffixes.get("scale")), ())
        if kind == "double":
            for scale in scales:
                factor = 0, {2.0: 0x40000000, 4.0: 0x40100000, 0.5: 0x3FE00000}[scale]
                for low in (k for k in (0, 2) if k in values and k + 1 in values):
                    args = values[low], values[low + 1], *factor
                    values[low], values[low + 1] = self.into.emit(ops.operation("MUL_64"), args)
            return values
        steps = [Modifiers(scale=scale) for scale in scales]
        for step in steps + [Modifiers(clamp=True)] * bool(suffixes.get("sat")):
            done = {value: self.into.compute("MOV", value, attrs=step) for value in dict.fromkeys(values.values())}
            values = {lane: done[value] for lane, value in values.items()}
        return values

    def write(self, operand: syntax.Operand, values: dict[int, Operand]) -> None:
        if operand.register in _MEMORIES:
            lanes = tuple(sorted(values))
            self.into.emit(ops.STORE, (self._index(operand), *(values[k] for k in lanes)), self._access(operand, lanes))
        elif operand.register != "r#" and operand.register not in _OUTPUTS:
            raise error("not-supported", f"ilref does not run kernels that write `{operand.register}`")
        elif operand.indexes:
            for chosen, direct in self._candidates(operand):
                mixed = {k: self.into.compute("CNDE_INT", chosen, self.stored(direct, k), v) for k, v in values.items()}
                self.write(direct, mixed)
        elif operand.register == "r#":
            for lane, value in values.items():
                self.into.assign(variable("r", operand.number, lane), value)
        else:
            output = Memory(_OUTPUTS[operand.register], operand.number)
            for lane, value in values.items():
                self.into.assign(output_variable(output, lane), value)
                lines = self.written_outputs.setdefault(output, {})
                lines[lane] = max(self.into.line, lines.get(lane, 0))


def forced_lanes(mask: str) -> dict[int, Operand]:
    return {lane: _FORCED[letter] for lane, letter in enumerate(mask) if letter in _FORCED}
