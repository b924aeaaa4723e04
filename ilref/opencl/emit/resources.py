"""What a kernel asks of its launch: arguments, buffers, tables, images and LDS, as AMD's runtime provides them."""

from __future__ import annotations

from dataclasses import dataclass, field

from ilref.opencl import limits, tree
from ilref.opencl.emit.code import Area, Origin
from ilref.opencl.tokens import Fault, Token
from ilref.opencl.types import CONSTANT, GLOBAL, LOCAL, NULL, PRIVATE, SPACES, Type, round_up
from ilref.spec.chips import Chip

ARGUMENT_SAMPLER = 1 << 16  # With the sampler's number, stands for one that the host supplies.
TAG_SHIFT = 16
LARGEST_GROUP = 1024
_MOST_BYTES_LAID_OUT = 1 << 14


@dataclass
class Plan:
    """What an attempt found out about pointers, for the next one. At first each points into an area of its own."""

    heap: bool = False  # All buffers are one UAV.
    offsets: bool = False  # A buffer's address is read from `cb1`, and so can be null.
    null_constants: bool = False  # So can a `__constant` argument.
    tagged: bool = False  # A pointer to constants holds its buffer's number.
    shared: set[tree.Variable] = field(default_factory=set)  # These lie in one private array.


@dataclass(eq=False)
class Image:
    parameter: tree.Variable
    number: int
    slot: int
    format: str = ""


