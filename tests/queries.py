"""Queries with the names of their right answers, which `|` separates.

A language model wrote most of them, and the ranking was tuned on them: they catch regressions, and overstate how well
new queries fare.
"""

import csv
from pathlib import Path


def _read(name):
    with (Path(__file__).parent / "spec" / name).open(encoding="utf-8") as file:
        return {row["query"]: set(row["expected"].split("|")) for row in csv.DictReader(file, delimiter="\t")}


QUERIES, MORE_QUERIES = _read("queries.tsv"), _read("more_queries.tsv")
TASK_QUERIES = _read("task_queries.tsv")  # Their answers are parts of addresses.
