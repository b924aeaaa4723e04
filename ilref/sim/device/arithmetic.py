"""Writes the primitives for the engine: integers as a port does, and floats as calls to prelude.cl."""

from __future__ import annotations

from collections.abc import Sequence

from ilref.ir import ops
from ilref.ir.bits import ONE
from ilref.ir.builder import Builder
from ilref.ir.flushed import flushed_values
from ilref.ir.nodes import Instruction, Node, Operand, Program, rebuilt
from ilref.port.algebra import Terms
from ilref.port.operations import Operations
from ilref.port.terms import Term, Type

# These prepare the argument of a float operation, each by the function of its name.
PREPARATIONS = _FLUSH, _NEGATE = [
    ops.Operation(x, ops.Tier.PRIMITIVE, ("u32",), ("f32",)) for x in ("flushed", "negated")
]
_RECIPROCAL = ops.Operation("reciprocal", ops.Tier.PRIMITIVE, ("f32",), ("f32",), is_arithmetic=True)
# A denormal gives these the same result as a zero does.
_INDIFFERENT = {"ftrunc", "fround", "f32_to_i32", "f32_to_u32"}
_FLUSHED_BY_PTX = {"fadd", "fsub", "fmul", "fdiv", "fsqrt", "ffma"}
_EXPONENT, _SIGN = 0x7F800000, 0x80000000


def with_float_arguments(program: Program, has_ptx: bool) -> Program:
    """Flushes those that may be denormal, where that matters, and lets a device negate them for free."""
    clean, spared = flushed_values(program), _INDIFFERENT | (_FLUSHED_BY_PTX if has_ptx else set())
    # Only for PTX's own arithmetic: NVIDIA's driver 580 can miscompile comparisons that have such modifiers.
    negations = {node.results[0]: node.args for node in program.instructions() if has_ptx and node.op.name == "fneg"}

    def each(node: Instruction) -> list[Node]:
        if "f32" not in node.op.arg_types:
            return [node]
        into, has_ordinary = Builder(), any(isinstance(arg, int) and arg & _EXPONENT for arg in node.args)
        flushes = node.op.name not in spared and not (node.op.result_type == "bool" and has_ordinary)

        def prepared(arg: Operand) -> Operand:
            if isinstance(arg, int):
                return arg if arg & _EXPONENT else arg & _SIGN
            if arg in negations and node.op.name in _FLUSHED_BY_PTX:
                return into.emit(_NEGATE, negations[arg])[0]
            return into.emit(_FLUSH, (arg,))[0] if flushes and arg not in clean else arg

        op, args = node.op, tuple(map(prepared, node.args))
        if has_ptx and op.name == "fdiv" and args[0] == ONE:
            op, args = _RECIPROCAL, args[1:]
        into.add(Instruction(op, args, node.results, None, node.line))
        return into.out

    return program.with_blocks([rebuilt(program.body, each)])


class Arithmetic(Operations):
    """No term is ever a float, so the printer's rules for floats have nothing to change."""

    def primitive(self, terms: Terms, op: ops.Operation, args: Sequence[Term]) -> Term:
        if {"f32", "f64"}.isdisjoint((*op.arg_types, op.result_type)):
            made = super().primitive(terms, op, args)
            return terms.bits(made, "u32") if made.type.scalar == "i32" else made
        args = [
            arg if kind in ("f64", "bool") else terms.bits(arg, "u32")
            for arg, kind in zip(args, op.arg_types, strict=True)
        ]
        result = Type(op.result_type if op.result_type in ("f64", "bool") else "u32")
        return terms.text(f"op_{op.name}({', '.join(f'{{{k}}}' for k in range(len(args)))})", result, *args)
