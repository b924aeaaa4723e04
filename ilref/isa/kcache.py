"""Which row of which constant buffer a selector names, given what its clause has locked."""

from ilref.isa.model import KCACHE, Cf, Code
from ilref.isa.opcodes import EARLY_FAMILIES


def kcache_window(code: Code, n: int, kcache_set: int) -> Cf:
    """The instruction whose fields lock a kcache set for clause `n`."""
    extended = n > 0 and code.cf[n - 1].op == "ALU_EXTENDED"
    return code.cf[n - 1] if kcache_set >= 2 and extended else code.cf[n]


def kcache_place(sel: int, family: str) -> tuple[int, int] | None:
    """The kcache set and the row in it that a selector names, if it names one."""
    for kcache_set, first in enumerate(KCACHE[: 2 if family in EARLY_FAMILIES else 4]):
        if first <= sel < first + 32:
            return kcache_set, sel - first
    return None
