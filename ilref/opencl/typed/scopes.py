"""Names and what they stand for, and the types that declarators spell."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from pycparser import c_ast

from ilref.opencl import limits, tree, types
from ilref.opencl.parse import Parsed
from ilref.opencl.tokens import Fault, Report, Token
from ilref.opencl.typed.operators import integer, wrong
from ilref.opencl.types import Field, Qualified, Type, round_up

Meaning = tree.Variable | tree.Function | tree.Constant | Qualified
_KEYWORD_TYPES = {
    "_Bool": types.BOOL,
    **{name: types.NAMED[name] for name in ("void", "char", "short", "long", "float", "double")},
    **{"": types.INT, "long long": types.LONG},
}
_LARGEST_ALIGNMENT = 128  # That of `long16`.


class Scopes(ABC):
    """The first layer of the typer. A tag is kept under "tag NAME"."""

    in_library = False

    def __init__(self, parsed: Parsed, report: Report) -> None:
        self.parsed, self.report = parsed, report
        self.scopes: list[dict[str, Meaning]] = [{}]
        self.hidden: list[tree.Variable] = []  # Those of a function that another has hidden, in order.
        self._defined: dict[c_ast.Node, Type] = {}  # `struct {...} a, b;` holds one node twice.

    @abstractmethod
    def expression(self, node: c_ast.Node) -> tree.Expression:
        """As written: an array is still an array, and an object has not been read."""

    @abstractmethod
    def value(self, node: c_ast.Node) -> tree.Expression: ...

    @contextmanager
    def scope(self) -> Iterator[None]:
        self.scopes.append({})
        try:
            yield
        finally:
            self.scopes.pop()

    def find(self, name: str) -> Meaning | None:
        for scope in reversed(self.scopes):
            if name in scope:
                return scope[name]
        return None

    def define(self, name: str, meaning: Meaning, at: Token) -> None:
        if self.scopes[-1].setdefault(name, meaning) != meaning:
            raise Fault(at, "c-name", f"`{name}` is already defined here")

    def type_named(self, name: str) -> Qualified | None:
        found = self.find(name)
        return found if isinstance(found, Qualified) else Qualified(types.NAMED[name]) if name in types.NAMED else None

    def whole_number(self, node: c_ast.Node, what: str) -> int:
        found = self.value(node)
        if not isinstance(found, tree.Constant) or found.type.kind not in ("integer", "bool"):
            raise wrong(found.at, f"{what} must be a constant integer")
        return int(found.values[0])

    def attribute(self, at: Token, *names: str) -> list[int] | None:
        for found in self.parsed.attributes.get(at, ()):
            if found.name in names:
                return [self.whole_number(argument, f"the argument of `{found.name}`") for argument in found.arguments]
        return None

    def alignment(self, at: Token) -> int:
        asked = self.attribute(at, "aligned")
        align = 1 if asked is None else asked[0] if asked else _LARGEST_ALIGNMENT
        if not 0 < align <= 4096 or align & align - 1:
            raise wrong(at, "an alignment must be a power of two, up to 4096")
        return align

    def declared_type(self, node: c_ast.Node, at: Token) -> Qualified:
        match node:
            case c_ast.Typename() | c_ast.Decl() | c_ast.Typedef():
                return self.declared_type(node.type, node.coord or at)
            case c_ast.TypeDecl():
                return _qualified(self.declared_type(node.type, at), node.quals or (), at)
            case c_ast.PtrDecl():
                target = self.declared_type(node.type, at)
                space = target.space or (types.ANY_SPACE if self.in_library else types.PRIVATE)
                return _qualified(Qualified(target.type.pointer(space, target.const)), node.quals, at)
            case c_ast.ArrayDecl():
                element = self.declared_type(node.type, at)
                count = self.whole_number(node.dim, "the length of an array") if node.dim else 0
                return element._replace(type=self.array_of(element.type, count, at))
            case c_ast.IdentifierType():
                return self._named(node.names, node.coord or at)
            case c_ast.Struct() | c_ast.Union():
                return Qualified(self._defined.get(node) or self._record(node))
            case c_ast.Enum():
                return Qualified(self._defined.get(node) or self._enumeration(node))
            case c_ast.TypeOf() if isinstance(node.expr, c_ast.Typename):
                return self.declared_type(node.expr, at)
            case c_ast.TypeOf():
                return Qualified(self.expression(node.expr).type)
            case c_ast.FuncDecl():
                raise Fault(at, "c-restriction", "OpenCL C has no pointers to functions")
        raise Fault(at, "c-restriction", "OpenCL C has no such type")

    def array_of(self, element: Type, count: int, at: Token) -> Type:
        if not element.size or element.kind in ("image", "sampler"):
            raise wrong(at, f"an array cannot hold `{element}`")
        if not 0 <= count * element.size <= limits.TYPE_BYTES:
            raise wrong(at, f"an array cannot have {count:,} elements of `{element}`")
        return element.array(count)

    def _named(self, words: list[str], at: Token) -> Qualified:
        if len(words) == 1 and (found := self.type_named(words[0])):
            return found
        if len(words) == 1 and words[0] in self.parsed.doubtful and words[0] not in ("signed", "unsigned"):
            raise Fault(at, "c-name")
        kind = _KEYWORD_TYPES.get(" ".join(word for word in words if word not in ("int", "signed", "unsigned")))
        if kind is None or (len(words) > 1 and kind.kind != "integer") or {"signed", "unsigned"} <= set(words):
            raise wrong(at, f"there is no type `{' '.join(words)}`")
        return Qualified(kind.as_integer(False) if "unsigned" in words else kind)

    def _enumeration(self, node: c_ast.Enum) -> Type:
        self._defined[node], following = types.INT, 0
        for member in node.values.enumerators if node.values else ():
            value = self.whole_number(member.value, "an enumerator") if member.value else following
            self.define(
                member.name, integer(value, member.coord, types.INT if value < 2**31 else types.UINT), member.coord
            )
            following = value + 1
        return types.INT

    def _record(self, node: c_ast.Struct | c_ast.Union) -> Type:
        kind, tag = type(node).__name__.lower(), f"tag {node.name}"
        found = None if not node.name else self.find(tag) if node.decls is None else self.scopes[-1].get(tag)
        record = found.type if isinstance(found, Qualified) else Type(kind, f"{kind} {node.name or '{...}'}")
        if record.kind != kind or (node.decls is not None and record.fields is not None):
            raise Fault(node.coord, "c-name", f"`{record}` is already defined")
        if node.name and not found:
            self.scopes[-1][tag] = Qualified(record)
        if node.decls is not None:
            self._defined[node] = record
            self._lay_out(record, node)
        return record

    def _lay_out(self, record: Type, node: c_ast.Struct | c_ast.Union) -> None:
        fields: list[Field] = []
        names: set[str] = set()
        size, align = 0, self.alignment(node.coord)
        for member in node.decls:
            at = member.coord or node.coord
            try:
                kind, _, const, asked = self._member_type(member, names, at)
            except Fault as fault:
                self.report.add(fault)
                self.parsed.doubtful.add(getattr(member, "name", ""))
                continue
            packed = self.attribute(node.coord, "packed") is not None or self.attribute(at, "packed") is not None
            own = max(1 if packed else max(kind.align, asked), self.alignment(at))
            own = max(1, min([own, *(self.attribute(node.coord, "pack") or ())]))
            offset = round_up(size, own) if record.kind == "struct" else 0
            fields.append(Field(member.name or "", kind, offset, const))
            size, align = max(size, offset + kind.size), max(align, own)
        if size > limits.TYPE_BYTES:
            raise wrong(node.coord, f"`{record}` has more than {limits.TYPE_BYTES:,} bytes")
        record.fields, record.size, record.align = fields, round_up(size, align), align

    def _member_type(self, member: c_ast.Node, names: set[str], at: Token) -> Qualified:
        if not isinstance(member, c_ast.Decl) or member.bitsize:
            raise Fault(at, "c-restriction", "OpenCL C has no bit-fields", "use shifts and masks")
        declared = self.declared_type(member, at)
        kind = declared.type
        if declared.space:
            raise Fault(at, "c-address-space", "a member lies where its structure does, and takes no address space")
        if not (kind.is_complete or kind.kind == "array") or kind.kind in ("image", "sampler"):
            raise wrong(at, f"a member cannot be `{kind}`")
        if member.name in names or not (member.name or kind.fields is not None):
            raise Fault(at, "c-name", "each member needs a name of its own")
        names.update([member.name] if member.name else ())
        return declared


def _qualified(declared: Qualified, words: list[str] | tuple[()], at: Token) -> Qualified:
    for word in words:
        if word in types.SPACES and declared.space not in ("", word):
            raise Fault(at, "c-address-space", f"this cannot be both {declared.space} and {word}")
        if word in types.SPACES or word == "const":
            declared = declared._replace(const=True) if word == "const" else declared._replace(space=word)
    return declared


def field_path(record: Type, name: str) -> list[int]:
    """Which field has this name, through any anonymous ones. Empty if none has."""
    for k, field in enumerate(record.fields or ()):
        if field.name == name:
            return [k]
        if not field.name and (inner := field_path(field.type, name)):
            return [k, *inner]
    return []
