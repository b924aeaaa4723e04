"""Lifts an ALU clause. PV, PS, the predicate, AR and the LDS queues all end with it, so they are plain values."""

from collections import deque
from collections.abc import Sequence
from functools import cache
from itertools import product

from ilref.ir import ops
from ilref.ir.attributes import Access, Input, Mark, Modifiers
from ilref.ir.memory import LDS, SHARED_REGISTERS, Kind, Memory
from ilref.ir.nodes import Instruction, Node, Operand, Program, rebuilt
from ilref.ir.ops import word_types
from ilref.isa.conventions import WAVE_SLOTS, spread
from ilref.isa.kcache import kcache_place, kcache_window
from ilref.isa.lift.interpolation import interpolate
from ilref.isa.lift.registers import LOOP_INDEX, TRUE, Registers
from ilref.isa.lift.watches import watch_arrays
from ilref.isa.lift.wired import run_wired
from ilref.isa.model import (
    CONSTANT_FILE,
    GPRS,
    HW_WAVE_ID,
    INDEX_LOOP,
    INDEX_SHARED,
    INLINE,
    LITERAL,
    OMOD_SCALES,
    PS,
    PV,
    QUEUE_A,
    QUEUE_A_POP,
    QUEUE_B,
    QUEUE_B_POP,
    SE_ID,
    T_UNIT,
    TIME_HI,
    TIME_LO,
    Alu,
    Bundle,
    Source,
)
from ilref.isa.opcodes import EARLY_FAMILIES, opcodes, operations
from ilref.isa.rules.operands import is_never_forwarded
from ilref.spec.store import records

_LOOP_INDEX_SELECTOR = 238
_FORWARDED = ("PV.x", "PV.y", "PV.z", "PV.w", "PS.x")


@cache
def _result_names(op: str) -> tuple[str, ...]:
    """For each word that an opcode gives, the name of the result that it is part of."""
    return tuple(name for name, kind in records("isa")[op]["results"].items() for _ in word_types(kind))


