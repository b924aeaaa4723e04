"""A discarded work-item's later stores take effect in IL, but the hardware drops those of a killed pixel."""

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.builder import Builder
from ilref.ir.nodes import Instruction, Operands, Program
from ilref.ir.rewrite import Rewriter

_DISCARDED = Variable("discarded")


def kill_last(program: Program) -> Program:
    """In a kernel that writes memory, moves the discards to just before the exports."""
    if not any(node.op is ops.DISCARD for node in program.instructions()):
        return program
    if not any(_writes_memory(node) for node in program.instructions()):
        return program
    noted = _Noting(program, ()).run()
    exports = [node for node in noted.body if isinstance(node, Instruction) and node.op is ops.EXPORT]
    start, end = Builder(), Builder()
    start.assign(_DISCARDED, 0)
    end.emit(ops.DISCARD, (end.get(_DISCARDED),))
    noted.body = [*start.out, *(node for node in noted.body if node not in exports), *end.out, *exports]
    return noted


def _writes_memory(node: Instruction) -> bool:
    return node.access.memory.scope == "launch" if node.op in ops.WRITES else node.op.name == "RAT_STORE_TYPED"


class _Noting(Rewriter):
    def translate(self, node: Instruction) -> Operands:
        if node.op is not ops.DISCARD:
            return self.add(node)
        self.assign(_DISCARDED, self.compute("OR_INT", self.get(_DISCARDED), node.args[0]))
        return ()
