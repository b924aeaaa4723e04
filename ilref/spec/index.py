"""Works out the search index: every term, and its weight in every entry, guide section and tutorial section.

All the judgement is here, so that the scorers in Python and in the page have only integers to add up.
"""

import math
import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, pairwise
from pathlib import Path

import snowballstemmer

from ilref.spec import names
from ilref.spec.entries import KIND_TITLES, Entry
from ilref.spec.kinds import KINDS, is_section
from ilref.spec.prose import sections
from ilref.spec.shapes import Section
from ilref.spec.store import Record
from ilref.spec.terms import PIECE, Index, identifiers, parts

# How much one mention counts, by where it stands.
NAME, TERM, KEYWORD, SUMMARY, TEXT, ASIDE = 12.0, 7.0, 4.0, 3.0, 0.5, 0.25
TOOL_SUMMARY, TOOL_TEXT = 2.0, 2.0
# A mention of this strength earns half of all that a term can, so repeating a word soon stops helping.
HALF_WAY = 3.0
PHRASE_SHARE, SYNONYM_SHARE = 0.5, 0.6
# The more words a keyword or an equivalent has, operands aside, the less each counts alone.
DILUTION = 0.5
ARTICLES = ("a", "an", "the")
TYPICAL_WORDS = 80
# A reader who does not say otherwise wants IL that runs.
KIND_PRIOR = {name: kind.prior for name, kind in KINDS.items()} | {"guide": 0.78, "tutorial": 0.78}
STATUS_PRIOR = {"checks": 0.75, "name-only": 0.6}
# These families repeat the ordinary operations, and a reader who wants them says so.
FAMILY_PRIOR = {"atomic": 0.85, "double": 0.92, "int64": 0.92}
CITATION_BONUS, USE_BONUS = 0.05, 0.015

_stem = cache(snowballstemmer.stemmer("english").stemWord)


def build_index() -> Index:
    thesaurus = tomllib.loads(Path(__file__).with_name("thesaurus.toml").read_text(encoding="utf-8"))
    stop = set(thesaurus["stop"].split())
    listed = [section for section in sections() if not re.match(thesaurus["unlisted"], section["url"])]
    for section in listed:
        section["keywords"] = [*section["keywords"], *thesaurus["tasks"].get(section["url"], ())]
    records = [*names.entry_records(), *listed]
    forms: dict[str, str] = {}
    for first, *others in thesaurus["same"]:
        forms |= {word + ending: _stem(first) for word in others for ending in ("", "s")}
    mentions: dict[str, dict[int, float]] = defaultdict(dict)
    for number, record in enumerate(records):
        for term, strength in _mentions(record, forms, stop).items():
            mentions[term][number] = strength

    for name in (record["name"].lower() for record in records if "id" in record):
        if name in forms:
            forms.setdefault(name.replace("_", ""), forms[name])

    priors = _priors(records)
    weights = {term: _weights(term, found, priors) for term, found in mentions.items()}
    _share_among_synonyms(thesaurus["alike"], weights, forms)
    documents = [_row(record) for record in records]
    numbers = {row[3]: number for number, row in enumerate(documents)}
    return {
        "documents": documents,
        "forms": dict(sorted(forms.items())),
        "terms": {term: list(chain.from_iterable(found.items())) for term, found in weights.items()},
        "stop": sorted(stop),
        "asking": thesaurus["asking"].split(),
        "operators": thesaurus["operators"],
        "definitions": _definitions(records, thesaurus["glossary"], forms, stop),
        "explained": {pattern: numbers[url] for url, pattern in thesaurus["explained"].items()},
        "names": names.tables(),
        "kinds": KIND_TITLES,
    }


def _row(record: Record) -> list[str]:
    entry = Entry(record)
    return [entry.name, entry.kind, entry.summary, entry.url, record["page"] if is_section(record) else record["id"]]


def _is_about_a_tool(record: Section) -> bool:
    return record["url"].startswith("tools/")


def _fields(record: Record) -> Iterator[tuple[str, float]]:
    """Each piece of a record's text, with the strength of a mention there."""
    if is_section(record):
        yield record["name"], TERM
        yield record["page"], TEXT
        if _is_about_a_tool(record):
            # A task is put in many ways, and no entry answers it, so every word of such a page counts for more.
            yield record["summary"], TOOL_SUMMARY
            yield " ".join(dict.fromkeys(identifiers(f"{record['page']} {record['description']}"))), TOOL_TEXT
    else:
        yield record["name"], NAME
        yield _untyped_name(record), NAME
        # A modifier's other names are its siblings and values, which are often everyday words.
        strength = SUMMARY if record["kind"] == "modifier" else TERM
        yield from ((name, strength) for name in names.other_names(record) if name != record.get("enum"))
        yield record.get("enum", "").removeprefix("IL_OP_").removeprefix("IL_REGTYPE_").removeprefix("IL_"), SUMMARY
        yield record["summary"], SUMMARY
    yield from ((keyword, KEYWORD) for keyword in record.get("keywords", ()))
    yield from ((text, KEYWORD) for text in dict.fromkeys(record.get("equivalents", {}).values()))
    yield record.get("family", ""), 2 * TEXT
    description = record.get("description", "")
    yield description, TEXT / (0.4 + 0.6 * max(1, len(description.split()) / TYPICAL_WORDS))
    asides = [*record.get("pitfalls", ()), *record.get("syntax", ()), *record.get("equivalents", ())]
    asides.append(record.get("accuracy", ""))
    asides += [operand.get("doc", "") for operand in record.get("operands", ())]
    asides += [example.get("title", "") for example in record.get("examples", ())]
    yield " ".join(asides), ASIDE


