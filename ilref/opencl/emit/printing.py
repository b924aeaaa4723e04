"""Numbers the registers and literals, checks that the chip has each instruction, and writes the text."""

from __future__ import annotations

import heapq
import struct
from collections.abc import Iterator

from ilref.il import limits
from ilref.il.mnemonics import find_form
from ilref.opencl.emit.builder import signed
from ilref.opencl.emit.code import Cell, Instruction, Register, Shape, Words
from ilref.opencl.emit.resources import Resources
from ilref.opencl.linemap import line_comment, source_comment
from ilref.opencl.tokens import Fault, Report, Token
from ilref.spec.chips import Chip, chips

_OPENERS = ("if_", "whileloop", "switch", "else", "case", "default")
_CLOSERS = ("endif", "endloop", "endswitch", "else", "case", "default")
_MOST_REGISTERS = 65536


def printed(code: list[Instruction], resources: Resources, filename: str) -> str:
    _check_chip(code, resources.chip)
    printer = _Printer(_numbered(code))
    body = printer.body(code)
    literals = [_literal(k, words) for k, words in enumerate(printer.literals)]
    head = ["il_cs_2_0", *[source_comment(filename)] * bool(filename), *resources.comments()]
    return "\n".join([*head, *resources.declarations(), *literals, *body, "end", ""])


def _check_chip(code: list[Instruction], chip: Chip) -> None:
    report, reported = Report(), set()
    for head, at in {each.text.partition(" ")[0]: each.at for each in reversed(code)}.items():
        if (found := find_form(head)) and not chip.has(record := found[0].record) and at not in reported:
            reported.add(at)
            if record.get("needs_doubles") and not chip.doubles:
                lack = "double precision"
            else:
                lack = "access to single bytes" if "arena" in head else f"`{record['name']}`, which this needs"
            having = ", ".join(name for name, each in chips().items() if each.has(record))
            report.add(Fault(at, "wrong-chip", f"{chip.name} does not have {lack}", f"these do: {having}"))
    report.raise_any()


def _numbered(code: list[Instruction]) -> dict[Register, int]:
    """Variables come first, and keep their registers. The rest are used again once they are done with."""
    first: dict[Register, int] = {}
    last: dict[Register, int] = {}
    loops: list[tuple[int, list[Register]]] = []  # With the registers that come into each from outside.
    for position, instruction in enumerate(code):
        if instruction.text == "whileloop":
            loops.append((position, []))
        elif instruction.text == "endloop":
            last.update(dict.fromkeys(loops.pop()[1], position))
        for words in (instruction.results, *instruction.sources):
            if words and isinstance(cell := words[0], Cell) and not (register := cell.register).name:
                register.kept |= instruction.shape is Shape.NOTE
                last[register], born = position, first.setdefault(register, position)
                if loops and born < loops[-1][0]:
                    next(held for start, held in loops if start > born).append(register)
    numbers = {register: k for k, register in enumerate(each for each in first if each.kept)}
    count, busy, free = len(numbers), list[tuple[int, int]](), list[int]()
    for register in (each for each in first if not each.kept):
        while busy and busy[0][0] <= first[register]:
            heapq.heappush(free, heapq.heappop(busy)[1])
        numbers[register], count = (heapq.heappop(free), count) if free else (count, count + 1)
        heapq.heappush(busy, (max(last[register], first[register] + 1), numbers[register]))
    if count > _MOST_REGISTERS or len(code) > limits.LINES // 2:
        raise Fault(code[-1].at, "too-large", f"the kernel needs {len(code):,} instructions and {count:,} registers")
    return numbers


