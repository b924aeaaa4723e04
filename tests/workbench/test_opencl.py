import base64

import numpy as np
import pytest

import ilref
from ilref.examples import picked
from ilref.sim.values import parse_value
from ilref.workbench import Workbench
from ilref.workbench.magic import read_line

SUM = """/* Adds up
   the first n. */
__kernel void sum(__global int *p, int n) {
    int total = 0;
    for (int k = 0; k < n; k++)
        total += p[k];
    p[0] = total * SCALE;
}
__kernel void ones(__global float *q) { q[get_global_id(0)] = 1; }
"""
GIVEN = {"global_size": "1", "p": "i32:[5,6,7]", "n": "3"}


def state(**changes):
    return {"source": SUM, "options": "-D SCALE=2", "arguments": GIVEN} | changes


def text(row):
    return row["text"]


def first_result(reply):
    return reply["results"][0]["rows"][0][1]


def test_each_row_knows_its_line_of_c_and_of_il(ask):
    reply = ask(state=state())
    assert (reply["language"], reply["diagnostics"], first_result(reply)) == ("c", [], "36")
    (store,) = (row for row in reply["il"] if "uav_raw_store" in text(row))
    (stored,) = (row for row in reply["panel"]["rows"] if "STORE_RAW" in text(row))
    assert (store["line"], store["il"]) == (stored["line"], stored["il"]) == (7, reply["il"].index(store) + 1)
    assert {row["line"] for row in reply["il"] if text(row).startswith(("dcl_", ";ARG", ";pointer"))} == {0}


@pytest.mark.parametrize("view", ["slots", "ir", "analysis", "compare"])
def test_every_view_points_into_the_c(ask, view):
    panel = ask(state=state(view=view, other={"target": "rv770"}))["panel"]
    for side in panel.get("sides", [panel]):
        rows = [cell for row in side["rows"] for cell in row.get("cells", [row]) if cell]
        assert {5, 6, 7} <= {row["line"] for row in rows} <= {0, 3, 4, 5, 6, 7, 8}


def test_colours_follow_a_comment_over_lines(ask):
    colours = ask(state=state())["colours"]
    lengths = [sum(int(piece.partition(",")[0]) for piece in line.split()) for line in colours]
    assert lengths == [len(line) for line in SUM.split("\n")]
    assert colours[1] == f"{len('   the first n. */')},c1, "
    assert colours[2].startswith(f"{len('__kernel')},k,")


def test_a_kernel_is_chosen_and_gets_starting_values(ask):
    reply = ask(state=state(name="ones", arguments={}))
    assert (reply["kernels"], reply["kernel"], first_result(reply)) == (["sum", "ones"], "ones", "1")
    assert [field[0] for field in reply["fields"]] == ["global_size", "q"]
    reply = ask(state=state(name="gone"))
    assert (reply["kernel"], reply["diagnostics"][0]["code"]) == ("sum", "c-kernel")


def test_findings_stand_at_their_line_of_the_editor(ask):
    (found,) = ask(state=state(options=""))["diagnostics"]
    assert (found["line"], found["column"]) == (7, 20)
    overrun = state(arguments=GIVEN | {"n": "4"})
    reply = ask(state=overrun)
    assert [found["line"] for found in reply["diagnostics"]] == [6]
    il = [text(row) for row in reply["il"]]
    (found,) = ask(state=overrun | {"source": "\n".join(il)})["diagnostics"]
    assert il[found["line"] - 2].strip().startswith(";line 6")


@pytest.mark.parametrize("way", ["path", "folder"])
def test_an_include_reads_no_file(ask, tmp_path, way):
    (tmp_path / "scale.h").write_text("#define SCALE 2\n#error private\n")
    name, options = (tmp_path / "scale.h", "") if way == "path" else ("scale.h", f"-I {tmp_path}")
    source = f'#include "{name}"\n{SUM}'
    for view in ("isa", "compare"):
        reply = ask(state=state(source=source, options=options, view=view))
        assert [found["line"] for found in reply["diagnostics"]] == [1]
        assert "private" not in reply["diagnostics"][0]["message"] and "results" not in reply


def test_a_file_opens_whole_though_it_needs_a_macro(ask):
    data = base64.b64encode(SUM.encode("utf-8-sig")).decode()
    (program,) = ask(action="open", name="sum.cl", data=data)["programs"]
    assert (program["name"], program["source"]) == ("", SUM)


