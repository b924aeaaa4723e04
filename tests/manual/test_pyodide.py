import hashlib
import json

import pytest

from ilref.manual import pyodide


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def download(fetch):
    return pyodide.Download("part.tgz", hashlib.sha256(b"right").hexdigest(), fetch, "get part")


def unreachable(_folder):
    raise OSError("no route")


def test_a_download_is_kept_and_not_fetched_again():
    first = pyodide.obtain(download(lambda folder: (folder / "part.tgz").write_bytes(b"right")))
    assert first.read_bytes() == b"right"
    assert pyodide.obtain(download(unreachable)) == first


def test_a_download_with_another_hash_is_not_used(tmp_path, capsys):
    assert pyodide.obtain(download(lambda folder: (folder / "part.tgz").write_bytes(b"wrong"))) is None
    assert "expected hash" in capsys.readouterr().err
    assert not list(tmp_path.rglob("part.tgz"))


def test_without_pyodide_the_site_is_finished_and_the_cure_is_named(tmp_path, monkeypatch, capsys):
    for name in ("PYODIDE", "NUMPY"):
        monkeypatch.setattr(pyodide, name, download(unreachable))
    pyodide.add_pyodide(tmp_path)
    assert json.loads((tmp_path / "_static" / "engine.json").read_text()) == {"kind": "none"}
    said = capsys.readouterr().err
    assert all(
        words in said for words in ("part.tgz could not be had: no route", "`get part`", str(tmp_path / "cache"))
    )