class AluClause:
    def __init__(self, builder: Registers, n: int) -> None:
        self.builder = builder
        self.n = n
        self.family = builder.family
        self.opcodes = opcodes(self.family)
        self.predicate: Operand = TRUE
        self.staying: Operand | None = None  # From the last test that updated the execution mask.
        self.mask_operation = 0
        self._next_predicate: Operand = TRUE
        self._previous: dict[int, Operand] = {}
        self._address: list[Operand] = [0] * 4
        self._queues: tuple[deque[Operand], ...] = (deque(), deque())
        self._pops = False
        self._literals: tuple[int, ...] = ()
        self._just_written: list[Alu] = []
        for k, bundle in enumerate(builder.code.cf[n].bundles):
            builder.line = bundle.ops[0].line
            builder.mark(Mark("step", place=(n, k)))
            self._bundle(bundle)

    def _bundle(self, bundle: Bundle) -> None:
        """Every source is read before anything is written."""
        builder = self.builder
        self._literals, self._pops = bundle.literals, False
        self._watch_forwarding(bundle)
        unwritten = {alu: self._watch_arrays(alu) for alu in bundle.ops if alu.watches}
        produced: dict[int, Operand] = {}
        placed: dict[int, Alu] = {}
        for slots in operations(bundle, self.family):
            placed |= slots
            if not self.opcodes[next(iter(slots.values())).op].builds_on:
                produced |= self._operation(slots)
        for unit, alu in sorted(placed.items(), reverse=True):
            if distance := self.opcodes[alu.op].builds_on:
                produced |= self._operation({unit: alu}, produced.get(unit + distance, 0))
        for unit, alu in sorted(placed.items()):
            builder.line = alu.line
            value = produced.setdefault(unit, 0)
            if word := unwritten.get(alu):
                value = produced[unit] = builder.compute("OR_INT", value, word)
            condition = self._condition(alu)
            if alu.write and self.opcodes[alu.op].field != "lds":
                self._write(alu, value, condition)
            if condition is not None:
                produced[unit] = builder.select(condition, value, self._previous.get(unit, 0))
            builder.mark(Mark("write", _FORWARDED[unit]), produced[unit])
        if self._pops:
            for queue in filter(None, self._queues):
                queue.popleft()
        self._previous, self.predicate = produced, self._next_predicate

    def _watch_forwarding(self, bundle: Bundle) -> None:
        """A fresh value is not forwarded if only one of the write and the read goes through the address register."""
        builder, writers = self.builder, self._just_written
        self._just_written = [alu for alu in bundle.ops if alu.write and self.opcodes[alu.op].field != "lds"]
        if not any(alu.rel for alu in writers) and not any(x.rel for alu in bundle.ops for x in alu.sources):
            return
        for alu, writer in product(bundle.ops, writers):
            for source in alu.sources[: self.opcodes[alu.op].source_count]:
                if is_never_forwarded(writer, alu, source):
                    builder.line = alu.line
                    read = builder.plus(self._index(alu), source.sel) if source.rel else source.sel
                    written = builder.plus(self._index(writer), writer.gpr) if writer.rel else writer.gpr
                    is_stale = self._where_run(alu, builder.compute("SETE_INT", read, written), 0)
                    builder.emit(ops.STORE, (is_stale, 0), Access(Memory(Kind.FORWARDING), 4))

    def _watch_arrays(self, alu: Alu) -> Operand:
        return watch_arrays(self.builder, alu.watches, lambda source: self._read(alu, alu.sources[source]))

    def _condition(self, alu: Alu) -> Operand | None:
        """Where a predicated operation runs."""
        if alu.pred_sel < 2:
            return None
        return self.predicate if alu.pred_sel == 3 else self.builder.compute("SETE_INT", self.predicate, 0)

    def _operation(self, slots: dict[int, Alu], *previous: Operand) -> dict[int, Operand]:
        unit, alu = next(iter(slots.items()))
        self.builder.line = alu.line
        record = records("isa")[alu.op]
        if alu.op.startswith("INTERP_"):
            return interpolate(self.builder, slots, self._read)
        if "results" not in record or "operation" not in record:
            self._wired(alu, unit)
        elif alu.op != "NOP":
            return self._arithmetic(slots, previous)
        return {}

    def _arithmetic(self, slots: dict[int, Alu], previous: Sequence[Operand]) -> dict[int, Operand]:
        builder, (unit, first) = self.builder, next(iter(slots.items()))
        layout = spread(first.op, self.family)
        parts = [layout[min(k, len(layout) - 1)] for k in range(len(slots))]
        readers: dict[int, tuple[Alu, Source]] = {}
        for alu, part in zip(slots.values(), parts, strict=True):
            for position, source in zip(part.sources, alu.sources[: self.opcodes[alu.op].source_count], strict=False):
                readers.setdefault(position, (alu, source))
        ordered = [readers[position] for position in range(len(readers))]
        args = [self._read(*reader) for reader in ordered]
        sets_mask = next((alu for alu in slots.values() if alu.update_exec_mask), None)
        omod = 0 if sets_mask and self.family == "cayman" else max(alu.omod for alu in slots.values())
        if first.op == "FLT_TO_INT" and self.family == "evergreen" and unit != T_UNIT:
            args = [builder.compute("RNDNE", *args)]  # Only the t unit truncates.
        names = _result_names(first.op)
        sources, clamp = [source for _, source in ordered], any(alu.clamp for alu in slots.values())
        results = self._results(first.op, [*args, *previous], sources, omod, clamp)
        if "kill" in names:
            builder.kill(self._where_run(first, results[0], 0))
        elif "predicate" in names:
            outcome = self._where_run(first, results[names.index("predicate")], self.predicate)
            if any(alu.update_pred for alu in slots.values()):
                self._next_predicate = outcome
            if sets_mask:
                self.staying, self.mask_operation = outcome, sets_mask.omod if self.family == "cayman" else 0
        if first.op.startswith(("SET", "PRED_SET")):
            return dict.fromkeys(slots, results[0])  # A test of doubles answers in both slots of its pair.
        return {u: results[part.result] for u, part in zip(slots, parts, strict=True) if part.result is not None}

    def _results(
        self, op: str, args: Sequence[Operand], sources: Sequence[Source], omod: int, clamp: bool
    ) -> Sequence[Operand]:
        """The IR's modifiers reach bit 31 of a source and only the first result, which two opcodes go beyond."""
        builder, operation = self.builder, ops.operation(op)
        if op == "CUBE" and (output := _modifiers([], omod, clamp)):
            *coordinates, face = builder.emit(operation, args, _modifiers(sources))
            return [*(builder.compute("MOV", value, attrs=output) for value in coordinates), face]
        if op == "FLT16_TO_FLT32" and _modifiers(sources):
            return [builder.compute("MOV", builder.compute(op, *args), attrs=_modifiers(sources, omod, clamp))]
        return builder.emit(operation, args, _modifiers(sources, omod, clamp))

    def _where_run(self, alu: Alu, value: Operand, otherwise: Operand) -> Operand:
        condition = self._condition(alu)
        return value if condition is None else self.builder.select(condition, value, otherwise)

    def _wired(self, alu: Alu, unit: int) -> None:
        """An LDS operation, a barrier, or a load of the address register."""
        builder, opcode = self.builder, self.opcodes[alu.op]
        args = [self._modified(alu, source) for source in alu.sources[: opcode.source_count]]
        vectors, statics = {"source": args.__getitem__}, {"lds": LDS, "offset": alu.lds_offset}

        def outputs() -> list[Operand]:
            return [word for lanes in run_wired(builder, alu.op, vectors, statics).values() for word in lanes.values()]

        if opcode.field == "lds":
            condition = self._condition(alu)
            for queue, word in enumerate(outputs() if condition is None else builder.only_if(condition, outputs)):
                self._queues[queue].append(word)
            return
        for address in outputs():
            if self.family == "cayman" and alu.gpr:
                raise builder.unsupported("MOVA_INT into a control-flow index register")
            lane = unit % T_UNIT if self.family in EARLY_FAMILIES else 0
            self._address[lane] = self._where_run(alu, address, self._address[lane])

    def _modified(self, alu: Alu, source: Source) -> Operand:
        value, modifiers = self._read(alu, source), _modifiers([source])
        return self.builder.compute("MOV", value, attrs=modifiers) if modifiers else value

    def _index(self, alu: Alu) -> Operand:
        if alu.index_mode > INDEX_LOOP:
            raise self.builder.unsupported(f"this operand with INDEX_MODE({alu.index_mode})")
        return self.builder.get(LOOP_INDEX) if alu.index_mode == INDEX_LOOP else self._address[alu.index_mode]

    def _write(self, alu: Alu, value: Operand, condition: Operand | None) -> None:
        builder = self.builder
        if condition is not None:
            value = builder.select(condition, value, self._read(alu, Source(alu.gpr, alu.chan, rel=alu.rel)))
        if alu.rel and alu.index_mode == INDEX_SHARED:
            builder.emit(ops.STORE, (0, value), _shared_register(alu.gpr, alu.chan))
        else:
            builder.write(alu.gpr, alu.chan, value, self._index(alu) if alu.rel else None)

    def _read(self, alu: Alu, source: Source) -> Operand:
        builder, sel = self.builder, source.sel
        if sel < GPRS:
            if source.rel and alu.index_mode == INDEX_SHARED:
                return builder.load(0, _shared_register(sel, source.chan))[0]
            return builder.read(sel, source.chan, self._index(alu) if source.rel else None)
        if sel in (PV, PS):
            return self._previous[source.chan if sel == PV else T_UNIT]
        if sel == LITERAL:
            return self._literals[source.chan]
        if sel in INLINE:
            return INLINE[sel]
        if sel in (QUEUE_A, QUEUE_B, QUEUE_A_POP, QUEUE_B_POP):
            self._pops |= sel in (QUEUE_A_POP, QUEUE_B_POP)
            return self._queues[sel in (QUEUE_B, QUEUE_B_POP)][0]
        if sel in (HW_WAVE_ID, SE_ID):
            # Each wavefront of the launch has a slot of its own, as if the chip had engines enough for them all.
            wave = builder.compute("input", attrs=Input("wavefront", 0))
            if sel == SE_ID:
                return builder.compute("LSHR_INT", wave, WAVE_SLOTS.bit_length() - 1)
            return builder.compute("AND_INT", wave, WAVE_SLOTS - 1)
        if sel in (TIME_LO, TIME_HI):
            return builder.compute("input", attrs=Input("timer", int(sel == TIME_HI)))
        return builder.get(LOOP_INDEX) if sel == _LOOP_INDEX_SELECTOR else self._constant(alu, source)

    def _constant(self, alu: Alu, source: Source) -> Operand:
        builder = self.builder
        index = self._index(alu) if source.rel else None
        if place := kcache_place(source.sel, self.family):
            kcache_set, row = place
            lock = kcache_window(builder.code, self.n, kcache_set)
            if kcache_window(builder.code, self.n, 2)[f"bank_index_mode{kcache_set}"]:
                raise builder.unsupported("a constant buffer chosen by an index register")
            bank, row = lock[f"kcache_bank{kcache_set}"], row + 16 * lock[f"kcache_addr{kcache_set}"]
            if lock[f"kcache_mode{kcache_set}"] == 3 and index is None:
                index = builder.compute("AND_INT", builder.get(LOOP_INDEX), TRUE - 15)
        elif source.sel >= CONSTANT_FILE and self.family in EARLY_FAMILIES:
            bank, row = 0, source.sel - CONSTANT_FILE
        else:
            raise builder.unsupported(f"an operation that reads source selector {source.sel}")
        access = Access(builder.memory(Memory(Kind.CONSTANTS, bank)), 16, 0, (source.chan,))
        return builder.load(row if index is None else builder.plus(index, row), access)[0]


def without_watches(program: Program) -> Program:
    """Without the stores by which a run reports a stale register."""

    def kept(node: Instruction) -> list[Node]:
        return [] if node.op is ops.STORE and node.access.memory.kind is Kind.FORWARDING else [node]

    return program.with_blocks([rebuilt(block, kept) for block in program.blocks()])


def _modifiers(sources: Sequence[Source], omod: int = 0, clamp: bool = False) -> Modifiers | None:
    negate = sum(source.neg << k for k, source in enumerate(sources))
    absolute = sum(source.abs << k for k, source in enumerate(sources))
    return Modifiers(negate, absolute, OMOD_SCALES[omod], clamp).if_any()


def _shared_register(number: int, chan: int) -> Access:
    return Access(SHARED_REGISTERS, 16, 16 * number, (chan,))
