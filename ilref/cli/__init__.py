"""The `ilref` command. It exits with 0 if all is well, 1 if the input is at fault, and 2 for a mistake in usage."""

from __future__ import annotations

import gc
import io
import os
import sys

from ilref.cli import terminal
from ilref.errors import Error

INTERNAL_ERROR, INTERRUPTED, BROKEN_PIPE = 70, 130, 141


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    if argv is None:
        gc.freeze()  # Spares the collector, now and at exit, a walk through everything that start-up made.
    sys.stderr = sys.stderr or io.StringIO()  # Python has None for a stream that is closed.
    if not sys.stdout:
        print("ilref: standard output is closed", file=sys.stderr)
        return 1
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        status = _run(words)
        sys.stdout.flush()
        return status
    except Error as failure:
        terminal.report(failure.diagnostics)
    except BrokenPipeError:
        # The reader has left. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except OSError as failure:
        place = f"{failure.filename}: " if failure.filename else ""
        print(f"ilref: {place}{failure.strerror or failure}", file=sys.stderr)
    except KeyboardInterrupt:
        return INTERRUPTED
    except MemoryError:
        print("ilref: there is not enough memory", file=sys.stderr)
    except Exception as bug:
        if os.environ.get("ILREF_DEBUG"):
            raise
        print(f"ilref: internal error: {bug!r}\nSet ILREF_DEBUG=1 to see where it happened.", file=sys.stderr)
        return INTERNAL_ERROR
    return 1


def _run(words: list[str]) -> int:
    # Importing argparse takes longer than all the rest of a lookup.
    if len(words) > 1 and words[0] == "lookup" and not any(word.startswith("-") for word in words):
        from ilref.cli.commands.lookup import show

        return show(" ".join(words[1:]))

    from ilref.cli.parser import dispatch

    return dispatch(words)
