"""Checks that each operand is of a kind that its instruction can take."""

from collections import defaultdict
from math import prod

from ilref.il import grammar
from ilref.il.grammar import Form, form_of
from ilref.il.macros import Macro, registers_of
from ilref.il.mnemonics import usage
from ilref.il.printer import register_text
from ilref.il.report import Report, counted
from ilref.il.syntax import Operand, Statement
from ilref.ir.attributes import LANES

_INTEGERS = ("int", "uint", "int64")
_WIDE = ("double", "int64")
_NOT_FLOATS = dict.fromkeys(_INTEGERS, ("an integer", "integers take only `_neg`")) | {
    "double": ("a double", "doubles take only `_neg` and `_abs`"),
    "bits": ("plain bits", "apply it with a `mov` first"),
}
_LDS_STORES = ("lds_store", "lds_store_vec")
_SPECIAL = ("in#", "out#", "mem", "Tmr")


def check_operands(statements: list[Statement], report: Report, macro: Macro | None = None) -> None:
    sound: set[str] = set()
    for statement in statements:
        if statement.pattern not in sound and not statement.faulty:
            before = report.count
            _statement(statement, report, macro)
            if statement.pattern and report.count == before:
                sound.add(statement.pattern)


def check_pixel_numbers(declarations: list[Statement], report: Report) -> None:
    """A pixel kernel has fewer outputs than the other stages."""
    for statement in declarations:
        for operand in statement.dsts:
            if operand.number > (highest := grammar.register(operand.register).highest_in_pixel):
                message = f"in a pixel kernel the number of `{operand.register}` is at most {highest}"
                report.error(statement, "bad-value", message, "write further results to `g`", operand.column)


def drop_idle_suffixes(statements: list[Statement], stage: str, report: Report) -> None:
    """Real pixel kernels have barriers, though they have no groups. The suffix is taken off, so no code is made."""
    for statement in [statement for statement in statements if statement.suffixes]:
        suffixes = form_of(statement).suffixes
        if idle := [name for name in statement.suffixes if stage in suffixes[name].idle_in]:
            message = f"only a compute kernel has groups, so `_{idle[0]}` does nothing here"
            report.warning(statement, "no-group", message, "AMD's guide forbids it; remove it")
            statement.suffixes = {name: value for name, value in statement.suffixes.items() if name not in idle}


def check_lds_owners(statements: list[Statement], report: Report) -> None:
    """R700 takes no notice of a store's index, so anything but the work-item's number, or a copy, misleads."""
    copies = defaultdict(list)
    for move in (statement for statement in statements if statement.name == "mov" and not statement.faulty):
        for lane, written in enumerate(move.dsts[0].lanes):
            if written in LANES:
                copies[_lane(move.srcs[0], lane)].append(_lane(move.dsts[0], lane))
    own = set()
    pending = [("vTidInGrp", 0, "x"), *(("vTidInGrpFlat", 0, lane) for lane in LANES)]
    while pending:
        own.add(holder := pending.pop())
        pending += copies.pop(holder, ())
    for store in statements:
        if store.name in _LDS_STORES and not store.faulty and _lane(store.srcs[0], 0) not in own:
            message = "on R700 a work-item stores to its own element of the LDS, whatever this index says"
            hint = "write `vTidInGrpFlat.x` here, and have each reader fetch the element that it needs"
            report.warning(store, "lds-owner", message, hint, store.srcs[0].column)


def _statement(statement: Statement, report: Report, macro: Macro | None) -> None:
    form = form_of(statement)
    if form.record["status"] == "name-only":
        message = f"no source describes `{form.mnemonic}`, so its operands are a guess and it cannot be run"
        report.warning(statement, "name-only", message)
    _listed_values(statement, form, report)
    if form.is_declaration:
        _declaration(statement, form, report)
        return
    for position, operand in enumerate(statement.dsts):
        kind = form.dsts[position]["type"] if form.dsts else "bits"
        _destination(statement, operand, kind, report)
        _mask(statement, operand, kind, report)
    for operand, spec in zip(statement.srcs, form.srcs, strict=False):
        if spec.get("plain") and (operand.modifiers or operand.negate):
            message = f"AMD's guide allows no modifier on this source of `{form.mnemonic}`"
            report.warning(statement, "unlisted-form", message, "apply it with a `mov` first", operand.column)
        if operand.modifiers:
            _modifiers(statement, operand, spec["type"], report)
    for operand, column in registers_of(statement):
        if operand.register in _SPECIAL:
            _special(statement, operand, column, macro, report)


def _listed_values(statement: Statement, form: Form, report: Report) -> None:
    for name, note in form.record.get("suffix_notes", {}).items() if statement.suffixes else ():
        value = statement.suffixes.get(name)
        word = value[0] if isinstance(value, tuple) else value
        if "choices" in note and value is not None and word not in note["choices"]:
            message = f"AMD's guide gives `{word}` no meaning in `{usage(form.suffixes[name])}` of `{form.mnemonic}`"
            report.warning(statement, "unlisted-form", message, f"the values are {', '.join(note['choices'])}")


def _lane(operand: Operand, lane: int) -> tuple[str, int, str]:
    return operand.register, operand.number, operand.lanes[lane]


