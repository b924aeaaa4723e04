"""Finds the entry for a name. The search, which is slow to import, is asked only after a miss."""

from ilref.errors import error
from ilref.spec import names, store
from ilref.spec.entries import Entry


def lookup(name: str) -> Entry:
    """The entry for a name in any case, an alias, an enum name, a token number or a pasted line."""
    text = str(name)
    found = names.resolve_host(text) or names.resolve_with_c(text)
    if found is not None:
        return Entry(store.record(found))

    from ilref.spec.search import near_names, section_about

    if section := section_about(text):
        return section
    near = near_names(text)
    suggestion = f"did you mean {', '.join(f'`{name}`' for name in near)}?" if near else "try `ilref search`"
    raise error("unknown-entry", f"there is no entry for {text[:80]!r}", suggestion=suggestion)
