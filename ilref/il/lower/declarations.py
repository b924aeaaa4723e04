"""Gathers a kernel's declarations into what operations and the launch need to know."""

from __future__ import annotations

import math
from typing import NamedTuple

from ilref.errors import error
from ilref.il.grammar import form_of
from ilref.il.macros import whole
from ilref.il.syntax import Module, Operand, Statement
from ilref.ir.interface import Image, Interface
from ilref.ir.language.in_machine import suffix_values
from ilref.ir.language.tracer import Traced
from ilref.ir.memory import GDS, LDS, Kind, Memory, memory_named
from ilref.spec.shapes import Layout

_MOST_PRIVATE_BYTES = 1 << 18
_SUPPLIED = {
    ("ps", "position"): "vWinCoord",
    ("ps", "isfrontface"): "isfrontface",
    ("vs", "vertexid"): "vertexid",
    ("vs", "instanceid"): "instanceid",
}


class DeclaredMemory(NamedTuple):
    memory: Memory
    kind: str = "raw"
    stride: int = 1
    base: int = 0  # Where this declaration starts, since all LDS is one memory, and so is all GDS.
    relative: bool = True
    element: int = 0  # The `_stride` of a typeless UAV, which may be used raw or structured.

    def structured(self) -> DeclaredMemory:
        return self._replace(kind="struct", stride=self.element) if self.element else self


class NamedImage(NamedTuple):
    memory: Memory
    type: str
    unnorm: bool
    format: str
    stride: int


class InputDeclaration(NamedTuple):
    lanes: frozenset[int]
    suffixes: dict[str, Traced]


