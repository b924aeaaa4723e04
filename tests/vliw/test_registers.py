import subprocess
import sys

import numpy as np
import pytest

import ilref
from tests.generated import generate
from tests.vliw.helpers import COMPUTE, FAMILIES, PIXEL, compiled, written


@pytest.mark.parametrize("optimize", (False, True))
@pytest.mark.parametrize("target", FAMILIES)
def test_more_live_values_than_registers_go_to_scratch(target, optimize):
    count = 130
    lines = ["dcl_literal l0, 3, 5, 7, 9", "ftou r0, vWinCoord0.x", "iadd r1, r0, l0"]
    lines += [f"imad r{n + 1}, r{n}, l0, r0" for n in range(1, count)]
    lines += [f"imad r{count}, r{count}, l0, r{n}" for n in range(count - 1, 0, -1)]
    kernel = compiled(PIXEL + "\n".join(lines) + f"\nmov g[r0.x], r{count}", target, optimize=optimize)
    items, odd = np.arange(8, dtype=np.uint32)[:, None], np.uint32([3, 5, 7, 9])
    values = [items + odd]
    for _ in range(1, count):
        values.append(values[-1] * odd + items)
    expected = values.pop()
    for value in reversed(values):
        expected = expected * odd + value
    assert kernel.stats.scratch > 0 and kernel.stats.gprs <= 122
    assert written(kernel).tolist() == expected.tolist()


def test_a_thousand_short_lived_temporaries_share_a_few_registers():
    lines = [f"iadd r{n + 1}, r{n}, r0" for n in range(1000)]
    kernel = compiled(COMPUTE + "mov r0, vTidInGrp.x\n" + "\n".join(lines) + "\nmov g[r0.x], r1000", optimize=False)
    assert kernel.stats.gprs <= 4 and kernel.stats.scratch == 0
    assert written(kernel)[:, 3].tolist() == [1001 * item for item in range(8)]


@pytest.mark.parametrize("optimize", (False, True))
def test_variables_that_swap_in_a_diverging_loop_stay_apart(optimize):
    body = """dcl_literal l0, 0, 1, -1, 0\nmov r0, vTidInGrp.x\nmov r1, l0
        whileloop\nbreak_logicalz r0.x\niadd r1.xy, r1.yyyy, r1.wxww\niadd r0.x, r0.x, l0.z\nendloop
        mov g[r0.y].x, r1.x"""
    assert written(compiled(COMPUTE + body, optimize=optimize))[:, 0].tolist() == [0, 1, 1, 2, 3, 5, 8, 13]


@pytest.mark.parametrize("optimize", (False, True))
def test_a_variable_that_only_one_arm_writes_starts_at_zero(optimize):
    body = "mov r0, vTidInGrp.x\nif_logicalz r0.x\ninot r1, r0\nmov g[8], r0\nendif\nmov g[r0.x], r1"
    assert written(compiled(COMPUTE + body, optimize=optimize), 9)[:8, 0].tolist() == [0xFFFFFFFF] + [0] * 7


def test_arrays_too_large_for_scratch_are_refused():
    lines = [f"dcl_indexed_temp_array x{n}[4096]\nmov x{n}[r0.x], r0\nmov g[{n}], x{n}[r0.y]" for n in range(3)]
    with pytest.raises(ilref.Error, match="out-of-scratch"):
        compiled(COMPUTE + "mov r0, vTidInGrp\n" + "\n".join(lines))


def test_another_process_makes_the_same_bytes():
    source = generate(7, "cypress").source
    script = "import sys, ilref; print(ilref.compile(sys.stdin.read(), 'cypress').binary.hex())"
    other = subprocess.run([sys.executable, "-c", script], input=source, capture_output=True, text=True, check=True)
    assert other.stdout.strip() == ilref.compile(source, "cypress").binary.hex()
