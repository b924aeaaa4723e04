"""A .gsh file as a sequence of blocks. All of it is big-endian, except for the machine code."""

import re
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ilref.containers.packed import damaged, part
from ilref.errors import error

MAGIC = b"Gfx2"
END, PADDING = 1, 2
MOST_BLOCKS = 1 << 16
_FILE, _BLOCK = struct.Struct(">4s7I"), struct.Struct(">4s7I")
_VERSIONS = (7, 1, 2)  # The format's major and minor, and the GPU's.
_PROGRAM_ALIGNMENT, _PADDED_TO = 0x100, 0x200
_BYTES_ON_A_LINE = 32
_LINE = re.compile(r"[ \t]*+;[ \t]*+\.gsh[ \t]++(file|block|data)((?>(?:[ \t]++[0-9a-f]++)+))[ \t]*+", re.IGNORECASE)


class Block(NamedTuple):
    kind: int
    data: bytes
    version: tuple[int, ...] = (1, 0)
    numbers: tuple[int, ...] = (0, 0)  # Its id in the file, and which shader of its kind it belongs to.


class File(NamedTuple):
    blocks: list[Block]
    words: tuple[int, ...] = (*_VERSIONS, 0, 0, 0)  # After the versions: whether programs are aligned, and two spare.

    def offsets(self) -> Iterator[int]:
        """Where each block's data begins."""
        offset = _FILE.size
        for block in self.blocks:
            yield offset + _BLOCK.size
            offset += _BLOCK.size + len(block.data)


def read_file(data: bytes) -> File:
    _, offset, *words = _FILE.unpack(part(data, 0, _FILE.size, "the file's header"))
    blocks: list[Block] = []
    while offset != len(data) and not (blocks and blocks[-1].kind == END):
        magic, header, major, minor, kind, size, *numbers = _BLOCK.unpack(
            part(data, offset, _BLOCK.size, "a block header")
        )
        if magic != b"BLK{" or header < _BLOCK.size:
            raise damaged(offset, "a block should begin")
        if len(blocks) == MOST_BLOCKS:
            raise error("too-large", f"the file has more than {MOST_BLOCKS:,} blocks")
        blocks.append(Block(kind, part(data, offset + header, size, "a block"), (major, minor), tuple(numbers)))
        offset += header + size
    if not blocks or blocks[-1].kind != END:
        raise damaged(offset, "the file stops before the block that ends it")
    return File(blocks, tuple(words))


def file_bytes(file: File) -> bytes:
    data = bytearray(_FILE.pack(MAGIC, _FILE.size, *file.words))
    is_aligned = file.words[len(_VERSIONS)]
    for kind, body, version, numbers in file.blocks:
        following = len(data) + 2 * _BLOCK.size
        if kind == PADDING and is_aligned and (following + len(body)) % _PROGRAM_ALIGNMENT:
            body = bytes(-following % _PADDED_TO)
        data += _BLOCK.pack(b"BLK{", _BLOCK.size, *version, kind, len(body), *numbers) + body
    return bytes(data)


def usual_file(shaders: Sequence[tuple[Block, Block]], align: bool = False) -> File:
    """As latte-assembler lays out these headers and programs."""
    blocks: list[Block] = []
    for header, program in sorted(shaders, key=lambda shader: shader[0].kind):
        index = sum(block.kind == header.kind for block in blocks)
        blocks.append(header._replace(numbers=(len(blocks), index)))
        if align and (gap := -(_FILE.size + sum(_BLOCK.size + len(b.data) for b in blocks) + _BLOCK.size) % _PADDED_TO):
            blocks.append(Block(PADDING, bytes((gap - _BLOCK.size) % _PADDED_TO), numbers=(len(blocks), 0)))
        blocks.append(program._replace(numbers=(len(blocks), index)))
    return File([*blocks, Block(END, b"", numbers=(len(blocks), 0))], (*_VERSIONS, int(align), 0, 0))


def layout_lines(file: File) -> Iterator[str]:
    """Comments that carry a file's blocks through a listing, in hexadecimal. Zeros at a block's end are left out."""
    yield f"; .gsh file {' '.join(f'{word:x}' for word in file.words)}"
    for kind, data, version, numbers in file.blocks:
        yield f"; .gsh block {' '.join(f'{word:x}' for word in (kind, len(data), *version, *numbers))}"
        data = data.rstrip(b"\0")
        for start in range(0, len(data), _BYTES_ON_A_LINE):
            yield f"; .gsh data {data[start : start + _BYTES_ON_A_LINE].hex(' ', -4)}"


def read_layout(lines: Sequence[str], most_bytes: int) -> File | None:
    words: tuple[int, ...] = ()
    found: list[tuple[tuple[int, ...], bytearray]] = []
    for number, match in enumerate(map(_LINE.fullmatch, lines), 1):
        if not match:
            continue
        try:
            if match[1].lower() == "data":
                found[-1][1].extend(bytes.fromhex(match[2]))
                continue
            values = tuple(int(word, 16) for word in match[2].split())
            struct.pack(">6I", *values)
        except (ValueError, IndexError, struct.error):
            advice = "remove all the `; .gsh` lines, and the file gets the usual layout"
            raise error("bad-header", "this line of the file's layout cannot be read", number, advice) from None
        if match[1].lower() == "file":
            words = values
        else:
            found.append((values, bytearray()))
    if sum(values[1] + _BLOCK.size for values, _ in found) > most_bytes:
        raise error("too-large", f"the file would be longer than {most_bytes >> 20} MiB")
    blocks = [Block(values[0], bytes(data.ljust(values[1], b"\0")), values[2:4], values[4:]) for values, data in found]
    return File(blocks, words) if words else None
