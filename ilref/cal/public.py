"""Everything that `ilref.cal` offers."""

# ruff: noqa: F401
from ilref.cal.abi import CONSTANTS, STRUCTURES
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

globals().update(CONSTANTS | STRUCTURES)
