"""The report of `ilref analyze`: what a machine program takes from its chip, and what would hold it back."""

from typing import NamedTuple, NotRequired, TypedDict

from ilref.errors import error
from ilref.ir.memory import Kind
from ilref.isa.conventions import ATOMIC_RETURNS, buffer_memory
from ilref.isa.listing import listing_with_lines
from ilref.isa.model import SEL_0, SEL_MASK, Code, Fielded
from ilref.isa.opcodes import opcodes, require_vliw
from ilref.isa.usage import stage_of
from ilref.spec.chips import Chip
from ilref.vliw.analysis_live import gprs_in, live_by_line
from ilref.vliw.memory import ROW
from ilref.vliw.stats import Stats, stats

NOTE = (
    "IL is compiled by ilref's compiler, not AMD's. The times are estimates that count each instruction once, "
    "however often it runs."
)
PAGE = "tools/analyze.html"
WORK_ITEMS, MAX_WORK_ITEMS = 1 << 20, 1 << 48
MAX_WAVEFRONTS, MAX_GROUPS = 32, 8  # On one SIMD.
RESERVED_GPRS = 8  # Four clause temporaries for each of the two wavefronts that take turns.
WORD = 4


class Figure(TypedDict):
    key: str
    label: str
    value: float | str | dict[str, int] | None
    text: str
    link: str  # From the root of the manual.


class Line(TypedDict):
    text: str
    line: int  # In the source, or 0.
    file: NotRequired[str]  # Only for OpenCL C: an included file, or empty.
    live_lanes: int | None
    live_gprs: int | None


class Report(TypedDict):
    target: str
    board: str
    note: str
    work_items: int
    bottleneck: str
    figures: list[Figure]
    listing: list[Line]


class Occupancy(NamedTuple):
    wavefronts: int
    limit: str


def analyze(code: Code, work_items: int = WORK_ITEMS) -> Report:
    """Counts the program as it stands, and estimates its time for a launch of `work_items`."""
    require_vliw(code.chip)
    if not 1 <= work_items <= MAX_WORK_ITEMS:
        raise error("bad-launch", f"the number of work-items must be from 1 to {MAX_WORK_ITEMS}")
    chip, counts = code.chip, stats(code)
    lines = _lines(code, counts.gprs)
    times = milliseconds(chip, work_items, counts.alu_bundles, counts.fetches, counts.writes, memory_bytes(code))
    bottleneck = max(times, key=times.__getitem__) if any(times.values()) else "none"
    return Report(
        target=chip.name,
        board=chip.board,
        note=NOTE,
        work_items=work_items,
        bottleneck=bottleneck,
        figures=[
            *_instruction_figures(counts),
            *_storage_figures(counts, max(line["live_lanes"] or 0 for line in lines)),
            *_occupancy_figures(occupancy(chip, counts.gprs, _group_size(code), counts.lds)),
            *_time_figures(times, bottleneck, work_items / (chip.mhz * 1e3)),
        ],
        listing=lines,
    )


def milliseconds(chip: Chip, work_items: int, bundles: int, fetches: int, writes: int, moved: int) -> dict[str, float]:
    """How long each part of the chip would take by itself. The counts, and the bytes `moved`, are one work-item's."""
    each = work_items / (chip.mhz * 1e3)
    return {
        "ALU": each * bundles / (chip.simds * chip.lanes),
        "fetch": each * fetches / chip.fetch_units,
        "export": each * writes / chip.export_units,
        "memory": work_items * moved / (chip.gigabytes_per_second * 1e6),
    }


