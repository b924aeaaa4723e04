"""Checks a program against the rules of the hardware. It shares no code with the scheduler, whose work it checks."""

from collections.abc import Iterator
from itertools import islice

from ilref.errors import Diagnostic, Error
from ilref.isa import flow
from ilref.isa.model import Code
from ilref.isa.rules.control import ControlRules
from ilref.isa.rules.fault import Fault
from ilref.isa.rules.fetches import MAX_ALU_SLOTS, clause_faults
from ilref.isa.rules.memory import MemoryRules
from ilref.isa.rules.operands import ClauseRules

__all__ = ["MAX_ALU_SLOTS", "MAX_FINDINGS", "check", "enforce"]

MAX_FINDINGS = 100


def check(code: Code, only_fatal: bool = False) -> list[Diagnostic]:
    """A warning for each broken rule, up to MAX_FINDINGS. An unbalanced stack or a jump to nowhere is an `Error`.

    `only_fatal` leaves out those that do not stop the simulator.
    """
    traced = flow.trace(code)
    findings = traced.findings
    if code.stack_size is not None and code.stack_size < traced.stack_size:
        message = f"STACK_SIZE is {code.stack_size}, too small for the deepest branch or loop"
        findings.append(Diagnostic("warning", "stack-size", message, suggestion=f"make it {traced.stack_size}"))
    broken = (
        Diagnostic("warning", fault.rule, f"{place}: {fault.message}", line, suggestion=fault.advice)
        for place, line, fault in _faults(code, traced)
        if not (only_fatal and fault.runs)
    )
    return [*findings, *islice(broken, MAX_FINDINGS)][:MAX_FINDINGS]


def enforce(findings: list[Diagnostic]) -> None:
    """Refuses the program if there are any findings."""
    if findings:
        raise Error(*(Diagnostic("error", f.code, f.message, f.line, f.column, f.text, f.suggestion) for f in findings))


def _faults(code: Code, traced: flow.Flow) -> Iterator[tuple[str, int, Fault]]:
    """Each with its place and its line."""
    control, memory = ControlRules(code, traced), MemoryRules(code)
    number = 0
    for n, cf in enumerate(code.cf):
        for fault in (*control.faults(n), *memory.write_faults(cf)):
            yield flow.place(n, cf), cf.line, fault
        for culprit, fault in (*clause_faults(cf, code.chip), *memory.fetch_faults(cf)):
            yield flow.place(n, cf), culprit.line, fault
        clause = ClauseRules(code, n, control.stage)
        for bundle in cf.bundles:
            for alu, fault in clause.bundle_faults(bundle):
                yield f"bundle {number}", alu.line, fault
            number += 1
        for fault in clause.end_faults():
            yield flow.place(n, cf), cf.line, fault
        number += len(cf.fetches)
