"""The counts of a GCN listing, in the form of the analyzer's own report."""

from collections.abc import Iterable, Mapping

from ilref.spec.chips import Chip
from ilref.vliw.analysis import Figure, Line, Report

NOTE = "This GCN code is LLVM's, not AMD's, and ilref does not run it."
_KINDS = {
    "vector": "Vector ALU instructions",
    "scalar": "Scalar and flow instructions",
    "scalar_loads": "Scalar loads",
    "memory": "Vector memory instructions",
    "lds": "LDS instructions",
}
_LABELS = {
    **_KINDS,
    "code_bytes": "Code bytes",
    "vgprs": "Vector registers",
    "sgprs": "Scalar registers",
    "scratch_bytes": "Scratch bytes",
    "lds_bytes": "LDS bytes",
    "wavefronts": "Wavefronts per SIMD",
}
_LINK = "guide/gcn.html#the-counts"


def instructions(stats: Mapping[str, int]) -> int:
    return sum(stats[kind] for kind in _KINDS)


def figures(stats: Mapping[str, int]) -> list[Figure]:
    return [
        Figure(key=k, label=label, value=stats[k], text=f"{stats[k]:,}", link=_LINK) for k, label in _LABELS.items()
    ]


def report(chip: Chip, rows: Iterable[tuple[str, int]], stats: Mapping[str, int]) -> Report:
    """It has no times, and so no launch and no bottleneck."""
    return Report(
        target=chip.name,
        board=chip.board,
        note=NOTE,
        work_items=0,
        bottleneck="unknown",
        figures=figures(stats),
        listing=[Line(text=text, line=line, live_lanes=None, live_gprs=None) for text, line in rows],
    )
