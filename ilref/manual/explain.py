"""Says what each line of a kernel or a listing does, in terms of that line's own operands."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ilref.errors import Diagnostic
from ilref.il import grammar, printer
from ilref.il.reader import check, parse_source
from ilref.il.script import Version
from ilref.il.spans import record_id_of
from ilref.il.syntax import Operand, Statement
from ilref.manual.markup import lines_of
from ilref.spec import names, store
from ilref.spec.store import Record

Detail = tuple[str, str]  # A piece of the line, and what it means.


@dataclass
class Explanation:
    line: int
    text: str
    entry: str = ""  # The name to look up.
    summary: str = ""
    effect: str = ""  # The operation with the line's operands put in, where it is a single assignment.
    details: list[Detail] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)


def explain_il(source: str | bytes, target: str | None = None) -> list[Explanation]:
    """A line with a mistake gets its diagnostic, and the others are still explained."""
    script, report = parse_source(source)
    explained = [Explanation(number, text.strip()) for number, text in enumerate(report.lines, 1)]
    explainer = _ILExplainer()
    for line, found in zip(script, explained, strict=True):
        if isinstance(line.item, Statement):
            explainer.explain(line.item, found)
        elif isinstance(line.item, Version):
            _introduce(found, store.record("instruction/il_ps"))
    for diagnostic in check(source, target):
        explained[min(max(diagnostic.line, 1), len(explained)) - 1].diagnostics.append(diagnostic)
    return [found for found in explained if found.text or found.diagnostics]


class _ILExplainer:
    def __init__(self) -> None:
        self.literals: dict[int, list[str]] = {}
        self.introduced: set[str] = set()

    def explain(self, statement: Statement, found: Explanation) -> None:
        record, form = statement.record, grammar.form_of(statement)
        _introduce(found, record)
        if statement.name == "dcl_literal" and len(statement.numbers) == 4:
            for literal in (*statement.dsts, *statement.srcs):
                self.literals[literal.number] = [printer.word_text(word) for word in statement.numbers]
        found.details += _suffixes(statement)

        pairs = [*zip(form.dsts, statement.dsts, strict=False), *zip(form.srcs, statement.srcs, strict=False)]
        operands = [(spec, operand, _operand_text(operand, spec["role"])) for spec, operand in pairs]
        written = {spec["name"]: text for spec, _, text in operands}
        found.summary = _substituted(found.summary, written)
        settings = {name: repr(statement.suffixes.get(name, s.default or False)) for name, s in form.suffixes.items()}
        found.effect = _effect(record, settings | written) if written else ""
        is_wide = any(dst.lanes.count("_") < 3 for dst in statement.dsts)
        for spec, operand, text in operands:
            sentences = [_substituted(spec.get("doc", ""), written)]
            if not form.is_declaration:
                sentences += _written_lanes(operand) if spec["role"] == "dst" else self._read_lanes(operand, is_wide)
            found.details.append((text, " ".join(filter(None, sentences))))
        for register in dict.fromkeys(operand.register for _, operand in pairs):
            if register not in self.introduced:
                self.introduced.add(register)
                found.details.append((register, store.records("register")[register]["summary"]))

    def _read_lanes(self, operand: Operand, is_wide: bool) -> Iterator[str]:
        """`is_wide` says that the instruction writes several lanes, so that repeating one is worth a remark."""
        is_uniform = len(set(operand.lanes)) == 1
        if operand.register == "l#" and operand.number in self.literals:
            values = dict(zip("xyzw01", [*self.literals[operand.number], "0", "1.0"], strict=True))
            yield f"Here {', '.join(values[lane] for lane in operand.lanes[: 1 if is_uniform else 4])}."
        elif is_uniform and is_wide:
            yield f"Lane {operand.lanes[0]} is read in every position."
        elif not is_uniform and operand.lanes != grammar.LANES:
            yield f"Read in the order {', '.join(operand.lanes)}."
        for modifier in operand.modifiers:
            if entry := names.resolve_word(f"_{modifier}"):
                yield store.record(entry).get("summary", "")
        if operand.negate:
            yield "Negated." if len(operand.negate) == 4 else f"Negated in {_listed(operand.negate)}."


def _operand_text(operand: Operand, role: str) -> str:
    return printer.register_text(operand) + (printer.mask_text if role == "dst" else printer.selection_text)(operand)


def _suffixes(statement: Statement) -> Iterator[Detail]:
    for name, value in statement.suffixes.items():
        suffix = grammar.form_of(statement).suffixes[name]
        if entry := record_id_of(suffix):
            modifier = store.record(entry)
            chosen = str(value[0] if isinstance(value, tuple) else value)
            docs = (row.get("doc") for row in modifier.get("values", ()) if row["name"] == chosen)
            written = ("_" if suffix.spelling else "") + printer.suffix_text(suffix, value)
            yield written, next(docs, None) or modifier.get("summary", "")


def _written_lanes(operand: Operand) -> Iterator[str]:
    changed = "".join(lane for lane, mark in zip(grammar.LANES, operand.lanes, strict=True) if mark != "_")
    if len(changed) < 4:
        yield f"Only {_listed(changed)} {'is' if len(changed) == 1 else 'are'} written." if changed else "Not written."
    for lane, mark in zip(grammar.LANES, operand.lanes, strict=True):
        if mark in "01":
            yield f"Lane {lane} is set to {mark}.0."


def _listed(lanes: str) -> str:
    return " and ".join(filter(None, (", ".join(lanes[:-1]), lanes[-1])))


def explain_listing(listing: str) -> list[Explanation]:
    """A field's meaning is given where it first appears."""
    explained, introduced = [], set[str]()
    for number, pieces in enumerate(lines_of(listing, "isa"), 1):
        found = Explanation(number, "".join(text for text, _, _ in pieces).rstrip())
        for at, (text, style, entry) in enumerate(pieces):
            if entry and style == "k" and not found.entry:
                _introduce(found, store.record(entry))
                rest = "".join(text for text, style, _ in pieces[at + 1 :] if style != "c1")
                found.effect = _isa_effect(store.record(entry), rest)
            elif entry and entry not in introduced:
                introduced.add(entry)
                found.details.append((text, store.record(entry).get("summary", "")))
        explained += [found] if found.text else []
    return explained


