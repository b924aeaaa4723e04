"""Words against the manuals' bit tables and AMD's published output, and exact round trips through bytes and text."""

import random
import struct

import pytest

import ilref
from ilref.isa.assembler import assemble
from ilref.isa.decode import decode
from ilref.isa.encode import encode
from ilref.isa.flow import steps
from ilref.isa.listing import listing, listing_with_lines
from ilref.isa.model import Cf
from ilref.isa.opcodes import ALU_FIELDS, CF_FIELDS, ESCAPES, FETCH_CLAUSES, FETCH_FIELDS, opcodes
from ilref.isa.words import FORMATS, layout, layout_of, opcode_fields
from ilref.spec.chips import chip

TARGETS = ["rv670", "rv770", "cypress", "cayman"]


def words(data, start=0, count=None):
    found = [f"{word:08x}" for (word,) in struct.iter_unpack("<I", data[8 * start :])]
    return " ".join(found[:count])


def failure(action, *arguments):
    with pytest.raises(ilref.Error) as raised:
        action(*arguments)
    return raised.value.diagnostics[0]


def test_the_forum_kernel_has_the_words_of_the_r700_tables():
    text = """00 ALU: ADDR(32) CNT(6)
        0 z: MOV R0.z, 0.0f   w: MOV R0.w, 0.0f
        1 x: MOV R1.x, 0.0f   y: MOV R1.y, 0.0f   z: MOV R1.z, 0.0f   w: MOV R1.w, 0.0f
    01 MEM_GLOBAL_WRITE: DWORD_PTR[0], R0, ELEM_SIZE(3)
    02 EXP_DONE: PIX0, R1
    END_OF_PROGRAM"""
    binary = ilref.assemble(text, "rv770").binary
    assert words(binary, 0, 6) == "00000020 a0140000 c0000000 9d00f000 00008000 94200688"
    assert len(binary) == 8 * 38


def test_a_load_and_a_store_have_the_words_that_amd_emits_for_cypress():
    text = """00 TEX: 0 VFETCH R0.x___, R0.y, fc153 MEGA(4)
                         FETCH_TYPE(NO_INDEX_OFFSET)
              01 MEM_RAT_CACHELESS_STORE_RAW: RAT(11)[R1].x___, R0, ARRAY_SIZE(4) MARK VPM"""
    binary = ilref.assemble(text, "cypress").binary
    assert words(binary, 1, 2) == "0080202b d5f01004"
    assert words(binary, 32) == "0d009940 003ff000 00080000 0deadfec"


@pytest.mark.parametrize(("target", "opcode_bit"), [("rv670", 8), ("rv770", 7), ("cypress", 7)])
def test_the_alu_opcode_moved_down_a_bit_after_r600(target, opcode_bit):
    binary = ilref.assemble("00 ALU: 0 y: MUL R3.y, -R1.z, |R2.w| CLAMP", target).binary
    low = 1 | 2 << 10 | 1 << 12 | 2 << 13 | 3 << 23 | 1 << 31
    high = 1 << 1 | 1 << 4 | 1 << opcode_bit | 3 << 21 | 1 << 29 | 1 << 31
    assert words(binary, 32) == f"{low:08x} {high:08x}"


@pytest.mark.parametrize("family", ["r600", "r700", "evergreen", "cayman"])
def test_every_bit_of_every_word_belongs_to_one_field(family):
    for name in {
        layout_of(op, family).name for op, o in opcodes(family).items() if o.field != "rat" and op not in ESCAPES
    }:
        assert name in FORMATS
        word = layout(name, family)
        for bit in range(8 * word.size):
            data = (1 << bit).to_bytes(word.size, "little")
            fields = word.unpack(data)
            assert sum(map(bool, fields.values())) == 1, (name, bit)
            assert word.pack(fields) == data


def random_word(rng, op, family, **fixed):
    word = layout_of(op, family)
    bits = rng.getrandbits(8 * word.size)
    for _ in range(rng.randrange(3)):
        bits &= rng.getrandbits(8 * word.size)
    fields = word.unpack(bits.to_bytes(word.size, "little"))
    return fields | opcode_fields(op, family) | fixed


def packed(op, family, fields):
    return layout_of(op, family).pack(fields)


