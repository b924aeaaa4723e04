"""A memory instruction and a chip are each added by a record, with no Python."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ilref.spec import store

SWAP = """
name = "LDS_SWAP_RET"
include = ["isa_memory/lds", "isa_memory/lds_queue"]
field = "lds"
status = "runs"
numbers = { evergreen = 60 }
slots = { evergreen = "vec" }
source_count = 2
summary = "Swaps two words of the local data share, and queues their sum."
description = "Each source is an address."
operation = '''
a, b = load(lds, src0), load(lds, src1)
store(lds, src0, b)
store(lds, src1, a)
result = ADD_INT(a, b)
'''
"""
WITH_RECORDS = """
import marshal, sys
import numpy as np
from ilref.spec import loader, store
tables = {key: marshal.dumps(table) for key, table in loader.read_records(sys.argv[1]).items()}
store.restore(marshal.dumps({"records": tables}))
import ilref
"""
USE_THE_INSTRUCTION = """
kernel = ilref.assemble('''ALU:
    0 x: LDS_WRITE ____, 0, 3
    1 x: LDS_WRITE ____, 4, 40
    2 x: LDS_SWAP_RET QA, 0, 4
    3 z: MOV R2.z, QA.pop
    4 x: LDS_READ2_RET QAB, 0, 4
    5 x: MOV R2.x, QA.pop  y: MOV R2.y, QB.pop
    MEM_RAT_CACHELESS_STORE_RAW: RAT(0)[R0].xyz_, R2''', strict=True)
print("LDS_SWAP_RET QA" in ilref.disassemble(kernel.binary))
print(kernel.run(groups=1, group_size=1, uav0=np.zeros(3, "u4"), engine="numpy")["uav0"].tolist())
"""
USE_THE_CHIP = """
source = '''il_cs_2_0
    dcl_num_thread_per_group 4
    if_logicalnz vTidInGrpFlat.x
        mov g[vTidInGrpFlat.x], vTidInGrpFlat.x
    endif
    end'''
for target in ("juniper", "sumo"):
    kernel = ilref.compile(source, target, optimize=False)
    result = kernel.run(groups=1, g=np.zeros((4, 4), "u4"), level="isa", engine="numpy")
    print(kernel.target, "ALU_PUSH_BEFORE" in kernel.isa, result["g"][:, 0].tolist())
"""


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    folder = Path(shutil.copytree(store.RECORDS, tmp_path_factory.mktemp("added") / "records"))
    (folder / "isa/lds/LDS_SWAP_RET.toml").write_text(SWAP)
    juniper = (folder / "chips/juniper.toml").read_text()
    (folder / "chips/sumo.toml").write_text(juniper.replace('"juniper"', '"sumo"\nquirks = ["stack_boundary"]', 1))
    return folder


def printed(script, records):
    command = [sys.executable, "-c", WITH_RECORDS + script, str(records)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()


def test_a_memory_instruction(records):
    assert printed(USE_THE_INSTRUCTION, records) == ["True", "[40, 3, 43]"]


def test_a_chip_with_a_quirk(records):
    assert printed(USE_THE_CHIP, records) == ["juniper True [0, 1, 2, 3]", "sumo False [0, 1, 2, 3]"]


def test_only_control_flow_runs_without_an_operation():
    running = {name: record for name, record in store.records("isa").items() if record["status"] == "runs"}
    without = {name for name, record in running.items() if "operation" not in record}
    assert {name for name in without if not running[name]["field"].startswith("cf")} == {"LDS_IDX_OP"}  # An escape.
