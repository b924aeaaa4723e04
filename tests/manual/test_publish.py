import json

import pytest

from ilref import Error
from ilref.manual.publish import MANIFEST, publish


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site" / "pages").mkdir(parents=True)
    for name in ("index.html", "pages/a.html", "pages/b.html"):
        (tmp_path / "site" / name).write_text(name)
    return tmp_path / "site"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def test_a_rebuild_updates_and_removes_only_its_own_files(site, folder):
    publish(site, folder)
    (folder / "pages" / "mine.txt").write_text("mine")
    (folder / "pages" / "b.html").write_text("edited")
    (site / "index.html").write_text("new")
    for page in (site / "pages").iterdir():
        page.unlink()
    publish(site, folder)
    assert (folder / "index.html").read_text() == "new"
    assert sorted(path.name for path in (folder / "pages").iterdir()) == ["b.html", "mine.txt"]


@pytest.mark.parametrize("was_published", [False, True])
def test_a_users_file_stops_everything(site, folder, was_published):
    if was_published:
        publish(site, folder)
    (folder / "index.html").write_text("mine")
    (site / "new.html").touch()
    with pytest.raises(Error, match="in the way"):
        publish(site, folder)
    assert (folder / "index.html").read_text() == "mine"
    assert not (folder / "new.html").exists()


def test_nothing_is_written_through_a_link(site, folder, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (folder / "pages").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(Error, match="in the way"):
        publish(site, folder)
    assert not list((tmp_path / "elsewhere").iterdir())


def test_the_list_of_files_cannot_reach_outside(site, folder):
    publish(site, folder)
    digest = json.loads((folder / MANIFEST).read_text())["index.html"]
    (folder / MANIFEST).write_text(json.dumps({"../site/index.html": digest, str(site / "index.html"): digest}))
    publish(site, folder)
    assert (site / "index.html").exists()
