"""Listings from the decaf emulator's disassembler, old and new: finds one in a log, and respells it in AMD's style."""

import re
from collections.abc import Callable

from ilref.errors import Diagnostic
from ilref.isa.flow import LOOP_STARTS
from ilref.isa.model import Cf

_FIRST_INSTRUCTION = re.compile(r"(?<![\w:.])00 (?:ALU|TEX|VTX|CALL|EXP|MEM_|LOOP|NOP|PUSH|JUMP|EMIT|CUT|RETURN)")
_LISTING_LINE = re.compile(r"\s*+(?:\d++\s++[a-z]|[xyzwt]:|END_OF_PROGRAM|DATA\(|SQ_|;|$)", re.IGNORECASE)
_SCALES = {"M2": "*2", "M4": "*4", "D2": "/2"}


def _memory_access(found: re.Match[str]) -> str:
    """decaf gives the address in bytes, and the mask on the register."""
    op, direction, address, index, register, mask = (part.upper() for part in found.groups(""))
    base = int(address) // (16 if op in ("MEM_SCRATCH", "MEM_REDUCTION") else 4)
    kind = 2 * (direction == "READ") + bool(index)
    return f"{op}: DWORD_PTR[{base}{f'+{index}.x' if index else ''}]{mask.lower()}, {register} TYPE({kind})"


def _semantic(found: re.Match[str]) -> str:
    """The semantic's 8 bits lie where a register and its relative bit would."""
    relative, gpr = divmod(int(found[1]), 128)
    return f"R{gpr}[AL]" if relative == 1 else f"R{found[1]}"


_SPELLINGS: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"\bKCACHE([01])\[": r"KC\1[",
    r"\(CB(\d+), (\d+) to (\d+)\)": r"(CB\1:\2-\3)",
    r"\(CB(\d+)(?::|, )AL\+(\d+)(?:-| to )AL\+(\d+)\)": r"(CB\1:\2-\3+AL)",
    r"\bPIXEL(\d+),": r"PIX\1,",
    r"\bUPDATE_EXECUTE_MASK\b(?: DEACTIVATE\b)?": "UPDATE_EXEC_MASK",
    r"\b([xyzwt]: \w++)([^:\n]{0,200}) OMOD_(M2|M4|D2)\b": lambda m: f"{m[1]}{_SCALES[m[3].upper()]}{m[2]}",
    r"\b(1\.0|0\.5)_([LM])\b": lambda m: f"{'ONE' if m[1] == '1.0' else 'HALF'}_DBL_{m[2]}",
    r"(?<=, )(-?)AL\b": r"\1LOOP_IDX",
    r"\b(MEM_\w++):? (WRITE|READ)\((\d{1,9})(?: \+ (R\d+))?\), (R\d+|R\[AL \+ \d+\])(\.[xyzw_]{4})": _memory_access,
    r"\bSEM\[(\d{1,3})\]": _semantic,
    r"\bFORMAT\( (\d+) (NORM|INT|SCALED) (\w+) (\d)\)": r"FORMAT(\1) NUM_FORMAT(\2) FORMAT_COMP(\3) SRF_MODE(\4)",
    r"(?<=\d) (VERTEX_DATA|INSTANCE_DATA|NO_INDEX_OFFSET)\b": r" FETCH_TYPE(\1)",
    r"\bOFFSET([XYZ])\((-?\d\d?)\)": lambda m: f"{m[1]}OFFSET({int(m[2]) / 2})",
    r" (?:FMT_FROM_FETCH_CONSTANT|UNK_FORMAT)\b": "",
}


def respelt(lines: list[str]) -> list[str]:
    """None of decaf's own spellings means anything else, so they are accepted in every dialect."""
    text = "\n".join(lines)
    for spelling, replacement in _SPELLINGS.items():
        text = re.sub(spelling, replacement, text, flags=re.IGNORECASE)
    return text.split("\n")


def cut_from_log(lines: list[str]) -> tuple[list[str], list[Diagnostic]]:
    """Blanks the lines around the first listing, and warns if there are more listings."""
    starts = [(n, found) for n, line in enumerate(lines) if (found := _FIRST_INSTRUCTION.search(line.split(";")[0]))]
    if not starts:
        return lines, []
    first, found = starts[0]
    stop = starts[1][0] if len(starts) > 1 else len(lines)
    # Old versions print no END_OF_PROGRAM. With it, a mistyped line before it is not taken for the rest of the log.
    ends = (n for n in range(first, stop) if lines[n].strip().upper().startswith("END_OF_PROGRAM"))
    is_log = found.start() > 0 or not all(map(_LISTING_LINE.match, lines[:first]))
    end = next(ends, first if is_log else stop)
    stop = next((n for n in range(end + 1, stop) if not _LISTING_LINE.match(lines[n])), stop)
    comments = [line if line.lstrip().startswith(";") else "" for line in lines]
    opening = " " * found.start() + lines[first][found.start() :]
    warnings = [
        Diagnostic(
            "warning",
            "listing-dialect",
            f"this is one of {len(starts) - 1} more listing(s), and only the first is read",
            n + 1,
            suggestion="put it in a file of its own",
        )
        for n, _ in starts[1:2]
    ]
    return [*comments[:first], opening, *lines[first + 1 : stop], *comments[stop:]], warnings


def complete_loops(program: list[Cf]) -> None:
    """decaf leaves the loop constant off LOOP_START_NO_AL, and shows it on the LOOP_END that shares it."""
    starts: list[Cf] = []
    for cf in program:
        if cf.op in LOOP_STARTS:
            starts.append(cf)
        elif cf.op == "LOOP_END" and starts:
            starts.pop().fields.setdefault("cf_const", cf["cf_const"])
