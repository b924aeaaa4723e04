"""Defines and expands macros, in time proportional to the tokens that come out."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import dropwhile

from ilref.opencl import limits
from ilref.opencl.tokens import Fault, Report, Token, TooLarge, kind_of

_BLANK = "blank"  # The kind of a token without text, which keeps the blank before what expanded to nothing.


@dataclass(slots=True, frozen=True)
class Macro:
    parameters: tuple[str, ...] | None  # None for one without parentheses.
    variadic: bool
    body: list[Token]

    def takes_the_rest(self, name: str) -> bool:
        return self.variadic and self.parameters is not None and name == self.parameters[-1]


def read_definition(name: Token, rest: list[Token]) -> Macro:
    parameters, variadic = None, False
    if rest and rest[0].text == "(" and not rest[0].spaced:
        end = next((k for k, token in enumerate(rest) if token.text == ")"), 0)
        inside, rest = rest[1:end], rest[end + 1 :]
        if variadic := bool(inside) and inside[-1].text == "...":
            named = len(inside) > 1 and inside[-2].kind == "name"
            inside[-1:] = [] if named else [inside[-1].replaced("name", "__VA_ARGS__")]
        names, commas = inside[::2], inside[1::2]
        unpaired = not end or (inside and len(names) == len(commas))
        if unpaired or any(each.kind != "name" for each in names) or any(each.text != "," for each in commas):
            raise Fault(name, "c-preprocessor", f"the parameters of `{name.text}` must be names, with commas between")
        parameters = tuple(each.text for each in names)
    if rest and "##" in (rest[0].text, rest[-1].text):
        raise Fault(name, "c-preprocessor", "`##` needs something on each side")
    return Macro(parameters, variadic, _starting(rest, spaced=False))


class Macros:
    def __init__(self, defined: dict[str, Macro], report: Report) -> None:
        self.defined, self._report = dict(defined), report
        self._active: set[str] = set()
        self._spent = 0

    def spend(self, tokens: int, at: Token) -> None:
        self._spent += tokens
        if self._spent > limits.TOKENS:
            raise TooLarge(at, f"macros and includes make more than {limits.TOKENS:,} tokens")

    def expand(self, tokens: list[Token]) -> list[Token]:
        return [token for token in self._expanded(tokens) if token.kind != _BLANK]

    def _expanded(self, tokens: list[Token]) -> list[Token]:
        done: list[Token] = []
        pending: list[Token | str] = [*reversed(tokens)]  # A name marks where that macro's expansion ends.
        while pending:
            token = pending.pop()
            if isinstance(token, str):
                self._active.discard(token)
            elif token.kind != "name":
                done.append(token)
            elif token.text not in self.defined or token.finished:
                done.append(_place_macro(token) if token.text in ("__LINE__", "__FILE__") else token)
            elif token.text in self._active:
                done.append(token := token.replaced("name", token.text))
                token.finished = True
            elif (macro := self.defined[token.text]).parameters is not None and not self._opens(pending):
                done.append(token)
            else:
                try:
                    body = self._substituted(token, macro, self._arguments(token, macro, pending))
                except Fault as fault:
                    self._report.add(fault)
                    continue
                self._active.add(token.text)
                pending.append(token.text)
                pending += reversed(_in_place_of(token, body))
        return done

    def _opens(self, pending: list[Token | str]) -> bool:
        """Whether `(` comes next."""
        blank: list[Token] = []
        while pending:
            if isinstance(following := pending[-1], str):
                self._active.discard(following)
            elif following.text == "(":
                return True
            elif following.kind == _BLANK:
                blank = [following]
            else:
                break
            pending.pop()
        pending += blank
        return False

    def _arguments(self, use: Token, macro: Macro, pending: list[Token | str]) -> dict[str, list[Token]]:
        if macro.parameters is None:
            return {}
        pending.pop()
        given: list[list[Token]] = [[]]
        depth, wanted = 0, len(macro.parameters)
        while True:
            if not pending:
                raise Fault(use, "c-preprocessor", f"the arguments of `{use.text}` have no closing `)`")
            token = pending.pop()
            if isinstance(token, str):
                self._active.discard(token)
            elif token.text == ")" and not depth:
                break
            elif token.text == "," and not depth and not (macro.variadic and len(given) == wanted):
                given.append([])
            else:
                depth += (token.text == "(") - (token.text == ")")
                given[-1].append(token)
        self.spend(sum(map(len, given)) + len(given), use)
        given = [_trimmed(each) for each in given]
        if macro.variadic and len(given) == wanted - 1:
            given.append([])
        if len(given) != wanted and (wanted or given != [[]]):
            raise Fault(use, "c-preprocessor", f"`{use.text}` takes {wanted} arguments, not {len(given)}")
        return dict(zip(macro.parameters, given, strict=False))

    def _substituted(self, use: Token, macro: Macro, arguments: dict[str, list[Token]]) -> list[Token]:
        out: list[Token] = []
        expanded: dict[str, list[Token]] = {}
        body, pasting, left_is_empty = macro.body, False, False
        first = use  # Of the tokens that `#` and `##` make one piece of.
        for k, token in enumerate(body):
            if not pasting and token.text not in arguments and token.text not in ("#", "##"):
                self.spend(2, use)
                out.append(token.used_at(use))
                left_is_empty = False
                continue
            following = body[k + 1].text if k + 1 < len(body) else ""
            if token.text == "##":
                pasting = True
                continue
            is_quoted = k > 0 and body[k - 1].text == "#" and token.text in arguments
            first = first if pasting or is_quoted else token
            if token.text == "#" and following in arguments:
                continue
            if token.text not in arguments:
                piece = [token.used_at(use)]
            elif is_quoted:
                piece = [self._made(use, _quoted(arguments[token.text]))]
            elif pasting or following == "##":
                piece = arguments[token.text]
            else:
                if token.text not in expanded:
                    expanded[token.text] = self._expanded(arguments[token.text])
                piece = expanded[token.text]
            self.spend(len(piece) + 1, use)
            if pasting and out and out[-1].text == "," and macro.takes_the_rest(token.text):
                out[-1:] = [out[-1], *piece] if piece else []  # GNU's `, ## __VA_ARGS__`.
            elif pasting and piece and out and not left_is_empty:
                out[-1:] = [self._made(out[-1], out[-1].text + piece[0].text), *piece[1:]]
            elif piece or not pasting:
                out += _in_place_of(first, _starting(piece, spaced=False) if pasting or is_quoted else piece)
            pasting, left_is_empty = False, not piece and (left_is_empty or not pasting)
        return out

    def _made(self, at: Token, text: str) -> Token:
        if len(text) > limits.TOKEN_LENGTH:
            raise TooLarge(at, f"a macro makes a token of more than {limits.TOKEN_LENGTH:,} characters")
        self.spend(len(text) // 16, at)
        if (kind := kind_of(text)) is None:
            raise Fault(at, "c-preprocessor", f"`##` makes `{text:.40}`, which is not one token")
        return at.replaced(kind, text)


def _in_place_of(name: Token, tokens: list[Token]) -> list[Token]:
    """They keep the blank before it, which shows in what `#` makes of them."""
    return (_starting(tokens, spaced=True) or [name.replaced(_BLANK, "")]) if name.spaced else tokens


def _starting(tokens: list[Token], spaced: bool) -> list[Token]:
    if not tokens or tokens[0].spaced == spaced:
        return tokens
    first = tokens[0].replaced(tokens[0].kind, tokens[0].text)
    first.spaced, first.finished = spaced, tokens[0].finished
    return [first, *tokens[1:]]


def _trimmed(argument: list[Token]) -> list[Token]:
    while argument and argument[-1].kind == _BLANK:
        argument.pop()
    if argument and argument[0].kind == _BLANK:
        argument = list(dropwhile(lambda token: token.kind == _BLANK, argument))
    return _starting(argument, spaced=False)


def _quoted(tokens: list[Token]) -> str:
    if sum(len(token.text) for token in tokens) > limits.TOKEN_LENGTH:
        raise TooLarge(tokens[0], f"`#` makes a string of more than {limits.TOKEN_LENGTH:,} characters")
    text = ""
    for token in tokens:
        text += " " * (token.spaced and not text.endswith(" "))
        text += _escaped(token.text) if token.is_literal else token.text
    if kind_of(quoted := f'"{text.strip()}"') != "string":
        raise Fault(tokens[-1], "c-preprocessor", f"`#` makes `{quoted:.40}`, which is not a string")
    return quoted


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')


def _place_macro(token: Token) -> Token:
    if token.text == "__LINE__":
        return token.replaced("number", str(token.line))
    return token.replaced("string", '"' + _escaped(token.source.name or "kernel.cl") + '"')
