"""Types statements and the bodies of functions."""

from __future__ import annotations

from dataclasses import dataclass, field

from pycparser import c_ast

from ilref.opencl import limits, tree, types
from ilref.opencl.structure import structured
from ilref.opencl.tokens import Fault, Token
from ilref.opencl.tree import Expression, Statement
from ilref.opencl.typed.declarations import Declarations
from ilref.opencl.typed.numbers import fitted
from ilref.opencl.typed.operators import integer, promoted, wrong
from ilref.opencl.types import Type


@dataclass(slots=True)
class _Breakable:
    selector: Type | None = None  # None for a loop.
    cases: set[int | None] = field(default_factory=set)
    broken: bool = False
    continued: bool = False


class Statements(Declarations):
    def body(self, function: tree.Function, node: c_ast.Compound) -> tree.Block:
        self.function = function
        self._open: list[_Breakable] = []
        self._labels: set[str] = set()
        self._gotos: list[tree.Goto] = []
        self._has_switch = self._in_expression = False
        try:
            with self.scope():
                for parameter in function.parameters:
                    self.define(parameter.name or str(id(parameter)), parameter, parameter.at)
                block = self._block(node.block_items or [], node.coord)
        finally:
            self.function = None
        lost = [goto for goto in self._gotos if goto.name not in self._labels]
        for goto in lost:
            self.report.add(self.unknown(goto.name, goto.at, f"there is no label `{goto.name}`", list(self._labels)))
        return structured(block) if (self._labels or self._has_switch) and not lost else block

    def _block(self, nodes: list[c_ast.Node], at: Token) -> tree.Block:
        block, pending = tree.Block(at, []), nodes[::-1]
        while pending:
            node = pending.pop()
            try:
                if isinstance(node, c_ast.Label | c_ast.Case | c_ast.Default):
                    pending += [node.stmt] if isinstance(node, c_ast.Label) else node.stmts[::-1]
                    block.statements.append(self._label(node, node.coord))
                elif isinstance(node, c_ast.Decl | c_ast.Typedef):
                    block.statements += self.declaration(node, node.coord or at)
                else:
                    before = len(self.hidden)
                    block.statements.append(self._statement(node, node.coord or at))
                    for outer in dict.fromkeys(self.hidden[before:]) if pending else ():
                        block.statements += [tree.Reveal(node.coord or at, outer)] * (self.find(outer.name) is outer)
            except Fault as fault:
                self.report.add(fault)
            if self.in_library and not self._open and tree.returns(block):
                break  # What follows is for other types.
        return block

    def _inner(self, node: c_ast.Node, at: Token) -> tree.Block:
        with self.scope():
            return self._block(node.block_items or [] if isinstance(node, c_ast.Compound) else [node], node.coord or at)

    def _statement(self, node: c_ast.Node, at: Token) -> Statement:
        match node:
            case c_ast.Compound():
                return self._inner(node, at)
            case c_ast.EmptyStatement():
                return tree.Block(at, [])
            case c_ast.If():
                return self._if(node, at)
            case c_ast.For():
                with self.scope():
                    return self._for(node, at)
            case c_ast.While() | c_ast.DoWhile():
                body, loop = self._within(_Breakable(), node.stmt, at)
                first = isinstance(node, c_ast.While)
                return tree.Loop(at, self._condition(node.cond), body, None, first, loop.continued, loop.broken)
            case c_ast.Switch():
                return self._switch(node, at)
            case c_ast.Break() | c_ast.Continue() | c_ast.Goto() | c_ast.Return():
                return self._jump(node, at)
        return tree.Evaluate(at, self.value(node))

    def _condition(self, node: c_ast.Node) -> Expression:
        try:
            return self.operators.condition(self.value(node))
        except Fault as fault:
            self.report.add(fault)
            return integer(1, fault.at)

    def _if(self, node: c_ast.If, at: Token) -> Statement:
        condition = self._condition(node.cond)
        if self.in_library and isinstance(condition, tree.Constant):
            # The other branch may make no sense for this `gentype`.
            taken = node.iftrue if condition.values[0] else node.iffalse
            return self._inner(taken, at) if taken else tree.Block(at, [])
        then = self._inner(node.iftrue, at)
        if isinstance(node.iffalse, c_ast.If):
            return tree.If(at, condition, then, self._if(node.iffalse, node.iffalse.coord))
        return tree.If(at, condition, then, self._inner(node.iffalse, at) if node.iffalse else None)

    def _within(self, breakable: _Breakable, node: c_ast.Node, at: Token) -> tuple[tree.Block, _Breakable]:
        self._open.append(breakable)
        body = self._inner(node, at)
        return body, self._open.pop()

    def _for(self, node: c_ast.For, at: Token) -> Statement:
        first = node.init.decls if isinstance(node.init, c_ast.DeclList) else [node.init] if node.init else []
        block = self._block(first, at)
        counter, start = _counter(block)
        writes = counter.writes if counter else 0
        condition = self._condition(node.cond) if node.cond else None
        step, labels = self.value(node.next) if node.next else None, len(self._labels)
        body, inside = self._within(_Breakable(), node.stmt, at)
        loop = tree.Loop(at, condition, body, step, True, inside.continued, inside.broken)
        asked = self.attribute(at, "unroll", "opencl_unroll_hint")
        plain = not (inside.broken or inside.continued) and len(self._labels) == labels
        stepped = step.target.variable if isinstance(step, tree.Assign) and isinstance(step.target, tree.Name) else None
        if plain and counter and start and stepped is counter and counter.writes == writes + 1:
            most = None if asked is None else min([*asked, limits.UNROLLED_TRIPS])
            loop.counting = tree.Counting(counter, start, most)
        block.statements.append(loop)
        return block

    def _switch(self, node: c_ast.Switch, at: Token) -> Statement:
        value = self.value(node.cond)
        if value.type.kind not in ("integer", "bool"):
            raise wrong(value.at, f"`switch` needs an integer, and this is `{value.type}`")
        self._has_switch, kind = True, promoted(value.type)
        return tree.Switch(at, self.operators.converted(value, kind), self._within(_Breakable(kind), node.stmt, at)[0])

    def _label(self, node: c_ast.Node, at: Token) -> Statement:
        if self._in_expression:
            raise Fault(at, "c-restriction", "a label cannot stand inside an expression")
        if isinstance(node, c_ast.Label):
            if node.name in self._labels:
                raise Fault(at, "c-name", f"there is already a label `{node.name}`")
            self._labels.add(node.name)
            return tree.Label(at, node.name)
        switch = next((each for each in reversed(self._open) if each.selector), None)
        if switch is None or switch.selector is None:
            raise Fault(at, "c-syntax", f"this `{at.text}` is in no `switch`")
        value = None
        if isinstance(node, c_ast.Case):
            value = int(fitted(self.whole_number(node.expr, "a case"), switch.selector))
        if value in switch.cases:
            raise Fault(at, "c-name", "the `switch` already has this case")
        switch.cases.add(value)
        return tree.Case(at, value)

    def _jump(self, node: c_ast.Node, at: Token) -> Statement:
        assert self.function
        if self._in_expression and isinstance(node, c_ast.Goto | c_ast.Return):
            raise Fault(at, "c-restriction", "nothing can jump out of an expression")
        if isinstance(node, c_ast.Goto):
            self._gotos.append(tree.Goto(at, node.name))
            return self._gotos[-1]
        if isinstance(node, c_ast.Return):
            result, value = self.function.result, self.value(node.expr) if node.expr else None
            if (value is None or value.type is types.VOID) != (result is types.VOID):
                raise wrong(at, f"`{self.function.name}` returns `{result}`")
            if value and result is not types.VOID:
                value = self.operators.assigned(value, result, "`return`")
            return tree.Return(at, value)
        leaves = isinstance(node, c_ast.Break)
        target = next((each for each in reversed(self._open) if leaves or not each.selector), None)
        if target is None:
            raise Fault(at, "c-syntax", "this `break` is in no loop or `switch`" if leaves else "this is in no loop")
        target.broken, target.continued = target.broken or leaves, target.continued or not leaves
        return tree.Break(at) if leaves else tree.Continue(at)

    def unnamed_object(self, node: c_ast.CompoundLiteral | c_ast.Compound) -> Expression:
        at: Token = node.coord
        if isinstance(node, c_ast.CompoundLiteral):
            kind, initial = self.initial(self.declared_type(node.type, at).type, node.init, at)
            if not kind.size:
                raise wrong(at, f"a literal cannot be `{kind}`")
            if len(initial) == 1 and initial[0][1].type is kind and isinstance(initial[0][1], tree.Constant):
                return initial[0][1]
            variable = tree.Variable("", kind, at, initial=initial)
            return tree.Sequence(kind, at, [tree.Declare(at, variable)], tree.Name(kind, at, variable))
        if not self.function:
            raise Fault(at, "c-syntax", "statements belong in a function")
        outer, self._open, self._in_expression = (self._open, self._in_expression), [], True
        block = self._inner(node, at)
        self._open, self._in_expression = outer
        last: Expression = tree.Convert(types.VOID, at, integer(0, at))
        if block.statements and isinstance(final := block.statements[-1], tree.Evaluate):
            last = final.expression
            block.statements.pop()
        return tree.Sequence(last.type, at, [block], last)


def _counter(first: tree.Block) -> tuple[tree.Variable | None, Expression | None]:
    """The variable that the first part of a `for` sets, and its value."""
    match first.statements:
        case [tree.Declare(variable=tree.Variable(initial=[(0, start)]) as variable)]:
            return variable, start
        case [tree.Evaluate(expression=tree.Assign(target=tree.Name(variable=variable), value=start, current=None))]:
            return variable, start
    return None, None
