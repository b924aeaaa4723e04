"""Headers for programs that came without, written from the records."""

from collections.abc import Iterator

from ilref.spec import host, store
from ilref.spec.shapes import Host

_ORDER = ("type", "constant", "enumeration", "structure", "function")
_MACROS = """\
#ifndef CALAPI
#define CALAPI extern
#endif
#ifndef CALAPIENTRY
#define CALAPIENTRY
#endif
#ifndef CALAPIENTRYP
#define CALAPIENTRYP CALAPIENTRY *
#endif"""


def headers() -> dict[str, str]:
    """By path. AMD's kits kept them at the top of the include path, or under `CAL/`; CAL++ looks under `cal/`."""
    declared = [record for record in store.records("host").values() if record["role"] in _ORDER]
    found = {}
    for name in sorted({record["header"] for record in declared}):
        found[name] = "\n".join(_lines(name, [record for record in declared if record["header"] == name])) + "\n"
        found |= {f"{folder}/{name}": f'#include "../{name}"\n' for folder in ("cal", "CAL")}
    return found


def _depth(record: Host) -> int:
    """A declaration comes after those that it uses."""
    used = [row["type"].rstrip("*") for row in record.get("members", ())] + record.get("typedef", "").split()[:1]
    known = store.records("host")
    return 1 + max((_depth(known[name]) for name in used if name in known), default=-("typedefs" in record))


def _lines(name: str, records: list[Host]) -> Iterator[str]:
    guard = f"__{name.upper().replace('.', '_')}__"  # As in AMD's headers, so that the two can be mixed.
    yield f"/* CAL 1.4's {name}, written by ilref from its records. `ilref lookup NAME` explains each name. */"
    yield from (f"#ifndef {guard}", f"#define {guard}")
    yield {"cal.h": _MACROS, "calcl.h": '#include "cal.h"', "cal_ext.h": '#include "cal.h"'}.get(
        name, '#include "cal_ext.h"'
    )
    yield '#ifdef __cplusplus\nextern "C" {\n#endif'
    for record in sorted(records, key=lambda record: (_ORDER.index(record["role"]), _depth(record))):
        yield from ("", f"/* {record['summary'].replace('`', '')} */", *host.declaration(record))
    yield "\n#ifdef __cplusplus\n}\n#endif\n#endif"
