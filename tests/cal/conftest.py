import pytest

from ilref import cal
from ilref.cal.calls import initialised


@pytest.fixture(autouse=True)
def fresh_cal():
    yield
    if initialised.is_set():
        cal.calShutdown()
    cal.configure()
