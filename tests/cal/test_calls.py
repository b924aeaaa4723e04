import gc
import weakref

import numpy as np
import pytest

import ilref
from ilref import cal
from ilref.cal.abi import name_of
from ilref.containers.unpack import open_binary

COPY = """il_ps_2_0
dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__
dcl_output_generic o0
dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
sample_resource(0)_sampler(0) o0, vWinCoord0
end
"""


class Program:
    def __init__(self, source=COPY, **settings):
        self.recorder = cal.configure(**settings)
        cal.calInit()
        self.dev = cal.calDeviceOpen(0)
        self.ctx = cal.calCtxCreate(self.dev)
        self.image = cal.calclLink([cal.calclCompile(cal.CAL_LANGUAGE_IL, source, cal.calDeviceGetInfo(0).target)])
        self.module = cal.calModuleLoad(self.ctx, self.image)
        self.func = cal.calModuleGetEntry(self.ctx, self.module, "main")

    def bind(self, name, width, height, format=cal.CAL_FORMAT_FLOAT_1):
        self.res = cal.calResAllocLocal2D(self.dev, width, height, format)
        self.mem = cal.calCtxGetMem(self.ctx, self.res)
        cal.calCtxSetMem(self.ctx, cal.calModuleGetName(self.ctx, self.module, name), self.mem)
        rows, _ = cal.calResMap(self.res)
        cal.calResUnmap(self.res)
        return rows

    def run(self, width, height):
        cal.calCtxRunProgram(self.ctx, self.func, (0, 0, width, height))


@pytest.mark.parametrize("format", range(cal.CAL_FORMAT_LAST + 1), ids=lambda number: name_of("CALformat", number))
def test_a_kernel_copies_every_format_unchanged(format):
    program = Program()
    source, result = program.bind("i0", 70, 3, format), program.bind("o0", 70, 3, format)
    source[...] = np.random.default_rng(format).integers(-127 * (source.dtype.kind != "u"), 128, source.shape)
    program.run(70, 3)
    np.testing.assert_array_equal(result[:, :70], source[:, :70])
    assert not result[:, 70:].any()


def test_the_global_buffer_has_the_padding_and_a_copy_keeps_it():
    program = Program("il_cs_2_0\ndcl_num_thread_per_group 64\nmov g[vAbsTidFlat.x], vAbsTidFlat.x\nend")
    program.bind("g[]", 10, 2, cal.CAL_FORMAT_UINT_4)
    cal.calCtxRunProgramGrid(program.ctx, (program.func, (64, 1, 1), (2, 1, 1)))
    copy = cal.calResAllocRemote2D([program.dev], 10, 2, cal.CAL_FORMAT_UINT_4)
    cal.calMemCopy(program.ctx, program.mem, cal.calCtxGetMem(program.ctx, copy))
    assert cal.calResMap(copy)[0][..., 0].ravel().tolist() == list(range(128))


def test_a_freed_resource_is_not_kept_by_a_launch_that_used_it():
    program = Program()
    program.bind("o0", 4, 1)
    memory = weakref.ref(program.bind("i0", 4, 1).base)
    program.run(4, 1)
    cal.calCtxReleaseMem(program.ctx, program.mem)
    cal.calResFree(program.res)
    gc.collect()
    assert memory() is None
    with pytest.raises(cal.Failure, match="nothing is bound to i0"):
        program.run(4, 1)


def test_a_device_takes_older_il_unless_it_was_chosen():
    owned_lds = "il_cs_2_0\ndcl_num_thread_per_group 64\ndcl_lds_size_per_thread 4\nend"
    Program(owned_lds)
    cal.calShutdown()
    with pytest.raises(cal.Failure, match="wrong-chip"):
        Program(owned_lds, target="cypress", quiet=True)


def test_an_endless_loop_fails_the_launch():
    program = Program("il_ps_2_0\ndcl_output_generic o0\nwhileloop\nmov o0, r0.1\nendloop\nend", max_iterations=9)
    program.bind("o0", 1, 1)
    for _ in range(2):
        with pytest.raises(cal.Failure, match=r"CAL_RESULT_ERROR.*endless-loop"):
            program.run(1, 1)


