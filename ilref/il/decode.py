"""Reads a token stream into canonical text."""

import re
import struct
from functools import cache, lru_cache
from typing import NamedTuple

from ilref.errors import Error, error
from ilref.il import grammar, limits, tokens
from ilref.il.grammar import CLIENTS, SCALES, STAGES, Form, Suffix
from ilref.il.printer import operand_text, script_lines, statement_text
from ilref.il.script import Client, Line, Version
from ilref.il.syntax import Index, Operand, Statement, SuffixValue
from ilref.ir.attributes import LANES
from ilref.spec.store import records
from ilref.text import decoded

_LONGER = tokens.EXTENDED | tokens.SECOND_DIMENSION | tokens.HAS_IMMEDIATE | 3 << tokens.ADDRESSING_SHIFT
_CONTROL = re.compile(r"[\0-\x08\n-\x1f\x7f-\x9f]")


def decode(data: bytes, keep_bytes: bool = False) -> tuple[list[str], list[tuple[int, str]]]:
    """The lines, and for each line with control bits that mean nothing known, its number and a message."""
    decoder = _Decoder(data, keep_bytes)
    decoder.stream()
    return script_lines(decoder.script), decoder.unknown_bits


@cache
def _names(kind: str) -> dict[int, str]:
    return {record["token"]: name for name, record in records(kind).items() if "token" in record}


def _field(word: int, low: int, width: int) -> int:
    return word >> low & ((1 << width) - 1)


def _signed(value: int, width: int) -> int:
    return value - (1 << width) if value >> (width - 1) else value


class _Layout(NamedTuple):
    """What an opcode word says of the words that go with it."""

    announced: tuple[str, ...]
    trailing: tuple[str, ...]
    unknown: int  # Its bits that mean nothing known.


@lru_cache(maxsize=1024)
def _layout(form: Form, opcode: int) -> _Layout:
    own, unknown = tokens.words_of(form), opcode & ~_known_bits(form)
    # The top two bits announce a word on any instruction that has no other use for them.
    announced = [
        name
        for name, bit in tokens.ANNOUNCED.items()
        if _field(opcode, bit, 1) and (name in own or (bit >= 30 and _field(unknown, bit, 1)))
    ]
    return _Layout(tuple(announced), tuple(name for name in tokens.TRAILING if name in own), unknown)


@lru_cache(maxsize=256)
def _written_lanes(bits: int) -> str:
    return "".join(tokens.WRITES[_field(bits, 2 * k, 2)].replace("w", lane) for k, lane in enumerate(LANES))


@lru_cache(maxsize=4096)
def _selection(word: int) -> tuple[str, str, tuple[str, ...]]:
    """Raises `ValueError` for a selector that there is not."""
    selectors = [word >> shift & 7 for shift in (0, 4, 8, 12)]
    if max(selectors) >= len(tokens.SELECTORS):
        raise ValueError(f"there is no selector {max(selectors)}")
    return (
        "".join(tokens.SELECTORS[each] for each in selectors),
        "".join(lane for k, lane in enumerate(LANES) if word >> 4 * k & tokens.NEGATE),
        tuple(name for name, (mask, value) in tokens.SOURCE_BITS.items() if word & mask == value),
    )


@cache
def _known_bits(form: Form) -> int:
    """The bits of the opcode word that are accounted for."""
    known = tokens.CODE
    places = [(bit, bit) for word, bit in tokens.ANNOUNCED.items() if word in tokens.words_of(form)]
    places += [suffix.bits for suffix in form.suffixes.values() if suffix.word == "opcode"]
    places += [(suffix.option_bit, suffix.option_bit) for suffix in form.suffixes.values() if suffix.option]
    places += [number.bits for number in form.numbers if number.bits]
    if unused := form.rules.get("unused_bits"):  # AMD's tools leave rubbish there.
        places.append((unused[0], unused[1]))
    if tokens.has_count_in_opcode(form):
        places.append((16, 29))
    for low, high in places:
        known |= (2 << high) - (1 << low)
    return known


@lru_cache(maxsize=1024)
def _short_head(opcode: int) -> tuple[str, tuple[bool, ...]]:
    """The text of an opcode word that only a destination and sources follow, and which is which. Else no text."""
    form = grammar.form(_names("instruction").get(opcode & tokens.CODE, "nop"))
    if len(form.dsts) != 1 or form.is_declaration or form.numbers or any(_layout(form, opcode)):
        return "", ()
    try:
        suffixes = _Decoder(b"", False).suffixes(form, {"opcode": opcode})
    except Error:
        return "", ()
    return statement_text(Statement(form.record, suffixes)), (True, *[False] * form.source_count(suffixes))


@lru_cache(maxsize=1 << 14)
def _short_operand(words: tuple[int, ...], is_destination: bool) -> str:
    """The text of a temporary or a literal that has no index, and adds no suffix to its instruction. Else none."""
    if words[0] & _LONGER or _names("register").get(_field(words[0], tokens.TYPE_SHIFT, 6)) not in ("r#", "l#"):
        return ""
    decoder, holder = _Decoder(b"", False), Statement(grammar.form("nop").record)
    decoder.words = words[1:]
    try:
        operand = decoder.operand(words[0], holder if is_destination else None)
    except Error:
        return ""
    return "" if holder.suffixes else operand_text(operand, False, is_destination)


