"""One work-item's atomic update."""

from __future__ import annotations

from ilref.sim.native.addressing import Target
from ilref.sim.native.writer import Slot, V, Writer


def update(target: Target, place: Slot, a: V, b: V, contended: V, found: Slot) -> None:
    """Locked instructions are used only if other threads share the memory."""
    out, kind, done = target.out, target.access.update, target.out.fresh()
    if target.access.memory.scope == "launch":
        with out.only_if(out.op("icmp ne", contended, 0)):
            out.set(found, _locked(out, kind, place.pointer, a, b))
            out.jump(done)
    out.set(found, old := out.get(place))
    out.set(place, _updated(out, kind, old, a, b))
    out.fall_into(done)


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
