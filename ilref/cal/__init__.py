"""CAL's host calls, on the simulator.

Each function has its C name and takes its C arguments, less those that only receive a result or count another. It
returns those results, and raises `Failure` where C would return a code. Constants and structures keep their names too.
"""

# ruff: noqa: F401
from ilref.cal import abi
from ilref.cal.calls import Failure, calclGetErrorString, calGetErrorString
from ilref.cal.compiler import (
    calclAssembleObject,
    calclCompile,
    calclDisassembleImage,
    calclDisassembleObject,
    calclFreeImage,
    calclFreeObject,
    calclGetVersion,
    calclImageGetSize,
    calclImageWrite,
    calclLink,
    calImageFree,
    calImageRead,
)
from ilref.cal.contexts import (
    calCtxCreate,
    calCtxDestroy,
    calCtxFlush,
    calCtxGetMem,
    calCtxIsEventDone,
    calCtxReleaseMem,
    calCtxSetMem,
    calCtxWaitForEvents,
    calMemCopy,
    calModuleGetEntry,
    calModuleGetFuncInfo,
    calModuleGetName,
    calModuleLoad,
    calModuleUnload,
)
from ilref.cal.counters import (
    calCtxBeginCounter,
    calCtxCreateCounter,
    calCtxDestroyCounter,
    calCtxEndCounter,
    calCtxGetCounter,
    calReadAtomicCounter,
    calWriteAtomicCounter,
)
from ilref.cal.devices import (
    calDeviceClose,
    calDeviceGetAttribs,
    calDeviceGetCount,
    calDeviceGetInfo,
    calDeviceGetStatus,
    calDeviceOpen,
    calGetVersion,
    calInit,
    calShutdown,
)
from ilref.cal.extensions import calExtGetProc, calExtGetVersion, calExtSupported
from ilref.cal.launching import (
    calCtxRunProgram,
    calCtxRunProgramGrid,
    calCtxRunProgramGridArray,
    calCtxRunProgramParams,
)
from ilref.cal.resources import (
    calResAllocLocal1D,
    calResAllocLocal2D,
    calResAllocRemote1D,
    calResAllocRemote2D,
    calResCreate1D,
    calResCreate2D,
    calResFree,
    calResMap,
    calResUnmap,
)
from ilref.cal.samplers import calCtxGetSamplerParams, calCtxSetSamplerParams
from ilref.cal.session import configure

globals().update(abi.CONSTANTS | abi.STRUCTURES)


def __getattr__(name: str) -> object:
    if name != "recorded":
        raise AttributeError(f"module 'ilref.cal' has no attribute {name!r}")
    from ilref.cal.replay import recorded  # It brings in the compiler, which a program's start can do without.

    return recorded
