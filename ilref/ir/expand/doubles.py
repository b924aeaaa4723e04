"""Keeps a double in one piece where IL works on its two words. Every bit is kept, apart from the sign of a NaN."""

from ilref.ir import ops
from ilref.ir.bits import SIGN, double_bits
from ilref.ir.expand.integers import Rules
from ilref.ir.expand.known_bits import ones
from ilref.ir.nodes import Instruction, Operand, Operands
from ilref.ir.rewrite import Rewriter

_DEEPEST_SELECT = 4
LEAST_NORMAL, _ONE, _DOUBLE_SIGN = 1 << 52, 1023 << 52, 1 << 63
_LESS_BIAS = double_bits(-(2.0**52 + 2.0**31))  # The chips make a double of an `int` by putting it in the low word.
_PACK = ops.PRIMITIVES["pack"]
# What is done to a double by doing this to its high word.
_ON_THE_SIGN: dict[tuple[str, Operands], str] = {
    **{("fneg", ()): "dneg", ("xor", (SIGN,)): "dneg"},
    **{("fabs", ()): "dabs", ("and", (SIGN - 1,)): "dabs"},
}


def _half(into: Rewriter, name: str, double: Operand) -> Operand | None:
    if halves := into.made(double, "pack"):
        return halves[name == "high"]
    for whole, on_word in ("dneg", "fneg"), ("dabs", "fabs"):
        if inner := into.made(double, whole):
            half = into.compute(name, *inner)
            return into.compute(on_word, half) if name == "high" else half
    return None


def _signed(into: Rewriter, low: Operand, high: Operand) -> tuple[Operand, list[str]] | None:
    """The double that two words were taken from, and what has been done to its sign since, in order."""
    steps: list[str] = []
    while (node := into.definitions.get(high)) and (step := _ON_THE_SIGN.get((node.op.name, node.args[1:]))):
        if len(steps) == 2:
            return None
        high, steps = node.args[0], [step, *steps]
    whole = into.made(low, "low")
    return (whole[0], steps) if whole and whole == into.made(high, "high") else None


def _arms(into: Rewriter, low: Operand, high: Operand) -> tuple[Operand, list[tuple[Operand, Operand]]] | None:
    """The test that chooses both words, and the two pairs. A word that is the same in both has lost its select."""
    lows, highs = into.made(low, "select"), into.made(high, "select")
    if not highs:
        return None
    if not lows or lows[0] is not highs[0]:
        lows = highs[0], low, low
    return highs[0], [(lows[1], highs[1]), (lows[2], highs[2])]


def _with_sign(into: Rewriter, high: Operand) -> tuple[Operand, Operand] | None:
    """The word that gives all but the sign, and the double that gives that."""
    terms = into.made(high, "or")
    for sign, rest in (terms, terms[::-1]) if terms else ():
        word, mask = into.made(sign, "and") or (0, 0)
        if mask == SIGN and (double := into.made(word, "high")) and not ones(into, rest) & SIGN:
            size, kept = into.made(rest, "and") or (0, 0)
            return size if kept == SIGN - 1 else rest, double[0]
    return None


def _is_whole(into: Rewriter, low: Operand, high: Operand, depth: int) -> bool:
    """Whether it takes no new `pack` to have these words as a double."""
    if isinstance(low, int) and isinstance(high, int):
        return True
    if into.known.get((_PACK, (low, high), None)) or _signed(into, low, high):
        return True
    if depth and (parts := _with_sign(into, high)):
        return _is_whole(into, low, parts[0], depth - 1)
    arms = _arms(into, low, high) if depth else None
    return arms is not None and all(_is_whole(into, *arm, depth - 1) for arm in arms[1])


def _pack(into: Rewriter, _: str, low: Operand, high: Operand) -> Operand | None:
    if into.known.get((_PACK, (low, high), None)):
        return None
    if signed := _signed(into, low, high):
        double, steps = signed
        for step in steps:
            double = into.compute(step, double)
        return double
    if (parts := _with_sign(into, high)) and _is_whole(into, low, high, _DEEPEST_SELECT):
        return into.compute("dcopysign", into.compute("pack", low, parts[0]), parts[1])
    if (arms := _arms(into, low, high)) and _is_whole(into, low, high, _DEEPEST_SELECT):
        return into.compute("dselect", arms[0], *(into.compute("pack", *arm) for arm in arms[1]))
    if (node := into.definitions.get(high)) and (last := _ON_THE_SIGN.get((node.op.name, node.args[1:]))):
        # Words that were loaded, or read from variables, may then never be parted.
        is_given = all(each.op in (ops.LOAD, ops.GET) for x in (low, node.args[0]) if (each := into.definitions.get(x)))
        is_given = is_given or _is_whole(into, low, node.args[0], _DEEPEST_SELECT)
        return into.compute(last, into.compute("pack", low, node.args[0])) if is_given else None
    return None


