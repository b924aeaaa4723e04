"""Each file in `cases` marks its findings in comments: `; error: code "words that the finding must hold"`."""

import re
from pathlib import Path

import pytest

from ilref.il.reader import check
from ilref.spec.store import records

CASES = sorted(Path(__file__).with_name("cases").glob("*.il"))
MARK = re.compile(r'; (error|warning): ([a-z-]+)(?: "([^"]*)")?')


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_findings_are_exactly_those_marked(path):
    lines = path.read_text().splitlines()
    marks = {(n, *mark[:2]): mark[2] for n, line in enumerate(lines, 1) for mark in MARK.findall(line)}
    found = check(path.read_text())
    assert sorted((each.line, each.severity, each.code) for each in found) == sorted(marks)
    for each in found:
        assert marks[each.line, each.severity, each.code] in f"{each.message} {each.suggestion}"
        assert each.text == lines[each.line - 1]
        assert each.code in records("diagnostic")


@pytest.mark.parametrize(
    ("line", "culprit"),
    [
        ("  bogus r0", "bogus"),
        ("\tadd r0,  r1, q2", "q2"),
        ("add r0, r1, r2.xq", ".xq"),
        ("mul_ieee_bogus r0, r1, r2", "_bogus"),
        ("mov r0, g[1 + q0.x]", "q0.x]"),
        ("add r0, /* one */ r1, l9", "l9"),
        ("mov r0, r1, r2", "r2"),
    ],
)
def test_the_column_points_at_the_mistake(line, culprit):
    (found,) = check(f"il_ps_2_0\n{line}\nend")
    assert line[found.column - 1 :].startswith(culprit)


def test_r700_has_one_uav():
    source = "il_cs_2_0\ndcl_num_thread_per_group 1\ndcl_raw_uav_id(0)\ndcl_raw_uav_id({})\nend"
    assert check(source.format(0), "rv770") == check(source.format(1), "cypress") == []
    assert [(found.line, found.code) for found in check(source.format(1), "rv770")] == [(4, "wrong-chip")]


def test_the_program_in_the_manual_is_clean():
    page = (Path(__file__).parents[2] / "book/tools/il-text.md").read_text(encoding="utf-8")
    assert check(page.split("```text\n")[1].split("```")[0]) == []
