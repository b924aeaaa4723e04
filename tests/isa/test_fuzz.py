"""Damaged listings and machine code give a result or an `ilref.Error`, and whatever is accepted round-trips."""

import random
import re

import numpy as np

import ilref
from ilref.spec.store import records

SEEDS = [
    (example["source"], example.get("target", "cypress"))
    for record in (*records("field").values(), *records("isa").values())
    for example in record.get("examples", ())
    if example.get("language") == "isa" and "fails" not in example
]
WORDS = sorted({word for text, _ in SEEDS for word in re.findall(r"\w+|\S", text)})
WORDS += [
    "-",
    "99999999999",
    "é",
    "\0",
    "=",
    "; .entry R0.x=",
    "; .bytes lds=4",
    "; .image i0 2d",
    "[AL]",
    "DATA(8, ff)",
]


def survives(text, target):
    """Assembles, round-trips and runs. Says how far it got."""
    try:
        kernel = ilref.assemble(text, target)
    except ilref.Error:
        return "refused"
    assert ilref.assemble(kernel.isa, target).binary == kernel.binary, text
    try:
        launcher = kernel.launcher("isa")
        grid = {"groups": (1,), "group_size": (2,)} if launcher.program.interface.stage == "cs" else {"domain": (2, 1)}
        bindings = {name: np.ones((2, 2, 4), np.float32) for name in launcher.requirements.required}
        kernel.run(**grid, **bindings, engine="numpy", max_iterations=20)
    except ilref.Error:
        return "assembled"
    return "ran"


def damaged_listing(rng):
    text, target = rng.choice(SEEDS)
    words = re.findall(r"\w+|\s+|\S", text)
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(words))
        other = str(rng.choice([0, 1, 2, 3, 7, 123, 127, 128]))
        words[at] = rng.choice([rng.choice(WORDS), "", re.sub(r"\d+", other, words[at]), f" {rng.choice(WORDS)} "])
    return "".join(words), rng.choice([target, target, "rv670", "rv770", "cayman"])


def damaged_code(rng):
    text, target = rng.choice(SEEDS)
    data = bytearray(ilref.assemble(text, target).binary)
    used = [at for at in range(len(data)) if any(data[at & ~7 : (at & ~7) + 8])]
    for _ in range(rng.randint(1, 3)):
        data[rng.choice(used)] ^= 1 << rng.randrange(8)
    return bytes(data), target


def test_damaged_listings(seed=1, count=1000):
    rng = random.Random(seed)
    assert {survives(*damaged_listing(rng)) for _ in range(count)} == {"refused", "assembled", "ran"}


def test_damaged_machine_code(seed=2, count=500):
    rng, outcomes = random.Random(seed), set()
    for _ in range(count):
        data, target = damaged_code(rng)
        try:
            text = ilref.disassemble(data, target)
        except ilref.Error:
            outcomes.add("refused")
            continue
        assert ilref.assemble(text, target).binary == data, text
        outcomes.add(survives(text, target))
    assert outcomes == {"refused", "assembled", "ran"}
