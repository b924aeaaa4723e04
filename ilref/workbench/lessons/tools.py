"""What a tutorial imports: the widgets and pictures, and ways to use a workbench's kernel from Python."""

from collections.abc import Iterable, Mapping

from ilref.errors import Error
from ilref.kernel import Kernel
from ilref.loading import load
from ilref.sim.engines import has_native as has_gcn
from ilref.sim.launch import Result
from ilref.sim.values import parse_value
from ilref.workbench.figures.markup import Html, findings, tag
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
from ilref.workbench.state import CChoice, Choice
from ilref.workbench.texts import Arguments
from ilref.workbench.trial import kernel_of
from ilref.workbench.widget import Workbench

__all__ = [
    "above",
    "arguments_of",
    "bars",
    "beside",
    "both_chips",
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
    "has_gcn",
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


def compiled(workbench: Workbench, target: str = "") -> Kernel:
    """The kernel that is in a workbench now, perhaps for another chip. A mistake in it is the error."""
    if workbench.kernel is None:
        raise Error(*workbench.diagnostics)
    kernel: Kernel = workbench.kernel
    choice = Choice(target, workbench.optimize, tuple(workbench.skip))
    return kernel_of(workbench.source, choice, c=CChoice(workbench.name, workbench.options)) if target else kernel


def both_chips(ways: Mapping[str, Workbench | str], cypress: Iterable[str], tahiti: Iterable[str]) -> Html:
    """Two tables of costs, with a row for each workbench or source. The last two list the keys of their figures."""

    def kernels(chip: str) -> dict[str, Kernel]:
        return {name: load(way, chip) if isinstance(way, str) else compiled(way, chip) for name, way in ways.items()}

    vliw = costs(kernels("cypress"), cypress, "Cypress")
    if not has_gcn():
        return above(vliw, "Tahiti's figures come from LLVM, and llvmlite is not installed.")
    return above(vliw, costs(kernels("tahiti"), tahiti, "Tahiti"), "Tahiti's code is LLVM's, and is not run.")


def run(workbench: Workbench, **changes: object) -> Result:
    """Runs that kernel with some of its arguments changed, and leaves the workbench as it is."""
    given = arguments_of(workbench)
    given |= changes
    return compiled(workbench).run(**given)


def arguments_of(workbench: Workbench) -> Arguments:
    """As `Kernel.run` and `Kernel.debug` take them."""
    return {name: parse_value(x) if isinstance(x, str) else x for name, x in workbench.arguments.items()}
