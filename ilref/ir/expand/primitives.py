"""Rewrites a machine-tier program, which has no calls left, in primitives, for what is bound to it."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import NamedTuple

from ilref.errors import error
from ilref.ir import ops
from ilref.ir.attributes import Access, Attributes, Fetch, Input, Variable
from ilref.ir.expand.doubles import quotient
from ilref.ir.expand.roots import as_root
from ilref.ir.expand.simplify import simplify
from ilref.ir.expand.work_items import TICKS, WorkItem
from ilref.ir.interface import Output, Specialisation
from ilref.ir.interpreter_limits import uncollected
from ilref.ir.language.in_primitives import PrimitiveTracer, expansion
from ilref.ir.language.tracer import Word
from ilref.ir.memory import SHARED_REGISTERS, Memory
from ilref.ir.nodes import Instruction, Operand, Operands, Program, require_room
from ilref.ir.passes.copies import propagate_copies
from ilref.ir.passes.dead import remove_dead
from ilref.ir.passes.repeats import reuse_repeats
from ilref.ir.rewrite import Rewriter, Rule
from ilref.ir.template import Emit, Template
from ilref.ir.verify import verified
from ilref.spec.chips import Chip
from ilref.spec.store import records

_DISCARDED, _OLD = Variable("discarded"), Variable("old")
_RULES = (propagate_copies, simplify, reuse_repeats)
_NARROWED = "narrowed = stored_components(lanes)"
# Lane j of work-item k in each four is word k of what work-item j loaded.
_TRANSPOSED = """
def pick(four, k):
    return select(k == 0, four[0], select(k == 1, four[1], select(k == 2, four[2], four[3])))
