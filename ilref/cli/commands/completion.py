"""Print a script that makes a shell complete commands, options and entry names.

eval "$(ilref completion bash)"     in ~/.bashrc
eval "$(ilref completion zsh)"      in ~/.zshrc, after compinit
ilref completion fish | source      in ~/.config/fish/config.fish
"""

import glob
from argparse import ArgumentParser, Namespace

from ilref.spec import builtins, names, store
from ilref.spec.kinds import is_builtin

# Each script asks `ilref completion SHELL --line=TEXT` for the words that could end what has been typed.
BASH = """\
_ilref() {
    local IFS=$'\\n'
    COMPREPLY=($(ilref completion bash --line="${COMP_LINE:0:$COMP_POINT}" 2>/dev/null))
}
complete -o default -F _ilref ilref"""
SCRIPTS = {
    "bash": BASH,
    "zsh": f"autoload -U +X bashcompinit && bashcompinit\n{BASH}",
    "fish": "complete -c ilref -a '(ilref completion fish --line=(commandline -cp))'",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=SCRIPTS)
    parser.add_argument("--line", metavar="TEXT", help="list the words that could end this command line")


def run(arguments: Namespace) -> int:
    if arguments.line is None:
        print(SCRIPTS[arguments.shell])
        return 0
    # A letter on the end makes an unstarted word count as one.
    *before, last = f"{arguments.line}_".split()
    started = last[:-1]
    near = {word for word in _candidates(before[1:], started) if word.lower().startswith(started.lower())}
    for word in sorted({word for word in near if word.startswith(started)} or near):
        print(word)
    return 0


def _candidates(before: list[str], started: str) -> list[str]:
    from ilref.cli.catalogue import command_names, command_parser

    if not before:
        return command_names()
    if before[0] not in command_names():
        return []
    options = {flag: action for action in command_parser(before[0])._actions for flag in action.option_strings}
    if started.startswith("-"):
        return list(options)
    if before[-1] in ("-t", "--target"):
        return list(store.records("chip"))
    if before[-1] in options and options[before[-1]].nargs != 0:
        return list(options[before[-1]].choices or ())
    if before[0] in ("lookup", "search"):
        return [
            name.rstrip("#")
            for record in names.entry_records()
            for name in (
                builtins.names_in(record) if is_builtin(record) else (record["name"], *record.get("aliases", ()))
            )
        ]
    # The shell completes file names only if nothing is offered.
    takes_code = before[0] == "explain" and not glob.glob(f"{glob.escape(started)}*")
    return list(store.records("diagnostic")) if takes_code else []
