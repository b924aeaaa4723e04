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
def test_a_result_and_a_view_add_up_to_a_fresh_build(view):
    first, second, states = Bench(), Bench(), [state | {"view": view} for state in STATES]
    halves = [(answer(first, "result", state), answer(second, "view", state)) for state in states]
    for state, (result, view) in zip(states, halves, strict=True):
        highlight.colours_of.cache_clear()
        shared = {"panel": view["panel"], "cost": view["cost"], "help": view["help"] | result["help"]}
        assert result | shared == answer(Bench(), "build", state)


def test_a_view_colours_the_rows_in_sight_and_the_rest_on_request():
    state = {"source": chain(120), "arguments": CHAIN_INPUTS}
    whole = answer(Bench(), "build", state)["panel"]["rows"]
    rows = json.loads(Bench().respond(json.dumps({"action": "view", "state": state, "top": 300})))["panel"]["rows"]
    assert rows[300:340] == whole[300:340] and "colours" not in rows[0]
    reply = json.loads(Bench().respond(json.dumps({"action": "colour", "lines": [row["text"] for row in rows]})))
    assert reply["colours"] == [row["colours"] for row in whole] and "isa/ADD" in reply["help"]


def test_a_view_of_a_broken_kernel_leaves_the_findings_to_the_result():
    assert answer(Bench(), "view", {"source": chain(3).replace("mov", "mvo")}) == {"language": "il"}


def test_a_result_alone_leaves_the_machine_code_unmade():
    bench = Bench()
    reply = answer(bench, "result", STATES[0])
    assert reply["results"][0]["rows"][0][1] == "7"
    assert "panel" not in reply and "compiled" not in vars(bench.trial.kernel)
