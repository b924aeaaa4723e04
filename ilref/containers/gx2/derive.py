"""Works a whole header out from the code, for a shader that has none."""

from ilref.containers.gx2.defaults import complete, default_header
from ilref.containers.gx2.header import CONSTANT_FILE, NO_BLOCK, RENDER_TARGETS, Header
from ilref.containers.gx2.schema import MODES, SAMPLER_TYPES, UNUSED_SEMANTIC, VARIABLE_TYPES
from ilref.containers.gx2.usage import Usage
from ilref.errors import error
from ilref.ir.memory import Kind, Memory, kind_of
from ilref.ir.symbols import Symbol
from ilref.isa.model import Code

MOST_INPUTS = 32
_LONGEST_LOOP = 0x01000FFF  # 4,095 trips, counting from 0 in steps of 1.
_DEFAULT_0001 = 1
_SAMPLERS = {"1d": "sampler1D", "3d": "sampler3D", "cubemap": "samplerCube"}


def derived_header(stage: str, code: Code) -> Header:
    """Whatever has no name in `code.symbols` is called what a run binds it as."""
    header, usage = default_header(stage, code), Usage(code)
    if stray := next((c for c in usage.clauses if c.opcode.startswith(("MEM_SCRATCH", "MEM_EXPORT"))), None):
        raise error("bad-header", f"{stray.opcode} needs memory that no header can ask GX2 for", stray.line)
    if code.interface and (code.interface.immediate_constants or "cb15" in usage.block_rows):
        raise error("bad-header", "GX2 would not fill the immediate constant buffer, or say how large the launch is")
    inputs = _vertex(header, usage) if stage == "vs" else _pixel(header, usage)
    header.set(header.resources, "NUM_GPRS", max(code.gprs or 0, usage.gprs, inputs))
    header.set(header.resources, "STACK_SIZE", max(code.stack_size or 0, usage.stack, usage.calls_fetch_shader))
    _uniforms(header, usage)
    for resource in sorted(usage.fetches("i"), key=lambda name: int(name[1:])):
        image = code.interface.images.get(resource) if code.interface else None
        glsl_type = _SAMPLERS.get(image.type if image else "", "sampler2D")
        symbol = _symbol(code, Symbol(resource, "sampler", glsl_type, resource))
        header.add_row("SAMPLER_VARS", symbol.name, TYPE=SAMPLER_TYPES.index(symbol.type), LOCATION=int(resource[1:]))
    for constant in usage.loop_constants:
        header.add_row("LOOP_VARS", "", OFFSET=constant, VALUE=_LONGEST_LOOP)
    complete(header)
    return header


def _symbol(code: Code, unnamed: Symbol) -> Symbol:
    return next((s for s in code.symbols if (s.kind, s.binding) == (unnamed.kind, unnamed.binding)), unnamed)


def _held(usage: Usage, first: int) -> dict[int, str]:
    """The name of what each GPR holds at the start. Compiled code says; in a listing it is the register's own."""
    if usage.code.entry is not None:
        names = {gpr: source.name for (gpr, _), source in usage.code.entry.items() if gpr >= first}
        if max(names, default=0) >= MOST_INPUTS or "timer" in names.values():
            raise error("bad-header", f"a Wii U shader has up to {MOST_INPUTS} inputs, and no timer")
        return dict(sorted(names.items()))
    named = [int(s.binding[1:]) for s in usage.code.symbols if s.kind == "attribute" and s.binding.startswith("R")]
    last = max([gpr for gpr in (*usage.inputs, *named) if gpr < MOST_INPUTS], default=-1)
    return {gpr: f"R{gpr}" for gpr in range(first, last + 1)}


