"""Which comparison says the opposite of which. A relation is the end of an opcode's name: `GT_INT` in `SETGT_INT`."""

from typing import NamedTuple


class Opposite(NamedTuple):
    relation: str
    swapped: bool


# Not a > b is b >= a for integers only: NaN fails both.
_PAIRS = (
    *((f"E{kind}", f"NE{kind}", False) for kind in ("", "_DX10", "_INT")),
    *((f"GT{kind}", f"GE{kind}", True) for kind in ("_INT", "_UINT")),
)
OPPOSITES = {a: Opposite(b, swapped) for a, b, swapped in _PAIRS}
OPPOSITES |= {b: Opposite(a, swapped) for a, b, swapped in _PAIRS}
