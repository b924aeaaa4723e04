"""Tells which chip bare machine code is for. Most words mean something on every family, but seldom something sane."""

from contextlib import suppress

from ilref.errors import Diagnostic, Error
from ilref.isa import rules
from ilref.isa.decode import decode
from ilref.isa.model import Code
from ilref.spec.chips import chip

CANDIDATES = ("cypress", "rv770", "cayman", "rv670")  # One of each family. The earlier wins a tie.
NONSENSE = 10  # Oddities. Broken rules alone stay below this, since real programs have them.
_RESULTS = ("EXPORT", "MEM_EXPORT", "MEM_RAT", "MEM_RING")
_SELDOM = ("MEM_STREAM", "MEM_REDUCTION")


def oddities(code: Code) -> int:
    """Counts broken rules, reserved bits that are set, and signs that the program would give no result."""
    words = [*code.cf, *code.fetches()]
    reserved = sum(bool(value) for word in words for name, value in word.fields.items() if name.startswith("reserved"))
    is_mute = not any(cf.op.startswith(_RESULTS) for cf in code.cf) and code.cf[-1].op != "RETURN"
    scaled = sum(bool(alu.omod or alu.fog_merge) for bundle in code.bundles() for alu in bundle.ops)
    is_all_scaled = 2 * scaled > sum(len(bundle.ops) for bundle in code.bundles())
    signs = reserved + is_mute + is_all_scaled + sum(cf.op.startswith(_SELDOM) for cf in code.cf)
    return min(len(rules.check(code)), NONSENSE - 1) + NONSENSE * signs


def best_fit(data: bytes) -> tuple[int, str] | None:
    """The fewest oddities on any family, and a chip of that family."""
    best = None
    for name in CANDIDATES:
        with suppress(Error):
            count = oddities(decode(data, chip(name)))
            best = best if best and best[0] <= count else (count, name)
            if not count:
                break
    return best


def decode_unnamed(data: bytes) -> Code:
    """For the default chip, saying so if the code is nonsense there and fits another."""
    default = chip(CANDIDATES[0])
    try:
        code = decode(data, default)
    except Error as fault:
        if fault.diagnostics[0].code != "too-large" and (fit := best_fit(data)):
            fault.diagnostics[0].suggestion = _advice(fit[1])
        raise
    if (count := oddities(code)) and (fit := best_fit(data)) and fit[0] < count:
        message = f"this was read as code for {default.name}, where it makes little sense"
        code.warnings.append(Diagnostic("warning", "wrong-chip", message, suggestion=_advice(fit[1])))
    return code


def _advice(name: str) -> str:
    return f"it fits {name}{' and the Wii U (latte)' * (name == 'rv770')}: name that target, as in `-t {name}`"
