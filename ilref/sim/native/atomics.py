"""Atomic updates. The work-items of a vector take turns, lowest first."""

from __future__ import annotations

from ilref.ir.interface import scope
from ilref.sim.native.addressing import Target
from ilref.sim.native.writer import Slot, V, Writer, i32


def update_in_turn(target: Target, index: V, allowed: V, a: V, b: V, contended: V) -> V:
    """Gives what each found. Locked instructions are used only if other threads share the memory."""
    out, update = target.out, target.access.update
    found = out.slot_holding(index.like(0))

    def turn(words: list[V], at: V) -> None:
        place, result, done = target.place(words[0], at), Slot(out.offset(found.pointer, at), i32(0)), out.fresh()
        if scope(target.access.memory) == "launch":
            with out.only_if(out.op("icmp ne", contended, 0)):
                out.set(result, _locked(out, update, place.pointer, *words[1:]))
                out.jump(done)
        out.set(result, old := out.get(place))
        out.set(place, _updated(out, update, old, *words[1:]))
        out.fall_into(done)

    out.each_lane(allowed, [index, a, b], turn)
    return out.get(found)


def _locked(out: Writer, update: str, pointer: V, a: V, b: V) -> V:
    if update in ("add", "sub", "xchg"):
        return out.value(a, f"atomicrmw {update} {pointer}, {a} seq_cst")
    out.fall_into(retry := out.fresh())
    old = out.value(a, f"load atomic i32, {pointer} monotonic, align 4")
    new = _updated(out, update, old, a, b)
    outcome = out.value(a, f"cmpxchg {pointer}, {old}, {new} seq_cst monotonic", "{i32, i1}")
    out.jump_if(out.value(a, f"extractvalue {outcome}, 1", "i1"), retry, when=False)
    return old


def _updated(out: Writer, update: str, old: V, a: V, b: V) -> V:
    match update:
        case "rsub":
            return out.op("sub", a, old)
        case "min" | "max" | "umin" | "umax":
            return out.math(update if update[0] == "u" else "s" + update, old, a)
        case "xchg":
            return a
        case "cmpxchg":
            return out.select(out.op("icmp eq", old, a), b, old)
        case "inc":
            return out.select(out.op("icmp ult", old, a), out.op("add", old, 1), 0)
        case "dec":
            return out.math("umin", out.op("sub", old, 1), a)
        case "mskor":
            return out.op("or", out.op("and", old, out.op("xor", a, -1)), b)
    return out.op(update, old, a)
