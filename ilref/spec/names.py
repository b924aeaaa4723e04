"""From the way that people write a name, suffixes and all, to the record that they mean.

A lookup runs through this module, so it avoids `re`. `conf/theme/static/ranking.js` follows the same steps.
"""

from __future__ import annotations

import sys

from ilref.spec import builtins, host, store
from ilref.spec.kinds import KINDS, has_rules, is_builtin, is_host, is_opcode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ilref.spec.shapes import Record, SuffixRow

LANGUAGE_OF_KIND = {name: kind.language for name, kind in KINDS.items() if kind.language}
LONGEST_LINE = 200
DIGITS = "0123456789"
RESULT_SUFFIXES = ("sat", "x2", "x4", "x8", "d2", "d4", "d8", "prec")
MEMORY_SUFFIXES = ("write", "read", "ind", "ack")
SLOT_LABELS = ("x:", "y:", "z:", "w:", "t:")
ENUM_MARKS = ("INST", "OP", "OP0", "OP1", "OP2", "OP3")


def entry_records() -> list[Record]:
    """The records that have an entry. Routines have none: they are shown where they are used."""
    return [record for kind in LANGUAGE_OF_KIND for record in store.records(kind).values()]


def tables() -> dict[str, dict[str, str]]:
    """Lower-case spelling to record id, for `il`, `isa`, `opencl` and `loose` (token numbers, `cb` for `cb#`).

    `always_il` has the IL names that the ISA uses only as aliases, such as `abs`, which capitals do not divert.
    `mixed_case` has listing names, such as `RCP_sat` and `t#`, that only their exact spelling tells from others.
    `suffixes` gives the words that may follow each record's name, and `highest` the last number of an IL register.
    """
    return store.derived("names", _build_tables)


def resolve(text: str) -> str | None:
    """The id of the record that a name or a pasted line is about."""
    line = unquoted(text[:LONGEST_LINE])
    word = subject(line)
    in_listing = resolve_word(word, "isa") if word.isupper() and _is_listing(line) else None
    return in_listing or resolve_word(word) or resolve_word(word, "loose") or _enumerated(word)


def _is_listing(line: str) -> bool:
    """Whether a line has a listing's number or slot before its mnemonic, or a field such as `ADDR(9)` after it."""
    first, *rest = _without_brackets(line.partition(";")[0]).split()
    return _is_label(first) or any(tables()["isa"].get(word.lower(), "").startswith("field/") for word in rest)


def _is_label(word: str) -> bool:
    return not word.strip(DIGITS) or word in SLOT_LABELS


def resolve_host(text: str) -> str | None:
    """The id for a pasted line of C that calls CAL, or for a line of `;ARGSTART`, which is no comment to a reader."""
    words = "".join(c if c.isalnum() or c == "_" else " " for c in text[:LONGEST_LINE]).split()
    marked = [word for word in words if word.startswith(("cal", "CAL", "PFNCAL", "ARGSTART", "ARGEND"))]
    # A call says more than the types and constants around it.
    found = (_exact(word, "il") for word in sorted(marked, key=lambda word: not word.startswith("cal")))
    return next((each for each in found if each and each.startswith("host/")), None)


def resolve_builtin(name: str) -> str | None:
    """The id for a function of OpenCL C, whatever else has its name."""
    return tables()["opencl"].get(builtins.listed_name(name.lower())) or tables()["opencl"].get(name.lower())


def resolve_with_c(text: str) -> str | None:
    """As `resolve`, and for OpenCL C: a name that no instruction has, or the call in a line that is not IL."""
    found, line = resolve(text), text[:LONGEST_LINE].partition(";")[0].strip()
    kind, _, name = (found or "").partition("/")
    is_instruction = kind == "instruction" or (kind == "isa" and (name == line.upper() or not line.islower()))
    if not is_instruction and not (name == line and line.isupper()) and (named := resolve_builtin(line)):
        return named
    calls = [call for call in builtins.calls_in(line) if call.islower() and resolve_builtin(call)]
    if calls and (not is_instruction or line.startswith((calls[0], "if", "return")) or "=" in line):
        # Nearly any line may ask where its work-item is, and be about something else.
        return resolve_builtin(min(calls, key=lambda call: call.startswith("get_")))
    return found


