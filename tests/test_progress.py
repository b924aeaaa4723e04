import itertools

import ipykernel  # noqa: F401  The manual's build has it loaded, and is no notebook.

from ilref import progress


def test_a_long_build_logs_lines_where_it_cannot_redraw(monkeypatch, capsys):
    monkeypatch.setattr(progress, "monotonic", itertools.count(step=10).__next__)
    assert list(progress.counted("Writing", "abcd", 4)) == list("abcd")
    progress.Progress().report(0.5)
    assert capsys.readouterr() == ("", "Writing:   0% after 10 s\nWriting:  50% after 30 s\n")
