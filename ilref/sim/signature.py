"""What a kernel takes: each binding or OpenCL argument, with its type and shape."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.interface import Image
from ilref.ir.memory import EXPORTS, LDS, SHARED_REGISTERS, Kind, Memory, kind_of, memory_named
from ilref.ir.nodes import instructions
from ilref.ir.symbols import Symbol
from ilref.ir.uses import Use, Uses
from ilref.sim.launch import Launcher
from ilref.sim.opencl.call import OpenclKernel
from ilref.sim.textures import CUBE_FACES, LAYOUTS

Shape = tuple[int | None, ...]
_KINDS = {Kind.CONSTANTS: "constants", Kind.LOOP_CONSTANTS: "constants", Kind.INTERPOLANT: "interpolant"}
_KINDS |= {Kind.PRELOADED: "register", Kind.COUNTER: "counter", **dict.fromkeys(EXPORTS, "output")}
_TYPES = {Use.DOUBLE: "float64", Use.LONG: "int64", Use.FLOAT: "float32", Use.SIGNED: "int32", Use.UNSIGNED: "uint32"}
_OF_SCALAR = {"float": "float32", "double": "float64", "int": "int32"}
_OF_FORMAT = {"sint": "int32", "uint": "uint32"}


class Parameter(NamedTuple):
    name: str
    # "buffer", "constants", "image", "sampler", "output", "interpolant", "attribute", "register" or "counter",
    # "value" for a named uniform, and for OpenCL "value" and "local".
    kind: str
    type: str  # As NumPy names it; uint32 where words are only moved or have several types, and "" for a sampler.
    shape: Shape  # None stands for any length.
    written: bool = False
    required: bool = True
    read: bool = True
    layout: str = ""  # An image's type, such as "2d".
    least_bytes: int = 0  # As far as its accesses reach when every computed index is 0.

    def __str__(self) -> str:
        shape = f"({', '.join('any' if n is None else str(n) for n in self.shape)})" if self.shape else ""
        notes = "written" * self.written, "optional" * (not self.required)
        return ", ".join(filter(None, (" ".join(filter(None, (f"{self.name}:", self.kind, self.type, shape))), *notes)))


class Signature(tuple[Parameter, ...]):
    __slots__ = ()

    def __repr__(self) -> str:
        return "\n".join(map(str, self)) or "(nothing to bind)"


class Sharing(NamedTuple):
    """What a compute kernel's work-items have in common."""

    group_size: tuple[int, int, int]  # As declared, or the most that it allows; (0, 1, 1) if it does not say.
    shared_registers: int
    lds_bytes: int
    gds_bytes: int


def sharing_of(launcher: Launcher) -> Sharing:
    requirements, declared = launcher.requirements, launcher.requirements.interface
    registers = requirements.provided.get(SHARED_REGISTERS, 0) // declared.wavefront or declared.sizes.get("sr", 0)
    size = declared.group_size or (declared.max_group_size or 0, 1, 1)
    return Sharing(
        size, registers // 16, requirements.sizes.get(LDS, 0), requirements.provided.get(Memory(Kind.GDS), 0)
    )


def _in_order(name: str) -> tuple[str, int]:
    letters = name.rstrip("0123456789")
    return letters, int(name[len(letters) :][:9] or 0)


def of_bindings(launcher: Launcher, uses: Uses) -> Signature:
    read = {memory.name for memory in uses.moves.read}
    names = sorted(launcher.requirements.names, key=_in_order)
    return Signature(_binding(name, launcher, uses)._replace(read=name in read) for name in names)


def under_names(signature: Signature, symbols: Sequence[Symbol]) -> Signature:
    """Each binding that a shader's author has named gives way to those names."""
    return Signature(
        named
        for each in signature
        for named in [_as_declared(each, symbol) for symbol in symbols if symbol.binding == each.name] or [each]
    )


def _as_declared(parameter: Parameter, symbol: Symbol) -> Parameter:
    scalar, columns, lanes = symbol.shape
    dtype = _OF_SCALAR.get(scalar, "uint32")
    if symbol.kind == "uniform":
        shape = tuple(length for length in (symbol.elements, columns, lanes) if length > 1)
        return Parameter(symbol.name, "value", dtype, shape, required=parameter.required)
    if symbol.kind == "attribute":
        return Parameter(symbol.name, "attribute", dtype, (None, lanes))
    return parameter._replace(name=symbol.name)


