"""Texture instructions against an independent model."""

import numpy as np
import pytest

import ilref
from ilref.sim.textures import WRAPS
from tests.sim import sampling_model as model

SAMPLE = "sample_resource(0)_sampler(0)"
COUNT = 64


def resource(number, kind):
    return f"dcl_resource_id({number})_type({kind})_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)\n"


def run(declarations, body, *arguments, target=None, level="il", **bindings):
    """Runs `body` with argument k in rk, one work-item for each element of the arguments."""
    arguments = [argument if argument.ndim == 3 else argument[None] for argument in arguments]
    numbers = range(len(arguments))
    source = (
        "il_ps_2_0\ndcl_input_position_interp(linear_noperspective) vWinCoord0.xy__\ndcl_output_generic o0\n"
        + declarations
        + "".join(resource(10 + k, "2d,unnorm") for k in numbers)
        + "".join(f"sample_resource({10 + k})_sampler(15) r{k}, vWinCoord0.xy\n" for k in numbers)
        + f"{body}\nend\n"
    )
    inputs = {f"i{10 + k}": argument for k, argument in enumerate(arguments)}
    kernel = ilref.compile(source, target=target)
    return kernel.run(domain=arguments[0].shape[1::-1], level=level, **inputs, **bindings)


def output(*args, **keywords):
    return run(*args, **keywords)["o0"].reshape(-1, 4)


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def floats(rng, *shape):
    return rng.random(shape, np.float32)


def points(rng, reach):
    """Eighths are exact in floats, and often land on an edge or a centre."""
    return (rng.integers(-8 * reach, 8 * reach, (COUNT, 4)) / 8).astype(np.float32)


def pyramid(rng, width=8, height=4):
    return [floats(rng, max(height >> k, 1), width >> k, 4) for k in range(width.bit_length())]


def assert_close(found, expected, tolerance=1e-5):
    np.testing.assert_allclose(found, np.array(expected), rtol=0, atol=tolerance)


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("mode", WRAPS)
def test_wrap_modes(rng, mode, linear):
    data, border = floats(rng, 3, 5, 4), [2, 3, 4, 5]
    where = np.concatenate([points(rng, 12), points(rng, 4)])
    sampler = {"wrap": mode, "filter": "linear" if linear else "nearest", "border": border}
    found = output(resource(0, "2d,unnorm"), f"{SAMPLE} o0, r0", where, i0=data, s0=sampler)
    assert_close(found, [model.sample(data, p, [mode] * 2, linear, border) for p in where])


@pytest.mark.parametrize("level", ["il", "isa"])
@pytest.mark.parametrize(("kind", "sizes"), [("1d", [5]), ("2d", [5, 3]), ("3d", [5, 3, 2])])
def test_normalised_coordinates_with_offsets_and_a_mode_for_each_axis(rng, kind, sizes, level):
    data, where = floats(rng, *sizes[::-1], 4), points(rng, 2)
    modes, offset = ["repeat", "clamp_to_border", "mirrored_repeat"], [-8, 0.5, 7.5]
    body = f"{SAMPLE}_aoffimmi(-8,0.5,7.5) o0, r0"
    found = output(resource(0, kind), body, where, i0=data, s0={"wrap": modes, "filter": "linear"}, level=level)
    moved = where[:, : len(sizes)] * sizes + offset[: len(sizes)]
    assert_close(found, [model.sample(data, p, modes, linear=True) for p in moved])


def test_coordtype_overrides_the_declaration_and_an_offset_keeps_five_bits():
    data, where = np.arange(16, dtype=np.float32), np.array([[9.5]], np.float32)
    found = output(resource(0, "1d"), f"{SAMPLE}_coordtype(unnormalized)_aoffimmi(9,0,0) o0, r0", where[None], i0=data)
    assert found[0, 0] == 9 - 7


