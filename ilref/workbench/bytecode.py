"""Adds bytecode to the archives of a static site, which spares each reader's browser most of its start-up.

The bytecode must be that of Pyodide's Python, so `ilref.manual.pyodide` runs this in Pyodide, under Node.js.
"""

import importlib.util
import marshal
import sys
import zipfile
from collections.abc import Callable

from ilref.workbench.browser import start

# The header of a .pyc file that is never checked against its source (PEP 552).
_HEADER = importlib.util.MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)


def add_bytecode(packages: str, standard_library: str, parser: str) -> None:
    """Compiles all of ilref, and whatever else it turns out to import."""
    start(lambda: parser).warm_up()
    _add(packages, importlib.util.cache_from_source)
    for path in (standard_library, parser):
        _add(path, lambda name: f"{name}c")  # Modules that are imported from a zip have no __pycache__.


def _add(path: str, place_of: Callable[[str], str]) -> None:
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        for name in archive.namelist():
            module = name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            if name.endswith(".py") and (module in sys.modules or module.startswith("ilref")):
                code = compile(archive.read(name), name, "exec", dont_inherit=True)
                archive.writestr(place_of(name), _HEADER + marshal.dumps(code))
