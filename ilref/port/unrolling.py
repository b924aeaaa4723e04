"""Which loops a port asks its compiler to unroll."""

from __future__ import annotations

from ilref.port.terms import Function, Statement, statements, terms_in

_LOOPS = ("for", "while", "do-while")
_ROUNDS, _MOST_TERMS = 8, 200


def unrolling(loop: Statement) -> int:
    """How many rounds to write out together, or 0 to leave that to the compiler.

    A GPU hides the wait for memory by starting the loads of later rounds early. Its compiler unrolls a loop with one
    load far enough for that, but not one with several, whose unsigned indices make it look too long.
    """
    if loop.kind not in _LOOPS:
        return 0
    body = loop.blocks[0]
    if any(inner.kind in _LOOPS or (inner.kind == "do" and "local" in inner.writes) for inner in statements(body)):
        return 0
    terms = terms_in(body)
    if len(terms) > _MOST_TERMS or any(isinstance(term.extra, Function) and term.extra.passed for term in terms):
        return 0
    return _ROUNDS if sum(term.reads in ("global", "local") for term in terms) > 1 else 0
