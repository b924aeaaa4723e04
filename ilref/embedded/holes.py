"""The `%d` and the like that a program fills in as it runs. A kernel's first is the macro HOLE1, and so on."""

import re
from collections.abc import Callable, Sequence

from ilref.containers.packed import Origin
from ilref.errors import Diagnostic

Values = Callable[[str], str | None]  # What a macro is defined as.
_CONVERSION = re.compile(r"%%|%[-+#0]{0,4}\d{0,2}(?:\.\d{1,2})?(?:hh?|ll?|z)?[diuxXfFeEgGsc]")


class Holes:
    def __init__(self, value_of: Values) -> None:
        self._value_of, self._count = value_of, 0
        self.faults: list[Diagnostic] = []

    def filled(self, line: str, origin: Origin, expressions: Sequence[str] = ()) -> str:
        """`expressions` are what the line's holes stand for, if C++ wrote them there. A comment's holes do no harm."""
        code, semicolon, comment = line.partition(";")
        standing_for = iter(expressions)

        def fill(found: re.Match[str]) -> str:
            return "%" if found[0] == "%%" else self._value(found[0], next(standing_for, found[0]), origin)

        return _CONVERSION.sub(fill, code) + semicolon + comment

    def _value(self, conversion: str, what: str, origin: Origin) -> str:
        self._count += 1
        macro = f"HOLE{self._count}"
        message = f"`{what:.60}` is left for the program to fill in; this is {macro}"
        if (value := self._value_of(macro)) is not None:
            try:
                return _printed(conversion, value)
            except (ValueError, OverflowError):
                message = f"{macro} is {value!r:.60}, which `{conversion}` cannot print"
        advice = f"give it a value with -D {macro}=VALUE, or catch the finished kernel with `ilref cal --record`"
        self.faults.append(origin.placed(Diagnostic("error", "template-hole", message, suggestion=advice)))
        return conversion


def _printed(conversion: str, value: str) -> str:
    conversion = re.sub("[hlz]", "", conversion)
    if conversion[-1] in "sc":
        return value.strip("\"'")
    if conversion[-1] in "fFeEgG":
        return conversion % float(value.rstrip("fF"))
    number = int(value.rstrip("uUlL"), 0)
    return conversion % (number if conversion[-1] in "di" else number & 0xFFFFFFFF)
