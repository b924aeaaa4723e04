"""What the index and the scorer agree on: the form of the index, and how a text is cut into words."""

import re
from typing import TypedDict

# One word of a compound name: `tex2DLayered` has three.
PIECE = r"[123][Dd](?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+"


class Index(TypedDict):
    documents: list[list[str]]  # Name, kind, summary, address, and a record id or the title of the section's page.
    forms: dict[str, str]  # A word's term.
    terms: dict[str, list[int]]  # For a term or a pair of terms, `[document, weight, ...]`.
    stop: list[str]
    asking: list[str]
    operators: dict[str, str]
    definitions: dict[str, int]
    explained: dict[str, int]  # A pattern of names that have no entries, and the section about them.
    names: dict[str, dict[str, str]]
    kinds: dict[str, str]


def identifiers(text: str) -> list[str]:
    return [word.strip("_") for word in re.findall(r"[a-z0-9_]+", text.lower()) if word.strip("_")]


def parts(identifier: str) -> list[str]:
    return [part for part in identifier.split("_") if part]
