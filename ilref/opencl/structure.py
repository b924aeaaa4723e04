"""Turns `goto` into conditionals and loops, which are all that a mask stack can do.

A variable holds the number of the label that a work-item is on its way to, or 0. While it is set, statements are
skipped, loops that lack the label are left, and those that hold it are entered. A jump backwards goes round a new loop.
Labels are numbered in the order of the text, so those within a statement are a range.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ilref.opencl import tree
from ilref.opencl.tokens import Token
from ilref.opencl.types import INT, UINT


def structured(body: tree.Block) -> tree.Block:
    plain = _OnlyGoto().rewritten(body, None, None, None)
    wanted = Counter(each.name for each in _walk(plain) if isinstance(each, tree.Goto))
    if not any(isinstance(each, tree.Label) for each in _walk(plain)):
        return body
    labels = [each.name for each in _walk(plain) if isinstance(each, tree.Label) and each.name in wanted]
    jumps = _Jumps({name: number for number, name in enumerate(labels, 1)}, wanted, body.at)
    return tree.Block(body.at, [tree.Declare(body.at, jumps.variable), jumps.piece(plain).statement])


def _walk(root: tree.Statement, into_switches: bool = True) -> Iterator[tree.Statement]:
    pending = [root]
    while pending:
        yield (statement := pending.pop())
        match statement:
            case tree.Block():
                pending += reversed(statement.statements)
            case tree.If():
                pending += [statement.otherwise, statement.then] if statement.otherwise else [statement.then]
            case tree.Loop():
                pending.append(statement.body)
            case tree.Switch() if into_switches:
                pending.append(statement.body)


class _OnlyGoto:
    """Writes as `goto` each `switch` that IL's cannot express, and each jump that a new loop would capture."""

    def __init__(self) -> None:
        self._made = 0

    def _label(self, at: Token) -> tree.Label:
        self._made += 1
        return tree.Label(at, str(self._made))

    def rewritten(
        self,
        node: tree.Statement,
        leave: tree.Label | None,
        again: tree.Label | None,
        cases: dict[tree.Case, tree.Label] | None,
    ) -> tree.Statement:
        match node:
            case tree.Break() if leave:
                return tree.Goto(node.at, leave.name)
            case tree.Continue() if again:
                return tree.Goto(node.at, again.name)
            case tree.Case() if cases:
                return cases[node]
            case tree.Block():
                return tree.Block(node.at, [self.rewritten(each, leave, again, cases) for each in node.statements])
            case tree.If():
                otherwise = node.otherwise and self.rewritten(node.otherwise, leave, again, cases)
                return tree.If(node.at, node.condition, self.rewritten(node.then, leave, again, cases), otherwise)
            case tree.Loop():
                return self._loop(node, cases)
            case tree.Switch():
                return self._switch(node, again)
        return node

    def _loop(self, node: tree.Loop, cases: dict[tree.Case, tree.Label] | None) -> tree.Statement:
        if not any(isinstance(each, tree.Label) for each in _walk(node)):
            return replace(node, body=self.rewritten(node.body, None, None, cases))
        leave, again = self._label(node.at), self._label(node.at)
        body = tree.Block(node.at, [self.rewritten(node.body, leave, again, cases), again])
        return tree.Block(node.at, [replace(node, body=body, continued=False), leave])

    def _switch(self, node: tree.Switch, again: tree.Label | None) -> tree.Statement:
        at, own = node.at, [each for each in _walk(node.body, False) if isinstance(each, tree.Case)]
        jumps = (tree.Label, tree.Goto, tree.Continue) if again else (tree.Label, tree.Goto)
        at_top = sum(isinstance(each, tree.Case) for each in node.body.statements) == len(own)
        if at_top and node.value.type.size == 4 and not any(isinstance(each, jumps) for each in _walk(node)):
            parts = [self.rewritten(each, None, None, None) for each in node.body.statements]
            return tree.Switch(at, node.value, tree.Block(at, parts))
        leave, cases = self._label(at), {case: self._label(case.at) for case in own}
        selector = tree.Variable("", kind := node.value.type, at, initial=[(0, node.value)])
        statements: list[tree.Statement] = [tree.Declare(at, selector)]
        for case, label in cases.items():
            if case.value is not None:
                equal = tree.Binary(
                    INT, at, "==", tree.Name(kind, at, selector), tree.Constant(kind, at, (case.value,))
                )
                statements.append(tree.If(at, equal, tree.Goto(at, label.name)))
        default = next((label for case, label in cases.items() if case.value is None), leave)
        statements.append(tree.Goto(at, default.name))
        return tree.Block(at, [*statements, self.rewritten(node.body, leave, again, cases), leave])


class _Piece(NamedTuple):
    """A statement that a `goto` elsewhere may enter, on its way to one of `labels`."""

    statement: tree.Statement
    labels: tuple[int, ...]
    gotos: Counter[int]  # Its own, to labels that are still wanted outside it or lie outside it.

    @property
    def exits(self) -> set[int]:
        return self.gotos.keys() - self.labels


def _together(statement: tree.Statement, pieces: list[_Piece]) -> _Piece:
    gotos = Counter[int]()
    for piece in pieces:
        gotos.update(piece.gotos)
    return _Piece(statement, tuple(number for piece in pieces for number in piece.labels), gotos)


