import json

import pytest

from ilref.workbench.bench import Bench


@pytest.fixture
def ask():
    bench = Bench()
    return lambda **request: json.loads(bench.respond(json.dumps(request)))
