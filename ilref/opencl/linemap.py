"""The comments that tie IL to the C it came from: writing them, and reading them back.

;source sum.cl                        the file that was compiled, if its name is known
;line 12: float sum = 0;              what follows comes from line 12
;line 3 of "util.h": return a + b;    or from an included file
;variable sum: float in r2.x          from here to the end of the block
;variable a: int[8] at byte 0 of x0.x
;enter add                            a call that was written out, up to `;leave add`
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ilref.errors import Diagnostic

_LINE = re.compile(r';line (\d{1,9})(?: of "([^"]*)")?: ?(.*)')
_VARIABLE = re.compile(r";variable (\S+): (.+?) (?:in|at byte (\d{1,9}) of) (.+)")
_WORD = r"(?:0x[0-9a-f]{8}|-?[1-9]\d{0,8}|0)"
_LITERAL = re.compile(rf"dcl_literal (l\d+), ((?:{_WORD}, ){{3}}{_WORD})")
_MENTION = re.compile(r"\bline (\d{1,9})\b|`?\b(?:[rx]|uav|cb)\d+(?:\.[xyzw]+)?\b`?")
_POINTER = re.compile(r";pointer:(\w+):\w+:1:1:\d+:(uav|hc):(\d+):")
_LONGEST_QUOTE = 160


class CLine(NamedTuple):
    file: str  # Empty for the file that was compiled.
    line: int
    text: str


class CVariable(NamedTuple):
    name: str
    type: str
    operands: tuple[str, ...]  # Such as "r4.xyzw", or for an array "x0", or "x0.x" if each element holds one word.
    offset: int | None  # Of its bytes among those of the operands. With None, each element has its own word, or two.
    function: str  # Empty for the kernel.
    first: int  # The IL lines between which it is in scope.
    last: int


def line_comment(file: str, line: int, text: str) -> str:
    place = f""" of "{_printable(file).replace('"', "'")}\"""" if file else ""
    return f";line {line}{place}: {_printable(text.strip()[:_LONGEST_QUOTE])}"


def source_comment(file: str) -> str:
    return f";source {_printable(file)}"


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


class LineMap:
    """Empty, and false, for IL that was not compiled from C. IL lines count from 1."""

    def __init__(self, il_lines: Sequence[str]) -> None:
        self.lines: dict[int, CLine] = {}  # For each IL line that holds an instruction.
        self.variables: list[CVariable] = []
        self.source = ""
        self.literals: dict[str, int] = {}  # By lane, such as "l0.x", for a variable may be a constant.
        self._buffers: dict[str, str] = {}  # The argument that has each to itself.
        self._calls: dict[int, int] = {}  # For each line of a `func`, the line of its `call`.
        self._functions: dict[int, str] = {}
        if any(line.startswith(";line ") for line in il_lines):
            self._read([line.strip() for line in il_lines])

    def __bool__(self) -> bool:
        return bool(self.lines)

    def _read(self, lines: list[str]) -> None:
        place, callers, caller = None, dict[str, int](), 0
        scopes: list[tuple[str, list[int]]] = [("", [])]  # The function of each, and its variables.
        for number, line in enumerate(lines, 1):
            word, _, rest = line.partition(" ")
            if found := _LINE.fullmatch(line):
                place = CLine(found[2] or "", int(found[1]), found[3])
            elif found := _VARIABLE.fullmatch(line):
                offset = int(found[3]) if found[3] else None
                scopes[-1][1].append(len(self.variables))
                self.variables.append(
                    CVariable(found[1], found[2], tuple(found[4].split()), offset, scopes[-1][0], number, len(lines))
                )
            elif found := _POINTER.match(line):
                memory = {"uav": "uav", "hc": "cb"}[found[2]] + found[3]
                self._buffers[memory] = "" if memory in self._buffers else found[1]
            elif word == ";source":
                self.source = rest
            elif found := _LITERAL.match(line):
                words = zip("xyzw", found[2].split(", "), strict=True)
                self.literals |= {f"{found[1]}.{lane}": int(text, 0) & 0xFFFFFFFF for lane, text in words}
            elif word == "func":
                place, caller = None, callers.get(rest.partition(" ")[0], 0)
                scopes = [(self._functions.get(caller, ""), [])]
            if word in (";leave", "else", "endif", "endloop", "endswitch", "endmain", "endfunc") and scopes:
                ended = scopes.pop() if len(scopes) > 1 else scopes[0]
                for k in ended[1]:
                    self.variables[k] = self.variables[k]._replace(last=number)
            if word in (";enter", "else", "whileloop", "switch") or word.startswith("if_"):
                scopes.append((rest if word == ";enter" else scopes[-1][0], []))
            if place and line and line[0] != ";" and word not in ("end", "endmain", "endfunc"):
                self.lines[number], self._functions[number] = place, scopes[-1][0]
                self._calls |= {number: caller} if caller else {}
                callers |= {rest.partition(" ")[0]: number} if word == "call" else {}

    def visible(self, il_line: int) -> dict[str, CVariable]:
        """The variables that the C can name there."""
        function, places = self._functions.get(il_line, ""), [il_line]
        while places[-1] in self._calls:
            places.append(self._calls[places[-1]])
        return {
            each.name: each
            for place in reversed(places)
            for each in self.variables
            if each.first < place <= each.last and each.function == function
        }

    def point(self, diagnostic: Diagnostic) -> None:
        """Moves a finding about the IL to its line of C, and puts its message in the C's terms."""
        if diagnostic.file is not None or (place := self.lines.get(diagnostic.line)) is None:
            return
        names = dict(self._buffers)
        for name, each in self.visible(diagnostic.line).items():
            for operand in each.operands:
                register, _, lanes = operand.partition(".")
                # The members of a structure share its registers.
                names[operand if each.offset is None and len(lanes) == 1 else register] = name.partition(".")[0]

        def in_c(found: re.Match[str]) -> str:
            if found[1]:
                return self._described(int(found[1]))
            name = names.get(operand := found[0].strip("`")) or names.get(operand.partition(".")[0])
            is_register = operand[0] == "r" and "." in operand  # Without lanes, it may be an argument's own name.
            return f"`{name}`" if name else "a variable" if is_register else found[0]

        diagnostic.message = _MENTION.sub(in_c, diagnostic.message)
        diagnostic.suggestion = re.sub(r"`fence_threads\w*`", "`barrier`", diagnostic.suggestion)
        diagnostic.line, diagnostic.column, diagnostic.text = place.line, 0, place.text
        diagnostic.file = place.file or self.source

    def _described(self, il_line: int) -> str:
        place = self.lines.get(il_line, CLine("the IL", il_line, ""))
        return f"line {place.line}" + f" of {place.file}" * bool(place.file)
