"""Reads one operand: a register, its indexes, and a write mask or a swizzle and modifiers."""

import re
from functools import lru_cache

from ilref.il import grammar, lexer
from ilref.il.grammar import SOURCE_MODIFIERS
from ilref.il.report import Fault, did_you_mean, quoted
from ilref.il.syntax import Index, Operand
from ilref.ir.attributes import LANES
from ilref.spec.store import records

OPERAND = re.compile(r"([A-Za-z]++)([0-9]{0,10})((?>(?:\s*+\[[^\[\]]*+\])*))(.*)", re.S)
INDEX = re.compile(r"\[([^\]]*)\]")
# A swizzle, or a modifier and its argument.
SOURCE_PART = re.compile(r"\.([A-Za-z0-9]*)|_([A-Za-z][A-Za-z0-9]*)(?:\(\s*([A-Za-z]*)\s*\))?")
_TERM = re.compile(r"\s*+([+-]?)\s*+(-?[^\s+-]++)\s*+")
_COLOURS = str.maketrans("rgba", LANES)
_SHORTHAND = {"bx2": ("bias", "x2"), "sat": ("clamp",), "divcomp(none)": ()}

_Fields = tuple[str, int, tuple[Index, ...], str, int, str, tuple[str, ...]]


@lru_cache(maxsize=1 << 15)
def parse_operand(text: str, column: int, is_destination: bool) -> Operand:
    return Operand(*_fields(text, is_destination), column)


@lru_cache(maxsize=1 << 15)
def plain_operand(piece: str, column: int, is_destination: bool) -> Operand | None:
    """What stands between two commas, if a plain statement may have it."""
    try:
        operand = Operand(*_fields(piece.strip(), is_destination), column + len(piece) - len(piece.lstrip()))
    except Fault:
        return None
    is_allowed = operand.register == "r#" or (operand.register == "l#" and not is_destination)
    return operand if is_allowed and operand.selectors in (1, 4) and not (operand.negate or operand.modifiers) else None


def lane_set(text: str) -> str:
    """The lanes that `text` names, in order, as in `_neg(xw)`."""
    lanes = text.lower().translate(_COLOURS)
    if not lanes or not set(lanes) <= set(LANES):
        raise Fault("bad-modifier", f"expected some of the lanes x, y, z and w, not {quoted(text)}")
    return "".join(lane for lane in LANES if lane in lanes)


@lru_cache(maxsize=1 << 15)
def _fields(text: str, is_destination: bool) -> _Fields:
    found = OPERAND.fullmatch(text)
    if not found:
        raise _not_an_operand(text)
    tail, start = found[4], found.start(4)
    if tail.lstrip().startswith("["):
        hint = "close the bracket; if the index is itself indexed, move it to a temporary first"
        raise Fault("bad-index", f"cannot read the index of {quoted(text)}", hint, start)
    name, number, indexes = _place(found)
    if gap := re.search(r"\s(?![^(]{0,20}\))", tail):
        rest = tail[gap.start() :].lstrip()
        hint = "start a comment with `;`" if rest.startswith(("//", "#")) else "a comma or a line break may be missing"
        raise Fault("bad-operand", f"unexpected {quoted(rest)} after the operand", hint, len(text) - len(rest))
    if is_destination:
        return name, number, indexes, _mask(tail, start), 4, "", ()
    return name, number, indexes, *_swizzle_and_modifiers(tail, start)


def _not_an_operand(text: str) -> Fault:
    if lexer.real(text) is not None or lexer.integer(text) is not None:
        hint = f"declare `dcl_literal l0, {text[:40]}, 0, 0, 0` and use `l0.x`"
        return Fault("bad-operand", "an instruction cannot take a number as an operand", hint)
    if text.startswith("-"):
        return Fault("bad-operand", "IL has no minus sign", f"write {quoted(text[1:] + '_neg(xyzw)')}")
    return Fault("bad-operand", f"{quoted(text)} is not an operand" if text else "an operand is missing here")


def _place(found: re.Match[str]) -> tuple[str, int, tuple[Index, ...]]:
    letters, digits = found[1], found[2]
    name = grammar.register_names().get(letters.lower())
    if name is None:
        hint = did_you_mean(letters, map(grammar.stem, records("register"))) or "temporaries are `r0`, `r1` and so on"
        raise Fault("unknown-register", f"there is no register {quoted(letters + digits)}", hint)
    register, number = grammar.register(name), int(digits or 0)
    indexes = tuple(_index(each[1], each.start(1)) for each in INDEX.finditer(found.string, *found.span(3)))
    fewest, most = register.indexes
    if register.numbered and not digits and len(indexes) == fewest + 1 and most and not indexes[0].base:
        number, indexes = indexes[0].offset, indexes[1:]  # `v[3]` is v3, and `cb[1][2]` is cb1[2].
    elif register.numbered and not digits and (fewest or not indexes):
        raise Fault("unknown-register", f"`{letters}` needs a number", f"did you mean `{letters}0`?")
    elif not fewest and len(indexes) == 1 and most:
        first = Index(indexes[0].offset + number, indexes[0].base)
        number, indexes = (0, (first,)) if first.base else (first.offset, ())
    if len(indexes) > most:
        hint = "for an array, declare `dcl_indexed_temp_array x0[n]`" if name == "r#" else ""
        raise Fault("bad-index", f"`{name}` cannot be indexed{' that often' if most else ''}", hint, found.start(3))
    if len(indexes) < fewest:
        raise Fault("bad-index", f"`{name}` needs an index", f"write `{letters}{digits}{'[0]' * fewest}`")
    if number and (not register.numbered or len(indexes) == 2):
        raise Fault("unknown-register", f"there is no register `{letters}{digits}`", f"did you mean `{name}`?")
    if number > register.highest:
        raise Fault("bad-value", f"the number of `{name}` is at most {register.highest}")
    return name, number, indexes


