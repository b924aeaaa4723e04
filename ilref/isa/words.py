"""Where each field lies in each instruction word. The encoder, the decoder and the listing all work from this."""

from collections.abc import Mapping
from functools import cache

from ilref.errors import error
from ilref.isa.model import DEFAULTS
from ilref.isa.opcodes import EARLY_FAMILIES, Opcode, opcodes

SLOT = 8  # Bytes. Every address counts slots.

R600, R700, EVERGREEN, CAYMAN = ("r600",), ("r700",), ("evergreen",), ("cayman",)
EARLY, LATE = EARLY_FAMILIES, EVERGREEN + CAYMAN
ALL = EARLY + LATE

# A row is (families, 32-bit word, fields). A field is a name and its bits, high:low. One that is named again goes on
# with its next higher bits. `x..w` stands for a field for each of those lanes, which share the bits equally.
Rows = list[tuple[tuple[str, ...], int, str]]

_CF_END: Rows = [
    (EARLY, 1, "end_of_program 21, valid_pixel_mode 22, cf_inst 29:23, barrier 31"),
    (LATE, 1, "valid_pixel_mode 20, cf_inst 29:22, barrier 31"),
    (EVERGREEN, 1, "end_of_program 21"),
]
_CF_CONTROL: Rows = [
    (ALL, 1, "pop_count 2:0, cf_const 7:3, cond 9:8"),
    (EARLY, 1, "count 12:10, call_count 18:13"),
    (R700, 1, "count 19"),
    (LATE, 1, "count 15:10"),
    (EARLY + EVERGREEN, 1, "whole_quad_mode 30"),
    *_CF_END,
]
_TRANSFER: Rows = [
    (ALL, 0, "type 14:13, rw_gpr 21:15, rw_rel 22, index_gpr 29:23, elem_size 31:30"),
    (EARLY, 1, "burst_count 20:17, whole_quad_mode 30"),
    (LATE, 1, "burst_count 19:16, mark 30"),
    *_CF_END,
]
_BUFFER: Rows = [(ALL, 1, "array_size 11:0, comp_mask 15:12"), *_TRANSFER]
_ALU: Rows = [
    (ALL, 0, "src0_sel 8:0, src0_rel 9, src0_chan 11:10, src1_sel 21:13, src1_rel 22, src1_chan 24:23"),
    (ALL, 0, "index_mode 28:26, pred_sel 30:29, last 31"),
    (ALL, 1, "bank_swizzle 20:18, dst_chan 30:29"),
]
_ARITHMETIC: Rows = [*_ALU, (ALL, 0, "src0_neg 12, src1_neg 25"), (ALL, 1, "dst_gpr 27:21, dst_rel 28, clamp 31")]
_THIRD_SOURCE: Rows = [(ALL, 1, "src2_sel 8:0, src2_rel 9, src2_chan 11:10, alu_inst 17:13")]
_FETCH: Rows = [(ALL, 0, "fetch_inst 4:0"), (ALL, 3, "padding 31:0")]
_READ: Rows = [
    *_FETCH,
    (ALL, 0, "fetch_whole_quad 7, src_gpr 22:16, src_rel 23"),
    (ALL, 1, "dst_gpr 6:0, dst_rel 7, dst_sel_x..w 20:9"),
]
_FORMATTED_READ: Rows = [
    *_READ,
    (ALL, 0, "src_sel_x 25:24"),
    (ALL, 1, "data_format 27:22, num_format 29:28, format_comp 30, srf_mode 31"),
    (ALL, 2, "endian_swap 17:16"),
]
_SHARE: Rows = [*_FETCH, (ALL, 0, "mem_op 10:8, src_gpr 17:11, src_rel 19:18")]

