"""Serves a built manual to this computer alone."""

from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, BinaryIO

from ilref.errors import error

LOOPBACK = "127.0.0.1"


class Server(ThreadingHTTPServer):
    """Takes its port at once, so that a busy one is reported before a long build. Set `site` before serving."""

    site: Path

    def __init__(self, port: int) -> None:
        try:
            super().__init__((LOOPBACK, port), Handler)
        except OSError as fault:
            message = f"cannot listen on port {port}: {fault.strerror}"
            raise error("port-in-use", message, suggestion="choose another with --port") from None

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.server_port}/"

    def handle_error(self, request: object, client_address: object) -> None:
        """A browser that leaves a page drops its connections, which is no fault."""


class Handler(SimpleHTTPRequestHandler):
    server: Server
    timeout = 30

    def __init__(self, request: Any, client_address: Any, server: Server) -> None:
        super().__init__(request, client_address, server, directory=str(server.site))

    def send_head(self) -> BinaryIO | None:
        # Another site's name can be pointed at this address; its pages must get nothing.
        if self.headers.get("Host", "").rsplit(":", 1)[0] not in (LOOPBACK, "localhost"):
            self.send_error(HTTPStatus.FORBIDDEN, "This manual answers only to localhost")
            return None
        return super().send_head()

    def list_directory(self, path: object) -> None:
        self.send_error(HTTPStatus.NOT_FOUND)

    def log_message(self, format: str, *args: object) -> None:
        """Requests are not logged."""
