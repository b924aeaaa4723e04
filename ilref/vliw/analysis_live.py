"""Which register lanes hold a value that a work-item will still read, at each line of a listing.

A set of lanes is an integer with bit 4 n + k for lane k of Rn. The paths are those of one work-item: when a test turns
it off, it goes straight to the ELSE, pop or loop end that turns it on again.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import NamedTuple

from ilref.ir.dataflow import solve
from ilref.isa import flow
from ilref.isa.conventions import comparand_lane
from ilref.isa.model import FIRST_TEMPORARY, INDEX_SHARED, SEL_0, SEL_1, Bundle, Cf, Code, Fielded
from ilref.isa.opcodes import numbered, opcodes
from ilref.isa.words import layout_of

ALL = (1 << 4 * FIRST_TEMPORARY) - 1
X_LANES = ALL // 15
_CAYMAN_EXITS = {1: "break", 2: "continue"}  # By the OMOD of a test that updates the mask.


class Effect(NamedTuple):
    reads: int = 0
    overwrites: int = 0

    def before(self, after: int) -> int:
        return self.reads | after & ~self.overwrites


@dataclass(eq=False)
class _Step:
    cf: int
    effects: list[Effect] = field(default_factory=list)
    successors: list["_Step"] = field(default_factory=list)
    live_in: int = 0
    live_out: int = 0


@dataclass
class _Frame:
    head: _Step | None = None  # Only a loop has one.
    waiting: list[_Step] = field(default_factory=list)  # Where work-items were turned off.


def gprs_in(lanes: int) -> int:
    return ((lanes | lanes >> 1 | lanes >> 2 | lanes >> 3) & X_LANES).bit_count()


def live_by_line(code: Code, gprs: int) -> list[int]:
    """The lanes live on the way into each of `code.instructions()`. The slots of a bundle have the same."""
    spans = flow.trace(code).routines
    calls = {start: {n: code.cf[n]["addr"] for n in span if code.cf[n].op == "CALL"} for start, span in spans.items()}
    callees_first = list(TopologicalSorter({start: calls[start].values() for start in spans}).static_order())
    paths: dict[int, list[_Step]] = {}
    summaries: dict[int, Effect] = {}
    effects = _Effects(code.chip.family, gprs, summaries)
    for start in callees_first:
        paths[start] = _paths(code, spans[start], effects)
        if start:
            summaries[start] = Effect(_solve(paths[start], 0), ALL & ~_solve(paths[start], ALL))
    wanted = dict.fromkeys(spans, 0)  # What the callers of each routine read after it.
    found: dict[int, list[int]] = {}
    for start in reversed(callees_first):
        _solve(paths[start], wanted[start])
        for step in paths[start][:-1]:
            found.setdefault(step.cf, [step.live_in])
            if step.cf in calls[start]:
                wanted[calls[start][step.cf]] |= step.live_out
            elif step.effects:
                found[step.cf][1:] = _backwards(step)
    return [lanes for n, cf in enumerate(code.cf) for lanes in _for_each_line(cf, found.get(n, [0]))]


def _for_each_line(cf: Cf, live: list[int]) -> Iterator[int]:
    yield live[0]
    sizes = [len(bundle.ops) for bundle in cf.bundles] + [1] * len(cf.fetches)
    for size, lanes in zip(sizes, live[1:] or [0] * len(sizes), strict=False):
        yield from [lanes] * size


def _backwards(step: _Step) -> list[int]:
    live = [step.live_out]
    for effect in reversed(step.effects):
        live.append(effect.before(live[-1]))
    return live[::-1]


def _solve(steps: list[_Step], at_end: int) -> int:
    return solve(steps, lambda position, _: _backwards(steps[position])[0], 0, at_end)


def _paths(code: Code, span: range, effects: "_Effects") -> list[_Step]:
    """The steps of a routine, linked as a work-item can take them, and one more for its end."""
    steps: list[_Step] = []
    frames, loops = [_Frame()], list[_Frame]()
    arriving: list[_Step] = []
    for n in span:
        cf = code.cf[n]
        for kind in list(flow.steps(cf)) or ["jump"]:
            step = _Step(n, effects.of(cf) if kind in ("run", "call") else [])
            steps.append(step)
            for source in arriving:
                source.successors.append(step)
            arriving = [step]
            leaves = _turns_off(cf, code.chip.family) if kind == "run" else kind
            if leaves in ("break", "continue") and loops:
                _leave(step, loops[-1], leaves)
                arriving = [step] if cf.bundles else []
            elif leaves == "wait":
                frames[-1].waiting.append(step)
            elif kind == "push":
                frames.append(_Frame())
            elif kind == "else":
                arriving, frames[-1].waiting = frames[-1].waiting, arriving
            elif kind == "pop":
                arriving += frames.pop().waiting
            elif kind == "loop":
                loops.append(_Frame(step, [] if cf.op == "LOOP_START_DX10" else [step]))
                frames.append(loops[-1])
            elif kind == "endloop":
                _leave(step, loops.pop(), "continue")
                arriving = frames.pop().waiting
    end = _Step(span[-1])
    for source in arriving + frames[0].waiting:
        source.successors.append(end)
    return [*steps, end]


def _leave(step: _Step, loop: _Frame, how: str) -> None:
    if how == "continue" and loop.head:
        step.successors.append(loop.head)
    else:
        loop.waiting.append(step)


def _turns_off(cf: Cf, family: str) -> str:
    """What becomes of a work-item that fails the clause's test: "wait", "break", "continue", or with no test ""."""
    tests = [alu for bundle in cf.bundles for alu in bundle.ops if alu.update_exec_mask]
    if not tests or cf.op in ("ALU_BREAK", "ALU_CONTINUE"):
        return ""
    return _CAYMAN_EXITS.get(tests[-1].omod, "wait") if family == "cayman" else "wait"


