"""Reads a listing. It is encoded as written: a broken rule gives a warning, and nothing is moved or mended."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from ilref.errors import Diagnostic, Error, error, wrong_type
from ilref.ir.attributes import LANES
from ilref.isa import decaf, flow, rules
from ilref.isa.alu_text import AluReader, WrittenLiteral, alu_names
from ilref.isa.attributes import attributes, has_clause
from ilref.isa.dialects import DEFAULT_TARGET, dialect_of, target_of
from ilref.isa.encode import MAX_BYTES, clause_count, encode
from ilref.isa.footer import read_settings
from ilref.isa.forms import Fields, Spelling, instruction_names, operands
from ilref.isa.model import INLINE, LITERAL, MAX_INSTRUCTIONS, PS, UNITS, Alu, Bundle, Cf, Code, FetchOp
from ilref.isa.opcodes import EARLY_FAMILIES, FETCH_CLAUSES, FETCH_FIELDS, opcodes, require_vliw, starts_alu_clause
from ilref.isa.scanner import NUMBER, Scanner, number, pattern, plain_lines
from ilref.isa.usage import gprs_used, stage_of
from ilref.isa.words import layout_of
from ilref.spec.chips import PREFERRED, Chip, chip, chips
from ilref.spec.store import records

MAX_CHARACTERS = 1 << 26

_LOOKS_LIKE_LISTING = re.compile(
    r"^[ \t]*+(?:\d++[ \t]++[a-z]|(?:ALU\w*+|TEX|VTX|EXP(?:_DONE)?|[xyzwt]):|END_OF_PROGRAM)", re.I | re.MULTILINE
)
_IL_VERSION = re.compile(r"^[ \t]*+il_[a-z]s(?![a-z])", re.IGNORECASE | re.MULTILINE)
_COUNTER = pattern(r"\d{1,10}(?!\d)")
_SLOT = pattern(r"([xyzwt]) : (\w+)")
_NAME = pattern(r"([a-z_]\w*) :?")
_ATTRIBUTE = pattern(r",? ([a-z_]\w*+)(?: \( ([^()]{0,80})\))?")
_POP_COUNT = pattern(rf"\( ({NUMBER}) \)")
_COMMA = pattern(",")
_END = pattern(r"END_OF_PROGRAM(?!\w)")
_DATA = pattern(rf"DATA \( ({NUMBER}) , ((?>(?:[0-9a-f]{{2}} )+))\)")
_LITERALS = pattern(rf"LITERALS \( ((?:{NUMBER} ,? ){{1,4}})\)")


def is_listing(text: str) -> bool:
    """Whether a text looks like a listing, and not like IL."""
    text = text.removeprefix("\ufeff").replace("\r", "\n")
    return not _IL_VERSION.search(text) and bool(_LOOKS_LIKE_LISTING.search(text))


def assemble(text: str, target: str | None = None, strict: bool = False, dialect: str | None = None) -> Code:
    """The program, with a warning for each rule that it breaks. `strict` makes the warnings errors."""
    if not isinstance(text, str):
        raise wrong_type("a listing", "a str", text)
    if len(text) > MAX_CHARACTERS:
        raise error("too-large", f"the listing is longer than {MAX_CHARACTERS:,} characters")
    lines = plain_lines(text)
    is_chosen = dialect is not None
    dialect = dialect_of(text, dialect)
    processor = chip(target or target_of(text, dialect) or DEFAULT_TARGET)
    require_vliw(processor)
    try:
        code, whole_numbers = _read(lines, processor, dialect)
        if processor.family == "r700" and not is_chosen and dialect in (None, "decaf"):
            _refuse_doubt(code, lines, is_printed=dialect == "decaf")
        if not is_chosen and dialect != "decaf":
            _refuse_integers_for_floats(whole_numbers)
        _settle_addresses(code)
        code.warnings += rules.check(code)
    except Error as fault:
        _quote(fault.diagnostics, lines)
        raise
    _quote(code.warnings, lines)
    code.warnings.sort(key=lambda warning: warning.line)
    if strict:
        rules.enforce(code.warnings)
    return code


def _quote(diagnostics: list[Diagnostic], lines: list[str]) -> None:
    for diagnostic in diagnostics:
        if diagnostic.line:
            diagnostic.text = lines[diagnostic.line - 1]


def _read(lines: list[str], chip: Chip, dialect: str | None) -> tuple[Code, list[WrittenLiteral]]:
    warnings: list[Diagnostic] = []
    if dialect == "decaf":
        lines, warnings = decaf.cut_from_log(lines)
    reader = _Reader(lines, chip, dialect == "homebrew")
    code = reader.program()
    code.warnings += warnings
    return code, reader.alu_reader.whole_numbers


def _takes_float(alu: Alu, source: int) -> bool:
    """Moves and selects are given integers too."""
    kinds = list(records("isa")[alu.op].get("sources", {}).values())
    return set(kinds) == {"f32"} and source < len(kinds) and not alu.op.startswith(("MOV", "CND"))


def _refuse_integers_for_floats(whole_numbers: list[WrittenLiteral]) -> None:
    """As a float, a small integer's bits are zero or not a number."""
    for alu, source, bits, _ in whole_numbers:
        value = bits - (bits >> 31 << 32)
        if abs(value) < 1 << 23 and _takes_float(alu, source):
            message = f"{alu.op} takes a float, and {value} is an integer"
            raise error("bad-listing", message, alu.line, f"write {value}.0, or {bits:#x} for those bits")


