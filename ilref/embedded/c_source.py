"""Preprocesses a host program. Only its strings matter, so what cannot be included or understood is passed over."""

import re
from collections.abc import Sequence

from ilref.errors import error
from ilref.opencl import limits
from ilref.opencl.options import read_options
from ilref.opencl.preprocess import Preprocessor
from ilref.opencl.tokens import Fault, Report, Source, Token
from ilref.spec.chips import PREFERRED, chip

_RAW_STRING = re.compile(r'\bR"([^\s()\\]{0,16})\((.*?)(?:\)\1"|\Z)', re.DOTALL)
_PREDEFINED = "#define __linux__ 1\n#define __GNUC__ 4\n#define __cplusplus 199711L\n"


class _Forgiving(Report):
    def add(self, fault: Fault) -> None:
        pass


class HostSource(Preprocessor):
    def __init__(self, options: Sequence[str] | str | None, read_files: bool) -> None:
        chosen = read_options(options)
        super().__init__({}, _Forgiving(), self._condition_holds, chosen, read_files)
        self.missing: list[str] = []  # Headers of its own that were not found.
        self.has_conditions = False
        self.run(Source("<options>", _PREDEFINED + "\n".join(chosen.directives)))

    def tokens(self, text: str) -> list[Token]:
        """Followed by the macros that are strings and were not used, as a header leaves that to others."""
        if len(text) > limits.SOURCE_BYTES:
            raise error("too-large", f"the source has more than {limits.SOURCE_BYTES:,} bytes")
        try:
            tokens = self.run(_with_plain_strings(Source("", text)))
            used = {token.spelled for token in tokens}
            for name, macro in self.macros.defined.items():
                first = macro.body[0] if macro.body and macro.parameters is None else None
                if first and first.kind == "string" and first not in used:
                    word = first.replaced("name", name)
                    tokens += [first.replaced("mark", ";"), word, *self.macros.expand([word])]
        except Fault as fault:
            raise error(fault.code, fault.message, fault.at.line) from None
        except RecursionError:
            raise error("too-large", "brackets or macros are nested too deeply") from None
        return [token.replaced(token.kind, token.text.lstrip("Lu8")) if token.is_wide else token for token in tokens]

    def value_of(self, name: str) -> str | None:
        macro = self.macros.defined.get(name)
        return None if macro is None else "".join(token.text for token in self.macros.expand(macro.body))

    def _condition_holds(self, tokens: list[Token]) -> bool:
        from ilref.opencl.typed.builtins import library_for  # Slow to import, and most files have only `#ifdef`.
        from ilref.opencl.typed.unit import holds

        return holds(tokens, library_for(chip(PREFERRED[0]), frozenset(), False))

    def _test(self, word: Token, rest: list[Token]) -> bool:
        self.has_conditions = True
        return super()._test(word, rest)

    def _include(self, word: Token, rest: list[Token]) -> None:
        try:
            super()._include(word, rest)
        except Fault:
            self.missing += [token.text for token in rest[:1] if token.kind == "string"]

    def _read(self, path: str, at: Token) -> Source:
        return _with_plain_strings(super()._read(path, at))


def _with_plain_strings(source: Source) -> Source:
    """Each raw string of C++ becomes an ordinary one, on the same lines."""

    def plain(raw: re.Match[str]) -> str:
        escaped = raw[2].replace("\\", "\\\\").replace('"', '\\"')
        return '"' + escaped.replace("\n", "\\n\\\n") + '"'

    if 'R"' not in source.text:
        return source
    converted = Source(source.name, _RAW_STRING.sub(plain, "\n".join(source.lines)))
    converted.lines = source.lines
    return converted
