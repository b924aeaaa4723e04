import numpy as np
import pytest

import ilref
from ilref.sim.values import format_value, parse_value
from tests.kernels import ENGINES, LEVELS, compute, pixel, resource, rows

pytestmark = pytest.mark.filterwarnings("error")
engines = pytest.mark.parametrize("engine", ENGINES)
COPY = ilref.compile(pixel(resource(0), "sample_resource(0)_sampler(0) o0, vWinCoord0"))
DOUBLE = ilref.compile(compute(4, "iadd g[vAbsTidFlat.x], g[vAbsTidFlat.x], g[vAbsTidFlat.x]"))
UAV_COPY = ilref.compile(
    compute(
        4,
        "dcl_raw_uav_id(0)\ndcl_raw_uav_id(1)\ndcl_literal l0, 2, 0, 0, 0",
        "ishl r0.x, vAbsTidFlat.x, l0.x\nuav_raw_load_id(0) r1.x, r0.x",
        "inot r1.x, r1.x\nuav_raw_store_id(1) mem.x, r0.x, r1.x",
    )
)


def counting(count=16):
    return np.arange(count, dtype=np.int32).reshape(-1, 4)


@engines
def test_arguments_are_left_alone_unless_in_place(engine):
    g = counting()
    assert (DOUBLE.run(groups=1, g=g, engine=engine)["g"] == 2 * counting()).all()
    assert (g == counting()).all()
    assert DOUBLE.run(groups=1, g=g, engine=engine, in_place=True)["g"] is g
    assert (g == 2 * counting()).all()


@engines
@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        lambda: np.zeros((4, 8), np.int32)[:, ::2],
        lambda: np.zeros((4, 4), np.int32).T,
        lambda: np.zeros(65, np.uint8)[1:].view(np.int32).reshape(4, 4),
        lambda: np.zeros((4, 4), ">i4"),
    ],
    ids=["strided", "transposed", "misaligned", "big-endian"],
)
def test_awkward_arrays(engine, in_place, make):
    g = make()
    g[...] = counting()
    assert (DOUBLE.run(groups=1, g=g, engine=engine, in_place=in_place)["g"] == 2 * counting()).all()
    assert (g == (1 + in_place) * counting()).all()


@engines
def test_a_buffer_that_is_only_read_is_not_copied_and_may_be_bound_twice(engine):
    data = np.arange(4, dtype=np.int32)
    result = UAV_COPY.run(groups=1, uav0=data, uav1=data, engine=engine)
    assert np.shares_memory(result["uav0"], data) and not result["uav0"].flags.writeable
    assert result["uav1"].tolist() == [-1, -2, -3, -4]
    UAV_COPY.run(groups=1, uav0=data, uav1=data, engine=engine, in_place=True)
    assert data.tolist() == [-1, -2, -3, -4]


@engines
@pytest.mark.parametrize("shape", [(1, 1), (3, 67), (9000, 1), (700, 7), (2, 40000)])
def test_every_pixel_of_any_domain_runs_once(engine, shape):
    image = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    result = COPY.run(domain=shape[::-1], i0=image, o0=np.zeros(shape, np.float32), engine=engine)
    assert (result["o0"] == image).all() and not result.warnings


@engines
@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("index", [-1, 4, 0x10000000, 0x40000000, 0x7FFFFFFF, -(2**31)])
def test_a_wild_address_reads_zero_and_writes_nothing(engine, level, index):
    body = ["dcl_cb cb0[4]", "mov r0, cb0[vAbsTidFlat.x]", "mov g[vAbsTidFlat.x].y, g[r0.x].x", "mov g[r0.x].z, r0.1"]
    indexes, g = rows(4), np.full((4, 4), 7, np.int32)
    indexes[2] = index
    result = ilref.compile(compute(4, *body)).run(groups=1, cb0=indexes, g=g, engine=engine, level=level)
    assert result["g"][:, 1].tolist() == [7, 7, 0, 7]
    assert result["g"][1:, 2].tolist() == [7, 7, 7]
    assert [(found.code, found.line) for found in result.warnings] == [("out-of-range", 5), ("out-of-range", 6)]
    assert all("work-item 2 of group 0" in found.message for found in result.warnings)


