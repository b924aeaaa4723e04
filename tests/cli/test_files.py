"""Files are read as people save them, and none is lost or damaged."""

import io
import os
import resource
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement

TWO = "il_ps_2_0\n; café\ndcl_output_generic o0\ndcl_output_generic o1\ndcl_literal l0, 1.0, 2.0, 0, 0\n"
TWO += "mov o0, l0.x\nmov o1, l0.y\nend\n"
ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def two_outputs(ilref):
    Path("k.il").write_text(TWO, encoding="utf-8")


def process(*words, **options):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run([sys.executable, "-m", "ilref", *words], capture_output=True, env=environment, **options)


@pytest.mark.parametrize("second", ["r.npy", "./r.npy", "link.npy", "R.NPY"])
def test_two_results_cannot_go_to_one_file(ilref, second):
    Path("link.npy").symlink_to("r.npy")
    done = ilref("run", "k.il", "domain=1,1", "--save", "o0=r.npy", "--save", f"o1={second}", "--force")
    assert (done.status, "two results" in done.err, Path("r.npy").exists()) == (1, True, False)


def test_a_dash_saves_to_standard_output():
    Path("-").write_text("mine")
    done = process("run", "k.il", "domain=1,1", "--save", "o1=-")
    assert np.load(io.BytesIO(done.stdout)).tolist() == [[[2, 2, 2, 2]]]
    assert Path("-").read_text() == "mine"


@pytest.mark.parametrize(
    "words",
    [
        ("run", "k.il", "domain=64,64", "--save", "o0.x=other", "--save", "o1=old"),
        ("spec", "-o", "old"),
    ],
)
def test_a_failed_write_leaves_every_old_file_whole(ilref, words):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    for name in ("old", "other"):
        Path(name).write_text("mine")
    before = sorted(os.listdir())
    done = process(*words, "--force", preexec_fn=small_disk)
    assert (done.returncode, done.stderr) == (1, b"ilref: old: File too large\n")
    assert (Path("old").read_text(), Path("other").read_text(), sorted(os.listdir())) == ("mine", "mine", before)


def test_a_replaced_file_keeps_its_permissions_and_its_links(ilref):
    Path("old").touch(0o600)
    Path("link").symlink_to("old")
    assert ilref("fmt", "k.il", "-o", "link", "--force").status == 0
    assert Path("link").is_symlink()
    assert (Path("old").read_text(encoding="utf-8"), Path("old").stat().st_mode & 0o777) == (TWO, 0o600)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-8-sig"])
@pytest.mark.parametrize("is_listing", [False, True])
def test_wide_text_gives_the_same_results(ilref, encoding, is_listing):
    text = "; run: domain=2,1\n" + (ilref("compile", "k.il").out if is_listing else TWO)
    for command in ("run", "check", "explain", "asm" if is_listing else "fmt"):
        plain = ilref(command, "-", stdin=text.encode())
        assert plain.status == 0
        assert ilref(command, "-", stdin=text.replace("\n", "\r\n").encode(encoding)) == plain


@pytest.mark.parametrize(("comment", "encoding"), [("café", "latin-1"), ("日本語", "shift_jis"), ("a\xa0b", "utf-8")])
def test_fmt_keeps_the_bytes_of_a_comment(ilref, comment, encoding):
    source = TWO.replace("café", comment).encode(encoding)
    assert ilref("fmt", "-", stdin=source).data == source
    assert ilref("fmt", "-", "--check", stdin=source).status == 0
    tokens = ilref("fmt", "-", "--tokens", stdin=source).data
    assert f"; {comment}\n".encode(encoding) in ilref("fmt", "-", stdin=tokens).data


@pytest.mark.parametrize("stream", [0, 1, 2])
def test_a_closed_stream_is_no_internal_error(stream):
    done = process("check", "-", stdin=subprocess.DEVNULL, preexec_fn=lambda: os.close(stream))
    assert done.returncode == 1
    assert b"Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("system", "machine", "has_wheel"),
    [("darwin", "x86_64", False), ("darwin", "arm64", True), ("linux", "x86_64", True), ("linux", "armv7l", False)],
)
def test_llvmlite_is_asked_for_only_where_it_has_a_wheel(system, machine, has_wheel):
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (llvmlite,) = (Requirement(line) for line in listed if line.startswith("llvmlite"))
    assert llvmlite.marker.evaluate({"sys_platform": system, "platform_machine": machine}) == has_wheel
