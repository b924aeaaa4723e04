"""Finds the primitive-tier values that cannot hold a denormal float, so that an engine need not flush them."""

from collections.abc import Iterable

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.nodes import Operand, Program

# These pass on bits from the arguments in the slice.
_PASSING = {"select": slice(1, 3), "fneg": slice(1), "fabs": slice(1), "shuffle": slice(1)}


def flushed_values(program: Program, given: Iterable[Operand] = ()) -> set[Operand]:
    """`given` has any values that come from outside."""
    reaches: dict[Operand | Variable, list[Operand | Variable]] = {}
    doubtful: list[Operand | Variable] = [*given]
    flushed: set[Operand] = set()
    for node in program.instructions():
        if node.op is ops.SET:
            reaches.setdefault(node.args[0], []).append(node.variable)
        elif node.op is ops.GET or node.op.name in _PASSING:
            for source in (node.variable,) if node.op is ops.GET else node.args[_PASSING[node.op.name]]:
                reaches.setdefault(source, []).append(node.results[0])
        elif node.op.result_type != "f32":
            doubtful += node.results
        flushed.update(node.results)
    doubtful += [bits for bits in reaches if isinstance(bits, int) and 0 < bits & 0x7FFFFFFF < 0x800000]
    while doubtful:
        flushed.discard(value := doubtful.pop())
        doubtful += reaches.pop(value, ())
    return flushed
