"""Decides which terms get a name, and which are written where they are used. After it, terms are trees."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from ilref.port.terms import BOOL, I32, U32, Statement, Term, Var, reachable, statements, terms_in

_LEAVES = {"constant", "name", "var"}
MOST_SIZE = 17  # Of one expression, in terms.


class _Where(NamedTuple):
    loops: tuple[Statement, ...]
    arms: tuple[tuple[Statement, int], ...]


def name_terms(body: list[Statement]) -> None:
    """Changes the block in place."""
    _Namer(body).run()


def _is_free(term: Term) -> bool:
    """Whether writing it twice costs a reader no more than a name would."""
    if term.op in ("swizzle", "splat") or (term.op in _LEAVES and not term.pinned):
        return True
    if term.type == BOOL and len(term.args) == 2:
        return term.args[1].value is not None and term.args[0].op in _LEAVES
    if term.op == "bits":
        return {term.type, term.args[0].type} == {U32, I32}
    return term.op == "neg" and term.args[0].op in (*_LEAVES, "swizzle")


def _is_plain(term: Term) -> bool:
    return term.op in _LEAVES or (term.op == "splat" and term.args[0].value is not None)


class _Namer:
    """Statements are numbered in the order of the text. Site n is just before statement n."""

    def __init__(self, body: list[Statement]) -> None:
        self.body, self.order = body, terms_in(body)
        self.where: list[_Where] = []
        self.sites_of: dict[int, list[int]] = {}  # For each block: of its statements, and then its end.
        self.ends: dict[Statement, int] = {}
        self.writes: dict[Hashable, list[int]] = defaultdict(list)
        self.uses: dict[Term, list[int]] = defaultdict(list)
        self.assigned: dict[Term, tuple[Var, int, int]] = {}  # To what, at which site, and where that block ends.
        self.held: dict[tuple[Term, int], Var] = {}
        self.names: dict[Term, Var] = {}
        self._number(body, _Where((), ()))

    def _number(self, block: list[Statement], where: _Where) -> None:
        sites = self.sites_of[id(block)] = []
        for statement in block:
            sites.append(site := len(self.where))
            self.where.append(where)
            for written in (*statement.writes, *filter(None, [statement.target])):
                self.writes[written].append(site)
            for term in statement.terms:
                self.uses[term].append(site)
            for k, inner in enumerate(statement.blocks):
                loops = (*where.loops, statement) if statement.kind == "loop" else where.loops
                self._number(
                    inner, _Where(loops, (*where.arms, (statement, k)) if statement.kind == "if" else where.arms)
                )
            self.ends[statement] = len(self.where)
        sites.append(len(self.where))
        self.where.append(where)
        for statement, site in zip(block, sites, strict=False):
            if statement.target and statement.terms and not _is_plain(statement.terms[0]):
                value = statement.terms[0]
                for term in (value, *value.args[: value.op == "bits" and _is_free(value)]):
                    if not _is_plain(term):
                        self.assigned.setdefault(term, (statement.target, site, sites[-1]))

    def _birth(self, term: Term) -> int:
        return self.sites_of[id(term.place.block)][term.place.position] if term.place else 0

    def _is_changed(self, what: Hashable, start: int, site: int) -> bool:
        """Whether anything may write to it between two sites."""
        writes, depth, end = self.writes.get(what, ()), len(self.where[start].loops), site
        if in_a_further_loop := len(self.where[site].loops) > depth:
            end = self.ends[self.where[site].loops[depth]]
        arms = {} if in_a_further_loop else dict(self.where[site].arms)
        for k in range(bisect_left(writes, start), bisect_left(writes, end)):
            if all(arms.get(branch, arm) == arm for branch, arm in self.where[writes[k]].arms):
                return True
        return False

    def run(self) -> None:
        too_large = self._too_large()
        for term in reversed(self.order):
            sites = self._not_held(term, self.uses[term])
            if sites and self._needs_name(term, sites, term in too_large):
                hint = term.hint or (term.var and term.var.name and f"old_{term.var.name}") or ""
                self.names[term], sites = Var(hint, term.type), [self._birth(term)]
            for arg in term.args:
                self.uses[arg] += sites
        definitions: dict[int, list[Statement]] = defaultdict(list)
        # What a work-item is given comes first.
        for term in dict.fromkeys([*reachable(x for x in self.order if x.pinned), *self.order]):
            if term in self.names:
                value = self._tree(term, self._birth(term), defining=True)
                definitions[self._birth(term)].append(Statement("assign", (value,), [], term.line, self.names[term]))
        for block in [self.body, *(inner for statement in statements(self.body) for inner in statement.blocks)]:
            *sites, end = self.sites_of[id(block)]
            old, block[:] = list(block), []
            for statement, site in zip(old, sites, strict=True):
                statement.terms = tuple(self._tree(term, site) for term in statement.terms)
                block += [*definitions[site], statement]
            block += definitions[end]

    def _too_large(self) -> set[Term]:
        users = Counter({term: len(sites) for term, sites in self.uses.items()})
        for term in reversed(self.order):
            for arg in term.args:
                users[arg] += users[term] if _is_free(term) else 1
        sizes: dict[Term, int] = {}
        found = set()
        for term in self.order:
            parts = [(sizes[arg] if users[arg] == 1 or _is_free(arg) else 1, k) for k, arg in enumerate(term.args)]
            size = sum(part for part, _ in parts) + (term.op not in ("swizzle", "splat"))
            for part, k in sorted(parts, reverse=True):
                if size > MOST_SIZE and part > 2:
                    found.add(term.args[k])
                    size -= part - 1
            sizes[term] = size
        return found

    def _not_held(self, term: Term, sites: list[int]) -> list[int]:
        """Where a variable still holds the term, the variable stands for it."""
        if term not in self.assigned:
            return sites
        var, start, end = self.assigned[term]
        for site in sites:
            if start < site <= end and not self._is_changed(var, start + 1, site):
                self.held[term, site] = var
        return [site for site in sites if (term, site) not in self.held]

    def _needs_name(self, term: Term, sites: list[int], is_large: bool) -> bool:
        if not term.place:
            return False
        birth = self._birth(term)
        if term.reads and any(self._is_changed(term.reads, birth, site) for site in set(sites)):
            return True
        if is_large or term.pinned:
            return True
        if _is_free(term):
            return term.type == BOOL and bool(term.args) and any(self._is_stale(term.args[0], site) for site in sites)
        if len(sites) > 1 or len(self.where[sites[0]].loops) > len(self.where[birth].loops):
            return True
        return any(self._is_stale(arg, sites[0]) and not self._is_stale(arg, birth) for arg in term.args)

    def _is_stale(self, term: Term, site: int) -> bool:
        while term.args and _is_free(term):
            term = term.args[0]
        return term.op == "var" and self._is_changed(term.reads, self._birth(term), site)

    def _tree(self, term: Term, site: int, defining: bool = False) -> Term:
        if not defining and (var := self.held.get((term, site)) or self.names.get(term)):
            read = Term("var", var.type, (), var)
            return read if var.type == term.type else Term("bits", term.type, (read,))
        args = [self._tree(arg, site) for arg in term.args]
        if term.op == "bits" and args[0].op == "bits" and args[0].args[0].type == term.type:
            return args[0].args[0]
        return term.with_args(args) if args else term