@pytest.mark.parametrize(("offset", "kept"), [(20, 20), (-32, -32), (2.5, 2), (33, -31)])
def test_tahiti_keeps_six_bits_of_whole_elements_in_an_offset(offset, kept):
    data, where = np.arange(64, dtype=np.float32), np.array([[[32.75]]], np.float32)
    body = f"{SAMPLE}_aoffimmi({offset},0,0) o0, r0"
    assert output(resource(0, "1d,unnorm"), body, where, i0=data, target="tahiti")[0, 0] == 32 + kept


@pytest.mark.parametrize(("kind", "shape"), [("1darray", (3, 5)), ("2darray", (3, 2, 5))])
def test_a_layer_is_rounded_to_even_and_clamped(rng, kind, shape):
    data, where = floats(rng, *shape, 4), points(rng, 4)
    body = f"{SAMPLE}_aoffimmi(0,0,3) o0, r0"
    found = output(resource(0, f"{kind},unnorm"), body, where, i0=data, s0={"filter": "linear", "wrap": "repeat"})
    layers = np.clip(np.rint(where[:, len(shape) - 1]), 0, 2).astype(int)
    assert_close(found, [model.sample(data[k], p, ["repeat"] * 2, True) for k, p in zip(layers, where, strict=True)])


@pytest.mark.parametrize("level", ["il", "isa"])
@pytest.mark.parametrize(("kind", "cubes"), [("cubemap", 1), ("cubemaparray", 2)])
def test_cubes(rng, kind, cubes, level):
    data, where = floats(rng, 6 * cubes, 4, 4, 4), 3 * rng.standard_normal((COUNT, 4), np.float32)
    found = output(resource(0, kind), f"{SAMPLE} o0, r0", where, i0=data, s0={"filter": "linear"}, level=level)
    expected = []
    for direction in where:
        face, place = model.cube_face(direction)
        cube = int(np.clip(np.rint(direction[3]), 0, cubes - 1))
        expected.append(model.sample(data[6 * cube + face], 4 * place, linear=True))
    assert_close(found, expected)


def test_a_gradient_is_measured_on_the_face_of_a_cube(rng):
    levels = [np.full((6, 16 >> k, 16 >> k), k, np.float32) for k in range(5)]
    where, gradient = rng.standard_normal((2, COUNT, 4), np.float32)
    body = "sample_g_resource(0)_sampler(0) o0, r0, r1, r1.0000"
    found = output(resource(0, "cubemap"), body, where, gradient, i0={"levels": levels}, s0={"mip": "linear"})
    nearby = where + 1e-6 * gradient.astype(float)
    steps = [(model.cube_face(b)[1] - model.cube_face(a)[1]) * 1e6 for a, b in zip(where, nearby, strict=True)]
    assert_close(found[:, 0], np.clip(np.log2(16 * np.linalg.norm(steps, axis=1)), 0, 4), 1e-3)


@pytest.mark.parametrize("linear", [(0, 0, 0), (1, 0, 0), (0, 1, 1), (1, 1, 1)])
def test_explicit_levels(rng, linear):
    levels, where, detail = pyramid(rng), floats(rng, COUNT, 4), points(rng, 3) + 2
    sampler = {key: ("nearest", "linear")[on] for key, on in zip(("min", "mag", "mip"), linear, strict=True)}
    body = "sample_l_resource(0)_sampler(0) o0, r0, r1.x"
    found = output(resource(0, "2d"), body, where, detail, i0={"levels": levels}, s0=sampler)
    assert_close(found, [model.sample_levels(levels, p, d[0], *linear) for p, d in zip(where, detail, strict=True)])


