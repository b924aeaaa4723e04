"""Prints a program in the style of AMD's disassembler, adding only what is needed to get the same bytes back."""

from collections.abc import Iterator
from functools import lru_cache

from ilref.isa.alu_text import show_alu
from ilref.isa.attributes import always_shown, attributes, has_clause
from ilref.isa.encode import placed_fields
from ilref.isa.flow import LOOP_STARTS
from ilref.isa.footer import footer
from ilref.isa.forms import Fields, operands, spellings
from ilref.isa.model import LITERAL, Alu, Bundle, Cf, Code, FetchOp
from ilref.isa.opcodes import opcodes, require_vliw, units
from ilref.isa.usage import stage_of
from ilref.isa.walk import name_notes
from ilref.isa.words import layout_of

DATA_ROW = 32  # Bytes on a DATA line.
NOTE_COLUMN = 56
MAX_INDENT = 12  # Loops nested deeper than this are not set in further.


def listing(code: Code) -> str:
    return listing_with_lines(code)[0]


def listing_with_lines(code: Code) -> tuple[str, list[int]]:
    """The listing, and for each of its lines the `line` of the instruction there, or 0."""
    body = body_rows(code)
    title = f";{stage_of(code).upper()}; -------- Disassembly --------------------"
    rows = [(title, 0), *body, *((text, 0) for text in ("", *footer(code)))]
    return "".join([f"{text}\n" for text, _ in rows]), [line for _, line in rows]


def body_rows(code: Code) -> list[tuple[str, int]]:
    """What stands between the title and the footer, each row with the `line` of its instruction."""
    require_vliw(code.chip)
    rows = [*((comment, 0) for comment in code.heading), *_instructions(code)]
    for offset, data in code.data.items():
        starts = range(0, len(data), DATA_ROW)
        rows += [(f"DATA({offset + at:#x}, {data[at : at + DATA_ROW].hex(' ', -4)})", 0) for at in starts]
    return rows


def _instructions(code: Code) -> Iterator[tuple[str, int]]:
    family = code.chip.family
    depth = count = 0
    notes = name_notes(code, code.symbols) if code.symbols else {}

    def row(text: str, instruction: Cf | Alu | FetchOp) -> tuple[str, int]:
        return f"{text:{NOTE_COLUMN}}  ; {note}" if (note := notes.get(instruction)) else text, instruction.line

    for n, (cf, fields) in enumerate(zip(code.cf, placed_fields(code), strict=True)):
        depth -= cf.op == "LOOP_END"
        indent = "    " * min(depth, MAX_INDENT)
        yield row(f"{indent}{n:02} {_spell(cf.op, fields, family)}", cf)
        blank = f"{indent}{'':9}"
        for bundle in cf.bundles:
            margin, previous = f"{indent}{count:>7}  ", max(0, count - 1)
            for alu, unit in zip(bundle.ops, units(bundle, family), strict=True):
                text = margin + show_alu(alu, unit, bundle.literals, previous, family)
                yield row(text, alu) if notes else (text, alu.line)
                margin = blank
            if bundle.literals and _hides_literals(bundle):
                yield f"{margin}LITERALS({', '.join(f'0x{bits:08X}' for bits in bundle.literals)})", 0
            count += 1
        for fetch in cf.fetches:
            yield row(f"{indent}{count:>7}  {_spell(fetch.op, fetch.fields, family)}", fetch)
            count += 1
        if cf["end_of_program"] or cf.op == "END":
            yield "END_OF_PROGRAM", 0
        depth += cf.op in LOOP_STARTS


def _hides_literals(bundle: Bundle) -> bool:
    read = {source.chan for alu in bundle.ops for source in alu.sources if source.sel == LITERAL}
    return any(bits for chan, bits in enumerate(bundle.literals) if chan not in read)


def _spell(op: str, given: Fields, family: str) -> str:
    return _spelled(op, tuple(given.items()), family)


@lru_cache(maxsize=1 << 12)  # Most instructions stay the same from one edit of a program to the next.
def _spelled(op: str, items: tuple[tuple[str, int], ...], family: str) -> str:
    """Reads back each piece as it is written, and goes on adding attributes until every field is right."""
    given, defaults = dict(items), layout_of(op, family).defaults
    fields = {name: given.get(name, default) for name, default in defaults.items()}
    names = spellings(op, family)
    name = next((name for name, implied in names.items() if implied.items() <= fields.items()), next(iter(names)))
    said = defaults | names[name] | dict.fromkeys(always_shown(op, family), -1)
    words = []
    for operand in operands(op, family):
        words.append(operand.show(fields))
        if match := operand.pattern.match(words[-1]):
            said |= operand.read(match)
    tail = []
    for attribute in attributes(op, family).values():
        if any(said[key] != fields[key] for key in attribute.fields if key in fields):
            argument = attribute.show(fields)
            if argument is not None:
                tail.append(f"{attribute.name}({argument})" if argument else attribute.name)
                said |= attribute.read(argument)
    colon = ":" if has_clause(op, family) or opcodes(family)[op].field in ("cf_alu", "cf_export") else ""
    comma = "," if tail and op.startswith(("MEM_", "RD_")) else ""
    return " ".join(filter(None, [name + colon, ", ".join(words) + comma, *tail]))
