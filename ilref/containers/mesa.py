"""The hex dumps of Mesa's r600 driver. Each line gives a word's index and the words there; the rest is ignored."""

import re
from collections.abc import Iterator

from ilref.containers.packed import Packed
from ilref.errors import error
from ilref.isa.fitting import CANDIDATES, best_fit
from ilref.spec.chips import chips

_WORDS = re.compile(r"[ \t]*+(\d{4,6})((?:[ \t]{1,3}+[0-9a-f]{8}(?!\w)){1,4})", re.IGNORECASE)
_START = re.compile(r"^[ \t]*+0000[ \t]{1,3}+[0-9a-f]{8}(?:[ \t]++[0-9a-f]{8})?[ \t]++[a-z]", re.I | re.MULTILINE)
# The driver says `shader 3 -- E`, and its optimiser `===== SHADER #3 ===== PS/CYPRESS/EVERGREEN =====`.
_BANNER = re.compile(r"\s*+(?:shader \d++ -- (\w)|=+ SHADER #\d++[^/]{0,80}/(\w++)/(\w++))")
_FAMILIES = {"6": "rv670", "7": "rv770", "E": "cypress", "C": "cayman"}
_FAMILIES |= {"R600": "rv670", "R700": "rv770", "EVERGREEN": "cypress", "CAYMAN": "cayman"}


def is_dump(text: str) -> bool:
    return bool(_START.search(text))


def programs(text: str) -> Iterator[Packed]:
    dumps = list(_dumps(text))
    for n, (target, words, line) in enumerate(dumps):
        # A fetch's fourth word, and the word after an odd literal, are not printed.
        length = max(words) + 1
        length += -length % 2
        if length > 4 * len(words) + 64:
            raise error("bad-container", f"most of this dump's {length:,} words are missing", line)
        data = b"".join(words.get(at, 0).to_bytes(4, "little") for at in range(length))
        yield Packed(f"shader{n}" * (len(dumps) > 1), target or (best_fit(data) or (0, CANDIDATES[0]))[1], data)


def _dumps(text: str) -> Iterator[tuple[str | None, dict[int, int], int]]:
    """The chip, the words by index, and the first line of each program."""
    words: dict[int, int] = {}
    announced = target = None
    first = 0
    for number, line in enumerate(text.splitlines(), 1):
        if banner := _BANNER.match(line):
            named = (banner[2] or "").lower()
            announced = named if named in chips() else _FAMILIES.get(banner[1] or banner[3])
        elif match := _WORDS.match(line):
            if int(match[1]) == 0:
                yield from [(target, words, first)] * bool(words)
                words, target, first = {}, announced, number
            if first:
                words.update(enumerate((int(word, 16) for word in match[2].split()), int(match[1])))
    yield from [(target, words, first)] * bool(words)
