"""What a page puts together from two benches, or has from one that is well used, is what a new bench builds."""

import json

import pytest

from ilref.workbench import highlight, trial
from ilref.workbench.bench import Bench
from ilref.workbench.state import VIEWS
from tests.workbench.kernels import BRANCH, CHAIN_INPUTS, ENDLESS, ENDLESS_INPUTS, chain

STATES = [
    {"source": chain(3), "arguments": CHAIN_INPUTS},
    {"source": chain(3).replace("2.0", "3.0"), "arguments": CHAIN_INPUTS},
    {"source": chain(4), "arguments": CHAIN_INPUTS, "target": "rv770"},
    {"source": chain(4), "arguments": {"cb0": "f32:["}},
    {"source": BRANCH, "arguments": {"g": "i32:zeros(1,4)"}},
    {"source": ENDLESS, "arguments": ENDLESS_INPUTS},
    {"source": "kernel void k(global int *p) {\n  p[get_global_id(0)] += 2;\n}"},
]


def answer(bench, action, state):
    """As if each bench had a process of its own, which has not compiled this."""
    trial.kernel_of.cache_clear()
    return json.loads(bench.respond(json.dumps({"action": action, "state": state})))


@pytest.mark.parametrize("view", [view for view in VIEWS if view != "debug"])
def test_a_result_and_an_outline_add_up_to_a_fresh_build(view):
    first, second, states = Bench(), Bench(), [state | {"view": view} for state in STATES]
    halves = [(answer(first, "result", state), answer(second, "outline", state)) for state in states]
    for state, (result, outline) in zip(states, halves, strict=True):
        highlight.colours_of.cache_clear()
        shared = {"panel": outline["panel"], "cost": outline["cost"], "help": outline["help"] | result["help"]}
        assert result | shared == answer(Bench(), "build", state)


def test_a_result_alone_leaves_the_machine_code_unmade():
    bench = Bench()
    reply = answer(bench, "result", STATES[0])
    assert reply["results"][0]["rows"][0][1] == "7"
    assert "panel" not in reply and "compiled" not in vars(bench.trial.kernel)
