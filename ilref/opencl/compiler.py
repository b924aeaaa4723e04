"""The stages, in order: preprocess, parse, type, and then for one kernel emit, place, tidy and print."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ilref.errors import Error, error, wrong_type
from ilref.ir.interpreter_limits import uncollected
from ilref.ir.lazy import lazy
from ilref.opencl import limits, tree, types
from ilref.opencl.emit.flow import Emitter
from ilref.opencl.emit.printing import printed
from ilref.opencl.emit.resources import Plan, Resources
from ilref.opencl.emit.spaces import Lowering, settle
from ilref.opencl.emit.tidy import tidied
from ilref.opencl.options import Options, read_options
from ilref.opencl.parse import Parser
from ilref.opencl.preprocess import DOUBLES, Preprocessor, predefined
from ilref.opencl.reach import Outline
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


class _File:
    """Is preprocessed at once, and parsed and typed as far as it is asked for."""

    def __init__(self, request: _Request) -> None:
        text, options, target, read_files = request
        self._report, self._library = Report(), library_for(target, options.flags, options.relaxed)
        defined = predefined(target, options.version, options.relaxed)
        preprocessor = Preprocessor(defined, self._report, partial(holds, library=self._library), options, read_files)
        preprocessor.run(Source("<options>", "\n".join(options.directives)))
        self._tokens, self.found = preprocessor.run(Source("", text)), preprocessor.found
        if preprocessor.incomplete:
            self._report.raise_any()  # What the missing file defines would be reported again and again.
        doubles = target.doubles and "-cl-single-precision-constant" not in options.flags
        wanted = doubles and _wants_doubles(self._tokens, preprocessor.extensions)
        self._unsuffixed = types.DOUBLE if wanted else types.FLOAT
        self._all: dict[str, tree.Function] = {}
        self._alone: dict[str, tree.Function] = {}

    def kernels(self, only: str | None) -> dict[str, tree.Function]:
        """If what `only` reaches is sound, the rest is not looked at. If not, every mistake is reported."""
        if isinstance(only, str) and not (self._all or self._report):
            with suppress(Error, Fault):
                if only not in self._alone:
                    self._alone = self._typed(self._outline.reached_from(only), Report())
                if only in self._alone:
                    return self._alone
        if not self._all:
            self._all, self._tokens = self._typed(self._tokens, self._report), []
        return self._all

    @lazy
    def _outline(self) -> Outline:
        return Outline(self._tokens)

    def _typed(self, tokens: list[Token], report: Report) -> dict[str, tree.Function]:
        parsed = Parser(tokens, types.NAMED, types.VECTORS, report).file()
        functions = Unit(parsed, report, self._library, self._unsuffixed).functions()
        report.raise_any()
        if not (kernels := {each.name: each for each in functions if each.is_kernel}):
            raise error("c-kernel", "the source has no kernel", suggestion="start one with `__kernel void`")
        return kernels


# A file's kernels are usually asked for one after another.
_latest: dict[_Request, _File] = {}


def from_opencl(
    source: str | bytes,
    name: str | None = None,
    options: Sequence[str] | str | None = None,
    target: str | None = None,
    *,
    read_files: bool = True,
    filename: str = "",
    check_unused: bool = True,
) -> str:
    """The IL text of one kernel. `options` are those of `clBuildProgram`; `#include` needs `read_files`.

    Without `check_unused`, a mistake in a function that the named kernel does not use may go unseen.
    """
    request = _request(source, options, target, read_files)
    with _reporting(), uncollected:
        kernels = _kernels(request, None if check_unused else name)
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
    only: str | None = None,
) -> list[str]:
    """If there is a kernel called `only`, others may be left out."""
    with _reporting(), uncollected:
        return list(_kernels(_request(source, options, target, read_files), only))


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


def _kernels(request: _Request, only: str | None) -> dict[str, tree.Function]:
    kept = _latest.pop(request, None)
    file = kept if kept and kept.found.still_holds() else _File(request)
    kernels = file.kernels(only)
    _latest.clear()
    _latest[request] = file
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