def resolve_word(word: str, language: str | None = None) -> str | None:
    """The id for one word of a program. With no language given, capitals mean ISA if there is a choice."""
    if ":" in word and language != "il" and (whole := _exact(word, "isa")):
        return whole
    name = _name_in(word)
    if language:
        return _match(name, language)
    stem = name.rstrip(DIGITS)
    if spelt := _exact_case(name):
        return spelt
    highest = tables()["highest"].get(stem.lower())
    is_past_il = highest is not None and int(name[len(stem) :][:20] or 0) > int(highest)
    prefers_isa = is_past_il or (name.isupper() and name.lower() not in tables()["always_il"])
    first, second = ("isa", "il") if prefers_isa else ("il", "isa")
    return _match(name, first) or _match(name, second)


def split_word(word: str, language: str) -> list[tuple[str, str | None]]:
    """Cuts `mul_ieee_sat` or `MEM_RAT_STORE_RAW` into a name and its suffixes, each with its record's id if any."""
    parts = word.split("_")
    pieces: list[tuple[str, str | None]] = []
    start = 0 if parts[0] else 1
    while start < len(parts):
        # In a listing, the only suffix with a record of its own is the operation of a RAT instruction.
        lead = "_" if start else ""
        family = "RAT" if start and language == "isa" else ""
        for end in range(len(parts), start, -1):  # The longest run of parts that has a record, or else one part.
            run = lead + "_".join(parts[start:end])
            if found := _exact(family + run, language):
                break
        pieces.append((run, found))
        start = end
    return pieces


def _exact(name: str, table: str) -> str | None:
    """`r12` may be itself or `r#`. For `vWinCoord0` the table holds `vwincoord#`."""
    names, stem = tables()[table], name.rstrip(DIGITS)
    return names.get(name.lower()) or (names.get(f"{stem.lower()}#") if stem != name else None)


def _exact_case(name: str) -> str | None:
    names, stem = tables()["mixed_case"], name.rstrip(DIGITS)
    return names.get(name) or (names.get(f"{stem}#") if stem != name else None)


def _enumerated(word: str) -> str | None:
    """The opcode behind a driver's or emulator's constant, such as `SQ_CF_INST_NOP` or `ALU_OP3_MULADD`."""
    parts = word.split("_")
    marks = [at for at, part in enumerate(parts) if at and part in ENUM_MARKS]
    if not marks or parts[0] == "IL":
        return None
    unit, name = parts[marks[-1] - 1], "_".join(parts[marks[-1] + 1 :])
    return _exact(f"{unit}_{name}", "isa") or _exact(name, "isa")


def unquoted(text: str) -> str:
    """The first line of IL in a line of C, as in `source += "end\\n";`. Any other text stays as it is."""
    before, quote, after = text.partition('"')
    if quote and ";" not in before and before.rstrip()[-1:] in "=(,<+{":
        text = after.partition('"')[0]
    return text.replace("\\t", " ").removeprefix("\\n").partition("\\n")[0].strip()


def subject(text: str) -> str:
    """The word that matters: the only one, or the mnemonic of something that looks like a line of code."""
    line = text.partition(";")[0].strip().rstrip(".?")
    words = _without_brackets(line).split()
    while len(words) > 1 and _is_label(words[0]):
        del words[0]
    is_code = any(mark in line for mark in ",[(_:.") or line.endswith(tuple(DIGITS))
    return words[0] if len(words) == 1 or (words and is_code) else ""


def _without_brackets(text: str) -> str:
    depth, kept = 0, []
    for character in text:
        if character in "([":
            depth += 1
        elif character in ")]":
            depth = max(0, depth - 1)
        elif not depth:
            kept.append(character)
    return "".join(kept)


def _name_in(word: str) -> str:
    """A word without its sign, brackets, lanes or scale."""
    name = _without_brackets(word).lstrip("-|")
    for mark in ".:*/,|":
        name = name.partition(mark)[0]
    return name


def _match(name: str, table: str) -> str | None:
    """The longest name that this one starts with, if all the rest is suffixes that its record takes."""
    parts = name.lower().split("_")
    for length in range(len(parts), 0, -1):
        found = _exact("_".join(parts[:length]), table)
        if found and set(parts[length:]) <= set(tables()["suffixes"].get(found, "").split()):
            return found
    return None


