"""Points a user who gave a command the wrong kind of file to the command that takes it."""

from collections.abc import Iterator
from contextlib import contextmanager

from ilref.errors import Error, error
from ilref.text import decoded, is_text

_FORMS = {
    "il": ("IL", "`ilref compile` turns it into a listing, or with --binary into machine code"),
    "opencl": ("OpenCL C", "`ilref compile --il` turns it into IL, and `ilref run` runs it"),
    "host": ("a host program", "`ilref extract` finds its kernels, and `ilref cal` runs it"),
    "listing": ("an ISA listing", "`ilref asm` turns it into machine code, and `ilref run` runs it"),
    "container": (
        "a .gsh or ELF file, or a dump of machine code",
        "`ilref disasm` prints its listing, or with --il its IL",
    ),
}


def _evident_form(data: bytes) -> str | None:
    """As `form_of`, which must choose, but `None` for what has no mark of its own: it may only be damaged."""
    from ilref.loading import form_of

    form = form_of(data)
    is_guess = form == "binary" or (form == "il" and is_text(data) and "il_" not in decoded(data).lower())
    return None if is_guess else form


@contextmanager
def expecting(data: bytes, *forms: str) -> Iterator[None]:
    """If the data is of another form, one error takes the place of those that each of its lines gave."""
    try:
        yield
    except Error:
        from ilref.loading import programs

        form = _evident_form(data)
        if form is None or form in forms:
            raise
        if form == "foreign":
            programs(data)  # Raises the error that names the format.
        title, advice = _FORMS[form]
        raise error("wrong-input", f"this command does not take {title}", suggestion=advice) from None
