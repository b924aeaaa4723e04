"""Decides which record a piece of text in backticks means, if any.

A lookup guesses, because a reader asked for something. A link that nobody asked for must be right or absent.
"""

import re

from ilref.spec import names, store
from ilref.spec.kinds import is_opcode
from ilref.spec.shapes import Record
from ilref.spec.suffixes import suffixes_of

# The end of a sentence that is about to quote another language, as in "OpenCL's" or "a C".
_FOREIGN = re.compile(r"\b(C|CUDA|OpenCL|[GH]LSL|PTX|NumPy|Python|Brook\+)(['’]s| says| has| calls it)?\s$")


def named_in_prose(code: str, before: str = "", subject: str = "") -> str | None:
    """`before` is the text that leads up to it, and `subject` the record that the page is about."""
    word, _, operands = code.partition(" ")
    name = re.split(r"[.(\[:*/,|]", word.lstrip("|"))[0]
    if name == "dst" or word.startswith("-") or (operands and "," not in operands) or _FOREIGN.search(before):
        return None  # In a sentence `dst` is an operand and `-O0` an option, whatever else has those names.
    if subject.startswith("builtin/") and (function := names.resolve_builtin(name)):
        return None if names.resolve_word(name, "il") else function
    if name in (own := _own_words(subject)):
        return own[name]
    if name == "aL":
        return "field/AL"  # IL reads it as a spelling of `a0`, but a sentence means the loop index.
    found = names.resolve_word(word, "isa" if name[:1].isupper() else "il")
    found = found or (names.resolve_word(word, "il") if name.startswith("IL_") or not name.isupper() else None)
    return found if found and _is_plainly(store.record(found), name, is_indexed="[" in word) else None


def _own_words(subject: str) -> dict[str, str | None]:
    """On its own page, a record's suffixes and values outrank whatever else has their names."""
    if not subject:
        return {}
    record = store.record(subject)
    values = dict.fromkeys(value["name"] for value in record.get("values", ()))
    return values | {suffix.form.partition("(")[0]: suffix.entry for suffix in suffixes_of(record)}


def _is_plainly(record: Record, name: str, is_indexed: bool) -> bool:
    """Whether the name is hardly used for anything else."""
    if record["kind"] == "register" and len(name.rstrip(names.DIGITS)) == 1:
        # `i0` is a binding, not the graphics register `i#`. A lone letter is a variable, but for the global buffer.
        return record.get("class") == "cal" and (len(name) > 1 or is_indexed or name == "g")
    if name.isalpha() and (record["kind"] == "instruction" or is_opcode(record)):
        # Other spellings, such as `for` and `load`, are everyday words; so is `unknown`, which no program contains.
        return name in (record["name"], record.get("listing")) and record.get("class") != "internal"
    return True