class _Printer:
    def __init__(self, numbers: dict[Register, int]) -> None:
        self._numbers = numbers
        self.literals: list[list[int]] = []
        self._known: dict[frozenset[int], int] = {}

    def body(self, code: list[Instruction]) -> list[str]:
        """The kernel, and then what `func` and `endfunc` enclose, with a `call` in its place."""
        main = _Function([])
        functions, open_ = [main], [main]
        for instruction in code:
            if instruction.text.startswith("func "):
                call = f"{len(functions)} ; {instruction.text[5:]}"
                open_[-1].add(f"call {call}", instruction.at)
                functions.append(_Function(["", f"func {call}"]))
                open_.append(functions[-1])
            elif instruction.text == "endfunc":
                open_[-1].add("ret", instruction.at)
                open_.pop().lines.append("endfunc")
            else:
                open_[-1].add(self._text(instruction), instruction.at)
            if instruction.shape is Shape.CONTROL and sum(each.depth + 1 for each in open_) >= limits.DEPTH:
                raise Fault(instruction.at, "too-large", f"blocks and calls are nested more than {limits.DEPTH} deep")
        main.lines += ["endmain"] * (len(functions) > 1)
        return [line for each in functions for line in each.lines]

    def _text(self, instruction: Instruction) -> str:
        results, destination = instruction.results, ""
        if results:
            mask = ["_"] * 4
            for cell in results:
                mask[cell.lane] = "xyzw"[cell.lane]
            destination = f"r{self._numbers[results[0].register]}" + f".{''.join(mask)}" * (len(results) < 4)
        return instruction.text.format(*self._sources(instruction), d=destination)

    def _sources(self, instruction: Instruction) -> Iterator[str]:
        for words in instruction.sources:
            if len(words) == 1 and isinstance(cell := words[0], Cell):
                yield f"{cell.register.name or f'r{self._numbers[cell.register]}'}.{'xyzw'[cell.lane]}"
                continue
            name, letters = self._operand(words)
            if instruction.shape is Shape.NOTE:
                yield f"{name}.{letters}"
                continue
            if len(set(letters)) == 1:
                yield f"{name}.{letters[0]}"
                continue
            if instruction.shape is Shape.LANES:
                placed = {cell.lane: letter for cell, letter in zip(instruction.results, letters, strict=True)}
                letters = "".join(placed.get(lane, "xyzw"[lane]) for lane in range(4))
            else:
                letters = letters * 2 if len(letters) == 2 else letters.ljust(4, letters[-1])
            yield name if letters == "xyzw" else f"{name}.{letters}"

    def _operand(self, words: Words) -> tuple[str, str]:
        cells = [word for word in words if isinstance(word, Cell)]
        if cells:
            register = cells[0].register
            return register.name or f"r{self._numbers[register]}", "".join("xyzw"[cell.lane] for cell in cells)
        numbers = [word for word in words if isinstance(word, int)]
        if (key := frozenset(numbers)) not in self._known:
            if not self.literals or len(key.union(self.literals[-1])) > 4:
                self.literals.append([])
            self.literals[-1] += [number for number in dict.fromkeys(numbers) if number not in self.literals[-1]]
            self._known[key] = len(self.literals) - 1
        held = self.literals[self._known[key]]
        return f"l{self._known[key]}", "".join("xyzw"[held.index(number)] for number in numbers)


class _Function:
    def __init__(self, lines: list[str]) -> None:
        self.lines, self.depth = lines, 0
        self._row: tuple[object, int] | None = None
        self._at: Token | None = None

    def add(self, text: str, at: Token) -> None:
        self.depth -= text.startswith(_CLOSERS)
        if at is not self._at and self._row != (row := (at.source, at.row)):
            self._row = row
            self.lines.append("    " * self.depth + line_comment(at.source.name, at.line, at.line_text))
        self._at = at
        self.lines.append("    " * self.depth + text)
        self.depth += text.startswith(_OPENERS)


def _literal(number: int, words: list[int]) -> str:
    shown, meanings = [], []
    for word in words + [0] * (4 - len(words)):
        shown.append(str(signed(word)) if abs(signed(word)) <= 0x10000 else f"0x{word:08x}")
        value = struct.unpack("<f", word.to_bytes(4, "little"))[0]
        meanings.append(f"{value:.7g}f" if 1e-12 < abs(value) < 1e12 else shown[-1])
    return f"dcl_literal l{number}, {', '.join(shown)}" + f" ; {', '.join(meanings)}" * (shown != meanings)
