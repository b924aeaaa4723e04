"""Everything that a reader can change in a workbench. It arrives as JSON, perhaps from a stranger's link."""

import base64
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from ilref.errors import error
from ilref.sim.values import format_value

Json = Mapping[str, object]
T = TypeVar("T")
VERSION = 2  # As in conf/static/workbench/state.js, which has `upgrade.py` read a state from before versions.
VIEWS = {
    "isa": "ISA",
    "slots": "Slots",
    "source": "Source",
    "ir": "Passes",
    "compare": "Compare",
    "analysis": "Analysis",
    "debug": "Debug",
}
PORTS = {"opencl": "OpenCL C", "cuda": "CUDA", "glsl": "GLSL"}
SHOWS = {"table": "Table", "picture": "Picture"}
LEVELS = {"il": "Run the IL", "isa": "Run the ISA"}
FORMATS = ("auto", "float", "int", "uint", "hex", "double")
# What is an error: no name at all; one that looks misspelt; or any that `Kernel.run` would refuse or miss.
STRICTNESS = ("none", "spelling", "all")


class Choice(NamedTuple):
    """How to compile. An empty target leaves the chip to the kernel."""

    target: str
    optimize: bool
    skip: tuple[str, ...]


class Carried(NamedTuple):
    """What came in a file beside the program's text."""

    il_tokens: bytes = b""
    tables: tuple[tuple[str, bytes], ...] = ()
    dialect: str = ""


class CChoice(NamedTuple):
    """For OpenCL C: which of its kernels, and the options of `clBuildProgram`."""

    kernel: str = ""
    options: str = ""


class Setup(NamedTuple):
    """The part of a state that decides the result."""

    source: str
    choice: Choice
    arguments: dict[str, str]  # For `Kernel.run`, as `ilref.sim.values` writes them.
    files: Json  # For some of those arguments, the dropped file that stands behind the text.
    carried: Carried
    strictness: str
    c: CChoice
    place: int = 0  # Among the programs of a file.
    others: tuple["Setup", ...] = ()  # The file's other programs, the likeliest partner in a drawing first.


class State(NamedTuple):
    setup: Setup
    other: Choice  # What the Compare view holds the setup's choice against.
    view: str
    stage: str  # The pass whose IR is shown.
    show: str
    format: str
    page: int
    debug: Json
    port: str = "opencl"  # The language of the Source view.


def read_state(data: Json) -> State:
    return State(
        setup=_setup(data)._replace(place=field(data, "program", 0), others=_others(data)),
        other=_choice(field(data, "other", {}), optimize=False),
        view=one_of(data, "view", tuple(VIEWS)),
        stage=field(data, "stage", ""),
        show=one_of(data, "show", tuple(SHOWS)),
        format=one_of(data, "format", FORMATS),
        page=max(0, field(data, "page", 0)),
        debug=field(data, "debug", {}),
        port=one_of(data, "port", tuple(PORTS)),
    )


def field(data: Json, name: str, default: T) -> T:
    """The value under `name`, which must be of the default's type."""
    value = default if data.get(name) is None else data[name]
    if isinstance(value, type(default)):
        return value
    raise error("bad-request", f"`{name}` must be {type(default).__name__}, not {type(value).__name__}")


def one_of(data: Json, name: str, allowed: tuple[str, ...]) -> str:
    value = field(data, name, allowed[0])
    if value not in allowed:
        raise error("bad-request", f"`{name}` cannot be {value[:40]!r}", suggestion=f"choose from {', '.join(allowed)}")
    return value


def binary(data: Json, name: str) -> bytes:
    try:
        return base64.b64decode(field(data, name, ""), validate=True)
    except ValueError:
        raise error("bad-request", f"`{name[:40]}` must be base64") from None


def _setup(data: Json) -> Setup:
    arguments: Json = field(data, "arguments", {})
    return Setup(
        source=field(data, "source", ""),
        choice=_choice(data, optimize=True),
        arguments={name: value if isinstance(value, str) else format_value(value) for name, value in arguments.items()},
        files=field(data, "files", {}),
        carried=_carried(field(data, "carried", {})),
        strictness=one_of(data, "strictness", STRICTNESS),
        c=CChoice(field(data, "name", ""), field(data, "options", "")),
    )


def _others(data: Json) -> tuple[Setup, ...]:
    programs = {at: each for at, each in enumerate(field(data, "programs", list[object]())) if isinstance(each, dict)}
    own = _number(programs.pop(field(data, "program", 0), {}))
    shared = {name: data.get(name) for name in ("target", "optimize", "skip")}
    places = sorted(programs, key=lambda at: _number(programs[at]) != own)
    return tuple(_setup(shared | programs[at])._replace(place=at) for at in places)


def _number(program: Json) -> str:
    return "".join(filter(str.isdigit, field(program, "name", "")))


def _carried(data: Json) -> Carried:
    tables: Json = field(data, "tables", {})
    return Carried(
        binary(data, "il"), tuple((name, binary(tables, name)) for name in tables), field(data, "dialect", "")
    )


def _choice(data: Json, optimize: bool) -> Choice:
    skip = tuple(map(str, field(data, "skip", list[object]())))
    return Choice(field(data, "target", ""), field(data, "optimize", optimize), skip)
