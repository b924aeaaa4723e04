"""The whole spec as one JSON document, for editors and other tools."""

from importlib.metadata import version

from ilref.spec import store
from ilref.spec.schema import schema

# Goes up when a key changes its meaning or is removed.
FORMAT_VERSION = 1


def export() -> dict[str, object]:
    """`records` have their shared parts folded in, and each of them follows `schema`."""
    return {
        "format": "ilref-spec",
        "format_version": FORMAT_VERSION,
        "ilref_version": version("ilref"),
        "schema": schema(),
        "records": [store.record(record_id) for record_id in store.ids()],
    }
