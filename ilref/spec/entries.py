"""What a lookup or a search returns. A lookup runs through this module, so its imports are few."""

from __future__ import annotations

from ilref.spec.kinds import KINDS, is_host, is_opcode, is_section

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ilref.spec.shapes import Evidence, ExampleRow, Opcode, Record

KIND_TITLES = {name: kind.title for name, kind in KINDS.items() if kind.language}
KIND_TITLES |= {"guide": "Guide", "tutorial": "Tutorial"}
STATUS_TITLES = {"runs": "runs", "checks": "checked but not run", "name-only": "known by name only"}
STAGE_NAMES = {"vs": "vertex", "ps": "pixel", "gs": "geometry", "cs": "compute", "hs": "hull", "ds": "domain"}
SLOT_TITLES = {
    "any": "any one of x, y, z, w and t",
    "vec": "any one of x, y, z and w",
    "trans": "t only",
    "pair": "xy or zw together",
    "triple": "xyz together, and w if it is written",
    "quad": "xyzw together",
}
LANGUAGE_TITLES = {"cuda": "CUDA", "opencl": "OpenCL", "hlsl": "HLSL", "glsl": "GLSL"}


class Example:
    """A whole program. `record` is its table in the TOML file, with the bindings and the expected result."""

    def __init__(self, record: ExampleRow) -> None:
        self.record = record
        self.title: str = record.get("title", "")
        self.source: str = record["source"]
        self.note: str = record.get("note", "")

    def __repr__(self) -> str:
        return f"<example {self.title!r}>"


class Entry:
    """One record, or one section of a guide page or tutorial. `url` is its address within the manual."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.name: str = record["name"]
        self.kind: str = record["kind"]
        self.summary = record["summary"]
        self.description: str = record.get("description", "").strip()
        examples = record.get("python_examples", []) if is_host(record) else record.get("examples", [])
        self.examples = [Example(example) for example in examples]
        self.url: str = record["url"] if is_section(record) else f"{page_of(record['id'])}.html"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entry) and self.url == other.url

    def __hash__(self) -> int:
        return hash(self.url)

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name}: {self.summary}>"


def page_of(record_id: str) -> str:
    """A record's page in the manual, without `.html`. Some hosts hide files that start with an underscore."""
    kind, _, name = record_id.partition("/")
    slug = "".join(c if c.isalnum() or c == "_" else "-" for c in name).strip("_-")
    return f"reference/{kind}/{slug}"


_GENERATION_NAMES = {
    "r520": "R520",
    "r600": "R600",
    "rv670": "RV670",
    "r700": "R700",
    "evergreen": "Evergreen",
    "cayman": "Cayman",
    "si": "Southern Islands",
}


def availability(record: Record) -> str:
    """Which chips and stages have it, in a few words; nothing if all do."""
    since, until = (_GENERATION_NAMES.get(name) for name in (record.get("since", ""), record.get("until", "")))
    if is_opcode(record):
        span = ", ".join(_GENERATION_NAMES[family] for family in record["numbers"])
    elif since and until:
        span = since if since == until else f"{since} to {until}"
    elif until:
        span = f"up to {until}"
    else:
        span = f"{since} and later" if since not in (None, "R600") else ""
    doubles = "chips with doubles" if record.get("needs_doubles") else ""
    stages = "/".join(STAGE_NAMES[stage] for stage in record.get("stages", ()))
    return "; ".join(filter(None, (span, doubles, stages and f"{stages} kernels only")))


def slots_of(record: Opcode, family: str) -> str:
    """Where in a bundle an ALU opcode may stand."""
    units, slots = record.get("units"), record["slots"][family]
    if not units:
        return SLOT_TITLES[slots]
    if slots == "pair":
        return f"{units} together"
    return f"{units} only" if len(units) == 1 else f"{', '.join(units[:-1])} or {units[-1]}"


def operation_of(record: Record) -> str:
    """The operation, after the values that a family's shared text takes for this member."""
    parameters = "".join(f"{name} = {value!r}\n" for name, value in record.get("parameters", {}).items())
    return parameters + record["operation"] if "operation" in record else ""


def citation(evidence: Evidence) -> str:
    """Where one piece of evidence comes from, as in `IL guide, page 285`."""
    page = f"page {evidence['page']}" if "page" in evidence else ""
    return ", ".join(filter(None, (evidence.get("source"), page)))
