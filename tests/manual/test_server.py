import http.client
import threading

import pytest

from ilref import Error
from ilref.manual.server import Server


@pytest.fixture
def server(tmp_path):
    (tmp_path / "site" / "pages").mkdir(parents=True)
    (tmp_path / "site" / "index.html").write_text("front")
    (tmp_path / "private.txt").write_text("private")
    with Server(0) as server:
        server.site = tmp_path / "site"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def status_of(server, path, **headers):
    connection = http.client.HTTPConnection(*server.server_address)
    connection.request("GET", path, headers=headers)
    with connection.getresponse() as response:
        return response.status


def test_only_the_sites_files_are_served(server):
    paths = ("/", "/pages/", "/../private.txt", "/%2e%2e/private.txt")
    assert [status_of(server, path) for path in paths] == [200, 404, 404, 404]


def test_another_host_name_is_refused(server):
    assert status_of(server, "/", Host="elsewhere.invalid") == 403


def test_a_busy_port_is_a_clear_error(server):
    with pytest.raises(Error, match=f"port {server.server_port}"):
        Server(server.server_port)