def _union(sets: Iterable[int]) -> int:
    lanes = 0
    for more in sets:
        lanes |= more
    return lanes


class _Effects:
    """What instructions read and overwrite. An indexed read may be of any register from its base up."""

    def __init__(self, family: str, gprs: int, routines: dict[int, Effect]) -> None:
        self.family = family
        self.allocated = ALL & (1 << 4 * gprs) - 1
        self.routines = routines

    def of(self, cf: Cf) -> list[Effect]:
        if cf.op == "CALL":
            return [self.routines[cf["addr"]]]
        if opcodes(self.family)[cf.op].field == "cf_export":
            return [self._transfer(cf)]
        return [*map(self._bundle, cf.bundles), *map(self._fetch, cf.fetches)]

    def _lanes(self, gpr: int, selectors: Iterable[int], is_indexed: bool = False, burst: int = 0) -> int:
        pattern = _union(1 << selector for selector in selectors if selector < SEL_0)
        rows = X_LANES if is_indexed else X_LANES & (1 << 4 * burst + 4) - 1
        return pattern * rows << 4 * gpr & self.allocated

    def _bundle(self, bundle: Bundle) -> Effect:
        reads = overwrites = 0
        for alu in bundle.ops:
            opcode = opcodes(self.family)[alu.op]
            for source in alu.sources[: opcode.source_count]:
                if not (source.rel and alu.index_mode >= INDEX_SHARED):
                    reads |= self._lanes(source.sel, [source.chan], source.rel)
            if alu.write and not (alu.rel or alu.pred_sel or opcode.field == "lds"):
                overwrites |= self._lanes(alu.gpr, [alu.chan])
        return Effect(reads, overwrites)

    def _fetch(self, fetch: Fielded) -> Effect:
        layout, burst = layout_of(fetch.op, self.family), fetch["burst_count"]
        selectors = [fetch[name] for name in layout.widths if name.startswith("src_sel")]
        if layout.name == "memory_read" and not fetch["indexed"]:
            selectors = []
        if "write_mask" in layout.widths:
            written = _lanes_of_mask(fetch["write_mask"])
        else:
            written = [lane for lane, selector in enumerate(fetch.swizzle("dst_sel")) if selector <= SEL_1]
        stores = "dst_gpr" not in layout.widths
        return Effect(
            self._lanes(fetch["src_gpr"], selectors, fetch["src_rel"] == 1, burst if stores else 0),
            0 if stores or fetch["dst_rel"] else self._lanes(fetch["dst_gpr"], written, burst=burst),
        )

    def _transfer(self, cf: Cf) -> Effect:
        kind = layout_of(cf.op, self.family).name
        data = list(cf.swizzle("sel")) if kind == "export" else _lanes_of_mask(cf["comp_mask"])
        index = [0] if kind != "export" and cf["type"] & 1 else []
        if kind == "rat" and (operation := numbered(self.family).get(("rat", cf["rat_inst"]))):
            if operation.name == "RAT_STORE_TYPED":
                index = [0, 1, 2] if index else []
            elif "STORE" not in operation.name:
                data = [0, comparand_lane(self.family)] if operation.mnemonic.startswith(("CMP", "MSK")) else [0]
                data += [1] if operation.name.endswith("_RTN") else []
        address = self._lanes(cf["index_gpr"], index)
        moved = self._lanes(cf["rw_gpr"], data, bool(cf["rw_rel"]), cf["burst_count"])
        if self.family == "r600" and kind == "memory" and cf["type"] & 2:
            return Effect(address, 0 if cf["rw_rel"] else moved)
        return Effect(address | moved)


def _lanes_of_mask(mask: int) -> list[int]:
    return [lane for lane in range(4) if mask >> lane & 1]
