"""Queries with their right answers. An answer is the start of an entry's name, and `|` separates alternatives."""

import csv
from pathlib import Path

with (Path(__file__).parent / "spec" / "queries.tsv").open(encoding="utf-8") as file:
    QUERIES = {row["query"]: tuple(row["expected"].split("|")) for row in csv.DictReader(file, delimiter="\t")}
