"""Obeys the directives: includes, conditionals, definitions and pragmas."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ilref.opencl import limits
from ilref.opencl.macros import Macro, Macros, read_definition
from ilref.opencl.options import Options
from ilref.opencl.tokens import Fault, Report, Source, Token, TooLarge
from ilref.spec.chips import Chip
from ilref.text import decoded

LIBRARY = Path(__file__).with_name("library")
_PACK = re.compile(r'"\s*pack\s*\(([^()]*)\)\s*"')
_ATOMICS = [f"cl_khr_{space}_int32_{kind}_atomics" for space in ("global", "local") for kind in ("base", "extended")]
_SINCE_EVERGREEN = [*_ATOMICS, "cl_khr_byte_addressable_store", "cl_khr_3d_image_writes", "__IMAGE_SUPPORT__"]
_SINCE_EVERGREEN += ["cl_amd_media_ops"]
DOUBLES = ("cl_khr_fp64", "cl_amd_fp64")

Condition = Callable[[list[Token]], bool]  # Evaluates what follows `#if`, with macros already expanded.


@dataclass(slots=True)
class _Conditional:
    opened: Token
    live: bool
    settled: bool  # No later branch can be taken.
    had_else: bool = False


class Found(NamedTuple):
    """All that the `#include`s have learnt from the disk."""

    places: dict[str, str | None]  # Where each path that was tried leads, if to a file.
    contents: dict[str, bytes]

    def still_holds(self) -> bool:
        with suppress(OSError):
            is_in_place = all(_place(path) == place for path, place in self.places.items())
            return is_in_place and all(_contents(path) == data for path, data in self.contents.items())
        return False


def _place(path: str) -> str | None:
    return os.path.realpath(path) if os.path.isfile(path) else None


def _contents(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(limits.SOURCE_BYTES + 1)


class Preprocessor:
    def __init__(
        self, defined: dict[str, Macro], report: Report, holds: Condition, options: Options, read_files: bool
    ) -> None:
        self.macros, self._report, self._holds = Macros(defined, report), report, holds
        self._options, self._read_files = options, read_files
        self.extensions: set[str] = set()
        self.found = Found({}, {})
        self._files: dict[str, list[list[Token]]] = {}
        self._once: set[str] = set()
        self._out: list[Token] = []
        self._waiting: list[Token] = []  # Not expanded yet, for a macro's arguments may run over several lines.
        self._packs = [""]  # The stack of `#pragma pack`.
        self._depth = 0
        self.incomplete = False  # An `#include` failed.

    def run(self, source: Source) -> list[Token]:
        self._file(source.logical_lines())
        done, self._out = self._out, []
        return done

    def _flush(self) -> None:
        """Macros may make `_Pragma("pack(1)")`, so that is obeyed once they are expanded."""
        tokens, self._waiting, start = self.macros.expand(self._waiting), [], 0
        for k in [k for k, token in enumerate(tokens[:-2]) if token.text == "_Pragma"]:
            if packing := _PACK.fullmatch(tokens[k + 2].text):
                self._put_out(tokens[start:k])
                self._pack(re.findall(r"\w+", packing[1]))
                start = k
        self._put_out(tokens[start:])

    def _put_out(self, tokens: list[Token]) -> None:
        self._out += _with_packing(tokens, self._packs[-1]) if self._packs[-1] else tokens

    def _pack(self, words: list[str]) -> None:
        if "pop" in words:
            self._packs = self._packs[:-1] or [""]
        self._packs += self._packs[-1:] * ("push" in words)
        if not words or words[-1] in ("1", "2", "4", "8", "16"):
            self._packs[-1] = "".join(words[-1:])

    def _file(self, lines: list[list[Token]]) -> None:
        open_: list[_Conditional] = []
        for line in lines:
            self.macros.spend(len(line), line[0])
            live = not open_ or open_[-1].live
            if line[0].text != "#":
                self._waiting += line if live else ()
                continue
            try:
                if len(line) > 1 and line[1].text in ("if", "ifdef", "ifndef", "elif", "else", "endif"):
                    self._conditional(line[1], line[2:], open_, live)
                elif len(line) > 1 and live:
                    self._directive(line[1], line[2:])
            except Fault as fault:
                self._report.add(fault)
                self.incomplete |= fault.code == "c-include"
        self._flush()
        for each in open_:
            self._report.add(Fault(each.opened, "c-preprocessor", f"this `#{each.opened.text}` has no `#endif`"))

    def _conditional(self, word: Token, rest: list[Token], open_: list[_Conditional], live: bool) -> None:
        if word.text.startswith("if"):
            open_.append(_Conditional(word, False, not live))
        elif not open_ or (open_[-1].had_else and word.text != "endif"):
            raise Fault(word, "c-preprocessor", f"this `#{word.text}` belongs to no `#if`")
        if word.text == "endif":
            open_.pop()
            return
        current = open_[-1]
        current.live, current.had_else = False, word.text == "else"
        if not current.settled:
            current.live = current.settled = self._test(word, rest)

    def _test(self, word: Token, rest: list[Token]) -> bool:
        if word.text == "else":
            return True
        if word.text in ("ifdef", "ifndef"):
            return (_name(word, rest).text in self.macros.defined) == (word.text == "ifdef")
        tokens = self._without_defined(self.macros.expand(self._without_defined(rest)))
        if not tokens:
            raise Fault(word, "c-preprocessor", f"`#{word.text}` needs a condition")
        return self._holds(
            [each.replaced("number", str(int(each.text == "true"))) if each.kind == "name" else each for each in tokens]
        )

    def _without_defined(self, tokens: list[Token]) -> list[Token]:
        out, k = [], 0
        while k < len(tokens):
            token, k = tokens[k], k + 1
            if token.text == "defined":
                bracketed = [each.text for each in tokens[k : k + 3 : 2]] == ["(", ")"]
                name = _name(token, tokens[k + bracketed : k + 2])
                token, k = token.replaced("number", str(int(name.text in self.macros.defined))), k + 1 + 2 * bracketed
            out.append(token)
        return out

    def _directive(self, word: Token, rest: list[Token]) -> None:
        if word.text in ("define", "undef", "include"):
            self._flush()
        match word.text:
            case "define":
                name = _name(word, rest)
                self.macros.defined[name.text] = read_definition(name, rest[1:])
            case "undef":
                self.macros.defined.pop(_name(word, rest).text, None)
            case "include":
                self._include(word, rest if rest and rest[0].text[0] in '"<' else self.macros.expand(rest))
            case "pragma":
                self._pragma(word, rest)
            case "error":
                raise Fault(word, "c-preprocessor", f"#error {_spelling(rest)}")
            case other if other not in ("line", "warning") and word.kind != "number":
                raise Fault(word, "c-preprocessor", f"there is no directive `#{other}`")

    def _pragma(self, word: Token, rest: list[Token]) -> None:
        match [token.text for token in rest]:
            case ["once"]:
                self._once.add(os.path.realpath(word.source.name))
            case ["unroll", *_]:
                self._waiting.append(word.replaced("name", "_Pragma"))
                self._waiting += [word.replaced("mark", "("), word.replaced("string", '"unroll"')]
                self._waiting += [*rest[1:], word.replaced("mark", ")")]
            case ["pack", "(", *words, ")"]:
                self._flush()
                self._pack(words)
            case ["OPENCL", "EXTENSION", name, ":", "enable"]:
                self.extensions.add(name)
                if name != "all" and name not in self.macros.defined and "-Werror" in self._options.flags:
                    raise Fault(rest[2], "c-preprocessor", f"the target has no extension {name}, and -Werror is on")

    def _include(self, word: Token, rest: list[Token]) -> None:
        spelled = _spelling(rest)
        if len(spelled) < 3 or spelled[0] + spelled[-1] not in ('""', "<>"):
            raise Fault(word, "c-preprocessor", '`#include` needs "a file" or <a file>')
        if not self._read_files:
            hint = "paste what the file holds in place of this line"
            raise Fault(rest[0], "c-include", f"`#include {spelled}` reads no file here", hint)
        beside = [os.path.dirname(word.source.name)] if word.source.name and spelled[0] == '"' else []
        paths = (os.path.join(folder, spelled[1:-1]) for folder in (*beside, *self._options.folders, ""))
        if (path := next(filter(self._is_file, paths), None)) is None:
            raise Fault(rest[0], "c-include", f"there is no file {spelled}", "name its folder with -I")
        if self._depth >= limits.INCLUDE_DEPTH:
            raise TooLarge(word, f"includes are nested more than {limits.INCLUDE_DEPTH} deep")
        self.macros.spend(50, word)  # Looking for a file takes as long as that many tokens.
        if (real := os.path.realpath(path)) not in self._once:
            if real not in self._files:
                self._files[real] = self._read(os.path.normpath(path), rest[0]).logical_lines()
            self._depth += 1
            self._file(self._files[real])
            self._depth -= 1

    def _is_file(self, path: str) -> bool:
        return self.found.places.setdefault(path, _place(path)) is not None

    def _read(self, path: str, at: Token) -> Source:
        try:
            data = self.found.contents[path] = _contents(path)
        except OSError as fault:
            raise Fault(at, "c-include", f"cannot read {path}: {fault.strerror}") from None
        if len(data) > limits.SOURCE_BYTES:
            raise TooLarge(at, f"{path} has more than {limits.SOURCE_BYTES:,} bytes")
        self.macros.spend(len(data) // 64, at)
        return Source(path, decoded(data))


def _with_packing(tokens: list[Token], most: str) -> list[Token]:
    """Writes `#pragma pack` into each structure, as an attribute."""
    (attribute,) = Source("<built-in>", f"__attribute__((pack({most})))").logical_lines()
    return [
        each for token in tokens for each in ([token, *attribute] if token.text in ("struct", "union") else [token])
    ]


def _name(word: Token, rest: list[Token]) -> Token:
    if not rest or rest[0].kind != "name":
        raise Fault(word, "c-preprocessor", f"`{word.text}` needs a name")
    return rest[0]


def _spelling(tokens: list[Token]) -> str:
    return "".join(" " * token.spaced + token.text[:1000] for token in tokens[:1000]).strip()


def definitions(name: str, text: str) -> dict[str, Macro]:
    """The macros of a header of our own, which holds nothing else."""
    return {line[2].text: read_definition(line[2], line[3:]) for line in Source(name, text).logical_lines()}


@cache
def predefined(chip: Chip, version: int, relaxed: bool) -> dict[str, Macro]:
    ones = [f"__{chip.name.capitalize()}__", *["__FAST_RELAXED_MATH__"] * relaxed, *DOUBLES * chip.doubles]
    ones += _SINCE_EVERGREEN * (chip.family not in ("r600", "r700"))
    text = f"#define __OPENCL_C_VERSION__ {version}\n#define __OPENCL_VERSION__ {max(version, 110)}\n"
    text += "".join(f"#define {name} 1\n" for name in ones)
    return definitions("<built-in>", text + (LIBRARY / "predefined.h").read_text("utf-8"))
