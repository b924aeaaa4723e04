"""Launches: from what a module has bound to the arguments of `Kernel.prepare`."""

import ctypes
from collections.abc import Sequence
from time import perf_counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ilref.cal.abi import STRUCTURES, Structure
from ilref.cal.calls import call, failure
from ilref.cal.contexts import new_event, require_unmapped
from ilref.cal.handles import Context, Device, Function, Module, Resource, find, find_in
from ilref.cal.programs import Program
from ilref.cal.samplers import settings_of
from ilref.cal.session import SESSION
from ilref.errors import Error

MOST_PREPARED = 256  # For each module.
MOST_LASTING_LDS = 1 << 30  # Bytes.
GDS_WORDS, SHARED_REGISTERS = 1 << 14, 128
Numbers = Structure | Sequence[int]


class Domain(NamedTuple):
    rectangle: tuple[int, ...]
    corners: bytes = b""  # A `CALdomainparam`.


class Grid(NamedTuple):
    group_size: tuple[int, ...]
    groups: tuple[int, ...]


def _structure(name: str, value: object) -> Structure:
    """Python may give a tuple in place of a structure."""
    kind = STRUCTURES[name]
    if isinstance(value, kind):
        return value
    try:
        return kind(*value)  # type: ignore[misc]
    except (TypeError, RuntimeError) as fault:
        raise failure("INVALID_PARAMETER", f"{value!r:.80} is not a {name}: {fault}") from None


def _domain(domain: Numbers) -> tuple[int, ...]:
    found = _structure("CALdomain", domain)
    return found.x, found.y, found.width, found.height


@call
def calCtxRunProgram(ctx: int, func: int, domain: Numbers) -> int:
    return _launch(find(Context, ctx), func, Domain(_domain(domain)))


@call
def calCtxRunProgramParams(ctx: int, func: int, domain: Numbers, params: Structure | Sequence[object]) -> int:
    return _launch(find(Context, ctx), func, Domain(_domain(domain), bytes(_structure("CALdomainparam", params))))


def _launch_grid(context: Context, grid: Structure, lds: NDArray[np.uint32] | None = None) -> int:
    size, count = grid.gridBlock, grid.gridSize
    shape = Grid((size.width, size.height, size.depth), (count.width, count.height, count.depth))
    return _launch(context, grid.func, shape, lds)


@call
def calCtxRunProgramGrid(ctx: int, pProgramGrid: Structure | Sequence[object]) -> int:
    return _launch_grid(find(Context, ctx), _structure("CALprogramGrid", pProgramGrid))


@call
def calCtxRunProgramGridArray(ctx: int, pGridArray: Structure | Sequence[object]) -> int:
    """Python may give a list of grids."""
    context = find(Context, ctx)
    grids: Sequence[object]
    if not isinstance(pGridArray, Structure):
        grids = pGridArray
    elif pGridArray.gridArray:
        step = ctypes.sizeof(kind := STRUCTURES["CALprogramGrid"])
        grids = [kind.from_address(pGridArray.gridArray + step * k) for k in range(pGridArray.num)]
    else:
        grids = []
    if not grids:
        raise failure("INVALID_PARAMETER", "the array has no grids")
    launches = [_structure("CALprogramGrid", grid) for grid in grids]
    lds = _lasting_lds(context, launches)
    return [_launch_grid(context, grid, lds) for grid in launches][-1]


