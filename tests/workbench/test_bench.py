import base64
import json

import numpy as np
import pytest

import ilref
from ilref.il.format import to_tokens
from ilref.workbench.bench import Bench
from ilref.workbench.limits import REQUEST_BYTES
from ilref.workbench.state import VIEWS
from tests.workbench.kernels import BRANCH, ENDLESS, ENDLESS_INPUTS, SQUARE, SQUARE_INPUTS


def square(**changed):
    return {"source": SQUARE, "arguments": SQUARE_INPUTS} | changed


def lane_x(reply):
    return [row[1] for row in reply["results"][0]["rows"]]


def codes(reply):
    return [diagnostic["code"] for diagnostic in reply["diagnostics"]]


def text_of(row):
    return row["text"]


def test_a_build_gives_the_result_and_isa_lines_that_know_their_il_line(ask):
    reply = ask(state=square())
    assert lane_x(reply) == ["4", "9", "25"]
    assert {row["line"] for row in reply["panel"]["rows"] if " MUL " in text_of(row)} == {6}
    assert reply["help"]["isa/MUL"]["page"] == "reference/isa/MUL.html"


def test_the_pieces_of_each_line_add_up_to_it(ask):
    source = SQUARE.replace("end", "  end ; née <b> 🙂")
    reply = ask(state={"source": source})
    rows = [(row["text"], row["colours"]) for row in reply["panel"]["rows"]]
    for text, colours in [*zip(source.split("\n"), reply["colours"], strict=True), *rows]:
        units = len(text) + text.count("🙂")  # JavaScript counts it as two.
        assert sum(int(piece.partition(",")[0]) for piece in colours.split()) == units


@pytest.mark.parametrize(
    ("format", "expected"), [("float", "4"), ("hex", "0x40800000"), ("int", str(0x40800000)), ("auto", "4")]
)
def test_results_can_be_read_as_any_type(ask, format, expected):
    assert lane_x(ask(state=square(format=format)))[0] == expected


def test_a_double_is_two_lanes(ask):
    source = "il_ps_2_0\ndcl_output_generic o0\ndcl_literal l0, 0, 0x3FF80000, 0, 0xC0000000\nmov o0, l0\nend"
    reply = ask(state={"source": source, "format": "double", "arguments": {"domain": "1,1"}})
    assert reply["results"][0]["rows"] == [["0,0", "1.5", "-2"]]


def test_a_long_result_comes_a_page_at_a_time(ask):
    (table,) = ask(state=square(arguments={"domain": "100,1", "i0": "f32:arange(1,100)"}, page=1))["results"]
    assert (table["pages"], len(table["rows"]), table["rows"][0][:2]) == (2, 36, ["0,64", "4096"])


def test_a_picture_has_a_pixel_for_each_work_item(ask):
    arguments = {"domain": "2,1", "i0": "f32:[[[1,0,0,0],[0,0.5,1,0]]]"}
    (picture,) = ask(state=square(arguments=arguments, show="picture"))["results"]
    assert (picture["width"], picture["height"]) == (2, 1)
    assert list(base64.b64decode(picture["pixels"])) == [255, 0, 0, 255, 0, 64, 255, 255]


def test_a_pasted_kernel_gets_inputs_that_count_up_and_fit_the_domain(ask):
    reply = ask(state={"source": SQUARE, "arguments": {"domain": "3,1"}})
    assert ["i0", "f32:arange(1,3,4)", False, True] in reply["fields"]
    assert lane_x(reply) == ["0", "16", "64"]
    assert lane_x(ask(state={"source": BRANCH})) == ["10", "11", "2", "3"]


def test_run_comments_bind_and_fields_override_them(ask):
    source = f"; run: domain=1,1 i0=f32:[[7]]\n{SQUARE}"
    assert lane_x(ask(state={"source": source})) == ["49"]
    assert lane_x(ask(state={"source": source, "arguments": {"i0": "f32:[[8]]"}})) == ["64"]


def test_a_name_that_the_kernel_lacks_is_marked_and_left_out(ask):
    reply = ask(state=square(arguments=SQUARE_INPUTS | {"i5": "f32:[1]", "in_place": "true"}))
    assert [name for name, _, is_unused, _ in reply["fields"] if is_unused] == ["i5", "in_place"]
    assert lane_x(reply) == ["4", "9", "25"]


def test_a_mistake_has_its_place(ask):
    (found,) = ask(state=square(source=SQUARE.replace("mul o0", "mull o0")))["diagnostics"]
    assert (found["code"], found["line"], found["column"]) == ("unknown-mnemonic", 6, 1)


def test_a_bad_input_is_named_and_the_isa_is_still_shown(ask):
    reply = ask(state=square(arguments={"i0": "f32:[1,"}))
    assert reply["diagnostics"][0]["message"].startswith("i0: ")
    assert reply["panel"]["rows"] and "results" not in reply


def test_an_endless_loop_offers_its_limit(ask):
    reply = ask(state={"source": ENDLESS, "arguments": ENDLESS_INPUTS})
    assert codes(reply) == ["endless-loop"]
    assert "max_iterations" in [name for name, *_ in reply["fields"]]


def test_a_gcn_chip_runs_but_has_no_isa(ask):
    reply = ask(state=square(target="tahiti"))
    assert lane_x(reply) == ["4", "9", "25"] and not codes(reply)
    assert "only of a compute kernel" in reply["panel"]["message"]


