"""Gives each separate life of a variable a register of its own, and removes the copies to and from them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from typing import Generic, TypeVar

from ilref.isa.model import Watch
from ilref.vliw.liveness import compute_liveness, effect_on_variables
from ilref.vliw.machine import COPY, Block, Function, Op, Operand, PerBlock, Reg, all_blocks, move, registers, rename

Key = TypeVar("Key", bound=Hashable)


class _Sets(Generic[Key]):
    """Disjoint sets."""

    def __init__(self) -> None:
        self.parents: dict[Key, Key] = {}

    def find(self, key: Key) -> Key:
        parents, root = self.parents, key
        while root in parents:
            root = parents[root]
        while key is not root:
            parents[key], key = root, parents[key]
        return root

    def merge(self, kept: Key, other: Key) -> None:
        kept, other = self.find(kept), self.find(other)
        if kept is not other:
            self.parents[other] = kept

    def names(self) -> dict[Key, Key]:
        return {key: self.find(key) for key in self.parents}


def resolve_variables(functions: list[Function], array_words: dict[Reg, Watch]) -> None:
    blocks = all_blocks(functions)
    if not any(op.role is COPY for block in blocks for op in block.ops):
        return
    shared = {reg for op in _copies(all_blocks(functions[1:])) for reg in _mentioned(op) if reg.variable}
    compute_liveness(functions, PerBlock(effect_on_variables))
    if unwritten := {reg for reg in blocks[0].live_in if reg.variable}:
        _zero_unwritten(functions, unwritten, shared, array_words)
        compute_liveness(functions, PerBlock(effect_on_variables))
    _split(functions[0], shared)
    compute_liveness(functions)
    _coalesce(blocks)


def _copies(blocks: list[Block]) -> list[Op]:
    return [op for block in blocks for op in block.ops if op.role is COPY]


def _mentioned(op: Op) -> list[Reg]:
    return registers([*op.sources, *op.results])


def _zero_unwritten(
    functions: list[Function], unwritten: set[Reg], shared: set[Reg], array_words: dict[Reg, Watch]
) -> None:
    """A variable starts at 0. Clears those that may be read first, at the last moment outside all branches."""
    blocks = functions[0].blocks
    anchor = blocks[0]
    for block in blocks:
        if not unwritten:
            return
        anchor = block if block.outermost else anchor
        reached = [block, *all_blocks(functions[1:])] if block.callee and unwritten & shared else [block]
        mentions = [(reg, op.line) for op in _copies(reached) for reg in _mentioned(op) if reg in unwritten]
        clearing = {reg: move(reg, 0, line, COPY) for reg, line in mentions[::-1]}
        for reg in clearing.keys() & array_words:
            clearing[reg].watches = (array_words[reg],)
        anchor.ops[:0] = clearing.values()
        unwritten.difference_update(reg for reg, _ in mentions)


def _split(main: Function, shared: set[Reg]) -> None:
    """Renames variables so that two writes share a register only if one read can see both."""
    lives: _Sets[Reg] = _Sets()
    entering: dict[Block, dict[Reg, Reg]] = defaultdict(dict)

    def arrive(block: Block, current: dict[Reg, Reg]) -> dict[Reg, Reg]:
        names = entering[block]
        for variable in block.live_in:
            if variable.variable and variable not in shared:
                name = current.get(variable) or names.get(variable) or Reg(variable=True)
                if names.setdefault(variable, name) is not name:
                    lives.merge(names[variable], name)
        return names

    for block in main.blocks:
        current = dict(entering[block] if block in entering else arrive(block, {}))
        for op in block.ops:
            if op.role is COPY:
                rename(op.sources, current)
                target = op.results[0]
                if target and target.variable and target not in shared:
                    op.results[0] = current[target] = Reg(variable=True)
        for after in block.successors:
            arrive(after, current)
    _rename_all(_copies(main.blocks), lives.names())


def _rename_all(ops: list[Op], names: dict[Reg, Reg]) -> None:
    for op in ops:
        for operands in (op.sources, op.results):
            for operand in operands:
                if type(operand) is Reg and operand in names:
                    operands[operands.index(operand)] = names[operand]


def _coalesce(blocks: list[Block]) -> None:
    for block in blocks:
        _drop_dead_copies(block)
    copies = [
        (op.results[0], op.sources[0])
        for block in sorted(blocks, key=lambda block: -block.depth)
        for op in block.ops
        if op.role is COPY and op.results[0] and isinstance(op.sources[0], Reg)
    ]
    related: _Sets[Reg] = _Sets()
    for target, source in copies:
        related.merge(target, source)
    conflicts = _conflicts(blocks, {reg: related.find(reg) for copy in copies for reg in copy})
    merged: _Sets[Reg] = _Sets()
    for target, source in copies:
        kept, other = merged.find(target), merged.find(source)
        if other.group:
            kept, other = other, kept
        if kept is other or other.group or other in conflicts[kept]:
            continue
        merged.merge(kept, other)
        kept.variable = True
        for rival in conflicts.pop(other, ()):
            conflicts[rival].add(kept)
            conflicts[kept].add(rival)
    _rename_all([op for block in blocks for op in block.ops], merged.names())
    for block in blocks:
        block.ops = [op for op in block.ops if not (op.role is COPY and op.sources[0] is op.results[0])]


def _drop_dead_copies(block: Block) -> None:
    live: set[Operand] = set(block.live_out)
    kept = []
    for op in reversed(block.ops):
        if op.role is COPY and op.results[0] not in live:
            continue
        live.difference_update(op.results)
        live.update(op.sources)
        kept.append(op)
    block.ops = kept[::-1]


def _conflicts(blocks: list[Block], families: dict[Reg, Reg]) -> dict[Reg, set[Reg]]:
    """Among registers that copies connect, the pairs where one is written while the other is needed."""
    conflicts: dict[Reg, set[Reg]] = defaultdict(set)
    related = families.keys()
    for block in blocks:
        written = {families[reg] for op in block.ops for reg in op.results if reg in families}
        live: dict[Reg, set[Reg]] = {family: set() for family in written}
        for reg in block.live_out:
            if families.get(reg) in written:
                live[families[reg]].add(reg)
        for op in reversed(block.ops):
            if related.isdisjoint(op.results) and related.isdisjoint(op.sources):
                continue
            results = [reg for reg in op.results if reg in families]
            for result in results:
                live[families[result]].add(result)
            for result in results:
                for rival in live[families[result]]:
                    if rival is not result and not (op.role is COPY and rival is op.sources[0]):
                        conflicts[result].add(rival)
                        conflicts[rival].add(result)
            for result in results:
                live[families[result]].discard(result)
            for source in op.sources:
                if type(source) is Reg and families.get(source) in written:
                    live[families[source]].add(source)
    return conflicts