def _lasting_lds(context: Context, grids: Sequence[Structure]) -> NDArray[np.uint32] | None:
    """A row for each group, if one kernel could find there what another left."""
    users = [
        (grid.gridSize.width * grid.gridSize.height * grid.gridSize.depth, -(-size // 4))
        for grid in grids
        if (size := find_in(context, Function, grid.func).module.program.kernel.sharing.lds_bytes)
    ]
    if len(users) < 2:
        return None
    groups, words = map(max, zip(*users, strict=True))
    if 4 * groups * words > MOST_LASTING_LDS:
        raise failure("ERROR", f"the groups' LDS comes to over {MOST_LASTING_LDS >> 20} MiB, which cannot be kept")
    return np.zeros((groups, words), np.uint32)


def _launch(context: Context, func: int, shape: Domain | Grid, lds: NDArray[np.uint32] | None = None) -> int:
    module, called = find_in(context, Function, func).module, perf_counter()
    carried = {"lds": lds} if lds is not None and module.program.kernel.sharing.lds_bytes else {}
    tally, recorder = module.program.tally, SESSION.recorder
    try:
        for binding, memory in module.bound.items():
            require_unmapped(binding, memory.resource)
        key = shape, tuple(module.bound.items())
        launch = module.program.prepare(_arguments(module, shape) | carried) if carried else module.prepared.get(key)
        if launch is None:
            if len(module.prepared) >= MOST_PREPARED:
                del module.prepared[next(iter(module.prepared))]
            launch = module.prepared[key] = module.program.prepare(_arguments(module, shape))
        if recorder.count_launch(tally):
            options = {"max_iterations": SESSION.settings.max_iterations}
            arguments = options | _arguments(module, shape) | carried | _aliases(module)
            recorder.save_launch(tally, module.program.text, arguments)
        began = perf_counter()
        launch.upload()
        warnings = launch().warnings
        launch.download()
    except Error as fault:
        SESSION.warn(tally.name, fault.diagnostics)
        raise
    tally.seconds += perf_counter() - began
    if warnings:
        SESSION.warn(tally.name, warnings)
    return new_event(context, called)


def _arguments(module: Module, shape: Domain | Grid) -> dict[str, object]:
    program = module.program
    arguments = _grid_arguments(module, shape) if isinstance(shape, Grid) else _domain_arguments(module, shape)
    if unbound := [
        name for name, binding in program.names.items() if binding in program.required - module.bound.keys()
    ]:
        raise failure("ERROR", f"nothing is bound to {', '.join(unbound)}", "call calModuleGetName and calCtxSetMem")
    for name, memory in module.bound.items():
        arguments[name] = _binding(memory.resource, program.layouts[name])
    for name, changed in module.samplers.items():
        arguments[name] = settings_of(changed)
    for index in program.counters:
        arguments[f"counter{index}"] = module.context.device.atomic_counters[index : index + 1]
    return arguments | _lasting(module.context.device, program)


def _lasting(device: Device, program: Program) -> dict[str, object]:
    """The device's own memories that the kernel uses."""
    sharing, card = program.kernel.sharing, SESSION.settings.chip
    found: dict[str, object] = {}
    if sharing.gds_bytes:
        if device.gds is None:
            device.gds = np.zeros(GDS_WORDS, np.uint32)
        found["gds"] = device.gds[: -(-sharing.gds_bytes // 4)]
    if sharing.shared_registers:
        items = program.kernel.chip.wavefront
        if items not in device.shared_registers:
            device.shared_registers[items] = np.zeros((card.simds, items, SHARED_REGISTERS, 4), np.uint32)
        found["sr"] = device.shared_registers[items]
    return found


def _aliases(module: Module) -> dict[str, object]:
    """A resource that is written by one name and also bound to others must still be one when it is replayed."""
    layouts, bound = module.program.layouts, {name: memory.resource for name, memory in module.bound.items()}
    written = [name for name in bound if name in module.program.written]
    aliases: dict[str, object] = {}
    for name, resource in bound.items():
        writers = [other for other in written if bound[other] is resource]
        buffers = [other for other in writers if layouts[other] == "bytes"]
        if layouts[name] == "bytes" and buffers and buffers[-1] != name:
            aliases[name] = buffers[-1]
        elif layouts[name] != "bytes" and writers and name not in written:
            image = _binding(resource, layouts[name])
            aliases[name] = (image if isinstance(image, dict) else {"data": image}) | {
                "shares": (buffers or writers)[-1]
            }
    return aliases


def _grid_arguments(module: Module, shape: Grid) -> dict[str, object]:
    if module.program.stage != "cs":
        raise failure("ERROR", "a pixel kernel has no grid", "launch it with calCtxRunProgram")
    if 0 in shape.group_size + shape.groups:
        raise failure(
            "INVALID_PARAMETER", f"gridBlock is {shape.group_size} and gridSize {shape.groups}; none may be 0"
        )
    return dict(shape._asdict())


def _domain_arguments(module: Module, shape: Domain) -> dict[str, object]:
    if module.program.stage == "cs":
        raise failure("ERROR", "a compute kernel has no domain", "launch it with calCtxRunProgramGrid")
    x, y, width, height = shape.rectangle
    if not (width and height):
        raise failure("INVALID_PARAMETER", f"the domain {shape.rectangle} is empty")
    for name, memory in module.bound.items():
        size = memory.resource.width, len(memory.resource.rows)
        if module.program.layouts[name] == "output" and (x + width > size[0] or y + height > size[1]):
            message = f"the domain {shape.rectangle} reaches outside {name}, which is {size[0]} by {size[1]}"
            raise failure("INVALID_PARAMETER", message)
    corners = np.frombuffer(shape.corners, np.float32).reshape(-1, 3, 4)
    planes = {f"v{k}": plane for k, plane in enumerate(corners) if f"v{k}" in module.program.planes}
    return {"domain": shape.rectangle, **planes}


def _binding(resource: Resource, layout: str) -> object:
    """A view of the resource's own memory. Doubles are handed over as the pairs of words that a kernel sees."""
    if layout == "bytes":
        flat = resource.rows.reshape(-1).view(np.uint8)
        return flat if flat.size % 4 else flat.view(np.uint32)
    rows = resource.rows.view(np.uint32) if resource.rows.itemsize == 8 else resource.rows
    if layout == "buffer":
        data = rows.reshape(-1, rows.shape[2]) if len(rows) > 1 else rows[0, : resource.width]
        data = data[np.newaxis]
    else:
        data = rows[: 1 if layout == "1d" else None, : resource.width]
    if data.itemsize == 4 and resource.format.binding in ("float", "uint", "sint"):
        return data
    return {"data": data, "format": resource.format.binding}
