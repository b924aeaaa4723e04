"""Prints a script as canonical IL text."""

import struct
from collections.abc import Sequence
from functools import lru_cache

from ilref.il import grammar, lexer
from ilref.il.grammar import BOUNDARIES, Form, Suffix, form_of
from ilref.il.script import Client, Line, Version, version_of
from ilref.il.syntax import Index, Operand, Statement, SuffixValue
from ilref.ir.attributes import LANES

_DEEPEST_INDENT = 32
_INDENTS = ["    " * depth for depth in range(_DEEPEST_INDENT + 1)]
_CLOSERS = ("endif", "endloop", "endswitch", "mend")
_DIVIDERS = ("else", "case", "default")
_MODIFIER_SPELLINGS = {"clamp": "sat"}


def script_lines(script: Sequence[Line | str]) -> list[str]:
    """One line of text for each line of the script. One that is text already opens and closes no block."""
    version = version_of(line for line in script if isinstance(line, Line))
    is_pixel = version is not None and version.stage == "ps"
    lines, depth = [], 0
    for line in script:
        if isinstance(line, str):
            lines.append(_INDENTS[min(depth, _DEEPEST_INDENT)] + line)
            continue
        item, indent = line.item, depth
        if isinstance(item, Statement):
            code, name = statement_text(item, is_pixel), item.name
            if name in BOUNDARIES:
                depth = 0
            elif name in _CLOSERS:
                depth = max(0, depth - 1)
            indent = depth - 1 if name in _DIVIDERS else depth
            if "closed_by" in form_of(item).rules or name == "mdef":
                depth += 1
        else:
            code = _header_text(item) if item else ""
        if line.comment is not None:
            code += f"{' ' if code else ''};{line.comment}"
        lines.append((_INDENTS[max(0, min(indent, _DEEPEST_INDENT))] + code).rstrip())
    return lines


def statement_text(statement: Statement, is_pixel: bool = False) -> str:
    form = form_of(statement)
    dsts = [operand_text(each, is_pixel, True) for each in statement.dsts]
    srcs = [operand_text(each, is_pixel, False) for each in statement.srcs]
    head = form.mnemonic + _suffixes_text(form, statement.suffixes) if statement.suffixes else form.mnemonic
    if form.mnemonic == "mcall":
        return f"{head} ({', '.join(dsts)}), ({', '.join(srcs)})"
    numbers = list(statement.spellings) or (_numbers_text(statement, form) if statement.numbers else [])
    if form.numbers and form.numbers[-1].form:
        last = len(form.numbers) - 1
        values = [*numbers[:last], ", ".join(numbers[last:])]
        return head + "".join(number.form.format(value) for number, value in zip(form.numbers, values, strict=True))
    return f"{head} {', '.join(dsts + srcs + numbers)}".rstrip()


@lru_cache(maxsize=1 << 14)
def operand_text(operand: Operand, is_pixel: bool, is_destination: bool) -> str:
    return register_text(operand, is_pixel) + (mask_text if is_destination else selection_text)(operand)


def register_text(operand: Operand, is_pixel: bool = False) -> str:
    """An operand's register and indexes, without its lanes."""
    register = grammar.register(operand.register)
    name = register.spellings[0]
    if is_pixel and name[0] == "o":  # What a vertex shader writes as oT0, a pixel shader reads as vT0.
        name = register.spellings[-1]
    elif name[0] == "v" and register.record["class"] == "cal" and not register.numbered:
        name += "0"  # Optional, but it is how real programs write `vWinCoord0` and the ids.
    number = "" if operand.indexes and not register.indexes[0] else str(operand.number)
    return name.replace("#", number) + "".join(f"[{_index_text(index)}]" for index in operand.indexes)


def word_text(word: int) -> str:
    """A literal as a small integer or a short float if its bits look like one, and otherwise in hex."""
    if word < 2**20 or word >= 2**32 - 2**16:
        return str(_signed(word))
    (value,) = struct.unpack("<f", struct.pack("<I", word))
    if 1e-4 <= abs(value) < 1e7 and lexer.word(text := repr(float(f"{value:.6g}")), "word") == word:
        return text
    return f"0x{word:08X}"


def _signed(word: int) -> int:
    return word - 2**32 if word >> 31 else word


def _header_text(item: Version | Client) -> str:
    if isinstance(item, Client):
        return item.name
    return f"il_{item.stage}_{item.major}_{item.minor}{'_mp' * item.multipass}{'_rt' * item.realtime}"


def _index_text(index: Index) -> str:
    if not index.base:
        return str(index.offset)
    base = f"{register_text(index.base)}.{index.base.lanes[0]}"
    return f"{base} {'-' if index.offset < 0 else '+'} {abs(index.offset)}" if index.offset else base


def mask_text(operand: Operand) -> str:
    return "" if operand.lanes == LANES else f".{operand.lanes}"


def selection_text(operand: Operand) -> str:
    # Two or three selectors stay as they are, because on an input they do not mean the same as four.
    is_uniform = len(set(operand.lanes)) == 1 and operand.selectors in (1, 4)
    lanes = operand.lanes[: 1 if is_uniform else operand.selectors]
    modifiers = "".join(f"_{_MODIFIER_SPELLINGS.get(name, name)}" for name in operand.modifiers)
    negation = f"_neg({operand.negate})" if operand.negate else ""
    return ("" if lanes == LANES else f".{lanes}") + modifiers.replace("_bias_x2", "_bx2") + negation


def _suffixes_text(form: Form, values: dict[str, SuffixValue]) -> str:
    words = [suffix_text(suffix, values[name]) for name, suffix in form.suffixes.items() if name in values]
    joint = form.rules.get("detached")
    if joint is None:
        return "".join(word if word.startswith("(") else f"_{word}" for word in words)
    return (" _" if joint == "_" else " ") + joint.join(words) if words else ""


def suffix_text(suffix: Suffix, value: SuffixValue) -> str:
    if suffix.type == "flag" or (suffix.type == "lanes" and value == LANES):
        return suffix.spelling
    if suffix.bare:
        return f"{suffix.prefix}{value}"
    if suffix.type == "choice" and not isinstance(value, tuple):
        value = suffix.values[suffix.choices.index(value)]
    parts = value if isinstance(value, tuple) else (value,)
    return f"{suffix.spelling}({','.join(f'{part:g}' if isinstance(part, float) else str(part) for part in parts)})"


def _numbers_text(statement: Statement, form: Form) -> list[str]:
    texts = []
    for position, word in enumerate(statement.numbers):
        kind = form.numbers[min(position, len(form.numbers) - 1)].type
        if kind in ("uint", "int"):
            texts.append(str(word if kind == "uint" else _signed(word)))
        else:
            # Where `1` would be read as 1.0, the bits of a small integer have to stay in hex.
            text, is_float = word_text(word), kind == "float" or bool(statement.dsts)
            texts.append(f"0x{word:08X}" if is_float and word and "." not in text else text)
    return texts
