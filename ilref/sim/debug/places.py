"""Finds the lines of a listing that each CF instruction, bundle and fetch takes up."""

from collections.abc import Hashable
from copy import deepcopy
from dataclasses import replace

from ilref.isa.listing import listing_with_lines
from ilref.isa.model import Code


def listing_spans(code: Code) -> dict[Hashable, range]:
    """The keys are those of the lifter's marks."""
    numbered = replace(code, cf=deepcopy(code.cf))
    for number, instruction in enumerate(numbered.instructions(), 1):
        instruction.line = number
    row_of = {number: row for row, number in enumerate(listing_with_lines(numbered)[1], 1)}
    spans: dict[Hashable, range] = {}
    for n, cf in enumerate(numbered.cf):
        spans[(n,)] = range(row_of[cf.line], row_of[cf.line] + 1)
        for k, bundle in enumerate(cf.bundles):
            spans[n, k] = range(row_of[bundle.ops[0].line], row_of[bundle.ops[-1].line] + 1)
        for k, fetch in enumerate(cf.fetches):
            spans[n, k] = range(row_of[fetch.line], row_of[fetch.line] + 1)
    return spans
