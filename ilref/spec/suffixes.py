"""An instruction's suffixes as a reader wants them: how each is written, what it means, and its values."""

from __future__ import annotations

from ilref.spec import names, store
from ilref.spec.store import Record

_ARGUMENTS = {"flag": "", "choice": "(…)", "lanes": "(lanes)"}


def suffixes_of(record: Record) -> list[Record]:
    """Each has a `name`, a `form`, a `meaning`, its `choices` and `default`, and the id of its `entry` if any."""
    return [_described(suffix) for suffix in record.get("suffixes", ())]


def _described(suffix: Record) -> Record:
    spelling = suffix.get("spelling", suffix["name"])
    entry = names.resolve_word(suffix.get("modifier", f"_{spelling}"), "il")
    modifier = store.record(entry) if entry else {}
    values = suffix.get("values") or [value["name"] for value in modifier.get("values", ())]
    allowed = [value for value in values if value not in suffix.get("refuses", ())]
    argument = _ARGUMENTS.get(suffix["type"], f"({','.join('n' * suffix.get('count', 1))})")
    return {
        "name": suffix["name"],
        "form": f"_{spelling}{argument}" if spelling else argument,
        "entry": entry,
        "meaning": suffix.get("doc") or modifier.get("summary", ""),
        "choices": allowed if suffix["type"] == "choice" else [],
        "default": str(suffix.get("default", "")),
    }
