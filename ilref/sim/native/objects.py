"""Keeps compiled kernels on disk, so that a later process need not compile them again."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path

from ilref.sim.native.apart import made_apart
from ilref.spec.store import cache_folder, keep

MOST_FILES, MOST_BYTES = 1000, 1 << 27
_WEIGHED_EVERY = 16  # Files.
LONG_COMPILE = 0.4  # Seconds, past which Ctrl-C must be heard.


def expected_seconds(text: str) -> float:
    """What LLVM may take over this IR."""
    return 0.0043 + 0.39e-6 * len(text)


def _is_on() -> bool:
    return os.environ.get("ILREF_CACHE") != "0"


def _place(description: str) -> tuple[bytes, Path]:
    key = sha256(description.encode()).digest()
    return key, Path(cache_folder(), "kernels", key.hex())


def is_kept(description: str) -> bool:
    return _is_on() and os.path.exists(_place(description)[1])


def machine_code(description: str, build: Callable[[], bytes]) -> bytes:
    """`description` has all that the code depends on. A file starts with a digest of that and of its code."""
    if expected_seconds(description) > LONG_COMPILE:
        build = partial(made_apart, build)
    if not _is_on():
        return build()
    key, path = _place(description)
    with suppress(OSError):
        found = path.read_bytes()
        if found[: len(key)] == sha256(key + found[len(key) :]).digest():
            os.utime(path)
            return found[len(key) :]
    code = build()
    keep(str(path), sha256(key + code).digest() + code)
    with suppress(OSError):  # Another process may be trimming too.
        _trim(path.parent)
    return code


def _trim(folder: Path) -> None:
    """Those used longest ago go first. Looking at every file is slow, so it is done seldom, and leaves some room."""
    if (files := len(os.listdir(folder))) <= MOST_FILES and files % _WEIGHED_EVERY:
        return
    total, most_files = 0, MOST_FILES - MOST_FILES // 10 if files > MOST_FILES else MOST_FILES
    for count, entry in enumerate(sorted(os.scandir(folder), key=lambda entry: -entry.stat().st_mtime_ns), 1):
        total += entry.stat().st_size
        if count > most_files or total > MOST_BYTES:
            os.unlink(entry)
