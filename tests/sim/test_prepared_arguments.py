import numpy as np
import pytest

import ilref

SOURCE = """__kernel void k(__global float *p, __global float *unused, __constant float *weights) {
    p[get_global_id(0)] = 2 * weights[get_global_id(0)];
}"""


@pytest.mark.parametrize("level", ["il", "isa"])
@pytest.mark.parametrize("engine", ["numpy", "native"])
def test_an_unused_buffer_and_constants_that_do_not_fill_their_last_row(engine, level):
    p, weights = np.zeros(9, np.float32), np.arange(9, dtype=np.float32).reshape(3, 3)
    arguments = [p, np.zeros(4, np.float32), weights]
    launch = ilref.load(SOURCE).prepare(global_size=9, arguments=arguments, engine=engine, level=level)
    launch()
    assert p.tolist() == [0, 2, 4, 6, 8, 10, 12, 14, 16]
    weights[2, 2] = 50
    launch()
    assert p[8] == 100


@pytest.mark.parametrize("weights", [np.ones(9), np.ones(18, np.float32)[::2], np.ones(9, ">f4"), [1.0] * 9])
def test_constants_that_must_be_converted_are_still_refused(weights):
    with pytest.raises(ilref.Error, match="weights would have to be copied"):
        ilref.load(SOURCE).prepare(global_size=9, arguments=[np.zeros(9, np.float32), None, weights])
