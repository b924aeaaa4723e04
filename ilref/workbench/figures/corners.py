"""The figure in which a reader drags the three corners that fill v1."""

import numpy as np

from ilref.workbench.figures.markup import Html, join, tag, text_of
from ilref.workbench.figures.pictures import beside, captioned, shade
from ilref.workbench.figures.plane import Plane
from ilref.workbench.state import Choice, Json
from ilref.workbench.trial import kernel_of

SIDE = 8
_LETTER = ("........", "..#####.", "..#.....", "..####..", "..#.....", "..#.....", "..#.....", "........")
# A letter with no symmetry, on a slope so that the ground shows which way up it is too.
IMAGE = np.where(np.array([list(row) for row in _LETTER]) == "#", 1.8, np.arange(SIDE) / 16).astype(np.float32)
INPUT, OUTPUT = Plane(SIDE, SIDE, margin=2, scale=27), Plane(SIDE, SIDE, margin=0, scale=27)
PRESETS = {
    "Copy": {"ul": [0, 0], "ll": [0, 8], "lr": [8, 8]},
    "Shift": {"ul": [2, 1], "ll": [2, 9], "lr": [10, 9]},
    "Zoom": {"ul": [1, 0], "ll": [1, 4], "lr": [5, 4]},
    "Mirror": {"ul": [8, 0], "ll": [8, 8], "lr": [0, 8]},
    "Transpose": {"ul": [0, 0], "ll": [8, 0], "lr": [8, 8]},
}
START = PRESETS["Shift"]

_KERNEL = """il_ps_2_0
dcl_input_generic_interp(linear) v1.xy__
dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
dcl_output_generic o0
sample_resource(0)_sampler(0) o0.z, v1.xy
mov o0.xy, v1.xy
end
"""


def draw(settings: Json) -> Html:
    points = {name: INPUT.point(settings, name) for name in START}
    corners = tuple((x, y, 0, 0) for x, y in points.values())
    written = kernel_of(_KERNEL, Choice("", True, ())).run((SIDE, SIDE), engine="numpy", i0=IMAGE, v1=corners)["o0"]
    places = written[..., :2]

    ul, ll, lr = map(np.array, points.values())
    outline = " ".join(f"{x},{y}" for x, y in INPUT.scale * np.array([ul, ll, lr, ul + lr - ll]))
    source = INPUT.drawing(
        _elements(INPUT, IMAGE),
        tag("polygon.wire", points=outline),
        (INPUT.dot("circle.place", x, y, 2.5) for x, y in places.reshape(-1, 2).tolist()),
        (INPUT.handle(name, x, y, name) for name, (x, y) in points.items()),
        step=0.5,
    )
    result = OUTPUT.drawing(_elements(OUTPUT, written[..., 2]))
    given = ", ".join(f"{name} = ({x:g}, {y:g})" for name, (x, y) in points.items())
    first, last = (tag("output", text_of(places[at, at])) for at in (0, -1))
    return join(
        beside(captioned("The input, with a dot at each work-item's v1", source), captioned("The output", result)),
        tag("p.reading", f"With {given}, v1 runs from ", first, " in the first work-item to ", last, " in the last."),
    )


def _elements(plane: Plane, values: np.ndarray) -> list[Html]:
    return [plane.box("rect", x, y, fill=shade(values.item(y, x))) for y, x in np.ndindex(values.shape)]
