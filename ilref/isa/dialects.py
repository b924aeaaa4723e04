"""Who wrote a listing, which decides what its numbers mean and, unless it says so, which chip it is for."""

import re

from ilref.errors import error
from ilref.isa.scanner import plain_lines, without_comment

DIALECTS = ("amd", "decaf", "homebrew")
DEFAULT_TARGET, WII_U_TARGET = "cypress", "latte"

_FLAGS = re.IGNORECASE | re.MULTILINE
# The homebrew assembler fills the header of its container from comments such as `; $MODE = "UniformRegister"`.
HOMEBREW_HEADER = re.compile(r"^[ \t]*+;[ \t]*+\$[\w.\[\]]++[ \t]*+=", re.MULTILINE)
_STATED_TARGET = re.compile(r"^[ \t]*+;[ \t]*+\.target[ \t]+(\w+)", _FLAGS)
_STATED_DIALECT = re.compile(r"^[ \t]*+;[ \t]*+\.dialect[ \t]+(\w+)", _FLAGS)
_AMD_MARKS = re.compile(r"^[ \t]*+(?:;[PVC]S;|;[ \t]*+-++[ \t]*+Disassembly|SQ_PGM_RESOURCES)", _FLAGS)
_DECAF_MARKS = re.compile(
    r"\b(?:FETCH|SEMANTIC)[ \t]++[RS_]|\bOMOD_[DM][24]|\bKCACHE[01](?:\[|\(cb\d++,)|\bPIXEL\d++,|:[ \t]++WRITE\("
    r"|\bUNK_FORMAT|^Disassembly:"
    # Its layout: opcodes padded to 15 columns, and an empty line after an export that spells out all four lanes.
    r"|\b[xyzwt]: (?=[\w*/ ]{12} {4}[R_])\S++ ++[R_]|^ *+\d++ {4,}+(?=[\w ]{12} {4}[R_])\S++ ++[R_]"
    r"|^\d\d EXP\w*+: \w++, R\d++\.xyzw.*+\n\n(?:\d\d |\n?END_OF_PROGRAM)",
    re.MULTILINE,
)
_CONSTANT_FILE = re.compile(r"^[^;\n]*,[ \t|-]*+C\d++[.\[]", _FLAGS)


def dialect_of(listing: str, given: str | None = None) -> str | None:
    """The dialect that is given, or else that the text states or shows. None if nothing does."""
    text = "\n".join(plain_lines(listing))
    if given is None and (stated := _STATED_DIALECT.search(text)):
        given = stated[1]
    if given is not None:
        if str(given).lower() not in DIALECTS:
            advice = f"the dialects are {', '.join(DIALECTS)}"
            raise error("listing-dialect", f"there is no dialect {given!r}", suggestion=advice)
        return given.lower()
    is_disassembly = _AMD_MARKS.search(text)
    # ilref's own listing of a .gsh file has the header too, and ends with its target.
    if HOMEBREW_HEADER.search(text) and not (is_disassembly and _STATED_TARGET.search(text)):
        return "homebrew"
    if is_disassembly:
        return "amd"
    return "decaf" if _DECAF_MARKS.search(without_comment(text)) else None


def dialect_of_file(name: str, listing: str) -> str | None:
    """A .vsh or .psh file is the homebrew assembler's, unless it says otherwise or is AMD's disassembly."""
    text = "\n".join(plain_lines(listing))
    is_homebrew = name.lower().endswith((".vsh", ".psh")) and not _STATED_DIALECT.search(text)
    return "homebrew" if is_homebrew and dialect_of(text) != "amd" else None


def target_of(listing: str, dialect: str | None = None) -> str | None:
    """The chip that a listing names, or the Wii U's if its dialect or its constant file points there."""
    text = "\n".join(plain_lines(listing))
    if stated := _STATED_TARGET.search(text):
        return stated[1].lower()
    if dialect_of(text, dialect) in ("homebrew", "decaf") or _CONSTANT_FILE.search(text):
        return WII_U_TARGET
    return None
