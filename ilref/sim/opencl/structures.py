"""Holds what is given for a structure to the layout that ilref's compiler noted for it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ilref.errors import Error
from ilref.sim.bindings import Array, converted
from ilref.sim.lists import Listed
from ilref.sim.opencl.comments import Layout
from ilref.sim.opencl.values import bad


def from_list(name: str, value: object, layout: Layout) -> Array:
    """Records, from their numbers in the order of the members."""
    listed, runs = Listed(name, value), layout.runs
    each = sum(run.length for run in runs)
    if listed.numbers.size % each:
        raise _misfit(name, layout, f"has {listed.numbers.size} numbers, and each structure takes {each}")
    numbers, has_point = np.array(value, object).reshape(-1, each), listed.has_point.reshape(-1, each)
    formats = [(run.type, (run.length,) * (run.length > 1)) for run in runs]
    names, offsets = [f"f{k}" for k in range(len(runs))], [run.offset for run in runs]
    dtype = np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": layout.size})
    records, first = np.zeros(len(numbers), dtype), 0
    for field, run in zip(names, runs, strict=True):
        columns, is_float = slice(first, first := first + run.length), run.type.startswith("float")
        if not is_float and has_point[:, columns].any():
            raise _misfit(name, layout, f"has {run.type} at byte {run.offset}, which takes no number with a point")
        part = Listed(name, numbers[:, columns].tolist())
        values = converted(name, part.numbers if is_float else part.whole_numbers(), run.type)
        records[field] = values.reshape(records[field].shape)
    return records


def require_fit(name: str, array: Array, layout: Layout) -> None:
    """Arrays of narrow numbers are the structures' bits, and always fit."""
    dtype = array.dtype
    if not dtype.names:
        if dtype.kind in "iuf" and dtype.itemsize == 8 and not any(run.type.endswith("64") for run in layout.runs):
            raise _misfit(name, layout, f"is an array of {dtype}, but the structure has no 64-bit member")
        return
    if dtype.itemsize != layout.size and (array.size > 1 or dtype.itemsize > layout.size):
        raise _misfit(name, layout, f"has records of {dtype.itemsize} bytes, but the structure has {layout.size}")
    given = {offset + k: (offset, kind) for offset, kind in _numbers(dtype, 0) for k in range(kind.itemsize)}
    for run in layout.runs:
        wanted = np.dtype(run.type)
        for place in range(run.offset, run.offset + run.length * wanted.itemsize, wanted.itemsize):
            offset, kind = given.get(place, (place, wanted))
            if (offset, kind.itemsize, kind.kind == "f") != (place, wanted.itemsize, wanted.kind == "f"):
                raise _misfit(name, layout, f"has {kind} at byte {offset}, but the structure has {wanted} at {place}")


def _numbers(dtype: np.dtype, offset: int) -> Iterator[tuple[int, np.dtype]]:
    """Where each number of a record lies."""
    if dtype.shape:
        for start in range(offset, offset + dtype.itemsize, dtype.base.itemsize or 1):
            yield from _numbers(dtype.base, start)
    elif dtype.fields:
        for field in dtype.fields.values():
            yield from _numbers(field[0], offset + field[1])
    elif dtype.kind in "biuf":
        yield offset, dtype


def _misfit(name: str, layout: Layout, complaint: str) -> Error:
    members = ", ".join(f"{run.length} of {run.type} at byte {run.offset}" for run in layout.runs[:8])
    cure = "`np.dtype(fields, align=True)` pads scalars as C does, and `view(np.uint8)` binds any bytes"
    return bad(name, complaint, f"its {layout.size} bytes hold {members}{', ...' * (len(layout.runs) > 8)}; {cure}")
