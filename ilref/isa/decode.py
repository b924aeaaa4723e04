"""From bytes to a program. Whatever is not an instruction is kept as data, so that encoding gives the bytes back."""

import struct

from ilref.errors import Error, error, wrong_type
from ilref.isa import flow
from ilref.isa.encode import ALU_FIELD_NAMES, MAX_BYTES, SOURCE_FIELDS, unused_sources
from ilref.isa.model import MAX_INSTRUCTIONS, Alu, Bundle, Cf, Code, FetchOp, Source
from ilref.isa.opcodes import (
    EARLY_FAMILIES,
    FETCH_CLAUSES,
    Opcode,
    gcn_error,
    literal_slots,
    numbered,
    opcodes,
    require_vliw,
    starts_alu_clause,
)
from ilref.isa.words import SLOT, layout, layout_of, opcode_fields
from ilref.spec.chips import Chip

GCN_END = struct.pack("<I", 0xBF810000)  # s_endpgm
# Random bytes often begin with a valid last instruction. A real program without clauses has little after it.
MAX_STRAY_BYTES = 32


def decode(data: bytes, chip: Chip) -> Code:
    require_vliw(chip)
    try:
        data = memoryview(data).tobytes()
    except (TypeError, ValueError):
        raise wrong_type("machine code", "bytes", data) from None
    if len(data) > MAX_BYTES:
        raise error("too-large", f"the machine code is longer than {MAX_BYTES >> 20} MiB")
    try:
        return _Decoder(data, chip).program()
    except Error:
        if data.rstrip(b"\0").endswith(GCN_END):
            raise gcn_error(f"the word at offset {data.rindex(GCN_END):#x} ends a GCN program") from None
        raise


