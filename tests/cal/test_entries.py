import pytest

from ilref.examples import run_python_example
from ilref.spec import store

HOST = store.records("host")
EXAMPLES = {example["title"]: example for record in HOST.values() for example in record["python_examples"]}


@pytest.mark.parametrize("title", EXAMPLES)
def test_an_example_prints_what_it_says(title):
    run_python_example(EXAMPLES[title])
