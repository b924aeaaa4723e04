"""What any Sphinx document can use: the `il` role, the `il-example` directive, and listings with links."""

import tomllib
from collections.abc import Callable
from typing import ClassVar

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util import logging
from sphinx.util.docutils import ReferenceRole, SphinxDirective

from ilref.errors import Error
from ilref.loading import form_of
from ilref.manual.lexers import ILLexer, ISALexer
from ilref.manual.markup import LANGUAGE_OF_ALIAS, Page
from ilref.manual.shown import show
from ilref.spec import names
from ilref.spec.shapes import ExampleRow

logger = logging.getLogger(__name__)


def page_for(config: Config, docname: str, subject: str = "") -> Page:
    """In the manual, links are relative. Elsewhere they lead to `ilref_manual_url`, if the project sets it."""
    if "ilref.manual.site" in config.extensions:
        return Page("../" * docname.count("/"), subject)
    url = config.ilref_manual_url
    return Page(f"{url.rstrip('/')}/" if url else None, titles=True)


def html_node(html: str, plain: str = "") -> nodes.raw:
    return nodes.raw(plain, str(html), format="html")


class EntryRole(ReferenceRole):
    """{il}`mul` or {il}`any words <mul>` links to an entry, and warns if there is none."""

    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        found = names.resolve(self.target)
        if found is None:
            logger.warning("there is no entry for %r", self.target, location=self.get_location(), type="ilref")
        kind = nodes.inline if self.has_explicit_title else nodes.literal
        return [kind(self.rawtext, self.title, ilref_entry=found)], []


def _table(text: str) -> dict[str, object]:
    """An option that is written as the inside of a TOML inline table."""
    table: dict[str, object] = tomllib.loads(f"table = {{ {' '.join(text.splitlines())} }}")["table"]
    return table


def _expected(text: str) -> dict[str, object]:
    """MyST does not let an option start with a quotation mark, so `o0.xy` is written bare, as a dotted key."""
    expected: dict[str, object] = {}
    for name, value in _table(text).items():
        if isinstance(value, dict):
            expected |= {f"{name}.{lanes}": cut for lanes, cut in value.items()}
        else:
            expected[name] = value
    return expected


class ExampleDirective(SphinxDirective):
    """A kernel that is compiled, run and checked while the document builds. The options are a record's example keys."""

    has_content = True
    optional_arguments = 1
    final_argument_whitespace = True
    option_spec: ClassVar[dict[str, Callable[[str], object]]] = {
        "run": _table,
        "expect": _expected,
        "tolerance": float,
        "target": directives.unchanged_required,
        "language": lambda text: directives.choice(text, ("il", "isa", "opencl")),
        "fails": directives.unchanged_required,
        "warns": str.split,
        "no-optimize": directives.flag,
    }

    def run(self) -> list[nodes.Node]:
        self.assert_has_content()
        example: ExampleRow = {"title": " ".join(self.arguments), "source": "\n".join(self.content) + "\n"}
        example.update(self.options)
        try:
            shown = show(example, optimize="no-optimize" not in self.options)
        except Error as fault:
            logger.warning("the example is wrong: %s", fault, location=self.get_location(), type="ilref")
            return []
        if self.env.app.builder.format != "html":
            return [nodes.literal_block(shown.source, shown.source, language=shown.language)]
        return [html_node(page_for(self.config, self.env.docname).render("example", example=shown))]


def link_names(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """Gives links and summaries to the IL and ISA code blocks, the `%%il` cells and the `il` roles of a page."""
    if app.builder.format != "html":
        return
    page = page_for(app.config, docname)
    for block in list(doctree.findall(nodes.literal_block)):
        text = block.astext()
        language = LANGUAGE_OF_ALIAS.get(block.get("language"))
        if text.startswith("%%il"):
            language = "isa" if form_of(text.partition("\n")[2]) == "listing" else "il"
        if language:
            marked = block.get("highlight_args", {}).get("hl_lines", ())
            block.replace_self(html_node(page.listing(text, language, marked=marked)))
    for node in list(doctree.findall(nodes.TextElement)):
        if entry := node.get("ilref_entry"):
            is_code = isinstance(node, nodes.literal)
            node.replace_self(
                html_node(page.code(node.astext(), entry) if is_code else page.link(entry, node.astext()))
            )


def register(app: Sphinx) -> None:
    app.add_config_value("ilref_manual_url", "", "env", types=[str])
    app.add_role("il", EntryRole())
    app.add_directive("il-example", ExampleDirective)
    for lexer in (ILLexer, ISALexer):
        for alias in lexer.aliases:
            app.add_lexer(alias, lexer)
    app.connect("doctree-resolved", link_names)
