"""What a shader's code asks of its header."""

from ilref.ir.lazy import lazy
from ilref.isa.model import Code
from ilref.isa.usage import gprs_used, stack_needed
from ilref.isa.walk import Clause, Instruction, Operand, operands_of, walk

_CONSTANT_FILE_ROWS, _BLOCK_ROWS = 256, 4096


class Usage:
    def __init__(self, code: Code) -> None:
        self.code, self.clauses = code, walk(code)
        self.instructions = [instruction for clause in self.clauses for instruction in clause.instructions]
        self.gprs, self.stack = gprs_used(code), stack_needed(code)
        self.constants = [operand for operand in operands_of(self.clauses) if operand.kind == "constant"]
        self.kills = any(instruction.opcode.startswith("KILL") for instruction in self.instructions)
        self.calls_fetch_shader = any(clause.opcode == "CALL_FS" for clause in self.clauses)
        self.loop_constants = sorted({c.fields["cf_const"] for c in self.clauses if c.opcode.startswith("LOOP_START")})
        self.exports = {
            name: source
            for clause in self.clauses
            for name, source in zip(clause.exports, clause.sources, strict=False)
        }

    def exported(self, prefix: str) -> list[int]:
        return sorted(int(name.removeprefix(prefix)) for name in self.exports if name.startswith(prefix))

    def fetches(self, prefix: str) -> dict[str, Instruction]:
        return {each.resource: each for each in self.instructions if each.resource and each.resource.startswith(prefix)}

    @lazy
    def file_rows(self) -> list[int]:
        """The rows of the constant file that are read. An index may reach any after its base."""
        rows = {operand.row or 0 for operand in self.constants if not operand.cached}
        indexed = [operand.row or 0 for operand in self.constants if not operand.cached and operand.index]
        return sorted(rows | set(range(min(indexed, default=_CONSTANT_FILE_ROWS), _CONSTANT_FILE_ROWS)))

    @lazy
    def block_rows(self) -> dict[str, int]:
        """How many rows of each uniform block can be read."""
        rows = dict.fromkeys(self.fetches("cb"), _BLOCK_ROWS)
        for operand in self.constants:
            if operand.cached and operand.buffer:
                reach = _BLOCK_ROWS if operand.index else (operand.row or 0) + 1
                rows[operand.buffer] = max(reach, rows.get(operand.buffer, 0))
        return dict(sorted(rows.items(), key=lambda item: int(item[0][2:])))

    @lazy
    def inputs(self) -> set[int]:
        """The GPRs with a lane that some path reads before anything writes it."""
        return _Inputs().of(self.clauses)

    def never_written(self) -> set[int]:
        written = {each.destination.register for each in self.instructions if each.destination}
        is_indexed = any(each.destination and each.destination.index for each in self.instructions)
        return set() if is_indexed else self.inputs - written


Lanes = set[tuple[int, str]]


class _Inputs:
    """Follows the stack of masks: what a branch writes counts afterwards only if its other arm writes it too."""

    def __init__(self) -> None:
        self.found: set[int] = set()
        self.written: Lanes = set()
        self.stack: list[tuple[Lanes, Lanes | None]] = []  # What was written before each push, and by a first arm.

    def of(self, clauses: list[Clause]) -> set[int]:
        for clause in clauses:
            if clause.opcode == "PUSH" or clause.opcode.startswith("LOOP_START"):
                self.stack.append((set(self.written), None))
            self._read(clause.sources)
            self._clause(clause)
            if clause.opcode == "ALU_PUSH_BEFORE":
                self.stack.append((set(self.written), None))
            elif clause.opcode in ("ELSE", "ALU_ELSE_AFTER") and self.stack:
                before = self.stack.pop()[0]
                self.stack.append((before, self.written))
                self.written = set(before)
            pops = {"POP": clause.fields.get("pop_count", 0), "ALU_POP_AFTER": 1, "ALU_POP2_AFTER": 2, "LOOP_END": 1}
            for _ in range(min(pops.get(clause.opcode, 0), len(self.stack))):
                before, first_arm = self.stack.pop()
                self.written = before if first_arm is None else first_arm & self.written
        return self.found

    def _clause(self, clause: Clause) -> None:
        predicated: dict[bool, Lanes] = {False: set(), True: set()}
        for group in [*clause.bundles, *([fetch] for fetch in clause.fetches)]:
            for each in group:
                self._read(each.sources, None if each.predicate is None else predicated[each.predicate])
            for each in group:
                if (to := each.destination) and to.register is not None and not to.index:
                    lanes = to.lanes if each.unit else [a for a, b in zip("xyzw", to.lanes, strict=True) if b != "_"]
                    kept = self.written if each.predicate is None else predicated[each.predicate]
                    kept.update((to.register, lane) for lane in lanes)
            self.written |= predicated[False] & predicated[True]

    def _read(self, sources: list[Operand], also_written: Lanes | None = None) -> None:
        for source in sources:
            if source.kind == "register" and source.register is not None and not source.index:
                lanes = {(source.register, lane) for lane in source.lanes if lane in "xyzw"}
                if lanes - self.written - (also_written or set()):
                    self.found.add(source.register)
