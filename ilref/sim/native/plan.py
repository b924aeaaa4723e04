"""All that is settled about a kernel before any code is written: its rewrites, its width, and what must keep order."""

from __future__ import annotations

from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.memory import SHARED_REGISTERS, Memory
from ilref.ir.nodes import Instruction, Loop, Program, instructions
from ilref.sim.native.addresses import BLENDED, ENLIST, Shape, address_and_data
from ilref.sim.native.crowding import crowded
from ilref.sim.native.divergence import Divergence
from ilref.sim.native.doubles import with_double_variables
from ilref.sim.native.hoisting import with_loads_hoisted
from ilref.sim.native.host import Cpu
from ilref.sim.native.indexes import with_addresses
from ilref.sim.native.layout import MOST_LISTED, Layout
from ilref.sim.native.lockstep import Order
from ilref.sim.native.neighbours import merge_neighbours
from ilref.sim.native.numbering import Numbering
from ilref.sim.native.overlaps import Buffers, Coinciding, Lanes, Overlaps, Reordering
from ilref.sim.native.places import Places
from ilref.sim.native.private import with_words_as_variables
from ilref.sim.native.reloads import without_reloads
from ilref.sim.native.repeats import with_routines
from ilref.sim.native.retries import retries_in
from ilref.sim.native.searches import is_search
from ilref.sim.native.sharing import Sharing, reads_constants
from ilref.sim.native.short_branches import with_selects
from ilref.sim.native.solos import solos_in
from ilref.sim.native.steps import Steps
from ilref.sim.native.tiles import Turn, possible_turn, row_length, turned
from ilref.sim.native.totals import with_totals
from ilref.sim.native.webs import in_webs
from ilref.sim.native.widths import Choice, choose_width

_WORTH_TURNING = 0.6  # Of the time.


class Variant(NamedTuple):
    cpu: Cpu
    packed: bool  # Rows are so short that a wavefront takes several.
    group: int = 0  # The work-items in a group, if the launch has groups.
    short: bool = False  # A fixed place lies beyond the end of its memory, or a total may lie across it.
    aliased: bool = False  # A buffer that is written shares bytes with another.
    sizes: tuple[tuple[Memory, int], ...] = ()  # In bytes, of the memories that the kernel itself declares.

    @property
    def is_apart(self) -> bool:
        """Whether no memories share bytes. Only a launch of groups is looked at for that."""
        return bool(self.group) and not self.aliased

    @property
    def row(self) -> int:
        """The work-items that a wavefront cannot go beyond, or 0."""
        return 0 if self.packed else self.group


def _is_shared_in_group(memory: Memory) -> bool:
    return memory.scope == "group" or memory == SHARED_REGISTERS


def cooperates(program: Program) -> bool:
    """Whether a group must stay on one thread."""
    return any(
        node.op is ops.BARRIER or (isinstance(node.attrs, Access) and _is_shared_in_group(node.access.memory))
        for node in program.instructions()
    )


def planned(program: Program, variant: Variant, buffers: Buffers) -> Plan:
    """With `buffers`, the plan serves the launches that fit its `overlaps`, and else all."""
    program = program if variant.short else with_words_as_variables(program)
    reach = {} if variant.short else Layout(program).reach
    program = without_reloads(in_webs(program), variant.is_apart)
    plan = _laid_out(with_selects(program, blends=bool(variant.row)), variant, reach, buffers)
    return plan if plan.can_blend else _laid_out(with_selects(program, blends=False), variant, reach, buffers)


