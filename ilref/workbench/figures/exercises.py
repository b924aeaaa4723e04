"""What each tutorial's exercise asks for. The wanted results come from NumPy; `solutions/` has a kernel for each.

An exercise has a small case to show and at least one more, in which every size and constant is different.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ilref.kernel import Kernel

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Case:
    """One run. `wanted` is all of the output, or else its lane x. `mistakes` has a hint for each likely slip."""

    launch: Mapping[str, object]
    bindings: Mapping[str, object]
    wanted: ArrayLike
    mistakes: Mapping[str, ArrayLike] = field(default_factory=dict)


@dataclass(frozen=True)
class Exercise:
    """`demand` says what else is lacking, if anything. `faults` has a hint for each likely error, by its code."""

    cases: Sequence[Case]
    hint: str
    moral: str
    output: str = "o0"
    demand: Callable[[Kernel], str] = lambda _: ""
    faults: Mapping[str, str] = field(default_factory=dict)


def _at_most(figure: str, limit: int, noun: str, advice: str) -> Callable[[Kernel], str]:
    def demand(kernel: Kernel) -> str:
        count = getattr(kernel.stats, figure)
        return "" if count <= limit else f"It takes {count} {noun}, and the aim is at most {limit}. {advice}"

    return demand


def _floats(*rows: Sequence[float]) -> Floats:
    return np.array(rows, np.float32)


def _scrambled(*shape: int) -> Floats:
    """Halves of both signs, no two alike. Their sums and products are exact."""
    size = int(np.prod(shape))
    return ((np.arange(size) * 101 % size - size // 2) / 2).astype(np.float32).reshape(shape)


def _over(array: NDArray[np.generic]) -> dict[str, object]:
    """A work-item for each element."""
    return {"domain": array.shape[1::-1]}


def _square_plus(x: Floats) -> Case:
    mistakes = {
        "That is x², so x has still to be added.": x * x,
        "That is 2x². If the mul wrote to r0, x was lost: put the square in r1.": 2 * x * x,
    }
    return Case(_over(x), {"i0": x}, x * x + x, mistakes)


def _numbering(columns: int, rows: int, width: int) -> Case:
    y, x = np.mgrid[:rows, :columns]
    mistakes = {
        "The position ends in .5, and both halves are in your sum. flr removes them.": width * (y + 0.5) + x + 0.5,
        "Row and column have changed places: the row is lane y.": width * x + y,
        f"The width is {width} this time, so take it from cb0[0].x.": 4 * y + x,
        f"The launch covers only {columns} of {width} columns this time. vObjIndex0 knows nothing of the width, and "
        "AMD promises no order for it.": columns * y + x,
    }
    return Case({"domain": (columns, rows)}, {"cb0": _floats([width, 0, 0, 0])}, width * y + x, mistakes)


def _three_inputs(a: Floats, b: Floats, c: Floats) -> Case:
    position = np.arange(a.shape[1]) + 0.5
    mistakes = {
        "r1 and r2 hold the position, not data. Only sample_resource reads an input.": (a + 1) * position,
        "All three reads took input 0. The number in _resource(n) picks the input.": a * a + a,
    }
    return Case(_over(a), {"i0": a, "i1": b, "i2": c}, a * b + c, mistakes)


def _halving(rows: Floats) -> Case:
    means = (rows[:, ::2] + rows[:, 1::2]) / 2
    centres = rows[:, : means.shape[1]]
    mistakes = {"You sampled at a centre, so nothing was blended. Go to the edge between the pair.": centres}
    return Case(_over(means), {"i0": rows, "s0": {"filter": "linear"}}, means, mistakes)


def _quarter_turn(n: int) -> Case:
    square = np.arange(n * n, dtype=np.float32).reshape(n, n)
    mistakes = {
        "That is a plain copy. v1.x must follow the row, and v1.y must fall as the column rises.": square,
        "That is the transpose, so nearly there: v1.y must be n minus the column.": square.T,
        "That is a quarter turn the other way. It is v1.y that counts down from n.": np.rot90(square),
    }
    return Case(_over(square), {"i0": square, "cb0": _floats([n, 0, 0, 0])}, np.rot90(square, -1), mistakes)


def _wrapped(keys: Sequence[int], size: int) -> Case:
    p = np.array(keys, np.uint32)
    mistakes = {"That keeps only the one bit of size. The mask is size - 1.": p & size}
    return Case({"global_size": len(p)}, {"p": p, "size": size}, p % size, mistakes)


def _scaling(data: Floats, constants: Floats) -> Case:
    factor, decoy = constants.flat[6], data + 10
    mistakes = {
        "The factor came out as 0. cb0[0] holds floats 0 to 3, so where is float 6?": 0 * data,
        "The factor is right, but the host bound the data as i1: declare and sample resource 1.": factor * decoy,
    }
    return Case(_over(data), {"i0": decoy, "i1": data, "cb0": constants}, factor * data, mistakes)


def _times_i(vectors: Floats) -> Case:
    swapped = vectors[:, [1, 0, 3, 2]]
    mistakes: dict[str, ArrayLike] = {
        "The swizzle is right. Now negate positions x and z.": swapped,
        "The other two lanes need the minus: _neg names positions after the swizzle.": swapped * [1, -1, 1, -1],
    }
    return Case({"groups": (1,)}, {"g": vectors}, swapped * [-1, 1, -1, 1], mistakes)


def _byte_lookup(indexes: NDArray[np.uint32]) -> Case:
    table = np.arange(256, dtype=np.uint8)[::-1] * np.uint8(37)
    words = table.view("<u4")
    mistakes = {
        "That is always the word's first byte. Extract from bit 8 × (i & 3).": table[indexes & 0xFC],
        "The position counts bits, so multiply i & 3 by 8.": words[indexes >> 2] >> (indexes & 3) & 0xFF,
    }
    bindings = {"i0": indexes, "cb0": np.pad(words[:, None], ((0, 0), (0, 3))), "o0": np.zeros_like(indexes)}
    return Case(_over(indexes), bindings, table[indexes], mistakes)


def _collatz_steps(number: int) -> int:
    steps = 0
    while number != 1:
        number, steps = 3 * number + 1 if number % 2 else number // 2, steps + 1
    return steps


def _giving_up(starts: NDArray[np.int32], **launch: int) -> Case:
    steps = np.vectorize(_collatz_steps)(starts)
    mistakes = {"Nothing stops the long ones yet. Add a second break, for when r1.x reaches l1.x.": steps}
    return Case(_over(starts) | launch, {"i0": starts, "o0": np.zeros_like(starts)}, np.minimum(steps, 10), mistakes)


def _two_squares(first: list[float], second: list[float]) -> Case:
    bindings = {"R1": _floats(first)[None], "R2": _floats(second)[None]}
    return Case({"domain": (1, 1)}, bindings, [[first[0] ** 2 + second[0] ** 2]])


def _sums_up_to(n: NDArray[np.int32]) -> Case:
    return Case(_over(n), {"i0": n, "o0": np.zeros_like(n)}, n * (n + 1) // 2)


def _without_array(kernel: Kernel) -> str:
    if kernel.stats.scratch:
        return "But it keeps x0 in scratch memory. Do without the array."
    return _at_most("gprs", 4, "registers", "Do without the array x0.")(kernel)


def _histogram(groups: int) -> Case:
    values = np.arange(64 * groups, dtype=np.int32) ** 2 // 7 % 8
    bindings = {"uav0": values, "uav1": np.zeros(8, np.int32)}
    return Case({"groups": (groups,), "sanitize": True}, bindings, np.bincount(values, minlength=8))


def _product(rows: int, inner: int, columns: int) -> Case:
    a, b = _scrambled(rows, inner), _scrambled(inner, columns)
    fours = {"i0": a.reshape(rows, -1, 4), "i1": b.reshape(inner, -1, 4), "cb0": _floats([inner // 4, 0, 0, 0])}
    return Case({"domain": (columns // 4, rows)}, fours, (a @ b).reshape(rows, -1, 4))


@np.errstate(invalid="ignore")
def _plain_product(x: Floats, y: Floats, c: float) -> Case:
    return Case(_over(x), {"i0": x, "i1": y, "cb0": _floats([c, 0, 0, 0])}, x * y + c)


def _clamped(a: float, x: Floats, y: Floats) -> Case:
    line = a * x + y
    mistakes = {
        "The old kernel never gives less than 0 or more than 10.": line,
        "The lower limit is right. There is an upper one too.": np.maximum(line, 0),
        "The upper limit is right. There is a lower one too.": np.minimum(line, 10),
    }
    return Case(_over(x), {"i0": x, "i1": y, "cb0": _floats([a, 0, 0, 0])}, np.clip(line, 0, 10), mistakes)


_A, _B, _C = _floats([3, -1, 0.5, 8, 5]), _floats([2, 4, 6, -2, 7]), _floats([10, 20, 30, 40, 50])
_P, _Q, _R = _scrambled(3, 3, 6)
_STARTS = np.array([[1, 6, 7, 16, 27]], np.int32)
_BELOW_32 = np.arange(32, dtype=np.int32).reshape(4, 8)


def _cut_out(limit: float, alphas: Sequence[float], rows: int = 1) -> Case:
    texels = _floats(*([n + 1, 2, 3, alpha] for n, alpha in enumerate(alphas))).reshape(rows, -1, 4)
    is_kept = texels[..., 3:] >= np.float32(limit)
    given = {"i0": texels, "v1": _floats([0, 0], [0, 1], [1, 1]), "cb0": _floats([limit, 0, 0, 0])}
    mistakes = {"Nothing is discarded yet.": texels, "That keeps the holes, and discards the rest.": texels * ~is_kept}
    return Case(_over(texels), given, texels * is_kept, mistakes)


EXERCISES = {
    "first-kernel": Exercise(
        [_square_plus(_A), _square_plus(_P)],
        hint="Each work-item has its x in r0. Put x × x in r1, and then add r0 to that.",
        moral="Look at the ISA: a product and a sum share one MULADD, whether you wrote mad or not.",
    ),
    "which-thread": Exercise(
        [_numbering(5, 3, width=5), _numbering(3, 4, width=7)],
        hint="The number is row × width + column. The row is lane y, the column lane x, and the width cb0[0].x.",
        moral="Unlike vObjIndex0, this number is in row order on any GPU.",
    ),
    "eight-inputs": Exercise(
        [_three_inputs(_A, _B, _C), _three_inputs(_P, _Q, _R)],
        hint="Each input needs a sample_resource with its own number, at vWinCoord0.xy, into a register of its own.",
        moral="Three resources, three samples, and one coordinate for them all.",
    ),
    "samplers": Exercise(
        [_halving(_floats([2, 4, 10, 20, 7, 9])), _halving(_scrambled(3, 16))],
        hint="Work-item 0 is at 0.5 and must sample at 1; work-item 1 is at 1.5 and must sample at 3. "
        "Each keeps its own y, for the input may have several rows.",
        demand=_at_most("fetches", 1, "fetches", "Let the filter do the averaging."),
        moral="The sampler read both texels and averaged them, for the price of one fetch.",
    ),
    "three-corners": Exercise(
        [_quarter_turn(4), _quarter_turn(5)],
        hint="At ul the position is (0, 0) and v1 is (0, n), with n from cb0[0].x. Going down adds to v1.x; going "
        "right takes from v1.y.",
        moral="Any three corners can be replaced by a little arithmetic on the position, with no extension.",
    ),
    "host-side": Exercise(
        [_scaling(_A, _floats([0, 0, 0, 0], [0, 0, 3, 0])), _scaling(_P, _floats([1, 2, 3, 4], [5, 6, -7, 8]))],
        hint="The host bound the data as i1, and wrote the factor as float number 6 of cb0.",
        moral="Names and byte offsets are the whole contract between the host and the kernel.",
    ),
    "swizzles": Exercise(
        [_times_i(_floats([1, 2, 3, 4], [5, -6, 7, 0.5])), _times_i(_floats([-8, 9, -2, -3], [-4, -1, 6, -7]))],
        output="g",
        hint="Swap the lanes of each pair with a swizzle, and then negate the first of each pair.",
        moral="One mov is enough for two complex products, with no multiplication.",
    ),
    "constant-tables": Exercise(
        [
            _byte_lookup(np.array([[0, 1, 2, 3, 77, 255]], np.uint32)),
            _byte_lookup(np.arange(256, dtype=np.uint32).reshape(16, 16)),
        ],
        hint="Byte i starts at bit 8 × (i & 3) of word i >> 2, which is in lane x of its element.",
        moral="This table is a quarter the size of the one with a byte to each element, and needs no selects either.",
    ),
    "branches": Exercise(
        [_giving_up(_STARTS, sanitize=True), _giving_up(_BELOW_32 + 1, max_iterations=12)],
        hint="At the top of the loop, compare the count in r1.x with l1.x, and leave if it has got there.",
        faults={"endless-loop": "The loop goes on past 10 steps, and the others wait. Only a break ends it sooner."},
        moral="One slow work-item can no longer keep its whole wavefront in the loop.",
    ),
    "compiler": Exercise(
        [_two_squares([2, 0, 0, 0], [7, 0, 0, 0]), _two_squares([-3, 1, 4, 9], [5, 2, 6, 8])],
        hint="Keep both products, R1.x × R1.x and R2.x × R2.x.",
        demand=_at_most("alu_bundles", 2, "bundles", "Keep the products together: the warning names a bank swizzle."),
        moral="No two registers are now read through one port at once. The compiler sees to that in every bundle.",
    ),
    "registers": Exercise(
        [_sums_up_to(_STARTS), _sums_up_to(_BELOW_32)],
        hint="The sum of 0 to n is n × (n + 1) / 2.",
        demand=_without_array,
        moral="On these chips, computing a value again is often cheaper than keeping it.",
    ),
    "atomics": Exercise(
        [_histogram(groups=2), _histogram(groups=3)],
        output="uav1",
        hint="Work-items that read the same old count overwrite each other. One uav_add can replace all three steps.",
        moral="No update is lost, and the sanitizer finds no race.",
    ),
    "matrix-product": Exercise(
        [_product(4, 4, 4), _product(3, 12, 8)],
        hint="Lane x of r3 scales the whole of B's first row, lane y the second, and so on. One of the four is astray.",
        moral="Four rows of B, each scaled by one lane of A: sixteen products for five fetches.",
    ),
    "old-code": Exercise(
        [_clamped(2, _A, -_B), _clamped(-0.5, _P, _Q)],
        hint="Function 1 of the old kernel multiplies by cb0[0].x and adds, and then does two more things.",
        moral="Your port agrees with the old kernel at both limits and between them.",
    ),
    "plain-product": Exercise(
        [
            _plain_product(_floats([0, 1, 2, np.inf]), _floats([np.inf, 3, 4, 0]), 1),
            _plain_product(_floats([-np.inf, 0.5, 0], [4, 5, -6]), _floats([0, 3, 7], [8, 9, 2]), -2),
        ],
        hint="`mad` makes zero times infinity zero. It has a suffix for IEEE's rule, by which that is NaN.",
        moral="With `_ieee` the IL means what C means. Without it, a port needs the helper or data that is finite.",
    ),
    "from-c": Exercise(
        [_wrapped([5, 100, 1234, 99999], 64), _wrapped([0, 7, 8, 1023, 1024, 4_000_000_001], 1024)],
        output="p",
        hint="The remainder is the bits below the one that is set in size.",
        demand=_at_most("alu_bundles", 6, "bundles", "Point at the line with % to see them."),
        moral="One subtraction and one AND stand in for the whole division.",
    ),
    "cut-out": Exercise(
        [_cut_out(0.5, [1, 0.25, 0.5, 0]), _cut_out(0.3, [0.25, 0.4, 0, 0.75, 0.3, 1], rows=2)],
        hint="lt r1.x, r0.w, cb0[0].x gives all ones where the pixel is to go.",
        moral="A discarded pixel keeps what was there, in depth as in colour. In a .gsh file, that needs KILL_ENABLE.",
    ),
}
