"""The figure in which a reader drags one coordinate over a texture."""

import numpy as np

from ilref.workbench.figures.markup import Html, join, tag, text_of
from ilref.workbench.figures.pictures import shade
from ilref.workbench.figures.plane import Plane
from ilref.workbench.state import Choice, Json, one_of
from ilref.workbench.trial import kernel_of

TEXTURE = np.array([[10, 20, 30, 40], [50, 60, 70, 80], [90, 100, 110, 120]], np.float32)
PLANE = Plane(width=4, height=3, margin=2, scale=54)
MENUS = {
    "filter": ("nearest", "linear"),
    "wrap": (
        *("repeat", "mirrored_repeat", "clamp_to_edge", "mirror_clamp_to_edge"),
        *("clamp", "mirror_clamp", "clamp_to_border", "mirror_clamp_to_border"),
    ),
}
START = {"point": [1.875, 1.125], "filter": "linear", "wrap": "clamp_to_edge"}

# Sampling a texture that is 1 in one texel and 0 elsewhere gives that texel's weight. Each of i1 to i3 holds four such
# textures, one to a component, for the texels of one row.
_PROBES = np.eye(TEXTURE.size, dtype=np.float32).reshape(*TEXTURE.shape, *TEXTURE.shape)
_INPUTS = {"i0": TEXTURE} | {f"i{row + 1}": _PROBES[:, :, row] for row in range(len(TEXTURE))}
_DECLARATION = "dcl_resource_id({})_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)"
_KERNEL = "\n".join(
    [
        "il_ps_2_0",
        "dcl_input vObjIndex0",
        *(f"{_DECLARATION.format(n)}\ndcl_output_generic o{n}" for n in range(len(_INPUTS))),
        "mov r0, g[vObjIndex0.x]",
        *(f"sample_resource({n})_sampler(0) o{n}, r0.xy" for n in range(len(_INPUTS))),
        "end",
    ]
)


def draw(settings: Json) -> Html:
    x, y = PLANE.point(settings, "point")
    sampler = {name: one_of(settings, name, choices) for name, choices in MENUS.items()}
    # The first work-item samples at the reader's point, and the others at the centre of each element in view.
    places = np.array([(x, y, 0, 0), *((i + 0.5, j + 0.5, 0, 0) for i, j in PLANE.cells)], np.float32)
    kernel = kernel_of(_KERNEL, Choice("", True, ()))
    result = kernel.run((len(places), 1), engine="numpy", arguments={"g": places, "s0": sampler, **_INPUTS})
    value, *centres = result["o0"][0, :, 0]
    weights = np.array([result[f"o{row + 1}"][0, 0] for row in range(len(TEXTURE))])

    parts = []
    for (i, j), centre in zip(PLANE.cells, centres, strict=True):
        style = "g" if 0 <= i < PLANE.width and 0 <= j < PLANE.height else "g.beyond"
        box = PLANE.box("rect", i, j, fill=shade(centre / TEXTURE.max()))
        parts.append(tag(style, box, PLANE.label("text", text_of(centre), i + 0.5, j + 0.22)))
    parts.append(PLANE.box("rect.edge", 0, 0, (PLANE.width, PLANE.height)))
    terms = []
    for j, i in np.argwhere(weights > 0).tolist():
        parts.append(PLANE.box("rect.marked", i, j, fill="none"))
        parts.append(PLANE.label("text.weight", f"{weights[j, i]:.0%}", i + 0.5, j + 0.8))
        terms.append(f"{text_of(weights[j, i])} × {text_of(TEXTURE[j, i])}")
    if (border := 1 - weights.sum()) > 1e-4:
        terms.append(f"{text_of(border)} × 0 (the border)")
    reading = f"The sample at ({x:g}, {y:g}) is {' + '.join(terms)} = ", tag("output", text_of(value))
    return join(PLANE.drawing(parts, PLANE.handle("point", x, y), step=0.125), tag("p.reading", reading))
