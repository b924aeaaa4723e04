"""An ALU operation as a formula of its own operands, with each constant shown as the type that the opcode reads."""

import re
import struct
from collections.abc import Iterator, Mapping

from ilref.ir.attributes import LANES
from ilref.ir.ops import word_types
from ilref.ir.uses import MOVED, Use
from ilref.isa.alu_text import OMODS, operand_text
from ilref.isa.conventions import spread
from ilref.isa.model import INLINE, LITERAL, T_UNIT, Alu, Bundle, Code, Source
from ilref.isa.opcodes import operations
from ilref.spec.store import records

_SIGN = 1 << 31
_KINDS = {Use.DOUBLE: "u32", Use.FLOAT: "f32", Use.SIGNED: "i32", Use.UNSIGNED: "u32"}
_PREDICATES = {2: "if not predicate: ", 3: "if predicate: "}

LaterUses = Mapping[tuple[int, int], Use]  # As `moved_constants` gives them.


def formulas(code: Code, later: LaterUses) -> dict[int, str]:
    """By line. An operation that fills several slots has its formula on the first."""
    found: dict[int, list[str]] = {}
    number = 0
    for cf in code.cf:
        for bundle in cf.bundles:
            for slots in operations(bundle, code.chip.family):
                if text := _Formula(slots, bundle, number, code.chip.family, later).text():
                    found.setdefault(next(iter(slots.values())).line, []).append(text)
            number += 1
        number += len(cf.fetches)
    return {line: "; ".join(texts) for line, texts in found.items()}


def number_text(words: list[int], kind: str) -> str:
    """One word, or the two of a 64-bit number, in the fewest digits that give it back. `kind` is as in `f32`."""
    data = struct.pack(f"<{len(words)}I", *words)
    if kind[0] != "f":
        value = int.from_bytes(data, "little", signed=kind[0] == "i")
        return str(value) if abs(value) < 1 << 20 else f"{value:#x}"
    import numpy as np

    return str(np.frombuffer(data, "<f4" if len(words) == 1 else "<f8")[0])


def substituted(operation: str, actual: dict[str, str]) -> str:
    """A name that is followed by lanes keeps them apart from the operand's own, as in `(r0.wzyx).x`."""

    def replacement(found: re.Match[str]) -> str:
        operand = actual.get(found[1], found[1])
        return f"({operand})" if found[2] and "." in operand else operand

    return re.sub(r"(?<![\w.])(\w+)(?=(\.[xyzw]+\b)?)", replacement, operation)


class _Formula:
    def __init__(self, slots: dict[int, Alu], bundle: Bundle, number: int, family: str, later: LaterUses) -> None:
        self.slots, self.bundle, self.number, self.family = slots, bundle, number, family
        self.later = later
        self.first = next(iter(slots.values()))
        self.record = records("isa")[self.first.op]

    def text(self) -> str:
        first, operation = self.first, self.record.get("operation", "").strip()
        if "\n" in operation or " = " not in operation or "results" not in self.record:
            return ""
        parts = spread(first.op, self.family)
        if len(self.slots) < len(parts):
            return ""
        arguments: dict[int, tuple[Alu, Source]] = {}
        results: dict[int, str] = {}
        for (unit, alu), part in zip(self.slots.items(), (*parts, parts[-1]), strict=False):
            arguments |= {word: (alu, source) for word, source in zip(part.sources, alu.sources, strict=False)}
            if part.result is not None and (alu.write or part.result not in results):
                results[part.result] = self._destination(unit, alu)
        actual = dict(self._sources(arguments)) | dict(self._results(results))
        targets, _, value = substituted(operation, actual).partition(" = ")
        if first.omod and not first.update_exec_mask:
            value = f"({value}) {' '.join(OMODS[first.omod])}"
        if first.clamp:
            value = f"saturate({value})"
        return f"{_PREDICATES.get(first.pred_sel, '')}{targets} = {value}"

    def _destination(self, unit: int, alu: Alu) -> str:
        if alu.write:
            return operand_text(Source(alu.gpr, alu.chan, rel=alu.rel), alu, (), 0, self.family)
        return f"PS{self.number}" if unit == T_UNIT else f"PV{self.number}.{LANES[unit]}"

    def _results(self, results: dict[int, str]) -> Iterator[tuple[str, str]]:
        start = 0
        for name, kind in self.record.get("results", {}).items():
            if name == "predicate":
                kept = ["predicate"] * self.first.update_pred + ["active"] * self.first.update_exec_mask
                yield name, " and ".join(kept) or "_"
            elif name != "kill":
                yield name, _joined([results.get(word, "_") for word in range(start, start + len(word_types(kind)))])
                start += len(word_types(kind))

    def _sources(self, arguments: dict[int, tuple[Alu, Source]]) -> Iterator[tuple[str, str]]:
        start = 0
        for name, kind in self.record.get("sources", {}).items():
            words = [arguments[word] for word in range(start, start + len(word_types(kind))) if word in arguments]
            start += len(word_types(kind))
            constants = [bits for _, source in words if (bits := self._constant(source)) is not None]
            if kind == "f64" and len(constants) == 2:
                yield name, number_text(constants, kind)
            elif words:
                yield (
                    name,
                    _joined([self._word(alu, source, "u32" if kind == "f64" else kind) for alu, source in words]),
                )

    def _word(self, alu: Alu, source: Source, kind: str) -> str:
        bits = self._constant(source)
        if bits is None:
            return operand_text(source, alu, self.bundle.literals, max(0, self.number - 1), self.family)
        if alu.op == "MOV":  # Where nothing later says, integers are told by looking like denormals or NaNs.
            guess = "i32" if bits >> 23 & 0xFF in (0, 0xFF) and bits & 0x7FFFFF else "f32"
            use = self.later.get((alu.line, bits), MOVED)
            kind = next((kind for each, kind in _KINDS.items() if use & each), guess)
        return number_text([bits], kind)

    def _constant(self, source: Source) -> int | None:
        bits = self.bundle.literals[source.chan] if source.sel == LITERAL else INLINE.get(source.sel)
        if bits is None:
            return None
        return (bits & ~_SIGN if source.abs else bits) ^ (_SIGN if source.neg else 0)


def _joined(words: list[str]) -> str:
    return words[0] if len(words) == 1 else f"({', '.join(words)})"