def _laid_out(program: Program, variant: Variant, reach: dict[Memory, int], buffers: Buffers) -> Plan:
    program = with_loads_hoisted(program, variant.packed) if variant.is_apart else program
    program = with_totals(program, variant.packed) if variant.is_apart and not variant.short else program
    program = with_routines(with_double_variables(program))
    choice = choose_width(Divergence(program, variant.packed), variant.cpu, variant.row)
    if is_search(choice.analysis):
        plan = Plan(choice._replace(width=1), variant, reach, buffers, None)
        if not any(isinstance(node, Loop) for node in plan.sharing.meeting):
            return plan
    if choice.scatters and variant.is_apart and (turn := possible_turn(program, variant.row)):
        other = choose_width(Divergence(turned(program, turn), False), variant.cpu, variant.row)
        if other.price < _WORTH_TURNING * choice.price:
            plan = Plan(other, variant, reach, buffers, turn)
            if plan.keeps_last_writers():
                return plan
    plan = Plan(choice, variant, reach, buffers, None)
    can_crowd = variant.is_apart and not variant.short and 1 < choice.width <= variant.row // 2 <= MOST_LISTED // 2
    if can_crowd and plan.loops_alike_in_any_order() and (closer := crowded(choice.analysis)):
        other = choose_width(Divergence(closer, False), variant.cpu, variant.row)
        return Plan(other._replace(width=min(other.width, choice.width)), variant, reach, buffers, None)
    return plan


class Plan:
    def __init__(
        self, choice: Choice, variant: Variant, reach: dict[Memory, int], buffers: Buffers, turn: Turn | None
    ) -> None:
        width, row, known = choice.width, variant.row, variant.row or variant.group.bit_count() == 1
        self.shape = Shape(
            width, min(width, variant.cpu.lanes), variant.group * bool(known), row_length(choice.analysis.program), turn
        )
        self.cpu, self.sizes, self.is_apart, self.row = variant.cpu, dict(variant.sizes), variant.is_apart, row
        self.analysis, sums = with_addresses(choice.analysis, self.shape)
        program, several = self.analysis.program, row > width
        differing = self._differing = self.analysis.across_wavefronts() if row else set()
        self.steps, layout = Steps(program, sums, self.shape), Layout(program)
        # The accesses that are known to be in range.
        self.certain = {node for node, end in layout.fixed.items() if end <= reach.get(node.access.memory, 0)}
        constants = (node for node in self.certain if reads_constants(node) and node.access.size == 4)
        places = Places(self.analysis, sums, differing, set(constants if buffers and variant.is_apart else ()))
        self.overlaps = Overlaps(places, Lanes(row, width), buffers)
        self.can_blend = not any(map(self._may_coincide, instructions(program.body, ops.STORE)))
        merged = merge_neighbours(self.analysis, self.steps, self.overlaps if row else None) if self.is_apart else {}
        self.layout = Layout(program, merged) if merged else layout
        self.solos = set(solos_in(program.body, self.overlaps) if row else ())
        self.retries = set(retries_in(program.body, self.analysis, self.is_apart))
        self.order = Order(program, self.overlaps, variant.aliased, self.solos, self.retries) if several else None
        self.sharing = Sharing(
            self.analysis, self.order.clashing if self.order else (), differing if several else set(), several
        )
        self.in_passes = bool(self.sharing.meeting or (self.order and self.order.memories))
        self.numbering = Numbering(turn, row * any(instructions(program.body, ENLIST)))
        self.before_crowding = set(instructions(program.body[:-1]) if self.numbering.crowded else ())

    def _may_coincide(self, store: Instruction) -> bool:
        """Then a blended store would not do, for the word that stays is that of the second arm."""
        (address, _), (memory, stride, _, components, size, update) = address_and_data(store), store.access
        if update != BLENDED or memory.scope == "item":
            return False
        place = self.overlaps.places.of(address)
        return not place or self.overlaps.meet(Coinciding(place.own, stride, (components[-1] + 1) * size))

    def loops_alike_in_any_order(self) -> bool:
        """Whether no loop is spared passes only by where its work-items are known to write."""
        loops = (node for node in self.analysis.program.nodes() if isinstance(node, Loop))
        return all(node in self.sharing.meeting or not any(instructions([node], ops.STORE)) for node in loops)

    def keeps_last_writers(self) -> bool:
        """Where work-items store to one word at once, the last must win, though they are taken in another order."""
        assert self.shape.turn
        for node in instructions(self.analysis.program.body, ops.STORE):
            address, words = address_and_data(node)
            if node.access.memory.scope != "item" and (len(words) > 1 or words[0] in self._differing):
                place = self.overlaps.places.of(address)
                if not place or self.overlaps.meet(Reordering(place.own, node.access, self.shape.turn)):
                    return False
        return True
