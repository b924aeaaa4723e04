"""Gathers what the page of one record shows."""

import ast
from dataclasses import replace
from functools import cache

from markupsafe import Markup

from ilref.manual import groups
from ilref.manual.markup import Page
from ilref.manual.showcase import Showcase, Translation, lines_naming
from ilref.spec import builtins, host, names, store
from ilref.spec.chips import chips
from ilref.spec.prose import anchor
from ilref.spec.store import Record
from ilref.spec.suffixes import suffixes_of

MOST_MAKERS = 12


def entry_body(page: Page, record: Record, showcases: dict[str, Showcase]) -> tuple[Markup, Markup]:
    """The page's body, and the list of its headings."""
    headings: list[str] = []

    def add_heading(title: str) -> str:
        headings.append(title)
        return anchor(title)

    own = showcases[record["id"]]
    sighting, makers = _sighting(record, showcases) if record["kind"] == "isa" else (None, [])
    related = (
        ("(" not in name and names.resolve_word(name)) or names.resolve_with_c(name)
        for name in record.get("related", ())
    )
    body = page.render(
        "entry",
        record=record,
        namesake=_namesake(record),
        suffixes=suffixes_of(record),
        examples=[(example, lines_naming(record["id"], example)) for example in own.examples],
        translations=own.translations,
        sighting=sighting,
        makers=makers[:MOST_MAKERS],
        more_makers=len(makers) > MOST_MAKERS,
        routines=[(store.record(routine), text) for routine, text in _routines(record.get("operation", "")).items()],
        related=list(dict.fromkeys(found for found in related if found and found != record["id"])),
        other_names=names.shown_names(record),
        host=host,
        builtins=builtins,
        resolve_word=names.resolve_word,
        function=None if record["kind"] == "builtin" else names.resolve_builtin(record["name"]),
        groups=groups,
        chips=chips(),
        anchor=anchor,
        add_heading=add_heading,
    )
    links = Markup().join(Markup('<li><a href="#{}">{}</a></li>').format(anchor(title), title) for title in headings)
    return body, Markup("<ul><li><ul>{}</ul></li></ul>").format(links)


def _namesake(record: Record) -> str | None:
    """The ISA opcode that has an IL instruction's name, or the other way round."""
    other = {"instruction": f"isa/{record['name'].upper()}", "isa": f"instruction/{record['name'].lower()}"}
    kind, _, name = other.get(record["kind"], "").partition("/")
    return f"{kind}/{name}" if kind and name in store.records(kind) else None


def _routines(operation: str) -> dict[str, str]:
    """The text of the functions that an operation calls, directly or not, by the id of their routine."""
    called = _names_in(operation)
    for name in called:
        if name in _functions():
            called += [inner for inner in _names_in(_functions()[name][1]) if inner not in called]
    texts: dict[str, list[str]] = {}
    for routine, text in (_functions()[name] for name in called if name in _functions()):
        texts.setdefault(routine, []).append(text)
    return {routine: "\n\n".join(functions) for routine, functions in texts.items()}


def _names_in(operation: str) -> list[str]:
    return list(dict.fromkeys(node.id for node in ast.walk(ast.parse(operation)) if isinstance(node, ast.Name)))


@cache
def _functions() -> dict[str, tuple[str, str]]:
    return {
        node.name: (routine["id"], ast.get_source_segment(routine["operation"], node) or "")
        for routine in store.records("routine").values()
        for node in ast.parse(routine["operation"]).body
        if isinstance(node, ast.FunctionDef)
    }


def _sighting(record: Record, showcases: dict[str, Showcase]) -> tuple[Translation | None, list[str]]:
    """The plainest example whose ISA has an opcode, and the IL entries that become it."""
    opcode = record["id"]
    related = {names.resolve_word(name) for name in record.get("related", ())}
    candidates = [
        (maker, found)
        for maker, showcase in showcases.items()
        for found in showcase.listings
        if opcode in found.lines_of_opcode
    ]
    if not candidates:
        return None, []

    def plainness(candidate: tuple[str, Translation]) -> tuple[bool, bool, bool, int]:
        maker, found = candidate
        size = sum(map(len, found.lines_of_opcode.values()))
        return opcode not in found.opcodes, maker not in related, found.example.target != "cypress", size

    candidates.sort(key=plainness)
    best = candidates[0][1]
    assert best.example.compiled is not None
    lines = best.lines_of_opcode[opcode]
    origins = {best.example.compiled.origins[line - 1] for line in lines}
    makers = [maker for maker, found in candidates if opcode in found.opcodes and maker.startswith("instruction/")]
    return replace(best, source_lines=origins, isa_lines=lines), list(dict.fromkeys(makers))