class _Decoder:
    def __init__(self, data: bytes, keep_bytes: bool) -> None:
        self.keep_bytes = keep_bytes
        self.words: tuple[int, ...] = struct.unpack_from(f"<{len(data) // 4}I", data)
        self.has_odd_bytes = bool(data[len(self.words) * 4 :].strip(b"\0"))
        self.at = 0
        self.script: list[Line | str] = []
        self.unknown_bits: list[tuple[int, str]] = []

    def stream(self) -> None:
        definition, comment = (grammar.form(name).record["token"] for name in ("mdef", "comment"))
        while self._peek() & tokens.CODE == definition or self._peek() == comment:
            in_macro = self._peek() != comment
            while self._packet() != "mend" and in_macro:
                pass
        self._header()
        length = len(self.words)
        while self.words[length - 1] == 0:  # A container may pad the stream.
            length -= 1
        while self.at < length:
            if len(self.script) < limits.LINES and (text := self._short_packet()):
                self.script.append(text)
            else:
                self._packet()
        if self.has_odd_bytes:
            raise self._bad("the stream is not a whole number of 32-bit words")

    def _bad(self, message: str, suggestion: str = "") -> Error:
        return error("bad-tokens", f"at byte {4 * max(0, self.at - 1)}: {message}", suggestion=suggestion)

    def _peek(self) -> int:
        word = self._next()
        self.at -= 1
        return word

    def _next(self) -> int:
        try:
            word = self.words[self.at]
        except IndexError:
            raise self._bad("the stream is cut short") from None
        self.at += 1
        return word

    def _take(self, count: int) -> tuple[int, ...]:
        if self.at + count > len(self.words):
            raise self._bad(f"{count} words should follow, but the stream is cut short")
        if count > limits.LINE_LENGTH:
            raise error("too-large", f"a packet has more than {limits.LINE_LENGTH:,} words")
        self.at += count
        return self.words[self.at - count : self.at]

    def _header(self) -> None:
        client, version = self._next(), self._next()
        stage = _field(version, 16, 8)
        if client > 0xFF or stage >= len(STAGES) or version >> 26 or not version:
            raise self._bad("this is not an IL token stream", "if it is IL text, take the zero bytes out of it")
        if 0 < client < len(CLIENTS):
            self.script.append(Line(Client(CLIENTS[client])))
        flags = (bool(version & flag) for flag in (tokens.MULTIPASS, tokens.REALTIME))
        self.script.append(Line(Version(STAGES[stage], _field(version, 8, 8), _field(version, 0, 8), *flags)))

    def _opcode(self) -> tuple[int, Form]:
        word = self._next()
        name = _names("instruction").get(word & tokens.CODE)
        if name is None:
            raise self._bad(f"there is no opcode {word & tokens.CODE}")
        return word, grammar.form(name)

    def _short_packet(self) -> str:
        """The text of the next packet if that can be put together from parts seen before, as most can."""
        words, at, texts = self.words, self.at + 1, []
        head, roles = _short_head(words[self.at])
        if not head or at + 2 * len(roles) > len(words):
            return ""
        for is_destination in roles:
            length = 2 if words[at] & tokens.HAS_MODIFIER else 1
            if not (text := _short_operand(words[at : at + length], is_destination)):
                return ""
            texts.append(text)
            at += length
        self.at = at
        return f"{head} {', '.join(texts)}"

    def _packet(self) -> str:
        if len(self.script) >= limits.LINES:
            raise error("too-large", f"the stream has more than {limits.LINES:,} statements")
        opcode, form = self._opcode()
        precise = ""
        if form.mnemonic == "prefix":
            precise = "".join(lane for k, lane in enumerate(LANES) if _field(opcode, tokens.CONTROL_SHIFT + k, 1))
            opcode, form = self._opcode()
        if form.mnemonic == "comment":
            self.script.append(Line(comment=self._comment()))
        elif not form.is_readable:
            raise self._bad(f"nothing is known of `{form.mnemonic}` but its name, so the rest cannot be read")
        else:
            statement = self._statement(opcode, form)
            if precise:
                statement.suffixes["prec"] = precise
            self.script.append(Line(statement))
        return form.mnemonic

    def _comment(self) -> str:
        words = self._take(self._next())
        text = struct.pack(f"<{len(words)}I", *words).partition(b"\0")[0]
        return _CONTROL.sub(" ", decoded(text, self.keep_bytes)).rstrip()

    def _statement(self, opcode: int, form: Form) -> Statement:
        statement = Statement(form.record)
        if form.mnemonic == "dcl_cb" and opcode & tokens.IMMEDIATE_BUFFER:
            values = self._take(self._next())
            statement.numbers = values + (0,) * (-len(values) % 4)
            statement.srcs = (Operand("icb", indexes=(Index(len(statement.numbers) // 4),)),)
            return statement
        words = {"opcode": opcode}
        announced, trailing, unknown = _layout(form, opcode)
        for name in announced:
            words[name] = self._next()
        if unknown:
            message = f"the bits 0x{unknown:08X} of this opcode word have no known meaning, and are ignored"
            self.unknown_bits.append((len(self.script) + 1, message))
        statement.suffixes = self.suffixes(form, words)
        dsts, srcs = len(form.dsts), form.source_count(statement.suffixes)
        if form.mnemonic == "mcall":
            dsts, srcs = divmod(self._next(), 1 << 16)
        statement.dsts = tuple([self.operand(self._next(), statement) for _ in range(dsts)])
        statement.srcs = tuple([self.operand(self._next(), None) for _ in range(srcs)])
        if trailing:
            statement.suffixes |= self.suffixes(form, {name: self._next() for name in trailing})
        if form.numbers and form.mnemonic != "dcl_cb":
            statement.numbers = self._numbers(form, opcode)
        return statement

    def suffixes(self, form: Form, words: dict[str, int]) -> dict[str, SuffixValue]:
        return {
            suffix.name: value
            for suffix in form.suffixes.values()
            if suffix.word in words and (value := self._suffix(suffix, words[suffix.word])) is not None
        }

    def _suffix(self, suffix: Suffix, word: int) -> SuffixValue | None:
        code = _field(word, suffix.bits[0], suffix.width)
        if suffix.type == "flag":
            return code == suffix.code or None
        if suffix.type == "fixed":
            fields = (_field(word, suffix.bits[0] + k * suffix.width, suffix.width) for k in range(suffix.count))
            values = tuple(_signed(each, suffix.width) / (1 << suffix.fraction) for each in fields)
            return values if suffix.count > 1 else values[0] or None
        value: SuffixValue = code
        if suffix.type == "choice":
            if code >= len(suffix.values):
                raise self._bad(f"`_{suffix.spelling}` has no value {code}")
            value = suffix.choices[code]
            if suffix.option and _field(word, suffix.option_bit, 1):
                return suffix.values[code], suffix.option
        is_plain = code == 0 if suffix.default is None else value == suffix.default
        return value if suffix.required or suffix.shown or suffix.bare or not is_plain else None

    def _numbers(self, form: Form, opcode: int) -> tuple[int, ...]:
        if tokens.has_count_in_opcode(form):
            return self._take(_field(opcode, tokens.CONTROL_SHIFT, 14) or len(form.numbers))
        numbers: tuple[int, ...] = ()
        for number in form.numbers:
            if number.bits:
                numbers += (_field(opcode, number.bits[0], number.bits[1] - number.bits[0] + 1),)
            else:
                numbers += self._take(self._next() if number.repeated else 1)
        return numbers

    def operand(self, word: int, destination_of: Statement | None, is_index: bool = False) -> Operand:
        name = _names("register").get(_field(word, tokens.TYPE_SHIFT, 6))
        if name is None:
            raise self._bad(f"there is no register type {_field(word, tokens.TYPE_SHIFT, 6)}")
        number = word & 0xFFFF | (self._next() << 16 & 0xFFFF0000 if word & tokens.EXTENDED else 0)
        lanes, negate, modifiers = LANES, "", tuple[str, ...]()
        if word & tokens.HAS_MODIFIER and destination_of:
            lanes = self._mask(destination_of)
        elif word & tokens.HAS_MODIFIER:
            try:
                lanes, negate, modifiers = _selection(self._next())
            except ValueError as fault:
                raise self._bad(str(fault)) from None
        if is_index and (_field(word, tokens.ADDRESSING_SHIFT, 4) or negate or modifiers):
            raise self._bad("an index must be a plain register")
        index, register = self._index(word), grammar.register(name)
        indexes: tuple[Index, ...] = () if not (index.offset or index.base or register.indexes[0]) else (index,)
        if word & tokens.SECOND_DIMENSION:
            second = self._next()
            inner = self._index(second)
            indexes = (Index(index.offset + number, index.base), Index(inner.offset + (second & 0xFFFF), inner.base))
            number = 0
            if name == "cb#" and not index.base:
                number, indexes = indexes[0].offset, indexes[1:]
        elif indexes and not (register.numbered and register.indexes[0]):
            number, indexes = 0, (Index(index.offset + number, index.base),)
        return Operand(name, number, indexes, lanes, 4, negate, modifiers)

    def _index(self, word: int) -> Index:
        addressing = _field(word, tokens.ADDRESSING_SHIFT, 2)
        if addressing not in (0, tokens.BY_REGISTER):
            raise self._bad("addressing by `a0` or the loop counter needs a token that AMD never described")
        base = self.operand(self._next(), None, is_index=True) if addressing else None
        return Index(_signed(self._next(), 32) if word & tokens.HAS_IMMEDIATE else 0, base)

    def _mask(self, statement: Statement) -> str:
        word = self._next()
        if word & tokens.SATURATE:
            statement.suffixes["sat"] = True
        if scale := _field(word, tokens.SCALE_SHIFT, 4):
            if scale > len(SCALES):
                raise self._bad(f"there is no scale {scale}")
            statement.suffixes["scale"] = SCALES[scale - 1]
        return _written_lanes(word & 0xFF)