class _Jumps:
    def __init__(self, numbers: dict[str, int], gotos: Counter[str], at: Token) -> None:
        self._numbers, self._totals = numbers, {numbers[name]: count for name, count in gotos.items()}
        self.variable = tree.Variable("goto", UINT, at, writes=1, initial=[(0, tree.Constant(UINT, at, (0,)))])

    def _set(self, number: int, at: Token) -> tree.Statement:
        return tree.Evaluate(at, tree.Assign(UINT, at, self._name(at), tree.Constant(UINT, at, (number,))))

    def _name(self, at: Token) -> tree.Name:
        return tree.Name(UINT, at, self.variable)

    def _compared(self, operator: str, number: int, at: Token) -> tree.Expression:
        return tree.Binary(INT, at, operator, self._name(at), tree.Constant(UINT, at, (number,)))

    def _bound_for(self, labels: tuple[int, ...], at: Token) -> tree.Expression:
        if len(labels) == 1:
            return self._compared("==", labels[0], at)
        return tree.Logical(INT, at, "&&", [self._compared(">=", labels[0], at), self._compared("<=", labels[-1], at)])

    def _closed(self, piece: _Piece) -> _Piece:
        """Forgets each label whose every `goto` is within the piece."""
        done = {number for number in piece.labels if piece.gotos[number] == self._totals[number]}
        gotos = Counter({number: count for number, count in piece.gotos.items() if number not in done})
        return _Piece(piece.statement, tuple(number for number in piece.labels if number not in done), gotos)

    def piece(self, node: tree.Statement) -> _Piece:
        match node:
            case tree.Goto():
                return _Piece(self._set(self._numbers[node.name], node.at), (), Counter([self._numbers[node.name]]))
            case tree.Label() if number := self._numbers.get(node.name):
                return _Piece(self._set(0, node.at), (number,), Counter())
            case tree.Label():
                node = tree.Block(node.at, [])
            case tree.Block():
                return self._block([self.piece(each) for each in node.statements], node.at)
            case tree.If():
                return self._if(node)
            case tree.Loop():
                return self._loop(node)
            case tree.Switch():
                parts = [self.piece(each).statement for each in node.body.statements]
                node = tree.Switch(node.at, node.value, tree.Block(node.at, parts))
        return _Piece(node, (), Counter())

    def _block(self, pieces: list[_Piece], at: Token) -> _Piece:
        home = {number: k for k, piece in enumerate(pieces) for number in piece.labels}
        spans: list[tuple[int, int]] = []  # From a label to the last jump back to it, merged where they overlap.
        for k, piece in enumerate(pieces):
            if (first := min((home.get(number, k) for number in piece.exits), default=k)) < k:
                while spans and spans[-1][1] >= first:
                    first = min(first, spans.pop()[0])
                spans.append((first, k))
        for first, last in reversed(spans):
            run = pieces[first : last + 1]
            whole = _together(tree.Block(run[0].statement.at, []), run)
            pieces[first : last + 1] = [self._repeated(self._guarded(whole, run))]
        return self._guarded(self._closed(_together(tree.Block(at, []), pieces)), pieces)

    def _guarded(self, whole: _Piece, pieces: list[_Piece]) -> _Piece:
        """Puts the pieces in order, each behind a test wherever a jump may be under way."""
        statements: list[tree.Statement] = []
        pending, run = set(whole.labels), None  # `run` is guarded already, and nothing in it jumps.
        for piece in pieces:
            at = piece.statement.at
            pending.difference_update(piece.labels)
            if not pending:
                statements.append(piece.statement)
            elif piece.labels:
                guard = [self._compared("==", 0, at), self._bound_for(piece.labels, at)]
                statements.append(tree.If(at, tree.Logical(INT, at, "||", guard), piece.statement))
            elif run is None:
                run = [piece.statement]
                statements.append(tree.If(at, self._compared("==", 0, at), tree.Block(at, run), is_scope=False))
            else:
                run.append(piece.statement)
            pending |= piece.exits
            run = None if piece.gotos or piece.labels else run
        return whole._replace(statement=tree.Block(whole.statement.at, statements))

    def _repeated(self, piece: _Piece) -> _Piece:
        at = piece.statement.at
        loop = tree.Loop(at, self._bound_for(piece.labels, at), piece.statement, tests_first=False)
        return self._closed(piece._replace(statement=loop))

    def _if(self, node: tree.If) -> _Piece:
        at, condition = node.at, node.condition
        then, otherwise = self.piece(node.then), self.piece(node.otherwise or tree.Block(node.at, []))
        if then.labels or otherwise.labels:
            condition = tree.Logical(INT, at, "&&", [self._compared("==", 0, at), condition])
        if then.labels:
            condition = tree.Logical(INT, at, "||", [self._bound_for(then.labels, at), condition])
        statement = tree.If(at, condition, then.statement, node.otherwise and otherwise.statement)
        whole = _together(statement, [then, otherwise])
        return whole if (then.exits | otherwise.exits).isdisjoint(whole.labels) else self._repeated(whole)

    def _loop(self, node: tree.Loop) -> _Piece:
        at, body, condition = node.at, self.piece(node.body), node.condition
        statement = body.statement
        if body.exits:
            statement = tree.Block(at, [statement, tree.If(at, self._name(at), tree.Break(at))])
        if body.labels and condition and node.tests_first:
            condition = tree.Logical(INT, at, "||", [self._name(at), condition])
        loop = replace(node, condition=condition, body=statement, broken=node.broken or bool(body.exits))
        return body._replace(statement=replace(loop, counting=None) if body.labels or body.exits else loop)
