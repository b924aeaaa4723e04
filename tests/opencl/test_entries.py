"""The reference's entries for the built-in functions, held against the compiler."""

import re

import pytest

import ilref
from ilref.cli.entry_text import entry_lines
from ilref.opencl import types
from ilref.opencl.typed.catalogue import public_names
from ilref.spec import builtins, names, store
from tests.opencl.mathematics import FUNCTIONS

RECORDS = store.records("builtin")
ROWS = [(call, row) for record in RECORDS.values() for row in record["functions"] for call in row["calls"]]
# Declares every name that a call in an entry uses.
KERNEL = """kernel void test(global int *p, global half *halves, local int *shared, float x, float y, float z, float4 v,
        float4 w, int i, int j, int k, uint u, int4 mask, uint4 picks, int2 place, read_only image2d_t image,
        read_only image3d_t volume, write_only image2d_t canvas, sampler_t sampler) {
    uint axis = 0, flags = CLK_LOCAL_MEM_FENCE, count = u, stride = u, offset = u;
    float low = y, high = z, edge = y, share = z;
    event_t event;
    STATEMENT;
}"""
GIVES_NOTHING = r"barrier|\w*mem_fence|wait_|prefetch|vstore|write_|async_"


def variants():
    widths, roundings = ("", 2, 3, 4, 8, 16), ("", "_rte", "_rtz", "_rtp", "_rtn")
    for width in widths:
        for kind in types.NUMBERS:
            yield f"as_{kind.name}{width}"
            yield from (f"convert_{kind.name}{width}{sat}{ending}" for sat in ("", "_sat") for ending in roundings)
        yield from (f"{name}{width}" for name in ("vload_half", "vloada_half", *["vload", "vstore"] * bool(width)))
        yield from (f"{name}{width}{ending}" for name in ("vstore_half", "vstorea_half") for ending in roundings)
    yield from (name.replace("atomic_", "atom_") for name in public_names() if name.startswith("atomic_"))


def test_every_function_that_the_compiler_knows_has_an_entry():
    for name in (*public_names(), *variants()):
        entry = ilref.lookup(f"{name}()")
        assert entry.kind == "builtin", name
        assert builtins.listed_name(name) in builtins.names_in(entry.record), name


@pytest.mark.parametrize(("call", "row"), ROWS, ids=[call for call, _ in ROWS])
def test_each_call_compiles_to_the_il_that_its_entry_names(call, row):
    statement = call if re.match(GIVES_NOTHING, call) else f"__typeof__({call}) result = {call}"
    lines = ilref.from_opencl(KERNEL.replace("STATEMENT", statement)).partition(";line 7:")[2].splitlines()[1:]
    code = [line.strip() for line in lines if line.strip() and not line.strip().startswith(";")]
    used = {names.resolve_word(line.split()[0], "il") for line in code} | set(re.findall(r"\w+", " ".join(code)))
    assert [name for name in row.get("il", ()) if not {name, f"instruction/{name}"} & used] == []


def test_the_bounds_that_are_shown_are_those_that_are_tested():
    shown = {call.partition("(")[0].replace("x / y", "divide"): row.get("ulps") for call, row in ROWS}
    assert {name: shown[name] for name in FUNCTIONS} == {name: ulps for name, (ulps, *_) in FUNCTIONS.items()}


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ("get_global_id", "builtin/get_global_id"),
        ("GET_LOCAL_ID", "builtin/get_global_id"),
        ("int i = get_global_id(0);", "builtin/get_global_id"),
        ("out[get_global_id(0)] = exp (x);", "builtin/exp"),
        ("if (isnan(x)) return;", "builtin/isnan"),
        ("atomic_add", "builtin/atomic_add"),
        ("convert_uchar4_sat_rte", "builtin/convert_T"),
        ("mad(a, b, c)", "builtin/fma"),
        ("mad", "instruction/mad"),
        ("sin", "instruction/sin"),
        ("mad_sat", "instruction/mad"),
        ("floor", "isa/FLOOR"),
        ("ATOMIC_ADD", "isa/RAT_ADD"),
        ("add r0, r1, r2 ; not sin(x)", "instruction/add"),
        ("x: ADD R0.x, abs(R1.x), R2.x", "isa/ADD"),
    ],
)
def test_lookup_tells_c_from_il(asked, expected):
    assert ilref.lookup(asked).record["id"] == expected


@pytest.mark.parametrize("name", ["sin", "mad_sat", "floor"])
def test_an_instruction_offers_the_function_of_its_name(name):
    assert f"ilref lookup '{name}()'" in "\n".join(entry_lines(ilref.lookup(name), name))


def test_search_finds_every_function_in_its_first_five():
    missed = [
        name
        for name in public_names()
        if not names.resolve(name) and ilref.lookup(name) not in ilref.search(name, limit=5)
    ]
    assert missed == []
