"""Tells a shader's stage from its text alone, so that one that is half typed keeps its partner."""

import re

_FLAGS = re.IGNORECASE | re.MULTILINE
_STAGES = {
    "vs": re.compile(r"^[ \t]*+(?:il_vs|;VS;|[^;\n]*\bPOS\d)", _FLAGS),
    "ps": re.compile(r"^[ \t]*+(?:il_ps|;PS;|[^;\n]*\bPIX(?:EL)?\d)", _FLAGS),
}
_ATTRIBUTES = re.compile(r"^[ \t]*+;[ \t]*+(?:\$ATTRIB_VARS|attribute [^=\n]*+=)", _FLAGS)
_VERTEX_IL = re.compile(r"^[ \t]*+il_vs", _FLAGS)


def stage_in(source: str) -> str:
    return next((stage for stage, sign in _STAGES.items() if sign.search(source)), "")


def takes_vertices(source: str, has_domain: bool) -> bool:
    """With a domain, and no names for its attributes, a vertex shader is a kernel like any other."""
    return bool(_ATTRIBUTES.search(source) or (not has_domain and _VERTEX_IL.search(source)))
