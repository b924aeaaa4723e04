"""Finds out, over the repeats of a launch, whether fewer threads are quicker.

They can be where work-items write to scattered places, since cores then take cache lines from each other.
"""

from __future__ import annotations

from collections.abc import Generator

_FIRST_REST, _LONGEST_REST = 6, 2000  # Launches between trials.
_POOR_GAIN = 1.3  # From twice the threads. With less, still fewer are worth a try.
_CLEAR_GAIN = 1.15  # From fewer threads than all.
_CHANGED = 1.5  # A launch that takes that much longer may be other work than was timed.


def trials(most: int) -> Generator[int, float, None]:
    """Gives the threads for each launch, and is sent the time that it took."""
    rest, chosen, expected = _FIRST_REST, most, 0.0
    while True:
        for _ in range(rest):
            if (yield chosen) > _CHANGED * expected:
                chosen = most
        rest, count = min(4 * rest, _LONGEST_REST), most
        times = {most: (yield from _timed(most))}
        while count > 1 and times[count] <= _POOR_GAIN * min(times.values()):
            count //= 2
            times[count] = yield from _timed(count)
        if min(times.values()) < times[most]:  # The work itself may have become less.
            times[most] = min(times[most], (yield from _timed(most)))
        chosen = min(times, key=lambda count: times[count] * (1 if count == most else _CLEAR_GAIN))
        expected = times[chosen]


def _timed(threads: int) -> Generator[int, float, float]:
    """The first launch moves the data to other caches."""
    return min((yield threads), (yield threads))
