import random
import tomllib
from pathlib import Path

import pytest

import ilref
from ilref.spec import store
from ilref.spec.entries import KIND_TITLES
from ilref.spec.prose import sections
from ilref.spec.search import _within
from tests.queries import MORE_QUERIES, QUERIES, TASK_QUERIES


def top_three(query):
    return {entry.name for entry in ilref.search(query, limit=3)}


@pytest.mark.parametrize("query", QUERIES)
def test_a_right_entry_is_in_the_top_three(query):
    assert QUERIES[query] & top_three(query)


def test_nearly_all_of_a_wider_set_of_queries_are_answered():
    missed = [query for query, right in MORE_QUERIES.items() if not right & top_three(query)]
    assert len(missed) <= 0.02 * len(MORE_QUERIES), missed


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("a << b", "ishl"),
        ("what is opcode 71?", "mov"),
        ("mvo r0, r1", "mov"),
        ("what does cmov_logical r0, r1, r2, r3 do", "cmov_logical"),
        ("uavreadcmpxchg", "uav_read_cmp_xchg"),
        ("__float2uint_rd", "ftou"),
        ("__local float", "dcl_lds"),
    ],
)
def test_operators_questions_and_compound_words_are_read(query, name):
    assert name in top_three(query)


@pytest.mark.parametrize(
    ("query", "url"),
    [
        ("prepare", "tools/python.html#outputs-pitches-and-repeated-launches"),
        ("Source view", "tools/workbench.html#seeing-what-the-compiler-does"),
        ("kernel cache", "tools/python.html#running"),
        ("signature", "tools/python.html#running"),
        ("convert kernel to CUDA", "tools/porting.html"),
        ("extract IL from executable", "tools/commands.html#extract"),
        ("gsh", "tools/gsh.html"),
        ("upgrade", "changelog.html"),
    ],
)
def test_a_task_leads_to_its_tool(query, url):
    assert ilref.search(query)[0].url == url


def test_so_do_nearly_all_of_a_wider_set():
    def is_found(query):
        return any(part in entry.url for entry in ilref.search(query, limit=3) for part in TASK_QUERIES[query])

    missed = [query for query in TASK_QUERIES if not is_found(query)]
    assert len(missed) <= 0.15 * len(TASK_QUERIES), missed


def test_every_task_names_a_section():
    thesaurus = tomllib.loads(Path(store.__file__).with_name("thesaurus.toml").read_text(encoding="utf-8"))
    assert not thesaurus["tasks"].keys() - {section["url"] for section in sections()}


def test_the_changelogs_lists_are_not_results():
    assert not [entry for entry in ilref.search("new fixed signature", limit=5000) if "changelog.html#" in entry.url]


def test_an_everyday_word_does_not_name_a_suffix():
    assert ilref.lookup("_constant").name not in top_three("constant")


def test_every_result_is_a_whole_entry():
    found = ilref.search("kernel loop chip register", limit=5000)
    assert {entry.kind for entry in found} == set(KIND_TITLES)
    for entry in found:
        assert entry.name
        assert all(isinstance(text, str) for text in (entry.summary, entry.description))
        assert all(example.source is not None for example in entry.examples)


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


@pytest.mark.parametrize("term", ["LDS", "UAV", "atomic", "lane", "work-item", "modifier", "what is a wavefront"])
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


@pytest.mark.parametrize(
    ("query", "section"),
    [
        ("s_cmov_b32", "scalar-instructions"),
        ("S_MOVK_I32", "scalar-instructions"),
        ("  v_mac_f32  v0, v1, v2  // 00000010: 3E000501", "vector-instructions"),
        ("v_cvt_f32_ubyte0", "vector-instructions"),
        ("v_mov_b32_e32", "vector-instructions"),
        ("tbuffer_load_format_x", "memory-and-tables"),
        ("ds_write2_b32", "memory-and-tables"),
        ("s_waitcnt vmcnt(0)", "memory-and-tables"),
        ("s_andn2_saveexec_b64", "branches"),
    ],
)
def test_a_gcn_mnemonic_leads_to_the_guide(query, section):
    assert ilref.lookup(query).url == ilref.search(query)[0].url == f"guide/gcn.html#{section}"


@pytest.mark.parametrize("query", ["global_size", "buffer_id", "image_width", "v_position", "lds_load_id"])
def test_a_name_that_only_starts_like_one_does_not(query):
    assert "guide/gcn" not in ilref.search(query)[0].url