def _isa_effect(record: Record, rest: str) -> str:
    """For an ALU opcode on single words, whose operands stand in the listing as the result and then each source."""
    formal = [*record.get("results", ()), *record.get("sources", ())]
    # A literal is printed as `(0x40000000, 2.0f).x`, of which the hex is its value.
    actual = [
        piece.split()[0] for piece in re.sub(r"\((0x\w+),[^)]*\)(\.\w)?", r"\1", rest).split(",") if piece.strip()
    ]
    is_plain = rest[:1].isspace() and "CLAMP" not in rest and len(record.get("results", ())) == 1
    if (
        not is_plain
        or len(formal) != len(actual)
        or not set(record["slots"].values()) <= {"any", "vec", "trans", "triple"}
    ):
        return ""
    return _effect(record, dict(zip(formal, actual, strict=True)))


def _introduce(found: Explanation, record: Record) -> None:
    found.entry, found.summary = record["name"], record.get("summary", "")


def _effect(record: Record, written: dict[str, str]) -> str:
    operation = record.get("operation", "").strip()
    is_simple = "=" in operation and "\n" not in operation and not record.keys() & {"parameters", "construct"}
    return _substituted(operation, written) if is_simple else ""


def _substituted(text: str, written: dict[str, str]) -> str:
    """A name that is followed by lanes keeps them apart from the operand's own, as in `(r0.wzyx).x`."""

    def actual(found: re.Match[str]) -> str:
        operand = written.get(found[1], found[1])
        return f"({operand})" if found[2] and "." in operand else operand

    return re.sub(r"(?<![\w.])(\w+)(?=(\.[xyzw]+\b)?)", actual, text)
