"""Tells whether a file is a host program with IL inside, and gives its kernels."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ilref.containers import c_array
from ilref.containers.packed import Origin, Packed
from ilref.errors import Diagnostic, Error, error
from ilref.text import decoded

_OTHER_SYSTEMS = (b"MZ", b"!<arch>\n", b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_HOST_MACHINES = (3, 40, 62, 183)  # In ELF: x86, ARM, x86-64 and AArch64.
# A quote, perhaps of a raw string, and then a version line, with only blanks and comments between.
_QUOTED_VERSION = re.compile(
    r"""^(?![ \t\ufeff]*+;)[^\n]{0,400}?"(?:\w{0,16}\()?"""
    r"""(?>(?:\s|\\[nrt\n]|;[^"\n]{0,200}?(?:\\n|\n)){0,200})il_[a-z]s(?![a-z])""",
    re.IGNORECASE | re.MULTILINE,
)
_OPENING = re.compile(r"(?>(?:[\s\ufeff]++|;[^\r\n]*+)*)il_[a-z]s", re.IGNORECASE)
_INCLUDE = re.compile(r"^[ \t]*+#[ \t]*+include\b", re.MULTILINE)
_CAL_CALL = re.compile(r"cal(?<!\wcal)(?:Init|clCompile) *+\(")  # A pattern that starts with a word is found sooner.


def is_executable(data: bytes) -> bool:
    if data.startswith(b"\x7fELF"):
        return int.from_bytes(data[18:20], "little") in _HOST_MACHINES
    return data.startswith(_OTHER_SYSTEMS) and b"\0" in data


def is_host_source(text: str) -> bool:
    if '"' not in text or _OPENING.match(text):
        return False
    has_version = "il_" in text.lower() and _QUOTED_VERSION.search(text)
    return bool(has_version or (_CAL_CALL.search(text) and _INCLUDE.search(text)))


class Found(NamedTuple):
    programs: list[Packed]
    left_out: list[Diagnostic]  # The kernels that are only begun.


def programs(data: str | bytes, options: Sequence[str] | str | None = None, read_files: bool = False) -> list[Packed]:
    return search(data, options, read_files).programs


def search(data: str | bytes, options: Sequence[str] | str | None = None, read_files: bool = False) -> Found:
    """There is at least one. `options` are a C compiler's `-D`, `-U` and `-I`; `#include` needs `read_files`."""
    from ilref.embedded import c_source, c_strings, executables

    source = c_source.HostSource(options, read_files)
    if isinstance(data, bytes) and (is_executable(data) or data.startswith(b"\x7fELF")):
        found, fragments = executables.programs(data, source.value_of), list[Origin]()
    else:
        found, fragments = c_strings.programs(source.tokens(decoded(data)), source.value_of)
        for array in c_array.arrays(decoded(data)):
            held = executables.programs(array.readings()[-1], source.value_of)
            found += [program._replace(name=array.name) for program in held]
    advice = "`ilref cal --record DIR PROGRAM` saves the kernels that a program makes as it runs"
    message = "a kernel begins here, but the program writes the rest as it runs"
    begun = [each.placed(Diagnostic("error", "no-kernel", message, suggestion=advice)) for each in fragments]
    if found:
        return Found(_named_apart(found), begun)
    if begun:
        raise Error(begun[0])
    if source.missing:
        advice = f"it includes {', '.join(source.missing[:3])}, which could not be read; name the folder with -I"
    elif source.has_conditions:
        advice = f"if one is under an `#if`, choose it with -D; otherwise {advice}"
    raise error("no-kernel", "no IL kernel was found in this file", suggestion=advice)


def _named_apart(found: list[Packed]) -> list[Packed]:
    """Those with no name, or with another's, are numbered."""
    counts, seen = Counter(program.name for program in found), Counter[str]()
    named = []
    for program in found:
        seen[program.name] += 1
        is_unique = program.name and counts[program.name] == 1
        name = f"{program.name}_{seen[program.name]}" if program.name else f"kernel{seen[program.name]}"
        named.append(program if is_unique else program._replace(name=name))
    return named
