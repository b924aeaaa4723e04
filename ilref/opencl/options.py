"""Reads the options of `clBuildProgram`."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from ilref.errors import error, wrong_type

_VERSIONS = {"CL1.0": 100, "CL1.1": 110, "CL1.2": 120}
_FLAGS = ("-Werror", "-cl-single-precision-constant", "-cl-fp32-correctly-rounded-divide-sqrt")
_RELAXED = ("-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations")
# These allow a compiler something, and ask nothing of it.
_PERMISSIONS = re.compile(
    r"-w|-g|-O\d|-cl-(opt-disable|strict-aliasing|mad-enable|no-signed-zeros|finite-math-only|denorms-are-zero"
    r"|kernel-arg-info)"
)


@dataclass(frozen=True)
class Options:
    directives: tuple[str, ...] = ()  # What `-D` and `-U` stand for.
    folders: tuple[str, ...] = ()
    version: int = 110
    flags: frozenset[str] = frozenset()

    @property
    def relaxed(self) -> bool:
        return not self.flags.isdisjoint(_RELAXED)


def read_options(options: Sequence[str] | str | None) -> Options:
    try:
        given = shlex.split(options) if isinstance(options, str) else options or ()
    except ValueError as fault:
        raise error("c-option", f"cannot read the options: {str(fault).lower()}") from None
    if not isinstance(given, Sequence) or not all(isinstance(word, str) for word in given):
        raise wrong_type("options", 'a list of strings, such as ["-D", "N=4"]', options)
    directives, folders, flags, version = [], [], set(), Options.version
    words = iter(given)
    for word in words:
        if word[:2] in ("-D", "-U", "-I"):
            value = word[2:].strip() or next(words, "")
            if not value or re.search(r"[\r\n\0]", value):
                raise error("c-option", f"{word[:2]} needs a value, on one line")
            name, equals, body = value.partition("=")
            if word[1] == "I":
                folders.append(value)
            else:
                directives.append(f"#undef {name}" if word[1] == "U" else f"#define {name} {body if equals else 1}")
        elif word.startswith("-cl-std=") and word[8:].upper() in _VERSIONS:
            version = _VERSIONS[word[8:].upper()]
        elif word in _FLAGS + _RELAXED:
            flags.add(word)
        elif not _PERMISSIONS.fullmatch(word):
            hint = f"there are -D, -U, -I, -cl-std={'|'.join(_VERSIONS)}, and the other options of OpenCL 1.1"
            raise error("c-option", f"there is no option {word!r:.60}", suggestion=hint)
    return Options(tuple(directives), tuple(folders), version, frozenset(flags))
