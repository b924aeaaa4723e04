import re
from pathlib import Path

import pytest

import ilref
from ilref.examples import run_example
from ilref.spec import store, validate

RECORDS = [store.record(key) for key in store.ids()]
FAMILIES = ("rv670", "rv770", "cypress", "cayman")


def test_no_record_is_hollow_or_breaks_the_schema():
    assert list(validate.faults(RECORDS)) == []


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"description": "Multiplies."}, "fewer than 15 words"),
        ({"summary": "TODO"}, "placeholder"),
        ({"examples": []}, "no example"),
        ({"related": ["no_such_entry"]}, "does not exist"),
        ({"status": "works"}, "is not one of"),
        ({"token": store.record("instruction/add")["token"]}, "its token is that of instruction/add"),
        ({"rules": {"mask": ["x"]}}, "'mask' was unexpected"),
        ({"rules": {"writable": True}}, "'writable' was unexpected"),
        ({"rules": {"most": "64"}}, "is not of type 'integer'"),
        ({"slots": {"r600": "any"}}, "'slots' is not one of"),
        ({"summary": store.record("instruction/add")["summary"]}, "is that of instruction/add"),
    ],
)
def test_a_hollow_record_is_found(change, complaint):
    (fault,) = validate.faults([store.record("instruction/add"), store.record("instruction/mul") | change])
    assert complaint in fault


def test_the_inventory_is_whole():
    def tokens(kind):
        return sorted(record["token"] for record in store.records(kind).values() if "enum" in record)

    assert tokens("instruction") == list(range(483))
    assert tokens("register") == list(range(63))
    assert len(store.records("isa")) == 489
    for kind, count in (("instruction", 361), ("register", 22)):
        cal = [r for r in store.records(kind).values() if r["class"] == "cal" and "token" in r]
        assert [r["status"] for r in cal] == ["runs"] * count


def test_every_code_that_is_raised_has_a_record():
    pattern = re.compile(
        r'(?:\berror|\bwarning|\bwarn|Stopped)\(\s*"([a-z-]+)",|"(?:error|warning)",\s*"([a-z]+-[a-z-]+)"'
    )
    sources = (path.read_text(encoding="utf-8") for path in Path(ilref.__file__).parent.rglob("*.py"))
    raised = {a or b for source in sources for a, b in pattern.findall(source)}
    assert len(raised) > 40
    assert raised - store.records("diagnostic").keys() == set()


def ways_to_run(example):
    yield {"engine": "numpy"}
    if "run" not in example:
        return
    yield {"engine": "native"}
    if example.get("language") == "isa" or "fails" in example:
        return
    yield {"engine": "numpy", "optimize": False}
    if example.get("language") == "opencl":
        yield {"engine": "numpy", "level": "isa"}
        yield {"engine": "numpy", "level": "isa", "target": "cayman"}
        return
    default = ilref.compile(example["source"], example.get("target")).target
    if default == "tahiti":
        return
    yield {"engine": "native", "level": "isa"}
    for target in [default] if "target" in example else FAMILIES:
        if not any(found.severity == "error" for found in ilref.check(example["source"], target)):
            yield {"engine": "numpy", "target": target}
            yield {"engine": "numpy", "target": target, "level": "isa"}
            yield {"engine": "numpy", "target": target, "level": "isa", "optimize": False}


def examples():
    """A shared example runs once, under the names of all its records, so that `-k` finds it by any of them."""
    found = {}
    for record in RECORDS:
        for number, example in enumerate(record.get("examples", ())):
            found.setdefault(repr(example), (example, []))[1].append(f"{record['id']}:{number}")
    return [pytest.param(example, id=",".join(names)) for example, names in found.values()]


@pytest.mark.parametrize("example", examples())
def test_example_on_every_engine_level_and_family(example):
    for way in ways_to_run(example):
        try:
            run_example(example, **way)
        except ilref.Error as fault:
            pytest.fail(f"{way}: {fault}")


@pytest.mark.parametrize(
    "change", [{"expect": {"o0": "f32:[6, -0.5, -0.0, inf]"}}, {"warns": ["out-of-range"]}, {"fails": "undeclared"}]
)
def test_a_wrong_example_is_found(change):
    with pytest.raises(ilref.Error, match="wrong-example"):
        run_example(store.record("instruction/mul")["examples"][0] | change)
