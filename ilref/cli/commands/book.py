"""Build the manual as a static site.

It works on any file server, under any path, and straight from disk.
Files that ilref did not write are left alone.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="where to write the site")
    parser.add_argument(
        "--only",
        metavar="PATTERN",
        nargs="+",
        default=[],
        help="build just the front page and the pages that match, such as mul or 'guide/*'",
    )
    parser.add_argument("--keep-going", action="store_true", help="write the site even if an example is wrong")


def run(arguments: Namespace) -> int:
    from ilref.manual.build import build

    build(arguments.folder, arguments.only, arguments.keep_going)
    print(f"The manual is at {arguments.folder.resolve() / 'index.html'}")
    return 0
