"""A port, with what the printer needs to know of its kernel."""

from __future__ import annotations

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ilref.containers.gx2.header import Header
from ilref.errors import error, wrong_type
from ilref.ir.attributes import Input
from ilref.ir.interpreter_limits import uncollected
from ilref.ir.memory import IMMEDIATE, Kind, Memory, kind_of, memory_named
from ilref.ir.nodes import Program
from ilref.ir.ops import Tier
from ilref.ir.passes.inline import inline
from ilref.port.languages import GLSL, LANGUAGES, OPENCL
from ilref.port.parameters import Argument, Context
from ilref.port.simplify import simplified
from ilref.port.source import Source, write_port
from ilref.port.terms import Type
from ilref.sim.launch import Options, Result
from ilref.sim.opencl.comments import Description
from ilref.sim.opencl.pointers import Separation, spacing
from ilref.sim.ports.launch import Choices, PortLaunch
from ilref.sim.runnable import Runnable, working_on

_ADDRESSING = {0: "NONE", 2: "REPEAT", 4: "CLAMP_TO_EDGE", 6: "CLAMP", 8: "MIRRORED_REPEAT"}
_IMAGE_BYTES = 32


class Port:
    """`source` is the text, and `origins` has for each of its lines the line of the kernel behind it, or 0."""

    def __init__(
        self,
        kernel: Runnable,
        program: Program,
        language: str,
        exact: bool,
        channels: Mapping[str, int] | None,
        header: Header | None = None,
    ) -> None:
        if str(language).lower() not in LANGUAGES:
            message = f"there is no port to {language!r:.60}"
            raise error("bad-argument", message, suggestion=f"the languages are {', '.join(LANGUAGES)}")
        self._kernel, self._program, self._exact, self._header = kernel, program, bool(exact), header
        self._language = LANGUAGES[str(language).lower()]
        self._written: dict[object, Source] = {}
        # A shader for a graphics pipeline finds its first varying in R0, where a CAL kernel finds its position.
        is_shader = program.interface.stage == "ps" and (self._language is GLSL or bool(kernel.symbols))
        reads = (node.attrs.name for node in program.instructions() if isinstance(node.attrs, Input))
        bound = frozenset({"R0"}.intersection(reads if is_shader else ()))
        written = self.written = self._write(kernel.description, Choices(bound, (), _narrow(program, channels or {})))
        self.language, self.name, self.options = self._language.name, written.name, written.options
        self.source = "".join(f"{line.text}\n" for line in written.lines)
        self.origins = [line.origin for line in written.lines]
        self.parameters = [parameter.name for parameter in written.parameters]
        self.inexact = sorted({line for lines in written.inexact.values() for line in lines})

    def __str__(self) -> str:
        return self.source

    def __repr__(self) -> str:
        return f"<{self._language.title} port of {len(self.origins)} lines>"

    def _write(self, description: Description | None, choices: Choices) -> Source:
        key = description is None, choices
        if key not in self._written:
            program, chip, (bound, types, channels) = self._program, self._kernel.chip, choices
            tables = {IMMEDIATE: program.interface.immediate_constants, **self._tables(bound if description else None)}
            context = Context(symbols=self._kernel.symbols, header=self._header, tables=tables, bound=bound)
            context = replace(context, image_types=dict(types), channels=dict(channels))
            if description:
                separation = Separation(simplified(inline(program), chip, self._exact), description, True, Tier.WHOLE)
                program, context = separation.program, _with_arguments(context, description, separation)
            self._written[key] = write_port(program, chip, self._language, context, self._exact)
        return self._written[key]

    def _tables(self, bound: frozenset[str] | None) -> dict[Memory, Sequence[int]]:
        """An OpenCL kernel's own constants, which its host never saw."""
        return {
            memory_named(name): array("I", data + bytes(-len(data) % 4))
            for name, data in self._kernel.defaults.items()
            if bound is not None and name not in bound and isinstance(data, bytes) and kind_of(name)
        }

    def run(
        self,
        /,
        domain: object = None,
        *,
        groups: object = None,
        group_size: object = None,
        in_place: bool = False,
        global_size: object = None,
        local_size: object = None,
        arguments: Mapping[str, object] | Sequence[object] | None = None,
        device: object = None,
        **bindings: object,
    ) -> Result:
        """Launches an OpenCL port as `Kernel.run` would the kernel. Nothing guards its accesses or its loops."""
        if self._language is not OPENCL:
            raise error("bad-launch", f"only an OpenCL port can be run, and this is {self._language.title}")
        launch = {"domain": domain, "groups": groups, "group_size": group_size, "in_place": in_place}
        launch |= {"global_size": global_size, "local_size": local_size, "arguments": arguments}
        bound, written = self.bound(launch | bindings)
        with working_on(self._kernel):
            return bound.run(written, device)

    def bound(self, keywords: Mapping[str, object]) -> tuple[PortLaunch, Source]:
        """What a launch with these keywords of `run` binds, and the port as it is written for that."""

        kernel, given = self._kernel, {name: x for name, x in keywords.items() if name not in _ONLY_FOR_ENGINES}
        domain, groups, group_size, in_place, whole, local, arguments = (given.pop(name, None) for name in _LAUNCH)
        options = Options(domain, groups, group_size, bool(in_place))
        with working_on(kernel):
            request = kernel.request("il", "run", options, (whole, local), given, arguments)
            launch = PortLaunch(request, whole)
            with uncollected:
                return launch, self._write(kernel.description if request.call else None, launch.choices())


