"""The `il-overview` directive: the indexes and tables that are drawn from all the records at once."""

from collections import Counter
from collections.abc import Callable
from typing import Literal

from docutils import nodes
from sphinx.util.docutils import SphinxDirective

from ilref.manual import groups
from ilref.manual.directives import html_node, page_for
from ilref.spec import builtins, names, store
from ilref.spec.chips import STAGE_SINCE, chips
from ilref.spec.store import Record

Context = dict[str, object]
STATUSES = ("runs", "checks", "name-only")
EVIDENCE = ("documented", "seen", "inferred")
STAGES = {"ps": "Pixel", "cs": "Compute", "vs": "Vertex", "gs": "Geometry", "hs": "Hull", "ds": "Domain"}
SHEET_COLUMN = 36  # Characters.
UNGLOSSED = ("atomic", "flow", "declaration", "int64")  # Their names say as much as C would.
IL_OVERVIEWS = ("reference/registers", "reference/instructions")


def _index(docname: str) -> Context:
    listed = groups.groups(docname)
    kinds = {record["kind"] for records in listed.values() for record in records}
    filters = {"family": {group: groups.title_of(group) for group in listed}}
    if not kinds <= {"diagnostic", "host", "builtin"}:
        filters["chip"] = {name: f"{name} ({chip.board})" for name, chip in chips().items()}
        if "isa" not in kinds:
            filters["stage"] = STAGES
        filters["evidence"] = {kind: kind.capitalize() for kind in EVIDENCE}
        filters["status"] = {status: status.capitalize() for status in STATUSES}
    running = {
        stage: [name for name, chip in chips().items() if chip.is_within(since)] for stage, since in STAGE_SINCE.items()
    }
    return {"listed": listed, "filters": filters, "facets": _facets, "builtins": builtins, "chips_of_stage": running}


def _facets(record: Record) -> dict[str, str]:
    """The values of each filter that let a record through."""
    return {
        "data-family": groups.group_of(record),
        "data-chip": " ".join(groups.chips_with(record)),
        "data-stage": " ".join(record.get("stages", STAGES)),
        "data-evidence": " ".join(groups.evidence_kinds(record)),
        "data-status": record.get("status", "runs"),
    }


def _il_groups(wanted: Callable[[Record], object]) -> dict[str, list[Record]]:
    every = {group: records for page in IL_OVERVIEWS for group, records in groups.groups(page).items()}
    return {group: chosen for group, records in every.items() if (chosen := list(filter(wanted, records)))}


def _cheat_sheet(_docname: str) -> Context:
    """What CAL kernels can use. A name stands beside its equivalent in C, where that is short enough for a column."""
    listed = {}
    for group, records in _il_groups(
        lambda record: record.get("status") == "runs" and record.get("class") == "cal"
    ).items():
        glossed: dict[str, list[Record]] = {}
        for record in records:
            texts = (record.get("equivalents", {}).get(language, "") for language in ("opencl", "cuda", "hlsl"))
            fitting = (text for text in texts if 0 < len(text) <= SHEET_COLUMN - len(record["name"]))
            glossed.setdefault(next(fitting, "") if group not in UNGLOSSED else "", []).append(record)
        others = glossed.pop("", [])
        listed[group] = glossed, others
    return {"listed": listed}


def _equivalents(_docname: str) -> Context:
    return {"listed": _il_groups(lambda record: {"cuda", "opencl"} & record.get("equivalents", {}).keys())}


def _coverage(_docname: str) -> Context:
    def tally(records: list[Record]) -> Counter[str]:
        counts = Counter(record.get("status", "") for record in records)
        counts.update(kind for record in records for kind in groups.evidence_kinds(record))
        counts.update(entries=len(records), examples=sum(len(record.get("examples", ())) for record in records))
        return counts

    tables = {}
    for title, kind in (("IL instructions", "instruction"), ("IL registers", "register"), ("ISA opcodes", "isa")):
        listed = groups.groups(groups.OVERVIEW_OF_KIND[kind])
        rows = {groups.title_of(group): tally(found) for group, found in listed.items() if found[0]["kind"] == kind}
        tables[title] = rows | {"All": tally(list(store.records(kind).values()))}
    return {"tables": tables, "columns": ("entries", *STATUSES, "examples", *EVIDENCE)}


def _notes(key: Literal["errata", "unsettled"]) -> Callable[[str], Context]:
    def gather(_docname: str) -> Context:
        """A note that a family shares is listed once, under all of its members."""
        notes: dict[str, list[str]] = {}
        for record in names.entry_records():
            for note in record.get(key, ()):
                notes.setdefault(note, []).append(record["id"])
        by_kind: dict[str, dict[tuple[str, ...], list[str]]] = {}
        for note, members in notes.items():
            by_kind.setdefault(members[0].partition("/")[0], {}).setdefault(tuple(members), []).append(note)
        return {"notes_of_kind": by_kind}

    return gather


# The directive's argument, its template, and what that template needs.
OVERVIEWS: dict[str, tuple[str, Callable[[str], Context]]] = {
    "index": ("index", _index),
    "cheat-sheet": ("cheat_sheet", _cheat_sheet),
    "equivalents": ("equivalents", _equivalents),
    "coverage": ("coverage", _coverage),
    "errata": ("notes", _notes("errata")),
    "unsettled": ("notes", _notes("unsettled")),
    "chips": ("chips", lambda _docname: {"chips": chips()}),
}


class OverviewDirective(SphinxDirective):
    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        if self.arguments[0] not in OVERVIEWS:
            raise self.error(f"choose an overview from {', '.join(OVERVIEWS)}")
        template, context = OVERVIEWS[self.arguments[0]]
        page = page_for(self.config, self.env.docname)
        return [html_node(page.render(template, groups=groups, **context(self.env.docname)))]
