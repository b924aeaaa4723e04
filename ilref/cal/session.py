"""The settings in force, and what has been said and recorded under them."""

import sys
from dataclasses import fields

from ilref.cal.recording import Recorder
from ilref.cal.settings import Settings
from ilref.errors import Diagnostic, error


class Session:
    def __init__(self) -> None:
        self.prints_errors = False  # Python raises them, but a C program may never ask.
        self.start(Settings())

    def start(self, settings: Settings) -> None:
        self.settings, self.recorder = settings, Recorder(settings)
        self._told: set[tuple[str, str, int]] = set()

    def warn(self, kernel: str, findings: list[Diagnostic]) -> None:
        """Prints each finding once, however many launches repeat it."""
        for found in findings:
            is_wanted = not self.settings.quiet and (self.prints_errors or found.severity != "error")
            if is_wanted and (key := (kernel, found.code, found.line)) not in self._told:
                self._told.add(key)
                print(f"ilref: {found.render(kernel)}", file=sys.stderr, flush=True)


SESSION = Session()


def configure(**choices: str | int | None) -> Recorder:
    """Takes the options of `ilref cal`, and resets those left out. The result's `summary()` says what has run since."""
    known = [field.name for field in fields(Settings)]
    if unknown := choices.keys() - set(known):
        raise error("bad-argument", f"there is no setting {min(unknown)}", suggestion=f"choose from {', '.join(known)}")
    SESSION.start(Settings(**choices))  # type: ignore[arg-type]
    return SESSION.recorder
