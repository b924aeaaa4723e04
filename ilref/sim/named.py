"""Binds what a shader's author named. A name comes with a type, so its numbers are converted to that."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

import numpy as np

from ilref.errors import Error, error
from ilref.ir import ops
from ilref.ir.attributes import Fetch, Input
from ilref.ir.memory import ENTRY_REGISTERS, Kind, kind_of
from ilref.ir.nodes import Program
from ilref.ir.symbols import Symbol
from ilref.ir.uses import Use, Uses, union
from ilref.sim.bindings import as_array
from ilref.sim.launch import Launcher, Options
from ilref.sim.pictures import read_picture

_WORDS = {"float": np.float32, "double": np.float64, "int": np.int32, "uint": np.uint32, "bool": np.uint32}
_IMAGE_KEYS = ("data", "levels", "format", "type")
_IMAGE_TYPES = {"sampler1D": "1d", "sampler3D": "3d", "samplerCube": "cubemap"}
Bound = dict[str, object]
Lines = dict[Symbol, int]  # Where each is first read.


def _bad(name: str, complaint: str) -> Error:
    return error("bad-binding", f"{name} {complaint}")


def by_binding(
    symbols: Sequence[Symbol], launcher: Launcher, given: Bound, defaults: Bound, needed: Lines | None = None
) -> Bound:
    """The same bindings under the names that a launch knows. What has a name and is never read may be bound too.

    `needed` has the attributes that must be bound although a launch could do without them.
    """
    requirements = launcher.requirements
    named = {symbol.name: symbol for symbol in symbols if symbol.name != symbol.binding}
    if unknown := [name for name in given if named and name not in named and name not in requirements.names]:
        known = [*named, *sorted(requirements.names - {symbol.binding for symbol in named.values()})]
        raise error(
            "bad-binding", f"the kernel has nothing called {unknown[0]}", suggestion=f"it has {', '.join(known)}"
        )
    bound = {name: value for name, value in given.items() if name not in named}
    if requirements.interface.stage == "vs":
        bound |= {
            name: attribute(name, x, launcher.program) for name, x in bound.items() if kind_of(name) is Kind.INTERPOLANT
        }
    chosen = [symbol for name, symbol in named.items() if name in given]
    for symbol in chosen:
        if symbol.binding in given:
            raise _bad(symbol.name, f"is in {symbol.binding}, which is bound too")
        if symbol.kind == "attribute":
            bound[symbol.binding] = attribute(symbol.name, given[symbol.name], launcher.program, symbol.shape.scalar)
        elif symbol.kind == "sampler":
            bound = texture(symbol.binding, given[symbol.name], launcher.program, symbol.type) | bound
        elif symbol.kind == "block":
            bound[symbol.binding] = given[symbol.name]
    lacking = {symbol: line for symbol, line in (needed or {}).items() if symbol.binding not in bound}
    for buffer in sorted({symbol.binding for symbol in named.values() if symbol.kind == "uniform"} - given.keys()):
        members = [symbol for symbol in named.values() if symbol.binding == buffer and symbol.kind == "uniform"]
        base = bound.get(buffer, defaults.get(buffer))
        if buffer not in bound:
            lacking |= _read_unbound(members, given, launcher.program, len(base) // 4 if isinstance(base, bytes) else 0)
        if any(symbol.name in given for symbol in members):
            bound[buffer] = _packed(members, given, base)
    read = {memory.name: line for memory, line in requirements.inputs.items()} | requirements.required
    for symbol in named.values():
        if symbol.kind != "uniform" and symbol.binding in read.keys() - bound.keys():
            lacking[symbol] = read[symbol.binding]
    if lacking:
        raise _missing(lacking)
    return {name: value for name, value in bound.items() if name in requirements.names or name in given}


def with_vertices(options: Options, launcher: Launcher, bound: Bound) -> Options:
    """A vertex kernel needs no domain: it runs for each row of its attributes."""
    if options.domain is not None or launcher.requirements.interface.stage != "vs":
        return options
    arrays = (_numbers(name, value) for name, value in bound.items() if kind_of(name) in ENTRY_REGISTERS)
    if count := max((array.shape[-2] for array in arrays if array.ndim > 1), default=0):
        return options._replace(domain=(count, 1))
    read = sorted(x for x in launcher.requirements.inputs if x.kind in ENTRY_REGISTERS and x.name != "R0")
    advice = f"it reads {', '.join(x.name for x in read)}: bind each to a row for each vertex" if read else ""
    message = "no attribute says how many vertices there are, so the kernel needs domain=count"
    raise error("bad-launch", message, suggestion=advice)


def _missing(lacking: Lines) -> Error:
    *others, last = (f"the {symbol.kind} {symbol.name}" for symbol in lacking)
    names = f"{', '.join(others)} and {last}, which are" if others else f"{last}, which is"
    wanted = {"attribute": "a {} for each vertex", "sampler": "a picture", "block": "an array"}
    cures = ", ".join(f"{each.name} to {wanted.get(each.kind, 'a {}').format(each.type)}" for each in lacking)
    return error("missing-binding", f"the shader reads {names} not bound", min(lacking.values()), f"bind {cures}")


def _numbers(name: str, value: object) -> np.ndarray:
    try:
        array = np.asarray(value)
    except (ValueError, TypeError):
        raise _bad(name, "must be an array, with rows of one length") from None
    if array.dtype.kind not in "biuf":
        raise _bad(name, f"must be numbers, not {type(value).__name__} of {array.dtype}")
    return array


def _converted(name: str, array: np.ndarray, scalar: str) -> np.ndarray:
    with np.errstate(all="ignore"):
        words = array.astype(_WORDS[scalar], copy=False)
    if words.dtype.kind != "f" and not np.array_equal(words, array):
        raise _bad(name, f"has a number that is no {scalar}")
    return words


def attribute(name: str, value: object, program: Program, scalar: str | None = None) -> np.ndarray:
    """`(1, vertices, 4)`, with missing lanes from (0, 0, 0, 1).

    With no type, whole numbers become floats unless they have 32 bits or the program uses them as integers.
    """
    array = _numbers(name, value)
    array = array[0] if array.ndim == 3 and len(array) == 1 else array[:, None] if array.ndim == 1 else array
    if array.ndim != 2 or not 1 <= array.shape[1] <= 4 or not len(array):
        raise _bad(name, f"must have a row of one to four numbers for each vertex; its shape is {array.shape}")
    if scalar is None and array.dtype.kind in "iu" and array.itemsize != 4 and takes_integers(program, name):
        scalar = "int" if array.min() < 0 else "uint"
    scalar = scalar or {"int32": "int", "uint32": "uint"}.get(array.dtype.name, "float")
    if scalar == "float" and array.dtype.kind in "iu" and array.itemsize <= 2:
        array = np.maximum(array / np.iinfo(array.dtype).max, -1)
    words = _converted(name, array, "float" if scalar == "double" else scalar)
    padded = np.zeros((1, len(words), 4), words.dtype)
    padded[..., 3] = 1
    padded[0, :, : words.shape[1]] = words
    return padded


def takes_integers(program: Program, name: str) -> bool:
    uses = Uses(program)
    inputs = (node for node in program.instructions() if isinstance(node.attrs, Input) and node.attrs.name == name)
    used = union(uses.used_as(node.results[0]) for node in inputs)
    return bool(used & (Use.INTEGER | Use.BITS)) and not used & Use.FLOAT


def texture(binding: str, value: object, program: Program, glsl_type: str = "") -> Bound:
    """The image and its samplers, from an array or a file's name, or a dict that has one and the sampler's settings."""
    given = dict(value) if isinstance(value, Mapping) else {"data": value}
    image = {key: given.pop(key) for key in _IMAGE_KEYS if key in given}
    arrays = []
    if "data" in image:
        arrays = [_texels(binding, image["data"])]
        image["data"] = arrays[0]
    elif isinstance(levels := image.get("levels"), list | tuple):
        arrays = image["levels"] = [_texels(binding, level) for level in levels]
    declared = program.interface.images.get(binding)
    if arrays and arrays[0].dtype in (np.uint8, np.uint16) and (not declared or declared.format == "float"):
        image.setdefault("format", "unorm")
    if glsl_type in _IMAGE_TYPES and not declared:
        image.setdefault("type", _IMAGE_TYPES[glsl_type])
    fetches = (node.attrs for node in program.instructions() if isinstance(node.attrs, Fetch))
    samplers = {f"s{fetch.sampler}": given for fetch in fetches if given and str(fetch.image) == binding}
    return {binding: image, **samplers}


def _texels(name: str, value: object) -> np.ndarray:
    array = read_picture(value) if isinstance(value, str | os.PathLike) else _numbers(name, value)
    return _converted(name, array, "float") if array.itemsize == 8 else array


def _read_unbound(members: list[Symbol], given: Bound, program: Program, words_given: int) -> Lines:
    """An index that is only known in the run may reach any array."""
    lines: Lines = {}
    for node in program.instructions():
        if node.op is ops.LOAD and node.access.memory.name == members[0].binding:
            index, (_, stride, offset, components, *_) = node.args[0], node.access
            words = [(index * stride + offset) // 4 + k for k in components] if isinstance(index, int) else None
            for symbol in members:
                is_read = symbol.elements > 1 if words is None else any(symbol.holds(word) for word in words)
                if is_read and symbol.name not in given and symbol.offset >= words_given:
                    lines.setdefault(symbol, node.line)
    return lines


def _packed(members: list[Symbol], given: Bound, base: object) -> np.ndarray:
    """Each column of a matrix, and each element of an array, starts a row."""
    before = np.frombuffer(b"" if base is None else as_array(members[0].binding, base).tobytes(), np.uint8)
    rows = max(symbol.offset // 4 + 2 * symbol.rows + 1 for symbol in members)
    words = np.zeros(max(4 * rows, -(-len(before) // 4)), np.uint32)
    words.view(np.uint8)[: len(before)] = before
    for symbol in members:
        if symbol.name in given:
            scalar, columns, lanes = symbol.shape
            array = _converted(symbol.name, _numbers(symbol.name, given[symbol.name]), scalar)
            if not array.size or array.size % (columns * lanes) or array.size > symbol.rows * lanes:
                wanted = f"{symbol.type}[{symbol.elements}]" if symbol.elements > 1 else symbol.type
                raise _bad(symbol.name, f"is a {wanted}, which has {symbol.rows * lanes} numbers, not {array.size}")
            table = np.ascontiguousarray(array).reshape(-1, lanes).view(np.uint32)
            step = -(-table.shape[1] // 4) * 4
            words[symbol.offset :][: step * len(table)].reshape(-1, step)[:, : table.shape[1]] = table
    return words
