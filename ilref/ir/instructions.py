"""The upper tier of the operation language: IL instructions written in machine operations."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ilref.errors import error
from ilref.ir.bits import ALL_ONES, double_bits, word_bits
from ilref.ir.declarations import Declarations, Memory
from ilref.ir.interface import DOMAIN_ROW, GROUP_COUNT_ROW, GROUP_SIZE_ROW, LAUNCH_CONSTANTS
from ilref.ir.language import Tracer, Word, flattened, lanewise
from ilref.ir.machine import width
from ilref.ir.nodes import Access, Fetch, Input, Modifiers, Operand
from ilref.ir.template import Recorder
from ilref.spec.chips import Chip
from ilref.spec.store import Record, records

_MODIFIERS = {"neg": Modifiers(negate=1), "abs": Modifiers(absolute=1), "saturate": Modifiers(clamp=True)}
_LAUNCH_ROWS = {"group_size": GROUP_SIZE_ROW, "group_count": GROUP_COUNT_ROW, "domain": DOMAIN_ROW}
_INPUT_LANES = {"position": 2, "local_id": 3, "group_id": 3, "timer": 2}


def operand_of(value: Any) -> Operand:
    return value.operand if isinstance(value, Word) else word_bits(value)


class InstructionTracer(Tracer):
    """`constants` holds the values of the parameters that come from literals, for operations that ask."""

    def __init__(self, chip: Chip, declared: Declarations, constants: Mapping[Any, int]) -> None:
        self.chip, self.declared, self.constants = chip, declared, constants
        self.recorder = Recorder()
        self.asked: list[Any] = []
        self.emit = self.recorder.emit
        super().__init__(
            {
                "chip": chip,
                "stage": declared.interface.stage,
                "has": lambda name: chip.has(records("isa")[name]),
                "saturate": partial(lanewise, partial(self.operate, "saturate")),
                "constant": partial(lanewise, self._constant),
                **{space: partial(declared.memory, space) for space in ("uav", "srv", "lds", "gds", "counter")},
                **{"image": declared.image, "images": declared.images, "declared": declared.numbers},
                **{"load": self._load, "store": self._store, "atomic": self._atomic},
                "barrier": lambda: self.emit("barrier", (), None, 0),
                "fence": lambda: self.emit("fence", (), None, 0),
                "discard": lambda condition: self.emit("discard", (operand_of(condition),), None, 0),
            }
        )

    def vector(self, *key: object) -> tuple[Word, ...]:
        return tuple(Word(self.recorder.parameter((*key, lane))) for lane in range(4))

    def _name(self, name: str, scope: Any) -> Any:
        if name not in scope and (name in _INPUT_LANES or name in _LAUNCH_ROWS):
            self.names[name] = (*self._launch_value(name), 0, 0)[:4]
        return super()._name(name, scope)

    def _launch_value(self, name: str) -> tuple[Any, ...]:
        size = self.declared.interface.group_size
        if name in _INPUT_LANES:
            flat = [name == "local_id" and size and size[lane] == 1 for lane in range(_INPUT_LANES[name])]
            return tuple(0 if no else Word(self.emit("input", (), Input(name, k))[0]) for k, no in enumerate(flat))
        if name == "group_size" and size:
            return size
        return tuple(self._load(Memory(LAUNCH_CONSTANTS, stride=16), _LAUNCH_ROWS[name], count=3))

    def _constant(self, value: Any) -> int | None:
        operand = operand_of(value)
        if isinstance(operand, int):
            return operand
        self.asked.append(key := self.recorder.keys.get(operand))
        return self.constants.get(key)

    def operate(self, name: str, *args: Any) -> Word:
        if name not in _MODIFIERS:
            raise TypeError(f"an IL operation has no operator {name}; use a machine operation")
        return Word(self.emit("MOV", (operand_of(args[0]),), _MODIFIERS[name])[0])

    def machine_operation(self, name: str) -> Callable[..., Any]:
        return partial(self._call, records("isa")[name])

    def _call(self, record: Record, *args: Any, **fields: Any) -> Any:
        if not self.chip.has(record):
            raise error("not-supported", f"this needs {record['name']}, which {self.chip.name} lacks")
        kinds = list(record["sources"].values())
        if all(width(kind) == 1 for kind in kinds) and any(isinstance(arg, tuple) for arg in args):
            return lanewise(partial(self._call, record), *args)
        words: list[Operand] = []
        for kind, arg in zip(kinds, args, strict=True):
            if kind == "f64" and isinstance(arg, int | float):
                arg = double_bits(arg) & ALL_ONES, double_bits(arg) >> 32
            given = flattened(arg)
            words += map(operand_of, given * width(kind) if len(given) == 1 else (*given, 0, 0)[: width(kind)])
        attrs = self._fetch(**fields) if record["field"] in ("tex", "rat") else None
        count = sum(map(width, record.get("results", {}).values()))
        results = tuple(map(Word, self.emit(record["name"], tuple(words), attrs, count)))
        return results[0] if count == 1 else results

    def _fetch(self, image: Any = "", **fields: Any) -> Fetch:
        if "sampler" in fields:
            self.declared.interface.names.add(f"s{fields['sampler']}")
        return Fetch(getattr(image, "name", image), **fields)

    def _address(self, memory: Memory, index: Any, offset: Any) -> tuple[Operand, Access, tuple[Operand, ...]]:
        """The index, the access, and the extra argument that R700's LDS takes."""
        access = Access(memory.name, memory.stride, memory.base)
        if not isinstance(offset, Word):
            return operand_of(index), access._replace(offset=memory.base + offset), ()
        if self.chip.family == "r700" and memory.name == "lds":
            return operand_of(index), access, (offset.operand,)
        # The clamp keeps a wild index from wrapping back into range.
        byte = self.run(
            "byte = ADD_INT(MULLO_UINT(MIN_UINT(index, 0x7FFFFFFF // stride), stride), offset)",
            **{"index": index, "stride": max(memory.stride, 1), "offset": offset},
        )["byte"]
        return operand_of(byte), access._replace(stride=1), ()

    def _load(
        self, memory: Memory, index: Any, offset: Any = 0, count: int = 1, size: int = 4, transpose: bool = False
    ) -> Any:
        at, access, extra = self._address(memory, index, offset)
        access = access._replace(components=tuple(range(count)), size=size, update="transpose" if transpose else "")
        words = tuple(map(Word, self.emit("load", (at, *extra), access, count)))
        return words if count > 1 else words[0]

    def _store(
        self,
        memory: Memory,
        index: Any,
        value: Any,
        offset: Any = 0,
        lanes: tuple[int, ...] = (0,),
        size: int = 4,
        absolute: bool = False,
    ) -> None:
        at, access, extra = self._address(memory, index, offset)
        data = (operand_of(value[lane] if isinstance(value, tuple) else value) for lane in lanes)
        access = access._replace(components=lanes, size=size, update="absolute" if absolute else "")
        if lanes:
            self.emit("store", (at, *data, *extra), access, 0)

    def _atomic(self, update: str, memory: Memory, index: Any, a: Any, b: Any = 0, offset: Any = 0) -> Word:
        at, access, _ = self._address(memory, index, offset)
        return Word(self.emit("atomic", (at, operand_of(a), operand_of(b)), access._replace(update=update))[0])
