"""The upper dialect of the operation language: IL instructions written in machine operations."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from ilref.errors import error
from ilref.ir import ops
from ilref.ir.attributes import LANES, Fetch, Form, Modifiers, SourceLane
from ilref.ir.bits import ALL_ONES, double_bits, word_bits
from ilref.ir.language.tracer import Scope, Traced, Tracer, Word, flattened, lanewise
from ilref.ir.nodes import Instruction, Operand, Value
from ilref.ir.template import Recorder, Template
from ilref.spec.chips import Chip
from ilref.spec.store import records

_MODIFIERS = {"neg": Modifiers(negate=1), "abs": Modifiers(absolute=1), "saturate": Modifiers(clamp=True)}


class NeedsKernel(NameError):
    """The operation reaches for something that only a kernel's declarations can supply."""


def operand_of(value: Word | float) -> Operand:
    return value.operand if isinstance(value, Word) else word_bits(value)


@dataclass(slots=True)
class TracedInstruction:
    template: Template[SourceLane]
    places: list[tuple[int, int]]  # The register and lane of each result; none for a condition.
    kinds: list[str]  # Of the sources, then of the destination.
    conditional: bool  # The last four results say which lanes are written.
    asked: list[SourceLane]  # What the operation would treat differently if it were constant.


class MachineTracer(Tracer):
    """Knows arithmetic only. Lowering adds a kernel's memories, images and launch."""

    def __init__(self, chip: Chip, names: Mapping[str, object] | None = None) -> None:
        self.chip, self.recorder = chip, Recorder[SourceLane]()
        self._constants: dict[SourceLane, int] = {}
        self._asked: dict[SourceLane, None] = {}
        super().__init__({"chip": chip, **(names or {})})

    def builtin(self, name: str) -> Traced:
        match name:
            case "has":
                return lambda opcode: self.chip.has(records("isa")[opcode])
            case "saturate":
                return partial(lanewise, partial(self.operate, name))
            case "constant":
                return partial(lanewise, self._constant)
        return super().builtin(name)

    def vector(self, source: int = 0, register: int = 0) -> tuple[Word, ...]:
        return tuple(Word(self.recorder.parameter((source, register, lane))) for lane in range(4))

    def _name(self, name: str, scope: Scope) -> Traced:
        try:
            return super()._name(name, scope)
        except NameError as fault:
            raise NeedsKernel(*fault.args) from None

    def _constant(self, value: Word | float) -> int | None:
        operand = operand_of(value)
        if isinstance(operand, int):
            return operand
        if (key := self.recorder.keys.get(operand)) is None:
            return None
        self._asked[key] = None
        return self._constants.get(key)

    def operate(self, name: str, *args: Traced) -> Word:
        if name not in _MODIFIERS:
            raise TypeError(f"an IL operation has no operator {name}; use a machine operation")
        return Word(self.recorder.compute("MOV", operand_of(args[0]), attrs=_MODIFIERS[name]))

    def machine_operation(self, name: str) -> Callable[..., Traced]:
        return partial(self._call, name)

    def fetch(self, fields: dict[str, Traced]) -> Fetch:
        raise NeedsKernel("a texture operation")

    def _call(self, name: str, *args: Traced, **fields: Traced) -> Traced:
        record, op = records("isa")[name], ops.operation(name)
        if not self.chip.has(record):
            raise error("not-supported", f"this needs {name}, which {self.chip.name} lacks")
        kinds = list(record["sources"].values())
        if len(op.arg_types) == len(kinds) and any(isinstance(arg, tuple) for arg in args):
            return lanewise(partial(self._call, name), *args)
        words: list[Operand] = []
        for kind, arg in zip(kinds, args, strict=True):
            if kind == "f64" and isinstance(arg, int | float):
                arg = double_bits(arg) & ALL_ONES, double_bits(arg) >> 32
            given, width = flattened(arg), len(ops.word_types(kind))
            words += map(operand_of, given * width if len(given) == 1 else (*given, 0, 0)[:width])
        results = tuple(map(Word, self.recorder.emit(op, words, None if op.is_alu else self.fetch(fields))))
        return results[0] if len(results) == 1 else results

    def instruction(self, name: str, form: Form) -> TracedInstruction:
        record = records("instruction")[name]
        if "operation" not in record:
            raise error("not-supported", f"ilref does not run `{name}`. {record.get('why_not_run', '')}")
        sources = [(x["name"], x["type"], x.get("registers")) for x in record["operands"] if x["role"] == "src"]
        sources += [(f"src{k}", "int", None) for k in range(len(sources), form.operands)]
        destination = next((operand for operand in record["operands"] if operand["role"] == "dst"), None)
        named = tuple(lane for lane, letter in enumerate(form.mask) if letter in LANES)
        self.names |= {"mask": named, **record.get("parameters", {}), **suffix_values(name, dict(form.suffixes))}
        for k, (source, _, registers) in enumerate(sources[: form.operands]):
            self.names[source] = tuple(self.vector(k, n) for n in range(registers)) if registers else self.vector(k)
        self._constants = dict(form.constants)
        found = self.run(record["operation"])
        results: dict[tuple[int, int], Operand] = {}
        if destination and destination["name"] in found:
            value = found[destination["name"]]
            for register, vector in enumerate(value if "registers" in destination else (value,)):
                lanes = (*flattened(vector), None) if len(flattened(vector)) == 3 else flattened(vector) * 4
                results |= {(register, k): operand_of(word) for k in named if (word := lanes[k]) is not None}
        outputs = [operand_of(found["condition"])] if "construct" in record else list(results.values())
        if conditional := "written" in found:
            tests = zip(form.mask, found["written"], strict=True)
            outputs += [0 if letter == "_" else operand_of(test) for letter, test in tests]
        kinds = [kind for _, kind, _ in sources] + [destination["type"] if destination else ""]
        asked = [key for key in self._asked if key[1] == 0]  # Only an operand's first register can be a literal.
        return TracedInstruction(self.recorder.finish(outputs), list(results), kinds, conditional, asked)


