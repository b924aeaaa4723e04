"""The tutorials' widgets, in the built manual and in the JupyterLab that `ilref lab` starts."""

import pytest
from playwright.sync_api import expect

from ilref.spec.prose import DATA

SAMPLERS, CORNERS = "04-textures-and-samplers", "05-three-corners"


def visit(page, root, name):
    """Waits for every widget, since each one that appears moves those below it."""
    page.goto(f"{root}notebooks/{name}.html")
    kernels = (DATA / "notebooks" / f"{name}.ipynb").read_text().count('"%%il')
    expect(page.locator(".workbench .cm-content")).to_have_count(kernels)
    expect(page.locator(".verdict")).to_contain_text("Not yet")
    expect(page.locator(".explorer .drawing > *").first).to_be_visible()


def drag(page, name, right, down):
    """Moves a handle by a number of elements."""
    handle = page.locator(f"[data-handle={name}]")
    handle.hover()
    box = handle.locator("circle").bounding_box()
    pixels = handle.evaluate("({ownerSVGElement: svg}) => svg.dataset.scale * svg.getScreenCTM().a")
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + right * pixels, box["y"] + box["height"] / 2 + down * pixels, steps=5)
    page.mouse.up()


def drive_sampler(page):
    figure = page.locator("[data-figure=sampler]")
    expect(figure.locator(".reading")).to_contain_text("(1.875, 1.125)")
    drag(page, "point", 1.125, 0.875)
    expect(figure.locator(".reading")).to_contain_text("(3, 2)")
    expect(figure.locator(".weight")).to_have_text(["25%"] * 4)
    expect(figure.locator("output")).to_have_text("95")

    drag(page, "point", 2.5, -1.5)
    expect(figure.locator("output")).to_have_text("40")
    figure.get_by_label("wrap").select_option("repeat")
    expect(figure.locator("output")).to_have_text("20")
    figure.locator("[data-handle]").press("ArrowRight")
    expect(figure.locator("output")).to_have_text("21.25")
    figure.get_by_label("filter").select_option("nearest")
    expect(figure.locator(".weight")).to_have_text(["100%"])


def solve_samplers(page):
    expect(page.locator(".verdict")).to_contain_text("Not yet")
    for typed, said in (("mull", "unknown-mnemonic"), ("mul", "That's right")):
        line = page.locator(".workbench").last.locator(".cm-line", has_text="r0.xy, vWinCoord0")
        line.click()
        page.keyboard.press("End")
        page.keyboard.press("Shift+Home")
        page.keyboard.insert_text(f"{typed} r0.xy, vWinCoord0.xy, l0.xy")
        expect(page.locator(".verdict")).to_contain_text(said)
        expect(line).to_contain_text(f"{typed} r0")


def choose_wrap(page):
    """Two controls pick among the drawings, of which only one is in the page."""
    explorer = page.locator(".explorer")
    expect(explorer.locator("td")).to_have_text(["10", "20", "30", "40"] * 3)
    explorer.locator("select").select_option("clamp_to_edge")
    expect(explorer.locator("td")).to_have_text(["10"] * 5 + ["20", "30"] + ["40"] * 5)
    explorer.get_by_role("slider").press("End")
    expect(explorer.locator("td")).to_have_text(["10"] * 4 + ["20", "30"] + ["40"] * 6)


def test_the_sampler_and_the_exercise_stay_live_in_the_manual(page, url):
    visit(page, url, SAMPLERS)
    drive_sampler(page)
    solve_samplers(page)


def test_the_three_corners_can_be_dragged(page, served):
    visit(page, served, CORNERS)
    figure = page.locator("[data-figure=corners]")
    given, made = (figure.locator("svg").nth(n).locator("rect") for n in (0, 1))
    figure.get_by_role("button", name="Copy").click()
    expect(figure.locator("output")).to_have_text(["(0.5, 0.5)", "(7.5, 7.5)"])

    drag(page, "ll", 8, -8)
    expect(figure.locator(".reading")).to_contain_text("ul = (0, 0), ll = (8, 0), lr = (8, 8)")
    before, after = (cells.evaluate_all("all => all.map(cell => cell.getAttribute('fill'))") for cells in (given, made))
    assert after != before
    assert after == [before[8 * x + y] for y in range(8) for x in range(8)], "those corners transpose the input"

    drag(page, "lr", 0, -4)
    drag(page, "ul", 2, 0)
    expect(figure.locator("output")).to_have_text(["(2.375, 0.25)", "(7.625, 3.75)"])


@pytest.mark.parametrize(
    ("name", "handle", "right", "down", "reading"),
    [(SAMPLERS, "point", 1.125, 0.875, "(3, 2)"), (CORNERS, "ul", 1, 3, "ul = (3, 4)")],
)
def test_a_finger_drags_a_handle_that_it_only_comes_near(page, served, name, handle, right, down, reading):
    page.set_viewport_size({"width": 390, "height": 800})
    screen = page.context.new_cdp_session(page)
    screen.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    visit(page, served, name)
    node = page.locator(f"[data-handle={handle}]")
    node.evaluate("node => node.scrollIntoView({block: 'center'})")
    x, y, pixels, place = node.evaluate(
        "node => (({a, e, f}) => [e, f, a * node.ownerSVGElement.dataset.scale, scrollY])(node.getScreenCTM())"
    )
    screen.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [{"x": x - 20, "y": y}]})
    for share in (0.2, 0.4, 0.6, 0.8, 1):
        point = {"x": x + share * right * pixels, "y": y + share * down * pixels}
        screen.send("Input.dispatchTouchEvent", {"type": "touchMove", "touchPoints": [point]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(page.locator(".reading")).to_contain_text(reading)
    assert page.evaluate("scrollY") == place


def test_from_disk_the_controls_work_and_a_figure_says_why_it_cannot(page, site):
    visit(page, f"{site.as_uri()}/", SAMPLERS)
    choose_wrap(page)
    drag(page, "point", 1, 1)
    expect(page.locator("[data-figure=sampler] .status")).to_contain_text("ilref serve")
    expect(page.locator(".weight")).to_have_count(4)


@pytest.mark.parametrize("path", sorted(DATA.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_page_shows_every_widget_and_offers_its_notebook(page, static_url, path):
    visit(page, static_url, path.stem)
    address = page.locator("a.download").evaluate("link => link.href")
    assert page.request.get(address).body() == path.read_bytes()


def test_a_tutorial_works_in_jupyterlab(page, lab_url):
    page.set_viewport_size({"width": 1400, "height": 5000})  # JupyterLab draws only the cells in view.
    page.goto(lab_url(SAMPLERS))
    expect(page.get_by_text("Python 3 (ipykernel) | Idle")).to_be_visible()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator('.lm-Menu-item[data-command="runmenu:run-all"]').click()
    expect(page.locator(".verdict")).to_be_visible()
    drive_sampler(page)
    choose_wrap(page)
    solve_samplers(page)
