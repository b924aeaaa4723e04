"""Finding the functions that CAL hands out by name."""

from collections.abc import Callable

from ilref.cal.abi import CONSTANTS, FUNCTIONS, name_of
from ilref.cal.calls import CALLS, call, failure

_SUPPORTED = {CONSTANTS[record["extension"]] for record in FUNCTIONS.values() if "extension" in record}


@call
def calExtSupported(extid: int) -> None:
    if extid not in _SUPPORTED:
        raise failure("NOT_SUPPORTED", f"there is no extension {name_of('CALextid', extid) or extid} here")


@call
def calExtGetVersion(extid: int) -> tuple[int, int]:
    calExtSupported(extid)
    return 1, 0


@call
def calExtGetProc(extid: int, procname: str) -> Callable[..., object]:
    """No source ties every function to its extension, so each extension has them all."""
    calExtSupported(extid)
    if "pointer_type" not in FUNCTIONS.get(procname, {}):
        raise failure("NOT_SUPPORTED", f"no extension has a function {procname!r:.80}")
    return CALLS[procname]
