import json
import tracemalloc

import numpy as np
import pytest

import ilref
from ilref.cli import main
from ilref.sim.debug import recording
from tests.kernels import LEVELS, compute, pixel, resource, rows

ONE = "dcl_literal l0, 1, 2, 4, 0"
BRANCH = compute(
    4,
    ONE,
    "and r0.x, vAbsTidFlat.x, l0.x",  # 4
    "if_logicalnz r0.x",
    "    mov g[vAbsTidFlat.x].y, l0.y",
    "else",  # 7
    "    call 1",
    "endif",
    "mov g[vAbsTidFlat.x].x, r1.x",  # 10
    "endmain",
    "func 1",
    "mov r1.x, l0.z",  # 13
    "ret",
    "endfunc",
)
# Work-item n goes round n times.
LOOP = compute(
    4,
    ONE,
    "mov r0.x, l0.w",
    "whileloop",  # 5
    "    uge r1.x, r0.x, vAbsTidFlat.x",
    "    break_logicalnz r1.x",
    "    iadd r0.x, r0.x, l0.x",  # 8
    "endloop",
    "mov g[vAbsTidFlat.x].x, r0.x",
)
ENDLESS = compute(64, ONE, "whileloop", "iadd r0.x, r0.x, l0.x", "endloop")


def debug(source, **arguments):
    return ilref.compile(source).debug(**{"groups": 1, "g": rows(4)} | arguments)


def states(debugger):
    return [debugger.go(step).state() for step in range(debugger.steps)]


def path(debugger):
    return [(state["line"], state["mask"]) for state in states(debugger)]


def registers(state):
    return {register["name"]: register for register in state["registers"]}


def test_steps_follow_the_source_into_branches_and_functions():
    assert path(debug(BRANCH)) == [
        *[(4, "1111"), (5, "1111"), (6, "0101")],
        *[(7, "1010"), (8, "1010"), (13, "1010"), (14, "1010")],
        *[(9, "1111"), (10, "1111")],
    ]


def test_the_stack_holds_the_masks_that_will_come_back():
    debugger = debug(BRANCH)
    assert debugger.run(13).state()["stack"] == [
        {"kind": "if", "line": 5, "mask": "1111"},
        {"kind": "call", "line": 8, "mask": "1010"},
    ]
    assert debugger.run(9).state()["stack"] == []


def test_those_that_return_early_stay_idle():
    source = compute(4, ONE, "if_logicalnz vAbsTidFlat.x", "ret_logicalnz l0.x", "endif", "mov g[0], l0")
    assert path(debug(source)) == [(4, "1111"), (5, "0111"), (6, "1000"), (7, "1000")]


def test_a_switch_steps_through_its_labels():
    arms = ("case 1", "mov r0, l0", "break", "default", "mov g[0], l0", "break")
    assert path(debug(compute(4, ONE, "switch vAbsTidFlat.x", *arms, "endswitch"))) == [
        (4, "1111"),
        *[(line, "0100") for line in (5, 6, 7)],
        *[(line, "1011") for line in (8, 9, 10)],
        (11, "1111"),
    ]


def test_endloop_shows_who_goes_round_and_then_who_leaves():
    assert [mask for line, mask in path(debug(LOOP)) if line == 9] == ["0111", "0011", "0001", "1111"]


def test_registers_are_per_work_item_and_changes_are_marked():
    debugger = debug(BRANCH).run(13)
    assert registers(debugger.state(2, "hex"))["r1"] == {
        "name": "r1",
        "bits": [4, None, None, None],
        "text": ["0x00000004", "-", "-", "-"],
        "changed": [True, False, False, False],
    }
    assert list(registers(debugger.state(1))) == ["r0"]
    assert debugger.values("r1.x") == [4, None, 4, None]
    assert not any(registers(debugger.step().state(2))["r1"]["changed"])
    assert debugger.back(2).values("r1.x") == [None] * 4


