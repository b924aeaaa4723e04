"""Gives the operation language what depends on the kernel: its memories, its images and its launch."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from typing import NamedTuple, TypeVar

from ilref.il.lower.declarations import Declarations, DeclaredMemory
from ilref.ir import ops
from ilref.ir.attributes import Access, Fetch, Input
from ilref.ir.language.in_machine import MachineTracer, operand_of
from ilref.ir.language.tracer import Traced, Word
from ilref.ir.memory import BEYOND_BYTES, DOMAIN_ROW, GROUP_COUNT_ROW, GROUP_SIZE_ROW, LAUNCH_CONSTANTS, LDS
from ilref.ir.nodes import Operand, Operands
from ilref.spec.chips import Chip

_LAUNCH_ROWS = {"group_size": GROUP_SIZE_ROW, "group_count": GROUP_COUNT_ROW, "domain": DOMAIN_ROW}
_INPUT_LANES = {"position": 4, "face": 1, "vertex": 4, "local_id": 3, "group_id": 3, "timer": 2}
_QUESTIONS: dict[str, Callable[..., object]] = {
    "image": Declarations.image,
    "images": Declarations.images,
    "declared": Declarations.numbers,
}
_MOST_VARIANTS = 4
_T = TypeVar("_T")
Number = Word | int
_Answer = tuple[Callable[..., object], tuple[object, ...], object]  # A question, its arguments, and what it gave.


class _Trace(NamedTuple):
    answers: list[_Answer]
    result: Traced


def trace_for(chip: Chip, declared: Declarations, trace: Callable[..., _T], *args: Hashable) -> _T:
    """What `trace` makes of a new tracer and `args`. It is kept for any kernel whose declarations answer alike."""
    kept = _traces(chip, declared.interface.stage, declared.interface.group_size, trace, args)
    found = next((each for each in kept if all(ask(declared, *of) == was for ask, of, was in each.answers)), None)
    if found is None:
        tracer = KernelTracer(chip, declared)
        kept[:] = [found := _Trace(tracer.answers, trace(tracer, *args)), *kept[:_MOST_VARIANTS]]
    result: _T = found.result
    return result


@lru_cache(maxsize=4096)
def _traces(*_: Hashable) -> list[_Trace]:
    return []


class KernelTracer(MachineTracer):
    def __init__(self, chip: Chip, declared: Declarations) -> None:
        self._declared, self._group_size = declared, declared.interface.group_size
        self.answers: list[_Answer] = []
        super().__init__(chip, {"stage": declared.interface.stage})

    def builtin(self, name: str) -> Traced:
        match name:
            case "uav" | "srv" | "lds" | "gds" | "counter":
                return partial(self._ask, Declarations.memory, name)
            case "image" | "images" | "declared":
                return partial(self._ask, _QUESTIONS[name])
            case "barrier" | "fence":
                return partial(self.recorder.emit, ops.operation(name))
            case "discard":
                return lambda condition: self.recorder.emit(ops.DISCARD, (operand_of(condition),))
        if name in _INPUT_LANES or name in _LAUNCH_ROWS:
            self.names[name] = (*self._launch_value(name), 0, 0)[:4]
            return self.names[name]
        return {"load": self._load, "store": self._store, "atomic": self._atomic}.get(name) or super().builtin(name)

    def _ask(self, question: Callable[..., object], *args: object) -> object:
        self.answers.append((question, args, answer := question(self._declared, *args)))
        return answer

    def _launch_value(self, name: str) -> tuple[Number, ...]:
        size = self._group_size
        if name in _INPUT_LANES:
            return tuple(
                0 if name == "local_id" and size and size[lane] == 1 else self._input(name, lane)
                for lane in range(_INPUT_LANES[name])
            )
        if name == "group_size" and size:
            return size
        count = 4 if name == "domain" else 3
        return tuple(self._load(DeclaredMemory(LAUNCH_CONSTANTS, stride=16), _LAUNCH_ROWS[name], count=count))

    def _input(self, name: str, lane: int) -> Word:
        return Word(self.recorder.emit(ops.INPUT, (), Input(name, lane))[0])

    def fetch(self, fields: dict[str, Traced]) -> Fetch:
        if "sampler" in fields:
            self._ask(Declarations.name_sampler, fields["sampler"])
        image = fields.pop("image", None)
        return Fetch(image and image.memory, **fields)

    def _address(self, declared: DeclaredMemory, index: Number, offset: Number) -> tuple[Operand, Access, Operands]:
        """The index, the access, and the extra argument that R700's LDS takes."""
        access = Access(declared.memory, declared.stride, declared.base)
        if not isinstance(offset, Word):
            return operand_of(index), access._replace(offset=declared.base + offset), ()
        if self.chip.family == "r700" and declared.memory == LDS:
            return operand_of(index), access, (offset.operand,)
        # The clamp keeps a wild index from wrapping back into range.
        byte = self.run(
            "byte = ADD_INT(MULLO_UINT(MIN_UINT(index, beyond // stride), stride), offset)",
            **{"index": index, "stride": max(declared.stride, 1), "offset": offset, "beyond": BEYOND_BYTES},
        )["byte"]
        return operand_of(byte), access._replace(stride=1), ()

    def _load(
        self,
        memory: DeclaredMemory,
        index: Number,
        offset: Number = 0,
        count: int = 1,
        size: int = 4,
        transpose: bool = False,
    ) -> Traced:
        at, access, extra = self._address(memory, index, offset)
        access = access._replace(components=tuple(range(count)), size=size, update="transpose" if transpose else "")
        words = tuple(map(Word, self.recorder.emit(ops.LOAD, (at, *extra), access)))
        return words if count > 1 else words[0]

    def _store(
        self,
        memory: DeclaredMemory,
        index: Number,
        value: Number | tuple[Number, ...],
        offset: Number = 0,
        lanes: tuple[int, ...] = (0,),
        size: int = 4,
        absolute: bool = False,
    ) -> None:
        at, access, extra = self._address(memory, index, offset)
        data = (operand_of(value[lane] if isinstance(value, tuple) else value) for lane in lanes)
        access = access._replace(components=lanes, size=size, update="absolute" if absolute else "")
        if lanes:
            self.recorder.emit(ops.STORE, (at, *data, *extra), access)

    def _atomic(
        self, update: str, memory: DeclaredMemory, index: Number, a: Number, b: Number = 0, offset: Number = 0
    ) -> Word:
        at, access, _ = self._address(memory, index, offset)
        args = at, operand_of(a), operand_of(b)
        return Word(self.recorder.emit(ops.ATOMIC, args, access._replace(update=update))[0])
