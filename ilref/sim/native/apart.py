"""Lets Ctrl-C through during a long compile, by making it in a process that can be ended.

A thread would not do: LLVM cannot be stopped, holds a lock that freeing any kernel needs, and crashes if Python exits.
"""

from __future__ import annotations

import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_CHILD = """import pickle, sys
sys.path[:] = pickle.load(sys.stdin.buffer)
sys.stdout.buffer.write(pickle.dumps(pickle.load(sys.stdin.buffer)()))"""


def made_apart(make: Callable[[], bytes]) -> bytes:
    """`make` must be fit to pickle. Where no second Python can be had, this one calls it."""
    # In a program that embeds Python, the executable may be that program.
    if Path(sys.executable or "").name.lower().startswith("python"):
        with suppress(OSError, subprocess.CalledProcessError, pickle.UnpicklingError):
            request = pickle.dumps(sys.path) + pickle.dumps(make)
            child = subprocess.run([sys.executable, "-Pc", _CHILD], input=request, capture_output=True, check=True)
            return bytes(pickle.loads(child.stdout))
    return make()
