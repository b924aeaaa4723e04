"""A kernel as CAL sees it: its names, its figures, and what goes into an image."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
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
        interface = self._interface = kernel.ir.interface
        self.stage = interface.stage
        needs = kernel.launcher("il").requirements
        known = sorted(needs.names, key=lambda binding: (len(binding), binding))
        self.layouts = {
            binding: self._layout(binding) for binding in known if re.fullmatch(r"(i|o|cb|uav)\d+|g|p", binding)
        }
        self.samplers = {binding for binding in known if re.fullmatch(r"s\d+", binding)}
        self.planes = {binding for binding in known if re.fullmatch(r"v\d+", binding)}
        self.counters = [k for k in range(CONSTANTS["CAL_MAX_ATOMIC_COUNTER"] + 1) if f"counter{k}" in known]
        self.required = {binding for binding in self.layouts if binding in needs.required or binding.startswith("o")}
        # From CAL's name for each to ilref's.
        self.names = {f"{binding}[]" if len(binding) == 1 else binding: binding for binding in self.layouts}
        self.names |= {binding: binding for binding in sorted(self.samplers)}

    @property
    def text(self) -> str:
        """With what the text alone does not say."""
        stage = f";{self.stage.upper()};\n" if self.is_listing else ""
        return f"{self.source.rstrip()}\n{stage}; .target {self.kernel.target}\n"

    def _layout(self, binding: str) -> str:
        """How a resource is bound to it: as an "output", as "bytes", or as the declared type of an image."""
        if binding.startswith("o"):
            return "output"
        image = self._interface.images.get(binding)
        return "bytes" if image is None or image.stride else image.type or "2d"

    def prepare(self, arguments: Mapping[str, object]) -> Prepared:
        settings = SESSION.settings
        return self.kernel.prepare(
            level=settings.level,
            engine=settings.engine,
            sanitize=settings.sanitize,
            max_iterations=settings.max_iterations,
            **arguments,  # type: ignore[arg-type]
        )

    def figures(self) -> dict[str, int]:
        """The members of a `CALfuncInfo`."""
        chip, stats = self.kernel.chip, self.kernel.stats
        size = self._interface.group_size or (self._interface.max_group_size or 0, 1, 1)
        shared = self._interface.sizes.get("sr", 0) // 16
        return {
            "maxScratchRegsNeeded": stats.scratch,
            "numSharedGPRUser": shared,
            "numSharedGPRTotal": shared,
            "numThreadPerGroup": math.prod(size),
            **{f"numThreadPerGroup{axis}": side for axis, side in zip("XYZ", size, strict=True)},
            "numWavefrontPerSIMD": chip.gprs // max(1, stats.gprs),
            "wavefrontSize": chip.wavefront,
            "numGPRsAvailable": chip.gprs // 2,
            "numGPRsUsed": stats.gprs,
            "LDSSizeAvailable": chip.lds_kib * 1024,
            "LDSSizeUsed": stats.lds,
            "stackSizeAvailable": 256,
            "stackSizeUsed": stats.stack,
        }

    def encoding(self, target: int) -> Encoding:
        from ilref.containers.cal_image import Encoding

        try:
            machine_code = self.kernel.binary
        except Error:
            machine_code = b""  # What has no machine code here still runs from its IL.
        names = tuple(self.names)
        return Encoding(target, self.kernel.target, self.stage, machine_code, self.source, self.is_listing, names)
