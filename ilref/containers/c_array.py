"""Machine code or a .gsh file as an array in C source."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ilref.errors import error

_COMMENT = re.compile(r"//[^\n]*+|/\*.*?(?:\*/|\Z)", re.DOTALL)
_ARRAY = re.compile(r"\b(\w++)\s*+\[[^\[\]]{0,80}\](?:[^=;{}\[\]]{0,120}+)=\s*+\{([\s\w,]*+)\}")
_NUMBER = re.compile(r"(0x[0-9a-f]{1,8}|0[0-7]{0,11}|[1-9]\d{0,9})[ul]{0,3}", re.IGNORECASE)
_BYTES_ON_A_LINE = 12


class Array(NamedTuple):
    name: str
    values: list[int]

    def readings(self) -> list[bytes]:
        """Its bytes. Words are in the order of the Wii U's CPU, or else of a PC's."""
        if max(self.values) < 256:
            return [bytes(self.values)]
        return [b"".join(value.to_bytes(4, order) for value in self.values) for order in ("big", "little")]


def arrays(source: str) -> Iterator[Array]:
    """Every array of bytes or 32-bit words that is written out as plain numbers."""
    for name, body in _ARRAY.findall(_COMMENT.sub(" ", source)):
        numbers = [_NUMBER.fullmatch(word.strip()) for word in body.strip().removesuffix(",").split(",")]
        values = [int(match[1], 8 if re.match(r"0\d", match[1]) else 0) for match in numbers if match]
        if len(values) == len(numbers) and max(values) < 1 << 32:
            yield Array(name, values)


def c_source(name: str, data: bytes) -> str:
    """With the names that `xxd -i` would give."""
    identifier = re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)
    if not identifier:
        raise error("bad-argument", "an array needs a name")
    rows = (data[start : start + _BYTES_ON_A_LINE] for start in range(0, len(data), _BYTES_ON_A_LINE))
    body = ",\n".join("  " + ", ".join(f"{byte:#04x}" for byte in row) for row in rows)
    return f"unsigned char {identifier}[] = {{\n{body}\n}};\nunsigned int {identifier}_len = {len(data)};\n"
