"""One work-item's atomic update."""

from __future__ import annotations

from ilref.llvm.atomics import retried_update, updated
from ilref.llvm.writer import Slot, V, Writer
from ilref.sim.native.addressing import Target


def update(target: Target, place: Slot, a: V, b: V, contended: V, found: Slot) -> None:
    """Locked instructions are used only if other threads share the memory."""
    out, kind, done = target.out, target.access.update, target.out.fresh()
    if target.access.memory.scope == "launch":
        with out.only_if(out.op("icmp ne", contended, 0)):
            out.set(found, _locked(out, kind, place.pointer, a, b))
            out.jump(done)
    out.set(found, old := out.get(place))
    out.set(place, updated(out, kind, old, a, b))
    out.fall_into(done)


def _locked(out: Writer, update: str, pointer: V, a: V, b: V) -> V:
    if update in ("add", "sub", "xchg"):
        return out.value(a, f"atomicrmw {update} {pointer}, {a} seq_cst")
    return retried_update(out, update, pointer, a, b, "seq_cst")