FORMATS: dict[str, Rows] = {
    "cf": [(EARLY, 0, "addr 31:0"), (LATE, 0, "addr 23:0, jumptable_sel 26:24"), *_CF_CONTROL],
    "wave_sync": [
        (LATE, 0, "value 9:0, resource 20:16, sign 25, val_index_mode 27:26, rsrc_index_mode 29:28, gws_opcode 31:30"),
        *_CF_CONTROL,
    ],
    "cf_alu": [
        (ALL, 0, "addr 21:0, kcache_bank0 25:22, kcache_bank1 29:26, kcache_mode0 31:30"),
        (ALL, 1, "kcache_mode1 1:0, kcache_addr0 9:2, kcache_addr1 17:10, count 24:18"),
        (ALL, 1, "cf_inst 29:26, whole_quad_mode 30, barrier 31"),
        (R600, 1, "uses_waterfall 25"),
        (R700 + LATE, 1, "alt_const 25"),
    ],
    "alu_extended": [
        (LATE, 0, "bank_index_mode0 5:4, bank_index_mode1 7:6, bank_index_mode2 9:8, bank_index_mode3 11:10"),
        (LATE, 0, "kcache_bank2 25:22, kcache_bank3 29:26, kcache_mode2 31:30"),
        (LATE, 1, "kcache_mode3 1:0, kcache_addr2 9:2, kcache_addr3 17:10, cf_inst 29:26, barrier 31"),
    ],
    "export": [(ALL, 0, "array_base 12:0"), (ALL, 1, "sel_x..w 11:0"), *_TRANSFER],
    "memory": [(ALL, 0, "array_base 12:0"), *_BUFFER],
    "rat": [(LATE, 0, "rat_id 3:0, rat_inst 9:4, rat_index_mode 12:11"), *_BUFFER],
    "alu_op2": [
        *_ARITHMETIC,
        (ALL, 1, "src0_abs 0, src1_abs 1, update_exec_mask 2, update_pred 3, write_mask 4"),
        (R600, 1, "fog_merge 5, omod 7:6, alu_inst 17:8"),
        (R700 + LATE, 1, "omod 6:5, alu_inst 17:7"),
    ],
    "alu_op3": [*_ARITHMETIC, *_THIRD_SOURCE, (ALL, 1, "src2_neg 12")],
    "lds": [
        *_ALU,
        *_THIRD_SOURCE,
        (LATE, 1, "lds_op 26:21, idx_offset 27, idx_offset 12, idx_offset 28, idx_offset 31"),
        (LATE, 0, "idx_offset 12, idx_offset 25"),
    ],
    "tex": [
        *_READ,
        (ALL, 0, "resource_id 15:8"),
        (EARLY, 0, "bc_frac_mode 5"),
        (R700 + LATE, 0, "alt_const 24"),
        (LATE, 0, "inst_mod 6:5, resource_index_mode 26:25, sampler_index_mode 28:27"),
        (ALL, 1, "lod_bias 27:21, coord_type_x..w 31:28"),
        (ALL, 2, "offset_x..z 14:0, sampler_id 19:15, src_sel_x..w 31:20"),
    ],
    "vtx": [
        *_FORMATTED_READ,
        (ALL, 0, "fetch_type 6:5, buffer_id 15:8"),
        (EARLY + EVERGREEN, 0, "mega_fetch_count 31:26"),
        (CAYMAN, 0, "second_src_sel 27:26, structured_read 29:28, lds_req 30, coalesced_read 31"),
        (ALL, 1, "use_const_fields 21"),
        (ALL, 2, "offset 15:0, const_buf_no_stride 18"),
        (EARLY + EVERGREEN, 2, "mega_fetch 19"),
        (R700 + LATE, 2, "alt_const 20"),
        (LATE, 2, "buffer_index_mode 22:21"),
    ],
    "memory_read": [
        *_FORMATTED_READ,
        (ALL, 0, "elem_size 6:5, mem_op 10:8, uncached 11, indexed 12, burst_count 29:26"),
        (ALL, 2, "array_base 12:0, array_size 31:20"),
        (R700, 2, "mega_fetch 19"),
    ],
    "share_write": [
        *_SHARE,
        (ALL, 0, "src_sel_x..w 31:20"),
        (ALL, 1, "dst_index 7:0, dst_stride 24:16, simd_wave_rel 31"),
        (ALL, 2, "burst_count 3:0"),
    ],
    "share_read": [
        *_SHARE,
        (ALL, 0, "src_sel_x..y 25:20, rd_offset 31:26"),
        (ALL, 1, "dst_gpr 6:0, dst_rel 8:7, write_mask 12:9, broadcast 16, waterfall 17, mux_cntl 22:20"),
        (ALL, 2, "burst_count 3:0"),
    ],
    "gds": [
        *_SHARE,
        (LATE, 0, "src_sel_x..z 28:20"),
        (LATE, 1, "dst_gpr 6:0, dst_rel 8:7, gds_op 14:9, second_src_gpr 22:16, uav_index_mode 25:24, uav_id 29:26"),
        (LATE, 1, "alloc_consume 30, bcast_first_req 31"),
        (LATE, 2, "dst_sel_x..w 11:0"),
    ],
}

