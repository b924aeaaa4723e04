import pytest

import ilref
from ilref.ir.nodes import If, Instruction, Loop, walk
from ilref.ir.passes import PASSES
from tests.generated import generate
from tests.kernels import LEVELS, pixel, same_bits

X, Y = "vWinCoord0.x", "vWinCoord0.y"
LOOP = ["mov r0, r0.0", "whileloop", f"sqrt_vec r1.x, {X}", "add r0.x, r0.x, r1.x", f"breakc_relop(gt) r0.x, {Y}"]
# For each pass, a kernel and something that it must have fewer of afterwards.
SHOWCASES = {
    "inline": (["call 1", "endmain", "func 1", f"mov o0, {X}", "ret"], "call"),
    "copies": ([f"mov r0, {X}", "mov r1, r0", "mov o0, r1"], "set"),
    "constants": (["dcl_literal l0, 2.0, 3.0, 0, 0", "add o0.x, l0.x, l0.y"], "ADD"),
    "repeats": ([f"add o0, {X}, {Y}"], "ADD"),
    "dead": ([f"flr r0, {X}", f"mov o0, {Y}"], "FLOOR"),
    "branches": ([f"ifc_relop(lt) {X}, {Y}", f"mov o0.x, {X}", "endif"], "if"),
    "hoist": ([*LOOP, "endloop", "mov o0, r0"], "SQRT_IEEE in a loop"),
    "modifiers": ([f"max_sat o0.x, {X}_neg(x), {Y}_abs"], "MOV"),
    "muladd": ([f"mul r0.x, {X}, {X}", f"add o0.x, r0.x, {Y}"], "ADD"),
}


def census(kernel):
    nodes = list(walk(kernel.ir.body))
    looped = [inner for node in nodes if isinstance(node, Loop) for inner in walk(node.body)]
    names = [node.op.name if isinstance(node, Instruction) else "if" * isinstance(node, If) for node in nodes]
    return names + [f"{node.op} in a loop" for node in looped if isinstance(node, Instruction)]


@pytest.mark.parametrize("name", PASSES)
def test_each_pass_does_its_job_and_can_be_switched_off(name):
    body, removed = SHOWCASES[name]
    with_it, without = (ilref.compile(pixel(*body), skip=skip) for skip in ([], [name]))
    assert census(with_it).count(removed) < census(without).count(removed)


@pytest.mark.parametrize("name", PASSES)
@pytest.mark.parametrize("seed", range(3))
def test_no_pass_changes_a_result(name, seed):
    program = generate(seed, "cypress")
    plain = ilref.compile(program.source, "cypress", optimize=False).run(**program.arguments, engine="numpy")
    for level in LEVELS:
        result = ilref.compile(program.source, "cypress", skip=[name]).run(
            **program.arguments, level=level, engine="numpy"
        )
        assert all(same_bits(result[key], plain[key]) for key in plain)


def test_without_the_optimiser_dead_work_is_translated():
    source = pixel(*SHOWCASES["dead"][0])
    assert ["FLOOR" in ilref.compile(source, optimize=optimize).isa for optimize in (False, True)] == [True, False]


def test_the_stages_end_in_the_optimised_program_and_say_what_changed():
    stages = ilref.compile(pixel(*SHOWCASES["muladd"][0])).stages()
    assert [name for name, _, _ in stages] == ["lower", *PASSES]
    assert "added 1 MULADD" in stages[-1][1]
    assert "MULADD" in stages[-1][2] and "MULADD" not in stages[-2][2]


def test_an_unknown_pass_is_refused():
    with pytest.raises(ilref.Error, match="the passes are inline"):
        ilref.compile(pixel("mov o0, r0.1"), skip=["unroll"])
