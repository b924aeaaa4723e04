"""Reads the arguments, and reports the errors of a command in the form that was asked for."""

import argparse

from ilref.cli import terminal
from ilref.cli.catalogue import command_module, command_names, command_parser
from ilref.cli.files import display_name
from ilref.errors import Error


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version

        print(f"ilref {version('ilref')}")
        parser.exit()


def dispatch(words: list[str]) -> int:
    if words[:1] in ([], ["help"]):
        words = [*words[1:2], "--help"]
    if words[0] not in command_names():
        top = _top_parser()
        if words[0].startswith("-"):
            top.parse_args(words[:1])
        top.error(f"there is no command {words[0]!r}; {_advice(words[0])}")
    parser = command_parser(words[0])
    # What follows the program that `cal` runs is that program's, options and all.
    arguments = (parser.parse_args if words[0] == "cal" else parser.parse_intermixed_args)(words[1:])
    arguments.parser = parser
    try:
        return int(command_module(words[0]).run(arguments))
    except Error as failure:
        if getattr(arguments, "json", False):
            terminal.print_json({"diagnostics": [found.as_dict() for found in failure.diagnostics]})
        has_place = any(found.line for found in failure.diagnostics)
        terminal.report(failure.diagnostics, display_name(arguments.file) if has_place and "file" in arguments else "")
        return 1


def _advice(word: str) -> str:
    from difflib import get_close_matches

    from ilref.spec.names import resolve

    if resolve(word):
        return f"try `ilref lookup {word}`"
    near = get_close_matches(word.lower(), command_names(), 1, cutoff=0.5)
    return f"did you mean `{near[0]}`?" if near else "`ilref help` lists them"


def _top_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ilref",
        description="An executable reference for AMD IL and the R600-family instruction sets.",
        epilog="Try `ilref lookup mul`, or `ilref serve` for the whole manual. Each command has its own --help.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    listed = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name in command_names():
        listed.add_parser(name, help=str(command_module(name).__doc__).partition("\n")[0])
    return parser
