"""Puts vectors back together: where one is built from lanes that do the same thing, it does that thing once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from heapq import heappop, heappush

from ilref.port.algebra import Terms
from ilref.port.languages import Language
from ilref.port.terms import Function, Statement, Term, Type, statements, terms_in

Lanes = tuple[Term, ...]
_NEVER = {
    "constant",
    "var",
    "name",
    "text",
    "swizzle",
    "vector",
    "splat",
    "low",
    "high",
    "pack",
    "join",
    "dot",
    "length",
}
_LOOK_AHEAD = 4


def with_vectors(body: list[Statement], language: Language) -> None:
    """Changes the statements in place."""
    order = terms_in(body)
    if packs := _Planner(language).plan(order):
        new = _Rebuilder(language, packs).rebuilt(order)
        for statement in statements(body):
            statement.terms = tuple(new[term] for term in statement.terms)


def _columns(lanes: Sequence[Term]) -> list[Lanes]:
    return list(zip(*(lane.args for lane in lanes), strict=True))


class _Planner:
    def __init__(self, language: Language) -> None:
        self.language = language
        self.packs: dict[Term, Lanes] = {}
        self._worth: dict[tuple[Lanes, int], bool] = {}

    def plan(self, order: list[Term]) -> dict[Term, Lanes]:
        seeds = [term.args for term in order if term.op == "vector"]
        # Wide vectors go first, so that a narrow one is a swizzle of a wide one. Lanes of one line come last.
        pending = sorted(seeds, key=len)
        self._grow(pending)
        for lanes in self._by_line(order):
            if any(self._is_one_vector(column) for column in _columns(lanes)):
                self._grow([lanes])
        return self.packs

    def _grow(self, pending: list[Lanes]) -> None:
        while pending:
            lanes = pending.pop()
            if self._can_pack(lanes) and self._is_worth(lanes, _LOOK_AHEAD):
                self.packs |= dict.fromkeys(lanes, lanes)
                pending += _columns(lanes)
            elif len(lanes) > 2 and self._can_pack(part := tuple(x for x in lanes if x.op == lanes[0].op)):
                pending += [part] * (part != lanes and part == lanes[: len(part)])

    def _by_line(self, order: list[Term]) -> list[Lanes]:
        found: dict[object, list[Term]] = defaultdict(list)
        for term in order:
            if term.line and term.op not in _NEVER and term not in self.packs:
                found[term.line, term.op, term.extra, term.type, tuple(x.op for x in term.args)].append(term)
        return [tuple(lanes) for lanes in found.values() if 2 < len(lanes) <= 4]

    def _can_pack(self, lanes: Lanes) -> bool:
        first = lanes[0]
        if first.op in _NEVER or not self.language.has_for_vectors(first.op) or not 1 < len(set(lanes)) == len(lanes):
            return False
        kinds = [first.type, *(arg.type for arg in first.args)]
        if any(kind.width > 1 for kind in kinds) or first.reads or not first.place:
            return False
        # A vector of comparisons is as wide as what it compares, so only those of words mix.
        if any(kind.scalar == "bool" for kind in kinds) and any(kind.bits > 32 for kind in kinds):
            return False
        if isinstance(first.extra, Function) and (first.extra.passed or any(kind.scalar == "bool" for kind in kinds)):
            return False
        return all(
            lane not in self.packs
            and (lane.op, lane.extra) == (first.op, first.extra)
            and [lane.type, *(arg.type for arg in lane.args)] == kinds
            and lane.place
            and lane.place.block is first.place.block
            and lane.place.position == first.place.position
            for lane in lanes
        )

    def _is_one_vector(self, lanes: Lanes) -> bool:
        first = lanes[0]
        if first in self.packs:
            return len(set(lanes)) > 1 and all(self.packs.get(lane) is self.packs[first] for lane in lanes)
        return len(set(lanes)) > 1 and all(lane.op == "swizzle" and lane.args == first.args for lane in lanes)

    def _is_worth(self, lanes: Lanes, depth: int) -> bool:
        """Whether the arguments are vectors already, rather than having to be built lane by lane."""
        if (lanes, depth) not in self._worth:
            good = bad = 0
            for column in _columns(lanes):
                if len(set(column)) == 1 and column[0].type.scalar == "bool":
                    continue
                if len(set(column)) == 1 or all(lane.value is not None for lane in column):
                    continue
                if self._is_one_vector(column) or (
                    self._can_pack(column) and (depth == 0 or self._is_worth(column, depth - 1))
                ):
                    good += 1
                else:
                    bad += 4 if column[0].type.scalar == "bool" else 1
            self._worth[lanes, depth] = bad <= good or (bad == 1 and len(lanes) > 2 and depth < _LOOK_AHEAD)
        return self._worth[lanes, depth]


class _Rebuilder:
    """Makes each term again once its arguments are made. A pack waits for those of all its lanes."""

    def __init__(self, language: Language, packs: dict[Term, Lanes]) -> None:
        self.terms, self.packs = Terms(language, []), packs
        self.new: dict[Term, Term] = {}

    def rebuilt(self, order: list[Term]) -> dict[Term, Term]:
        waiting: dict[Term, list[Term]] = defaultdict(list)
        ready: list[tuple[int, Term]] = []

        def attempt(term: Term) -> None:
            lanes = self.packs.get(term, (term,))
            if missing := next((arg for lane in lanes for arg in lane.args if arg not in self.new), None):
                waiting[missing].append(term)
            elif term not in self.new:
                self._make(lanes)
                for lane in lanes:
                    for user in set(waiting.pop(lane, ())):
                        if (user.number, user) not in ready:
                            heappush(ready, (user.number, user))

        def settle(term: Term) -> None:
            attempt(term)
            while ready:
                attempt(heappop(ready)[1])

        for term in order:
            settle(term)
        for term in order:
            if term not in self.new:  # Its pack depends on itself.
                lanes = self.packs.get(term, (term,))
                for lane in lanes:
                    self.packs.pop(lane, None)
                for lane in lanes:
                    settle(lane)
        return self.new

    def _make(self, lanes: Lanes) -> None:
        first = lanes[0]
        if len(lanes) == 1:
            args = [self.new[arg] for arg in first.args]
            self.new[first] = self._vector(args, first) if first.op == "vector" else first.with_args(args)
            return
        columns = [[self.new[arg] for arg in column] for column in _columns(lanes)]
        is_shared = first.op == "select" and len(set(columns[0])) == 1
        args = [column[0] if is_shared and k == 0 else self._vector(column, first) for k, column in enumerate(columns)]
        whole = first.with_args(args)
        whole.type, whole.hint, whole.most = Type(first.type.scalar, len(lanes)), "", None
        for k, lane in enumerate(lanes):
            self.new[lane] = Term("swizzle", lane.type, (whole,), (k,), first.place, first.line)

    def _vector(self, lanes: list[Term], like: Term) -> Term:
        """Made in a scope of its own, as terms are no longer made in the order of their blocks."""
        with self.terms.inside([]):
            before = Term("", like.type).number
            made = self.terms.vector(lanes)
            if made.op == "vector" and self.terms.language.swizzles:
                made = made.with_args(self._runs(lanes))
        pending = [made]
        while pending:
            if (term := pending.pop()).number > before:
                term.place, term.line = like.place, like.line
                pending += term.args
        return made

    def _runs(self, lanes: list[Term]) -> list[Term]:
        """Neighbours from one vector are one argument, as in `vec4(v.xyz, 1.0)`."""
        runs: list[list[Term]] = []
        for lane in lanes:
            if runs and lane.op == runs[-1][0].op == "swizzle" and lane.args == runs[-1][0].args:
                runs[-1].append(lane)
            else:
                runs.append([lane])
        return [
            self.terms.swizzle(run[0].args[0], tuple(x.lanes[0] for x in run)) if run[1:] else run[0] for run in runs
        ]
