"""Traces the operation of an opcode that reaches a memory or some state, and so is written in machine operations."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Access, Fetch, Input, SourceLane
from ilref.ir.language.in_machine import MachineTracer, operand_of
from ilref.ir.language.tracer import Traced, Word, flattened
from ilref.ir.memory import Memory
from ilref.ir.nodes import Operand
from ilref.ir.template import Template
from ilref.isa.lift.registers import Registers
from ilref.spec.chips import Chip
from ilref.spec.store import records

Number = Word | int
Lanes = tuple[int, ...]
# What an operation may read as four words, and what it may assign.
VECTORS = ("source", "index", "data", "p0", "p10", "p20")
OUTPUTS = ("result", "address", "horizontal", "vertical", "offsets")


class _Wired(NamedTuple):
    template: Template[SourceLane]
    places: list[tuple[str, int]]  # The output and the lane of each of the template's results.


def is_wired(op: str) -> bool:
    record = records("isa")[op]
    return "operation" in record and "results" not in record


def run_wired(
    builder: Registers,
    op: str,
    vectors: Mapping[str, Callable[[int], Operand]],
    statics: Mapping[str, Hashable],
    wanted: Lanes = (0, 1, 2, 3),
) -> dict[str, dict[int, Operand]]:
    """The `wanted` lanes of each output that the operation assigns. `vectors` are asked only for the lanes it uses."""
    if not is_wired(op):
        raise builder.unsupported(op)
    with builder.placing_errors():
        template, places = _traced(op, builder.code.chip, tuple(statics.items()), wanted)
    values = template.apply(builder.emit, lambda key: vectors[VECTORS[key[0]]](key[2]))
    outputs: dict[str, dict[int, Operand]] = {}
    for (name, lane), value in zip(places, values, strict=True):
        outputs.setdefault(name, {})[lane] = value
    return outputs


@lru_cache(maxsize=4096)
def _traced(op: str, chip: Chip, statics: tuple[tuple[str, Hashable], ...], wanted: Lanes) -> _Wired:
    tracer = _WiredTracer(chip, dict(statics))
    found = tracer.run(records("isa")[op]["operation"])
    words = {
        (name, lane): operand_of(word)
        for name in OUTPUTS
        for lane, word in enumerate(flattened(found.get(name, ())))
        if lane in wanted
    }
    return _Wired(tracer.recorder.finish(list(words.values())), list(words))


class _WiredTracer(MachineTracer):
    def __init__(self, chip: Chip, statics: dict[str, Hashable]) -> None:
        functions = {"load": self._load, "store": self._store, "atomic": self._atomic}
        super().__init__(chip, {**statics, **functions, "barrier": lambda: self.recorder.emit(ops.BARRIER)})
        self.names |= {name: self.vector(number) for number, name in enumerate(VECTORS)}
        self.names |= {f"src{number}": word for number, word in enumerate(self.names["source"])}
        inputs = (self.recorder.compute("input", attrs=Input("local_id", lane)) for lane in range(3))
        self.names["local_id"] = tuple(map(Word, inputs))

    def fetch(self, fields: dict[str, Traced]) -> Fetch:
        return Fetch(**fields)

    def _load(
        self,
        memory: Memory,
        index: Number,
        stride: int = 1,
        offset: int = 0,
        size: int = 4,
        count: int = 1,
        further: Number | None = None,
        transpose: bool = False,
    ) -> Word | tuple[Word, ...]:
        access = Access(memory, stride, offset, tuple(range(count)), size, "transpose" if transpose else "")
        args = [operand_of(value) for value in (index, further) if value is not None]
        words = tuple(map(Word, self.recorder.emit(ops.LOAD, args, access)))
        return words if count > 1 else words[0]

    def _store(
        self,
        memory: Memory,
        index: Number,
        value: Number | tuple[Number, ...],
        stride: int = 1,
        offset: int = 0,
        size: int = 4,
        lanes: Lanes = (0,),
    ) -> None:
        data = [value[lane] if isinstance(value, tuple) else value for lane in lanes]
        if data:
            args = [operand_of(word) for word in (index, *data)]
            self.recorder.emit(ops.STORE, args, Access(memory, stride, offset, lanes, size))

    def _atomic(
        self, update: str, memory: Memory, index: Number, a: Number, b: Number = 0, stride: int = 1, offset: int = 0
    ) -> Word:
        args = [operand_of(word) for word in (index, a, b)]
        return Word(self.recorder.emit(ops.ATOMIC, args, Access(memory, stride, offset, update=update))[0])
