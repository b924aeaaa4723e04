"""Faults of a port that the simulator forgives and a device does not."""

from __future__ import annotations

from ilref.comparing.pairing import Launch, request_of
from ilref.errors import Diagnostic, Error
from ilref.kernel import Kernel
from ilref.sim.debug.sanitizer import SanitizingLauncher

MOST_SANITIZED = 1 << 16
_ITERATIONS = 500  # The sanitizer is slow, and a loop's faults show in its first rounds.
_CODES = ("data-race", "unwritten-lds", "unwritten-value")


def is_from_c(kernel: Kernel) -> bool:
    return bool(kernel.description and kernel.line_map)


def hazards(kernel: Kernel, sizes: Launch, values: Launch, lockstep: bool) -> list[Diagnostic]:
    """Races, and uses of what was never written. Without `lockstep`, only a barrier orders work-items."""
    request = request_of(kernel, sizes, values, "sanitize")
    launcher = SanitizingLauncher(request.launcher.program, request.launcher.chip, lockstep)
    try:
        found = launcher.run(request.bindings, request.options._replace(max_iterations=_ITERATIONS), None).warnings
    except Error as fault:  # It keeps what was found until then.
        found = fault.diagnostics
    return [each for each in found if each.code in _CODES]
