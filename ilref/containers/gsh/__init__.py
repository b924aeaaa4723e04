"""The Wii U's shader file. Each shader is a header block and a program block."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ilref.containers.gsh.blocks import MAGIC, Block, File, file_bytes, layout_lines, read_file, usual_file
from ilref.containers.gsh.header_block import header_block, read_header_block
from ilref.containers.gx2.header import Header
from ilref.containers.packed import Packed
from ilref.errors import error

__all__ = ["HEADERLESS", "MAGIC", "TARGET", "Shader", "programs", "unusual_layout", "write"]

TARGET = "latte"
HEADERLESS = ("geometry", "copy", "compute")  # The programs whose headers ilref only carries along.
_PROGRAMS = {5: ("vertex", "vs"), 7: ("pixel", "ps"), 9: ("geometry", None), 10: ("copy", "vs"), 15: ("compute", "cs")}
_KINDS = {"vs": (3, 5), "ps": (6, 7)}  # Of the header and the program.
_HEADER_STAGES = {header: stage for stage, (header, _) in _KINDS.items()}


class Shader(NamedTuple):
    name: str
    header: Header | None
    machine_code: bytes


def _names(file: File) -> Iterator[str]:
    """The shader that each block is part of, or "". The nth header goes with the nth program, as loaders take it."""
    counts: Counter[int] = Counter()
    for block in file.blocks:
        kind = _KINDS[_HEADER_STAGES[block.kind]][1] if block.kind in _HEADER_STAGES else block.kind
        yield f"{_PROGRAMS[kind][0]}{counts[block.kind]}" if kind in _PROGRAMS else ""
        counts[block.kind] += 1


def programs(data: bytes) -> list[Packed]:
    file = read_file(data)
    named = list(zip(_names(file), file.blocks, file.offsets(), strict=True))
    sizes = {name: len(block.data) for name, block, _ in named if block.kind in _PROGRAMS}
    headers = {
        name: read_header_block(block.data, _HEADER_STAGES[block.kind], offset, sizes.get(name, 0))
        for name, block, offset in named
        if block.kind in _HEADER_STAGES
    }
    return [
        Packed(name, TARGET, block.data, stage=_PROGRAMS[block.kind][1], header=headers.get(name))
        for name, block, _ in named
        if block.kind in _PROGRAMS
    ]


def _blocks(header: Header, machine_code: bytes) -> tuple[Block, Block]:
    kinds = _KINDS[header.stage]
    return Block(kinds[0], header_block(header, len(machine_code))), Block(kinds[1], machine_code)


def write(shaders: Sequence[Shader], align: bool = False, layout: File | None = None) -> bytes:
    """With the `layout` of the file that they came from, all that has not changed stays as it was."""
    if layout:
        return file_bytes(_refilled(layout, shaders))
    if stray := next((shader for shader in shaders if not shader.header), None):
        message = f"{stray.name} is neither a vertex shader nor a pixel shader, so ilref cannot write its header"
        raise error("bad-header", message, suggestion="a vertex shader exports to POS0, and a pixel shader to PIX0")
    return file_bytes(usual_file([_blocks(header, code) for _, header, code in shaders if header], align))


def _refilled(layout: File, shaders: Sequence[Shader]) -> File:
    by_name = {shader.name: shader for shader in shaders}
    named = list(zip(_names(layout), layout.blocks, strict=True))
    sizes = {name: len(block.data) for name, block in named if block.kind in _PROGRAMS}
    if list(sizes) != [shader.name for shader in shaders]:
        advice = "remove those lines, and the file gets the usual layout"
        raise error("bad-header", f"the `; .gsh` lines describe a file with {', '.join(sizes)}", suggestion=advice)
    blocks = []
    for name, block in named:
        if name in sizes:
            _, header, code = by_name[name]
            if block.kind in _PROGRAMS:
                if not header and len(code) != sizes[name]:
                    raise error("bad-header", f"{name} has changed its size, and ilref cannot write its header")
                block = block._replace(data=code)
            elif not header or header.stage != _HEADER_STAGES[block.kind]:
                raise error("bad-header", f"{name} is no longer a {name.rstrip('0123456789')} shader")
            elif (header, len(code)) != (read_header_block(block.data, header.stage, 0, sizes[name]), sizes[name]):
                block = block._replace(data=header_block(header, len(code)))
        blocks.append(block)
    return layout._replace(blocks=blocks)


def unusual_layout(data: bytes) -> list[str]:
    """The lines that `write` needs beside the listings to give this file again. Latte-assembler's files need none."""
    shaders = [Shader(each.name, each.header, each.machine_code) for each in programs(data)]
    if all(shader.header for shader in shaders) and write(shaders) == data:
        return []
    file = read_file(data)
    emptied = [b._replace(data=bytes(len(b.data))) if b.kind in _PROGRAMS else b for b in file.blocks]
    return list(layout_lines(file._replace(blocks=emptied)))
