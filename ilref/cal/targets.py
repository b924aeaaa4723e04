"""Between `CALtarget` and ilref's chips."""

from ilref.cal.calls import failure
from ilref.spec import store
from ilref.spec.chips import chip

_ROWS = [row for row in store.records("host")["CALtarget"]["constants"] if "chip" in row]


def chip_of(target: int) -> str:
    for row in _ROWS:
        if row["value"] == target:
            return row["chip"]
    raise failure("INVALID_PARAMETER", f"there is no target {target!r}")


def target_of(name: str) -> int:
    """The target that is named after a chip, or else the first of its family."""
    wanted = chip(name)
    own = [row for row in _ROWS if wanted.name.endswith(row["name"].removeprefix("CAL_TARGET_").lower())]
    related = [row for row in _ROWS if chip(row["chip"]).family == wanted.family]
    return (own or related or _ROWS[-1:])[0]["value"]
