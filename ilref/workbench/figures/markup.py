"""HTML and SVG from Python values. Any text that is not already `Html` is escaped."""

from collections.abc import Iterable
from functools import cache
from html import escape
from pathlib import Path

import numpy as np

from ilref.errors import Diagnostic


class Html(str):
    """Markup, which a notebook shows when it is a cell's value."""

    def _repr_html_(self) -> str:
        return f'<style>{asset("lessons.css")}</style><div class="lesson">{self}</div>'

    def __repr__(self) -> str:
        return "<picture>"


@cache
def asset(name: str) -> str:
    return (Path(__file__).parent / name).read_text(encoding="utf-8")


def join(*parts: object) -> Html:
    """Lists and generators are flattened."""
    return Html("".join(map(_markup, parts)))


def _markup(part: object) -> str:
    if isinstance(part, str):
        return part if isinstance(part, Html) else escape(part)
    return join(*part) if isinstance(part, Iterable) else escape(str(part))


def tag(selector: str, *children: object, **attributes: object) -> Html:
    """`tag("td.wide", "text", data_x=1)` is `<td data-x="1" class="wide">text</td>`."""
    name, *classes = selector.split(".")
    attributes |= {"class": " ".join(classes)} if classes else {}
    pairs = "".join(f' {key.replace("_", "-")}="{escape(str(value))}"' for key, value in attributes.items())
    return Html(f"<{name}{pairs}>{join(*children)}</{name}>")


def text_of(value: object) -> str:
    """A number in few digits, a share of an array as a tuple, and anything else as it prints."""
    if isinstance(value, np.ndarray) and value.ndim:
        return f"({', '.join(map(text_of, value))})"
    return f"{value:.6g}" if isinstance(value, float | np.floating) else str(value)


def findings(diagnostics: Iterable[Diagnostic]) -> Html:
    return join(tag(f"pre.finding.{found.severity}", str(found)) for found in diagnostics)
