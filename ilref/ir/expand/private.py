"""Within straight code, keeps in values the words of a private array that have constant indexes.

One loop over an array puts it in memory, though unrolled code may do all the work on it.
"""

from collections import defaultdict
from collections.abc import Mapping

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.memory import Memory
from ilref.ir.nodes import Instruction, Node, Operand, Program

_DROPPED = Instruction(ops.FENCE)  # Holds the place of a store that a later one replaces.


def forward_private(program: Program, sizes: Mapping[Memory, int]) -> Program:
    """Takes a machine-tier program with no calls, and the bytes in its memories."""
    private = {memory: size for memory, size in sizes.items() if memory.scope == "item"}
    return program.with_blocks([_forwarded(program.body, private)]) if private else program


def _forwarded(block: list[Node], sizes: dict[Memory, int]) -> list[Node]:
    out: list[Node] = []
    arrays = defaultdict[Memory, _Array](lambda: _Array(out))
    for node in block:
        if not isinstance(node, Instruction):
            out.append(node.with_blocks([_forwarded(inner, sizes) for inner in node.blocks()]))
            arrays.clear()
        elif not isinstance(access := node.attrs, Access) or access.memory not in sizes:
            out.append(node)
        elif not (words := _words(node, sizes[access.memory])):
            out.append(node)
            arrays.pop(access.memory, None)
        elif node.op is ops.LOAD:
            arrays[access.memory].load(node, words)
        else:
            arrays[access.memory].store(node, words)
    return [node for node in out if node is not _DROPPED]


def _words(node: Instruction, size: int) -> list[int]:
    """Empty unless they are known, whole and in range. An access that is out of range must stay, for its warning."""
    _, stride, offset, components, unit, update = node.access
    if not isinstance(index := node.args[0], int) or unit != 4 or update:
        return []
    words = [(index * stride + offset) // 4 + component for component in components]
    return words if words[-1] < size // 4 else []


class _Array:
    def __init__(self, out: list[Node]) -> None:
        self._out = out
        self._values: dict[int, Operand] = {}
        self._unread: dict[tuple[int, ...], int] = {}  # For the words of a store, its place in the block.

    def load(self, node: Instruction, words: list[int]) -> None:
        if all(word in self._values for word in words):
            for word, result in zip(words, node.results, strict=True):
                self._out.append(Instruction(ops.operation("MOV"), (self._values[word],), (result,), None, node.line))
            return
        if any(word in self._values for word in words):
            self._unread.clear()
        self._out.append(node)
        self._values.update(zip(words, node.results, strict=True))

    def store(self, node: Instruction, words: list[int]) -> None:
        if (earlier := self._unread.get(tuple(words))) is not None:
            self._out[earlier] = _DROPPED
        self._unread[tuple(words)] = len(self._out)
        self._out.append(node)
        self._values.update(zip(words, node.args[1:], strict=True))
