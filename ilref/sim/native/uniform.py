"""A load whose index is the same for all lanes. Its words come from an address, to be broadcast as they are loaded."""

from __future__ import annotations

from functools import partial

from ilref.llvm.writer import Slot, V
from ilref.sim.native import staging
from ilref.sim.native.sites import Site


def checked(sites: list[Site], index: list[V], notes: bool = True) -> list[V]:
    site = sites[0]
    byte = site.byte(index[0])
    if not site.certain:
        (byte,) = site.either(site.beyond(byte, site.extent), partial(_staged, sites, index[0], notes), lambda: [byte])
    return _read(site, byte)


def early(site: Site, index: V) -> list[V]:
    """For one that nobody may turn out to want. `note_stray` goes where somebody does."""
    return site.written(early, [index], lambda inner, given: checked([inner], given, notes=False), site.certain)


def note_stray(sites: list[Site], index: V) -> None:
    site = sites[0]
    with site.out.only_if(site.beyond(site.byte(index), site.extent), rare=True):
        _staged(sites, index, True)


def _staged(sites: list[Site], index: V, notes: bool) -> list[V]:
    """If all are active, the first stands for all."""
    site, masks = sites[0], [each.mask for each in sites if each.kind.masked]
    return staging.copy(site, index, [0] * (len(masks) * site.out.lanes or 1), masks, notes)


def _read(site: Site, byte: V) -> list[V]:
    out, size, element = site.out, site.access.size, site.out.offset(site.base(), byte)
    pairs = site.access.components[::2]
    if site.kind.doubles and size == 4 and site.access.components[1::2] == tuple(k + 1 for k in pairs):
        return [out.get(Slot(out.offset(element, k * size), V("double", ""))) for k in pairs]
    unit = V("float", "") if site.kind.floats else site.unit
    found = [out.get(Slot(out.offset(element, k * size), unit)) for k in site.access.components]
    return site.finished(found if size == 4 else [out.cast("zext", part, "i32") for part in found])
