"""Runs the examples of records, and holds them to their expected results."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ilref.errors import Diagnostic, Error, error
from ilref.kernel import Kernel, assemble, check, compile
from ilref.sim.launch import Result
from ilref.sim.values import format_value, parse_value, parse_values
from ilref.spec.shapes import ExampleRow


class Outcome(NamedTuple):
    kernel: Kernel | None  # None if the example does not run.
    result: Result | None
    diagnostics: list[Diagnostic]
    observed: dict[str, Any]  # What the run gave for each key of `expect`, in the expected type and shape.


def run_example(
    example: ExampleRow, level: str = "il", engine: str | None = None, optimize: bool = True, target: str | None = None
) -> Outcome:
    """Raises unless the example does what it says: its results, its warnings, or the error that it `fails` with."""
    source, target = example["source"], target or example.get("target")
    kernel: Kernel | None = None
    result = None
    try:
        if example.get("language") == "isa":
            kernel = assemble(source, target)
        elif "run" in example:
            kernel = compile(source, target, optimize)
        if kernel and "run" in example:
            result = kernel.run(**{"level": level, "engine": engine} | parse_values(example["run"]))
        found = result.warnings if result is not None else kernel.warnings if kernel else check(source, target)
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


def picked(result: Mapping[str, Any], name: str, dtype: Any) -> Any:
    """A result such as `g` or `o0.xy`, with its bits taken as `dtype`, in flat order."""
    buffer, _, lanes = name.partition(".")
    if buffer not in result:
        raise error("wrong-example", f"the run has no result called {buffer}")
    array = np.ascontiguousarray(result[buffer]).reshape(-1)
    if lanes:
        array = array.view(np.uint32).reshape(-1, 4).take(["xyzw".index(lane) for lane in lanes], axis=1).reshape(-1)
    return array.view(dtype)


def _matching(name: str, result: Mapping[str, Any], expected: Any, tolerance: float) -> Any:
    actual = picked(result, name, expected.dtype)
    if actual.size == expected.size:
        actual = actual.reshape(expected.shape)
        bits = f"u{expected.itemsize}"
        same = (actual.view(bits) == expected.view(bits)) | ((actual != actual) & (expected != expected))
        if tolerance:
            with np.errstate(all="ignore"):
                wide = expected.astype(np.float64)
                same |= np.isfinite(wide) & (abs(actual - wide) <= tolerance * np.maximum(1, abs(wide)))
        if same.all():
            return actual
    raise error("wrong-example", f"{name} is {format_value(actual):.600}, not {format_value(expected):.600}")


def runnable_text(example: ExampleRow) -> str:
    """The source, with its launch and bindings in comments that `ilref run` reads."""
    comments = "".join(f"; run: {name}={format_value(value)}\n" for name, value in example.get("run", {}).items())
    return comments + example["source"]


def arguments_in(source: str) -> dict[str, Any]:
    lines = re.findall(r"^\ufeff?[ \t]*;[ \t]*run:(.*)", "\n".join(source.splitlines()), re.MULTILINE | re.IGNORECASE)
    parts = [re.split(r"(?:^|\s)(\w+)=", line)[1:] for line in lines]
    return {name: parse_value(text) for part in parts for name, text in zip(part[::2], part[1::2], strict=True)}
