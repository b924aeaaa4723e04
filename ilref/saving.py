"""Writes a user's file whole or not at all."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(name: str | Path) -> Iterator[BinaryIO]:
    """A draft beside the file, which takes its place if the block ends well. A link goes on pointing at it."""
    if os.path.exists(name) and not os.path.isfile(name):  # A pipe or a device has nothing to lose.
        with open(name, "wb") as stream:
            yield stream
        return
    path = Path(os.path.realpath(name))
    draft = path.with_name(f".ilref-{os.urandom(6).hex()}")
    try:
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
        draft.replace(path)
    except OSError as failure:
        if failure.filename in (None, str(draft)):
            failure.filename = str(name)
        raise
    finally:
        draft.unlink(missing_ok=True)
