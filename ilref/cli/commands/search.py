"""Find entries, guide pages and tutorials from a few words.

ilref search thread number
ilref search atomicAdd
"""

from argparse import ArgumentParser, Namespace

from ilref.cli import files, terminal
from ilref.errors import error
from ilref.spec.entries import KIND_TITLES
from ilref.spec.search import search


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "words", metavar="WORD", nargs="+", help="a name, plain words, or a CUDA, OpenCL or shader term"
    )
    parser.add_argument("-n", "--limit", type=files.positive, default=10, metavar="N", help="how many to show (10)")
    files.add_json(parser)


def run(arguments: Namespace) -> int:
    query = " ".join(arguments.words)
    found = search(query, arguments.limit)
    if not found:
        raise error("unknown-entry", f"nothing matches {query[:80]!r}", suggestion="try other words")
    if arguments.json:
        terminal.print_json([{"name": e.name, "kind": e.kind, "summary": e.summary, "url": e.url} for e in found])
    else:
        rows = [
            (
                f"**{entry.name}**",
                KIND_TITLES[entry.kind],
                entry.summary + ("" if "id" in entry.record else f" ({entry.url})"),
            )
            for entry in found
        ]
        terminal.print_lines(terminal.table(rows, ""))
    return 0
