"""Works out operations on constants, and applies identities that hold for every bit pattern."""

from functools import lru_cache
from typing import Any

from ilref.ir.bits import ALL_ONES, ONE
from ilref.ir.machine import expansion
from ilref.ir.nodes import Instruction, Modifiers, Operand
from ilref.ir.primitives import PRIMITIVES
from ilref.ir.rewrite import Results, Rewriter
from ilref.spec.chips import Chip
from ilref.spec.store import records

# x op k = x. The shifts and subtraction have it only on the right.
_NEUTRAL = {"ADD_INT": 0, "OR_INT": 0, "XOR_INT": 0, "AND_INT": ALL_ONES, "MULLO_INT": 1, "MULLO_UINT": 1}
_NEUTRAL |= {"MIN_UINT": ALL_ONES, "MAX_UINT": 0, "SUB_INT": 0, "LSHL_INT": 0, "LSHR_INT": 0, "ASHR_INT": 0}
# x op k = k.
_ABSORBING = {"AND_INT": 0, "OR_INT": ALL_ONES, "MULLO_INT": 0, "MULLO_UINT": 0, "MULHI_UINT": 0, "MUL": 0}
_OPPOSITE = {"SETE_INT": "SETNE_INT", "SETNE_INT": "SETE_INT", "SETE_DX10": "SETNE_DX10", "SETNE_DX10": "SETE_DX10"}
# Not a > b is b >= a, for integers only: NaN fails both.
_OPPOSITE_SWAPPED = {"SETGT_INT": "SETGE_INT", "SETGT_UINT": "SETGE_UINT"}
_OPPOSITE_SWAPPED |= {b: a for a, b in _OPPOSITE_SWAPPED.items()}
_COMPARISONS = {*_OPPOSITE, *_OPPOSITE_SWAPPED, "SETGT_DX10", "SETGE_DX10"}


def is_alu(node: Instruction) -> bool:
    return node.op.isupper() and (node.attrs is None or isinstance(node.attrs, Modifiers))


@lru_cache(maxsize=1 << 14)
def _computed(op: str, args: tuple[int, ...], modifiers: Modifiers | None, chip: Chip) -> Results | None:
    from ilref.ir.evaluate import evaluate  # Keeps NumPy out of a compilation that has nothing to fold.

    def compute(name: str, values: Any = (), attrs: Any = None, results: int = 1) -> Results:
        return (evaluate(name, values),)

    template = expansion(op, modifiers, chip)
    if all(step.op in PRIMITIVES for step in template.steps):
        return tuple(template.apply(compute, args.__getitem__))
    return None


def fold_constants(into: Rewriter, node: Instruction) -> Results | None:
    if not is_alu(node):
        return None
    op, args = node.op, node.args
    constants = tuple([arg for arg in args if isinstance(arg, int)])
    if len(constants) == len(args):
        return _computed(op, constants, node.attrs, into.chip)
    if node.attrs is not None:
        return None
    if op == "CNDE_INT":
        return _select(into, *args)
    if len(args) == 2 and constants:
        if isinstance(args[1], int):
            return _with_constant(into, op, args[0], args[1])
        if records("isa")[op].get("commutative"):
            return into.emit(op, args[::-1])
        if op == "SUB_INT" and (inner := _plain(into, args[1], "SUB_INT")) and inner.args[0] == args[0] == 0:
            return (inner.args[1],)  # 0 - (0 - x) = x
    if op == "ADD_INT":
        for a, b in (args, args[::-1]):
            if (negation := _plain(into, b, "SUB_INT")) and negation.args[0] == 0:
                return into.emit("SUB_INT", (a, negation.args[1]))  # a + (0 - x) = a - x
    return None


def _plain(into: Rewriter, value: Operand, *ops: str) -> Instruction | None:
    found = into.definitions.get(value)
    return found if found and found.op in ops and found.attrs is None else None


def _select(into: Rewriter, test: Operand, when_zero: Operand, otherwise: Operand) -> Results | None:
    if isinstance(test, int) or when_zero == otherwise:
        return (otherwise if test else when_zero,)
    if (when_zero, otherwise) == (0, ALL_ONES) and _plain(into, test, *_COMPARISONS):
        return (test,)
    if (compare := _plain(into, test, "SETE_INT", "SETNE_INT")) and compare.args[1] == 0:
        arms = (otherwise, when_zero) if compare.op == "SETE_INT" else (when_zero, otherwise)
        return into.emit("CNDE_INT", (compare.args[0], *arms))
    return None


def _with_constant(into: Rewriter, op: str, x: Operand, k: int) -> Results | None:
    if _NEUTRAL.get(op) == k:
        return (x,)
    if _ABSORBING.get(op) == k:
        return (k,)
    if op in ("MULLO_INT", "MULLO_UINT") and k.bit_count() == 1:
        return into.emit("LSHL_INT", (x, k.bit_length() - 1))
    if op == "SUB_INT":
        return into.emit("ADD_INT", (x, -k & ALL_ONES))
    inner = into.definitions.get(x)
    if inner is None or not is_alu(inner):
        return None
    if op == inner.op and op in ("ADD_INT", "AND_INT", "LSHL_INT") and isinstance(first := inner.args[1], int):
        if op != "LSHL_INT":
            return into.emit(op, (inner.args[0], (first + k if op == "ADD_INT" else first & k) & ALL_ONES))
        return into.emit(op, (inner.args[0], first % 32 + k % 32)) if first % 32 + k % 32 < 32 else (0,)
    if inner.op in _COMPARISONS:
        if (op, k) == ("SETNE_INT", 0):
            return (x,)
        if (op, k) == ("AND_INT", ONE) and inner.op.endswith("_DX10"):
            return into.emit(inner.op.removesuffix("_DX10"), inner.args, inner.attrs)
        if (op, k) in (("SETE_INT", 0), ("XOR_INT", ALL_ONES)):
            if inner.op in _OPPOSITE:
                return into.emit(_OPPOSITE[inner.op], inner.args, inner.attrs)
            if inner.op in _OPPOSITE_SWAPPED:
                return into.emit(_OPPOSITE_SWAPPED[inner.op], inner.args[::-1])
    return None
