"""What a tutorial imports: the widgets and pictures, and ways to use a workbench's kernel from Python."""

from ilref.errors import Error
from ilref.kernel import Kernel
from ilref.sim.launch import Result
from ilref.sim.values import parse_value
from ilref.workbench.figures.markup import findings, tag
from ilref.workbench.figures.pictures import (
    above,
    bars,
    beside,
    code,
    costs,
    figures_of,
    image,
    listing,
    masks,
    picture,
    wires,
)
from ilref.workbench.lessons.widgets import check, drag_corners, drag_sampler, explore
from ilref.workbench.texts import Arguments
from ilref.workbench.widget import Workbench

__all__ = [
    "above",
    "bars",
    "beside",
    "check",
    "code",
    "compiled",
    "confirm",
    "costs",
    "drag_corners",
    "drag_sampler",
    "explore",
    "figures_of",
    "findings",
    "image",
    "listing",
    "masks",
    "picture",
    "run",
    "wires",
]


class UnconfirmedError(AssertionError):
    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of a traceback."""
        return [f"This no longer holds: {self}", "That is to be expected if you have changed a kernel above."]


def confirm(claim: str, holds: object) -> None:
    """Shows a claim of the tutorial with a tick. A false one stops the notebook, and so the manual's build."""
    from IPython.display import display

    if not holds:
        raise UnconfirmedError(claim)
    display(tag("p.confirmed", claim))  # type: ignore[no-untyped-call]


def compiled(workbench: Workbench) -> Kernel:
    """The kernel that is in a workbench now. If there is a mistake in it, that is the error."""
    if workbench.kernel is None:
        raise Error(*workbench.diagnostics)
    kernel: Kernel = workbench.kernel
    return kernel


def run(workbench: Workbench, **changes: object) -> Result:
    """Runs that kernel with some of its arguments changed, and leaves the workbench as it is."""
    given: Arguments = {
        name: parse_value(value) if isinstance(value, str) else value for name, value in workbench.arguments.items()
    }
    given |= changes
    return compiled(workbench).run(**given)
