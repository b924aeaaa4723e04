"""Everything on a record's page that takes the compiler or the simulator to work out."""

from collections import Counter
from dataclasses import dataclass, field, replace

import ilref
from ilref.errors import Error
from ilref.examples import run_python_example
from ilref.manual.groups import FAMILIES
from ilref.manual.markup import lines_of
from ilref.manual.shown import Shown, listing_of, show
from ilref.spec import store
from ilref.spec.chips import chip
from ilref.spec.kinds import is_host
from ilref.spec.store import Record

# A clause or an export takes the line of whatever happens to start or feed it.
IN_EVERY_KERNEL = ("isa/ALU", "isa/TEX", "isa/VTX", "isa/EXPORT", "isa/EXPORT_DONE")


@dataclass
class Translation:
    """An example compiled for one family, with the lines on either side that a page is about."""

    example: Shown
    source_lines: set[int]
    isa_lines: set[int]
    opcodes: Counter[str]  # The ids of the opcodes on `isa_lines`.
    lines_of_opcode: dict[str, set[int]]  # For the whole listing.


@dataclass
class Showcase:
    examples: list[Shown] = field(default_factory=list)
    translations: dict[str, Translation | str] = field(default_factory=dict)  # Or why a family has none.
    listings: list[Translation] = field(default_factory=list)  # Every one that was compiled, for the ISA pages.
    faults: list[str] = field(default_factory=list)


def showcase(record_id: str) -> Showcase:
    record, found = store.record(record_id), Showcase()
    for example in record.get("examples", ()):
        try:
            found.examples.append(show(example))
        except Error as fault:
            found.faults.append(f"{example.get('title', '')}\n{fault}")
    for example in record.get("python_examples", ()) if is_host(record) else ():
        try:
            run_python_example(example)
        except Error as fault:
            found.faults.append(f"{example['title']}\n{fault}")
    compiled = [example for example in found.examples if example.compiled and example.language == "il"]
    if compiled and record["kind"] in ("instruction", "register") and not _is_declaration(record):
        found.translations = {family: _translate(record, compiled, target) for family, (_, target) in FAMILIES.items()}
    found.listings = [translation(example, lines_naming(record_id, example)) for example in compiled]
    found.listings += [each for each in found.translations.values() if isinstance(each, Translation)]
    return found


def lines_naming(record_id: str, example: Shown) -> set[int]:
    """The lines of an example that use a record, or that give a diagnostic. Declaring a register is not a use."""
    if record_id.startswith("diagnostic/"):
        return {found.line for found in example.diagnostics if f"diagnostic/{found.code}" == record_id}
    named = [[found for _, _, found in line if found] for line in lines_of(example.source, example.language)]
    return {
        number
        for number, ids in enumerate(named, 1)
        if record_id in ids and not (record_id.startswith("register/") and _is_declaration(store.record(ids[0])))
    }


def _is_declaration(record: Record) -> bool:
    return record.get("family") == "declaration"


def _translate(record: Record, examples: list[Shown], target: str) -> Translation | str:
    if not chip(target).has(record):
        return "These chips do not have it."
    refusals = []
    for example in examples:
        if example.target != target:
            try:
                listing = listing_of(ilref.compile(example.source, target=target))
            except Error as refusal:
                refusals.append(refusal.diagnostics[0].message)
                continue
            example = replace(example, target=target, compiled=listing, results=[], diagnostics=[], note="")
        return translation(example, lines_naming(record["id"], example))
    return f"The example is not for these chips: {refusals[0]}."


def translation(example: Shown, source_lines: set[int]) -> Translation:
    assert example.compiled is not None
    isa_lines = {number for number, origin in enumerate(example.compiled.origins, 1) if origin in source_lines}
    lines_of_opcode: dict[str, set[int]] = {}
    for number, line in enumerate(lines_of(example.compiled.text, "isa"), 1):
        for _, style, found in line:
            if found and found.startswith("isa/") and style in ("k", "na"):
                lines_of_opcode.setdefault(found, set()).add(number)
    opcodes = +Counter({opcode: len(lines & isa_lines) for opcode, lines in lines_of_opcode.items()})
    telling = Counter({opcode: count for opcode, count in opcodes.items() if opcode not in IN_EVERY_KERNEL})
    return Translation(example, source_lines, isa_lines, telling or opcodes, lines_of_opcode)
