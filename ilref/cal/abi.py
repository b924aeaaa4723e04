"""The constants, structures and functions of CAL's binary interface, as the records describe them."""

import ctypes
from collections.abc import Iterator
from functools import cache

from ilref.spec import host, store

_RECORDS = store.records("host")
FUNCTIONS = {name: record for name, record in _RECORDS.items() if record["role"] == "function"}
CONSTANTS = {
    name: row["value"]
    for record in _RECORDS.values()
    for row in record.get("constants", ())
    for name in host.spellings(row)
}


class Structure(ctypes.Structure):
    def __iter__(self) -> Iterator[object]:
        return (getattr(self, field[0]) for field in self._fields_)

    def __repr__(self) -> str:
        members = ", ".join(f"{field[0]}={value!r}" for field, value in zip(self._fields_, self, strict=True))
        return f"{type(self).__name__}({members})"


def scalar_type(name: str) -> type[ctypes.c_uint32 | ctypes.c_float | ctypes.c_void_p]:
    """For a type as C spells it. Every pointer is a plain address, and handles and enumerations are unsigned."""
    if "*" in name + (_RECORDS[name].get("typedef", "") if name in _RECORDS else ""):
        return ctypes.c_void_p
    return ctypes.c_float if name == "CALfloat" else ctypes.c_uint32


@cache
def _structure(name: str) -> type[Structure]:
    types = {row["name"]: row["type"] for row in _RECORDS[name]["members"]}
    fields = [
        (member, _structure(kind) if kind in _STRUCTURES else scalar_type(kind)) for member, kind in types.items()
    ]
    return type(name, (Structure,), {"_fields_": fields})


_STRUCTURES = [name for name, record in _RECORDS.items() if record["role"] == "structure"]
STRUCTURES = {name: _structure(name) for name in _STRUCTURES}


def name_of(enumeration: str, value: float) -> str | None:
    """The first name that an enumeration has for a value."""
    return next((row["name"] for row in host.constants_of(_RECORDS[enumeration]) if row["value"] == value), None)
