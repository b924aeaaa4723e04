"""A key leaves so little for Python's collector that it seldom has to run."""

import gc
import json

import pytest

from ilref.ir.interpreter_limits import uncollected
from ilref.workbench import trial
from ilref.workbench.bench import Bench

STEPS = 400
BODY = "mad_ieee r0, r0, r0.yzwx, cb0[0]\n" * STEPS
LOOP = f"whileloop\nige r1.x, r2.x, cb0[0].x\nbreak_logicalnz r1.x\n{BODY}iadd r2.x, r2.x, cb0[0].x\nendloop\n"
HEAD = "il_ps_2_0\ndcl_cb cb0[1]\ndcl_output_generic o0\nmov r0, cb0[0]\nmov r2, r0.0000\n"
SOURCES = {
    "straight": f"{HEAD}{BODY}mov o0, r0\nend\n",
    "loop": f"{HEAD}{LOOP}mov o0, r0\nend\n",
    "call": f"{HEAD}call 1\nmov o0, r0\nendmain\nfunc 1\n{BODY}ret\nendfunc\nend\n",
}


def build_and_forget(source):
    state = {"source": source, "arguments": {"domain": "1,1", "cb0": "f32:[[1,1,1,1]]"}}
    reply = json.loads(Bench().respond(json.dumps({"action": "build", "state": state})))
    assert reply["results"] and len(reply["panel"]["rows"]) > STEPS
    trial.kernel_of.cache_clear()


@pytest.mark.parametrize("shape", SOURCES)
def test_a_kernel_that_is_replaced_leaves_no_program_in_a_cycle(shape):
    build_and_forget(SOURCES[shape])  # The first use of an operation traces it.
    gc.collect()
    with uncollected:
        build_and_forget(SOURCES[shape])
        assert gc.collect() < STEPS
