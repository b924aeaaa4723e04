"""Writes a script as a token stream."""

import struct
from dataclasses import replace

from ilref.il import grammar, tokens
from ilref.il.grammar import CLIENTS, SCALES, STAGES, Form, Suffix, form_of
from ilref.il.lexer import WORD
from ilref.il.report import Report
from ilref.il.script import Client, Script, Version, statements_of
from ilref.il.syntax import Index, Operand, Statement, SuffixValue
from ilref.ir.attributes import LANES
from ilref.text import encoded


def encode(script: Script, report: Report) -> bytes:
    """The tokens of a script that has its version line. Statements that have no token are reported."""
    inputs = _declared_lanes(script)
    client = next((line.item.name for line in script if isinstance(line.item, Client)), CLIENTS[0])
    words: list[int] = []
    # A stream may hold comments neither before its first packet nor after its last.
    waiting, ending, is_open = list[int](), list[int](), False
    for line in script:
        item = line.item
        if isinstance(item, Version):
            words += [CLIENTS.index(client), _version(item)]
        elif isinstance(item, Statement) and "token" not in item.record:
            report.error(item, "no-token", f"no source gives the token of `{item.name}`, so it exists only as text")
        elif isinstance(item, Statement):
            padded = replace(item, srcs=tuple(_padded(each, inputs) for each in item.srcs))
            if item.name == "end":
                ending = _packet(padded, form_of(item))
            else:
                words += _packet(padded, form_of(item))
        if isinstance(item, Version | Statement):
            is_open = isinstance(item, Version) or item.name != "mend"
        if line.comment is not None:
            waiting += _comment(line.comment)
        if is_open:
            words += waiting
            waiting = []
    words += waiting + ending
    return struct.pack(f"<{len(words)}I", *words)


def _declared_lanes(script: Script) -> dict[tuple[str, int], set[str]]:
    lanes: dict[tuple[str, int], set[str]] = {}
    for statement in statements_of(script):
        if statement.name == "dcl_input":
            (declared,) = statement.dsts
            lanes.setdefault((declared.register, declared.number), set()).update(declared.lanes)
    return lanes


def _padded(operand: Operand, inputs: dict[tuple[str, int], set[str]]) -> Operand:
    """Tokens always have four selectors. Past a short swizzle, the undeclared lanes of an input read 0."""
    declared = inputs.get((operand.register, operand.number))
    if declared is None or operand.selectors not in (2, 3):
        return operand
    padding = [operand.lanes[k] if LANES[k] in declared else "0" for k in range(operand.selectors, 4)]
    return replace(operand, lanes=operand.lanes[: operand.selectors] + "".join(padding))


def _version(version: Version) -> int:
    flags = tokens.MULTIPASS * version.multipass | tokens.REALTIME * version.realtime
    return STAGES.index(version.stage) << 16 | version.major << 8 | version.minor | flags


def _comment(text: str) -> list[int]:
    data = encoded(text.rstrip().replace("\0", " "))  # A zero would end it.
    count = len(data) // 4 + 1
    return [grammar.form("comment").record["token"], count, *struct.unpack(f"<{count}I", data.ljust(4 * count, b"\0"))]


def _packet(statement: Statement, form: Form) -> list[int]:
    code, values = statement.record["token"], statement.suffixes
    if form.mnemonic in ("comment", "prefix"):  # Written as mnemonics, they carry nothing.
        return []
    if form.mnemonic == "dcl_cb" and statement.srcs[0].register == "icb":
        return [code | tokens.IMMEDIATE_BUFFER, len(statement.numbers), *statement.numbers]
    words = {"opcode": code}
    if "resourcetype" in form.suffixes and "ext" in values:
        words["type"] = 0
    for name, suffix in form.suffixes.items():
        # A default that has bits of its own is written out, unless they would need a word that is optional.
        value = values.get(name, None if suffix.word in tokens.ANNOUNCED else suffix.default)
        if value is not None and suffix.width:
            words[suffix.word] = words.get(suffix.word, 0) | _suffix_bits(suffix, value)
    announced = [name for name in tokens.ANNOUNCED if name in words]
    control, numbers = _numbers(statement, form)
    packet = [words["opcode"] | control | sum(1 << tokens.ANNOUNCED[name] for name in announced)]
    packet += [words[name] for name in announced]
    if form.mnemonic == "mcall":
        packet.append(len(statement.dsts) << 16 | len(statement.srcs))
    for operand in statement.dsts:
        packet += _operand(operand, _mask(operand, values))
    for operand in statement.srcs:
        packet += _operand(operand, _selection(operand))
    packet += [words.get(name, 0) for name in tokens.TRAILING if name in tokens.words_of(form)]
    return _prefix(str(values.get("prec", ""))) + packet + numbers


