"""Finds IL in the string literals of C and C++, joined as the compiler and the program would join them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ilref.containers.packed import Origin, Packed
from ilref.embedded.holes import Holes, Values
from ilref.opencl.tokens import Token

# A kernel opens with its version, perhaps after comments.
OPENING = r"(?>(?:\s++|;[^\n]*+\n)*)il_[a-z]s(?![a-z])"
_OPENING = re.compile(OPENING, re.IGNORECASE)
_END = re.compile(r"^[ \t]*+end(main)?[ \t\r]*+(?:;|$)", re.IGNORECASE | re.MULTILINE)
_LINE_OF_LITERAL = re.compile(r"(?>(?:[^\\]++|\\[^n])+)(?:\\n)?|\\n")
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{1,2})|([0-7]{1,3})|(.))")
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r", "f": " ", "v": " "}
_INTEGER = re.compile(r"(-?)(0x[0-9a-f]{1,16}|0[0-7]{0,21}|[1-9][0-9]{0,19})[ul]{0,3}", re.IGNORECASE)
_FLOAT = re.compile(r"(-?(?:[0-9]++\.[0-9]*+|\.[0-9]++))f?", re.IGNORECASE)
_MANIPULATOR = re.compile(
    r"hex|dec|oct|fixed|scientific|(?:no)?show(?:point|base|pos)|set(?:w|fill|precision|base)\(.*"
)
_LONGEST_VALUE = 40  # Tokens, in an expression that is written into the text.


class _Piece(NamedTuple):
    text: str  # At most one line.
    at: Token
    expression: str = ""  # What the program would write here, if the text only holds its place.


def _character(escape: re.Match[str]) -> str:
    hexadecimal, octal, other = escape.groups()
    return _CONTROLS.get(other, other) if other else chr(int(hexadecimal, 16) if hexadecimal else int(octal, 8))


def _pieces(literal: Token) -> Iterator[_Piece]:
    written = literal.spelled if literal.spelled and literal.spelled.text == literal.text else None
    for line in _LINE_OF_LITERAL.finditer(literal.text, 1, len(literal.text) - 1):
        at = written or literal
        if at.source.text.startswith(literal.text, at.offset):
            at = replace(at, offset=at.offset + line.start())
        yield _Piece(_ESCAPE.sub(_character, line[0]), at)


def _origin(token: Token) -> Origin:
    return Origin(token.source.name, token.line, token.line_text)


class _Text:
    """The string that starts at a token, as far as it can be followed."""

    def __init__(self, tokens: Sequence[Token], start: int) -> None:
        self._tokens, self.at = tokens, start
        self.pieces: list[_Piece] = []
        self.receiver = _receiver(tokens[max(0, start - 20) : start])
        self.is_computed = start > 0 and tokens[start - 1].text in ("<<", "+=")  # Joined as the program runs.
        self._is_streamed = start > 0 and tokens[start - 1].text == "<<"
        self._has_usual_numbers = True  # Until something such as `std::hex` changes how they are written.
        self._take_strings()
        self._may_be_list = str(self).strip().count("\n") == 0

    def __str__(self) -> str:
        return "".join(piece.text for piece in self.pieces).partition("\0")[0]

    def _ahead(self, count: int) -> list[str]:
        return [token.text for token in self._tokens[self.at : self.at + count]]

    def _kind(self, ahead: int = 0) -> str:
        return self._tokens[self.at + ahead].kind if self.at + ahead < len(self._tokens) else ""

    def _take_strings(self) -> None:
        while self._kind() == "string":
            self.pieces += _pieces(self._tokens[self.at])
            self.at += 1

    def follow(self) -> None:
        """Through `<<`, `+`, macros that are not defined, a list of lines, and statements that add to the variable."""
        while True:
            if self._kind() in ("name", "string"):
                pass
            elif self._ahead(1) in (["<<"], ["+"]):
                self._is_streamed = self._ahead(1) == ["<<"]
                self.at, self.is_computed = self.at + 1, True
            elif self._has_ended():
                return
            elif self._ahead(3) in ([";", self.receiver, "<<"], [";", self.receiver, "+="]):
                self._is_streamed = self._ahead(3)[2] == "<<"
                self.at, self.is_computed = self.at + 3, True
            elif length := self._appending_call():
                self.at, self.is_computed, self._is_streamed = self.at + length, True, False
            elif self._may_be_list and self._ahead(1) == [","] and self._kind(1) == "string" and not self._opens():
                self.at += 1
                self.pieces += [] if self.pieces[-1].text.endswith("\n") else [_Piece("\n", self.pieces[-1].at)]
            else:
                return
            if self._kind() != "string" and not self._take_value():
                return
            self._take_strings()

    def _appending_call(self) -> int:
        """How many tokens lead from here into the next statement's `strcat` or `append`; 0 if it is neither."""
        for call in (["strcat", "(", self.receiver, ","], [self.receiver, ".", "append", "("]):
            for words in ([";", *call], [")", ";", *call]):
                if self._ahead(len(words)) == words:
                    return len(words)
        return 0

    def _opens(self) -> bool:
        return bool(_OPENING.match("".join(piece.text for piece in _pieces(self._tokens[self.at + 1]))))

    def _has_ended(self) -> bool:
        return _has_end("".join(piece.text for piece in self.pieces[-4:]))

    def _take_value(self) -> bool:
        """What is written between two strings: a line's end, a number, or something that only the program knows."""
        start, depth = self.at, 0
        # In a stream, `+` is part of the value.
        stops = ("<<", ";", ")", ",", "}", *([] if self._is_streamed else ["+"]))
        for token in self._tokens[start : start + _LONGEST_VALUE]:
            if not depth and (token.kind == "string" or token.text in stops):
                break
            depth += (token.text == "(") - (token.text == ")")
            self.at += 1
        written = "".join(token.text for token in self._tokens[start : self.at])
        plain = written.removeprefix("std::")
        if plain == "endl":
            self.pieces.append(_Piece("\n", self._tokens[start]))
        elif self.at == start + 1 and self._tokens[start].kind == "character":
            self.pieces += _pieces(self._tokens[start])
        elif self._is_streamed and _MANIPULATOR.fullmatch(plain):
            self._has_usual_numbers = False
        elif self._is_streamed and self._has_usual_numbers and (number := _streamed(written.strip("()"))):
            self.pieces.append(_Piece(number, self._tokens[start]))
        elif written:
            self.pieces.append(_Piece("%s", self._tokens[start], written))
        return bool(written)


