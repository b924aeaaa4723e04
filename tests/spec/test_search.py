import random

import pytest

import ilref
from ilref.spec import store
from ilref.spec.search import _within
from tests.queries import QUERIES


@pytest.mark.parametrize("query", QUERIES)
def test_a_right_entry_is_in_the_top_three(query):
    found = [entry.name for entry in ilref.search(query)[:3]]
    assert any(name.startswith(QUERIES[query]) for name in found), found


def test_most_swapped_letters_are_forgiven():
    chooser = random.Random(1)
    long_names = [name for name in store.records("instruction") if len(name) >= 7]
    found = 0
    for name in chooser.sample(long_names, 50):
        at = chooser.randrange(1, len(name) - 1)
        typo = name[:at] + name[at + 1] + name[at] + name[at + 2 :]
        found += name in [entry.name for entry in ilref.search(typo)[:3]]
    assert found >= 48


def test_an_unfinished_word_is_completed():
    assert ilref.search("whilel")[0].name == "whileloop"


def test_a_section_of_the_prose_is_found_by_its_heading():
    entry = ilref.search("IL in your own documents")[0]
    assert (entry.kind, entry.url) == ("guide", "tools/sphinx.html")
    assert "Pygments" in entry.description


@pytest.mark.parametrize("term", ["LDS", "UAV", "atomic", "lane", "what is a wavefront"])
def test_a_bare_term_finds_its_definition(term):
    assert any(entry.url.startswith("guide/glossary.html#") for entry in ilref.search(term)[:3])


def test_a_page_is_listed_once():
    pages = [entry.url.partition("#")[0] for entry in ilref.search("ilref command option")]
    assert "tools/commands.html" in pages
    assert len(set(pages)) == len(pages)


@pytest.mark.parametrize("query", ["", "   ", "___", "qqqqqqqq", "z" * 100_000, "日本語"])
def test_nonsense_finds_nothing(query):
    assert ilref.search(query) == []


@pytest.mark.parametrize(
    ("a", "b", "edits"), [("loop", "loop", 0), ("loop", "lop", 1), ("while", "whiel", 1), ("kitten", "sitting", 3)]
)
def test_edit_distance(a, b, edits):
    assert [_within(a, b, n) for n in range(4)] == [n >= edits for n in range(4)]
