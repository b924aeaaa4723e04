"""Listings, names and the records' Markdown as HTML, in which every known name links to its entry."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import jinja2
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import STANDARD_TYPES, Name
from pygments.util import ClassNotFound

from ilref.manual.lexers import ILLexer, ISALexer
from ilref.manual.mentions import named_in_prose
from ilref.spec import entries, names, store
from ilref.workbench.highlight import pieces_of
from ilref.workbench.protocol import Piece

LANGUAGE_OF_ALIAS = {alias: lexer.language for lexer in (ILLexer, ISALexer) for alias in lexer.aliases}


def lines_of(text: str, language: str) -> list[list[Piece]]:
    """The language is `il`, `isa`, `gcn`, `syntax` for the forms in a record, or any other that Pygments knows."""
    if language in ("il", "isa", "gcn", "syntax"):
        lines = text.rstrip().split("\n")
        return [_syntax_line(line) if language == "syntax" else pieces_of(line, language) for line in lines]
    cut: list[list[Piece]] = [[]]
    for token, value in _lexer(language).get_tokens(text.rstrip()):
        for number, part in enumerate(value.split("\n")):
            if number:
                cut.append([])
            # An operation is written in Python's syntax, and calls ISA opcodes by name.
            is_opcode = language == "python" and token in Name and part in store.records("isa")
            style = STANDARD_TYPES.get(token, "")
            cut[-1].append(Piece(part, "nf", f"isa/{part}") if is_opcode else Piece(part, style))
    return cut[:-1]


def _syntax_line(line: str) -> list[Piece]:
    """The first word is the name, and a word that starts with an underscore is a suffix."""
    pieces: list[Piece] = []
    for at, text in enumerate(re.split(r"((?<![.\w])_?[A-Za-z]\w*)", line)):
        if at == 1 or (at % 2 and text.startswith("_")):
            words = names.split_word(text, "il")
            pieces += [Piece(word, "na" if word.startswith("_") else "k", found) for word, found in words]
        else:
            pieces.append(Piece(text, ""))
    return pieces


@cache
def _lexer(language: str) -> Lexer:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return get_lexer_by_name("text", stripnl=False)


@dataclass(frozen=True)
class Page:
    """Writes HTML for one page. `root` leads from it to the top of the manual; with `None` there are no links."""

    root: str | None
    subject: str = ""  # The record that the page is about, which is not linked to itself.
    titles: bool = False  # Outside the manual no script shows summaries, so each link carries its own.

    def url(self, record_id: str) -> str:
        return f"{self.root}{entries.page_of(record_id)}.html"

    def link(self, record_id: str | None, content: str, style: str = "") -> Markup:
        if record_id is None or record_id == self.subject:
            return Markup(f'<span class="{style}">{escape(content)}</span>') if style else escape(content)
        address = "" if self.root is None else f' href="{escape(self.url(record_id))}"'
        title = f' title="{escape(store.record(record_id)["summary"])}"' if self.titles else ""
        return Markup(f'<a class="{f"entry {style}".strip()}"{address}{title}>{escape(content)}</a>')

    def entry(self, record_id: str) -> Markup:
        return self.link(record_id, Markup("<code>{}</code>").format(record_id.partition("/")[2]))

    def code(self, text: str, record_id: str | None) -> Markup:
        return self.link(record_id, Markup("<code>{}</code>").format(text))

    def listing(self, text: str, language: str, origins: Sequence[int] = (), marked: Container[int] = ()) -> Markup:
        """`origins` gives each line's IL line, so that they can be lit together; `marked` counts from 1."""
        rows = "".join(self._rows(lines_of(text, language), origins, marked))
        return Markup(f'<div class="highlight listing {escape(language)}"><pre tabindex="0">{rows}</pre></div>')

    def _rows(self, lines: list[list[Piece]], origins: Sequence[int], marked: Container[int]) -> Iterator[str]:
        for number, line in enumerate(lines, 1):
            origin = origins[number - 1] if number <= len(origins) else 0
            style = "line hll" if number in marked else "line"
            yield f'<span class="{style}" data-line="{origin}">' if origin else f'<span class="{style}">'
            # A long declaration wraps between its suffixes, and an optional one takes its bracket along.
            parts = (
                ("<wbr>" if kind == "na" and text.startswith("_") else "")
                + str(self.link(found, text, "" if kind in ("w", "p") else kind))
                for text, kind, found in line
            )
            yield "".join(parts).replace("[<wbr>", "<wbr>[")
            yield "\n</span>"

    def prose(self, markdown: str) -> Markup:
        return Markup(_markdown().render(markdown, {"page": self}))

    def inline(self, markdown: str) -> Markup:
        return Markup(_markdown().renderInline(markdown, {"page": self}))

    def render(self, template: str, **context: object) -> Markup:
        return Markup(_templates().get_template(f"{template}.html").render(page=self, **context))


@cache
def _markdown() -> MarkdownIt:
    def code(_renderer: object, tokens: Sequence[Token], at: int, _options: object, env: dict[str, Page]) -> str:
        page, text = env["page"], tokens[at].content
        before = "".join(token.content or " " for token in tokens[max(0, at - 2) : at])
        return str(page.code(text, named_in_prose(text, before, page.subject)))

    def fence(_renderer: object, tokens: Sequence[Token], at: int, _options: object, env: dict[str, Page]) -> str:
        language = tokens[at].info.strip() or "il"
        return str(env["page"].listing(tokens[at].content, LANGUAGE_OF_ALIAS.get(language, language)))

    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.add_render_rule("code_inline", code)
    parser.add_render_rule("fence", fence)
    parser.add_render_rule("code_block", fence)
    return parser


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("ilref.manual"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.globals |= {"entries": entries, "record_of": store.record, "resolve": names.resolve_word}
    return templates