def occupancy(chip: Chip, gprs: int, group_size: int = 0, lds: int = 0) -> Occupancy:
    """How many wavefronts fit on a SIMD, and what keeps out the next. A pixel kernel has no `group_size`."""
    limits = {"chip": MAX_WAVEFRONTS, "registers": (chip.gprs - RESERVED_GPRS) // max(gprs, 1)}
    if group_size:
        each = -(-group_size // chip.wavefront)
        limits = {name: most - most % each for name, most in limits.items()} | {"groups": MAX_GROUPS * each}
        if lds:
            limits["LDS"] = chip.lds_kib * 1024 // lds * each
    limit = min(limits, key=limits.__getitem__)
    return Occupancy(limits[limit], limit)


def memory_bytes(code: Code) -> int:
    """One work-item's traffic. Caches are taken to serve constants, and all but the widest fetch from each resource."""
    table = opcodes(code.chip.family)
    lanes = 0
    widest: dict[int, int] = {}
    for fetch in code.fetches():
        read = len({selector for selector in fetch.swizzle("dst_sel") if selector < SEL_0})
        if fetch.op.startswith("RD_"):
            lanes += read * (fetch["burst_count"] + 1)
        elif table[fetch.op].field in ("tex", "vtx") and not fetch.op.startswith(("GET_", "SET_", "KEEP_")):
            resource = fetch["buffer_id"] or fetch["resource_id"]
            memory = None if resource in ATOMIC_RETURNS else buffer_memory(resource)
            if not (memory and memory.kind in (Kind.CONSTANTS, Kind.IMMEDIATE)):
                widest[resource] = max(read, widest.get(resource, 0))
    lanes += sum(_lanes_moved(code, cf) for cf in code.cf if table[cf.op].field == "cf_export")
    return WORD * (lanes + sum(widest.values()))


def _lanes_moved(code: Code, cf: Fielded) -> int:
    burst = cf["burst_count"] + 1
    if cf.op.startswith("MEM_"):
        return burst * cf["comp_mask"].bit_count()
    is_stored = cf["type"] == 0 and (code.interface is None or f"o{cf['array_base']}" in code.interface.names)
    return burst * sum(selector != SEL_MASK for selector in cf.swizzle("sel")) if is_stored else 0


def _group_size(code: Code) -> int:
    """A compute program that does not say is taken to have groups of one wavefront."""
    if stage_of(code) != "cs":
        return 0
    if code.interface and code.interface.group_size:
        x, y, z = code.interface.group_size
        return x * y * z
    return (code.interface and code.interface.max_group_size) or code.chip.wavefront


def _lines(code: Code, gprs: int) -> list[Line]:
    text, source_lines = listing_with_lines(code)
    live = iter(live_by_line(code, gprs))
    lines = []
    for row, line in zip(text.splitlines(), source_lines, strict=True):
        is_instruction = not row.lstrip().startswith((";", "LITERALS", "END_OF_PROGRAM"))
        lanes = next(live, None) if is_instruction else None
        counts = (None, None) if lanes is None else (lanes.bit_count(), gprs_in(lanes))
        lines.append(Line(text=row, line=line, live_lanes=counts[0], live_gprs=counts[1]))
    return lines


def _figure(key: str, label: str, value: float | str | dict[str, int] | None, anchor: str, text: str = "") -> Figure:
    return Figure(key=key, label=label, value=value, text=text or str(value), link=f"{PAGE}#{anchor}")


def _instruction_figures(counts: Stats) -> list[Figure]:
    units = counts.unit_ops
    return [
        _figure("alu_bundles", "ALU bundles", counts.alu_bundles, "bundles"),
        _figure("alu_ops", "Slots filled", counts.alu_ops, "slot-use"),
        _figure("packing", "Slot use", counts.packing, "slot-use", f"{counts.packing:.0%}"),
        _figure("unit_ops", "Slots x/y/z/w/t", units, "slot-use", "/".join(map(str, units.values()))),
        _figure("fetches", "Fetches", counts.fetches, "fetches-and-writes"),
        _figure("writes", "Writes", counts.writes, "fetches-and-writes"),
        _figure("alu_clauses", "ALU clauses", counts.alu_clauses, "clauses"),
        _figure("fetch_clauses", "Fetch clauses", counts.fetch_clauses, "clauses"),
        _figure("cf_instructions", "CF instructions", counts.cf_instructions, "clauses"),
    ]


def _storage_figures(counts: Stats, peak: int) -> list[Figure]:
    return [
        _figure("gprs", "Registers", counts.gprs, "registers"),
        _figure("temporaries", "Clause temporaries", counts.temporaries, "registers"),
        _figure("live_lanes", "Most live lanes", peak, "live-registers"),
        _figure("scratch", "Scratch bytes", counts.scratch * ROW, "scratch"),
        _figure("stack", "Stack entries", counts.stack, "stack"),
        _figure("lds", "LDS bytes", counts.lds, "wavefronts"),
    ]


def _occupancy_figures(fit: Occupancy) -> list[Figure]:
    return [
        _figure("wavefronts", "Wavefronts per SIMD", fit.wavefronts, "wavefronts"),
        _figure("wavefront_limit", "Limited by", fit.limit, "wavefronts"),
    ]


def _time_figures(times: dict[str, float], bottleneck: str, at_one_a_clock: float) -> list[Figure]:
    ratio = times["ALU"] / times["fetch"] if times["fetch"] else None
    rate = at_one_a_clock / times[bottleneck] if bottleneck in times else None
    return [
        _figure("alu_fetch", "ALU:Fetch", ratio, "alu-fetch-ratio", "-" if ratio is None else f"{ratio:.2f}"),
        *(
            _figure(f"{part.lower()}_ms", f"{part[0].upper()}{part[1:]} time, ms", time, "times", f"{time:.4f}")
            for part, time in times.items()
        ),
        _figure("bottleneck", "Bottleneck", bottleneck, "bottleneck"),
        _figure("items_per_clock", "Work-items per clock", rate, "bottleneck", "-" if rate is None else f"{rate:.2f}"),
    ]
