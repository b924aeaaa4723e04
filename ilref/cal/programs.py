"""A kernel as CAL sees it: its names, its figures, and what goes into an image."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from ilref.cal.abi import CONSTANTS
from ilref.cal.recording import Tally
from ilref.cal.session import SESSION
from ilref.errors import Error

if TYPE_CHECKING:
    from ilref.containers.cal_image import Encoding
    from ilref.kernel import Kernel
    from ilref.sim.prepared import Prepared


class Program:
    def __init__(self, tally: Tally, kernel: Kernel, source: str, listed_stage: str | None) -> None:
        self.tally, self.kernel, self.source = tally, kernel, source
        self.is_listing = listed_stage is not None
        self.stage, known = kernel.stage, {each.name: each for each in kernel.bindings}
        memories = [each for each in known.values() if re.fullmatch(r"(i|o|cb|uav)\d+|g|p", each.name)]
        # How a resource is bound to each: as an "output", as "bytes", or as the declared type of an image.
        self.layouts = {each.name: each.layout or ("output" if each.kind == "output" else "bytes") for each in memories}
        self.required = {each.name for each in memories if each.required or each.kind == "output"}
        self.samplers = {name for name, each in known.items() if each.kind == "sampler"}
        self.planes = {name for name, each in known.items() if each.kind == "interpolant"}
        self.counters = [k for k in range(CONSTANTS["CAL_MAX_ATOMIC_COUNTER"] + 1) if f"counter{k}" in known]
        self.written = {each.name for each in memories if each.written}
        # From CAL's name for each to ilref's.
        self.names = {f"{binding}[]" if len(binding) == 1 else binding: binding for binding in self.layouts}
        self.names |= {binding: binding for binding in sorted(self.samplers)}

    @property
    def text(self) -> str:
        """With what the text alone does not say."""
        stage = f";{self.stage.upper()};\n" if self.is_listing else ""
        return f"{self.source.rstrip()}\n{stage}; .target {self.kernel.target}\n"

    def prepare(self, arguments: Mapping[str, object]) -> Prepared:
        settings = SESSION.settings
        return self.kernel.prepare(
            level=settings.level,
            engine=None if "lds" in arguments else settings.engine,
            sanitize=settings.sanitize,
            max_iterations=settings.max_iterations,
            **arguments,  # type: ignore[arg-type]
        )

    def figures(self) -> dict[str, int]:
        """The members of a `CALfuncInfo`."""
        chip, (size, shared, _, _) = self.kernel.chip, self.kernel.sharing
        found = {
            "numSharedGPRUser": shared,
            "numSharedGPRTotal": shared,
            "numThreadPerGroup": math.prod(size),
            **{f"numThreadPerGroup{axis}": side for axis, side in zip("XYZ", size, strict=True)},
            "wavefrontSize": chip.wavefront,
            "numGPRsAvailable": chip.gprs // 2,
            "LDSSizeAvailable": chip.lds_kib * 1024,
            "stackSizeAvailable": 256,
        }
        with suppress(Error):  # What has no machine code here still runs from its IL.
            stats = self.kernel.stats
            found |= {"maxScratchRegsNeeded": stats.scratch, "numGPRsUsed": stats.gprs, "LDSSizeUsed": stats.lds}
            found |= {"numWavefrontPerSIMD": chip.gprs // max(1, stats.gprs), "stackSizeUsed": stats.stack}
        return found

    def encoding(self, target: int) -> Encoding:
        from ilref.containers.cal_image import Encoding

        try:
            machine_code = self.kernel.binary
        except Error:
            machine_code = b""
        names = tuple(self.names)
        return Encoding(target, self.kernel.target, self.stage, machine_code, self.source, self.is_listing, names)
