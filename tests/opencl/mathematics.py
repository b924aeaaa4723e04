"""What each math function should give, worked out with mpmath, and numbers to try it on.

Run as a script, it prints the worst error of each: `python tests/opencl/mathematics.py TARGET COUNT [NAME...]`.
"""

import math
import sys
from fractions import Fraction

import mpmath
import numpy as np
from mpmath import mp, mpf

import ilref

TYPES = {"float": np.float32, "double": np.float64}


def power(x, y):
    return mp.inf if y * mp.log(abs(x)) > 800 and (x > 0 or y % 2 == 0) else mp.power(x, y)


def root(x, n):
    if n == 0 or (x < 0 and n % 2 == 0):
        return mp.nan
    return mp.sign(x) * abs(x) ** (1 / mpf(n))


def exactly(function):
    def rounded_once(*numbers):
        result = Fraction(function(*(Fraction(float(each)) for each in numbers)))
        with mp.workprec(4400):
            return mpf(result.numerator) / result.denominator

    return rounded_once


def tame(function, limit=2000):
    """mpmath would work out every digit of a huge exponent."""
    return lambda x: function(max(min(x, limit), -limit))


# Name: the most units in the last place that OpenCL allows, the definition, and the types of any further arguments.
FUNCTIONS = {
    "acos": (4, mp.acos, ""),
    "acosh": (4, mp.acosh, ""),
    "acospi": (5, lambda x: mp.acos(x) / mp.pi, ""),
    "asin": (4, mp.asin, ""),
    "asinh": (4, mp.asinh, ""),
    "asinpi": (5, lambda x: mp.asin(x) / mp.pi, ""),
    "atan": (5, mp.atan, ""),
    "atan2": (6, mp.atan2, "f"),
    "atanh": (5, mp.atanh, ""),
    "atanpi": (5, lambda x: mp.atan(x) / mp.pi, ""),
    "atan2pi": (6, lambda y, x: mp.atan2(y, x) / mp.pi, "f"),
    "cbrt": (2, lambda x: root(x, 3), ""),
    "ceil": (0, mp.ceil, ""),
    "copysign": (0, lambda x, y: abs(x) * mp.sign(y), "f"),
    "cos": (4, mp.cos, ""),
    "cosh": (4, tame(mp.cosh), ""),
    "cospi": (4, mp.cospi, ""),
    "erf": (16, tame(mp.erf, 40), ""),
    "erfc": (16, tame(mp.erfc, 40), ""),
    "exp": (3, tame(mp.exp), ""),
    "exp2": (3, tame(lambda x: mpf(2) ** x), ""),
    "exp10": (3, tame(lambda x: mpf(10) ** x), ""),
    "expm1": (3, tame(mp.expm1), ""),
    "fabs": (0, abs, ""),
    "fdim": (0.5, lambda x, y: max(x - y, 0), "f"),
    "floor": (0, mp.floor, ""),
    "fma": (0.5, exactly(lambda a, b, c: a * b + c), "ff"),
    "fmax": (0, max, "f"),
    "fmin": (0, min, "f"),
    "fmod": (0, lambda x, y: math.fmod(x, y), "f"),
    "hypot": (4, mp.hypot, "f"),
    "ldexp": (0.5, lambda x, n: mp.ldexp(x, int(n)), "i"),
    "log": (3, mp.log, ""),
    "log2": (3, lambda x: mp.log(x, 2), ""),
    "log10": (3, mp.log10, ""),
    "log1p": (2, mp.log1p, ""),
    "logb": (0, lambda x: math.frexp(x)[1] - 1, ""),
    "maxmag": (0, lambda x, y: max(x, y, key=lambda each: (abs(each), each)), "f"),
    "minmag": (0, lambda x, y: min(x, y, key=lambda each: (abs(each), each)), "f"),
    "pow": (16, power, "f"),
    "pown": (16, power, "i"),
    "powr": (16, lambda x, y: power(x, y) if x > 0 else mp.nan, "f"),
    "remainder": (0, lambda x, y: math.remainder(x, y), "f"),
    "rint": (0, mp.nint, ""),
    "rootn": (16, root, "i"),
    "round": (0, lambda x: mp.sign(x) * mp.floor(abs(x) + 0.5), ""),
    "rsqrt": (2, lambda x: 1 / mp.sqrt(x), ""),
    "sin": (4, mp.sin, ""),
    "sinh": (4, tame(mp.sinh), ""),
    "sinpi": (4, mp.sinpi, ""),
    "sqrt": (3, mp.sqrt, ""),
    "tan": (5, mp.tan, ""),
    "tanh": (5, tame(mp.tanh), ""),
    "tanpi": (6, lambda x: mp.sinpi(x) / mp.cospi(x), ""),
    "tgamma": (16, lambda x: mp.gamma(min(x, 300)), ""),
    "trunc": (0, int, ""),
    "divide": (2.5, lambda x, y: x / y, "f"),
}
ROUNDED_FOR_DOUBLES = ("sqrt", "divide")
# The numbers that come nearest to a multiple of pi / 2, and a root that is nearly a tie.
HARD = {
    "float": [16367173 * 2.0**72, 252.89820861816406, 1 - 2.0**-24],
    "double": [6381956970095103 * 2.0**797, 45.553093477052, 1 - 2.0**-53, 1 + 2.0**-52],
}


