"""The atomic updates in LLVM IR."""

from __future__ import annotations

from ilref.llvm.writer import V, Writer


def exchanged(out: Writer, pointer: V, expected: V, new: V, ordering: str) -> tuple[V, V]:
    """Gives the old word, and whether it was the expected one."""
    outcome = out.value(new, f"cmpxchg {pointer}, {expected}, {new} {ordering} monotonic", "{i32, i1}")
    return out.value(new, f"extractvalue {outcome}, 0"), out.value(new, f"extractvalue {outcome}, 1", "i1")


def retried_update(out: Writer, update: str, pointer: V, a: V, b: V, ordering: str) -> V:
    """Any update, by comparing and exchanging until no one else has come between. Gives the old word."""
    out.fall_into(retry := out.fresh())
    old = out.value(a, f"load atomic i32, {pointer} monotonic, align 4")
    _, is_done = exchanged(out, pointer, old, updated(out, update, old, a, b), ordering)
    out.jump_if(is_done, retry, when=False)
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
