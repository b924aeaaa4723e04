"""Keeps Python's collector out of the time between a key and its reply, in a process that only a bench uses."""

import gc

# A long kernel makes some hundred thousand objects, and leaves a few hundred as garbage. Python's own threshold is 700.
_DUE, _OVERDUE = 300_000, 1_000_000


def collect_seldom() -> None:
    """All that exists by now is there to stay, so it is never looked at again."""
    gc.freeze()
    gc.set_threshold(_OVERDUE)


def collect_if_due() -> None:
    """For when a reply has gone, and the reader is still looking at it."""
    if gc.get_count()[0] > _DUE:
        gc.collect()
