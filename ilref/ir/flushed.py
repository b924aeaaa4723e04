"""Finds the primitive-tier values that cannot hold a denormal float, so that an engine need not flush them."""

from ilref.ir.nodes import Operand, Program, Variable
from ilref.ir.primitives import PRIMITIVES

# These pass on bits from the arguments in the slice.
_PASSING = {"select": slice(1, 3), "fneg": slice(1), "fabs": slice(1), "shuffle": slice(1)}


def flushed_values(program: Program) -> set[Operand]:
    reaches: dict[Operand | Variable, list[Operand | Variable]] = {}
    doubtful: list[Operand | Variable] = []
    flushed: set[Operand] = set()
    for node in program.instructions():
        if node.op == "set":
            reaches.setdefault(node.args[0], []).append(node.attrs)
        elif node.op == "get" or node.op in _PASSING:
            for source in (node.attrs,) if node.op == "get" else node.args[_PASSING[node.op]]:
                reaches.setdefault(source, []).append(node.results[0])
        elif node.op not in PRIMITIVES or PRIMITIVES[node.op].result != "f32":
            doubtful += node.results
        flushed.update(node.results)
    doubtful += [bits for bits in reaches if isinstance(bits, int) and 0 < bits & 0x7FFFFFFF < 0x800000]
    while doubtful:
        flushed.discard(value := doubtful.pop())
        doubtful += reaches.pop(value, ())
    return flushed
