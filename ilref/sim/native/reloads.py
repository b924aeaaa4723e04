"""Leaves out a load that repeats an earlier one, as in `if (a[b[i]] < least) least = a[b[i]]`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from ilref.ir import ops
from ilref.ir.memory import EXPORTS, Memory
from ilref.ir.nodes import Instruction, Loop, Node, Operands, Program, memories_written
from ilref.ir.passes.repeats import reuse_repeats
from ilref.ir.rewrite import Rewriter
from ilref.sim.native.addresses import ALWAYS, Echo

_ALL, _CONTENDED = "all", "contended"


def without_reloads(program: Program, is_apart: bool) -> Program:
    """`is_apart` says that no two memories share bytes."""
    loads = [(node.args, node.attrs) for node in program.instructions(ops.LOAD)]
    return _Reloads(program, is_apart).run() if len({*loads}) < len(loads) else program


class _Reloads(Rewriter):
    """A load is known under a key with the ages of its memory. Unlike a fact, an age outlasts a branch."""

    def __init__(self, program: Program, is_apart: bool) -> None:
        super().__init__(program, [reuse_repeats])
        self._is_apart, self._written = is_apart, memories_written(program.body)
        self._may_alias = not is_apart and any(x.scope == "launch" and x.kind not in EXPORTS for x in self._written)
        self._ages = Counter[Memory | str]()
        # For each load whose results these same work-items have had, the line that made it or else its echo.
        self._warned: dict[Operands, int | Echo] = {}

    def _is_contended(self, memory: Memory) -> bool:
        """Whether another group may change it, and say so by a flag. Only the latest such load is trusted."""
        return memory.scope == "launch" and not memory.is_read_only and (self._may_alias or memory in self._written)

    def _key(self, load: Instruction) -> object:
        memory, ages = load.access.memory, self._ages
        return load.args, load.attrs, ages[_ALL], ages[memory], ages[_CONTENDED] * self._is_contended(memory)

    def translate(self, node: Instruction) -> Operands:
        if node.op is ops.LOAD:
            return self._load(node)
        if node.op is ops.BARRIER or (node.op in ops.WRITES and not self._is_apart):
            self._ages[_ALL] += 1
        elif node.op in ops.WRITES:
            self._ages[node.access.memory] += 1
            self._ages[_CONTENDED] += node.op is ops.ATOMIC
        return self.add(node)

    def _load(self, node: Instruction) -> Operands:
        if not (results := self.known.get(self._key(node))):
            self._ages[_CONTENDED] += self._is_contended(node.access.memory)
            self.learn(self._key(node), results := node.results)
            self.out.append(node)
            self._warned[results] = node.line
        elif isinstance(earlier := self._warned.get(results), Echo):
            earlier.lines.add(node.line)
        elif earlier != node.line:
            self._warned[results] = echo = Echo(node)
            self.emit(echo, (ALWAYS, *node.args, 0))
        return results

    @contextmanager
    def inside(self, block: list[Node]) -> Iterator[None]:
        self._warned.clear()
        with super().inside(block):
            yield
        self._warned.clear()

    def _loop(self, node: Loop) -> None:
        self._ages[_ALL] += 1
        super()._loop(node)
        self._ages[_ALL] += 1
