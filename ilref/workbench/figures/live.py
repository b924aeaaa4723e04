"""The figures that stay live in the manual. Jupyter, `ilref serve` and Pyodide all draw them with `draw`."""

from ilref.workbench.figures import corners, sampler, verdict
from ilref.workbench.state import Json, field, one_of

_FIGURES = {"sampler": sampler.draw, "corners": corners.draw, "verdict": verdict.draw}


def draw(request: Json) -> dict[str, str]:
    """The markup of the request's `figure`, for its `settings`."""
    return {"html": str(_FIGURES[one_of(request, "figure", tuple(_FIGURES))](field(request, "settings", {})))}


def warm_up() -> None:
    """Compiles the kernels behind the figures that are dragged, so that the first drag is as quick as the rest."""
    sampler.draw(sampler.START)
    corners.draw(corners.START)
