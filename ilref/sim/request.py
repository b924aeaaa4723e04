"""From what a caller wrote to what a launcher takes: defaults added, types settled, and nothing missing."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from ilref.errors import error, wrong_type
from ilref.ir.symbols import Symbol
from ilref.ir.uses import Uses
from ilref.sim.bindings import require_known
from ilref.sim.grid import make_grid
from ilref.sim.launch import Launch, Launcher, Options, Result
from ilref.sim.meaning import Meaning
from ilref.sim.named import by_binding, with_vertices
from ilref.sim.opencl.call import SHAPED, OpenclCall, OpenclKernel, require_arguments
from ilref.sim.samples import incomplete, opencl_grid, starting_global_size, starting_sizes
from ilref.sim.signature import of_arguments, of_bindings
from ilref.sim.values import parse_value


class Known(Protocol):
    """What a kernel knows of itself. `uses` takes time to work out, and few launches need it."""

    defaults: dict[str, object]
    symbols: list[Symbol]

    @property
    def uses(self) -> Uses: ...


class Request(NamedTuple):
    launcher: Launcher
    bindings: dict[str, object]
    options: Options
    call: OpenclCall | None
    asked: dict[str, object]  # By name, as the caller gave them.

    def launch(self, engine: str | None) -> Launch:
        return self.launcher.launch(self.bindings, self.options, engine)

    def execute(self, launch: Launch) -> Result:
        """Gives the arrays under the caller's names."""
        result = self.launcher.execute(launch)
        return Result(self.call.results, result.warnings, result.engine) if self.call else result


def joined(named: dict[str, object], arguments: object) -> dict[str, object]:
    if arguments is None:
        return named
    if not isinstance(arguments, Mapping):
        raise wrong_type("arguments", "a dict of values by name or, for a kernel from OpenCL C, a list", arguments)
    return named | {str(name): value for name, value in arguments.items()}


def _with_defaults(launcher: Launcher, kernel: Known, asked: dict[str, object]) -> dict[str, object]:
    if not kernel.defaults:
        return asked
    return {name: value for name, value in kernel.defaults.items() if name in launcher.requirements.names} | asked


def plain(launcher: Launcher, kernel: Known, options: Options, asked: dict[str, object]) -> Request:
    requirements, given = launcher.requirements, asked
    if kernel.symbols or requirements.interface.stage == "vs":
        given = by_binding(kernel.symbols, launcher, given, kernel.defaults)
        options = with_vertices(options, launcher, given)
    given = _with_defaults(launcher, kernel, given)
    needed = starting_sizes(requirements.interface)
    unsized = {name: text for name, text in needed.items() if getattr(options, name) is None}
    lacking = [name for name in requirements.required if name not in given]
    if unsized or lacking:
        require_known(requirements, given)
        sizes = dict(zip(Options._fields[:3], options[:3], strict=True))
        grid = make_grid(
            requirements.interface, *(sizes | {k: parse_value(text) for k, text in unsized.items()}).values()
        )
        parameters = [each for each in of_bindings(launcher, kernel.uses) if each.name in lacking]
        raise incomplete(unsized, parameters, grid, requirements.required[lacking[0]] if lacking else 0)

    def layout() -> tuple[int, int]:
        return make_grid(requirements.interface, *options[:3]).layout(quads=False)

    meaning = Meaning(requirements, lambda: kernel.uses, options.in_place, layout)
    return Request(launcher, meaning.of(given), options, None, asked)


def opencl(
    compiled: OpenclKernel,
    kernel: Known,
    options: Options,
    sizes: tuple[object, object],
    named: dict[str, object],
    arguments: object,
) -> Request:
    launcher, names = compiled.launcher, [argument.name for argument in compiled.description.arguments]
    for clash in ("domain", "groups", "group_size"):
        if getattr(options, clash) is not None:
            raise error("bad-launch", f"a launch with global_size takes no {clash}", 0, _by_name(clash, names))
    if isinstance(arguments, list | tuple):
        if len(arguments) > len(names) or named.keys() & set(names[: len(arguments)]):
            message = f"the kernel has {len(names)} arguments, and some were given twice or are too many"
            raise error("bad-binding", message, suggestion=f"they are {', '.join(names) or 'none'}")
        arguments = dict(zip(names, arguments, strict=False))
    asked = joined(named, arguments)
    require_arguments(compiled, asked)
    if sizes[0] is None or any(name not in asked for name in names):
        unsized = {"global_size": starting_global_size(compiled.interface)} if sizes[0] is None else {}
        grid = opencl_grid(parse_value(unsized["global_size"]) if unsized else sizes[0], sizes[1])
        raise incomplete(unsized, [each for each in of_arguments(compiled) if each.name not in asked], grid, 0)
    meaning = Meaning(launcher.requirements, lambda: kernel.uses, options.in_place, lambda: (0, 0))
    call = OpenclCall(compiled, sizes, _with_defaults(launcher, kernel, asked), meaning)
    options = options._replace(groups=call.groups, group_size=call.group_size, in_place=True, shaped=SHAPED)
    return Request(launcher, call.bindings, options, call, asked)


def _by_name(option: str, names: list[str]) -> str:
    return f'give the argument as arguments={{"{option}": ...}}' if option in names else "use local_size for a group"
