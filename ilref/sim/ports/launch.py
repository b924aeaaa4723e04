"""Gives an OpenCL port what was bound to its kernel, runs it, and brings back the results."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ilref.errors import error
from ilref.ir.interface import Output
from ilref.ir.memory import LDS, Kind, Memory, kind_of
from ilref.port.parameters import Parameter
from ilref.port.source import Source
from ilref.sim.bindings import Bindings
from ilref.sim.devices import Device, choose
from ilref.sim.grid import items_of, make_grid
from ilref.sim.launch import Result
from ilref.sim.opencl.pointers import ARGUMENTS
from ilref.sim.ports import texels
from ilref.sim.request import Request
from ilref.sim.textures import Sampler, Texture

if TYPE_CHECKING:
    import pyopencl as cl

_CONSTANT_BYTES = 1 << 16
_ADDRESSING = {"repeat": "REPEAT", "mirrored_repeat": "MIRRORED_REPEAT", "clamp_to_edge": "CLAMP_TO_EDGE"}
_ADDRESSING |= {"clamp_to_border": "CLAMP"}
_IMAGE_TYPES = {"1d": "IMAGE1D", "2d": "IMAGE2D", "3d": "IMAGE3D", "1darray": "IMAGE1D_ARRAY"}
_CHANNELS = {"f32": "FLOAT", "u32": "UNSIGNED_INT32", "i32": "SIGNED_INT32"}


class Choices(NamedTuple):
    """What a port must decide, and only a launch settles."""

    bound: frozenset[str]
    image_types: tuple[tuple[str, str], ...]
    channels: tuple[tuple[str, int], ...]


class PortResult(Result):
    """`seconds` is how long the device took, without building or copying."""

    seconds = 0.0


@lru_cache(maxsize=64)
def _built(device: Device, text: str, name: str, options: tuple[str, ...]) -> cl.Program:
    return device.build(text, [x for x in options if device.rounds_division or "divide" not in x])


class PortLaunch:
    def __init__(self, request: Request, global_size: object) -> None:
        self.request, requirements = request, request.launcher.requirements
        self.grid = make_grid(requirements.interface, *request.options[:3])
        self.bound = Bindings(requirements, self.grid, request.bindings, request.options.in_place, {})
        if LDS in self.bound.buffers:
            raise error("not-portable", "a port's local memory cannot be bound, as it does not outlast a launch")
        self.facts = self.bound.specialisation()
        self._images, self._dimensions = dict(self.facts.images), len(items_of(global_size)) if request.call else 3
        self._after: list[Callable[[], object]] = []
        self._buffers: dict[tuple[int, int], cl.Buffer] = {}
        self.device: Device

    def choices(self) -> Choices:
        interface = self.request.launcher.requirements.interface
        defaults = {"R0", *["R1", "v0"] * (interface.stage == "cs"), *["v0"] * interface.v0_is_position}
        types = {
            name: facts.type
            for name, facts in self._images.items()
            if isinstance(facts, Texture)
            and facts.type != "2d"
            and not (name in interface.images and interface.images[name].type)
        }
        tables = {name for name in self.request.asked if self.request.call and kind_of(name) is Kind.CONSTANTS}
        narrow = [(name, count) for name, count in self.facts.components if count < 3 and kind_of(name) is Kind.OUTPUT]
        bound = frozenset(defaults & self.request.bindings.keys() | tables)
        return Choices(bound, tuple(types.items()), tuple(narrow))

    def sizes(self, source: Source) -> tuple[tuple[int, ...], tuple[int, ...] | None]:
        """The global and the local size."""
        extent, group, _ = self.grid
        if not group:
            is_vertex = self.request.launcher.requirements.interface.stage == "vs"
            return (math.prod(extent),) if is_vertex else extent[:2], None
        extent = (math.prod(extent), 1, 1) if source.is_flat else extent
        return tuple(a * b for a, b in zip(extent, group, strict=True))[: self._dimensions], group[: self._dimensions]

    def run(self, source: Source, wanted: object) -> Result:
        import pyopencl as cl

        self.device, (_, group, origin) = choose(wanted), self.grid
        if any(origin):
            raise error("bad-launch", "a port's domain starts at (0, 0)")
        for name in (f"s{number}" for number in source.comparing):
            sampler = self._images[name]
            if isinstance(sampler, Sampler) and (sampler.compare, sampler.mag) != ("less_equal", "nearest"):
                raise error("bad-binding", f"the port takes {name} to compare by less_equal, with no filtering")
        shared = sum(self.bound.sizes.get(x.memory, 0) for x in source.parameters if x.role == "local" and x.memory)
        sizes = [array.nbytes for array in self.bound.buffers.values()]
        self.device.require(source.has_doubles, math.prod(group or ()), shared, sizes)
        program = _built(self.device, "\n".join(line.text for line in source.lines), source.name, source.options)
        whole, local = self.sizes(source)
        with self.device.wording_errors():
            kernel, held = cl.Kernel(program, source.name), [self._argument(x) for x in source.parameters]
            kernel.set_args(*held)  # type: ignore[arg-type]
            event = cl.enqueue_nd_range_kernel(self.device.queue, kernel, whole, local)
            event.wait()
            for finish in self._after:
                finish()
        arrays = self.bound.finish()
        result = PortResult(self.request.call.results if self.request.call else arrays, [], "port")
        result.seconds = (event.profile.end - event.profile.start) * 1e-9
        return result

    def _argument(self, parameter: Parameter) -> object:
        import pyopencl as cl

        role, memory, place = parameter.role, parameter.memory, parameter.place
        if role == "sampler":
            return self._sampler(*place)
        if not memory:
            size = place[1] if parameter.type.width != 3 else parameter.type.lane.bytes * 4
            return self.bound.buffers.get(ARGUMENTS, np.zeros(0)).tobytes()[place[0] :][: place[1]].ljust(size, b"\0")
        if role == "local":
            return cl.LocalMemory(self.bound.sizes.get(memory, 16))
        if role == "size":
            return bytes(self.texture(memory)[2][place[0]].tobytes())
        if role == "items":
            return self._items(parameter, memory)
        if role == "buffer":
            return self._buffer(parameter, memory)
        facts, data, shape = self.texture(memory)
        words = texels.widened(facts, data, shape, place != (1,))
        stored = (
            self._uploaded(words, parameter.written)
            if role == "texels"
            else self._image(parameter, facts.type, shape, words)
        )
        if parameter.written and memory in self.bound.buffers:
            self._after.append(partial(texels.put_back, facts, data, shape, words))
        return stored

    def _uploaded(self, array: np.ndarray, written: bool, least: int = 0) -> cl.Buffer:
        """With room for a whole last vector. An array that is bound twice is there once."""
        import pyopencl as cl

        queue, key, data = self.device.queue, (array.ctypes.data, array.nbytes), array.reshape(-1).view(np.uint8)
        if key not in self._buffers or least:
            size = max(least, -(-max(1, array.nbytes) // 16) * 16)
            self._buffers[key] = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, size)
            cl.enqueue_copy(
                queue, self._buffers[key], np.pad(data, (0, size - data.size)) if size > data.size else data
            )
            self._after.append(lambda: array)  # While it lives, no other array has its address.
        if written and data.size:
            self._after.append(partial(cl.enqueue_copy, queue, data, self._buffers[key]))
        return self._buffers[key]

    def buffer(self, memory: Memory) -> np.ndarray:
        unbound = np.eye(3, 4, -1, np.float32) if memory.kind is Kind.INTERPOLANT else np.zeros(4, np.uint32)
        return self.bound.buffers.get(memory, unbound)

    def _buffer(self, parameter: Parameter, memory: Memory) -> cl.Buffer:
        array = self.buffer(memory)
        if memory.is_read_only and memory.kind is not Kind.RESOURCE:  # Real programs read past the end of one.
            return self._uploaded(array.reshape(-1).view(np.uint8)[:_CONSTANT_BYTES], False, _CONSTANT_BYTES // 16)
        facts = self._images.get(memory.name)
        if isinstance(facts, Texture) and (facts.components, facts.size, facts.pitched) != (1, 4, False):
            raise error("bad-binding", f"the port takes {memory} to have one 32-bit channel")
        return self._uploaded(array, parameter.written and array.flags.writeable)

    def _items(self, parameter: Parameter, memory: Memory) -> cl.Buffer:
        """The port has four words for each work-item, and what is bound may have fewer."""
        rows, columns = self.grid.layout(quads=False)
        if memory not in self.bound.buffers:
            return self._uploaded(np.zeros((rows, columns, 4), np.uint32), False)
        array, stored = self.bound.changed(memory), dict(self.facts.outputs).get(memory.name, Output())
        if stored.format not in ("float", "uint", "sint", "unorm", "snorm"):
            raise error(
                "bad-binding", f"{memory} has the format {stored.format}, which `port.run` cannot give to a port"
            )
        lanes = array.reshape(rows, columns, -1)
        lanes = lanes.view(np.uint32) if lanes.itemsize >= 4 else lanes
        if (4 * lanes.shape[2], lanes.itemsize) == (parameter.type.bytes, 4) and lanes.flags.c_contiguous:
            return self._uploaded(lanes, parameter.written)
        words = np.zeros((rows, columns, parameter.type.bytes // 4), np.uint32)
        words[..., : lanes.shape[2]] = lanes if lanes.itemsize == 4 else 0
        buffer = self._uploaded(words, parameter.written)
        if parameter.written:
            self._after.append(
                lambda: np.copyto(lanes, texels.narrowed(words[..., : lanes.shape[2]], lanes.dtype, stored.format))
            )
        return buffer

    def texture(self, memory: Memory) -> tuple[Texture, np.ndarray, np.ndarray]:
        facts = self._images.get(memory.name)
        if isinstance(facts, Texture):
            return facts, self.bound.buffers[memory], self.bound.buffers[facts.shape]
        declared = self.request.launcher.requirements.interface.images.get(memory.name)
        unused = Texture(memory, memory, (declared and declared.type) or "2d", 2, False, 4, 4, "uint", False)
        return unused, np.zeros(4, np.uint32), np.ones(3, np.uint32)

    def _image(self, parameter: Parameter, kind: str, shape: np.ndarray, words: np.ndarray) -> cl.Image:
        import pyopencl as cl

        queue, description = self.device.queue, cl.ImageDescriptor()
        width, height, depth = map(int, shape[:3])
        description.image_type = getattr(cl.mem_object_type, _IMAGE_TYPES.get(kind, "IMAGE2D_ARRAY"))
        description.shape, description.array_size = (width, height, depth), depth
        description.pitches, description.num_mip_levels, description.num_samples = (0, 0), 0, 0
        channels = cl.ImageFormat(
            cl.channel_order.R if words.shape[2] == 1 else cl.channel_order.RGBA,
            getattr(cl.channel_type, _CHANNELS[parameter.type.scalar]),
        )
        flags = cl.mem_flags.COPY_HOST_PTR
        image = cl.Image(queue.context, flags, channels, hostbuf=words, desc=description, _through_create_image=True)
        if parameter.written:
            region = (width, depth, 1) if kind == "1darray" else (width, height, depth)
            self._after.append(partial(cl.enqueue_copy, queue, words, image, origin=(0, 0, 0), region=region))
        return image

    def _sampler(self, number: int, is_scaled: int) -> cl.Sampler:
        import pyopencl as cl

        bound = self._images.get(f"s{number}")
        sampler = bound if isinstance(bound, Sampler) else Sampler()
        wrap = sampler.wrap[0]
        is_usable = wrap in _ADDRESSING and (is_scaled or "repeat" not in wrap) and not any(sampler.border)
        if not is_usable or len({*sampler.wrap[:2]}) > 1 or sampler.min != sampler.mag:
            raise error("bad-binding", f"OpenCL has no sampler like s{number}", suggestion='use engine="opencl"')
        addressing, filtering = (
            getattr(cl.addressing_mode, _ADDRESSING[wrap]),
            getattr(cl.filter_mode, sampler.min.upper()),
        )
        return cl.Sampler(self.device.queue.context, bool(is_scaled), addressing, filtering)