def written(image):
    cal.calclImageWrite(data := bytearray(cal.calclImageGetSize(image)), image)
    return bytes(data)


def test_an_image_has_the_il_and_the_code_for_each_chip():
    objects = [
        cal.calclCompile(cal.CAL_LANGUAGE_IL, COPY, each) for each in (cal.CAL_TARGET_770, cal.CAL_TARGET_CYPRESS)
    ]
    programs = open_binary(written(cal.calclLink(objects)))
    assert [(each.target, each.machine_code) for each in programs] == [
        (target, ilref.compile(COPY, target).binary) for target in ("rv770", "cypress")
    ]
    assert ilref.compile(programs[0].il_tokens).binary == programs[1].machine_code


def test_an_image_without_our_own_section_runs_from_its_tokens():
    program = Program()
    image = cal.calImageRead(written(program.image).replace(b".ilref.source", b".other.source"))
    program.module = cal.calModuleLoad(program.ctx, image)
    program.func = cal.calModuleGetEntry(program.ctx, program.module, "main")
    source, result = program.bind("i0", 1, 1), program.bind("o0", 1, 1)
    source[0, 0] = 5
    program.run(1, 1)
    assert result[0, 0] == 5


@pytest.mark.parametrize(("side", "files"), [(3, 2), (100, 2), (500, 3)])
def test_a_recording_keeps_every_bit(tmp_path, side, files):
    program = Program(record=str(tmp_path))
    source, result = program.bind("i0", side, side), program.bind("o0", side, side)
    source.view(np.uint32)[...] = np.random.default_rng(0).integers(0, 2**32, source.shape) | 0x7F800000
    for _ in range(2):
        program.run(side, side)
    assert len(list(tmp_path.iterdir())) == files
    kernel, arguments = cal.recorded(tmp_path / "kernel1-launch1.il")
    assert kernel.run(**arguments)["o0"].tobytes() == result[:, :side].tobytes()


def test_a_recording_keeps_to_its_limit_and_overwrites_nothing(tmp_path):
    (tmp_path / "kernel1.il").write_text("mine")
    program = Program(record=str(tmp_path), launches="all", record_limit=1)
    program.bind("i0", 400, 400)[...] = np.random.default_rng(0).random((400, 448, 1))
    program.bind("o0", 1, 1)
    for _ in range(3):
        program.run(1, 1)
    assert (tmp_path / "kernel1.il").read_text() == "mine"
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 1 << 20
    assert "1 of 3 launches are recorded" in program.recorder.summary()
    assert "2 did not fit" in program.recorder.summary()


@pytest.mark.parametrize("name", ["../secret.npy", "/secret.npy", "absent.npy"])
def test_a_recording_reads_no_file_outside_its_folder(tmp_path, name):
    np.save(tmp_path / "secret.npy", np.float32([1]))
    (tmp_path / "saved").mkdir()
    (tmp_path / "saved" / "k.il").write_text(f"{COPY}; run: i0=f32:file('{name}')\n")
    with pytest.raises(ilref.Error, match="no such"):
        cal.recorded(tmp_path / "saved" / "k.il")


def test_a_copy_takes_a_mapped_resource_only_if_it_is_remote():
    program = Program()
    local = program.bind("i0", 2, 1)
    staging = cal.calResAllocRemote1D([program.dev], 2, cal.CAL_FORMAT_FLOAT_1)
    cal.calResMap(staging)[0][0, :2, 0] = 3, 4
    cal.calMemCopy(program.ctx, source := cal.calCtxGetMem(program.ctx, staging), program.mem)
    assert local[0, :2, 0].tolist() == [3, 4]
    cal.calResMap(program.res)
    with pytest.raises(cal.Failure, match="still mapped"):
        cal.calMemCopy(program.ctx, source, program.mem)
