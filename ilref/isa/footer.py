"""The lines of a listing that are not instructions: what the chip must set aside, and what a launch needs to know.

AMD's own settings are `NAME = value` lines. The rest are comments that start with a dot, so other tools skip them.
"""

import re
from collections.abc import Iterator
from itertools import groupby

from ilref.errors import Diagnostic, Error
from ilref.ir.attributes import LANES, Input
from ilref.ir.interface import Image, Interface
from ilref.ir.memory import EXPORTS, Kind, Memory, memory_named
from ilref.isa.conventions import ANY_GROUPS
from ilref.isa.model import GPRS, Code
from ilref.isa.scanner import number, without_comment
from ilref.isa.usage import gprs_used, indexes_gprs, stack_needed

GPR_COUNT, STACK_SIZE, LDS_SIZE = "SQ_PGM_RESOURCES:NUM_GPRS", "SQ_PGM_RESOURCES:STACK_SIZE", "SQ_LDS_ALLOC:SIZE"
MAX_MEMORY_BYTES = 1 << 24
STAGES = {
    "PS": "ps",
    "VS": "vs",
    "CS": "cs",
    "IL_SHADER_PIXEL": "ps",
    "IL_SHADER_VERTEX": "vs",
    "IL_SHADER_COMPUTE": "cs",
}
_STAGE = re.compile(r"\s*;(PS|VS|CS);", re.IGNORECASE | re.ASCII)
_DIRECTIVE = re.compile(
    r"\s*;\s*\.(bindings|group|max_group|most_groups|bytes|image|icb|entry|memory|flat|noperspective|v0_is_position)"
    r"(?:\s(.*))?$",
    re.I | re.A,
)
# AMD's full dumps have these headings among their settings.
_HEADING = re.compile(r"\s*(Input Semantic Mappings|No input mappings)\s*$", re.IGNORECASE)
_RENAMED = (
    Kind.GLOBAL,
    Kind.IMMEDIATE,
    Kind.PERSISTENT,
    Kind.UAV,
    Kind.RESOURCE,
    Kind.CONSTANTS,
    Kind.COUNTER,
    Kind.OUTPUT,
)
_BUFFER = re.compile(r"\s*;\s*\.buffer\s+(\w+)\s+(\w+)\s+(\w+)", re.IGNORECASE | re.ASCII)
_ENTRY = re.compile(r"r(\d+)\.([xyzw]+)=(\w+)\.([xyzw]+)")


def lds_size(code: Code) -> int:
    return code.interface.sizes.get("lds", 0) if code.interface else code.lds_bytes


def footer(code: Code) -> Iterator[str]:
    if code.gprs is not None or not indexes_gprs(code):
        yield f"{GPR_COUNT} = {gprs_used(code) if code.gprs is None else code.gprs}"
    yield f"{STACK_SIZE} = {stack_needed(code) if code.stack_size is None else code.stack_size}"
    interface = code.interface
    if size := lds_size(code):
        yield f"{LDS_SIZE} = {-(-size // 4):#x}"
    yield f"; .target {code.chip.name}"
    yield from (f"; .buffer {number} {memory} {stride}" for number, (memory, stride) in code.buffers.items())
    if interface:
        yield from (f"; .{directive}".rstrip() for directive in _directives(code, interface))


def _directives(code: Code, interface: Interface) -> Iterator[str]:
    yield f"bindings {' '.join(sorted(interface.names))}"
    if interface.group_size:
        yield f"group {' '.join(map(str, interface.group_size))}"
    if interface.max_group_size:
        yield f"max_group {interface.max_group_size}"
    if interface.most_groups and interface.most_groups < ANY_GROUPS:
        yield f"most_groups {interface.most_groups}"
    if interface.sizes:
        yield f"bytes {' '.join(f'{name}={size}' for name, size in interface.sizes.items())}"
    for name, image in interface.images.items():
        more = " unnorm" * image.unnorm + (f" {image.stride}" if image.stride else "")
        yield f"image {name} {image.type or 'any'} {image.format}{more}"
    for start in range(0, len(interface.immediate_constants), 4):
        yield f"icb {' '.join(f'{word:#010x}' for word in interface.immediate_constants[start : start + 4])}"
    if interface.v0_is_position:
        yield "v0_is_position"
    if interface.flat:
        yield f"flat {' '.join(sorted(interface.flat))}"
    if interface.noperspective:
        yield f"noperspective {' '.join(sorted(interface.noperspective))}"
    if code.memories:
        yield f"memory {' '.join(f'{hardware}={own}' for hardware, own in code.memories.items())}"
    if code.entry is not None:
        yield f"entry {' '.join(_entries(code.entry))}"


