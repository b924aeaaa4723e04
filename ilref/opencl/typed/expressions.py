"""Types expressions."""

from __future__ import annotations

import re
from abc import abstractmethod
from difflib import get_close_matches

from pycparser import c_ast

from ilref.opencl import tree, types
from ilref.opencl.parse import Parsed
from ilref.opencl.tokens import Fault, Report, Token
from ilref.opencl.tree import Constant, Expression
from ilref.opencl.typed.numbers import characters, literal
from ilref.opencl.typed.operators import LibraryCall, Operators, integer, wrong
from ilref.opencl.typed.scopes import Scopes, field_path
from ilref.opencl.types import Qualified, Type


def storage(node: Expression) -> Qualified | None:
    """The address space of an object, and whether it is const. None for what is only a value."""
    match node:
        case tree.Name(variable=variable):
            return Qualified(node.type, variable.space, variable.const)
        case tree.Dereference(pointer=pointer):
            return Qualified(node.type, pointer.type.space, pointer.type.const)
        case tree.Member() | tree.Swizzle() | tree.Lane() if found := storage(node.base):
            return Qualified(node.type, found.space, found.const or (isinstance(node, tree.Member) and node.const))
        case tree.Sequence(first=[tree.Declare()]):
            return storage(node.last)
    return None


def _variable_of(node: Expression) -> tree.Variable | None:
    while isinstance(node, (tree.Member, tree.Swizzle, tree.Lane, tree.Sequence)):
        node = node.last if isinstance(node, tree.Sequence) else node.base
    return node.variable if isinstance(node, tree.Name) else None


def _alignment(node: Expression) -> int:
    """Less than the type's own inside a packed structure."""
    if isinstance(node, tree.Member):
        return min(_alignment(node.base), node.offset & -node.offset or 4096)
    return node.align if isinstance(node, tree.Dereference) else node.type.align


