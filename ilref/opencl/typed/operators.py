"""C's conversions and operators on typed operands. Constants are folded as the tree is built."""

from __future__ import annotations

from collections.abc import Callable

from ilref.opencl import tree
from ilref.opencl.tokens import Fault, Token
from ilref.opencl.tree import Constant, Expression
from ilref.opencl.typed.numbers import calculated, decoded, encoded, fitted
from ilref.opencl.types import BOOL, DOUBLE, EVENT, FLOAT, INT, NULL, SAMPLER, UINT, VOID, Type

# Calls a function of the library, given its name, its arguments and the type of the result.
LibraryCall = Callable[[str, list[Expression], Type], Expression]
_ONLY_INTEGERS = ("%", "&", "|", "^", "<<", ">>")


def wrong(at: Token, message: str, suggestion: str = "") -> Fault:
    return Fault(at, "c-type", message, suggestion)


def integer(value: int, at: Token, kind: Type = INT) -> Constant:
    return Constant(kind, at, (fitted(value, kind.scalar),) * kind.width)


def is_null(node: Expression) -> bool:
    if not isinstance(node, Constant):
        return False
    if node.type.kind == "pointer":
        return node.type.element is VOID and node.values == (NULL,)
    return node.type.kind in ("integer", "bool") and node.values == (0,)


def promoted(kind: Type) -> Type:
    return INT if kind.kind in ("integer", "bool") and kind.size < 4 else kind


def common_type(a: Type, b: Type, at: Token) -> Type:
    """The usual arithmetic conversions."""
    if a is b:
        return promoted(a)
    if "vector" not in (a.kind, b.kind):
        return max(promoted(a), promoted(b), key=lambda kind: (kind.is_float, kind.size, not kind.signed))
    vector, other = (a, b) if a.kind == "vector" else (b, a)
    if other is not vector and (other.kind == "vector" or (other.is_float and not vector.is_float)):
        raise wrong(
            at, f"`{a}` and `{b}` do not mix", "vectors are never converted implicitly; use a `convert_` function"
        )
    return vector