def _index(text: str, start: int) -> Index:
    fault = Fault("bad-index", f"cannot read the index {quoted(text)}", "write `[3]`, `[r0.x]` or `[r0.x + 3]`", start)
    offset, base, at = 0, None, 0
    while at < len(text) or not at:
        term = _TERM.match(text, at)
        if not term or (at and not term[1]):
            raise fault
        at = term.end()
        if (constant := lexer.integer(term[2])) is not None:
            offset += -constant if term[1] == "-" else constant
            continue
        if base or term[1] == "-" or not term[2][0].isalpha():
            raise fault
        try:
            written = parse_operand(term[2], 0, is_destination=False)
        except Fault as inner:
            raise Fault(inner.code, inner.message, inner.suggestion, start + term.start(2) + inner.offset) from None
        if written.negate or written.modifiers:
            raise fault
        base = Operand(written.register, written.number, lanes=written.lanes[0] * 4, selectors=1)
    if not (-(2**31) if base else 0) <= offset < 2**31:
        raise Fault("bad-value", f"the index {offset} is out of range", offset=start)
    return Index(offset, base)


def _mask(tail: str, start: int) -> str:
    if not tail:
        return LANES
    if modifier := re.search(r"_(sat|[xd][248]|neg|abs)", tail.lower()):
        is_result = modifier[1] not in ("neg", "abs")
        hint = f"put it on the mnemonic: `add{modifier[0]}`" if is_result else "put it on a source"
        raise Fault("bad-modifier", f"a destination cannot take `{modifier[0]}`", hint, start + modifier.start())
    hint = "name lanes in the order x, y, z, w, as in `.xz` or `.x_z_`"
    fault = Fault("bad-mask", f"{quoted(tail)} is not a write mask", hint, start)
    mask = ""
    for character in tail[1:].lower().translate(_COLOURS):
        if character in LANES[len(mask) :]:
            mask = mask.ljust(LANES.index(character), "_")
        elif character not in "_01" or len(mask) == 4:
            raise fault
        mask += character
    if not mask or tail[0] != ".":
        raise fault
    return mask.ljust(4, "_")


def _swizzle_and_modifiers(tail: str, start: int) -> tuple[str, int, str, tuple[str, ...]]:
    swizzle, negate, modifiers, at = "", "", set[str](), 0
    while at < len(tail):
        part = SOURCE_PART.match(tail, at)
        if not part:
            hint = "`_` belongs in write masks; a source names a lane, 0 or 1 for each" if tail[at] == "_" else ""
            raise Fault("bad-swizzle", f"unexpected {quoted(tail[at:])} in a source", hint, start + at)
        try:
            if part[1] is not None:
                swizzle = _swizzle(part[1], swizzle)
            elif part[2].lower() == "neg":
                negate = LANES if part[3] is None else lane_set(part[3])
            else:
                modifiers.update(_modifier(part[2].lower() if part[3] is None else f"{part[2]}({part[3]})".lower()))
        except Fault as fault:
            raise Fault(fault.code, fault.message, fault.suggestion, start + at) from None
        at = part.end()
    if sum(name.startswith("divcomp") for name in modifiers) > 1:
        raise Fault("bad-modifier", "a source takes only one `_divcomp`", offset=start)
    swizzle = swizzle or LANES
    return swizzle.ljust(4, swizzle[-1]), len(swizzle), negate, tuple(m for m in SOURCE_MODIFIERS if m in modifiers)


def _swizzle(text: str, earlier: str) -> str:
    swizzle = text.lower().translate(_COLOURS)
    if earlier:
        raise Fault("bad-swizzle", "a source takes only one swizzle")
    if not 1 <= len(swizzle) <= 4 or not set(swizzle) <= set("xyzw01"):
        raise Fault("bad-swizzle", f"{quoted('.' + text)} is not a swizzle", "write one to four of x, y, z, w, 0 and 1")
    return swizzle


def _modifier(name: str) -> tuple[str, ...]:
    if name not in SOURCE_MODIFIERS and name not in _SHORTHAND:
        hint = did_you_mean(f"_{name}", (f"_{known}" for known in (*SOURCE_MODIFIERS, *_SHORTHAND, "neg")))
        raise Fault("bad-modifier", f"there is no source modifier {quoted('_' + name)}", hint)
    return _SHORTHAND.get(name, (name,))
