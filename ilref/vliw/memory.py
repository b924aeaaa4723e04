"""Selects the instructions that reach each memory, as `ilref.isa.conventions` lays them down."""

from __future__ import annotations

from collections.abc import Sequence

from ilref.errors import error
from ilref.ir import nodes as ir
from ilref.ir import ops
from ilref.ir.attributes import Access, Fetch
from ilref.ir.bits import ALL_ONES
from ilref.ir.memory import GLOBAL, PERSISTENT, SHARED_REGISTERS, Kind, Memory, memory_named
from ilref.isa import conventions
from ilref.isa.model import HW_WAVE_ID, SE_ID, Source, Watch
from ilref.spec.store import records
from ilref.vliw import shares
from ilref.vliw.addresses import address, split_address
from ilref.vliw.builder import Builder
from ilref.vliw.machine import FETCHED, Compute, Constant, Operand, Reg, Step, Transfer, Vector, by_lane, lane_mask
from ilref.vliw.numbering import Numbering
from ilref.vliw.ranges import ceiling

ROW = 16
ARRAY_BASES = 1 << 13
ARRAY_SIZES = 1 << 12
FETCH_OFFSETS = 1 << 16
CACHED_ROWS = 4096
WIDEST_WAVEFRONT = 64
ALL_LANES = 0xF
INDEXED, ACKNOWLEDGED = 1, 2  # Bits of a memory write's `type`. On R600 the second makes it a read.
NO_INDEX_OFFSET = 2
FOUR_WORDS = {"data_format": 34, "num_format": 1}
READERS = {"MEM_EXPORT": "RD_SCATTER", "MEM_SCRATCH": "RD_SCRATCH", "MEM_REDUCTION": "RD_REDUC"}
FETCH_INDEX = Vector("src_gpr", "src_sel", 1)


