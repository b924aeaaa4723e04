"""CAL's host calls, on the simulator.

Each function has its C name and takes its C arguments, less those that only receive a result or count another. It
returns those results, and raises `Failure` where C would return a code. Constants and structures keep their names too.
"""

from importlib import import_module
from typing import Any

_OURS = ("Failure", "configure", "recorded")


def __getattr__(name: str) -> Any:
    """Nothing is imported until it is needed, as `ilref cal` only starts a program, and its start is waited for."""
    if not name.lower().startswith("cal") and name not in _OURS:
        raise AttributeError(f"module 'ilref.cal' has no attribute {name!r}")
    home = import_module("ilref.cal.replay" if name == "recorded" else "ilref.cal.public")
    found = globals()[name] = getattr(home, name)
    return found


def __dir__() -> list[str]:
    names = vars(import_module("ilref.cal.public"))
    return [*(name for name in names if name.lower().startswith("cal")), *_OURS]
