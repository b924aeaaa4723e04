"""Teaches pycparser OpenCL C: its qualifiers, vector literals and attributes, and to go on after an error.

A node's `coord` is the token that it starts at.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import lru_cache
from itertools import pairwise
from types import SimpleNamespace
from typing import NamedTuple, NoReturn

from pycparser import c_ast, c_lexer, c_parser

from ilref.opencl.tokens import Fault, Report, Token, TooLarge

_QUALIFIERS = ("global", "local", "constant", "private", "read_only", "write_only", "read_write")
# Each extra word, as a token of pycparser's that may stand in the same places, and its one spelling.
_WORDS = {
    **{prefix + word: ("VOLATILE", f"__{word}") for word in _QUALIFIERS for prefix in ("", "__")},
    **dict.fromkeys(("kernel", "__kernel"), ("INLINE", "__kernel")),
    **dict.fromkeys(("__inline", "__inline__"), ("INLINE", "inline")),
    **dict.fromkeys(("__restrict", "__restrict__"), ("RESTRICT", "restrict")),
    **dict.fromkeys(("__const", "__const__"), ("CONST", "const")),
    **dict.fromkeys(("__typeof", "__typeof__"), ("TYPEOF", "typeof")),
    **dict.fromkeys(("__alignof", "__alignof__"), ("_ALIGNOF", "_Alignof")),
    "__volatile__": ("VOLATILE", "volatile"),
    "vec_step": ("SIZEOF", "vec_step"),
    "offsetof": ("ID", "offsetof"),
}
_LITERALS = {"number": "CHAR_CONST", "character": "CHAR_CONST", "string": "STRING_LITERAL"}
_SPELLINGS = {"SEMI": "`;`", "COLON": "`:`", "EQUALS": "`=`", "WHILE": "`while`", "ID": "a name", "COMMA": "`,`"}
_SPELLINGS |= {"LPAREN": "`(`", "RPAREN": "`)`", "RBRACKET": "`]`", "LBRACE": "`{`", "RBRACE": "`}`"}
_BINARY = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_RANKS = {symbol: rank for rank, symbols in enumerate(_BINARY) for symbol in symbols.split()}
_ENDS = frozenset(",;)]}")
_POSTFIXES = frozenset(("[", "(", ".", "->", "++", "--"))
_FARTHEST_PEEK = 8
# A lexer of the parser's own would refer back to it, and leave the whole file for Python's collector to free.
_NO_LEXER = SimpleNamespace(filename="", token=None)
_ANNOTATIONS = frozenset(("__attribute__", "__attribute", "_Pragma"))
_EVALUATED = ("aligned", "pack", "reqd_work_group_size", "ext_vector_type", "unroll", "opencl_unroll_hint")


class Attribute(NamedTuple):
    name: str
    arguments: list[c_ast.Node]


class Parsed(NamedTuple):
    declarations: list[c_ast.Node]
    attributes: dict[Token, list[Attribute]]  # By the place of the declarator, structure or loop that has them.
    doubtful: set[str]  # Names in what could not be parsed, which may have been declared there.


@lru_cache(maxsize=4096)
def _terminal(text: str) -> tuple[str, str]:
    if text in _WORDS or not text.isascii() or "#" in text:
        return _WORDS.get(text, ("STRAY" if "#" in text else "ID", text))
    lexer = c_lexer.CLexer(error_func=lambda *_: None)
    lexer.input(text)
    return lexer.token().type, text


def _terminal_of(token: Token) -> tuple[str, str]:
    if token.kind in ("name", "mark"):
        return _terminal(token.text)
    return "STRAY" if token.is_wide else _LITERALS.get(token.kind, "STRAY"), token.text


class Parser(c_parser.CParser):  # type: ignore[misc]
    """`vectors` names the types that have literals, and `types` all that the language defines."""

    def __init__(self, tokens: list[Token], types: Collection[str], vectors: Collection[str], report: Report) -> None:
        super().__init__(lexer=lambda **_: _NO_LEXER)
        self._report, self._vectors = report, set(vectors)
        self._scope_stack = [dict.fromkeys(types, True), {}]
        self._ever_types = set(types)  # No other name need be looked up.
        self._places: list[Token] = []
        self._found: dict[int, list[Attribute]] = {}  # By the position of the token that follows.
        self._leading: list[Attribute] = []
        self._parsed = Parsed([], {}, set())
        self._reread = 0
        self._last = tokens[-1:]
        self._load(tokens)

    def file(self) -> Parsed:
        while self._peek() is not None:
            self._parsed.declarations.extend(self._recovering(self._parse_external_declaration))
        return self._parsed

    def expression(self) -> c_ast.Node:
        node = self._parse_expression()
        if self._peek() is not None:
            self._parse_error("before")
        return node

    def _load(self, tokens: list[Token]) -> None:
        places, known, end = self._places, dict[str, tuple[str, str]](), -1
        for k, token in enumerate(tokens):
            if k <= end:
                continue
            if token.text in _ANNOTATIONS:
                end = _closing(tokens, k + 1)
                self._annotate(token, tokens[k + 2 : end])
            else:
                token.type, token.value = known.get(token.text) or known.setdefault(token.text, _terminal_of(token))
                places.append(token)
        self._terminals = [*places, *[None] * _FARTHEST_PEEK]
        self._texts, self._position = [token.text for token in places] + [""] * _FARTHEST_PEEK, 0

    def _annotate(self, word: Token, inside: list[Token]) -> None:
        found = self._found.setdefault(len(self._places), [])
        if word.text == "_Pragma" and inside and inside[0].text.startswith('"unroll'):
            found.append(self._attribute("unroll", inside[1:]))
        k = 1
        while word.text != "_Pragma" and k < len(inside):
            end = _closing(inside, k + 1)
            found.append(self._attribute(inside[k].text.strip("_"), inside[k + 2 : end]))
            k = end + 2

    def _attribute(self, name: str, tokens: list[Token]) -> Attribute:
        if name not in _EVALUATED or not tokens:
            return Attribute(name, [])
        try:
            node = Parser(tokens, self._scope_stack[0], self._vectors, self._report).expression()
        except Fault as fault:
            self._report.add(fault)
            return Attribute("", [])
        return Attribute(name, node.exprs if isinstance(node, c_ast.ExprList) else [node])

    # Places and errors.

    def _tok_coord(self, tok: Token) -> Token:
        return tok

    def _parse_error(self, msg: str, coord: object = None) -> NoReturn:
        at, position = self._peek(), self._mark()
        if at is None:
            raise Fault(self._last[0], "c-syntax", "the text ends too early", "is a `}`, `)` or `;` missing?")
        before = self._places[position - 1]
        if at.is_wide:
            raise Fault(at, "c-syntax", "OpenCL C has no wide characters", "remove what stands before the quote")
        if word := self._keyword_as_name():
            message = f"`{word.text}` is a keyword of OpenCL C, and cannot be a name"
            raise Fault(word, "c-syntax", message, "rename it")
        if at.type == "STRAY":
            quoted = at.text[0] in "\"'"
            raise Fault(at, "c-syntax", "this quote is never closed" if quoted else f"{at.text!r} is not part of C")
        two_names = position and before.kind == "name" and _terminal(before.text)[0] == "ID" == at.type
        if two_names and before.row == at.row and not self._is_type_in_scope(before.text):
            raise Fault(before, "c-syntax", f"there is no type `{before.text}`")
        if at.type == "ID" == self._peek_type(2) and before.text in ("(", ",", "{", "const"):
            raise Fault(at, "c-syntax", f"there is no type `{at.text}`")
        if msg == "expected `;`" and position:
            raise Fault(before, "c-syntax", f"expected `;` after `{before.text}`")
        if msg.startswith(("before", "Invalid")):
            msg = (
                "expected an expression" if msg == "Invalid expression" else "this declaration or statement breaks off"
            )
        if msg.startswith(("expected", "this")):
            raise Fault(at, "c-syntax", f"{msg} before `{at.text}`")
        raise Fault(coord if isinstance(coord, Token) else at, "c-syntax", msg[0].lower() + msg[1:])

    def _keyword_as_name(self) -> Token | None:
        """A word that plain C leaves free, beside an error, and followed by what can only follow a name."""
        near = self._places[max(self._position - 1, 0) : self._position + 3]
        for word, following in pairwise(near):
            if word.text in (*_QUALIFIERS, "kernel") and following.kind == "mark" and following.text != "*":
                return word
        return None

    def _expect(self, token_type: str) -> Token:
        if (found := self._peek()) is None or found.type != token_type:
            self._parse_error(f"expected {_SPELLINGS.get(token_type, 'something else')}")
        self._position += 1
        return found

    def _reset(self, mark: int) -> None:
        """pycparser reads the type of a compound literal twice, and so that of one within it four times."""
        self._reread += max(0, self._mark() - mark)
        if self._reread > 10_000 + 8 * len(self._places):
            raise TooLarge(self._places[mark], "types are nested too deeply here")
        self._position = mark

    def _parse_block_item(self) -> list[c_ast.Node]:
        return self._recovering(super()._parse_block_item)

    def _recovering(self, parse: Callable[[], c_ast.Node | list[c_ast.Node]]) -> list[c_ast.Node]:
        start, scopes = self._mark(), len(self._scope_stack)
        try:
            nodes = parse()
            return nodes if isinstance(nodes, list) else [nodes]
        except Fault as fault:
            self._report.add(fault)
        except (AssertionError, AttributeError, TypeError, IndexError):
            # pycparser trusts some declarators that are not C.
            self._report.add(Fault(self._places[start], "c-syntax", "cannot read this declaration"))
        del self._scope_stack[scopes:]
        failed = min(self._mark(), len(self._places))
        self._reset(end := self._end_of_statement(start, failed))
        self._parsed.doubtful.update(token.text for token in self._places[start:end])
        return []

    def _end_of_statement(self, start: int, failed: int) -> int:
        braces = brackets = 0
        for k in range(start, len(self._places)):
            text = self._places[k].text
            if text == "}" and not braces:
                return max(k, start + 1)
            braces += (text == "{") - (text == "}")
            brackets += (text == "(") - (text == ")")
            in_header = brackets > 0 and self._places[start].text == "for"
            ends = k >= failed and not braces and (text == "}" or (text == ";" and not in_header))
            if ends and (k + 1 == len(self._places) or self._places[k + 1].text != "else"):
                return k + 1
        return len(self._places)

    # Short cuts. pycparser reads each token through three layers, for a lexer that we do not use.

    def _mark(self) -> int:
        return self._position

    def _peek(self, k: int = 1) -> Token | None:
        found = self._terminals[self._position + k - 1]
        if found is not None and found.value in self._ever_types and found is not self._typedef_checked_token:
            self._classify_identifier(found)
        return found

    def _add_typedef_name(self, name: str, coord: Token) -> None:
        self._ever_types.add(name)
        super()._add_typedef_name(name, coord)

    def _advance(self) -> Token:
        found = self._peek() or self._parse_error("At end of input")
        self._position += 1
        return found

    # It also takes a dozen calls to get down to a name, a number or a bracket, which most operands are.

    def _parse_assignment_expression(self) -> c_ast.Node:
        node = self._parse_conditional_expression()
        if self._texts[self._position] in _ENDS or not self._is_assignment_op():
            return node
        return c_ast.Assignment(self._advance().value, node, self._parse_assignment_expression(), node.coord)

    def _parse_conditional_expression(self) -> c_ast.Node:
        node = self._parse_binary_expression()
        if self._texts[self._position] != "?":
            return node
        self._position += 1
        return c_ast.TernaryOp(node, self._closed_by("COLON"), self._parse_conditional_expression(), node.coord)

    def _parse_binary_expression(self, least_rank: int = 0) -> c_ast.Node:
        node = self._parse_cast_expression()
        while (rank := _RANKS.get(symbol := self._texts[self._position], -1)) >= least_rank:
            self._position += 1
            node = c_ast.BinaryOp(symbol, node, self._parse_binary_expression(rank + 1), node.coord)
        return node

    def _parse_cast_expression(self) -> c_ast.Node:
        token = self._peek() or self._parse_error("At end of input")
        if token.type in ("ID", "CHAR_CONST"):
            self._position += 1
            node = c_ast.ID(token.value, token) if token.type == "ID" else c_ast.Constant("char", token.value, token)
        elif token.type == "LPAREN" and (first := self._peek(2)) and self._starts_expression(first):
            self._position += 1
            node = self._closed_by("RPAREN")
        else:
            return super()._parse_cast_expression()
        while self._texts[self._position] in _POSTFIXES:
            node = self._with_postfix(node, self._advance().value)
        return node

    def _with_postfix(self, node: c_ast.Node, symbol: str) -> c_ast.Node:
        if symbol == "[":
            return c_ast.ArrayRef(node, self._closed_by("RBRACKET"), node.coord)
        if symbol == "(":
            arguments = None if self._peek_type() == "RPAREN" else self._parse_argument_expression_list()
            self._expect("RPAREN")
            return c_ast.FuncCall(node, arguments, node.coord)
        if symbol in ("++", "--"):
            return c_ast.UnaryOp("p" + symbol, node, node.coord)
        if (member := self._advance()).type not in ("ID", "TYPEID"):
            self._parse_error("Invalid struct reference")
        return c_ast.StructRef(node, symbol, c_ast.ID(member.value, member), node.coord)

    def _closed_by(self, token_type: str) -> c_ast.Node:
        node = self._parse_expression()
        self._expect(token_type)
        return node

    # Vector literals, which become a cast of a list.

    def _at_vector_literal(self) -> bool:
        k, places = self._position, self._places
        if k + 5 >= len(places) or places[k].text != "(":
            return False
        skipped = places[k + 1].text == "const"
        # In `(float4)(float)x` a second cast follows.
        return (
            places[k + 1 + skipped].text in self._vectors
            and places[k + 2 + skipped].text + places[k + 3 + skipped].text == ")("
            and not self._starts_declaration(self._peek(5 + skipped))
        )

    def _try_parse_paren_type_name(self) -> object:
        may_be_type = self._peek_type() == "LPAREN" and self._peek(2) and self._starts_declaration(self._peek(2))
        return super()._try_parse_paren_type_name() if may_be_type and not self._at_vector_literal() else None

    def _parse_primary_expression(self) -> c_ast.Node:
        if not self._at_vector_literal():
            return super()._parse_primary_expression()
        at, vector = self._advance(), self._parse_type_name()
        self._expect("RPAREN")
        self._expect("LPAREN")
        parts = self._parse_argument_expression_list().exprs
        self._expect("RPAREN")
        return c_ast.Cast(vector, c_ast.InitList(parts, at), at)

    def _build_declarations(self, spec: object, decls: object, typedef_namespace: bool = False) -> list[c_ast.Node]:
        nodes: list[c_ast.Node] = super()._build_declarations(spec, decls, typedef_namespace)
        for node in nodes:
            if isinstance(node, c_ast.Typedef) and isinstance(node.type.type, c_ast.IdentifierType):
                made = any(each.name == "ext_vector_type" for each in self._parsed.attributes.get(node.coord, ()))
                if made or node.type.type.names[0] in self._vectors:
                    self._vectors.add(node.name)
        return nodes

    # Attributes.

    def _taken(self, *positions: int) -> list[Attribute]:
        return [attribute for position in positions for attribute in self._found.pop(position, ())]

    def _give(self, node: c_ast.Node, attributes: list[Attribute]) -> c_ast.Node:
        if attributes:
            self._parsed.attributes.setdefault(node.coord, []).extend(attributes)
        return node

    def _parse_specifiers(self, *, allow_storage_and_function: bool) -> object:
        start = self._mark()
        specifiers = super()._parse_specifiers(allow_storage_and_function=allow_storage_and_function)
        self._leading = self._taken(*range(start, self._mark() + 1)) if self._found else []
        return specifiers

    def _parse_declarator_kind(self, kind: str, allow_paren: bool) -> c_ast.Node:
        leading, node = self._leading, super()._parse_declarator_kind(kind, allow_paren)
        self._leading, named = leading, node
        while not isinstance(named, c_ast.TypeDecl):
            named = named.type
        node.coord = named.coord
        return self._give(node, leading + self._taken(self._mark()))

    def _parse_struct_or_union_specifier(self) -> c_ast.Node:
        start, node = self._mark(), super()._parse_struct_or_union_specifier()
        return node if node.decls is None else self._give(node, self._taken(start + 1, self._mark()))

    def _parse_iteration_statement(self) -> c_ast.Node:
        attributes = self._taken(self._mark())
        return self._give(super()._parse_iteration_statement(), attributes)


def _closing(tokens: list[Token], start: int) -> int:
    """Where the bracket at `start` closes, or the position before if there is none."""
    depth = 0
    for k in range(start, len(tokens)):
        depth += (tokens[k].text == "(") - (tokens[k].text == ")")
        if depth <= 0:
            return k if k > start else start - 1
    if start < len(tokens):
        raise Fault(tokens[start], "c-syntax", "this bracket is never closed")
    return start - 1
