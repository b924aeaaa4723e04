"""The NumPy engine's look ahead at a long loop must never change a sound kernel's result."""

import pytest

import ilref
from tests.kernels import compute, rows

WORK = ["imad r1, r1, r1, r0.x"] * 8


def counting(*counter, step=1):
    """Counts to 5,000, which is past the point where the engine looks ahead."""
    declarations = ("dcl_lds_id(1) 4", f"dcl_literal l0, 0, {step}, 5000, 0")
    loop = ("whileloop", *counter, *WORK, "mov g[1], r1", "ieq r2.x, r0.x, l0.z", "break_logicalnz r2.x", "endloop")
    kernel = ilref.compile(compute(1, *declarations, *loop, "mov g[2].x, r0.x"))
    return kernel.run(groups=1, g=rows(3), engine="numpy", max_iterations=6000)["g"]


COUNTERS = {
    "register": ["iadd r0.x, r0.x, l0.y"],
    "lds": ["lds_add_id(1) l0.x, l0.y", "lds_load_id(1) r0.x, l0.x"],
    "atomic": ["lds_read_add_id(1) r0.x, l0.x, l0.y"],
    "global": ["iadd g[0].x, g[0].x, l0.y", "mov r0.x, g[0].x"],
}


@pytest.mark.parametrize("place", COUNTERS)
def test_a_long_loop_ends_wherever_its_counter_is(place):
    g = counting(*COUNTERS[place])
    assert (g[0, 0], g[2, 0]) == (5000 * (place == "global"), 5000)


def test_an_endless_one_is_named():
    with pytest.raises(ilref.Error, match=r"line 5: .*endless-loop"):
        counting(*COUNTERS["register"], step=3)


def test_an_endless_loop_with_a_long_body_is_found_within_its_first_trips():
    loop = ("whileloop", "iadd r0.x, r0.x, l0.x", *WORK * 12, "iadd g[0], g[0], l0.x", "mov g[1], r1")
    way_out = ("ieq r2.x, r0.x, l0.y", "break_logicalnz r2.x", "endloop")
    kernel, g = ilref.compile(compute(1, "dcl_literal l0, 2, 1, 0, 0", *loop, *way_out)), rows(2)
    with pytest.raises(ilref.Error, match="endless-loop"):
        kernel.run(groups=1, g=g, engine="numpy", max_iterations=6000, in_place=True)
    assert 0 < g[0, 0] < 2 * 500
