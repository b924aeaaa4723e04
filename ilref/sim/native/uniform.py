"""A load whose index is the same for all lanes."""

from __future__ import annotations

from ilref.llvm.writer import Slot, V
from ilref.sim.native.lane_by_lane import lane_by_lane
from ilref.sim.native.layout import Own
from ilref.sim.native.sites import Site


def checked(site: Site, index: list[V]) -> list[V]:
    """Either way the words come from an address, so that they can be broadcast as they are loaded."""

    def careful(inner: Site, given: list[V]) -> list[V]:
        lane_by_lane(inner, given[0])
        return [_clipped(inner, given[0])]

    byte = site.byte(index[0])
    inside = site.out.offset(site.base(), byte)
    if site.certain:
        return _read(site, inside)
    (address,) = site.either(_outside(site, byte), lambda: site.elsewhere(_clipped, index, careful), lambda: [inside])
    return _read(site, address)


def early(site: Site, index: V) -> list[V]:
    """For one that nobody may turn out to want. `note_stray` goes where somebody does."""
    if site.certain:
        return checked(site, [index])
    return site.elsewhere(early, [index], lambda inner, given: _read(inner, _clipped(inner, given[0])))


def note_stray(site: Site, index: V) -> None:
    with site.out.only_if(_outside(site, site.byte(index)), rare=True):
        lane_by_lane(site, index)


def _outside(site: Site, byte: V) -> V:
    return site.beyond(byte, site.extent)


def _read(site: Site, element: V) -> list[V]:
    out, size = site.out, site.access.size
    unit = V("float", "") if site.kind.floats else site.unit
    found = [out.get(Slot(out.offset(element, k * size), unit)) for k in site.access.components]
    return found if size == 4 else [out.cast("zext", part, "i32") for part in found]


def _clipped(site: Site, index: V) -> V:
    """Copies the element to spare words, with 0 for what is out of range, and gives their address."""
    out, size, first, spare = site.out, site.access.size, site.byte(index), site.own_word(Own.SPARE).pointer
    for component in site.access.components:
        out.set(copy := Slot(out.offset(spare, component * size), site.unit), 0)
        with out.only_if(site.holds(byte := out.op("add", first, component * size))):
            out.set(copy, out.get(Slot(out.offset(site.base(), byte), site.unit)))
    return spare