me = column & 3
received = [shuffle(pick(loaded, me ^ apart), apart) for apart in range(4)]
lanes = [pick(received, me ^ j) for j in range(4)]
"""


class Expanded(NamedTuple):
    program: Program
    quads: bool  # Rows hold 2 x 2 quads of pixels, four columns each, because the kernel takes derivatives.


@uncollected
def to_primitives(program: Program, chip: Chip, bound: Specialisation, reuse: bool = True) -> Expanded:
    """Without `reuse`, an instruction that repeats an earlier one is run again."""
    rules = _RULES if reuse else _RULES[:-1]
    plain = _Expansion(program, chip, bound, rules).expanded(quads=False)
    if bound.groups is None and any(plain.instructions(ops.SHUFFLE)):
        return Expanded(_Expansion(program, chip, bound, rules).expanded(quads=True), True)
    return Expanded(plain, False)


def to_primitives_but(kept: Container[ops.Operation], program: Program, chip: Chip, bound: Specialisation) -> Program:
    """For a compute kernel and a target that has the `kept` operations itself, if they carry no modifiers."""
    return _Expansion(program, chip, bound, _RULES, kept).expanded(quads=False)


def tidied(program: Program) -> Program:
    return verified(remove_dead(Rewriter(program, _RULES).run()), ops.Tier.PRIMITIVE, "tidying")


class _Expansion(Rewriter):
    def __init__(
        self,
        program: Program,
        chip: Chip,
        bound: Specialisation,
        rules: Sequence[Rule],
        kept: Container[ops.Operation] = (),
    ) -> None:
        super().__init__(program, rules, fold_branches=True)
        self.chip, self.bound, self.images = chip, bound, dict(bound.images)
        self.kept = kept
        self._templates: dict[tuple[ops.Operation, Attributes | None], Template[int]] = {}
        self.own_variables.add(TICKS)
        self.item: WorkItem

    def expanded(self, quads: bool) -> Program:
        with self.placing_errors():
            self.item, size = WorkItem(self, self.program.interface, self.bound, quads), 0
            for node in self.program.instructions():
                self.line = node.line
                size += len(self._template(node).steps) if node.op.attrs is Fetch or node.op.is_alu else 1
                require_room(size, node.line)
                if node.op is ops.DISCARD:
                    self.own_variables.add(_DISCARDED)
            program = self.run()
        program, is_mixed = remove_dead(program.with_blocks([self.out + program.body])), bool(self.kept)
        vars(self).clear()  # The tracers' cycles lead here, and would keep all this until Python's collector came.
        return program if is_mixed else verified(program, ops.Tier.PRIMITIVE, "expanding")

    def condition(self, operand: Operand) -> Operand:
        return self.compute("ne", operand, 0)

    def translate(self, node: Instruction) -> Operands:
        match node.op:
            case op if op.is_alu and op not in self.kept:
                results = self._written_out(node, self.emit)
                return as_root(self, self.chip, results) if op.name == "MUL_64" else results
            case op if op in self.kept or op is ops.GET or op is ops.SET:
                return self.add(node)
            case ops.QUOTIENT:
                return quotient(self, node.args)
            case ops.INPUT:
                return (self.item.input(node.having(Input)),)
            case ops.LOAD if node.access.update:
                return self._transposed(self._addressed(node))
            case ops.LOAD:
                return self._known(node) or self.add(self._addressed(node))
            case ops.STORE | ops.ATOMIC:
                return self._write(self._addressed(node))
            case ops.DISCARD:
                self.assign(_DISCARDED, self.compute("or", self.get(_DISCARDED), node.args[0]))
            case ops.EXPORT:
                self._export(node)
            case ops.FENCE:
                pass  # Every engine keeps each work-item's accesses in order.
            case op if ops.Tier.PRIMITIVE in op.tiers:
                return self.add(node)
            case _:
                return self._written_out(node, self.emit if node.results else self._emit_guarded)
        return ()

    def _written_out(self, node: Instruction, emit: Emit) -> Operands:
        return tuple(self._template(node).apply(emit, node.args.__getitem__))

    def _template(self, node: Instruction) -> Template[int]:
        if (found := self._templates.get((node.op, node.attrs))) is None:
            found = self._templates[node.op, node.attrs] = self._traced(node)
        return found

    def _traced(self, node: Instruction) -> Template[int]:
        record = records("isa")[node.op.name]
        if "operation" not in record:
            raise error("not-supported", f"ilref does not run {node.op}. {record.get('why_not_run', '')}".strip())
        if isinstance(fetch := node.attrs, Fetch):
            texture, sampler = self.images.get(str(fetch.image)), self.images[f"s{fetch.sampler}"]
            bound = {"fetch": fetch, "texture": texture, "sampler": sampler, "stage": self.program.interface.stage}
            return expansion(node.op, node.modifiers, self.chip, *bound.items())
        return expansion(node.op, node.modifiers, self.chip)

    def _emit_guarded(self, op: ops.Operation, args: Sequence[Operand], attrs: Attributes | None) -> Operands:
        return (
            self._write(Instruction(op, tuple(args), (), attrs, self.line))
            if op is ops.STORE
            else self.emit(op, args, attrs)
        )

    def _addressed(self, node: Instruction) -> Instruction:
        """Leaves the access with one index, as the engines want it."""
        access, (index, *data) = node.access, node.args
        if node.op is not ops.ATOMIC and len(data) > (len(access.components) if node.op is ops.STORE else 0):
            bounded = self.compute("umin", index, 0x7FFFFFFF // access.stride)
            index = self.compute("add", self.compute("mul", bounded, access.stride), data.pop())
            access = access._replace(stride=1)
        if access.memory == SHARED_REGISTERS:
            interface = self.program.interface
            simds, stride = self.bound.shared_registers or (1, interface.sizes.get("sr", 16 * 128))
            index = self.compute("and", self.compute("column"), interface.wavefront - 1)
            if simds > 1:
                simd = self.compute("urem", self.compute("row"), simds)
                index = self.compute("add", self.compute("mul", simd, interface.wavefront), index)
            access = access._replace(stride=stride)
        return Instruction(node.op, (index, *data), node.results, access, node.line)

    def _known(self, load: Instruction) -> Operands:
        """Nothing, unless it reads only what is known."""
        memory, stride, offset, components, size, _ = load.access
        for _, start, data in (each for each in self.bound.known if each.memory == memory and size == 4):
            if len(load.args) == 1 and isinstance(index := load.args[0], int):
                places = [(index * stride + offset & -4) + 4 * component - start for component in components]
                if all(0 <= place < len(data) for place in places):
                    return tuple(int.from_bytes(data[place : place + 4], "little") for place in places)
        return ()

    def _transposed(self, node: Instruction) -> Operands:
        loaded = self.emit(ops.LOAD, node.args, node.access._replace(components=(0, 1, 2, 3), update=""))
        lanes = self.item.tracer.run(_TRANSPOSED, loaded=tuple(Word(word, "u32") for word in loaded))["lanes"]
        return tuple(lanes[k].operand for k in node.access.components)

    def _write(self, node: Instruction) -> Operands:
        if self.item.may_write is None or node.access.memory.scope == "item":
            return self.add(node)
        with self.inside(self.branch(self.item.may_write).then):
            for old in self.add(node):
                self.assign(_OLD, old)
        self.learn(_OLD, None)
        return (self.get(_OLD),) if node.results else ()

    def _export(self, node: Instruction) -> None:
        output = node.having(Memory)
        stored = dict(self.bound.outputs).get(output.name) or Output(self.item.components[output.name])
        data = node.args[: stored.components]
        if (stored.size, stored.format) != (4, "uint"):
            lanes = tuple(Word(word, "u32") for word in node.args)
            narrowed = PrimitiveTracer(self, texture=stored, chip=self.chip).run(_NARROWED, lanes=lanes)["narrowed"]
            data = tuple(word.operand for word in narrowed)
        access = Access(output, stored.size * len(data), 0, tuple(range(len(data))), stored.size)
        store = Instruction(ops.STORE, (self.item.element(stored), *data), (), access, node.line)
        discarded = self.condition(self.get(_DISCARDED))
        if discarded == 0:
            self._write(store)
        else:
            with self.inside(self.branch(discarded).otherwise):
                self._write(store)