class _Decoder:
    def __init__(self, data: bytes, chip: Chip) -> None:
        self.data = data
        self.chip = chip
        self.family = chip.family
        self.claimed = bytearray(-(-len(data) // SLOT))  # For each slot, whether an instruction lies there.
        self.count = 0

    def program(self) -> Code:
        code = Code(self.chip, self._control_flow())
        for n, cf in enumerate(code.cf):
            if starts_alu_clause(cf.op, self.family):
                cf.bundles = self._bundles(cf["addr"], cf["addr"] + cf["count"] + 1)
            elif cf.op in FETCH_CLAUSES:
                cf.fetches = [self._fetch(cf["addr"] + 2 * k) for k in range(cf["count"] + 1)]
            elif cf["addr"] > len(self.claimed):
                raise flow.jump_outside(n, cf)
        code.data = self._stray_bytes()
        if sum(self.claimed) == len(code.cf) and sum(map(len, code.data.values())) > MAX_STRAY_BYTES + SLOT:
            raise self._fault(len(code.cf), "the program has ended, but most of the bytes are still to come")
        flow.trace(code)
        return code

    def _fault(self, slot: int, message: str) -> Error:
        advice = f"check that the file is whole, and that it is code for {self.chip.name}"
        return error("bad-machine-code", f"at offset {slot * SLOT:#x}, {message}", suggestion=advice)

    def _take(self, slot: int, slots: int, what: str) -> bytes:
        if (slot + slots) * SLOT > len(self.data):
            raise self._fault(slot, f"{what} is missing: the code is only {len(self.data)} bytes long")
        self.count += 1
        if self.count > MAX_INSTRUCTIONS:
            raise error("too-large", f"the program has more than {MAX_INSTRUCTIONS:,} instructions")
        self.claimed[slot : slot + slots] = b"\1" * slots
        return self.data[slot * SLOT : (slot + slots) * SLOT]

    def _opcode(self, slot: int, number: int, *fields: str) -> Opcode:
        for field in fields:
            if opcode := numbered(self.family).get((field, number)):
                return opcode
        raise self._fault(slot, f"{self.chip.name} has no {fields[0].upper()} opcode {number}")

    def _fields(self, op: str, word: bytes) -> dict[str, int]:
        fields = layout_of(op, self.family).unpack(word)
        for name in opcode_fields(op, self.family):
            del fields[name]
        return fields

    def _control_flow(self) -> list[Cf]:
        """Nothing gives the length, so read on until an end or a return that no branch goes past."""
        found: list[Cf] = []
        furthest, leaper = 0, 0
        limit = len(self.claimed)
        while True:
            n = len(found)
            if n >= limit and any(flow.ends_routine(cf) for cf in found):
                raise flow.jump_outside(leaper, found[leaper])
            if n >= limit and limit < len(self.claimed):
                raise self._fault(n, "a clause begins, but no instruction has ended the program")
            cf = self._cf(n)
            found.append(cf)
            if cf.op in FETCH_CLAUSES or starts_alu_clause(cf.op, self.family):
                limit = min(limit, cf["addr"])
            elif cf.op in flow.BRANCHES and cf["addr"] > furthest:
                furthest, leaper = cf["addr"], n
            if flow.ends_routine(cf) and furthest <= n:
                return found

    def _cf(self, slot: int) -> Cf:
        word = self._take(slot, 1, "the end of the program")
        number = layout("cf_alu", self.family).unpack(word)["cf_inst"]
        if number >= opcodes(self.family)["ALU"].number:
            opcode = self._opcode(slot, number, "cf_alu")
        else:
            opcode = self._opcode(slot, layout("cf", self.family).unpack(word)["cf_inst"], "cf", "cf_export")
        return Cf(opcode.name, self._fields(opcode.name, word))

    def _bundles(self, slot: int, end: int) -> list[Bundle]:
        bundles = []
        while slot < end:
            bundle, last = Bundle([]), False
            while not last and slot < end:
                alu, last = self._alu(slot)
                bundle.ops.append(alu)
                slot += 1
            slots = literal_slots(bundle)
            if not last or slot + slots > end:
                raise self._fault(end, "an ALU clause ends in the middle of a bundle")
            if slots:
                bundle.literals = struct.unpack(f"<{2 * slots}I", self._take(slot, slots, "a literal"))
                slot += slots
            bundles.append(bundle)
        return bundles

    def _alu(self, slot: int) -> tuple[Alu, bool]:
        word = self._take(slot, 1, "an ALU instruction")
        top_of_opcode = (int.from_bytes(word, "little") >> 47) & 7  # Zero in every opcode with two sources.
        field = "alu_op3" if top_of_opcode else "alu_op2"
        fields = layout(field, self.family).unpack(word)
        opcode = self._opcode(slot, fields["alu_inst"], field)
        if opcode.name == "LDS_IDX_OP":
            fields = layout("lds", self.family).unpack(word)
            opcode = self._opcode(slot, fields["lds_op"], "lds")
        sources = [
            Source(fields[sel], fields[chan], bool(fields.get(neg)), bool(fields.get(absolute)), bool(fields[rel]))
            for sel, chan, neg, absolute, rel in SOURCE_FIELDS
            if sel in fields
        ]
        if tuple(sources[opcode.source_count :]) == unused_sources(opcode):
            del sources[opcode.source_count :]
        alu = Alu(opcode.name, tuple(sources), write=bool(fields.get("write_mask", opcode.field == "alu_op3")))
        for attribute, name in ALU_FIELD_NAMES.items():
            if fields.get(name):
                setattr(alu, attribute, fields[name])
        return alu, bool(fields["last"])

    def _fetch(self, slot: int) -> FetchOp:
        word = self._take(slot, 2, "a fetch")
        fields = layout("share_read" if self.family in EARLY_FAMILIES else "gds", self.family).unpack(word)
        opcode = self._opcode(slot, fields["fetch_inst"], "tex", "vtx")
        if opcode.name == "MEM":
            opcode = self._opcode(slot, fields["mem_op"], "mem")
        if opcode.name == "MEM_GDS":
            opcode = self._opcode(slot, fields["gds_op"], "gds")
        return FetchOp(opcode.name, self._fields(opcode.name, word))

    def _stray_bytes(self) -> dict[int, bytes]:
        """Each run of slots outside the instructions that is not zero fill. The last slot is kept for the length."""
        runs: dict[int, bytearray] = {}
        start = end = -1
        for slot, claimed in enumerate(self.claimed):
            chunk = self.data[slot * SLOT : (slot + 1) * SLOT]
            if not claimed and (any(chunk) or slot == len(self.claimed) - 1):
                start, end = (start if slot == end else slot), slot + 1
                runs.setdefault(start * SLOT, bytearray()).extend(chunk)
        return {offset: bytes(run) for offset, run in runs.items()}
