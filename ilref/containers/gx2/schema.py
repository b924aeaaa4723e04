"""What the header of a vertex or pixel shader holds, in the file's order. The names are latte-assembler's."""

from typing import NamedTuple

UNUSED_SEMANTIC = 0xFF
WORD = 0xFFFFFFFF


class Field(NamedTuple):
    low: int = 0
    width: int = 32
    values: tuple[str, ...] = ()  # The name of each value, if they have names.

    @property
    def most(self) -> int:
        return (1 << self.width) - 1


class Register(NamedTuple):
    fields: dict[str, Field]
    length: int = 1


def _register(text: str = "", length: int = 1) -> Register:
    """From names and their bits, high:low. A register with none is one number."""
    fields = {}
    for name, bits in (entry.split() for entry in text.split(", ") if entry):
        high, low = (int(bits.split(":")[end]) for end in (0, -1))
        fields[name] = Field(low, high - low + 1, _VALUES.get(name, ()))
    return Register(fields, length)


def _numbered(pattern: str, count: int, width: int = 1, low: int = 0) -> str:
    return ", ".join(f"{pattern.format(n)} {low + (n + 1) * width - 1}:{low + n * width}" for n in range(count))


_VALUES = {
    "BARYC_SAMPLE_CNTL": ("CENTROIDS_ONLY", "CENTERS_ONLY", "CENTROIDS_AND_CENTERS"),
    "Z_ORDER": ("LATE_Z", "EARLY_Z_THEN_LATE_Z", "RE_Z", "EARLY_Z_THEN_RE_Z"),
}
_RESOURCES = (
    "NUM_GPRS 7:0, STACK_SIZE 15:8, DX10_CLAMP 21, PRIME_CACHE_PGM_EN 22, PRIME_CACHE_ON_DRAW 23, "
    "FETCH_CACHE_LINES 26:24, UNCACHED_FIRST_INST 28, PRIME_CACHE_ENABLE 29, PRIME_CACHE_ON_CONST 30"
)
_VERTEX = {
    "SQ_PGM_RESOURCES_VS": _register(_RESOURCES),
    "VGT_PRIMITIVEID_EN": _register("PRIMITIVEID_EN 0"),
    "SPI_VS_OUT_CONFIG": _register(
        "VS_PER_COMPONENT 0, VS_EXPORT_COUNT 5:1, VS_EXPORTS_FOG 8, VS_OUT_FOG_VEC_ADDR 13:9"
    ),
    "NUM_SPI_VS_OUT_ID": _register(),
    "SPI_VS_OUT_ID": _register(_numbered("SEMANTIC_{}", 4, 8), 10),
    "PA_CL_VS_OUT_CNTL": _register(
        f"{_numbered('CLIP_DIST_ENA_{}', 8)}, {_numbered('CULL_DIST_ENA_{}', 8, low=8)}, USE_VTX_POINT_SIZE 16, "
        "USE_VTX_EDGE_FLAG 17, USE_VTX_RENDER_TARGET_INDX 18, USE_VTX_VIEWPORT_INDX 19, USE_VTX_KILL_FLAG 20, "
        "VS_OUT_MISC_VEC_ENA 21, VS_OUT_CCDIST0_VEC_ENA 22, VS_OUT_CCDIST1_VEC_ENA 23, VS_OUT_MISC_SIDE_BUS_ENA 24, "
        "USE_VTX_GS_CUT_FLAG 25"
    ),
    "SQ_VTX_SEMANTIC_CLEAR": _register(),
    "NUM_SQ_VTX_SEMANTIC": _register(),
    "SQ_VTX_SEMANTIC": _register("SEMANTIC_ID 7:0", 32),
    "VGT_STRMOUT_BUFFER_EN": _register(_numbered("BUFFER_{}_EN", 4)),
    "VGT_VERTEX_REUSE_BLOCK_CNTL": _register("VTX_REUSE_DEPTH 7:0"),
    "VGT_HOS_REUSE_DEPTH": _register("REUSE_DEPTH 7:0"),
}
_PIXEL = {
    "SQ_PGM_RESOURCES_PS": _register(f"{_RESOURCES}, CLAMP_CONSTS 31"),
    "SQ_PGM_EXPORTS_PS": _register("EXPORT_MODE 4:0"),
    "SPI_PS_IN_CONTROL_0": _register(
        "NUM_INTERP 5:0, POSITION_ENA 8, POSITION_CENTROID 9, POSITION_ADDR 14:10, PARAM_GEN 18:15, "
        "PARAM_GEN_ADDR 25:19, BARYC_SAMPLE_CNTL 27:26, PERSP_GRADIENT_ENA 28, LINEAR_GRADIENT_ENA 29, "
        "POSITION_SAMPLE 30, BARYC_AT_SAMPLE_ENA 31"
    ),
    "SPI_PS_IN_CONTROL_1": _register(
        "GEN_INDEX_PIX 0, GEN_INDEX_PIX_ADDR 7:1, FRONT_FACE_ENA 8, FRONT_FACE_CHAN 10:9, FRONT_FACE_ALL_BITS 11, "
        "FRONT_FACE_ADDR 16:12, FOG_ADDR 23:17, FIXED_PT_POSITION_ENA 24, FIXED_PT_POSITION_ADDR 29:25, POSITION_ULC 30"
    ),
    "NUM_SPI_PS_INPUT_CNTL": _register(),
    "SPI_PS_INPUT_CNTL": _register(
        "SEMANTIC 7:0, DEFAULT_VAL 9:8, FLAT_SHADE 10, SEL_CENTROID 11, SEL_LINEAR 12, CYL_WRAP 16:13, "
        "PT_SPRITE_TEX 17, SEL_SAMPLE 18",
        32,
    ),
    "CB_SHADER_MASK": _register(_numbered("OUTPUT{}_ENABLE", 8, 4)),
    "CB_SHADER_CONTROL": _register(_numbered("RT{}_ENABLE", 8)),
    "DB_SHADER_CONTROL": _register(
        "Z_EXPORT_ENABLE 0, STENCIL_REF_EXPORT_ENABLE 1, Z_ORDER 5:4, KILL_ENABLE 6, COVERAGE_TO_MASK_ENABLE 7, "
        "MASK_EXPORT_ENABLE 8, DUAL_EXPORT_ENABLE 9, EXEC_ON_HIER_FAIL 10, EXEC_ON_NOOP 11, ALPHA_TO_MASK_DISABLE 12"
    ),
    "SPI_INPUT_Z": _register("PROVIDE_Z_TO_SPI 0"),
}
_STREAM_OUT = {"RING_ITEM_SIZE": _register(), "HAS_STREAM_OUT": _register(), "STREAM_OUT_STRIDE": _register(length=4)}

