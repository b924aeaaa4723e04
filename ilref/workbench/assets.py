"""The workbench's JavaScript and styles, which `loader.js` links in the browser."""

from ilref.spec.prose import DATA

STATIC = DATA / "conf" / "static"


def sources() -> dict[str, str]:
    """Each module and style sheet by its file name. As text they reach a notebook, or a page opened from disk."""
    paths = [*sorted((STATIC / "workbench").iterdir()), STATIC / "vendor" / "codemirror.js"]
    return {path.name: path.read_text(encoding="utf-8") for path in paths}


def widget_module() -> str:
    return "\n".join((STATIC / name).read_text("utf-8") for name in ("workbench-loader.js", "workbench-widget.js"))
