"""What CAL's launches need: an origin, larger and narrower outputs, rows with a pitch, and `prepare`."""

import numpy as np
import pytest

import ilref

HEAD = "il_ps_2_0\ndcl_input_position_interp(linear_noperspective) vWinCoord0.xy__\ndcl_output_generic o0\n"
INPUT = "dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)\n"
POSITION = ilref.compile(HEAD + "mov o0, vWinCoord0.xyxy\nend")
COPY = ilref.compile(HEAD + INPUT + "sample_resource(0)_sampler(0) o0, vWinCoord0\nend")
WAYS = [{"engine": "numpy"}, {"engine": "native"}, {"engine": "numpy", "level": "isa"}, {"sanitize": True}]
each_way = pytest.mark.parametrize("way", WAYS, ids=str)


@each_way
@pytest.mark.parametrize("domain", [(1, 1, 2, 2), (0, 2, 70, 1), (3, 0, 67, 5), (0, 0, 1, 5)])
def test_a_domain_writes_its_own_part_of_a_larger_output(way, domain):
    x, y, w, h = domain
    expected = np.full((5, 70, 2), -1, np.float32)
    given = expected.copy()
    expected[y : y + h, x : x + w] = np.stack(np.meshgrid(range(x, x + w), range(y, y + h)), -1) + 0.5
    np.testing.assert_array_equal(POSITION.run(domain, o0=given, **way)["o0"], expected)
    assert (given == -1).all()


def test_an_unbound_output_reaches_from_the_corner_to_the_end_of_the_domain():
    result = POSITION.run((2, 1, 1, 1))["o0"]
    assert result[..., 0].tolist() == [[0, 0, 0], [0, 0, 2.5]]


@each_way
def test_the_index_and_the_corners_count_from_the_origin(way):
    source = "il_ps_2_0\ndcl_input vObjIndex0\ndcl_input_generic_interp(linear) v1\ndcl_output_generic o0\n"
    kernel = ilref.compile(source + "utof r0.x___, vObjIndex0.x\nmov r0._y__, v1.x\nmov o0, r0.xyxy\nend")
    result = kernel.run((3, 2, 2, 2), v1=(0.0, 0.0, 4.0), **way)["o0"][2:, 3:]
    assert result[..., 0].tolist() == [[0, 1], [2, 3]]
    assert result[..., 1].tolist() == [[1, 3], [1, 3]]


@pytest.mark.parametrize("engine", ["numpy", "native"])
def test_derivatives_write_nothing_beyond_an_odd_domain(engine):
    kernel = ilref.compile(HEAD + "dsx o0, vWinCoord0.x\nend")
    result = kernel.run((1, 1, 3, 1), o0=np.zeros((3, 5), np.float32), engine=engine)["o0"]
    assert result.tolist() == [[0] * 5, [0, 1, 1, 1, 0], [0] * 5]


@pytest.mark.parametrize("domain", [(3, 0, 2, 1), (0, 2, 1, 1), (5, 1), (-1, 0, 1, 1), (0, 0, 0, 1), (0.5, 0, 1, 1)])
def test_a_domain_outside_its_output_is_refused(domain):
    with pytest.raises(ilref.Error, match=r"bad-binding|bad-launch"):
        POSITION.run(domain, o0=np.zeros((2, 4), np.float32))


@each_way
@pytest.mark.parametrize(
    ("dtype", "format", "values", "stored"),
    [
        ("uint8", "unorm", np.float32([-1, 0.2, 1, 7, np.nan]), [0, 51, 255, 255, 0]),
        ("uint16", "unorm", np.float32([0, 0.2, 1]), [0, 13107, 65535]),
        ("int8", "snorm", np.float32([-2, -1, 0, 1]), [-127, -127, 0, 127]),
        ("uint8", "uint", np.uint32([0, 200, 256]), [0, 200, 255]),
        ("int16", "sint", np.int32([-40000, -5, 40000]), [-32768, -5, 32767]),
        ("float16", "float", np.float32([0.5, -2, 65504]), [0.5, -2, 65504]),
        ("uint16", "unorm565", np.float32([[1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1]]), [0xF800, 0x7E0, 0x1F]),
        ("uint16", "unorm555", np.float32([[1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1]]), [0x7C00, 0x3E0, 0x1F]),
        ("uint32", "unorm101010", np.float32([[1, 0, 0, 1], [0, 2, 1, 1]]), [0x3FF00000, 0xFFFFF]),
    ],
)
def test_a_narrow_output_clamps_and_rounds(way, dtype, format, values, stored):
    output = {"data": np.ones((1, len(stored) + 1), dtype), "format": format}
    assert COPY.run((len(stored), 1), i0=values[None], o0=output, **way)["o0"].tolist() == [[*stored, 1]]


