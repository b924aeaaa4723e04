"""Starts a bench in Pyodide, from the archive that `ilref.manual.pyodide` packs."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ilref.spec import store

if TYPE_CHECKING:
    from ilref.workbench.bench import Bench

# The records, already parsed: the archive has no TOML files.
RECORDS = Path(__file__).with_name("records.marshal")


def start() -> Bench:
    store.restore(RECORDS.read_bytes())
    # Some modules read the records as they are imported.
    from ilref.workbench.bench import Bench

    return Bench()
