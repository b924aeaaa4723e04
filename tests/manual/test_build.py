"""Small builds. The browser tests build the whole manual."""

import io
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace

import ilref
from ilref.spec.prose import DATA


def documented_rst():
    """The reStructuredText that the book offers to other projects."""
    return "\n".join(re.findall(r"```rst\n(.*?)```", (DATA / "book/tools/sphinx.md").read_text(), re.DOTALL))


def build_elsewhere(folder, text):
    (folder / "conf.py").write_text('extensions = ["ilref.manual"]\nilref_manual_url = "../manual"\n')
    (folder / "index.rst").write_text(f"Title\n=====\n\n{text}")
    warnings = io.StringIO()
    with docutils_namespace():
        Sphinx(folder, folder, folder / "out", folder / "trees", "html", status=None, warning=warnings).build()
    return (folder / "out" / "index.html").read_text(), warnings.getvalue()


def test_another_project_gets_links_summaries_and_results(tmp_path):
    block = ".. code-block:: r600\n\n" + textwrap.indent("0 x: CNDE R0.x, R0.x, R0.y, R0.z", "   ")
    page, warnings = build_elsewhere(tmp_path, f"{documented_rst()}\n{block}\n")
    assert not warnings
    for name in ("instruction/mad", "register/vWinCoord", "instruction/add", "isa/CNDE"):
        assert f'href="../manual/reference/{name}.html" title="' in page
    assert "<td>2</td><td>4</td>" in page


@pytest.mark.parametrize(("old", "new", "message"), [("[2, 4]", "[2, 5]", "is wrong"), ("`mad`", "`madd`", "no entry")])
def test_another_project_is_warned_of_mistakes(tmp_path, old, new, message):
    assert message in build_elsewhere(tmp_path, documented_rst().replace(old, new))[1]


def test_a_wrong_example_in_a_record_fails_the_build(tmp_path):
    """The copy is laid out as a wheel is, with the book inside the package."""
    package = tmp_path / "ilref"
    shutil.copytree(Path(ilref.__file__).parent, package)
    for name in ("book", "conf"):
        shutil.copytree(DATA / name, package / "_data" / name, dirs_exist_ok=True)
    record = package / "spec/records/instructions/arithmetic/mul.toml"
    record.write_text(record.read_text().replace("[6, -0.5, 0, inf]", "[7, -0.5, 0, inf]"))

    command = [sys.executable, "-m", "ilref", "book", "site", "--only", "mul", "add"]
    run = subprocess.run(command, cwd=tmp_path, env={"XDG_CACHE_HOME": str(tmp_path)}, capture_output=True, text=True)
    assert run.returncode == 1
    assert re.findall(r"an example of (\S+) is wrong", run.stderr) == ["instruction/mul"]
    assert not (tmp_path / "site").exists()


def test_a_cell_that_holds_a_listing_links_to_the_isa(tmp_path):
    cell = "%%il clash domain=1,1\n00 ALU:\n  0  x: MOV R0.x, R1.x\n01 EXP_DONE: PIX0, R0\nEND_OF_PROGRAM"
    page, _ = build_elsewhere(tmp_path, f".. code-block:: text\n\n{textwrap.indent(cell, '   ')}\n")
    assert set(re.findall(r'href="\.\./manual/reference/(\w+)/', page)) == {"isa", "field"}
