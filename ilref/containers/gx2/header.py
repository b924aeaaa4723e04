"""The header of a Wii U shader: the words that go to the GPU's registers, and the tables of names."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ilref.containers.gx2.schema import (
    MODES,
    SAMPLER_TYPES,
    SCHEMAS,
    TABLES,
    UNUSED_SEMANTIC,
    VARIABLE_TYPES,
    WORD,
    Field,
    Schema,
)
from ilref.ir.symbols import Symbol

NO_BLOCK = WORD  # A uniform's block when it is in the constant file.
CONSTANT_FILE = "cb0"  # How a run binds it.
_LOOP_CONSTANTS = 32
MOST_CONSTANT_ROWS = 4096
RENDER_TARGETS = 8


class Key(NamedTuple):
    """A register or table, its element or row, and the field or column. With no member it is the whole word."""

    part: str
    member: str = ""
    at: int = 0


class PixelInput(NamedTuple):
    """What a GPR holds when a pixel shader starts."""

    kind: str  # "varying", "position", "face" (a float's sign), "face_bits" or "pixel" (its place, as integers).
    semantic: int = 0
    interpolation: str = "perspective"  # Or "linear" or "flat".
    lane: int = 0  # Of a face.


@dataclass
class Row:
    words: dict[str, int]
    name: str = ""


@dataclass
class Header:
    stage: str
    words: dict[str, list[int]]
    tables: dict[str, list[Row]]
    lines: dict[Key, int] = field(default_factory=dict, compare=False)  # Where a source gave each key.

    @classmethod
    def blank(cls, stage: str) -> "Header":
        schema = SCHEMAS[stage]
        words = {name: [0] * register.length for name, register in schema.registers.items()}
        return cls(stage, words, {name: [] for name in schema.tables})

    @property
    def schema(self) -> Schema:
        return SCHEMAS[self.stage]

    @property
    def resources(self) -> str:
        return f"SQ_PGM_RESOURCES_{self.stage.upper()}"

    @property
    def uses_constant_file(self) -> bool:
        return self.get("MODE") == MODES.index("UniformRegister")

    def field_of(self, part: str, member: str) -> Field:
        return (
            TABLES[part].columns[member] if part in TABLES else self.schema.registers[part].fields.get(member, Field())
        )

    def get(self, part: str, member: str = "", at: int = 0) -> int:
        if part in TABLES:
            return self.tables[part][at].words[member]
        bits = self.field_of(part, member)
        return self.words[part][at] >> bits.low & bits.most

    def set(self, part: str, member: str, value: int, at: int = 0) -> None:
        if part in TABLES:
            self.row(part, at).words[member] = value
        else:
            bits = self.field_of(part, member)
            self.words[part][at] = self.words[part][at] & ~(bits.most << bits.low) | (value & bits.most) << bits.low

    def row(self, table: str, at: int) -> Row:
        """Adds it, and any before it, with latte-assembler's defaults."""
        rows, vec4 = self.tables[table], VARIABLE_TYPES.index("vec4")
        for n in range(len(rows), at + 1):
            defaults = {
                "UNIFORM_BLOCKS": {"OFFSET": n + 1, "SIZE": 16},
                "UNIFORM_VARS": {"TYPE": vec4, "COUNT": 1, "BLOCK": NO_BLOCK},
                "LOOP_VARS": {"OFFSET": n},
                "SAMPLER_VARS": {"TYPE": SAMPLER_TYPES.index("sampler2D"), "LOCATION": n},
                "ATTRIB_VARS": {"TYPE": vec4, "LOCATION": n},
            }
            rows.append(Row(dict.fromkeys(TABLES[table].columns, 0) | defaults.get(table, {})))
        return rows[at]

    def add_row(self, table: str, name: str, **words: int) -> None:
        row = self.row(table, len(self.tables[table]))
        row.name, row.words = name, row.words | words

    def attribute_registers(self) -> dict[int, int]:
        """The GPR that the fetch shader fills for each location."""
        count = min(self.get("NUM_SQ_VTX_SEMANTIC"), len(self.words["SQ_VTX_SEMANTIC"]))
        return {self.get("SQ_VTX_SEMANTIC", "SEMANTIC_ID", n): n + 1 for n in reversed(range(count))}

    def output_semantics(self) -> dict[int, int]:
        """The semantic of each parameter that a vertex shader hands on."""
        count = min(self.get("SPI_VS_OUT_CONFIG", "VS_EXPORT_COUNT") + 1, 4 * self.get("NUM_SPI_VS_OUT_ID"))
        found = {n: self.get("SPI_VS_OUT_ID", f"SEMANTIC_{n % 4}", n // 4) for n in range(count)}
        return {n: semantic for n, semantic in found.items() if semantic != UNUSED_SEMANTIC}

    def pixel_inputs(self) -> dict[int, PixelInput]:
        found, table = {}, "SPI_PS_INPUT_CNTL"
        for gpr in range(min(self.get("NUM_SPI_PS_INPUT_CNTL"), len(self.words[table]))):
            smooth = "linear" if self.get(table, "SEL_LINEAR", gpr) else "perspective"
            interpolation = "flat" if self.get(table, "FLAT_SHADE", gpr) else smooth
            found[gpr] = PixelInput("varying", self.get(table, "SEMANTIC", gpr), interpolation)
        first, second = "SPI_PS_IN_CONTROL_0", "SPI_PS_IN_CONTROL_1"
        if self.get(first, "POSITION_ENA"):
            found[self.get(first, "POSITION_ADDR")] = PixelInput("position")
        if self.get(second, "FIXED_PT_POSITION_ENA"):
            found[self.get(second, "FIXED_PT_POSITION_ADDR")] = PixelInput("pixel")
        if self.get(second, "FRONT_FACE_ENA"):
            kind = "face_bits" if self.get(second, "FRONT_FACE_ALL_BITS") else "face"
            found[self.get(second, "FRONT_FACE_ADDR")] = PixelInput(kind, lane=self.get(second, "FRONT_FACE_CHAN"))
        return found

    def render_targets(self) -> list[int]:
        """Those that the mask lets through. PIX0 goes to the first of them, PIX1 to the second, and so on."""
        return [n for n in range(RENDER_TARGETS) if self.get("CB_SHADER_MASK", f"OUTPUT{n}_ENABLE")]

    def symbols(self) -> list[Symbol]:
        return [symbol for symbol in self._symbols() if symbol.name]

    def _symbols(self) -> Iterator[Symbol]:
        for row in self.tables.get("ATTRIB_VARS", ()):
            if gpr := self.attribute_registers().get(row.words["LOCATION"]):
                yield Symbol(row.name, "attribute", _type(row, VARIABLE_TYPES), f"R{gpr}", 0, row.words["COUNT"] or 1)
        for row in self.tables["UNIFORM_BLOCKS"]:
            yield Symbol(row.name, "block", "", f"cb{row.words['OFFSET']}")
        for row in self.tables["UNIFORM_VARS"]:
            block, offset = row.words["BLOCK"], row.words["OFFSET"]
            if (buffer := self.buffer_of(block)) and offset < 4 * MOST_CONSTANT_ROWS:
                elements = min(row.words["COUNT"] or 1, MOST_CONSTANT_ROWS)
                yield Symbol(row.name, "uniform", _type(row, VARIABLE_TYPES), buffer, offset, elements)
        for row in self.tables["SAMPLER_VARS"]:
            yield Symbol(row.name, "sampler", _type(row, SAMPLER_TYPES), f"i{row.words['LOCATION']}")

    def buffer_of(self, block: int) -> str:
        blocks = self.tables["UNIFORM_BLOCKS"]
        if block < len(blocks):
            return f"cb{blocks[block].words['OFFSET']}"
        # Early assemblers left 0 here, in shaders that have no blocks at all.
        return CONSTANT_FILE if block == NO_BLOCK or (self.uses_constant_file and not blocks) else ""

    def constants(self) -> dict[str, bytes]:
        """The bindings to which the header gives values."""
        found = {"cb0": self._initial_values(), "loop": self._loop_constants()}
        return {name: data for name, data in found.items() if data}

    def _loop_constants(self) -> bytes:
        """A word has the count in 12 bits, the first index in the next 12, and the step, with a sign, in the last 8."""
        words = {row.words["OFFSET"]: row.words["VALUE"] for row in self.tables["LOOP_VARS"]}
        rows = (words.get(n, 0) for n in range(max((n + 1 for n in words if n < _LOOP_CONSTANTS), default=0)))
        return b"".join(struct.pack("<4i", x & 0xFFF, x >> 12 & 0xFFF, (x >> 24 ^ 0x80) - 0x80, 0) for x in rows)

    def _initial_values(self) -> bytes:
        rows = [row.words for row in self.tables["INITIAL_VALUES"] if row.words["OFFSET"] < 4 * MOST_CONSTANT_ROWS]
        data = bytearray(max((4 * row["OFFSET"] + 16 for row in rows), default=0))
        for row in rows:
            struct.pack_into("<4I", data, 4 * row["OFFSET"], *(row[f"VALUE[{n}]"] for n in range(4)))
        return bytes(data)


def _type(row: Row, names: tuple[str, ...]) -> str:
    return names[row.words["TYPE"]] if row.words["TYPE"] < len(names) else ""
