import pytest

from ilref.il import limits
from ilref.il.reader import check


def codes(source):
    return [each.code for each in check(source)]


def nested(depth, inside=""):
    return "if_logicalnz r0.x\n" * depth + inside + "endif\n" * depth


def macros(levels, calls):
    bodies = ["mov r0, r0\n", *(f"mcall({k}) (), ()\n" * calls for k in range(levels))]
    definitions = "".join(f"mdef({k})_out(0)_in(0)\n{body}mend\n" for k, body in enumerate(bodies))
    return f"{definitions}il_ps_2_0\nmcall({levels}) (), ()\nend"


def functions(levels, calls, depth=0):
    bodies = ["", *(nested(depth, f"call {k}\n" * calls) for k in range(levels))]
    definitions = "".join(f"func {k}\n{body}ret\nendfunc\n" for k, body in enumerate(bodies))
    return f"il_ps_2_0\ncall {levels}\nendmain\n{definitions}end"


def test_nesting_is_allowed_up_to_the_limit():
    assert codes(f"il_ps_2_0\n{nested(limits.DEPTH)}end") == []
    assert codes(f"il_ps_2_0\n{nested(limits.DEPTH + 1)}end") == ["too-large"]


def test_nesting_is_counted_through_calls():
    assert codes(functions(2, 1, depth=60)) == []
    assert codes(functions(3, 1, depth=60)) == ["too-large"]


@pytest.mark.parametrize("program", [macros, functions])
def test_doubling_and_long_chains_are_refused(program):
    assert codes(program(8, 2)) == []
    assert codes(program(60, 2)) == ["too-large"]
    assert codes(program(3000, 1)) == ["too-large"]


@pytest.mark.parametrize(
    ("unit", "count"), [(" ", limits.SOURCE_BYTES + 1), ("\n", limits.LINES + 2), ("x", limits.LINE_LENGTH + 1)]
)
def test_a_huge_source_is_refused(unit, count):
    assert codes(unit * count) == ["too-large"]


def test_reading_stops_after_many_errors():
    found = codes("il_ps_2_0\n" + "bogus\n" * 5000)
    assert found == ["unknown-mnemonic"] * limits.FINDINGS + ["too-large"]
