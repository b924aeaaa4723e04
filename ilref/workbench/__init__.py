"""The editor that the manual's pages and Jupyter share. `bench.Bench.respond` does all of its work."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ilref.workbench.widget import Workbench

__all__ = ["Workbench"]


def __getattr__(name: str) -> object:
    # The server and the browser use this package without ipywidgets.
    if name != "Workbench":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ilref.workbench.widget import Workbench

    return Workbench
