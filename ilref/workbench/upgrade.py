"""Brings a link or a draft from 0.1.0 up to date, by writing out what it left unsaid."""

import ast
import re
from contextlib import suppress

import numpy as np

from ilref.errors import Error
from ilref.examples import arguments_in
from ilref.sim.samples import DOMAIN
from ilref.sim.values import format_value, parse_value
from ilref.workbench.defaults import SIZES
from ilref.workbench.protocol import Reply
from ilref.workbench.state import Setup
from ilref.workbench.trial import kernel_of

_BINDING = re.compile(r"g|p|gds|(cb|i|o|uav|R|counter)\d+")
_RUN_COMMENT = re.compile(r"^\ufeff?[ \t]*;[ \t]*run:.*", re.MULTILINE | re.IGNORECASE)
_ASSIGNMENT = re.compile(r"(?<=[\s:])(\w+)=(.*?\S)(?=\s+\w+=|\s*$)")


def upgraded(setup: Setup) -> Reply:
    """A list now takes its type from the kernel, and a domain its size from an input. They did not then."""
    source = _RUN_COMMENT.sub(lambda line: _ASSIGNMENT.sub(_typed_assignment, line[0]), setup.source)
    arguments = {name: _typed(name, text) for name, text in setup.arguments.items()}
    with suppress(Error):
        given = arguments.keys() | arguments_in(source).keys()
        if given and given.isdisjoint(SIZES):
            kernel = kernel_of(source, setup.choice)
            if kernel.ir.interface.stage == "ps":
                arguments = {"domain": DOMAIN} | arguments
            elif kernel.description and any(map(_BINDING.fullmatch, given)):
                arguments = {"groups": "1"} | arguments  # Or it would now be launched by its OpenCL arguments.
    return {"source": source, "arguments": arguments}


def _typed_assignment(match: re.Match[str]) -> str:
    return f"{match[1]}={_typed(match[1], match[2])}"


def _typed(name: str, text: str) -> str:
    """Numbers in square brackets were floats. The others were integers, unless there was a float among them."""
    with suppress(Error, SyntaxError, ValueError, TypeError, OverflowError):
        if isinstance(ast.parse(text.strip(), mode="eval").body, ast.List | ast.Call):
            return f"f32:{text.strip()}"
        value = parse_value(text)
        if isinstance(value, dict) and _BINDING.fullmatch(name):
            arrays = {"data": _array(value["data"])} if "data" in value else {}
            levels = {"levels": list(map(_array, value["levels"]))} if "levels" in value else {}
            return format_value(value | arrays | levels)
        if _BINDING.fullmatch(name):
            return format_value(_array(value))
    return text


def _array(value: object) -> np.ndarray:
    if isinstance(value, np.ndarray):
        return value
    array = np.array(value, ndmin=1)
    return array.astype(np.float32 if array.dtype.kind == "f" else np.int32)
