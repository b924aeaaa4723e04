"""An instruction's suffixes as a reader wants them: how each is written, what it means, and its values."""

from __future__ import annotations

from ilref.spec import names, store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ilref.spec.shapes import Record, SuffixRow

_ARGUMENTS = {"flag": "", "choice": "(…)", "lanes": "(lanes)"}


class DescribedSuffix:
    def __init__(self, suffix: SuffixRow) -> None:
        spelling = suffix.get("spelling", suffix["name"])
        argument = _ARGUMENTS.get(suffix["type"], f"({','.join('n' * suffix.get('count', 1))})")
        self.name = suffix["name"]
        self.form = f"_{spelling}{argument}" if spelling else argument
        self.entry = names.resolve_word(suffix.get("modifier", f"_{spelling}"), "il")  # The id of its modifier.
        modifier = store.record(self.entry) if self.entry else None
        self.meaning = suffix.get("doc") or (modifier["summary"] if modifier else "")
        values = names.choices_of(suffix, modifier) if suffix["type"] == "choice" else []
        self.choices = [value for value in values if value not in suffix.get("refuses", ())]
        self.default = str(suffix.get("default", ""))


def suffixes_of(record: Record) -> list[DescribedSuffix]:
    return [DescribedSuffix(suffix) for suffix in record.get("suffixes", ())]
