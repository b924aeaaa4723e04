"""The way for an index that is found, in the run, to go up by one step: a few scalar tests cover a vector."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.llvm.vectors import VectorWriter
from ilref.llvm.writer import V, i32
from ilref.sim.native import pieces
from ilref.sim.native.addresses import Ramp
from ilref.sim.native.anywhere import anywhere
from ilref.sim.native.moves import Moves
from ilref.sim.native.ramps import along_ramp
from ilref.sim.native.sites import PAGE, Site, together_elsewhere


def suits(op: ops.Operation, access: Access, step: int, runs: int) -> bool:
    apart = step * access.stride
    if access.memory.scope == "item":
        return step == 0 and runs == 1 and access.size == 4
    return op is not ops.ATOMIC and apart < 1 << 24 and apart % access.size == 0 and (op is ops.LOAD or step > 0)


def probe(out: VectorWriter, index: V, step: int, run: int) -> list[V]:
    """Whether the index fails to go in such runs, and the start of each."""
    first = out.shuffle(index, None, [lane - lane % run for lane in range(out.lanes)])
    expected = out.op("add", first, out.numbers(lane % run * step for lane in range(out.lanes)))
    return [out.not_all(out.op("icmp eq", index, expected)), *(out.lane(index, k) for k in range(0, out.lanes, run))]


def measure(out: VectorWriter, parts: list[V]) -> list[V]:
    """The step by which the index goes up through all these vectors, or all ones; and its start."""
    step = out.op("sub", out.lane(parts[0], 1), start := out.lane(parts[0], 0))
    lanes = (out.numbers(range(k * out.lanes, (k + 1) * out.lanes)) for k in range(len(parts)))
    expected = (out.op("add", out.op("mul", numbers, step), start) for numbers in lanes)
    right = [out.op("icmp eq", *pair) for pair in zip(parts, expected, strict=True)]
    return [out.select(out.not_all(*right), i32(-1), step), start]


def as_measured(sites: list[Site], index: list[V], step: int, ahead: int) -> list[V]:
    """For a row of vectors. `index` has what is common, what `measure` gave, and each vector's own."""
    (common, found, first, *own), out = index, sites[0].out
    start = out.op("add", common, first)
    fallback = partial(together_elsewhere, sites, _scattered, [common, *own], _scattered)
    strided = partial(_by_any_step, sites, start, found, fallback)
    dense = partial(along_ramp, sites, start, Ramp.even(step, len(sites) * out.lanes), ahead)
    return sites[0].either(out.op("icmp ne", found, step), strided, dense, rare=False)


def _scattered(sites: list[Site], index: list[V]) -> list[V]:
    (common, *own), results = index, []
    for site, part in zip(sites, own, strict=True):
        results += site.if_active(partial(anywhere, site, site.out.op("add", part, common), near=True))
    return results


def _by_any_step(sites: list[Site], start: V, step: V, fallback: Callable[[], list[V]]) -> list[V]:
    """For a step that is only known in the run, such as the length of a matrix's rows."""
    site = sites[0]
    out, access, piece = site.out, site.access, pieces.covering(site.access)
    first, apart = site.byte(start), out.op("mul", out.cast("zext", step, "i64"), access.stride)
    last = out.op("add", first, out.op("mul", apart, len(sites) * out.lanes - 1))
    # A step of all ones is beyond any memory.
    wrong = [site.beyond(last, site.extent if site.data else piece.end)]
    if access.stride % access.size and not site.aligned:
        wrong.append(out.op("icmp ne", out.op("and", apart, access.size - 1), 0))
    wrong += [out.not_all(*(each.mask for each in sites))] if site.data and site.kind.masked else []

    def quick() -> list[V]:
        address, results = out.offset(out.offset(site.base(), first), 0 if site.data else piece.start), []
        distances = [out.op("mul", apart, lane) for lane in range(out.lanes + 1)]
        for each in sites:
            *lanes, address = (out.offset(address, distance) for distance in distances)
            if site.data:
                pieces.store_each(out, access, lanes, each.data)
            else:
                results += pieces.components(out, access, piece, pieces.load_each(out, piece, lanes))
        return results

    return site.either(out.any(*wrong), fallback, quick)


def as_guessed(site: Site, index: list[V], step: int, near: bool) -> list[V]:
    """`index` has what is common, the vector's own, whether the guess is wrong, and each run's first index."""
    (common, own, astray, *starts), out = index, site.out
    moves, places = Moves(site, step, out.lanes // len(starts)), [site.byte(start) for start in starts]
    wrong = [*(site.beyond(byte, moves.reach) for byte in places), astray]
    masked = bool(site.data) and site.kind.masked and not site.private
    wrong += [out.not_all(site.mask)] if masked and not moves.can_mask else []

    def quick() -> list[V]:
        if site.private:
            return moves.private(site, places[0])
        addresses = [out.offset(site.base(), byte) for byte in places]
        if len(addresses) == 1 and 32 <= moves.reach <= 16 * out.lanes and site.access.memory.scope == "launch":
            site.prefetch(addresses[0], moves.reach, PAGE)
        whole = partial(moves.make, site, addresses)
        return moves.under([site.mask], partial(whole, masked=True), whole) if masked and moves.can_mask else whole()

    return site.either(out.any(*wrong), lambda: anywhere(site, out.op("add", own, common), near), quick)
