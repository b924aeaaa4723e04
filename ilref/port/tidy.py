"""Gives named statements the shapes that people write: `for` and `while`, no needless copies, and near declarations."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from ilref.port.algebra import opposite, signed
from ilref.port.terms import Statement, Term, Var, alike, statements

LOOPS = ("loop", "while", "do-while", "for")
_REACH = 40  # How many statements apart a value and its copy may be.


def tidy(body: list[Statement], parameters: Collection[Var]) -> None:
    """Changes the block in place."""
    reads = Counter(var for statement in statements(body) for var in _read_by(statement))
    writes = Counter(statement.target for statement in statements(body))
    _Tidier(reads, writes, parameters).block(body)
    if body and _is_jump(body[-1], "return"):
        body.pop()
    _declare(body, parameters)
    _name_counters(body, 0)


def _variables(term: Term) -> Iterator[Var]:
    pending = [term]
    while pending:
        term = pending.pop()
        pending += term.args
        if term.var:
            yield term.var


def _read_by(statement: Statement) -> Iterator[Var]:
    return (var for term in statement.terms for var in _variables(term))


def _touches(statement: Statement, var: Var) -> bool:
    return any(inner.target is var or var in _read_by(inner) for inner in statements([statement]))


def _is_jump(statement: Statement, text: str) -> bool:
    return statement.kind == "jump" and statement.text == text


def _exit_test(statement: Statement) -> Term | None:
    """`c`, if the statement is `if (c) break;`."""
    is_exit = statement.kind == "if" and not statement.blocks[1] and len(statement.blocks[0]) == 1
    return statement.terms[0] if is_exit and _is_jump(statement.blocks[0][0], "break") else None


def _continues(block: list[Statement]) -> bool:
    inner = (x for statement in block if statement.kind not in LOOPS for x in statement.blocks)
    return any(_is_jump(statement, "continue") for statement in block) or any(map(_continues, inner))


def _replaced(term: Term, var: Var, value: Term) -> Term:
    if term.var is var:
        return value
    return term.with_args([_replaced(arg, var, value) for arg in term.args]) if term.args else term


def _holds(test: Term) -> bool:
    """Whether it compares two integer constants, and is true."""
    values = [arg.args[0].value if arg.op == "bits" else arg.value for arg in test.args]
    if len(values) != 2 or values[0] is None or values[1] is None or test.args[0].type.scalar not in ("i32", "u32"):
        return False
    a, b = (signed(x) if test.args[0].type.scalar == "i32" else x for x in (values[0], values[1]))
    return {"ne": a != b, "lt": a < b, "le": a <= b, "gt": a > b, "ge": a >= b}.get(test.op, False)


def _same_test(a: Term, b: Term) -> bool:
    def plain(term: Term) -> Term:
        return term.args[0] if term.op == "bits" and not term.args[0].type.is_float else term

    def same(x: Term, y: Term) -> bool:
        x, y = plain(x), plain(y)
        return x.value == y.value if x.value is not None else alike(x, y)

    if len(a.args) != 2 or len(b.args) != 2 or a.args[0].type.is_float or b.args[0].type.is_float:
        return alike(a, b)
    straight, crossed = all(map(same, a.args, b.args)), all(map(same, a.args, b.args[::-1]))
    if a.op == b.op == "ne":
        return straight or crossed
    ordered = (a.op == b.op and straight) or ({a.op, b.op} == {"lt", "gt"} and crossed)
    return ordered and a.args[0].type == b.args[0].type


class _Tidier:
    def __init__(self, reads: Counter[Var], writes: Counter[Var | None], parameters: Collection[Var]) -> None:
        self.reads, self.writes, self.parameters = reads, writes, parameters

    def block(self, block: list[Statement], guard: Term | None = None) -> None:
        """`guard` is known to be true at the start."""
        out: list[Statement] = []
        for statement in block:
            if statement.kind == "if" and not statement.blocks[0]:
                statement.terms, statement.blocks = (opposite(statement.terms[0]),), statement.blocks[::-1]
            for k, inner in enumerate(statement.blocks):
                self.block(inner, statement.terms[0] if statement.kind == "if" and k == 0 else None)
            if statement.kind == "if":
                out += self._branch(statement)
            elif statement.kind == "loop":
                self._loop(statement, out, guard)
            elif statement.kind != "assign" or self._assignment(statement, out):
                out.append(statement)
        block[:] = out

    def _branch(self, branch: Statement) -> list[Statement]:
        then, otherwise = branch.blocks
        if otherwise and otherwise[-1].kind == "jump" and (len(otherwise) < len(then) or not then):
            branch.terms, then, otherwise = (opposite(branch.terms[0]),), otherwise, then
        if then and then[-1].kind == "jump":
            branch.blocks = [then, []]
            return [branch, *otherwise]
        return [branch] if then or otherwise else []

    def _assignment(self, statement: Statement, out: list[Statement]) -> bool:
        """Whether it stays. In `t = e; ...; v = t;` the first becomes `v = e` if nothing between is in the way."""
        target, source = statement.target, statement.terms[0].var
        assert target
        if not self.reads[target] and target not in self.parameters:
            statement.kind, statement.text, statement.target = "do", "{0}", None
            return bool(statement.writes)
        if source is target:
            return False
        if not source or self.writes[source] != 1 or source in self.parameters:
            return True
        seen = 1
        for k in reversed(range(max(0, len(out) - _REACH), len(out))):
            earlier = out[k]
            if earlier.target is source and seen == self.reads[source]:
                earlier.target = target
                for later in out[k + 1 :]:
                    later.terms = tuple(_replaced(x, source, Term("var", target.type, (), target)) for x in later.terms)
                self.reads[target] += seen - 1
                return False
            if earlier.blocks or earlier.target is source or _touches(earlier, target):
                break
            seen += sum(var is source for var in _read_by(earlier))
        return True

    def _loop(self, loop: Statement, out: list[Statement], guard: Term | None) -> None:
        body = loop.blocks[0]
        if body and _is_jump(body[-1], "continue"):
            body.pop()
        if body and (test := _exit_test(body[0])):
            loop.kind, loop.terms = "while", (opposite(test),)
            del body[0]
        elif body and (test := _exit_test(body[-1])) and not _continues(body):
            loop.kind, loop.terms = "do-while", (opposite(test),)
            body.pop()
            if self._is_entered(loop.terms[0], out, guard):
                loop.kind = "while"
        if loop.kind == "while" and not _continues(body):
            self._count(loop, out)
        out.append(loop)

    @staticmethod
    def _is_entered(test: Term, before: list[Statement], guard: Term | None) -> bool:
        """Whether a test at the end of a loop would also pass at its start."""
        if any(term.reads and not term.var for term in _subterms(test)):
            return False
        for statement in reversed(before[-_REACH:]):
            if statement.kind != "assign" or statement.writes or not statement.target:
                return _holds(test)
            if len(_subterms(test := _replaced(test, statement.target, statement.terms[0]))) > _REACH:
                return False
        return _holds(test) or (guard is not None and len(before) <= _REACH and _same_test(guard, test))

    @staticmethod
    def _count(loop: Statement, before: list[Statement]) -> None:
        """Makes a `for` of a `while` that ends by stepping a variable of its test."""
        body, tested = loop.blocks[0], set(_variables(loop.terms[0]))
        for k in reversed(range(max(0, len(body) - _REACH), len(body))):
            step, counter = body[k], body[k].target
            if counter in tested and counter and step.terms[0].args and step.terms[0].args[0].var is counter:
                if _can_pass(step, body[k + 1 :]) and all(_is_outer(x, body) for x in set(_read_by(step)) - {counter}):
                    start = next((x for x in reversed(before[-_REACH:]) if x.target is counter), None)
                    starts = [start] if start and _can_pass(start, before[before.index(start) + 1 :]) else []
                    before[:] = [x for x in before if x not in starts]
                    loop.kind, loop.blocks = "for", [body, starts, [body.pop(k)]]
                return


def _subterms(term: Term) -> list[Term]:
    found = [term]
    for each in found:
        found += each.args
    return found


def _is_outer(var: Var, body: list[Statement]) -> bool:
    return all(statement.target is not var for statement in statements(body))


def _can_pass(moved: Statement, others: list[Statement]) -> bool:
    """Whether an assignment may be put after the others."""
    assert moved.target
    read, loads = set(_read_by(moved)), any(term.reads and not term.var for term in _subterms(moved.terms[0]))
    return not any(
        x.blocks
        or x.kind == "jump"
        or moved.writes
        or (loads and x.writes)
        or x.target in read
        or _touches(x, moved.target)
        for x in others
    )


Path = tuple[tuple[list[Statement], Statement], ...]  # Each block that leads to a mention, with its statement.


def _declare(body: list[Statement], parameters: Collection[Var]) -> None:
    """Declares each variable in the innermost block that holds all its mentions, and keeps its value as it must."""
    first: dict[Var, Path] = {}
    shared: dict[Var, int] = {}  # How much of that path all mentions have in common.
    inside: dict[Var, bool] = {}  # Whether they also lie in one statement.

    def visit(block: list[Statement], outer: Path) -> None:
        for statement in block:
            path = (*outer, (block, statement))
            own = [statement, *statement.blocks[1], *statement.blocks[2]] if statement.kind == "for" else [statement]
            for var in (x for each in own for x in (*_read_by(each), each.target) if x and x not in parameters):
                known = first.setdefault(var, path)[: shared.get(var, len(path))]
                shared[var] = sum(a[0] is b[0] for a, b in zip(known, path, strict=False))
                inside[var] = inside.get(var, True) and path[shared[var] - 1][1] is known[shared[var] - 1][1]
            for inner in statement.blocks[:1] if statement.kind == "for" else statement.blocks:
                visit(inner, path)

    visit(body, ())
    before: dict[Statement, list[Statement]] = defaultdict(list)
    for var, path in first.items():
        depth = shared[var] - 1
        statement = path[depth][1]
        if statement.kind == "for" and inside[var] and statement.blocks[1]:
            statement = statement.blocks[1][0] if statement.blocks[1][0].target is var else statement
        if statement.target is var and var not in _read_by(statement):
            statement.kind = "declare"
            continue
        if not _is_assigned_first(var, [statement]):
            depth = next((k for k in range(depth) if path[k][1].kind in (*LOOPS, "switch")), depth)
        before[path[depth][1]].append(Statement("declare", target=var))
    for block in [body, *(inner for statement in statements(body) for inner in statement.blocks)]:
        block[:] = [x for statement in block for x in (*before.get(statement, ()), statement)]


def _is_assigned_first(var: Var, block: list[Statement]) -> bool:
    """Whether no way through the block sees, or leaves, the value that the variable had."""
    for statement in block:
        if var in _read_by(statement):
            return False
        if statement.target is var or var in statement.writes:
            return True
        if _touches(statement, var):
            return statement.kind == "if" and all(_is_assigned_first(var, arm) for arm in statement.blocks)
    return False


def _name_counters(block: list[Statement], depth: int) -> None:
    for statement in block:
        counter = statement.blocks[2][0].target if statement.kind == "for" else None
        if counter and counter.type.width == 1 and not counter.type.is_float and not counter.is_output and depth < 3:
            counter.name = "ijk"[depth]
        for inner in statement.blocks:
            _name_counters(inner, depth + (statement.kind == "for"))
