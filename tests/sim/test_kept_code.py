"""Compiled kernels on disk."""

import os
import signal
import sys
from contextlib import suppress
from functools import partial

import numpy as np
import pytest

import ilref
from ilref.sim.native import host, objects
from tests.kernels import compute


@pytest.fixture
def compiles(monkeypatch, tmp_path):
    """The texts that LLVM is given, once the code that kernels have in common is at hand."""
    made, prepared = [], host._prepared
    times(2)
    monkeypatch.delenv("ILREF_CACHE")
    monkeypatch.setattr(objects, "cache_folder", lambda: str(tmp_path))
    monkeypatch.setattr(host, "_prepared", lambda text, cpu: made.append(text) or prepared(text, cpu))
    return made


def times(factor):
    kernel = ilref.compile(compute(1, f"dcl_literal l0, {factor}, 0, 0, 0", "imul g[0], g[0], l0.x"))
    return kernel.run(groups=1, g=np.full((1, 4), 7, np.int32), engine="native")["g"][0, 0]


def test_a_kernel_is_compiled_once(compiles):
    assert [times(3), times(5), times(3)] == [21, 35, 21]
    assert len(compiles) == 2


@pytest.mark.parametrize("damage", [lambda x: b"", lambda x: x[:-9], lambda x: x[:150] + bytes(64) + x[214:]])
def test_a_damaged_file_is_made_again(compiles, tmp_path, damage):
    times(3)
    (path,) = (tmp_path / "kernels").iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [times(3), times(3), len(compiles)] == [21, 21, 2]


@pytest.mark.skipif(not host.cpu().is_x86, reason="the levels are x86's")
def test_code_for_another_cpu_is_not_used(compiles, monkeypatch):
    monkeypatch.delenv("ILREF_CPU", raising=False)
    times(3)
    monkeypatch.setenv("ILREF_CPU", "sse2")
    assert times(3) == 21
    assert sum("define void @work" in text for text in compiles) == 2


def test_code_that_kernels_have_in_common_is_compiled_once(compiles, monkeypatch):
    def doubled(place):
        kernel = ilref.compile(compute(64, f"iadd g[vaTid0.x + {place}], g[vaTid0.x], g[vaTid0.x]"))
        return kernel.run(groups=1, g=np.full((256, 4), 7, np.int32), engine="native")["g"][place + 63, 3]

    monkeypatch.setattr(host, "_common_code", {})
    assert doubled(64) == 14
    assert len(compiles) > 1
    compiles.clear()
    assert [doubled(100), len(compiles)] == [14, 1]
    host._common_code.clear()  # As in a later process.
    assert [doubled(128), len(compiles)] == [14, 2]


def test_the_folder_is_bounded(compiles, monkeypatch, tmp_path):
    monkeypatch.setattr(objects, "MOST_FILES", 2)
    assert [times(factor) for factor in (3, 5, 9, 11)] == [21, 35, 63, 77]
    assert len(list((tmp_path / "kernels").iterdir())) == 2


def test_a_folder_that_cannot_be_made_does_no_harm(compiles, tmp_path):
    (tmp_path / "kernels").touch()
    assert times(3) == 21


def test_a_long_text_is_compiled_in_another_process(compiles, monkeypatch):
    monkeypatch.setattr(objects, "LONG_COMPILE", 0)
    assert [times(3), len(compiles)] == [21, 0]


@pytest.mark.parametrize("executable", [None, "/nowhere/python", "/bin/a-program-that-embeds-python"])
def test_without_a_second_python_a_long_text_is_compiled_here(compiles, monkeypatch, executable):
    monkeypatch.setattr(objects, "LONG_COMPILE", 0)
    monkeypatch.setattr(sys, "executable", executable)
    assert [times(3), len(compiles)] == [21, 1]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_an_interrupt_ends_a_compile_that_would_never_end(tmp_path):
    note = tmp_path / "compiler"
    endless = f"""
import os, signal, time
open({str(note)!r}, "w").write(str(os.getpid()))
os.kill({os.getpid()}, signal.SIGINT)
time.sleep(3600)"""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            objects.machine_code("br i1 %long\n" * 10**5, partial(exec, endless))
    finally:
        signal.signal(signal.SIGINT, before)
    with suppress(ChildProcessError):
        assert os.waitpid(int(note.read_text()), 0)[1] == signal.SIGKILL
    assert times(3) == 21
