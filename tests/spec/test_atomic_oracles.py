"""Atomics under contention: what a launch gives must be what some order of single steps would give."""

import itertools
import random

import numpy as np
import pytest

import ilref
from ilref.spec.store import records

WORD = 1 << 32
GROUP_SIZE, RIVALS = 128, 4
WORDS = GROUP_SIZE // RIVALS
RUNS = [("cypress", "il"), ("cypress", "isa"), ("cayman", "isa"), ("tahiti", "il")]
ATOMICS = [
    name for name, record in records("instruction").items() if record["family"] == "atomic" and "append" not in name
]


def signed(word):
    return word - WORD * (word >> 31)


# The new word, from the old one and the sources in the order of the LDS and GDS forms.
STEPS = {
    "add": lambda old, a, b: old + a,
    "sub": lambda old, a, b: old - a,
    "rsub": lambda old, a, b: a - old,
    "min": lambda old, a, b: min(old, a, key=signed),
    "max": lambda old, a, b: max(old, a, key=signed),
    "umin": lambda old, a, b: min(old, a),
    "umax": lambda old, a, b: max(old, a),
    "and": lambda old, a, b: old & a,
    "or": lambda old, a, b: old | a,
    "xor": lambda old, a, b: old ^ a,
    "xchg": lambda old, a, b: a,
    "inc": lambda old, a, b: old + 1 if old < a else 0,
    "dec": lambda old, a, b: old - 1 if 0 < old <= a else a,
    "mskor": lambda old, a, b: old & ~a | b,
    "cmp": lambda old, a, b: b if old == a else old,
}
STEPS |= {"uinc": STEPS["inc"], "udec": STEPS["dec"]}

# A row of i0 holds a word's number, two sources and the word's first value. All rivals agree on the first and last.
KERNEL = """il_cs_2_0
dcl_num_thread_per_group {size}
dcl_struct_srv_id(0) 16
dcl_struct_uav_id(1) 8
{declaration}
srv_struct_load_id(0) r0, vAbsTidFlat.x000
mov r1, r0.0000
{store}
fence_threads_lds_gds_memory
{atomic}
fence_threads_lds_gds_memory
{load} r1.x, r0.x000
uav_struct_store_id(1) mem.xy, vAbsTidFlat.x000, r1
end
"""
MEMORIES = {
    "uav": ("dcl_struct_uav_id(0) 4", "uav_struct_store_id(0) mem.x, r0.x000, r0.w", "uav_struct_load_id(0)"),
    "lds": (f"dcl_struct_lds_id(0) 4, {WORDS}", "lds_store_id(0) r0.x000, r0.w", "lds_load_id(0)"),
    "gds": (f"dcl_struct_gds_id(0) 4, {WORDS}", "gds_store_id(0) r0.x000, r0.w", "gds_load_id(0)"),
}


def contended_rows(seed):
    """Rivals for one word are scattered over both wavefronts, and values repeat so that comparisons often match."""
    rng = random.Random(seed)
    rows = []
    for word in range(WORDS):
        pool = [*rng.sample([0, 1, 2, 3, 0x7FFFFFFF, 0x80000000, WORD - 1], 2), rng.getrandbits(32)]
        first = rng.choice(pool)
        rows += [(word, rng.choice(pool), rng.choice(pool), first) for _ in range(RIVALS)]
    rng.shuffle(rows)
    return rows


def serial_outcomes(step, rivals):
    """For each order of the rivals: the last word, and what each of them found."""
    for order in itertools.permutations(range(len(rivals))):
        word, found = rivals[0][3], [0] * len(rivals)
        for k in order:
            found[k], word = word, step(word, *rivals[k][1:3]) % WORD
        yield word, found


@pytest.mark.parametrize(("target", "level"), RUNS)
@pytest.mark.parametrize("name", ATOMICS)
def test_atomic_matches_a_serial_order(name, target, level):
    memory, update = name.replace("_read_", "_").split("_")[:2]
    returns = "_read_" in name
    sources = "r0.y"
    if update in ("cmp", "mskor"):
        sources = "r0.z, r0.y" if memory == "uav" else "r0.y, r0.z"
    declaration, store, load = MEMORIES[memory]
    atomic = f"{name}_id(0) {'r1.y, ' if returns else ''}r0.x000, {sources}"
    source = KERNEL.format(size=GROUP_SIZE, declaration=declaration, store=store, atomic=atomic, load=load)

    rows = contended_rows(name)
    bindings = {"i0": np.array(rows, np.uint32), "uav1": np.zeros((GROUP_SIZE, 2), np.uint32)}
    if memory == "uav":
        bindings["uav0"] = np.zeros(WORDS, np.uint32)
    seen = ilref.compile(source, target=target).run(groups=(1,), level=level, **bindings)["uav1"]

    for word in range(WORDS):
        items = [item for item, row in enumerate(rows) if row[0] == word]
        (last,), found = set(seen[items, 0].tolist()), seen[items, 1].tolist()
        outcomes = list(serial_outcomes(STEPS[update], [rows[item] for item in items]))
        assert (last, found) in outcomes if returns else last in [outcome[0] for outcome in outcomes]


@pytest.mark.parametrize(("target", "level"), RUNS)
@pytest.mark.parametrize(
    ("declaration", "take"),
    [
        ("dcl_raw_uav_id(0)", "uav_read_add_id(0) r0.x, l0.x, l0.y"),
        ("dcl_gds_id(0) 4", "gds_read_add_id(0) r0.x, l0.x, l0.y"),
        ("", "append_buf_alloc_id(1) r0.x"),
    ],
)
def test_tickets_are_unique_across_groups(declaration, take, target, level):
    lines = ["il_cs_2_0", "dcl_num_thread_per_group 96", "dcl_struct_uav_id(1) 4", "dcl_literal l0, 0, 1, 0, 0"]
    lines += [declaration, take, "uav_struct_store_id(1) mem.x, vAbsTidFlat.x000, r0.x", "end"]
    count = 96 * 50
    bindings = {"uav1": np.zeros(count, np.uint32)} | ({"uav0": np.zeros(1, np.uint32)} if "uav" in take else {})
    tickets = ilref.compile("\n".join(lines), target=target).run(groups=(50,), level=level, **bindings)["uav1"]
    np.testing.assert_array_equal(np.sort(tickets), np.arange(count))


@pytest.mark.parametrize(("target", "level"), RUNS)
@pytest.mark.parametrize(
    ("kind", "shape"), [("buffer", (5,)), ("1d", (5,)), ("2d", (3, 5)), ("1darray", (3, 5)), ("3d", (2, 3, 5))]
)
def test_typed_atomic_drops_coordinates_outside_any_dimension(kind, shape, target, level):
    places = np.random.default_rng(0).integers(-1, 6, (256, 4)).astype(np.int32)
    expected = np.zeros(shape, np.uint32)
    for place in places[:, len(shape) - 1 :: -1]:
        if all(0 <= at < size for at, size in zip(place, shape, strict=True)):
            expected[tuple(place)] += 1
    source = f"""il_cs_2_0
        dcl_num_thread_per_group 64
        dcl_struct_srv_id(0) 16
        dcl_uav_id(0)_type({kind})_fmtx(uint)
        dcl_literal l0, 1, 0, 0, 0
        srv_struct_load_id(0) r0, vAbsTidFlat.x000
        uav_add_id(0) r0, l0.x
        end"""
    result = ilref.compile(source, target=target).run(groups=(4,), level=level, i0=places, uav0=np.zeros_like(expected))
    np.testing.assert_array_equal(result["uav0"], expected)
