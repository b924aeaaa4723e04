"""Reads and writes IL operands: registers, indexing, swizzles, modifiers and masks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from ilref.errors import error
from ilref.il import syntax
from ilref.ir.bits import ALL_ONES, ONE
from ilref.ir.declarations import Declarations
from ilref.ir.instructions import InstructionTracer, operand_of
from ilref.ir.language import LANES, flattened
from ilref.ir.nodes import Access, Input, Modifiers, Operand, Variable
from ilref.ir.template import Emit, Template
from ilref.spec.chips import Chip
from ilref.spec.store import records

_FORCED = {"0": 0, "1": ONE}
_MEMORIES = {"cb#": "cb{}", "x#": "x{}", "g": "g", "icb": "icb", "p": "p", "sr#": "sr"}
_SCALES = {"x2": (2.0,), "x4": (4.0,), "x8": (4.0, 2.0), "d2": (0.5,), "d4": (0.5, 0.5), "d8": (0.5, 0.5, 0.5)}
# The source modifiers that take real instructions, in the order that they apply.
_ARITHMETIC_MODIFIERS = {
    "invert": "v = ADD(1.0, -v)",
    "bias": "v = ADD(v, -0.5)",
    "x2": "v = ADD(v, v)",
    "sign": "v = ADD(SETGT(v, 0.0), -SETGT(0.0, v))",
    **{
        f"divcomp({lane})": f"v.{before} = CNDE(v.{lane}, CNDGE(v.{before}, FLT_MAX, -FLT_MAX), "
        f"MUL_IEEE(v.{before}, RECIP_IEEE(v.{lane})))"
        for lane, before in (("y", "x"), ("z", "xy"), ("w", "xyz"))
    },
}


@cache
def variable(prefix: str, number: int, lane: int) -> Variable:
    return Variable(f"{prefix}{number}.{LANES[lane]}")


class Operands:
    def __init__(self, emit: Emit, chip: Chip, declared: Declarations) -> None:
        self.emit, self.chip, self.declared = emit, chip, declared
        self.written_outputs: set[Variable] = set()
        self._templates: dict[Any, Template] = {}
        self._read: dict[Any, Operand] = {}

    def begin_statement(self) -> None:
        self._read.clear()

    def prefetch(self, operand: syntax.Operand, lanes: list[int]) -> None:
        """Makes one load of all the lanes that a source in memory will be asked for."""
        if operand.register in _MEMORIES:
            picked = sorted({LANES.index(operand.lanes[lane]) for lane in lanes if operand.lanes[lane] in LANES})
            self._load(operand, tuple(picked))

    def source(self, operand: syntax.Operand, kind: str, lane: int) -> Operand:
        """One lane of a source, after its swizzle and modifiers."""
        modifiers, negated = operand.modifiers, LANES[lane] in operand.negate
        if not modifiers and not negated:
            return self._swizzled(operand, lane)
        if kind in ("int", "uint", "bits", "int64"):
            value = self._swizzled(operand, lane)
            if "abs" in modifiers:
                value = self.emit("AND_INT", (value, ALL_ONES >> 1))[0]
            return self._negated_integer(operand, kind, lane, value) if negated else value
        if kind == "double" and lane % 2 == 0:
            return self._swizzled(operand, lane)
        if text := "\n".join(text for name, text in _ARITHMETIC_MODIFIERS.items() if name in modifiers):
            template = self._template((text, lane), lambda tracer: tracer.run(text, v=tracer.vector())["v"][lane])
            value = template.apply(self.emit, lambda key: self._swizzled(operand, key[0]))[0]
        else:
            value = self._swizzled(operand, lane)
        free = Modifiers(int(negated), int("abs" in modifiers), clamp="clamp" in modifiers and kind != "double")
        return value if free == Modifiers() else self.emit("MOV", (value,), free)[0]

    def _negated_integer(self, operand: syntax.Operand, kind: str, lane: int, value: Operand) -> Operand:
        if kind == "int64" and lane % 2:
            value = self.emit("SUB_INT", (value, self.emit("SETNE_INT", (self._swizzled(operand, lane - 1), 0))[0]))[0]
        return -value & ALL_ONES if isinstance(value, int) else self.emit("SUB_INT", (0, value))[0]

    def constant(self, operand: syntax.Operand, lane: int) -> int | None:
        selector = operand.lanes[lane]
        if operand.modifiers or operand.negate or (operand.register != "l#" and selector in LANES):
            return None
        return (
            _FORCED[selector] if selector in _FORCED else self.declared.literals[operand.number][LANES.index(selector)]
        )

    def _swizzled(self, operand: syntax.Operand, lane: int) -> Operand:
        selector = operand.lanes[lane]
        padded = 1 < operand.selectors <= lane
        declared = padded and self.declared.inputs.get((operand.register, operand.number))
        if declared and lane not in declared.lanes:
            selector = "0"
        value = _FORCED[selector] if selector in _FORCED else self.stored(operand, LANES.index(selector))
        return self.emit("padding", (value,), (operand.column, lane, selector))[0] if padded else value

    def stored(self, operand: syntax.Operand, lane: int) -> Operand:
        """One lane of a register itself."""
        if operand.register == "l#":
            return self.declared.literals[operand.number][lane]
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
                value = self.emit("CNDE_INT", (chosen, value, self.stored(direct, lane)))[0]
            return value
        if operand.register in ("r#", "o#"):
            return self.emit("get", (), variable(operand.register[0], operand.number, lane))[0]
        name, declared = operand.register, self.declared.inputs.get((operand.register, operand.number))
        suffixes = declared.suffixes if declared else {}
        if name in ("v#", "vWinCoord") and declared and lane not in declared.lanes:
            return 0
        if name == "v#" and suffixes.get("usage") != "position":
            return self.emit("input", (), Input(f"v{operand.number}", lane))[0]
        record = records("register")["vWinCoord" if name == "v#" else name]
        if "operation" not in record:
            raise error("not-supported", f"ilref does not run `{name}`. {record.get('why_not_run', '')}".strip())

        def trace(tracer: InstructionTracer) -> Any:
            return (flattened(tracer.run(record["operation"], **suffixes)["dst"]) * 4)[lane]

        return self._template((name, operand.number, lane), trace).apply(self.emit, int)[0]

    def _candidates(self, operand: syntax.Operand) -> list[tuple[Operand, syntax.Operand]]:
        """Inputs and outputs are not in memory, so an index is compared with the number of each."""
        index, inputs = self._index(operand), [number for name, number in self.declared.inputs if name == "v#"]
        return [
            (
                self.emit("SETE_INT", (index, number - operand.number & ALL_ONES))[0],
                replace(operand, number=number, indexes=()),
            )
            for number in sorted(self.declared.outputs if operand.register == "o#" else inputs)
        ]

    def _template(self, key: Any, trace: Callable[[InstructionTracer], Any]) -> Template:
        if key not in self._templates:
            tracer = InstructionTracer(self.chip, self.declared, {})
            self._templates[key] = tracer.recorder.finish([operand_of(trace(tracer))])
        return self._templates[key]

    def _index(self, operand: syntax.Operand) -> Operand:
        index = operand.indexes[0] if operand.indexes else syntax.Index(operand.number * (operand.register == "p"))
        base = self.source(index.base, "int", 0) if index.base else 0
        if isinstance(base, int):
            return base + index.offset & ALL_ONES
        return self.emit("ADD_INT", (base, index.offset & ALL_ONES))[0] if index.offset else base

    def _access(self, operand: syntax.Operand, components: tuple[int, ...]) -> Access:
        memory = _MEMORIES[operand.register].format(operand.number)
        if memory == "g":
            self.declared.interface.names.add("g")
        return Access(memory, 16, 16 * operand.number if memory == "sr" else 0, components)

    def _load(self, operand: syntax.Operand, lanes: tuple[int, ...]) -> None:
        if lanes:
            loaded = self.emit("load", (self._index(operand),), self._access(operand, lanes), len(lanes))
            for lane, value in zip(lanes, loaded, strict=True):
                self._read[operand.register, operand.number, operand.indexes, lane] = value

    def finished(self, values: dict[int, Operand], kind: str, suffixes: dict[str, Any]) -> dict[int, Operand]:
        """Applies the destination's scale and `_sat`."""
        if kind == "double":
            for scale in _SCALES.get(suffixes.get("scale", ""), ()):
                factor = 0, {2.0: 0x40000000, 4.0: 0x40100000, 0.5: 0x3FE00000}[scale]
                for low in (k for k in (0, 2) if k in values and k + 1 in values):
                    values[low], values[low + 1] = self.emit("MUL_64", (values[low], values[low + 1], *factor), None, 2)
            return values
        steps = [Modifiers(scale=scale) for scale in _SCALES.get(suffixes.get("scale", ""), ())]
        for step in steps + [Modifiers(clamp=True)] * bool(suffixes.get("sat")):
            done = {value: self.emit("MOV", (value,), step)[0] for value in dict.fromkeys(values.values())}
            values = {lane: done[value] for lane, value in values.items()}
        return values

    def write(self, operand: syntax.Operand, values: dict[int, Operand]) -> None:
        if operand.register in _MEMORIES:
            lanes = tuple(sorted(values))
            self.emit("store", (self._index(operand), *(values[k] for k in lanes)), self._access(operand, lanes), 0)
        elif operand.register not in ("r#", "o#"):
            raise error("not-supported", f"ilref does not run kernels that write `{operand.register}`")
        elif operand.indexes:
            for chosen, direct in self._candidates(operand):
                mixed = {k: self.emit("CNDE_INT", (chosen, self.stored(direct, k), v))[0] for k, v in values.items()}
                self.write(direct, mixed)
        else:
            for lane, value in values.items():
                cell = variable(operand.register[0], operand.number, lane)
                self.emit("set", (value,), cell, 0)
                if operand.register == "o#":
                    self.written_outputs.add(cell)


def forced_lanes(operand: syntax.Operand) -> dict[int, Operand]:
    return {lane: _FORCED[letter] for lane, letter in enumerate(operand.lanes) if letter in _FORCED}
