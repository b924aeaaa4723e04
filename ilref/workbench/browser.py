"""Starts a bench in Pyodide, from the archive that `ilref.manual.pyodide` packs."""

import marshal
from collections.abc import Callable
from pathlib import Path

from ilref.spec import store

# The records, already parsed: the archive has no TOML files.
RECORDS = Path(__file__).with_name("records.marshal")


def start() -> Callable[[str], str]:
    store._derived.update(marshal.loads(RECORDS.read_bytes()))
    from ilref.workbench.bench import Bench

    return Bench().respond
