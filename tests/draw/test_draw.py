from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

import ilref
from ilref.loading import kernel_of, programs
from tests.containers.shaders import PIXEL, VERTEX

PASS = """il_vs_2_0
dcl_input_generic v0
dcl_input_generic v1
dcl_output_position o0
dcl_output_generic o1
mov o0, v0
mov o1, v1
end"""
TEXTURE = "dcl_resource_id(0)_type(2d)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)"
QUAD = np.float32([[-1, 1], [-1, -1], [1, -1], [-1, 1], [1, -1], [1, 1]])
PLACES = (QUAD * [1, -1] + 1) / 2


def pixel(body="mov o0, v1", interp="linear", more=""):
    return f"il_ps_2_0\ndcl_input_generic_interp({interp}) v1\ndcl_output_generic o0\n{more}\n{body}\nend"


def numbered(count, corners=3):
    return np.repeat(np.arange(1.0, count + 1), corners)


def covers(corners, x, y):
    """Direct3D's rule, from its words: inside, or on an edge that is at the top or on the left. y is downwards."""
    for (ax, ay), (bx, by), (cx, cy) in (corners[n:] + corners[:n] for n in range(3)):
        side, inward = ((bx - ax) * (py - ay) - (by - ay) * (px - ax) for px, py in ((x, y), (cx, cy)))
        is_top_or_left = cy > ay if ay == by else (ay - by) * inward > 0
        if inward == 0 or side * inward < 0 or (side == 0 and not is_top_or_left):
            return False
    return True


def test_coverage_follows_the_top_left_rule():
    rng = np.random.default_rng(2)
    for _ in range(25):
        halves = rng.integers(-3, 20, (4, 3, 2))
        corners = (halves.reshape(-1, 2) / 8 - 1) * [1, -1]
        drawn = ilref.draw(PASS, pixel(interp="constant"), size=(8, 8), v0=corners, v1=numbered(4))["o0"]
        triangles = [[(Fraction(int(x), 2), Fraction(int(y), 2)) for x, y in each] for each in halves]
        for y, x in np.ndindex(8, 8):
            covering = [n for n, each in enumerate(triangles, 1) if covers(each, x + 0.5, y + 0.5)]
            assert drawn[y, x, 0] == max(covering, default=0)


def traced(corners, size):
    """For each pixel, the weights of the point of the triangle that it sees, by solving for it; and its z and w."""
    x, y = np.meshgrid(*((np.arange(size) + 0.5) / size * 2 - 1,) * 2)
    weights = np.stack([x, -y, np.ones_like(x)], -1) @ np.linalg.inv(corners[:, [0, 1, 3]])
    z, w = weights @ corners[:, 2], 1 / weights.sum(-1)
    margin = np.minimum((weights * np.abs(w)[..., None]).min(-1), 1 - np.abs(z))
    return weights * w[..., None], z, w, margin


THRICE = PASS.replace("mov o1", "dcl_output_generic o2\ndcl_output_generic o3\nmov o2, v1\nmov o3, v1\nmov o1")
EVERY_INPUT = """il_ps_2_0
dcl_input_position_interp(linear_noperspective) v0
dcl_input_generic_interp(linear) v1
dcl_input_generic_interp(linear_noperspective) v2
dcl_input_generic_interp(constant) v3
dcl_output_generic o0
dcl_output_generic o1
dcl_output_generic o2
dcl_output_generic o3
mov o0, v1
mov o1, v2
mov o2.xyz, v3
mov o2.w, vFace.x
mov o3, v0
end"""


