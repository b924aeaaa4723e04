"""Reads the `;ARGSTART` comments that describe a kernel's arguments."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ilref.errors import error
from ilref.ir.lazy import lazy
from ilref.ir.memory import Kind, Memory

_TYPES = {"float": "float32", "double": "float64", "half": "float16", "i1": "uint8", "u1": "uint8"}
_TYPES |= {f"{sign[0]}{bits}": f"{sign}{bits}" for sign in ("int", "uint") for bits in (8, 16, 32, 64)}
_BYTES = {name: int(name.lstrip("afilnotu")) // 8 for name in _TYPES.values()}
_START = re.compile(";ARGSTART:__OpenCL_", re.IGNORECASE)
MOST_ARGUMENT_BYTES = 1 << 16


class Argument(NamedTuple):
    name: str
    kind: str  # "buffer", "constants", "local", "value", "image" or "sampler".
    offset: int | None  # In `cb1`.
    type: str = ""  # As NumPy names it. A structure has none, and an image its shape: "2d".
    length: int = 1  # Elements of a vector, bytes of a structure, or the alignment of a `__local` pointer.
    number: int = 0  # Of its UAV, constant buffer, resource or sampler.
    writable: bool = False


class Run(NamedTuple):
    """Numbers of one type that lie side by side in a structure."""

    offset: int
    type: str
    length: int


class Layout(NamedTuple):
    size: int
    runs: list[Run]

    @property
    def only_type(self) -> str:
        """That of a structure which is no more than an array."""
        first = self.runs[0]
        return first.type if first.length * _BYTES[first.type] == self.size else ""


@dataclass
class Description:
    arguments: list[Argument] = field(default_factory=list)
    samplers: dict[int, int] = field(default_factory=dict)  # Those that the source states, each with its bits.
    triples: set[str] = field(default_factory=set)  # Pointers to vectors of three, which only ilref's compiler notes.
    layouts: dict[str, Layout] = field(default_factory=dict)  # Of structures, likewise.
    local_bytes: int = 0  # Of the kernel's own `__local` variables.
    null: int = 0
    name: str = ""

    @lazy
    def memories(self) -> list[Memory]:
        return [self.memory(position) for position in range(len(self.arguments))]

    def memory(self, position: int) -> Memory:
        """Where the argument at this position is bound."""
        argument = self.arguments[position]
        if argument.kind in ("buffer", "local"):
            return Memory(Kind.ARGUMENT if argument.kind == "buffer" else Kind.LOCAL_ARGUMENT, position)
        if argument.kind == "constants":
            return Memory(Kind.CONSTANTS, argument.number)
        return Memory(Kind.UAV if argument.writable else Kind.RESOURCE, argument.number)


def described(lines: Sequence[str]) -> Description | None:
    """From the first kernel's block, if there is one."""
    start = next((n for n, line in enumerate(lines) if ";" in line and _START.search(line)), None)
    if start is None:
        return None
    found = Description(
        name=re.split("__OpenCL_", lines[start], maxsplit=1, flags=re.IGNORECASE)[1].strip().removesuffix("_kernel")
    )
    for number, line in enumerate(lines[start + 1 :], start + 2):
        kind, *rest = line.strip().lstrip(";").split(":")
        if kind.upper() == "ARGEND":
            break
        try:
            _read([kind.lower(), *rest], found)
        except ValueError:
            raise error("bad-launch", "cannot read this comment on the kernel's arguments", number) from None
    return found


def _bounded(text: str, most: int = MOST_ARGUMENT_BYTES - 32) -> int:
    if not 0 <= int(text) <= most:
        raise ValueError(text)
    return int(text)


def _layout(size: int, texts: list[str]) -> Layout:
    runs, end = [], 0
    for text in texts:
        offset, kind, length = text.split(",")
        if kind not in _TYPES or int(offset) < end or int(length) < 1:
            raise ValueError(text)
        runs.append(Run(int(offset), _TYPES[kind], int(length)))
        end = int(offset) + int(length) * _BYTES[_TYPES[kind]]
    if not 0 < end <= size:
        raise ValueError(size)
    return Layout(size, runs)


def _read(row: list[str], found: Description) -> None:
    add = found.arguments.append
    match row:
        case ["memory", "hwlocal", size]:
            found.local_bytes = _bounded(size, 1 << 24)
        case ["triples", name]:
            found.triples.add(name)
        case ["layout", name, size, *runs]:
            found.layouts[name] = _layout(_bounded(size), runs)
        case ["null", address]:
            found.null = _bounded(address, 0xFFFFFFFF)
        case ["value", name, kind, count, _, offset, *_]:
            room = MOST_ARGUMENT_BYTES - _bounded(offset)
            add(
                Argument(
                    name,
                    "value",
                    int(offset),
                    _TYPES.get(kind, ""),
                    _bounded(count, room // (8 if kind in _TYPES else 1)),
                )
            )
        case ["pointer", name, kind, _, _, offset, "hl", *rest]:
            alignment = _bounded(rest[1]) if len(rest) > 1 else 0
            add(Argument(name, "local", _bounded(offset), _TYPES.get(kind, ""), max(16, alignment), writable=True))
        case ["pointer", name, kind, _, _, offset, "hc", number, *_]:
            add(Argument(name, "constants", _bounded(offset), _TYPES.get(kind, ""), number=_bounded(number)))
        case ["pointer", name, kind, _, _, offset, _, number, _, *access]:
            add(
                Argument(
                    name, "buffer", _bounded(offset), _TYPES.get(kind, ""), 1, _bounded(number), access[:1] != ["RO"]
                )
            )
        case ["image", name, shape, access, number, _, offset]:
            add(Argument(name, "image", _bounded(offset), shape.lower(), 1, _bounded(number), access != "RO"))
        case ["sampler", name, number, "0", *_]:
            # Its place in `cb1` comes from the `;value` row of the same name.
            at = next((k for k, earlier in enumerate(found.arguments) if earlier.name == name), len(found.arguments))
            offset_in_cb1 = found.arguments[at].offset if at < len(found.arguments) else None
            found.arguments[at : at + 1] = [Argument(name, "sampler", offset_in_cb1, number=_bounded(number))]
        case ["sampler", _, number, _, bits]:
            found.samplers[_bounded(number)] = _bounded(bits)
        case ["value" | "pointer" | "image" | "sampler", *_]:
            raise ValueError(row)