@pytest.mark.parametrize("engine", ["numpy", "native"])
@pytest.mark.parametrize("lanes", [1, 2, 3, 4])
def test_every_byte_survives_a_copy_between_rows_with_a_pitch(engine, lanes):
    source = np.random.default_rng(1).integers(0, 256, (5, 128, lanes), np.uint8)
    rows = np.zeros((5, 192, lanes), np.uint8)
    COPY.prepare((101, 5), i0={"data": source[:, :101], "format": "unorm"}, o0=rows[:, :101], engine=engine)()
    np.testing.assert_array_equal(rows[:, :101], source[:, :101])
    assert not rows[:, 101:].any()


@each_way
def test_a_sampler_clamps_to_the_width_and_not_to_the_pitch(way):
    rows = np.arange(16, dtype=np.float32).reshape(2, 8)
    assert COPY.run((4, 2), i0=rows[:, :3], **way)["o0"][..., 0].tolist() == [[0, 1, 2, 2], [8, 9, 10, 10]]


def test_the_debugger_names_pixels_and_texels_by_their_true_places():
    rows = np.arange(16, dtype=np.float32).reshape(2, 8)
    trace = "\n".join(COPY.debug((1, 1, 2, 1), work_item=(2, 1), i0=rows[:, :3]).trace())
    assert "work-item (2, 1)" in trace
    assert "(2, 1) of i0" in trace


@pytest.mark.parametrize("way", [*WAYS, {}], ids=str)
def test_a_prepared_launch_sees_each_change_and_writes_in_place(way):
    source, result = np.zeros((2, 3), np.float32), np.zeros((2, 3), np.float32)
    launch = COPY.prepare((3, 2), i0=source, o0=result, **way)
    for value in range(4):
        source[:] = value
        assert launch()["o0"] is result
        assert (result == value).all()


def test_each_repeat_has_its_own_warnings_errors_and_fresh_counters():
    kernel = ilref.compile(
        "il_cs_2_0\ndcl_num_thread_per_group 1\ndcl_cb cb0[1]\ndcl_raw_uav_id(0)\nappend_buf_alloc_id(0) r0.x\n"
        "whileloop\nbreak_logicalz cb0[0].y\nendloop\nuav_raw_store_id(0) mem.x___, cb0[0].x, r0.x\nend"
    )
    constants, buffer = np.zeros(4, np.uint32), np.ones(1, np.uint32)
    launch = kernel.prepare(groups=1, cb0=constants, uav0=buffer, engine="native", max_iterations=10)
    for offset, codes in [(0, []), (0, []), (64, ["out-of-range"]), (0, [])]:
        constants[0] = offset
        assert [warning.code for warning in launch().warnings] == codes
    constants[1] = 1
    with pytest.raises(ilref.Error, match="endless-loop"):
        launch()
    constants[1] = 0
    assert launch()["counter0"].tolist() == [1]
    assert buffer.tolist() == [0]


@pytest.mark.parametrize("bad", [[[1.0, 2.0]], np.zeros((2, 4), np.float32)[:, ::2], np.zeros((2, 2), ">f4")])
def test_prepare_refuses_what_it_could_not_share(bad):
    good = np.zeros((2, 2), np.float32)
    for bindings in ({"i0": bad, "o0": good}, {"i0": good, "o0": bad}):
        with pytest.raises(ilref.Error, match="bad-binding"):
            COPY.prepare((2, 1), **bindings)
