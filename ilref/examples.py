"""Runs the examples of records, and holds them to their expected results."""

from __future__ import annotations

import io
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ilref.errors import Diagnostic, Error, error
from ilref.kernel import Kernel, assemble, check, compile
from ilref.loading import load
from ilref.sim.launch import Result
from ilref.sim.values import format_value, parse_value, parse_values
from ilref.spec.shapes import ExampleRow


class Outcome(NamedTuple):
    kernel: Kernel | None  # None if the example does not run.
    result: Result | None
    diagnostics: list[Diagnostic]
    observed: dict[str, np.ndarray]  # What the run gave for each key of `expect`, in the expected type and shape.


def run_example(
    example: ExampleRow, level: str = "il", engine: str | None = None, optimize: bool = True, target: str | None = None
) -> Outcome:
    """Raises unless the example does what it says: its results, its warnings, or the error that it `fails` with."""
    source, target = example["source"], target or example.get("target")
    kernel: Kernel | None = None
    result = None
    try:
        if example.get("language") == "opencl":
            kernel = load(source, target=target, optimize=optimize)
        elif example.get("language") == "isa":
            kernel = assemble(source, target)
        elif "run" in example:
            kernel = compile(source, target, optimize)
        if kernel and "run" in example:
            result = kernel.run(**{"level": level, "engine": engine} | parse_values(example["run"]))
            found = result.warnings
        else:
            found = kernel.warnings if kernel else check(source, target)
    except Error as fault:
        found = fault.diagnostics
    errors = [diagnostic for diagnostic in found if diagnostic.severity == "error"]
    if errors and "fails" not in example:
        raise Error(*errors)
    codes = {diagnostic.code for diagnostic in errors or found}
    wanted = {example["fails"]} if "fails" in example else set(example.get("warns", ()))
    if not (wanted <= codes if errors else wanted == codes):
        listed = "".join(f"\n{diagnostic}" for diagnostic in found)
        raise error("wrong-example", f"expected the diagnostics {sorted(wanted)}, and got {sorted(codes)}{listed}")
    observed = {
        name: _matching(name, result or {}, parse_value(expected), example.get("tolerance", 0))
        for name, expected in example.get("expect", {}).items()
    }
    return Outcome(kernel, result, found, observed)


def run_python_example(example: ExampleRow) -> None:
    """Raises unless it prints what it says."""
    printed = io.StringIO()
    exec(example["source"], {"print": partial(print, file=printed)})
    if printed.getvalue() != example["prints"]:
        raise error("wrong-example", f"it prints {printed.getvalue()!r}, not {example['prints']!r}")


def picked(result: Mapping[str, np.ndarray], name: str, dtype: DTypeLike | None = None) -> np.ndarray:
    """A result such as `g` or `o0.xy`, with its bits taken as `dtype` if one is given."""
    buffer, _, lanes = name.partition(".")
    if buffer not in result or lanes.strip("xyzw"):
        raise error("bad-binding", f"there is no result {name!r}", suggestion=f"the results are {', '.join(result)}")
    array = np.ascontiguousarray(result[buffer])
    size = array.nbytes
    try:
        if lanes:
            words = array if array.itemsize == 4 else array.view(np.uint32)
            elements = words if words.shape[-1] == 4 else words.reshape(-1, 4)
            array = elements.take(["xyzw".index(lane) for lane in lanes], axis=-1)
        if dtype is None:
            return array
        rows_divide = array.shape[-1] * array.itemsize % np.dtype(dtype).itemsize == 0
        return (array if rows_divide else array.reshape(-1)).view(dtype)
    except ValueError:
        parts = "lanes" if dtype is None else np.dtype(dtype).name
        raise error("bad-binding", f"{name} does not divide into {parts}: it has {size} bytes") from None


def _matching(name: str, result: Mapping[str, np.ndarray], expected: np.ndarray, tolerance: float) -> np.ndarray:
    actual = picked(result, name, expected.dtype)
    if actual.size == expected.size:
        actual = actual.reshape(expected.shape)
        bits = f"u{expected.itemsize}"
        same = (actual.view(bits) == expected.view(bits)) | (np.isnan(actual) & np.isnan(expected))
        if tolerance:
            with np.errstate(all="ignore"):
                wide = expected.astype(np.float64)
                same |= np.isfinite(wide) & (abs(actual - wide) <= tolerance * np.maximum(1, abs(wide)))
        if same.all():
            return actual
    raise error("wrong-example", f"{name} is {format_value(actual):.600}, not {format_value(expected):.600}")


def runnable_text(example: ExampleRow) -> str:
    """The source, with its launch and bindings in comments that `ilref run` reads."""
    comments = (f"run: {name}={format_value(value)}" for name, value in example.get("run", {}).items())
    return "".join(f"{comment_mark(example)} {comment}\n" for comment in comments) + example["source"]


def comment_mark(example: ExampleRow) -> str:
    return "//" if example.get("language") == "opencl" else ";"


def arguments_in(source: str, folder: Path | None = None) -> dict[str, object]:
    """What its `; run:` or `// run:` comments give. Any files that they name are in `folder`."""
    lines = re.findall(
        r"^\ufeff?[ \t]*(?:;|//)[ \t]*run:(.*)", "\n".join(source.splitlines()), re.MULTILINE | re.IGNORECASE
    )
    arguments: dict[str, object] = {}
    for line in lines:
        _, *parts = re.split(r"(?:^|\s)(\w+)=", line)  # Names and values by turns.
        arguments |= {name: parse_value(text, folder) for name, text in zip(parts[::2], parts[1::2], strict=True)}
    return arguments
