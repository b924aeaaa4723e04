"""OpenCL devices, through pyopencl: choosing one, building for it, and wording what goes wrong."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING, cast

from ilref.errors import error
from ilref.ir.lazy import lazy

if TYPE_CHECKING:
    import pyopencl as cl
    from pyopencl.tools import MemoryPool

_LARGEST_POOLED = 1 << 25
_OUT_OF_MEMORY = ("MEM_OBJECT_ALLOCATION_FAILURE", "OUT_OF_HOST_MEMORY", "INVALID_BUFFER_SIZE", "INVALID_IMAGE_SIZE")
_GROUP_TOO_LARGE = ("INVALID_WORK_GROUP_SIZE", "INVALID_WORK_ITEM_SIZE")


class Device:
    def __init__(self, handle: cl.Device) -> None:
        import pyopencl as cl

        self.handle, self.name = handle, handle.name.strip()
        self.is_gpu = bool(handle.type & cl.device_type.GPU)
        self.has_doubles = "cl_khr_fp64" in handle.extensions.split()
        self.has_ptx = "cl_nv_compiler_options" in handle.extensions.split()  # NVIDIA's compiler takes its assembly.
        self.is_pocl = handle.platform.name == "Portable Computing Language"
        self.rounds_division = bool(handle.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT)

    @lazy
    def _context(self) -> cl.Context:
        """It is kept, since Intel's CPU runtime forgets one that only a queue refers to."""
        import pyopencl as cl

        return cl.Context([self.handle])

    @lazy
    def queue(self) -> cl.CommandQueue:
        """In order, and its events have times."""
        import pyopencl as cl

        with self.wording_errors():
            timed = cl.command_queue_properties.PROFILING_ENABLE
            return cl.CommandQueue(self._context, properties=timed)

    @lazy
    def _pool(self) -> MemoryPool:
        from pyopencl.tools import ImmediateAllocator, MemoryPool

        return MemoryPool(ImmediateAllocator(self.queue))

    def buffer(self, size: int) -> cl.Buffer:
        """Allocating takes longer than most kernels do, so small buffers are used again."""
        import pyopencl as cl

        if size <= _LARGEST_POOLED:
            return cast("cl.Buffer", self._pool.allocate(size))  # It serves as one, which its type does not say.
        return cl.Buffer(self.queue.context, cl.mem_flags.READ_WRITE, size)

    @contextmanager
    def wording_errors(self) -> Iterator[None]:
        import pyopencl as cl

        try:
            yield
        except cl.Error as fault:
            if any(status in str(fault) for status in _OUT_OF_MEMORY):
                raise error("device", f"{self.name} has too little memory for this launch") from None
            if any(status in str(fault) for status in _GROUP_TOO_LARGE):
                raise error("device", f"{self.name} cannot run this kernel in groups so large") from None
            raise error("device", f"{self.name} failed: {str(fault).strip():.2000}") from None

    def build(self, source: str, options: Sequence[str] = ()) -> cl.Program:
        import pyopencl as cl

        with self.wording_errors(), warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
            built: cl.Program = cl.Program(self.queue.context, source).build(list(options))
        return built

    def kernel(self, source: str, name: str, options: Sequence[str] = ()) -> cl.Kernel:
        import pyopencl as cl

        with self.wording_errors():
            return cl.Kernel(self.build(source, options), name)

    def require(self, doubles: bool = False, group: int = 1, local_bytes: int = 0, buffers: Sequence[int] = ()) -> None:
        """Refuses a launch that is beyond the device. `buffers` has the bytes of each."""
        handle = self.handle
        if doubles and not self.has_doubles:
            raise error("device", f"the kernel uses doubles, and {self.name} has none")
        limits = (
            (group, handle.max_work_group_size, "work-items in a group"),
            (local_bytes, handle.local_mem_size, "bytes of local memory"),
            (max(buffers, default=0), handle.max_mem_alloc_size, "bytes in one buffer"),
            (sum(buffers), handle.global_mem_size, "bytes of memory"),
        )
        for wanted, most, what in limits:
            if wanted > most:
                raise error("device", f"the launch needs {wanted:,} {what}, and {self.name} allows {most:,}")


@cache
def devices() -> list[Device]:
    """Every OpenCL device, GPUs first."""
    try:
        import pyopencl as cl
    except ImportError:
        raise error("device", "OpenCL needs pyopencl", suggestion="install it with `pip install ilref[gpu]`") from None
    found: list[Device] = []
    with suppress(cl.Error):  # OpenCL counts having no platform, or no device on one, as an error.
        for platform in cl.get_platforms():
            with suppress(cl.Error):
                found += map(Device, platform.get_devices())
    return sorted(found, key=lambda device: not device.is_gpu)


def choose(wanted: object = None) -> Device:
    """By its place in `devices()`, or by part of its name. The default is `ILREF_DEVICE`, or else the first."""
    found, wanted = devices(), os.environ.get("ILREF_DEVICE") or None if wanted is None else wanted
    if not found:
        raise error("device", "there is no OpenCL device", suggestion="install your GPU's driver, or PoCL for the CPU")
    for number, device in enumerate(found):
        text = str(wanted).lower()
        if wanted is None or (text == str(number) if text.isdecimal() else text in device.name.lower()):
            return device
    listed = "; ".join(f"{number}: {device.name}" for number, device in enumerate(found))
    raise error("device", f"there is no OpenCL device {wanted!r:.60}", suggestion=f"the devices are {listed}")
