"""Search, editing and the static site in Firefox and WebKit, as Debian builds them.

Playwright drives only its own builds of those, so these tests use each browser's WebDriver.
"""

import contextlib
import shutil
import socket
import subprocess
import time

import pytest
from marionette_driver.marionette import Marionette
from selenium import webdriver
from selenium.webdriver.common.keys import Keys

from tests.browser.conftest import unavailable

PATIENCE_SECONDS = 60
# `all` looks inside the workbenches' shadow roots too.
HELPERS = """
const roots = [document, ...[...document.querySelectorAll("*")].map((node) => node.shadowRoot).filter(Boolean)];
const all = (selector) => roots.flatMap((root) => [...root.querySelectorAll(selector)]);
const text = (selector) => all(selector)[0]?.textContent ?? "";
"""
FIRST_RESULT = "text('.outputs:not(.stale) .output td')"


def installed(*names):
    return next(filter(None, map(shutil.which, names)), None) or unavailable(f"there is no {names[0]}: see .ci/run")


class Tab:
    def __init__(self, visit, execute):
        self.visit, self._execute = visit, execute

    def value(self, expression):
        return self._execute(f"{HELPERS} return {expression};")

    def wait(self, expression):
        """Gives its value, once that is true."""
        for _ in range(10 * PATIENCE_SECONDS):
            if found := self.value(expression):
                return found
            time.sleep(0.1)
        return pytest.fail(f"never true: {expression}")

    def find(self, selector, text=""):
        node = f"all({selector!r}).find((node) => node.textContent.includes({text!r}))"
        self.wait(f"Boolean({node})")
        self.value(f"{node}.scrollIntoView({{ block: 'center' }})")
        return self.value(node)

    def retype(self, *lines):
        """Replaces all that is in the editor. The space ends a word, so that Enter takes no completion."""
        editor = self.find(".cm-content")
        editor.click()
        # The drivers disagree on where the cursor starts and on how a modifier is let go, so none is used.
        old = self.value("all('.cm-line').map((line) => line.textContent)")
        erase = Keys.DOWN * len(old) + Keys.END + Keys.BACKSPACE * len("\n".join(old))
        # Firefox's driver sends a string's keys with no turn of the event loop between them, as no keyboard does.
        for keys in (erase, *f" {Keys.RETURN}".join(lines)):
            editor.send_keys(keys)


@contextlib.contextmanager
def firefox(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    offline = {"network.dns.disabled": True, "network.proxy.type": 0}
    path, files = installed("firefox-esr", "firefox"), {"workspace": str(folder), "gecko_log": f"{folder}/log"}
    driver = Marionette(bin=path, port=port, headless=True, prefs=offline, **files)
    try:
        driver.start_session()
        driver.set_window_rect(width=1400, height=900)
        yield Tab(driver.navigate, lambda script: driver.execute_script(script, sandbox=None))
    finally:
        driver.cleanup()


@contextlib.contextmanager
def webkit(folder):
    path = installed("WebKitWebDriver")
    screen_command = [installed("Xvfb"), "-displayfd", "1", "-screen", "0", "1400x900x24", "-nolisten", "tcp"]
    with subprocess.Popen(screen_command, stdout=subprocess.PIPE, text=True) as screen:
        try:
            environment = {"DISPLAY": f":{screen.stdout.readline().strip()}", "HOME": str(folder)}
            service = webdriver.WebKitGTKService(path, env=environment)
            with webdriver.WebKitGTK(service=service) as driver:
                driver.set_window_size(1400, 900)
                yield Tab(driver.get, driver.execute_script)
        finally:
            screen.terminate()


@pytest.fixture(scope="module", params=[firefox, webkit])
def tab(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("browser")) as tab:
        yield tab


@pytest.mark.parametrize("is_from_disk", [False, True])
def test_search_finds_an_entry_and_keeps_the_page_still(tab, site, static_url, is_from_disk):
    tab.visit((f"{site.as_uri()}/" if is_from_disk else static_url) + "guide/glossary.html")
    box = tab.find("#siteSearch input")
    box.click()
    tab.value("scrollTo(0, 1500)")
    box.send_keys("whielloop")
    tab.wait("text('#siteResults [aria-selected=true] .name') === 'whileloop'")
    assert tab.value("scrollY") == 1500
    box.send_keys(Keys.ENTER)
    tab.wait("text('h1') === 'whileloop'")


def test_the_index_is_filtered(tab, static_url):
    tab.visit(f"{static_url}reference/instructions.html?chip=RV770&family=bit")
    shown = tab.value("all('.index-row:not([hidden]) summary code').map((name) => name.textContent)")
    assert "iand" in shown
    assert "ubit_extract" not in shown


def test_an_example_is_edited_and_run(tab, url):
    tab.visit(f"{url}reference/instruction/mul.html")
    tab.find("button.edit").click()
    tab.wait(f"{FIRST_RESULT} === '6'")  # 1.5 × 4.
    tab.retype("il_ps_2_0", "dcl_cb cb0[2]", "dcl_output o0", "add o0, cb0[0], cb0[1]", "end")
    tab.wait(f"{FIRST_RESULT} === '5.5'")


def test_a_tutorial_s_figure_and_slider_move(tab, served):
    tab.visit(f"{served}notebooks/04-textures-and-samplers.html")
    tab.wait("text('.reading').includes('(1.875, 1.125)') && text('.verdict').includes('Not yet')")
    tab.find("[data-figure=sampler] option", "nearest").click()
    tab.wait("text('.reading output') === '60'")
    tab.find(".lesson:not([data-figure]) option", "clamp_to_edge").click()
    tab.wait("all('.lesson:not([data-figure]) td').filter((cell) => cell.checkVisibility())[1]?.textContent === '10'")
