"""From IL text or tokens to a checked `Module`."""

import re
from typing import NamedTuple

from ilref.errors import Diagnostic, Error, error, wrong_type
from ilref.il import blocks, declarations, lexer, limits, macros, rules, text
from ilref.il.decode import decode
from ilref.il.report import Report
from ilref.il.script import Script, Version, statements_of
from ilref.il.syntax import Module, Statement
from ilref.il.target import check_target
from ilref.spec.chips import chip
from ilref.text import decoded, is_text

_FILE_NAME = r"[^\n;,]{1,300}\.(il|iltok|isa|bin|elf|gsh|vsh|psh|txt)"
_VERSION_HINT = "start with `il_ps_2_0` for a pixel kernel or `il_cs_2_0` for a compute kernel"


class Outline(NamedTuple):
    program: list[Statement]
    definitions: dict[int, macros.Macro]
    stage: str
    stage_line: int


def is_tokens(data: str | bytes) -> bool:
    """Whether `data` is a token stream rather than text. Every stream has a zero byte in its first two words."""
    return not is_text(data)


def read(source: str | bytes, target: str | None = None) -> Module:
    """The checked kernel. Raises an `Error` that holds every mistake found."""
    try:
        return checked(source, target)
    except Error as failure:
        raise Error(*(found for found in failure.diagnostics if found.severity == "error")) from None


def check(source: str | bytes, target: str | None = None) -> list[Diagnostic]:
    """Every error and warning, in the order of the lines. Only a target that does not exist raises an `Error`."""
    if target is not None:
        chip(target)
    try:
        return checked(source, target).warnings
    except Error as failure:
        return failure.diagnostics


def parse_source(source: str | bytes, keep_bytes: bool = False) -> tuple[Script, Report]:
    """The lines of either form. Tokens are printed and read back, so that a finding can show its line."""
    if not isinstance(source, str | bytes | bytearray | memoryview):
        raise wrong_type("the source", "IL text or tokens", source)
    if len(source) > limits.SOURCE_BYTES:
        raise error("too-large", f"the source is larger than {limits.SOURCE_BYTES >> 20} MiB")
    if isinstance(source, str):
        if re.fullmatch(_FILE_NAME, source, re.IGNORECASE):
            hint = "pass what is in the file: Path(name).read_bytes()"
            raise error("empty-source", f"{source[-80:]!r} is the name of a file, not a program", suggestion=hint)
        report = Report(lexer.split_lines(source))
    elif is_tokens(source):
        lines, unknown_bits = decode(bytes(source), keep_bytes)
        report = Report(lines)
        for line, message in unknown_bits:
            report.warning_at(line, 0, "unknown-bits", message)
    else:
        report = Report(lexer.split_lines(decoded(source, keep_bytes)))
    script = text.parse(report)
    if not any(line.item for line in script):
        report.raise_errors()
        raise error("empty-source", "the source is empty: it holds no instructions", suggestion=_VERSION_HINT)
    return script, report


def outline(script: Script, report: Report) -> Outline:
    """Sets the macros apart, and checks what can be checked without knowing the declarations or the chip."""
    program, definitions = macros.separate(statements_of(script), report)
    rules.check_operands(program, report)
    for macro in definitions.values():
        rules.check_operands(macro.body, report, macro)
        blocks.check_blocks_close(macro.body, report)
    return Outline(program, definitions, *_stage(script, program, report))


def checked(source: str | bytes, target: str | None) -> Module:
    """As `read`, but its `Error` holds the warnings too."""
    named = None if target is None else chip(target)
    script, report = parse_source(source)
    program, definitions, stage, stage_line = outline(script, report)
    statements = macros.expand(program, definitions, report)
    declared = declarations.gather(statements, report)
    rules.drop_idle_suffixes(statements, stage, report)
    if stage == "ps":
        rules.check_pixel_numbers(declared, report)
    target_chip = check_target(statements, stage, stage_line, named, report)
    if target_chip.family == "r700":
        rules.check_lds_owners(statements, report)
    main, functions = blocks.nest(statements, report)
    report.raise_errors()
    return Module(stage, target_chip, declared, main, functions, report.lines, report.findings())


def _stage(script: Script, program: list[Statement], report: Report) -> tuple[str, int]:
    """The stage that the version line names, or nothing, and that line's number."""
    stage, stage_line = "", 0
    has_started = False
    for line in script:
        if isinstance(line.item, Statement):
            has_started = has_started or (bool(program) and line.item is program[0])
            continue
        if line.item and (stage_line or has_started):
            report.error_at(line.number, 0, "misplaced", "a kernel has one version line, before its first statement")
        if isinstance(line.item, Version) and not stage_line:
            stage, stage_line = line.item.stage, line.number
    if not stage_line:
        message = "the version line (`il_ps_2_0` or `il_cs_2_0`) is missing"
        report.error_at(program[0].line if program else 1, 0, "missing-version", message, _VERSION_HINT)
    return stage, stage_line