def _type_of(memory: Memory, uses: Uses, otherwise: str) -> str:
    if uses.sizes(memory) in ({1}, {2}):
        return f"uint{8 * max(uses.sizes(memory))}"
    found = [*uses.reads(memory).values(), *uses.writes(memory).values()]
    types = {next(_TYPES[each] for each in _TYPES if use & each) for use in found if use & ~Use.BITS}
    if types == {"int32", "uint32"}:
        return "int32"
    return types.pop() if len(types) == 1 else "uint32" if types else otherwise


def _image_shape(layout: str, dtype: str) -> Shape:
    _, axes = LAYOUTS.get(layout, LAYOUTS["2d"])
    return *(CUBE_FACES if axis == "6" else None for axis in axes), 2 if dtype.endswith("64") else 4


def _accesses(launcher: Launcher, memory: Memory) -> Iterator[tuple[Access, int | None]]:
    for node in launcher.program.instructions():
        if isinstance(node.attrs, Access) and node.attrs.memory == memory:
            yield node.attrs, node.args[0] if isinstance(node.args[0], int) else None


def _least_bytes(launcher: Launcher, memory: Memory) -> int:
    ends = (
        (index or 0) * x.stride + x.offset + x.size * (x.components[-1] + 1) for x, index in _accesses(launcher, memory)
    )
    return max(ends, default=0)


def _binding(name: str, launcher: Launcher, uses: Uses) -> Parameter:
    requirements, required = launcher.requirements, name in launcher.requirements.required
    if not kind_of(name):
        return Parameter(name, "sampler", "", (), required=False)
    memory = memory_named(name)
    kind, written = _KINDS.get(memory.kind, "buffer"), memory in requirements.written or memory.kind in EXPORTS
    declared = requirements.interface.images.get(name, Image(""))
    is_image = (memory in requirements.images or name in requirements.interface.images) and not declared.stride
    if kind == "interpolant" and requirements.interface.stage != "vs":
        return Parameter(name, kind, "float32", (3, 4), False, required)
    dtype = _type_of(
        memory, uses, _OF_FORMAT.get(declared.format, "float32") if is_image or kind == "output" else "uint32"
    )
    row = 2 if dtype.endswith("64") else 4
    if is_image:
        return Parameter(
            name, "image", dtype, _image_shape(declared.type, dtype), written, required, layout=declared.type or "2d"
        )
    if kind == "interpolant":
        return Parameter(name, "attribute", dtype, (None, row), False, required)
    if kind in ("output", "register"):
        return Parameter(name, kind, dtype, (None, None, row), written, required)
    accesses, least = list(_accesses(launcher, memory)), _least_bytes(launcher, memory)
    if kind == "counter":
        return Parameter(name, kind, "uint32", (1,), written, required, least_bytes=4)
    if kind == "constants":
        rows = -(-least // 16) if accesses and all(index is not None for _, index in accesses) else None
        return Parameter(name, kind, dtype, (rows, row), False, required, least_bytes=least)
    stride = max((access.stride for access, _ in accesses), default=0) * row // 16
    return Parameter(name, kind, dtype, (None, stride) if stride > 1 else (None,), written, required, least_bytes=least)


def of_arguments(kernel: OpenclKernel) -> Signature:
    return Signature(_argument(kernel, position) for position in range(len(kernel.description.arguments)))


def _argument(kernel: OpenclKernel, position: int) -> Parameter:
    name, kind, _, dtype, count, _, _ = kernel.description.arguments[position]
    memory = kernel.description.memory(position)
    written = memory in kernel.launcher.requirements.written
    if kind == "value":
        return Parameter(name, kind, dtype or "uint8", (count,) if count > 1 or not dtype else ())
    if kind == "sampler":
        return Parameter(name, kind, "", ())
    if kind == "image":
        texel = _OF_FORMAT.get(kernel.interface.images.get(memory.name, Image("")).format, "float32")
        return Parameter(name, kind, texel, _image_shape(dtype, texel), written, read=not written, layout=dtype)
    shape = () if kind == "local" else (None,)
    read = any(
        node.access.memory == memory for node in instructions(kernel.launcher.program.body, ops.LOAD, ops.ATOMIC)
    )
    return Parameter(
        name, kind, dtype or "uint8", shape, written, read=read, least_bytes=_least_bytes(kernel.launcher, memory)
    )
