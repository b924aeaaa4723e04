"""What outlasts a launch, and what a recording must keep of it."""

import numpy as np
import pytest

import ilref
from ilref import cal
from ilref.examples import arguments_in
from ilref.workbench.state import Carried, CChoice, Choice, Setup
from ilref.workbench.trial import Trial
from tests.cal.test_calls import COPY, Program

HEAD = "il_cs_2_0\ndcl_num_thread_per_group 64\ndcl_literal l0, 0, 1, 2, 5\n"
WAYS = [{"engine": "numpy"}, {"engine": "native"}, {"level": "isa"}]


def grid(func, groups=1):
    return func, (64, 1, 1), (groups, 1, 1)


def another(program, body):
    image = cal.calclLink([cal.calclCompile(cal.CAL_LANGUAGE_IL, f"{HEAD}{body}\nend", cal.CAL_TARGET_CYPRESS)])
    return cal.calModuleGetEntry(program.ctx, cal.calModuleLoad(program.ctx, image))


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_a_total_is_gathered_from_the_shared_registers_of_every_simd(way):
    program = Program(HEAD + "dcl_shared_temp sr4\nmov g[vAbsTidFlat.x], sr1\nend", **way)
    simds = cal.calDeviceGetAttribs(0).numberOfSIMD
    totals = program.bind("g[]", 64, simds, cal.CAL_FORMAT_UINT_4)
    clear = another(program, "dcl_shared_temp sr2\nmov sr1, l0.x")
    add = another(program, "dcl_shared_temp sr2\niadd sr1, sr1, vAbsTidFlat.x")
    for _ in range(2):
        cal.calCtxRunProgramGridArray(program.ctx, [grid(clear, simds), grid(add, 47), grid(program.func, simds)])
        assert totals[..., 0].sum() == sum(range(64 * 47))


LDS = "dcl_lds_id(1) 256\nishl r0.x, vTidInGrpFlat.x, l0.z\n"


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_lds_lasts_through_an_array_of_grids_and_into_its_recording(way, tmp_path):
    source = HEAD + LDS + "lds_load_id(1) r1.x, r0.x\nmov g[vAbsTidFlat.x], r1.x\nend"
    program = Program(source, record=str(tmp_path), **way)
    found = program.bind("g[]", 64, 3, cal.CAL_FORMAT_UINT_4)
    fill = another(program, LDS.replace("256", "512") + "lds_store_id(1) r0.x, vAbsTidFlat.x")
    cal.calCtxRunProgramGridArray(program.ctx, [grid(fill, 4), grid(program.func, 3)])
    assert found[..., 0].ravel().tolist() == list(range(192))
    kernel, arguments = cal.recorded(tmp_path / "kernel1-launch2.il")
    assert kernel.run(**arguments)["g"][::4].tolist() == list(range(192))
    assert not kernel.run(**arguments, sanitize=True).warnings


def test_gds_lasts_from_launch_to_launch():
    program = Program(HEAD + "dcl_gds_id(1) 16\ngds_read_add_id(1) r0.x, l0.x, l0.y\nmov g[vAbsTidFlat.x], r0.x\nend")
    tickets = program.bind("g[]", 64, 1, cal.CAL_FORMAT_UINT_4)
    for _ in range(2):
        cal.calCtxRunProgramGrid(program.ctx, grid(program.func))
    assert sorted(tickets[0, :, 0]) == list(range(64, 128))


TWO_NAMES = f"""{HEAD}dcl_raw_uav_id(0)
dcl_raw_uav_id(1)
ishl r0.x, vAbsTidFlat.x, l0.z
uav_raw_store_id(0) mem.x, r0.x, l0.w
fence_memory
uav_raw_load_id(1) r1.x, r0.x
iadd r1.x, r1.x, l0.z
uav_raw_store_id(1) mem.x, r0.x, r1.x
end"""


def test_one_resource_under_two_names_is_still_one_in_its_recording(tmp_path):
    program = Program(TWO_NAMES, record=str(tmp_path))
    words = program.bind("uav0", 64, 1, cal.CAL_FORMAT_UINT_1)
    cal.calCtxSetMem(program.ctx, cal.calModuleGetName(program.ctx, program.module, "uav1"), program.mem)
    cal.calCtxRunProgramGrid(program.ctx, grid(program.func))
    kernel, arguments = cal.recorded(tmp_path / "kernel1-launch1.il")
    for result in (kernel.run(**arguments), kernel.run(**arguments, level="isa", engine="native")):
        assert words.ravel().tolist() == result["uav0"].tolist() == result["uav1"].tolist() == [7] * 64