def suffix_values(name: str, written: Mapping[str, Hashable]) -> dict[str, Traced]:
    """Each suffix that an instruction takes: as written, else its default, else False."""
    defaults = {x["name"]: x.get("default", False) for x in records("instruction")[name].get("suffixes", ())}
    return {**{key: tuple(x) if isinstance(x, list) else x for key, x in defaults.items()}, **written}


@lru_cache(maxsize=4096)
def _traced(name: str, form: Form, chip: Chip) -> TracedInstruction:
    return MachineTracer(chip).instruction(name, form)


@lru_cache(maxsize=4096)
def arithmetic(name: str, form: Form, chip: Chip) -> TracedInstruction | None:
    """An instruction that means the same in every kernel, traced once for all of them; None for any other.

    One whose machine operations feed each other stays whole, as the one step of its template.
    """
    try:
        traced = _traced(name, form, chip)
    except NeedsKernel:
        return None
    inner = traced.template
    made = {result for step in inner.steps for result in step.results}
    if all(made.isdisjoint(step.args) for step in inner.steps) or traced.conditional or not traced.places:
        return traced
    op = ops.operation(f"il.{name}")
    whole = whole_instruction(op, form, chip)
    results = tuple(result for result in dict.fromkeys(inner.results) if isinstance(result, Value) and result in made)
    step = Instruction(op, tuple(value for value, _ in inner.parameters), results, whole.form)
    return replace(traced, template=Template(inner.parameters, [step], inner.results))


@dataclass(slots=True)
class Whole:
    form: Form
    template: Template[int]  # The key of each parameter is the argument's position.


@lru_cache(maxsize=4096)
def whole_instruction(op: ops.Operation, form: Form, chip: Chip) -> Whole:
    """What an instruction of the whole tier stands for. It has a result for each value that it computes."""
    traced = _traced(op.name.removeprefix("il."), Form(form.mask, form.operands, form.suffixes, form.constants), chip)
    inner = traced.template
    reads: dict[Operand, frozenset[int]] = {value: frozenset({k}) for k, (value, _) in enumerate(inner.parameters)}
    passed_on = set(reads)
    for step in inner.steps:
        reads |= dict.fromkeys(step.results, frozenset(k for arg in step.args for k in reads.get(arg, ())))
    lanes: dict[Operand, int] = {}
    for result, (_, lane) in zip(inner.results, traced.places, strict=True):
        if isinstance(result, Value) and result not in passed_on:
            lanes.setdefault(result, lane)
    arguments = tuple(key for _, key in inner.parameters)
    form = form._replace(arguments=arguments, lanes=tuple(lanes.values()), reads=tuple(reads[x] for x in lanes))
    return Whole(
        form, Template([(value, k) for k, (value, _) in enumerate(inner.parameters)], inner.steps, tuple(lanes))
    )
