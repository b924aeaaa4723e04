"""Generates the code of one wavefront: a few vectors of work-items, with divergence as a mask."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from operator import call
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Neighbour, Variable
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, escapes, walk
from ilref.llvm.writer import Slot, V, i64
from ilref.sim.native.addresses import ENLIST, LISTED, LISTED_COUNT, MEASURE, PROBE, RAMP, Echo, Ramp, has_scalar_form
from ilref.sim.native.alone import Alone, Counting
from ilref.sim.native.doubles import Double
from ilref.sim.native.iterations import Iterations, leave_if_stopped, stop
from ilref.sim.native.lists import ColumnList
from ilref.sim.native.memory import Masks, Memories
from ilref.sim.native.plan import Plan
from ilref.sim.native.retries import is_better_in_turn
from ilref.sim.native.row_survey import Survey
from ilref.sim.native.row_vectors import RowVectors
from ilref.sim.native.rows import Rows, rows_of
from ilref.sim.native.runs import measure, probe
from ilref.sim.native.sprints import sprint_of
from ilref.sim.native.stragglers import Losers, Stragglers, costs_of
from ilref.sim.native.strips import in_strips
from ilref.sim.native.values import Parts, Values

_LONGEST_BLOCK = 500  # Instructions with no branch, since LLVM's time for a block grows with the square of its length.


class Place(NamedTuple):
    row: Parts
    column: Parts
    first_column: Parts
    first_item: V


class Exits(NamedTuple):
    """Where `break` and `continue` go, if all active work-items take them together; else where the latter wait."""

    labels: dict[ops.Operation, str]
    continued: list[Slot]


class Wavefront:
    def __init__(self, values: Values, memories: Memories, plan: Plan) -> None:
        out, parts = self.out, self.parts = values.out, values.parts
        analysis, shape, self._numbering = plan.analysis, plan.shape, plan.numbering
        self.values, self.memories, self.analysis, self.width = values, memories, analysis, shape.width
        self._packed_group = shape.group * analysis.rows_vary
        self._steps, self._solos, self._retries = plan.steps.guesses, plan.solos, plan.retries
        self._written = 0
        self._written_ahead: set[Instruction] = set()
        self.mask = [out.slot(out.nobody) for _ in range(parts)]
        self.variables: dict[Variable, list[Slot]] = {}
        loops = [node for node in walk(analysis.program.body) if isinstance(node, Loop)]
        counts_differ = len(loops) > 1 and (analysis.partial or plan.sharing.skipped_by_some)
        self.iterations = Iterations(out, parts if counts_differ else 0, plan.numbering)
        self.rows = {loop: rows for loop in loops if (rows := rows_of(loop, plan))}
        self.listed = ColumnList(out)
        self.place: Place
        self.launched: Parts
        self._at_hand: Masks | None = None  # The masks, if they have been read.
        self._full = False  # Every lane is known to be active.
        self._exits = Exits({}, [])
        self._when_idle = ""  # Where to go when no work-item is left active.

    def shapes(self, variable: Variable) -> Parts:
        shape = V("double" if isinstance(variable, Double) else "i32", "zeroinitializer")
        shape = shape._replace(element="float") if variable in self.values.floats else shape
        return [shape._replace(lanes=self.out.lanes)] * self.parts if variable in self.analysis.varying else [shape]

    @contextmanager
    def running(self, masks: Parts, everybody: bool, exits: Exits) -> Iterator[None]:
        """Around blocks for these work-items, of which there are some."""
        self._at_hand = None
        self.out.set_each(self.mask, masks)
        self._full = everybody and masks[0] == self.out.everybody
        self._exits, self._when_idle = exits, self.out.fresh()
        yield
        self.out.fall_into(self._when_idle)

    def among(self, masks: Parts, condition: Operand, wanted: bool) -> Parts:
        tests = [test if test.lanes else self.out.mask(test) for test in self.values.of(condition, "bool")]
        return self.combine("and", masks, tests if wanted else [self.out.op("xor", test, -1) for test in tests])

    def count_iteration(self, loop: Loop, masks: Parts) -> None:
        self.iterations.count(masks, loop in self.analysis.partial, self.place.first_item)

    def declare(self, shared: Variable) -> None:
        if shared not in self.variables:
            self.variables[shared] = [self.out.slot(shape) for shape in self.shapes(shared)]

    def ahead(self, node: Instruction) -> None:
        """Writes an instruction that all wavefronts share, before their turns or at the start of the function."""
        out = self.out
        if node.op is ops.SET:
            self.declare(node.variable)
        invariant = bool(node.args) and node.op is not ops.SET and all(map(self.values.is_invariant, node.args))
        with out.at_entry() if invariant else nullcontext():
            if node.op is ops.LOAD:
                self.memories.read_early(node)
            else:
                self.block([node])
        self.values.invariant.update(node.results if invariant else ())
        self._written_ahead.add(node)

    def get(self, slots: list[Slot]) -> Parts:
        return [self.out.get(slot) for slot in slots]

    def combine(self, op: str, a: Parts, b: Parts) -> Parts:
        return [self.out.op(op, x, y) for x, y in zip(a, b * len(a), strict=False)]

    def _active(self) -> Masks | None:
        if not (self._full or self._at_hand):
            self._at_hand = Masks(self.out, self.get(self.mask))
        return None if self._full else self._at_hand

    def block(self, block: list[Node]) -> None:
        for node in block:
            self._written += 1
            if self._written % _LONGEST_BLOCK == 0 and self.out.lines is not self.out.entry:
                leave_if_stopped(self.out)
            if not isinstance(node, Instruction):
                self._statement(node)
            elif node in self._written_ahead:
                if node.op is ops.LOAD:
                    self.memories.note_stray(node, self._active())
            elif node.op.is_arithmetic:
                self.values.compute(node)
            elif node.op in ops.JUMPS:
                self._jump(node.op)
            elif node.op in ops.ACCESSES:
                self.memories.access(node, self._active())
            elif node.op is ops.BARRIER:
                self._barrier(node)
            elif isinstance(node.op, Echo):
                self._echo(node)
            else:
                self._move(node)

    def _statement(self, node: Node) -> None:
        masks = self._at_hand
        if isinstance(node, If):
            (self._divergent_if if node.condition in self.analysis.varying else self._uniform_if)(node)
        elif isinstance(node, Loop):
            with self.unless_by_rows(node):
                self._at_hand = masks
                (self._solo if self._is_better_solo(node) else self._loop)(node)
        else:
            raise TypeError("the primitive tier has no switch")
        self._at_hand = None if not self._exits.labels and escapes([node], *ops.JUMPS) else masks

    def _inner(self, block: list[Node], masks: Masks | None) -> None:
        self._at_hand = masks
        self.block(block)

    def _set(self, node: Instruction) -> None:
        slots, kind = self.variables[node.variable], "f64" if isinstance(node.variable, Double) else "u32"
        new = [self.out.cast("bitcast", part, slots[0].shape.element) for part in self.values.each(node.args[0], kind)]
        if node in self.analysis.masked and (masks := self._active()):
            triples = zip(masks, new, map(self.out.kept, slots), strict=True)
            new = [self.out.select(mask, self.out.spread(value), old) for mask, value, old in triples]
        self.out.set_each(slots, new)

    def _move(self, node: Instruction) -> None:
        out = self.out
        if node.op is ops.SET:
            self._set(node)
        elif node.op is ops.GET:
            self.values[node.results[0]] = self.get(self.variables[node.variable])
        elif node.op is ops.SHUFFLE:
            picks = [lane ^ node.having(Neighbour).flip for lane in range(out.lanes)]
            self.values[node.results[0]] = [
                out.shuffle(x, None, picks) if x.lanes else x for x in self.values.of(node.args[0])
            ]
        elif node.op is RAMP:
            numbers, firsts = Ramp.of(node.args), range(0, self.width, out.lanes)
            self.values[node.results[0]] = [out.numbers(numbers[at : at + out.lanes]) for at in firsts]
        elif node.op in (PROBE, MEASURE):
            self._probe(node)
        elif node.op is ENLIST:
            self.listed.add(self.place.column, self.get(self.mask))
        elif node.op is LISTED:
            self.values[node.results[0]] = self.listed.read(self.place.first_column[0], self.width)
        elif node.op is LISTED_COUNT:
            self.values[node.results[0]] = [out.get(self.listed.count)]
        else:
            self.values[node.results[0]] = getattr(self.place, node.op.name)

    def _echo(self, node: Instruction) -> None:
        with self.out.only_if(self.memories.has_strayed(), rare=True):
            self.memories.echo(node, self.among(self.get(self.mask), node.args[0], True))

    def _probe(self, node: Instruction) -> None:
        out, step, run = self.out, self._steps.get(node.results[0]), node.args[-1]
        assert isinstance(run, int)
        indexes, count = [*map(out.spread, self.values.each(node.args[0]))], max(1, run // out.lanes)
        if step is None:
            rows = [measure(out, indexes[part : part + count]) for part in range(0, self.parts, count)]
            probed = [row for row in rows for _ in range(count)]
        else:
            probed = [probe(out, index, step, run) for index in indexes]
        self.values.update(zip(node.results, map(list, zip(*probed, strict=True)), strict=True))

    def _barrier(self, node: Instruction) -> None:
        """Reached only if the wavefront holds whole groups."""
        out, active = self.out, self._active()
        if not active:
            return
        missing, present = self.combine("xor", self.launched, active), [*active]
        for bit in range(self._packed_group.bit_length() - 1):
            partners = [out.shuffle(x, None, [lane ^ 1 << bit for lane in range(out.lanes)]) for x in present]
            present = self.combine("or", present, partners)
        self.stop_if_missing(node, self.combine("and", missing, present) if self._packed_group else missing)

    def stop_if_missing(self, barrier: Instruction, missing: Parts) -> None:
        out = self.out
        with out.only_if(out.any(*missing), rare=True):
            lane = out.first(*missing)
            stop(out, "missed-barrier", i64(barrier.line), out.op("add", self.place.first_item, lane), self._numbering)

    def _jump(self, op: ops.Operation) -> None:
        if not self._exits.labels:
            if op is ops.CONTINUE:
                self.out.set_each(
                    self._exits.continued, self.combine("or", self.get(self._exits.continued), self.get(self.mask))
                )
            self.out.set_each(self.mask, [self.out.nobody])
        self.out.jump(self._exits.labels.get(op, self._when_idle))

    def _uniform_if(self, node: If) -> None:
        done, masks = self.out.fresh(), self._at_hand
        with self.out.only_if(self.values.of(node.condition, "bool")[0]):
            self._inner(node.then, masks)
            self.out.jump(done)
        self._inner(node.otherwise, masks)
        self.out.fall_into(done)

    def _under(self, masks: Parts, block: list[Node]) -> Parts:
        """Runs a block for these work-items, if there are any, and gives those that reach its end."""
        if not block:
            return masks
        if len(block) == 1 and isinstance(block[0], Instruction) and block[0].op is ops.BREAK:
            return [self.out.nobody] * self.parts
        outer = self._when_idle, self._full
        self._when_idle, self._full = self.out.fresh(), False
        self.out.set_each(self.mask, masks)
        self.out.jump_if(self.out.any(*masks), self._when_idle, when=False)
        self._inner(block, None)
        self.out.fall_into(self._when_idle)
        self._when_idle, self._full = outer
        return self.get(self.mask)

    def _divergent_if(self, node: If) -> None:
        before = self.get(self.mask)
        taken, rest = (self.among(before, node.condition, wanted) for wanted in (True, False))
        after_then, after_otherwise = self._under(taken, node.then), self._under(rest, node.otherwise)
        if escapes([node], *ops.JUMPS):
            self._full = False
            self.out.set_each(self.mask, after := self.combine("or", after_then, after_otherwise))
            self.out.jump_if(self.out.any(*after), self._when_idle, when=False)
        else:
            self.out.set_each(self.mask, before)

    def _sprint(self, node: Loop, masks: Masks | None, counts_idle: bool) -> bool:
        """Writes the iterations that need no test, if any can be foreseen."""
        out, memories = self.out, self.memories
        if not (sprint := sprint_of(node, self.analysis)):
            return False
        walks = memories.walks(sprint)
        walked = {access for each in walks for access in each.places}
        unwalked = (pair for pair in sprint.steps.items() if pair[0] not in walked)
        steps = {access: step for access, step in unwalked if memories.can_look_ahead(access)}
        if not (walks or (steps and (sprint.is_cheap or self.width == 1))):
            return False

        def iteration(on_strips: dict[Instruction, list[list[Slot]]]) -> None:
            with memories.knowing(steps, on_strips):
                self._inner(sprint.body, masks)

        self._inner(sprint.before, masks)
        masks, passing = self._active(), self.values.across("umin", sprint.trips, self.get(self.mask))
        trips = out.math("smin", out.cast("zext", passing, "i64"), self.iterations.until_check())
        with out.only_if(out.op("icmp sgt", trips, 0), usual=True):
            for access, step in steps.items():
                trips = memories.steps_inside(access, self.values.of(step)[0], trips)
            for strip in (strips := list(memories.strips(walks, masks))):
                trips = strip.steps_inside(trips)
            with out.only_if(out.op("icmp ne", trips, 0), usual=True):
                self.iterations.add(trips, self.get(self.mask), counts_idle)
                in_strips(out, strips, trips, iteration)
        return True

    def _alone(self, node: Loop, masks: Parts, counting: Counting | None = None) -> None:
        alone = Alone(node, self.memories, self.values, self.iterations)
        counting = counting or partial(self.iterations.alone, self.parts, self.place.first_item)
        alone.finish(masks, self.variables, self.analysis.live_after(node), counting)

    @contextmanager
    def unless_by_rows(self, loop: Loop, for_all: Callable[[Callable[[], None]], None] = call) -> Iterator[None]:
        """Around a loop's code. `for_all` has something written for every wavefront that must keep in step in it."""
        if not (rows := self.rows.get(loop)):
            yield
            return
        survey = Survey(rows, self.memories, self.values, self.iterations)

        def look_ahead() -> None:
            self.block(rows.before)
            survey.take_in(self.get(self.mask))

        for_all(look_ahead)
        with self.out.only_if(survey.is_fit()):
            for_all(partial(self._by_rows, rows))
            self.out.jump(done := self.out.fresh())
        yield
        self.out.fall_into(done)

    def _by_rows(self, rows: Rows) -> None:
        self.block(rows.before)
        masks, values = self.get(self.mask), self.values
        self.iterations.add_each(values.each(rows.passing), values.across("umax", rows.passing, masks), masks)
        if rows.in_vectors:
            RowVectors(rows, self.memories, values).run(masks, self.variables)
        else:
            with self.memories.knowing(rows.steps, {}):
                self._alone(rows.loop, masks, self.iterations.uncounted)

    def _is_better_solo(self, node: Loop) -> bool:
        """A plain loop in which nothing varies is scalar already, and may sprint."""
        if node in self._retries:
            return is_better_in_turn(node)
        if node not in self._solos or self.width == 1 or not all(map(has_scalar_form, nodes := [*walk(node.body)])):
            return False
        return any(isinstance(inner, Loop) or not self.analysis.varying.isdisjoint(inner.args) for inner in nodes)

    def _solo(self, node: Loop) -> None:
        with self.iterations.inside(node, self.iterations.trips()):
            self._alone(node, self.get(self.mask))

    def _loop(self, node: Loop) -> None:
        out, outer, before = self.out, (self._exits, self._when_idle, self._full), self.get(self.mask)
        head, latch, done = out.fresh(), out.fresh(), out.fresh()
        divergent = node in self.analysis.divergent
        self._full &= not divergent
        continued = [out.slot(out.nobody) for _ in self.mask] if divergent and escapes(node.body, ops.CONTINUE) else []
        self._exits = Exits({} if divergent else {ops.BREAK: done, ops.CONTINUE: head}, continued)
        self._when_idle = latch if continued else done
        # Where the same lanes are idle throughout, that is counted once, at the end.
        masks, is_partial = None if divergent else self._active(), node in self.analysis.partial
        counts_idle = is_partial and (divergent or any(isinstance(inner, Loop) for inner in walk(node.body)))
        with self.iterations.inside(node, at_start := self.iterations.trips()):
            costs = None if node in self.rows else costs_of(node, self.analysis, self.width)
            stragglers = Losers(out) if node in self._retries else costs and Stragglers(out, costs)
            out.fall_into(head)
            if stragglers:
                with out.only_if(stragglers.are_due(active := self.get(self.mask))):
                    self._alone(node, active)
                    out.jump(done)
            out.set_each(continued, [out.nobody])
            has_sprint = node not in self.rows and self._sprint(node, masks, counts_idle)
            self.iterations.count(self.get(self.mask), counts_idle, self.place.first_item)
            with self.memories.seldom() if has_sprint else nullcontext():
                self._inner(node.body, masks)
        out.fall_into(latch)
        if continued:
            self.out.set_each(self.mask, active := self.combine("or", self.get(self.mask), self.get(continued)))
            out.jump_if(out.any(*active), done, when=False)
        out.jump(head)
        out.fall_into(done)
        if is_partial and not counts_idle:
            self.iterations.excuse(out.op("sub", self.iterations.trips(), at_start), before)
        self.out.set_each(self.mask, before)
        self._exits, self._when_idle, self._full = outer
