"""C programs of our own, built against our headers and run through the libraries."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ilref
from ilref import cal
from ilref.cal.abi import CONSTANTS, STRUCTURES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the libraries are for Linux")
PROGRAMS = Path(__file__).with_name("programs")
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(ilref.__file__).parents[1])}


def command(*words, environment=None, **options):
    words = [sys.executable, "-m", "ilref", *map(str, words)]
    return subprocess.run(
        words, capture_output=True, text=True, timeout=120, env=ENVIRONMENT | (environment or {}), **options
    )


@pytest.fixture(scope="module")
def flags():
    return command("cal", "--cflags", "--libs", check=True).stdout.split()


@pytest.fixture(scope="module")
def built(flags, tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")

    def build(name):
        if not (folder / name).exists():
            words = ["cc", "-Wall", "-Werror", PROGRAMS / f"{name}.c", *flags, "-pthread", "-lm", "-o", folder / name]
            subprocess.run(words, check=True)
        return folder / name

    return build


@pytest.mark.parametrize("options", [[], ["--level", "isa", "--target", "rv770"], ["--sanitize"]], ids=str)
def test_a_program_runs_on_rows_with_a_pitch(built, options):
    done = command("cal", *options, built("squares"), 10, 3, 2)
    assert (done.stdout, done.stderr, done.returncode) == (f"{(9 + 2) ** 4}\n", "", 0)


def test_a_program_that_was_linked_with_the_flags_runs_by_itself(built):
    done = subprocess.run([built("squares"), "3", "1", "1"], capture_output=True, text=True, env={})
    assert (done.stdout, done.stderr) == ("4\n", "")


@pytest.mark.parametrize(("name", "printed"), [("mistakes", "25"), ("threads", "9 16 25 36"), ("extensions", "done")])
def test_a_program_checks_itself(built, name, printed):
    done = command("cal", built(name))
    assert (done.stdout.split(), done.returncode) == (printed.split(), 0)
    assert "internal error" not in done.stderr
    assert done.stderr.count("kernel1.il:2:1: error") == (name == "mistakes")


def test_arguments_streams_and_status_pass_through(built):
    done = command("cal", built("process"), "--help", "-t", "a b", input="typed\n", environment={"LANG": "C.UTF-8"})
    assert (done.stdout, done.stderr, done.returncode) == ("--help\n-t\na b\n", "typed\n", 42)


@pytest.mark.parametrize("name", ["SIGINT", "SIGPIPE"])
def test_a_signal_ends_the_program_as_it_would_alone(built, name):
    number = getattr(signal, name)
    done = command("cal", built("process"), int(number), preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    assert done.returncode == -number


def test_a_recorded_launch_replays_in_the_command_and_the_debugger(built, tmp_path):
    done = command("cal", "--record", tmp_path / "saved", "--launches", "2", built("squares"), 70, 2, 3)
    assert done.stderr.splitlines()[1].split()[:3] == ["kernel1.il", "7", "3"]
    assert sorted(path.name for path in (tmp_path / "saved").iterdir()) == ["kernel1-launch2.il", "kernel1.il"]
    launch = tmp_path / "saved" / "kernel1-launch2.il"
    command("run", launch, "--save", f"o0={tmp_path / 'o0.npy'}", check=True)
    ramp = np.add.outer(np.arange(2), np.arange(70))
    np.testing.assert_array_equal(np.load(tmp_path / "o0.npy")[..., 0], np.float32(ramp**4))
    kernel, arguments = cal.recorded(launch)
    assert "81" in "\n".join(kernel.debug(work_item=(2, 1), **arguments).trace())

    again = command("cal", "--record", tmp_path / "saved", built("squares"), 1, 1, 1)
    assert (again.returncode, again.stdout) == (1, "")
    assert "not empty" in again.stderr


def test_the_headers_have_the_layout_that_python_has(flags, tmp_path):
    """Also in C++, and as strict C89."""
    checks = [f"{name} == {value}" for name, value in CONSTANTS.items()]
    for name, kind in STRUCTURES.items():
        checks += [f"sizeof({name}) == {ctypes.sizeof(kind)}"]
        checks += [f"offsetof({name}, {member}) == {getattr(kind, member).offset}" for member, _ in kind._fields_]
    source = (
        "#include <stddef.h>\n#include <CAL/calcl.h>\n#include <cal/cal_ext_counter.h>\n#include <cal_private_ext.h>\n"
    )
    (tmp_path / "layout.c").write_text(
        source + "".join(f"extern char c{k}[{x} ? 1 : -1];\n" for k, x in enumerate(checks))
    )
    for language in [["cc", "-std=c89", "-Wno-long-long"]] + [["c++", "-xc++"]] * bool(shutil.which("c++")):
        subprocess.run(
            [*language, "-pedantic", "-Werror", "-fsyntax-only", flags[0], tmp_path / "layout.c"], check=True
        )


@pytest.mark.parametrize(
    ("start", "message"),
    [(b"\x7fELF\x01\x01\x01", "32-bit program"), (b"MZ\x90\0", "Windows program"), (None, "no program")],
)
def test_a_program_that_cannot_run_gets_one_message(tmp_path, start, message):
    if start:
        (tmp_path / "old").write_bytes(start)
        (tmp_path / "old").chmod(0o755)
    done = command("cal", tmp_path / "old")
    assert done.returncode == 1
    assert message in done.stderr.splitlines()[0]


def test_a_missing_compiler_gets_one_message(tmp_path, monkeypatch):
    from ilref.cal.c import libraries

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(ilref.Error, match="needs a C compiler, and no-such-compiler was not found"):
        libraries.built()
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(ilref.Error, match="only on Linux"):
        libraries.built()


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_a_makefile_that_names_an_absent_sdk_builds_under_the_command(tmp_path):
    (tmp_path / "a.c").write_text('#include "cal.h"\nint main(void) { return calInit(); }\n')
    (tmp_path / "Makefile").write_text("a: a.c\n\tcc -I/no/sdk a.c -L/no/sdk -laticalcl -laticalrt -o a\n")
    command("cal", "make", cwd=tmp_path, check=True)
    assert command("cal", "./a", cwd=tmp_path).returncode == 0
