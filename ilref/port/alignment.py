"""What is known of the low bits of addresses, which decides how wide an array's elements can be."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.memory import Memory
from ilref.ir.nodes import Instruction, Operand
from ilref.port.cells import Cells
from ilref.port.terms import U32

WIDEST = 16
_LINEAR = ("MOV", "ADD_INT", "SUB_INT", "CNDE_INT")


class Residue(NamedTuple):
    """A number is `rest` more than a multiple of `modulus`, which is a power of two."""

    modulus: int = 1
    rest: int = 0


def _residue(modulus: int, rest: int) -> Residue:
    modulus = min(modulus & -modulus or WIDEST, WIDEST)
    return Residue(modulus, rest % modulus)


def _either(a: Residue, b: Residue) -> Residue:
    return _residue(a.modulus | b.modulus | (a.rest ^ b.rest), a.rest)


def _product(a: Residue, b: Residue) -> Residue:
    return _residue(a.modulus * b.modulus | a.modulus * b.rest | b.modulus * a.rest, a.rest * b.rest)


class Alignment:
    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        self.accesses = [node for node in cells.program.instructions() if node.op in ops.ACCESSES]
        self._known: dict[Operand | Variable, Residue] = {}
        is_needed = any(node.access.stride % WIDEST for node in self.accesses)
        steps = list(cells.program.instructions()) if is_needed else []
        while any([self._learn(node) for node in steps]):  # noqa: C419 (each must run)
            pass

    def _of(self, operand: Operand) -> Residue:
        return _residue(WIDEST, operand) if isinstance(operand, int) else self._known.get(operand, Residue())

    def _learn(self, node: Instruction) -> bool:
        """Whether less is now known of a variable."""
        if node.op is ops.SET:
            old, new = self._known.get(node.variable), self._of(node.args[0])
            self._known[node.variable] = _either(old, new) if old else new
            return old is not None and old != self._known[node.variable]
        if node.op is ops.GET:
            self._known[node.results[0]] = self._known.get(node.variable, Residue())
        elif node.op.is_alu and node.attrs is None and node.args:
            self._known[node.results[0]] = self._computed(node)
        return False

    def _computed(self, node: Instruction) -> Residue:
        name, last = node.op.name, node.args[-1]
        a, b = self._of(node.args[0]), self._of(last)
        if name in ("ADD_INT", "SUB_INT", "OR_INT"):
            rest = a.rest | b.rest if name == "OR_INT" else a.rest + b.rest * (1 if name == "ADD_INT" else -1)
            return _residue(a.modulus | b.modulus, rest)
        if name == "CNDE_INT":
            return _either(self._of(node.args[1]), b)
        if name == "LSHL_INT" and isinstance(last, int):
            return _product(a, self._of(1 << last % 32))
        if name.startswith(("MULLO", "MUL_INT24", "MUL_UINT24")):
            return _product(a, b)
        if name in ("MULADD_UINT24", "MULADD_INT24"):
            product = _product(a, self._of(node.args[1]))
            return _residue(product.modulus | b.modulus, product.rest + b.rest)
        if name in ("AND_INT", "LSHL_INT"):
            return _residue(max(_residue(x.modulus | x.rest, 0).modulus for x in (a, b)[: 1 + (name == "AND_INT")]), 0)
        return a if name == "MOV" else Residue()

    def address(self, node: Instruction) -> Residue:
        """Of an access's component 0, in bytes."""
        access = node.access
        found = _product(self._of(node.args[0]), self._of(access.stride))
        if len(node.args) > 1 + (len(access.components) if node.op is ops.STORE else 2 * (node.op is ops.ATOMIC)):
            found = _residue(found.modulus | 4, found.rest)  # R700's LDS adds a computed offset.
        return _residue(found.modulus, found.rest + access.offset)

    def scale_variables(self, element_bytes: Mapping[Memory, int], exact: bool) -> None:
        """A variable that holds a byte address becomes one that holds an index."""
        pending = [(x.args[0], element_bytes[x.access.memory]) for x in self.accesses if x.access.stride == 1]
        seen: set[Operand | Variable] = set()
        while pending:
            value, size = pending.pop()
            if value in seen or not (node := self.cells.definitions.get(value)):
                continue
            seen.add(value)
            if node.op.name in _LINEAR:
                pending += [(arg, size) for arg in node.args[node.op.name == "CNDE_INT" :]]
            elif node.op is ops.GET and node.variable not in seen and (cell := self.cells.of.get(node.variable)):
                seen.add(node.variable)
                modulus, rest = self._known.get(node.variable, Residue())
                if cell.var.type.lane == U32:
                    cell.scale = min(size, _residue(modulus | rest, 0).modulus)
                    cell.var.is_index = cell.scale > 1 and not exact
                    pending += [(each.args[0], size) for each in self.cells.sets[node.variable]]