class Declarations:
    def __init__(self, module: Module) -> None:
        self.interface = Interface(module.stage, module.chip.wavefront)
        self.literals: dict[int, tuple[int, ...]] = {}
        self.inputs: dict[tuple[str, int], InputDeclaration] = {}
        self.outputs: set[int] = set()
        self._memories: dict[tuple[str, int | None], DeclaredMemory] = {}
        self._owner_dwords, self._relative = 0, True
        for statement in module.declarations:
            self._declare(statement, suffix_values(statement.name, statement.suffixes))
        if self._owner_dwords:
            self._memories["lds", None] = DeclaredMemory(LDS, "struct", 4 * self._owner_dwords, relative=self._relative)
            self.interface.sizes["lds"] = 4 * self._owner_dwords * self.largest_group
        if ("vWinCoord", 0) in self.inputs and self.interface.v0_is_position:
            self.interface.v0_is_position = False
            self.interface.names.remove("v0")

    @property
    def largest_group(self) -> int:
        size = self.interface.group_size
        return math.prod(size) if size else self.interface.max_group_size or 1024

    def has(self, register: str, number: int) -> bool:
        """False for a literal, input or output that is not declared."""
        if register == "v#":
            return (register, number) in self.inputs
        return number in {"l#": self.literals, "o#": self.outputs}.get(register, (number,))

    def memory(self, space: str, number: int | None = None) -> DeclaredMemory:
        if space == "counter":
            self.interface.names.add(f"counter{number}")
            return DeclaredMemory(Memory(Kind.COUNTER, number or 0), stride=4)
        if (space, number) not in self._memories:
            raise error("not-supported", f"{space} {'' if number is None else number} is not declared")
        return self._memories[space, number]

    def name_sampler(self, number: int) -> None:
        self.interface.names.add(f"s{number}")

    def numbers(self, space: str) -> tuple[int | None, ...]:
        return tuple(number for other, number in self._memories if other == space)

    def image(self, prefix: str, number: int) -> NamedImage:
        name, images = f"{prefix}{number}", self.interface.images
        if name not in images:
            images[name] = Image("buffer", stride=self.memory("srv" if prefix == "i" else prefix, number).stride)
        return NamedImage(memory_named(name), *images[name])

    def images(self, prefix: str) -> tuple[int, ...]:
        return tuple(x.number for x in map(memory_named, self.interface.images) if x.name == f"{prefix}{x.number}")

    def _declare(self, statement: Statement, suffixes: dict[str, Traced]) -> None:
        interface, numbers, rules = self.interface, statement.numbers, form_of(statement).rules
        operand = next(iter(statement.dsts + statement.srcs), Operand("icb"))
        match rules.get("declares"):
            case "literal":
                self.literals[operand.number] = numbers
            case "constants" if operand.register == "icb":
                interface.immediate_constants = numbers
            case "constants":
                interface.names.add(f"cb{operand.number}")
            case "input":
                self._declare_input(operand, suffixes)
            case "output":
                self.outputs.add(operand.number)
                interface.names.add(f"o{operand.number}")
                if interface.stage == "vs":
                    self._declare_usage(operand, str(suffixes.get("usage")), statement.line)
            case "array":
                interface.sizes[f"x{operand.number}"] = 16 * operand.declared_size
            case "shared_registers":
                interface.sizes["sr"] = 16 * operand.declared_size
            case "persistent":
                interface.sizes["p"] = 16 * operand.declared_size
                interface.names.add("p")
            case "group_size":
                x, y, z = (*numbers, 1, 1)[:3]
                interface.group_size = x, y, z
            case "max_group_size":
                interface.max_group_size = numbers[0]
            case "lds_per_item":
                self._owner_dwords = numbers[0]
            case "lds_sharing":
                self._relative = "wavefrontabs" not in str(statement.suffixes).lower()
            case "lds" | "gds" as space:
                self._declare_share(space, whole(statement, "id"), rules["layout"], numbers)
            case "resource" | "uav" as space:
                memory = Memory(Kind.UAV if space == "uav" else Kind.RESOURCE, whole(statement, "id"))
                self._declare_buffer(memory, rules["layout"], numbers, suffixes)

    def _declare_share(self, space: str, number: int, layout: Layout, numbers: tuple[int, ...]) -> None:
        base = self.interface.sizes.get(space, 0)
        stride = numbers[0] if layout == "struct" else 1
        self._memories[space, number] = DeclaredMemory(LDS if space == "lds" else GDS, layout, stride, base)
        self.interface.sizes[space] = base + (math.prod(numbers) + 3) // 4 * 4
        if space == "gds":
            self.interface.names.add(space)

    def _declare_buffer(
        self, memory: Memory, layout: Layout, numbers: tuple[int, ...], suffixes: dict[str, Traced]
    ) -> None:
        key = "uav" if memory.kind is Kind.UAV else "srv", memory.number
        if layout == "typeless" and suffixes["access"] == "private":  # Each work-item has its own, as with `x#`.
            private = Memory(Kind.PRIVATE_UAV, memory.number)
            self._memories[key] = DeclaredMemory(private, element=suffixes["stride"])
            self.interface.sizes[private.name] = min(suffixes["length"], _MOST_PRIVATE_BYTES)
            return
        self.interface.names.add(memory.name)
        if layout == "typeless":
            self._memories[key] = DeclaredMemory(memory, element=suffixes["stride"])
        elif layout == "typed":
            self._declare_image(memory.name, suffixes)
            if memory.kind is Kind.UAV:
                self._memories[key] = DeclaredMemory(memory, layout, 4)
        else:
            self._memories[key] = DeclaredMemory(memory, layout, numbers[0] if layout == "struct" else 1)

    def _declare_image(self, name: str, suffixes: dict[str, Traced]) -> None:
        shape = suffixes["type"] if isinstance(suffixes["type"], tuple) else (suffixes["type"],)
        unnorm = "unnorm" in shape or bool(suffixes.get("unnorm"))
        self.interface.images[name] = Image(shape[0], unnorm, suffixes.get("fmtx") or "float")

    def _declare_usage(self, operand: Operand, usage: str, line: int) -> None:
        if usage == "position":
            self.interface.position_output = f"o{operand.number}"
        elif usage.endswith(("distance", "array_index")):
            raise error("not-supported", f"ilref does not run a vertex kernel that has an output for {usage}", line)

    def _declare_input(self, operand: Operand, suffixes: dict[str, Traced]) -> None:
        key = operand.register, operand.number
        lanes = frozenset(k for k, lane in enumerate(operand.lanes) if lane != "_")
        self.inputs[key] = InputDeclaration(lanes | self.inputs[key].lanes if key in self.inputs else lanes, suffixes)
        if operand.register != "v#":
            return
        name, supplied, interp = f"v{operand.number}", self.supplied_as(operand.number), str(suffixes.get("interp"))
        if (name, supplied) == ("v0", "vWinCoord"):
            self.interface.names.add(name)
            self.interface.v0_is_position = True
        elif not supplied:
            self.interface.names.add(name)
            if interp == "constant":
                self.interface.flat.add(name)
            elif "noperspective" in interp:
                self.interface.noperspective.add(name)

    def supplied_as(self, number: int) -> str:
        """What the hardware puts in a `v#` because of its usage, or "" for one that the host or a vertex fills."""
        declared = self.inputs.get(("v#", number))
        return _SUPPLIED.get((self.interface.stage, str(declared.suffixes.get("usage"))), "") if declared else ""
