"""Finds where a header contradicts its code."""

from collections.abc import Iterator

from ilref.containers.gx2.header import RENDER_TARGETS, Header, Key
from ilref.containers.gx2.usage import Usage
from ilref.errors import Diagnostic
from ilref.isa.model import Code

Finding = tuple[Key, str, object]  # The key at fault, what is wrong, and the value that would be right if one would.


def contradictions(header: Header, code: Code) -> list[Diagnostic]:
    usage = Usage(code)
    findings = [*_common(header, usage), *(_vertex if header.stage == "vs" else _pixel)(header, usage)]
    return [
        Diagnostic(
            "warning", "header-mismatch", message, header.lines.get(key, 0), suggestion=_advice(header, key, value)
        )
        for key, message, value in findings
    ]


def _advice(header: Header, key: Key, value: object) -> str:
    index = f"[{key.at}]" if len(header.words.get(key.part, ())) > 1 else ""
    return "" if value is None else f"write `; ${key.part}{index}{'.' * bool(key.member)}{key.member} = {value}`"


def _common(header: Header, usage: Usage) -> Iterator[Finding]:
    filled = header.get("NUM_SQ_VTX_SEMANTIC") + 1 if header.stage == "vs" else header.get("NUM_SPI_PS_INPUT_CNTL")
    for member, needed in ("NUM_GPRS", max(usage.gprs, filled)), ("STACK_SIZE", usage.stack):
        if (given := header.get(header.resources, member)) < needed:
            yield Key(header.resources, member), f"{member} is {given}, but the shader needs {needed}", needed
    uses_file = header.uses_constant_file
    if uses_file and usage.block_rows:
        yield Key("MODE"), "the mode is UniformRegister, but the code reads a uniform block", '"UniformBlock"'
    if not uses_file and usage.file_rows:
        yield Key("MODE"), "the code reads the constant file, which needs the mode UniformRegister", '"UniformRegister"'
    for at, row in enumerate(header.tables["UNIFORM_VARS"]):
        if not header.buffer_of(row.words["BLOCK"]):
            message = f"uniform {row.name!r} is in UNIFORM_BLOCKS[{row.words['BLOCK']}], which the header lacks"
            yield Key("UNIFORM_VARS", "BLOCK", at), message, None


def _is_written(usage: Usage, parameter: int) -> bool:
    """AMD's compiler masks every lane of the parameter that it exports only because one is required."""
    return bool(usage.exports[f"param{parameter}"].lanes.strip("_"))


def _vertex(header: Header, usage: Usage) -> Iterator[Finding]:
    parameters, count = usage.exported("param"), header.get("SPI_VS_OUT_CONFIG", "VS_EXPORT_COUNT")
    if (last := max(parameters, default=0)) != count:
        message = f"VS_EXPORT_COUNT is {count}, but the last parameter that the code exports is PARAM{last}"
        yield Key("SPI_VS_OUT_CONFIG", "VS_EXPORT_COUNT"), message, last
    elif header.get("NUM_SPI_VS_OUT_ID") <= last // 4 and any(_is_written(usage, n) for n in parameters):
        yield Key("NUM_SPI_VS_OUT_ID"), f"NUM_SPI_VS_OUT_ID does not reach PARAM{last}", last // 4 + 1
    elif header.output_semantics() or len(parameters) > 1:  # A lone parameter may be the dummy that is required.
        for n in sorted(set(parameters) - header.output_semantics().keys()):
            message = f"PARAM{n} has no semantic, so no pixel shader can read it"
            yield Key("SPI_VS_OUT_ID", f"SEMANTIC_{n % 4}", n // 4), message, n
    registers = header.attribute_registers()
    for at, row in enumerate(header.tables["ATTRIB_VARS"]):
        if row.words["LOCATION"] not in registers:
            message = f"no SQ_VTX_SEMANTIC has the location of attribute {row.name!r}"
            yield Key("ATTRIB_VARS", "LOCATION", at), message, None
    if registers and not usage.calls_fetch_shader and not usage.fetches("") and usage.inputs - {0}:
        yield Key("ATTRIB_VARS", "NAME"), "the header has attributes, but the code does not start with CALL_FS", None
    yield from _unfilled(usage, {0, *registers.values()}, Key("NUM_SQ_VTX_SEMANTIC"), "attribute")


def _pixel(header: Header, usage: Usage) -> Iterator[Finding]:
    count = header.get("NUM_SPI_PS_INPUT_CNTL")
    if (interpolated := header.get("SPI_PS_IN_CONTROL_0", "NUM_INTERP")) != count:
        message = f"NUM_INTERP is {interpolated}, but NUM_SPI_PS_INPUT_CNTL is {count}"
        yield Key("SPI_PS_IN_CONTROL_0", "NUM_INTERP"), message, count
    yield from _unfilled(usage, set(header.pixel_inputs()), Key("NUM_SPI_PS_INPUT_CNTL"), "input")
    colours, has_depth = [n for n in usage.exported("o") if n < RENDER_TARGETS], "depth" in usage.exports
    if header.get("SQ_PGM_EXPORTS_PS", "EXPORT_MODE") != (mode := len(colours) << 1 | has_depth):
        message = f"EXPORT_MODE does not match the {len(usage.exports)} exports of the code"
        yield Key("SQ_PGM_EXPORTS_PS", "EXPORT_MODE"), message, mode
    targets = header.render_targets()
    for n in colours:
        if n >= len(targets):
            spare = next(target for target in range(RENDER_TARGETS) if target not in targets)
            message = f"the code exports PIX{n}, which needs {n + 1} outputs in the mask, and it has {len(targets)}"
            yield Key("CB_SHADER_MASK", f"OUTPUT{spare}_ENABLE"), message, 15
        elif header.get(*(key := Key("CB_SHADER_MASK", f"OUTPUT{targets[n]}_ENABLE"))) == 1:
            yield key, f"the code exports PIX{n}, but the mask lets only its x through", 15
    for member, is_used, what in (
        ("KILL_ENABLE", usage.kills, "kills pixels"),
        ("Z_EXPORT_ENABLE", has_depth, "exports depth"),
    ):
        if is_used and not header.get("DB_SHADER_CONTROL", member):
            yield Key("DB_SHADER_CONTROL", member), f"the code {what}, but {member} is off", "true"


def _unfilled(usage: Usage, filled: set[int], key: Key, what: str) -> Iterator[Finding]:
    for gpr in sorted(usage.never_written() - filled):
        yield key, f"the code reads R{gpr}, but never writes it, and the header puts no {what} there", None


def unlinked(vertex: Header, pixel: Header, pixel_code: Code) -> Iterator[str]:
    """What a pixel shader reads and a vertex shader does not hand on."""
    offered, read = set(vertex.output_semantics().values()), Usage(pixel_code).inputs
    for gpr, source in pixel.pixel_inputs().items():
        if source.kind == "varying" and gpr in read and source.semantic not in offered:
            yield f"the pixel shader reads semantic {source.semantic} in R{gpr}, but the vertex shader exports " + (
                f"only {', '.join(map(str, sorted(offered)))}" if offered else "none"
            )
