"""The records, read through a cache that is rebuilt whenever a record file changes.

A lookup runs through this module, so it avoids `typing`, `pathlib` and `dataclasses`, which are slow to import.
"""

from __future__ import annotations

import marshal
import os
import sys
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any, Literal, TypeVar, overload

    from ilref.spec import shapes

    Record = shapes.Record
    Data = TypeVar("Data")
else:
    Record = dict

PACKAGE = os.path.dirname(os.path.abspath(__file__))
RECORDS = os.path.join(PACKAGE, "records")
IS_INSTALLED = os.path.isdir(os.path.join(PACKAGE, os.pardir, "_data"))

_derived: dict[str, Any] = {}  # Each name has the type that its `build` returns.
_records: dict[str, Record] = {}
_kinds: dict[str, dict[str, Record]] = {}
_signature: list[int] = []


def cache_folder() -> str:
    """Where this installation keeps what it can rebuild."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.join(os.path.expanduser("~"), ".cache")
    return os.path.join(home, "ilref", f"{sys.implementation.cache_tag}-{zlib.crc32(os.fsencode(PACKAGE)):08x}")


def fingerprint(folder: str) -> int:
    """Changes whenever a file under `folder` is added, renamed, edited or removed."""
    total = 0
    for entry in os.scandir(folder):
        if not entry.is_dir():
            stat = entry.stat()
            total += zlib.crc32(os.fsencode(entry.path)) * (stat.st_mtime_ns + stat.st_size)
        elif entry.name != "__pycache__":
            total += fingerprint(entry.path)
    return total


def _folder_times(folder: str) -> int:
    """Quicker, and enough for an installed package: installers replace files, which changes their folders' times."""
    inner = [entry.path for entry in os.scandir(folder) if entry.is_dir() and entry.name != "__pycache__"]
    return os.stat(folder).st_mtime_ns + sum(map(_folder_times, inner))


def derived(name: str, build: Callable[[], Data], depends_on: object = None) -> Data:
    """Plain data worked out from the records, kept on disk until they, this package or `depends_on` change."""
    if name not in _derived:
        if not _signature:
            _signature.append(_folder_times(PACKAGE) if IS_INSTALLED else fingerprint(PACKAGE))
        _derived[name] = _cached(os.path.join(cache_folder(), name), (_signature[0], depends_on), build)
    data: Data = _derived[name]
    return data


def snapshot() -> bytes:
    """All that has been derived so far, for a place that has no record files."""
    return marshal.dumps(_derived)


def restore(data: bytes) -> None:
    _derived.update(marshal.loads(data))


def _cached(path: str, key: object, build: Callable[[], Data]) -> Data:
    data: Data
    try:
        with open(path, "rb") as file:
            stored_key, data = marshal.loads(file.read())
        if stored_key == key:
            return data
    except (OSError, EOFError, ValueError, TypeError):
        pass
    data = build()
    keep(path, marshal.dumps((key, data)))  # type: ignore[arg-type]
    return data


def keep(path: str, data: bytes) -> None:
    """Writes a file of the cache so that no reader sees half of it."""
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(f"{path}.{os.getpid()}", "wb") as draft:
            draft.write(data)
        os.replace(draft.name, path)
    except OSError:
        pass  # A read-only home only costs time.


def _packed() -> dict[str, bytes]:
    def build() -> dict[str, bytes]:
        from ilref.spec.loader import read_records

        return {key: marshal.dumps(table) for key, table in read_records(RECORDS).items()}

    return derived("records", build)


def _shard(record_id: str) -> dict[str, bytes]:
    """The small part of the cache that holds one record, so that a lookup need not read it all."""

    def number(key: str) -> int:
        return zlib.crc32(key.encode()) % 32

    own = number(record_id)
    return derived(f"records-{own}", lambda: {key: data for key, data in _packed().items() if number(key) == own})


def ids() -> list[str]:
    """Every record's id: its kind, a slash, and its name, as in `instruction/mul` and `isa/MUL`."""
    return list(_packed())


def record(record_id: str) -> Record:
    if record_id not in _records:
        _records[record_id] = marshal.loads((_packed() if "records" in _derived else _shard(record_id))[record_id])
    return _records[record_id]


if TYPE_CHECKING:

    @overload
    def records(kind: Literal["instruction"]) -> Mapping[str, shapes.Instruction]: ...
    @overload
    def records(kind: Literal["register"]) -> Mapping[str, shapes.Register]: ...
    @overload
    def records(kind: Literal["isa"]) -> Mapping[str, shapes.Opcode]: ...
    @overload
    def records(kind: Literal["chip"]) -> Mapping[str, shapes.ChipRecord]: ...
    @overload
    def records(kind: Literal["host"]) -> Mapping[str, shapes.Host]: ...
    @overload
    def records(kind: str) -> Mapping[str, Record]: ...


def records(kind: str) -> Mapping[str, Record]:
    """The records of one kind, by name."""
    if kind not in _kinds:
        prefix = f"{kind}/"
        _kinds[kind] = {key[len(prefix) :]: record(key) for key in _packed() if key.startswith(prefix)}
    return _kinds[kind]
