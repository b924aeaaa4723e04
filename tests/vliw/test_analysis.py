import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

import ilref
from ilref.cli import main
from ilref.spec.chips import chip
from ilref.vliw.analysis import analyze, memory_bytes, milliseconds, occupancy

PAGE = Path(__file__).parents[2] / "book" / "tools" / "analyze.md"
TEST = "UPDATE_EXEC_MASK UPDATE_PRED"
DOUBLES = "il_ps_2_0\ndcl_cb cb0[1]\ndcl_output_generic o0\ndadd o0.xy, cb0[0].xy, cb0[0].zw\nend\n"
FILTER = """
00 TEX:
    0 SAMPLE R1.xy__, R0.xy00, t0, s0
    1 SAMPLE R2.x___, R0.yx00, t0, s0
    2 VFETCH R3, R0.x, fc128
01 ALU:
    3 x: ADD R1.x, R1.x, R2.x
      y: ADD R1.y, R1.y, R3.y
    4 t: RECIP_IEEE R1.z, R1.x
02 EXP_DONE: PIX0, R1.xyz_
END_OF_PROGRAM
"""


def figures(code, **options):
    return {figure["key"]: figure["value"] for figure in analyze(code, **options)["figures"]}


def test_the_times_are_those_of_amds_acml_example():
    times = milliseconds(replace(chip("rv670"), mhz=750), 262144, 4642, 2048, 0, 0)
    assert (round(times["ALU"], 4), round(times["fetch"], 4)) == (25.3515, 44.7392)


@pytest.mark.parametrize(
    ("gprs", "group", "lds", "expected"),
    [
        (83, 0, 0, (2, "registers")),
        (82, 0, 0, (3, "registers")),
        (3, 0, 0, (32, "chip")),
        (3, 64, 0, (8, "groups")),
        (24, 256, 0, (8, "registers")),
        (3, 128, 10000, (6, "LDS")),
        (83, 256, 0, (0, "registers")),
    ],
)
def test_wavefronts_on_a_simd(gprs, group, lds, expected):
    assert occupancy(chip("cypress"), gprs, group, lds) == expected


def test_a_listing_is_counted_as_written():
    code = ilref.assemble(FILTER).code
    found = figures(code, work_items=850_000)
    counts = {"alu_bundles": 2, "alu_ops": 3, "packing": 0.3, "fetches": 3, "writes": 1, "gprs": 4, "stack": 0}
    assert {key: found[key] for key in counts} == counts
    assert memory_bytes(code) == 4 * (2 + 3)
    assert found["alu_fetch"] == pytest.approx(2 / (4 * 3))
    assert found["export_ms"] == pytest.approx(1 / 32)
    assert found["bottleneck"] == "memory"
    assert found["items_per_clock"] == pytest.approx(153.6e9 / 850e6 / 20)


def test_a_program_that_does_nothing_has_no_bottleneck():
    found = figures(ilref.assemble("00 NOP\nEND_OF_PROGRAM").code)
    assert (found["bottleneck"], found["alu_fetch"], found["items_per_clock"]) == ("none", None, None)


def test_the_ratio_depends_on_the_chip():
    code = ilref.assemble(FILTER).code
    assert figures(replace(code, chip=chip("cedar")))["alu_fetch"] == pytest.approx(2 / (2 * 3))


