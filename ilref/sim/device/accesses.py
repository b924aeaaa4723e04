"""Writes loads, stores and atomics, with their bounds checks.

A batch has one test, that all of it is in range and aligned, and then plain accesses. Whatever fails the test takes
each component by itself, and notes what strays.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import nullcontext
from functools import reduce
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.addresses import Addresses, signed
from ilref.ir.attributes import Access
from ilref.ir.memory import Memory
from ilref.ir.nodes import Instruction
from ilref.port.terms import BOOL, U32, U64, Term, Type, Var
from ilref.port.translate import Translator
from ilref.sim.device.extras import SafeAccess
from ilref.sim.device.plan import Plan
from ilref.sim.device.report import STOP_CODES

EVERY_MEMORY = ("memory",)
_NEAR = 1 << 20  # Indices and offsets that are further apart are not checked together.


class Place(NamedTuple):
    """How the kernel names a memory."""

    space: str
    pointer: str  # To its bytes.
    bytes: str


class _Run(NamedTuple):
    """Accesses to one memory whose indices are `first` plus a constant."""

    first: Term
    members: list[tuple[Instruction, int]]  # Each with its bytes from there.


def hidden(truth: Term, into: Translator) -> Term:
    return into.result(into.terms.fresh("text", BOOL, [truth], "hidden({0})"), ())


class Accesses:
    def __init__(self, plan: Plan, places: dict[Memory, Place]) -> None:
        self._plan, self._places, self._addresses = plan, places, Addresses(plan.body)
        self.noted: list[Instruction] = []  # In the order of their entries in the report.
        self._entries: dict[int, int] = {}  # The copies of an access in an unrolled loop share one.

    def batch(self, nodes: Sequence[Instruction], into: Translator) -> list[list[Term]]:
        """The results of each."""
        terms, tests = into.terms, []
        quick: dict[Instruction, tuple[Term, int]] = {}
        results = {node: [Var("", U32) for _ in node.results] for node in nodes}
        safe = {node for node in nodes if isinstance(node.attrs, SafeAccess)}
        quick |= {node: (into.typed(node.args[0]), node.access.offset) for node in nodes if node in safe}
        for run in self._runs([node for node in nodes if node not in safe], into):
            tests += self._tests(run, into)
            quick |= {node: (run.first, offset) for node, offset in run.members}
        blocks = [terms.block]
        if tests:
            passes = reduce(lambda a, b: terms.text("({0} & {1})", BOOL, a, b), tests)
            passes = hidden(passes, into) if self._plan.is_fenced else passes
            blocks = into.add("if", "", [passes]).blocks = [[], []]
        for has_failed, block in enumerate(blocks):
            with terms.inside(block) if tests else nullcontext():
                for node in nodes:
                    if has_failed and node not in safe:
                        self._carefully(node, results[node], into)
                    else:
                        self._quickly(node, *quick[node], results[node], into)
        return [[terms.read(var) for var in results[node]] for node in nodes]

    def in_turn(self, node: Instruction, into: Translator) -> Term:
        terms, place = into.terms, self._places[node.access.memory]
        active, start = terms.truth(into.term(node.args[3])), self._start(node, into)
        with into.when(active):
            self._note_if_stray(node, start, into)
        acts = terms.logical("both", active, self._has(node.access, start, 0, into))
        word = terms.text(f"(uint)({{0}} / 4 + {node.access.components[0]})", U32, start)
        call = (
            f"in_turn_{place.space}(exchange, UPDATE_{node.access.update}, {place.pointer}, {{0}}, {{1}}, {{2}}, {{3}})"
        )
        return into.result(terms.fresh("text", U32, [word, *map(into.typed, node.args[1:3]), acts], call), EVERY_MEMORY)

    def _runs(self, nodes: Sequence[Instruction], into: Translator) -> list[_Run]:
        found: dict[tuple[Memory, int, int, Hashable], list[tuple[Instruction, int]]] = defaultdict(list)
        for node in nodes:
            memory, stride, _, _, size, _ = node.access
            total = self._addresses.sum(node.args[0] if stride else 0)
            base, added = total.base, signed(total.constant)
            is_far = abs(added) * stride > _NEAR or self._plan.variant.is_wide
            found[memory, stride, size, node if is_far else base].append((node, 0 if is_far else added))
        runs = []
        for (_, stride, _, _), members in found.items():
            lowest, least = min(members, key=lambda member: member[1])
            first = into.typed(lowest.args[0]) if stride else into.terms.constant(0)
            runs.append(_Run(first, [(node, (added - least) * stride + node.access.offset) for node, added in members]))
        return runs

    def _tests(self, run: _Run, into: Translator) -> list[Term]:
        access = run.members[0][0].access
        stride, size = access.stride or 1, access.size
        reach = max(
            offset + max(x.access.components[-1], self._width(x, offset) - 1) * size for x, offset in run.members
        )
        if reach >> 30 or stride >> 30:
            return [into.terms.constant(0, BOOL)]
        whole_units = f"{self._places[access.memory].bytes} / {size} * {size}"
        tests = [into.terms.text(f"{{0}} < indices({whole_units}, {stride}, {reach})", BOOL, run.first)]
        if stride % (unit := size * max(self._width(*member) for member in run.members)):
            tests.append(into.terms.text(f"{{0}} * {stride} % {unit} == 0", BOOL, run.first))
        return tests

    def _width(self, node: Instruction, offset: int) -> int:
        """The components that one aligned vector can move."""
        memory, stride, _, components, size, _ = node.access
        width = {1: 2, 3: 4}.get(components[-1], 1)
        is_whole = len(components) == width or (node.op is ops.LOAD and len(components) > 1)
        known = self._addresses.residue(node.args[0])
        unit = min(width * size, known.modulus * (stride & -stride)) or width * size
        is_aligned = offset % (width * size) == 0 == (known.rest * stride + node.access.offset) % unit
        # Addresses in bytes are most often aligned, though nothing shows it. Elements of another size are not.
        is_likely = stride == 1 or unit == width * size
        may_be_vector = memory.scope != "item" and memory not in self._plan.homes
        return width if is_whole and is_aligned and is_likely and may_be_vector else 1

    def _quickly(self, node: Instruction, first: Term, offset: int, results: list[Var], into: Translator) -> None:
        terms, access, width = into.terms, node.access, self._width(node, offset)
        place, size = self._places[access.memory], access.size
        index_type = "size_t" if place.space == "global" else "uint"
        start = f"{place.pointer} + ({index_type}){{0}} * {access.stride} + {offset // size * size}"
        if width == 1:
            for position, k in enumerate(access.components):
                self._move(node, position, f"{start} + {k * size}", first, results, into)
            return
        vector, kind = f"*({self._qualifiers(node)} Unit{size}x{width} *)({start})", Type(f"u{8 * size}", width)
        if node.op is ops.STORE:
            lanes = ", ".join(f"{{{k + 1}}}" for k in range(width))
            data = map(into.typed, node.args[1:])
            into.effect(f"{vector} = (Unit{size}x{width})({lanes})", [first, *data], EVERY_MEMORY)
        else:
            loaded = into.result(terms.reading(vector, kind, [first], *EVERY_MEMORY), ())
            for k, var in zip(access.components, results, strict=True):
                into.add("assign", "", [terms.text(f"(uint){{0}}.s{k}", U32, loaded)]).target = var

    def _carefully(self, node: Instruction, results: list[Var], into: Translator) -> None:
        access, start = node.access, self._start(node, into)
        self._note_if_stray(node, start, into)
        for position, k in enumerate(access.components):
            if results:
                into.add("assign", "", [into.terms.constant(0)]).target = results[position]
            with into.when(self._has(access, start, k, into)):
                at = f"{self._places[access.memory].pointer} + {{0}} + {k * access.size}"
                self._move(node, position, at, start, results, into)

    def _move(
        self, node: Instruction, position: int, at: str, index: Term, results: list[Var], into: Translator
    ) -> None:
        """One component. `at` is its address, given `index`."""
        space = self._places[node.access.memory].space
        unit = f"*({self._qualifiers(node)} Unit{node.access.size} *)({at})"
        if node.op is ops.LOAD:
            into.add("assign", "", [into.terms.reading(unit, U32, [index], *EVERY_MEMORY)]).target = results[position]
        elif node.op is ops.STORE:
            into.effect(f"{unit} = {{1}}", [index, into.typed(node.args[1 + position])], EVERY_MEMORY)
        else:
            call = f"update_{space}(UPDATE_{node.access.update}, {at}, {{1}}, {{2}})"
            old = into.terms.fresh("text", U32, [index, *map(into.typed, node.args[1:])], call)
            into.add("assign", "", [old], EVERY_MEMORY).target = results[0]

    def _qualifiers(self, node: Instruction) -> str:
        """As for `RECEIVED` in prelude.cl."""
        memory = node.access.memory
        may_change = self._plan.is_fenced and node.op is ops.LOAD and memory in self._plan.written
        return "volatile " * may_change + self._places[memory].space

    @staticmethod
    def _start(node: Instruction, into: Translator) -> Term:
        """The byte of component 0, which does not wrap."""
        _, stride, offset, _, size, _ = node.access
        return into.terms.text(f"(((ulong){{0}} * {stride} + {offset}) & -{size}L)", U64, into.typed(node.args[0]))

    def _has(self, access: Access, start: Term, component: int, into: Translator) -> Term:
        end = (component + 1) * access.size
        return into.terms.text(f"{{0}} + {end} <= {self._places[access.memory].bytes}", BOOL, start)

    def _note_if_stray(self, node: Instruction, start: Term, into: Translator) -> None:
        if (entry := self._entries.setdefault(id(node.access), len(self.noted))) == len(self.noted):
            self.noted.append(node)
        with into.when(into.terms.negated(self._has(node.access, start, node.access.components[-1], into))):
            into.effect(f"note(report, {len(STOP_CODES) + entry}, item, {{0}})", [into.typed(node.args[0])])