def test_the_debugger_goes_by_lines_of_c(ask):
    def at(**debug):
        now = ask(state=state(view="debug", debug=debug))["panel"]["now"]
        return now, {each["name"]: each["value"] for each in now["variables"]}

    assert [at(step=step)[0]["line"] for step in range(1, 10)] == [4, 5, 6, 5, 6, 5, 6, 5, 7]
    now, variables = at(step=3, move="run", lines=[6])
    assert (now["step"], variables["total"], variables["k"]) == (5, 11, 1)
    assert [access["byte"] for access in now["accesses"]] == [4]
    assert at(step=5, move="run_back", lines=[4])[0]["step"] == 1
    counts = ask(state=state(view="debug"))["panel"]["recording"]["counts"]["lines"]
    assert {each["line"]: each["steps"] for each in counts}[6] == 3


def test_machine_code_steps_by_bundle_and_marks_the_c(ask):
    debug = {"move": "run"}
    panel = ask(state=state(view="debug", debug=debug, arguments=GIVEN | {"level": "isa"}))["panel"]
    assert panel["rows"] and panel["now"]["source_line"] in (0, 7)


def test_a_cell_takes_macros_a_kernel_and_any_argument_s_name():
    source = "kernel void a() {} kernel void b(global int *target, int name) { target[0] = name * N + M; }"
    _, settings = read_line("--kernel b -DN=3 -D 'M=(1 + 1)' global_size=1 target=i32:[0] name=4", {})
    assert Workbench(source, **settings).result["target"].tolist() == [14]


def test_a_gcn_chip_has_llvm_s_listing_and_says_so(ask):
    reply = ask(state=state(target="tahiti"))
    assert (first_result(reply), reply["diagnostics"]) == ("36", [])
    assert "LLVM" in reply["panel"]["caveat"] and "VGPR" in reply["cost"]
    assert [row["line"] for row in reply["panel"]["rows"] if "buffer_store" in text(row)] == [7]
    ours, theirs = ask(state=state(view="compare", other={"target": "tahiti"}))["panel"]["sides"]
    assert "caveat" not in ours and "s_endpgm" in text(theirs["rows"][-1])
    assert not any(row["style"] for row in ours["rows"] + theirs["rows"])
    assert ask(state=state(target="tahiti", view="analysis"))["panel"]["figures"][0]["key"] == "vector"
    assert "no bundles" in ask(state=state(target="tahiti", view="slots"))["panel"]["message"]


def test_a_host_program_s_strings_get_the_three_panes_too(ask):
    lines = ["il_ps_2_0", "dcl_cb cb0[1]", "dcl_output_generic o0", "mul o0, cb0[0], cb0[0]", "end"]
    source = "#include <cal.h>\nconst char *square =\n" + "".join(f'    "{line}\\n"\n' for line in lines) + ";\n"
    reply = ask(state={"source": source})
    assert (reply["title"], reply["kernels"], reply["diagnostics"]) == ("C", ["square"], [])
    assert [row["line"] for row in reply["panel"]["rows"] if "MUL" in text(row)] == [6, 6, 6, 6]
    assert ask(state={"source": source.replace("mul", "mull")})["diagnostics"][0]["line"] == 6


def test_a_built_in_function_is_offered_and_explained(ask):
    options = ask(action="complete", before="int i = get_glo", language="c")["options"]
    assert "get_global_id" in [option["label"] for option in options]
    assert not ask(action="complete", before="x = su", language="c")["options"]
    assert "builtin/get_global_id" in ask(state=state())["help"]


@pytest.mark.parametrize("name", ["mad", "sample_resource", "uav_raw_load", "discard_logicalnz", "dadd", "LDS_ADD_RET"])
def test_an_example_s_port_opens_with_its_inputs_and_gives_its_result(ask, name):
    example = ilref.lookup(name).examples[0].record
    port = ask(action="port", state={"source": example["source"], "arguments": example["run"]})
    bench = Workbench(port["source"], **port["arguments"])
    assert "__kernel" in bench.source and not port["diagnostics"] and not bench.diagnostics
    for key, text in example["expect"].items():
        wanted = parse_value(text)
        np.testing.assert_array_equal(picked(bench.result, key, wanted.dtype).ravel(), wanted.ravel())


def test_structures_are_typed_as_lists_and_shown_as_records(ask):
    source = "typedef struct { short n; float y; } S; kernel void k(global S *s) { s->y += s->n; }"
    reply = ask(state={"source": source, "arguments": {"global_size": "1", "s": "[[-1, 2.5]]"}})
    assert (first_result(reply), reply["results"][0]["shape"]) == ("(-1, 1.5)", "records 1")
