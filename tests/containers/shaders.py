"""Small Wii U shaders, and a reader of .gsh files that follows the loader in wut and shares no code with ilref."""

import struct

VERTEX = """; $MODE = "UniformRegister"
; $NUM_SPI_VS_OUT_ID = 1
; $SPI_VS_OUT_ID[0].SEMANTIC_0 = 7
; $UNIFORM_VARS[0].name = "shift"
; $UNIFORM_VARS[0].type = "vec2"
; $UNIFORM_VARS[0].offset = 4
; $ATTRIB_VARS[0].name = "corner"
; $ATTRIB_VARS[1].name = "shade"
; $ATTRIB_VARS[1].type = "Float3"
; $ATTRIB_VARS[1].location = 5
00 CALL_FS NO_BARRIER
01 ALU: ADDR(32) CNT(2)
   0 x: ADD R1.x, R1.x, C1.x
     y: ADD R1.y, R1.y, C1.y
02 EXP_DONE: POS0, R1
03 EXP_DONE: PARAM0, R2 NO_BARRIER
END_OF_PROGRAM
"""
PIXEL = """; $NUM_SPI_PS_INPUT_CNTL = 1
; $SPI_PS_INPUT_CNTL[0].semantic = 7
; $SPI_PS_INPUT_CNTL[0].default_val = 1
00 ALU: ADDR(32) CNT(2)
   0 x: MUL R0.x, R0.x, 0.25f
01 EXP_DONE: PIX0, R0
END_OF_PROGRAM
"""


def headless(listing):
    return "".join(line for line in listing.splitlines(keepends=True) if not line.startswith("; $"))


def blocks(data):
    offset, found = 32, []
    while offset < len(data):
        magic, _, _, _, kind, size, _, _ = struct.unpack_from(">4s7I", data, offset)
        assert magic == b"BLK{"
        found.append((kind, offset + 32, data[offset + 32 : offset + 32 + size]))
        offset += 32 + size
    return found


def relocated(data, kind):
    """The words of a header block, with each pointer that its list names made an offset; and the block."""
    block = next(body for found, _, body in blocks(data) if found == kind)
    words = list(struct.unpack(f">{len(block) // 4}I", block))
    assert block[-40:-36] == b"}BLK"
    first, count = (words[-1] & 0xFFFFF) // 4, words[-2]
    for patch in words[first : first + count]:
        words[(patch & 0xFFFFF) // 4] &= 0xFFFFF
    return words, block


def table(data, kind, at, width):
    """The rows whose count is word `at` of the header, each starting with its name."""
    words, block = relocated(data, kind)
    rows = (words[words[at + 1] // 4 + n * width :][:width] for n in range(words[at]))
    return [(block[name:].split(b"\0")[0].decode(), *rest) for name, *rest in rows]
