"""Show the entry for an instruction, register, modifier, ISA opcode, CAL call or OpenCL C function.

ilref lookup sample_resource
ilref lookup 'mad_ieee r0, r1, r2, r3'
ilref lookup 'y = sin(x);'
ilref lookup udiv --example | ilref run -
"""

from __future__ import annotations

from ilref.cli import terminal
from ilref.cli.entry_text import entry_data, entry_lines
from ilref.errors import error
from ilref.spec.lookup import lookup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="+", help="a name, enum name, token number or pasted line")
    parser.add_argument("-e", "--example", action="store_true", help="print only an example, ready for `ilref run -`")
    parser.add_argument("-n", "--number", type=int, metavar="N", help="print only the Nth example")
    parser.add_argument("--json", action="store_true", help="print the record as JSON")


def run(arguments: Namespace) -> int:
    name = " ".join(arguments.name)
    if arguments.example or arguments.number is not None:
        return _print_example(name, 1 if arguments.number is None else arguments.number)
    if arguments.json:
        terminal.print_json(entry_data(lookup(name)))
        return 0
    return show(name)


def show(name: str) -> int:
    terminal.print_lines(entry_lines(lookup(name), name))
    return 0


def _print_example(name: str, number: int) -> int:
    from ilref.cli.arrays import show_comment
    from ilref.examples import comment_mark, runnable_text

    entry = lookup(name)
    if not 1 <= number <= len(entry.examples):
        count = len(entry.examples)
        raise error("unknown-entry", f"`{entry.name}` has {count or 'no'} example{'' if count == 1 else 's'}")
    example = entry.examples[number - 1].record
    if example.get("language") == "python":
        print(example["source"], end="")
        return 0
    # IL finds a chip that suits it, but a listing has to be told.
    target = f"; .target {example['target']}\n" if "target" in example and example.get("language") == "isa" else ""
    text = target + show_comment(example.get("expect", {}), comment_mark(example)) + runnable_text(example)
    terminal.print_lines(text.splitlines() if example.get("language") == "opencl" else terminal.listing(text))
    return 0
