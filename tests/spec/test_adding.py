"""Instructions are added to a copy of the project by records alone, as the contributor's page says."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "book/internals/contributing.md").read_text(encoding="utf-8")
COMMANDS = f'ilref() {{ "{sys.executable}" -m ilref "$@"; }}; pytest() {{ "{sys.executable}" -m pytest "$@"; }}'


@pytest.fixture
def shell(tmp_path):
    """Runs a command line in a fresh copy."""
    shutil.copytree(ROOT / "ilref", tmp_path / "ilref")
    (tmp_path / "tests/spec").mkdir(parents=True)
    for name in ("pyproject.toml", "tests/spec/test_records.py"):
        shutil.copy(ROOT / name, tmp_path / name)

    def run(line):
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
        command = ["bash", "-o", "pipefail", "-c", f"{COMMANDS}; {line}"]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def follow(session, shell):
    for step in session.split("$ ")[1:]:
        line, _, printed = step.partition("\n")
        assert shell(line).split()[: len(printed.split())] == printed.split()


def without_keys(text, keys):
    """A key's value runs up to the next key, or to the first table."""
    return re.sub(rf"^({'|'.join(keys)}) = ('''.*?'''\n|.*?(?=^\w+ = |\Z))", "", text, flags=re.S | re.M)


def test_the_walk_through_works_as_written(shell, tmp_path):
    copying, values, examples, trying = re.findall(r"```\w+\n(.*?)```", PAGE.partition("## Adding")[2], re.S)
    follow(copying, shell)
    record = tmp_path / copying.split()[-1]
    deleted = re.search(r"delete the lines `(\w+)` and `(\w+)`", PAGE).groups()
    kept = without_keys(
        record.read_text(encoding="utf-8").partition("[[examples]]")[0], [*deleted, *tomllib.loads(values)]
    )
    record.write_text(kept + values + examples, encoding="utf-8")
    follow(trying, shell)


def test_the_tests_that_the_page_names_exist():
    for path, name in re.findall(r"pytest (tests/[\w/.]+)(?:::(\w+))?", PAGE):
        assert f"def {name}" in (ROOT / path).read_text(encoding="utf-8")


OPCODE = """
name = "ABS_DIFF_UINT"
field = "alu_op2"
status = "runs"
numbers = { r600 = 94, r700 = 94, evergreen = 94, cayman = 94 }
slots = { r600 = "trans", r700 = "any", evergreen = "trans", cayman = "vec" }
source_count = 2
summary = "Gives the distance between two unsigned words."
description = "The smaller is taken from the larger, so that the result never wraps round, whichever comes first."
sources = { a = "u32", b = "u32" }
results = { result = "u32" }
operation = "result = max(a, b) - min(a, b)"
evidence = [{ kind = "inferred" }]
"""
INSTRUCTION = """
name = "udist"
family = "integer"
class = "cal"
status = "runs"
summary = "Measures the gap between unsigned integers."
description = "Each lane gets the larger of its two sources less the smaller, with both read as unsigned integers."
operands = [
    { name = "dst", role = "dst", type = "uint" },
    { name = "src0", role = "src", type = "uint" },
    { name = "src1", role = "src", type = "uint" },
]
operation = "dst = ABS_DIFF_UINT(src0, src1)"
evidence = [{ kind = "inferred" }]

[[examples]]
title = "Either way round"
source = "il_ps_2_0\\ndcl_cb cb0[2]\\ndcl_output_generic o0\\nudist o0, cb0[0], cb0[1]\\nend"
run = { domain = [1, 1], cb0 = "u32:[[7, 2, 0, 5], [3, 9, 4294967295, 5]]" }
expect = { o0 = "u32:[4, 7, 4294967295, 0]" }
"""


def test_an_alu_opcode_needs_only_records(shell, tmp_path):
    (tmp_path / "ilref/spec/records/isa/alu/ABS_DIFF_UINT.toml").write_text(OPCODE)
    (tmp_path / "ilref/spec/records/instructions/integer/udist.toml").write_text(INSTRUCTION)
    assert "1 passed" in shell("pytest -q tests/spec/test_records.py -k instruction/udist:")
    listing = shell("ilref lookup udist --example | ilref compile - --binary -t cypress | ilref disasm - -t cypress")
    assert listing.count("t: ABS_DIFF_UINT") == 4