@pytest.mark.parametrize("level", ["il", "isa"])
def test_a_level_comes_from_the_first_row_and_column_of_the_quad(rng, level):
    levels, where = pyramid(rng), floats(rng, 6, 8, 4)
    sampler = {"filter": "linear", "mip": "linear"}
    found = output(resource(0, "2d"), f"{SAMPLE} o0, r0", where, i0={"levels": levels}, s0=sampler, level=level)
    steps = np.array([where[::2, 1::2], where[1::2, ::2]]) - where[::2, ::2]
    detail = np.log2(np.linalg.norm(steps[..., :2] * [8, 4], axis=-1).max(0)).repeat(2, 0).repeat(2, 1)
    pairs = zip(where.reshape(-1, 4), detail.flat, strict=True)
    assert_close(found, [model.sample_levels(levels, p, d, True, True, True) for p, d in pairs])


@pytest.mark.parametrize(
    ("name", "test"),
    [(name, getattr(np, name)) for name in ("less", "less_equal", "equal", "not_equal", "greater", "greater_equal")]
    + [("never", lambda a, b: b < 0), ("always", lambda a, b: b >= 0)],
)
def test_comparison_comes_before_filtering(rng, name, test):
    data, where = rng.integers(0, 3, (4, 4, 1)).astype(np.float32), abs(points(rng, 4))
    body, sampler = "sample_c_resource(0)_sampler(0) o0, r0, r0.1111", {"compare": name, "filter": "linear"}
    found = output(resource(0, "2d,unnorm"), body, where, i0=data, s0=sampler)
    assert_close(found[:, 3:], [model.sample(test(1, data), p, linear=True) for p in where])


@pytest.mark.parametrize(("target", "component"), [("rv770", 0), ("cypress", 2)])
def test_fetch4_is_four_point_samples(rng, target, component):
    data, where = floats(rng, 3, 5, 4), points(rng, 6)
    body = "fetch4_resource(0)_sampler(0)" + ("_compselect(z)" if component else "") + " o0, r0"
    found = output(resource(0, "2d,unnorm"), body, where, i0=data, s0={"wrap": "repeat"}, target=target)
    corners = np.array([[-1, 1], [1, 1], [1, -1], [-1, -1]]) / 2
    assert_close(found, [[model.sample(data, p[:2] + c, ["repeat"] * 2)[component] for c in corners] for p in where])


@pytest.mark.parametrize("mode", WRAPS)
def test_wild_coordinates_stay_inside_the_resource(rng, mode):
    where = rng.choice(np.array([np.nan, np.inf, -np.inf, 3e38, -3e38, 2**31, -(2**31), 0.5], np.float32), (COUNT, 4))
    levels = [np.full((2, 4 >> k, 4 >> k), 7, np.float32) for k in range(3)]
    sampler = {"wrap": mode, "min": "linear", "mip": "linear", "border": 7}
    body = "sample_l_resource(0)_sampler(0) o0, r0, r0.w"
    result = run(resource(0, "2darray"), body, where, i0={"levels": levels}, s0=sampler)
    assert (result["o0"] == 7).all()
    assert not result.warnings


def test_a_point_sample_keeps_every_bit():
    data = np.array([[[1, 0x80000000, 0x7F800001, 0xFFFFFFFF]]], np.uint32)
    found = output(resource(0, "2d"), f"{SAMPLE} o0, r0", np.zeros((1, 4), np.float32), i0=data)
    assert (found.view(np.uint32) == data).all()


@pytest.mark.parametrize(
    ("dtype", "border", "expected"),
    [("int32", -(2**30) - 1, -(2**30) - 1), ("uint32", 2**32 - 2, 2**32 - 2), ("float32", 1e300, np.inf)],
)
def test_the_border_takes_the_type_of_the_data(dtype, border, expected):
    where, sampler = np.full((1, 4), 9, np.float32), {"wrap": "clamp_to_border", "border": border}
    found = output(resource(0, "1d"), f"{SAMPLE} o0, r0", where, i0=np.zeros(2, dtype), s0=sampler)
    assert found.view(dtype).tolist() == [[expected] * 4]


