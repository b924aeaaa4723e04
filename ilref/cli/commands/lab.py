"""Copy the tutorials to a folder and open JupyterLab there.

A notebook that is already in the folder is never replaced. Delete it to get a fresh copy.
"""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ilref.errors import error
from ilref.saving import replacing


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        metavar="DIR",
        type=Path,
        nargs="?",
        default=Path("ilref-tutorials"),
        help="ilref-tutorials unless given",
    )
    parser.add_argument("--copy-only", action="store_true", help="do not start JupyterLab")
    parser.add_argument("options", metavar="OPTION", nargs="*", help="for JupyterLab, after DIR and --")


def run(arguments: Namespace) -> int:
    from ilref.spec.prose import DATA

    folder: Path = arguments.folder
    if folder.exists() and not folder.is_dir():
        raise error("would-overwrite", f"{folder} is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    tutorials = sorted(DATA.glob("notebooks/*.ipynb"))
    for tutorial in tutorials:
        _copy(tutorial, folder / tutorial.name)
    print(f"The tutorials are in {folder.resolve()}", flush=True)
    if not arguments.copy_only:
        from jupyterlab.labapp import LabApp

        options = [f"--ServerApp.root_dir={folder.resolve()}", f"--LabApp.default_url=/lab/tree/{tutorials[0].name}"]
        LabApp.launch_instance(options + arguments.options)  # type: ignore[no-untyped-call]
    return 0


def _copy(tutorial: Path, copy: Path) -> None:
    fresh = tutorial.read_bytes()
    if not os.path.lexists(copy):
        with replacing(copy) as file:
            file.write(fresh)
    elif not copy.is_file() or copy.read_bytes() != fresh:
        print(f"Kept your {copy.name}")
