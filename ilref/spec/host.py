"""What the records of CAL's host interface say in C, and the tables that their entries show.

A lookup runs through this module, so its imports are few.
"""

from __future__ import annotations

from ilref.spec import store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ilref.spec.shapes import Constant, Host

    Table = tuple[str, tuple[str, ...], list[tuple[str, ...]]]


def spellings(row: Constant) -> list[str]:
    return [row["name"], *row.get("aliases", ())]


def formats() -> list[Host]:
    found = [record for record in store.records("host").values() if record["role"] == "format"]
    return sorted(found, key=lambda record: (record["binding"], int(record["dtype"].lstrip("afilnotu"))))


def constants_of(record: Host) -> list[Constant]:
    """Those of `CALformat` are in the records of the formats."""
    lent = [row for each in formats() for row in each["constants"]] if record["name"] == "CALformat" else []
    return [*sorted(lent, key=lambda row: row["value"]), *record.get("constants", ())]


def names_in(record: Host) -> list[str]:
    """The other names that C declares with it."""
    constants = [name for row in record.get("constants", ()) for name in spellings(row) if name.startswith("CAL")]
    others = filter(None, (record.get("pointer_type"), record.get("tag")))
    return [*others, *(row["name"] for row in record.get("typedefs", ())), *constants]


def parameters(record: Host) -> str:
    return ", ".join(f"{row['type']} {row['name']}" for row in record.get("arguments", ())) or "void"


def returned(record: Host) -> str:
    return record.get("returns", "CALresult")


def declaration(record: Host) -> list[str]:
    """Its lines in a header."""
    name = record["name"]
    match record["role"]:
        case "function":
            declarators = [name] * is_exported(record)
            declarators += [f"(*{record['pointer_type']})"] if "pointer_type" in record else []
            return [
                f"{'typedef ' * (each != name)}{returned(record)} {each}({parameters(record)});" for each in declarators
            ]
        case "structure":
            members = [f"    {row['type']} {row['name']};" for row in record["members"]]
            return [f"typedef struct {record['tag']} {{", *members, f"}} {name};"]
        case "enumeration":
            values = [f"    {each} = {row['value']}" for row in constants_of(record) for each in spellings(row)]
            return [
                f"typedef enum {record['tag']} {{",
                *(f"{line}," for line in values[:-1]),
                values[-1],
                f"}} {name};",
            ]
        case "constant":
            return [f"#define {row['name']} {row['value']}" for row in record["constants"]]
        case "type" if "typedef" in record:
            return [f"typedef {record['typedef']};"]
    return [f"typedef {row['type']} {row['name']};" for row in record.get("typedefs", ())]


def syntax(record: Host) -> list[str]:
    """How an entry opens: a function in C and in Python. What has a table of its own is not repeated."""
    if record["role"] != "function":
        return declaration(record) if "typedef" in record else []
    rows = record.get("arguments", [])
    counts = {row.get("count") for row in rows}
    taken = ", ".join(row["name"] for row in rows if not row.get("out") and row["name"] not in counts)
    given = ", ".join(row["name"] for row in rows if row.get("out"))
    python = f"{given} = " * bool(given) + f"cal.{record['name']}({taken})"
    return [f"{returned(record)} {record['name']}({parameters(record)});", f"// In Python: {python}"]


def home(record: Host) -> str:
    """Its header, and for a function of an extension the way to it."""
    if "extension" not in record:
        return record.get("header", "")
    return f"{record['header']}; `calExtGetProc` gives it from `{record['extension']}`, as a `{record['pointer_type']}`"


def is_exported(record: Host) -> bool:
    """A few functions began in an extension and then joined the library, and are reached in both ways."""
    return "extension" not in record or record.get("exported", False)


def tables(record: Host) -> list[Table]:
    """Each has a title, headings and rows of Markdown."""
    found: list[Table] = []
    for title, rows in (
        ("Arguments", record.get("arguments")),
        ("Members", record.get("members")),
        ("Types", record.get("typedefs")),
    ):
        if rows:
            cells = [(f"`{row['name']}`", f"`{row['type']}`", row["doc"]) for row in rows]
            found.append((title, ("Name", "Type", "Holds"), [*cells]))
    if record["role"] == "format" or record["name"] == "CALformat":
        found.append(_format_table([record] if record["role"] == "format" else formats()))
    elif constants := record.get("constants"):
        values = [(_spelt(row), _number(row["value"]), row["doc"]) for row in constants if "doc" in row]
        found.append(("Values", ("Name", "Number", "Meaning"), [*values]))
    return found


def _format_table(records: list[Host]) -> Table:
    rows: list[tuple[str, ...]] = [
        (_spelt(row), str(row["value"]), f"{row['lanes']}\xa0×\xa0{record['dtype']}", row["doc"])
        for record in records
        for row in record["constants"]
    ]
    return "Formats", ("Name", "Number", "NumPy", "The kernel reads"), rows


def _spelt(row: Constant) -> str:
    return ", ".join(f"`{name}`" for name in spellings(row))


def _number(value: int) -> str:
    return hex(value) if value > 255 else str(value)
