"""Writes an LLVM module whose values are vectors of the width of a CPU's registers."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial, reduce
from hashlib import sha256
from typing import NamedTuple

from ilref.llvm.writer import Slot, V, Writer, i32, i64

_UNPREDICTABLE = ", !unpredictable !2"
# Without "stackrealign", a spilled vector straddles two cache lines.
_ATTRIBUTES = 'nounwind norecurse "stackrealign" "prefer-vector-width"="512" "min-legal-vector-width"="512"'
# A call then spoils no register but those of its arguments and results, which must fill them.
_SAVES_ALL = '"no_caller_saved_registers"'
Body = Callable[["VectorWriter", list[V]], list[V]]


class _Routine(NamedTuple):
    name: str
    results: list[V]
    text: str  # Its definition, or if it has a module of its own its declaration.
    module: str = ""


class VectorWriter(Writer):
    """Unless the CPU has mask registers, a mask is a word for each lane, since LLVM would pack and unpack bits."""

    def __init__(self, lanes: int, mask_registers: bool, can_save_all: bool = False) -> None:
        super().__init__()
        self.lanes, self.mask_registers, self._can_save_all = lanes, mask_registers, can_save_all
        self.words = V("i32", "zeroinitializer", lanes)
        self.nobody = V("i1" if mask_registers else "i32", "zeroinitializer", lanes)
        self.everybody = self.nobody.like(-1)
        self._routines: dict[Hashable, _Routine] = {}
        self._at_entry: dict[Hashable, V] = {}
        self.halves: dict[V, tuple[V, str]] = {}  # The doubles that words were taken from, and "low" or "high".

    def once(self, key: Hashable, make: Callable[[], V]) -> V:
        """What is worked out at the start of the function, the first time that it is asked for."""
        if key not in self._at_entry:
            with self.at_entry():
                self._at_entry[key] = make()
        return self._at_entry[key]

    def numbers(self, numbers: Iterable[int]) -> V:
        return self.words._replace(name=f"<{', '.join(f'i32 {number & 0xFFFFFFFF}' for number in numbers)}>")

    def spread(self, a: V) -> V:
        return self.splat(a, self.lanes)

    def joined(self, vectors: list[V]) -> V:
        while len(vectors) > 1:
            vectors = [self.shuffle(a, b, range(2 * a.lanes)) for a, b in zip(vectors[::2], vectors[1::2], strict=True)]
        return vectors[0]

    def vector(self, elements: list[V]) -> V:
        whole = V(elements[0].element, "poison", len(elements))
        for position, element in enumerate(elements):
            whole = self.value(whole, f"insertelement {whole}, {element}, i32 {position}")
        return whole

    def lane(self, a: V, number: V | int) -> V:
        position = number if isinstance(number, V) else i32(number)
        return self.value(a._replace(lanes=0), f"extractelement {a}, {position}") if a.lanes else a

    def mask(self, truth: V) -> V:
        """From one truth for each lane, or one for all."""
        return self.spread(self.cast("sext", truth, self.nobody.element))

    def truth(self, mask: V) -> V:
        return mask if mask.element == "i1" else self.op("icmp slt", mask, 0)

    def select(self, condition: V, a: V, b: V | object) -> V:
        chosen = super().select(self.truth(condition), a, b)
        self.lines[-1] += "" if condition.lanes or a.lanes else _UNPREDICTABLE
        return chosen

    def may_branch(self) -> None:
        """Lets LLVM make a branch of the select that was just written."""
        self.lines[-1] = self.lines[-1].removesuffix(_UNPREDICTABLE)

    def kept(self, slot: Slot) -> V:
        """To be stored back in part. LLVM would make that AVX2's masked store, which is slow before AMD's Zen 4."""
        return self.get(slot, volatile=not (self.mask_registers or slot.pointer in self._on_stack))

    def bits(self, mask: V) -> V:
        return self.recast(self.truth(mask), f"i{mask.lanes}", 0)

    def _reduced(self, op: str, masks: Sequence[V]) -> V:
        return reduce(partial(self.op, op), masks)

    def any(self, *masks: V) -> V:
        union = self._reduced("or", masks)
        return self.op("icmp ne", self.bits(union), 0) if union.lanes else union

    def not_all(self, *masks: V) -> V:
        return self.op("icmp ne", self.bits(self._reduced("and", masks)), -1)

    def across(self, intrinsic: str, parts: Sequence[V]) -> V:
        """Such as the "umin" of all their lanes, or the "add" of one's."""
        whole = reduce(partial(self.math, intrinsic), parts)
        return self.call(f"vector.reduce.{intrinsic}.{whole.suffix}", whole._replace(lanes=0), whole)

    def first(self, *masks: V) -> V:
        """The number of the first active lane."""
        position = self.math("cttz", self.bits(self.joined(list(masks))), V("i1", "false"))
        return self.resized(position, "i64")

    def last(self, *masks: V) -> V:
        """The number of the last active lane, or 0."""
        size = max(32, len(masks) * self.lanes)
        bits = self.op("or", self.cast("zext", self.bits(self.joined(list(masks))), f"i{size}"), 1)
        return self.cast("trunc", self.op("xor", self.math("ctlz", bits, V("i1", "true")), size - 1), "i32")

    def table(self, numbers: Sequence[int]) -> V:
        """The address of constant words."""
        text = f"[{len(numbers)} x i32] [{', '.join(f'i32 {number}' for number in numbers)}]"
        name = f"@table{len(self.declarations)}"
        return V("ptr", self.declarations.setdefault(text, f"{name} = private constant {text}").split()[0])

    def through(self, key: Hashable, args: list[V], body: Body, is_common: bool = False, lanes: int = 0) -> list[V]:
        """Calls a function, which `body` writes from its parameters if this key and these types are new.

        One that `is_common` to many kernels has a module of its own, so that it need be compiled only once.
        """
        passed = [self.bits(arg) if arg.element == "i1" and arg.lanes else arg for arg in args]
        if is_common:
            passed = [x if x.lanes or x.element in ("ptr", "i128") else self.cast("zext", x, "i64") for x in passed]
        fills_registers = is_common and all(x.lanes != 1 for x in passed)
        key, saving = (key, *(arg.type for arg in args)), _SAVES_ALL * (fills_registers and self._can_save_all)
        if key not in self._routines:
            inner = VectorWriter(lanes or self.lanes, self.mask_registers, self._can_save_all)
            if not is_common:
                inner.declarations, inner._routines = self.declarations, self._routines
            self._routines[key] = inner._as_routine(passed, args, body, is_common, saving)
        name, results, *_ = self._routines[key]
        whole = V(_structure(results), "")
        whole = self.value(whole, f"call fastcc {whole.type} {name}({', '.join(map(str, passed))}) {saving}")
        return [self.value(shape, f"extractvalue {whole}, {position}") for position, shape in enumerate(results)]

    def _as_routine(self, passed: list[V], args: list[V], body: Body, is_common: bool, saving: str) -> _Routine:
        parameters = [arg._replace(name=f"%a{k}") for k, arg in enumerate(passed)]
        with self.at_entry():
            given = list(map(self._unpacked, parameters, args))
        # x86 would return a third float on the x87 stack, so they go as words.
        results = [self.cast("bitcast", x, "i32") if x.type == "float" else x for x in body(self, given)]
        whole = V(_structure(results), "poison")
        for position, result in enumerate(results):
            whole = self.value(whole, f"insertvalue {whole}, {result}, {position}")
        if not is_common:
            name = f"@routine{len(self._routines)}"
            heading = f"hidden fastcc {whole.type} {name}({', '.join(map(str, parameters))})"
            return _Routine(name, results, self.function(heading, str(whole)))
        name = f"@common{sha256(repr((parameters, self.entry, self.lines)).encode()).hexdigest()[:16]}"
        heading = f"fastcc {whole.type} {name}({', '.join(map(str, parameters))}) {saving}"
        return _Routine(name, results, f"declare {heading}", self.module(heading, str(whole)))

    def _unpacked(self, parameter: V, arg: V) -> V:
        if arg.element == "i1" and arg.lanes:
            return self.recast(self.cast("trunc", parameter, f"i{arg.lanes}"), "i1", arg.lanes)
        return self.cast("trunc", parameter, arg.element)

    def common_modules(self) -> list[str]:
        return [*dict.fromkeys(routine.module for routine in self._routines.values() if routine.module)]

    def module(self, heading: str, returned: str = "void") -> str:
        return "\n".join(
            [
                self.function(heading, returned),
                *dict.fromkeys(routine.text for routine in self._routines.values()),
                *self.declarations.values(),
                f"attributes #0 = {{ {_ATTRIBUTES} }}",
                '!0 = !{!"branch_weights", i32 2000, i32 1}\n!1 = !{!"branch_weights", i32 1, i32 2000}\n!2 = !{}',
            ]
        )


