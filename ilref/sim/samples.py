"""Values that a kernel will take: for the workbench to start from, and to paste into a launch that lacks some."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from keyword import iskeyword
from typing import NamedTuple

import numpy as np

from ilref.errors import Diagnostic, Error
from ilref.ir.interface import Interface
from ilref.sim.grid import Grid, size_of
from ilref.sim.signature import Parameter
from ilref.sim.textures import CUBE_FACES, LAYOUTS
from ilref.sim.values import type_name

DOMAIN = "4,2"
_GROUP_SIZE = 64
CORNERS = "(0,0,0,1),(0,1,0,1),(1,1,0,1)"


def starting_sizes(interface: Interface) -> dict[str, str]:
    """A small launch, as the text of each option that the kernel needs."""
    if interface.stage != "cs":
        return {"domain": DOMAIN}
    if interface.group_size:
        return {"groups": "1"}
    return {"groups": "1", "group_size": str(min(_GROUP_SIZE, interface.max_group_size or _GROUP_SIZE))}


def starting_global_size(interface: Interface) -> str:
    return ",".join(map(str, interface.group_size or (_GROUP_SIZE,)))


def opencl_grid(global_size: object, local_size: object) -> Grid:
    """As far as a sample needs one: the launch itself checks the sizes."""
    whole = size_of("global_size", global_size, 3)
    local = size_of("local_size", math.gcd(whole[0], _GROUP_SIZE) if local_size is None else local_size, 3)
    x, y, z = (-(-items // each) for items, each in zip(whole, local, strict=True))
    return Grid((x, y, z), local)


class Sample(NamedTuple):
    text: str  # As `parse_value` reads it.
    python: str


def literal(text: str) -> Sample:
    return Sample(text, f"({text})" if "," in text and text[0] != "{" else text)


def sample(parameter: Parameter, grid: Grid) -> Sample:
    """Inputs count up, constants are 1 and what is only written is 0. Each has an element for every work-item."""
    kind, shape = parameter.kind, parameter.shape
    if kind in ("sampler", "interpolant"):
        return literal(CORNERS if kind == "interpolant" else '{"filter":"nearest"}')
    itemsize = np.dtype(parameter.type).itemsize
    if kind == "local":
        return literal(str(min(16 * math.prod(grid.group_size or ()), 4096)))
    if kind == "value" and not shape:
        return literal("1.0" if parameter.type.startswith("float") else "1")
    width, height, _ = (a * b for a, b in zip(grid.extent, grid.group_size or (1, 1, 1), strict=True))
    if kind == "image":
        sizes = {"w": width, "h": height, "d": 2, "layers": 2}
        shape = (*(sizes.get(axis, CUBE_FACES) for axis in LAYOUTS.get(parameter.layout, LAYOUTS["2d"])[1]), shape[-1])
    elif kind in ("output", "register"):
        shape = (*grid.output_shape, shape[-1])
    elif shape[0] is None:
        row_bytes = itemsize * math.prod(n or 1 for n in shape[1:])
        each = 0 if kind == "constants" and len(shape) > 1 else max(16, row_bytes) * grid.work_items
        shape = (max(1, math.ceil(max(each, parameter.least_bytes) / row_bytes)), *shape[1:])
    maker = "ones" if kind in ("constants", "value") else "arange" if parameter.read else "zeros"
    lengths, dtype = ",".join(map(str, shape)), f"np.{parameter.type}"
    python = f"np.{maker}({shape}, {dtype})"
    if maker == "arange":
        python = f"np.arange({math.prod(n or 1 for n in shape)}, dtype={dtype})" + f".reshape{shape}" * (len(shape) > 1)
    return Sample(f"{type_name(np.empty(0, parameter.type))}:{maker}({lengths})", python)


class Incomplete(Error):
    """A launch that lacks something. Its suggestion is in Python, and `samples` serve other interfaces."""

    samples: Mapping[str, Sample] = {}

    def suggest(self, words: str) -> None:
        self.diagnostics[0].suggestion = f"for a start, add {words}"


def incomplete(sizes: Mapping[str, str], lacking: Sequence[Parameter], grid: Grid, line: int) -> Incomplete:
    """`sizes` has a text for each of `domain`, `groups` and the like that was left out."""
    samples = {name: literal(text) for name, text in sizes.items()} | {
        each.name: sample(each, grid) for each in lacking
    }
    *others, last = samples
    names = f"{', '.join(others)} and {last}" if others else last
    code = "missing-binding" if lacking else "bad-launch"
    fault = Incomplete(Diagnostic("error", code, f"the launch lacks {names}", line))
    fault.samples = samples
    fault.suggest(", ".join(_keyword(name, each.python) for name, each in samples.items()))
    return fault


def _keyword(name: str, value: str) -> str:
    return f"{name}={value}" if name.isidentifier() and not iskeyword(name) else f"**{{{name!r}: {value}}}"