def _vertex(header: Header, usage: Usage) -> int:
    code, attributes = usage.code, _held(usage, 1) if usage.calls_fetch_shader else {}
    for gpr, name in attributes.items():
        symbol = _symbol(code, Symbol(name, "attribute", "vec4", name))
        location = int(name[1:]) if kind_of(name) is Kind.INTERPOLANT else gpr - 1
        header.add_row("ATTRIB_VARS", symbol.name, TYPE=VARIABLE_TYPES.index(symbol.type), LOCATION=location)
    parameters = usage.exported("param")
    if (count := max(parameters, default=0) + 1) > MOST_INPUTS:
        raise error("bad-header", f"the shader exports PARAM{count - 1}, and the last is PARAM{MOST_INPUTS - 1}")
    header.set("SPI_VS_OUT_CONFIG", "VS_EXPORT_COUNT", count - 1)
    header.set("NUM_SPI_VS_OUT_ID", "", -(-count // 4))
    for parameter in (Memory(Kind.PARAMETER, n) for n in parameters):
        if own := code.memories.get(parameter, None if code.interface else parameter):
            header.set("SPI_VS_OUT_ID", f"SEMANTIC_{parameter.number % 4}", own.number, parameter.number // 4)
    if "pos1" in usage.exports and usage.exports["pos1"].lanes[0] != "_":
        header.set("PA_CL_VS_OUT_CNTL", "USE_VTX_POINT_SIZE", 1)
    return len(attributes) + 1


def _pixel_input(header: Header, usage: Usage, gpr: int, name: str) -> None:
    interface, is_varying = usage.code.interface, kind_of(name) is Kind.INTERPOLANT
    semantic = int(name[1:]) if is_varying or (name == f"R{gpr}" and gpr in usage.inputs) else UNUSED_SEMANTIC
    header.set("SPI_PS_INPUT_CNTL", "SEMANTIC", semantic, gpr)
    header.set("SPI_PS_INPUT_CNTL", "DEFAULT_VAL", _DEFAULT_0001, gpr)
    if name == "position":
        header.set("SPI_PS_IN_CONTROL_0", "POSITION_ENA", 1)
        header.set("SPI_PS_IN_CONTROL_0", "POSITION_ADDR", gpr)
        header.set("SPI_INPUT_Z", "PROVIDE_Z_TO_SPI", 1)
    elif name == "face":
        header.set("SPI_PS_IN_CONTROL_1", "FRONT_FACE_ENA", 1)
        header.set("SPI_PS_IN_CONTROL_1", "FRONT_FACE_ADDR", gpr)
    elif interface and name in interface.flat:
        header.set("SPI_PS_INPUT_CNTL", "FLAT_SHADE", 1, gpr)
    elif interface and name in interface.noperspective:
        header.set("SPI_PS_INPUT_CNTL", "SEL_LINEAR", 1, gpr)
        header.set("SPI_PS_IN_CONTROL_0", "LINEAR_GRADIENT_ENA", 1)


def _pixel(header: Header, usage: Usage) -> int:
    held = _held(usage, 0)
    count = max(held, default=-1) + 1
    header.set("NUM_SPI_PS_INPUT_CNTL", "", count)
    for gpr in range(count):
        _pixel_input(header, usage, gpr, held.get(gpr, ""))
    colours, has_depth = [n for n in usage.exported("o") if n < RENDER_TARGETS], "depth" in usage.exports
    if skipped := set(range(len(colours))) - set(colours):
        message = f"the shader writes colour {colours[-1]} but not colour {min(skipped)}; the GPU counts them from 0"
        raise error("bad-header", message, suggestion="number the colours without gaps")
    header.words["CB_SHADER_MASK"] = [sum(0b1111 << 4 * n for n in colours)]
    header.words["CB_SHADER_CONTROL"] = [sum(1 << n for n in colours)]
    header.set("SQ_PGM_EXPORTS_PS", "EXPORT_MODE", len(colours) << 1 | has_depth)
    header.set("DB_SHADER_CONTROL", "Z_EXPORT_ENABLE", has_depth)
    header.set("DB_SHADER_CONTROL", "KILL_ENABLE", usage.kills)
    return count


def _uniforms(header: Header, usage: Usage) -> None:
    uniforms = [symbol for symbol in usage.code.symbols if symbol.kind == "uniform"]
    if usage.block_rows and usage.file_rows:
        message = "the shader reads both the constant file and uniform blocks, and the GPU gives it only one of them"
        raise error("bad-header", message)
    if usage.block_rows:
        header.set("MODE", "", MODES.index("UniformBlock"))
    for index, (buffer, rows) in enumerate(usage.block_rows.items()):
        members = [symbol for symbol in uniforms if symbol.binding == buffer]
        rows = max([rows, *(symbol.offset // 4 + symbol.rows for symbol in members)])
        header.add_row("UNIFORM_BLOCKS", buffer, OFFSET=int(buffer[2:]), SIZE=16 * rows)
        _add_uniforms(header, members, index)
    if not usage.block_rows:
        members = [symbol for symbol in uniforms if symbol.binding == CONSTANT_FILE]
        named = {symbol.offset // 4 + row for symbol in members for row in range(symbol.rows)}
        rest = [Symbol(f"C{row}", "uniform", "vec4", CONSTANT_FILE, 4 * row) for row in usage.file_rows]
        _add_uniforms(header, members + [symbol for symbol in rest if symbol.offset // 4 not in named], NO_BLOCK)


def _add_uniforms(header: Header, symbols: list[Symbol], block: int) -> None:
    for symbol in symbols:
        glsl_type = VARIABLE_TYPES.index(symbol.type)
        header.add_row(
            "UNIFORM_VARS", symbol.name, TYPE=glsl_type, COUNT=symbol.elements, OFFSET=symbol.offset, BLOCK=block
        )