class Memories:
    def __init__(self, out: Builder, program: ir.Program, instructions: list[ir.Instruction]) -> None:
        """Of the program's `instructions`, only those that reach memory matter."""
        self.out, self.sizes = out, program.interface.sizes
        self.images = program.interface.images
        # Pixels that are killed, or that only fill a quad, must not write.
        self.valid_pixels = {"valid_pixel_mode": 1} if program.interface.stage == "ps" else {}
        self.read: set[Memory] = set()
        self.written: set[Memory] = set()
        for node in instructions:
            if isinstance(node.attrs, Access):
                if node.op is not ops.STORE:
                    self.read.add(node.access.memory)
                if node.op is not ops.LOAD:
                    self.written.add(node.access.memory)
            elif isinstance(node.attrs, Fetch) and node.attrs.image:
                (self.read if node.results else self.written).add(node.attrs.image)
        self.writes_uavs = any(memory.kind is Kind.UAV for memory in self.written)
        self.reads_uav_again = self.writes_uavs and _reads_uav_after_write(program.body)
        self.numbering = Numbering(out, program.interface, self.read, self.written)
        self.arrays = {memory for memory in map(memory_named, self.sizes) if memory.scope == "item"}
        self.scratch_rows = 0
        in_scratch = sorted(self.arrays & (self.read | self.written), key=str)
        self.bases = {array: self.reserve(self._rows(array)) for array in in_scratch}

    def _rows(self, array: Memory) -> int:
        return -(-self.sizes[array.name] // ROW)

    def reserve(self, rows: int) -> int:
        """Sets aside rows of scratch memory, and returns the first."""
        self.scratch_rows += rows
        if self.scratch_rows > ARRAY_BASES:
            message = f"the indexed arrays and spilled registers need more than {ARRAY_BASES} rows of scratch memory"
            raise error("out-of-scratch", message, self.out.line)
        return self.scratch_rows - rows

    def ordered(self, memory: Memory | None) -> str:
        """The `memory` of an operation that reads it: one that is never written can be read at any time."""
        if memory and memory.kind is Kind.UAV and self.writes_uavs:
            return "uav"  # One buffer may be bound to several, as when OpenCL is given the same pointer twice.
        return str(memory) if memory in self.written else ""

    def buffer(self, memory: Memory) -> int:
        """The number by which a fetch names a resource."""
        try:
            return conventions.buffer_id(self.numbering.of(memory))
        except KeyError:
            raise self.out.unsupported(f"{memory}: it numbers inputs to 127") from None

    def load(self, access: Access, args: list[Operand], results: list[Reg | None]) -> list[Operand]:
        memory, index = access.memory, args[0]
        if memory.kind is Kind.CONSTANTS and isinstance(index, int):
            words = [(index * access.stride + access.offset) // 4 + component for component in access.components]
            if max(words, default=0) < 4 * CACHED_ROWS:
                return [Constant(memory.number, *divmod(word, 4)) for word in words]
        if memory == SHARED_REGISTERS:
            return [self._load_shared(access.offset // ROW, chan) for chan in access.components]
        if shares.is_share(memory):
            shares.load(self.out, access, args, results)
        elif access.size < 4:
            for component, result in zip(access.components, results, strict=True):
                self._load_small(_component(access, component), index, result)
        else:
            lanes = by_lane(access.components, results)
            if opcode := self._export_opcode(memory):
                self._exported(opcode, access, index, lanes, False)
            else:
                self._vertex_fetch(access, index, lanes)
        return list(results)

    def store(self, access: Access, args: list[Operand]) -> None:
        memory, index, values = access.memory, args[0], args[1 : 1 + len(access.components)]
        if memory == SHARED_REGISTERS:
            for chan, value in zip(access.components, values, strict=True):
                register = access.offset // ROW
                self.out.append(
                    Compute([value], [Reg(chan=chan)], self.out.line, f"sr{register}.{chan}", True, shared=register)
                )
        elif shares.is_share(memory):
            shares.store(self.out, access, args)
        elif access.size < 4:
            for component, value in zip(access.components, values, strict=True):
                self._store_small(_component(access, component), index, value)
        elif opcode := self._export_opcode(memory):
            self._exported(opcode, access, index, by_lane(access.components, values), True)
        else:
            place = address(self.out, index, access.stride, access.offset, 4)
            name = "RAT_STORE_DWORD" if self.out.chip.family == "cayman" else "RAT_STORE_RAW"
            self.rat(name, memory, [place], by_lane(access.components, values))

    def atomic(self, access: Access, args: list[Operand], result: Reg | None) -> None:
        if shares.is_share(access.memory):
            shares.atomic(self.out, access, args, result)
            return
        name = f"RAT_{conventions.RAT_UPDATES[access.update]}"
        if name not in records("isa"):
            result = result or Reg()  # Fetching the old word keeps it from landing on that of a later atomic.
        data: list[Operand] = [args[1], self._return_slot() if result else None, None, None]
        if access.update in ("cmpxchg", "mskor"):
            data[0], data[conventions.comparand_lane(self.out.chip.family)] = args[2], args[1]
        place = address(self.out, args[0], access.stride, access.offset, 4)
        self.rat(f"{name}_RTN" if result else name, access.memory, [place], data, result)

    def _return_slot(self) -> Reg:
        """A word of the return buffer that no other work-item on the chip is using."""
        lane = self.out.derive("MBCNT_32LO_ACCUM_PREV_INT", ALL_ONES, ALL_ONES)
        wave = self.out.derive("MULADD_UINT24", Source(SE_ID), conventions.WAVE_SLOTS, Source(HW_WAVE_ID))
        return self.out.derive("MULADD_UINT24", wave, WIDEST_WAVEFRONT, lane)

    def rat(
        self, name: str, memory: Memory, place: list[Operand], data: Sequence[Operand], result: Reg | None = None
    ) -> None:
        """A write or an update through a random access target, and the fetch of the old word if that is wanted."""
        number = records("isa")[name]["numbers"].get(self.out.chip.family)
        if number is None:
            raise self.out.unsupported(f"{name} on {memory}")
        is_raw = name in ("RAT_STORE_RAW", "RAT_STORE_DWORD")
        fields = {"rat_id": self.numbering.of(memory).number, "rat_inst": number, **self.valid_pixels}
        fields["comp_mask"] = lane_mask(data) if is_raw else ALL_LANES
        is_read_back = memory in self.read or (memory.kind is Kind.UAV and self.reads_uav_again)
        fields |= {"type": INDEXED | ACKNOWLEDGED, "mark": 1} if result or is_read_back else {"type": INDEXED}
        steps = [Step("MEM_RAT_CACHELESS" if is_raw else "MEM_RAT", fields)]
        inputs = Vector("index_gpr", size=len(place)), Vector("rw_gpr")
        op = Transfer([*place, *data], [], self.out.line, self.ordered(memory), True, inputs=inputs)
        if result:
            steps.append(Step("VFETCH", fetch_fields(conventions.ATOMIC_RETURN, 0, 4)))
            op.inputs += (FETCH_INDEX._replace(step=1),)
            op.sources.append(data[1])
            op.results, op.output = [result, None, None, None], FETCHED._replace(step=1)
        op.steps = tuple(steps)
        self.out.append(op)

    def spill(self, slot: int, lanes: Sequence[Operand], writes: bool) -> Transfer:
        """A write or read of a spilled register's row of scratch memory."""
        fields = {"array_base": slot // 4}
        return self._burst("MEM_SCRATCH", fields, f"spill {slot}", None, lanes, writes, True)

    def _export_opcode(self, memory: Memory) -> str | None:
        if memory in self.arrays:
            return "MEM_SCRATCH"
        return {GLOBAL: "MEM_EXPORT", PERSISTENT: "MEM_REDUCTION"}.get(self.numbering.of(memory))

    def _exported(self, opcode: str, access: Access, index: Operand, lanes: Sequence[Operand], writes: bool) -> None:
        """An access to a memory that is written as an export is."""
        memory = access.memory
        if opcode == "MEM_SCRATCH":
            rows = self._rows(memory)
            place, base = split_address(self.out, index, access.stride, access.offset, ROW, rows)
            fields = {"array_base": self.bases[memory] + base, "array_size": min(rows - base, ARRAY_SIZES) - 1}
        else:
            unit = 4 if opcode == "MEM_EXPORT" else ROW
            place, base = split_address(self.out, index, access.stride, access.offset, unit, ARRAY_BASES)
            fields = {"array_base": base} | (self.valid_pixels if writes else {})
        is_shared = memory in self.read and memory in self.written
        op = self._burst(opcode, fields, self.ordered(memory), place or None, lanes, writes, is_shared)
        if opcode == "MEM_SCRATCH" and place and base + ceiling(self.out, place) >= self._rows(memory):
            by_row = Access(memory, ROW, ROW * base, access.components)
            op.watches = (Watch(by_row, writes, self.sizes[memory.name], op.line, 0),)
        self.out.append(op)

    def _burst(
        self,
        opcode: str,
        fields: dict[str, int],
        memory: str,
        place: Operand,
        lanes: Sequence[Operand],
        writes: bool,
        read_back: bool,
    ) -> Transfer:
        family = self.out.chip.family
        fields["elem_size"] = 3
        op = Transfer([] if place is None else [place], [], self.out.line, memory, writes)
        if writes or family == "r600":
            acknowledged = not writes or (read_back and family != "r600")
            fields["type"] = INDEXED * (place is not None) | ACKNOWLEDGED * acknowledged
            fields["comp_mask"] = lane_mask(lanes)
            if acknowledged and self.numbering.has_rats:
                fields["mark"] = 1
            index, data = Vector("index_gpr", size=1), Vector("rw_gpr")
        else:
            opcode, index, data = READERS[opcode], FETCH_INDEX, FETCHED
            fields |= FOUR_WORDS | {"indexed": int(place is not None), "uncached": int(read_back)}
            if family == "r700":
                fields["mega_fetch"] = 1
        op.steps, op.inputs = (Step(opcode, fields),), () if place is None else (index,)
        if writes:
            op.sources += lanes
            op.inputs += (data,)
        else:
            op.results, op.output = [lane if isinstance(lane, Reg) else None for lane in lanes], data
        return op

    def _load_shared(self, register: int, chan: int) -> Reg:
        result = Reg()
        self.out.append(Compute([Source(register, chan, rel=True)], [result], self.out.line, f"sr{register}.{chan}"))
        return result

    def _vertex_fetch(self, access: Access, index: Operand, lanes: list[Reg | None]) -> None:
        unit = conventions.buffer_stride(access.memory)
        place, base = split_address(self.out, index, access.stride, access.offset, unit, FETCH_OFFSETS // unit)
        fields = fetch_fields(self.buffer(access.memory), base * unit, 4 * (max(access.components) + 1))
        memory, steps = self.ordered(access.memory), (Step("VFETCH", fields),)
        self.out.append(Transfer([place], lanes, self.out.line, memory, False, steps, (FETCH_INDEX,), FETCHED))

    def _shift(self, access: Access, index: Operand) -> Operand:
        """How many bits into its word a byte or a short lies."""
        place = address(self.out, index, access.stride, access.offset, 1)
        if isinstance(place, int):
            return 8 * (place & (4 - access.size))
        return self.out.derive("LSHL_INT", self.out.derive("AND_INT", place, 4 - access.size), 3)

    def _load_small(self, access: Access, index: Operand, result: Reg | None) -> None:
        word = self.load(access._replace(size=4), [index], [Reg()])[0]
        self.out.compute("BFE_UINT", [word, self._shift(access, index), 8 * access.size], [result or Reg()])

    def _store_small(self, access: Access, index: Operand, value: Operand) -> None:
        out = self.out
        if out.chip.family == "cayman":
            place = address(out, index, access.stride, access.offset, access.size)
            name = "RAT_STORE_BYTE" if access.size == 1 else "RAT_STORE_SHORT"
            self.rat(name, access.memory, [place], [value, None, None, None])
        else:
            ones, shift = (1 << (8 * access.size)) - 1, self._shift(access, index)
            bits = out.derive("LSHL_INT", out.derive("AND_INT", value, ones), shift)
            self.atomic(access._replace(update="mskor"), [index, out.derive("LSHL_INT", ones, shift), bits], None)


def _reads_uav_after_write(body: list[ir.Node]) -> bool:
    is_written = False
    for node in ir.walk(body):
        if isinstance(node, ir.Loop):  # A write at its end comes before the reads of the next iteration.
            is_written |= any(_is_to_uav(inner) and inner.op.has_effect for inner in ir.instructions(node.body))
        elif isinstance(node, ir.Instruction) and _is_to_uav(node):
            if is_written and not node.op.has_effect:
                return True
            is_written |= node.op.has_effect
    return False


def _is_to_uav(node: ir.Instruction) -> bool:
    memory = node.attrs.memory if isinstance(node.attrs, Access) else None
    memory = node.attrs.image if isinstance(node.attrs, Fetch) else memory
    return memory is not None and memory.kind is Kind.UAV


def _component(access: Access, component: int) -> Access:
    return access._replace(offset=access.offset + component * access.size, components=(0,))


def fetch_fields(buffer: int, offset: int, size: int) -> dict[str, int]:
    fields = {"buffer_id": buffer, "offset": offset, "fetch_type": NO_INDEX_OFFSET, "use_const_fields": 1}
    return fields | {"mega_fetch": 1, "mega_fetch_count": size - 1}
