"""Lifts the instructions of fetch clauses: textures, buffers, memory reads and the data shares."""

from collections.abc import Callable, Sequence

from ilref.ir import ops
from ilref.ir.attributes import Access, Fetch, Input, Variable
from ilref.ir.memory import GDS, GROUP_SIZE_ROW, LAUNCH_CONSTANTS, LDS, Kind, Memory
from ilref.ir.nodes import Operand
from ilref.ir.ops import word_types
from ilref.isa.attributes import DATA_FORMATS
from ilref.isa.conventions import ATOMIC_RETURNS, buffer_memory, buffer_stride
from ilref.isa.lift.registers import FLOAT_ONE, TRUE, Registers
from ilref.isa.lift.share import share_operation
from ilref.isa.lift.transfer import RETURNED, Place, memory_place
from ilref.isa.model import LANES, SEL_0, SEL_1, FetchOp
from ilref.isa.opcodes import opcodes
from ilref.spec.store import records

# The instructions that leave something for a later one, and the source of that one's record which it becomes.
_SET_STATE = {"SET_GRADIENTS_H": "horizontal", "SET_GRADIENTS_V": "vertical", "SET_TEXTURE_OFFSETS": "offsets"}
_INDEX_MODES = ("resource_index_mode", "sampler_index_mode", "buffer_index_mode", "uav_index_mode")
_NORM, _INT = 0, 1
_FFT_PERMUTE = 1
_IMAGES = (Kind.RESOURCE, Kind.UAV)
_EIGHTH = 0x3E000000


