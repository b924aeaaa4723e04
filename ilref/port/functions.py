"""Gives IL's functions, which share all registers with their callers, parameters and results."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import cache

from ilref.ir import ops
from ilref.ir.attributes import Access, Callee, Variable
from ilref.ir.builder import Builder
from ilref.ir.liveness import live_at_entry
from ilref.ir.nodes import Instruction, Node, Operand, Program, Value, instructions, rebuilt, variables_set
from ilref.ir.passes.copies import propagate_copies
from ilref.ir.passes.dead import remove_dead
from ilref.ir.passes.inline import inline
from ilref.ir.rewrite import Rewriter

PARAMETERS = ops.Operation("parameters", ops.Tier.WHOLE, (), None, None, ops.Effect.WRITES)
RESULTS = ops.Operation("results", ops.Tier.WHOLE, None, (), None, ops.Effect.WRITES)
KEPT_CALL = ops.Operation("call", ops.Tier.WHOLE, None, None, Callee, ops.Effect.WRITES)
_ONLY_IN_MAIN = (ops.BARRIER, ops.DISCARD, ops.EXPORT)
_MOST_WORDS = 48  # Of parameters or of results. Past that, the registers are its callers' own.
_FEW = 2  # With no more functions than this, even one that is called once is kept.


@dataclass
class Kept:
    """`program` starts with `PARAMETERS` and ends with `RESULTS`."""

    program: Program
    assigned: list[Variable] = field(default_factory=list)  # A call has a result for each, used or not.
    parameters: list[Variable] = field(default_factory=list)
    results: list[Variable] = field(default_factory=list)


def separate_functions(program: Program) -> tuple[Program, dict[int, Kept]]:
    """The main program and the functions that stay, callees first. The other calls are written out."""
    labels = _worth_keeping(program)
    while labels:
        main, kept = _with_interfaces(program, labels)
        crowded = {k for k, each in kept.items() if max(len(each.parameters), len(each.results)) > _MOST_WORDS}
        if not (unwanted := crowded | _dispatchers(main, kept)):
            return main, kept
        labels -= unwanted
    return inline(program), {}


def _dispatchers(main: Program, kept: dict[int, Kept]) -> set[int]:
    """Functions that branch on a parameter that is a constant in every call. Written out, most of each goes away."""
    fixed = {label: set(range(len(function.parameters))) for label, function in kept.items()}
    tested: dict[int, set[int]] = {}
    for label, program in ((None, main), *((label, function.program) for label, function in kept.items())):
        program = Rewriter(program, [propagate_copies]).run()
        for node in instructions(program.body, KEPT_CALL):
            fixed[node.callee] &= {k for k, arg in enumerate(node.args) if isinstance(arg, int)}
        if label is not None:
            conditions = {arg for node in program.nodes() if not isinstance(node, Instruction) for arg in node.args}
            tests = [node.args for node in program.instructions() if not conditions.isdisjoint(node.results)]
            conditions |= {args[k] for args in tests if len(args) == 2 for k in (0, 1) if isinstance(args[1 - k], int)}
            given = next(instructions(program.body, PARAMETERS)).results
            tested[label] = {k for k, value in enumerate(given) if value in conditions}
    return {label for label in kept if fixed[label] & tested[label]}


def _worth_keeping(program: Program) -> set[int]:
    calls = Counter(node.callee for node in program.instructions() if node.op is ops.CALL)

    @cache
    def work(label: int) -> int | None:
        """How much it computes, or None if it needs what only the kernel's own body has."""
        total = 0
        for node in instructions(program.functions[label]):
            access = node.attrs if isinstance(node.attrs, Access) else None
            if node.op in _ONLY_IN_MAIN or (access and (access.memory.scope != "launch" or access.stride % 16)):
                return None
            if (more := work(node.callee) if node.op is ops.CALL else node.op not in (ops.GET, ops.SET)) is None:
                return None
            total += more
        return total

    return {label for label, count in calls.items() if work(label) and (count > 1 or len(calls) <= _FEW)}


def _with_interfaces(program: Program, labels: set[int]) -> tuple[Program, dict[int, Kept]]:
    def marked(node: Instruction) -> list[Node]:
        is_kept = node.op is ops.CALL and node.callee in labels
        return [Instruction(KEPT_CALL, (), (), node.attrs, node.line) if is_kept else node]

    functions = {label: rebuilt(block, marked) for label, block in program.functions.items()}
    bodies: dict[int, list[Node]] = {}
    kept: dict[int, Kept] = {}

    def written_out(block: list[Node]) -> list[Node]:
        body = inline(Program(program.interface, block, functions)).body
        for label in (node.callee for node in instructions(body, KEPT_CALL) if node.callee not in kept):
            bodies[label] = inner = written_out(functions[label])
            assigned = variables_set(inner)
            assigned.update(*(kept[node.callee].assigned for node in instructions(inner, KEPT_CALL)))
            kept[label] = Kept(program, sorted(assigned))
        return body

    def called(node: Instruction) -> list[Node]:
        if node.op is not KEPT_CALL:
            return [node]
        into, callee = Builder(), kept[node.callee]
        into.line, results = node.line, tuple(Value() for _ in callee.assigned)
        into.add(Instruction(KEPT_CALL, tuple(map(into.get, callee.parameters)), results, node.attrs, node.line))
        for variable, result in zip(callee.assigned, results, strict=True):
            into.assign(variable, result)
        return into.out

    main_body = written_out(rebuilt(program.body, marked))
    # A function starts with no results, and gains those that a caller turns out to use.
    while True:
        for label, function in kept.items():
            _frame(function, rebuilt(bodies[label], called))
        main = remove_dead(Program(program.interface, rebuilt(main_body, called)))
        before = [list(function.results) for function in kept.values()]
        for caller in (main, *(function.program for function in kept.values())):
            used: set[Operand] = {arg for node in caller.nodes() for arg in node.args}
            for node in instructions(caller.body, KEPT_CALL):
                callee = kept[node.callee]
                wanted = (x for x, result in zip(callee.assigned, node.results, strict=True) if result in used)
                callee.results = sorted({*callee.results, *wanted})
        if before == [function.results for function in kept.values()]:
            return main, kept


def _frame(function: Kept, body: list[Node]) -> None:
    start, end, interface = Builder(), Builder(), function.program.interface
    end.add(Instruction(RESULTS, tuple(map(end.get, function.results))))
    function.parameters = sorted(live_at_entry(Program(interface, body + end.out)))
    values = start.add(Instruction(PARAMETERS, (), tuple(Value() for _ in function.parameters)))
    for variable, value in zip(function.parameters, values, strict=True):
        start.assign(variable, value)
    function.program = remove_dead(Program(interface, start.out + body + end.out))
