"""Emits statements, declarations and calls. Every call is written out where it is made."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ilref.opencl import limits, tree
from ilref.opencl.emit.arithmetic import word_count
from ilref.opencl.emit.builder import ONES, constants, signed
from ilref.opencl.emit.cases import breaks, chosen_arm
from ilref.opencl.emit.code import Instruction, Memory, Origin, Shape, Value, Whereabouts, Word, Words, new_cells
from ilref.opencl.emit.expressions import Expressions, in_turn
from ilref.opencl.emit.objects import Place, Registers, in_memory
from ilref.opencl.emit.resources import TAG_SHIFT, Resources
from ilref.opencl.emit.unrolling import Unrolling
from ilref.opencl.tokens import Fault, Token
from ilref.opencl.types import CONSTANT, GLOBAL, LOCAL, NULL, PRIVATE

_LONGEST_INLINE_BUILT_IN = 24
_MOST_ELSES = 8  # Past this, an early `return` is a jump, and no longer nests what follows.


@dataclass(eq=False)
class _Frame:
    function: tree.Function
    depth: int
    result: Registers | Value = field(default_factory=lambda: Value(()))
    jumps: bool = False  # Has a `ret_dyn`, and so must be a function in IL too.
    elses: int = 0
    loops: list[tree.Loop] = field(default_factory=list)


class Emitter(Expressions):
    def __init__(self, resources: Resources) -> None:
        super().__init__(resources)
        self._homes: dict[tree.Variable, Place] = {}
        self._notes_before: dict[tree.Variable, int] = {}  # For those in scope beyond the `if` that holds them.
        self._frame = _Frame(resources.kernel, 0)
        self._unrolling = Unrolling()

    def kernel(self) -> None:
        kernel = self.resources.kernel
        for number, parameter in enumerate(kernel.parameters):
            self.at = parameter.at
            value = self._argument(parameter, parameter.name or f"argument{number}")
            self._bind(parameter, value, alias=bool(constants(value.words)), quiet=bool(constants(value.words)))
        self.statement(kernel.body, tail=True)

    def _argument(self, parameter: tree.Variable, name: str) -> Value:
        kind, resources = parameter.type, self.resources
        if kind.kind == "image":
            return Value([resources.image(name, parameter)])
        if kind.kind == "sampler":
            return Value([resources.sampler_argument(name, parameter.at)])
        if kind.kind != "pointer":
            place = Memory(CONSTANT, resources.arguments, 0, 16, resources.value(name, kind))
            if kind.width <= 4 or kind.scalar.size >= 4:
                return self.read(place, kind)
            # Each four chars or shorts start a row.
            rows = (self.read(place.at(4 * first), kind.scalar.vector(4)) for first in range(0, kind.width, 4))
            return Value([word for row in rows for word in row.words])
        offset, area = resources.pointer(name, kind, parameter.at)
        if area and kind.space == CONSTANT:
            start: Word = int(area.name[2:]) << TAG_SHIFT if resources.plan.tagged else 0
            if resources.plan.null_constants:
                start = self.word("ior", start, self.word("ieq", self.fixed(f"cb1[{offset // 16}]")[0], NULL))
            return Value([start], area)
        if kind.space == GLOBAL and not (resources.plan.heap or resources.plan.offsets):
            return Value([0], area)
        return Value(self.fixed(f"cb1[{offset // 16}]")[:1], area)

    # Variables.

    def home(self, variable: tree.Variable) -> Place:
        if variable not in self._homes:
            if variable.undefined:
                raise Fault(variable.at, "c-name", f"`{variable.name}` is declared, but never defined")
            if variable.space == CONSTANT:
                self._constant(variable)
            else:
                self._bind(variable, None)
        return self._homes[variable]

    def _constant(self, variable: tree.Variable) -> None:
        if variable.type.kind == "sampler":
            self._homes[variable] = self._initial(variable) or Value([0])
            return
        area, address = self.resources.allocate(variable, False)
        self._homes[variable] = Memory(CONSTANT, area, 0, 16, address)
        table, end = self.resources.table_words, address // 4 + -(-variable.type.size // 4)
        table += [0] * (end - len(table))
        parts = [(offset, part.type, self.value(part)) for offset, part in variable.initial or ()]
        if (words := constants(self.laid_out(variable.type, parts))) is None:
            raise Fault(variable.at, "c-type", "the value of a __constant variable must be known when it is compiled")
        table[address // 4 : end] = words

    def _initial(self, variable: tree.Variable) -> Value | None:
        kind = variable.type
        if variable.initial is None:
            return None
        parts = [(offset, part.type, self.value(part)) for offset, part in variable.initial]
        if len(parts) == 1 and parts[0][1] is kind:
            return parts[0][2]
        return Value(self.unpacked(self.laid_out(kind, parts), kind))

    def _bind(self, variable: tree.Variable, value: Value | None, alias: bool = False, quiet: bool = False) -> None:
        """With `alias`, a variable that never changes needs no register of its own."""
        kind, named = variable.type, bool(variable.name) and not self._frame.function.in_library
        settled = value if not variable.writes else None
        place: Place
        if in_memory(variable):
            if not isinstance(known := self._homes.get(variable), Memory):
                area, address = self.resources.allocate(variable, named)
                known = Memory(variable.space, area, 0, 16, address)
            place = known
        elif settled and (alias or not named or kind.kind in ("image", "sampler")):
            place = settled
        else:
            place = Registers(new_cells(word_count(kind), True, named), Origin() if kind.kind == "pointer" else None)
        self._homes[variable] = place
        if named and not (quiet and place is settled):
            self.describe(variable, place)
        if value:
            self.write(place, kind, value)
        if settled and isinstance(place, Registers):
            self._homes[variable] = settled if constants(settled.words) else Value(place.cells, settled.origin)

    def _declare(self, variable: tree.Variable) -> None:
        if variable.space == LOCAL:
            self.home(variable)
        elif variable.space == PRIVATE:
            start, value = self._notes_before.pop(variable, len(self.code)), self._initial(variable)
            middle = len(self.code)
            self._bind(variable, value)
            # The comment goes first, since the initial value may be worked out in the variable's own register.
            notes = [each for each in self.code[middle:] if _is_note(each)]
            if notes and variable.type.kind != "sampler":
                self.code[start:] = notes + self.code[start:middle] + self.code[middle + len(notes) :]

    def _reveal(self, variable: tree.Variable) -> None:
        """Not a counter that is a constant only for one trip."""
        if (place := self._homes.get(variable)) and not (variable.writes and isinstance(place, Value)):
            self.describe(variable, place)

    # Calls.

    def call(self, node: tree.Call) -> Value:
        arguments = [self.value(each) for each in node.arguments]
        if node.lanes == 1:
            return self._inlined(node.function, arguments)
        return self.each_lane(node, arguments, lambda lane: self._inlined(node.function, lane))

    def _inlined(self, function: tree.Function, arguments: list[Value]) -> Value:
        caller, at, start = self._frame, self.at, len(self.code)
        frame = self._frame = _Frame(function, self.depth)
        opening, self.in_built_in = self.emit("", Shape.NOTE, []), function.in_library
        if not function.in_library:
            self.emit(f";enter {function.name}", Shape.NOTE, [])
        for parameter, value in zip(function.parameters, arguments, strict=True):
            self._bind(parameter, value, alias=True)
        self.statement(function.body, tail=True)
        self._frame, self.at, self.in_built_in = caller, at, caller.function.in_library
        if not function.in_library:
            self.emit(f";leave {function.name}", Shape.NOTE, [])
        # A long built-in would bury the kernel's own code.
        outermost = function.in_library and not caller.function.in_library
        if frame.jumps or (outermost and len(self.code) - start > _LONGEST_INLINE_BUILT_IN):
            opening.text, opening.shape = f"func {function.name.strip('_')}", Shape.CONTROL
            # With no jump in it, the code still runs straight through.
            self.emit("endfunc", Shape.CONTROL if frame.jumps else Shape.NOTE, []).shape = Shape.CONTROL
        if isinstance(frame.result, Registers):
            return Value(frame.result.cells, frame.result.origin)
        return frame.result if frame.result.words else Value([0] * word_count(function.result))

    def _return(self, node: tree.Return, tail: bool) -> None:
        frame, kind = self._frame, self._frame.function.result
        value = self.value(node.value) if node.value else Value(())
        if self.depth == frame.depth and isinstance(frame.result, Value):
            frame.result = value
            return
        if isinstance(frame.result, Value):
            frame.result = Registers(new_cells(word_count(kind), True), Origin() if kind.kind == "pointer" else None)
        self.write(frame.result, kind, value)
        if not tail and self.depth > frame.depth:
            frame.jumps = True
            self.control("ret_dyn")

    # Statements. Each says whether it always jumps, so that nothing after it runs.

    def _move_to(self, at: Token) -> None:
        if not self._frame.function.in_library:
            self.at = at

    def statement(self, node: tree.Statement, tail: bool = False) -> bool:
        """With `tail`, the function ends after this statement."""
        self.spend()
        if isinstance(node, tree.Block):
            return self._block(node.statements, tail)
        self._move_to(node.at)
        match node:
            case tree.Evaluate():
                self.value(node.expression)
            case tree.Declare():
                self._declare(node.variable)
            case tree.Reveal():
                self._reveal(node.variable)
            case tree.If():
                return self._if(node, tail)
            case tree.Loop():
                return self._loop(node)
            case tree.Switch():
                return self._switch(node)
            case tree.Return():
                self._return(node, tail)
            case tree.Break():
                self.control("break")
            case tree.Continue():
                self._step(self._frame.loops[-1])
                self._move_to(node.at)
                self.control("continue")
        return isinstance(node, (tree.Return, tree.Break, tree.Continue))

    def _block(self, statements: list[tree.Statement], tail: bool) -> bool:
        for k, node in enumerate(statements, 1):
            may_nest = tail and k < len(statements) and self._frame.elses < _MOST_ELSES
            if may_nest and isinstance(node, tree.If) and not node.otherwise and tree.returns(node.then):
                self._frame.elses += 1
                rest = tree.Block(node.at, statements[k:])
                return self.statement(tree.If(node.at, node.condition, node.then, rest), tail)
            if self.statement(node, tail and k == len(statements)):
                return True
        return False

    def _if(self, node: tree.If, tail: bool) -> bool:
        condition = self.truth(node.condition)
        if isinstance(condition, int):
            taken = node.then if condition else node.otherwise
            return taken is not None and self.statement(taken, tail)
        self.open("if_logicalnz {0}", [condition])
        head, start = self.code[-1], len(self.code)
        assert isinstance(head, Instruction)
        for each in node.then.statements if not node.is_scope and isinstance(node.then, tree.Block) else ():
            if isinstance(each, tree.Declare):
                self._notes_before[each.variable] = start - 1
        jumps = self.statement(node.then, tail)
        self._move_to(node.at)
        if node.otherwise is None:
            only = self.code[-1] if len(self.code) == start + 1 else None
            if isinstance(only, Instruction) and only.text in ("break", "continue", "ret_dyn"):
                head.text, only.text = only.text.removesuffix("_dyn") + "_logicalnz {0}", ""
                self.depth -= 1
                return False
        elif len(self.code) == start:
            head.text = "if_logicalz {0}"
        else:
            self.control("else")
        jumps = node.otherwise is not None and self.statement(node.otherwise, tail) and jumps
        self._move_to(node.at)
        self.close("endif")
        return jumps

    def _test(self, node: tree.Loop) -> None:
        if node.condition:
            self._move_to(node.condition.at)
            for part in in_turn(node.condition):
                condition = self.truth(part)
                if not (isinstance(condition, int) and condition):
                    self.control("break_logicalz {0}", [condition])

    def _step(self, node: tree.Loop) -> None:
        if node.step:
            self._move_to(node.step.at)
            self.value(node.step)

    def _loop(self, node: tree.Loop) -> bool:
        if not node.counting:
            return self._rolled(node)
        counter, start, most = node.counting
        if most is None and self._unrolling.limit is None:
            return self._unrolled_if_better(node, counter, start)
        counts = self._counts(node, counter, start, self._unrolling.trips_within_try(node) if most is None else most)
        return self._unrolled(node, counter, counts) if counts else self._rolled(node)

    def _unrolled_if_better(self, node: tree.Loop, counter: tree.Variable, start: tree.Expression) -> bool:
        first, unrolling = len(self.code), self._unrolling
        self._rolled(node)
        rolled = self.code[first:]
        if (most := unrolling.trips_to_try(node, rolled)) and (counts := self._counts(node, counter, start, most)):
            del self.code[first:]
            unrolling.limit = first + unrolling.longest
            jumps, unrolling.limit = self._unrolled(node, counter, counts), None
            if unrolling.accepts(rolled, self.code[first:]):
                return jumps
            self.code[first:] = rolled
        return False

    def _rolled(self, node: tree.Loop) -> bool:
        once = isinstance(node.condition, tree.Constant) and not node.condition.values[0] and not node.tests_first
        if once and not (node.broken or node.continued):
            return self.statement(node.body)  # The `do ... while (0)` of a macro.
        # `continue` goes to the top, so there a `do` loop must test on every trip but the first.
        started = new_cells(int(node.continued and not node.tests_first), mutable=True)
        self.assign(started, [0] * len(started))
        self._frame.loops.append(node)
        self.open("whileloop")
        if started:
            with self.when(started[0]):
                self._test(node)
            self.assign(started, [1])
        elif node.tests_first:
            self._test(node)
        if not self.statement(node.body):
            self._step(node)
            if not (node.tests_first or started):
                self._test(node)
        self._move_to(node.at)
        self.close("endloop")
        self._frame.loops.pop()
        return False

    def _counts(self, node: tree.Loop, counter: tree.Variable, start: tree.Expression, most: int) -> list[Words]:
        """The counter's value on each trip and at the end, or nothing unless all are constants."""
        home, length, counts = self.home(counter), len(self.code), list[Words]()
        assert isinstance(node.step, tree.Assign)
        words, known = self.value(start).words, False
        while isinstance(home, Registers) and node.condition and constants(words) and len(counts) <= most:
            counts.append(words)
            self._homes[counter] = Value(words)
            if not isinstance(going := self.truth(node.condition), int) or not going:
                known = going == 0 and not any(map(_has_effect, self.code[length:]))
                break
            words = self.value(replace(node.step, gives_old=False)).words
        self._homes[counter] = home
        del self.code[length:]
        return counts if known else []

    def _unrolled(self, node: tree.Loop, counter: tree.Variable, counts: list[Words]) -> bool:
        home = self.home(counter)
        for k, words in enumerate(counts, 1):
            self._move_to(node.at)
            self.write(home, counter.type, Value(words))
            if k < len(counts) and self._unrolling.limit is None and len(self.code) > limits.UNROLLED_INSTRUCTIONS:
                self._homes[counter] = home
                return self._rolled(node)
            self._homes[counter] = Value(words) if k < len(counts) else home
            is_given_up = self._unrolling.limit is not None and len(self.code) > self._unrolling.limit
            if k < len(counts) and not is_given_up and self.statement(node.body):
                self._homes[counter] = home
                return True
        return False

    def _switch(self, node: tree.Switch) -> bool:
        (word,), statements = self.value(node.value).words, node.body.statements
        if isinstance(word, int):
            skipped, arm = chosen_arm(node, word)
            for each in skipped:
                if isinstance(each, tree.Declare) and each.variable.space == PRIVATE:
                    self._homes.pop(each.variable, None)  # It may have one from an earlier call.
            if not breaks(arm):
                return self.statement(arm)
            statements = [tree.Case(node.at, None), arm]
        self.open("switch {0}", [word])
        reachable = False
        for each in statements:
            if isinstance(each, tree.Case):
                self._move_to(each.at)
                self.control("default" if each.value is None else f"case {signed(each.value & ONES)}")
                reachable = True
            elif reachable:
                reachable = not self.statement(each)
        self._move_to(node.at)
        self.close("endswitch")
        return False


def _is_note(each: object) -> bool:
    return isinstance(each, Whereabouts) or (isinstance(each, Instruction) and each.shape is Shape.NOTE)


def _has_effect(each: object) -> bool:
    if not isinstance(each, Instruction):
        return True
    return each.shape is not Shape.NOTE and (not each.results or each.results[0].register.mutable)
