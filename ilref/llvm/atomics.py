"""The atomic updates in LLVM IR."""

from __future__ import annotations

from ilref.llvm.writer import V, Writer


def retried_update(out: Writer, update: str, pointer: V, a: V, b: V, ordering: str) -> V:
    """Any update, by comparing and exchanging until no one else has come between. Gives the old word."""
    out.fall_into(retry := out.fresh())
    old = out.value(a, f"load atomic i32, {pointer} monotonic, align 4")
    new = updated(out, update, old, a, b)
    outcome = out.value(a, f"cmpxchg {pointer}, {old}, {new} {ordering} monotonic", "{i32, i1}")
    out.jump_if(out.value(a, f"extractvalue {outcome}, 1", "i1"), retry, when=False)
    return old


def updated(out: Writer, update: str, old: V, a: V, b: V) -> V:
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
