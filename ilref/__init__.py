"""An executable reference for AMD IL. NumPy and LLVM are imported only when something needs them."""

from ilref.errors import Diagnostic, Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from ilref.comparing.compare import compare
    from ilref.drawing import draw
    from ilref.kernel import Kernel, assemble, check, compile, disassemble
    from ilref.loading import load
    from ilref.opencl.compiler import from_opencl
    from ilref.shaders import to_gsh
    from ilref.spec.entries import Entry
    from ilref.spec.lookup import lookup
    from ilref.spec.search import search

__all__ = [
    "Diagnostic",
    "Entry",
    "Error",
    "Kernel",
    "assemble",
    "check",
    "compare",
    "compile",
    "disassemble",
    "draw",
    "from_opencl",
    "load",
    "lookup",
    "search",
    "to_gsh",
]
_HOMES = {"Entry": "spec.entries", "load": "loading", "lookup": "spec.lookup", "search": "spec.search"}
_HOMES |= {"compare": "comparing.compare", "draw": "drawing", "from_opencl": "opencl.compiler", "to_gsh": "shaders"}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'ilref' has no attribute {name!r}")
    found = globals()[name] = getattr(__import__(f"ilref.{_HOMES.get(name, 'kernel')}", fromlist=[name]), name)
    return found


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """`%load_ext ilref` gives a notebook the `%%il` cell magic."""
    from ilref.workbench.magic import register

    register(shell)