def _untyped_name(record: Record) -> str:
    """`xor` for `ixor`: the name without its type letter, if that is a word which the record itself uses."""
    letter, rest = record["name"][0], record["name"][1:]
    words = identifiers(" ".join([record.get("summary", ""), *record.get("keywords", ())]))
    return rest if letter in "iu" and rest in words else ""


def _mentions(record: Record, forms: dict[str, str], stop: set[str]) -> dict[str, float]:
    """The strength of each term in one record. Every word that is met is added to `forms`."""
    found: dict[str, float] = defaultdict(float)

    def term(word: str) -> str:
        return forms.setdefault(word, _stem(word) if word.isalpha() else word)

    for text, strength in _fields(record):
        whole = identifiers(text)
        is_label = strength >= SUMMARY
        # The whole of a short label is about its words: `floor` says more than `floor of a quotient`.
        if is_label and len(bare := [word for word in whole if word not in ARTICLES]) in (1, 2):
            found[" ".join(map(term, bare))] += strength * len(bare)
        share = max(1, sum(len(word) > 1 for word in whole)) ** -DILUTION if strength == KEYWORD else 1
        for identifier in whole:
            if identifier not in stop:
                found[term(identifier)] += strength * share
        for piece in _pieces(text):
            found[term(piece)] += min(strength, SUMMARY) / 2
        if is_label:
            for reserved in re.findall(r"\b__[a-z]+(?=_*\b)", text):
                found[term(reserved)] += strength
            words = [term(part) for identifier in whole for part in parts(identifier) if part not in ARTICLES]
            content = [word for word in words if word not in stop]
            for pair in dict.fromkeys([*pairwise(words), *pairwise(content)]):
                found[" ".join(pair)] += strength
    return found


def _pieces(text: str) -> Iterator[str]:
    """The words within compound names (`uav_raw_load`, `vAbsTid`), and hyphenated words run together."""
    for identifier in re.findall(r"[A-Za-z0-9_]+", text):
        pieces = re.findall(PIECE, identifier)
        if len(pieces) > 1:
            wanted = dict.fromkeys([*parts(identifier.lower()), *(piece.lower() for piece in pieces)])
            yield from (piece for piece in wanted if len(piece) > 1 and piece != identifier.lower())
    yield from (left + right for left, right in re.findall(r"\b([a-z]{2,})-([a-z]{2,})\b", text.lower()))


def _priors(records: list[Record]) -> list[float]:
    """How likely each is to be wanted, whatever the query.

    An entry is central if many others point to it, or if many examples use its group of names (`uav_`, `gds_`).
    """
    cited = Counter(names.resolve_word(name) for record in records for name in record.get("related", ()))
    sources = (example["source"] for record in records for example in record.get("examples", ()))
    used = Counter(word for source in sources for word in set(re.findall(r"^ *([a-z0-9]+)", source, re.MULTILINE)))
    return [
        KIND_PRIOR[record["kind"]]
        * STATUS_PRIOR.get(record.get("status", ""), 1.0)
        * FAMILY_PRIOR.get(record.get("family", ""), 1.0)
        * (1 + CITATION_BONUS * math.log1p(cited[record.get("id", "")]))
        * (1 + USE_BONUS * math.log1p(used[record["name"].partition("_")[0]]))
        for record in records
    ]


def _weights(term: str, found: dict[int, float], priors: list[float]) -> dict[int, int]:
    # A passing mention does less than a prominent one to make a term common.
    spread = sum(min(1.0, strength) for strength in found.values())
    rarity = math.log(1 + len(priors) / (spread + 4)) * (PHRASE_SHARE if " " in term else 1)
    return {
        number: math.ceil(100 * rarity * priors[number] * strength / (strength + HALF_WAY))
        for number, strength in found.items()
    }


def _definitions(
    records: list[Record], other_terms: dict[str, list[str]], forms: dict[str, str], stop: set[str]
) -> dict[str, int]:
    """The glossary's sections, by the terms of their headings, written apart or as one word, and by other terms."""
    found = {}
    for number, record in enumerate(records):
        if is_section(record) and record["page"] == "Glossary":
            words = [word for word in identifiers(record["name"]) if word not in stop]
            for spelling in (words, ["".join(words)], *map(str.split, other_terms.get(record["name"], ()))):
                found[" ".join(forms.get(word, word) for word in spelling)] = number
    return found


def _share_among_synonyms(
    groups: Iterable[list[str]], weights: dict[str, dict[int, int]], forms: dict[str, str]
) -> None:
    for group in groups:
        terms = dict.fromkeys(forms.setdefault(word, _stem(word)) for word in group)
        best: dict[int, int] = {}
        for term in terms:
            for number, weight in weights.get(term, {}).items():
                best[number] = max(best.get(number, 0), math.ceil(weight * SYNONYM_SHARE))
        for term in terms:
            own = weights.get(term, {})
            weights[term] = {number: max(shared, own.get(number, 0)) for number, shared in best.items()}