class Fetches:
    def __init__(self, builder: Registers) -> None:
        self.builder = builder
        # An LDS read does not say how the LDS is divided; the writes do.
        writes = [fetch for fetch in builder.code.fetches() if fetch.op == "LOCAL_DS_WRITE"]
        self.owner_stride = 4 * max([1, *(write["dst_stride"] for write in writes)])

    def lift(self, fetch: FetchOp) -> None:
        builder = self.builder
        builder.line = fetch.line
        for name in (*_INDEX_MODES, "endian_swap", "structured_read", "lds_req", "broadcast"):
            if fetch[name]:
                raise builder.unsupported(f"{fetch.op} with {name.upper()}")
        lifters: dict[str, Callable[[FetchOp], None]] = {
            "tex": self._texture,
            "gds": self._global_share,
            "VFETCH": self._buffer,
            "LOCAL_DS_WRITE": self._share_write,
            "LOCAL_DS_READ": self._share_read,
            **dict.fromkeys(("RD_SCRATCH", "RD_SCATTER", "RD_REDUC"), self._memory),
        }
        lifter = lifters.get(fetch.op) or lifters.get(opcodes(builder.family)[fetch.op].field)
        if lifter is None:
            raise builder.unsupported(fetch.op)
        lifter(fetch)

    def _sources(self, fetch: FetchOp, count: int) -> list[Operand]:
        selectors = fetch.swizzle("src_sel")[:count]
        return [self.builder.selected(fetch["src_gpr"], selector, fetch["src_rel"]) for selector in selectors]

    def _deliver(self, fetch: FetchOp, values: dict[int, Operand], step: int = 0) -> None:
        """Writes the destination. A component that `values` lacks is 0."""
        builder = self.builder
        index = builder.relative_index(fetch["dst_rel"])
        for lane, selector in enumerate(fetch.swizzle("dst_sel")):
            if selector <= SEL_1:
                value = FLOAT_ONE if selector == SEL_1 else values.get(selector, 0)
                builder.write(fetch["dst_gpr"] + step, lane, value, index)

    def _texture(self, fetch: FetchOp) -> None:
        builder, record = self.builder, records("isa")[fetch.op]
        args = self._sources(fetch, 4)
        if fetch.op in _SET_STATE:
            for lane, value in zip(LANES, args, strict=True):
                builder.assign(Variable(f"{_SET_STATE[fetch.op]}.{lane}"), value)
            return
        if "operation" not in record:
            raise builder.unsupported(fetch.op)
        for name, kind in list(record["sources"].items())[1:]:
            args += [builder.get(Variable(f"{name}.{lane}")) for lane in LANES[: len(word_types(kind))]]
        fixed = Fetch(
            None if fetch.op.startswith("GET_GRADIENTS") else self._memory_of(fetch["resource_id"], _IMAGES),
            fetch["sampler_id"],
            tuple(map(bool, fetch.swizzle("coord_type"))),
            tuple((fetch[f"offset_{lane}"] ^ 16) - 16 for lane in "xyz"),
            fetch["inst_mod"],
        )
        op = self._biased(fetch, args)
        self._deliver(fetch, dict(enumerate(builder.emit(ops.operation(op), args, fixed))))

    def _biased(self, fetch: FetchOp, args: list[Operand]) -> str:
        """Moves LOD_BIAS into the w coordinate, and gives the opcode that reads it there."""
        builder = self.builder
        if not fetch["lod_bias"]:
            return fetch.op
        if fetch.op not in ("SAMPLE", "SAMPLE_L", "SAMPLE_LB"):
            raise builder.unsupported(f"{fetch.op} with LOD_BIAS")
        eighths = builder.compute("INT_TO_FLT", ((fetch["lod_bias"] ^ 64) - 64) & TRUE)
        args[3] = builder.compute("MULADD", eighths, _EIGHTH, 0 if fetch.op == "SAMPLE" else args[3])
        return "SAMPLE_LB" if fetch.op == "SAMPLE" else fetch.op

    def _memory_of(self, number: int, kinds: Sequence[Kind] = tuple(Kind)) -> Memory:
        memory = buffer_memory(number)
        if memory is None or memory.kind not in kinds:
            raise self.builder.unsupported(f"a fetch from resource {number}, which stands for no binding")
        return self.builder.memory(memory)

    def _buffer(self, fetch: FetchOp) -> None:
        builder = self.builder
        if fetch["buffer_id"] in ATOMIC_RETURNS:
            self._deliver(fetch, {0: builder.get(RETURNED)})
            return
        memory = self._memory_of(fetch["buffer_id"])
        place = Place(self._sources(fetch, 1)[0], Access(memory, buffer_stride(memory), fetch["offset"]))
        self._deliver(fetch, self._formatted(fetch, place))

    def _memory(self, fetch: FetchOp) -> None:
        index = self._sources(fetch, 1)[0] if fetch["indexed"] else None
        for step in range(fetch["burst_count"] + 1):
            self._deliver(fetch, self._formatted(fetch, memory_place(self.builder, fetch, index, step)), step)

    def _formatted(self, fetch: FetchOp, place: Place) -> dict[int, Operand]:
        """Loads the components that the destination wants. Without a format they are four plain words."""
        plain = fetch["use_const_fields"] or not fetch["data_format"]
        name = "32_32_32_32" if plain else DATA_FORMATS.get(fetch["data_format"])
        if name is None:
            raise self.builder.unsupported(f"DATA_FORMAT({fetch['data_format']})")
        widths = name.removesuffix("_FLOAT").split("_")
        wanted = tuple(
            sorted({selector for selector in fetch.swizzle("dst_sel") if selector < min(SEL_0, len(widths))})
        )
        access = place.access._replace(components=wanted, size=int(widths[0]) // 8)
        values: Sequence[Operand] = self.builder.load(place.at, access) if wanted else ()
        if access.size < 4:
            values = [self._widened(fetch, value, 8 * access.size, name.endswith("FLOAT")) for value in values]
        return dict(zip(wanted, values, strict=True))

    def _widened(self, fetch: FetchOp, value: Operand, bits: int, is_float: bool) -> Operand:
        builder, signed = self.builder, fetch["format_comp"]
        if is_float:
            return builder.compute("FLT16_TO_FLT32", value)
        if signed:
            value = builder.compute("ASHR_INT", builder.compute("LSHL_INT", value, 32 - bits), 32 - bits)
        if fetch["num_format"] != _INT:
            value = builder.compute("INT_TO_FLT", value)
        if fetch["num_format"] == _NORM:
            step = builder.compute("RECIP_IEEE", builder.compute("INT_TO_FLT", (1 << bits - signed) - 1))
            value = builder.compute("MAX", builder.compute("MUL", value, step), FLOAT_ONE | 1 << 31)
        return value

    def _global_share(self, fetch: FetchOp) -> None:
        memory = self.builder.memory(Memory(Kind.COUNTER, fetch["uav_id"]) if fetch["alloc_consume"] else GDS)
        self._deliver(fetch, dict(enumerate(share_operation(self.builder, fetch.op, memory, self._sources(fetch, 3)))))

    def _own_number(self) -> Operand:
        """The work-item's place in its group."""
        builder, interface = self.builder, self.builder.code.interface
        size = interface and interface.group_size
        width, height = size[:2] if size else builder.load(GROUP_SIZE_ROW, Access(LAUNCH_CONSTANTS, 16, 0, (0, 1)))
        x, y, z = (builder.compute("input", attrs=Input("local_id", lane)) for lane in range(3))
        row = builder.compute("ADD_INT", builder.compute("MULLO_INT", z, height), y)
        return builder.compute("ADD_INT", builder.compute("MULLO_INT", row, width), x)

    def _share_write(self, fetch: FetchOp) -> None:
        builder, owner = self.builder, self._own_number()
        if not fetch["simd_wave_rel"]:
            owner = builder.compute("AND_INT", owner, builder.code.chip.wavefront - 1)
        written = {lane: selector for lane, selector in enumerate(fetch.swizzle("src_sel")) if selector <= SEL_1}
        for step in range(fetch["burst_count"] + 1) if written else ():
            values = [builder.selected(fetch["src_gpr"] + step, sel, fetch["src_rel"]) for sel in written.values()]
            access = Access(LDS, 4 * fetch["dst_stride"], 4 * fetch["dst_index"] + 16 * step, tuple(written))
            builder.emit(ops.STORE, (owner, *values), access)

    def _share_read(self, fetch: FetchOp) -> None:
        builder = self.builder
        if fetch["mux_cntl"] > _FFT_PERMUTE:
            raise builder.unsupported(f"MUX_CNTL({fetch['mux_cntl']})")
        owner, word = self._sources(fetch, 2)
        more = () if word == 0 else (builder.compute("LSHL_INT", word, 2),)
        lanes = tuple(lane for lane in range(4) if fetch["write_mask"] >> lane & 1)
        index = builder.relative_index(fetch["dst_rel"])
        for step in range(fetch["burst_count"] + 1) if lanes else ():
            update = "transpose" if fetch["mux_cntl"] else ""
            access = Access(LDS, self.owner_stride, 4 * fetch["rd_offset"] + 16 * step, lanes, update=update)
            for lane, value in zip(lanes, builder.load(owner, access, *more), strict=True):
                builder.write(fetch["dst_gpr"] + step, lane, value, index)
