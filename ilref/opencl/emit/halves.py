"""64-bit integers a word at a time, for R700, which has no instructions for them. Low and high words alternate."""

from __future__ import annotations

from ilref.opencl.emit.builder import Builder
from ilref.opencl.emit.code import Words


def paired(low: Words, high: Words) -> Words:
    return [word for pair in zip(low, high, strict=True) for word in pair]


def added(out: Builder, a: Words, b: Words) -> Words:
    low = out.lanes("iadd", a[::2], b[::2])
    return paired(low, out.difference(out.lanes("iadd", a[1::2], b[1::2]), out.lanes("ult", low, a[::2])))


def negated(out: Builder, words: Words) -> Words:
    return added(out, out.lanes("inot", words), [1, 0] * (len(words) // 2))


def compared(out: Builder, relation: str, a: Words, b: Words, sign: str) -> Words:
    """`relation` is "eq", "ne", "lt" or "ge", and `sign` is "i" or "u"."""
    low = out.lanes(("i" if relation in ("eq", "ne") else "u") + relation, a[::2], b[::2])
    high = out.lanes(sign + relation, a[1::2], b[1::2])
    return out.lanes("cmov_logical", out.lanes("ieq", a[1::2], b[1::2]), low, high)


def shifted(out: Builder, mnemonic: str, words: Words, count: Words) -> Words:
    """As `ishl`, `ishr` or `ushr` would, with one word of `count` for each. A word's shift heeds only five bits."""
    left = mnemonic == "ishl"
    giving, taking = (words[::2], words[1::2]) if left else (words[1::2], words[::2])
    onwards, back = ("ishl", "ushr") if left else ("ushr", "ishl")
    crossing = out.lanes(back, out.lanes(back, giving, [1]), out.lanes("inot", count))
    kept, joined = out.lanes(mnemonic, giving, count), out.lanes("ior", out.lanes(onwards, taking, count), crossing)
    far, filling = out.lanes("iand", count, [32]), out.lanes("ishr", giving, [31]) if mnemonic == "ishr" else [0]
    given, taken = out.lanes("cmov_logical", far, filling, kept), out.lanes("cmov_logical", far, kept, joined)
    return paired(given, taken) if left else paired(taken, given)