def _refuse_doubt(code: Code, lines: list[str], is_printed: bool) -> None:
    """Stops at a listing that has a sign of the homebrew dialect, and would compute something else in it."""
    try:
        homebrew = _Reader(lines, code.chip, homebrew=True).program()
    except Error:
        return
    counts_as_homebrew = bool(_miscounted(code)) and not _miscounted(homebrew)
    for (alu, position, kind, ours), (*_, theirs) in zip(_operands(code), _operands(homebrew), strict=True):
        if ours == theirs:
            continue
        if counts_as_homebrew:
            sign = "the CNT of the clauses fits only the homebrew one"
        elif ours[0] != LITERAL:
            sign = "it names no lane"
        elif kind == "f32" and not is_printed and not alu.op.startswith(("MOV", "CND")):
            sign = "an integer there is unlikely"
        else:
            continue
        message = f"source {position} of {alu.op} means one thing in AMD's dialect and another in homebrew, and {sign}"
        advice = 'choose with --dialect amd or --dialect homebrew (in Python, dialect="amd"), or add `; .dialect amd`'
        raise error("listing-dialect", message, alu.line, advice)


def _operands(code: Code) -> Iterator[tuple[Alu, int, str, tuple[int, int]]]:
    """Each ALU source's position, type and meaning: LITERAL and the bits of a number, or else its selector and lane."""
    for bundle in code.bundles():
        for alu in bundle.ops:
            kinds = [*records("isa")[alu.op].get("sources", {}).values(), "", "", ""]
            for n, source in enumerate(alu.sources[: opcodes(code.chip.family)[alu.op].source_count]):
                bits = bundle.literals[source.chan] if source.sel == LITERAL else INLINE.get(source.sel)
                if bits is None:
                    yield alu, n + 1, kinds[n], (source.sel, 0 if source.sel == PS else source.chan)
                else:
                    yield alu, n + 1, kinds[n], (LITERAL, bits ^ (source.neg << 31))


def _miscounted(code: Code) -> list[Cf]:
    counted = (cf for cf in code.cf if (cf.bundles or cf.fetches) and "count" in cf.fields)
    return [cf for cf in counted if cf["count"] + 1 != clause_count(cf)]


def _stale(code: Code, message: str, line: int, suggestion: str) -> None:
    if len(code.warnings) < rules.MAX_FINDINGS:
        code.warnings.append(Diagnostic("warning", "stale-listing", message, line, suggestion=suggestion))


def _settle_addresses(code: Code) -> None:
    """Editing a clause leaves its CNT, and the ADDR of those after it, behind. The instructions are what counts."""
    for cf in _miscounted(code):
        message = f"CNT({cf['count'] + 1}) is wrong, so CNT({clause_count(cf)}) is used"
        _stale(code, message, cf.line, "correct it, or leave it out")
    if code.gprs is not None and code.gprs < (used := gprs_used(code)):
        _stale(code, f"NUM_GPRS is {code.gprs}, but {used} registers are in use", 0, "correct it, or leave it out")
        code.gprs = used
    try:
        encode(code)
    except Error as fault:
        if fault.diagnostics[0].code != "clause-overlap":
            raise
        message = "the clauses no longer fit at their addresses, so they are laid out afresh"
        _stale(code, message, fault.diagnostics[0].line, "leave out the ADDR of every clause")
        for cf in code.cf:
            if has_clause(cf.op, code.chip.family):
                cf.fields.pop("addr", None)
        data, code.data = b"".join(code.data.values()), {}
        end = len(encode(code))
        code.data = {end: data} if data else {}