def test_load_gives_zero_outside_any_axis_or_level(rng):
    levels, where = pyramid(rng, 4, 2), rng.integers(-1, 4, (4 * COUNT, 4), np.int32)
    result = run(resource(0, "2d"), "load_resource(0)_aoffimmi(1,-1,0) o0, r0", where, i0={"levels": levels})
    inside = {(k, y, x): level[y, x] for k, level in enumerate(levels) for y, x in np.ndindex(level.shape[:2])}
    assert_close(result["o0"][0], [inside.get((k, y - 1, x + 1), np.zeros(4)) for x, y, _, k in where.tolist()], 0)
    assert [warning.code for warning in result.warnings] == ["out-of-range"]


@pytest.mark.parametrize(
    ("dtype", "name", "convert"),
    [
        ("uint8", "uint", lambda v: v.astype(np.uint32).view(np.float32)),
        ("int16", "sint", lambda v: v.astype(np.int32).view(np.float32)),
        ("uint8", "unorm", lambda v: v / 255),
        ("uint16", "unorm", lambda v: v / 65535),
        ("int8", "snorm", lambda v: np.maximum(v / 127, -1)),
        ("int16", "snorm", lambda v: np.maximum(v / 32767, -1)),
        ("float16", "float", lambda v: v),
    ],
)
def test_every_small_value_is_widened_and_stored_back(dtype, name, convert):
    size = np.dtype(dtype).itemsize
    data = np.arange(256**size, dtype=f"u{size}").view(dtype).reshape(-1, 4)
    where = np.arange(len(data), dtype=np.int32).reshape(-1, 8, 1)
    declarations = resource(0, "buffer") + f"dcl_uav_id(0)_type(buffer)_fmtx({name})\n"
    body = "load_resource(0) r1, r0.x\nmov o0, r1\nuav_store_id(0) r0.x, r1"
    result = run(declarations, body, where, i0={"data": data, "format": name}, uav0=np.zeros_like(data))
    found, expected = result["o0"].reshape(-1, 4), convert(data).astype(np.float32)
    same = (found.view(np.uint32) == expected.view(np.uint32)) | np.isnan(found) & (data != data)
    assert same.all()
    np.testing.assert_array_equal(convert(result["uav0"]), convert(data))


def test_srgb_is_decoded_except_in_w():
    data = np.arange(256, dtype=np.uint8)[:, None].repeat(4, 1)
    where = np.arange(256, dtype=np.int32)[:, None]
    found = output(resource(0, "1d"), "load_resource(0) o0, r0.x", where, i0={"data": data, "format": "srgb"})
    value = np.arange(256) / 255
    assert_close(found[:, 0], np.where(value <= 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4), 1e-6)
    assert_close(found[:, 3], value, 1e-7)


@pytest.mark.parametrize(("dtype", "expected"), [("int8", [127, -128, -1, 5]), ("uint8", [255, 255, 255, 5])])
def test_small_integers_saturate_and_a_store_past_a_row_is_dropped(dtype, expected):
    where, value = np.array([[1, 0], [2, 0]], np.int32), np.array([[300, -300, -1, 5]] * 2, np.int32)
    declaration = "dcl_uav_id(0)_type(2d)_fmtx(sint)\n"
    result = run(declaration, "uav_store_id(0) r0, r1\nmov o0, r0", where, value, uav0=np.zeros((2, 2, 4), dtype))
    assert result["uav0"].reshape(4, 4).tolist() == [[0] * 4, expected, [0] * 4, [0] * 4]


@pytest.mark.parametrize("level", ["il", "isa"])
def test_a_typed_load_sees_an_earlier_store(level):
    body = "uav_load_id(0) r1, r0\niadd r1, r1, r1\nuav_store_id(0) r0, r1\nuav_load_id(0) o0, r0"
    where, data = np.array([[0, 1], [2, 0]], np.int32), np.array([[1, 2, 3], [4, 5, 6]], np.int32)
    found = output("dcl_uav_id(0)_type(1darray)_fmtx(sint)\n", body, where, uav0=data, level=level)
    assert found.view(np.int32)[:, 0].tolist() == [8, 6]


