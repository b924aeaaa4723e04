"""The quick way: within each run of lanes the index goes up by one step, so that a few scalar tests cover them all."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.llvm.vectors import VectorWriter
from ilref.llvm.writer import Slot, V, i32
from ilref.sim.native import pieces
from ilref.sim.native.sites import Site

_PAGE = 4096


class Runs(NamedTuple):
    step: int
    starts: list[V]  # The index of each run's first lane.
    astray: V | None = None  # If this is a guess, whether it is wrong.


def suits(op: ops.Operation, access: Access, step: int, runs: int) -> bool:
    apart = step * access.stride
    if access.memory.scope == "item":
        return step == 0 and runs == 1 and access.size == 4
    return (
        op is not ops.ATOMIC
        and apart < 1 << 24
        and apart % access.size == 0
        and (op is ops.LOAD or step > 0 or runs == 1)
    )


def probe(out: VectorWriter, index: V, step: int, run: int) -> list[V]:
    """Whether the index fails to go in such runs, and the start of each."""
    first = out.shuffle(index, None, [lane - lane % run for lane in range(out.lanes)])
    expected = out.op("add", first, out.numbers(lane % run * step for lane in range(out.lanes)))
    return [out.not_all(out.op("icmp eq", index, expected)), *(out.lane(index, k) for k in range(0, out.lanes, run))]


def measure(out: VectorWriter, index: V) -> list[V]:
    """The step by which the index goes up, or all ones; and its start."""
    step = out.op("sub", out.lane(index, 1), start := out.lane(index, 0))
    expected = out.op("add", out.op("mul", out.numbers(range(out.lanes)), step), start)
    return [out.select(out.not_all(out.op("icmp eq", index, expected)), i32(-1), step), start]


def by_any_step(site: Site, start: V, step: V, fallback: Callable[[], list[V]]) -> list[V]:
    """For a step that is only known in the run, such as the length of a matrix's rows."""
    out, access, piece = site.out, site.access, pieces.covering(site.access)
    first, apart = site.byte(start), out.op("mul", out.cast("zext", step, "i64"), access.stride)
    last = out.op("add", first, out.op("mul", apart, out.lanes - 1))
    # A step of all ones is beyond any memory.
    wrong = [site.beyond(last, site.extent if site.data else piece.end)]
    wrong += [out.op("icmp ne", out.op("and", apart, access.size - 1), 0)] if access.stride % access.size else []
    wrong += [out.not_all(site.mask)] if site.data and site.kind.masked else []

    def quick() -> list[V]:
        address = out.offset(out.offset(site.base(), first), 0 if site.data else piece.start)
        each = [out.offset(address, out.op("mul", apart, lane)) for lane in range(out.lanes)]
        if not site.data:
            return pieces.components(out, access, piece, pieces.load_each(out, piece, each))
        pieces.store_each(out, access, each, site.data)
        return []

    return site.either(out.any(*wrong), fallback, quick)


def in_runs(site: Site, runs: Runs, fallback: Callable[[bool], list[V]]) -> list[V]:
    """`fallback` is told whether it will be wanted for more than the edge of the memory."""
    out, access = site.out, site.access
    apart, length = runs.step * access.stride, out.lanes // len(runs.starts)
    piece = pieces.covering(access)
    span = _span(site, piece, apart)
    end = site.extent if site.data or site.private else piece.end
    end = max(end, piece.start + apart) if span else end
    places = [site.byte(start) for start in runs.starts]
    wrong = [site.beyond(byte, (length - 1) * apart + end) for byte in places]
    wrong += [runs.astray] if runs.astray else []
    needs_all = bool(site.data and site.kind.masked and apart and not _can_mask(site, piece, span))
    if needs_all:
        wrong.append(out.not_all(site.mask))

    def quick() -> list[V]:
        if site.private:
            return _private(site, places[0])
        addresses = [out.offset(site.base(), byte) for byte in places]
        if length * apart >= 32 and apart <= 16 and length == out.lanes and access.memory.scope == "launch":
            _prefetch(site, addresses[0], length * apart)
        each = [out.offset(address, lane * apart) for address in addresses for lane in range(length * (not span))]
        if site.kind.op is ops.STORE:
            if span:
                _store_dense(site, piece, span, addresses, masked=site.kind.masked and not needs_all)
            elif apart:
                pieces.store_each(out, access, each, site.data)
            else:
                pieces.store_each(out, access, addresses, [out.lane(word, out.last(site.mask)) for word in site.data])
            return []
        if span or not apart:
            return pieces.components(out, access, piece, _load_dense(site, piece, span, addresses))
        units = pieces.load_each(out, piece, [out.offset(address, piece.start) for address in each])
        return pieces.components(out, access, piece, units)

    if site.certain:
        return site.finished(quick())
    return site.either(out.any(*wrong), lambda: fallback(needs_all or bool(runs.astray)), quick)