@pytest.mark.parametrize(
    ("target", "level"), [("cypress", "il"), ("rv670", "isa"), ("latte", "gsh"), ("cypress", "isa"), ("cayman", "isa")]
)
def test_inputs_are_those_of_the_point_that_a_pixel_sees(target, level):
    shaders, engine = [ilref.compile(THRICE, target), ilref.compile(EVERY_INPUT, target)], None
    if level == "gsh":
        shaders, level, engine = [ilref.to_gsh(*shaders)], "isa", "native"
    whole = np.float64([[-1, -1, 0, 1], [3, -2, 1, 3], [0, 2, -1, 2]])
    behind_the_eye = np.float64([[-2, -1, 1, 2], [0, -1, -3, -1], [2, -1, 1, 2]])
    through_three_planes = np.float64([[-1, -1, -2, 1], [40, -2, 5, 3], [0, 2, 0, 2]])
    for corners in whole, whole[::-1], behind_the_eye, through_three_planes:
        drawn = ilref.draw(*shaders, size=(32, 32), level=level, engine=engine, v0=corners, v1=np.eye(3))
        weights, z, w, margin = traced(corners, 32)
        inside, outside = margin > 0.002, margin < -0.002
        even = weights * corners[:, 3] / w[..., None]
        rows, columns = np.nonzero(inside)
        assert len(rows) > 50 and not drawn["o0"][outside].any()
        assert np.allclose(drawn["o0"][inside][:, :3], weights[inside], atol=2e-3)
        assert np.allclose(drawn["o1"][inside][:, :3], even[inside], atol=2e-3)
        assert (drawn["o2"][inside] == [1, 0, 0, np.sign(np.linalg.det(corners[:, [0, 1, 3]]))]).all()
        assert np.allclose(
            drawn["o3"][inside].T, [columns + 0.5, rows + 0.5, z[inside] / 2 + 0.5, w[inside]], atol=3e-3
        )


def test_bad_triangles_draw_nothing():
    good = [[-1, -1, 0, 1], [1, -1, 0, 1], [0, 1, 0, 1]]
    wrong = [[np.nan, 0, 0, 1], [0, np.inf, 0, 1], [0, 0, 0, np.nan], [0, 0, 0, 0], good[1], [3, -1, 0, 1]]
    corners = np.float32([[*good[:2], corner] for corner in wrong] + [-np.float32(good)]).reshape(-1, 4)
    assert not ilref.draw(PASS, pixel(), size=(9, 9), v0=corners, v1=numbered(7))["o0"].any()


def test_a_mesh_that_is_clipped_has_no_gaps():
    rng = np.random.default_rng(4)
    x, y = np.meshgrid(np.linspace(-50, 50, 9), np.linspace(-50, 50, 9)) + rng.uniform(-1, 1, (2, 9, 9))
    corners = np.stack([x, y, 0 * x, 1 + 0 * x], -1).reshape(-1, 4) * rng.uniform(0.5, 4, (81, 1))
    indices = (np.arange(8)[:, None] * 9 + np.arange(8)).reshape(-1, 1) + np.array([0, 1, 9, 1, 10, 9])
    drawn = ilref.draw(PASS, pixel(), size=(700, 500), v0=corners, v1=np.ones(81), indices=indices)
    assert np.allclose(drawn["o0"][..., 0], 1)


def layers(*depths):
    return {"v0": np.vstack([np.c_[QUAD, np.full(6, z)] for z in depths]), "v1": numbered(len(depths), 6)}


@pytest.mark.parametrize(
    ("test", "shown"), [(False, 5), (True, 2), ("less_equal", 3), ("greater", 1), ("greater_equal", 4)]
)
@pytest.mark.parametrize("body", ["", "discard_logicalnz v1.y\n"], ids=["opaque", "discarding"])
def test_the_depth_test_picks_a_layer(test, shown, body):
    scene = layers(0.5, -0.5, -0.5, 0.5, 0)
    drawn = ilref.draw(PASS, pixel(body + "mov o0, v1"), size=(3, 2), depth_test=test, **scene)
    assert (drawn["o0"][..., 0] == shown).all()
    assert not test or (drawn["depth"] == (0.25 if shown in (2, 3) else 0.75)).all()


def test_a_discarded_fragment_leaves_colour_and_depth_alone():
    source = pixel("eq r0.x, v1.x, l0.x\ndiscard_logicalnz r0.x\nmov o0, v1", more="dcl_literal l0, 1.0, 0, 0, 0")
    assert (ilref.draw(PASS, source, size=(2, 2), depth_test=True, **layers(-0.5, 0.5))["o0"][..., 0] == 2).all()
    assert (ilref.draw(PASS, source, size=(2, 2), clear=(1, 2, 3, 4), **layers(0))["o0"] == [1, 2, 3, 4]).all()


