"""An instruction's suffixes as a reader wants them: how each is written, what it means, and its values."""

from __future__ import annotations

from ilref.spec import names, store
from ilref.spec.kinds import is_instruction

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ilref.spec.shapes import Record, SuffixNote, SuffixRow

_ARGUMENTS = {"flag": "", "choice": "(…)", "lanes": "(lanes)"}


class DescribedSuffix:
    def __init__(self, suffix: SuffixRow, note: SuffixNote, is_word: bool) -> None:
        spelling = suffix.get("spelling", suffix["name"])
        argument = _ARGUMENTS.get(suffix["type"], f"({','.join('n' * suffix.get('count', 1))})")
        self.name = suffix["name"]
        self.form = f"_{spelling}{argument}" if spelling else argument
        if is_word:
            self.form = suffix.get("prefix", "") + self.name.upper() if suffix["type"] == "choice" else spelling
        self.entry = names.resolve_word(suffix.get("modifier", f"_{spelling}"), "il")  # The id of its modifier.
        modifier = store.record(self.entry) if self.entry else None
        self.meaning = note.get("doc") or suffix.get("doc") or (modifier["summary"] if modifier else "")
        values = names.choices_of(suffix, modifier) if suffix["type"] == "choice" else []
        self.choices = note.get("choices") or [value for value in values if value not in suffix.get("refuses", ())]
        self.default = str(suffix.get("default", ""))


def suffixes_of(record: Record) -> list[DescribedSuffix]:
    if not is_instruction(record):
        return []
    notes = record.get("suffix_notes", {})
    # Some declarations take theirs as words after a space, with no underscore.
    are_words = record.get("rules", {}).get("detached", "_") != "_"
    return [DescribedSuffix(row, notes.get(row["name"], {}), are_words) for row in record.get("suffixes", ())]
