from pathlib import Path

TABLE = "__kernel void k(__global uint *p, __global uchar *t) {\n    p[get_local_id(0)] = t[p[get_local_id(0)]];\n}\n"


def test_analyze_counts_llvm_s_listing(ilref):
    Path("table.cl").write_text(TABLE)
    report = ilref("analyze", "table.cl", "-t", "tahiti", "--json").json
    figures = {figure["key"]: figure["value"] for figure in report["figures"]}
    accesses = [row for row in report["listing"] if "buffer_" in row["text"]]
    assert figures["memory"] == 3 and [row["line"] for row in accesses] == [2, 2, 2]
    text = ilref("analyze", "table.cl", "-t", "tahiti", "--live").out
    assert all(words in text for words in ("buffer_load_ubyte", "Vector registers", "LLVM's"))


def test_all_chips_include_gcn_for_a_compute_kernel_only(ilref):
    Path("table.cl").write_text(TABLE)
    found = ilref("analyze", "table.cl", "--all", "--json").json
    assert {report["target"] for report in found["gcn"]} == {"tahiti", "hawaii", "fiji"}
    assert "tahiti" not in [report["target"] for report in found["reports"]]
    assert "tahiti" not in ilref("analyze", "square.il", "--all").out


def test_lookup_prints_the_guide_s_section(ilref):
    found = ilref("lookup", "s_cmov_b32")
    assert found.status == 0 and "guide/gcn.html#scalar-instructions" in found.out
    assert ilref("lookup", "s_cmov_b32", "--json").json["url"] == "guide/gcn.html#scalar-instructions"
    assert "no examples" in ilref("lookup", "s_cmov_b32", "--example").err