@pytest.mark.parametrize("level", ["il", "isa"])
def test_a_shader_may_set_its_own_depth(level):
    source = pixel("mov o0, v1\nmad oDepth.x, v1.x, l0.x, l0.y", more="dcl_odepth\ndcl_literal l0, -0.25, 1.0, 0, 0")
    drawn = ilref.draw(PASS, source, size=(2, 2), level=level, depth_test=True, **layers(-0.5, 0.5))
    assert (drawn["o0"][..., 0] == 2).all() and (drawn["depth"] == 0.5).all()


@pytest.mark.parametrize(("cull", "drawn"), [(None, [2, 4]), ("back", [1, 4]), ("front", [2, 3])])
def test_counter_clockwise_is_the_front(cull, drawn):
    corners = np.vstack([QUAD[:3], QUAD[2::-1], QUAD[:2:-1], QUAD[3:]])
    picture = ilref.draw(PASS, pixel(), size=(4, 4), cull=cull, v0=corners, v1=numbered(4))["o0"]
    assert [picture[3, 0, 0], picture[0, 3, 0]] == drawn


def test_derivatives_stay_within_their_own_triangle():
    slopes = np.r_[PLACES[:3] * 5, PLACES[3:] * 10]
    drawn = ilref.draw(PASS, pixel("dsx o0.x, v1.x\ndsy o0.y, v1.y"), size=(5, 5), v0=QUAD, v1=slopes)
    assert np.allclose(drawn["o0"][..., :2], 2 - np.tri(5, k=-1)[..., None], atol=1e-5)
    assert f"o0.x={drawn['o0'][1, 3, 0]!s}" in "\n".join(drawn.debug(3, 1).trace())


def test_a_picture_file_comes_out_as_it_went_in(tmp_path):
    colours = np.random.default_rng(0).integers(0, 256, (5, 7, 4), np.uint8)
    Image.fromarray(colours).save(tmp_path / "in.png")
    source = pixel("sample_resource(0)_sampler(3) o0, v1", more=f"; uniform sampler2D wall = i0\n{TEXTURE}")
    ilref.draw(PASS, source, size=(7, 5), v0=QUAD, v1=PLACES, wall=tmp_path / "in.png").save(tmp_path / "out.png")
    assert np.array_equal(Image.open(tmp_path / "out.png"), colours)
    wall = {"data": [[0.0, 1.0]], "filter": "linear"}
    assert ilref.draw(PASS, source, size=(1, 1), v0=QUAD, v1=PLACES, wall=wall)["o0"][0, 0, 0] == 0.5


def test_a_gsh_file_is_bound_by_its_names_and_a_pixel_can_be_debugged():
    data = ilref.to_gsh(ilref.assemble(VERTEX), ilref.assemble(PIXEL))
    drawn = ilref.draw(data, size=(4, 2), corner=QUAD, shade=np.tile(np.uint8([255, 51, 0]), (6, 1)), shift=(1, 0))
    assert drawn["o0"][0].tolist() == np.float32([[0, 0, 0, 0]] * 2 + [[0.25, 0.2, 0, 1]] * 2).tolist()
    assert str(drawn.debug(3, 1)).split()[-5:] == ["R0", "1.0", "0.2", "0", "1.0"]
    assert "(3, 1)" in str(drawn.debug(3, 1))
    with pytest.raises(ilref.Error, match=r"no triangle covers pixel \(0, 0\)"):
        drawn.debug(0, 0)


def test_a_header_that_ilref_writes_agrees_with_its_code():
    body = "discard_logicalnz v1.x\nwhileloop\nbreak_logicalz cb2[0].x\nendloop\nmov o0, v1"
    data = ilref.to_gsh(ilref.compile(PASS), ilref.compile(pixel(body, more="dcl_cb cb2[1]")))
    assert not [warning for program in programs(data) for warning in kernel_of(program).warnings]