# An opcode's format is named after its field, unless the start of its name is here.
_FORMAT_OF_PREFIX = {
    "GLOBAL_WAVE_SYNC": "wave_sync",
    "ALU_EXTENDED": "alu_extended",
    "EXPORT": "export",
    "MEM_RAT": "rat",
    "MEM_": "memory",
    "RD_": "memory_read",
    "LOCAL_DS_WRITE": "share_write",
    "GLOBAL_DS_WRITE": "share_write",
    "LOCAL_DS_READ": "share_read",
    "GLOBAL_DS_READ": "share_read",
    "TF_WRITE": "gds",
}
# Where the number of an opcode goes, and the escape that leads there.
_OPCODE_FIELDS = {
    **dict.fromkeys(("cf", "cf_alu", "cf_export"), ("cf_inst", "")),
    **dict.fromkeys(("alu_op2", "alu_op3"), ("alu_inst", "")),
    **dict.fromkeys(("tex", "vtx"), ("fetch_inst", "")),
    "lds": ("lds_op", "LDS_IDX_OP"),
    "mem": ("mem_op", "MEM"),
    "gds": ("gds_op", "MEM_GDS"),
}


class Layout:
    """One format on one family. Bits that no field claims are the fields `reserved0` to `reserved3`, in place."""

    def __init__(self, name: str, family: str) -> None:
        self.name = name
        self.widths: dict[str, int] = {}
        self._pieces: list[tuple[str, int, int, int]] = []  # Name, bits below it in the field, mask, position.
        rows = [(word, text) for families, word, text in FORMATS[name] if family in families]
        self.size = 4 * (max(word for word, _ in rows) + 1)
        for word, text in rows:
            for entry in text.split(", "):
                self._add(word, *entry.split())
        claimed = sum(mask << position for _, _, mask, position in self._pieces)
        for word in range(self.size // 4):
            if spare := ~claimed >> 32 * word & 0xFFFFFFFF:
                self.widths[f"reserved{word}"] = 32
                self._pieces.append((f"reserved{word}", 0, spare, 32 * word))
        self.defaults = {name: DEFAULTS.get(name, 0) for name in self.widths}

    def _add(self, word: int, name: str, bits: str) -> None:
        high, low = (int(bits.split(":")[end]) for end in (0, -1))
        names = [name[:-4] + lane for lane in "xyzw"[: "xyzw".index(name[-1]) + 1]] if ".." in name else [name]
        width = (high - low + 1) // len(names)
        for place, each in enumerate(names):
            below = self.widths.get(each, 0)
            self._pieces.append((each, below, (1 << width) - 1, 32 * word + low + place * width))
            self.widths[each] = below + width

    def pack(self, fields: Mapping[str, int], line: int = 0) -> bytes:
        """Fields that the family lacks are left out."""
        bits = 0
        for name, below, mask, position in self._pieces:
            if value := fields.get(name, self.defaults[name]):
                if value >> self.widths[name]:
                    largest = (1 << self.widths[name]) - 1
                    raise error("field-range", f"{name.upper()} holds 0 to {largest}, so {value} does not fit", line)
                bits |= (value >> below & mask) << position
        return bits.to_bytes(self.size, "little")

    def unpack(self, data: bytes) -> dict[str, int]:
        bits = int.from_bytes(data, "little")
        fields = dict.fromkeys(self.widths, 0)
        for name, below, mask, position in self._pieces:
            fields[name] |= (bits >> position & mask) << below
        return fields


@cache
def layout(name: str, family: str) -> Layout:
    return Layout(name, family)


@cache
def layout_of(op: str, family: str) -> Layout:
    special = (name for prefix, name in _FORMAT_OF_PREFIX.items() if op.startswith(prefix))
    return layout(next(special, opcodes(family)[op].field), family)


@cache
def opcode_fields(op: str, family: str) -> dict[str, int]:
    """The fields whose values say which opcode a word holds."""
    opcode: Opcode = opcodes(family)[op]
    name, escape = _OPCODE_FIELDS[opcode.field]
    return {name: opcode.number} | (opcode_fields(escape, family) if escape else {})
