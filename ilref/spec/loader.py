"""Reads the TOML files and folds into each record the shared parts that it includes."""

import tomllib
from pathlib import Path

from ilref.errors import error
from ilref.spec.store import Record

KIND_OF_FOLDER = {
    "instructions": "instruction",
    "registers": "register",
    "modifiers": "modifier",
    "isa": "isa",
    "fields": "field",
    "routines": "routine",
    "diagnostics": "diagnostic",
    "chips": "chip",
}


def read_records(root: str) -> list[Record]:
    shared = Path(root, "shared")
    parts = {path.relative_to(shared).with_suffix("").as_posix(): _read(path) for path in shared.rglob("*.toml")}
    found: dict[str, Record] = {}
    for folder, kind in KIND_OF_FOLDER.items():
        for path in sorted(Path(root, folder).rglob("*.toml")):
            record = _read(path)
            record |= {"kind": kind, "id": f"{kind}/{record['name']}"}
            for name in record.pop("include", ()):
                if name not in parts:
                    raise error("bad-record", f"{path}: it includes {name}, but there is no shared/{name}.toml")
                record = _merged(record, parts[name])
            if found.setdefault(record["id"], record) is not record:
                raise error("bad-record", f"{path}: another record is already called {record['id']}")
    return list(found.values())


def _read(path: Path) -> Record:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8"))
    except tomllib.TOMLDecodeError as fault:
        raise error("bad-record", f"{path}: {fault}") from None


def _merged(own: Record, shared: Record) -> Record:
    """The record's own text comes first, and its own values win."""
    merged = shared | own
    for key in shared.keys() & own.keys():
        if key == "description":
            merged[key] = f"{own[key].rstrip()}\n\n{shared[key]}"
        elif isinstance(own[key], list):
            merged[key] = own[key] + [item for item in shared[key] if item not in own[key]]
        elif isinstance(own[key], dict):
            merged[key] = _merged(own[key], shared[key])
    return merged