def _streamed(constant: str) -> str:
    """A number as `<<` writes it, or nothing if this is not just a number."""
    if whole := _INTEGER.fullmatch(constant):
        sign, digits = whole.groups()
        return sign + str(int(digits, 8 if digits.isdigit() and digits.startswith("0") else 0))
    return f"{float(real[1]):g}" if (real := _FLOAT.fullmatch(constant)) else ""


def _has_end(text: str) -> bool:
    return any(not end[1] for end in _END.finditer(text))


def _receiver(before: Sequence[Token]) -> str:
    """The variable that a string is given to, or nothing."""
    if [token.text for token in before[-4:]][:2] in (["strcpy", "("], ["strcat", "("], ["sprintf", "("]):
        return before[-2].text
    depth = 0
    for token in reversed(before):
        depth += (token.text == "]") - (token.text == "[")
        if token.text in (";", "}", ","):
            break
        if token.kind == "name" and not depth and token.text not in ("string", "std", "append", "return"):
            return token.text
    return ""


def programs(tokens: Sequence[Token], value_of: Values) -> tuple[list[Packed], list[Origin]]:
    """The kernels, and the start of each that is only begun here, for the program writes the rest as it runs.

    A kernel may lack its `end`, but not if a later string has one: that is the rest of it.
    """
    found: list[Packed] = []
    fragments: list[Origin] = []
    unended, at = 0, 0  # How many of the last that were found have no `end`.
    while at < len(tokens):
        if tokens[at].kind != "string":
            at += 1
            continue
        text = _Text(tokens, at)
        if _OPENING.match(str(text)):
            text.follow()
            if _END.search(str(text)) or (not text.is_computed and len(str(text).split()) > 3):
                found.append(_packed(text, value_of))
                unended = 0 if _has_end(str(text)) else unended + 1
            else:
                fragments.append(_origin(tokens[at]))
        elif unended and "\n" in str(text) and _has_end(str(text)):
            fragments += [program.origins[0] for program in found[-unended:]]
            del found[-unended:]
            unended = 0
        at = text.at
    return found, fragments


def _lines(pieces: Sequence[_Piece]) -> Iterator[list[_Piece]]:
    line: list[_Piece] = []
    for piece in pieces:
        kept, zero, _ = piece.text.partition("\0")
        for part in re.findall(r"[^\n]*+\n|[^\n]++", kept):
            line.append(piece._replace(text=part))
            if part.endswith("\n"):
                yield line
                line = []
        if zero:
            break
    yield from [line] if line else []


def _packed(text: _Text, value_of: Values) -> Packed:
    source, origins, holes = [], [], Holes(value_of)
    for line in _lines(text.pieces):
        origins.append(_origin(next((piece for piece in line if piece.text.strip()), line[0]).at))
        written = "".join(piece.text for piece in line).rstrip("\r\n").replace("\r", " ")
        source.append(holes.filled(written, origins[-1], [piece.expression for piece in line if piece.expression]))
    return Packed(
        text.receiver, None, source="\n".join(source) + "\n", origins=tuple(origins), faults=tuple(holes.faults)
    )
