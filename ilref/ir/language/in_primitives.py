"""The lower dialect of the operation language: machine operations written in typed primitives."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache, partial

from ilref.ir import ops
from ilref.ir.attributes import Access, Modifiers, Neighbour
from ilref.ir.bits import ALL_ONES, double_bits, float_bits, word_bits
from ilref.ir.builder import Builder
from ilref.ir.language.tracer import Traced, Tracer, Word, flattened, lanewise
from ilref.ir.memory import Memory
from ilref.ir.nodes import Operand
from ilref.ir.template import Recorder, Template
from ilref.spec.chips import Chip
from ilref.spec.store import records

_INTEGER = {"add": "add", "sub": "sub", "mul": "mul", "and_": "and", "or_": "or", "xor": "xor", "lshift": "shl"}
_INTEGER |= {"eq": "eq", "ne": "ne", "count_ones": "popcount", "leading_zeros": "clz"}
_FLOAT = {name: name for name in ("add", "sub", "mul", "neg", "abs", "eq", "ne", "lt", "le", "fma")}
_FLOAT |= {"truediv": "div", "round_even": "round"} | {name: name for name in ("sqrt", "floor", "ceil", "trunc")}
_ORDERED = {"lt": "lt", "le": "le", "min": "min", "max": "max", "mul_high": "mulh"}
_PRIMITIVE_FOR: dict[str, dict[str, str]] = {
    "u32": _INTEGER | {k: "u" + v for k, v in _ORDERED.items()} | {"rshift": "lshr", "floordiv": "udiv", "mod": "urem"},
    "i32": _INTEGER | {k: "s" + v for k, v in _ORDERED.items()} | {"rshift": "ashr"},
    "f32": {k: "f" + v for k, v in _FLOAT.items()},
    "f64": {k: "d" + v for k, v in _FLOAT.items()},
    "bool": {"and_": "both", "or_": "either", "xor": "differ", "ne": "differ", "invert": "not"},
}
_BITS_OF: dict[str, Callable[[float], int]] = {"f32": float_bits, "f64": double_bits, "bool": int}
_FUNCTIONS = ("sqrt", "floor", "ceil", "trunc", "round_even", "fma", "mul_high", "count_ones", "leading_zeros")


def _typed(value: Traced, kind: str) -> Word:
    """A word's bits as another type, or a static number as a constant of that type."""
    if isinstance(value, Word):
        if value.type != kind and {value.type, kind} & {"f64", "bool"}:
            raise TypeError(f"the bits of {value.type} are not those of {kind}")
        return Word(value.operand, kind)
    return Word(_BITS_OF.get(kind, word_bits)(value), kind)


