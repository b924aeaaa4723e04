"""The Source view: the kernel's port, with each line tied to the line that it came from."""

from ilref.errors import Error
from ilref.kernel import Kernel
from ilref.workbench.from_c import MOST_LINES
from ilref.workbench.highlight_c import c_pieces
from ilref.workbench.protocol import Panel, Row, packed
from ilref.workbench.state import PORTS, State

_SUFFIXES = {"opencl": "cl", "cuda": "cu", "ps": "frag", "vs": "vert", "cs": "comp"}


def source(kernel: Kernel, state: State) -> Panel:
    """A language that refuses the kernel gives its reason, and leaves the others to be chosen."""
    panel: Panel = {"ports": PORTS, "port": state.port, "rows": [], "note": "", "text": ""}
    try:
        port = kernel.port(state.port)
    except Error as fault:
        found = fault.diagnostics[0]
        return panel | {"note": f"{f'Line {found.line}: ' if found.line else ''}{found.message}."}
    lines = port.source.splitlines()
    coloured = zip(lines, map(packed, c_pieces(lines[:MOST_LINES])), port.origins, strict=False)
    rows: list[Row] = [{"text": text, "colours": colours, "line": line} for text, colours, line in coloured]
    note = f"Only the first {MOST_LINES:,} lines are shown. Save it to have them all." * (len(lines) > MOST_LINES)
    file = f"{port.name}.{_SUFFIXES.get(state.port) or _SUFFIXES[kernel.stage]}"
    return panel | {"rows": rows, "note": note, "text": port.source, "file": file}
