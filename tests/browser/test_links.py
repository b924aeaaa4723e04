import html
import os
import re
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ilref.spec import names
from ilref.spec.entries import Entry
from ilref.spec.prose import anchor


@cache
def ids_in(path):
    return set(map(html.unescape, re.findall(r'\bid="([^"]+)"', Path(path).read_text())))


@cache
def is_broken(folder, link):
    address = urlsplit(html.unescape(link))
    if address.scheme:
        return False
    path = os.path.normpath(os.path.join(folder, unquote(address.path)))
    is_anchor = address.fragment and "=" not in address.fragment
    return not os.path.isfile(path) or bool(is_anchor and unquote(address.fragment) not in ids_in(path))


def test_no_link_is_broken_and_nothing_is_loaded_from_another_host(site):
    pages = list(site.rglob("*.html"))
    assert {site / Entry(record).url for record in names.entry_records()} <= set(pages)
    broken = set()
    for page in pages:
        text = page.read_text()
        assert not re.search(r'<(?:script|link|img|iframe)\b[^>]*(?:src|href)="(?:https?:)?//', text), page
        for link in set(re.findall(r'<[a-z][^<>]* (?:href|src)="([^"]*)"', text)):
            if is_broken(str(page.parent), page.name + link if link[:1] in "#?" else link):
                broken.add((page.name, link))
    assert not broken


def test_every_search_result_has_a_target(site, site_index):
    assert not [row[3] for row in site_index["documents"] if is_broken(str(site), row[3])]


def test_no_page_has_an_id_twice_or_one_that_the_frame_could_clash_with(site):
    for page in site.rglob("*.html"):
        ids = Counter(re.findall(r'<[a-z][^<>]* id="([^"]+)"', page.read_text()))
        assert [name for name, count in ids.items() if count > 1] == [], page
    assert [name for name in ids_in(site / "not-found.html") if name == anchor(name)] == []


def test_no_two_search_results_share_an_address(site_index):
    assert [url for url, count in Counter(row[3] for row in site_index["documents"]).items() if count > 1] == []