_LAUNCH = ("domain", "groups", "group_size", "in_place", "global_size", "local_size", "arguments")
_ONLY_FOR_ENGINES = ("level", "engine", "threads", "max_iterations", "sanitize")


def _narrow(program: Program, channels: Mapping[str, int]) -> tuple[tuple[str, int], ...]:
    if not isinstance(channels, Mapping):
        raise wrong_type("channels", 'a dict such as {"o0": 1}', channels)
    outputs = {node.attrs.name for node in program.instructions() if isinstance(node.attrs, Memory)}
    for name, count in channels.items():
        if name not in outputs or kind_of(name) is not Kind.OUTPUT or count not in (1, 2, 4):
            raise error(
                "bad-argument", f"channels gives an output 1, 2 or 4, and cannot give {name!r:.40} {count!r:.40}"
            )
    return tuple(sorted((name, int(count)) for name, count in channels.items() if count != 4))


def _with_arguments(context: Context, description: Description, separation: Separation) -> Context:
    arguments, seen = [], {"buffer": 0, "local": 0, "constants": 0}
    for position, (name, kind, offset, dtype, length, _, _) in enumerate(description.arguments):
        bits = dtype.lstrip("abcdefghijklmnopqrstuvwxyz") if kind != "image" else ""
        scalar = Type(dtype[0] + bits) if bits else Type("u32") if kind == "sampler" else None
        if kind in seen:
            seen[kind] += 1
            address = 1 if kind == "constants" else seen[kind] * spacing(description, kind)
            address *= separation.is_inspected(position)
            arguments.append(Argument(name, kind, scalar, offset, 4, description.memory(position), address))
        elif kind == "image":
            arguments.append(Argument(name, kind, None, offset, _IMAGE_BYTES, description.memory(position)))
        else:
            whole = scalar and Type(scalar.scalar, length if kind == "value" else 1)
            # Each four elements start a row, even of chars or shorts.
            size = length if not whole else whole.bytes if whole.bits >= 32 or length <= 4 else 4 * length
            arguments.append(Argument(name, kind, whole, offset, size, None))
    samplers = {number: _flags(bits) for number, bits in description.samplers.items()}
    name = description.name or context.name
    return replace(context, name=name, arguments=arguments, samplers=samplers, local_bytes=description.local_bytes)


def _flags(sampler: int) -> str:
    addressing, filtering = _ADDRESSING.get(sampler & 0xE, "NONE"), "LINEAR" if sampler & 0x20 else "NEAREST"
    return f"CLK_ADDRESS_{addressing} | CLK_FILTER_{filtering}"
