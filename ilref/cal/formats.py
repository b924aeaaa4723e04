"""Each `CALformat` as an array type, and as the format that `Kernel.run` binds it with."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ilref.cal.calls import failure
from ilref.spec import host


class Format(NamedTuple):
    name: str
    dtype: np.dtype[np.generic]
    lanes: int  # Numbers of that type in an element.
    binding: str

    @property
    def size(self) -> int:
        return self.dtype.itemsize * self.lanes


@cache
def format_of(number: int) -> Format:
    for record in host.formats():
        for row in record["constants"]:
            if row["value"] == number:
                return Format(row["name"], np.dtype(record["dtype"]), row["lanes"], record["binding"])
    raise failure("INVALID_PARAMETER", f"there is no format {number!r}")