def program_around(op, family, rng):
    """The bytes of a small program that holds `op` with random fields."""
    kind = opcodes(family)[op].field
    last = "END" if family == "cayman" else "CF_NOP"
    end = packed(last, family, opcode_fields(last, family) | {"end_of_program": 1})
    if kind in CF_FIELDS:
        return packed(op, family, random_word(rng, op, family, end_of_program=0, addr=1)) + end
    if kind in FETCH_FIELDS:
        clause, count, body = "TEX", 1, packed(op, family, random_word(rng, op, family))
    else:
        names = [rng.choice([n for n, o in opcodes(family).items() if o.field in ALU_FIELDS and n not in ESCAPES]), op]
        slots = [random_word(rng, name, family, last=k) for k, name in enumerate(names)]
        for fields in slots:
            fields[f"src{rng.randrange(2)}_sel"] = rng.randrange(216, 256)
        chans = [f[f"src{n}_chan"] for f in slots for n in range(3) if f.get(f"src{n}_sel") == 253]
        chans += [0 for f in slots for n in range(3) if f.get(f"src{n}_sel") in (223, 224)]
        body = b"".join(packed(name, family, fields) for name, fields in zip(names, slots, strict=True))
        body += rng.randbytes(8 * (max(chans) // 2 + 1) if chans else 0)
        clause, count = "ALU", len(body) // 8
    head = random_word(rng, clause, family, addr=2, count=count - 1, end_of_program=0)
    return packed(clause, family, head) + end + body


@pytest.mark.parametrize("target", TARGETS)
def test_any_fields_of_any_opcode_survive_both_round_trips(target):
    rng, family = random.Random(target), chip(target).family
    tried = 0
    for op, opcode in opcodes(family).items():
        structural = list(steps(Cf(op, {"pop_count": 1}))) != ["run"] or op in FETCH_CLAUSES
        if op in ESCAPES or opcode.field == "rat" or structural or (opcode.field == "cf_alu" and op != "ALU_EXTENDED"):
            continue
        for _ in range(3 if opcode.field in ALU_FIELDS else 8):
            data = program_around(op, family, rng)
            code = decode(data, chip(target))
            assert encode(code) == data
            assert encode(assemble(listing(code), target)) == data, listing(code)
            tried += 1
    assert tried > 500


def test_bytes_outside_the_clauses_are_carried_through_the_listing():
    data = ilref.assemble("00 ALU: 0 x: MOV R0.x, 2.5f\n01 EXP_DONE: PIX0, R0", "rv770").binary
    for tail in (bytes(range(1, 17)), bytes(24), bytes(16) + b"\x07\x00\x09", bytes(range(100))):
        assert ilref.assemble(ilref.disassemble(data + tail, "rv770"), "rv770").binary == data + tail


def test_each_listing_line_knows_its_source_line():
    text, lines = listing_with_lines(assemble("\n00 ALU:\n\n0 x: MOV R0.x, 1\ny: MOV R0.y, 1\n01 NOP", "cypress"))
    shown = dict(zip(lines, text.splitlines(), strict=True))
    assert [shown[n].split()[-1] for n in (2, 4, 5, 6)] == ["CNT(2)", "1", "1", "NOP"]
    assert "R0.y" in shown[5]


SAMPLE = """00 ALU_PUSH_BEFORE: 0 x: PREDGT ____, R0.x, 2.5f UPDATE_EXEC_MASK
01 JUMP POP_CNT(1) ADDR(4)
02 TEX: 1 SAMPLE R0, R0.xy0x, t0, s0
03 POP POP_CNT(1) ADDR(4)
04 EXP_DONE: PIX0, R0"""


def test_truncated_code_is_refused_with_an_offset():
    data = ilref.assemble(SAMPLE, "cypress").binary
    for length in range(0, len(data), 5):
        assert "offset 0x" in failure(ilref.disassemble, data[:length]).message


@pytest.mark.parametrize("target", [5, 20, 100_000])
def test_a_jump_outside_the_program_is_refused_with_its_offset(target):
    data = bytearray(ilref.assemble(SAMPLE, "cypress").binary)
    data[8:12] = struct.pack("<I", target)
    found = failure(ilref.disassemble, bytes(data))
    assert (found.code, "offset 0x8" in found.message) == ("bad-jump", True)


def test_an_unbalanced_stack_is_refused_with_its_offset():
    data = bytearray(ilref.assemble(SAMPLE, "cypress").binary)
    data[28] = 2  # The POP_COUNT of instruction 03.
    found = failure(ilref.disassemble, bytes(data))
    assert (found.code, "offset 0x18" in found.message) == ("unbalanced-stack", True)


def test_gcn_is_named_as_such():
    s_mov, s_endpgm = 0xBE800380, 0xBF810000
    assert failure(ilref.disassemble, struct.pack("<4I", s_mov, s_mov, s_mov, s_endpgm)).code == "gcn-code"
    assert failure(ilref.disassemble, bytes(8), "tahiti").code == "gcn-code"
    assert failure(ilref.assemble, SAMPLE, "tahiti").code == "gcn-code"


@pytest.mark.parametrize("target", TARGETS)
def test_random_bytes_are_refused(target):
    rng = random.Random(target)
    for _ in range(300):
        failure(ilref.disassemble, rng.randbytes(rng.choice([256, 1000, 4096])), target)
