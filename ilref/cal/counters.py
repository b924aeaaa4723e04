"""Performance counters, and the atomic counters of append buffers."""

from time import perf_counter

from ilref.cal.abi import CONSTANTS, name_of
from ilref.cal.calls import call, failure
from ilref.cal.handles import Context, Counter, Device, find, find_in, release


@call
def calCtxCreateCounter(ctx: int, type: int) -> int:
    context = find(Context, ctx)
    if name_of("CALcountertype", type) is None:
        raise failure("INVALID_PARAMETER", f"there is no type of counter {type!r}")
    return Counter(context, type).handle


@call
def calCtxDestroyCounter(ctx: int, counter: int) -> None:
    release(find_in(find(Context, ctx), Counter, counter))


@call
def calCtxBeginCounter(ctx: int, counter: int) -> None:
    found = find_in(find(Context, ctx), Counter, counter)
    if found.began:
        raise failure("ALREADY", f"counter {counter} has already begun")
    found.began, found.value = (perf_counter(), found.context.busy_seconds), None


@call
def calCtxEndCounter(ctx: int, counter: int) -> None:
    found = find_in(find(Context, ctx), Counter, counter)
    if not found.began:
        raise failure("ERROR", f"counter {counter} has not begun")
    time, busy = found.began
    idle = 1 - (found.context.busy_seconds - busy) / max(perf_counter() - time, 1e-9)
    # The simulator has no cache, so nothing hits it.
    found.began, found.value = None, idle if found.kind == CONSTANTS["CAL_COUNTER_IDLE"] else 0.0


@call
def calCtxGetCounter(ctx: int, counter: int) -> float:
    value = find_in(find(Context, ctx), Counter, counter).value
    if value is None:
        raise failure("ERROR", f"counter {counter} has not ended")
    return value


def _with_counter(dev: int, index: int) -> Device:
    device = find(Device, dev)
    if index not in range(1, len(device.atomic_counters)):
        raise failure("INVALID_PARAMETER", f"atomic counters are 1 to {len(device.atomic_counters) - 1}, not {index!r}")
    return device


@call
def calReadAtomicCounter(dev: int, index: int) -> int:
    return int(_with_counter(dev, index).atomic_counters[index])


@call
def calWriteAtomicCounter(dev: int, index: int, value: int) -> None:
    _with_counter(dev, index).atomic_counters[index] = value & 0xFFFFFFFF
