"""Runs inside a C program: turns each call's machine words into a call of `ilref.cal`, and its results back.

The records say what each argument is, so no function has code of its own here.
"""

import ctypes
import json
import os
import sys
import threading
from collections.abc import Callable

import numpy as np

from ilref.cal import public
from ilref.cal.abi import CONSTANTS, FUNCTIONS, STRUCTURES, Structure, scalar_type
from ilref.cal.c.libraries import OPTIONS_VARIABLE
from ilref.cal.calls import Failure, failure, remember
from ilref.cal.session import SESSION, configure
from ilref.spec.shapes import Declarator, Host

LOWEST_ADDRESS = 1 << 16  # Linux maps nothing below, so a handle that is passed for a pointer is caught too.
LONGEST_MESSAGE = 4096
Words = list[int]
Reader = Callable[[Words], object]
Writer = Callable[[int, object], None]
_Bridge = ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_int, ctypes.POINTER(ctypes.c_size_t))
_Log = ctypes.CFUNCTYPE(None, ctypes.c_char_p)

_extension_addresses: dict[object, int] = {}
# One for each thread and library, never freed, for the program may keep the pointer.
_messages: dict[tuple[int, str], ctypes.Array[ctypes.c_char]] = {}


def _reader(row: Declarator, places: dict[str, int]) -> Reader:
    at, pointed = places[row["name"]], row["type"].removeprefix("const ").removesuffix("*")
    if "count" in row:
        count = places[row["count"]]
        if pointed == "CALvoid":
            return lambda words: memoryview((ctypes.c_ubyte * words[count]).from_address(words[at])).cast("B")
        return lambda words: [each or 0 for each in (scalar_type(pointed) * words[count]).from_address(words[at])]
    if pointed == "CALLogFunction":
        return lambda words: lambda line: _Log(words[at])(line.encode())
    if not row["type"].endswith("*"):
        return lambda words: words[at]
    if pointed == "CALchar":
        return lambda words: ctypes.string_at(words[at]).decode(errors="replace")
    if pointed == "CALvoid":
        return lambda words: ctypes.c_void_p(words[at]) if words[at] else None
    if pointed in STRUCTURES:
        kind = STRUCTURES[pointed]
        return lambda words: kind.from_address(words[at])
    return lambda words: scalar_type(pointed).from_address(words[at]).value or 0


def _write_structure(address: int, value: object) -> None:
    """Structures grew from one release to the next, so one that states its size gets no more than that."""
    assert isinstance(value, Structure)
    size = ctypes.sizeof(value)
    if hasattr(value, "struct_size"):
        value.struct_size = ctypes.c_uint32.from_address(address).value
        if value.struct_size < 8:
            raise failure("INVALID_PARAMETER", f"struct_size is {value.struct_size}", "set it to the structure's size")
        size = min(size, value.struct_size)
    ctypes.memmove(address, ctypes.addressof(value), size)


def _write_floats(address: int, value: object) -> None:
    data = np.array(value, np.float32).tobytes()
    ctypes.memmove(address, data, len(data))


def _writer(pointed: str) -> Writer:
    if pointed in STRUCTURES or pointed == "CALvoid":
        return _write_floats if pointed == "CALvoid" else _write_structure
    kind = scalar_type(pointed)

    def write(address: int, value: object) -> None:
        if isinstance(value, np.ndarray):
            value = value.ctypes.data
        kind.from_address(address).value = _extension_addresses[value] if callable(value) else value  # type: ignore[assignment]

    return write


class Marshalled:
    """One function, as C calls it."""

    def __init__(self, record: Host) -> None:
        rows = record.get("arguments", [])
        self.name, self.function = record["name"], getattr(public, record["name"])
        self.gives_text = "*" in record.get("returns", "")
        self.length = len(rows)
        places, counts = {row["name"]: at for at, row in enumerate(rows)}, {row.get("count") for row in rows}
        self.readers = [_reader(row, places) for row in rows if not row.get("out") and row["name"] not in counts]
        outs = [(places[row["name"]], row["type"].removesuffix("*")) for row in rows if row.get("out")]
        self.writers = [(at, _writer(pointed)) for at, pointed in outs]
        self.zeroed = [at for at, pointed in outs if pointed not in STRUCTURES and pointed != "CALvoid"]
        pointers = [row for row in rows if row["type"].endswith(("*", "Function"))]
        self.pointers = [(places[row["name"]], row["name"], row.get("optional", False)) for row in pointers]

    def __call__(self, words: Words) -> int:
        if self.gives_text:
            return self._text()
        try:
            for at, name, is_optional in self.pointers:
                if words[at] < LOWEST_ADDRESS and (words[at] or not is_optional):
                    raise failure("INVALID_PARAMETER", f"{name} is {'not a' if words[at] else 'a null'} pointer")
            given = self.function(*[read(words) for read in self.readers])
            if self.writers:
                values = given if len(self.writers) > 1 and isinstance(given, tuple) else (given,)
                for (at, write), value in zip(self.writers, values, strict=True):
                    write(words[at], value)
            return 0
        except Failure as fault:
            result, message = fault.result, str(fault)
        except Exception as bug:  # Whatever goes wrong here, the program carries on.
            result, message = CONSTANTS["CAL_RESULT_ERROR"], f"internal error in ilref: {bug!r}"
            print(f"ilref: {self.name}: {message}", file=sys.stderr, flush=True)
        remember(self.name, message)
        for at, write in self.writers:
            if at in self.zeroed and words[at] >= LOWEST_ADDRESS:
                write(words[at], 0)
        return result

    def _text(self) -> int:
        buffer = _messages.setdefault((threading.get_ident(), self.name), ctypes.create_string_buffer(LONGEST_MESSAGE))
        buffer.value = str(self.function()).encode(errors="replace")[: LONGEST_MESSAGE - 1]
        return ctypes.addressof(buffer)


_functions: list[Marshalled] = []
_options = json.loads(os.environ.get(OPTIONS_VARIABLE, "{}"))
_wants_summary = _options.pop("summary", False)


def _called(number: int, arguments: "ctypes._Pointer[ctypes.c_size_t]") -> int:
    if number >= 0:
        function = _functions[number]
        return function(arguments[: function.length])
    if _wants_summary:
        print(SESSION.recorder.summary(), file=sys.stderr, flush=True)
    return 0


_bridge = _Bridge(_called)


def connect(slot: int, table: int, names: str) -> None:
    """`slot` is where C keeps the bridge, and `table` has the address of each function of an extension.

    `names` gives the functions their numbers, so that a library from an earlier release still works.
    """
    _functions.extend(Marshalled(FUNCTIONS[name]) for name in names.split())
    configure(**_options)
    SESSION.prints_errors = True
    addresses = (ctypes.c_size_t * len(_functions)).from_address(table)
    _extension_addresses.update(zip((each.function for each in _functions), addresses, strict=True))
    ctypes.c_void_p.from_address(slot).value = ctypes.cast(_bridge, ctypes.c_void_p).value
