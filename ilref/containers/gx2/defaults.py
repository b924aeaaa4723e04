"""What latte-assembler puts in a header where the source says nothing."""

from collections.abc import Iterator

from ilref.containers.gx2.header import Header, Key
from ilref.containers.gx2.schema import MODES, UNUSED_SEMANTIC, WORD
from ilref.isa.model import Code
from ilref.isa.walk import operands_of, walk

_FIRST_UNCOUNTED_GPR = 120
_MISCELLANY = ("POINT_SIZE", "EDGE_FLAG", "RENDER_TARGET_INDX", "VIEWPORT_INDX", "KILL_FLAG", "GS_CUT_FLAG")


def default_header(stage: str, code: Code) -> Header:
    operands = list(operands_of(walk(code)))
    gprs = [operand.register or 0 for operand in operands]
    header = Header.blank(stage)
    header.set(header.resources, "NUM_GPRS", 1 + max((n for n in gprs if n < _FIRST_UNCOUNTED_GPR), default=0))
    if any(operand.cached for operand in operands):
        header.set("MODE", "", MODES.index("UniformBlock"))
    if stage == "vs":
        header.set(header.resources, "STACK_SIZE", 1)
        header.words["SPI_VS_OUT_ID"] = [WORD] * len(header.words["SPI_VS_OUT_ID"])
        header.set("VGT_VERTEX_REUSE_BLOCK_CNTL", "VTX_REUSE_DEPTH", 14)
        header.set("VGT_HOS_REUSE_DEPTH", "REUSE_DEPTH", 16)
    else:
        header.set("SQ_PGM_EXPORTS_PS", "EXPORT_MODE", 2)
        header.set("SPI_PS_IN_CONTROL_0", "BARYC_SAMPLE_CNTL", 1)
        header.set("SPI_PS_IN_CONTROL_0", "PERSP_GRADIENT_ENA", 1)
        header.set("CB_SHADER_MASK", "OUTPUT0_ENABLE", 0b1111)
        header.set("CB_SHADER_CONTROL", "RT0_ENABLE", 1)
        header.set("DB_SHADER_CONTROL", "Z_ORDER", 1)
    return header


def complete(header: Header) -> None:
    """Sets the fields that follow from others, except where the source gave them."""
    for key, value in _implied_for_vertices(header) if header.stage == "vs" else _implied_for_pixels(header):
        if key not in header.lines and key._replace(member="") not in header.lines:
            header.set(key.part, key.member, value, key.at)


def _implied_for_pixels(header: Header) -> Iterator[tuple[Key, int]]:
    yield Key("SPI_PS_IN_CONTROL_0", "NUM_INTERP"), header.get("NUM_SPI_PS_INPUT_CNTL")


def _implied_for_vertices(header: Header) -> Iterator[tuple[Key, int]]:
    attributes, slots = header.tables["ATTRIB_VARS"], len(header.words["SQ_VTX_SEMANTIC"])
    yield Key("NUM_SQ_VTX_SEMANTIC"), len(attributes)
    count = min(header.get("NUM_SQ_VTX_SEMANTIC"), slots)
    if Key("NUM_SQ_VTX_SEMANTIC") not in header.lines:
        yield from ((Key("SQ_VTX_SEMANTIC", "SEMANTIC_ID", n), a.words["LOCATION"]) for n, a in enumerate(attributes))
    yield from ((Key("SQ_VTX_SEMANTIC", "SEMANTIC_ID", n), UNUSED_SEMANTIC) for n in range(count, slots))
    yield Key("SQ_VTX_SEMANTIC_CLEAR"), WORD << count & WORD

    control = "PA_CL_VS_OUT_CNTL"
    if any(header.get(control, f"USE_VTX_{name}") for name in _MISCELLANY):
        yield from ((Key(control, name), 1) for name in ("VS_OUT_MISC_VEC_ENA", "VS_OUT_MISC_SIDE_BUS_ENA"))
    for vector, kind in enumerate(("CLIP", "CULL")):
        if any(header.get(control, f"{kind}_DIST_ENA_{n}") for n in range(8)):
            yield Key(control, f"VS_OUT_CCDIST{vector}_VEC_ENA"), 1
