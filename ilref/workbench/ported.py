"""Turns a workbench's kernel into its OpenCL port, with the same launch and inputs in OpenCL's terms."""

import numpy as np

from ilref.errors import Error, error
from ilref.port.parameters import Parameter
from ilref.port.source import Source
from ilref.sim.ports import texels
from ilref.sim.ports.launch import PortLaunch
from ilref.sim.textures import Sampler
from ilref.workbench.protocol import Reply
from ilref.workbench.texts import texts_of
from ilref.workbench.trial import OPTIONS, Trial

_LOCAL_BYTES = 16  # For a `__local` argument that the kernel never sizes.


def ported(trial: Trial) -> Reply:
    """If the inputs cannot be carried over, the port starts from its own, and a diagnostic says why."""
    if trial.kernel is None:
        raise Error(*trial.diagnostics)
    port = trial.kernel.port("opencl")
    try:
        launch, written = port.bound(trial.arguments)
        if launch.request.call:
            given = {name: text for name, text in trial.fields.items() if name not in OPTIONS}
        else:
            values = {each.name: _value(each, launch) for each in written.parameters}
            given, _ = texts_of(_sizes(launch, written) | values)
    except Error as fault:
        return {"source": port.source, "arguments": {}, "diagnostics": [fault.diagnostics[0].as_dict()]}
    return {"source": "".join(f"{line.text}\n" for line in written.lines), "arguments": given, "diagnostics": []}


def _sizes(launch: PortLaunch, written: Source) -> dict[str, object]:
    whole, local = launch.sizes(written)
    return {"global_size": list(whole)} | ({"local_size": list(local)} if local else {})


def _typed(bits: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Text would lose the payload of a NaN, which is often a negative integer on its way through."""
    typed = bits.view(dtype)
    return bits.view(f"i{dtype.itemsize}") if np.isnan(typed).any() else typed


def _value(parameter: Parameter, launch: PortLaunch) -> object:
    role, memory, place = parameter.role, parameter.memory, parameter.place
    if role == "sampler":
        bound = dict(launch.facts.images).get(f"s{place[0]}")
        sampler = bound if isinstance(bound, Sampler) else Sampler()
        if len({*sampler.wrap[:2]}) > 1 or sampler.min != sampler.mag or any(sampler.border):
            raise error("bad-binding", f"OpenCL has no sampler like s{place[0]}")
        return {"filter": sampler.min, "wrap": sampler.wrap[0], "normalized": bool(place[1])}
    if memory is None:
        raise error("bad-binding", f"there is no value for {parameter.name}")
    if role == "local":
        return launch.bound.sizes.get(memory, _LOCAL_BYTES)
    if role == "size":
        return launch.texture(memory)[2][place[0]].tolist()
    dtype = np.dtype(f"{parameter.type.scalar[0]}{parameter.type.bits // 8}")
    if role == "items":
        rows, columns = launch.grid.layout(quads=False)
        words = np.zeros((rows, columns, parameter.type.bytes // 4), np.uint32)
        if memory in launch.bound.buffers and (array := launch.bound.changed(memory)).itemsize >= 4:
            lanes = array.reshape(rows, columns, -1).view(np.uint32)
            words[..., : lanes.shape[2]] = lanes
        return _typed(words, dtype)
    if role == "buffer":
        data = launch.buffer(memory).tobytes()
        flat = _typed(np.frombuffer(data + bytes(-len(data) % parameter.type.bytes), f"u{dtype.itemsize}"), dtype)
        return flat.reshape(-1, parameter.type.width) if parameter.type.width > 1 else flat
    facts, stored, shape = launch.texture(memory)
    image = _typed(texels.widened(facts, stored, shape, place != (1,)), dtype)
    return image.reshape(-1, shape[1], *image.shape[1:]) if facts.type == "3d" else image
