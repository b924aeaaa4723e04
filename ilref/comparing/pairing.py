"""Turns a launch of one kernel into the same launch of another, which may name and take things differently."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import zip_longest

import numpy as np

from ilref.comparing.inputs import leftovers
from ilref.errors import error
from ilref.ir import ops
from ilref.ir.attributes import Fetch, Input
from ilref.ir.lazy import lazy
from ilref.ir.memory import kind_of, memory_named
from ilref.kernel import Kernel
from ilref.sim.bindings import Bindings
from ilref.sim.grid import Grid, items_of, make_grid
from ilref.sim.launch import Options
from ilref.sim.request import Request
from ilref.sim.samples import opencl_grid
from ilref.sim.signature import Parameter

SIZES = ("domain", "groups", "group_size", "global_size", "local_size")
Launch = dict[str, object]
_DOMAIN, _GROUPS, _GROUP = (32, 16), 8, 64
_SHAPES = {1: ((_GROUP,), (_GROUPS,)), 2: ((8, 8), (4, 2)), 3: ((4, 4, 4), (4, 2, 2))}  # A group's, and the groups'.
_CLASSES = {"image": "image", "sampler": "sampler", "value": "value", "local": "local"}


def request_of(kernel: Kernel, sizes: Launch, values: Launch, purpose: str = "run") -> Request:
    options = Options(sizes.get("domain"), sizes.get("groups"), sizes.get("group_size"))
    return kernel.request("il", purpose, options, (sizes.get("global_size"), sizes.get("local_size")), {}, values)


def _axes(kernel: Kernel) -> set[int]:
    """Those along which it asks where a work-item is."""
    inputs = (node.attrs for node in kernel.ir.instructions() if isinstance(node.attrs, Input))
    return {each.lane for each in inputs if each.name in ("local_id", "group_id")}


def sized(kernel: Kernel, given: Mapping[str, object]) -> tuple[Launch, Grid]:
    """The sizes that were given, and a modest launch for the rest."""
    sizes = {name: given[name] for name in SIZES if given.get(name) is not None}
    if kernel.description and not sizes.keys() & set(SIZES[:3]):
        group = kernel.opencl_kernel("il").interface.group_size
        if "global_size" not in sizes:
            usual, groups = _SHAPES[max(_axes(kernel), default=0) + 1]
            local = items_of(sizes.setdefault("local_size", group or usual))
            sizes["global_size"] = tuple(a * b for a, b in zip_longest(local, groups, fillvalue=1))
        return sizes, opencl_grid(sizes["global_size"], sizes.get("local_size", group))
    interface = kernel.launcher("il").requirements.interface
    if interface.stage != "cs":
        sizes.setdefault("domain", _DOMAIN if interface.stage == "ps" else math.prod(_DOMAIN))
    else:
        # A flat id is made from all three axes, and its kernel is launched in a row.
        sizes.setdefault("groups", _SHAPES[2][1] if max(_axes(kernel), default=0) == 1 else _GROUPS)
        sizes |= (
            {}
            if interface.group_size
            else {"group_size": sizes.get("group_size", min(_GROUP, interface.max_group_size or _GROUP))}
        )
    return sizes, make_grid(interface, *map(sizes.get, SIZES[:3]))


class Pairing:
    """`homes` has, for each parameter of the second kernel, that of the first which it stands for.

    Names decide. What is left is matched in order: images with images, numbers with numbers, arrays with arrays.
    """

    def __init__(self, first: Kernel, second: Kernel, given: Mapping[str, object]) -> None:
        self.first, self.second, self.given = first, second, given
        self.is_mixed = bool(second.description) and not first.description
        self.ours = list(first.bindings if self.is_mixed or not first.description else first.signature)
        self.theirs = list(second.signature if second.description else second.bindings)
        known = {each.name: each.name for each in self.ours}
        known |= {x.name: x.binding for x in first.symbols if x.kind != "uniform" and x.binding in known}
        self.homes = {each.name: known[each.name] for each in self.theirs if each.name in known}
        spare = [x for x in self.ours if x.name not in self.homes.values() and (x.required or x.written)]
        for each in sorted(self.theirs, key=lambda each: each.written):
            if each.name not in self.homes and each.name not in given and second.description:
                match = next((x for x in spare if self._can_stand_for(each, x)), None)
                if match:
                    self.homes[each.name] = spare.pop(spare.index(match)).name

    @lazy
    def _always_written(self) -> set[str]:
        """The first kernel's outputs, unless it may leave a pixel as it was."""
        nodes = list(self.first.ir.instructions())
        if any(node.op is ops.DISCARD for node in nodes):
            return set()
        exported = {node.attrs for node in nodes if node.op is ops.EXPORT}
        return {output.name for output in self.first.launcher("il").requirements.exports & exported}

    def _can_stand_for(self, theirs: Parameter, ours: Parameter) -> bool:
        if self.is_mixed:  # A port by hand may take an image as a plain array.
            return (
                theirs.written == ours.written
                and theirs.kind not in ("value", "local", "sampler")
                and ours.kind != "sampler"
            )
        return _CLASSES.get(theirs.kind) == _CLASSES.get(ours.kind)

    def second_launch(self, sizes: Launch, grid: Grid, values: Launch) -> tuple[Launch, Launch]:
        own = {
            each.name: self.given[each.name]
            for each in self.theirs
            if each.name in self.given and each.name not in self.homes
        }
        if not self.is_mixed:
            return sizes, {name: values[home] for name, home in self.homes.items() if home in values} | own
        request = request_of(self.first, sizes, values)
        bound = Bindings(request.launcher.requirements, grid, request.bindings, False, {})
        found = {each.name: own.get(each.name) for each in self.theirs}
        found |= {x.name: self._argument(x, grid, values, bound) for x in self.theirs if x.name not in own}
        if grid.group_size:
            whole = tuple(a * b for a, b in zip(grid.extent, grid.group_size, strict=True))
            return {"global_size": whole, "local_size": grid.group_size}, found
        return {"global_size": grid.extent[:2]}, found

    def _argument(self, theirs: Parameter, grid: Grid, values: Launch, bound: Bindings) -> object:
        home = self.homes.get(theirs.name, "")
        if theirs.kind == "sampler":
            settings = values.get(home, {})
            return {**(settings if isinstance(settings, Mapping) else {}), "normalized": self._is_normalised(home)}
        if theirs.kind == "image" and home in values:
            is_wide = isinstance(data := values[home], np.ndarray) and data.itemsize == 8
            return np.ascontiguousarray(data).view(np.uint32) if is_wide else data
        if kind_of(home):
            unused = np.eye(3, 4, -1, np.float32)
            array = np.array(bound.buffers.get(memory_named(home), unused))
            if home not in values and home in self._always_written:
                array = leftovers(np.dtype(np.float32), (array.nbytes // 4,))
            return array.reshape(-1).view(np.uint8 if array.nbytes % np.dtype(theirs.type).itemsize else theirs.type)
        owner, _, axis = theirs.name.rpartition("_")
        if axis in ("width", "height", "depth") and theirs.kind == "value":
            shape = bound.buffers.get(memory_named(f"{owner}.shape")) if kind_of(f"{owner}.shape") else grid.extent
            if shape is not None:
                return int(shape[("width", "height", "depth").index(axis)])
        message = f"nothing of the first kernel's stands for the argument {theirs.name}"
        raise error("missing-binding", message, suggestion=f"give {theirs.name} a value, or name it after a binding")

    def _is_normalised(self, sampler: str) -> bool:
        fetches = (node.attrs for node in self.first.ir.instructions() if isinstance(node.attrs, Fetch))
        return any(fetch.normalized[0] for fetch in fetches if f"s{fetch.sampler}" == sampler)
