"""An entry as text for a terminal, and as data."""

from __future__ import annotations

from ilref.cli.terminal import listing, paint, prose, table, wrapped
from ilref.spec import builtins, host, names
from ilref.spec.entries import (
    KIND_TITLES,
    LANGUAGE_TITLES,
    STATUS_TITLES,
    Entry,
    Example,
    availability,
    citation,
    operation_of,
    slots_of,
)
from ilref.spec.kinds import is_builtin, is_host, is_opcode, is_section
from ilref.spec.suffixes import DescribedSuffix, suffixes_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping

    from ilref.spec.shapes import Builtin

CHIP_KEYS = ("family", "generation", "simds", "wavefront", "mhz", "gigabytes_per_second", "lds_kib", "doubles")


def entry_data(entry: Entry) -> dict[str, object]:
    return {**entry.record, "url": entry.url}


def entry_lines(entry: Entry, asked: str = "") -> Iterator[str]:
    record = entry.record
    if is_section(record):
        yield from (f"{paint(entry.name, 'bold')}  {paint(record['page'], 'dim')}", *prose(entry.description))
        yield from wrapped(f"The manual has examples, in {entry.url}.")
        return
    facts = (KIND_TITLES[entry.kind], str(record.get("severity", "")), availability(record))
    status = STATUS_TITLES[record["status"]] if record.get("status", "runs") != "runs" else ""
    yield f"{paint(entry.name, 'bold')}  {paint(', '.join(filter(None, (*facts, status))), 'dim')}"
    yield from [*wrapped(entry.summary, "  "), ""]
    if not is_builtin(record) and (namesake := next(filter(names.resolve_builtin, (asked, entry.name)), "").lower()):
        yield from [paint(f"  For OpenCL C's function: ilref lookup '{namesake}()'", "dim"), ""]
    yield from _section("Syntax", (line for form in record.get("syntax", ()) for line in listing(form, "  ")))
    if is_host(record):
        yield from _section("Syntax", (f"  {line}" for line in host.syntax(record)))
    yield from _section("Meaning", prose(f"{entry.description}\n\n{record.get('why_not_run', '')}"))
    yield from _section(
        "Operands", table([(o["name"], o["type"], o.get("doc", "")) for o in record.get("operands", ())])
    )
    yield from _section("Suffixes", table([(suffix.form, _suffix_text(suffix)) for suffix in suffixes_of(record)]))
    yield from _section("Values", table([(value["name"], value.get("doc", "")) for value in record.get("values", ())]))
    yield from _section("Functions", _functions(record) if is_builtin(record) else ())
    yield from _section("Accuracy", prose(record.get("accuracy", "")))
    for title, _, rows in host.tables(record) if is_host(record) else ():
        # Outside backticks, the stars of `void**` would be taken for emphasis.
        plain = [[cell if "**" in cell else cell.replace("`", "") for cell in row] for row in rows]
        yield from _section(title, table(plain, widest=60))
    yield from _section("Pitfalls", _bullets(record.get("pitfalls", ())))
    yield from _section("Operation", _operation(entry))
    yield from _section("Encoding", table(_encodings(entry)))
    if entry.kind == "chip":
        yield from _section("Figures", table([(key.replace("_", " "), str(record.get(key))) for key in CHIP_KEYS]))
    # A diagnostic's examples are a pair: the mistake and its cure.
    for example in entry.examples[: None if entry.kind == "diagnostic" else 1]:
        yield from _section(f"Example: {example.title}".removesuffix(": "), _example(example))
    yield from _section("Errata", _bullets(record.get("errata", ())))
    yield from _section("Unsettled", _bullets(record.get("unsettled", ())))
    yield from table([(title, text) for title, text in _closing_facts(entry) if text], "")


def _section(title: str, lines: Iterable[str]) -> list[str]:
    body = "\n".join(lines).rstrip()
    return [paint(title, "heading"), body, ""] if body else []


def _bullets(notes: Iterable[str]) -> Iterator[str]:
    return (line for note in notes for line in wrapped(note, "  - "))


def _suffix_text(suffix: DescribedSuffix) -> str:
    choices = [f"{choice} (default)" if choice == suffix.default else choice for choice in suffix.choices]
    return f"{suffix.meaning} One of: {', '.join(choices)}." if choices else suffix.meaning


def _functions(record: Builtin) -> Iterator[str]:
    for row in record["functions"]:
        error, il = builtins.error_of(row).capitalize(), ", ".join(f"`{name}`" for name in row.get("il", ()))
        yield from (f"  {paint(call, 'bold')}" for call in row["calls"])
        yield from wrapped(" ".join(filter(None, (row["doc"], error and f"{error}.", il and f"IL: {il}."))), "      ")


def _operation(entry: Entry) -> Iterator[str]:
    """An ISA opcode has no table of operands, so its sources are named here."""
    lines = operation_of(entry.record).splitlines()
    if lines and is_opcode(entry.record) and (sources := entry.record.get("sources")):
        yield paint(f"  # Takes {', '.join(f'{name}: {kind}' for name, kind in sources.items())}", "dim")
    yield from (f"  {line}" for line in lines)


def _encodings(entry: Entry) -> list[tuple[str, str]]:
    record = entry.record
    if not is_opcode(record):
        return []
    return [
        (family, f"{number} (0x{number:02X})" + (f"; slots: {slots_of(record, family)}" if "slots" in record else ""))
        for family, number in record["numbers"].items()
    ]


def _example(example: Example) -> Iterator[str]:
    if example.record.get("language") in ("python", "opencl"):
        yield from (f"  {line}" for line in example.source.splitlines())
    else:
        yield from listing(example.source, "  ")
    if "prints" in example.record:
        yield from ["", paint("  prints", "dim"), *(f"  {line}" for line in example.record["prints"].splitlines())]
    yield from _assignments("with", example.record.get("run", {}))
    yield from _assignments("gives", example.record.get("expect", {}))
    if "fails" in example.record:
        yield f"  {paint('fails with', 'dim')} {example.record['fails']}"
    yield ""
    yield from prose(example.note)


def _assignments(label: str, values: Mapping[str, object]) -> Iterator[str]:
    for name, value in values.items():
        yield f"  {paint(label, 'dim')}{' ' * (7 - len(label))}{name} = {value}"
        label = ""


def _closing_facts(entry: Entry) -> Iterator[tuple[str, str]]:
    record = entry.record
    for language, text in record.get("equivalents", {}).items():
        yield LANGUAGE_TITLES[language], f"`{text}`"
    token = [f"token {record['token']}"] if "token" in record else []
    if is_host(record):
        yield "Declared in", host.home(record)
    yield "Also called", ", ".join([*names.shown_names(record), *token])
    sources: dict[str, list[str]] = {}
    for found in record.get("evidence", ()):
        sources.setdefault(found["kind"], []).append(citation(found))
    cited = (f"{kind}: {'; '.join(filter(None, each))}".removesuffix(": ") for kind, each in sources.items())
    yield "Evidence", "; ".join(cited)
    yield "Related", ", ".join(record.get("related", ()))
