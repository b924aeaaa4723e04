import pytest

import ilref
from ilref.examples import arguments_in, runnable_text
from ilref.spec import store


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_an_example_carries_its_own_launch_in_comments(ending):
    text = "\ufeff" + runnable_text(store.record("instruction/mul")["examples"][0]).replace("\n", ending)
    assert ilref.compile(text).run(**arguments_in(text))["o0"][0, 0, :2].tolist() == [6, -0.5]
