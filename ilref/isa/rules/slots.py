"""The rules within one bundle: which operations may share it, in which units, and with which modifiers."""

from collections.abc import Iterator
from functools import cache

from ilref.ir.attributes import LANES
from ilref.ir.ops import word_types
from ilref.isa import ports
from ilref.isa.conventions import spread
from ilref.isa.model import PARAMETERS, T_UNIT, UNITS, Alu, Bundle
from ilref.isa.opcodes import EARLY_FAMILIES, literal_slots, opcodes, operations
from ilref.isa.rules.fault import Fault
from ilref.spec.chips import Chip
from ilref.spec.store import records

REDUCTIONS = frozenset({"DOT4", "DOT4_IEEE", "MAX4", "CUBE"})
_SHAPES = {
    "pair": ("x and y, or z and w", ({0, 1}, {2, 3})),
    "triple": ("x, y and z", ({0, 1, 2}, {0, 1, 2, 3})),
    "quad": ("x, y, z and w", ({0, 1, 2, 3},)),
}
KEPT_LANES = {"INTERP_XY": "xy", "INTERP_ZW": "zw", "INTERP_X": "x", "INTERP_Z": "z"}


def unit_faults(bundle: Bundle, placed: list[int], chip: Chip) -> Iterator[tuple[Alu, Fault]]:
    table = opcodes(chip.family)
    for position, (alu, unit) in enumerate(zip(bundle.ops, placed, strict=True)):
        name, record = table[alu.op].listing, records("isa")[alu.op]
        if not chip.has(record):
            yield alu, Fault("slot-rule", f"{chip.name} has no unit that runs {name}", "choose a chip with doubles")
        elif unit in placed[:position]:
            advice = f"move {name} to a bundle of its own"
            yield alu, Fault("slot-rule", f"two operations need unit {UNITS[unit]}", advice)
        elif UNITS[unit] not in (allowed := record.get("units", UNITS)):
            yield alu, Fault("slot-rule", f"{name} cannot run in unit {UNITS[unit]}", f"use {' or '.join(allowed)}")
        elif position and unit < placed[position - 1]:
            message = f"unit {UNITS[unit]} comes after unit {UNITS[placed[position - 1]]}"
            yield alu, Fault("slot-rule", message, "write the operations in the order x, y, z, w, t")
        elif alu.unit not in (None, unit):
            yield alu, _misplaced(alu, unit, chip.family)


def _misplaced(alu: Alu, unit: int, family: str) -> Fault:
    """A fault of the listing alone: no bit of the machine code names the unit."""
    opcode = opcodes(family)[alu.op]
    if opcode.slots == "trans":
        why = "only that unit has it"
    elif unit == T_UNIT:
        why = f"unit {LANES[alu.chan]} is taken"
    elif alu.unit == T_UNIT and opcode.slots != "any":
        why = "it cannot run in t"
    else:
        why = f"its result goes to lane {LANES[alu.chan]}"
    message = f"the hardware runs {opcode.listing} in unit {UNITS[unit]}, because {why}"
    return Fault("unit-letter", message, f"write it as {UNITS[unit]}:", runs=True)


def operation_faults(bundle: Bundle, placed: list[int], family: str) -> Iterator[tuple[Alu, Fault]]:
    firsts = []
    for slots in operations(bundle, family):
        first = next(iter(slots.values()))
        firsts.append(first)
        if opcodes(family)[first.op].slots in _SHAPES:
            yield from ((first, fault) for fault in _wide_faults(slots, family))
        for part, alu in enumerate(slots.values()):
            yield from ((alu, fault) for fault in _modifier_faults(alu, part, family))
    yield from _sharing_faults(firsts, family)
    by_unit = dict(zip(placed, bundle.ops, strict=True))
    for unit, alu in by_unit.items():
        if opcodes(family)[alu.op].builds_on:
            yield from ((alu, fault) for fault in _chain_faults(alu, unit, by_unit))


