"""Resources: rows of elements with a pitch, in memory that the program and its kernels share."""

import ctypes
from collections.abc import Sequence
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from ilref.cal.abi import CONSTANTS
from ilref.cal.calls import call, failure
from ilref.cal.formats import Format, format_of
from ilref.cal.handles import Device, Resource, find, release
from ilref.cal.session import SESSION

PITCH_ALIGNMENT = 64  # Elements.
SURFACE_ALIGNMENT = 256  # Bytes.
POOL_MIB = 2047  # Programs turn this into bytes in an `int`.
HostMemory = NDArray[np.generic] | ctypes.c_void_p


def largest_side() -> int:
    return 8192 if SESSION.settings.chip.family in ("r600", "r700") else 16384


def _check_size(width: int, height: int, flags: int) -> None:
    if not all(isinstance(side, Integral) and side > 0 for side in (width, height)):
        raise failure("INVALID_PARAMETER", f"a resource cannot be {width!r} by {height!r} elements")
    if max(width, height) > largest_side() and not flags & CONSTANTS["CAL_RESALLOC_GLOBAL_BUFFER"]:
        raise failure("INVALID_PARAMETER", f"{width} by {height} is too large: a side has at most {largest_side()}")


def _allocate(dev: int, pool: str, width: int, height: int, number: int, flags: int) -> int:
    device, element = find(Device, dev), format_of(number)
    _check_size(width, height, flags)
    pitch = -(-int(width) // PITCH_ALIGNMENT) * PITCH_ALIGNMENT
    size = pitch * int(height) * element.size
    if size > (free := (POOL_MIB << 20) - device.bytes_used[pool]):
        raise failure("ERROR", f"the resource needs {size:,} bytes, and the device has {free:,} of {pool} memory left")
    try:
        memory = np.zeros(size + SURFACE_ALIGNMENT, np.uint8)
    except MemoryError:
        raise failure("ERROR", f"there is not enough memory for a resource of {size:,} bytes") from None
    start = -memory.ctypes.data % SURFACE_ALIGNMENT
    device.bytes_used[pool] += size
    return Resource(device, pool, element, width, _as_rows(memory[start : start + size], element, pitch)).handle


def _as_rows(memory: NDArray[np.uint8], element: Format, pitch: int) -> NDArray[np.generic]:
    return memory.view(element.dtype).reshape(-1, pitch, element.lanes)


@call
def calResAllocLocal2D(dev: int, width: int, height: int, format: int, flags: int = 0) -> int:
    return _allocate(dev, "local", width, height, format, flags)


@call
def calResAllocLocal1D(dev: int, width: int, format: int, flags: int = 0) -> int:
    return _allocate(dev, "local", width, 1, format, flags)


def _allocate_remote(devices: Sequence[int], width: int, height: int, number: int, flags: int) -> int:
    if not devices:
        raise failure("INVALID_PARAMETER", "a remote resource needs at least one device")
    for dev in devices:
        find(Device, dev)
    pool = "cached" if flags & CONSTANTS["CAL_RESALLOC_CACHEABLE"] else "remote"
    return _allocate(devices[0], pool, width, height, number, flags)


@call
def calResAllocRemote2D(dev: Sequence[int], width: int, height: int, format: int, flags: int = 0) -> int:
    return _allocate_remote(dev, width, height, format, flags)


@call
def calResAllocRemote1D(dev: Sequence[int], width: int, format: int, flags: int = 0) -> int:
    return _allocate_remote(dev, width, 1, format, flags)


def _adopt(dev: int, memory: HostMemory, width: int, height: int, number: int, size: int) -> int:
    device, element = find(Device, dev), format_of(number)
    _check_size(width, height, CONSTANTS["CAL_RESALLOC_GLOBAL_BUFFER"])
    needed = int(width) * int(height) * element.size
    if isinstance(memory, ctypes.c_void_p):
        memory = np.ctypeslib.as_array((ctypes.c_uint8 * needed).from_address(memory.value or 0))
    if not (isinstance(memory, np.ndarray) and memory.flags.c_contiguous and memory.flags.writeable):
        raise failure("INVALID_PARAMETER", "the memory must be a writable, contiguous array")
    if (have := min(size, memory.nbytes)) < needed:
        raise failure("INVALID_PARAMETER", f"the resource needs {needed:,} bytes, and the memory has {have:,}")
    if memory.ctypes.data % (alignment := max(4, element.dtype.itemsize)):
        raise failure("INVALID_PARAMETER", f"the memory's address is not a multiple of {alignment}")
    rows = _as_rows(memory.reshape(-1).view(np.uint8)[:needed], element, width)
    return Resource(device, None, element, width, rows).handle


@call
def calResCreate2D(dev: int, mem: HostMemory, width: int, height: int, format: int, size: int, flags: int = 0) -> int:
    return _adopt(dev, mem, width, height, format, size)


@call
def calResCreate1D(dev: int, mem: HostMemory, width: int, format: int, size: int, flags: int = 0) -> int:
    return _adopt(dev, mem, width, 1, format, size)


@call
def calResFree(res: int) -> None:
    resource = find(Resource, res)
    if resource.users:
        raise failure("BUSY", f"resource {res} is still in use by a context", "call calCtxReleaseMem first")
    if resource.is_mapped:
        raise failure("BUSY", f"resource {res} is still mapped", "call calResUnmap first")
    if resource.pool:
        resource.device.bytes_used[resource.pool] -= resource.rows.nbytes
    release(resource)


@call
def calResMap(res: int, flags: int = 0) -> tuple[NDArray[np.generic], int]:
    """The memory itself, as `(height, pitch, lanes)`, and the pitch."""
    resource = find(Resource, res)
    if resource.is_mapped:
        raise failure("ALREADY", f"resource {res} is already mapped")
    resource.is_mapped = True
    return resource.rows.view(), resource.rows.shape[1]


@call
def calResUnmap(res: int) -> None:
    resource = find(Resource, res)
    if not resource.is_mapped:
        raise failure("ERROR", f"resource {res} is not mapped")
    resource.is_mapped = False