@pytest.mark.parametrize(
    ("kind", "shape", "expected"),
    [
        ("1d", (5,), [5, 0, 0, 1]),
        ("1darray", (3, 5), [5, 3, 3, 1]),
        ("2darray", (2, 3, 5), [5, 3, 2, 1]),
        ("3d", (2, 3, 5), [5, 3, 2, 1]),
        ("cubemap", (6, 2, 2), [2, 2, 0, 1]),
        ("cubemaparray", (18, 2, 2), [2, 2, 3, 1]),
    ],
)
def test_resinfo(kind, shape, expected):
    body, data = "resinfo_resource(0) o0, r0", np.zeros(shape, np.float32)
    assert output(resource(0, kind), body, np.zeros((1, 1), np.int32), i0=data).tolist() == [expected]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("sample_ext_resource(1)_sampler(13)_resourcetype(1d) o0, l0.x, r0.x, r0.y", [11, 21, 10, 20]),
        ("sample_ext_resource(1)_sampler(13)_resourcetype(1d) o0, l0.x, l0.y, l0.y", [20] * 4),
        ("load_ext_resource(1)_resourcetype(1d) o0, r0.y, r0.x, r0.x", [10, 20, 11, 21]),
    ],
)
def test_indexed_forms(body, expected):
    declarations = resource(1, "1d,unnorm") + resource(2, "1d,unnorm") + "dcl_literal l0, 2.5, 1, 0, 0\n"
    indexes = np.array([[0, 0], [1, 0], [0, 1], [1, 1]], np.int32)
    bindings = {"i1": np.array([10, 11], np.float32), "i2": np.array([20, 21], np.float32)}
    if body.startswith("sample"):
        bindings["s14"] = {"wrap": "repeat"}
    assert output(declarations, body, indexes, **bindings)[:, 0].tolist() == expected


@pytest.mark.parametrize("level", ["il", "isa"])
@pytest.mark.parametrize(
    ("declaration", "name", "expected"),
    [("dcl_raw_uav_id(3)", "uav3", 120), ("dcl_struct_srv_id(3) 8", "i3", 15), (resource(3, "buffer"), "i3", 10)],
)
def test_bufinfo_counts_bytes_structures_or_elements(declaration, name, expected, level):
    body = "bufinfo_resource(3)_uav o0" if name == "uav3" else "bufinfo_resource(3) o0"
    data = {name: np.zeros((10, 3), np.float32)}
    found = output(f"{declaration}\n", body, np.zeros((1, 1), np.int32), level=level, **data)
    assert found.view(np.uint32).tolist() == [[expected] * 4]


def test_r700_ignores_fine(rng):
    values = floats(rng, 4, 4, 4)
    found = run("", "dsx_fine o0, r0", values, target="rv770")["o0"]
    assert_close(found, (values[::2, 1::2] - values[::2, ::2]).repeat(2, 0).repeat(2, 1), 0)


@pytest.mark.parametrize(
    ("kind", "body", "words"),
    [
        ("buffer", f"{SAMPLE} o0, r0", "cannot be sampled"),
        ("cubemap", "load_resource(0) o0, r0", "cannot be loaded"),
        ("2darray", "sample_c_l_resource(0)_sampler(0) o0, r0, r0, r0", "needs a 1d or 2d"),
        ("2d", "sample_ext_resource(0)_sampler(0)_resourcetype(2d) o0, r0, r0.1111, r0", "not declared"),
        ("3d", "fetch4_resource(0)_sampler(0) o0, r0", "can be gathered"),
        ("3d", f"{SAMPLE} o0, r0", "i0 must hold floats"),
    ],
)
def test_what_makes_no_sense_is_refused(kind, body, words):
    with pytest.raises(ilref.Error, match=words):
        run(
            resource(0, kind),
            body,
            np.zeros((1, 4), np.float32),
            i0=np.zeros((6, 1, 1), np.int32),
            s0={"min": "linear"},
        )