def _wide_faults(slots: dict[int, Alu], family: str) -> Iterator[Fault]:
    first, *others = slots.values()
    opcode = opcodes(family)[first.op]
    wanted, shapes = _SHAPES[opcode.slots]
    are_copies = opcode.slots == "triple" or first.op.startswith(("MULLO", "MULHI"))
    count = opcode.source_count
    if set(slots) not in shapes:
        advice = "repeat it in each of them, with ____ where the result is not wanted"
        yield Fault("slot-rule", f"{opcode.listing} needs units {wanted}", advice)
    elif are_copies and any(other.sources[:count] != first.sources[:count] for other in others):
        yield Fault("slot-rule", f"the copies of {opcode.listing} differ", "give each the same operands")
    elif first.op in REDUCTIONS and any((other.omod, other.clamp) != (first.omod, first.clamp) for other in others):
        message = f"the slots of {opcode.listing} differ in their scale or CLAMP"  # EG 85
        yield Fault("modifier-rule", message, "give all four the same")
    elif first.op in KEPT_LANES:
        yield from _interpolation_faults(slots, KEPT_LANES[first.op])


def _interpolation_faults(slots: dict[int, Alu], kept: str) -> Iterator[Fault]:
    """EG 107."""
    name = next(iter(slots.values())).op
    if any(alu.write and LANES[unit] not in kept for unit, alu in slots.items()):
        yield Fault("slot-rule", f"{name} has results only in {kept}", "write ____ in its other slots")
    if any(ports.VECTOR_SWIZZLES[alu.bank_swizzle :][:1] != ("VEC_210",) for alu in slots.values()):
        yield Fault("gpr-port", f"{name} must read its register in the last cycle", "use VEC_210 on each slot")
    parameters = {alu.sources[1].sel for alu in slots.values()}
    if len(parameters) > 1 or min(parameters) < PARAMETERS:
        yield Fault("slot-rule", f"the slots of {name} do not read one parameter", "give each the same, as in Param0")


def _modifier_faults(alu: Alu, part: int, family: str) -> Iterator[Fault]:
    integer_sources, gives_integer, gives_predicate = _types(alu.op, part, family)
    name = opcodes(family)[alu.op].listing
    if (alu.update_pred or alu.update_exec_mask) and not gives_predicate:
        message = f"{name} computes no predicate, so it cannot update one or the mask"  # EG 89
        yield Fault("modifier-rule", message, "remove UPDATE_PRED and UPDATE_EXEC_MASK")
    for position in integer_sources:
        if alu.sources[position].neg or alu.sources[position].abs:
            message = f"source {position + 1} of {name} is an integer, which takes no sign or bars"  # EG 72
            yield Fault("modifier-rule", message, "use SUB_INT or MAX_INT first")
    is_scaled = alu.omod and not (family == "cayman" and alu.update_exec_mask)
    if gives_integer and (is_scaled or alu.clamp):
        yield Fault("modifier-rule", f"{name} gives an integer, which takes no scale or CLAMP", "remove it")  # EG 87


@cache
def _types(op: str, part: int, family: str) -> tuple[tuple[int, ...], bool, bool]:
    """For one slot of an opcode: its integer sources, and whether it gives an integer, and a predicate."""
    record = records("isa")[op]
    if "results" not in record or op in ("MOV", "FLT16_TO_FLT32"):  # Their words may be floats.
        return (), False, False
    parts = spread(op, family)
    slot = parts[min(part, len(parts) - 1)]
    results = dict(record.get("results", {}))
    gives_predicate = results.pop("predicate", None) is not None
    read, given = (
        [kind for kind in operands.values() for _ in range(len(word_types(kind)))]
        for operands in (record.get("sources", {}), results)
    )
    integers = tuple(
        position for position, word in enumerate(slot.sources[: record["source_count"]]) if read[word][0] != "f"
    )
    return integers, bool(given) and all(kind[0] != "f" for kind in given), gives_predicate


