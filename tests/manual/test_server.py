import http.client
import json
import sys
import threading

import pytest

import ilref
from ilref.manual.server import Server
from ilref.workbench.limits import REQUEST_BYTES
from ilref.workbench.worker import Worker
from tests.workbench.kernels import ENDLESS, RUNAWAY_INPUTS, SQUARE, SQUARE_INPUTS

JSON = {"Content-Type": "application/json"}
REQUEST = json.dumps({"state": {"source": SQUARE, "arguments": SQUARE_INPUTS}}, indent=1)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "site" / "pages").mkdir(parents=True)
    (folder / "site" / "index.html").write_text("front")
    (folder / "private.txt").write_text("private")
    (folder / "site" / "link.txt").symlink_to(folder / "private.txt")
    with Server(0) as server:
        server.site = folder / "site"
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def send(server, method, path, body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
    connection.request(method, path, body, JSON | {name.replace("_", "-"): text for name, text in headers.items()})
    with connection.getresponse() as response:
        return response.status, response.read()


def first_value(reply):
    return json.loads(reply)["results"][0]["rows"][0][1]


def test_it_serves_pages_and_runs_kernels_on_loopback(server):
    assert server.server_address[0] == "127.0.0.1"
    assert send(server, "GET", "/") == (200, b"front")
    assert first_value(send(server, "POST", "/workbench", REQUEST, Origin=server.url.rstrip("/"))[1]) == "4"


def test_there_is_a_second_worker_and_no_third(server):
    assert first_value(send(server, "POST", "/workbench/second", REQUEST)[1]) == "4"
    assert server.worker_at("/workbench/second") is not server.worker_at("/workbench")
    assert send(server, "POST", "/workbench/third")[0] == 404


@pytest.mark.parametrize("path", ["/../private.txt", "/%2e%2e/private.txt", "/link.txt", "/%00", "/pages/"])
def test_nothing_outside_the_site_is_served(server, path):
    assert send(server, "GET", path)[0] == 404


@pytest.mark.parametrize(
    "headers",
    [{"Host": "other.invalid"}, {"Origin": "http://other.invalid"}, {"Origin": "http://127.0.0.1"}, {"Origin": "null"}],
)
def test_other_sites_are_refused(server, headers):
    assert send(server, "GET", "/", **headers)[0] == send(server, "POST", "/workbench", **headers)[0] == 403


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Content_Type": "text/plain"}, 415),
        ({"Content_Length": str(REQUEST_BYTES + 1)}, 413),
        ({"Content_Length": "-1"}, 411),
    ],
)
def test_a_request_of_the_wrong_type_or_size_is_refused_unread(server, headers, status):
    assert send(server, "POST", "/workbench", **headers)[0] == status


def test_a_port_in_use_is_a_clear_error(server):
    with pytest.raises(ilref.Error, match="port-in-use"):
        Server(server.server_port)


@pytest.mark.skipif(sys.platform != "linux", reason="memory is limited only on Linux")
def test_a_launch_that_needs_too_much_memory_is_stopped(server):
    greedy = json.dumps({"state": {"source": SQUARE, "arguments": SQUARE_INPUTS | {"domain": "16000,16000"}}})
    (found,) = json.loads(send(server, "POST", "/workbench", greedy)[1])["diagnostics"]
    assert "memory" in found["message"]
    assert first_value(send(server, "POST", "/workbench", REQUEST)[1]) == "4"


def test_a_runaway_is_killed_and_the_next_request_is_answered():
    worker = Worker(seconds=3)
    try:
        reply = worker.respond(json.dumps({"state": {"source": ENDLESS, "arguments": RUNAWAY_INPUTS}}).encode())
        assert [found["code"] for found in json.loads(reply)["diagnostics"]] == ["stopped"]
        assert first_value(worker.respond(REQUEST.encode())) == "4"
    finally:
        worker.close()
