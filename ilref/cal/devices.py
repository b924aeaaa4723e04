"""Starting and stopping CAL, and its devices."""

import ctypes

import numpy as np

from ilref.cal.abi import CONSTANTS, STRUCTURES, Structure
from ilref.cal.calls import call, failure, initialised
from ilref.cal.contexts import calCtxDestroy
from ilref.cal.handles import Context, Device, Resource, every, find, release
from ilref.cal.resources import PITCH_ALIGNMENT, POOL_MIB, SURFACE_ALIGNMENT, largest_side
from ilref.cal.session import SESSION
from ilref.cal.targets import target_of
from ilref.spec.chips import Chip

VERSION = (1, 4, 1848)


@call
def calInit() -> None:
    if initialised.is_set():
        raise failure("ALREADY", "CAL is already initialised")
    initialised.set()


@call
def calGetVersion() -> tuple[int, int, int]:
    return VERSION


@call
def calShutdown() -> None:
    for device in every(Device):
        calDeviceClose(device.handle)
    for resource in every(Resource):
        release(resource)
    initialised.clear()


@call
def calDeviceGetCount() -> int:
    return SESSION.settings.devices


def _chip(ordinal: int) -> Chip:
    if ordinal not in range(SESSION.settings.devices):
        message = f"there is no device {ordinal!r}; the last is {SESSION.settings.devices - 1}"
        raise failure("ERROR", message, "ask for more with `ilref cal --devices N`")
    return SESSION.settings.chip


@call
def calDeviceGetInfo(ordinal: int) -> Structure:
    side = largest_side()
    return STRUCTURES["CALdeviceinfo"](target_of(_chip(ordinal).name), side, side, side)


@call
def calDeviceGetAttribs(ordinal: int) -> Structure:
    card, kind = _chip(ordinal), STRUCTURES["CALdeviceattribs"]
    has_groups, has_uavs = card.family != "r600", card.family not in ("r600", "r700")
    return kind(
        struct_size=ctypes.sizeof(kind),
        target=target_of(card.name),
        localRAM=POOL_MIB,
        uncachedRemoteRAM=POOL_MIB,
        cachedRemoteRAM=POOL_MIB,
        engineClock=card.mhz,
        memoryClock=round(card.gigabytes_per_second * 1000 / 128),  # As for GDDR5 on a bus of 256 bits.
        wavefrontSize=card.wavefront,
        numberOfSIMD=card.simds,
        doublePrecision=card.doubles,
        localDataShare=card.lds_kib > 0,
        globalDataShare=has_uavs,
        globalGPR=has_groups,
        computeShader=has_groups,
        memExport=card.generation != "r600",
        pitch_alignment=PITCH_ALIGNMENT,
        surface_alignment=SURFACE_ALIGNMENT,
        numberOfUAVs=12 if has_uavs else int(has_groups),
        bUAVMemExport=has_groups and not has_uavs,
        b3dProgramGrid=has_uavs,
        numberOfShaderEngines=2 if card.simds > 10 else 1,
        totalVisibleHeap=POOL_MIB,
    )


@call
def calDeviceGetStatus(device: int) -> Structure:
    free = {pool: POOL_MIB - -(-used >> 20) for pool, used in find(Device, device).bytes_used.items()}
    kind = STRUCTURES["CALdevicestatus"]
    return kind(
        struct_size=ctypes.sizeof(kind),
        availLocalRAM=free["local"],
        availUncachedRemoteRAM=free["remote"],
        availCachedRemoteRAM=free["cached"],
        availVisibleHeap=free["local"],
        largestBlockVisibleHeap=free["local"],
        largestBlockRemoteHeap=free["remote"],
        largestBlockCachedRemoteHeap=free["cached"],
    )


@call
def calDeviceOpen(ordinal: int) -> int:
    _chip(ordinal)
    if any(device.ordinal == ordinal for device in every(Device)):
        raise failure("ALREADY", f"device {ordinal} is already open")
    counters = np.zeros(CONSTANTS["CAL_MAX_ATOMIC_COUNTER"] + 1, np.uint32)
    return Device(ordinal, {"local": 0, "remote": 0, "cached": 0}, counters).handle


@call
def calDeviceClose(dev: int) -> None:
    """Resources stay until they are freed, for the program may still hold pointers into them."""
    device = find(Device, dev)
    for context in every(Context):
        if context.device is device:
            calCtxDestroy(context.handle)
    release(device)