def _sharing_faults(firsts: list[Alu], family: str) -> Iterator[tuple[Alu, Fault]]:
    """EG 84 also forbids two kills together, but AMD's compiler and Mesa both issue four."""
    table = opcodes(family)
    deciding = [alu for alu in firsts if alu.op.startswith(("PRED_SET", "KILL"))]
    rivals = {
        "a predicate test cannot share a bundle with another, or with a kill": (
            deciding if any(alu.op.startswith("PRED_SET") for alu in deciding) else []
        ),
        "a bundle holds one MOVA": [  # EG 89
            alu for alu in firsts if alu.op.startswith("MOVA") and family not in EARLY_FAMILIES
        ],
    }
    if any(alu.op.startswith("SET_CF_IDX") for alu in firsts):  # EG 329
        rivals["SET_CF_IDX cannot share a bundle with another, a MOVA or an LDS operation"] = [
            alu for alu in firsts if alu.op.startswith(("SET_CF_IDX", "MOVA", "LDS_"))
        ]
    for message, found in rivals.items():
        if len(found) > 1:
            yield found[1], Fault("slot-rule", message, f"move {table[found[1].op].listing} to a bundle of its own")


def _chain_faults(alu: Alu, unit: int, by_unit: dict[int, Alu]) -> Iterator[Fault]:
    builds_on = records("isa")[alu.op]["builds_on"]
    distance, wanted = builds_on["distance"], builds_on.get("opcodes")
    above = by_unit.get(unit + distance) if unit + distance < T_UNIT else None
    if above is None or (wanted and above.op not in wanted):
        message = f"{alu.op} has no {wanted[0] if wanted else 'result'} in its bundle to build on"
        yield Fault("slot-rule", message, f"put one {distance} unit(s) further towards w")
    elif alu.op in ("ADD_PREV", "MULADD_PREV") and (above.omod or above.clamp):
        message = f"{alu.op} cannot build on a result with a scale or CLAMP"  # EG 163, 271
        yield Fault("modifier-rule", message, f"remove it from unit {UNITS[unit + distance]}")


def port_faults(bundle: Bundle, readers: list[ports.Reader], family: str) -> Iterator[Fault]:
    if (len(bundle.literals) + 1) // 2 > literal_slots(bundle):
        message = "the hardware would take an unread literal for an instruction"
        yield Fault("literal-rule", message, "remove the literal's suffix")
    constants = {
        (source.sel, source.rel, source.chan)
        for _, sources in readers
        for source in sources
        if ports.uses_constant_port(source) and (family in EARLY_FAMILIES or source.sel < PARAMETERS)
    }
    halves = {(sel, rel, chan // 2) for sel, rel, chan in constants}
    if family == "r600" and len(constants) > 4:
        message = f"{len(constants)} different constants are read, and the constant ports give 4"
        yield Fault("constant-port", message, "move an operation to another bundle")
    elif family != "r600" and len(halves) > 2:
        message = f"{len(halves)} different halves (xy or zw) of constants are read, and the constant ports give 2"
        advice = "move an operation to another bundle, or copy a constant to a register first"
        yield Fault("constant-port", message, advice)
    if any(unit == T_UNIT and sum(map(ports.is_constant, sources)) > 2 for unit, sources in readers):
        yield Fault("constant-port", "unit t reads at most two constants", "copy one of them to a register first")
    elif conflict := ports.gpr_conflict(readers, [alu.bank_swizzle for alu in bundle.ops]):
        yield Fault("gpr-port", conflict, _swizzle_advice(bundle, readers))


def _swizzle_advice(bundle: Bundle, readers: list[ports.Reader]) -> str:
    swizzles = ports.working_swizzles(readers)
    if swizzles is None:
        return "no bank swizzles fit: move an operation to another bundle, or a value to another lane"
    changes = [
        f"{ports.swizzles_of(unit)[swizzle]} on {UNITS[unit]}"
        for alu, (unit, _), swizzle in zip(bundle.ops, readers, swizzles, strict=True)
        if swizzle != alu.bank_swizzle
    ]
    return f"use {' and '.join(changes)}"