@pytest.mark.parametrize(("target", "units"), [("cypress", "xyzwt"), ("cayman", "xyzw")])
def test_the_slot_grid_has_a_column_for_each_unit(ask, target, units):
    panel = ask(state=square(view="slots", target=target))["panel"]
    (bundle,) = [row for row in panel["rows"] if "cells" in row]
    assert panel["units"] == list(units)
    assert [text_of(cell).split()[0] for cell in bundle["cells"] if cell] == ["MUL"] * 4


def test_the_source_view_ties_a_port_to_its_lines_and_says_why_a_language_refuses(ask):
    panel = ask(state=square(view="source", port="cuda"))["panel"]
    (product,) = [row for row in panel["rows"] if "t1 * t1" in text_of(row)]
    assert (SQUARE.splitlines()[product["line"] - 1][:3], panel["file"]) == ("mul", "ported.cu")
    slope = SQUARE.replace("mul o0, r0, r0", "dsx o0, r0")
    assert "derivatives" in ask(state=square(source=slope, view="source"))["panel"]["note"]
    assert "dFdx" in ask(state=square(source=slope, view="source", port="glsl"))["panel"]["text"]


def test_a_pass_shows_what_it_removed_and_can_be_left_out(ask):
    source = SQUARE.replace("end", "add r5.x, r0.x, r0.y\nend")
    rows = ask(state=square(source=source, view="ir", stage="dead"))["panel"]["rows"]
    assert [(row["style"], row["line"]) for row in rows if "ADD" in text_of(row)] == [("removed", 7)]
    assert "dead" not in dict(ask(state=square(source=source, view="ir", skip=["dead"]))["panel"]["stages"])


def test_a_comparison_marks_only_lines_that_differ(ask):
    def marked(other):
        sides = ask(state=square(source=SQUARE.replace("end", "add r5, r0, r0\nend"), view="compare", other=other))[
            "panel"
        ]["sides"]
        return [text_of(row) for side in sides for row in side["rows"] if row["style"]]

    assert not marked({"optimize": True})
    unoptimised = "\n".join(marked({"optimize": False}))
    assert unoptimised.count(" ADD ") == 4 and "END_OF_PROGRAM" not in unoptimised


def test_the_analysis_counts_the_fetch(ask):
    figures = ask(state=square(view="analysis"))["panel"]["figures"]
    assert {figure["key"]: figure["value"] for figure in figures}["fetches"] == 1


@pytest.mark.parametrize("form", ["text", "tokens", "listing", "machine code"])
def test_a_file_of_any_form_becomes_text_that_runs(ask, form):
    kernel = ilref.compile(SQUARE)
    files = {"text": f"\ufeff{SQUARE}".encode(), "tokens": to_tokens(SQUARE), "listing": kernel.isa.encode()}
    source = ask(action="open", data=base64.b64encode(files.get(form, kernel.binary)).decode())["programs"][0]["source"]
    for view in VIEWS:
        reply = ask(state=square(source=source, view=view))
        assert reply["language"] == ("il" if form in ("text", "tokens") else "isa")
        assert lane_x(reply) == ["4", "9", "25"] and not codes(reply)


@pytest.mark.parametrize(
    ("before", "language", "word", "offered"),
    [
        ("  cmov_l", "il", "cmov_l", "cmov_logical"),
        ("mul_i", "il", "mul_i", "mul_ieee"),
        ("mov r0, vWin", "il", "vWin", "vWinCoord"),
        ("sample_resource(0)_sa", "il", "_sa", "_sampler("),
        ("dcl_resource_id(0)_type(", "il", "", "2d"),
        ("  3  x: MULA", "isa", "MULA", "MULADD"),
    ],
)
def test_completion_follows_the_place_in_the_line(ask, before, language, word, offered):
    reply = ask(action="complete", before=before, language=language)
    assert reply["word"] == word
    assert any(option["label"].removesuffix("0") == offered for option in reply["options"])


def test_nothing_is_offered_in_a_comment_or_a_swizzle(ask):
    assert not any(ask(action="complete", before=before)["options"] for before in ("; mu", "mov r0.x"))


@pytest.mark.parametrize(
    "request_text",
    [
        "",
        "[1]",
        "[" * 100_000,
        '{"action": "eval"}',
        '{"state": []}',
        '{"state": {"source": 5}}',
        '{"state": {"view": "kernel_of"}}',
        '{"action": "open", "data": "é"}',
    ],
    ids=lambda text: text[:30],
)
def test_a_malformed_request_is_refused(request_text):
    assert codes(json.loads(Bench().respond(request_text))) == ["bad-request"]


def test_a_huge_request_is_refused():
    assert codes(json.loads(Bench().respond(" " * (REQUEST_BYTES + 1)))) == ["too-large"]


def test_a_value_can_neither_run_python_nor_name_a_file(ask, tmp_path):
    np.save(tmp_path / "secret.npy", np.ones((1, 3), np.float32))
    for text in (f"open({str(tmp_path / 'made')!r}, 'w')", str(tmp_path / "secret.npy"), f"'{tmp_path}/secret.npy'"):
        assert codes(ask(state=square(arguments=SQUARE_INPUTS | {"i0": text}))) == ["bad-binding"]
    assert not (tmp_path / "made").exists()
