"""The `%%il` cell magic, which `%load_ext ilref` registers."""

import argparse
import shlex
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NoReturn

from ilref.errors import Error, error
from ilref.workbench.state import SHOWS, VIEWS

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

_RESERVED = ("source", "target", "optimize", "skip", "view", "show", "name", "options")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise error("bad-request", message, suggestion=" ".join(self.format_usage().split()).replace("%%%", "%%"))


def register(shell: "InteractiveShell") -> None:
    from IPython.core.magic import no_var_expand
    from IPython.display import display

    from ilref.workbench.widget import CellWorkbench, Workbench

    @no_var_expand
    def il(line: str, cell: str) -> None:
        """Shows the cell's IL, OpenCL C or ISA listing in a workbench.

            %%il [NAME] [-t CHIP] [-O0] [--skip PASS] [--view VIEW] [--show picture]
                 [--kernel KERNEL] [-D MACRO[=VALUE]] [--options=TEXT] [name=VALUE ...]

        A VALUE is written as for `ilref run` (domain=4,1 or i0=f32:[[1,2,3,4]]), or is $variable. NAME becomes a
        variable that holds the Workbench.
        """
        try:
            name, settings = read_line(line, shell.user_ns)
        except Error as fault:
            print(fault, file=sys.stderr)
            return
        workbench = CellWorkbench(cell, **settings)
        if name:
            if isinstance(before := shell.user_ns.get(name), Workbench):
                before.successor = workbench
            shell.user_ns[name] = workbench
        display(workbench)  # type: ignore[no-untyped-call]

    shell.register_magic_function(il, "cell")


def read_line(line: str, variables: Mapping[str, object]) -> tuple[str, dict[str, Any]]:
    """The variable to set, if any, and the keyword arguments of a `Workbench`."""
    parser = _Parser(prog="%%il", add_help=False)
    parser.add_argument("words", nargs="*", metavar="NAME | name=VALUE")
    parser.add_argument("-t", "--target", metavar="CHIP")
    parser.add_argument("-O", dest="optimize", type=int, choices=(0, 1), default=1)
    parser.add_argument("--skip", metavar="PASS", action="append", default=[])
    parser.add_argument("--view", choices=VIEWS, default="isa")
    parser.add_argument("--show", choices=SHOWS, default="table")
    parser.add_argument("--kernel", dest="name", metavar="KERNEL", default="")
    parser.add_argument("-D", dest="macros", metavar="MACRO", action="append", default=[])
    parser.add_argument("--options", metavar="TEXT", default="")
    try:
        settings = vars(parser.parse_intermixed_args(shlex.split(line)))
    except ValueError as fault:
        parser.error(str(fault))
    settings["optimize"] = bool(settings["optimize"])
    settings["skip"] = [name for names in settings["skip"] for name in names.split(",")]
    macros = [shlex.join(["-D", macro]) for macro in settings.pop("macros")]
    settings["options"] = " ".join([*macros, settings["options"]]).strip()
    variable, arguments = "", {}
    for word in settings.pop("words"):
        name, is_assignment, text = word.partition("=")
        if not name.isidentifier() or (variable and not is_assignment) or (is_assignment and name == "self"):
            parser.error(f"cannot read {word!r}")
        elif not is_assignment:
            variable = name
        elif text.startswith("$") and text[1:] not in variables:
            parser.error(f"the notebook has no variable {text[1:]!r}")
        else:
            arguments[name] = variables[text[1:]] if text.startswith("$") else text
    if clashing := {name: arguments.pop(name) for name in _RESERVED if name in arguments}:
        arguments["arguments"] = clashing
    return variable, settings | arguments
