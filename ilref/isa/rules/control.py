"""The rules of control-flow instructions: exports, calls, barriers, and the errata of the mask stack."""

from collections.abc import Iterator

from ilref.ir.attributes import LANES
from ilref.isa import flow
from ilref.isa.forms import EXPORT_KINDS, POSITION_BASE
from ilref.isa.model import GPRS, Cf, Code
from ilref.isa.opcodes import EARLY_FAMILIES, opcodes, starts_alu_clause
from ilref.isa.rules.fault import Fault, or_recompile
from ilref.isa.usage import known_stage, lanes_read, lanes_written

DEPTH = 61
_MASK_SAVING = ("ALU_PUSH_BEFORE", "ALU_ELSE_AFTER", "ALU_BREAK", "ALU_CONTINUE")


class ControlRules:
    def __init__(self, code: Code, traced: flow.Flow) -> None:
        self.code, self.traced = code, traced
        self.stage = known_stage(code)
        self.last_exports = {cf["type"]: n for n, cf in enumerate(code.cf) if cf.op.startswith("EXPORT")}
        self.in_flight: list[Cf] = []  # From the last instruction with a barrier.
        self.being_written: set[tuple[int, int]] = set()

    def faults(self, n: int) -> Iterator[Fault]:
        cf = self.code.cf[n]
        if cf.op.startswith("EXPORT"):
            yield from self._export_faults(n, cf)
        elif cf.op in _MASK_SAVING and n in self.traced.depths:
            yield from self._stack_errata(cf, self.traced.depths[n])
        else:
            yield from self._branch_faults(n, cf)
        yield from self._barrier_faults(cf)

    def _export_faults(self, n: int, cf: Cf) -> Iterator[Fault]:
        """EG 47 and 48. R600 and R700 also have colour targets with fog, from 16."""
        kind = cf["type"]
        foggy = range(16, 24) if self.code.chip.family in EARLY_FAMILIES else ()
        targets = ({*range(8), *foggy, DEPTH}, range(POSITION_BASE, POSITION_BASE + 4), range(32), ())[kind]
        if any(cf["array_base"] + step not in targets for step in range(cf["burst_count"] + 1)):
            advice = "the targets are PIX0 to PIX7, PIX61 for depth, POS0 to POS3, and PARAM0 to PARAM31"
            yield Fault("export-rule", "there is no such target", advice)
            return
        if self.stage == "cs" or (self.stage == "ps") != (kind == 0):
            message = f"a program of this stage has no {EXPORT_KINDS[kind]} export"
            yield Fault("stage-rule", message, "a pixel shader exports PIX, and a vertex shader POS and PARAM")
        is_last = n == self.last_exports[kind]
        if is_last and cf.op == "EXPORT":
            message = f"the chip would wait for ever for the last {EXPORT_KINDS[kind]} export"
            yield Fault("export-rule", message, "make this one EXP_DONE", runs=True)
        elif not is_last and cf.op != "EXPORT" and self.traced.depths.get(n) == flow.Depth():
            message = f"another {EXPORT_KINDS[kind]} export follows the one that is marked as last"
            yield Fault("export-rule", message, "make this one EXP", runs=True)

    def _stack_errata(self, cf: Cf, depth: flow.Depth) -> Iterator[Fault]:
        """Mesa and LLVM each use ALU_PUSH_BEFORE at some depths that EG 63 warns of, so only the rest stop a run."""
        chip = self.code.chip
        pushes = cf.op == "ALU_PUSH_BEFORE"
        advice = (
            "use PUSH and a plain ALU clause" if pushes else or_recompile("use a branch of its own after the clause")
        )
        size = flow.entry_size(chip)
        near_edge = depth.elements % size >= size - 2
        at_edge = depth.elements > 0 and depth.elements % size == 0
        if "stack_boundary" in chip.quirks and (near_edge or at_edge or depth.is_called):
            message = f"on {chip.name}, {cf.op} can lose the mask at this depth of the stack"
            yield Fault("chip-erratum", message, advice, runs=pushes and not (near_edge and depth.pushes >= size - 1))
        if "nested_push" in chip.quirks and pushes and depth.loops > 1:
            message = f"on {chip.name}, {cf.op} can go wrong inside nested loops"
            yield Fault("chip-erratum", message, advice, runs=True)

    def _branch_faults(self, n: int, cf: Cf) -> Iterator[Fault]:
        code = self.code
        is_called = self.traced.depths.get(n, flow.Depth()).is_called
        if cf.op in ("CALL", "CALL_FS") and cf["pop_count"]:
            yield Fault("bad-jump", "a call cannot pop", "put a POP before it")  # EG 119
        if cf.op == "RETURN" and n in self.traced.routines[0] and self.last_exports:
            yield Fault("bad-jump", "this is not in a subroutine", "end with END_OF_PROGRAM")  # EG 60
        if is_called and cf.op != "RETURN" and flow.ends_routine(cf):
            yield Fault("bad-jump", "the program ends inside a subroutine", "use RETURN")  # EG 45
        if cf.op == "CALL_FS" and self.stage not in ("vs", None):
            yield Fault("stage-rule", "only a vertex shader has a fetch shader", "remove it")  # EG 60
        if cf.op == "KILL" and self.stage not in ("ps", None):
            yield Fault("stage-rule", "only a pixel shader can kill", "use a branch")  # EG 135
        following = code.cf[n + 1 : n + 2]
        if cf.op == "ALU_EXTENDED" and not any(
            starts_alu_clause(next_cf.op, code.chip.family) for next_cf in following
        ):
            yield Fault("clause-rule", "this is the first half of an ALU instruction", "put the ALU clause after it")

    def _barrier_faults(self, cf: Cf) -> Iterator[Fault]:
        """Without its barrier, an instruction can start before those since the last barrier have finished (EG 405)."""
        if cf["barrier"]:
            self.in_flight, self.being_written = [cf], set()
            return
        for earlier in self.in_flight:
            self.being_written |= self._written(earlier)
        self.in_flight = [cf]
        for gpr, lane in sorted(self._read(cf) & self.being_written)[:1]:
            message = f"R{gpr}.{LANES[lane]} may be read before it is written"
            yield Fault("lifetime-rule", message, "remove NO_BARRIER", runs=True)

    def _written(self, cf: Cf) -> set[tuple[int, int]]:
        written = {(alu.gpr, alu.chan) for bundle in cf.bundles for alu in bundle.ops if alu.write}
        return written.union(*(lanes_written(fetch, self.code.chip.family) for fetch in cf.fetches))

    def _read(self, cf: Cf) -> set[tuple[int, int]]:
        family = self.code.chip.family
        read = lanes_read(cf, family).union(*(lanes_read(fetch, family) for fetch in cf.fetches))
        own: set[tuple[int, int]] = set()
        for bundle in cf.bundles:
            for alu in bundle.ops:
                sources = alu.sources[: opcodes(family)[alu.op].source_count]
                read |= {(source.sel, source.chan) for source in sources if source.sel < GPRS} - own
            own |= {(alu.gpr, alu.chan) for alu in bundle.ops if alu.write}
        return read
