from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.containers.shaders import PIXEL, VERTEX, headless
from tests.draw.test_draw import BOTH, TEXTURED

TRIANGLE = "[[-1,-1],[3,-1],[-1,3]]"


@pytest.fixture
def sources(ilref):
    for name, text in zip(("a.vsh", "b.psh", "v.il", "p.il", "t.il"), (VERTEX, PIXEL, *BOTH, TEXTURED[1]), strict=True):
        Path(name).write_text(text)


def test_with_nothing_bound_a_file_is_drawn_on_a_square(ilref, sources):
    ilref("asm", "a.vsh", "b.psh", "-o", "pair.gsh")
    assert ilref("draw", "pair.gsh", "--size", "16x8", "-o", "look.png").status == 0
    covered = np.asarray(Image.open("look.png"))[..., 3] == 255
    assert covered[1:7, 2:14].all() and covered.sum() == 6 * 12
    assert (
        "corner and the attribute shade, which are not bound"
        in ilref("draw", "pair.gsh", "shift=0,0", "-o", "other.png").err
    )
    assert ilref("draw", "pair.gsh", "--trace", "128,100").out.startswith("work-item (128, 100)")
    assert "look.png exists" in ilref("draw", "pair.gsh", "-o", "look.png").err


def test_an_il_pair_draws_the_same_from_its_gsh_file(ilref, sources):
    assert ilref("compile", "v.il", "p.il", "-o", "pair.gsh").status == 0
    given = f"v0={TRIANGLE}", f"v1={TRIANGLE}", "vertex.cb0=[0,0,0,0]", "pixel.cb0=[1,0.5,0,1]", "--size", "2,2"
    for n, shaders in enumerate((["p.il", "v.il"], ["pair.gsh"])):
        assert ilref("draw", *shaders, *given, "-o", f"{n}.npy").err == ""
        assert (np.load(f"{n}.npy") == [1, 0.5, 0, 1]).all()


def test_a_texture_is_a_picture_file_which_is_never_overwritten(ilref, sources):
    Image.fromarray(np.uint8([[0, 200]])).save("wall.png")
    words = "draw", "v.il", "t.il", f"v0={TRIANGLE}", "v1=[0.5,0.5,0.5]", "cb0=[0,0,0,0]", "i0=wall.png"
    ilref(*words, "--filter", "linear", "-o", "out.png")
    assert Image.open("out.png").getpixel((9, 9)) == (100, 100, 100, 255)
    assert "is an input" in ilref(*words, "-o", "wall.png", "--force").err


def test_an_il_pair_that_does_not_fit_makes_no_file(ilref, sources):
    Path("t.il").write_text(TEXTURED[1].replace("v1", "v2"))
    assert "reads semantic 2" in ilref("compile", "v.il", "t.il", "-o", "pair.gsh").err
    assert not Path("pair.gsh").exists()


@pytest.mark.parametrize(
    ("shift", "colour", "complaint"),
    [("9,0,0,0", "1,1,1,1", "vertices are at (8.25, 0.75, 0, 1)"), ("0,0,0,0", "1,1,1,0", "transparent")],
)
def test_a_blank_picture_says_why(ilref, sources, shift, colour, complaint):
    done = ilref("draw", "v.il", "p.il", "--quad", f"vertex.cb0={shift}", f"pixel.cb0={colour}", "-o", "look.png")
    assert done.status == 0 and complaint in done.err


def test_a_vertex_listing_run_with_nothing_names_its_registers(ilref):
    Path("bare.vsh").write_text(headless(VERTEX))
    assert "it reads R1, R2" in ilref("run", "bare.vsh").err
