"""Makes private arrays smaller, since a thread holds one for each lane and clears them all."""

from __future__ import annotations

from dataclasses import replace

from ilref.ir import ops
from ilref.ir.attributes import Access, Variable
from ilref.ir.memory import Kind, Memory
from ilref.ir.nodes import Instruction, Program, rebuilt

ROW, WORD = 16, 4  # Bytes.


def narrow_arrays(program: Program) -> frozenset[Memory]:
    """Those that use only the first word of each row. An index cannot pick a lane, so C's arrays of words do."""
    accesses = {node.access for node in program.instructions(ops.LOAD, ops.STORE) if node.access.memory.scope == "item"}
    return frozenset({x.memory for x in accesses} - {x.memory for x in accesses if x != Access(x.memory, ROW)})


def bytes_held(size: int, is_narrow: bool) -> int:
    return -(-size // (ROW if is_narrow else WORD)) * WORD


def with_stride(node: Instruction, arrays: frozenset[Memory], stride: int) -> Instruction:
    is_among = isinstance(node.attrs, Access) and node.access.memory in arrays
    return replace(node, attrs=node.access._replace(stride=stride)) if is_among else node


def narrowed(program: Program, arrays: frozenset[Memory]) -> Program:
    return program.with_blocks([rebuilt(program.body, lambda x: [with_stride(x, arrays, WORD)])]) if arrays else program


def with_words_as_variables(program: Program) -> Program:
    """For the arrays that only constants index. None of those may be out of range."""
    accesses = [node for node in program.instructions(ops.LOAD, ops.STORE) if node.access.memory.scope == "item"]
    unfit = (node for node in accesses if not isinstance(node.args[0], int) or node.access.size != WORD)
    arrays = {node.access.memory for node in accesses} - {node.access.memory for node in unfit}
    arrays -= {Memory(Kind.FORWARDING)}  # A store there is all that keeps a load that is only for its warning.

    def moves(node: Instruction) -> list[Instruction]:
        if not isinstance(access := node.attrs, Access) or access.memory not in arrays:
            return [node]
        index, *data = node.args
        assert isinstance(index, int)
        first = (index * access.stride + access.offset) // WORD
        words = [Variable(f"{access.memory}[{first + component}]") for component in access.components]
        reads = (Instruction(ops.GET, (), (x,), word, node.line) for x, word in zip(node.results, words, strict=False))
        writes = (Instruction(ops.SET, (x,), (), word, node.line) for x, word in zip(data, words, strict=False))
        return [*reads, *writes]

    return program.with_blocks([rebuilt(program.body, moves)]) if arrays else program