class Spilled:
    """Vectors in memory, where a lane can be picked by its number. A scalar stands for all lanes."""

    def __init__(self, out: VectorWriter, parts: list[V]) -> None:
        self._out, self._shape = out, parts[0]
        if self._shape.lanes:
            words = [out.cast("sext", part, "i32") if part.element == "i1" else part for part in parts]
            self._room = out.slot(words[0]._replace(lanes=len(parts) * out.lanes))
            out.set_each(self._slots(), words)

    def _slots(self) -> list[Slot]:
        whole, lanes = self._room.shape, self._out.lanes
        return [Slot(self.place(i64(at)).pointer, whole._replace(lanes=lanes)) for at in range(0, whole.lanes, lanes)]

    def place(self, lane: V) -> Slot:
        out, shape = self._out, self._room.shape._replace(lanes=0)
        return Slot(out.offset(self._room.pointer, out.op("shl", lane, 2 + (shape.element == "double"))), shape)

    def read(self, lane: V) -> V:
        return self._out.get(self.place(lane)) if self._shape.lanes else self._shape

    def parts(self) -> list[V]:
        return [*map(self._out.get, self._slots())]

    def word_by_word(self) -> V:
        """One load of them all would wait until their stores had reached the cache."""
        out = self._out
        return out.vector([out.get(self.place(i64(lane)), volatile=True) for lane in range(out.lanes)])


def _structure(members: list[V]) -> str:
    return f"{{{', '.join(member.type for member in members)}}}"
