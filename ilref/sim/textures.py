"""Turns what a host binds to an input, a typed UAV or a sampler into facts, data and sizes.

Sampling itself is in the `texture_*` routines of the spec. They are specialised on the facts and read the sizes at run
time, so a kernel compiled for one size serves every other.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ilref.errors import Error, error
from ilref.ir.interface import Image
from ilref.ir.memory import Kind, Memory, memory_named
from ilref.sim.pitch import pitch_of, span

Size = tuple[int, int, int]

CUBE_FACES = 6
# For each type: how many coordinates address within a layer, and the axes of its array.
LAYOUTS = {
    "buffer": (1, ("w",)),
    "1d": (1, ("w",)),
    "2d": (2, ("h", "w")),
    "3d": (3, ("d", "h", "w")),
    "1darray": (1, ("layers", "w")),
    "2darray": (2, ("layers", "h", "w")),
    "cubemap": (2, ("6", "w", "w")),
    "cubemaparray": (2, ("6 * cubes", "w", "w")),
}
# The formats that each element type can have, the default first.
FORMATS = {
    "float64": ("double",),
    "float32": ("float",),
    "float16": ("float",),
    "uint8": ("uint", "unorm", "srgb"),
    "uint16": ("uint", "unorm", "unorm565", "unorm555"),
    "uint32": ("uint", "float", "unorm101010"),
    "uint64": ("uint",),
    "int8": ("sint", "snorm"),
    "int16": ("sint", "snorm"),
    "int32": ("sint", "float"),
    "int64": ("sint",),
}
PACKED = ("unorm565", "unorm555", "unorm101010")  # Three components in one number.
NORMALISED = ("unorm", "snorm", "srgb")

FILTERS = ("nearest", "linear")
# In CAL's order.
WRAPS = (
    *("repeat", "mirrored_repeat", "clamp_to_edge", "mirror_clamp_to_edge"),
    *("clamp", "mirror_clamp", "clamp_to_border", "mirror_clamp_to_border"),
)
COMPARISONS = ("never", "less", "equal", "less_equal", "greater", "not_equal", "greater_equal", "always")


class Texture(NamedTuple):
    """What an operation knows as `texture`."""

    memory: Memory
    shape: Memory  # The memory that holds width, height, depth or layers, level count, and each level's first element.
    type: str
    axes: int  # The coordinates that are scaled, wrapped and filtered.
    layered: bool  # Whether z picks a layer or a cube's face.
    components: int
    size: int  # Bytes in a component.
    format: str
    mipmapped: bool
    pitched: bool = False  # Its rows lie apart, by the elements in the last word of `shape`.


class BoundImage(NamedTuple):
    facts: Texture
    data: np.ndarray
    shape: NDArray[np.uint32]


class Sampler(NamedTuple):
    """What an operation knows as `sampler`."""

    min: str = "nearest"
    mag: str = "nearest"
    mip: str = "nearest"
    wrap: tuple[str, ...] = ("clamp_to_edge",) * 3
    border: tuple[float, ...] = (0.0,) * 4
    compare: str = "less_equal"


def bind_image(name: str, declared: Image, value: object) -> BoundImage:
    """`value` is an array, or a dict of `data` or `levels` with perhaps a `format` and a `type`."""
    given = (
        settings(name, value, ("data", "levels", "format", "type")) if isinstance(value, Mapping) else {"data": value}
    )
    levels = _levels(name, given)
    if declared.stride:
        return _bind_bytes(name, declared.stride, np.ascontiguousarray(levels[0]))
    kind = _type(name, declared, given.get("type"), levels[0])
    sizes, components = zip(*(_measure(name, kind, level) for level in levels), strict=True)
    _check_levels(name, kind, levels, sizes, components)

    axes, array_axes = LAYOUTS[kind]
    pitch = pitch_of(levels[0]) if (kind, len(levels)) == ("2d", 1) else None
    facts = Texture(
        memory=memory_named(name),
        shape=memory_named(f"{name}.shape"),
        type=kind,
        axes=axes,
        layered=len(array_axes) > axes,
        components=components[0],
        size=min(levels[0].itemsize, 4),
        format=_format(name, declared, given.get("format"), levels[0]),
        mipmapped=len(levels) > 1,
        pitched=pitch is not None,
    )
    if facts.format in PACKED and facts.components > 1:
        raise _bad(name, f"has the format {facts.format}, so each element must be one number")
    if pitch:
        return BoundImage(facts, span(levels[0]), np.array([*sizes[0], 1, 0, pitch], np.uint32))
    starts = np.cumsum([0, *(np.prod(size) for size in sizes[:-1])])
    data = np.concatenate(levels, axis=None) if facts.mipmapped else np.ascontiguousarray(levels[0])
    return BoundImage(facts, data, np.array([*sizes[0], len(levels), *starts], np.uint32))


def bind_sampler(name: str, value: object = None) -> Sampler:
    """`value` is a dict of the sampler's settings; `filter` sets both `min` and `mag`."""
    if value is None:
        return Sampler()
    if not isinstance(value, Mapping):
        raise _bad(name, 'must be a dict such as {"filter": "linear", "wrap": "repeat"}')
    given = Sampler()._asdict() | {"min": None, "mag": None} | settings(name, value, ("filter", *Sampler._fields))
    both = choice(name, "filter", given.get("filter", "nearest"), FILTERS)
    return Sampler(
        min=choice(name, "min", both if given["min"] is None else given["min"], FILTERS),
        mag=choice(name, "mag", both if given["mag"] is None else given["mag"], FILTERS),
        mip=choice(name, "mip", given["mip"], FILTERS),
        wrap=_wraps(name, given["wrap"]),
        border=_border(name, given["border"]),
        compare=choice(name, "compare", given["compare"], COMPARISONS),
    )


