import random
import struct

import numpy as np
import pytest

import ilref
from ilref.containers.packed import Packed
from ilref.containers.unpack import open_binary
from ilref.il.format import to_tokens
from ilref.isa.listing import listing

SOURCE = "il_ps_2_0\ndcl_output_generic o0\ndcl_cb cb0[1]\nmov o0, cb0[0]\nend"
TOKENS = to_tokens(SOURCE)
GCN = struct.pack("<2I", 0xBE800380, 0xBF810000)


def machine_code(target):
    return ilref.assemble("00 ALU: 0 x: MOV R0.x, 2.5f\n01 EXP_DONE: PIX0, R0", target).binary


def gsh(*blocks):
    body = b"".join(struct.pack(">4s7I", b"BLK{", 32, 1, 0, kind, len(data), 0, 0) + data for kind, data in blocks)
    return struct.pack(">4s7I", b"Gfx2", 32, 7, 1, 2, 0, 0, 0) + body


def elf(sections, dictionary=None):
    """`sections` are (name, type, data, link). `dictionary` makes its one segment from the sections' places."""
    names = b"\0" + b"".join(name + b"\0" for name, *_ in sections)
    body, headers, places = b"", bytes(40), []
    for name, kind, data, link in [*sections, (b"", 3, names, 0)]:
        places.append((84 + len(body), len(data)))
        entry_size = 16 if kind == 2 else 0
        headers += struct.pack("<10I", names.index(name + b"\0"), kind, 0, 0, *places[-1], link, 0, 0, entry_size)
        body += data
    listed = dictionary(places) if dictionary else b""
    segment = struct.pack("<8I", 0x70000002 if dictionary else 0, 84 + len(body), 0, 0, len(listed), 0, 0, 0)
    fields = (2, 125, 1, 0, 52, 84 + len(body + listed), 0, 52, 32, 1, 40, len(sections) + 2, len(sections) + 1)
    return b"\x7fELF\1\1\1" + bytes(9) + struct.pack("<2H5I6H", *fields) + segment + body + listed + headers


def cal_image(*entries):
    def dictionary(places):
        return b"".join(struct.pack("<5I", n, 4, *place, 0) for (n, _), place in zip(entries, places, strict=False))

    return elf([(b".text", 1, data, 0) for _, data in entries], dictionary)


def opencl(image, device):
    symbols = bytes(16) + struct.pack("<3I2BH", 1, 0, len(image), 2, 0, 1)
    names = b"\0__OpenCL_blur_kernel\0"
    metadata = b";device:" + device + b"\n"
    return elf(
        [(b".text", 1, image, 0), (b".strtab", 3, names, 0), (b".symtab", 2, symbols, 2), (b".rodata", 1, metadata, 0)]
    )


GSH = gsh((5, machine_code("rv770")), (2, bytes(12)), (7, machine_code("rv770")), (1, b""))
OPENCL = opencl(cal_image((10, TOKENS), (11, machine_code("juniper"))), b"juniper")


def test_a_gsh_file_gives_each_shader_with_its_stage():
    vertex, pixel = open_binary(GSH)
    assert (vertex.name, pixel.name, pixel.target) == ("vertex0", "pixel0", "latte")
    assert pixel.machine_code == machine_code("rv770")
    assert listing(vertex.code()).startswith(";VS;")


def test_an_opencl_binary_gives_code_and_tokens():
    assert open_binary(OPENCL) == [Packed("blur", "juniper", machine_code("juniper"), TOKENS)]


@pytest.mark.parametrize(("machine", "target"), [(9, "cypress"), (17, "cypress"), (17, "cayman")])
def test_a_cal_image_tells_its_family(machine, target):
    (program,) = open_binary(cal_image((machine, machine_code(target))))
    assert (program.target, program.il_tokens) == (target, b"")


def test_gcn_code_is_refused_but_its_il_is_there():
    (program,) = open_binary(opencl(cal_image((25, TOKENS), (26, GCN)), b"pitcairn"))
    assert program.il_tokens == TOKENS
    with pytest.raises(ilref.Error, match="gcn-code"):
        program.code()


@pytest.mark.parametrize("data", [GSH[:20], GSH[:150], GSH.replace(b"BLK{", b"BLK?"), OPENCL[:-90], elf([]), b"PK"])
def test_a_damaged_container_is_refused_with_an_offset(data):
    with pytest.raises(ilref.Error, match=r"at offset 0x.*bad-container"):
        open_binary(data)


@pytest.mark.parametrize("whole", [GSH, OPENCL], ids=["gsh", "opencl"])
def test_damage_gives_programs_or_an_error(whole):
    rng, opened = random.Random(5), 0
    for _ in range(400):
        data = bytearray(whole)
        for _ in range(rng.randint(1, 4)):
            data[rng.randrange(len(data))] = rng.choice([0, 1, 0x7F, 0xFF, rng.randrange(256)])
        try:
            opened += all(listing(program.code()) for program in open_binary(bytes(data)))
        except ilref.Error as fault:
            assert fault.diagnostics[0].message
    assert 0 < opened < 400


def test_load_picks_a_program_by_name():
    assert ilref.load(GSH, name="pixel0").isa.startswith(";PS;")
    with pytest.raises(ilref.Error, match="it has vertex0, pixel0"):
        ilref.load(GSH, name="pixel1")
    with pytest.raises(ilref.Error, match="bad-container"):
        ilref.load(SOURCE, name="pixel0")


ADD_TABLE = """il_cs_2_0
dcl_num_thread_per_group 1
dcl_cb cb1[2]
dcl_cb cb2[1]
dcl_raw_uav_id(0)
;ARGSTART:__OpenCL_add_kernel
;pointer:out:i32:1:1:0:uav:0:4
;value:n:i32:1:1:16
;ARGEND:__OpenCL_add_kernel
iadd r0.x, cb1[1].x, cb2[0].y
uav_raw_store_id(0) mem.x, cb1[0].x, r0.x
end
"""


@pytest.mark.parametrize("compiled", [False, True])
def test_an_opencl_binary_runs_with_its_own_table(compiled):
    entries = [(10, to_tokens(ADD_TABLE))] + [(9, ilref.compile(ADD_TABLE, "cypress").binary)] * compiled
    image, table = cal_image(*entries), struct.pack("<4i", 10, 20, 30, 40)
    names = b"\0__OpenCL_add_kernel\0__OpenCL_2_global\0"
    symbols = bytes(16) + struct.pack("<3I2BH", 1, 0, len(image), 2, 0, 1) + struct.pack("<3I2BH", 21, 0, 16, 1, 0, 4)
    parts = [(b".text", 1, image, 0), (b".strtab", 3, names, 0), (b".symtab", 2, symbols, 2), (b".rodata", 1, table, 0)]
    kernel = ilref.load(elf(parts))
    assert kernel.run(global_size=1, out=np.int32([0]), n=3)["out"].tolist() == [23]
    assert kernel.run(global_size=1, out=np.int32([0]), n=3, cb2=[0, 5, 0, 0])["out"].tolist() == [8]
