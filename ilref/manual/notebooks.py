"""Runs each tutorial as Sphinx reads it. MyST-NB could, but has no setting to keep the kernels off TCP."""

import os
import tempfile
from pathlib import Path

import nbformat
import zmq
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError
from sphinx.application import Sphinx
from sphinx.util import logging
from traitlets.config import Config

logger = logging.getLogger(__name__)
CELL_SECONDS = 300


def run_notebook(app: Sphinx, docname: str, source: list[str]) -> None:
    path = Path(app.env.doc2path(docname))
    if path.suffix != ".ipynb":
        return
    notebook = nbformat.reads(source[0], as_version=4)  # type: ignore[no-untyped-call]
    with tempfile.TemporaryDirectory(prefix="ilref-") as folder:
        client = NotebookClient(notebook, timeout=CELL_SECONDS, record_timing=False, config=_on_socket_files(folder))
        try:
            client.execute(cwd=str(path.parent))
        except (CellExecutionError, CellTimeoutError) as fault:
            logger.warning("the notebook failed: %s", fault, location=docname)
    source[0] = nbformat.writes(notebook)  # type: ignore[no-untyped-call]


def _on_socket_files(folder: str) -> Config:
    """Where the system allows it."""
    stem = os.path.join(folder, "kernel")
    is_possible = zmq.has("ipc") and len(os.fsencode(f"{stem}-99")) <= zmq.IPC_PATH_MAX_LEN
    return Config({"KernelManager": {"transport": "ipc", "ip": stem}} if is_possible else {})
