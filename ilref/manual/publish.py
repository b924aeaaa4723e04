"""Copies a built site into a user's folder, where it changes only the files that it put there itself."""

import hashlib
import json
from pathlib import Path

from ilref.errors import error
from ilref.saving import replacing

MANIFEST = ".ilref-files.json"


def publish(site: Path, folder: Path) -> None:
    new = {path.relative_to(site).as_posix(): _digest(path) for path in sorted(site.rglob("*")) if path.is_file()}
    old = refuse_clashes(folder, new)
    for name, digest in old.items():
        if name not in new and _is_ours(folder, name, digest):
            (folder / name).unlink()
    for name in new:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(folder / name) as file:
            file.write((site / name).read_bytes())
    with replacing(folder / MANIFEST) as file:
        file.write(json.dumps(new, indent=0).encode())


def refuse_clashes(folder: Path, new: dict[str, str]) -> dict[str, str]:
    """Raises if writing these files would replace another's. Returns the digests of those last written here."""
    if folder.exists() and not folder.is_dir():
        raise error("would-overwrite", f"{folder} is a file, not a folder")
    old = _manifest(folder)
    for name, digest in new.items():
        path = folder / name
        taken = path.exists() and not _is_ours(folder, name, old.get(name, ""), digest)
        if taken or not _stays_inside(folder, name):
            raise error(
                "would-overwrite",
                f"{path} is in the way: ilref did not write it, or it has been changed since",
                suggestion="move it, or build into another folder",
            )
    return old


def _manifest(folder: Path) -> dict[str, str]:
    path = folder / MANIFEST
    try:
        return dict(json.loads(path.read_text(encoding="utf-8")).items()) if path.exists() else {}
    except (ValueError, AttributeError):
        raise error("would-overwrite", f"{path} is not a list of files that ilref wrote") from None


def _stays_inside(folder: Path, name: str) -> bool:
    """False if a link or a `..` would lead elsewhere."""
    return (folder / name).resolve() == folder.resolve() / name and not Path(name).is_absolute()


def _is_ours(folder: Path, name: str, *digests: str) -> bool:
    return _stays_inside(folder, name) and (folder / name).is_file() and _digest(folder / name) in digests


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
