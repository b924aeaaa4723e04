"""Says what each line of a kernel or a listing does, in terms of that line's own operands."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from ilref.errors import Diagnostic, Error
from ilref.il import grammar, printer
from ilref.il.lower import lower
from ilref.il.reader import check, parse_source, read
from ilref.il.script import Version
from ilref.il.spans import record_id_of
from ilref.il.syntax import Operand, Statement
from ilref.ir.attributes import LANES
from ilref.ir.interpreter_limits import deep_recursion
from ilref.ir.nodes import Program
from ilref.ir.uses import MOVED, Use, moved_constants, union
from ilref.isa.assembler import assemble
from ilref.isa.formulas import LaterUses, formulas, number_text, substituted
from ilref.isa.lift import lift_binary
from ilref.isa.scanner import plain_lines
from ilref.manual.markup import lines_of
from ilref.spec import names, store
from ilref.spec.store import Record

Detail = tuple[str, str]  # A piece of the line, and what it means.
_KINDS = {"float": "f32", "int": "i32", "uint": "u32", "double": "f64", "int64": "i64"}
_OF_USE = {Use.DOUBLE: "double", Use.LONG: "int64", Use.FLOAT: "float", Use.SIGNED: "int", Use.UNSIGNED: "uint"}
_WIDE_KINDS = ("double", "int64")
_SCALES = {"x2": "* 2", "x4": "* 4", "x8": "* 8", "d2": "/ 2", "d4": "/ 4", "d8": "/ 8"}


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
    explained = [Explanation(line.number, report.lines[line.number - 1].strip()) for line in script]
    explainer = _ILExplainer(_later_uses(lambda: lower(read(source, target))))
    for line, found in zip(script, explained, strict=True):
        if isinstance(line.item, Statement):
            explainer.explain(line.item, found)
        elif isinstance(line.item, Version):
            _introduce(found, store.record("instruction/il_ps"))
    return _with_diagnostics(explained, check(source, target))


def _later_uses(program: Callable[[], Program]) -> LaterUses:
    """Nothing is known of a kernel that cannot run."""
    try:
        with deep_recursion:
            return moved_constants(program())
    except Error:
        return {}


class _ILExplainer:
    def __init__(self, later: LaterUses) -> None:
        self.literals: dict[int, tuple[int, ...]] = {}
        self.later, self.line = later, 0
        self.introduced: set[str] = set()

    def explain(self, statement: Statement, found: Explanation) -> None:
        record, form = statement.record, grammar.form_of(statement)
        self.line = found.line
        _introduce(found, record)
        if statement.name == "dcl_literal" and len(statement.numbers) == 4:
            for literal in (*statement.dsts, *statement.srcs):
                self.literals[literal.number] = statement.numbers
        found.details += _suffixes(statement)

        pairs = [*zip(form.dsts, statement.dsts, strict=False), *zip(form.srcs, statement.srcs, strict=False)]
        operands = [(spec, operand, _operand_text(operand, spec["role"])) for spec, operand in pairs]
        written = {spec["name"]: text for spec, _, text in operands}
        found.summary = substituted(found.summary, written)
        settings = {name: repr(statement.suffixes.get(name, s.default or False)) for name, s in form.suffixes.items()}
        found.effect = _effect(statement, settings | written) if written else ""
        is_wide = any(dst.lanes.count("_") < 3 for dst in statement.dsts)
        for spec, operand, text in operands:
            sentences = [substituted(spec.get("doc", ""), written)]
            kind = "" if statement.name == "mov" else spec.get("type", "")
            if not form.is_declaration:
                sentences += (
                    _written_lanes(operand) if spec["role"] == "dst" else self._read_lanes(operand, kind, is_wide)
                )
            found.details.append((text, " ".join(filter(None, sentences))))
        for register in dict.fromkeys(operand.register for _, operand in pairs):
            if register not in self.introduced:
                self.introduced.add(register)
                found.details.append((register, store.records("register")[register]["summary"]))

    def _read_lanes(self, operand: Operand, kind: str, is_wide: bool) -> Iterator[str]:
        """`is_wide` says that the instruction writes several lanes, so that repeating one is worth a remark."""
        is_uniform = len(set(operand.lanes)) == 1
        if operand.register == "l#" and operand.number in self.literals:
            yield f"Here {', '.join(self._literal_values(operand, kind))}."
        elif is_uniform and is_wide:
            yield f"Lane {operand.lanes[0]} is read in every position."
        elif not is_uniform and operand.lanes != LANES:
            yield f"Read in the order {', '.join(operand.lanes)}."
        for modifier in operand.modifiers:
            if entry := names.resolve_word(f"_{modifier}"):
                yield store.record(entry).get("summary", "")
        if operand.negate:
            yield "Negated." if len(operand.negate) == 4 else f"Negated in {_listed(operand.negate)}."

    def _literal_values(self, operand: Operand, kind: str) -> list[str]:
        """As the type that the instruction reads, or for a move as the type that a later one does."""
        of_lane = dict(zip("xyzw01", [*self.literals[operand.number], 0, 0x3F800000], strict=True))
        words = [of_lane[lane] for lane in operand.lanes]
        if kind not in _KINDS:
            uses = [self.later.get((self.line, word), MOVED) for word in words]
            kinds = {next((kind for each, kind in _OF_USE.items() if use & each), "") for use in uses} - {""}
            kind = kinds.pop() if len(kinds) == 1 and (operand.selectors > 1 or not union(uses) & Use.WIDE) else ""
        if kind in _WIDE_KINDS:
            pairs = [words[:2], words[2:]] if operand.selectors > 2 else [words[:2]]
            return [f"the {kind} {number_text(pair, _KINDS[kind])}" for pair in pairs]
        words = words[: 1 if len(set(operand.lanes)) == 1 else 4]
        return [number_text([word], _KINDS[kind]) if kind else printer.word_text(word) for word in words]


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
    changed = "".join(lane for lane, mark in zip(LANES, operand.lanes, strict=True) if mark != "_")
    if len(changed) < 4:
        yield f"Only {_listed(changed)} {'is' if len(changed) == 1 else 'are'} written." if changed else "Not written."
    for lane, mark in zip(LANES, operand.lanes, strict=True):
        if mark in "01":
            yield f"Lane {lane} is set to {mark}.0."


def _listed(lanes: str) -> str:
    return " and ".join(filter(None, (", ".join(lanes[:-1]), lanes[-1])))


def explain_listing(listing: str, target: str | None = None, dialect: str | None = None) -> list[Explanation]:
    """A field's meaning is given where it first appears. Formulas are shown only if the whole listing can be read."""
    try:
        code = assemble(listing, target, dialect=dialect)
        effects, diagnostics = formulas(code, _later_uses(lambda: lift_binary(code))), code.warnings
    except Error as fault:
        effects, diagnostics = {}, fault.diagnostics
    explained, introduced = [], set[str]()
    for number, pieces in enumerate(lines_of("\n".join(plain_lines(listing)), "isa"), 1):
        found = Explanation(number, "".join(text for text, _, _ in pieces).rstrip(), effect=effects.get(number, ""))
        for text, style, entry in pieces:
            if entry and style == "k" and not found.entry:
                _introduce(found, store.record(entry))
            elif entry and entry not in introduced:
                introduced.add(entry)
                found.details.append((text, store.record(entry).get("summary", "")))
        explained.append(found)
    return _with_diagnostics(explained, diagnostics)


def _with_diagnostics(explained: list[Explanation], diagnostics: list[Diagnostic]) -> list[Explanation]:
    on_line = {found.line: found for found in reversed(explained)}
    for diagnostic in diagnostics:
        on_line.get(diagnostic.line, explained[-1 if diagnostic.line else 0]).diagnostics.append(diagnostic)
    return [found for found in explained if found.text or found.diagnostics]


def _introduce(found: Explanation, record: Record) -> None:
    found.entry, found.summary = record["name"], record.get("summary", "")


def _effect(statement: Statement, written: dict[str, str]) -> str:
    record = statement.record
    operation = record.get("operation", "").strip()
    if " = " not in operation or "\n" in operation or record.keys() & {"parameters", "construct"}:
        return ""
    targets, _, value = substituted(operation, written).partition(" = ")
    if scale := _SCALES.get(str(statement.suffixes.get("scale"))):
        value = f"({value}) {scale}"
    return f"{targets} = saturate({value})" if statement.suffixes.get("sat") else f"{targets} = {value}"
