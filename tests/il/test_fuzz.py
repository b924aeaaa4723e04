"""Seeded random programs: good ones survive both round trips, and damaged ones raise nothing but `Error`."""

import contextlib
import random
from pathlib import Path

import pytest

from ilref.errors import Error
from ilref.il import grammar
from ilref.il.encode import encode
from ilref.il.format import format_source, to_tokens
from ilref.il.reader import check, parse_source
from ilref.il.script import statements_of
from ilref.il.spans import spans

CANONICAL = Path(__file__).with_name("canonical.il").read_text()
SPECIAL = ("mcall", "dcl_cb", "comment", "prefix", "end")  # Written unlike the rest, and covered by `canonical.il`.
SCRAPS = [*"[](),._+-;\n \t01x\0é=", "/*", "*/", "9" * 30, "_ext", "_neg(", "mend\n", "endif\n", "func 5\n", "İ", "²"]


def random_suffix(rng, suffix):
    if suffix.type == "choice":
        values = [each for each in suffix.values[: 1 << (suffix.width or 8)] if each not in suffix.refuses]
        value = rng.choice(values)
        if suffix.bare:
            return f"_{value}"
    elif suffix.type == "integer":
        value = rng.randrange(0, 1 << suffix.width, suffix.step)
    elif suffix.type == "fixed":
        value = ",".join(str(rng.randrange(-8, 8) / 2) for _ in range(suffix.count))
    else:
        return f"_{suffix.spelling}"
    return f"{'_' if suffix.spelling else ''}{suffix.spelling}({value})"


def random_line(rng, form):
    # One for each place in the tokens, since suffixes that share a place exclude each other.
    chosen = {(s.word, s.bits): s for s in form.suffixes.values() if s.required or (not s.needs and rng.random() < 0.6)}
    suffixes = list(chosen.values()) or list(form.suffixes.values())[: "needs_suffix" in form.rules]
    registers = ["r1", "r99999", "cb2[7]", "g[r0.y + 4]", "x1[l2.x - 1]", "v[2][3]", "vicp[r1.x + 1][2]", "o[r2.w]"]
    dsts = [rng.choice(registers) + rng.choice(["", ".x_z_", ".0y1_"]) for _ in form.dsts]
    tails = ["", ".w", ".zx10_neg(xz)", "_bx2_abs", "_divcomp(z)_sat"]
    count = form.source_count({suffix.name: True for suffix in suffixes})
    srcs = [rng.choice(registers) + rng.choice(tails) for _ in range(count)]
    numbers = [f"{4 * rng.randrange(1, 9)}{'.5' * (number.type == 'float')}" for number in form.numbers]
    head = form.mnemonic + "".join(random_suffix(rng, suffix) for suffix in suffixes)
    return f"{head} {', '.join(dsts + srcs + numbers)}"


def settings(statement):
    """What a statement says, leaving out suffixes that make no difference."""
    suffixes = grammar.form_of(statement).suffixes
    plain = {"flag": lambda s: s.code == 0 or None, "choice": lambda s: s.choices[0]}
    said = {
        name: value
        for name, value in statement.suffixes.items()
        if value != (suffixes[name].default or plain.get(suffixes[name].type, lambda _: 0)(suffixes[name]))
    }
    places = [
        (o.register, o.number, o.indexes, o.lanes, o.negate, o.modifiers) for o in statement.dsts + statement.srcs
    ]
    return statement.name, said, places, statement.numbers


@pytest.mark.parametrize("seed", range(4))
def test_every_instruction_survives_both_round_trips(seed):
    rng = random.Random(seed)
    forms = [grammar.form(name) for name in sorted(set(grammar.mnemonics().values()) - set(SPECIAL))]
    lines = [random_line(rng, form) for form in forms if form.is_readable and "token" in form.record]
    text = "\n".join(["il_cs_2_0", *lines])
    script, report = parse_source(text)
    report.raise_errors()
    assert statements_of(parse_source(format_source(text))[0]) == statements_of(script)
    decoded, report = parse_source(encode(script, report))
    assert report.findings() == []
    assert list(map(settings, statements_of(decoded))) == list(map(settings, statements_of(script)))


def survives(source):
    found = check(source)
    assert all(each.render() for each in found)
    with contextlib.suppress(Error):
        tidy = format_source(source)
        assert format_source(tidy) == tidy
        assert "bad-tokens" not in [each.code for each in check(to_tokens(source))]


def damaged_text(rng):
    text = CANONICAL
    for _ in range(rng.randint(1, 4)):
        at, elsewhere = rng.randrange(len(text)), rng.randrange(len(text))
        scrap = rng.choice([rng.choice(SCRAPS), text[elsewhere : elsewhere + rng.randrange(40)], ""])
        text = text[:at] + scrap + text[at + rng.choice([0, 1, 3, 20]) :]
    return text


def damaged_tokens(rng, tokens):
    data = bytearray(tokens)
    for _ in range(rng.randint(1, 3)):
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
    return bytes(data[: rng.randrange(len(data))] if rng.random() < 0.1 else data)


@pytest.mark.parametrize("seed", range(3))
def test_damaged_text(seed):
    rng = random.Random(seed)
    for _ in range(150):
        text = damaged_text(rng)
        survives(text)
        for line in set(text.split("\n")) - set(CANONICAL.split("\n")):
            edges = [0, *(edge for span in spans(line) for edge in span[:2]), len(line)]
            assert edges == sorted(edges)


@pytest.mark.parametrize("seed", range(3))
def test_damaged_tokens(seed):
    rng, tokens = random.Random(seed), to_tokens(CANONICAL)
    for _ in range(150):
        survives(damaged_tokens(rng, tokens))
