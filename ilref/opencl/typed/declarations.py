"""Types declarations: variables with their initial values, typedefs, and the heads of functions."""

from __future__ import annotations

from dataclasses import dataclass

from pycparser import c_ast

from ilref.opencl import tree, types
from ilref.opencl.tokens import Fault, Token
from ilref.opencl.tree import Expression
from ilref.opencl.typed.expressions import Expressions
from ilref.opencl.typed.operators import integer, wrong
from ilref.opencl.typed.scopes import field_path
from ilref.opencl.types import CONSTANT, GLOBAL, LOCAL, PRIVATE, Qualified, Type

Initial = list[tuple[int, Expression]]


@dataclass(slots=True)
class _Cursor:
    """Which part of an aggregate the next value in a list goes to."""

    type: Type
    offset: int
    index: int = 0

    @property
    def full(self) -> bool:
        if self.type.kind == "array":
            return 0 < self.type.count <= self.index
        return self.index >= len(self.type.fields or ())

    def part(self) -> _Cursor:
        if self.type.kind == "array":
            return _Cursor(self.type.element, self.offset + self.index * self.type.element.size)
        field = (self.type.fields or [])[self.index]
        return _Cursor(field.type, self.offset + field.offset)

    def advance(self) -> None:
        self.index = len(self.type.fields or ()) if self.type.kind == "union" else self.index + 1


