"""The sanitizer's rules for single bytes, against trying other values in the unwritten ones."""

import numpy as np
import pytest

from ilref.sim.debug.sieves import SIFTED, sifted

DEFINITIONS = {
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "add": np.add,
    "shl": lambda a, b: a << (b & 31),
    "lshr": lambda a, b: a >> (b & 31),
    "ashr": lambda a, b: (a.view("i4") >> (b & 31).view("i4")).view("u4"),
}
COUNT = 2000


@pytest.mark.parametrize("operation", SIFTED)
def test_a_byte_is_marked_if_it_can_change_and_seldom_otherwise(operation):
    rng = np.random.default_rng(1)
    words = rng.choice(np.uint8([0, 0, 8, 16, 3, 128, 255, 255]), (2, COUNT, 4))
    unwritten = rng.random((2, COUNT, 4)) < 0.2
    flags = np.packbits(unwritten, axis=2, bitorder="little")[..., 0].astype("u4")
    shadows = (flags << 28 | np.uint32([[5], [6]])) * (flags != 0)

    def result(given):
        return DEFINITIONS[operation](*given.view("u4")[..., 0]).view("u1").reshape(COUNT, 4)

    others = [0, 255, *rng.integers(0, 256, (60, *words.shape), np.uint8)]
    changes = np.any([result(np.where(unwritten, other, words)) != result(words) for other in others], axis=0)
    shadow = sifted(operation, *words.view("u4")[..., 0], *shadows)
    marked = np.unpackbits((shadow >> 28).astype("u1")[:, None], axis=1, count=4, bitorder="little") == 1
    assert marked[changes].all()
    assert marked[~changes].mean() < 0.1
    assert set((shadow & 0xFFFFFFF)[shadow != 0].tolist()) == {5, 6}
