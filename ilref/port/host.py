"""How a readable port reaches its memories, images, inputs and outputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ilref.errors import error
from ilref.ir import ops
from ilref.ir.attributes import Callee, Fetch, Input
from ilref.ir.interface import Interface
from ilref.ir.nodes import Instruction
from ilref.ir.uses import Uses
from ilref.port.arguments import Named
from ilref.port.arrays import Arrays
from ilref.port.calls import Frame
from ilref.port.functions import PARAMETERS, RESULTS
from ilref.port.images import Images
from ilref.port.languages import GLSL
from ilref.port.parameters import Declarations
from ilref.port.terms import BOOL, Statement, Term, Var
from ilref.port.translate import Host, Translator
from ilref.port.work_items import WorkItems


class Shared(NamedTuple):
    """What all the functions of a port have in common."""

    declared: Declarations
    interface: Interface
    uses: Uses
    arrays: Arrays
    images: Images
    named: Named
    frames: dict[int, Frame]


class PortHost(Host):
    def __init__(self, shared: Shared, frame: Frame | None) -> None:
        self.shared, self.frame, self.language = shared, frame, shared.declared.language
        self.items: WorkItems
        self._discarded: Var | None = None

    def start(self, into: Translator) -> None:
        shared = self.shared
        self.items = WorkItems(shared.declared, shared.interface, shared.uses, into)
        if self.frame:
            return
        self.items.keep_inside()
        # A discarded pixel loses its outputs, but goes on writing to memory.
        later = list(into.cells.program.instructions())
        later = later[next((k for k, node in enumerate(later) if node.op is ops.DISCARD), len(later)) :]
        writes = (x for x in later if x.op in ops.WRITES or (isinstance(x.attrs, Fetch | Callee) and x.op.has_effect))
        if any(self._is_seen_outside(node) for node in writes):
            self._discarded = Var("discarded", BOOL)
            into.body.append(Statement("assign", (into.terms.constant(0, BOOL),), target=self._discarded))

    def _is_seen_outside(self, node: Instruction) -> bool:
        if isinstance(node.attrs, Callee):
            return self.shared.frames[node.callee].touches_memory
        return node.op not in ops.WRITES or node.access.memory.scope != "item"

    def instruction(self, node: Instruction, into: Translator) -> Sequence[Term]:
        op, shared, words = node.op, self.shared, self.language.words
        if op in ops.ACCESSES:
            return (op is ops.LOAD and shared.named.load(node, into)) or shared.arrays.access(node, into)
        if isinstance(node.attrs, Fetch):
            return shared.images.fetch(node, into)
        if isinstance(node.attrs, Input):
            is_domain = node.attrs.name == "domain" and node.attrs.lane < 2
            return [self.items.domain(node.attrs.lane) if is_domain else self.items.input(node.attrs)]
        if isinstance(node.attrs, Callee):
            shared.declared.used |= shared.frames[node.callee].function.passed
            return shared.frames[node.callee].call(node, into)
        if op is PARAMETERS and self.frame:
            return self.frame.enter(into)
        if op is RESULTS and self.frame:
            self.frame.leave(node, into)
        elif op is ops.EXPORT:
            self._export(node, into)
        elif op is ops.DISCARD:
            self._discard(into.terms.truth(into.term(node.args[0])), into)
        elif op is ops.BARRIER:
            self._barrier(into)
        elif op is ops.FENCE:
            into.effect(words["fence"], (), ["global", "local"])
        else:
            raise error("not-portable", f"a port cannot say {op}")
        return []

    def _barrier(self, into: Translator) -> None:
        if self.shared.interface.stage != "cs":
            return
        sites, text = self.shared.arrays.sites, self.language.words["barrier"]
        passes_data = any(
            memory.scope == "launch" and {ops.LOAD} < {site.node.op for site in sites[memory]} for memory in sites
        )
        block = into.terms.block
        if block and block[-1].text == self.language.words["fence"]:
            block[-1].text = ""  # The barrier does as much.
        if self.language is GLSL and passes_data:
            into.effect("memoryBarrier()")
        into.effect(
            text.format("CLK_LOCAL_MEM_FENCE" + " | CLK_GLOBAL_MEM_FENCE" * passes_data), (), ["global", "local"]
        )

    def _discard(self, condition: Term, into: Translator) -> None:
        if condition.value == 0:
            return
        if self._discarded:
            so_far = into.terms.logical("either", into.terms.read(self._discarded), condition)
            into.add("assign", "", [so_far]).target = self._discarded
            return
        with into.when(condition):
            into.add("jump", self.language.words["discard"], writes=["neighbours"])

    def _export(self, node: Instruction, into: Translator) -> None:
        terms = into.terms
        if self._discarded and self.language is GLSL:
            with into.when(terms.read(self._discarded)):
                into.add("jump", "discard")
        is_kept = terms.constant(1, BOOL)
        if self._discarded and self.language is not GLSL:
            is_kept = terms.negated(terms.read(self._discarded))
        with into.when(is_kept):
            self.items.export(node)
