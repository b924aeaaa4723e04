"""Builds the manual with Jupyter Book, from a checkout or from an installed wheel."""

import shutil
import tempfile
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import ilref
from ilref.errors import error
from ilref.manual.publish import publish, refuse_clashes
from ilref.manual.pyodide import add_pyodide
from ilref.spec import store
from ilref.spec.prose import DATA, prose_files


def build(folder: Path, only: Sequence[str] = (), keep_going: bool = False, with_pyodide: bool = True) -> None:
    """Writes the site into `folder`. `only` cuts it down to the front page and the pages that match a pattern.

    A wrong example or a broken reference is an error, and nothing is written unless `keep_going` asks for it.
    """
    refuse_clashes(folder, {"index.html": ""})
    with tempfile.TemporaryDirectory(prefix="ilref-") as name:
        work = Path(name)
        _stage(work, only)
        is_sound = _run_jupyter_book(work, only)
        if is_sound or keep_going:
            if with_pyodide:
                add_pyodide(work / "html")
            publish(work / "html", folder)
    if not is_sound:
        raise error("build-failed", "the manual has the faults listed above")


def cached_site() -> Path:
    """The whole site, which is built again only when the package or the book has changed."""
    folder = Path(store.cache_folder(), "site")
    sources = [Path(ilref.__file__).parent, *(DATA / name for name in ("book", "notebooks", "conf"))]
    stamp = str([store.fingerprint(str(source)) for source in sources if source.is_dir()])
    stamp_file = folder / ".ilref-stamp"
    if not stamp_file.exists() or stamp_file.read_text(encoding="utf-8") != stamp:
        shutil.rmtree(folder, ignore_errors=True)
        build(folder, with_pyodide=False)
        stamp_file.write_text(stamp, encoding="utf-8")
    return folder


def is_wanted(page: str, only: Sequence[str]) -> bool:
    """A pattern may match a page's whole name, as `guide/*` does, or its last part, as `mul` does."""
    return not only or any(fnmatchcase(name, pattern) for pattern in only for name in (page, page.rpartition("/")[2]))


def _stage(work: Path, only: Sequence[str]) -> None:
    shutil.copytree(DATA / "conf", work / "conf")
    for source, target in ((DATA / "book", work / "src"), (DATA / "notebooks", work / "src" / "notebooks")):
        if source.is_dir():
            shutil.copytree(source, target, ignore=shutil.ignore_patterns(".*", "_build"))
    for page, path in prose_files().items():
        if page != "index" and not is_wanted(page, only):
            (work / "src" / f"{page}{path.suffix}").unlink()


def _run_jupyter_book(work: Path, only: Sequence[str]) -> bool:
    from jupyter_book.sphinx import build_sphinx
    from sphinx.util.console import nocolor

    nocolor()
    settings = {"external_toc_path": str(work / "conf" / "_toc.yml"), "ilref_only": list(only)}
    status = build_sphinx(
        work / "src",
        work / "html",
        noconfig=True,
        path_config=work / "conf" / "_config.yml",
        confoverrides=settings | {"latex_individualpages": False},  # Jupyter Book insists on this key.
        quiet=True,
        warningiserror=True,
        keep_going=True,
    )
    if isinstance(status, KeyboardInterrupt):
        raise status
    return bool(status == 0)
