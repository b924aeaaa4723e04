"""The whole spec as one JSON document, for editors and other tools."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ilref.spec import store

# Goes up when a key changes its meaning or is removed.
FORMAT_VERSION = 1


def schema() -> dict[str, Any]:
    found: dict[str, Any] = json.loads(Path(store.PACKAGE, "schema.json").read_text(encoding="utf-8"))
    return found


def export() -> dict[str, Any]:
    """`records` have their shared parts folded in, and each of them follows `schema`."""
    return {
        "format": "ilref-spec",
        "format_version": FORMAT_VERSION,
        "ilref_version": version("ilref"),
        "schema": schema(),
        "records": [store.record(record_id) for record_id in store.ids()],
    }
