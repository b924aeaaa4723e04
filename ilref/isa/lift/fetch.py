"""Lifts the instructions of fetch clauses: textures, buffers, memory reads and the data shares."""

from collections.abc import Hashable, Sequence
from functools import partial

from ilref.ir import ops
from ilref.ir.attributes import LANES, Fetch, Variable
from ilref.ir.memory import GDS, Kind, Memory
from ilref.ir.nodes import Operand
from ilref.ir.ops import word_types
from ilref.isa.attributes import DATA_FORMATS
from ilref.isa.conventions import ATOMIC_RETURNS, buffer_memory, buffer_stride
from ilref.isa.lift.registers import FLOAT_ONE, TRUE, Registers
from ilref.isa.lift.transfer import RETURN_SLOT, RETURNED, statics_of
from ilref.isa.lift.wired import run_wired
from ilref.isa.model import SEL_0, SEL_1, SEL_MASK, FetchOp
from ilref.isa.opcodes import opcodes
from ilref.spec.store import records

_INDEX_MODES = ("resource_index_mode", "sampler_index_mode", "buffer_index_mode", "uav_index_mode")
_FLAGS_NOT_RUN = ("structured_read", "lds_req", "broadcast", "bcast_first_req", "bc_frac_mode", "const_buf_no_stride")
_IMAGES = (Kind.RESOURCE, Kind.UAV)
_STALE = 0xDEADBEEF  # What any other slot of the return buffer holds.
_EIGHTH = 0x3E000000


class Fetches:
    def __init__(self, builder: Registers) -> None:
        self.builder = builder
        # An LDS read does not say how the LDS is divided; the writes do.
        self.owner_stride = 4 * max([1, *(fetch["dst_stride"] for fetch in builder.code.fetches())])

    def lift(self, fetch: FetchOp) -> None:
        builder = self.builder
        builder.line = fetch.line
        for name in (*_INDEX_MODES, *_FLAGS_NOT_RUN):
            if fetch[name]:
                raise builder.unsupported(f"{fetch.op} with {name.upper()}")
        if fetch.op == "LD" and fetch["inst_mod"]:
            raise builder.unsupported("LD with INST_MOD")
        if "results" in records("isa")[fetch.op]:
            self._texture(fetch)
        elif fetch.op == "VFETCH" and fetch["buffer_id"] in set(ATOMIC_RETURNS) - builder.code.buffers.keys():
            slot = builder.plus(self._source(fetch, 0, 0), fetch["offset"] // 4)
            is_own = builder.compute("SETE_INT", slot, builder.get(RETURN_SLOT))
            self._deliver(fetch, {0: builder.select(is_own, builder.get(RETURNED), _STALE)})
        else:
            for step in range(fetch["burst_count"] + 1):
                self._wired(fetch, step)

    def _source(self, fetch: FetchOp, step: int, lane: int) -> Operand:
        """A burst moves on through its destinations or, if it has none, through its sources."""
        gpr = fetch["src_gpr"] + (0 if "dst_gpr" in fetch.fields else step)
        return self.builder.selected(gpr, fetch.swizzle("src_sel")[lane], fetch["src_rel"])

    def _deliver(self, fetch: FetchOp, values: dict[int, Operand], step: int = 0) -> None:
        """Writes the destination. A component that `values` lacks is 0."""
        builder = self.builder
        index = builder.relative_index(fetch["dst_rel"])
        for lane, selector in enumerate(_destination(fetch)):
            if selector <= SEL_1:
                value = FLOAT_ONE if selector == SEL_1 else values.get(selector, 0)
                builder.write(fetch["dst_gpr"] + step, lane, value, index)

    def _wired(self, fetch: FetchOp, step: int) -> None:
        builder, field = self.builder, opcodes(self.builder.family)[fetch.op].field
        statics: dict[str, Hashable] = {
            **statics_of(builder, fetch, step),
            "mask": tuple(lane for lane, selector in enumerate(fetch.swizzle("src_sel")) if selector <= SEL_1),
            "gds": builder.memory(Memory(Kind.COUNTER, fetch["uav_id"]) if fetch["alloc_consume"] else GDS),
            "owner_stride": self.owner_stride,
            "format": _format(fetch),
        }
        if field == "vtx":
            buffer, stride = self._buffer(fetch["buffer_id"])
            image = builder.code.interface and builder.code.interface.images.get(buffer.name)
            statics |= {"buffer": buffer, "stride": stride, "typed": bool(image and not image.stride)}
        wanted = tuple(lane for lane in range(SEL_0) if field == "tex" or lane in _destination(fetch))
        outputs = run_wired(builder, fetch.op, {"source": partial(self._source, fetch, step)}, statics, wanted)
        if field != "tex":
            self._deliver(fetch, outputs.pop("result", {}), step)
        for name, lanes in outputs.items():  # What a later texture opcode takes as a source of this name.
            for lane, value in lanes.items():
                builder.assign(Variable(f"{name}.{LANES[lane]}"), value)

    def _buffer(self, number: int) -> tuple[Memory, int]:
        """With the bytes for each index."""
        if number in self.builder.code.buffers:
            return self.builder.code.buffers[number]
        memory = self._memory_of(number)
        return memory, buffer_stride(memory)

    def _texture(self, fetch: FetchOp) -> None:
        builder, record = self.builder, records("isa")[fetch.op]
        if "operation" not in record:
            raise builder.unsupported(fetch.op)
        args = [self._source(fetch, 0, lane) for lane in range(4)]
        for name, kind in list(record["sources"].items())[1:]:
            args += [builder.get(Variable(f"{name}.{lane}")) for lane in LANES[: len(word_types(kind))]]
        fixed = Fetch(
            None if fetch.op.startswith("GET_GRADIENTS") else self._memory_of(fetch["resource_id"], _IMAGES),
            fetch["sampler_id"],
            tuple(map(bool, fetch.swizzle("coord_type"))),
            tuple(_signed(fetch[f"offset_{lane}"], 5) for lane in "xyz"),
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
        eighths = builder.compute("INT_TO_FLT", _signed(fetch["lod_bias"], 7) & TRUE)
        args[3] = builder.compute("MULADD", eighths, _EIGHTH, 0 if fetch.op == "SAMPLE" else args[3])
        return "SAMPLE_LB" if fetch.op == "SAMPLE" else fetch.op

    def _memory_of(self, number: int, kinds: Sequence[Kind] = tuple(Kind)) -> Memory:
        memory = buffer_memory(number)
        if memory is None or memory.kind not in kinds:
            raise self.builder.unsupported(f"a fetch from resource {number}, which stands for no binding")
        return self.builder.memory(memory)


def _signed(field: int, bits: int) -> int:
    return field - (1 << bits) if field >> (bits - 1) else field


def _destination(fetch: FetchOp) -> tuple[int, ...]:
    """The selector of each lane. R700's LDS has a mask in their place, and for a write not even that."""
    if "dst_sel_x" in fetch.fields:
        return fetch.swizzle("dst_sel")
    return tuple(lane if fetch["write_mask"] >> lane & 1 else SEL_MASK for lane in range(4))


def _format(fetch: FetchOp) -> tuple[int, int, bool] | None:
    """The number of components, the bits in each, and whether they are floats. With no format they are four words."""
    if fetch["use_const_fields"] or not fetch["data_format"]:
        return 4, 32, False
    if name := DATA_FORMATS.get(fetch["data_format"]):
        widths = name.removesuffix("_FLOAT").split("_")
        return len(widths), int(widths[0]), name.endswith("_FLOAT")
    return None
