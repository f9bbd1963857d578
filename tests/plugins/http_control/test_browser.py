"""The dashboard and the report in real Chromium. Every test fails on a console error."""

import os
import re
import signal

import pytest
from browser import NAMES, chromium, find_chromium
from captures import CAPTURE_ON, SIXTY, frames, opening, reading, record
from playwright.sync_api import expect

MARKUP = '</script><img src=x onerror="console.error(1)">开'
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if find_chromium() is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"the browser tests need one of {', '.join(NAMES)} on PATH")
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.errors = []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(error.stack))
        yield page
        assert page.errors == []


@pytest.fixture
def stored(boot, tmp_path):
    """Two sessions. The first has a 100 ms Jank at 2.1 s and a 150 ms BigJank at 6.25 s."""
    host = boot(CAPTURE_ON, data=tmp_path / "data")
    janky = [*[SIXTY] * 120, 100, *[SIXTY] * 240, 150, *[SIXTY] * 225]
    cpu = [reading(second, systemCpuNormalized=10.0 * second) for second in range(1, 10)]
    first = record(host, [*opening(), *frames(janky), *cpu], name=MARKUP)
    second = record(host, [*opening(), *frames([SIXTY] * 600)], name="smooth")
    host.stop()
    return first["id"], second["id"]


def chart(page, title):
    return page.locator(".chart").filter(has=page.get_by_role("heading", name=re.compile(f"^{title}")))


def expect_ink(page, title):
    """Waits until the chart's canvas has a line on it: the grid, text and bands are grey or faint."""
    page.wait_for_function(
        """canvas => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
            .filter((red, i, all) => i % 4 == 0 && all[i + 3] > 100 && Math.abs(all[i + 2] - red) > 80)
            .length > 20""",
        arg=chart(page, title).first.locator("canvas").element_handle(),
        polling=200,
    )


def figure(scope, name):
    return scope.locator(f"dt:text-is('{name}') + dd").first


def card(page, title):
    return page.locator(".card").filter(has=page.get_by_role("heading", name=title, exact=True))


def drag(page, start, end):
    """Selects between two shares of the frame chart's width."""
    box = chart(page, "Frame time").locator(".u-over").bounding_box()
    page.mouse.move(box["x"] + box["width"] * start, box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * end, box["y"] + 40, steps=3)
    page.mouse.up()


def test_record_mark_stop_and_export(serve, page):
    host = serve()
    page.goto(host.url)
    expect(page.get_by_text("Nothing is recorded yet")).to_be_visible()
    assert page.url == f"{host.origin}/"
    expect(card(page, "Devices")).to_contain_text("usbmuxd")

    page.get_by_label("Name").fill(MARKUP)
    page.get_by_role("button", name="Start recording").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.locator(".page-head .simulated")).to_have_text("Simulated")
    for title in ["Frame time", "Server ticks", "Frame rate", "CPU", "GPU", "Memory", "Network"]:
        expect_ink(page, title)

    page.get_by_label("Mark's label").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(card(page, "Marks")).to_contain_text(MARKUP)
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".page-head")).to_contain_text("stopped")
    total = host.get("/api/sessions/latest").json["summary"]["frames"]
    expect(figure(page.locator(".statistics"), "Frames")).to_have_text(f"{total:,}")
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert download.value.path().read_bytes() == host.get("/api/sessions/latest/export").body
    assert page.locator("img").count() == 0

    page.reload()
    expect_ink(page, "Frame time")


def test_one_cursor_and_one_zoom_by_mouse_and_by_keyboard(serve, stored, page):
    page.goto(f"{serve().url}#/sessions/{stored[0]}")
    statistics = page.locator(".statistics")
    expect(figure(statistics, "Jank")).to_have_text("2")

    drag(page, 0.15, 0.35)
    expect(figure(statistics, "Jank")).to_have_text("1")
    expect(figure(statistics, "Frame time, max")).to_have_text("100 ms")
    expect(figure(statistics, "System CPU, % of all cores")).to_have_text("25%")
    expect(card(page, "Janks").locator("tbody tr")).to_have_count(1)

    chart(page, "CPU").locator(".u-over").hover()
    expect(page.locator(".readout")).to_contain_text(re.compile(r"0:02\.(49|50)"))
    expect(chart(page, "Frame time").locator(".value")).to_have_text("16.7")
    page.mouse.move(0, 0)
    page.get_by_label("Timeline").focus()
    page.keyboard.press("0")
    expect(figure(statistics, "Jank")).to_have_text("2")
    page.keyboard.press("p")
    expect(page.locator(".readout")).to_contain_text("0:06.250 · BigJank of 150 ms")
    expect(chart(page, "Frame time").locator(".value")).to_have_text("150")
    expect(chart(page, "CPU").locator(".value")).to_have_text("60")
    assert len({line.bounding_box()["x"] for line in page.locator(".u-cursor-x").all()}) == 1
    page.keyboard.press("+")
    expect(figure(statistics, "Jank")).to_have_text("1")
    expect(figure(statistics, "BigJank")).to_have_text("1")