class Declarations(Expressions):
    function: tree.Function | None = None

    def declaration(self, node: c_ast.Decl | c_ast.Typedef, at: Token) -> list[tree.Statement]:
        try:
            if isinstance(node, c_ast.Typedef):
                self._typedef(node, at)
            elif isinstance(node.type, c_ast.FuncDecl):
                self.function_head(node)
            elif node.name:
                return [tree.Declare(at, self._variable(node, at))]
            else:
                self.declared_type(node, at)
        except Fault:
            self.parsed.doubtful.add(node.name)
            raise
        return []

    def _typedef(self, node: c_ast.Typedef, at: Token) -> None:
        declared = self.declared_type(node, at)
        kind = declared.type
        if width := self.attribute(at, "ext_vector_type"):
            if kind not in types.NUMBERS or width[0] not in types.WIDTHS:
                raise wrong(at, f"there is no vector of {width[0]} `{kind}`")
            declared = declared._replace(type=kind.vector(width[0]))
        if kind.name.endswith("{...}"):
            kind.name = node.name
        self.define(node.name, declared._replace(align=max(declared.align, self.alignment(at))), at)

    def _variable(self, node: c_ast.Decl, at: Token) -> tree.Variable:
        kind, space, const, align = self.declared_type(node, at)
        # AMD's compiler took a lasting `const` to be __constant, and its samples rely on that.
        lasting = not self.function or "static" in node.storage
        space = space or (CONSTANT if lasting and (const or kind is types.SAMPLER) else PRIVATE)
        variable = tree.Variable(node.name, kind, at, space, const or space == CONSTANT, max(align, self.alignment(at)))
        earlier = self.scopes[0].get(node.name) if "extern" in node.storage or not self.function else None
        if isinstance(earlier, tree.Variable) and (earlier.undefined or not node.init):
            variable = self.scopes[-1][node.name] = earlier
        outer = None if self.in_library else self.find(node.name)
        if isinstance(outer, tree.Variable) and outer.space != CONSTANT:
            self.hidden.append(outer)
        self.define(node.name, variable, at)
        self._check_space(variable, node)
        if node.init:
            variable.type, variable.initial = self.initial(kind, node.init, at)
        variable.undefined = "extern" in node.storage and variable.initial is None
        if not (variable.type.is_complete or variable.undefined) or kind.kind in ("image", "half"):
            raise wrong(at, f"a variable cannot be `{kind}`")
        if space == CONSTANT and variable.initial is None and not variable.undefined:
            raise Fault(at, "c-address-space", "a __constant variable needs an initial value")
        for _, value in variable.initial or () if space == CONSTANT else ():
            if not _is_static(value):
                raise wrong(value.at, "the value of a __constant variable must be known when it is compiled")
        return variable

    def _check_space(self, variable: tree.Variable, node: c_ast.Decl) -> None:
        at, space = variable.at, variable.space
        if space != CONSTANT and (not self.function or {"static", "extern"} & set(node.storage)):
            where = "that is static or extern" if self.function else "outside a function"
            raise Fault(at, "c-address-space", f"a variable {where} must be __constant")
        if space == GLOBAL:
            raise Fault(at, "c-address-space", "a variable cannot be __global", "pass a pointer to the kernel")
        if space == LOCAL and self.function and not self.function.is_kernel:
            raise Fault(at, "c-address-space", "only a kernel can declare a __local variable")
        if space == LOCAL and node.init:
            raise Fault(at, "c-address-space", "a __local variable cannot have an initial value")

    def initial(self, kind: Type, node: c_ast.Node, at: Token) -> tuple[Type, Initial]:
        """The type comes back with its length, if that was left to the list."""
        found: Initial = []
        length = self._initialise(_Cursor(kind, 0), node, found)
        kind = self.array_of(kind.element, length, at) if kind.kind == "array" and not kind.count else kind
        if beyond := [value for offset, value in found if offset + value.type.size > kind.size]:
            raise wrong(beyond[0].at, f"`{kind}` has no room for this value")
        return kind, found

    def _initialise(self, whole: _Cursor, node: c_ast.Node, found: Initial) -> int:
        kind = whole.type
        if not isinstance(node, c_ast.InitList):
            return self._set(whole, self.expression(node), found)
        if kind.is_aggregate and not (len(node.exprs) == 1 and _is_text(kind, node.exprs[0])):
            return self._list(whole, node.exprs, found)
        if kind.kind == "vector" and node.exprs:
            parts = [self.value(each) for each in node.exprs]
            parts += [integer(0, parts[0].at)] * (kind.count - sum(part.type.width for part in parts))
            found.append((whole.offset, self.composed(kind, parts, parts[0].at)))
            return 1
        if len(node.exprs) > 1:
            raise wrong(_place(node), f"`{kind}` takes one value, not {len(node.exprs)}")
        return self._initialise(whole, node.exprs[0], found) if node.exprs else 1

    def _set(self, part: _Cursor, value: Expression, found: Initial) -> int:
        if part.type.kind == "array" and isinstance(value, tree.Name) and not value.variable.name:
            letters = (value.variable.initial or [])[: part.type.count or None]
            found += [(part.offset + k, self.operators.assigned(x, part.type.element, "this")) for k, x in letters]
            return len(letters)
        found.append((part.offset, self.operators.assigned(self.read(value), part.type, "the initial value")))
        return 1

    def _list(self, whole: _Cursor, nodes: list[c_ast.Node], found: Initial) -> int:
        path, length = [whole], 0  # Grows where braces are left out.
        for node in nodes:
            if isinstance(node, c_ast.NamedInitializer):
                path, node = self._designated(whole, node.name), node.expr
            while path[-1].full and len(path) > 1:
                path.pop()
                path[-1].advance()
            if whole.full:
                raise wrong(_place(node), f"there are too many values for `{whole.type}`")
            length = max(length, whole.index + 1)
            if isinstance(node, c_ast.InitList):
                self._initialise(path[-1].part(), node, found)
            else:
                value = self.expression(node)
                while (part := path[-1].part()).type.is_aggregate and part.type.size and part.type is not value.type:
                    if _is_text(part.type, node):
                        break
                    path.append(part)
                self._set(part, value, found)
            path[-1].advance()
        return length

    def _designated(self, whole: _Cursor, designators: list[c_ast.Node]) -> list[_Cursor]:
        path: list[_Cursor] = []
        for node in designators:
            kind = path[-1].part().type if path else whole.type
            if isinstance(node, c_ast.ID):
                indexes = field_path(kind, node.name)
            else:
                index = self.whole_number(node.expr, "an index")
                indexes = [index] * (kind.kind == "array" and 0 <= index < (kind.count or index + 1))
            if not indexes:
                raise wrong(node.coord, f"`{kind}` has no such part")
            for index in indexes:
                path.append(path[-1].part() if path else whole)
                path[-1].index = index
        return path

    def function_head(self, node: c_ast.Decl) -> tuple[tree.Function, list[tree.Variable]]:
        """Gives the parameters as this declaration names them."""
        at: Token = node.coord
        result, parameters = self.signature(node)
        function = tree.Function(node.name, result, parameters, at)
        if isinstance(earlier := self.scopes[0].setdefault(node.name, function), tree.Function):
            function = earlier
        kinds = [[each.type for each in listed] for listed in (parameters, function.parameters)]
        if earlier is not function or function.result is not result or len(kinds[0]) != len(kinds[1]):
            raise Fault(at, "c-name", f"`{node.name}` was declared differently before")
        if any(
            a is not b and (a.inner, a.space, a.kind) != (b.inner, b.space, "pointer")
            for a, b in zip(*kinds, strict=True)
        ):
            raise Fault(at, "c-name", f"`{node.name}` was declared with other parameters before")
        if size := self.attribute(at, "reqd_work_group_size"):
            if len(size) != 3 or min(size) < 1 or size[0] * size[1] * size[2] > 1024:
                raise wrong(at, "`reqd_work_group_size` takes three sizes, for up to 1,024 work-items")
            function.group_size = tuple(size)
        if "__kernel" in node.funcspec:
            function.is_kernel = True
            self._check_kernel(function, parameters)
        return function, parameters

    def signature(self, node: c_ast.Decl) -> tuple[Type, list[tree.Variable]]:
        at: Token = node.coord
        result = self.declared_type(node.type.type, at).type
        if result.kind in ("array", "half"):
            raise wrong(at, f"a function cannot return `{result}`")
        parameters = [self._parameter(each, each.coord or at) for each in (node.type.args or ())]
        if len(parameters) == 1 and parameters[0].type is types.VOID and not parameters[0].name:
            return result, []
        for each in parameters:
            if not each.type.is_complete or each.type.scalar is types.HALF:
                raise wrong(each.at, f"a parameter cannot be `{each.type}`")
        return result, parameters

    def _parameter(self, node: c_ast.Node, at: Token) -> tree.Variable:
        if isinstance(node, c_ast.EllipsisParam):
            raise Fault(at, "c-restriction", "OpenCL C has no functions with a varying number of arguments")
        if isinstance(node, c_ast.ID):
            raise Fault(at, "c-syntax", f"the parameter `{node.name}` has no type")
        declared = self.declared_type(node, at)
        if declared.type.kind == "array":
            declared = Qualified(declared.type.element.pointer(declared.space or PRIVATE, declared.const))
        if declared.space not in ("", PRIVATE) and declared.type.kind not in ("image", "sampler"):
            raise Fault(
                at, "c-address-space", f"a parameter is private; only what it points at can be {declared.space}"
            )
        written = "__write_only" in node.quals
        return tree.Variable(node.name or "", declared.type, at, const=declared.const, writable_image=written)

    def _check_kernel(self, function: tree.Function, parameters: list[tree.Variable]) -> None:
        if function.result is not types.VOID:
            self.report.add(wrong(function.at, "a kernel must return `void`"))
        for each in parameters:
            if each.type.space == PRIVATE:
                message = f"the argument `{each.name}` must point at __global, __local or __constant memory"
                self.report.add(Fault(each.at, "c-address-space", message))
            elif each.type.kind in ("bool", "event"):
                self.report.add(Fault(each.at, "c-restriction", f"a kernel's argument cannot be `{each.type}`"))


def _place(node: c_ast.Node) -> Token:
    while node.coord is None:
        node = node.exprs[0] if isinstance(node, c_ast.InitList) else node.expr
    at: Token = node.coord
    return at


def _is_text(kind: Type, node: c_ast.Node) -> bool:
    is_string = isinstance(node, c_ast.Constant) and node.type == "string"
    return is_string and kind.kind == "array" and kind.element in (types.CHAR, types.UCHAR)


def _is_static(node: Expression) -> bool:
    match node:
        case tree.Convert() | tree.Reinterpret():
            return (node.type.is_float == node.operand.type.is_float and _is_static(node.operand)) or isinstance(
                node.operand, tree.Constant
            )
        case tree.Binary():
            return node.type.kind == "pointer" and _is_static(node.left) and _is_static(node.right)
        case tree.Compose():
            return all(map(_is_static, node.parts))
        case tree.Address(operand=target):
            while isinstance(target, tree.Member):
                target = target.base
            if isinstance(target, tree.Dereference):
                return _is_static(target.pointer)
            return isinstance(target, tree.Name) and target.variable.space == CONSTANT
    return isinstance(node, tree.Constant)
