"""Times the workbench in Chromium: a search, an edit, a debugger step, and a static site's first result.

Usage: python tests/benchmarks/workbench.py SITE [KERNEL...], where SITE is a folder that `ilref book` wrote.
Each KERNEL is a file of IL to time as well.
"""

import re
import shutil
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

from everyday import arithmetic
from playwright.sync_api import sync_playwright

from ilref.manual.server import Server

ROUNDS = 15
KEY_GAP_MS = 100
OWN_INPUTS = "; run: level=il\n"  # A kernel with such a comment does not take over the playground's inputs.
FAULTS = ".finding.error, .beside .stale, .results .stale"
SELECT = """anchor => {
    const content = document.querySelector(".workbench").shadowRoot.querySelector(".source .cm-content");
    content.cmTile.root.view.dispatch({ selection: { anchor, head: anchor + 1 }, scrollIntoView: true });
}"""
SAXPY = """__kernel void saxpy(__global const float *x, __global float *y, float a) {
    int i = get_global_id(0);
    y[i] = a * x[i] + y[i] + 1.;
}"""
# Notes the time from the last key or click to the last change that it made in the page.
WATCH = """frame => {
    const begin = () => (window.began = performance.now());
    for (const type of ["keydown", "click"]) frame.addEventListener(type, begin, true);
    const changes = new MutationObserver(() => ((window.ended = performance.now()), window.check?.()));
    changes.observe(frame, { attributeFilter: ["aria-busy"] });
}"""
# Polling would have the browser draw frames that a reader's does not.
AWAIT = """() => new Promise(resolve => {
    const root = document.querySelector(".workbench").shadowRoot;
    window.check = () => window.ended > began && !root.querySelector("[aria-busy=true]") && resolve(ended - began);
    check();
})"""

# The time from each key of a query to the frame that shows its results.
TYPE = """async query => {
    const input = document.querySelector("#siteSearch input"), times = [];
    input.focus();
    await ilref.loadIndex();
    for (let length = 1; length <= query.length; length++) {
        const start = performance.now();
        input.value = query.slice(0, length);
        input.dispatchEvent(new Event("input"));
        await new Promise(requestAnimationFrame);
        times.push(performance.now() - start);
    }
    return times;
}"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def playground(browser, server):
    with server, browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        threading.Thread(target=server.serve_forever).start()
        try:
            page = context.new_page()
            page.goto(f"http://127.0.0.1:{server.server_port}/tools/playground.html")
            page.locator(".frame").evaluate(WATCH)
            page.wait_for_selector(".output", timeout=120_000)
            yield page
        finally:
            server.shutdown()


def milliseconds(page, action):
    action()
    return page.evaluate(AWAIT)


def report(page, name):
    page.locator(".cm-line", has_text="add r0").click()
    page.keyboard.press("End")
    # Each key makes a text that has not been compiled before.
    edits = [milliseconds(page, partial(page.keyboard.press, key)) for key in ";".ljust(ROUNDS, "x")]
    milliseconds(page, page.get_by_role("button", name="Debug").click)
    moves = [page.get_by_role("button", name=name, exact=True).click for name in ("Step", "Step back")]
    steps = [milliseconds(page, moves[n % 2]) for n in range(ROUNDS)]
    print(f"{name}: key to ISA and result {median(edits):.0f} ms, debugger step {median(steps):.0f} ms (medians)")


def report_c(page, name):
    page.get_by_role("button", name="ISA", exact=True).click()
    page.locator(".source .cm-content").press("Control+a")
    page.keyboard.insert_text(SAXPY)
    page.wait_for_selector(".il .row", timeout=120_000)
    page.locator(".cm-line", has_text="y[i] =").click()
    page.keyboard.press("End")
    page.keyboard.press("ArrowLeft")
    edits = [milliseconds(page, partial(page.keyboard.press, "1")) for _ in range(ROUNDS)]
    print(f"{name}: OpenCL C, key to IL, ISA and result {median(edits):.0f} ms (median)")


def report_long(page, name, paths):
    """Each key changes the first literal. In the generated kernel, every other instruction uses it."""
    sources = {"500 four-lane instructions": arithmetic(492)}
    sources |= {path.name: OWN_INPUTS + path.read_text() for path in paths}
    for title, source in sources.items():
        page.locator(".source .cm-content").press("Control+a")
        page.evaluate("text => navigator.clipboard.writeText(text)", source)
        paste = milliseconds(page, partial(page.keyboard.press, "Control+v"))
        edits = []
        for digit in range(2 * ROUNDS):
            page.evaluate(SELECT, re.search(r"dcl_literal.*,\s*[-\w.]*?(\d)[a-f]*\b(?!\.)", source, re.I).start(1))
            edits.append(milliseconds(page, partial(page.keyboard.press, str(digit % 9 + 1))))
            assert not (faults := page.locator(FAULTS).all_inner_texts()), f"{title}: {faults}"
            page.wait_for_timeout(KEY_GAP_MS)
        first, later = median(edits[:5]), median(edits[ROUNDS:])
        print(f"{name}: {title}, key to ISA and result {later:.0f} ms (median)", end=", ")
        print(f"{first:.0f} ms for the first five, and {paste:.0f} ms to paste it")


def main(site, paths):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        served = Server(0)
        served.site = site
        with playground(browser, served) as page:
            report(page, "served")
            report_c(page, "served")
            report_long(page, "served", paths)
            keys = page.evaluate(TYPE, "how do i find my thread number in a workgruop")
            print(f"search: key to results {median(keys):.0f} ms, at worst {max(keys):.0f} ms")
        with playground(browser, ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=site))) as page:
            started, ended = page.evaluate("[performance.getEntriesByName('numpy-started')[0].startTime, ended]")
            print(f"static: NumPy is up at {started:.0f} ms, and the first result comes {ended - started:.0f} ms later")
            report(page, "static")
            report_c(page, "static")
            report_long(page, "static", paths)


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