@pytest.mark.parametrize("name", ["o0", "g[]"])
def test_so_is_one_that_is_an_input_and_written(name, tmp_path):
    store = "dcl_literal l0, 65, 0, 0, 0\nmov g[l0.x], l0.1\nfence_memory\nsample_"
    program = Program(COPY.replace("sample_", store) if name == "g[]" else COPY, record=str(tmp_path), engine="numpy")
    output = program.bind("o0", 3, 2, cal.CAL_FORMAT_FLOAT_4) if name == "g[]" else None
    shared = program.bind(name, 3, 2, cal.CAL_FORMAT_FLOAT_4)
    shared[...] = 4
    cal.calCtxSetMem(program.ctx, cal.calModuleGetName(program.ctx, program.module, "i0"), program.mem)
    program.run(3, 2)
    kernel, arguments = cal.recorded(tmp_path / "kernel1-launch1.il")
    if output is None:
        arguments["o0"] = arguments["o0"] + 1  # The input follows it.
        assert (kernel.run(**arguments)["o0"] == 5).all()
    else:
        assert kernel.run(**arguments)["o0"][..., 0].tolist() == output[:, :3, 0].tolist() == [[4, 4, 4], [4, 1, 4]]
    trial = Trial(
        Setup(
            (tmp_path / "kernel1-launch1.il").read_text(), Choice("", True, ()), {}, {}, Carried(), "none", CChoice()
        ),
        {},
    )
    assert trial.result["o0"][0, 0, 0] == 4


@pytest.mark.parametrize(
    ("source", "bindings", "words"),
    [
        (TWO_NAMES, {"uav0": bytes(256), "uav1": {"data": [[0]], "shares": "uav0"}}, "only if it is an input"),
        (TWO_NAMES, {"uav0": "uav1", "uav1": "uav0"}, "bound to an array"),
        (TWO_NAMES.replace("uav_raw_store_id(0)", ";"), {"uav0": bytes(256), "uav1": "uav0"}, "bind the array to uav1"),
        (HEAD + LDS + "lds_store_id(1) r0.x, r0.x\nend", {"lds": np.zeros((1, 63), "u4")}, r"at least \(1, 64\)"),
        (HEAD + "dcl_shared_temp sr2\nmov sr1, l0\nend", {"sr": np.zeros((1, 64, 1, 4), "u4")}, "at least 2"),
    ],
)
def test_memory_that_cannot_be_shared_or_carried_is_refused(source, bindings, words):
    with pytest.raises(ilref.Error, match=words):
        ilref.compile(source).run(groups=1, **bindings)


def test_a_kernels_own_run_comment_does_not_join_the_recorded_launch(tmp_path):
    program = Program("; run: domain=9,9 cb3=f32:[1]\n" + COPY, record=str(tmp_path))
    program.bind("o0", 2, 1)
    program.bind("i0", 2, 1)[...] = 4
    program.run(2, 1)
    kernel, arguments = cal.recorded(tmp_path / "kernel1-launch1.il")
    assert kernel.run(**arguments)["o0"].ravel().tolist() == [4, 4]


@pytest.mark.parametrize(
    ("source", "comments", "word"),
    [
        (TWO_NAMES, "uav0=uav1 uav1=u32:zeros(64)", 7),
        (HEAD + LDS + "lds_load_id(1) r1.x, r0.x\nmov g[0], r1.x\nend", "g=u32:zeros(4) lds=u32:ones(1,64)", 1),
        (HEAD + "dcl_shared_temp sr2\nmov g[0], sr1\nend", "g=u32:zeros(4) sr=u32:ones(2,64,4,4)", 1),
    ],
    ids=["two names", "lds", "sr"],
)
def test_the_workbench_and_the_debugger_take_what_a_recording_gives(source, comments, word):
    text = f"{source}\n; run: groups=1 {comments}\n"
    trial = Trial(Setup(text, Choice("", True, ()), {}, {}, Carried(), "none", CChoice()), {})
    assert {int(array.flat[0]) for array in trial.result.values()} == {word}
    assert any(f"byte 0: {word}" in line for line in trial.kernel.debug(**arguments_in(text)).trace())
