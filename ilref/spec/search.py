"""Ranks the documents of the index for a query. `conf/theme/static/ranking.js` is the same scorer, for the page."""

import re
from collections import Counter
from itertools import pairwise
from typing import Any

from ilref.spec import names, store
from ilref.spec.entries import Entry
from ilref.spec.prose import prose_files, sections

Index = dict[str, Any]
Scores = dict[int, int]

# The share of a term's weight, in hundredths, that each way of reading a word earns.
EXACT, TYPO, BAD_TYPO, ENDING, COMPLETION = 100, 70, 45, 60, 40
NAMED = 10**12


def search(query: str, limit: int = 20) -> list[Entry]:
    """Entries, guide sections and tutorials for a name, a pasted line or plain words, best first."""
    rows = [index()["documents"][number] for number in list(rank(str(query)))[:limit]]
    return [_entry(*row) for row in rows]


def _entry(name: str, kind: str, summary: str, url: str, origin: str) -> Entry:
    if kind in names.LANGUAGE_OF_KIND:
        return Entry(store.record(origin))
    return Entry(store.derived("sections", lambda: {s["url"]: s for s in sections()}, _prose_stamp())[url])


def near_names(text: str, limit: int = 5) -> list[str]:
    """The names of the entries that a failed lookup most likely meant."""
    rows = ((index()["documents"][number], score) for number, score in rank(text).items())
    entries = [(row[0], score) for row, score in rows if row[1] in names.LANGUAGE_OF_KIND][:limit]
    near = [name for name, score in entries if 2 * score >= entries[0][1]]
    # The slip may be in a suffix.
    starts = (names.split_word(word, "il")[0][1] for word in identifiers(text[: names.LONGEST_LINE])[:1] if "_" in word)
    return list(dict.fromkeys([*near, *(store.record(start)["name"] for start in starts if start)]))


def index() -> Index:
    def build() -> Index:
        from ilref.spec.index import build_index

        return build_index()

    if not _index:
        _index.update(store.derived("search", build, _prose_stamp()))
    return _index


_index: Index = {}


def _prose_stamp() -> list[tuple[str, int]]:
    return [(page, path.stat().st_mtime_ns) for page, path in prose_files().items()]


def identifiers(text: str) -> list[str]:
    return [word.strip("_") for word in re.findall(r"[a-z0-9_]+", text.lower()) if word.strip("_")]


def parts(identifier: str) -> list[str]:
    return [part for part in identifier.split("_") if part]


def rank(query: str) -> Scores:
    """Documents and their scores, best first, with no more than one from each page."""
    query = query[: names.LONGEST_LINE]
    documents, forms = index()["documents"], index()["forms"]
    words = [word for written in re.findall(r"[A-Za-z0-9_]+", query) for word in _words(written)]
    content = [word for word in words if word not in index()["stop"]] or words

    total, matched = Counter[int](), Counter[int]()
    for word in dict.fromkeys(content):
        scores = _best(_readings(word, is_last=word == words[-1]))
        total.update(scores)
        matched.update(scores.keys())
    for first, second in dict.fromkeys([*pairwise(words), *pairwise(content)]):
        # Two words may be a phrase, or one name written apart.
        joined = [forms.get(name, "") for name in (first + second, f"{first}_{second}")]
        phrase = f"{forms.get(first)} {forms.get(second)}"
        total.update(_best({phrase: EXACT} | dict.fromkeys(joined, EXACT)))
    score = {number: value * (1 + matched[number]) for number, value in total.items()}

    named = names.resolve(query) or names.resolve_word("_".join(query.split()))
    score.update({number: NAMED for number, row in enumerate(documents) if row[4] == named})
    pages: dict[str, int] = {}
    for number in sorted(score, key=lambda number: (-score[number], number)):
        pages.setdefault(documents[number][3].partition("#")[0], number)
    return {number: score[number] for number in pages.values()}


def _words(written: str) -> list[str]:
    """A compound name stays whole if the index has it or something like it, and is otherwise taken apart."""
    whole = written.lower().strip("_")
    pieces = parts(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", written).lower())
    return [whole] if len(pieces) > 1 and _readings(whole) else pieces


def _best(readings: dict[str, int]) -> Scores:
    """Each document's score under the reading of a word that suits it best."""
    scores: Scores = {}
    for term, share in readings.items():
        postings = index()["terms"].get(term, ())
        for number, weight in zip(postings[::2], postings[1::2], strict=True):
            scores[number] = max(scores.get(number, 0), weight * share)
    return scores


def _readings(word: str, is_last: bool = False) -> dict[str, int]:
    """The terms that a word may stand for. The last word of a query may be unfinished."""
    forms: dict[str, str] = index()["forms"]
    known = word in forms
    readings = {forms[word]: EXACT} if known else {}
    if known and not is_last:
        return readings
    completion = COMPLETION // 2 if known else COMPLETION
    for form, term in forms.items():
        share = completion if len(word) > 1 and form.startswith(word) else 0
        if not known:
            share = max(share, _likeness(word, form))
        if share > readings.get(term, 0):
            readings[term] = share
    return readings


def _likeness(word: str, form: str) -> int:
    if len(word) >= 4 and _within(word, form, 1):
        return TYPO
    if len(form) >= 4 and word.startswith(form) and len(word) - len(form) <= 3:
        return ENDING
    return BAD_TYPO if len(word) >= 7 and word[0] == form[0] and _within(word, form, 2) else 0


def _within(a: str, b: str, edits: int) -> bool:
    """Whether that many insertions, deletions, changes and swaps turn one into the other."""
    if abs(len(a) - len(b)) > edits:
        return False
    if a == b or not edits:
        return a == b
    same = 0
    while a[same : same + 1] == b[same : same + 1]:
        same += 1
    a, b, left = a[same:], b[same:], edits - 1
    swapped = a[:2] == b[:2][::-1] and _within(a[2:], b[2:], left)
    return swapped or _within(a[1:], b[1:], left) or _within(a[1:], b, left) or _within(a, b[1:], left)
