"""A launch as a file: the kernel's text, with its arguments in `; run:` comments, where every tool finds them."""

import io
import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import numpy as np

from ilref.examples import arguments_in
from ilref.kernel import Kernel
from ilref.loading import load
from ilref.sim.values import format_value, packed_value, parse_value, type_name

_OWN_RUN = re.compile(r"(;[ \t]*+)run:", re.IGNORECASE)  # Such a comment in the kernel would join the recorded ones.
LONGEST_PLAIN = 64  # Numbers.
# Beyond these, an array goes into a file of its own. A line of IL has at most 500,000 characters.
LARGEST_PACKED, LONGEST_TEXT = 16 << 20, 400_000


def replayable(source: str, arguments: Mapping[str, object], name: Path, room: int) -> dict[str, bytes] | None:
    """The files by name; None if they would take more than `room` bytes."""
    files: dict[str, bytes] = {}
    lines = [_OWN_RUN.sub(r"\1(run):", source)]
    for binding, value in arguments.items():
        array = value.get("data") if isinstance(value, Mapping) else value
        if isinstance(array, np.ndarray):
            if (text := _inline(array)) is None:
                if (room := room - array.nbytes) < 0:
                    return None
                np.save(saved := io.BytesIO(), array)
                files[f"{name.stem}-{binding}.npy"] = saved.getvalue()
                text = f"{type_name(array)}:file('{name.stem}-{binding}.npy')"
            value = {**value, "data": text} if isinstance(value, Mapping) else text
        lines.append(f"; run: {binding}={format_value(value)}\n")
    return {name.name: "".join(lines).encode(errors="replace"), **files}


def _inline(array: np.ndarray) -> str | None:
    if array.size <= LONGEST_PLAIN and parse_value(text := format_value(array)).tobytes() == array.tobytes():
        return text
    return text if array.nbytes <= LARGEST_PACKED and len(text := packed_value(array)) <= LONGEST_TEXT else None


def recorded(path: str | PathLike[str]) -> tuple[Kernel, dict[str, object]]:
    """The kernel of a launch that `--record` saved, and the arguments for its `run` or `debug`."""
    text = Path(path).read_text(encoding="utf-8", errors="replace")
    return load(text), arguments_in(text, Path(path).parent)
