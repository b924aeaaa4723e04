"""Completion and hover help, from the records."""

import re
from collections.abc import Iterable
from functools import cache

from ilref.il import grammar
from ilref.il.mnemonics import find_form
from ilref.spec import store
from ilref.spec.builtins import calls_in
from ilref.spec.entries import KIND_TITLES, page_of
from ilref.spec.kinds import is_builtin
from ilref.spec.store import Record
from ilref.spec.suffixes import suffixes_of
from ilref.workbench.protocol import Help, Reply

LONGEST_PREFIX = 400
Option = dict[str, str]


def help_for(record_ids: Iterable[str]) -> dict[str, Help]:
    known = set(store.ids())
    return {found: _help(store.record(found)) for found in record_ids if found in known}


def _help(record: Record) -> Help:
    return {
        "name": record["name"],
        "kind": KIND_TITLES[record["kind"]],
        "summary": record["summary"],
        "syntax": record.get("syntax", [])[:3],
        "page": f"{page_of(record['id'])}.html",
    }


def completions(before: str, language: str) -> Reply:
    """What may be typed after `before`, the start of a line, and the `word` at its end that a choice replaces."""
    word, options = "", list[Option]()
    if language == "c":
        word = re.split(r"\W", before[-LONGEST_PREFIX:])[-1]
        # A short word is most often a variable, which Enter must not turn into a function.
        options = [each for each in _built_ins() if len(word) > 3 and each["label"].startswith(word)]
    elif ";" not in before and len(before) <= LONGEST_PREFIX:
        word, options = _for_il(before.lstrip()) if language == "il" else _for_isa(before)
    return {"word": word, "options": options}


def _for_il(before: str) -> tuple[str, list[Option]]:
    word = re.split(r"\W", before)[-1]
    if re.search(r"\s", re.sub(r"\([^)]*\)?", "", before)):
        starts_operand = before.removesuffix(word)[-1] in " \t,[+"
        return word, _named("register") if starts_operand else []
    known = find_form(before.lower()) if before.isascii() else None
    suffixes = suffixes_of(known[0].record) if known else []
    if opened := re.search(r"\(\w*$", before):
        head = f"{before[: opened.start()].lower()}("
        takers = [suffix for suffix in suffixes if head.endswith(suffix.form.partition("(")[0] + "(")]
        return word, [_option(choice, taker.meaning) for taker in takers for choice in taker.choices]
    # A suffix is offered with the word so far, so that `mul_ieee` stands in one list with `mul_prev`.
    stem, underscore, _ = word.rpartition("_")
    forms = ((re.sub(r"\(.*", "(", suffix.form), suffix.meaning) for suffix in suffixes if underscore)
    endings = [_option(stem + form, meaning) for form, meaning in forms if form[0] == "_" and form not in before]
    return word, endings + (_mnemonics() if word == before else [])


def _for_isa(before: str) -> tuple[str, list[Option]]:
    word = re.split(r"\W", before)[-1]
    is_first = not re.sub(r"\d+|[xyzwt]:", "", before.removesuffix(word)).strip()
    return word, _named("isa" if is_first else "field")


@cache
def _mnemonics() -> list[Option]:
    found = {word: store.records("instruction")[name] for word, name in grammar.mnemonics().items()}
    found |= {record["name"]: record for record in found.values()}
    return [_option(word, record["summary"]) for word, record in found.items() if record["status"] != "name-only"]


@cache
def _built_ins() -> list[Option]:
    rows = (row for record in store.records("builtin").values() if is_builtin(record) for row in record["functions"])
    infos = {name: f"{call}: {row['doc']}" for row in rows for call in row["calls"] for name in calls_in(call)[:1]}
    # A name such as `convert_T` stands for many.
    return [_option(name, info.replace("`", "")) for name, info in infos.items() if name.islower()]


@cache
def _named(kind: str) -> list[Option]:
    usable = (record for record in store.records(kind).values() if record.get("status") != "name-only")
    return [_option(record["name"].replace("#", "0"), record["summary"]) for record in usable]


def _option(label: str, info: str) -> Option:
    return {"label": label, "info": info}
