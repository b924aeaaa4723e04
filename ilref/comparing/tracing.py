"""Finds the work-item that wrote a word, and what it read, by running the kernel again with stores added."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ilref.ir import ops
from ilref.ir.attributes import Access, Fetch, Input
from ilref.ir.builder import Builder
from ilref.ir.memory import LAUNCH_CONSTANTS, Kind, Memory
from ilref.ir.nodes import Instruction, Node, Operand, Program, rebuilt
from ilref.sim.grid import Grid
from ilref.sim.launch import Launcher
from ilref.sim.request import Request

_NOTES = Memory(Kind.UAV, 4095)
_MOST_SITES = 256


class Read(NamedTuple):
    """The last that one instruction made."""

    node: Instruction
    place: tuple[int, ...]  # An index, or the words of an image's coordinates.
    words: tuple[int, ...]


def _number(into: Builder, grid: Grid) -> Operand:
    """The work-item's, row after row."""
    if grid.group_size:
        places = [
            (name, k, sizes[k])
            for name, sizes in (("group_id", grid.extent), ("local_id", grid.group_size))
            for k in (2, 1, 0)
        ]
    else:
        places = [("position", k, grid.extent[k]) for k in (1, 0)]
    total: Operand = 0
    for name, lane, size in places:
        part = into.compute("input", attrs=Input(name, lane))
        part = into.compute("FLT_TO_UINT", into.compute("FLOOR", part)) if name == "position" else part
        total = into.compute("ADD_INT", into.compute("MULLO_UINT", total, size), part)
    return total


def _run_noting(
    request: Request, grid: Grid, words: int, note: Callable[[Builder, Instruction, Operand], None]
) -> np.ndarray:
    program, start = request.launcher.program, Builder()
    number = _number(start, grid)

    def noted(node: Instruction) -> list[Node]:
        into = Builder()
        into.add(node)
        note(into, node, number)
        return into.out

    interface = replace(program.interface, names={*program.interface.names, _NOTES.name})
    launcher = Launcher(Program(interface, start.out + rebuilt(program.body, noted)), request.launcher.chip)
    bindings = request.bindings | {_NOTES.name: np.zeros(words, np.uint32)}
    return launcher.run(bindings, request.options._replace(in_place=False), None)[_NOTES.name]


def writer(request: Request, grid: Grid, memory: Memory, byte: int) -> int | None:
    """The number of the last work-item to write there, or None if none does."""

    def note(into: Builder, node: Instruction, number: Operand) -> None:
        if node.op in ops.WRITES and (access := node.access).memory == memory:
            start = into.compute("ADD_INT", into.compute("MULLO_UINT", node.args[0], access.stride), access.offset)
            for component in access.components:
                place = into.compute(
                    "AND_INT", into.compute("ADD_INT", start, component * access.size), -access.size % 2**32
                )
                is_there = into.compute("SETE_INT", place, byte - byte % access.size)
                with into.inside(into.branch(is_there).then):
                    into.emit(ops.STORE, (0, into.compute("ADD_INT", number, 1)), Access(_NOTES, 4))

    return found - 1 if (found := int(_run_noting(request, grid, 1, note)[0])) else None


def reads(request: Request, grid: Grid, item: int) -> list[Read]:
    """From what the host gave."""
    sites: list[Instruction] = []

    def note(into: Builder, node: Instruction, number: Operand) -> None:
        memory = (
            node.attrs.memory
            if isinstance(node.attrs, Access)
            else node.attrs.image
            if isinstance(node.attrs, Fetch)
            else None
        )
        is_given = memory is not None and memory.scope == "launch" and memory != LAUNCH_CONSTANTS
        if is_given and node.results and len(sites) < _MOST_SITES:
            with into.inside(into.branch(into.compute("SETE_INT", number, item)).then):
                for row, words in enumerate(((1, *node.args[:3]), node.results)):
                    into.emit(
                        ops.STORE, (2 * len(sites) + row, *words), Access(_NOTES, 16, 0, tuple(range(len(words))))
                    )
            sites.append(node)

    rows = _run_noting(request, grid, 8 * _MOST_SITES, note).reshape(-1, 8).tolist()
    return [
        Read(node, tuple(row[1:4]), tuple(row[4 : 4 + len(node.results)]))
        for node, row in zip(sites, rows, strict=False)
        if row[0]
    ]