MODES = ("UniformRegister", "UniformBlock", "GeometryShader", "ComputeShader")
_MODE = {"MODE": Register({"": Field(values=MODES)})}
_MATRICES = [f"mat{columns}x{rows}".replace(f"{rows}x{rows}", rows) for columns in "234" for rows in "234"]
VARIABLE_TYPES = (
    *("void", "bool", "int", "uint", "float", "double"),
    *(f"{prefix}vec{lanes}" for prefix in ("d", "", "b", "i", "u") for lanes in "234"),
    *(prefix + matrix for prefix in ("", "d") for matrix in _MATRICES),
)
SAMPLER_TYPES = ("sampler1D", "sampler2D", "", "sampler3D", "samplerCube")


class Table(NamedTuple):
    columns: dict[str, Field]  # One word each, after the name if there is one.
    most_rows: int
    is_named: bool = True


_ANY, _TYPE = Field(), Field(values=VARIABLE_TYPES)
TABLES = {
    "UNIFORM_BLOCKS": Table({"OFFSET": _ANY, "SIZE": _ANY}, 16),
    "UNIFORM_VARS": Table({"TYPE": _TYPE, "COUNT": _ANY, "OFFSET": _ANY, "BLOCK": _ANY}, 4096),
    "INITIAL_VALUES": Table(dict.fromkeys([*(f"VALUE[{n}]" for n in range(4)), "OFFSET"], _ANY), 4096, is_named=False),
    "LOOP_VARS": Table({"OFFSET": _ANY, "VALUE": _ANY}, 32, is_named=False),
    "SAMPLER_VARS": Table({"TYPE": Field(values=SAMPLER_TYPES), "LOCATION": _ANY}, 18),
    "ATTRIB_VARS": Table({"TYPE": _TYPE, "COUNT": _ANY, "LOCATION": _ANY}, 32),
}


class Schema(NamedTuple):
    """The program's size and address lie between `leading` and the mode, and the tables before `trailing`."""

    title: str
    leading: dict[str, Register]
    tables: tuple[str, ...]
    trailing: dict[str, Register]

    @property
    def registers(self) -> dict[str, Register]:
        return _MODE | self.leading | self.trailing


SCHEMAS = {
    "vs": Schema("vertex", _VERTEX, tuple(TABLES), _STREAM_OUT),
    "ps": Schema("pixel", _PIXEL, tuple(TABLES)[:-1], {}),
}
