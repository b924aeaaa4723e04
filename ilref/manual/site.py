"""The Sphinx extension that turns the book into the whole manual: a page per record, the sidebar and the search."""

import json
import shutil
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util import logging
from sphinx.util.typing import ExtensionMetadata

from ilref.manual import navigation
from ilref.manual.build import is_wanted
from ilref.manual.directives import page_for
from ilref.manual.entry_page import entry_body
from ilref.manual.mentions import named_in_prose
from ilref.manual.notebooks import run_notebook
from ilref.manual.overviews import OverviewDirective
from ilref.manual.server import NOT_FOUND
from ilref.manual.showcase import Showcase, showcase
from ilref.progress import Progress, counted
from ilref.spec import names, prose, search, validate
from ilref.spec.entries import page_of

logger = logging.getLogger(__name__)
# In these parts of the book a word in backticks is seldom IL, so only the `il` role makes a link.
ABOUT_ILREF = ("internals/", "tools/", "benchmarks", "changelog")


class Site:
    """The state of one build, and its handlers for Sphinx's events."""

    def start(self, app: Sphinx) -> None:
        app.builder.search = False  # type: ignore[attr-defined]
        only = app.config.ilref_only
        if only:
            app.config.suppress_warnings += ["myst.xref_missing", "ref"]
        self.records = [record for record in names.entry_records() if is_wanted(page_of(record["id"]), only)]
        self.record_of_page = {page_of(record["id"]): record for record in self.records}
        # The examples run in other processes while this one reads the prose and executes the notebooks.
        self.pool = ProcessPoolExecutor()
        self.showcases = self.pool.map(showcase, [record["id"] for record in self.records], chunksize=8)
        for fault in validate.faults(self.records):
            logger.warning("%s [bad-record]", fault)

    def list_sources(self, _app: Sphinx, _env: BuildEnvironment, docnames: list[str]) -> None:
        self.docnames = docnames
        self.reading = Progress("Reading pages and running notebooks", is_logged=True)

    def report_source(self, _app: Sphinx, docname: str, _source: list[str]) -> None:
        if docname in self.docnames:
            self.reading.report(self.docnames.index(docname) / len(self.docnames))

    def entry_pages(self, app: Sphinx) -> Iterator[tuple[str, dict[str, object], str]]:
        self.reading.clear()
        shown: dict[str, Showcase] = {}
        running = counted("Running the entries' examples", self.showcases, len(self.records))
        for record, found in zip(self.records, running, strict=True):
            shown[record["id"]] = found
            for fault in found.faults:
                logger.warning("an example of %s is wrong: %s", record["id"], fault)
        for record in counted("Writing entries", self.records, len(self.records)):
            name = page_of(record["id"])
            body, contents = entry_body(page_for(app.config, name, record["id"]), record, shown)
            context = {"title": record["name"], "summary": record["summary"]}
            yield name, context | {"body": body, "toc": contents, "display_toc": True}, "page.html"

    def add_navigation(self, app: Sphinx, page: str, _template: str, context: dict[str, object], _tree: object) -> None:
        context["sidebar"] = navigation.sidebar(app.env, page, self.record_of_page.get(page))
        context["before"], context["after"] = navigation.neighbours(app.env, page)

    def finish(self, app: Sphinx, failure: Exception | None) -> None:
        self.pool.shutdown(cancel_futures=True)
        if failure is not None:
            return
        # A script, not JSON, because a page that is opened from disk may not fetch. Parsing a string is quicker.
        index = json.dumps(json.dumps(search.index(), separators=(",", ":")))
        Path(app.outdir, "_static", "search-index.js").write_text(f"ilref.index = JSON.parse({index});\n", "utf-8")
        for notebook in Path(app.srcdir).glob("notebooks/*.ipynb"):
            shutil.copy(notebook, Path(app.outdir, "notebooks"))


def prepare_page(app: Sphinx, doctree: nodes.document) -> None:
    """Gives headings the ids that the search uses, and marks the names in backticks as entries."""
    for section in doctree.findall(nodes.section):
        anchor = prose.anchor(section[0].astext())
        if anchor and doctree.ids.setdefault(anchor, section) is section and anchor not in section["ids"]:
            section["ids"].append(anchor)
    if not app.env.docname.startswith(ABOUT_ILREF):
        for literal in doctree.findall(nodes.literal):
            if isinstance(literal.parent, nodes.paragraph):
                at = literal.parent.index(literal)
                before = "".join(node.astext() for node in literal.parent[max(0, at - 2) : at])
                literal.setdefault("ilref_entry", named_in_prose(literal.astext(), before))


def not_found_page(_app: Sphinx) -> list[tuple[str, dict[str, str], str]]:
    return [(NOT_FOUND.removesuffix(".html"), {"title": "No such page"}, NOT_FOUND)]


def setup(app: Sphinx) -> ExtensionMetadata:
    site = Site()
    app.setup_extension("ilref.manual")
    app.add_config_value("ilref_only", [], "env")
    app.add_directive("il-overview", OverviewDirective)
    app.connect("builder-inited", site.start)
    app.connect("env-before-read-docs", site.list_sources)
    app.connect("source-read", site.report_source)
    app.connect("source-read", run_notebook)
    app.connect("doctree-read", prepare_page)
    app.connect("html-collect-pages", site.entry_pages)
    app.connect("html-collect-pages", not_found_page)
    app.connect("html-page-context", site.add_navigation)
    app.connect("build-finished", site.finish)
    return {}
