"""Prints a plan as an OpenCL C kernel, with the printer of the ports."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.resources import files

from ilref.ir import ops
from ilref.ir.attributes import ATOMIC_UPDATES, Neighbour, Variable
from ilref.ir.interface import Interface
from ilref.ir.memory import Memory
from ilref.ir.nodes import Instruction, Node, Program, instructions
from ilref.port.cells import Cell, Cells
from ilref.port.languages import OPENCL
from ilref.port.names import Names
from ilref.port.printer import INDENT, Printer
from ilref.port.terms import BOOL, U32, Function, Term, Var
from ilref.port.translate import Host, Translator
from ilref.sim.device import extras
from ilref.sim.device.accesses import EVERY_MEMORY, Accesses, Place, hidden
from ilref.sim.device.arithmetic import PREPARATIONS, Arithmetic
from ilref.sim.device.plan import Plan
from ilref.sim.device.words import LAUNCH_WORDS
from ilref.spec.chips import chip

# Vectors gain a device nothing, except in an access.
_LANGUAGE = replace(OPENCL, vector_operations=frozenset())
_EXCHANGED_WORDS = {extras.ANY: 1, ops.SHUFFLE: 1, extras.IN_TURN: 4}


class _Words(Cells):
    """Every variable is one word that starts at 0."""

    def __init__(self, body: list[Node]) -> None:
        variables = dict.fromkeys(node.variable for node in instructions(body, ops.GET, ops.SET))
        self.of: dict[Variable, Cell] = {variable: Cell(Var("", U32)) for variable in variables}
        self.program = Program(Interface("cs"), [*(Instruction(ops.SET, (0,), (), x) for x in variables), *body])


def _word(name: str) -> str:
    return f"words.at[{LAUNCH_WORDS.index(name)}]"


def _long(place: int) -> str:
    return f"(extent)upsample(words.at[{place + 1}], words.at[{place}])"


def prelude(group: int, words: int, is_wide: bool) -> str:
    lines = [
        f"#define GROUP {group}",
        f"#define WORDS {words}",
        f"typedef {'ulong' if is_wide else 'uint'} extent;",
        *(f"#define UPDATE_{name} {number}" for number, name in enumerate(ATOMIC_UPDATES)),
        files(__package__).joinpath("prelude.cl").read_text(),
    ]
    return "\n".join(lines)


class Source(Host):
    """`text` lacks only the definitions that describe the device. Its kernel is called `run`."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._places = plan, _places(plan)
        self._accesses = Accesses(plan, self._places)
        self._following = instructions(plan.body, *ops.ACCESSES)
        self._batches = {
            check: [next(self._following) for _ in range(count)]
            for check in instructions(plan.body, extras.CHECK)
            if isinstance(count := check.args[0], int)
        }
        self._results: dict[Instruction, list[Term]] = {}
        # Each work-item's exchange is as wide as the widest use of it.
        exchanged = max((_EXCHANGED_WORDS.get(node.op, 0) for node in instructions(plan.body)), default=0)
        self._exchange_words = exchanged * plan.group
        self.local_bytes = 4 * self._exchange_words + sum(map(plan.room, plan.shared))
        printer = Printer(_LANGUAGE, Names(_LANGUAGE))
        cells = _Words(plan.body)
        statements = Translator(cells, Arithmetic(_LANGUAGE, chip("cypress"), exact=True), self).run()
        # The printer leaves it to its caller to declare parameters.
        volatile = [cell.var for cell in cells.of.values() if plan.is_fenced]
        body = printer.body(Function("run", volatile, None, statements))
        self.noted = self._accesses.noted
        lines = [
            prelude(plan.group, plan.words.count, plan.variant.is_wide),
            *(line.text for line in printer.definitions),
            "kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))",
            f"void run({', '.join(self._parameters())}) {{",
            *(INDENT + line for line in (*self._position(), *self._memories())),
            *(f"{INDENT}volatile uint {printer.variable(var)};" for var in volatile),
            *(line.text for line in body),
            "}",
        ]
        self.text = "\n".join(lines)

    def _parameters(self) -> Iterator[str]:
        yield from ("const Words words", "global uint *report")
        for memory in self._plan.buffers:
            # With `restrict`, compilers move accesses across barriers.
            kind = "global uchar *" if memory in self._plan.written else "global const uchar *restrict "
            yield kind + self._places[memory].pointer
        if self._plan.spilled_bytes:
            yield "global uchar *spilled"

    def _position(self) -> Iterator[str]:
        plan, first = self._plan, _word("first_item")
        yield f"const uint item = {first} + (uint)get_group_id(0) * GROUP + ME;"
        if plan.keeps_groups:
            yield f"const uint row = {first} / GROUP + (uint)get_group_id(0), column = ME;"
        elif columns := plan.variant.columns:
            yield f"const uint row = item / {columns}, column = item % {columns};"
        else:
            yield f"const uint high = mul_hi(item, {_word('multiplier')});"
            yield f"const uint row = (high + ((item - high) >> {_word('first_shift')})) >> {_word('second_shift')};"
            yield f"const uint column = item - row * {_word('columns')};"

    def _memories(self) -> Iterator[str]:
        plan, spilled = self._plan, 0
        for memory in plan.buffers:
            if memory in plan.homes:
                yield f"{self._places[memory].pointer} += {_long(plan.size_words[memory] + 2)};"
        if self._exchange_words:
            yield f"local uint exchange[{self._exchange_words}];"
        for memory in (*plan.shared, *plan.private):
            (space, name, _), room = self._places[memory], plan.room(memory)
            if space == "global":
                own = f"(size_t)(item - {_word('first_item')}) * {plan.spilled_bytes}"
                yield f"global uint4 *{name}_rows = (global uint4 *)(spilled + {own} + {spilled});"
                spilled += room
            else:
                yield f"{space} uint4 {name}_rows[{room // 16}];"
            own, step = ("ME", "GROUP") if space == "local" else ("0", "1")
            yield f"for (uint k = 0; k < {room // 16}; k += {step})"
            yield f"{INDENT}if (k + {own} < {room // 16}) {name}_rows[k + {own}] = 0;"
            yield f"{space} uchar *{name} = ({space} uchar *){name}_rows;"
        if plan.shared:
            yield "WAIT();"

    def instruction(self, node: Instruction, into: Translator) -> Sequence[Term]:
        terms, op = into.terms, node.op
        if op is extras.CHECK:
            batch = self._batches[node]
            self._results.update(zip(batch, self._accesses.batch(batch, into), strict=True))
        elif op in ops.ACCESSES:
            return self._results.pop(node)
        elif op is extras.IN_TURN:
            return [self._accesses.in_turn(node, into)]
        elif op in (ops.ROW, ops.COLUMN):
            return [terms.name(op.name, U32)]
        elif op is extras.WORD:
            return [terms.name(f"words.at[{node.args[0]}]", U32)]
        elif op is extras.LAUNCHED:
            return [terms.name(f"item < {_word('end_item')}", BOOL)]
        elif op in PREPARATIONS:
            return [terms.text(f"{op.name}({{0}})", U32, into.typed(node.args[0]))]
        elif op is extras.HIDDEN:
            return [hidden(into.term(node.args[0], "bool"), into)]
        elif op is extras.STOP:
            into.effect("note(report, {0}, item, {1})", list(map(into.typed, node.args)))
        elif op in (ops.BARRIER, extras.WAIT):
            into.effect("WAIT()", (), EVERY_MEMORY)
        else:
            flip = node.attrs.flip if isinstance(node.attrs, Neighbour) else None
            call = "in_any(exchange, {0})" if flip is None else f"from_neighbour(exchange, {{0}}, {flip})"
            met = terms.fresh("text", BOOL if flip is None else U32, [into.typed(node.args[0])], call)
            return [into.result(met, EVERY_MEMORY)]
        return []


def _places(plan: Plan) -> dict[Memory, Place]:
    places = {x: Place("global", f"buffer{k}", _long(plan.size_words[x])) for k, x in enumerate(plan.buffers)}
    for number, memory in enumerate((*plan.shared, *plan.private)):
        space = "local" if memory.scope == "group" else "global" if plan.spilled_bytes else "private"
        places[memory] = Place(space, f"array{number}", str(plan.sizes[memory]))
    return places