def _prefix(precise: str) -> list[int]:
    lanes = sum(1 << LANES.index(lane) for lane in precise)
    return [grammar.form("prefix").record["token"] | lanes << tokens.CONTROL_SHIFT] if precise else []


def _suffix_bits(suffix: Suffix, value: SuffixValue) -> int:
    low, parts = suffix.bits[0], value if isinstance(value, tuple) else (value,)
    if suffix.type == "flag":
        return suffix.code << low
    if suffix.type == "choice":
        option = 1 << suffix.option_bit if len(parts) > 1 else 0
        return suffix.choices.index(parts[0]) << low | option
    fields = (int(float(part) * (1 << suffix.fraction)) % (1 << suffix.width) for part in parts)
    return sum(each << (low + k * suffix.width) for k, each in enumerate(fields))


def _numbers(statement: Statement, form: Form) -> tuple[int, list[int]]:
    """What the numbers add to the opcode word, and the words that follow the operands."""
    if tokens.has_count_in_opcode(form):
        return len(statement.numbers) << tokens.CONTROL_SHIFT, list(statement.numbers)
    control, words = 0, list[int]()
    for position, number in enumerate(() if form.mnemonic == "dcl_cb" else form.numbers):
        rest = statement.numbers[position:]
        if number.repeated:
            words += [len(rest), *rest]
        elif not number.bits:
            words.append(rest[0])
        elif rest:
            control |= rest[0] << number.bits[0]
    return control, words


def _mask(operand: Operand, suffixes: dict[str, SuffixValue]) -> int | None:
    if operand.lanes == LANES and "sat" not in suffixes and "scale" not in suffixes:
        return None
    word = sum(tokens.WRITES.index("w" if each in LANES else each) << 2 * k for k, each in enumerate(operand.lanes))
    scale = SCALES.index(str(suffixes["scale"])) + 1 if "scale" in suffixes else 0
    saturate = tokens.SATURATE if "sat" in suffixes else 0
    return word | saturate | scale << tokens.SCALE_SHIFT


def _selection(operand: Operand) -> int | None:
    if operand.lanes == LANES and not operand.negate and not operand.modifiers:
        return None
    word = sum(tokens.SOURCE_BITS[name][1] for name in operand.modifiers)
    for k, (lane, selector) in enumerate(zip(LANES, operand.lanes, strict=True)):
        negate = tokens.NEGATE if lane in operand.negate else 0
        word |= (tokens.SELECTORS.index(selector) | negate) << (4 * k)
    return word


def _operand(operand: Operand, modifier: int | None) -> list[int]:
    register_type = grammar.register(operand.register).record["token"] << tokens.TYPE_SHIFT
    number, flags, following = operand.number, 0, list[int]()
    if len(operand.indexes) == 2:
        number, flags, following = _dimension(operand.indexes[0])
        inner_number, inner_flags, inner = _dimension(operand.indexes[1])
        flags |= tokens.SECOND_DIMENSION
        following += [register_type | inner_flags | inner_number, *inner]
    elif operand.indexes:
        flags, following = _index(operand.indexes[0])
    words = [register_type | flags | number & 0xFFFF]
    if number >> 16:
        words = [words[0] | tokens.EXTENDED, number >> 16]
    if modifier is not None:
        words = [words[0] | tokens.HAS_MODIFIER, *words[1:], modifier]
    return words + following


def _dimension(index: Index) -> tuple[int, int, list[int]]:
    """With two indexes, a constant one goes where the register's number would."""
    if not index.base and index.offset <= 0xFFFF:
        return index.offset, 0, []
    return 0, *_index(index)


def _index(index: Index) -> tuple[int, list[int]]:
    flags, words = 0, []
    if index.base:
        flags, words = tokens.BY_REGISTER << tokens.ADDRESSING_SHIFT, _operand(index.base, _selection(index.base))
    if index.offset or not index.base:
        flags, words = flags | tokens.HAS_IMMEDIATE, [*words, index.offset & WORD]
    return flags, words
