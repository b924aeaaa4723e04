"""Checks a kernel against its stage and chip, and chooses a chip where none is named."""

from collections.abc import Sequence
from dataclasses import dataclass

from ilref.il import grammar
from ilref.il.macros import registers_of, whole
from ilref.il.report import Report
from ilref.il.syntax import Statement
from ilref.spec.chips import PREFERRED, STAGE_SINCE, Chip, chip, chips
from ilref.spec.entries import STAGE_NAMES
from ilref.spec.shapes import Record, Stage


@dataclass
class _Feature:
    """Something that only some chips or stages have, and where the kernel first uses it."""

    name: str
    line: int
    column: int = 0
    since: str = "r600"
    until: str = "si"
    needs_doubles: bool = False
    stages: Sequence[Stage] = ()

    def is_on(self, target: Chip) -> bool:
        return target.is_within(self.since, self.until) and (target.doubles or not self.needs_doubles)


def _feature_of(record: Record, line: int, column: int) -> _Feature:
    since, until = record.get("since", "r600"), record.get("until", "si")
    return _Feature(
        f"`{record['name']}`", line, column, since, until, record.get("needs_doubles", False), record.get("stages", ())
    )


def check_target(statements: list[Statement], stage: str, stage_line: int, named: Chip | None, report: Report) -> Chip:
    features = _features(statements)
    if stage in STAGE_SINCE:
        features.append(_Feature(f"{STAGE_NAMES[stage]} kernels", stage_line, since=STAGE_SINCE[stage]))
    limited = [each for each in features if each.needs_doubles or (each.since, each.until) != ("r600", "si")]
    target = named or min(map(chip, PREFERRED), key=lambda each: sum(not feature.is_on(each) for feature in limited))
    misplaced: set[int] = set()  # An instruction and its register may both be, and one error says enough.
    for feature in features:
        stages = feature.stages
        if feature.line in misplaced:
            continue
        if stage and stages and stage not in stages:
            misplaced.add(feature.line)
            *others, last = (STAGE_NAMES[each] for each in stages)
            kinds = f"{', '.join(others)} and {last}" if others else last
            message = f"{feature.name} is for {kinds} kernels, and this is a {STAGE_NAMES[stage]} kernel"
            hint = f"a {STAGE_NAMES[stages[0]]} kernel starts with `il_{stages[0]}_2_0`"
            report.error_at(feature.line, feature.column, "wrong-stage", message, hint)
        elif not feature.is_on(target):
            hint = "" if named else "no chip has everything that this kernel uses"
            report.error_at(feature.line, feature.column, "wrong-chip", _why_not(feature, target), hint)
    return target


def _features(statements: list[Statement]) -> list[_Feature]:
    found: dict[tuple[str, str], _Feature] = {}
    patterns: set[str] = set()
    for statement in statements:
        if statement.pattern and statement.pattern in patterns:
            continue
        patterns.add(statement.pattern)
        name, line = statement.record["name"], statement.line
        if (name, "") not in found:
            found[name, ""] = _feature_of(statement.record, line, statement.column)
        for key in statement.suffixes:
            if (name, key) not in found:
                suffix = grammar.form(name).suffixes[key]
                title, since = f"`{name}` with `_{suffix.spelling}`", suffix.since or "r600"
                found[name, key] = _Feature(title, line, statement.column, since, stages=suffix.stages)
        for operand, column in registers_of(statement):
            if ("", operand.register) not in found:
                record = grammar.register(operand.register).record
                found["", operand.register] = _feature_of(record, line, column)
    return [*found.values(), *_second_uav(statements)]


def _second_uav(statements: list[Statement]) -> list[_Feature]:
    """R700 has only one."""
    uavs = [each for each in statements if not each.pattern and grammar.form_of(each).declares == "uav"]
    further = [uav for uav in uavs if not uav.faulty and whole(uav, "id") != whole(uavs[0], "id")]
    return [_Feature("a second UAV", uav.line, uav.column, since="evergreen") for uav in further[:1]]


def _why_not(feature: _Feature, target: Chip) -> str:
    having = [each for each in chips().values() if feature.is_on(each)]
    order = list(chips().values())
    if target.is_within(feature.since, feature.until):
        reason = f"it needs a chip with double precision ({', '.join(each.name for each in having)})"
    elif not having:
        reason = "no chip that ilref knows has it"
    elif order.index(having[0]) > order.index(target):
        first = next((each for each in having if each.name in PREFERRED), having[0])
        reason = f"it came later, with the {having[0].generation} generation ({first.name})"
    else:
        reason = f"it was dropped after {having[-1].name}"
    return f"{target.name} does not have {feature.name}: {reason}"
