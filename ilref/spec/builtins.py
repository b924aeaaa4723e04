"""From the names of OpenCL C's built-in functions to their entries, and the table that those show.

A lookup runs through this module, so it avoids `re`.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ilref.spec.shapes import Builtin, FunctionRow

_TYPES = ("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double")


def names_in(record: Builtin) -> list[str]:
    return [call.partition("(")[0] for row in record["functions"] for call in row["calls"] if "(" in call]


def listed_name(name: str) -> str:
    """The name that an entry lists for all of its variants: `vload4` for `vload8`, `atomic_or` for `atom_or`."""
    first, _, rest = name.partition("_")
    if first in ("convert", "as") and rest.partition("_")[0].rstrip("0123456789") in _TYPES:
        return f"{first}_int"
    if name.startswith(("vload", "vstore")):
        return name.partition("_rt")[0].rstrip("0123456789n") + "4"
    return f"atomic_{rest}" if first == "atom" else name


def calls_in(line: str) -> list[str]:
    """The names that stand before an opening bracket."""
    pieces = ("".join(c if c.isalnum() or c == "_" else " " for c in piece.rstrip()) for piece in line.split("(")[:-1])
    return [piece.rpartition(" ")[2] for piece in pieces]


def error_of(row: FunctionRow) -> str:
    return {None: "", 0: "exact", 0.5: "correctly rounded"}.get(row.get("ulps"), f"within {row.get('ulps')} ulp")
