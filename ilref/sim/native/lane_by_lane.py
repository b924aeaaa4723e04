"""The way that suits any access: a function in which the active work-items take turns.

It moves data between the memory and a staging area, where the lanes lie in order and can be used as vectors.
"""

from __future__ import annotations

from itertools import pairwise

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.llvm.writer import VECTOR_WIDTH, Slot, V, Writer, i64
from ilref.sim.native.addressing import Target
from ilref.sim.native.atomics import update

MOST_LANES = 64
# The staging area has each lane's index, and then each lane's data. An atomic has two rows, and returns in the first.
ROW = 4 * MOST_LANES
_PARAMETERS = [V(kind, f"%a{k}") for k, kind in enumerate(("ptr", "i64", "i64", "ptr", "i64", "i64", "ptr"))]


def function(
    name: str, op: ops.Operation, access: Access, span: int, vectors: int, declarations: dict[str, str]
) -> str:
    """`span` is the number of units that a lane has in the staging area.

    A function that is much used is told its `vectors`, and then has unrolled code for when all their lanes are active.
    That code has an order of its own where no two lanes can clash. Otherwise the lowest lane goes first.
    """
    out, (base, size, contended, record, first_item, bits, staging) = Writer(declarations), _PARAMETERS
    whole, components = Target(out, access, base, size), access.components
    end = whole.limit(components[-1])
    together = not whole.private and all(b == a + 1 for a, b in pairwise(components))

    def index_of(lane: V, lanes: int = 0) -> V:
        return out.get(Slot(out.offset(staging, out.op("mul", lane, 4)), V("i32", "", lanes)))

    def staged(lane: V, component: int, count: int = 1) -> Slot:
        data = out.offset(staging, out.op("mul", lane, span * access.size))
        return Slot(out.offset(data, ROW + component * access.size), V(whole.element, "", count * (count > 1)))

    def move(lane: V, index: V, component: int, count: int = 1) -> None:
        target, near = whole, staged(lane, component, count)
        if whole.private:
            target = whole.of_vector(out.op("udiv", lane, VECTOR_WIDTH))
            target = target._replace(base=out.offset(target.base, out.op("mul", out.op("urem", lane, VECTOR_WIDTH), 4)))
        far = near._replace(pointer=target.address(index, component))
        if op is ops.ATOMIC:
            second = out.get(near._replace(pointer=out.offset(near.pointer, ROW)))
            update(target, far, out.get(near), second, contended, found=near)
        else:
            source, destination = (far, near) if op is ops.LOAD else (near, far)
            out.set(destination, out.get(source))

    def move_all(lane: V, index: V) -> None:
        for piece in [(components[0], len(components))] if together else [(k, 1) for k in components]:
            move(lane, index, *piece)

    def turn(lane: V) -> None:
        with out.only_if(out.op("icmp ult", index := index_of(lane), end), usual=True):
            move_all(lane, index)
            out.jump(done := out.fresh())
        _note_stray(out, record, out.op("add", first_item, lane), index)
        for component in components if op is not ops.STORE else ():
            out.set(staged(lane, component), 0)
        for component in components[:-1]:
            with out.only_if(out.op("icmp ult", index, whole.limit(component))):
                move(lane, index, component)
        out.fall_into(done)

    def few_columns(number: V) -> None:
        """Lanes sixteen apart are often neighbours in a tile, and so share a cache line."""
        first = out.op("mul", number, VECTOR_WIDTH // vectors)
        for lane in (out.op("add", first, k // vectors + k % vectors * VECTOR_WIDTH) for k in range(VECTOR_WIDTH)):
            move_all(lane, index_of(lane))

    def one_row(number: V) -> None:
        for lane in (out.op("add", out.op("mul", number, VECTOR_WIDTH), k) for k in range(VECTOR_WIDTH)):
            move_all(lane, index_of(lane))

    def columns_may_clash() -> V:
        """They cannot if, in the order of `few_columns`, each lane starts beyond the end of the last."""
        lanes = vectors * VECTOR_WIDTH
        indexes, order = index_of(i64(0), lanes), [k // vectors + k % vectors * VECTOR_WIDTH for k in range(lanes)]
        earlier, later = (out.shuffle(indexes, None, part) for part in (order[:-1] + order[:1], order[1:] + order[1:2]))
        least = -(-len(components) * access.size // max(access.stride, 1))
        return out.any(out.op("icmp ult", out.math("usub.sat", later, earlier), least))

    finished = out.fresh()
    if vectors and together:
        inside = out.bits(out.op("icmp ult", index_of(i64(0), vectors * VECTOR_WIDTH), end))
        usable = out.op("and", inside, out.cast("trunc", bits, inside.element))
        with out.only_if(out.op("icmp eq", usable, -1)):
            if op is ops.STORE and vectors > 1:
                with out.only_if(columns_may_clash()):
                    out.repeat(i64(0), i64(vectors), one_row)
                    out.jump(finished)
            out.repeat(i64(0), i64(vectors), few_columns)
            out.jump(finished)
    out.each_bit(bits, turn)
    out.fall_into(finished)
    return out.function(f"internal fastcc void {name}({', '.join(map(str, _PARAMETERS))})", "void")


def _note_stray(out: Writer, record: V, item: V, index: V) -> None:
    """`record` points to the lowest work-item that has strayed, and then its index."""
    earliest = Slot(record, i64(0))
    with out.only_if(out.op("icmp ult", item, out.get(earliest))):
        out.set(earliest, item)
        out.set(Slot(out.offset(record, 8), item), out.cast("zext", index, "i64"))
