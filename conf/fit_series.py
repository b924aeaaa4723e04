"""Writes ilref/opencl/library/series.cl: the polynomials and the table behind OpenCL C's math functions.

Each polynomial interpolates its function at Chebyshev's nodes, which comes within a bit of the best possible. It has
the fewest terms that reach the accuracy asked for.
"""

from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

import mpmath
from mpmath import asin, atan, atanh, cos, erf, erfc, exp, gamma, mpf, pi, sin, sinh, sqrt, tan

OUTPUT = Path(__file__).parents[1] / "ilref/opencl/library/series.cl"
DIGITS = {"float": 24, "double": 53}
TABLE_WORDS = 40


class Series(NamedTuple):
    name: str
    meaning: str
    function: Callable[[mpf], mpf]
    start: float
    end: float
    spare_bits: int  # The error allowed is half a unit in the last place of 1, times 2 to this.


def odd(function: Callable[[mpf], mpf]) -> Callable[[mpf], mpf]:
    return lambda z: (function(sqrt(z)) / sqrt(z) - 1) / z


def scaled_erfc(t: mpf) -> mpf:
    size = 3 * (1 + t) / (1 - t)
    return erfc(size) * exp(size**2) * (1 + 2 * size)


SERIES = (
    Series("exp", "(e^x - 1 - x) / x^2", lambda x: (exp(x) - 1 - x) / x**2, -0.3475, 0.348, 1),
    Series(
        "log",
        "(2 atanh(s) - 2s - 2s^3 / 3) / s^5, where x = s^2",
        lambda z: 2 * (odd(atanh)(z) - mpf(1) / 3) / z,
        0,
        0.0295,
        3,
    ),
    Series("sinh", "(sinh(s) - s) / s^3, where x = s^2", odd(sinh), 0, 1, -1),
    Series("sin", "(sin(s) - s) / s^3, where x = s^2", odd(sin), 0, 0.618, -1),
    Series("cos", "(cos(s) - 1) / s^2, where x = s^2", lambda z: (cos(sqrt(z)) - 1) / z, 0, 0.618, -1),
    Series("tan", "(tan(s) - s) / s^3, where x = s^2", odd(tan), 0, 0.618, -1),
    Series("asin", "(asin(s) - s) / s^3, where x = s^2", odd(asin), 0, 0.25, -1),
    Series("atan", "(atan(s) - s) / s^3, where x = s^2", odd(atan), 0, 1, -1),
    Series("erf", "erf(s) / s, where x = s^2", lambda z: erf(sqrt(z)) / sqrt(z), 0, 1, 0),
    Series("erfc", "erfc(s) e^(s^2) (1 + 2s), where x = (s - 3) / (s + 3)", scaled_erfc, -0.72, 0.81, 0),
    Series("gamma", "(1 / gamma(1 + x) - 1) / x", lambda x: (1 / gamma(1 + x) - 1) / x, -0.5, 0.501, 0),
    Series(
        "stirling",
        "gamma(s) e^s / s^(s - 1/2), where x = 1 / s",
        lambda x: gamma(1 / x) * exp(1 / x) * x ** (1 / x - 0.5),
        0,
        0.096,
        0,
    ),
)


def coefficients(series: Series, digits: int) -> list[mpf]:
    """From the highest power down."""
    points = mpmath.linspace(series.start + 1e-9, series.end, 60)
    values = [series.function(x) for x in points]
    for terms in count(2):
        found = mpmath.chebyfit(series.function, [series.start, series.end], terms, asc=True)
        error = max(abs(mpmath.polyval(found, x, asc=True) - value) for x, value in zip(points, values, strict=True))
        if error < 2.0 ** (series.spare_bits - digits):
            break
    return list(reversed(found))


def literal(number: mpf, kind: str) -> str:
    return f"{float(number):.8e}f" if kind == "float" else repr(float(number))


def definition(series: Series, kind: str) -> Iterator[str]:
    first, *rest = (literal(each, kind) for each in coefficients(series, DIGITS[kind]))
    yield f"\n// {series.meaning}, for x from {series.start} to {series.end}."
    yield f"static gentype {series.name}_series(gentype x) {{"
    for start in range(0, len(rest), 3):
        call = f"horner(x, {'sum' if start else first}, {', '.join(rest[start : start + 3])});"
        yield ("    return " if start + 3 >= len(rest) else "    sum = " if start else "    gentype sum = ") + call
    yield "}"


def lines() -> Iterator[str]:
    yield "// Written by conf/fit_series.py.\n\n// The bits of 2 / pi, after 64 zeros."
    with mpmath.workprec(32 * TABLE_WORDS):
        bits = int(2 / pi * 2 ** (32 * (TABLE_WORDS - 2)))
    words = [f"0x{bits >> 32 * k & 0xFFFFFFFF:08x}," for k in reversed(range(TABLE_WORDS))]
    yield f"static __constant uint two_over_pi[{TABLE_WORDS}] = {{"
    yield from ("    " + " ".join(words[k : k + 8]) for k in range(0, TABLE_WORDS, 8))
    yield "};"
    for kind in DIGITS:
        yield f"\n#pragma gentype {kind}"
        for series in SERIES:
            yield from definition(series, kind)


def text() -> str:
    with mpmath.workprec(200):
        return "\n".join(lines()) + "\n"


if __name__ == "__main__":
    OUTPUT.write_text(text(), "utf-8")
