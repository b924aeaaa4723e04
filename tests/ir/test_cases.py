"""Runs the files in `cases/`. The first row of each names the pass that it tests.

A case starts at `; case NAME`. Its code may read the words %a, %b and %c, and gives %r. After `; becomes`
stands what the pass must make of it, dead work aside; with no such part the pass must leave it alone.
"""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest

from ilref.ir.bits import float_bits
from ilref.ir.expand.primitives import tidied
from ilref.ir.expand.whole import to_machine
from ilref.ir.memory import GLOBAL, memory_named
from ilref.ir.ops import Tier
from ilref.ir.passes import PASSES, optimise
from ilref.ir.passes.dead import remove_dead
from ilref.ir.reading import read_program
from ilref.ir.text import program_text
from ilref.ir.verify import verify
from ilref.sim.arrays import ArrayEngine
from ilref.sim.job import Job
from ilref.sim.launch import Launcher, Options
from ilref.spec.chips import chip
from tests.kernels import same_bits

CHIP = chip("cypress")
EDGES = [0, 1, 2, 5, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, *map(float_bits, (0.25, 1.5, -3.0, np.inf))]
WORDS = np.uint32(list(itertools.product(EDGES, repeat=3)))
FILES = sorted((Path(__file__).parent / "cases").glob("*.ir"))


def cases():
    for path in FILES:
        heading, *parts = re.split(r"^; case (.*)\n", path.read_text(), flags=re.M)
        for name, text in zip(parts[::2], parts[1::2], strict=True):
            before, _, after = text.partition("; becomes\n")
            yield pytest.param(path.stem, heading.split()[2], before, after, id=f"{path.stem}: {name}")


def framed(text, tier):
    main, *functions = re.split(r"^(?=function )", text, flags=re.M)
    item = "column" if tier is Tier.PRIMITIVE else "input group_id.x"
    start = f"kernel {{names={{'cb0'}}}}\n%item = {item}\n%a, %b, %c = load cb0[%item * 12].xyz\n"
    program = read_program(f"{start}{main}store g[%item * 4].x, %r\n{''.join(functions)}", CHIP)
    verify(program, tier)
    return program


def outcome(program, tier):
    g = np.zeros(len(WORDS), np.uint32)
    if tier is Tier.PRIMITIVE:
        buffers = {memory_named("cb0"): WORDS, GLOBAL: g}
        ArrayEngine(program).run(Job(1, len(g), buffers, {}, 99, False, False, None, lambda _: None))
        return g
    options = Options(groups=len(g), group_size=1, max_iterations=99)
    return Launcher(to_machine(program, CHIP), CHIP).run({"cb0": WORDS, "g": g}, options, "numpy")["g"]


@pytest.mark.parametrize(("name", "tier", "before", "after"), list(cases()))
def test_case(name, tier, before, after):
    tier = Tier[tier.upper()]
    old = framed(before, tier)
    if name in PASSES:
        new = optimise(old, CHIP, [name], tier)
    else:
        new = {"simplify": tidied, "whole": lambda program: to_machine(program, CHIP)}[name](old)
    expected = framed(after or before, tier)
    tidy = (lambda program: program) if name == "dead" else remove_dead
    assert program_text(tidy(new)) == program_text(tidy(expected))
    assert not after or program_text(tidy(old)) != program_text(tidy(expected))
    assert same_bits(outcome(old, tier), outcome(new, tier))
    assert outcome(old, tier).any() or "zero" in before


def test_every_pass_has_a_file():
    assert {path.stem for path in FILES} >= set(PASSES)
