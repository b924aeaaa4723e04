"""Shares a drawing's bindings out between its two shaders, and checks the rest of its arguments."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from ilref.errors import error, wrong_type
from ilref.ir.memory import ENTRY_REGISTERS, EXPORTS, Kind, kind_of, memory_named
from ilref.ir.symbols import Symbol
from ilref.ir.uses import Use, Uses
from ilref.sim.draw.clipping import Integers
from ilref.sim.draw.linking import Shader
from ilref.sim.meaning import Meaning
from ilref.sim.named import Bound, attribute, by_binding, texture

MOST_VERTICES = 1 << 24
LARGEST_SIDE = 8192  # As on an R700.


def names_of(shader: Shader, is_vertex: bool) -> set[str]:
    """What a drawing can bind. A pixel shader's inputs and all outputs are the drawing's own business."""
    hidden = EXPORTS if is_vertex else EXPORTS | ENTRY_REGISTERS
    names = {name for name in shader.kernel.launcher(shader.level).requirements.names if kind_of(name) not in hidden}
    return names | {symbol.name for symbol in shader.kernel.symbols}


def shared_out(vertex: Shader, pixel: Shader, given: Bound, own: tuple[object, object]) -> tuple[Bound, Bound]:
    """A name that both shaders' authors use is one uniform, as in GLSL. `cb0` in both is two different things."""
    shares: list[Bound] = []
    for title, bindings in zip(("vertex", "pixel"), own, strict=True):
        if not isinstance(bindings, Mapping | None):
            raise wrong_type(title, "a dict of values by name", bindings)
        shares.append({str(name): value for name, value in (bindings or {}).items()})
    known = names_of(vertex, True), names_of(pixel, False)
    for name, value in given.items():
        takers = [share for share, names in zip(shares, known, strict=True) if name in names]
        if not takers:
            has = ", ".join(sorted(known[0] | known[1])) or "no bindings"
            raise error("bad-binding", f"neither shader has anything called {name}", suggestion=f"they have {has}")
        is_a_place = kind_of(name) or (name[:1] in "sC" and name[1:].isdigit())
        if len(takers) == 2 and is_a_place:
            advice = f'bind each its own, as in vertex={{"{name}": ...}}, or vertex.{name}= in a command'
            raise error("bad-binding", f"both shaders have a {name}", suggestion=advice)
        for share in takers:
            share.setdefault(name, value)
    return shares[0], shares[1]


def launch_bindings(shader: Shader, given: Bound, is_vertex: bool) -> Bound:
    """Converts what has no name as if it had one: a drawing's numbers are 32-bit floats unless they say otherwise."""
    kernel, launcher = shader.kernel, shader.kernel.launcher(shader.level)
    if unknown := given.keys() - names_of(shader, is_vertex):
        has = ", ".join(sorted(names_of(shader, is_vertex))) or "no bindings"
        raise error("bad-binding", f"there is nothing called {min(unknown)}", suggestion=f"it has {has}")
    images = {memory.name for memory in launcher.requirements.images}
    blocks = {symbol.name: symbol.binding for symbol in kernel.symbols if symbol.kind == "block"}
    converted: Bound = {}
    for name, value in given.items():
        if name in images:
            converted = texture(name, value, launcher.program) | converted
        elif kind_of(name) is Kind.PRELOADED:
            converted[name] = attribute(name, value, launcher.program)
        elif kind_of(blocks.get(name, name)) is Kind.CONSTANTS:
            converted[name] = _constants(value, kernel.uses, blocks.get(name, name))
        else:
            converted[name] = value
    declared = {symbol.binding: symbol for symbol in kernel.symbols if symbol.kind == "attribute"}
    attributes = shader.attributes() if is_vertex else {}
    needed = {declared.get(name, Symbol(name, "attribute", "vec4", name)): line for name, line in attributes.items()}
    bound = by_binding(kernel.symbols, launcher, converted, kernel.defaults, needed)
    bound = Meaning(launcher.requirements, lambda: kernel.uses, False, lambda: (0, 0)).of(bound)
    defaults = {name: value for name, value in kernel.defaults.items() if name in launcher.requirements.names}
    return defaults | {name: value for name, value in bound.items() if name in launcher.requirements.names}


def _constants(value: object, uses: Uses, buffer: str) -> object:
    """Lists and NumPy's 64-bit defaults are floats, in a buffer that is only ever used as floats or passed on."""
    is_untyped = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.itemsize == 8)
    if is_untyped and not uses.of(memory_named(buffer)) & ~Use.FLOAT:
        with suppress(ValueError, TypeError, OverflowError), np.errstate(over="ignore"):
            return np.asarray(value, np.float32)
    return value


def vertex_count(bound: Bound, vertices: object, indices: np.ndarray | None) -> int:
    """From the attributes, or else as stated, or else as far as the indices reach."""
    counts = {
        name: x.shape[1] for name, x in bound.items() if kind_of(name) in ENTRY_REGISTERS and isinstance(x, np.ndarray)
    }
    if vertices is not None:
        if not isinstance(vertices, int | np.integer) or vertices < 1:
            raise error("bad-launch", f"vertices must be a whole number above 0, not {vertices!r:.40}")
        counts["vertices"] = int(vertices)
    if len(set(counts.values())) > 1:
        told = ", ".join(f"{name} has {count}" for name, count in counts.items())
        raise error("bad-binding", f"the attributes differ in their numbers of vertices: {told}")
    if counts:
        count = int(next(iter(counts.values())))
    elif indices is not None:
        count = int(indices.max(initial=0)) + 1
    else:
        raise error("bad-launch", "the vertex shader reads no attribute, so say how many there are with `vertices`")
    if count > MOST_VERTICES:
        raise error("too-large", f"there are {count:,} vertices, and the limit is {MOST_VERTICES:,}")
    return count


def index_array(indices: object) -> np.ndarray | None:
    if indices is None:
        return None
    try:
        array = np.asarray(indices).reshape(-1)
    except (ValueError, TypeError):
        array = np.array([None])
    if array.dtype.kind not in "iu" and array.size:
        raise error("bad-binding", "indices must be an array of integers")
    if array.size > 3 * MOST_VERTICES:
        raise error("too-large", f"there are more than {MOST_VERTICES:,} triangles")
    return array


def triangles_of(indices: np.ndarray | None, count: int) -> Integers:
    corners = np.arange(count) if indices is None else indices
    if len(corners) % 3:
        what = "vertices" if indices is None else "indices"
        raise error("bad-binding", f"a triangle takes three {what}, and there are {len(corners)}")
    if len(strays := np.flatnonzero((corners < 0) | (corners >= count))):
        message = f"indices[{strays[0]}] is {corners[strays[0]]}, and the vertices are 0 to {count - 1}"
        raise error("bad-binding", message)
    return corners.astype(np.int64).reshape(-1, 3)


def clear_colour(clear: object) -> np.ndarray:
    try:
        with np.errstate(over="ignore"):
            return np.array(clear, np.float32).reshape(4)
    except (ValueError, TypeError, OverflowError):
        raise error("bad-launch", "clear must be four numbers: red, green, blue and alpha") from None