def applied(name, kind, arguments, width=1, target=None, level="il"):
    """Calls a function on each element of the arrays, `width` at a time."""
    suffix = "" if width == 1 else str(width)
    types = [("int" if each.dtype.kind == "i" else kind) + suffix for each in arguments]
    parameters = "".join(f", global {each} *a{k}" for k, each in enumerate(types))
    call = ", ".join(f"a{k}[i]" for k in range(len(types)))
    source = f"""#define divide(x, y) x / y
        kernel void k(global {kind}{suffix} *out{parameters}) {{
            int i = get_global_id(0); out[i] = {name}({call}); }}"""
    kernel = ilref.compile(ilref.from_opencl(source, target=target), target)
    given = [np.zeros(len(arguments[0]), TYPES[kind]), *arguments]
    return kernel.run(global_size=len(given[0]) // width, arguments=given, engine="numpy", level=level)["out"].ravel()


def numbers(kind, count, random):
    """Finite and not zero: of every size, of everyday sizes, and beside the places where functions change course."""
    info = np.finfo(TYPES[kind])
    least = info.minexp - (52 if kind == "double" else 0)  # The chips flush only float denormals.

    def near(places):
        return random.choice(places, count) * (
            1 + random.normal(size=count) * 2 ** random.uniform(-info.nmant - 3, -1, count)
        )

    pools = [
        2 ** random.uniform(least, info.maxexp - 0.001, count),
        2 ** random.uniform(-12, 12, count),
        2 ** random.uniform(least, info.minexp + 30, count),
        random.uniform(0, 1, count),
        random.uniform(0, 12, count),
        random.uniform(0, info.maxexp * 0.75, count),
        near([0.5, 1, 1, 2, 2**0.5, 0.5**0.5, math.log(2) / 2, math.log(info.max), -math.log(info.tiny)]),
        near(np.arange(1, 80) / 2),
        near(np.arange(1, 5000) * math.pi / 4),
        near(np.arange(1, 8) * math.pi / 4),
    ]
    sizes = np.choose(random.integers(len(pools), size=count), pools)
    edges = [*HARD[kind], info.max, info.tiny, 2.0**least]
    sizes[random.choice(count, len(edges), replace=False)] = edges
    return (sizes * random.choice([1, 1, -1], count)).astype(TYPES[kind])


def arguments_for(name, kind, count):
    random, info = np.random.default_rng(6112), np.finfo(TYPES[kind])
    x = numbers(kind, count, random)
    others = [numbers(kind, count, random) for _ in FUNCTIONS[name][2]]
    share = random.random(count) < 0.6
    with np.errstate(all="ignore"):
        if name.startswith("pow"):  # Results of every size.
            others[0] = np.where(share, random.uniform(-1, 1, count) * info.maxexp / np.log2(abs(x)), others[0])
        if name == "fma":  # Sums that cancel, or nearly tie.
            others[1] = np.where(
                share,
                -x * others[0] * 2.0 ** random.choice([0, 0, 0, 1, -info.nmant, info.nmant + 1], count),
                others[1],
            )
        others = [each.astype(x.dtype) for each in others]
        others = [
            np.where(
                np.isfinite(each) & (abs(each) >= (info.tiny if kind == "float" else info.smallest_subnormal)), each, x
            )
            for each in others
        ]
    if FUNCTIONS[name][2] == "i":
        others = [others[0].astype(float).clip(-(2**31), 2**31 - 1).astype(np.int32)]
    return [x, *others]


def units_off(got, exact, kind):
    info = np.finfo(TYPES[kind])
    if isinstance(exact, mpmath.mpc) or mp.isnan(exact):
        return 0 if math.isnan(got) else math.inf
    if kind == "float" and abs(exact) < float(info.tiny) * (1 + 2e-6) and got == 0:
        return 0
    beyond = mp.ldexp(1, info.maxexp)  # Infinity counts as the next number after the largest.
    exact, got = (max(min(each, beyond), -beyond) for each in (mpf(exact), mpf(got)))
    exponent = min(max(mp.frexp(exact)[1] - 1, info.minexp), info.maxexp - 1) if exact else info.minexp
    return math.inf if mp.isnan(got) else float(mp.ldexp(abs(got - exact), info.nmant - exponent))


def worst_error(name, kind, count, definition=None, **options):
    """In units in the last place, with the arguments that gave it."""
    plain = name.removeprefix("half_")
    arguments = arguments_for(plain, kind, count)
    results = applied(name, kind, arguments, **options).tolist()
    errors = []
    with mp.workprec(130):
        for got, *given in zip(results, *(each.tolist() for each in arguments), strict=True):
            if name == "divide" and min(*map(abs, given), abs(given[0] / given[1])) < sys.float_info.min:
                continue  # `ddiv` flushes denormals.
            try:
                exact = (definition or FUNCTIONS[plain][1])(*map(mpf, given))
            except (ZeroDivisionError, ValueError):
                continue  # A pole: these are among the special values.
            errors.append((units_off(got, exact, kind), given, got))
    return max(errors)


def bound(name, kind):
    return 0.5 if kind == "double" and name in ROUNDED_FOR_DOUBLES else FUNCTIONS[name][0]


if __name__ == "__main__":
    target, count, *names = sys.argv[1:]
    for name in names or FUNCTIONS:
        for kind in TYPES if ilref.spec.chips.chip(target).doubles else ["float"]:
            error, given, got = worst_error(name, kind, int(count), target=target)
            print(
                f"{name:10}{kind:7}{error:6.2f} of {bound(name, kind):<4}",
                *(["at", given, got] * (error > bound(name, kind))),
            )
