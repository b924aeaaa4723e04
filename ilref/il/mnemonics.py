"""Reads the first word of a statement: a mnemonic and its suffixes."""

import re
from collections.abc import Iterator
from functools import cache

from ilref.il import grammar, lexer
from ilref.il.grammar import Form, Suffix
from ilref.il.operands import lane_set
from ilref.il.report import Fault, closest, did_you_mean, quoted
from ilref.il.syntax import SuffixValue
from ilref.ir.attributes import LANES

_NAME = re.compile(r"[a-z0-9_]{0,80}")
_JUMPS = ("goto", "jmp", "jump", "bra", "br", "label")
_GOTO_REWRITE = (
    "work-items that share a wavefront share one program counter. Each `if` or loop pushes a mask of those that take "
    "part onto a stack, and its end pops it; a jump would leave that mask stack wrong. To jump forwards, write "
    "`if_logicalz r0.x` ... `endif` round the lines to skip. To jump back, write `whileloop` ... "
    "`break_logicalz r0.x` ... `endloop`"
)
# What people expect from other languages, where spelling alone would suggest the wrong thing.
_ELSEWHERE = {
    "if": "write `if_logicalnz` to test bits, or `ifc_relop(lt)` to compare floats",
    "while": "write `whileloop`, and leave it with `break_logicalz`",
    "for": "write `whileloop`, and leave it with `break_logicalz`",
    "isub": "add the negative: `iadd r0, r1, r2_neg(xyzw)`",
    "dsub": "add the negative: `dadd r0.xy, r1.xy, r2.xy_neg(yw)`",
    "idiv": "IL divides only unsigned integers, with `udiv`",
    "imod": "IL divides only unsigned integers, with `umod`",
    "barrier": "write `fence_threads_lds`",
    "return": "write `ret_dyn`",
    "select": "did you mean `cmov_logical`?",
    **{f"{kind}gt": f"swap the sources and use `{kind}lt`" for kind in ("", "i", "u", "d")},
    **{f"{kind}le": f"swap the sources and use `{kind}ge`" for kind in ("", "i", "u", "d")},
    **{word: f"did you mean `i{word}`?" for word in ("or", "xor", "not", "shl")},
}


def find_form(head: str) -> tuple[Form, int] | None:
    """The instruction with the longest mnemonic that starts `head`, which is in lower case, and that length."""
    known = grammar.mnemonics()
    word = _name(head)
    while word and word not in known:
        word = word.rpartition("_")[0]
    return (grammar.form(known[word]), len(word)) if word else None


def unknown_mnemonic(head: str) -> Fault:
    word = _name(head)
    if word in _JUMPS or (word and head == f"{word}:"):
        return Fault("goto", "IL has no `goto` and no labels to jump to", _GOTO_REWRITE)
    if head.startswith(("//", "#")):
        return Fault("unknown-mnemonic", f"{quoted(head)} is not an instruction", "start a comment with `;`")
    hint = _ELSEWHERE.get(word) or did_you_mean(word, _suggestions())
    return Fault("unknown-mnemonic", f"there is no instruction {quoted(word if '(' in head and word else head)}", hint)


def scan_suffixes(form: Form, head: str, at: int) -> Iterator[tuple[Suffix, str | None, int, int]]:
    """Each suffix of `head` from `at` on, with its argument, start and end."""
    pattern, known = _suffix_table(form)
    while at < len(head):
        found = pattern.match(head, at)
        if not found or found.end() == at:
            raise _unknown_suffix(form, head, at)
        word, argument = found[1] or "", found[2]
        if not word and word not in known:  # The guide writes `ffb(hi)` for `ffb_hi`.
            word, argument = argument or "", None
        if word not in known:
            raise _unknown_suffix(form, head, at)
        suffix, bare_value = known[word]
        if bare_value and argument is not None:
            raise Fault("bad-suffix", f"`_{word}` takes no value", offset=at)
        yield suffix, bare_value or argument, at, found.end()
        at = found.end()


def parse_suffixes(form: Form, head: str, at: int, into: dict[str, SuffixValue]) -> list[Fault]:
    """Reads every suffix that it can, and returns what is wrong with the others."""
    faults, seen = list[Fault](), list[Suffix]()
    try:
        for suffix, argument, start, _ in scan_suffixes(form, head, at):
            if rival := next((other for other in seen if _share_bits(other, suffix)), None):
                both = "is given twice" if rival is suffix else f"cannot go with `{usage(rival)}`"
                return [*faults, Fault("bad-suffix", f"`{usage(suffix)}` {both}", offset=start)]
            seen.append(suffix)
            try:
                into[suffix.name] = _value(suffix, argument)
            except Fault as fault:
                faults.append(Fault(fault.code, fault.message, fault.suggestion, start))
    except Fault as fault:
        return [*faults, fault]
    return faults + _missing(form, seen)


def usage(suffix: Suffix) -> str:
    """How the suffix is written, for a message."""
    if suffix.name == "scale":
        return "_x2..._d8"
    if suffix.type in ("flag", "lanes"):
        return f"_{suffix.spelling}"
    return f"{'_' if suffix.spelling else ''}{suffix.spelling}({'...' if suffix.type == 'choice' else 'n'})"


def _share_bits(first: Suffix, second: Suffix) -> bool:
    return first is second or (first.width > 0 and (first.word, first.bits) == (second.word, second.bits))


def _name(head: str) -> str:
    found = _NAME.match(head)
    return found[0] if found else ""


def _suggestions() -> list[str]:
    return [*grammar.mnemonics(), "sample_resource", "load_resource", "dcl_resource_id"]


