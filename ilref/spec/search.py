"""Ranks the documents of the index for a query. `conf/theme/static/ranking.js` is the same scorer, for the page."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise

from ilref.spec import names, store
from ilref.spec.entries import Entry
from ilref.spec.prose import prose_files, sections
from ilref.spec.shapes import Record
from ilref.spec.terms import PIECE, Index, identifiers, parts

Scores = dict[int, int]


# The share of a term's weight, in hundredths, that each way of reading a word earns.
EXACT, TYPO, BAD_TYPO, ENDING, COMPLETION, SHORT_TYPO = 100, 70, 45, 60, 40, 25
NAMED = 10**12
FUNCTION_PLACE = 3  # No more than this many results stand before the OpenCL C function that a query names.
OPERAND = r" (?:[rRoT][0-9]+[.xyzw_]*|____)"  # A numbered register or a blank destination.
SENTENCE = r"[A-Za-z']+ +[A-Za-z_]+ "  # In code, an operand follows the first word.


def search(query: str, limit: int = 20) -> list[Entry]:
    """Entries, guide sections and tutorials for a name, a pasted line or plain words, best first."""
    rows = [index()["documents"][number] for number in list(rank(str(query)))[:limit]]
    return [_entry(*row) for row in rows]


def _entry(name: str, kind: str, summary: str, url: str, origin: str) -> Entry:
    if kind in names.LANGUAGE_OF_KIND:
        return Entry(store.record(origin))
    return Entry(store.derived("sections", lambda: {s["url"]: s for s in sections()}, _prose_stamp())[url])


def section_about(text: str) -> Entry | None:
    """The section of the guide for a name, such as a GCN mnemonic, whose whole kind has no entries."""
    number = _explaining(text[: names.LONGEST_LINE])
    return None if number is None else _entry(*index()["documents"][number])


def _explaining(query: str) -> int | None:
    found = re.search(r"\w+_\w+", query.lower(), re.ASCII)
    word = found[0] if found else ""
    return next((number for pattern, number in index()["explained"].items() if re.match(pattern, word)), None)


def near_names(text: str, limit: int = 5) -> list[str]:
    """The entries that a failed lookup may have meant: those that answer to its words, or are spelt much like it."""
    text = text[: names.LONGEST_LINE]
    rows = [index()["documents"][number] for number in list(rank(text))[:20]]
    likely = [store.record(row[4]) for row in rows if row[1] in names.LANGUAGE_OF_KIND]
    near = [record["name"] for record in likely if _answers_to(record, text)]
    word = names.subject(text).lower()
    spellings = names.tables()["isa"] | names.tables()["il"]
    slips = [found for name, found in spellings.items() if len(word) > 2 and _within(word, name, 1 + (len(word) > 6))]
    # The slip may be in a suffix.
    if "_" in word and (start := names.split_word(word, "il")[0][1]):
        slips.append(start)
    order = {record["id"]: place for place, record in enumerate(likely)}
    slips.sort(key=lambda found: order.get(found, len(order)))
    return list(dict.fromkeys([*near[: limit - 1], *(store.record(found)["name"] for found in slips)]))[:limit]


def _answers_to(record: Record, text: str) -> bool:
    """Whether one of its names, keywords or equivalents has every word of the text."""

    def terms(label: str) -> set[str]:
        words = (part for identifier in identifiers(label) for part in parts(identifier))
        return {index()["forms"].get(word, word) for word in words if word not in index()["stop"]}

    labels = [record["name"], *names.other_names(record), *record.get("keywords", ())]
    labels += record.get("equivalents", {}).values()
    wanted = terms(text)
    return bool(wanted) and any(wanted <= terms(label) for label in labels)


@cache
def index() -> Index:
    def build() -> Index:
        from ilref.spec.index import build_index

        return build_index()

    return store.derived("search", build, _prose_stamp())


def _prose_stamp() -> list[tuple[str, int]]:
    return [(page, path.stat().st_mtime_ns) for page, path in prose_files().items()]


def rank(query: str) -> Scores:
    """Documents and their scores, best first, with no more than one from each page."""
    query = names.unquoted(query[: names.LONGEST_LINE])
    documents, forms = index()["documents"], index()["forms"]
    words = [word for written in re.findall(r"[A-Za-z0-9_]+", _in_words(query)) for word in _words(written)]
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

    named = _named(query)
    score.update({number: NAMED for number, row in enumerate(documents) if row[4] == named})
    if named is None and (explaining := _explaining(query)) is not None:
        score[explaining] = NAMED
    # However many entries are about a term, only one that has it as its name comes before its definition.
    defined = index()["definitions"].get(" ".join(forms.get(word, word) for word in content))
    if defined in score:
        score[defined] = 1 + max((value for value in score.values() if value < NAMED), default=0)
    pages: dict[str, int] = {}
    for number in sorted(score, key=lambda number: (-score[number], number)):
        pages.setdefault(documents[number][3].partition("#")[0], number)
    order, function = list(pages.values()), names.tables()["opencl"].get(query.lower())
    late = [number for number in order[FUNCTION_PLACE:] if documents[number][4] == function]
    return {number: score[number] for number in (*order[:FUNCTION_PLACE], *late, *order[FUNCTION_PLACE:])}


def _named(query: str) -> str | None:
    """The record that the query names: outright, in a question (`what is opcode 71`), or with spaces for `_`."""
    rest = [word for word in query.split() if word.lower().rstrip("?") not in index()["asking"]]
    for text in (query, *(rest if len(rest) == 1 else ())):
        # A plain word such as `constant` does not name the suffix `_constant`.
        if found := names.resolve_word(text) if re.fullmatch("[A-Za-z]+", text) else names.resolve(text):
            return found
    return names.resolve_word("_".join(query.split()))


def _in_words(query: str) -> str:
    """The part of a query worth searching for: the mnemonic of a line of code, and `shift left` for `a << b`."""
    if re.search(f"{OPERAND},", query):
        return re.sub(OPERAND, " ", query) if re.match(SENTENCE, query) else names.subject(query) or query
    operators, written = index()["operators"], query.split()
    if not any(word in operators for word in written):
        return query
    return " ".join(operators.get(word, word if len(word) > 1 else "") for word in written)


def _words(written: str) -> list[str]:
    """A name stays whole if the index has it. If not, it is taken apart, and also kept if it may be a slip."""
    whole = written.lower().strip("_")
    if whole in index()["forms"]:
        # `__local` is a keyword of OpenCL as well as the word `local`.
        is_reserved = written.startswith("__") and f"__{whole}" in index()["forms"]
        return [f"__{whole}", whole] if is_reserved else [whole]
    pieces = parts(written)
    if len(pieces) == 1:
        pieces = re.findall(PIECE, re.sub(r"(?<=[a-z])2(?=[a-z]{3})", "_to_", written))
    if len(pieces) > 1:
        return [word for piece in pieces for word in _words(piece)] + ([whole] if _readings(whole) else [])
    return [whole] if _readings(whole) else _run_together(whole)


def _run_together(word: str) -> list[str]:
    """The two known words that make up one such as `syncwarp`; or else the word itself."""
    halves = ([word[:at], word[at:]] for at in range(len(word) - 3, 1, -1))
    return next((pair for pair in halves if all(half in index()["forms"] for half in pair)), parts(word))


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
    forms = index()["forms"]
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
    if len(word) >= 3 and _within(word, form, 1):
        return TYPO if len(word) > 3 else SHORT_TYPO
    if len(form) >= 3 and word.startswith(form) and len(word) - len(form) <= min(3, len(form) - 1):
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