def _span(site: Site, piece: pieces.Piece, apart: int) -> int:
    """The units from one lane to the next, if whole vectors of them are worth moving; else 0."""
    span, left_over = divmod(apart, piece.unit_bytes)
    masks = site.out.mask_registers
    if left_over or span not in (1, 2, 4) or span < piece.units or site.private or (piece.units == 4 and not masks):
        return 0
    if site.kind.op is ops.STORE and (pieces.exactly(site.access) != [piece] or (span > piece.units and not masks)):
        return 0
    return span


def _can_mask(site: Site, piece: pieces.Piece, span: int) -> bool:
    return span > 0 and (site.out.mask_registers or (site.kind.cpu.permutes and piece.unit_bytes == 4))


def _prefetch(site: Site, address: V, length: int) -> None:
    """The CPU's own prefetcher stops at the end of each page. A prefetch cannot fault."""
    for line in range(_PAGE, _PAGE + length, 64):
        site.out.call("prefetch.p0", None, site.out.offset(address, line), i32(0), i32(3), i32(1))


def _load_dense(site: Site, piece: pieces.Piece, span: int, addresses: list[V]) -> list[V]:
    """With a span of 0, the lanes of a run all load one piece."""
    out, length = site.out, site.out.lanes // len(addresses)
    shape = V(piece.unit, "", span * length or piece.units)
    whole = out.joined([out.get(Slot(out.offset(address, piece.start), shape)) for address in addresses])
    if span == 1:
        return [whole]
    places = [lane * span if span else lane // length * piece.units for lane in range(out.lanes)]
    return [out.shuffle(whole, None, [at + k for at in places]) for k in range(piece.units)]


def _store_dense(site: Site, piece: pieces.Piece, span: int, addresses: list[V], masked: bool) -> None:
    out, gaps = site.out, span > piece.units
    units = pieces.units_of(out, site.access, piece, [out.spread(word) for word in site.data])
    units = [out.cast("trunc", unit, piece.unit) for unit in units]
    whole, count = pieces.interleaved(out, (units * span)[:span]), span * out.lanes // len(addresses)

    def store(mask: V | None) -> list[V]:
        for number, address in enumerate(addresses):
            part, place = range(number * count, (number + 1) * count), out.offset(address, piece.start)
            values = out.shuffle(whole, None, part) if len(addresses) > 1 else whole
            if mask is None:
                out.set(Slot(place, values), values)
                continue
            wanted = out.shuffle(mask, out.nobody, [k // span if k % span < piece.units else out.lanes for k in part])
            out.call(f"masked.store.{values.suffix}.p0", None, values, place, i32(1), out.truth(wanted))
        return []

    if masked and not out.mask_registers:  # AVX2's masked store is slow on AMD's CPUs before Zen 4.
        site.either(out.not_all(site.mask), partial(store, site.mask), partial(store, None))
    else:
        store(site.mask if masked or gaps else None)


def _private(site: Site, byte: V) -> list[V]:
    """Every work-item has the same index into its own array."""
    out = site.out
    first = out.offset(site.base(), out.op("mul", byte, out.lanes))
    slots = [Slot(out.offset(first, 4 * out.lanes * component), out.words) for component in site.access.components]
    for slot, word in zip(slots, site.data, strict=False):
        out.set(slot, out.select(site.mask, out.spread(word), out.get(slot)) if site.kind.masked else word)
    return [] if site.data else [out.get(slot) for slot in slots]
