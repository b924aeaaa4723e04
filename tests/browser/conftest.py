"""One build of the whole manual, and Chromium pages that fail a test on a script error or an outside request.

ILREF_TEST_SITE names a site that is already built, to use in its place. ILREF_CHROMIUM names the browser.
"""

import contextlib
import fcntl
import functools
import http.server
import json
import os
import secrets
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from ilref.manual.server import Server

expect.set_options(timeout=60_000)  # Pyodide is slow to start on a busy machine.
FLAGS = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
LAB_OPTIONS = [
    *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--LabApp.extension_manager=readonly"),
    *("--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"),
]


def unavailable(hint):
    """CI must run every test. Anyone else gets a skip that says what is missing."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(hint)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The folder of the built manual."""
    if "ILREF_TEST_SITE" in os.environ:
        return Path(os.environ["ILREF_TEST_SITE"]).resolve()
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with (shared / "site.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (shared / "site").exists():
            run = subprocess.run(
                [sys.executable, "-m", "ilref", "book", shared / "site"], capture_output=True, text=True
            )
            assert run.returncode == 0, run.stderr
    return shared / "site"


@pytest.fixture(scope="session")
def site_index(site):
    """The search index that the pages load."""
    script = (site / "_static" / "search-index.js").read_text()
    return json.loads(json.loads(script[script.index("(") + 1 : script.rindex(")")]))


@pytest.fixture(scope="session")
def static_url(site, tmp_path_factory):
    """The manual's address, ending in a slash, on a plain file server and below its root."""
    root = tmp_path_factory.mktemp("host")
    (root / "manual").symlink_to(site)

    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=root)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/manual/"
        server.shutdown()


@pytest.fixture
def static(site, static_url):
    """The same address, for a test that runs kernels there."""
    if not (site / "_static" / "pyodide").is_dir():
        unavailable("the site was built without Pyodide: `ilref book DIR --only index` says how to add it")
    return static_url


@pytest.fixture(scope="session")
def served(site):
    """The manual's address on ilref's own server."""
    with Server(0) as server:
        server.site = site
        threading.Thread(target=server.serve_forever).start()
        yield server.url
        server.shutdown()


@pytest.fixture(params=["served", "static"])
def url(request):
    return request.getfixturevalue(request.param)


@contextlib.contextmanager
def running_lab(tmp_path):
    """Starts `ilref lab` on `tmp_path`, and gives the address of a notebook there from its name."""
    token = secrets.token_hex()
    runtime = tmp_path / f"runtime-{token[:4]}"
    folders = {"JUPYTER_RUNTIME_DIR": runtime, "JUPYTER_CONFIG_DIR": tmp_path / "config", "IPYTHONDIR": tmp_path / "ip"}
    environment = os.environ | {name: str(path) for name, path in folders.items()} | {"JUPYTER_TOKEN": token}
    with subprocess.Popen([sys.executable, "-m", "ilref", "lab", tmp_path, "--", *LAB_OPTIONS], env=environment) as lab:
        try:
            for _ in range(900):
                if list(runtime.glob("jpserver-*-open.html")) or lab.poll() is not None:
                    break
                time.sleep(0.1)
            port = json.loads(next(runtime.glob("jpserver-*.json")).read_text())["port"]
            yield lambda name: f"http://127.0.0.1:{port}/doc/tree/{name}.ipynb?token={token}"
        finally:
            lab.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                lab.wait(30)
            lab.kill()  # It never ends if it was stopped while a kernel restarted.


@pytest.fixture
def start_lab(tmp_path):
    return functools.partial(running_lab, tmp_path)


@pytest.fixture
def lab_url(start_lab):
    with start_lab() as address:
        yield address


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        path = os.environ.get("ILREF_CHROMIUM") or shutil.which("chromium") or playwright.chromium.executable_path
        if not os.path.exists(path):
            unavailable("there is no Chromium: install it, or run `playwright install chromium`")
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def page(browser):
    faults = []

    def is_outside(url):
        return urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname != "127.0.0.1"

    def refuse(route):
        faults.append(f"outside request: {route.request.url}")
        route.abort()

    with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
        context.route(is_outside, refuse)
        context.on("weberror", lambda event: faults.append(f"script error: {event.error}"))
        context.on("response", lambda response: response.status == 404 and faults.append(f"missing: {response.url}"))
        yield context.new_page()
    assert not faults
