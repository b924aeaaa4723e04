SOURCE = r"""#include "sizes.h"
const char *first = "il_cs_2_0\n" "dcl_num_thread_per_group " SIZE "\n" "mov g[0], r0.1\n" "end\n";
const char *second = "il_ps_2_0\n"
    "dcl_literal l0, %d, 0, 0, 0\n"
    "dcl_output_generic o0\n" "mov o0, l0\n" "end\n";
"""


def write_program(folder):
    (folder / "sizes.h").write_text('#define SIZE "2"\n')
    (folder / "k.cpp").write_text(SOURCE)
    return str(folder / "k.cpp")


def test_extract_saves_each_kernel_and_overwrites_none(ilref, tmp_path):
    source, folder = write_program(tmp_path), tmp_path / "out"
    assert "k.cpp:4: warning: `%d`" in ilref("extract", source, "-o", str(folder)).err
    assert (folder / "first.il").read_text() == "il_cs_2_0\ndcl_num_thread_per_group 2\nmov g[0], r0.1\nend\n"
    (folder / "first.il").unlink()
    assert "would-overwrite" in ilref("extract", source, "-o", str(folder)).err
    assert not (folder / "first.il").exists()


def test_the_other_commands_take_the_source_itself(ilref, tmp_path):
    source = write_program(tmp_path)
    assert "k.cpp:4: error: second: `%d`" in ilref("check", source).err
    chosen = [source, "--program", "second", "-D", "HOLE1=7"]
    assert ilref("run", *chosen, "domain=1,1", "--as", "int", "--json").json["results"]["o0"] == [[[7, 0, 0, 0]]]
    assert "EXP_DONE" in ilref("compile", *chosen).out
