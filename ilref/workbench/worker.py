"""Answers requests in a process of its own, which is killed and replaced if it runs away."""

import contextlib
import faulthandler
import os
import subprocess
import sys
import threading

from ilref.errors import error
from ilref.workbench.collecting import collect_if_due, collect_seldom
from ilref.workbench.limits import MEMORY_BYTES, SECONDS, refusal

START_SECONDS = 120


class Worker:
    """Starts its process at once, so that the first request finds it warm. A message is one line."""

    def __init__(self, seconds: float = SECONDS) -> None:
        self._seconds, self._lock = seconds, threading.Lock()
        self._is_ready = False
        self._start()

    def respond(self, request: bytes) -> bytes:
        with self._lock:
            if self._process.poll() is not None:
                self._replace()
            # Starting up does not count against a request's time.
            self._is_ready = self._is_ready or bool(self._exchange(b"", START_SECONDS))
            reply = self._exchange(request.replace(b"\n", b" ") + b"\n", self._seconds)
            if reply.endswith(b"\n"):
                return reply
            self._replace()
        message = f"the kernel was stopped: it took more than {self._seconds:g} s, or too much memory"
        return refusal(error("stopped", message, suggestion="make the launch smaller, or use `ilref run`")).encode()

    def close(self) -> None:
        self._process.kill()
        with contextlib.suppress(OSError, ValueError):
            self._process.communicate()

    def _start(self) -> None:
        # Idle BLAS threads would use up the memory limit on a machine with many cores.
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, "-P", "-m", __name__]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        self._is_ready = False

    def _replace(self) -> None:
        self.close()
        self._start()

    def _exchange(self, message: bytes, seconds: float) -> bytes:
        assert self._process.stdin is not None and self._process.stdout is not None
        timer = threading.Timer(seconds, self._process.kill)
        timer.start()
        try:
            self._process.stdin.write(message)
            self._process.stdin.flush()
            return self._process.stdout.readline()
        except (OSError, ValueError):
            return b""
        finally:
            timer.cancel()


def _serve() -> None:
    if sys.platform == "linux":
        import resource

        ceiling = resource.getrlimit(resource.RLIMIT_DATA)[1]
        if ceiling == resource.RLIM_INFINITY or ceiling > MEMORY_BYTES:
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    from ilref.workbench.bench import Bench

    bench = Bench()
    bench.warm_up()
    collect_seldom()
    print("ready", flush=True)
    for line in sys.stdin.buffer:
        # If the server is killed meanwhile, nobody else would end a runaway.
        faulthandler.dump_traceback_later(2 * SECONDS, exit=True)
        print(bench.respond(line.decode("utf-8", "replace")), flush=True)
        faulthandler.cancel_dump_traceback_later()
        collect_if_due()


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
        _serve()
