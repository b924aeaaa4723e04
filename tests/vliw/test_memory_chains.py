"""Random runs of memory instructions, each taking its address and its data from the results of earlier ones.

Every work-item keeps to its own 16 bytes of each memory, so the order of work-items does not matter.
"""

import os
import random

import numpy as np
import pytest

from tests.vliw.helpers import compiled

ITEMS = 70
START = f"""il_cs_2_0
    dcl_num_thread_per_group {ITEMS}
    dcl_raw_uav_id(0)
    dcl_raw_uav_id(13)
    dcl_arena_uav_id(8)
    dcl_lds_id(0) {16 * ITEMS}
    dcl_gds_id(0) {16 * ITEMS}
    dcl_indexed_temp_array x0[4]
    dcl_literal l0, 4, 12, 15, 3
    ishl r9.x, vTidInGrpFlat.x, l0.x
    uav_raw_load_id(0) r0, r9.x
    lds_store_vec_id(0) mem, r9.x, r9.0, r0.wzyx
    mov x0[0], r0
    mov x0[1], r0.yzwx
    mov x0[2], r0.zwxy
    mov x0[3], r0.wxyz
"""
UPDATES = ("add", "xor", "umax", "min", "xchg")
STEPS = (
    "lds_load_id(0) {to}, {word}",
    "lds_load_id(0) {to}, {word}",
    "lds_store_id(0) {word}, {value}",
    "lds_read_{update}_resource(0) {to}, {word}, {value}",
    "lds_load_ubyte_id(0) {to}, {byte}",
    "gds_load_id(0) {to}, {word}",
    "gds_read_{update}_id(0) {to}, {word}, {value}",
    "uav_raw_load_id({uav}) {to}, {word}",
    "uav_raw_store_id({uav}) mem.x, {word}, {value}",
    "uav_read_{update}_id({uav}) {to}, {word}, {value}",
    "uav_read_cmp_xchg_id({uav}) {to}, {word}, {value}, {other}",
    "uav_add_id({uav}) {word}, {value}",
    "uav_arena_load_id(8)_size(byte) {to}, {byte}",
    "uav_arena_store_id(8)_size(byte) {byte}, {value}",
    "mov {to}, x0[{row}].y",
    "mov x0[{row}].y, {value}",
    "imad {to}, {value}, {other}, l0.w",
)


def program(seed):
    rng = random.Random(seed)
    lines, open_branches = [], 0
    kinds = rng.sample(STEPS, rng.choice([3, 6, len(STEPS)]))
    for _ in range(30):
        to, value, other, pointer = (f"r0.{rng.choice('xyzw')}" for _ in range(4))
        if rng.random() < 0.1:
            lines += ["endif"] if open_branches else [f"iand r2.x, {value}, l0.x", "if_logicalnz r2.x"]
            open_branches ^= 1
        lines += [f"iand r1.xyz_, {pointer}, l0.yzww", "iadd r1.xy__, r1, r9.x"]
        places = {"word": "r1.x", "byte": "r1.y", "row": "r1.z", "uav": rng.choice([0, 13])}
        step = rng.choice(kinds).format(to="r3.x", value=value, other=other, update=rng.choice(UPDATES), **places)
        lines += [step, f"mov {to}, r3.x"] if "r3.x" in step else [step]
    lines += ["endif"] * open_branches
    ending = "lds_load_vec_id(0) r4, r9.x, r9.0\nixor r0, r0, r4\nuav_raw_store_id(0) mem, r9.x, r0"
    return START + "\n".join([*lines, ending])


@pytest.mark.parametrize("seed", range(int(os.environ.get("ILREF_PROGRAMS", "12"))))
def test_machine_code_agrees_with_il(seed):
    kernel = compiled(program(seed), ("cypress", "cayman", "cedar")[seed % 3], optimize=seed % 4 != 3)
    words = np.random.default_rng(seed).integers(0, 2**32, (3, ITEMS, 4), np.uint32)
    bindings = dict(zip(("uav0", "uav13", "uav8"), words, strict=True))
    il, isa = (kernel.run(groups=1, level=level, engine="numpy", **bindings) for level in ("il", "isa"))
    assert {name: isa[name].tolist() for name in il} == {name: il[name].tolist() for name in il}
