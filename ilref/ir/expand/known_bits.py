"""Works out which bits of a primitive's result may be set."""

from collections.abc import Callable

from ilref.ir.bits import ALL_ONES, SIGN
from ilref.ir.nodes import Instruction, Operand
from ilref.ir.rewrite import Rewriter


def ones(into: Rewriter, value: Operand) -> int:
    """Every bit that may be set in a word, which is also the most that it can be."""
    return value if isinstance(value, int) else into.ones.get(value, ALL_ONES)


def _up_to(most: int, step: int = 1) -> int:
    """For any multiple of a power of two, up to a bound. One that is past 32 bits wraps."""
    return (1 << most.bit_length()) - 1 & -step & ALL_ONES


def _lowest(bits: int) -> int:
    return bits & -bits


# Each takes what may be set in the arguments.
_ANY_ARGUMENTS: dict[str, Callable[..., int]] = {
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a | b,
    "add": lambda a, b: _up_to(a + b, _lowest(a | b)) if a & b else a | b,
    "sub": lambda a, b: _up_to(ALL_ONES, _lowest(a | b)),
    "mul": lambda a, b: _up_to(a * b, _lowest(a) * _lowest(b)),
    "umulh": lambda a, b: _up_to(a * b >> 32),
    "lshr": lambda a, _: _up_to(a),
    "umin": lambda a, b: _up_to(min(a, b)) & (a | b),
    "umax": lambda a, b: a | b,
    "select": lambda _, a, b: a | b,
    "fabs": lambda a: a & ~SIGN,
    "popcount": lambda _: 63,
    "clz": lambda _: 63,
}
# And these a second argument that is a constant other than 0.
_WITH_CONSTANT: dict[str, Callable[[int, int], int]] = {
    "shl": lambda a, count: a << count % 32 & ALL_ONES,
    "lshr": lambda a, count: a >> count % 32,
    "udiv": lambda a, divisor: _up_to(a // divisor),
    "urem": lambda a, divisor: _up_to(min(a, divisor - 1)),
}


def ones_of_result(into: Rewriter, node: Instruction) -> int | None:
    name, last = node.op.name, node.args[-1]
    if name in _WITH_CONSTANT and isinstance(last, int) and last:
        return _WITH_CONSTANT[name](ones(into, node.args[0]), last)
    if name == "sub" and (masked := into.made(last, "and")) and masked[0] is node.args[0]:
        return ones(into, masked[0]) & ~masked[1] if isinstance(masked[1], int) else ones(into, masked[0])
    if name in _ANY_ARGUMENTS:
        return _ANY_ARGUMENTS[name](*[ones(into, arg) for arg in node.args])
    return None
