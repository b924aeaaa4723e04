"""What every call shares: its result code, the error strings, and the check that CAL is initialised."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from ilref.cal.abi import CONSTANTS, name_of
from ilref.errors import Diagnostic, Error

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

CALLS: dict[str, Callable[..., object]] = {}
# A device does one thing at a time, and a kernel already uses every core.
LOCK = threading.RLock()
initialised = threading.Event()
# By thread, and by whether it is the compiler's. A C thread has no lasting Python state, so this is no `local`.
_messages: dict[tuple[int, bool], str] = {}


class Failure(Error):
    """A call that C would answer with a code other than `CAL_RESULT_OK`. `result` is that code."""

    def __init__(self, result: int, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.result = result

    def __str__(self) -> str:
        return f"{name_of('CALresult', self.result)}: {super().__str__()}"


def failure(result: str, message: str, suggestion: str = "") -> Failure:
    """`result` is the end of a code's name, such as `BAD_HANDLE`."""
    return Failure(CONSTANTS[f"CAL_RESULT_{result}"], Diagnostic("error", "cal-call", message, suggestion=suggestion))


def remember(function: str, message: str) -> None:
    _messages[threading.get_ident(), function.startswith("calcl")] = f"{function}: {message}"


def call(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Makes a function one of CAL's. The compiler's functions and `calInit` work before CAL is initialised."""
    name = function.__name__
    needs_init = not name.startswith(("calcl", "calInit", "calGetVersion", "calImage"))

    @wraps(function)
    def checked(*arguments: Arguments.args, **named: Arguments.kwargs) -> Returned:
        try:
            with LOCK:
                if needs_init and not initialised.is_set():
                    raise failure("NOT_INITIALIZED", "CAL is not initialised", "call calInit first")
                return function(*arguments, **named)
        except Error as fault:
            failed = fault if isinstance(fault, Failure) else Failure(CONSTANTS["CAL_RESULT_ERROR"], *fault.diagnostics)
            remember(name, str(failed))
            raise failed from None

    CALLS[name] = checked
    return checked


def calGetErrorString() -> str:
    return _messages.get((threading.get_ident(), False), "No error")


def calclGetErrorString() -> str:
    return _messages.get((threading.get_ident(), True), "No error")
