import gc
import re
import sys

import pytest

import ilref
from ilref.ir import ops
from ilref.ir.expand.whole import to_machine
from ilref.ir.memory import Kind, Memory, kind_of, memory_named
from ilref.ir.ops import Tier
from ilref.ir.passes import PASSES, optimise
from ilref.ir.reading import read_program
from ilref.ir.text import program_text
from ilref.ir.verify import InvalidProgram, verified, verify
from ilref.sim.launch import Launch, Launcher, Options
from ilref.spec.chips import chip
from tests.generated import generate
from tests.kernels import compute, pixel, same_bits

CHIP = chip("cypress")
FAULTS = [
    ("machine", "%0 = add 1, 2", "is not in this tier"),
    ("primitive", "%0 = ADD 1, 2", "is not in this tier"),
    ("machine", "switch s:\n    default:", "is not in this tier"),
    ("machine", "%0 = il.udiv 1, 2 {mask='x___', operands=2}", "is not in this tier"),
    ("whole", "switch s:\n    case 1:", "has cases but no selector"),
    ("machine", "%0 = ADD 1", "wrong number"),
    ("machine", "%0 = ADD_64 1, 2, 3, 4", "wrong number"),
    ("machine", "%0 = load g[0 * 16].xy", "wrong number"),
    ("primitive", "store g[0 * 16].x, 1, 2", "wrong number"),
    ("machine", "break", "has nowhere to go"),
    ("whole", "switch s:\n    default:\n        leave t", "has nowhere to go"),
    ("machine", "call {function=3}", "names no function"),
    ("machine", "function 1:\n    call {function=1}", "calls itself"),
    ("machine", "if 1:\n    export o0, 0, 0, 0, 0", "from the main block"),
    ("machine", "export g, 0, 0, 0, 0", "to an output"),
    ("machine", "%0 = get v\n%0 = get v", "for the second time"),
    ("machine", "if 1:\n    %0 = get v\nset w, %0", "cannot see the value of argument 1"),
    ("machine", "%0 = NOT_INT %0", "cannot see"),
    ("machine", "set v, 0x100000000", "does not fit u32"),
    ("primitive", "%0 = eq 1, 2\n%1 = add 1, %0", "needs u32 as argument 2"),
    ("primitive", "%0 = get v\n%1 = dneg %0", "needs f64"),
    ("primitive", "%0 = get v\nif %0:", "needs bool"),
    ("machine", "%0 = ADD 1, 2 {scale=3.0}", "modifiers that no operation can"),
    ("machine", "store cb0[0 * 16].x, 1", "can only be read"),
    ("machine", "%0 = load g[0 * 16].x {size=3}", "impossible layout"),
    ("machine", "%0, %1 = load g[0 * 16].yx", "impossible layout"),
    ("machine", "%0 = atomic g[0 * 4].x, 1, 0 {update='mul'}", "unknown update"),
]


@pytest.mark.parametrize(("tier", "text", "complaint"), FAULTS)
def test_the_verifier_refuses(tier, text, complaint):
    with pytest.raises(InvalidProgram, match=complaint):
        verify(read_program(text, CHIP), Tier[tier.upper()])


def test_the_verifier_names_the_stage_the_line_and_the_instruction():
    program = read_program("%0 = get v ; line 7", CHIP)
    program.body[0].attrs = None
    with pytest.raises(InvalidProgram, match=re.escape("after muladd: line 7: `%0 = get` needs Variable")):
        verified(program, Tier.MACHINE, "muladd")


@pytest.mark.parametrize("text", ["%0 = nothing 1", "else:", "  %0 = load g", "set", "%0 = get v {", "?"])
def test_text_that_is_no_program_names_its_row(text):
    with pytest.raises(ValueError, match="row 2: cannot read"):
        read_program(f"barrier\n{text}", CHIP)


def launched(launcher, arguments):
    bindings = {name: value for name, value in arguments.items() if name not in Options._fields}
    return bindings, Options(**{name: arguments[name] for name in arguments.keys() - bindings.keys()})


@pytest.mark.parametrize("seed", range(6))
def test_the_text_of_every_tier_reads_back(seed):
    generated = generate(seed, "cypress")
    kernel = ilref.compile(generated.source, "cypress")
    programs = [kernel.whole, kernel.lowered, kernel.ir, kernel.lifted]
    for launcher in (kernel.launcher("il", purpose) for purpose in ("run", "debug", "sanitize")):
        programs.append(Launch(launcher, *launched(launcher, generated.arguments)).engines.program)
    for program in programs:
        again = read_program(text := program_text(program), CHIP)
        assert program_text(again) == text
        assert again.interface == program.interface
        assert [(x.op, x.attrs) for x in again.instructions()] == [(x.op, x.attrs) for x in program.instructions()]


@pytest.mark.parametrize("seed", range(12))
def test_the_whole_tier_can_be_optimised_before_it_is_expanded(seed):
    generated = generate(seed, "cypress")
    kernel = ilref.compile(generated.source, "cypress", optimize=False)
    launcher = Launcher(to_machine(optimise(kernel.whole, CHIP, PASSES, Tier.WHOLE), CHIP), CHIP)
    expected = kernel.run(**generated.arguments, engine="numpy")
    found = launcher.run(*launched(launcher, generated.arguments), "numpy")
    assert all(same_bits(found[name], expected[name]) for name in expected)


def test_a_division_and_a_switch_are_whole_until_they_are_expanded():
    body = "mov r0, g[0]", "switch r0.x", "case 4", "udiv r0.x, r0.y, r0.z", "break", "endswitch", "mov g[0], r0"
    kernel = ilref.compile(compute(1, *body))
    whole, lowered = program_text(kernel.whole), program_text(kernel.lowered)
    assert ["il.udiv" in whole, "case 4:" in whole, "MULHI_UINT" in whole] == [True, True, False]
    assert ["il.udiv" in lowered, "case 4:" in lowered, "MULHI_UINT" in lowered] == [False, False, True]


def test_a_byte_and_a_word_print_differently():
    loads = "dcl_arena_uav_id(8)", *(f"uav_arena_load_id(8)_size({size}) r0.x, r0.x" for size in ("byte", "dword"))
    rows = [row for row in program_text(ilref.compile(compute(1, *loads)).lowered).splitlines() if "= load" in row]
    assert ["size=1" in row for row in rows] == [True, False]


def test_a_memory_is_a_kind_and_a_number():
    assert memory_named("uav11") == Memory(Kind.UAV, 11)
    assert [memory_named(name).scope for name in ("x2", "lds", "g")] == ["item", "group", "launch"]
    assert [kind_of(name) for name in ("icb", "i3.shape", "s0", "cb01")] == [
        Kind.IMMEDIATE,
        Kind.RESOURCE_SHAPE,
        None,
        None,
    ]


def test_a_machine_operation_takes_its_types_from_its_record():
    assert ops.operation("LDEXP_64").args == ("f64.low", "f64.high", "i32")
    assert ops.operation("RAT_STORE_TYPED").has_effect and not ops.operation("SAMPLE").has_effect


def test_the_interpreter_is_left_as_it_was_found():
    before = sys.getrecursionlimit(), gc.isenabled()
    ilref.compile(pixel("mov o0, vWinCoord0")).run(domain=1, level="isa")
    with pytest.raises(ilref.Error):
        ilref.compile("nonsense")
    assert (sys.getrecursionlimit(), gc.isenabled()) == before and before[0] < 5000