class _Reader:
    def __init__(self, lines: list[str], chip: Chip, homebrew: bool) -> None:
        self.code = Code(chip, [])
        self.family = chip.family
        self.homebrew = homebrew
        instructions = read_settings(lines, self.code)
        self.scanner = Scanner(decaf.respelt(instructions) if chip.family in EARLY_FAMILIES else instructions, lines)
        self.alu_reader = AluReader(self.scanner, chip.family, homebrew)

    def program(self) -> Code:
        code, scanner = self.code, self.scanner
        for _ in range(MAX_INSTRUCTIONS):
            if scanner.at_end():
                break
            self._statement()
        else:
            raise error("too-large", f"the listing has more than {MAX_INSTRUCTIONS:,} instructions", scanner.line)
        if not code.cf:
            raise error("bad-listing", "the listing has no instructions", suggestion="start with a line like `00 ALU:`")
        if not flow.ends_routine(code.cf[-1]):
            self._end_program(code.cf[-1].line)
        if not self.homebrew:
            decaf.complete_loops(code.cf)
        if code.interface:
            code.interface.stage = stage_of(code)
        return code

    def _statement(self) -> None:
        scanner = self.scanner
        line = scanner.line
        counter = scanner.take(_COUNTER)
        if scanner.peek(_SLOT):
            self._bundle()
        elif end := scanner.take(_END):
            if not self.code.cf:
                raise scanner.fault("bad-listing", "the program ends before its first instruction", end.start())
            self._end_program(line)
        elif data := scanner.take(_DATA):
            if number(data[1]) > MAX_BYTES:
                raise scanner.fault("too-large", f"a program is at most {MAX_BYTES >> 20} MiB long", data.start())
            self.code.data[number(data[1])] = bytes.fromhex(data[2])
        else:
            self._instruction(int(counter[0]) if counter else None)

    def _end_program(self, line: int) -> None:
        """Cayman has an instruction for this. Other chips have a bit, which an ALU clause lacks."""
        last = self.code.cf[-1]
        if "end_of_program" in layout_of(last.op, self.family).widths:
            last.fields["end_of_program"] = 1
        elif self.family != "cayman":
            self.code.cf.append(Cf("CF_NOP", {"end_of_program": 1}, line))
        elif last.op != "END":
            self.code.cf.append(Cf("END", {}, line))

    def _instruction(self, counter: int | None) -> None:
        scanner, program = self.scanner, self.code.cf
        line = scanner.line
        name = scanner.expect(_NAME, "an instruction")
        spelling = instruction_names(self.family).get(name[1].upper())
        if spelling is None:
            raise self._unknown(name[1], name.start(), instruction_names(self.family))
        fields = self._fields(spelling)
        if opcodes(self.family)[spelling.op].field not in FETCH_FIELDS:
            if counter not in (None, len(program)):
                advice = "renumber the instructions, and check the ADDR of each branch"
                _stale(self.code, f"this is instruction {len(program):02}, not {counter:02}", line, advice)
            program.append(Cf(spelling.op, fields, line))
        elif program and program[-1].op in FETCH_CLAUSES:
            program[-1].fetches.append(FetchOp(spelling.op, ({"padding": 0} if self.homebrew else {}) | fields, line))
        else:
            raise scanner.fault(
                "bad-listing", f"{name[1]} is outside a fetch clause", name.start(), "put `TEX:` before it"
            )

    def _fields(self, spelling: Spelling) -> Fields:
        scanner = self.scanner
        fields = dict(spelling.implied)
        if spelling.op == "POP" and (count := scanner.take(_POP_COUNT)):
            fields["pop_count"] = number(count[1])
        for n, operand in enumerate(operands(spelling.op, self.family)):
            if n:
                scanner.expect(_COMMA, f"a comma and {operand.description}")
            fields |= operand.read(scanner.expect(operand.pattern, operand.description))
        if fields.get("index_gpr") and "array_base" in fields:
            fields["type"] = fields.get("type", 0) | 1
        known = attributes(spelling.op, self.family)
        while (word := scanner.peek(_ATTRIBUTE)) and (attribute := known.get(word[1].upper())):
            try:
                fields |= attribute.read((word[2] or "").strip().upper())
            except ValueError:
                example = f"{attribute.name}({attribute.example})" if attribute.example else attribute.name
                raise scanner.fault(
                    "bad-listing", f"cannot read {word[0]}", word.start(1), f"it looks like {example}"
                ) from None
            scanner.take(_ATTRIBUTE)
        if word and word[2] is not None and word[1].upper() not in ("DATA", "POP"):
            raise scanner.fault(
                "bad-listing", f"{spelling.op} has no {word[1][:40]}", word.start(1), _nearest(word[1], known)
            )
        scanner.take(_COMMA)
        return fields

    def _bundle(self) -> None:
        scanner, program = self.scanner, self.code.cf
        if not program or not starts_alu_clause(program[-1].op, self.family):
            raise scanner.fault(
                "bad-listing", "this operation is outside an ALU clause", scanner.position, "put `ALU:` before it"
            )
        bundle = Bundle([])
        self.alu_reader.literals = []
        line = scanner.line
        while slot := scanner.take(_SLOT):
            opcode = alu_names(self.family).get(slot[2].upper())
            if opcode is None:
                raise self._unknown(slot[2], slot.start(2), alu_names(self.family))
            bundle.ops.append(self.alu_reader.read(opcode, UNITS.index(slot[1].lower()), line))
            if len(bundle.ops) > rules.MAX_ALU_SLOTS:
                raise error(
                    "clause-rule", "the bundle is longer than a clause", line, "start each bundle with a number"
                )
            line = scanner.line
        spelt = scanner.take(_LITERALS)
        given = [number(word) & 0xFFFFFFFF for word in re.findall(NUMBER, spelt[1].lower())] if spelt else []
        bundle.literals = self._place_literals(self.alu_reader.literals, given)
        program[-1].bundles.append(bundle)

    def _place_literals(self, written: list[WrittenLiteral], given: list[int]) -> tuple[int, ...]:
        """AMD's style shares a word and places it by its suffix. The Wii U's adds a word for each use."""
        words = dict(enumerate(given))
        for literal in written if self.homebrew else sorted(written, key=lambda literal: literal.chan is None):
            if self.homebrew:
                chan = len(words) if literal.chan is None else literal.chan
                words[len(words)] = literal.bits
            elif literal.chan is not None and words.get(literal.chan) in (None, literal.bits):
                chan = literal.chan
                words[chan] = literal.bits
            else:
                promised = {other.chan for other in written}
                shared = (chan for chan, bits in words.items() if bits == literal.bits)
                chan = next(shared, min(set(range(5)) - promised - words.keys()))
                words[chan] = literal.bits
                if literal.chan is not None:
                    message = f"two different literals claim position {LANES[literal.chan]}, so this one takes another"
                    _stale(self.code, message, literal.alu.line, "leave out its suffix")
            if max(words) >= len(LANES):
                advice = "move an operation to another bundle"
                raise error("literal-rule", "a bundle has room for four literals", literal.alu.line, advice)
            sources = list(literal.alu.sources)
            sources[literal.source] = sources[literal.source]._replace(chan=chan)
            literal.alu.sources = tuple(sources)
        return tuple(words.get(chan, 0) for chan in range(max(words, default=-1) + 1))

    def _unknown(self, name: str, position: int, known: Iterable[str]) -> Error:
        message, advice = f"there is no instruction {name[:40]} here", _nearest(name, known)
        if name.upper() in alu_names(self.family):
            advice = f"an ALU operation starts with its unit, as in `x: {name}`"
        else:
            for other in (
                chips()[target] for target in PREFERRED if chips()[target].family not in ("gcn", self.family)
            ):
                if name.upper() in {
                    **alu_names(other.family),
                    **instruction_names(other.family),
                }.keys() - instruction_names(self.family):
                    message, advice = f"{self.code.chip.name} has no {name}", f"{other.name} has it"
                    break
        return self.scanner.fault("unknown-opcode", message, position, advice)


def _nearest(word: str, known: Iterable[str]) -> str:
    near = get_close_matches(word[:40].upper(), list(known), n=1)
    return f"did you mean `{near[0]}`?" if near else ""