class Expressions(Scopes):
    def __init__(self, parsed: Parsed, report: Report, library_call: LibraryCall, unsuffixed: Type) -> None:
        super().__init__(parsed, report)
        self.operators, self._unsuffixed = Operators(library_call), unsuffixed
        self.least_integer = 4

    @abstractmethod
    def call(self, name: str, nodes: list[c_ast.Node], at: Token) -> Expression: ...

    @abstractmethod
    def unnamed_object(self, node: c_ast.CompoundLiteral | c_ast.Compound) -> Expression: ...

    def value(self, node: c_ast.Node) -> Expression:
        return self.read(self.expression(node))

    def read(self, node: Expression) -> Expression:
        kind = node.type
        if kind.kind == "array":
            return self._address(node if storage(node) else self.held(node), kind.element)
        if kind.scalar is types.HALF:
            raise Fault(node.at, "c-restriction", "`half` is only for storage", "use `vload_half` and `vstore_half`")
        if kind.kind in ("struct", "union") and not kind.is_complete:
            raise wrong(node.at, f"`{kind}` is not defined yet")
        if isinstance(node, tree.Name) and node.variable.const and not kind.is_aggregate:
            match node.variable.initial:
                case [(0, Constant() as initial)] if initial.type is kind:
                    return Constant(kind, node.at, initial.values)
        return node

    def held(self, node: Expression) -> Expression:
        """Gives a value a place in memory."""
        variable = tree.Variable("", node.type, node.at, initial=[(0, node)])
        return tree.Sequence(
            node.type, node.at, [tree.Declare(node.at, variable)], tree.Name(node.type, node.at, variable)
        )

    def expression(self, node: c_ast.Node) -> Expression:
        at: Token = node.coord
        if (form := type(node)) is c_ast.ID:  # Most nodes are of these three, and `match` is slower.
            return self._name(node.name, at)
        if form is c_ast.BinaryOp:
            return self._chain(node)
        if form is c_ast.Constant and node.type != "string":
            return literal(node.value, at, self._unsuffixed, self.least_integer)
        match node:
            case c_ast.Constant():
                return self._string(characters(node.value) + b"\0", at)
            case c_ast.Assignment():
                return self._assignment(self.expression(node.lvalue), node.op[:-1], self.value(node.rvalue), at)
            case c_ast.ArrayRef():
                return self._subscript(self.expression(node.name), self.value(node.subscript), at)
            case c_ast.StructRef():
                base = self._dereference(self.value(node.name), at) if node.type == "->" else self.expression(node.name)
                return self._member(base, node.field.name, node.field.coord)
            case c_ast.FuncCall() if isinstance(node.name, c_ast.ID):
                return self.call(node.name.name, node.args.exprs if node.args else [], at)
            case c_ast.UnaryOp():
                return self._unary(node.op, node.expr, at)
            case c_ast.Cast():
                return self._cast(self.declared_type(node.to_type, at).type, node.expr, at)
            case c_ast.TernaryOp():
                condition, chosen = self.value(node.cond), self.value(node.iftrue)
                return self.operators.choice(condition, chosen, self.value(node.iffalse), at)
            case c_ast.ExprList():
                *first, last = map(self.value, node.exprs)
                return tree.Sequence(last.type, at, [tree.Evaluate(each.at, each) for each in first], last)
            case c_ast.CompoundLiteral() | c_ast.Compound():
                return self.unnamed_object(node)
        raise Fault(at, "c-restriction", "OpenCL C has no such expression")

    def _chain(self, node: c_ast.Node) -> Expression:
        """A long sum leans to the left, and needs no recursion."""
        links = []
        while isinstance(node, c_ast.BinaryOp):
            links.append(node)
            node = node.left
        result = self.value(node)
        for link in reversed(links):
            result = self.operators.binary(link.op, result, self.value(link.right), link.coord)
        return result

    def _name(self, name: str, at: Token) -> Expression:
        match self.find(name):
            case tree.Variable() as variable:
                return tree.Name(variable.type, at, variable)
            case Constant() as constant:
                return Constant(constant.type, at, constant.values)
            case tree.Function():
                raise Fault(at, "c-restriction", f"`{name}` can only be called: OpenCL C has no pointers to functions")
        if name in ("true", "false"):
            return integer(name == "true", at, types.BOOL)
        raise self.unknown(name, at, f"`{name}` is not declared", [])

    def unknown(self, name: str, at: Token, message: str, others: list[str]) -> Fault:
        if name in self.parsed.doubtful:
            return Fault(at, "c-name")
        known = [each for scope in reversed(self.scopes) for each in scope if len(each) < 60][:2000]
        close = get_close_matches(name[:60], known + others, 1, 0.7)
        return Fault(at, "c-name", message, f"did you mean `{close[0]}`?" if close else "")

    def _string(self, data: bytes, at: Token) -> Expression:
        initial: list[tuple[int, Expression]] = [(k, integer(byte, at, types.CHAR)) for k, byte in enumerate(data)]
        variable = tree.Variable("", types.CHAR.array(len(data)), at, types.CONSTANT, True, initial=initial)
        return tree.Name(variable.type, at, variable)

    def _unary(self, symbol: str, operand: c_ast.Node, at: Token) -> Expression:
        if symbol in ("sizeof", "vec_step", "_Alignof"):
            named = isinstance(operand, c_ast.Typename)
            kind = self.declared_type(operand, at).type if named else self.expression(operand).type
            if not kind.is_complete:
                raise wrong(at, f"the size of `{kind}` is not known")
            step = 4 if kind.width == 3 else kind.width
            number = {"sizeof": kind.size, "vec_step": step, "_Alignof": kind.align}[symbol]
            return integer(number, at, types.INT if symbol == "vec_step" else types.UINT)
        if symbol == "&":
            target = self.expression(operand)
            return self._address(target, target.type)
        if symbol == "*":
            return self._dereference(self.value(operand), at)
        if symbol.endswith(("++", "--")):
            step_node = self._assignment(self.expression(operand), symbol[-1], integer(1, at), at)
            step_node.gives_old = symbol[0] == "p"
            return step_node
        return self.operators.unary(symbol, self.value(operand), at)

    def _address(self, node: Expression, points_at: Type) -> Expression:
        place = storage(node)
        if place is None or isinstance(node, tree.Swizzle | tree.Lane) or node.type.kind in ("image", "sampler"):
            raise wrong(node.at, "this has no address")
        if variable := _variable_of(node):
            variable.addressed = True
        return tree.Address(points_at.pointer(place.space, place.const), node.at, node)

    def _dereference(self, pointer: Expression, at: Token) -> tree.Dereference:
        if pointer.type.kind != "pointer" or pointer.type.element is types.VOID:
            raise wrong(at, f"`{pointer.type}` does not point at anything that can be read or written")
        base = pointer.left if isinstance(pointer, tree.Binary) else pointer
        kind = pointer.type.element
        align = min(kind.align, _alignment(base.operand)) if isinstance(base, tree.Address) else kind.align
        return tree.Dereference(kind, at, pointer, align)

    def _subscript(self, base: Expression, index: Expression, at: Token) -> Expression:
        if base.type.kind == "vector" and index.type.kind in ("integer", "bool"):
            return tree.Lane(base.type.element, at, base, self.operators.converted(index, types.INT))
        base = self.read(base)
        if "pointer" not in (base.type.kind, index.type.kind):
            raise wrong(at, f"`{base.type}` cannot be indexed")
        if not {base.type.kind, index.type.kind} & {"integer", "bool"}:
            raise wrong(index.at, f"an index must be an integer, and this is `{index.type}`")
        return self._dereference(self.operators.binary("+", base, index, at), at)

    def _member(self, base: Expression, name: str, at: Token) -> Expression:
        if base.type.kind == "vector":
            lanes = _lanes(base.type, name, at)
            kind = base.type.element.vector(len(lanes))
            if isinstance(base, Constant):
                return Constant(kind, base.at, tuple((*base.values, base.values[0])[lane] for lane in lanes))
            return tree.Swizzle(kind, base.at, base, lanes)
        if not (path := field_path(base.type, name)):
            hint = "a pointer takes `->`" * (base.type.kind == "pointer")
            raise Fault(
                at, "c-name", f"`{base.type}` has no member `{name}`" * (name not in self.parsed.doubtful), hint
            )
        base = base if storage(base) else self.held(base)
        for k in path:
            field = (base.type.fields or [])[k]
            base = tree.Member(field.type, base.at, base, field.offset, field.const)
        return base

    def _assignment(self, target: Expression, symbol: str, value: Expression, at: Token) -> tree.Assign:
        place, kind = storage(target), target.type
        if place is None or kind.kind in ("array", "image", "sampler"):
            raise wrong(at, "this cannot be assigned to")
        if place.space == types.CONSTANT:
            raise Fault(at, "c-address-space", "this is in __constant memory, which a kernel cannot write")
        if place.const:
            raise wrong(at, "this is `const`, so it cannot be assigned to")
        if isinstance(target, tree.Swizzle) and len(set(target.lanes)) < len(target.lanes):
            raise wrong(at, "an element is assigned to twice")
        if variable := _variable_of(self.read(target)):
            variable.writes += 1
        current = tree.Current(kind, at) if symbol else None
        if current:
            value = self.operators.binary(symbol, current, value, at)
        return tree.Assign(kind, at, target, self.operators.assigned(value, kind, "the assignment"), current)

    def _cast(self, to: Type, operand: c_ast.Node, at: Token) -> Expression:
        parts = [self.value(each) for each in (operand.exprs if isinstance(operand, c_ast.InitList) else [operand])]
        if len(parts) > 1:
            return self.composed(to, parts, at)
        have = parts[0].type
        if self.in_library and have.width == to.width > 1:
            return self.operators.converted(parts[0], to)
        if to.space == types.ANY_SPACE:
            to = to.element.pointer(have.space, to.const)
        result = self.operators.cast(parts[0], to, at)
        return tree.Convert(to, at, result) if storage(result) else result

    def composed(self, to: Type, parts: list[Expression], at: Token) -> Expression:
        count = sum(part.type.width for part in parts)
        if to.kind != "vector" or not to.is_number or count != to.count:
            raise wrong(at, f"`{to}` cannot be made of {count} elements")
        parts = [self.operators.assigned(part, to.element.vector(part.type.width), f"`{to}`") for part in parts]
        constants = [part for part in parts if isinstance(part, Constant)]
        if len(constants) == len(parts):
            return Constant(to, at, tuple(value for part in constants for value in part.values))
        return tree.Compose(to, at, parts)


def _lanes(vector: Type, name: str, at: Token) -> tuple[int, ...]:
    """`.hi` and `.odd` of three elements take in a fourth, which is undefined."""
    whole = range(4 if vector.count == 3 else vector.count)
    halves = {"lo": whole[: len(whole) // 2], "hi": whole[len(whole) // 2 :], "even": whole[::2], "odd": whole[1::2]}
    if name in halves:
        return tuple(halves[name])
    lanes: list[int] = []
    if re.fullmatch(r"[sS][0-9a-fA-F]+", name):
        lanes = [int(digit, 16) for digit in name[1:]]
    elif re.fullmatch(r"[xyzw]+|[rgba]+", name):
        lanes = ["xyzwrgba".index(letter) % 4 for letter in name]
    if len(lanes) not in (1, *types.WIDTHS) or max(lanes) >= vector.count:
        raise Fault(at, "c-name", f"`{vector}` has no elements `.{name}`")
    return tuple(lanes)
