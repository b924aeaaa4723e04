"""Starts a bench in Pyodide, from the archive that `ilref.manual.pyodide` packs."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import TYPE_CHECKING

from ilref.errors import error
from ilref.spec import store
from ilref.workbench.collecting import collect_seldom

if TYPE_CHECKING:
    from ilref.workbench.bench import Bench

# The records, already parsed: the archive has no TOML files.
RECORDS = Path(__file__).with_name("records.marshal")


class _ParserFinder:
    """Most readers never compile C, so its parser is fetched when it is first imported."""

    def __init__(self, fetch: Callable[[], str]) -> None:
        self._fetch = fetch

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != "pycparser":
            return None
        if not (archive := self._fetch()):
            raise error("no-engine", "the parser of C could not be downloaded", suggestion="try again when online")
        return PathFinder.find_spec(name, [archive])


def start(fetch_parser: Callable[[], str]) -> Bench:
    """`fetch_parser` gives the path of a zip that holds pycparser, or else nothing."""
    sys.meta_path.append(_ParserFinder(fetch_parser))
    store.restore(RECORDS.read_bytes())
    # Some modules read the records as they are imported.
    from ilref.workbench.bench import Bench

    collect_seldom()
    return Bench()
