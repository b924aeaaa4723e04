"""Finds the commands: each is a module in `commands/`, which is imported only when it is wanted."""

import argparse
import importlib
import pkgutil
from pathlib import Path
from types import ModuleType


def command_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules([str(Path(__file__).with_name("commands"))])]


def command_parser(name: str) -> argparse.ArgumentParser:
    command = command_module(name)
    parser = argparse.ArgumentParser(
        prog=f"ilref {name}", description=command.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    command.configure(parser)
    return parser


def command_module(name: str) -> ModuleType:
    return importlib.import_module(f"ilref.cli.commands.{name}")
