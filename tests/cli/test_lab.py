import pytest
from jupyterlab.labapp import LabApp

from ilref.spec.prose import DATA

TUTORIALS = {path.name: path.read_bytes() for path in DATA.glob("notebooks/*.ipynb")}
FIRST, SECOND = sorted(TUTORIALS)[:2]


@pytest.fixture
def launches(monkeypatch):
    started = []
    monkeypatch.setattr(LabApp, "launch_instance", started.append)
    return started


def test_it_copies_the_tutorials_and_opens_jupyterlab_there(ilref, tmp_path, launches):
    assert ilref("lab").status == 0
    folder = tmp_path / "ilref-tutorials"
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == TUTORIALS
    assert f"--ServerApp.root_dir={folder.resolve()}" in launches[0]


def test_options_after_two_dashes_go_to_jupyterlab(ilref, launches):
    assert ilref("lab", "mine", "--", "--no-browser", "--port=8900").status == 0
    assert launches[0][-2:] == ["--no-browser", "--port=8900"]


def test_a_changed_notebook_is_kept_and_a_deleted_one_comes_back(ilref, tmp_path, launches):
    ilref("lab", "a/b", "--copy-only")
    folder = tmp_path / "a" / "b"
    (folder / FIRST).write_text("my work")
    (folder / SECOND).unlink()
    finished = ilref("lab", "a/b", "--copy-only")
    assert [line for line in finished.out.splitlines() if line.startswith("Kept")] == [f"Kept your {FIRST}"]
    assert (folder / FIRST).read_text() == "my work"
    assert (folder / SECOND).read_bytes() == TUTORIALS[SECOND]
    assert not launches


def test_it_does_not_write_through_a_link(ilref, tmp_path):
    (tmp_path / FIRST).symlink_to(tmp_path / "elsewhere")
    assert ilref("lab", ".", "--copy-only").status == 0
    assert not (tmp_path / "elsewhere").exists()


def test_a_file_is_not_a_folder(ilref, launches):
    finished = ilref("lab", "square.il")
    assert finished.status == 1
    assert "square.il is a file" in finished.err
    assert not launches
