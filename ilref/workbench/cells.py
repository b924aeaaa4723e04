"""What JupyterLab says of the cell that is running. conf/static/workbench/notebook.js writes a reader's edits there."""

import zlib
from collections import Counter

from IPython.core.getipython import get_ipython

from ilref.workbench.state import Json, field

_made = Counter[tuple[str, str]]()


def running_cell(source: str) -> tuple[dict[str, str], Json]:
    """Where a new workbench's edits belong, and those that the cell's metadata holds for it already."""
    shell = get_ipython()
    request = shell.get_parent() if shell and hasattr(shell, "get_parent") else {}  # A terminal's shell has none.
    metadata = request.get("metadata", {})
    if "cellId" not in metadata:
        return {}, {}
    # One cell may make several workbenches, even from one source.
    made = request["header"]["msg_id"], f"{zlib.crc32(source.encode(errors='replace')):08x}"
    _made[made] += 1
    key = f"{made[1]}-{_made[made]}"
    kept: Json = field(metadata, "ilref", {})
    return {"id": metadata["cellId"], "key": key}, field(kept, "cell" if "cell" in kept else key, {})
