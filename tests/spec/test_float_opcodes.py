"""Float opcodes that no IL instruction compiles to, against values worked out from the ISA manuals' definitions."""

import numpy as np
import pytest

import ilref

MAX = float(np.finfo(np.float32).max)
inf, nan = np.inf, np.nan


def word(value):
    """A Python int is an integer, and a float is a float."""
    return np.int32(value).view(np.float32) if isinstance(value, int) else np.float32(value)


def first_result(bundle, sources, target):
    """R0.x after one bundle, which finds its sources in R1."""
    listing = f"00 ALU:\n0 {bundle}\n01 EXP_DONE: PIX0, R0\n" + ("02 END" if target == "cayman" else "END_OF_PROGRAM")
    lanes = np.array([[[*map(word, sources), *[0] * (4 - len(sources))]]], np.float32)
    preloaded = {"R1": lanes} if sources else {}
    return ilref.assemble(listing, target=target).run(domain=(1, 1), engine="numpy", **preloaded)["o0"][0, 0, 0]


def assert_word(actual, expected):
    assert actual.tobytes() == word(expected).tobytes(), (actual, actual.view(np.int32))


@pytest.mark.parametrize(
    ("opcode", "sources", "expected"),
    [
        ("MAX", (nan, 1.0), 1.0),
        ("MIN", (nan, 1.0), 1.0),
        ("MAX", (1e-40, -1.0), 0.0),
        ("MULADD_M2", (0.0, inf, 3.0), 6.0),
        ("MULADD_M4", (2.0, 3.0, 1.0), 28.0),
        ("MULADD_D2", (2.0, 3.0, 1.0), 3.5),
        ("MUL_LIT", (8.0, -0.5, 1.0), -4.0),
        ("MUL_LIT", (8.0, -0.5, 0.0), -MAX),
        ("MUL_LIT", (0.0, -MAX, 1.0), -MAX),
        ("LOG_CLAMPED", (inf,), inf),
        ("RECIP_CLAMPED", (-0.0,), -MAX),
        ("RECIP_FF", (-0.0,), -0.0),
        ("SIN", (0.25,), 1.0),
        ("SIN", (256.25,), 0.0),
        ("COS", (0.5,), -1.0),
        ("COS", (256.5,), 1.0),
        ("FLT_TO_INT", (2.75,), 3),
        ("FLT_TO_INT_TRUNC", (2.75,), 2),
        ("FLT_TO_INT_FLOOR", (-2.25,), -3),
        ("FLT_TO_INT_FLOOR", (-inf,), -0x7FFFFFFF),
        ("FLT_TO_INT_FLOOR", (nan,), 0x7FFFFFFF),
        ("FLT_TO_INT_RPI", (-2.5,), -2),
        ("FLT_TO_INT_RPI", (0.49999997,), 0),
        ("FLT32_TO_FLT16_RTZ", (2051.0,), 0x6801),
        ("FLT32_TO_FLT16_RTZ", (1e9,), 0x7BFF),
        ("FLT32_TO_FLT16_RTZ", (-inf,), 0xFC00),
        ("OFFSET_TO_FLT", (0b1001,), -0.4375),
        ("OFFSET_TO_FLT", (0b0111,), 0.4375),
        ("PRED_SETGT_PUSH", (0.0, 1.0), 0.0),
        ("PRED_SETGT_PUSH", (0.0, -1.0), 1.0),
        ("PRED_SETGT_PUSH", (2.0, 1.0), 3.0),
        ("PRED_SETLT_PUSH_INT", (0.0, -1), 0.0),
        ("PRED_SET_INV", (0.0,), 1.0),
        ("PRED_SET_INV", (1.0,), 0.0),
        ("PRED_SET_INV", (2.0,), 2.0),
        ("PRED_SET_POP", (3.0, 1.0), 2.0),
        ("PRED_SET_POP", (1.0, 2.0), 0.0),
        ("PRED_SET_RESTORE", (2.0,), 2.0),
        ("PRED_SET_CLR", (), MAX),
    ],
)
def test_scalar_opcodes(opcode, sources, expected):
    operands = "".join(f", R1.{lane}" for lane in "xyz"[: len(sources)])
    target = "cayman" if opcode.startswith("FLT") else "cypress"
    unit = "t" if opcode.startswith(("MUL_LIT", "LOG", "RECIP", "SIN", "COS")) else "x"
    assert_word(first_result(f"{unit}: {opcode} R0.x{operands}", sources, target), expected)


@pytest.mark.parametrize(
    ("opcode", "sources", "expected"),
    [("MAX4", (1.0, 7.0, -9.0, 3.0), 7.0), ("FLT_TO_UINT4", (1.9, 258.0, -3.0, 64.0), 0x40000201)],
)
def test_opcodes_that_read_four_slots(opcode, sources, expected):
    bundle = "\n".join(f"{lane}: {opcode} R0.{lane}, R1.{lane}" for lane in "xyzw")
    assert_word(first_result(bundle, sources, "cypress"), expected)
