"""The workbench's JavaScript, as text for a notebook."""

from ilref.spec.prose import DATA


def script(name: str) -> str:
    return (DATA / "conf" / "static" / name).read_text("utf-8")
