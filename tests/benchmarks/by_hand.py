"""Builds the hand-written C that lies beside the benchmarks."""

import ctypes
import subprocess
import tempfile
from pathlib import Path


def built(name, *options):
    with tempfile.TemporaryDirectory() as scratch:
        source, library = Path(__file__).with_name(f"{name}.c"), f"{scratch}/{name}.so"
        subprocess.run(["cc", "-O3", *options, "-shared", "-fPIC", source, "-o", library], check=True)
        return ctypes.CDLL(library)