@cache
def _suffix_table(form: Form) -> tuple[re.Pattern[str], dict[str, tuple[Suffix, str]]]:
    known: dict[str, tuple[Suffix, str]] = {}
    for suffix in form.suffixes.values():
        if suffix.name != "scale":  # It is only ever bare, and `div_scale` is another instruction.
            known |= dict.fromkeys((suffix.spelling.lower(), *suffix.aliases), (suffix, ""))
        if suffix.bare:
            values = (*suffix.values, *suffix.synonyms)
            known |= {prefix + value: (suffix, value) for value in values for prefix in ("", suffix.prefix)}
    words = "|".join(re.escape(word) for word in sorted(known, key=len, reverse=True) if word) or "(?!)"
    # A few declarations set their words apart with spaces or bars, with or without the underscore.
    joint = r"[\s|,_]++" if "detached" in form.rules else r"\s*+_"
    return re.compile(rf"(?:{joint}({words})(?![a-z0-9]))?(?:\s*+\(([^()]*+)\))?"), known


def _unknown_suffix(form: Form, head: str, at: int) -> Fault:
    known = [f"_{word}" for word in _suffix_table(form)[1] if word]
    rest = head[at:].strip()
    word = _name(rest)
    if head[:at] in grammar.mnemonics() and "detached" not in form.rules:
        # `cmov_logicl` is a slip in a longer mnemonic, not a suffix of `cmov`.
        others = [name for name in _suggestions() if name != head[:at]]
        near = closest(_name(head), [*others, *(head[:at] + name for name in known)])
        if near.startswith(f"{head[:at]}_") and near in others and closest(word, [near[at:]]):
            return Fault("unknown-mnemonic", f"there is no instruction `{_name(head)}`", f"did you mean `{near}`?")
    if word in known:
        return Fault("bad-suffix", f"cannot read {quoted(rest)}", "check its brackets", at)
    takes = [usage(suffix) for suffix in form.suffixes.values() if suffix.name not in ("scale", "prec")]
    hint = did_you_mean(word, known) or (f"it takes {', '.join(takes)}" if takes else "")
    return Fault("bad-suffix", f"`{form.mnemonic}` has no suffix {quoted(word or rest)}", hint, at)


def _missing(form: Form, seen: list[Suffix]) -> list[Fault]:
    wanted = {suffix.needs for suffix in seen}
    lacking = [usage(s) for s in form.suffixes.values() if (s.required or s.name in wanted) and s not in seen]
    if lacking:
        return [Fault("missing-suffix", f"`{form.mnemonic}` needs `{''.join(lacking)}`")]
    if form.rules.get("needs_suffix") and not seen:
        return [
            Fault("missing-suffix", f"`{form.mnemonic}` needs one of {', '.join(map(usage, form.suffixes.values()))}")
        ]
    return []


def _value(suffix: Suffix, argument: str | None) -> SuffixValue:
    if suffix.type == "flag":
        if argument is not None:
            raise Fault("bad-suffix", f"`{usage(suffix)}` takes no value")
        return True
    if suffix.type == "lanes":
        return LANES if argument is None else lane_set(argument.strip())
    if argument is None:
        raise Fault("bad-suffix", f"`{usage(suffix)}` needs a value in brackets")
    words = [word.strip() for word in argument.split(",")]
    if suffix.type == "choice":
        choice = _choice(suffix, words[0])
        if len(words) == 1:
            return choice
        if suffix.option and words[1:] == [suffix.option]:
            return str(choice), suffix.option
        hint = f"only `{suffix.option}` may follow" if suffix.option else ""
        raise Fault("bad-suffix", f"`{usage(suffix)}` cannot take {quoted(argument)}", hint)
    if len(words) > suffix.count:
        raise Fault("bad-suffix", f"`{usage(suffix)}` has too many values")
    if suffix.type == "integer":
        return _integer(suffix, words[0])
    values = [_fixed(suffix, word) for word in words] + [0.0] * (suffix.count - len(words))
    return values[0] if suffix.count == 1 else tuple(values)


def _choice(suffix: Suffix, word: str) -> SuffixValue:
    name, number = suffix.synonyms.get(word, word), lexer.real(word)
    # A narrow field in the tokens holds only the first values of a list.
    held = suffix.values[: 1 << suffix.width] if suffix.width else suffix.values
    allowed = [each for each in held if each not in suffix.refuses]
    for each, choice in zip(suffix.values, suffix.choices, strict=True):
        if each in allowed and (each == name or choice == number):
            return choice
    hint = f"{did_you_mean(word, allowed)} the values are {', '.join(allowed)}".strip()
    raise Fault("bad-suffix", f"`{usage(suffix)}` cannot take {quoted(word)} here", hint)


def _integer(suffix: Suffix, word: str) -> int:
    value, highest = lexer.word(word, "uint"), (1 << suffix.width) - suffix.step
    if value > highest or value % suffix.step:
        kind = f"a multiple of {suffix.step}" if suffix.step > 1 else "a number"
        raise Fault("bad-value", f"`{usage(suffix)}` takes {kind} from 0 to {highest}, not {value}")
    return value


def _fixed(suffix: Suffix, word: str) -> float:
    value, step = lexer.real(word), 1 / (1 << suffix.fraction)
    bound = (1 << (suffix.width - 1)) * step
    if value is None:
        raise Fault("bad-number", f"{quoted(word)} is not a number")
    if not -bound <= value < bound or value % step:
        raise Fault("bad-value", f"`_{suffix.spelling}` goes from {-bound:g} to {bound - step:g} in steps of {step:g}")
    return value