class Operators:
    def __init__(self, library_call: LibraryCall) -> None:
        self._library_call = library_call

    def converted(self, node: Expression, to: Type) -> Expression:
        """A conversion that is known to be allowed."""
        have, at = node.type, node.at
        if have is to:
            return node
        if to.kind == "pointer" and is_null(node):
            return Constant(to, at, (NULL,))
        if to.kind == "vector" and have.kind != "vector":
            node = self.converted(node, to.element)
            node = self.unary("-", node, at, promote=False) if have is BOOL and to.is_integer else node
            return (
                Constant(to, at, node.values * to.count) if isinstance(node, Constant) else tree.Convert(to, at, node)
            )
        if to is BOOL:
            node = self.binary("!=", node, integer(0, at), at)
        elif have.kind == "pointer" and to.kind != "pointer":
            return self.converted(integer(0, at) if is_null(node) else tree.Convert(UINT, at, node), to)
        elif to.kind == "pointer" and have.kind != "pointer":
            node = self.converted(node, UINT)
        if isinstance(node, Constant) and to is not VOID:
            return Constant(to, at, tuple([fitted(value, to.scalar) for value in node.values]))
        if node.type.is_float != to.is_float and to is not VOID and 8 in (node.type.scalar.size, to.scalar.size):
            return self._library_call("__converted", [node], to)  # No chip before Tahiti has these.
        return tree.Convert(to, at, node)

    def assigned(self, node: Expression, to: Type, what: str) -> Expression:
        """The conversion that assignment, initialisation, passing and returning make."""
        have = node.type
        if have is to and to is not VOID:
            return node
        if have.kind == to.kind == "pointer" and have.space != to.space and not is_null(node):
            hint = "a pointer without an address space points at private memory"
            message = f"{what} needs a pointer to {to.space} memory, and this points at {have.space} memory"
            raise Fault(node.at, "c-address-space", message, hint * ("__private" in (to.space, have.space)))
        numbers = have.is_number and to.is_number and have.kind != "vector"
        pointers = to.kind == "pointer" and (have.kind == "pointer" or is_null(node))
        handles = to in (SAMPLER, EVENT) and have.kind == "integer" and isinstance(node, Constant)
        if not (numbers or pointers or handles or (to is BOOL and have.kind == "pointer")):
            hint = f"use `convert_{to}` or `as_{to}`" if have.kind == "vector" and have.width == to.width else ""
            raise wrong(node.at, f"{what} needs `{to}`, and this is `{have}`", hint)
        return self.converted(node, to)

    def cast(self, node: Expression, to: Type, at: Token) -> Expression:
        have = node.type
        if have.kind == to.kind == "pointer" and have.space != to.space and not is_null(node):
            raise Fault(at, "c-address-space", f"no cast turns a pointer to {have.space} memory into one to {to.space}")
        if to is VOID or {have.kind, to.kind} in ({"pointer", "integer"}, {"pointer", "bool"}):
            return self.converted(node, to)
        return self.assigned(node, to, "the cast")

    def reinterpreted(self, node: Expression, to: Type, at: Token) -> Expression:
        have = node.type
        if have.size != to.size or not all(x.is_number and x is not BOOL for x in (have, to)):
            raise wrong(at, f"`as_{to}` needs a number of {to.size} bytes, and this is `{have}`")
        if isinstance(node, Constant):
            values = decoded(encoded(node.values, have.scalar).ljust(to.size, b"\0"), to.scalar)[: to.width]
            if all(value == value for value in values):  # Python would not keep a NaN's bits.
                return Constant(to, at, values)
        return tree.Reinterpret(to, at, node)

    def condition(self, node: Expression) -> Expression:
        if node.type.kind not in ("integer", "bool", "float", "pointer"):
            hint = "use `any` or `all`" * (node.type.kind == "vector")
            raise wrong(node.at, f"a condition must be a scalar, and this is `{node.type}`", hint)
        if node.type.is_integer and node.type.size <= 4:
            return node
        return self.binary("!=", node, integer(0, node.at), node.at)

    def unary(self, symbol: str, node: Expression, at: Token, promote: bool = True) -> Expression:
        if symbol == "!" and (node.type.is_number or node.type.kind == "pointer"):
            return self.binary("==", node, integer(0, at), at)
        if not (node.type.is_integer if symbol == "~" else node.type.is_number):
            raise wrong(at, f"`{symbol}` does not apply to `{node.type}`")
        node = self.converted(node, promoted(node.type)) if promote else node
        if symbol == "+":
            return node if isinstance(node, Constant) else tree.Convert(node.type, at, node)
        if isinstance(node, Constant):
            values = (-value if symbol == "-" else ~int(value) for value in node.values)
            return Constant(node.type, at, tuple(fitted(value, node.type.scalar) for value in values))
        return tree.Unary(node.type, at, symbol, node)

    def binary(self, symbol: str, left: Expression, right: Expression, at: Token) -> Expression:
        a, b = left.type, right.type
        if symbol in ("&&", "||"):
            return self._logical(symbol, left, right, at)
        if "pointer" in (a.kind, b.kind):
            return self._on_pointers(symbol, left, right, at)
        if not (a.is_integer and b.is_integer if symbol in _ONLY_INTEGERS else a.is_number and b.is_number):
            raise wrong(at, f"`{symbol}` does not apply to `{a}` and `{b}`")
        if symbol in ("<<", ">>"):
            if b.width not in (1, a.width):
                raise wrong(at, f"`{a}` cannot be shifted by `{b}`")
            kind = promoted(a)
            return self._operation(symbol, self.converted(left, kind), self.converted(right, UINT.vector(a.width)), at)
        kind = common_type(a, b, at)
        return self._operation(symbol, self.converted(left, kind), self.converted(right, kind), at)

    def _operation(self, symbol: str, left: Expression, right: Expression, at: Token) -> Expression:
        kind = result = left.type
        if symbol in tree.COMPARISONS:
            result = kind.as_integer(True) if kind.kind == "vector" else INT
        if isinstance(left, Constant) and isinstance(right, Constant):
            sign, folded = -1 if symbol in tree.COMPARISONS and kind.kind == "vector" else 1, list[tree.Number]()
            for k, a in enumerate(left.values):
                if (value := calculated(symbol, a, right.values[k], kind.scalar)) is None:
                    break
                folded.append(sign * value)
            else:
                return Constant(result, at, tuple(folded))
        long = kind.is_integer and kind.scalar.size == 8
        if symbol in ("/", "%") and kind.scalar is not DOUBLE and (kind.signed or long or kind.scalar is FLOAT):
            return self._library_call("__quotient" if symbol == "/" else "__remainder", [left, right], kind)
        return tree.Binary(result, at, symbol, left, right)

    def _logical(self, symbol: str, left: Expression, right: Expression, at: Token) -> Expression:
        if "vector" in (left.type.kind, right.type.kind) and left.type.is_number and right.type.is_number:
            kind = common_type(left.type, right.type, at)
            masks = [self.binary("!=", self.converted(side, kind), integer(0, at), at) for side in (left, right)]
            return self.binary(symbol[0], masks[0], masks[1], at)
        left, right = self.condition(left), self.condition(right)
        if isinstance(left, Constant):
            settled = bool(left.values[0]) == (symbol == "||")
            return self.binary("!=", left if settled else right, integer(0, at), at)
        if isinstance(left, tree.Logical) and left.operator == symbol:
            left.operands.append(right)
            return left
        return tree.Logical(INT, at, symbol, [left, right])

    def _on_pointers(self, symbol: str, left: Expression, right: Expression, at: Token) -> Expression:
        if symbol == "+" and right.type.kind == "pointer":
            left, right = right, left
        kind = left.type if left.type.kind == "pointer" and not is_null(left) else right.type
        if symbol in tree.COMPARISONS or (symbol == "-" and right.type.kind == left.type.kind):
            kind = kind if kind.kind == "pointer" else left.type
            left, right = (self.assigned(side, kind, f"`{symbol}`") for side in (left, right))
            result = tree.Binary(INT, at, symbol, left, right)
            return self.binary("/", result, self._stride(kind, at), at) if symbol == "-" else result
        if symbol not in ("+", "-") or right.type.kind not in ("integer", "bool"):
            raise wrong(at, f"`{symbol}` does not apply to `{left.type}` and `{right.type}`")
        distance = self.binary("*", self.converted(right, INT), self._stride(left.type, at), at)
        return tree.Binary(left.type, at, symbol, left, distance)

    def _stride(self, pointer: Type, at: Token) -> Constant:
        if pointer.element is not VOID and not pointer.element.is_complete:
            raise wrong(at, f"the size of `{pointer.element}` is not known")
        return integer(pointer.element.size or 1, at)

    def choice(self, condition: Expression, chosen: Expression, otherwise: Expression, at: Token) -> Expression:
        a, b = chosen.type, otherwise.type
        if condition.type.kind == "vector" and a.is_number and b.is_number:
            kind = (a if a is b else common_type(a, b, at)).scalar.vector(condition.type.width)
            if (
                not condition.type.is_integer
                or kind.size != condition.type.size
                or {a.width, b.width} - {1, kind.width}
            ):
                raise wrong(at, f"`{condition.type}` cannot choose between `{a}` and `{b}`")
            if not (isinstance(condition, tree.Binary) and condition.operator in tree.COMPARISONS):
                condition = self.binary("<", self.converted(condition, kind.as_integer(True)), integer(0, at), at)
            return tree.Choice(kind, at, condition, self.converted(chosen, kind), self.converted(otherwise, kind))
        condition = self.condition(condition)
        if VOID in (a, b):
            chosen, otherwise = self.converted(chosen, VOID), self.converted(otherwise, VOID)
        else:
            kind = common_type(a, b, at) if a.is_number and b.is_number else b if is_null(chosen) and b.inner else a
            chosen, otherwise = (self.assigned(side, kind, "this side of `?:`") for side in (chosen, otherwise))
        if isinstance(condition, Constant):
            taken = chosen if condition.values[0] else otherwise
            return taken if isinstance(taken, Constant) else tree.Convert(taken.type, at, taken)
        return tree.Choice(chosen.type, at, condition, chosen, otherwise)
