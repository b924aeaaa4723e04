"""Measures macros and functions before they are written out, to refuse recursion and runaway growth."""

from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from ilref.il import limits
from ilref.il.report import Report
from ilref.il.syntax import Statement

MAIN = -1


@dataclass
class Call:
    statement: Statement
    callee: int
    depth: int = 0  # Blocks open round it.


@dataclass
class Body:
    size: int = 0
    depth: int = 0
    calls: list[Call] = field(default_factory=list)


def check_calls(bodies: dict[int, Body], noun: str, report: Report) -> None:
    """Raises the report's findings unless `bodies[MAIN]` can be written out in full. Every callee has a body."""
    callees = {label: {call.callee for call in body.calls} for label, body in bodies.items()}
    try:
        order = list(TopologicalSorter(callees).static_order())
    except CycleError as found:
        cycle = found.args[1][::-1]
        call = next(call for call in bodies[cycle[-2]].calls if call.callee == cycle[-1])
        chain = " calls ".join(f"{noun} {label}" for label in cycle[:12]) + (" ..." if len(cycle) > 12 else "")
        hint = "every call is written out in place, so none may lead back to itself; use a `whileloop`"
        report.error(call.statement, "recursion", f"recursion is not supported: {chain}", hint)
        report.raise_errors()
    size, depth = dict[int, int](), dict[int, int]()
    for label in order:
        body = bodies[label]
        size[label] = min(body.size + sum(size[call.callee] for call in body.calls), limits.STATEMENTS + 1)
        depth[label] = max([body.depth, *(call.depth + 1 + depth[call.callee] for call in body.calls)])
    calls = bodies[MAIN].calls
    if depth[MAIN] > limits.DEPTH:
        worst = max(calls, key=lambda call: call.depth + depth[call.callee])
        message = f"blocks and calls nest more than {limits.DEPTH} deep from here"
    elif size[MAIN] > limits.STATEMENTS and calls:
        worst = max(calls, key=lambda call: size[call.callee])
        message = f"with every {noun} written out, the kernel has more than {limits.STATEMENTS:,} statements"
    else:
        return
    report.error(worst.statement, "too-large", message)
    report.raise_errors()
