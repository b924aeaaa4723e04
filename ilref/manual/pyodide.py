"""Gives a static site what it needs to run kernels in the browser: Pyodide, NumPy and this package.

The first two are downloaded once, from the indexes that npm and pip are set to use, and must match the hashes here.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
import zipfile
from collections.abc import Callable
from importlib.metadata import files
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import ilref
from ilref.spec import names, store
from ilref.spec.prose import DATA
from ilref.workbench import browser, limits

PYODIDE_VERSION, NUMPY_VERSION = "314.0.8", "2.6.0"
PLATFORM, PYTHON_VERSION = "pyemscripten_2026_0_wasm32", "3.14"
RUNTIME_FILES = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip", "pyodide-lock.json")
NOT_FOR_BROWSERS = ("cli", "manual", "sim/native")
COMMAND_SECONDS = 120
PIP_DOWNLOAD = (
    *("download", "--quiet", "--no-deps", "--only-binary=:all:", "--retries", "1", "--timeout", "20"),
    *("--platform", PLATFORM, "--python-version", PYTHON_VERSION, f"numpy=={NUMPY_VERSION}"),
)


class Download(NamedTuple):
    file: str
    sha256: str
    fetch: Callable[[Path], None]  # Puts the file in this folder.
    by_hand: str


def _from_npm(folder: Path) -> None:
    """With npm if it is there. Its registry serves plain files, so knowing the address is enough."""
    if npm := shutil.which("npm"):
        _run(folder, npm, "pack", "--silent", "--fetch-retries=0", f"pyodide@{PYODIDE_VERSION}")
        return
    npmrc = Path.home() / ".npmrc"
    listed = re.findall(r"^\s*registry\s*=\s*(\S+)", npmrc.read_text("utf-8"), re.M) if npmrc.is_file() else []
    registry = os.environ.get("npm_config_registry") or os.environ.get("NPM_CONFIG_REGISTRY") or "".join(listed[-1:])  # noqa: SIM112
    if not registry:
        raise OSError("there is no npm here, and NPM_CONFIG_REGISTRY names no registry")
    with urllib.request.urlopen(f"{registry.rstrip('/')}/pyodide/-/{PYODIDE.file}", timeout=20) as response:
        (folder / PYODIDE.file).write_bytes(response.read())


def _from_pip(folder: Path) -> None:
    _run(folder, sys.executable, "-m", "pip", *PIP_DOWNLOAD)


def _run(folder: Path, *command: str) -> None:
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=COMMAND_SECONDS)
    if run.returncode:
        raise OSError(run.stderr.strip().rpartition("\n")[2] or f"{Path(command[0]).name} failed")


PYODIDE = Download(
    f"pyodide-{PYODIDE_VERSION}.tgz",
    "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb",
    _from_npm,
    f"npm pack pyodide@{PYODIDE_VERSION}",
)
NUMPY = Download(
    f"numpy-{NUMPY_VERSION}-cp314-cp314-{PLATFORM}.whl",
    "25d2d483a1f15de63ea4a840f2ba0995bcf6e752a51394d67d3460632022a7fc",
    _from_pip,
    f"pip download --no-deps --only-binary=:all: --platform {PLATFORM} --python-version {PYTHON_VERSION} "
    f"numpy=={NUMPY_VERSION}",
)


def add_pyodide(site: Path) -> None:
    """If a download fails the site is left able to read and search, and a message says how to complete it."""
    runtime, wheel = obtain(PYODIDE), obtain(NUMPY)
    (site / "_static").mkdir(parents=True, exist_ok=True)
    if runtime is None or wheel is None:
        (site / "_static" / "engine.json").write_text(json.dumps({"kind": "none"}), "utf-8")
        return
    folder = site / "_static" / "pyodide"
    folder.mkdir()
    with tarfile.open(runtime) as archive:
        for name in RUNTIME_FILES:
            member = archive.extractfile(f"package/{name}")
            assert member is not None
            (folder / name).write_bytes(member.read())
    _pack(wheel, folder / "packages.zip")
    _pack_parser(folder / "pycparser.zip")
    _precompile(folder)
    engine = {"kind": "pyodide", "seconds": limits.SECONDS}
    (site / "_static" / "engine.json").write_text(json.dumps(engine), "utf-8")


def obtain(download: Download) -> Path | None:
    path = Path(store.cache_folder()).parent / "downloads" / download.file
    try:
        if not _matches(path, download):
            print(f"Downloading {download.file}", file=sys.stderr, flush=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                download.fetch(Path(folder))
                if not _matches(Path(folder, download.file), download):
                    raise OSError("what came does not have the expected hash")
                os.replace(Path(folder, download.file), path)
    except (OSError, ValueError, subprocess.TimeoutExpired) as fault:
        print(
            f"This site will not run kernels in the browser, because {download.file} could not be had: {fault}\n"
            f"To add it, get the file with `{download.by_hand}`, put it in {path.parent}, and build again.\n"
            "`ilref serve` runs kernels without it.",
            file=sys.stderr,
        )
        return None
    return path


def _precompile(folder: Path) -> None:
    print("Compiling Python for the browser", file=sys.stderr, flush=True)
    try:
        _run(folder, shutil.which("node") or "node", str(DATA / "conf" / "precompile.mjs"))
    except (OSError, subprocess.TimeoutExpired):
        print("That needs a recent Node.js. Without it the site works, but its first run is slower.", file=sys.stderr)


def _matches(path: Path, download: Download) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == download.sha256


def _pack(wheel: Path, path: Path) -> None:
    """One archive to unpack into site-packages."""
    names.tables()
    store.ids()
    elftools = find_spec("elftools")
    assert elftools is not None and elftools.origin is not None
    package = Path(ilref.__file__).parent
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, zipfile.ZipFile(wheel) as numpy:
        for name in numpy.namelist():
            if not re.search(r"/tests/|/f2py/|/include/|\.(pyi|a|pxd)$|/$", name):
                archive.writestr(name, numpy.read(name))
        for folder in (package, Path(elftools.origin).parent):
            for file in sorted(file for suffix in ("py", "cl", "h") for file in folder.rglob(f"*.{suffix}")):
                if not any(file.is_relative_to(package / part) for part in NOT_FOR_BROWSERS):
                    archive.write(file, file.relative_to(folder.parent))
        archive.writestr(f"ilref/workbench/{browser.RECORDS.name}", store.snapshot())


def _pack_parser(path: Path) -> None:
    """pycparser as it is installed here, for it is pure Python, with its licence."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files("pycparser") or ():
            if file.suffix == ".py" or file.name == "LICENSE":
                archive.writestr(file.as_posix(), file.read_binary())
