"""The quick way to load one unit for each lane, wherever their indexes point."""

from __future__ import annotations

from ilref.llvm.writer import VECTOR_WIDTH, WORDS, Slot, V, i32, i64
from ilref.sim.native.addressing import Target

_WINDOW = 4 * VECTOR_WIDTH  # Words.


def within_reach(target: Target) -> Target:
    """The part of the memory that is whole words, and that 32-bit offsets can name."""
    out = target.out
    return target._replace(size=out.op("and", out.math("umin", target.size, i64(1 << 31)), -4))


def load(target: Target, indexes: list[V], masks: list[V], near: bool) -> list[V]:
    """The active lanes are within reach. `near` is for AVX-512 only, and says that they may be close together."""
    out, (_, stride, offset, (component,), size, _) = target.out, target.access
    places = [out.op("add", out.op("mul", index, stride), offset + component * size) for index in indexes]
    numbers = [out.op("lshr", place, 2) for place in places]
    slots, done = [out.slot(WORDS) for _ in masks], out.fresh()
    if near:
        _from_windows(target, numbers, masks, slots, done)
    for slot, number, mask in zip(slots, numbers, masks, strict=True):
        addresses = out.value(number, f"getelementptr i32, {target.base}, {number}", "ptr")
        out.set(
            slot, out.call(f"masked.gather.{WORDS.suffix}.v{VECTOR_WIDTH}p0", WORDS, addresses, i32(1), mask, WORDS)
        )
    out.fall_into(done)
    words = [out.get(slot) for slot in slots]
    if size == 4:
        return words
    shifts = (out.op("shl", out.op("and", place, 4 - size), 3) for place in places)
    return [out.op("and", out.op("lshr", *pair), (1 << 8 * size) - 1) for pair in zip(words, shifts, strict=True)]


def _from_windows(target: Target, numbers: list[V], masks: list[V], slots: list[Slot], done: str) -> None:
    """Lanes that all fall in a few vectors are picked out of them, which is several times as fast as a gather."""
    out = target.out
    last = out.op("sub", out.cast("trunc", out.op("lshr", within_reach(target).size, 2), "i32"), _WINDOW)
    starts = [out.math("umin", out.lane(number, i32(0)), last) for number in numbers]
    picks = [out.op("sub", *pair) for pair in zip(numbers, starts, strict=True)]
    astray = [out.op("and", mask, out.op("icmp uge", pick, _WINDOW)) for mask, pick in zip(masks, picks, strict=True)]
    with out.only_if(out.op("and", out.op("xor", out.any(*astray), "true"), out.op("icmp sge", last, 0))):
        for slot, start, pick in zip(slots, starts, picks, strict=True):
            first = out.offset(target.base, out.op("mul", out.cast("zext", start, "i64"), 4))
            target.prefetch_after(first, 4 * _WINDOW)
            a, b, c, d = (out.get(Slot(out.offset(first, 4 * k), WORDS)) for k in range(0, _WINDOW, VECTOR_WIDTH))
            low, high = (out.call("x86.avx512.vpermi2var.d.512", WORDS, x, pick, y) for x, y in ((a, b), (c, d)))
            out.set(slot, out.select(out.op("icmp ult", pick, _WINDOW // 2), low, high))
        out.jump(done)
