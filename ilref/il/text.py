"""Reads IL text into a script, one line at a time."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from ilref.il import lexer, limits
from ilref.il.grammar import CLIENTS, STAGES, Form, Number
from ilref.il.joined import Splitter
from ilref.il.mnemonics import find_form, parse_suffixes, unknown_mnemonic
from ilref.il.operands import parse_operand, plain_operand
from ilref.il.report import Fault, Report, counted, quoted
from ilref.il.script import Client, Item, Line, Script, Version
from ilref.il.syntax import Operand, Statement, SuffixValue

VERSION = re.compile(rf"il_({'|'.join(STAGES)})(?:_([0-9]{{1,2}})(?:_([0-9]{{1,2}}))?)?(_mp)?(_rt)?")
# A mnemonic and its suffixes, which may hold spaces inside brackets and before an underscore.
_HEAD = re.compile(r"\s*+(mcall\s*+\([^()]*+\)|(?>(?:\([^()]*+\)|[^\s\[=]|\s++(?=_))+)|\S++)", re.I)
_MACRO_ARGUMENTS = re.compile(r"\s*+,?\s*+\(([^()]*+)\)\s*+,?\s*+\((.*)\)\s*", re.S)
_PUNCTUATION = re.compile(r"[^\s,\[\]{}=]+")
_LONGEST_KEPT = 200
_JOINED_HINT = "give each its own line; in a C string, a `\\n` may be missing"

_Piece = tuple[str, int]
_Head = tuple[Form | None, dict[str, SuffixValue], list[Fault]]


def split_head(code: str) -> tuple[str, int, int]:
    """The first word of a line of code in lower case, with its start and end."""
    found = _HEAD.match(code)
    if not found:
        return "", 0, 0
    head, (start, end) = found[1].lower(), found.span(1)
    if head.startswith("dcl_") and (known := find_form(head)) and "detached" in known[0].rules:
        head, end = code[start:].rstrip().lower(), len(code)
    return head, start, end


def parse(report: Report) -> Script:
    """The script of `report.lines`. Lines with mistakes are reported, and kept if possible."""
    parser, comments = _Parser(report), lexer.Comments()
    script = []
    for number, (code, comment) in enumerate(comments.split(report.lines), 1):
        if len(code) < _LONGEST_KEPT and (plain := _plain(code)):
            script.append(Line(plain.copy_on(number), comment, number))
        else:
            *others, last = parser.items(code, number)
            script += [*(Line(item, None, number) for item in others), Line(last, comment, number)]
    if comments.opened:
        report.error_at(comments.opened, 0, "unclosed-block", "this comment has no `*/`")
    return script


@lru_cache(maxsize=1 << 14)
def _plain(code: str) -> Statement | None:
    """A short cut for a sound line that holds a plain statement."""
    head, _, rest = code.lstrip().partition(" ")
    if not (known := _plain_head(head)):
        return None
    form, suffixes = known
    pieces, dsts = rest.split(",") if rest else [], len(form.dsts)
    if len(pieces) != dsts + form.source_count(suffixes):
        return None
    operands: tuple[Operand, ...] = ()
    column = len(code) - len(rest) + 1
    for piece in pieces:
        if not (operand := plain_operand(piece, column, len(operands) < dsts)):
            return None
        operands += (operand,)
        column += len(piece) + 1
    pattern = f"{head} {operands[0].lanes}" if dsts else head
    start = len(code) - len(code.lstrip()) + 1
    return Statement(form.record, suffixes, operands[:dsts], operands[dsts:], (), 0, start, (), False, pattern)


@lru_cache(maxsize=1024)
def _plain_head(word: str) -> tuple[Form, dict[str, SuffixValue]] | None:
    head, _, end = split_head(word)
    if end < len(word) or not find_form(head):
        return None
    form, suffixes, faults = _read_head(head)
    if faults or not form or form.is_declaration or form.numbers or "needs" in form.rules or len(form.dsts) > 1:
        return None
    return None if form.mnemonic in ("mcall", "mdef") else (form, suffixes)


class _Parser:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.splitter = Splitter(_is_statement)

    def items(self, code: str, line: int) -> list[Item | None]:
        if len(code) > limits.LINE_LENGTH:
            self.report.error_at(line, 1, "too-large", f"this line has more than {limits.LINE_LENGTH:,} characters")
            return [None]
        read = _read_and_keep(code) if len(code) < _LONGEST_KEPT else _Code(code)
        if not read.faults:
            return [read.on_line(line)]
        match self.splitter.splits(code):
            case [cuts]:
                message = f"this line holds {len(cuts) - 1} statements"
                self.report.warning_at(line, cuts[1] + 1, "joined-lines", message, _JOINED_HINT)
                return [_Code(code[start:end].rjust(end)).on_line(line) for start, end in pairwise(cuts)]
            case [cuts, others]:
                message = "this line holds several statements, and can be divided in more than one way"
                self.report.error_at(line, min(set(cuts) ^ set(others)) + 1, "joined-lines", message, _JOINED_HINT)
                return [None]
        for fault, column in read.faults:
            self.report.error_at(line, column + fault.offset, fault.code, fault.message, fault.suggestion)
        return [read.on_line(line)]


def _is_statement(code: str) -> bool:
    read = _Code(code)
    return read.item is not None and not read.faults


class _Code:
    """What some text means, on whichever line it stands."""

    __slots__ = ("faults", "item")

    def __init__(self, code: str) -> None:
        self.faults: list[tuple[Fault, int]] = []  # Each with its column.
        self.item = self._item(code)

    def on_line(self, line: int) -> Item | None:
        return self.item.copy_on(line) if isinstance(self.item, Statement) else self.item

    def _item(self, code: str) -> Item | None:
        head, start, end = split_head(code)
        if not head:
            return None
        if head.startswith("il_") or head in CLIENTS:
            return self._header(code.strip().lower(), start + 1)
        form, suffixes, faults = (_read_head if len(head) < _LONGEST_KEPT else _read_head.__wrapped__)(head)
        for fault in faults:
            self.faults.append((fault, start + 1))
        if form is None:
            return None
        statement = Statement(form.record, suffixes, column=start + 1, faulty=bool(faults))
        if form.mnemonic == "mcall":
            self._macro_arguments(statement, code, end)
        else:
            self._arguments(statement, form, code[end:], end + 1)
        return statement

    def _header(self, text: str, column: int) -> Version | Client:
        if text in CLIENTS:
            return Client(text)
        if found := VERSION.fullmatch(text):
            return Version(found[1], int(found[2] or 2), int(found[3] or 0), bool(found[4]), bool(found[5]))
        hint = "write `il_ps_2_0` for a pixel kernel or `il_cs_2_0` for a compute kernel, on a line of its own"
        self.faults.append((Fault("missing-version", f"{quoted(text)} is not a version line", hint), column))
        return Version("")

    def _arguments(self, statement: Statement, form: Form, text: str, column: int) -> None:
        if form.numbers and form.numbers[-1].form:
            pieces = [(found[0], column + found.start()) for found in _PUNCTUATION.finditer(text)]
        else:
            pieces = lexer.pieces(text, column)
        if "bare_size" in form.rules:
            pieces = [(form.rules["bare_size"].format(each) if each.isdigit() else each, at) for each, at in pieces]
        dsts = len(form.dsts)
        operands = dsts + form.source_count(statement.suffixes)
        head_was_faulty = statement.faulty
        statement.dsts = self._operands(statement, pieces[:dsts], True)
        statement.srcs = self._operands(statement, pieces[dsts:operands], False)
        if form.numbers:
            self._numbers(statement, form, pieces[operands:])
        # A count is only worth reporting when the commas and the suffixes have been understood.
        if (form.numbers or len(pieces) != operands) and not (head_was_faulty or statement.faulty):
            self._count(statement, form, pieces, operands)

    def _count(self, statement: Statement, form: Form, pieces: list[_Piece], operands: int) -> None:
        fewest = operands + sum(not (number.optional or number.repeated) for number in form.numbers)
        most = len(pieces) if form.numbers and form.numbers[-1].repeated else operands + len(form.numbers)
        if fewest <= len(pieces) <= most:
            return
        names = [operand["name"] for operand in (*form.dsts, *form.srcs)]
        names += ["index"] * (operands - len(names)) + [number.name for number in form.numbers if not number.repeated]
        wanted = f"{fewest} to {most} operands" if most > fewest else counted(fewest, "operand")
        fault = Fault("operand-count", f"`{form.mnemonic}` takes {wanted}, not {len(pieces)}")
        fault.suggestion = f"write `{form.mnemonic} {', '.join(names)}`" if names else ""
        self._spoil(statement, fault, pieces[most][1] if len(pieces) > most else statement.column)

    def _macro_arguments(self, statement: Statement, code: str, end: int) -> None:
        found = _MACRO_ARGUMENTS.fullmatch(code, end)
        if not found:
            hint = "write `mcall(1) (r0), (r1, r2)`; a list may be empty"
            fault = Fault("macro-call", "`mcall` needs its outputs and its inputs, each in brackets", hint)
            self._spoil(statement, fault, statement.column)
            return
        statement.dsts = self._operands(statement, lexer.pieces(found[1], found.start(1) + 1), True)
        statement.srcs = self._operands(statement, lexer.pieces(found[2], found.start(2) + 1), False)

    def _operands(self, statement: Statement, pieces: list[_Piece], is_destination: bool) -> tuple[Operand, ...]:
        operands = []
        for text, column in pieces:
            try:
                operands.append(parse_operand(text, column, is_destination))
            except Fault as fault:
                self._spoil(statement, fault, column)
        return tuple(operands)

    def _numbers(self, statement: Statement, form: Form, pieces: list[_Piece]) -> None:
        words = []
        # The four values of `def c0` are floats however they are spelt.
        floats = any(operand.register == "c#" for operand in statement.dsts)
        for (text, column), number in zip(pieces, _each_number(form), strict=False):
            try:
                words.append(_number(text, number, "float" if floats else number.type))
            except Fault as fault:
                self._spoil(statement, fault, column)
        statement.numbers = tuple(words)
        statement.spellings = tuple(text for text, _ in pieces)

    def _spoil(self, statement: Statement, fault: Fault, column: int) -> None:
        statement.faulty = True
        self.faults.append((_detached(fault), column))


def _detached(fault: Fault) -> Fault:
    """One that was raised has a traceback, which in a cache would keep the whole source alive."""
    return Fault(fault.code, fault.message, fault.suggestion, fault.offset)


# Compilers repeat their lines, and an edit leaves all but one as they were.
_read_and_keep = lru_cache(maxsize=1 << 14)(_Code)


@lru_cache(maxsize=1024)
def _read_head(head: str) -> _Head:
    known = find_form(head)
    if known is None:
        return None, {}, [unknown_mnemonic(head)]
    form, length = known
    if not form.is_readable:
        message = f"nothing is known of `{form.mnemonic}` but its name, so it cannot be checked or run"
        return None, {}, [Fault("name-only", message)]
    suffixes: dict[str, SuffixValue] = {}
    faults = list(map(_detached, parse_suffixes(form, head, length, suffixes)))
    return None if faults and faults[0].code == "unknown-mnemonic" else form, suffixes, faults


def _each_number(form: Form) -> Iterator[Number]:
    yield from form.numbers
    while form.numbers[-1].repeated:
        yield form.numbers[-1]


def _number(text: str, number: Number, kind: str) -> int:
    value = lexer.word(text, kind)
    if value < number.least:
        raise Fault("bad-value", f"the {number.name} must be at least {number.least}")
    if value % number.step:
        raise Fault("bad-value", f"the {number.name} must be a multiple of {number.step}")
    if number.bits and value >> (number.bits[1] - number.bits[0] + 1):
        raise Fault("bad-value", f"{value} is too large for the {number.name}")
    return value
