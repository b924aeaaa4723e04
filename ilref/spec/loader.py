"""Reads the TOML files and folds into each record the shared parts that it includes."""

import tomllib
from pathlib import Path

from ilref.errors import error
from ilref.spec.kinds import KINDS

# A record as TOML gives it. `validate.py` holds it to its kind's class in `shapes.py`.
Table = dict[str, object]


def read_records(root: str) -> dict[str, Table]:
    shared = Path(root, "shared")
    parts = {path.relative_to(shared).with_suffix("").as_posix(): _read(path) for path in shared.rglob("*.toml")}
    found: dict[str, Table] = {}
    for kind in KINDS:
        for path in sorted(Path(root, KINDS[kind].folder).rglob("*.toml")):
            record = _read(path)
            if "name" not in record:
                raise error("bad-record", f"{path}: it has no `name`")
            record_id = f"{kind}/{record['name']}"
            if record_id in found:
                raise error("bad-record", f"{path}: another record is already called {record_id}")
            record |= {"kind": kind, "id": record_id}
            included = record.pop("include", [])
            for name in included if isinstance(included, list) else [included]:
                if name not in parts:
                    raise error("bad-record", f"{path}: it includes {name}, but there is no shared/{name}.toml")
                record = _merged(record, parts[name])
            found[record_id] = record
    return found


def _read(path: Path) -> Table:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8"))
    except tomllib.TOMLDecodeError as fault:
        raise error("bad-record", f"{path}: {fault}") from None


def _merged(own: Table, shared: Table) -> Table:
    """The record's own text comes first, and its own values win."""
    merged = shared | own
    for key in shared.keys() & own.keys():
        match own[key], shared[key]:
            case str(first), str(second) if key == "description":
                merged[key] = f"{first.rstrip()}\n\n{second}"
            case list(items), list(more):
                merged[key] = items + [item for item in more if item not in items]
            case dict(inner), dict(shared_inner):
                merged[key] = _merged(inner, shared_inner)
    return merged
