"""The groups of kernels that the benchmarks report, and the options that choose among them."""

from itertools import chain
from pathlib import Path

import application_samples
import field_samples
import held_back
import library_samples
import mapping_samples
import more_suite_samples
import project_samples
import science_samples
import sdk_samples
import suite_samples
import workloads

# Each has a title, and makes its cases as they are asked for, since their arrays are large.
GROUPS = {
    "ours": ("Our kernels", workloads.tuning),
    "sdk": ("AMD's samples", sdk_samples.samples),
    "suites": ("Five suites", lambda: chain(suite_samples.samples(), more_suite_samples.samples())),
    "applications": ("Four more suites", application_samples.samples),
    "science": ("NPB, GEGL and others", science_samples.samples),
    "fields": ("Five applications", field_samples.samples),
    "libraries": ("Six more projects", library_samples.samples),
    "projects": ("Imaging, passwords and others", project_samples.samples),
    "mapping": ("Mapping, astronomy and others", mapping_samples.samples),
    "held-back": ("Held back", held_back.samples),
}
TUNED = "ours", "sdk", "suites", "applications", "science", "fields", "libraries", "projects", "mapping"


def add_options(parser):
    parser.add_argument("--suites", type=Path, help="a folder of checkouts, which all groups but ours need")
    parser.add_argument(
        "--group", action="append", choices=[*GROUPS, "all"], help="may be repeated; by default, all that are tuned on"
    )
    parser.add_argument("names", nargs="*", help="only the kernels with one of these in their names")


def chosen(parser, options):
    """The title and the cases of each group."""
    keys = options.group or (TUNED if options.suites else ["ours"])
    if set(keys) != {"ours"} and not options.suites:
        parser.error("that group needs --suites")
    for key, (title, cases) in GROUPS.items():
        if key in keys or "all" in keys:
            yield title, (case for case in cases() if any(name in case.name for name in options.names or [""]))
