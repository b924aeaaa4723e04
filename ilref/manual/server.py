"""Serves a built manual to this computer alone, and runs its workbenches' kernels."""

import io
import json
import socket
import threading
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import BinaryIO

from ilref.errors import error
from ilref.workbench.limits import REQUEST_BYTES, SECONDS, refusal
from ilref.workbench.worker import Worker

LOOPBACK = "127.0.0.1"
NOT_FOUND = "not-found.html"
HTML = "text/html; charset=utf-8"
# The second makes a long kernel's listing while the first runs it, and starts only when it is asked to.
WORKER_PATHS = ("/workbench", "/workbench/second")


class Server(ThreadingHTTPServer):
    """Takes its port at once, so that a busy one is reported before a long build. Set `site` before serving."""

    site: Path
    request_queue_size = 64

    def __init__(self, port: int, seconds: float = SECONDS) -> None:
        self._seconds, self._workers, self._lock = seconds, dict[str, Worker](), threading.Lock()
        try:
            super().__init__((LOOPBACK, port), Handler)
        except OSError as fault:
            message = f"cannot listen on port {port}: {fault.strerror}"
            raise error("port-in-use", message, suggestion="choose another with --port") from None
        self.worker_at(WORKER_PATHS[0])

    def worker_at(self, path: str) -> Worker:
        with self._lock:
            if path not in self._workers:
                self._workers[path] = Worker(self._seconds)
            return self._workers[path]

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.server_port}/"

    def server_close(self) -> None:
        super().server_close()
        with self._lock:
            for worker in self._workers.values():
                worker.close()

    def handle_error(self, request: object, client_address: object) -> None:
        """A browser that leaves a page drops its connections, which is no fault."""


class Handler(SimpleHTTPRequestHandler):
    server: Server
    timeout = 30
    disable_nagle_algorithm = True

    def __init__(self, request: socket.socket, client_address: tuple[str, int], server: Server) -> None:
        super().__init__(request, client_address, server, directory=str(server.site))

    def send_head(self) -> BinaryIO | None:
        if not self._is_local():
            self.send_error(HTTPStatus.FORBIDDEN, "This manual answers only to localhost")
        elif self.path == "/_static/engine.json":
            return self._head(HTTPStatus.OK, json.dumps({"kind": "server"}).encode())
        elif not self._is_inside_site():
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            return super().send_head()
        return None

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        page = self.server.site / NOT_FOUND
        if code != HTTPStatus.NOT_FOUND or not page.is_file():
            super().send_error(code, message, explain)
            return
        # The page is shown at any depth, and its links lead from the top.
        body = self._head(HTTPStatus.NOT_FOUND, page.read_bytes().replace(b"<head>", b'<head><base href="/">', 1), HTML)
        if self.command != "HEAD":
            self.copyfile(body, self.wfile)

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not self._is_local():
            self._refuse(HTTPStatus.FORBIDDEN, "only this manual's own pages may run kernels here")
        elif self.path not in WORKER_PATHS:
            self._refuse(HTTPStatus.NOT_FOUND, "requests go to /workbench")
        # Another site's page cannot send this type without first asking, and nothing here says yes.
        elif self.headers.get_content_type() != "application/json":
            self._refuse(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "a request must be application/json")
        elif not (length.isascii() and length.isdigit()):
            self._refuse(HTTPStatus.LENGTH_REQUIRED, "a request must give its length")
        elif len(length) > len(str(REQUEST_BYTES)) or int(length) > REQUEST_BYTES:
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"a request may have up to {REQUEST_BYTES:,} bytes")
        else:
            reply = self.server.worker_at(self.path).respond(self.rfile.read(int(length)))
            self.copyfile(self._head(HTTPStatus.OK, reply), self.wfile)

    def _is_local(self) -> bool:
        """Another site's name can be pointed at this address, and its pages can send requests here."""
        host = self.headers.get("Host", "")
        is_own_origin = self.headers.get("Origin", f"http://{host}") == f"http://{host}"
        return host.rsplit(":", 1)[0] in (LOOPBACK, "localhost") and is_own_origin

    def _is_inside_site(self) -> bool:
        try:
            return Path(self.translate_path(self.path)).resolve().is_relative_to(self.server.site.resolve())
        except (OSError, ValueError):
            return False

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self.copyfile(self._head(status, refusal(error("bad-request", message)).encode()), self.wfile)

    def _head(self, status: HTTPStatus, body: bytes, content_type: str = "application/json") -> BinaryIO:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return io.BytesIO(body)

    def end_headers(self) -> None:
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-cache")
        super().end_headers()

    def list_directory(self, path: object) -> None:
        self.send_error(HTTPStatus.NOT_FOUND)

    def log_message(self, format: str, *args: object) -> None:
        """Requests are not logged."""
