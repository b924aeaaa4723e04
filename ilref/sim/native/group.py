"""Generates the code of a row of pixels or a group: passes, in each of which its wavefronts take turns.

A pass ends at a barrier, and before an access that could show the order of the turns. What all wavefronts share is
worked out before the pass, and what each one carries to a later stretch of code waits in its frame.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.memory import Memory
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, escapes, instructions, last_uses, variables_set, walk
from ilref.llvm.writer import Slot, V, i64
from ilref.sim.native.few import Few, first_few
from ilref.sim.native.frames import Frames
from ilref.sim.native.iterations import GroupIterations
from ilref.sim.native.lockstep import Order, Touch, include
from ilref.sim.native.sharing import Sharing, reads_constants
from ilref.sim.native.values import Parts
from ilref.sim.native.wavefront import Exits, Wavefront


class _Active(NamedTuple):
    """Who is active: those still in the innermost `loop` that they may leave apart, who pass all the `tests` since."""

    loop: Loop | None = None
    tests: tuple[tuple[Operand, bool], ...] = ()


class _Takers(NamedTuple):
    """The wavefronts that may be active: those from `first` up to `end`, by number or else by place in a list."""

    first: Slot
    end: Slot
    listed: Hashable = None


@dataclass
class _Stretch:
    """Neighbours in one block, which a wavefront runs in one go."""

    active: _Active
    last_uses: dict[Operand, int]
    nodes: list[Node] = field(default_factory=list)
    end: int = 0  # The position of the last in the block.
    instead: Callable[[], object] | None = None  # What to write for a loop, with all that the loop would have at hand.


class Group:
    def __init__(self, wave: Wavefront, sharing: Sharing, order: Order | None, enter: Callable[[V], None]) -> None:
        """`enter` makes the wavefront of that number the current one."""
        self.wave, self.out, self.sharing, self.enter = wave, wave.out, sharing, enter
        self._order = order
        self.frames = Frames(wave.out)
        self._body = wave.analysis.program.body
        self._mentions = Counter(node.attrs for node in instructions(self._body, ops.GET, ops.SET))
        self._carried: frozenset[Variable] = frozenset()  # From one iteration of an open loop to the next.
        self._labels: dict[ops.Operation, str] = {}
        self._active = self._counted = _Active()  # The latter for the innermost loop that is taken together.
        self._steps: list[_Stretch | Callable[[], object]] = []  # Of the pass that is not yet written.
        self._touched: dict[Memory, Touch] = {}
        self._finished_with: list[Hashable] = []
        self._counts: GroupIterations | None = None
        self._turns: tuple[V, V]
        self._number: V
        self._takers: _Takers | None = None

    def run(self, first: V, end: V, several_passes: bool) -> None:
        """Takes the wavefronts with these numbers."""
        self._turns = first, end
        loops = [node for node in walk(self._body) if isinstance(node, Loop)]
        if several_passes and loops:
            has_own = bool(self.wave.iterations.idle) or not self.sharing.together.issuperset(loops)
            has_own |= bool(self.wave.rows)
            self._counts = GroupIterations(self.wave.iterations, self.frames, has_own)
            self._steps += [self._counts.begin] * self._counts.has_own
        self._block(self._body)
        self._end_pass()

    def _end_pass(self) -> None:
        steps, self._steps, self._touched = self._steps, [], {}
        out = self.out

        takers = self._takers

        def turn(place: V) -> None:
            number = self._number = (
                out.get(self.frames.listed(takers.listed, place)) if takers and takers.listed else place
            )
            self.frames.enter(number)
            self.enter(number)
            for step in steps:
                self._stretch(step) if isinstance(step, _Stretch) else step()

        if steps and not takers:
            out.repeat(*self._turns, turn)
        elif steps and takers:
            with out.only_if(out.op("icmp ult", first := out.get(takers.first), end := out.get(takers.end))):
                out.repeat(first, end, turn)
        while self._finished_with:
            self.frames.release(self._finished_with.pop())

    def _pass(self, step: Callable[[], object]) -> None:
        self._steps.append(step)
        self._end_pass()

    def _block(self, block: list[Node]) -> None:
        last, sharing = last_uses(block), self.sharing
        dying: dict[int, list[Operand]] = {}
        for node in block:
            for result in node.results if isinstance(node, Instruction) else ():
                dying.setdefault(last[result], []).append(result)
        for position, node in enumerate(block):
            if isinstance(node, If) and node in sharing.together:
                self._if_together(node)
            elif isinstance(node, If) and (node in sharing.meeting or (not self._steps and self._first_few(node))):
                self._if_apart(node)
            elif isinstance(node, Loop) and node in sharing.meeting:
                self._loop(node)
            elif isinstance(node, Instruction) and node in sharing.meeting:
                self._barrier(node)
            elif isinstance(node, Instruction) and node.op in self._labels:
                self._end_pass()
                self.out.jump(self._labels[node.op])
            elif self._leaves_work(node):
                stretch = self._stretch_for(node, last)
                stretch.nodes.append(node)
                stretch.end = position
            self._finished_with += dying.get(position, ())

    def _leaves_work(self, node: Node) -> bool:
        """Writes what is shared. A constant is read early too, but whether it is out of range is noted in its place."""
        for inner in instructions([node]):
            if inner in self.sharing.common:
                self.wave.ahead(inner)
        if not isinstance(node, Instruction):
            return True
        if node in self.sharing.common:
            return reads_constants(node) and node not in self.wave.memories.certain
        return not node.results or node.results[0] not in self.sharing.recomputed

    def _stretch_for(self, node: Node, last: dict[Operand, int]) -> _Stretch:
        if self._order and (touches := self._order.touches.get(node)):
            if self._order.clashes(self._touched, touches):
                self._end_pass()
            include(self._touched, touches)
        if not (self._steps and isinstance(stretch := self._steps[-1], _Stretch) and stretch.last_uses is last):
            self._steps.append(stretch := _Stretch(self._active, last))
        return stretch

    def _fetch(self, value: Operand, at_hand: set[Operand]) -> None:
        if value in at_hand or self.sharing.is_shared(value):
            return
        at_hand.add(value)
        if made := self.sharing.recomputed.get(value):
            for arg in made.args:
                self._fetch(arg, at_hand)
            self.wave.block([made])
        else:
            self.wave.values[value] = self.frames.saved(value)

    def _masks(self, active: _Active) -> Parts:
        wave = self.wave
        masks = self.frames.saved(active.loop) if active.loop else wave.launched
        for condition, wanted in active.tests:
            self._fetch(condition, set())
            masks = wave.among(masks, condition, wanted)
        return masks

    def _stretch(self, stretch: _Stretch) -> None:
        wave, out, frames, loop = self.wave, self.out, self.frames, stretch.active.loop
        has_loops = any(isinstance(node, Loop) for node in walk(stretch.nodes))
        counts = self._counts if has_loops else None
        masks, everybody = self._masks(stretch.active), stretch.active == _Active()
        with nullcontext() if everybody else out.only_if(out.any(*masks)):
            if has_loops:
                (counts.resume if counts else wave.iterations.restart)()
            continued = frames.slots((loop, "continued")) if loop and escapes(loop.body, ops.CONTINUE) else []
            with self._variables(stretch), wave.running(masks, everybody, Exits({}, continued)):
                at_hand: set[Operand] = set()
                for node in stretch.nodes:
                    at_hand.update(result for inner in instructions([node]) for result in inner.results)
                    for arg in (arg for inner in walk([node]) for arg in inner.args):
                        self._fetch(arg, at_hand)
                    stretch.instead() if stretch.instead else wave.block([node])
                    for result in node.results if isinstance(node, Instruction) else ():
                        if stretch.last_uses[result] > stretch.end and not self.sharing.is_shared(result):
                            frames.save(result, wave.values[result])
            if counts:
                counts.suspend()
            if escapes(stretch.nodes, *ops.JUMPS):
                left = wave.combine("xor", masks, wave.get(wave.mask))
                frames.save(loop, wave.combine("xor", frames.saved(loop), left))

    @contextmanager
    def _variables(self, stretch: _Stretch) -> Iterator[None]:
        """One that lives beyond the stretch is used in its frame, unless a loop would rather have it in a register."""
        wave, out = self.wave, self.out
        mentions = Counter(node.variable for node in instructions(stretch.nodes, ops.GET, ops.SET))
        loops: list[Node] = [node for node in walk(stretch.nodes) if isinstance(node, Loop)]
        looped = {node.variable for node in instructions(loops, ops.GET, ops.SET)}
        changed, copies = variables_set(stretch.nodes), []
        for cell in (cell for cell in mentions if cell not in self.sharing.shared):
            shapes = wave.shapes(cell)
            if mentions[cell] == self._mentions[cell] and cell not in self._carried:
                wave.variables[cell] = [out.slot_holding(shape) for shape in shapes]
            elif cell in looped:
                wave.variables[cell] = [out.slot_holding(out.get(slot)) for slot in self.frames.slots(cell, shapes)]
                copies += [cell] * (cell in changed)
            else:
                wave.variables[cell] = self.frames.slots(cell, shapes)
        yield
        for cell in copies:
            self.frames.save(cell, wave.get(wave.variables[cell]))

    def _barrier(self, node: Instruction) -> None:
        self._end_pass()
        if (active := self._active) == _Active():
            return
        out, wave = self.out, self.wave
        present, absent = (out.slot_holding(V("i1", "false")) for _ in range(2))

        missing = partial(self._skipping, _Active(), active)

        def look() -> None:
            out.set(present, out.op("or", out.get(present), out.any(*self._masks(active))))
            out.set(absent, out.op("or", out.get(absent), out.any(*missing())))

        self._pass(look)
        with out.only_if(out.op("and", out.get(present), out.get(absent)), rare=True):
            self._pass(lambda: wave.stop_if_missing(node, missing()))

    def _if_together(self, node: If) -> None:
        self._end_pass()
        done = self.out.fresh()
        with self.out.only_if(self.wave.values.of(node.condition, "bool")[0]):
            self._block(node.then)
            self._end_pass()
            self.out.jump(done)
        self._block(node.otherwise)
        self._end_pass()
        self.out.fall_into(done)

    def _if_apart(self, node: If) -> None:
        """If it is likely that few take the branch, its passes are for their wavefronts alone."""
        outer, takers, few = self._active, self._takers, self._first_few(node)
        for block, wanted in zip(node.blocks(), (True, False), strict=True):
            self._active = outer._replace(tests=(*outer.tests, (node.condition, wanted)))
            narrowed = bool(block) and (bool(few) or self._has_many_passes(block))
            if narrowed:
                self._takers = self._wavefronts_of(few) if few else self._find_takers()
            self._block(block)
            if narrowed:
                self._end_pass()
            self._takers = takers
        self._active = outer

    def _has_many_passes(self, block: list[Node]) -> bool:
        writes = sum(1 for _ in instructions(block, *ops.WRITES))
        loops = any(isinstance(node, Loop) and node in self.sharing.meeting for node in walk(block))
        return (writes > 1 or loops) and not any(instructions(block, ops.BARRIER))

    def _find_takers(self, key: Hashable = None) -> _Takers:
        """A list takes no branch to make, and saves each later pass one that is hard to foresee."""
        out, active, key = self.out, self._active, key or object()
        count = out.slot_holding(i64(0))

        def look() -> None:
            out.set(self.frames.listed(key, so_far := out.get(count)), self._number)
            out.set(count, out.op("add", so_far, out.cast("zext", out.any(*self._masks(active)), "i64")))

        self._pass(look)
        return _Takers(out.slot_holding(i64(0)), count, key)

    def _first_few(self, node: If) -> Few | None:
        return first_few(node, self.sharing) if self.sharing.meeting else None

    def _wavefronts_of(self, few: Few) -> _Takers:
        self._end_pass()
        if self._takers and self._takers.listed:
            return self._takers
        out, (bound,) = self.out, self.wave.values.of(few.bound)
        bound = out.cast("zext", out.math("smax", bound, bound.like(0)) if few.signed else bound, "i64")
        first, end = map(out.get, self._takers[:2]) if self._takers else self._turns
        end = out.math("umin", out.op("add", out.op("udiv", bound, few.factor * self.wave.width), 1), end)
        return _Takers(out.slot_holding(first), out.slot_holding(end))

    def _loop(self, node: Loop) -> None:
        """If no two of the group's rows meet, it needs no passes."""

        def in_a_pass(write: Callable[[], None]) -> None:
            for cell in sorted(variables_set(node.body) & self.sharing.shared):
                self.wave.declare(cell)
            self._steps.append(_Stretch(self._active, {}, [node], instead=write))
            self._end_pass()

        with self.wave.unless_by_rows(node, in_a_pass):
            (self._loop_together if node in self.sharing.together else self._loop_apart)(node)

    @contextmanager
    def _looping(self, node: Loop, labels: dict[ops.Operation, str], active: _Active) -> Iterator[None]:
        assert self._counts
        self._end_pass()
        outer = self._labels, self._active, self._carried
        self._labels, self._active = labels, active
        self._carried |= self.wave.analysis.live_at_head(node)
        with self.wave.iterations.inside(node, self._counts.most_so_far()):
            yield
        self._labels, self._active, self._carried = outer

    def _loop_together(self, node: Loop) -> None:
        out, wave, counts, active = self.out, self.wave, self._counts, self._active
        head, done, outer = out.fresh(), out.fresh(), self._counted
        assert counts
        if active != outer:
            out.jump_if(out.op("icmp eq", out.get(self._find_takers().end), 0), skipped := out.fresh())
        self._counted, before = active, counts.together()
        with self._looping(node, {ops.BREAK: done, ops.CONTINUE: head}, active):
            out.fall_into(head)
            with out.only_if(counts.count_for_group(together=True), rare=True):
                self._pass(lambda: self._check_iterations(active))
            self._block(node.body)
            self._end_pass()
            out.jump(head)
            out.fall_into(done)
        self._counted = outer
        if active != outer:
            if wave.iterations.idle:
                takers, self._takers = self._takers, None
                self._pass(lambda: counts.excuse([out.op("xor", x, -1) for x in self._skipping(outer, active)], before))
                self._takers = takers
            out.fall_into(skipped)

    def _skipping(self, outer: _Active, inner: _Active) -> Parts:
        return self.wave.combine("xor", self._masks(outer), self._masks(inner))

    def _check_iterations(self, active: _Active) -> None:
        assert self._counts
        with self.out.only_if(self.out.any(*(masks := self._masks(active)))):
            self._counts.resume()
            self.wave.iterations.check(masks, self.wave.place.first_item)

    def _loop_apart(self, node: Loop) -> None:
        wave, out, frames, counts = self.wave, self.out, self.frames, self._counts
        assert counts
        continues, outer = escapes(node.body, ops.CONTINUE), self._takers

        def count() -> None:
            if continues:
                frames.save((node, "continued"), [out.nobody] * wave.parts)
            counts.count_own(frames.saved(node))

        def check() -> None:
            with out.only_if(out.any(*(masks := frames.saved(node)))):
                counts.resume()
                wave.count_iteration(node, masks)

        def resume() -> None:
            frames.save(node, wave.combine("or", frames.saved(node), frames.saved((node, "continued"))))

        self._steps.append(partial(lambda active: frames.save(node, self._masks(active)), self._active))
        # A barrier must see who is missing.
        narrows = not any(instructions(node.body, ops.BARRIER))
        first = self._find_takers() if narrows else None
        with self._looping(node, {}, _Active(node)):
            self._takers = first or outer
            out.fall_into(head := out.fresh())
            with out.only_if(counts.count_for_group(together=False), rare=True):
                self._pass(check)
            self._steps.append(count)
            self._block(node.body)
            self._steps += [resume] * continues
            left = out.get(self._find_takers(first and first.listed).end)
            if first:
                out.set(first.end, left)
            out.jump_if(out.op("icmp ne", left, 0), head)
        self._takers = outer
