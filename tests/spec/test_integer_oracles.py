"""Integer, bit, 64-bit and media instructions against Python's integers, on edge values and random ones."""

import itertools
import operator
import random
from functools import cache

import numpy as np
import pytest

import ilref
from ilref.spec.chips import chip
from ilref.spec.store import records

TARGETS = ("rv670", "rv770", "cypress", "cayman", "tahiti")
WORD, LONG = 1 << 32, 1 << 64
ROWS = 1024


def signed(value, bits=32):
    value %= 1 << bits
    return value - (1 << bits) if value >> (bits - 1) else value


def as_signed(function, bits=32):
    return lambda *values: function(*(signed(value, bits) for value in values))


def as_mask(relation):
    return lambda a, b: -relation(a, b)


def all_ones_for_zero(function):
    return lambda a, b: function(a, b) if b else -1


def toward_zero(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def bytes_of(word):
    return word.to_bytes(4, "little")


def distance(a, b):
    return sum(abs(x - y) for x, y in zip(bytes_of(a), bytes_of(b), strict=True))


def averages(a, b, c):
    columns = zip(bytes_of(a), bytes_of(b), bytes_of(c), strict=True)
    return int.from_bytes(bytes((x + y + z % 2) // 2 for x, y, z in columns), "little")


def byte_as_float(number):
    return lambda a: int(np.float32(bytes_of(a)[number]).view(np.uint32))


def field_mask(width, offset):
    return (2 ** (width % 32) - 1) * 2 ** (offset % 32)


def signed_field(width, offset, value):
    return signed(signed(value) >> offset % 32, width % 32) if width % 32 else 0


def insert(width, offset, new, base):
    mask = field_mask(width, offset)
    return new << offset % 32 & mask | base & ~mask


def low24(value):
    return value % (1 << 24)


WORD_ORACLES = {
    "iadd": operator.add,
    "uadd": operator.add,
    "inegate": operator.neg,
    "imul": as_signed(operator.mul),
    "umul": operator.mul,
    "imul_high": as_signed(lambda a, b: a * b >> 32),
    "umul_high": lambda a, b: a * b >> 32,
    "imad": as_signed(lambda a, b, c: a * b + c),
    "umad": lambda a, b, c: a * b + c,
    "imin": as_signed(min),
    "imax": as_signed(max),
    "umin": min,
    "umax": max,
    "udiv": all_ones_for_zero(operator.floordiv),
    "umod": all_ones_for_zero(operator.mod),
    "icarry": lambda a, b: a + b >= WORD,
    "iborrow": lambda a, b: a - b < 0,
    "umul24": lambda a, b: low24(a) * low24(b),
    "umul24_high": lambda a, b: low24(a) * low24(b) >> 32,
    "umad24": lambda a, b, c: low24(a) * low24(b) + c,
    "imul24": as_signed(operator.mul, 24),
    "imul24_high": as_signed(lambda a, b: a * b >> 32, 24),
    "imad24": lambda a, b, c: signed(a, 24) * signed(b, 24) + c,
    "ieq": as_mask(operator.eq),
    "ine": as_mask(operator.ne),
    "ilt": as_signed(as_mask(operator.lt)),
    "ige": as_signed(as_mask(operator.ge)),
    "ult": as_mask(operator.lt),
    "uge": as_mask(operator.ge),
    "iand": operator.and_,
    "ior": operator.or_,
    "ixor": operator.xor,
    "inot": operator.invert,
    "ishl": lambda a, n: a << n % 32,
    "ishr": lambda a, n: signed(a) >> n % 32,
    "ushr": lambda a, n: a >> n % 32,
    "ubit_extract": lambda width, offset, a: (a & field_mask(width, offset)) >> offset % 32,
    "ibit_extract": signed_field,
    "ubit_insert": insert,
    "ubit_reverse": lambda a: int(f"{a:032b}"[::-1], 2),
    "icbits": int.bit_count,
    "ffb_lo": lambda a: f"{a:032b}"[::-1].find("1"),
    "ffb_hi": lambda a: f"{a:032b}".find("1"),
    "ffb_shi": lambda a: f"{a:032b}".find("0" if signed(a) < 0 else "1"),
    "bfi": lambda mask, a, b: a & mask | b & ~mask,
    "bfm": field_mask,
    "bitalign": lambda high, low, n: (high * WORD + low) >> n % 32,
    "bytealign": lambda high, low, n: (high * WORD + low) >> 8 * (n % 4),
    "sad": lambda a, b, c: distance(a, b) + c,
    "sadhi": lambda a, b, c: distance(a, b) * 65536 + c,
    "u4lerp": averages,
    **{f"unpack{number}": byte_as_float(number) for number in range(4)},
}

LONG_ORACLES = {
    "i64add": operator.add,
    "i64sub": operator.sub,
    "i64negate": operator.neg,
    "i64mul": as_signed(operator.mul, 64),
    "u64mul": operator.mul,
    "u64div": all_ones_for_zero(operator.floordiv),
    "u64mod": all_ones_for_zero(operator.mod),
    "i64div": as_signed(all_ones_for_zero(toward_zero), 64),
    "i64mod": as_signed(all_ones_for_zero(lambda a, b: a - toward_zero(a, b) * b), 64),
    "i64min": as_signed(min, 64),
    "i64max": as_signed(max, 64),
    "u64min": min,
    "u64max": max,
    "i64shl": lambda a, n: a << n % 64,
    "i64shr": lambda a, n: signed(a, 64) >> n % 64,
    "u64shr": lambda a, n: a >> n % 64,
    # A comparison fills both words of the pair, so its mask is all ones in 64 bits too.
    "i64eq": as_mask(operator.eq),
    "i64ne": as_mask(operator.ne),
    "i64lt": as_signed(as_mask(operator.lt), 64),
    "i64ge": as_signed(as_mask(operator.ge), 64),
    "u64lt": as_mask(operator.lt),
    "u64ge": as_mask(operator.ge),
}


def record_of(mnemonic):
    return records("instruction")["ffb" if mnemonic.startswith("ffb") else mnemonic]


def source_count(mnemonic):
    return sum(operand["role"] == "src" for operand in record_of(mnemonic)["operands"])


def cases(mnemonics):
    return [(name, target) for name in mnemonics for target in TARGETS if chip(target).has(record_of(name))]


@cache
def samples(sources, bits, count):
    """Every pairing of edge values in the first two sources, and then random values of every length."""
    rng = random.Random(sources)
    powers = (0, 1, 5, 8, 23, 24, 31) if bits == 32 else (0, 6, 31, 32, 63)
    edges = sorted({(sign << power) + step for sign in (1, -1) for power in powers for step in (-1, 0, 1)})

    def anything():
        return rng.choice((1, -1)) * rng.getrandbits(rng.randint(1, bits))

    pairs = itertools.product(edges, repeat=min(sources, 2))
    rows = [(*pair, *(rng.choice((rng.choice(edges), anything())) for _ in range(sources - 2))) for pair in pairs]
    assert len(rows) < count
    rows += [[anything() for _ in range(sources)] for _ in range(count - len(rows))]
    return [[value % (1 << bits) for value in column] for column in zip(*rows, strict=True)]


def results(body, arrays, target):
    """The output at each level that the target has. `body` finds a 16-byte row of each array in r1, r2 and so on."""
    rows = arrays[0].nbytes // 16
    lines = ["il_ps_2_0", "dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__", "dcl_output_generic o0"]
    lines += [f"dcl_cb cb{k}[{rows}]" for k in range(len(arrays))]
    lines += ["ftou r0.x, vWinCoord0.x", *(f"mov r{k + 1}, cb{k}[r0.x]" for k in range(len(arrays)))]
    kernel = ilref.compile("\n".join([*lines, body, "end"]), target=target)
    bindings = {f"cb{k}": array for k, array in enumerate(arrays)}
    levels = ("il",) if target == "tahiti" else ("il", "isa")
    return [kernel.run(domain=(rows, 1), level=level, engine="numpy", **bindings)["o0"].ravel() for level in levels]


def assert_gives(body, columns, expected, target, dtype=np.uint32):
    modulus = 1 << 8 * np.dtype(dtype).itemsize
    wanted = np.array([value % modulus for value in expected], dtype)
    for found in results(body, [np.array(column, dtype).view(np.uint32) for column in columns], target):
        np.testing.assert_array_equal(found.view(dtype), wanted)


def test_every_integer_instruction_has_an_oracle():
    tested = {record_of(name)["name"] for name in (*WORD_ORACLES, *LONG_ORACLES, "sad4", "f_2_u4")}
    instructions = records("instruction").values()
    families = ("integer", "bit", "multimedia")
    due = {
        r["name"] for r in instructions if r["family"] == "int64" or (r["family"] in families and r["class"] == "cal")
    }
    assert due <= tested


@pytest.mark.parametrize(("name", "target"), cases(WORD_ORACLES))
def test_word_instruction(name, target):
    columns = samples(source_count(name), 32, 4 * ROWS)
    body = f"{name} o0" + "".join(f", r{k + 1}" for k in range(len(columns)))
    assert_gives(body, columns, map(WORD_ORACLES[name], *columns), target)


@pytest.mark.parametrize(("name", "target"), cases(LONG_ORACLES))
def test_long_instruction(name, target):
    columns = samples(source_count(name), 64, 2 * ROWS)
    halves = [
        f"{name} o0.{mask}" + "".join(f", r{k + 1}.{swizzle}" for k in range(len(columns)))
        for mask, swizzle in (("xy__", "xyxy"), ("__zw", "zwzw"))
    ]
    assert_gives("\n".join(halves), columns, map(LONG_ORACLES[name], *columns), target, np.uint64)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", ["udiv", "umod"])
@pytest.mark.parametrize(
    "divisors",
    [(0, 1, 2, 1 << 31), (3, 7, 10, 641), (14, 19, 1000003, 0x7FFFFFFF), (0x80000001, WORD - 3, WORD - 2, WORD - 1)],
)
def test_division_by_a_literal(name, divisors, target):
    """The reciprocal is tightest at the largest dividends, and on either side of a multiple of the divisor."""
    rng = random.Random(0)
    multiples = [[rng.randrange(WORD) // max(d, 1) * d for d in divisors] for _ in range(64)]
    multiples.append([(WORD - 1) // max(d, 1) * d for d in divisors])
    dividends = [(n + step) % WORD for row in multiples for step in (-1, 0, 1) for n in row] + [WORD - 1] * 4
    body = f"dcl_literal l0, {', '.join(map(hex, divisors))}\n{name} o0, r1, l0"
    assert_gives(body, [dividends], map(WORD_ORACLES[name], dividends, itertools.cycle(divisors)), target)


@pytest.mark.parametrize("target", TARGETS)
def test_neg_on_an_integer_source_subtracts(target):
    columns = samples(2, 32, 4 * ROWS)
    assert_gives("iadd o0, r1, r2_neg(xyzw)", columns, map(operator.sub, *columns), target)


@pytest.mark.parametrize(("name", "target"), cases(["sad4"]))
def test_sad4_sums_all_lanes(name, target):
    a, b, c = columns = samples(3, 32, 4 * ROWS)
    totals = [sum(map(distance, a[k : k + 4], b[k : k + 4])) + c[k] for k in range(0, len(a), 4)]
    assert_gives(f"{name} o0, r1, r2, r3", columns, [total for total in totals for _ in range(4)], target)


@pytest.mark.parametrize(("name", "target"), cases(["f_2_u4"]))
def test_f_2_u4_packs_truncated_lanes(name, target):
    values = np.random.default_rng(0).permutation(np.arange(0, 256, 0.25, dtype=np.float32))
    packed = np.floor(values).astype(np.uint8).view("<u4").repeat(4)
    assert_gives(f"{name} o0, r1", [values.view(np.uint32)], packed.tolist(), target)
