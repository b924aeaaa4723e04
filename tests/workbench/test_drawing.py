import base64

import numpy as np
import pytest

import ilref
from tests.containers.shaders import PIXEL, VERTEX
from tests.draw.test_draw import PASS, TEXTURE, pixel

TEXTURED = pixel("sample_resource(0)_sampler(0) o0, v1", more=f"; uniform sampler2D wall = i0\n{TEXTURE}")


def pair(vertex=VERTEX, pixel=PIXEL, program=0, arguments=None, **state):
    programs = [{"name": "vertex0", "source": vertex}, {"name": "pixel0", "source": pixel}]
    own = {"source": programs[program]["source"], "arguments": arguments or {}}
    return {"programs": programs, "program": program, "show": "picture", **own, **state}


def colours(reply):
    first = reply["results"][0]
    return np.frombuffer(base64.b64decode(first["pixels"]), np.uint8).reshape(first["height"], first["width"], 4)


def test_an_opened_file_says_which_stage_each_program_is(ask):
    data = base64.b64encode(ilref.to_gsh(ilref.load(VERTEX), ilref.load(PIXEL))).decode()
    assert [each["stage"] for each in ask(action="open", data=data)["programs"]] == ["vs", "ps"]


@pytest.mark.parametrize("program", [0, 1])
@pytest.mark.parametrize("shaders", [(VERTEX, PIXEL), (PASS, TEXTURED)])
def test_a_pair_is_drawn_on_stand_ins_from_either_side(ask, shaders, program):
    reply = ask(state=pair(*shaders, program))
    assert reply["diagnostics"] == []
    assert reply["results"][0]["shader"] == 1
    assert colours(reply)[128, 128].any()
    assert not colours(reply)[0, 0, :3].any()


def test_the_inputs_are_named_and_the_picture_is_what_draw_gives(ask):
    corners = [[-1, -1], [1, -1], [0, 1]]
    given = {"corner": str(corners), "shade": "[[1,0,0],[0,1,0],[0,0,1]]", "shift": "0.25,0", "size": "16,8"}
    reply = ask(state=pair(arguments=given))
    drawn = ilref.draw(VERTEX, PIXEL, size=(16, 8), corner=corners, shade=np.eye(3), shift=(0.25, 0))["o0"]
    assert {name for name, *_ in reply["fields"]} == given.keys()
    assert np.array_equal(colours(reply), np.rint(255 * drawn.clip(0, 1)))


def test_a_dropped_picture_is_a_texture(ask):
    files = {"wall": {"width": 1, "data": base64.b64encode(bytes([10, 20, 30, 255])).decode()}}
    reply = ask(state=pair(PASS, TEXTURED, 1, {"wall": "<wall.png>"}, files=files))
    assert colours(reply)[128, 128].tolist() == [10, 20, 30, 255]


def test_the_clicked_pixel_is_debugged(ask):
    state = pair(program=1, view="debug", format="float", debug={"pixel": 100 * 256 + 60, "step": 99})
    reply = ask(state=state)
    red = float(reply["panel"]["now"]["registers"][0]["text"][0])
    assert round(255 * red) == colours(reply)[100, 60, 0]
    assert "no triangle" in ask(state=state | {"debug": {"pixel": 0}})["panel"]["message"]


def test_a_fault_in_the_other_shader_is_not_marked_in_this_one(ask):
    (found,) = ask(state=pair(pixel=PIXEL.replace("MUL", "MUX")))["diagnostics"]
    assert (found["line"], found["message"][:13]) == (0, "pixel shader:")


def test_a_vertex_shader_alone_runs_for_each_vertex(ask):
    reply = ask(state={"source": VERTEX, "arguments": {"corner": "[[1,2]]", "shade": "[[0,0,0]]", "shift": "10,20"}})
    assert next(each for each in reply["results"] if each["name"] == "pos0")["rows"][0][1:] == ["11", "22", "0", "1"]


@pytest.mark.parametrize("programs", [[1, None], [{}, {"source": 5}], [{"name": 3}, {}], [{}, {"source": "il_ps"}]])
def test_a_strangers_programs_cannot_break_it(ask, programs):
    reply = ask(state={"source": VERTEX, "programs": programs})
    assert "internal-error" not in [found["code"] for found in reply["diagnostics"]]


def test_a_compute_kernel_with_a_comment_about_attributes_is_no_shader(ask):
    reply = ask(state={"source": "il_cs_2_0\n; attribute of the kernel\ndcl_num_thread_per_group 1\nend"})
    assert reply["diagnostics"] == []
