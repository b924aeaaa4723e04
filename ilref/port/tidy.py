"""Gives named statements the shapes that people write: `for` and `while`, no needless copies, and near declarations."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from ilref.port.maker import MIRRORED, opposite, signed
from ilref.port.naming import MOST_SIZE
from ilref.port.terms import BOOL, I32, U32, Statement, Term, Var, alike, statements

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
    for loop in (statement for statement in statements(body) if statement.kind in LOOPS):
        for statement in loop.blocks[0]:
            if statement.target and statement.target.type.is_float and _adds_to(statement.target, statement):
                statement.target.name = "sum"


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
    if b.op == "ne" and a.op == "gt" and a.args[1].value == 0 and a.args[0].type.scalar == "u32":
        return straight or crossed
    if a.op == b.op == "ne":
        return straight or crossed
    if a.op == "ne" and a.args[1].value == 0 and b.args[0].type.scalar == "u32":  # x != 0 is 0 < x.
        return (b.op == "lt" and crossed) or (b.op == "gt" and straight)
    ordered = (a.op == b.op and straight) or (MIRRORED.get(a.op) == b.op and crossed)
    return ordered and a.args[0].type == b.args[0].type


class _Tidier:
    def __init__(self, reads: Counter[Var], writes: Counter[Var | None], parameters: Collection[Var]) -> None:
        self.reads, self.writes, self.parameters = reads, writes, parameters

    def block(self, block: list[Statement]) -> None:
        out: list[Statement] = []
        for statement in block:
            for inner in statement.blocks:
                self.block(inner)
            if statement.kind == "if":
                out += self._unguarded(statement, out) or self._branch(statement)
            elif statement.kind == "loop":
                self._loop(statement, out)
            elif statement.kind == "do" and not statement.text:
                continue
            elif statement.kind != "assign" or self._assignment(statement, out):
                out.append(statement)
        block[:] = out

    def _unguarded(self, branch: Statement, before: list[Statement]) -> list[Statement] | None:
        """A compiler turns `while (c)` into `if (c) do ... while (c)`. This turns it back."""
        if not branch.blocks[0]:
            branch.terms, branch.blocks = (opposite(branch.terms[0]),), branch.blocks[::-1]
        then, otherwise = branch.blocks
        at = next((k for k, statement in enumerate(then) if statement.kind != "assign"), None)
        if at is None or then[at].kind not in ("do-while", "while", "for"):
            return None
        start, loop = then[:at], then[at]
        opening = start + (loop.blocks[1] if loop.kind == "for" else [])
        test = _at_start(loop.terms[0], opening) if len(opening) <= _REACH else None
        guard, test = _at_start(branch.terms[0], before, True), test and _at_start(test, before, True)
        if not (guard and test and _same_test(guard, test)):
            return None
        inside = Counter(var for statement in statements(then) for var in _read_by(statement))
        is_harmless = all(x.target and inside[x.target] == self.reads[x.target] and _is_harmless(x) for x in opening)
        is_harmless &= not any(
            _touches(x, later.target) for k, later in enumerate(opening) if later.target for x in opening[:k]
        )
        is_free = is_harmless and not otherwise and loop is then[-1]
        if loop.kind == "do-while":
            loop.kind = "while"
            if is_free:
                before += start
                start = []
            self._count(loop, before if is_free else start)
            then[:at] = start
        return then if is_free else None

    def _branch(self, branch: Statement) -> list[Statement]:
        then, otherwise = branch.blocks
        if not otherwise and [x.kind for x in then] == ["if"] and not then[0].blocks[1]:
            both = Term("both", BOOL, (branch.terms[0], then[0].terms[0]))
            if len(_subterms(both)) <= MOST_SIZE + 6:
                branch.terms, branch.blocks = (both,), then[0].blocks
                return [branch]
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

    def _loop(self, loop: Statement, out: list[Statement]) -> None:
        body = loop.blocks[0]
        if body and _is_jump(body[-1], "continue"):
            body.pop()
        if body and (test := _exit_test(body[0])):
            loop.kind, loop.terms = "while", (opposite(test),)
            del body[0]
        elif body and (test := _exit_test(body[-1])) and not _continues(body):
            loop.kind, loop.terms = "do-while", (opposite(test),)
            body.pop()
            if (first := _at_start(loop.terms[0], out, True)) and _holds(first):
                loop.kind = "while"
        if loop.terms and loop.terms[0].op in MIRRORED:  # What changes goes on the left.
            fixed = [all(_is_outer(var, body) for var in _variables(side)) for side in loop.terms[0].args]
            if fixed == [True, False]:
                loop.terms = (Term(MIRRORED[loop.terms[0].op], BOOL, loop.terms[0].args[::-1]),)
        if loop.kind == "while" and not _continues(body):
            self._count(loop, out)
        out.append(loop)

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


def _loads(term: Term) -> bool:
    return any(each.reads and not each.var for each in _subterms(term))


def _is_harmless(assignment: Statement) -> bool:
    """Whether it may be done where it was not wanted."""
    parts = _subterms(assignment.terms[0])
    return not assignment.writes and not any(x.op in ("text", "call") or x.var is assignment.target for x in parts)


def _at_start(test: Term, before: list[Statement], in_part: bool = False) -> Term | None:
    """A test that follows some assignments, in terms of what came before them.

    With `in_part`, it goes back only as far as it can, and what is not a plain copy stands for itself.
    """
    if _loads(test):
        return None
    for statement in reversed(before[-_REACH:]):
        target = statement.target
        if statement.blocks or statement.writes or not target:
            return test if in_part else None
        if target in _variables(test):
            value = statement.terms[0]
            test = _replaced(test, target, Term("name", value.type, (), statement) if in_part and value.args else value)
    return None if _loads(test) or len(_subterms(test)) > _REACH else test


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
    read, loads = set(_read_by(moved)), _loads(moved.terms[0])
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


def _adds_to(var: Var, statement: Statement) -> bool:
    """Whether it adds something other than a constant to what the variable had."""
    value = statement.terms[0] if statement.kind == "assign" else None
    while (
        value
        and value.op in ("add", "fma")
        and all(arg.op not in ("constant", "name", "splat", "vector") for arg in value.args)
    ):
        if any(arg.var is var for arg in value.args[-1 if value.op == "fma" else 0 :]):
            return True
        value = value.args[-1 if value.op == "fma" else 0]
    return False


def _make_signed(loop: Statement, counter: Var) -> None:
    """A counter that goes up by one while it is below an int cannot overflow, and so can be one."""
    test, start, step = loop.terms[0], loop.blocks[1], loop.blocks[2][0].terms[0]
    is_own = counter.type == U32 and bool(start) and start[0].kind == "declare" and _is_outer(counter, loop.blocks[0])
    is_signed = test.op == "lt" and test.args[0].type == I32 and [x.var for x in test.args[0].args] == [counter]
    if not (is_own and is_signed and test.args[0].op == "bits" and step.op == "add" and step.args[1].value == 1):
        return
    counter.type, read = I32, Term("var", I32, (), counter)

    def retyped(term: Term) -> Term:
        if term.op == "bits" and term.type == I32 and term.args[0].var is counter:
            return read
        return Term("bits", U32, (read,)) if term.var is counter else term.with_args(map(retyped, term.args))

    for statement in statements([loop]):
        statement.terms = tuple(map(retyped, statement.terms))
    first = start[0].terms[0]
    start[0].terms = (Term("bits", I32, (first,)) if first.value is None else Term("constant", I32, (), first.value),)
    loop.blocks[2][0].terms = (Term("add", I32, (read, Term("constant", I32, (), 1))),)


def _name_counters(block: list[Statement], depth: int) -> None:
    for statement in block:
        counter = statement.blocks[2][0].target if statement.kind == "for" else None
        if counter and counter.type.width == 1 and not counter.type.is_float and not counter.is_output and depth < 3:
            counter.name = "ijk"[depth]
            _make_signed(statement, counter)
        for inner in statement.blocks:
            _name_counters(inner, depth + (statement.kind == "for"))
