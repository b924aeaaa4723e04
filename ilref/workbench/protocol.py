"""What Python tells the page, as JSON. `state.py` has what the page asks, and conf/static/workbench/ reads these."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypedDict

Menus = dict[str, Mapping[str, str] | Sequence[str]]  # For each menu, its values, perhaps with their labels.


class Piece(NamedTuple):
    text: str
    style: str  # A class, as Pygments abbreviates it.
    record: str | None = None  # The id of the record that explains it.


# How to colour a line. Each piece is "length,style,record ", with its length in UTF-16 units, as JavaScript counts.
Colours = str


def packed(pieces: Iterable[Piece]) -> Colours:
    return "".join([f"{_units(text)},{style},{record or ''} " for text, style, record in pieces])


def _units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def records_in(colours: Iterable[Colours]) -> set[str]:
    return {piece.rpartition(",")[2] for piece in set("".join(set(colours)).split())} - {""}


class Row(TypedDict, total=False):
    """A line of a listing, or in the Slots view a `bundle` with one of its `cells` for each unit."""

    text: str
    colours: Colours
    line: int  # The line of the source that it came from, or 0.
    il: int  # If the source is C, the line of the IL too.
    style: str
    margin: str
    bundle: str
    cells: "list[Row | None]"


class Output(TypedDict, total=False):
    """An array as a page of a table, or as a picture."""

    name: str
    shape: str
    heads: list[str]
    rows: list[list[str]]
    pages: int
    changed: list[int]  # The cells to mark.
    width: int
    height: int
    pixels: str  # RGBA bytes, in base64.
    legend: str
    shader: int  # Of a drawing: which of the programs a click on a pixel debugs.


class Panel(TypedDict, total=False):
    """One view. A `message` stands in place of all else."""

    message: str
    rows: list[Row]
    note: str
    caveat: str  # Stands above a GCN listing.
    units: list[str]  # Slots.
    stages: dict[str, str]  # Passes: a note on each, and the `stage` that is shown.
    stage: str
    ports: dict[str, str]  # Source: the languages, the `port` that is shown, its `text`, and a name for its `file`.
    port: str
    text: str
    file: str
    sides: "list[Panel]"  # Compare: each has rows and a note, and the second is for `target`.
    target: str
    figures: Sequence[Mapping[str, object]]  # Analysis.
    now: Mapping[str, object]  # Debug: `Debugger.state()`, and what else changes at each step.
    recording: Mapping[str, object]  # Debug: what does not.


class Help(TypedDict):
    name: str
    kind: str
    summary: str
    syntax: list[str]
    page: str


class Field(NamedTuple):
    name: str
    text: str
    is_unused: bool
    takes_file: bool


class Program(TypedDict):
    """One of those in an opened file, and in base64 what its text leaves out."""

    name: str
    source: str
    stage: str
    il: str  # Tokens, whose comments name an OpenCL kernel's arguments.
    tables: dict[str, str]
    dialect: str  # Of a listing, if the file's name tells it.


class Reply(TypedDict, total=False):
    """A request that fails as a whole gets only `diagnostics`."""

    diagnostics: list[dict[str, object]]
    language: str  # "il", "isa" or "c".
    title: str
    il: list[Row]  # What OpenCL C became.
    kernels: list[str]  # All that the C has, of which `kernel` is shown.
    kernel: str
    colours: list[Colours]  # For each line of the source.
    fields: list[Field]
    optional: dict[str, str]  # What else may be bound, each with a value to start from.
    level: str
    sanitize: bool
    menus: Menus
    target: str
    cost: str
    gcn: bool  # There is a listing, but no machine code.
    view: str
    panel: Panel
    results: list[Output]
    help: dict[str, Help]
    word: str  # To "complete": the end of the line, which one of the `options` replaces.
    options: list[dict[str, str]]
    programs: list[Program]  # To "open".
    data: str  # To "save": a file in base64, or else a `picture`.
    picture: Output
    source: str  # To "upgrade" and "port".
    arguments: dict[str, str]


def to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