def _destination(statement: Statement, operand: Operand, kind: str, report: Report) -> None:
    if kind == "mask" and operand.register != "mem":
        hint = "its first operand only says which lanes to store, as in `mem.xy__`"
        report.error(statement, "wrong-register", f"`{statement.name}` writes to `mem`", hint, operand.column)
    elif kind != "mask" and operand.register == "mem":
        message = f"`{statement.name}` cannot write to `mem`, which only carries the mask of a vector store"
        report.error(statement, "wrong-register", message, column=operand.column)
    elif not grammar.register(operand.register).writable:
        hint = "write to a temporary, such as `r0`"
        report.error(statement, "read-only", f"`{register_text(operand)}` is read-only", hint, operand.column)
    if kind in _INTEGERS and ("sat" in statement.suffixes or "scale" in statement.suffixes):
        suffix = statement.suffixes.get("scale", "sat")
        report.error(statement, "bad-modifier", f"`_{suffix}` is for floats, and `{statement.name}` gives integers")
    elif kind == "double" and "sat" in statement.suffixes:
        message = f"`_sat` is for floats, and `{statement.name}` gives a double"
        report.error(statement, "bad-modifier", message, "use `dmax` and `dmin`")


def _mask(statement: Statement, operand: Operand, kind: str, report: Report) -> None:
    """Real programs break these rules and run, so they are warnings."""
    allowed = ("xy", "zw") if kind in _WIDE else form_of(statement).rules.get("masks")
    written = "".join(lane for lane in operand.lanes if lane in LANES)
    if allowed and written and written not in allowed:
        *others, last = (f"`.{mask}`" for mask in allowed)
        message = f"the mask of `{statement.name}` should be {', '.join(others)} or {last}, not `.{written}`"
        hint = "it gives one 64-bit value, which fills two lanes" if kind in _WIDE else ""
        report.warning(statement, "odd-mask", message, hint, operand.column)
    elif operand.register == "mem" and not set(operand.lanes).isdisjoint("01"):
        hint = "to store a constant, select it in the swizzle of the value"
        report.warning(statement, "odd-mask", "a 0 or 1 in the mask of `mem` stores nothing", hint, operand.column)


def _modifiers(statement: Statement, operand: Operand, kind: str, report: Report) -> None:
    if kind not in _NOT_FLOATS or statement.record["status"] != "runs":
        return
    value, hint = _NOT_FLOATS[kind]
    if refused := [name for name in operand.modifiers if name != "abs" or kind == "int64"]:
        message = f"`_{refused[0]}` is for floats, and `{statement.name}` reads {value} here"
        report.error(statement, "bad-modifier", message, hint, operand.column)
    elif kind != "double":
        message = f"`{statement.name}` reads {value} here, and `_abs` only clears its top bit"
        hint = "for the absolute value of an integer, take `imax` of it and its negation"
        report.warning(statement, "integer-abs", message, hint, operand.column)


def _special(statement: Statement, operand: Operand, column: int, macro: Macro | None, report: Report) -> None:
    name, message = operand.register, ""
    if name == "mem":
        if not any(operand is dst for dst in statement.dsts):
            message = "`mem` holds nothing and cannot be read"
    elif name == "Tmr":
        if statement.name != "mov" or operand.negate or operand.modifiers:
            message = "only `mov` can read `Tmr`, and with no modifier"
    elif macro is None:
        message = f"`{register_text(operand)}` exists only inside a macro"
    elif operand.number >= (count := macro.count(grammar.stem(name))):
        message = f"there is no `{register_text(operand)}`: this macro has {counted(count, grammar.stem(name) + 'put')}"
    if message:
        report.error(statement, "wrong-register", message, column=column)


def _declaration(statement: Statement, form: Form, report: Report) -> None:
    most = form.rules.get("most")
    if most and prod(statement.numbers) > most:
        message = f"`{form.mnemonic}` allows at most {most:,} in all, not {prod(statement.numbers):,}"
        report.error(statement, "bad-value", message)
    for operand in (statement.dsts or statement.srcs)[:1]:
        register = grammar.register(operand.register)
        size = operand.indexes[0].offset if operand.indexes else 0
        words = 4 * size if operand.register == "icb" else 0
        if not _can_declare(form, operand.register):
            right = f"use `{register.declared_by[0]}`" if register.declared_by else ""
            message = f"`{form.mnemonic}` cannot declare `{register_text(operand)}`"
            report.error(statement, "wrong-register", message, right, operand.column)
        elif operand.negate or operand.modifiers or any(index.base for index in operand.indexes):
            message = "a declaration takes no modifiers, and only a number in brackets"
            report.error(statement, "bad-operand", message, column=operand.column)
        elif register.most and size > register.most:
            message = f"`{operand.register}` holds at most {register.most:,} elements"
            report.error(statement, "bad-value", message, column=operand.column)
        elif form.declares == "constants" and len(statement.numbers) != words:
            message = f"this buffer takes {counted(words, 'value')}, not {len(statement.numbers)}"
            report.error(statement, "operand-count", message, "only `icb` lists values, four for each element")


def _can_declare(form: Form, register: str) -> bool:
    if prefix := form.rules.get("register_prefix"):
        return register not in _SPECIAL and any(
            name.startswith(prefix) for name in grammar.register(register).spellings
        )
    return register in form.rules.get("registers", (register,))
