"""What each tutorial's exercise asks for. The wanted results come from NumPy; `solutions/` has a kernel for each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ilref.kernel import Kernel


@dataclass(frozen=True)
class Exercise:
    """`wanted` is all of `output`, or else its lane x. `mistakes` has a hint for each result of a likely slip."""

    launch: Mapping[str, Any]
    bindings: Mapping[str, Any]
    wanted: NDArray[Any]
    hint: str
    moral: str
    output: str = "o0"
    mistakes: Mapping[str, Any] = field(default_factory=dict)
    demand: Callable[[Kernel], str] = lambda _: ""


def _at_most(figure: str, limit: int, noun: str, advice: str) -> Callable[[Kernel], str]:
    def demand(kernel: Kernel) -> str:
        count = getattr(kernel.stats, figure)
        return "" if count <= limit else f"It takes {count} {noun}, and the aim is at most {limit}. {advice}"

    return demand


def _collatz_steps(number: int, most: int) -> int:
    steps = 0
    while number != 1 and steps < most:
        number, steps = 3 * number + 1 if number % 2 else number // 2, steps + 1
    return steps


def _floats(*rows: list[float]) -> NDArray[np.float32]:
    return np.array(rows, np.float32)


_ROW, _GRID = {"domain": (5, 1)}, {"domain": (5, 3)}
_A, _B, _C = _floats([3, -1, 0.5, 8, 5]), _floats([2, 4, 6, -2, 7]), _floats([10, 20, 30, 40, 50])
_Y, _X = np.mgrid[:3, :5]
_SQUARE = np.arange(16, dtype=np.float32).reshape(4, 4)
_VECTORS = _floats([1, 2, 3, 4], [5, -6, 7, 0.5])
_BYTES = np.arange(256, dtype=np.uint8)[::-1] * np.uint8(37)
_INDEXES = np.array([[0, 1, 2, 3, 77, 255]], np.uint32)
_STARTS = np.array([[1, 6, 7, 16, 27]], np.int32)
_VALUES = np.arange(128, dtype=np.int32) ** 2 // 7 % 8
_LEFT, _RIGHT = np.arange(64, dtype=np.float32).reshape(2, 4, 8) % 7

EXERCISES = {
    "first-kernel": Exercise(
        _ROW,
        {"i0": _A},
        _A * _A + _A,
        hint="Each work-item has its x in r0. Put x × x in r1, and then add r0 to that.",
        mistakes={
            "That is x², so x has still to be added.": _A * _A,
            "That is 2x². If the mul wrote to r0, x was lost: put the square in r1.": 2 * _A * _A,
        },
        moral="Look at the ISA: a product and a sum share one MULADD, whether you wrote mad or not.",
    ),
    "which-thread": Exercise(
        _GRID,
        {"cb0": _floats([5, 0, 0, 0])},
        5 * _Y + _X,
        hint="The number is row × width + column. The row is lane y, the column lane x, and the width cb0[0].x.",
        mistakes={
            "The position ends in .5, and both halves are in your sum. flr removes them.": 5 * _Y + _X + 3,
            "Row and column have changed places: the row is lane y.": 5 * _X + _Y,
            "The checker's domain is 5 wide, so take the width from cb0[0].x.": 4 * _Y + _X,
        },
        moral="Unlike vObjIndex0, this number is in row order on any GPU.",
    ),
    "eight-inputs": Exercise(
        _ROW,
        {"i0": _A, "i1": _B, "i2": _C},
        _A * _B + _C,
        hint="Each input needs a sample_resource with its own number, into a register of its own.",
        mistakes={
            "r1 and r2 hold the position, not data. Only sample_resource reads an input.": (_A + 1) * (_X[:1] + 0.5),
            "All three reads took input 0. The number in _resource(n) picks the input.": _A * _A + _A,
        },
        moral="Three resources, three samples, and one coordinate for them all.",
    ),
    "samplers": Exercise(
        {"domain": (3, 1)},
        {"i0": _floats([2, 4, 10, 20, 7, 9]), "s0": {"filter": "linear"}},
        _floats([3, 15, 8]),
        hint="Work-item 0 is at 0.5 and must sample at 1; work-item 1 is at 1.5 and must sample at 3.",
        mistakes={"You sampled at a centre, so nothing was blended. Go to the edge between the pair.": [[2, 4, 10]]},
        demand=_at_most("fetches", 1, "fetches", "Let the filter do the averaging."),
        moral="The sampler read both texels and averaged them, for the price of one fetch.",
    ),
    "three-corners": Exercise(
        {"domain": (4, 4)},
        {"i0": _SQUARE, "cb0": _floats([4, 0, 0, 0])},
        np.rot90(_SQUARE, -1),
        hint="At ul the position is (0, 0) and v1 is (0, n). Going down adds to v1.x; going right takes from v1.y.",
        mistakes={
            "That is a plain copy. v1.x must follow the row, and v1.y must fall as the column rises.": _SQUARE,
            "That is the transpose, so nearly there: v1.y must be n minus the column.": _SQUARE.T,
            "That is a quarter turn the other way. It is v1.y that counts down from n.": np.rot90(_SQUARE),
        },
        moral="Any three corners can be replaced by a little arithmetic on the position, with no extension.",
    ),
    "host-side": Exercise(
        _ROW,
        {"i0": _C, "i1": _A, "cb0": _floats([0, 0, 0, 0], [0, 0, 3, 0])},
        3 * _A,
        hint="The host bound the data as i1, and wrote the factor as float number 6 of cb0.",
        mistakes={
            "The factor came out as 0. cb0[0] holds floats 0 to 3, so where is float 6?": 0,
            "The factor is right, but the host bound the data as i1: declare and sample resource 1.": 3 * _C,
        },
        moral="Names and byte offsets are the whole contract between the host and the kernel.",
    ),
    "swizzles": Exercise(
        {"groups": (1,)},
        {"g": _VECTORS},
        _VECTORS[:, [1, 0, 3, 2]] * [-1, 1, -1, 1],
        output="g",
        hint="Swap the lanes of each pair with a swizzle, and then negate the first of each pair.",
        mistakes={
            "The swizzle is right. Now negate positions x and z.": _VECTORS[:, [1, 0, 3, 2]],
            "The other two lanes need the minus: _neg names positions after the swizzle.": (
                _VECTORS[:, [1, 0, 3, 2]] * [1, -1, 1, -1]
            ),
        },
        moral="Two complex products in one mov, with no multiplication.",
    ),
    "constant-tables": Exercise(
        {"domain": (6, 1)},
        {"i0": _INDEXES, "cb0": np.repeat(_BYTES.view("<u4"), 4), "o0": np.zeros((1, 6), np.uint32)},
        _BYTES[_INDEXES],
        hint="Byte i starts at bit 8 × (i & 3) of word i >> 2.",
        mistakes={
            "That is always the word's first byte. Extract from bit 8 × (i & 3).": _BYTES[_INDEXES & 0xFC],
            "The position counts bits, so multiply i & 3 by 8.": (
                _BYTES.view("<u4")[_INDEXES >> 2] >> (_INDEXES & 3) & 0xFF
            ),
        },
        moral="This table is a quarter the size of the one with a byte to each element, and needs no selects either.",
    ),
    "branches": Exercise(
        _ROW,
        {"i0": _STARTS, "o0": np.zeros((1, 5), np.int32)},
        np.array([[_collatz_steps(start, 10) for start in _STARTS[0]]]),
        hint="At the top of the loop, compare the count in r1.x with l1.x, and leave if it has got there.",
        mistakes={
            "Nothing stops the long ones yet. Add a second break, for when r1.x reaches l1.x.": [
                [_collatz_steps(start, 1000) for start in _STARTS[0]]
            ],
        },
        moral="One slow work-item can no longer keep its whole wavefront in the loop.",
    ),
    "compiler": Exercise(
        {"domain": (1, 1)},
        {"R1": _floats([2, 0, 0, 0])[None], "R2": _floats([7, 0, 0, 0])[None]},
        _floats([4]) + 49,
        hint="Keep both products, R1.x × R1.x and R2.x × R2.x.",
        demand=_at_most("alu_bundles", 2, "bundles", "Keep the products together: the warning names a bank swizzle."),
        moral="The second product now reads its register in other cycles. The compiler does this for every bundle.",
    ),
    "registers": Exercise(
        _ROW,
        {"i0": _STARTS, "o0": np.zeros((1, 5), np.int32)},
        _STARTS * (_STARTS + 1) // 2,
        hint="The sum of 0 to n is n × (n + 1) / 2.",
        demand=lambda kernel: (
            "But it keeps x0 in scratch memory. Do without the array."
            if kernel.stats.scratch
            else _at_most("gprs", 4, "registers", "Do without the array x0.")(kernel)
        ),
        moral="On these chips, computing a value again is often cheaper than keeping it.",
    ),
    "atomics": Exercise(
        {"groups": (2,), "sanitize": True},
        {"uav0": _VALUES, "uav1": np.zeros(8, np.int32)},
        np.bincount(_VALUES, minlength=8),
        output="uav1",
        hint="Work-items that read the same old count overwrite each other. One uav_add can replace all three steps.",
        moral="No update is lost, and the sanitizer finds no race.",
    ),
    "matrix-product": Exercise(
        {"domain": (1, 4)},
        {"i0": _LEFT.reshape(4, 2, 4), "i1": _RIGHT.reshape(8, 1, 4), "cb0": _floats([2, 0, 0, 0])},
        (_LEFT @ _RIGHT.reshape(8, 4))[:, :1],
        hint="Lane x of r3 goes with the first row of B, lane y with the second, and so on. One of the four is astray.",
        moral="Four rows of B, each scaled by one lane of A: sixteen products for five fetches.",
    ),
    "old-code": Exercise(
        _ROW,
        {"i0": _A, "i1": -_B, "cb0": _floats([2, 0, 0, 0])},
        np.clip(2 * _A - _B, 0, 10),
        hint="Function 1 of the old kernel does two more things after its multiply and add.",
        mistakes={
            "The old kernel never gives less than 0 or more than 10.": 2 * _A - _B,
            "The lower limit is right. There is an upper one too.": np.maximum(2 * _A - _B, 0),
            "The upper limit is right. There is a lower one too.": np.minimum(2 * _A - _B, 10),
        },
        moral="Your port agrees with the old kernel at both limits and between them.",
    ),
}
