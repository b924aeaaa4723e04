from tests.workbench.kernels import BRANCH, SQUARE, SQUARE_INPUTS

ADD, STORE = 8, 11


def debug(ask, source=BRANCH, arguments=None, action="build", **settings):
    state = {"source": source, "arguments": arguments or {}, "view": "debug", "debug": settings}
    panel = ask(action=action, state=state)["panel"]
    return panel | panel["now"] | panel.get("recording", {})


def test_a_run_stops_at_a_breakpoint_inside_the_branch(ask):
    panel = debug(ask, lines=[ADD], move="run", item=1)
    assert (panel["line"], panel["mask"][:4], panel["inEditor"]) == (ADD, "1100", True)
    assert [level["kind"] for level in panel["stack"]] == ["if"]
    (r0,) = [register for register in panel["registers"] if register["name"] == "r0"]
    assert (r0["bits"][0], r0["changed"][0]) == (11, True)
    assert {line["line"]: line["idle"] for line in panel["counts"]["lines"]}[ADD] == 0.5


def test_lds_is_shown_with_the_words_that_changed(ask):
    lds = debug(ask, lines=[STORE], move="run")["lds"]
    assert lds["rows"][0][1:] == ["10", "11", "2", "3"]
    assert lds["changed"] == [0, 1, 2, 3]


def test_a_step_leaves_out_the_counts_until_the_wavefront_changes(ask):
    arguments = {"groups": "2"}
    debug(ask, arguments=arguments)
    assert "counts" not in debug(ask, arguments=arguments, action="step", step=1)
    assert debug(ask, arguments=arguments, action="step", item=5)["items"][:4] == [4, 5, 6, 7]


def test_a_work_item_past_the_end_becomes_the_last(ask):
    assert debug(ask, item=10**9)["work_item"] == 3


def test_a_fetch_lists_its_texel(ask):
    (texel,) = debug(ask, SQUARE, SQUARE_INPUTS, item=2)["texels"]
    assert (texel["image"], texel["x"], texel["y"], float(texel["text"][0])) == ("i0", 2, 0, 5)


def test_the_isa_level_steps_through_its_own_listing(ask):
    panel = debug(ask, SQUARE, SQUARE_INPUTS | {"level": "isa"})
    line = next(n for n, row in enumerate(panel["rows"], 1) if "3,k,isa/MUL" in row["colours"].split())
    panel = debug(ask, SQUARE, SQUARE_INPUTS | {"level": "isa"}, isaLines=[line], move="run")
    assert (panel["inEditor"], panel["line"], panel["last_line"], panel["source_line"]) == (False, line, line + 3, 6)
