"""Follows the mask stack through the control-flow instructions: is it balanced, and do the branches agree with it?"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from ilref.errors import Diagnostic, Error, error
from ilref.isa.model import Cf, Code
from ilref.isa.opcodes import EARLY_FAMILIES
from ilref.isa.words import SLOT
from ilref.spec.chips import Chip

LOOP_STARTS = frozenset({"LOOP_START", "LOOP_START_DX10", "LOOP_START_NO_AL"})
BRANCHES = LOOP_STARTS | {"LOOP_END", "LOOP_BREAK", "LOOP_CONTINUE", "JUMP", "ELSE", "POP_JUMP", "CALL"}
MAX_CALL_DEPTH = 32
MAX_FRAMES = 1024  # The most that the 8 bits of STACK_SIZE could hold.

# What each instruction does, in order. "run" is its clause or any other work of its own, and "pops" is POP_COUNT pops.
_STEPS = {
    "ALU_PUSH_BEFORE": ("push", "run"),
    "ALU_POP_AFTER": ("run", "pop"),
    "ALU_POP2_AFTER": ("run", "pop", "pop"),
    "ALU_ELSE_AFTER": ("run", "else"),
    "ALU_BREAK": ("run", "break"),
    "ALU_CONTINUE": ("run", "continue"),
    "PUSH": ("push",),
    "PUSH_WQM": ("push",),
    "PUSH_ELSE": ("push", "else"),
    "POP": ("pops",),
    "POP_WQM": ("pops",),
    "POP_JUMP": ("pops", "jump"),
    "POP_PUSH": ("pops", "push"),
    "POP_PUSH_ELSE": ("pops", "push", "else"),
    "ELSE": ("else", "jump"),
    "ELSE_WQM": ("else",),
    "JUMP": ("jump",),
    "LOOP_END": ("endloop",),
    "LOOP_BREAK": ("break",),
    "LOOP_CONTINUE": ("continue",),
    "CALL": ("call",),
    "RETURN": (),
    "END": (),
} | dict.fromkeys(LOOP_STARTS, ("loop",))


def steps(cf: Cf) -> Iterator[str]:
    for step in _STEPS.get(cf.op, ("run",)):
        yield from ["pop"] * cf["pop_count"] if step == "pops" else [step]


def ends_routine(cf: Cf) -> bool:
    return bool(cf["end_of_program"]) or cf.op in ("END", "RETURN")


def routine(code: Code, start: int) -> range:
    """The instructions from `start` to the next end or return."""
    length = sum(1 for _ in takewhile(lambda n: not ends_routine(code.cf[n]), range(start, len(code.cf))))
    return range(start, min(start + length + 1, len(code.cf)))


def place(n: int, cf: Cf) -> str:
    """Names a CF instruction in a message. Decoded code has no lines, so its offset stands in."""
    return f"{n:02} {cf.op}" + ("" if cf.line else f" (offset {n * SLOT:#x})")


def jump_outside(n: int, cf: Cf) -> Error:
    return error("bad-jump", f"{place(n, cf)} goes to ADDR({cf['addr']}), which is outside the program", cf.line)


def entry_size(chip: Chip) -> int:
    """The elements of the stack that a loop takes. A push takes one."""
    return 8 if chip.wavefront <= 32 and chip.family != "cayman" else 4


class Depth(NamedTuple):
    """What is on the stack as an instruction begins. In a subroutine, what its caller left there is not counted."""

    elements: int = 0
    pushes: int = 0
    loops: int = 0
    is_called: bool = False


@dataclass
class Flow:
    stack_size: int = 0
    depths: dict[int, Depth] = field(default_factory=dict)  # For each instruction that can be reached.
    routines: dict[int, range] = field(default_factory=dict)  # By first instruction; 0 is the main program.
    nesting: dict[int, int] = field(default_factory=dict)  # The most that each routine's calls add to the call depth.
    findings: list[Diagnostic] = field(default_factory=list)  # Branches that can be encoded, but go to the wrong place.


def trace(code: Code) -> Flow:
    """Refuses a branch out of the program, an unbalanced stack and recursion."""
    for n, cf in enumerate(code.cf):
        if cf.op in BRANCHES and cf["addr"] >= len(code.cf):
            raise jump_outside(n, cf)
    flow = Flow()
    elements = _Routine(code, flow, {}, (0,)).follow()
    if elements and code.chip.family == "cayman":
        elements += 2
    flow.stack_size = -(-elements // 4)
    return flow


@dataclass
class _Frame:
    start: int
    is_loop: bool
    elements: int  # On the stack, this frame included.
    pushes: int
    loop: "_Frame | None"  # The innermost loop around it.
    jumps: list[int] = field(default_factory=list)  # Those taken when no work-item of this frame is active.
    exits: list[int] = field(default_factory=list)


class _Routine:
    """A JUMP may only save time: it must skip nothing that an active work-item would run, and pop what it skips."""

    def __init__(self, code: Code, flow: Flow, needs: dict[int, int], callers: tuple[int, ...]) -> None:
        self.code = code
        self.flow = flow
        self.needs = needs  # Stack elements of each subroutine followed so far.
        self.callers = callers
        self.frames = [_Frame(callers[-1], False, 0, 0, None)]
        self.deepest = 0
        self.in_flight: dict[int, int] = {}  # The depth that each jump expects where it lands.
        self.landing: dict[int, list[int]] = {}
        self.overdue: list[int] = []  # Jumps whose work-items may be active again.
        self.entry_size = entry_size(code.chip)
        self.push_reserve = 2 if code.chip.family in EARLY_FAMILIES else 1

    def follow(self) -> int:
        """Returns the most stack elements in use."""
        span = self.flow.routines[self.callers[-1]] = routine(self.code, self.callers[-1])
        for n in span:
            cf, top = self.code.cf[n], self.frames[-1]
            loops = len(self.frames) - 1 - top.pushes
            self.flow.depths[n] = Depth(top.elements, top.pushes, loops, len(self.callers) > 1)
            if cf.op == "CALL_FS":
                self._reach(1)
            for jump in self.landing.pop(n, ()):
                if self.in_flight.pop(jump, len(self.frames)) != len(self.frames):
                    self._misplaced(jump, "where the stack is not as deep as its POP_CNT leaves it")
            for step in steps(cf):
                if step not in ("pop", "jump"):
                    self._check_overdue(n)
                self._step(step, n, cf)
        if len(self.frames) > 1:
            frame = self.frames[-1]
            closer = "ENDLOOP" if frame.is_loop else "POP"
            raise self._unbalanced(frame.start, f"has no {closer} before the end at {span[-1]:02}")
        for jump in self.in_flight:
            self._misplaced(jump, "which is not later in the same routine")
        return self.deepest

    def _step(self, step: str, n: int, cf: Cf) -> None:
        top = self.frames[-1]
        loop = top if top.is_loop else top.loop
        if step in ("push", "loop"):
            if len(self.frames) > MAX_FRAMES:
                raise error("too-large", f"{place(n, cf)} nests more than {MAX_FRAMES} pushes and loops", cf.line)
            is_loop = step == "loop"
            is_whole = is_loop or cf.op == "PUSH_WQM" or (cf["whole_quad_mode"] and not cf.bundles)
            elements = top.elements + (self.entry_size if is_whole else 1)
            self.frames.append(_Frame(n, is_loop, elements, top.pushes + (not is_loop), loop))
            self._reach(0)
        elif step in ("pop", "else"):
            if top.is_loop or len(self.frames) == 1:
                raise self._unbalanced(n, "has no PUSH to go with it" + (" inside its loop" if top.is_loop else ""))
            self.overdue += top.jumps
            top.jumps = []
            if step == "pop":
                self.frames.pop()
        elif step == "jump":
            top.jumps.append(n)
            self.landing.setdefault(cf["addr"], []).append(n)
            self.in_flight[n] = len(self.frames) - (0 if cf.op == "POP_JUMP" else cf["pop_count"])
        elif step == "call":
            self._call(n, cf)
        elif step != "run":
            if loop is None:
                raise self._unbalanced(n, "is outside any loop")
            if step == "endloop":
                self._end_loop(n, loop)
            elif cf.op in BRANCHES:
                loop.exits.append(n)

    def _end_loop(self, n: int, loop: _Frame) -> None:
        if (top := self.frames.pop()) is not loop:
            raise self._unbalanced(top.start, f"has no POP before its loop ends at {n:02}")
        self.overdue += loop.jumps
        for branch, target in {loop.start: n + 1, n: loop.start + 1, **dict.fromkeys(loop.exits, n)}.items():
            if self.code.cf[branch]["addr"] != target:
                self._misplaced(branch, "which does not match its loop", f"use {target}")

    def _call(self, n: int, cf: Cf) -> None:
        target = cf["addr"]
        if target in self.callers or len(self.callers) > MAX_CALL_DEPTH:
            raise self._unbalanced(n, f"nests calls more than {MAX_CALL_DEPTH} deep")
        if target not in self.needs:
            if not ends_routine(self.code.cf[target - 1]):
                raise error("bad-jump", f"{place(n, cf)} goes into the middle of another routine", cf.line)
            self.needs[target] = _Routine(self.code, self.flow, self.needs, (*self.callers, target)).follow()
        count = cf["call_count" if self.code.chip.family in EARLY_FAMILIES else "count"]
        nesting, caller = self.flow.nesting, self.callers[-1]
        nesting[caller] = max(nesting.get(caller, 0), count + nesting.get(target, 0))
        if nesting[caller] > MAX_CALL_DEPTH:  # The chip would skip the deepest call (EG 119).
            raise self._unbalanced(n, f"starts calls whose counts add up to more than {MAX_CALL_DEPTH}")
        self._reach(self.needs[target] + self.entry_size // 2)

    def _reach(self, more: int) -> None:
        top = self.frames[-1]
        self.deepest = max(self.deepest, top.elements + more + (self.push_reserve if top.pushes else 0))

    def _check_overdue(self, n: int) -> None:
        for jump in self.overdue:
            if self.in_flight.pop(jump, None) is not None:
                advice = "aim at the ELSE, or just past the pop with POP_CNT(1)"
                self._misplaced(jump, f"which skips {n:02} for work-items that should run it", advice)
        self.overdue = []

    def _misplaced(self, n: int, why: str, advice: str = "") -> None:
        cf = self.code.cf[n]
        message = f"{place(n, cf)} goes to {cf['addr']:02}, {why}"
        self.flow.findings.append(Diagnostic("warning", "bad-jump", message, cf.line, suggestion=advice))

    def _unbalanced(self, n: int, why: str) -> Error:
        return error("unbalanced-stack", f"{place(n, self.code.cf[n])} {why}", self.code.cf[n].line)
