"""Files that a reader opens or drops: programs become text to edit, and data becomes arrays."""

import io
import re
from tokenize import TokenError

import numpy as np

from ilref.containers.packed import Packed
from ilref.errors import Error, error
from ilref.isa.dialects import dialect_of_file
from ilref.loading import form_of, programs, text_of
from ilref.text import decoded
from ilref.workbench.protocol import Program, Reply, to_base64
from ilref.workbench.stages import stage_in
from ilref.workbench.state import Json, binary, field

_NAMING_A_CHIP = re.compile(r"name that target.*")


def opened(request: Json) -> Reply:
    """The request's `target` is only for a file that names no chip of its own."""
    found: list[Program] = []
    faults = []
    name, target = field(request, "name", ""), field(request, "target", "") or None
    data = binary(request, "data")
    # OpenCL C opens whole, even with mistakes: the workbench offers its kernels.
    for program in [Packed("", None, source=decoded(data))] if form_of(data) == "opencl" else programs(data):
        try:
            found.append(_editable(program, program.target or target, name))
            if program.machine_code and not (program.target or target):
                faults += program.code().warnings
        except Error as fault:
            faults += fault.diagnostics
    for each in faults:  # The chip is chosen in a menu here, and counts only at the time of opening.
        each.suggestion = _NAMING_A_CHIP.sub("choose that chip, and open the file again", each.suggestion)
    return {"programs": found, "diagnostics": [fault.as_dict() for fault in faults]}


def _editable(program: Packed, target: str | None, file_name: str) -> Program:
    source = text_of(program, target, il=program.is_gcn and bool(program.il_tokens))
    return {
        "name": program.name,
        "source": source,
        "stage": stage_in(source),
        "il": to_base64(program.il_tokens if program.machine_code else b""),
        "tables": {name: to_base64(table) for name, table in program.tables},
        "dialect": dialect_of_file(file_name, program.source) or "",
    }


def array_in(name: str, file: Json) -> np.ndarray:
    """A `.npy` file, or the RGBA bytes of a picture of some `width` as floats from 0 to 1."""
    data = binary(file, "data")
    try:
        if width := field(file, "width", 0):
            return np.frombuffer(data, np.uint8).reshape(-1, width, 4) / np.float32(255)
        return np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    except (ValueError, EOFError, OverflowError, SyntaxError, TokenError) as fault:
        raise error("bad-binding", f"{name[:40]}: this is not a .npy file of numbers: {fault}") from None
