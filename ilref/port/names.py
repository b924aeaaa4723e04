"""Identifiers and comments. Whatever the input calls a thing, it comes out as one legal word, or stays a comment."""

from __future__ import annotations

import re
from collections import Counter

from ilref.port.languages import Language

# Types, and the families of built-in functions and macros that a port may use.
_BUILT_IN = re.compile(
    r"(u?(char|short|int|long|longlong)|float|double|half|bool|[biudhf]?vec|[iu]64vec|d?mat(\dx)?)\d+|u?int64_t"
    r"|(as|convert|make)_u?(char|short|int|long|float|double)\w*|get_(global|local|group|num|work|image)_\w+"
    r"|(read|write)_image(f|i|ui)|(atomic|CLK|CL|cl|M|FLT|DBL|INT|UINT|GL|gl)_\w+|atomic[A-Z]\w*|cuda[A-Z]\w*"
    r"|v(load|store)\d*|image\dd\w*_t|[iu]?(sampler|image|tex)(\dD|Cube|Buffer)(Array|Rect|MS|Shadow|Layered)*"
    r"|\w+Bits(To\w+)|(un)?pack\w+2x32"
    r"|(sqrt|floor|ceil|trunc|fma|exp2?|log2?|a?(sin|cos|tan)|rint|fabs|rsqrt|fmin|fmax)f|MAXFLOAT|HUGE_VALF?"
)


def comment(text: str) -> str:
    """One line of plain ASCII that cannot end its comment or, by a backslash or trigraph, swallow the next line."""
    return re.sub(r"[^ -~]|\\|\?\?|\*/", "_", text).rstrip()


class Names:
    def __init__(self, language: Language, outer: Names | None = None) -> None:
        self.language, self.outer = language, outer
        self.taken: set[str] = set()
        self._counts = Counter[str]()

    def __contains__(self, name: str) -> bool:
        return name in self.taken or (self.outer is not None and name in self.outer)

    def new(self, wish: str) -> str:
        stem = re.sub(r"[^A-Za-z0-9]+", "_", wish).strip("_")[:60]
        if stem[:1].isdigit() or (_BUILT_IN.fullmatch(stem) and not stem.startswith("_")):
            stem = f"the_{stem}" if not re.search("Bits", stem) else stem.lower()
        elif stem in self.language.reserved:
            stem += "_"
        name = stem
        while not name or name in self:
            self._counts[stem] += 1
            name = f"{stem.rstrip('_')}_{self._counts[stem] + 1}" if stem else f"t{self._counts[stem]}"
        self.taken.add(name)
        return name