def _build_tables() -> dict[str, dict[str, str]]:
    built: dict[str, dict[str, str]] = {"il": {}, "isa": {}, "opencl": {}, "loose": {}, "suffixes": {}}
    records = entry_records()
    for spellings in (lambda record: [record["name"]], other_names, _implied_names):
        for record in records:
            for name in spellings(record):
                built[LANGUAGE_OF_KIND[record["kind"]]].setdefault(name.lower(), record["id"])
    listed = {record["listing"]: record["id"] for record in store.records("isa").values() if "listing" in record}
    printed = {name.lower() for name in (*store.records("isa"), *store.records("field"), *listed)}
    built["always_il"] = {
        name: found for name, found in built["il"].items() if name in built["isa"] and name not in printed
    }
    listed |= {name: record["id"] for record in store.records("field").values() for name in record.get("lookup", ())}
    built["mixed_case"] = {name: found for name, found in listed.items() if not name.isupper()}
    limits = {name: record.get("rules", {}).get("highest") for name, record in store.records("register").items()}
    built["highest"] = {name.rstrip("#").lower(): str(highest) for name, highest in limits.items() if highest}
    source_modifiers = {word for record in store.records("modifier").values() for word in _name_words(record)}
    for record in (record for record in records if not is_builtin(record)):
        loose = [name.strip("_#").lower() for name in (record["name"], *other_names(record))]
        if "token" in record:
            loose += [str(record["token"]), hex(record["token"])]
        if is_opcode(record) and record["field"] == "rat" and "_" in record["mnemonic"]:
            loose.append(record["mnemonic"].lower())  # One word, such as `SUB`, is an LDS and a GDS operation too.
        for name in filter(None, loose):
            built["loose"].setdefault(name, record["id"])
        words = source_modifiers if record["kind"] == "register" else _suffix_words(record)
        if words:
            # Equal strings that are one object are stored and loaded once.
            built["suffixes"][record["id"]] = sys.intern(" ".join(sorted(words)))
    return built


def other_names(record: Record) -> list[str]:
    """Every name of a record but its own: aliases, the enum name, and the spellings in listings."""
    spellings = record["rules"].get("spellings", []) if has_rules(record) else []
    listing = record.get("listing") if is_opcode(record) else None
    names = [*record.get("aliases", ()), *spellings, *record.get("lookup", ()), record.get("enum"), listing]
    names += host.names_in(record) if is_host(record) else []
    names += builtins.names_in(record) if is_builtin(record) else []
    return list(dict.fromkeys(name for name in names if name and name != record["name"]))


def shown_names(record: Record) -> list[str]:
    """Those for an entry's foot, which does not repeat what its tables list."""
    return record.get("lookup", []) if is_host(record) or is_builtin(record) else other_names(record)


def choices_of(suffix: SuffixRow, modifier: Record | None) -> list[str]:
    """A suffix lists its own values, or has those of the modifier record that explains it."""
    explained = modifier.get("values", []) if modifier else []
    return suffix.get("values") or [value["name"] for value in explained]


def _implied_names(record: Record) -> list[str]:
    if record["kind"] != "register":
        return []
    return [f"{name}#" for name in (record["name"], *record.get("aliases", ())) if len(name) > 2 and "#" not in name]


def _name_words(record: Record) -> list[str]:
    names = [name for name in (record["name"], *other_names(record)) if name.startswith("_")]
    return [word for name in names for word in name.lower().split("_") if word]


def _suffix_words(record: Record) -> set[str]:
    """The words of its own suffixes and of their values, which some suffixes allow to stand alone."""
    written = list(RESULT_SUFFIXES) if record.get("operands") else []
    if is_opcode(record) and record["field"] == "cf_export" and record["name"].startswith("MEM_"):
        operations = [
            opcode.get("mnemonic", "") for opcode in store.records("isa").values() if opcode["field"] == "rat"
        ]
        written += [*MEMORY_SUFFIXES, *(operations if "RAT" in record["name"] else ())]
    for suffix in record.get("suffixes", ()):
        spelling = suffix.get("spelling", suffix["name"])
        written += [spelling, suffix.get("prefix", ""), *suffix.get("aliases", ())]
        if suffix.get("bare"):
            modifier = store.records("modifier").get(suffix.get("modifier", f"_{spelling}"))
            written += choices_of(suffix, modifier)
    return {word for name in written for word in name.lower().split("_") if word}
