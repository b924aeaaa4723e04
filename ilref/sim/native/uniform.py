"""A load whose index is the same for all lanes. Its words come from an address, to be broadcast as they are loaded."""

from __future__ import annotations

from ilref.llvm.writer import Slot, V
from ilref.sim.native import staging
from ilref.sim.native.sites import Site


def checked(site: Site, index: list[V], masks: list[V] | None = None, notes: bool = True) -> list[V]:
    if site.certain:
        return _read(site, site.byte(index[0]))

    def staged() -> list[V]:
        return staging.copy(for_first(site, masks), index[0], [0], None, notes)

    byte = site.byte(index[0])
    return _read(site, *site.either(site.beyond(byte, site.extent), staged, lambda: [byte]))


def early(site: Site, index: V) -> list[V]:
    """For one that nobody may turn out to want. `note_stray` goes where somebody does."""
    return site.written(early, [index], lambda inner, given: checked(inner, given, notes=False), site.certain)


def note_stray(site: Site, index: V, masks: list[V] | None) -> None:
    with site.out.only_if(site.beyond(site.byte(index), site.extent), rare=True):
        staging.copy(for_first(site, masks), index, [0], None)


def for_first(site: Site, masks: list[V] | None) -> Site:
    """The first active work-item stands for all."""
    return site._replace(place=site.out.op("add", site.place, site.out.first(*masks))) if masks else site


def _read(site: Site, byte: V) -> list[V]:
    out, size, element = site.out, site.access.size, site.out.offset(site.base(), byte)
    pairs = site.access.components[::2]
    if site.kind.doubles and size == 4 and site.access.components[1::2] == tuple(k + 1 for k in pairs):
        return [out.get(Slot(out.offset(element, k * size), V("double", ""))) for k in pairs]
    unit = V("float", "") if site.kind.floats else site.unit
    found = [out.get(Slot(out.offset(element, k * size), unit)) for k in site.access.components]
    return site.finished(found if size == 4 else [out.cast("zext", part, "i32") for part in found])
