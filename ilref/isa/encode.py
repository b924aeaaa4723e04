"""From a program to its bytes."""

import struct
from collections.abc import Iterator

from ilref.errors import error
from ilref.isa.model import ZERO, Alu, Bundle, Cf, Code, Fielded, Source
from ilref.isa.opcodes import FETCH_CLAUSES, Opcode, bundle_size, opcodes, require_vliw, starts_alu_clause
from ilref.isa.words import SLOT, layout_of, opcode_fields

ALU_ALIGNMENT, FETCH_ALIGNMENT = 32, 16  # Slots, for the first clause of each kind.
MAX_BYTES = 1 << 25
SOURCE_FIELDS = [tuple(f"src{n}_{part}" for part in Source._fields) for n in range(3)]
# The field of the word that each other attribute of an `Alu` goes to.
ALU_FIELD_NAMES = {"gpr": "dst_gpr", "chan": "dst_chan", "rel": "dst_rel", "lds_offset": "idx_offset"} | {
    name: name
    for name in (
        "clamp",
        "omod",
        "bank_swizzle",
        "index_mode",
        "pred_sel",
        "update_exec_mask",
        "update_pred",
        "fog_merge",
    )
}


def encode(code: Code) -> bytes:
    require_vliw(code.chip)
    image = bytearray()
    filled = bytearray()
    for offset, data, line in _pieces(code):
        end = offset + len(data)
        if end > MAX_BYTES:
            raise error("too-large", f"the program would be longer than {MAX_BYTES >> 20} MiB", line)
        for buffer in (image, filled):
            buffer += bytes(max(0, end - len(buffer)))
        if any(filled[offset:end]) and any(filled[at] and image[at] != data[at - offset] for at in range(offset, end)):
            raise error("clause-overlap", f"two different things lie at address {offset // SLOT}", line)
        image[offset:end] = data
        filled[offset:end] = b"\1" * len(data)
    return bytes(image)


def clause_count(cf: Cf) -> int:
    """What a listing calls CNT: the slots of an ALU clause, or the fetches of a fetch clause."""
    return sum(map(bundle_size, cf.bundles)) + len(cf.fetches)


def placed_fields(code: Code) -> list[dict[str, int]]:
    """The fields of each CF instruction, with the `count` of its clause and, where none is given, AMD's `addr`."""
    family = code.chip.family
    placed = [dict(cf.fields) for cf in code.cf]
    alu_clauses = [n for n, cf in enumerate(code.cf) if starts_alu_clause(cf.op, family)]
    fetch_clauses = [n for n, cf in enumerate(code.cf) if cf.op in FETCH_CLAUSES]
    free = len(code.cf)
    for clauses, alignment, slots_each in ((alu_clauses, ALU_ALIGNMENT, 1), (fetch_clauses, FETCH_ALIGNMENT, 2)):
        free = -(-free // alignment) * alignment
        for n in clauses:
            cf = code.cf[n]
            count, most = clause_count(cf), 1 << layout_of(cf.op, family).widths["count"]
            if not 0 < count <= most:
                advice = "split it in two" if count else "remove it"
                raise error("clause-rule", f"clause {n:02} has CNT({count}), and 1 to {most} fit", cf.line, advice)
            placed[n]["count"] = count - 1
            free = max(free, placed[n].setdefault("addr", free) + count * slots_each)
    return placed


def unused_sources(opcode: Opcode) -> tuple[Source, ...]:
    """What AMD's compiler leaves in the source fields that an opcode ignores."""
    fields = 2 if opcode.field == "alu_op2" else 3
    return (Source(ZERO if opcode.source_count else 0),) * (fields - opcode.source_count)


def _pieces(code: Code) -> Iterator[tuple[int, bytes, int]]:
    """Each run of bytes, between its offset and its line."""
    family = code.chip.family
    placed = placed_fields(code)
    yield 0, b"".join(_word(cf, fields, family) for cf, fields in zip(code.cf, placed, strict=True)), 0
    for cf, fields in zip(code.cf, placed, strict=True):
        words = [_bundle(bundle, family) for bundle in cf.bundles]
        words += [_word(fetch, fetch.fields, family) for fetch in cf.fetches]
        if words:
            yield fields["addr"] * SLOT, b"".join(words), cf.line
    for offset, data in code.data.items():
        yield offset, data, 0


def _word(instruction: Fielded, fields: dict[str, int], family: str) -> bytes:
    return layout_of(instruction.op, family).pack(fields | opcode_fields(instruction.op, family), instruction.line)


def _bundle(bundle: Bundle, family: str) -> bytes:
    words = [_alu(alu, alu is bundle.ops[-1], family) for alu in bundle.ops]
    literals = struct.pack(f"<{len(bundle.literals)}I", *bundle.literals)
    return b"".join([*words, literals]).ljust(bundle_size(bundle) * SLOT, b"\0")


def _alu(alu: Alu, last: bool, family: str) -> bytes:
    opcode, layout = opcodes(family)[alu.op], layout_of(alu.op, family)
    sources = alu.sources + unused_sources(opcode)[len(alu.sources) - opcode.source_count :]
    fields = {name: value for attribute, name in ALU_FIELD_NAMES.items() if (value := getattr(alu, attribute))}
    for names, source in zip(SOURCE_FIELDS, sources, strict=False):
        fields.update((name, value) for name, value in zip(names, source, strict=True) if value)
    if lacking := fields.keys() - layout.widths.keys():
        raise error("field-range", f"the word of {opcode.listing} has no {min(lacking).upper()} field", alu.line)
    return layout.pack(fields | opcode_fields(alu.op, family) | {"write_mask": alu.write, "last": last}, alu.line)
