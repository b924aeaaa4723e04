"""Contexts and what they hold: memory handles, modules, names and events."""

from collections.abc import Sequence
from time import perf_counter

from ilref.cal.abi import CONSTANTS, STRUCTURES, Structure
from ilref.cal.calls import call, failure
from ilref.cal.handles import Context, Device, Function, Image, Memory, Module, Name, Resource, find, find_in, release
from ilref.cal.session import SESSION

_EVENTS = 1 << 24  # The rest of an event's bits tell whose it is.


@call
def calCtxCreate(dev: int) -> int:
    return Context(find(Device, dev)).handle


@call
def calCtxDestroy(ctx: int) -> None:
    context = find(Context, ctx)
    for owned in list(context.owned.values()):
        if isinstance(owned, Memory):
            _release_memory(owned)
        else:
            release(owned)
    release(context)


@call
def calCtxGetMem(ctx: int, res: int) -> int:
    context, resource = find(Context, ctx), find(Resource, res)
    if resource.pool == "local" and resource.device is not context.device:
        raise failure("BAD_HANDLE", f"resource {res} is local to another device", "share a remote resource")
    resource.users += 1
    return Memory(context, resource).handle


@call
def calCtxReleaseMem(ctx: int, mem: int) -> None:
    _release_memory(find_in(find(Context, ctx), Memory, mem))


def _release_memory(memory: Memory) -> None:
    for module in memory.modules:
        module.bound = {name: other for name, other in module.bound.items() if other is not memory}
        module.prepared = {
            key: launch for key, launch in module.prepared.items() if memory not in dict(key[1]).values()
        }
    memory.resource.users -= 1
    release(memory)


@call
def calCtxSetMem(ctx: int, name: int, mem: int) -> None:
    context = find(Context, ctx)
    named = find_in(context, Name, name)
    module = named.module
    if named.binding in module.program.samplers:
        raise failure("BAD_NAME_TYPE", f"{named.binding} is a sampler, which takes no memory")
    if not mem:
        module.bound.pop(named.binding, None)
        return
    memory = module.bound[named.binding] = find_in(context, Memory, mem)
    memory.modules.add(module)


def new_event(context: Context, began: float) -> int:
    """For work that began at that time, and has now ended."""
    context.busy_seconds += perf_counter() - began
    context.events += 1
    return _first_event(context) + context.events % _EVENTS


def _first_event(context: Context) -> int:
    return (context.handle % 255 + 1) * _EVENTS


@call
def calCtxIsEventDone(ctx: int, event: int) -> int:
    """Work ends before the call that starts it returns, so this never gives `CAL_RESULT_PENDING`."""
    context = find(Context, ctx)
    if event and not 0 <= event - _first_event(context) <= min(context.events, _EVENTS - 1):
        raise failure("BAD_HANDLE", f"context {ctx} has given out no event {event!r}")
    return CONSTANTS["CAL_RESULT_OK"]


@call
def calCtxWaitForEvents(ctx: int, events: Sequence[int], flags: int = 0) -> None:
    find(Context, ctx)
    for event in events:
        calCtxIsEventDone(ctx, event)


@call
def calCtxFlush(ctx: int) -> None:
    find(Context, ctx)


def require_unmapped(what: str, resource: Resource) -> None:
    if resource.is_mapped:
        raise failure("ERROR", f"{what} is resource {resource.handle}, which is still mapped", "call calResUnmap first")


@call
def calMemCopy(ctx: int, srcMem: int, dstMem: int, flags: int = 0) -> int:
    context, began = find(Context, ctx), perf_counter()
    source, destination = (find_in(context, Memory, mem).resource for mem in (srcMem, dstMem))
    for what, resource in ("the source", source), ("the destination", destination):
        if resource.pool == "local":  # Real programs leave their staging memory mapped.
            require_unmapped(what, resource)
    if source.format != destination.format:
        raise failure("ERROR", f"the source is {source.format.name}, and the destination {destination.format.name}")
    height, pitch, _ = source.rows.shape
    if source.width > destination.width or height > len(destination.rows):
        room = f"{destination.width} by {len(destination.rows)}"
        raise failure("ERROR", f"the source is {source.width} by {height}, and the destination only {room}")
    # `g[]` sees the padding too, so it goes along where it can.
    width = pitch if (source.width, pitch) == (destination.width, destination.rows.shape[1]) else source.width
    destination.rows[:height, :width] = source.rows[:, :width]
    return new_event(context, began)


@call
def calModuleLoad(ctx: int, image: int) -> int:
    context, programs = find(Context, ctx), find(Image, image).programs
    own = [program for program in programs if program.kernel.target == SESSION.settings.chip.name]
    return Module(context, (own or programs)[0]).handle


@call
def calModuleUnload(ctx: int, module: int) -> None:
    loaded = find_in(find(Context, ctx), Module, module)
    for memory in {*loaded.bound.values(), *(memory for _, bound in loaded.prepared for _, memory in bound)}:
        memory.modules.discard(loaded)
    loaded.prepared.clear()
    for part in (*loaded.parts.values(), loaded):
        release(part)


@call
def calModuleGetEntry(ctx: int, module: int, procName: str = "main") -> int:
    loaded = find_in(find(Context, ctx), Module, module)
    if procName != "main":
        raise failure("ERROR", f"the module has no entry {procName!r:.80}", 'every kernel is called "main"')
    if procName not in loaded.parts:
        loaded.parts[procName] = Function(loaded.context, loaded)
    return loaded.parts[procName].handle


@call
def calModuleGetName(ctx: int, module: int, varName: str) -> int:
    loaded = find_in(find(Context, ctx), Module, module)
    names = loaded.program.names
    if varName not in names:
        known = f"it has {', '.join(names)}" if names else "it has no names"
        raise failure("ERROR", f"the kernel has nothing called {varName!r:.80}", known)
    if varName not in loaded.parts:
        loaded.parts[varName] = Name(loaded.context, loaded, names[varName])
    return loaded.parts[varName].handle


@call
def calModuleGetFuncInfo(ctx: int, module: int, func: int) -> Structure:
    context = find(Context, ctx)
    loaded = find_in(context, Module, module)
    if find_in(context, Function, func).module is not loaded:
        raise failure("BAD_HANDLE", f"function {func} belongs to another module")
    return STRUCTURES["CALfuncInfo"](**loaded.program.figures())