@engines
@pytest.mark.parametrize("level", LEVELS)
def test_an_endless_loop_is_named_and_the_arguments_survive(engine, level):
    inner = ["mov r0.x, l0.x", "whileloop", "iadd r0.x, r0.x, l0.y", "break_logicalz r0.x", "endloop"]
    source = compute(2, "dcl_literal l0, 97, -1, 0, 0", "whileloop", *inner, "iadd g[0], g[0], l0.y", "endloop")
    g = rows(1)
    with pytest.raises(ilref.Error, match="whileloop") as caught:
        ilref.compile(source).run(groups=1, g=g, engine=engine, level=level, max_iterations=1000)
    assert [(found.code, found.line) for found in caught.value.diagnostics] == [("endless-loop", 4)]
    assert not g.any()


@pytest.mark.parametrize("engine", [*ENGINES, None])
def test_iterations_are_counted_for_each_work_item_and_not_for_its_wavefront(engine):
    def countdown(lane):
        return ["whileloop", f"break_logicalz r0.{lane}", f"iadd r0.{lane}, r0.{lane}, l0.x", "endloop"]

    head = ["dcl_literal l0, -1, 0, 0, 0", "mov r0, g[vAbsTidFlat.x]"]
    kernel = ilref.compile(compute(2, *head, *countdown("x"), *countdown("y"), "mov g[vAbsTidFlat.x], r0"))
    g = np.int32([[100, 0, 0, 0], [0, 100, 0, 0]])
    assert not kernel.run(groups=1, g=g, engine=engine, max_iterations=102)["g"].any()
    with pytest.raises(ilref.Error, match="endless-loop"):
        kernel.run(groups=1, g=g, engine=engine, max_iterations=101)


@pytest.mark.parametrize(
    ("kernel", "arguments", "words"),
    [
        (COPY, {"domain": (1, 1)}, "lacks i0"),
        (COPY, {"domain": (1, 1), "i1": [[1.0]]}, "nothing called i1"),
        (COPY, {"domain": (1, 1), "i0": "text"}, "i0 must be an array"),
        (COPY, {"domain": (1, 1), "i0": [[1.0], [1.0, 2.0]]}, "rows of one length"),
        (
            COPY,
            {"domain": (2, 1), "i0": [[1.0]], "o0": np.zeros((1, 1), np.float32)},
            r"o0 must have at least the shape \(1, 2\)",
        ),
        (COPY, {"domain": (10**6, 10**6)}, "limit"),
        (COPY, {"domain": (0, 1)}, "above 0"),
        (COPY, {"domain": (1.5, 1)}, "whole numbers"),
        (COPY, {"groups": (1,)}, "domain="),
        (COPY, {"domain": (1, 1), "i0": [[1.0]], "engine": "gpu"}, "engine must be"),
        (COPY, {"domain": (1, 1), "level": "gcn"}, "level must be"),
        (DOUBLE, {"domain": (1, 1)}, "groups="),
        (DOUBLE, {"groups": 1, "group_size": 8}, "declares"),
        (DOUBLE, {"groups": 1, "g": rows(4), "threads": 0}, "threads must be"),
        (DOUBLE, {"groups": 1, "g": np.broadcast_to(rows(1), (4, 4)), "in_place": True}, "writable"),
        (DOUBLE, {"groups": 1, "g": [2**40]}, "32 bits"),
    ],
)
def test_a_bad_launch_says_what_was_expected(kernel, arguments, words):
    with pytest.raises(ilref.Error, match=words):
        kernel.run(**arguments)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("f32:[[1, 2]]", np.float32([[1, 2]])),
        ("i32:[-1, 0xFFFFFFFF]", np.int32([-1, -1])),
        ("hex:[0FF, 0x10]", np.uint32([255, 16])),
        ("raw:[1, 1.0]", np.uint32([1, 0x3F800000])),
        ("f64:[-inf, 0.1]", np.float64([-np.inf, 0.1])),
        ("u8:arange(2, 2)", np.uint8([[0, 1], [2, 3]])),
    ],
)
def test_inline_values(text, expected):
    for value in (parse_value(text), parse_value(format_value(expected))):
        assert value.dtype == expected.dtype and value.tolist() == expected.tolist()


@pytest.mark.parametrize(
    "text", ["i32:[1.5]", "u8:[256]", "[[1], [1, 2]]", "f32:zeros(99999, 99999)", "open('x')", "[", "[" * 999]
)
def test_a_bad_inline_value_is_an_error(text):
    with pytest.raises(ilref.Error, match="cannot read"):
        parse_value(text)


