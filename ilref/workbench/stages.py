"""Tells a shader's stage from its text alone, so that one that is half typed keeps its partner."""

import re

_FLAGS = re.IGNORECASE | re.MULTILINE
_STAGES = {
    "vs": re.compile(r"^[ \t]*+(?:il_vs|;VS;|[^;\n]*\bPOS\d)", _FLAGS),
    "ps": re.compile(r"^[ \t]*+(?:il_ps|;PS;|[^;\n]*\bPIX(?:EL)?\d)", _FLAGS),
}
_ATTRIBUTES = re.compile(r"^[ \t]*+(?:il_vs|;[ \t]*+(?:\$ATTRIB_VARS|attribute [^=\n]*+=))", _FLAGS)


def stage_in(source: str) -> str:
    return next((stage for stage, sign in _STAGES.items() if sign.search(source)), "")


def has_attributes(source: str) -> bool:
    return bool(_ATTRIBUTES.search(source))
