"""The guide: every question can be found, every link has a target, and every command works. So does the Python
in the guide and in the pages on tools.

The `il-example` blocks are checked by the book's build.
"""

import posixpath
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt

import ilref
from ilref.spec import names
from ilref.spec.prose import anchor, prose_files, sections

QUESTIONS = "guide/questions"
BOOK = {page: path.read_text(encoding="utf-8") for page, path in prose_files().items() if path.suffix == ".md"}
GUIDE, TOOLS = ({page: text for page, text in BOOK.items() if page.startswith(part)} for part in ("guide/", "tools/"))
# The questions as people put them, in the order of the page, whose headings use other words.
ASKED = Path(__file__).with_name("questions.txt").read_text(encoding="utf-8").splitlines()
ANSWERS = dict(re.findall(r"^### (.+)\n((?s:.*?))(?=^##|\Z)", GUIDE[QUESTIONS], re.MULTILINE))


@pytest.fixture(scope="module")
def addresses():
    return {section["url"] for section in sections()}


def links(text):
    spans = (span for token in MarkdownIt().parse(text) for span in token.children or ())
    return [span.attrs["href"] for span in spans if span.type == "link_open" and "://" not in span.attrs["href"]]


def entries(text):
    return [target or whole for whole, target in re.findall(r"\{il\}`([^`<]*)(?:<(.*?)>)?`", text)]


def dangling(page, text, addresses):
    def address(link):
        file, mark, heading = link.partition("#")
        target = posixpath.normpath(posixpath.join(posixpath.dirname(page), file)) if file else page
        return f"{posixpath.splitext(target)[0]}.html{mark}{heading}"

    lost = [link for link in links(text) if address(link) not in addresses]
    return lost + [name for name in entries(text) if names.resolve(name) is None]


def blocks(language, pages=GUIDE):
    fences = (token for text in pages.values() for token in MarkdownIt().parse(text) if token.type == "fence")
    return [fence.content for fence in fences if fence.info == language]


@pytest.mark.parametrize(("asked", "heading"), [*zip(ASKED, ANSWERS, strict=True)], ids=range(1, len(ASKED) + 1))
def test_searching_for_a_question_finds_its_answer(asked, heading):
    assert f"{QUESTIONS}.html#{anchor(heading)}" in [found.url for found in ilref.search(asked, limit=3)]


def test_every_answer_links_to_its_proof():
    assert [heading for heading, answer in ANSWERS.items() if not links(answer) + entries(answer)] == []


@pytest.mark.parametrize("page", GUIDE)
def test_every_link_has_a_target(page, addresses):
    assert dangling(page, GUIDE[page], addresses) == []


def test_a_lost_page_heading_or_entry_is_noticed(addresses):
    text = "[a](gone.md) [b](glossary.md#gone) [c](#gone) [d](glossary.md#lane) {il}`mul` {il}`words <madd>`"
    assert dangling(QUESTIONS, text, addresses) == ["gone.md", "glossary.md#gone", "#gone", "madd"]


def test_searching_for_a_term_finds_it_in_the_glossary():
    """The entries of a common word's family come first, so no rank is asked for."""

    def is_found(term):
        return f"guide/glossary.html#{anchor(term)}" in [found.url for found in ilref.search(term, limit=1000)]

    terms = re.findall(r"^## (.+)", GUIDE["guide/glossary"], re.MULTILINE)
    assert terms
    assert [term for term in terms if not is_found(term)] == []


@pytest.fixture
def folder(tmp_path):
    """With the files that the page on the Wii U takes its reader to have saved."""
    example, saved = blocks("python", {"": GUIDE["guide/wii-u"]})[0], {}
    exec(example, saved)
    for name in ("vertex", "pixel"):
        (tmp_path / f"{name}.il").write_text("\n".join(saved[name].source_lines))
    (tmp_path / "pair.gsh").write_bytes(saved["gsh"])
    np.save(tmp_path / "shades.npy", saved["triangle"]["shade"])
    return tmp_path


@pytest.mark.parametrize("line", [line for block in blocks("console") for line in block.splitlines()])
def test_a_command_works(line, folder):
    """A comment after a command starts with the first word that it prints."""
    pipeline, _, comment = line.removeprefix("$ ").partition("#")
    output, written = "", [folder / name for name in re.findall(r" -o (\S+)", pipeline)]
    for path in written:
        path.unlink(missing_ok=True)
    for command in pipeline.split("|"):
        words = [sys.executable, "-m", *shlex.split(command)]
        output = subprocess.run(words, input=output, capture_output=True, text=True, check=True, cwd=folder).stdout
    assert all(path.stat().st_size for path in written) if written else output
    assert output.startswith(comment.strip().partition(",")[0])


@pytest.mark.parametrize("source", blocks("python", GUIDE | TOOLS), ids=lambda _: "block")
def test_python_holds_what_it_asserts(source):
    exec(source, {})
