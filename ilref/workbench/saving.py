"""The files that a reader can take away."""

import csv
import io

import numpy as np

from ilref.errors import Error, error
from ilref.workbench.formats import number_text, viewed
from ilref.workbench.protocol import Reply, to_base64
from ilref.workbench.state import Json, State, field, one_of
from ilref.workbench.trial import Trial

MOST_BYTES = 64 << 20
MOST_CSV_NUMBERS = 1 << 22


def saved(request: Json, state: State, trial: Trial) -> Reply:
    """The IL, the listing, the machine code, or the whole of the `result` that is named, read in the state's format."""
    form = one_of(request, "form", ("isa", "il", "bin", "npy", "csv", "png"))
    if trial.kernel is not None and form == "il":
        return {"data": to_base64("".join(f"{line}\n" for line in trial.kernel.source_lines).encode())}
    if trial.kernel is not None and form in ("isa", "bin"):
        return {"data": to_base64(trial.kernel.binary if form == "bin" else trial.kernel.isa.encode())}
    if trial.result is None or (name := field(request, "result", "")) not in trial.result:
        raise Error(*trial.diagnostics, *error("bad-request", "there is no such result to save").diagnostics)
    array = viewed(trial.result[name], state.format)
    if array.nbytes > MOST_BYTES or (form == "csv" and array.size > MOST_CSV_NUMBERS):
        raise error("too-large", f"{name} is too large to save from here", suggestion="use `ilref run --save`")
    if form == "png":
        return {"picture": trial.picture(array, largest=array.size)}
    return {"data": to_base64(_npy(array) if form == "npy" else _csv(array, state.format == "hex"))}


def _npy(array: np.ndarray) -> bytes:
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def _csv(array: np.ndarray, is_hex: bool) -> bytes:
    """A row is the last axis, or of a flat array one number."""
    file = io.StringIO()
    rows = array.reshape(-1, array.shape[-1] if array.ndim > 1 else 1)
    csv.writer(file).writerows([number_text(value, is_hex) for value in row] for row in rows)
    return file.getvalue().encode()
