"""The manual's prose, cut into sections for the search."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from ilref.spec.shapes import Section

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries `book`, `notebooks` and `conf` inside the package; a checkout has them beside it.
DATA = _PACKAGE / "_data" if (_PACKAGE / "_data" / "conf").is_dir() else _PACKAGE.parent
SUMMARY_LENGTH = 160
ROLE = r"(?<!`)\{[\w:-]+\}`([^`]+?)(?:\s*<[^`]+>)?`"  # {il}`the words shown <their target>`
TOOL_NAME = r"\b((?:kernel|ilref|result|launch|port|debugger)\.[a-z_]+)|(?<![\w-])--([a-z][a-z-]+)|\b(ILREF_[A-Z_]+)"


def prose_files() -> dict[str, Path]:
    """Every page and notebook, by its name in the manual."""
    pages = {path.relative_to(DATA / "book").with_suffix("").as_posix(): path for path in DATA.glob("book/**/*.md")}
    notebooks = {f"notebooks/{path.stem}": path for path in DATA.glob("notebooks/*.ipynb")}
    return dict(sorted((pages | notebooks).items()))


def anchor(heading: str) -> str:
    """The id of a heading in its page. The manual gives its headings ids with this same function."""
    return re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-")


def sections() -> Iterator[Section]:
    """A record for each heading, with the text under it as its description."""
    for page, path in prose_files().items():
        title = ""
        for heading, body in _cut(_markdown(path)):
            is_top, title = not title, title or heading
            yield {
                "kind": "tutorial" if path.suffix == ".ipynb" else "guide",
                "name": heading,
                "page": "" if is_top else title,
                "summary": _opening(body),
                "description": body,
                "keywords": _tool_names(body) if page.startswith("tools/") else [],
                "url": f"{page}.html" if is_top else f"{page}.html#{anchor(heading)}",
            }


def _tool_names(body: str) -> list[str]:
    """Python's names, options and environment variables, which a reader may search for as they are written."""
    return list(dict.fromkeys(name for found in re.findall(TOOL_NAME, body) for name in found if name))


def _markdown(path: Path) -> str:
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".md":
        return text
    cells = json.loads(text)["cells"]
    return "\n\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")


def _cut(text: str) -> Iterator[tuple[str, str]]:
    from markdown_it import MarkdownIt
    from mdit_py_plugins.front_matter import front_matter_plugin

    tokens = MarkdownIt().enable("table").use(front_matter_plugin).parse(re.sub(ROLE, r"`\1`", text))
    heading, paragraphs = "", list[str]()
    for opener, token in pairwise(tokens):
        if token.type != "inline":
            continue
        shown = (piece for piece in token.children or () if piece.type != "html_inline")
        pieces = (" " if piece.type == "softbreak" else piece.content for piece in shown)
        plain = re.sub(r"^\([\w-]+\)=$|^:::.*", "", "".join(pieces))
        if opener.type == "heading_open":
            if heading:
                yield heading, "\n\n".join(paragraphs)
            heading, paragraphs = plain, []
        elif plain:
            paragraphs.append(plain)
    if heading:
        yield heading, "\n\n".join(paragraphs)


def _opening(body: str) -> str:
    paragraph = body.partition("\n\n")[0]
    if len(paragraph) <= SUMMARY_LENGTH:
        return paragraph
    sentences, stop, _ = paragraph[:SUMMARY_LENGTH].rpartition(". ")
    return f"{sentences}." if stop else paragraph[:SUMMARY_LENGTH].rpartition(" ")[0] + "…"