def test_vertex_numbers_can_stand_in_for_attributes():
    source = "il_vs_2_0\ndcl_input_vertexid v0\ndcl_cb cb0[6]\ndcl_output_generic o1\nmov oPos, cb0[v0.x].xy01\n"
    drawn = ilref.draw(source + "mov o1, v0.1111\nend", pixel(), size=(2, 2), vertices=6, cb0=np.c_[QUAD, QUAD])
    assert (drawn["o0"] == 1).all()


BOTH = PASS.replace("mov o0, v0", "dcl_cb cb0[1]\nadd o0, v0, cb0[0]"), pixel("mov o0, cb0[0]", more="dcl_cb cb0[1]")
PLAIN, TEXTURED = (PASS, pixel()), (PASS, pixel("sample_resource(0)_sampler(0) o0, v1", more=TEXTURE))


def test_each_stage_has_its_own_constants():
    drawn = ilref.draw(*BOTH, size=(1, 1), v0=QUAD, v1=QUAD, vertex={"cb0": np.zeros(4)}, pixel={"cb0": [1, 2, 3, 4]})
    assert drawn["o0"].tolist() == [[[1, 2, 3, 4]]]


@pytest.mark.filterwarnings("error")
def test_a_number_too_large_for_a_float_is_infinite():
    given, huge = {"size": (1, 1), "v0": QUAD, "v1": QUAD}, np.full(4, 1e300)
    for picture in (
        ilref.draw(*BOTH, **given, vertex={"cb0": np.zeros(4)}, pixel={"cb0": huge}),
        ilref.draw(*TEXTURED, **given, i0=huge.reshape(1, 1, 4)),
        ilref.draw(*PLAIN, **given | {"v0": np.full((6, 2), 1e300)}, clear=huge),
    ):
        assert np.isposinf(picture["o0"]).all()


@pytest.mark.parametrize(
    ("shaders", "given", "complaint"),
    [
        (BOTH, {"cb0": [0.0] * 4}, "both shaders have a cb0"),
        ((PASS, pixel().replace("v1", "v2")), {}, "line 5: .*semantic 2 in v2, which the vertex shader lacks"),
        (PLAIN, {"v1": None}, "line 7: .*attribute v1, which is not bound"),
        (PLAIN, {"indices": [0, 1, 6]}, r"indices\[2\] is 6"),
        (PLAIN, {"indices": [0, 1, -1]}, r"indices\[2\] is -1"),
        (PLAIN, {"indices": [0, 1]}, "three indices"),
        (PLAIN, {"v1": QUAD[:3]}, "v1 has 3"),
        (PLAIN, {"colour": 1}, "neither shader has anything called colour"),
        (PLAIN, {"reciprocal_w": "no"}, "True or False"),
        (PLAIN, {"clear": [10**400] * 4}, "clear must be four numbers"),
        (BOTH, {"vertex": {"cb0": [10**400] * 4}, "pixel": {"cb0": [0] * 4}}, "cb0"),
        (PLAIN, {"depth_test": QUAD}, "True or False"),
        (PLAIN, {"size": (9000, 1)}, "at most 8,192"),
        (PLAIN, {"size": (2000, 2000), "indices": np.tile([0, 1, 2], 2000)}, "the triangles cover"),
        (TEXTURED, {"i0": "missing.png"}, "missing.png cannot be read"),
        ((PASS, pixel("whileloop\nbreak_logicalz v1.w\nendloop")), {"max_iterations": 9}, r"pixel \(0, 0\)"),
        ((PASS,), {}, "one pixel shader, and there are none"),
        ((PASS.replace("_position", "_generic"), pixel()), {}, "gives no position"),
    ],
)
def test_what_is_wrong_is_named(shaders, given, complaint):
    given = {"v0": QUAD, "v1": QUAD, "size": (4, 4)} | given
    with pytest.raises(ilref.Error, match=complaint):
        ilref.draw(*shaders, **{name: value for name, value in given.items() if value is not None})