def _entries(entry: dict[tuple[int, int], Input]) -> Iterator[str]:
    for (gpr, name), group in groupby(sorted(entry.items()), lambda item: (item[0][0], item[1].name)):
        lanes = [(LANES[chan], LANES[source.lane]) for (_, chan), source in group]
        yield f"R{gpr}.{''.join(to for to, _ in lanes)}={name}.{''.join(source for _, source in lanes)}"


def read_settings(lines: list[str], code: Code) -> list[str]:
    """Puts the settings into `code`, and returns the lines with nothing left but their instructions."""
    interface = Interface("", code.chip.wavefront)
    constants: list[int] = []
    instructions = []
    for n, line in enumerate(lines, 1):
        text = without_comment(line)
        try:
            if "=" in text:
                name, _, value = (part.strip().upper() for part in text.partition("="))
                _read_setting(name, value, code)
            elif stage := _STAGE.match(line):
                code.stage = STAGES[stage[1].upper()]
            elif buffer := _BUFFER.match(line):
                if (memory := _own_memory(buffer[2].lower())).kind in EXPORTS:
                    raise ValueError(line)
                code.buffers[_bounded(buffer[1], 0, 255)] = memory, _bounded(buffer[3], 0, 2047)
            elif directive := _DIRECTIVE.match(line):
                words = without_comment(directive[2] or "").lower().split()
                _read_directive(directive[1].lower(), words, code, interface, constants)
        except ValueError:
            advice = "compare it with the same line in a listing from `ilref compile`"
            raise Error(Diagnostic("error", "bad-listing", "this setting cannot be read", n, 0, line, advice)) from None
        instructions.append("" if "=" in text or _HEADING.match(text) else text)
    interface.immediate_constants = tuple(constants)
    return instructions


def _bounded(text: str, least: int, most: int) -> int:
    if not least <= (value := number(text)) <= most:
        raise ValueError(text)
    return value


def _own_memory(name: str) -> Memory:
    memory = memory_named(name)
    if memory.kind not in _RENAMED:
        raise ValueError(name)
    return memory


def _read_setting(name: str, value: str, code: Code) -> None:
    if name == GPR_COUNT:
        code.gprs = _bounded(value, 0, GPRS)
    elif name == STACK_SIZE:
        code.stack_size = _bounded(value, 0, MAX_MEMORY_BYTES)
    elif name == LDS_SIZE:
        code.lds_bytes = 4 * _bounded(value, 0, MAX_MEMORY_BYTES // 4)
    elif name == "SHADERTYPE":
        code.stage = STAGES.get(value, code.stage)
    elif not re.fullmatch(r"[A-Z][\w:.\[\] ]*", name):
        raise ValueError(name)


def _read_directive(name: str, words: list[str], code: Code, interface: Interface, constants: list[int]) -> None:
    code.interface = interface
    if name == "bindings":
        interface.names.update(words)
    elif name == "flat":
        interface.flat.update(words)
    elif name == "noperspective":
        interface.noperspective.update(words)
    elif name == "group":
        x, y, z = (_bounded(word, 1, 1024) for word in [*words, "1", "1"][: max(3, len(words))])
        interface.group_size = (x, y, z)
    elif name == "max_group":
        (interface.max_group_size,) = (_bounded(word, 1, 1024) for word in words)
    elif name == "most_groups":
        (interface.most_groups,) = (_bounded(word, 1, ANY_GROUPS) for word in words)
    elif name == "bytes":
        interface.sizes |= {key: _bounded(size, 0, MAX_MEMORY_BYTES) for key, size in (w.split("=") for w in words)}
    elif name == "image":
        image, kind, data_format, *more = words
        stride = next((_bounded(word, 1, MAX_MEMORY_BYTES) for word in more if word != "unnorm"), 0)
        interface.images[image] = Image("" if kind == "any" else kind, "unnorm" in more, data_format, stride)
    elif name == "icb":
        constants += (_bounded(word, 0, 0xFFFFFFFF) for word in words)
    elif name == "v0_is_position":
        interface.v0_is_position = True
    elif name == "memory":
        pairs = (word.split("=") for word in words)
        code.memories |= {memory_named(hardware): _own_memory(own) for hardware, own in pairs}
        if any((hardware.kind in EXPORTS) != (own.kind in EXPORTS) for hardware, own in code.memories.items()):
            raise ValueError(name)
        interface.position_output = str(code.memories.get(Memory(Kind.POSITION), ""))
    else:
        code.entry = {} if code.entry is None else code.entry
        code.entry.update(pair for word in words for pair in _read_entry(word))


def _read_entry(word: str) -> Iterator[tuple[tuple[int, int], Input]]:
    match = _ENTRY.fullmatch(word)
    if not match:
        raise ValueError(word)
    for chan, lane in zip(match[2], match[4], strict=True):
        yield (_bounded(match[1], 0, GPRS - 1), LANES.index(chan)), Input(match[3], LANES.index(lane))
