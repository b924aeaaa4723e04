"""Finds records that break the schema, or that are hollow. The tests and the manual's build refuse both."""

import re
from collections.abc import Iterable, Iterator

from jsonschema import Draft202012Validator

from ilref.errors import Error
from ilref.spec.lookup import lookup
from ilref.spec.schema import schema
from ilref.spec.store import Record

FEWEST_WORDS = 15
_PLACEHOLDER = re.compile(r"\b(TODO|TBD|FIXME|XXX|[Ll]orem ipsum|[Nn]o description)\b")


def faults(records: Iterable[Record]) -> Iterator[str]:
    validator = Draft202012Validator(schema())
    openings: dict[tuple[str, str], str] = {}
    for record in records:
        # Where a key has a form for each kind, the kind's own form gives the better message.
        errors = sorted(validator.iter_errors(record), key=lambda fault: fault.validator == "anyOf")
        found = [f"{fault.json_path}: {fault.message:.200}" for fault in errors[:1]]
        for complaint in found or [*_hollow(record), *_repeated(record, openings)]:
            yield f"{record['id']}: {complaint}"


def _hollow(record: Record) -> Iterator[str]:
    if any(_PLACEHOLDER.search(text) for text in (record["summary"], record["description"])):
        yield "it has a placeholder"
    if record.get("status") == "runs":
        if len(record["description"].split()) < FEWEST_WORDS:
            yield f"its description has fewer than {FEWEST_WORDS} words"
        if record["kind"] != "modifier" and not record.keys() & {"operation", "construct"}:
            yield "it runs, but has no operation"
        if record["kind"] != "isa" and not any("run" in example for example in record.get("examples", ())):
            yield "it runs, but has no example that does"
    for name in record.get("related", ()):
        try:
            lookup(name)
        except Error:
            yield f"the related entry {name} does not exist"


def _repeated(record: Record, seen: dict[tuple[str, str], str]) -> Iterator[str]:
    """A copy or a template shows as two records of a kind that share a token, or a text but for their names."""
    for key in ("summary", "description", "token", "enum"):
        text = " ".join(str(record.get(key, "")).replace(f"`{record['name']}`", "").split())
        if text and (first := seen.setdefault((record["kind"], text), record["id"])) != record["id"]:
            yield f"its {key} is that of {first}"
