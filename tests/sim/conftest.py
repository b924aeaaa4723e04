import pytest

from ilref.sim.native import host


@pytest.fixture(params=["", *host.LEVELS])
def each_cpu(request, monkeypatch):
    if request.param and not host.host_features().issuperset(host.LEVELS[request.param][1]):
        pytest.skip(f"this CPU lacks {request.param}")
    monkeypatch.setenv("ILREF_CPU", request.param)
