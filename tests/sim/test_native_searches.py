"""A search with a private stack, against the known counts of its solutions."""

import numpy as np
import pytest

import ilref
from ilref.sim.native import function

pytestmark = pytest.mark.usefixtures("each_cpu")

QUEENS = """kernel void queens(global uint *counts) {
    uint taken[8], left[8], right[8], tried[8], first = 1 << get_global_id(0), count = 0;
    taken[0] = first, left[0] = first << 1, right[0] = first >> 1, tried[0] = first | left[0] | right[0];
    for (int depth = 0; depth >= 0;) {
        uint next = tried[depth] + 1 & ~tried[depth];
        if (next > 255) { depth--; continue; }
        tried[depth] |= next;
        if (depth == 6) { count++; continue; }
        taken[depth + 1] = taken[depth] | next;
        left[depth + 1] = (left[depth] | next) << 1, right[depth + 1] = (right[depth] | next) >> 1;
        depth++, tried[depth] = taken[depth] | left[depth] | right[depth];
    }
    counts[get_global_id(0)] = count;
}"""


def test_a_backtracking_search_goes_one_work_item_at_a_time(monkeypatch):
    plans, planned = [], function.planned
    monkeypatch.setattr(function, "planned", lambda *given: plans.append(planned(*given)) or plans[-1])
    result = ilref.load(QUEENS).run(global_size=8, local_size=8, engine="native", counts=np.zeros(8, np.uint32))
    assert result["counts"].tolist() == [4, 8, 16, 18, 18, 16, 8, 4]  # The 92 ways, by the first queen's column.
    assert [plan.shape.width for plan in plans] == [1]