@pytest.mark.parametrize(("view", "text"), [("float", "-2.0"), ("int", "-1073741824"), ("uint", "3221225472")])
def test_views(view, text):
    debugger = debug(compute(1, "dcl_literal l0, -2.0, 0, 0, 0", "mov r0, l0", "mov g[0], r0"))
    assert debugger.state(view=view)["registers"][0]["text"][0] == text


def test_breakpoints_work_both_ways_and_moves_stop_at_the_ends():
    debugger = debug(LOOP)
    debugger.breakpoints.add(8)
    assert [debugger.run().values("r0.x")[3] for _ in range(3)] == [1, 2, 3]
    assert debugger.run().position == debugger.step(5).position == debugger.steps - 1
    assert [debugger.run_back().values("r0.x")[3] for _ in range(3)] == [3, 2, 1]
    assert debugger.run_back().position == debugger.back().position == 0


def test_counts():
    counts = debug(LOOP).counts()
    assert {"line": 8, "steps": 3, "active": 6, "idle": 0.5} in counts["lines"]
    # Three steps have everyone; lines 6 and 7 have 4, 3, 2, 1; line 8 has 3, 2, 1; and line 9 has 3, 2, 1, 4.
    assert counts["steps"] == 18
    assert counts["idle"] == pytest.approx(1 - (12 + 20 + 6 + 10) / (18 * 4))


def test_isa_steps_stand_on_their_lines_of_the_listing():
    debugger = debug(LOOP, level="isa", work_item=3)
    seen = states(debugger)
    assert all(state["text"].splitlines() == debugger.lines[state["line"] - 1 : state["last_line"]] for state in seen)
    assert [state["mask"] for state in seen if "ENDLOOP" in state["text"]] == ["0111", "0011", "0001", "1111"]
    covered = {line for state in seen for line in range(state["line"], state["last_line"] + 1)}
    assert covered == set(range(2, debugger.lines.index("END_OF_PROGRAM") + 1))
    assert [(x["verb"], x["byte"], x["bits"]) for state in seen for x in state["accesses"]] == [("write", 48, [3])]


def test_a_bundle_reads_before_it_writes():
    listing = "00 ALU: ADDR(32) CNT(2)\n0 x: MOV R2.x, R2.y\n  y: MOV R2.y, R2.x\n01 EXP_DONE: PIX0, R2\nEND_OF_PROGRAM"
    debugger = ilref.assemble(listing).debug((1, 1), R2=np.uint32([1, 2, 3, 4]))
    assert registers(debugger.state())["R2"]["bits"] == [1, 2, 3, 4]
    after = registers(debugger.run(3).state())
    assert (after["R2"]["bits"], after["PV"]["bits"][:2]) == ([2, 1, 3, 4], [2, 1])


@pytest.mark.parametrize("level", LEVELS)
def test_a_linear_fetch_shows_its_four_texels(level):
    source = pixel(resource(0), "dcl_literal l0, 2.0, 1.0, 0, 0", "sample_resource(0)_sampler(0) o0, l0")
    image = np.arange(12, dtype=np.float32).reshape(3, 4)
    debugger = ilref.compile(source).debug((1, 1), level=level, i0=image, s0={"filter": "linear"})
    debugger.view = "float"
    texels = {(x["x"], x["y"]): x["text"] for state in states(debugger) for x in state["texels"]}
    assert texels == {(x, y): [str(image[y, x])] for x in (1, 2) for y in (0, 1)}


@pytest.mark.parametrize("level", LEVELS)
def test_a_group_with_lds_runs_whole(level):
    body = ("imul r0.x, vTidInGrpFlat.x, l0.z", "lds_store_id(1) r0.x, vAbsTidFlat.x", "fence_threads_lds")
    source = compute(128, ONE, "dcl_lds_id(1) 512", *body, "lds_load_id(1) r1.x, l0.z", "mov g[0].x, r1.x")
    seen = states(debug(source, groups=3, level=level, work_item=(2, 100)))
    assert (seen[0]["name"], seen[0]["lds"]["bits"]) == ("work-item 100 of group 2", [0] * 128)
    assert [state["lds"]["changed"] for state in seen if state["lds"]["changed"]] == [list(range(128))]
    assert seen[-1]["lds"]["bits"] == list(range(256, 384))
    assert [x["bits"] for state in seen for x in state["accesses"] if x["verb"] == "read"] == [[257]]
    assert json.loads(json.dumps(seen)) == seen


