"""Works out operations on constants, and applies identities that hold for every bit pattern."""

from collections.abc import Sequence
from functools import lru_cache

from ilref.ir import ops
from ilref.ir.attributes import Attributes, Modifiers
from ilref.ir.bits import ALL_ONES, ONE
from ilref.ir.comparisons import OPPOSITES
from ilref.ir.language.in_primitives import expansion
from ilref.ir.nodes import Instruction, Operand, Operands, all_constant
from ilref.ir.rewrite import Rewriter
from ilref.spec.chips import Chip

# Those that give all ones or zero.
_COMPARISONS = {f"SET{relation}" for relation in OPPOSITES if "_" in relation} | {"SETGT_DX10", "SETGE_DX10"}
# These never give a denormal, which is all that a product with 1.0 could change.
_FLUSHING = {"ADD", "MUL_IEEE", "MULADD", "MULADD_IEEE", "RECIP_IEEE"}


def fold_constants(chip: Chip, into: Rewriter, node: Instruction) -> Operands | None:
    if not node.op.is_alu:
        return None
    name, args = node.op.name, node.args
    if (not args or isinstance(args[0], int)) and (constants := all_constant(args)) is not None:
        return _computed(node.op, constants, node.modifiers, chip)
    if node.attrs is not None:
        return None
    if name == "CNDE_INT":
        return _select(into, *args)
    if len(args) == 2 and (isinstance(args[0], int) or isinstance(args[1], int)):
        if isinstance(args[1], int):
            return _with_constant(into, node.op, args[0], args[1], chip)
        if node.op.commutative:
            return into.emit(node.op, args[::-1])
        if name == "SUB_INT" and args[0] == 0 and (negated := _negated(into, args[1])):
            return negated  # 0 - (0 - x) = x
    if name == "ADD_INT":
        for a, b in (args, args[::-1]):
            if negated := _negated(into, b):
                return (into.compute("SUB_INT", a, *negated),)  # a + (0 - x) = a - x
    return None


@lru_cache(maxsize=1 << 14)
def _computed(op: ops.Operation, args: tuple[int, ...], modifiers: Modifiers, chip: Chip) -> Operands | None:
    from ilref.ir.evaluate import evaluate  # Keeps NumPy out of a compilation that has nothing to fold.

    def compute(primitive: ops.Operation, values: Sequence[Operand], _: Attributes | None) -> Operands:
        return (evaluate(primitive.name, tuple(values)),)

    template = expansion(op, modifiers, chip)
    if all(step.op.is_arithmetic for step in template.steps):
        return tuple(template.apply(compute, args.__getitem__))
    return None


@lru_cache(maxsize=1024)
def _as_primitive(op: ops.Operation, chip: Chip) -> ops.Operation:
    """An operation that is one primitive of its arguments, in order, has that one's identities."""
    if op.args not in (("u32", "u32"), ("i32", "i32"), ("i32", "u32"), ("u32", "i32")):
        return op
    template = expansion(op, Modifiers(), chip)
    parameters = tuple(value for value, _ in template.parameters)
    return template.steps[0].op if [step.args for step in template.steps] == [parameters] else op


def _plain(into: Rewriter, value: Operand, *names: str) -> Instruction | None:
    found = into.definitions.get(value)
    return found if found and found.op.name in names and found.attrs is None else None


def _negated(into: Rewriter, value: Operand) -> Operands | None:
    """`(x,)` if the value is 0 - x."""
    difference = _plain(into, value, "SUB_INT")
    return difference.args[1:] if difference and difference.args[0] == 0 else None


def _select(into: Rewriter, test: Operand, when_zero: Operand, otherwise: Operand) -> Operands | None:
    if isinstance(test, int) or when_zero == otherwise:
        return (otherwise if test else when_zero,)
    if (when_zero, otherwise) == (0, ALL_ONES) and _plain(into, test, *_COMPARISONS):
        return (test,)
    if (compare := _plain(into, test, "SETE_INT", "SETNE_INT")) and compare.args[1] == 0:
        arms = (otherwise, when_zero) if compare.op.name == "SETE_INT" else (when_zero, otherwise)
        return (into.compute("CNDE_INT", compare.args[0], *arms),)
    return None


def _with_constant(into: Rewriter, op: ops.Operation, x: Operand, k: int, chip: Chip) -> Operands | None:
    name, primitive = op.name, _as_primitive(op, chip)
    if k == primitive.neutral:
        return (x,)
    if k == primitive.absorbing or (name, k) == ("MUL", 0):  # MUL gives 0 even for 0 * NaN.
        return (k,)
    if primitive.name == "mul" and k.bit_count() == 1:
        return (into.compute("LSHL_INT", x, k.bit_length() - 1),)
    if name == "SUB_INT":
        return (into.compute("ADD_INT", x, -k & ALL_ONES),)
    inner = into.definitions.get(x)
    if inner and inner.op.name in _FLUSHING and k == ONE and name == "MUL_IEEE":
        return (x,)
    if inner and inner.op.name in _COMPARISONS:
        return _of_comparison(into, name, inner, k)
    if inner and inner.op is op and isinstance(first := inner.args[1], int):
        return _merged(into, op, inner.args[0], first, k)
    return None


def _merged(into: Rewriter, op: ops.Operation, x: Operand, first: int, second: int) -> Operands | None:
    """(x op first) op second."""
    if op.name == "ADD_INT":
        return into.emit(op, (x, (first + second) & ALL_ONES))
    if op.name == "AND_INT":
        return into.emit(op, (x, first & second))
    if op.name == "LSHL_INT":
        shift = first % 32 + second % 32
        return into.emit(op, (x, shift)) if shift < 32 else (0,)
    return None


def _of_comparison(into: Rewriter, name: str, comparison: Instruction, k: int) -> Operands | None:
    if (name, k) == ("SETNE_INT", 0):
        return comparison.results
    if (name, k) == ("AND_INT", ONE) and comparison.op.name.endswith("_DX10"):
        return (into.compute(comparison.op.name.removesuffix("_DX10"), *comparison.args, attrs=comparison.attrs),)
    opposite = OPPOSITES.get(comparison.op.name.removeprefix("SET"))
    if opposite and (name, k) in (("SETE_INT", 0), ("XOR_INT", ALL_ONES)):
        if opposite.swapped:
            return (into.compute(f"SET{opposite.relation}", *comparison.args[::-1]),)
        return (into.compute(f"SET{opposite.relation}", *comparison.args, attrs=comparison.attrs),)
    return None