class PrimitiveTracer(Tracer):
    def __init__(self, into: Builder, **names: object) -> None:
        self.into = into
        super().__init__({"column": Word(into.emit(ops.COLUMN)[0], "u32"), **names})

    def builtin(self, name: str) -> Traced:
        if name in _FUNCTIONS:
            return partial(lanewise, partial(self.operate, name))
        if name in ("f32", "i32", "u32"):
            return partial(lanewise, partial(_typed, kind=name))
        if name in ("to_f32", "to_f64", "to_i32", "to_u32"):
            return partial(lanewise, partial(self._converted, name.removeprefix("to_")))
        scalar: dict[str, Callable[..., Traced]] = {
            "f64": self._double,
            "select": self._select,
            "shuffle": self._shuffle,
        }
        if name in scalar:
            return partial(lanewise, scalar[name])
        return {"words": self._words, "load": self._load, "store": self._store}.get(name) or super().builtin(name)

    def primitive(self, name: str, *args: Word) -> Word:
        return Word(self.into.compute(name, *(arg.operand for arg in args)), ops.PRIMITIVES[name].result_type)

    def _shuffle(self, x: Word | float, flip: int) -> Word | float:
        return (
            Word(self.into.compute("shuffle", x.operand, attrs=Neighbour(flip)), x.type) if isinstance(x, Word) else x
        )

    def operate(self, name: str, *args: Traced) -> Word:
        kinds = [arg.type for arg in args if isinstance(arg, Word)] or ["f32" if isinstance(args[0], float) else "u32"]
        kind = kinds[0]
        if len(set(kinds)) > 1 and not set(kinds) <= {"i32", "u32"}:
            raise TypeError(f"{name} mixes {' and '.join(kinds)}")
        if name in ("gt", "ge"):
            return self.operate("l" + name[1], *(_typed(arg, kind) for arg in args[::-1]))
        if kind in ("i32", "u32"):
            if name == "neg":
                return self.operate("sub", 0, *args)
            if name == "invert":
                return self.operate("xor", *args, ALL_ONES)
            if name == "abs":
                return self.operate("max", *args, self.operate("neg", *args))
        if (kind, name) == ("bool", "eq"):
            return self.operate("invert", self.operate("ne", *args))
        if name not in _PRIMITIVE_FOR[kind]:
            raise TypeError(f"{kind} has no {name}")
        result = self.primitive(_PRIMITIVE_FOR[kind][name], *(_typed(arg, kind) for arg in args))
        return result if result.type == "bool" else Word(result.operand, kind)

    def machine_operation(self, name: str) -> Callable[..., Traced]:
        record = records("isa")[name]

        def call(*args: Traced) -> Traced:
            sources = zip(record["sources"].items(), args, strict=True)
            typed = {key: lanewise(_typed, arg, kind.partition("x")[0]) for (key, kind), arg in sources}
            found = self.run(record["operation"], **typed)
            results = tuple(lanewise(_typed, found[key], kind[:3]) for key, kind in record["results"].items())
            return results[0] if len(results) == 1 else results

        return partial(lanewise, call) if all("x" not in kind for kind in record["sources"].values()) else call

    def _select(self, condition: Traced, a: Traced, b: Traced) -> Traced:
        if not isinstance(condition, Word):
            return a if condition else b
        condition = _typed(condition, "bool")
        floating = isinstance(a, float) or isinstance(b, float)
        kind = next((x.type for x in (a, b) if isinstance(x, Word)), "f32" if floating else "u32")
        if kind == "bool":
            when_false = self.operate("and_", self.operate("invert", condition), b)
            return self.operate("or_", self.operate("and_", condition, a), when_false)
        chosen = self.primitive("dselect" if kind == "f64" else "select", condition, _typed(a, kind), _typed(b, kind))
        return Word(chosen.operand, kind)

    def _converted(self, kind: str, x: Traced) -> Word:
        if not isinstance(x, Word):
            return _typed(x if kind[0] == "f" else int(x), kind)
        if x.type == "bool":
            return _typed(self._select(x, _typed(1, kind), 0), kind)
        name = f"{x.type}_to_{kind}"
        return self.primitive(name, x) if name in ops.PRIMITIVES else _typed(x, kind)

    def _double(self, low: Traced, high: Traced = None) -> Word:
        return _typed(low, "f64") if high is None else self.primitive("pack", _typed(low, "u32"), _typed(high, "u32"))

    def _words(self, x: Traced) -> tuple[Word, Word]:
        return self.primitive("low", _typed(x, "f64")), self.primitive("high", _typed(x, "f64"))

    def _load(
        self, memory: Memory, index: Traced, offset: int = 0, count: int = 1, size: int = 4, stride: int = 0
    ) -> Traced:
        access = Access(memory, stride or size, offset, tuple(range(count)), size)
        words = tuple(Word(x, "u32") for x in self.into.emit(ops.LOAD, (_typed(index, "u32").operand,), access))
        return words if count > 1 else words[0]

    def _store(
        self,
        memory: Memory,
        index: Traced,
        value: Traced,
        offset: int = 0,
        lanes: tuple[int, ...] = (0,),
        size: int = 4,
        stride: int = 0,
    ) -> None:
        data = (value[lane] if isinstance(value, tuple) else value for lane in lanes)
        args = tuple(_typed(x, "u32").operand for x in (index, *data))
        self.into.emit(ops.STORE, args, Access(memory, stride or size, offset, lanes, size))

    def from_words(self, words: Sequence[Word], kind: str) -> Traced:
        if kind == "f64":
            return self._double(*words)
        return lanewise(_typed, tuple(words) if "x" in kind else words[0], kind[:3])

    def to_words(self, value: Traced) -> list[Operand]:
        parts = (self._words(x) if x.type == "f64" else x for x in flattened(value))
        return [word.operand for word in flattened(tuple(parts))]

    def scaled_and_clamped(self, value: Word, modifiers: Modifiers) -> Word:
        value = value if value.type == "f64" else _typed(value, "f32")
        if modifiers.scale != 1:
            value = self.operate("mul", value, modifiers.scale)
        if modifiers.clamp:
            value = self.run("x = select(x > 0, select(x < 1, x, 1), 0)", x=value)["x"]
        return value


@lru_cache(maxsize=4096)
def expansion(op: ops.Operation, modifiers: Modifiers, chip: Chip, *facts: tuple[str, Hashable]) -> Template[int]:
    """A machine operation in primitives. The key of each parameter is the argument's position."""
    record, recorder = records("isa")[op.name], Recorder[int]()
    tracer = PrimitiveTracer(recorder, chip=chip, **dict(facts))
    sources = []
    for kind in record["sources"].values():
        words = []
        for position in range(len(recorder.keys), len(recorder.keys) + len(ops.word_types(kind))):
            word = Word(recorder.parameter(position), "u32")
            word = tracer.primitive("fabs", word) if modifiers.absolute >> position & 1 else word
            words.append(tracer.primitive("fneg", word) if modifiers.negate >> position & 1 else word)
        sources.append(tracer.from_words(words, kind))
    results = list(flattened(tracer.machine_operation(op.name)(*sources)))
    if modifiers.on_result:
        results[0] = tracer.scaled_and_clamped(results[0], modifiers)
    return recorder.finish(tracer.to_words(tuple(results)))
