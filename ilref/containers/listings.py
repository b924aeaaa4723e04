"""Several listings in one text, each under its name, as `ilref disasm` prints them."""

import re
from collections.abc import Iterable

from ilref.containers.packed import Packed
from ilref.isa.dialects import target_of
from ilref.isa.scanner import plain_lines

_TITLE = re.compile(r"; (\w{1,200})\s*")
_BANNER = re.compile(r";[PVC]S; -+ Disassembly")


def joined(named: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"; {' '.join(name.split())}\n{text}" if name else text for name, text in named)


def programs(text: str) -> list[Packed]:
    """Each keeps its line numbers."""
    lines = plain_lines(text)
    starts = {
        n: title[1]
        for n, line in enumerate(lines[:-1])
        if _BANNER.match(lines[n + 1]) and (title := _TITLE.fullmatch(line))
    }
    if len(starts) < 2:
        return [Packed(next(iter(starts.values()), ""), target_of(text), source=text)]
    ends = [*list(starts)[1:], len(lines)]
    parts = ["\n".join(lines[start:end]) for start, end in zip(starts, ends, strict=True)]
    return [Packed(starts[n], target_of(part), source="\n" * n + part) for n, part in zip(starts, parts, strict=True)]