def stored_whole(into: Rewriter, node: Instruction) -> Operands | None:
    """Stores the halves of a choice between doubles, in place of two choices between words."""
    index, *words = node.args
    for k in range(0, len(words) - 1, 2):
        low, high = words[k : k + 2]
        if into.made(high, "select", "or") and _is_whole(into, low, high, _DEEPEST_SELECT) and _has_half(into, high):
            double = into.compute("pack", low, high)
            words[k : k + 2] = [into.compute(half, double) for half in ("low", "high")]
    return into.emit(node.op, (index, *words), node.attrs) if (index, *words) != node.args else None


def _has_half(into: Rewriter, word: Operand, depth: int = _DEEPEST_SELECT) -> bool:
    """If not, the kernel may have no doubles at all."""
    terms = into.made(word, "select", "or", "and") if depth else ()
    return bool(into.made(word, "high")) or any(_has_half(into, term, depth - 1) for term in terms)


def _sum(into: Rewriter, _: str, a: Operand, b: Operand) -> Operand | None:
    for term, other in (b, a), (a, b):
        if negated := into.made(term, "dneg"):
            return into.compute("dsub", other, *negated)
        match into.made(other, "pack") if term == _LESS_BIAS else ():
            case biased, 0x43300000 if (flipped := into.made(biased, "xor", "add"))[1:] == (SIGN,):
                return into.compute("i32_to_f64", flipped[0])
    return None


def _zero_if(into: Rewriter, test: Operand, x: Operand) -> Operand:
    return into.compute("dselect", test, into.compute("dmul", x, 0), x)


def quotient(into: Rewriter, words: Operands) -> Operands:
    """IEEE's, but a denormal counts as zero, and so does what is less than any normal number before it is rounded."""
    compute = into.compute
    a, b = compute("pack", *words[:2]), compute("pack", *words[2:])
    size = compute("dabs", b)
    at_least_one = compute("dselect", compute("dlt", _ONE, size), size, _ONE)
    is_tiny = compute("dlt", compute("dabs", a), compute("dmul", at_least_one, LEAST_NORMAL))
    divisor = b if into.made(b, "i32_to_f64", "f32_to_f64") else _zero_if(into, compute("dlt", size, LEAST_NORMAL), b)
    whole = compute("ddiv", _zero_if(into, is_tiny, a), divisor)
    return compute("low", whole), compute("high", whole)


def _before_flushing(into: Rewriter, value: Operand) -> Operand | None:
    match into.made(value, "dselect"):
        case test, zero, x if into.made(zero, "dmul") == (x, 0):
            size, least = into.made(test, "dlt") or (0, 0)
            return x if least == LEAST_NORMAL and into.made(size, "dabs") == (x,) else None
    return None


def _comparison(into: Rewriter, name: str, a: Operand, b: Operand) -> Operand | None:
    """Beside itself or a constant, a denormal need not be made zero first."""
    if a is b and (x := _before_flushing(into, a)) is not None:
        return into.compute(name, x, x)
    constant, is_first = (a, True) if isinstance(a, int) else (b, False)
    if not isinstance(constant, int) or (x := _before_flushing(into, b if is_first else a)) is None:
        return None
    if (size := constant & ~_DOUBLE_SIGN) >= LEAST_NORMAL:
        return into.compute(name, *((constant, x) if is_first else (x, constant)))
    if size or name in ("deq", "dne"):
        return None
    # Zero now reaches up to the least normal number on each side, but not to that itself.
    edge = LEAST_NORMAL | _DOUBLE_SIGN * ((name == "dlt") != is_first)
    return into.compute("dle" if name == "dlt" else "dlt", *((edge, x) if is_first else (x, edge)))


RULES: Rules = {"low": _half, "high": _half, "pack": _pack, "dadd": _sum}
RULES |= dict.fromkeys(("deq", "dne", "dlt", "dle"), _comparison)
