"""Sampler state: CAL's numbered parameters, and the settings that `Kernel.run` takes for them."""

import ctypes
from collections.abc import Mapping, Sequence

import numpy as np

from ilref.cal.abi import CONSTANTS, name_of
from ilref.cal.calls import call, failure
from ilref.cal.handles import Context, Name, find, find_in

DEFAULT, MIN_FILTER, MAG_FILTER, WRAP_S, WRAP_T, WRAP_R, BORDER = range(CONSTANTS["CAL_SAMPLER_PARAM_LAST"])
_ENUMERATIONS = {MIN_FILTER: "CALsamplerParamMinFilter", MAG_FILTER: "CALsamplerParamMagFilter"}
_ENUMERATIONS |= dict.fromkeys((WRAP_S, WRAP_T, WRAP_R), "CALsamplerParamWrapMode")
_DEFAULTS: dict[int, tuple[float, ...]] = {
    MIN_FILTER: (CONSTANTS["CAL_SAMPLER_MIN_NEAREST"],),
    MAG_FILTER: (CONSTANTS["CAL_SAMPLER_MAG_NEAREST"],),
    **dict.fromkeys((WRAP_S, WRAP_T, WRAP_R), (CONSTANTS["CAL_SAMPLER_WRAP_CLAMP_TO_EDGE"],)),
    BORDER: (0, 0, 0, 0),
}


def _sampler(ctx: int, name: int, param: int) -> Name:
    named = find_in(find(Context, ctx), Name, name)
    if named.binding not in named.module.program.samplers:
        raise failure("BAD_HANDLE", f"{named.binding} is not a sampler")
    if param != DEFAULT and param not in _DEFAULTS:
        raise failure("INVALID_PARAMETER", f"there is no sampler parameter {param!r}")
    return named


def _read(address: ctypes.c_void_p, param: int) -> tuple[float, ...]:
    """The pointer has no type. A choice may be an integer or a float, as no float of a choice is a small integer."""
    words = np.frombuffer(ctypes.string_at(address, 4 * len(_DEFAULTS[param])), np.uint32)
    is_integer = param != BORDER and words[0] < 256
    return tuple((words if is_integer else words.view(np.float32)).tolist())


@call
def calCtxSetSamplerParams(
    ctx: int, name: int, param: int, vals: float | Sequence[float] | ctypes.c_void_p | None = None
) -> None:
    named = _sampler(ctx, name, param)
    state = named.module.samplers.setdefault(named.binding, {})
    before = dict(state)
    if param == DEFAULT:
        state.clear()
    elif vals is None:
        raise failure("INVALID_PARAMETER", "vals is a null pointer")
    else:
        values = _read(vals, param) if isinstance(vals, ctypes.c_void_p) else tuple(np.ravel(vals).tolist())
        if len(values) != len(_DEFAULTS[param]) or (param != BORDER and not _choice(param, values[0])):
            raise failure("INVALID_PARAMETER", f"{name_of('CALsamplerParameter', param)} cannot be {values}")
        state[param] = values
    if state != before:
        named.module.prepared.clear()


@call
def calCtxGetSamplerParams(ctx: int, name: int, param: int) -> tuple[float, ...]:
    named = _sampler(ctx, name, param)
    state = _DEFAULTS | named.module.samplers.get(named.binding, {})
    return tuple(map(float, state.get(param, ())))


def _choice(param: int, value: float) -> str:
    """The end of the constant's name, such as `linear_mipmap_nearest`, or nothing if there is none."""
    name = name_of(_ENUMERATIONS[param], value) or ""
    return name.removesuffix("_EXT").split("_", 3)[-1].lower() if name.startswith("CAL_") else ""


def settings_of(changed: Mapping[int, tuple[float, ...]]) -> dict[str, object]:
    """A resource has one level, so only the first word of a filter matters."""
    state = _DEFAULTS | dict(changed)
    chosen = {param: _choice(param, state[param][0]) for param in _ENUMERATIONS}
    return {
        "min": chosen[MIN_FILTER].partition("_")[0],
        "mag": chosen[MAG_FILTER].partition("_")[0],
        "wrap": [chosen[WRAP_S], chosen[WRAP_T], chosen[WRAP_R]],
        "border": list(state[BORDER]),
    }
