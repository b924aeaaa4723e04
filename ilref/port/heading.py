"""The comment at the head of a port: how to launch it, what it assumes, and where it may differ."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ilref.ir.interface import Interface
from ilref.port.languages import CUDA, GLSL, OPENCL, Language
from ilref.port.names import comment
from ilref.port.parameters import Declarations, Parameter

_WIDTH = 108
_SHADERS = {"ps": "fragment", "vs": "vertex", "cs": "compute"}
ROUNDED_DIVISION = "-cl-fp32-correctly-rounded-divide-sqrt"
FLOAT_OPTIONS = {
    OPENCL: ("-cl-denorms-are-zero", ROUNDED_DIVISION),
    CUDA: ("--ftz=true", "--fmad=false"),
}
_ASSUMED = "It assumes that accesses are in range, that loops end, and that memory is written before it is read."


def _launch(language: Language, interface: Interface) -> str:
    size, stage = " x ".join(map(str, interface.group_size or ())), interface.stage
    if language is GLSL:
        unsized = " The kernel leaves its group size to the launch, so set local_size_x." * (stage == "cs" and not size)
        return f"A {_SHADERS[stage]} shader.{unsized}"
    worker, group = ("thread", "blocks") if language is CUDA else ("work-item", "groups")
    if stage == "cs":
        most = f" at most {interface.max_group_size}" if interface.max_group_size else " any size"
        return f"Launch it in {group} of {size}." if size else f"Launch it as the original was, in {group} of{most}."
    if stage == "vs":
        return f"Launch a {worker} for each vertex, in one dimension."
    return f"Launch a {worker} for each pixel: x across and y down, in {group} of any size."


def spans(lines: Iterable[int]) -> str:
    """Such as `lines 3, 7-9`."""
    runs: list[list[int]] = []
    for line in sorted(set(lines) - {0}):
        if runs and runs[-1][-1] == line - 1:
            runs[-1][1:] = [line]
        else:
            runs.append([line])
    listed = ", ".join("-".join(map(str, run)) for run in runs)
    return listed and f"line{'s' * (not listed.isdigit())} {listed}"


def _differences(language: Language, inexact: Mapping[tuple[str, str], set[int]]) -> Iterator[str]:
    if language is GLSL:
        yield "GLSL leaves rounding, denormals, NaN and the sign of zero to the driver, so floats may differ slightly."
        return
    by_kind: dict[str, list[str]] = defaultdict(list)
    for (what, name), lines in sorted(inexact.items()):
        by_kind[what].append(f"{name} ({spans(lines)})" if spans(lines) else name)
    for what, names in by_kind.items():
        yield f"May differ in {what}: {'; '.join(names)}."
    yield f"Every {'other ' * bool(inexact)}result has the original's bits, but for the payload of a NaN."


def heading(
    declared: Declarations,
    interface: Interface,
    parameters: Sequence[Parameter],
    options: Sequence[str],
    inexact: Mapping[tuple[str, str], set[int]],
) -> list[str]:
    language, notes = declared.language, declared.notes
    rows = [f"Ported to {language.title} by ilref. {_launch(language, interface)}"]
    rows += ["Lay all the groups out along x."] * declared.is_flat
    described: dict[str, list[str]] = defaultdict(list)
    for parameter in parameters:
        described[parameter.about].append(parameter.name)
    rows += [f"  {', '.join(names)}: {about}" for about, names in described.items() if about]
    rows += [f"Build it with {' '.join(options)}."] * bool(options)
    rows += [*notes, _ASSUMED, *_differences(language, inexact)]
    wrapped = (
        part
        for row in rows
        for part in textwrap.wrap(comment(row), _WIDTH, subsequent_indent="    ", break_on_hyphens=False)
    )
    return [f"// {part}" for part in wrapped]
