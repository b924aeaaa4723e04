"""Counts and times launches, and saves kernels and chosen launches as files that `ilref run` replays."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ilref.cal.settings import Settings


@dataclass
class Tally:
    name: str  # Its file's, if it was saved.
    lines: int
    launches: int = 0
    seconds: float = 0.0


class Recorder:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._folder = None if settings.record is None else Path(settings.record)
        self._room = settings.record_limit << 20
        self._launches, self._saved, self._left_out = 0, 0, 0
        self.tallies: list[Tally] = []

    def add_kernel(self, source: str, is_listing: bool) -> Tally:
        stem, suffix = f"kernel{len(self.tallies) + 1}", ".isa" if is_listing else ".il"
        if self._folder:
            stem = self._free_stem(stem, suffix)
            self._save({stem + suffix: source.encode(errors="replace")})
        self.tallies.append(Tally(stem + suffix, len(source.splitlines())))
        return self.tallies[-1]

    def count_launch(self, tally: Tally) -> bool:
        """Gives whether this launch is to be saved."""
        self._launches += 1
        tally.launches += 1
        return self._folder is not None and self._settings.records(self._launches, tally.launches == 1)

    def save_launch(self, tally: Tally, source: str, arguments: Mapping[str, object]) -> None:
        """The kernel's text, and after it the arguments as they stand before the launch."""
        from ilref.cal.replay import replayable

        kernel = Path(tally.name)
        stem = self._free_stem(f"{kernel.stem}-launch{self._launches}", kernel.suffix)
        files = replayable(source, arguments, Path(stem + kernel.suffix), self._room)
        if files is None:
            self._left_out += 1
        else:
            self._saved += self._save(files)

    def _free_stem(self, stem: str, suffix: str) -> str:
        """Several processes may record into one folder."""
        assert self._folder
        tried = (f"{stem}_{copy}" if copy > 1 else stem for copy in count(1))
        return next(each for each in tried if not (self._folder / f"{each}{suffix}").exists())

    def _save(self, files: Mapping[str, bytes]) -> bool:
        """A recording that cannot be written must not stop the program."""
        assert self._folder
        if (size := sum(map(len, files.values()))) > self._room:
            self._left_out += 1
            return False
        self._room -= size
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            for name, data in files.items():
                with open(self._folder / name, "xb") as file:
                    file.write(data)
        except OSError as fault:
            print(f"ilref: cannot record {fault.filename or self._folder}: {fault.strerror}", file=sys.stderr)
            return False
        return True

    def summary(self) -> str:
        width = max(len(name) for name in ("kernel", *(tally.name for tally in self.tallies)))
        lines = [f"{'kernel':{width}}  lines  launches   seconds"]
        lines += [f"{t.name:{width}}  {t.lines:5}  {t.launches:8,}  {t.seconds:8.3f}" for t in self.tallies]
        if self._folder:
            lines.append(f"{self._saved:,} of {self._launches:,} launches are recorded in {self._folder}.")
        if self._left_out:
            limit = self._settings.record_limit
            lines.append(f"{self._left_out:,} did not fit the limit of {limit} MiB; --record-limit raises it.")
        return "\n".join(lines)
