"""The read ports of a bundle: which operands may be read together, and which bank swizzles would let them."""

from collections.abc import Iterator

from ilref.ir.attributes import LANES
from ilref.isa.model import CONSTANT_FILE, GPRS, INLINE, KCACHE, LITERAL, PS, PV, T_UNIT, UNITS, Source

# The digits are the cycles in which src0, src1 and src2 are read.
VECTOR_SWIZZLES = ("VEC_012", "VEC_021", "VEC_120", "VEC_102", "VEC_201", "VEC_210")
SCALAR_SWIZZLES = ("SCL_210", "SCL_122", "SCL_212", "SCL_221")
_CYCLES = {name: tuple(map(int, name[4:])) for name in VECTOR_SWIZZLES + SCALAR_SWIZZLES}

Reader = tuple[int, tuple[Source, ...]]  # A unit and the sources that its opcode reads.
Ports = dict[tuple[int, int], tuple[int, bool]]  # For each cycle and lane, the GPR and whether it is relative.


def swizzles_of(unit: int) -> tuple[str, ...]:
    return SCALAR_SWIZZLES if unit == T_UNIT else VECTOR_SWIZZLES


def uses_constant_port(source: Source) -> bool:
    return KCACHE[0] <= source.sel < KCACHE[1] + 32 or source.sel >= CONSTANT_FILE


def is_constant(source: Source) -> bool:
    return uses_constant_port(source) or source.sel in INLINE or source.sel == LITERAL


def gpr_conflict(readers: list[Reader], swizzles: list[int]) -> str:
    """What goes wrong with these bank swizzles, or "" if nothing does."""
    ports: Ports = {}
    for (unit, sources), swizzle in zip(readers, swizzles, strict=True):
        if swizzle >= len(swizzles_of(unit)):
            return f"unit {UNITS[unit]} has no bank swizzle {swizzle}"
        if conflict := _reserve(ports, unit, sources, swizzle):
            return conflict
    return ""


def working_swizzles(readers: list[Reader]) -> list[int] | None:
    return next(_search({}, readers), None)


def _search(ports: Ports, readers: list[Reader]) -> Iterator[list[int]]:
    if not readers:
        yield []
        return
    unit, sources = readers[0]
    tried = []
    for swizzle in range(len(swizzles_of(unit))):
        taken = dict(ports)
        if not _reserve(taken, unit, sources, swizzle) and taken not in tried:
            tried.append(taken)
            yield from ([swizzle, *rest] for rest in _search(taken, readers[1:]))


def _reserve(ports: Ports, unit: int, sources: tuple[Source, ...], swizzle: int) -> str:
    cycles = _CYCLES[swizzles_of(unit)[swizzle]]
    # The t unit spends its first cycles on its constants.
    first_free = sum(map(is_constant, sources)) if unit == T_UNIT else 0
    for position, (source, cycle) in enumerate(zip(sources, cycles, strict=False)):
        if cycle < first_free and (source.sel < GPRS or source.sel in (PV, PS)):
            return f"unit t reads a constant in cycle {cycle}, so it cannot read src{position} then"
        if source.sel >= GPRS:
            continue
        register = (source.sel, source.rel)
        if (
            position == 1
            and unit != T_UNIT
            and (*register, source.chan) == (sources[0].sel, sources[0].rel, sources[0].chan)
        ):
            continue
        holder = ports.setdefault((cycle, source.chan), register)
        if holder != register:
            lane = LANES[source.chan]
            return f"R{holder[0]}.{lane} and R{source.sel}.{lane} both need the {lane} read port in cycle {cycle}"
    return ""
