"""The Wii U's shader file: a sequence of blocks, big-endian except for the machine code."""

import struct
from collections.abc import Iterator

from ilref.containers.packed import Packed, damaged, part

MAGIC = b"Gfx2"
_GFD_BLOCK = struct.Struct(">4s7I")
_GFD_END = 1
_GFD_PROGRAMS = {
    5: ("vertex", "vs"),
    7: ("pixel", "ps"),
    9: ("geometry", None),
    10: ("copy", "vs"),
    15: ("compute", "cs"),
}


def programs(data: bytes) -> Iterator[Packed]:
    counts = dict.fromkeys(_GFD_PROGRAMS, 0)
    offset = int.from_bytes(part(data, 4, 4, "the header's length"), "big")
    while offset != len(data):
        magic, header, _, _, kind, size, _, _ = _GFD_BLOCK.unpack(part(data, offset, _GFD_BLOCK.size, "a block header"))
        if magic != b"BLK{" or header < _GFD_BLOCK.size:
            raise damaged(offset, "a block should begin")
        body = part(data, offset + header, size, "a block")
        if kind == _GFD_END:
            return
        if kind in _GFD_PROGRAMS:
            name, stage = _GFD_PROGRAMS[kind]
            yield Packed(f"{name}{counts[kind]}", "rv770", body, stage=stage)
            counts[kind] += 1
        offset += header + size
