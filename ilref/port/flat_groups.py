"""Most hand-written kernels know their group only by its flat number. A launch in one dimension gives that directly."""

from __future__ import annotations

from ilref.ir.attributes import Input
from ilref.ir.nodes import Instruction, Operand, Program

# A sum of products of inputs, such as "ix" for the group's x and "nx" for the number of groups along x.
Polynomial = frozenset[tuple[str, ...]]
_FLAT: Polynomial = frozenset({("ix",), ("iy", "nx"), ("iz", "nx", "ny")})
_LETTERS = {"group_id": "i", "group_count": "n"}


def _product(a: Polynomial, b: Polynomial) -> Polynomial:
    return frozenset(tuple(sorted(x + y)) for x in a for y in b)


def uses_only_flat_groups(program: Program) -> bool:
    known: dict[Operand, Polynomial] = {}
    for node in program.nodes():
        parts, name = [known[arg] for arg in node.args if arg in known], ""
        if isinstance(node, Instruction):
            name = node.op.name if len(parts) == len(node.args) and _FLAT not in parts else ""
            if isinstance(node.attrs, Input) and node.attrs.name in _LETTERS:
                known[node.results[0]] = frozenset({(_LETTERS[node.attrs.name] + "xyzw"[node.attrs.lane],)})
            elif name.startswith(("MULLO_", "MUL_UINT24", "MULADD_UINT24")):
                parts = [_product(*parts[:2]), *parts[2:]]
            elif name != "ADD_INT":
                name = ""
            if name and parts and sum(map(len, parts)) == len(total := frozenset().union(*parts)) <= len(_FLAT):
                known[node.results[0]] = total
                continue
        if any(part != _FLAT for part in parts):
            return False
    return True