class Resources:
    def __init__(self, kernel: tree.Function, chip: Chip, plan: Plan) -> None:
        self.kernel, self.chip, self.plan = kernel, chip, plan
        self.table, self.table_words = Area("icb"), list[int]()
        self.arguments = Area("cb1")
        self.areas: dict[str, list[Area]] = {space: [] for space in SPACES} | {CONSTANT: [self.table]}
        self.variables: dict[Area, tree.Variable] = {}
        self.escaped = {space: Origin() for space in SPACES}  # Pointers that went into memory or became integers.
        self.compared: list[tuple[str, Origin]] = []
        self.images: list[Image] = []
        self.sampler_slots: list[int] = []
        self.samplers: dict[int, int] = {}  # Numbers, by value.
        self.local_bytes, self.local_arguments, self.uses_lds = 0, False, False
        self.most_local_bytes = min(1024 * chip.lds_kib, 1 << 15)  # On GCN, one group gets only half.
        self._rows: list[tuple[str, Area | None]] = []
        self._shared = Area(kept=True)
        self.areas[PRIVATE].append(self._shared)
        written = [each for each in kernel.parameters if each.writable_image and each.type.kind == "image"]
        buffers = sum(each.type.space == GLOBAL for each in kernel.parameters)
        self._first_buffer = len(written)
        plan.heap |= buffers + len(written) > (1 if chip.family == "r700" else limits.UAVS)
        if len(written) > 8:
            raise Fault(written[8].at, "c-restriction", "a kernel can write at most 8 images")

    def slot(self, size: int) -> int:
        offset, self.arguments.size = self.arguments.size, self.arguments.size + round_up(size, 16)
        if self.arguments.size > limits.CONSTANT_BYTES:
            raise Fault(self.kernel.at, "too-large", f"the arguments take more than {limits.CONSTANT_BYTES:,} bytes")
        return offset

    def value(self, name: str, kind: Type) -> int:
        offset = self.slot(max(kind.size or 1, 4 * kind.width if kind.width > 4 else 0))
        count = kind.size if kind.is_aggregate else kind.width
        self._rows.append((f";value:{name}:{_type_word(kind)}:{count}:1:{offset}", None))
        self._note_layout(name, kind)
        return offset

    def pointer(self, name: str, kind: Type, at: Token) -> tuple[int, Area | None]:
        offset, areas, area = self.slot(4), self.areas[kind.space], None
        if kind.space == LOCAL:
            self.local_arguments, where = True, "hl:1"
        elif kind.space == CONSTANT:
            if len(areas) > limits.CONSTANT_ARGUMENTS:
                raise Fault(
                    at, "c-restriction", f"a kernel takes at most {limits.CONSTANT_ARGUMENTS} __constant pointers"
                )
            areas.append(area := Area(f"cb{len(areas) + 1}"))
            where = f"hc:{area.name[2:]}"
        else:
            areas.append(area := Area(str(self._first_buffer + (0 if self.plan.heap else len(areas)))))
            where = f"uav:{area.name}"
        self._rows.append(
            (f";pointer:{name}:{_type_word(kind.element)}:1:1:{offset}:{where}:{kind.element.align}", area or Area())
        )
        if kind.element.width == 3:
            self._rows.append((f";triples:{name}", None))
        if kind.space != LOCAL:
            self._note_layout(name, kind.element)
        return offset, area

    def _note_layout(self, name: str, kind: Type) -> None:
        """So that a launch can tell whether the records it is given are this structure."""
        if kind.kind == "struct" and kind.size <= _MOST_BYTES_LAID_OUT and (runs := _runs(kind)):
            members = ":".join(f"{offset},{_type_word(scalar)},{count}" for offset, scalar, count in runs)
            self._rows.append((f";layout:{name}:{kind.size}:{members}", None))

    def image(self, name: str, parameter: tree.Variable) -> int:
        number = sum(each.parameter.writable_image == parameter.writable_image for each in self.images)
        self.images.append(image := Image(parameter, number, self.slot(32) // 16))
        access = "WO" if parameter.writable_image else "RO"
        self._rows.append((f";image:{name}:{parameter.type.count}D:{access}:{number}:1:{16 * image.slot}", None))
        return len(self.images) - 1

    def sampler_argument(self, name: str, at: Token) -> int:
        value = ARGUMENT_SAMPLER + len(self.sampler_slots)
        self.sampler_slots.append(self.slot(4) // 16)
        self.samplers[value] = self._next_sampler(at)
        self._rows.append((f";value:{name}:i32:1:1:{16 * self.sampler_slots[-1]}", None))
        self._rows.append((f";sampler:{name}:{self.samplers[value]}:0:0", None))
        return value

    def sampler(self, value: int, at: Token) -> int:
        if value not in self.samplers:
            if value & ~0x3F or value & 0xE > 8:
                raise Fault(at, "c-type", f"{value:#x} is not a sampler", "join the CLK_ constants with `|`")
            self.samplers[value] = self._next_sampler(at)
            self._rows.append((f";sampler:unknown_{value}:{self.samplers[value]}:1:{value}", None))
        return self.samplers[value]

    def _next_sampler(self, at: Token) -> int:
        if len(self.samplers) == limits.SAMPLERS:
            raise Fault(at, "c-restriction", f"a kernel has at most {limits.SAMPLERS} samplers")
        return len(self.samplers)

    def allocate(self, variable: tree.Variable, kept: bool) -> tuple[Area | None, int]:
        """Gives the variable's area and address."""
        size, align = round_up(variable.type.size, 4), max(variable.type.align, variable.align, 4)
        area: Area | None = None
        if variable.space == LOCAL:
            address = round_up(self.local_bytes, align)
            end = self.local_bytes = address + size
            most = self.most_local_bytes
        else:
            if variable.space == CONSTANT:
                area, most = self.table, limits.CONSTANT_BYTES
            elif variable in self.plan.shared:
                area, most = self._shared, limits.PRIVATE_BYTES
            else:
                area, most = Area(kept=kept), limits.PRIVATE_BYTES
                self.areas[PRIVATE].append(area)
                self.variables[area] = variable
            address = round_up(area.size, align)
            end = area.size = address + size
        if end > most:
            message = f"this brings {variable.space} memory to {end:,} bytes, and {self.chip.name} has {most:,}"
            raise Fault(variable.at, "too-large", message)
        return area, address

    def comments(self) -> list[str]:
        name, size = f"__OpenCL_{self.kernel.name}_kernel", self.kernel.group_size
        rows = [row + (":RW" if area.written else ":RO") if area else row for row, area in self._rows]
        rows[:0] = [f";cws:{size[0]}:{size[1]}:{size[2]}"] if size else []
        head = [f";ARGSTART:{name}", f";device:{self.chip.name}", f";memory:hwlocal:{self.local_bytes}"]
        head += [f";null:{NULL}"] * (self.plan.heap or self.plan.offsets or self.plan.null_constants)
        return [*head, *rows, f";ARGEND:{name}"]

    def declarations(self) -> list[str]:
        # R700 knows a group's size when it compiles.
        size = ", ".join(map(str, self.kernel.group_size or [self.chip.wavefront] * (self.chip.family == "r700")))
        lines = [f"dcl_num_thread_per_group {size}" if size else f"dcl_max_thread_per_group {LARGEST_GROUP}"]
        lines += ["dcl_cb cb0[3] ; the sizes of the launch"]
        lines += [f"dcl_cb cb1[{self.arguments.size // 16}] ; the arguments"] * bool(self.arguments.size)
        lines += [f"dcl_cb {area.name}[4096]" for area in self.areas[CONSTANT][1:] if area.used]
        if self.table.used:
            words = self.table_words + [0] * (-len(self.table_words) % 4 or 4 * (not self.table_words))
            lines.append(f"dcl_cb icb[{len(words) // 4}], {', '.join(f'0x{word:08x}' for word in words)}")
        for number, narrow in self.uavs().items():
            lines.append(f"dcl_{'arena' if narrow else 'raw'}_uav_id({number})")
        for image in filter(lambda each: each.format, self.images):
            shape = f"_id({image.number})_type({image.parameter.type.count}d)"
            formats = "".join(
                f"_fmt{lane}({image.format})" for lane in ("x" if image.parameter.writable_image else "xyzw")
            )
            lines.append(("dcl_uav" if image.parameter.writable_image else "dcl_resource") + shape + formats)
        if self.uses_lds:
            lines.append(f"dcl_lds_id(1) {self.most_local_bytes if self.local_arguments else self.local_bytes or 4}")
        for area in self.areas[PRIVATE]:
            if area.indexed:
                lines.append(
                    f"dcl_indexed_temp_array {area.name}[{-(-area.size // (16 if area.whole_elements else 4)) or 1}]"
                )
        return lines

    def uavs(self) -> dict[str, bool]:
        """For each UAV in use, whether it is an arena, which alone takes single bytes before Tahiti."""
        used = [area for area in self.areas[GLOBAL] if area.used]
        narrow = {area.name for area in used if area.narrow and self.chip.family != "gcn"}
        return {area.name: area.name in narrow for area in used}


def _runs(whole: Type) -> list[tuple[int, Type, int]]:
    """The offset, type and count of each row of like numbers. There are none if it holds a union or a pointer."""
    runs, pending = list[tuple[int, Type, int]](), [(0, whole)]
    while pending:
        offset, kind = pending.pop()
        if not kind.size:
            continue
        if kind.kind == "struct":
            pending += [(offset + each.offset, each.type) for each in reversed(kind.fields or [])]
        elif kind.kind == "array":
            pending += [(offset + k * kind.element.size, kind.element) for k in reversed(range(kind.count))]
        elif _type_word(kind) == "struct":
            return []
        elif runs and runs[-1][1] is kind.scalar and runs[-1][0] + runs[-1][2] * kind.scalar.size == offset:
            runs[-1] = runs[-1][0], kind.scalar, runs[-1][2] + kind.width
        else:
            runs.append((offset, kind.scalar, kind.width))
    return runs


def _type_word(kind: Type) -> str:
    scalar = kind.scalar
    if scalar.kind == "integer":
        return f"{'i' if scalar.signed else 'u'}{8 * scalar.size}"
    return scalar.name if scalar.kind in ("float", "half") else "u8" if scalar.kind == "bool" else "struct"
