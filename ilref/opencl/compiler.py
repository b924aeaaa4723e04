"""The stages, in order: preprocess, parse, type, and then for one kernel emit, place, tidy and print."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ilref.errors import Error, error, wrong_type
from ilref.ir.interpreter_limits import uncollected
from ilref.opencl import limits, tree, types
from ilref.opencl.emit.flow import Emitter
from ilref.opencl.emit.printing import printed
from ilref.opencl.emit.resources import Plan, Resources
from ilref.opencl.emit.spaces import Lowering, settle
from ilref.opencl.emit.tidy import tidied
from ilref.opencl.options import Options, read_options
from ilref.opencl.parse import Parser
from ilref.opencl.preprocess import DOUBLES, Found, Preprocessor, predefined
from ilref.opencl.tokens import Fault, Report, Source, Token
from ilref.opencl.typed.builtins import library_for
from ilref.opencl.typed.unit import Unit, holds
from ilref.spec.chips import PREFERRED, Chip, chip
from ilref.text import decoded


class _Request(NamedTuple):
    text: str
    options: Options
    chip: Chip
    read_files: bool


# A file's kernels are usually asked for one after another.
_latest: dict[_Request, tuple[dict[str, tree.Function], Found]] = {}


def from_opencl(
    source: str | bytes,
    name: str | None = None,
    options: Sequence[str] | str | None = None,
    target: str | None = None,
    *,
    read_files: bool = True,
    filename: str = "",
) -> str:
    """The IL text of one kernel. `options` are those of `clBuildProgram`; `#include` needs `read_files`."""
    request = _request(source, options, target, read_files)
    with _reporting(), uncollected:
        kernels = _kernels(request)
        if name is None and len(kernels) == 1:
            (name,) = kernels
        if not isinstance(name, str) or name not in kernels:
            problem = f"the source has {len(kernels)} kernels" if name is None else f"there is no kernel {name!r}"
            raise error("c-kernel", problem, suggestion=f"name one of {', '.join(kernels)}"[:1000])
        return _emitted(kernels[name], request.chip, filename)


def kernel_names(
    source: str | bytes,
    options: Sequence[str] | str | None = None,
    target: str | None = None,
    *,
    read_files: bool = True,
) -> list[str]:
    with _reporting(), uncollected:
        return list(_kernels(_request(source, options, target, read_files)))


def _request(
    source: str | bytes, options: Sequence[str] | str | None, target: str | None, read_files: bool
) -> _Request:
    if not isinstance(source, str | bytes):
        raise wrong_type("the source", "text or bytes", source)
    if len(source) > limits.SOURCE_BYTES:
        raise error("too-large", f"the source has more than {limits.SOURCE_BYTES:,} bytes")
    chosen = chip(target or PREFERRED[0])
    if chosen.family == "r600":
        raise error("wrong-chip", f"{chosen.name} does not have compute kernels, which came with R700")
    text = decoded(source)
    return _Request(text, read_options(options), chosen, read_files)


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except Fault as fault:
        raise Error(fault.diagnostic()) from None
    except RecursionError:
        raise error("too-large", "brackets, blocks, macros or calls are nested too deeply") from None


def _kernels(request: _Request) -> dict[str, tree.Function]:
    if (kept := _latest.get(request)) and kept[1].still_holds():
        return kept[0]
    text, options, target, read_files = request
    report, library = Report(), library_for(target, options.flags, options.relaxed)
    defined = predefined(target, options.version, options.relaxed)
    preprocessor = Preprocessor(defined, report, partial(holds, library=library), options, read_files)
    preprocessor.run(Source("<options>", "\n".join(options.directives)))
    tokens = preprocessor.run(Source("", text))
    if preprocessor.incomplete:
        report.raise_any()  # What the missing file defines would be reported again and again.
    parsed = Parser(tokens, types.NAMED, types.VECTORS, report).file()
    doubles = target.doubles and "-cl-single-precision-constant" not in options.flags
    unsuffixed = types.DOUBLE if doubles and _wants_doubles(tokens, preprocessor.extensions) else types.FLOAT
    kernels = {each.name: each for each in Unit(parsed, report, library, unsuffixed).functions() if each.is_kernel}
    report.raise_any()
    if not kernels:
        raise error("c-kernel", "the source has no kernel", suggestion="start one with `__kernel void`")
    _latest.clear()
    _latest[request] = kernels, preprocessor.found
    return kernels


def _wants_doubles(tokens: list[Token], extensions: set[str]) -> bool:
    """OpenCL 1.1 has doubles only on request, and until then `1.0` is a float."""
    names = {types.DOUBLE.vector(width).name for width in (1, *types.WIDTHS)}
    return not extensions.isdisjoint((*DOUBLES, "all")) or any(token.text in names for token in tokens)


def _emitted(kernel: tree.Function, target: Chip, filename: str) -> str:
    plan = Plan()
    while True:
        resources = Resources(kernel, target, plan)
        assumed = replace(plan, shared=set(plan.shared))
        emitter = Emitter(resources)
        emitter.kernel()
        settle(emitter.code, resources)
        if plan == assumed:
            return printed(tidied(Lowering(resources).lowered(emitter.code)), resources, filename)