def test_indexed_arrays_are_among_the_registers():
    source = compute(4, ONE, "dcl_indexed_temp_array x0[4]", "mov x0[vAbsTidFlat.x].y, l0.z", "mov g[0], x0[1]")
    assert {name: x["bits"] for name, x in registers(debug(source).state(2)).items()} == {
        "x0[2]": [None, 4, None, None]
    }


@pytest.mark.parametrize("instruction", ["mov", "dsx"])
def test_a_pixel_wavefront_is_a_tile(instruction):
    source = pixel("mov r0, vWinCoord0", f"{instruction} o0, r0")
    debugger = ilref.compile(source).debug((11, 9), work_item=(9, 2))
    assert (debugger.wavefront, debugger.wavefronts, debugger.state()["name"]) == (1, 4, "work-item (9, 2)")
    assert debugger.values("r0.x") == [8.5, 9.5, 10.5] * 8
    assert debugger.values("r0.y")[::3] == [y + 0.5 for y in range(8)]


def test_one_wavefront_of_a_huge_launch_takes_little_memory():
    kernel = ilref.compile(compute(256, "mov r0.x, vAbsTidFlat.x"))
    kernel.debug(groups=1)
    tracemalloc.start()
    debugger = kernel.debug(groups=1 << 22, wavefront=(1 << 24) - 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert debugger.values("r0.x", "uint") == list(range((1 << 30) - 64, 1 << 30))
    assert peak < 1 << 20


def test_the_trace_of_an_endless_loop_ends_at_a_limit(monkeypatch):
    kernel = ilref.compile(ENDLESS)
    debugger = kernel.debug(groups=1, max_steps=100)
    assert (debugger.steps, debugger.go(99).values("r0.x")[0]) == (100, 50)
    assert "max_steps=100" in debugger.stopped
    assert "endless-loop" in kernel.debug(groups=1, max_iterations=10).stopped
    monkeypatch.setattr(recording, "MOST_BYTES", 1 << 20)
    assert "1 MiB" in kernel.debug(groups=1).stopped


def test_bindings_are_left_alone():
    g = rows(4)
    debug(LOOP, g=g, in_place=True, engine="native")
    assert not g.any()


@pytest.mark.parametrize(
    "wrong", [{"wavefront": 1}, {"wavefront": "a"}, {"work_item": -1}, {"work_item": (0, 4)}, {"max_steps": 0}]
)
def test_bad_arguments(wrong):
    with pytest.raises(ilref.Error, match="bad-launch"):
        debug(LOOP, **wrong)


def test_bad_requests():
    debugger = debug(LOOP, groups=2)
    for request in (lambda: debugger.state(5), lambda: debugger.state(view="octal"), lambda: debugger.values("r9.x")):
        with pytest.raises(ilref.Error, match="bad-launch"):
            request()


def test_a_kernel_with_no_instructions():
    assert "step 0 of 1" in repr(ilref.compile(compute(1)).debug(groups=1))


def test_the_command_line(tmp_path, capsys):
    (file := tmp_path / "branch.il").write_text(BRANCH)
    command = ["run", str(file), "groups=1", "g=i32:zeros(4,4)"]
    assert main([*command, "--work-item", "2"]) == 0
    shown = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"mask 1010", "5 13 mov r1.x, l0.z r1.x=4", "write g byte 32: 4"} <= set(shown)
    assert main([*command, "--sanitize"]) == 0
    assert "unwritten-value" in capsys.readouterr().err