def expect_comparison(page):
    expect(page.get_by_role("heading", level=1)).to_have_text("Comparison")
    expect(page.locator(".side .simulated")).to_have_count(2)
    cells = (
        page.get_by_role("row").filter(has=page.get_by_role("cell", name="Jank", exact=True)).locator("td")
    )
    expect(cells).to_have_text(["Jank", "2", "0", "-100%", "better"])
    expect_ink(page, "Frame time")


def test_compare_and_every_view_in_a_narrow_dark_window(serve, stored, page):
    def fits():
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")

    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(serve().url)
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    for name in [MARKUP, "smooth"]:
        page.get_by_label(f"Compare {name}").check()
    fits()
    page.get_by_role("button", name="Compare").click()
    expect_comparison(page)
    fits()
    page.get_by_role("link", name=MARKUP).click()
    expect(card(page, "Pipeline diagnostics")).to_contain_text("pumpYieldCount")
    page.get_by_role("button", name="Light theme").click()
    expect(page.locator("html")).to_have_attribute("data-theme", "light")
    expect_ink(page, "CPU")
    fits()
    page.get_by_role("link", name="Host").click()
    expect(card(page, "Plugins")).to_contain_text("http_control")
    fits()


def test_the_host_view_shows_entities_and_the_line_of_a_stall(serve, world, page):
    world["scripts/base/Account.py"] += (
        "\n    def __init__(self):\n        self.addTimer(0.2, 0, 0)"
        "\n    def onTimer(self, *_):\n        __import__('time').sleep(0.5)"
    )
    page.goto(f"{serve(world).url}#/host")
    expect(card(page, "Stalls")).to_contain_text("base/Account.py:7")
    rows = card(page, "Entities").locator("tbody tr")
    expect(rows).to_have_count(25)
    page.get_by_role("button", name="Next").click()
    expect(rows).to_have_count(1)
    page.get_by_label("Class").fill("Account")
    expect(rows).to_contain_text(["Account"])


def test_signed_out_missing_failed_and_disconnected_states(serve, page):
    host = serve()
    page.goto(host.origin)
    page.get_by_label("Token").fill(os.environ["ENGINE_HOST_TOKEN"])
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing is recorded yet")).to_be_visible()
    assert page.evaluate("localStorage.token") == host.url.partition("token=")[2]

    page.goto(f"{host.origin}/#/sessions/nothing")
    expect(page.get_by_role("alert")).to_contain_text("there is no session 'nothing'")
    failing = host.post("/api/sessions", {"device": "not-plugged-in"}).json["id"]
    page.goto(f"{host.origin}/#/sessions/{failing}")
    expect(page.get_by_role("alert")).to_contain_text("usbmuxd")
    expect(page.get_by_text("This session recorded nothing")).to_be_visible()

    page.get_by_role("link", name="Host").click()
    expect(card(page, "Components")).to_contain_text("baseapp")
    host.process.signal(signal.SIGINT)
    expect(page.get_by_role("alert")).to_contain_text("Disconnected")
    assert host.process.finish() == 0
    again = serve(listen=f"127.0.0.1:{host.port}")
    expect(page.get_by_role("alert")).to_contain_text("Signed out")
    page.goto(again.url)
    expect(page.get_by_role("link", name=failing)).to_be_visible()
    # Chromium itself logs each request that is refused.
    page.errors[:] = [error for error in page.errors if not error.startswith("Failed to load resource")]


def test_a_report_needs_nothing_but_itself(cli, stored, page, tmp_path):
    def open_report(*ids):
        command = cli("report", *ids, "--data", tmp_path / "data", cwd=tmp_path)
        assert command.finish() == 0
        page.goto((tmp_path / command.output.strip()).as_uri())

    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    open_report(stored[0])
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.locator(".page-head .simulated")).to_be_visible()
    expect_ink(page, "Frame time")
    drag(page, 0.5, 0.8)
    expect(card(page, "Janks").locator("tbody tr")).to_contain_text(["BigJank"])

    open_report(*stored)
    expect_comparison(page)
    page.get_by_role("link", name="Session B").click()
    expect(figure(page.locator(".tiles"), "FPS")).to_have_text("60")
    assert len([url for url in fetched if not url.startswith("data:")]) == 2

    page.goto("about:blank")
    page.set_content('<iframe sandbox="allow-scripts" width="1000"></iframe>')
    report = (tmp_path / f"report-{stored[0]}.html").read_text(encoding="utf-8")
    page.locator("iframe").evaluate("(frame, report) => frame.srcdoc = report", report)
    expect(page.frame_locator("iframe").locator(".chart").first).to_be_visible()