def test_an_output_that_is_also_the_input_is_restored_when_the_engine_changes():
    """The first row is done at once, and the second loops for longer than NumPy is given."""
    kernel = ilref.compile(
        pixel(
            resource(0),
            "dcl_literal l0, 1.0, 200000.0, 0, 0\nsample_resource(0)_sampler(0) r0, vWinCoord0\nadd o0, r0, l0.x",
            "ge r1.x, vWinCoord0.y, l0.x\nmov r1.y, l0.z\nwhileloop\nbreak_logicalz r1.x",
            "add r1.y, r1.y, l0.x\nlt r1.x, r1.y, l0.y\nendloop",
        )
    )
    image = np.zeros((2, 1 << 14), np.float32)
    kernel.run(domain=image.shape[::-1], i0=image, o0=image, in_place=True)
    assert (image == 1).all()


def test_written_arrays_that_must_be_copied_may_interleave_but_not_overlap():
    kernel = ilref.compile(
        compute(
            1,
            "dcl_raw_uav_id(0)\ndcl_raw_uav_id(1)\ndcl_literal l0, 0, 4, 7, 8",
            "uav_raw_store_id(0) mem.x, l0.x, l0.z\nuav_raw_store_id(1) mem.x, l0.y, l0.w",
        )
    )
    data = np.zeros(4, np.int32)
    kernel.run(groups=1, uav0=data[::2], uav1=data[1::2], in_place=True)
    assert data.tolist() == [7, 0, 0, 8]
    with pytest.raises(ilref.Error, match="uav0 overlaps uav1"):
        kernel.run(groups=1, uav0=data[::2], uav1=data[::2], in_place=True)


@pytest.mark.parametrize("row", [[np.sqrt(4), 1.0], [np.float32(2), 1], [np.int64(0x40000000), 0x3F800000]])
def test_a_list_with_any_python_number_has_32_bit_elements(row):
    kernel = ilref.compile(pixel("dcl_cb cb0[1]", "mov o0, cb0[0].xyxy"))
    assert kernel.run(domain=1, cb0=row)["o0"].tolist() == [[[2, 1, 2, 1]]]


@engines
@pytest.mark.parametrize("step", [0, 1])
def test_a_loop_that_changes_only_memory_ends_and_one_that_changes_nothing_does_not(engine, step):
    kernel = ilref.compile(
        compute(
            2,
            f"dcl_literal l0, {step}, 3000, 0, 0\nmov r0.x, vAbsTidFlat.x\nwhileloop",
            "iadd g[r0.x].x, g[r0.x].x, l0.x\nige r1.x, g[r0.x].x, l0.y\nbreak_logicalnz r1.x\nendloop",
        )
    )
    if step:
        assert kernel.run(groups=1, g=rows(2), engine=engine)["g"][:, 0].tolist() == [3000, 3000]
    else:
        with pytest.raises(ilref.Error, match=r"line 5: .* work-item 0 of group 0 passed 1,000,000 iterations"):
            kernel.run(groups=1, g=rows(2), engine=engine, max_iterations=10**6)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("engine", ENGINES)
def test_the_last_bytes_of_a_buffer_that_is_no_whole_number_of_words(level, engine):
    load, store = "uav_arena_load_id(8)_size(byte) r0.x, vAbsTid.x", "uav_arena_store_id(8)_size(byte) vAbsTid.x, r0.x"
    kernel = ilref.compile(compute(6, "dcl_arena_uav_id(8)", load, "iadd r0.x, r0.x, r0.x", store))
    result = kernel.run(groups=1, uav8=np.uint8([1, 2, 3, 4, 5, 6]), level=level, engine=engine)
    assert (result["uav8"].tolist(), result.warnings) == ([2, 4, 6, 8, 10, 12], [])


def test_an_index_is_not_clamped_inside_a_large_buffer():
    store = "uav_struct_store_id(0) mem.x, cb0[0].xy, cb0[0].z"
    kernel = ilref.compile(compute(1, "dcl_cb cb0[1]", "dcl_struct_uav_id(0) 16", store))
    data, at = np.zeros((3 << 26, 4), np.uint32), 5 << 25  # 3 GiB, of which one page is ever touched.
    kernel.run(groups=1, cb0=[at, 0, 7, 0], uav0=data, in_place=True, engine="numpy")
    assert data[at, 0] == 7