# Each line ends with the lanes that are live for a work-item that is active on the way into it.
LIVE = {
    "an atomic reads its operands and its return slot, and a typed store three coordinates": """
        00 MEM_RAT_CMPXCHG_INT_RTN: RAT(0)[R1], R2 ; 11
        01 MEM_RAT_STORE_TYPED: RAT(1)[R3], R4     ; 7
        END_OF_PROGRAM""",
    "straight": """
        00 ALU:                                    ; 2
            0 x: ADD R1.x, R0.x, R0.y              ; 2
              z: MOV R5.z, R0.y                    ; 2
            1 y: MUL T0.y, R1.x, R0.x              ; 2
            2 y: MOV R1.y, T0.y                    ; 1
        01 EXP_DONE: PIX0, R1.xy00                 ; 2
        END_OF_PROGRAM""",
    "a value that one arm overwrites is still needed by those that skip it": f"""
        00 ALU_PUSH_BEFORE:                        ; 2
            0 x: PRED_SETGT ____, R0.x, 0.0f {TEST} ; 2
        01 ALU_POP_AFTER:                          ; 0
            1 y: MOV R1.y, 1.0f                    ; 0
        02 EXP_DONE: PIX0, R1.y000                 ; 1
        END_OF_PROGRAM""",
    "a value that both arms write is dead before them": f"""
        00 ALU_PUSH_BEFORE:                        ; 2
            0 x: PRED_SETGT ____, R0.x, 0.0f {TEST} ; 2
        01 ALU:                                    ; 0
            1 y: MOV R1.y, 1.0f                    ; 0
        02 ELSE POP_CNT(1) ADDR(4)                 ; 1
        03 ALU_POP_AFTER:                          ; 1
            2 y: MOV R1.y, R0.y                    ; 1
        04 EXP_DONE: PIX0, R1.y000                 ; 1
        END_OF_PROGRAM""",
    "a loop keeps what its next trip reads": f"""
        00 LOOP_DX10 i0 FAIL_JUMP_ADDR(4)          ; 3
        01 ALU_BREAK:                              ; 3
            0 x: PRED_SETGT ____, R0.x, R1.x {TEST} ; 3
        02 ALU:                                    ; 3
            1 x: ADD R1.x, R1.x, R0.y              ; 3
            2 z: MOV R2.z, R1.x                    ; 3
        03 ENDLOOP i0 PASS_JUMP_ADDR(1)            ; 3
        04 EXP_DONE: PIX0, R1.x000                 ; 1
        END_OF_PROGRAM""",
    "what one caller keeps is not live at another": """
        00 CALL ADDR(4)                            ; 1
        01 ALU:                                    ; 1
            0 y: MOV R1.y, R1.x                    ; 1
            1 x: MOV R0.x, R1.x                    ; 2
        02 CALL ADDR(4)                            ; 2
        03 EXP_DONE: PIX0, R1.xy00                 ; 2
        END_OF_PROGRAM
        04 ALU:                                    ; 2
            2 x: ADD R1.x, R0.x, R0.x              ; 2
        05 RETURN                                  ; 2""",
    "fetches and stores use only the lanes that they name": """
        00 TEX:                                    ; 3
            0 VFETCH R2.x_y_, R0.w, fc154          ; 3
        01 MEM_RAT_CACHELESS_STORE_RAW: RAT(0)[R1].xyz_, R2 ; 4
        END_OF_PROGRAM""",
}


@pytest.mark.parametrize("listing", LIVE.values(), ids=LIVE)
def test_live_lanes(listing):
    lines = analyze(ilref.assemble(listing).code)["listing"]
    expected = [int(count) for count in re.findall(r"; (\d+)", listing)]
    assert [line["live_lanes"] for line in lines if line["live_lanes"] is not None] == expected


def test_live_registers_are_those_with_a_live_lane():
    lines = analyze(ilref.assemble(LIVE["straight"]).code)["listing"]
    assert [line["live_gprs"] for line in lines if line["live_gprs"] is not None] == [1, 1, 1, 2, 1, 1]


def test_the_report_is_plain_data_about_the_kernels_own_listing():
    kernel = ilref.compile(DOUBLES)
    report = analyze(kernel.code)
    assert json.loads(json.dumps(report, allow_nan=False)) == report
    assert [line["text"] for line in report["listing"]] == kernel.isa.splitlines()
    assert {line["line"] for line in report["listing"] if "ADD_64" in line["text"]} == {4}


def test_each_figure_links_to_a_heading():
    headings = re.findall(r"^## (.*)", PAGE.read_text(encoding="utf-8"), re.MULTILINE)
    links = {f"tools/analyze.html#{heading.lower().replace(' ', '-')}" for heading in headings}
    assert {figure["link"] for figure in analyze(ilref.assemble(FILTER).code)["figures"]} <= links


@pytest.mark.parametrize("work_items", [0, 10**400])
def test_an_impossible_launch_is_refused(work_items):
    with pytest.raises(ilref.Error, match="bad-launch"):
        analyze(ilref.assemble(FILTER).code, work_items)


@pytest.fixture
def command(tmp_path, capsys):
    def run(data, *options):
        (path := tmp_path / "kernel").write_bytes(data if isinstance(data, bytes) else data.encode())
        return main(["analyze", str(path), *options]), capsys.readouterr()

    return run


def test_il_a_listing_and_machine_code_give_the_same_counts(command):
    kernel = ilref.compile(DOUBLES, "cypress")
    reports = [json.loads(command(data, "--json")[1].out) for data in (DOUBLES, kernel.isa, kernel.binary)]
    assert reports[0]["figures"] == reports[1]["figures"] == reports[2]["figures"]


def test_all_chips_leaves_out_those_that_cannot_run_it(command):
    found = json.loads(command(DOUBLES, "--all", "--json")[1].out)
    assert [report["target"] for report in found["reports"]] == ["rv670", "latte", "rv770", "cypress", "cayman"]
    assert "juniper" in found["left_out"]


def test_a_listing_is_shown_on_the_chips_of_its_family(command):
    status, printed = command(FILTER, "--all", "--live")
    assert status == 0
    assert re.search(r"cedar +redwood +juniper +barts +cypress\n", printed.out)
    assert re.search(r"^ +1 +3 +02 EXP_DONE", printed.out, re.MULTILINE)
    assert "not AMD's" in printed.out


def test_a_gcn_target_is_an_error(command):
    status, printed = command(DOUBLES, "--target", "tahiti")
    assert status == 1
    assert "no-back-end" in printed.err
