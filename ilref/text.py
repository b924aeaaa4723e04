"""Turns a user's file into text."""

import re
from json import detect_encoding

# A byte order mark of UTF-16 or UTF-32, or four ASCII characters in UTF-16. No binary that ilref reads starts so.
_WIDE = re.compile(rb"\xff\xfe|(\0\0)?\xfe\xff|([\t-~]\0){4}|(\0[\t-~]){4}")
_STRAY = re.compile("[\ud800-\udc7f\udd00-\udfff]")  # Halves of pairs, which stand for no character and no byte.


def is_text(data: str | bytes) -> bool:
    """Tokens, machine code and their containers all have a zero among their first eight bytes."""
    return isinstance(data, str) or b"\0" not in bytes(data[:8]) or bool(_WIDE.match(data))


def decoded(data: str | bytes, keep_bytes: bool = False) -> str:
    """UTF-8 or UTF-16 as text. What is neither is replaced, or with `keep_bytes` stays as `encoded` can restore it."""
    if isinstance(data, str):
        return data
    encoding = detect_encoding(bytes(data[:4])) if is_text(data) else "utf-8"
    return str(data, encoding, "surrogateescape" if keep_bytes and encoding.startswith("utf-8") else "replace")


def encoded(text: str) -> bytes:
    return _STRAY.sub("?", text).encode("utf-8", "surrogateescape")