def _bind_bytes(name: str, stride: int, array: np.ndarray) -> BoundImage:
    """A raw or structured buffer is an image only so that `bufinfo` can ask for its length."""
    facts = Texture(memory_named(name), memory_named(f"{name}.shape"), "buffer", 1, False, 1, 4, "uint", False)
    return BoundImage(facts, array, np.array([min(array.nbytes // stride, 2**32 - 1), 1, 1, 1, 0], np.uint32))


def _bad(name: str, complaint: str, suggestion: str = "") -> Error:
    return error("bad-binding", f"{name} {complaint}", suggestion=suggestion)


def settings(name: str, value: Mapping[str, object], keys: tuple[str, ...]) -> dict[str, object]:
    for key in value:
        if key not in keys:
            raise _bad(name, f"has no setting {key!r}", f"choose from {', '.join(keys)}")
    return dict(value)


def choice(name: str, key: str, value: object, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise _bad(name, f"cannot have the {key} {value!r}", f"choose from {', '.join(choices)}")
    return value.lower()


def _wraps(name: str, value: object) -> tuple[str, ...]:
    modes = list(value) if isinstance(value, list | tuple) else [value]
    if not 1 <= len(modes) <= 3:
        raise _bad(name, "needs one wrap mode, or one for each of x, y and z")
    return tuple(choice(name, "wrap mode", mode, WRAPS) for mode in (modes + modes[-1:] * 2)[:3])


def _border(name: str, value: object) -> tuple[float, ...]:
    try:
        return tuple(map(float, np.broadcast_to(np.asarray(value, np.float64), 4)))
    except (TypeError, ValueError, OverflowError):
        raise _bad(name, "needs one number or four as its border") from None


def _levels(name: str, given: dict[str, object]) -> list[np.ndarray]:
    if ("data" in given) == ("levels" in given):
        raise _bad(name, "needs either `data`, an array, or `levels`, a list of arrays")
    levels = given["levels"] if "levels" in given else [given["data"]]
    if not isinstance(levels, list | tuple) or not levels:
        raise _bad(name, "needs a list of arrays as its `levels`, the largest first")
    for level in levels:
        if not isinstance(level, np.ndarray):
            raise _bad(name, f"must be a NumPy array, not {type(level).__name__}", "try np.array(values, np.float32)")
        if level.dtype.name not in FORMATS:
            raise _bad(name, f"cannot hold elements of type {level.dtype}", f"choose from {', '.join(FORMATS)}")
        if not level.size:
            raise _bad(name, f"has the shape {level.shape}, but needs at least one element")
    return [
        level if pitch_of(level) else np.ascontiguousarray(level, level.dtype.newbyteorder("=")) for level in levels
    ]


def _type(name: str, declared: Image, wanted: object, array: np.ndarray) -> str:
    if declared.type and declared.type not in LAYOUTS:
        raise _bad(name, f"is declared with the type {declared.type}, which ilref does not run")
    if wanted is None:
        return declared.type or ("3d" if array.ndim > 3 else "2d")
    return choice(name, "type", wanted, (declared.type,) if declared.type else tuple(LAYOUTS))


def _format(name: str, declared: Image, wanted: object, array: np.ndarray) -> str:
    choices = FORMATS[array.dtype.name]
    if wanted is not None:
        return choice(f"{name}, an array of {array.dtype},", "format", wanted, choices)
    # An array cannot say that it is normalised, so the declaration is believed where it fits.
    return declared.format if declared.format in NORMALISED and declared.format in choices else choices[0]


def _measure(name: str, kind: str, array: np.ndarray) -> tuple[Size, int]:
    """The width, height and depth of one level, and the components of an element."""
    names = LAYOUTS[kind][1]
    shape = array.shape
    if len(names) == 1 and len(shape) > 1 and shape[0] == 1:
        shape = shape[1:]
    elif kind == "2d" and len(shape) == 1:
        shape = (1, *shape)
    extents, rest = shape[: len(names)], shape[len(names) :]
    words = max(array.itemsize // 4, 1)
    components = words * (rest[0] if rest else 1)
    if len(extents) < len(names) or len(rest) > 1 or components > 4 or not _has_faces(kind, extents):
        axes = ", ".join(names)
        raise _bad(
            name,
            f"has the shape {array.shape}, but a {kind} resource of {array.dtype} is ({axes}) or ({axes}, n), "
            f"with n at most {4 // words}",
            "a 64-bit number fills two of an element's four components" if words > 1 else "",
        )
    if kind == "1darray":
        return (extents[1], 1, extents[0]), components  # The hardware takes every layer number from z.
    width, height, depth = (*extents[::-1], 1, 1)[:3]
    return (width, height, depth), components


def _has_faces(kind: str, extents: tuple[int, ...]) -> bool:
    if not kind.startswith("cube"):
        return True
    faces, height, width = extents
    return height == width and (faces == CUBE_FACES if kind == "cubemap" else faces % CUBE_FACES == 0)


def _check_levels(
    name: str, kind: str, levels: list[np.ndarray], sizes: tuple[Size, ...], components: tuple[int, ...]
) -> None:
    axes = LAYOUTS[kind][0]
    most = 1 if kind == "buffer" or memory_named(name).kind is Kind.UAV else max(sizes[0][:axes]).bit_length()
    if len(levels) > most:
        raise _bad(name, f"has {len(levels)} levels, but can have at most {most}")
    for number, (level, size) in enumerate(zip(levels, sizes, strict=True)):
        halved = tuple(max(extent >> number, 1) if axis < axes else extent for axis, extent in enumerate(sizes[0]))
        if size != halved:
            raise _bad(name, f"has a level {number} of width, height and depth {size}, but it must be {halved}")
        if (level.dtype, components[number]) != (levels[0].dtype, components[0]):
            raise _bad(name, f"has a level {number} whose elements differ in type or components from those of level 0")
