"""The HTML page and the notebook fragment, in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from reports import EXTREMES, HOSTILE, saying

from ctls.report.example import example_report
from ctls.report.formats import save
from ctls.report.page import to_fragment

REPORT = example_report()
TAGS = "[...document.querySelectorAll('*')].map(node => node.tagName + node.getAttributeNames())"
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("chromium is not on PATH")
    assert chromium, "CI needs chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser, tmp_path):
    """An offline tab. The test fails if it asks for anything but the test's own files, or logs an error."""
    tab = browser.new_page(offline=True, viewport={"width": 1100, "height": 700})
    faults = []
    tab.on("request", lambda request: request.url.startswith(tmp_path.as_uri()) or faults.append(request.url))
    tab.on("console", lambda message: faults.append(message.text))
    yield tab
    tab.close()
    assert faults == []


@pytest.fixture
def visit(page, tmp_path):
    def go(report):
        save(report, tmp_path / "page.html", explain=True)
        page.goto((tmp_path / "page.html").as_uri())

    return go


def test_hostile_text_is_only_text(page, visit):
    visit(saying("plain"))
    elements = page.evaluate(TAGS)
    for text in HOSTILE:
        visit(saying(text))
        assert page.evaluate(TAGS) == elements
        if text.isprintable():
            assert (
                page.title() == page.locator("h1").text_content() == page.locator("mark").first.text_content() == text
            )


def test_the_keyboard_reaches_a_lane_an_entry_and_its_link(page, visit):
    visit(REPORT)
    quote, focused = page.locator("blockquote").first, page.locator(":focus")
    expect(quote).to_be_hidden()
    page.keyboard.press("Tab")
    expect(focused).to_have_text("Focus on the lawsuits.")
    for key in ["Enter", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(quote).to_be_visible()
    expect(quote).to_have_text(
        "Trade has collapsed. Café owners sued the port on Monday for €9 million. They allege neglect."
    )
    expect(focused).to_have_css("outline-style", "solid")
    page.keyboard.press("Tab")
    expect(focused).to_have_attribute("href", "https://courier.example/3")


def test_a_mark_stands_over_its_day_and_opens_its_entry(page, visit):
    visit(REPORT)
    mark, entry = page.locator(".ctls-marks a").nth(1), page.locator(".ctls-entry").nth(1)
    bar, box = page.locator(".ctls-coverage span").last.bounding_box(), mark.bounding_box()
    assert bar["x"] <= box["x"] + box["width"] / 2 <= bar["x"] + bar["width"]
    mark.click()
    expect(entry.locator("blockquote")).to_be_visible()
    expect(entry.locator(".ctls-sentence")).to_be_in_viewport()


def test_every_source_is_there_to_open(page, visit):
    visit(EXTREMES["many sources"])
    entry = page.locator(".ctls-entry").first
    entry.locator("summary").first.click()
    expect(entry.locator("blockquote:visible")).to_have_count(3)
    entry.get_by_text("297 more sources").click()
    expect(entry.locator("blockquote:visible")).to_have_count(300)


def test_print_shows_the_first_quotes_and_their_addresses(page, visit):
    visit(EXTREMES["many sources"])
    page.emulate_media(media="print", color_scheme="dark")
    expect(page.locator("blockquote:visible")).to_have_count(6)
    expect(page.locator("body")).to_have_css("color", "rgb(28, 30, 33)")
    printed = page.locator(".ctls-source a").first.evaluate("link => getComputedStyle(link, '::after').content")
    assert "https://post.example/0" in printed
    assert page.pdf().count(b"/Type /Page\n") == 1


@pytest.mark.parametrize("width", [320, 1100])
def test_nothing_scrolls_sideways_and_no_ticks_collide(page, visit, width):
    page.set_viewport_size({"width": width, "height": 700})
    for name, report in (EXTREMES | {"example": REPORT, "one long word": saying(HOSTILE[-1])}).items():
        visit(report)
        page.locator("details").evaluate_all("all => all.forEach(details => details.open = true)")
        assert page.evaluate(OVERFLOW) == 0, name
        ticks = page.locator(".ctls-ticks span:visible").evaluate_all(
            "all => all.map(tick => tick.getBoundingClientRect())"
        )
        edges = [tick[side] for tick in ticks for side in ("left", "right")]
        assert edges == sorted(edges), name


def test_a_fragment_leaves_its_notebook_alone(page):
    notebook = """<div id="host"><h1>a</h1><h2>b</h2><p><a href="#c">c</a><mark>d</mark></p>
        <section><ol><li>e</li></ol></section>
        <details open><summary>f</summary><blockquote>g</blockquote></details></div>"""
    styles = """() => [document.body, ...document.querySelectorAll('#host *')].map(node => {
        const style = getComputedStyle(node);
        const names = [...style].filter(name => !/^height|block-size|origin/.test(name));
        return names.map(name => style.getPropertyValue(name));
    })"""
    page.set_viewport_size({"width": 1100, "height": 5000})
    page.set_content(notebook)
    before = page.evaluate(styles)
    fragments = to_fragment(REPORT) + to_fragment(saying("plain"))
    page.set_content(f'{notebook}<div style="color: rgb(200, 201, 202)">{fragments}</div>')
    assert page.evaluate(styles) == before
    expect(page.locator(".ctls-sentence").first).to_have_css("color", "rgb(200, 201, 202)")
    ids = page.locator("[id]").evaluate_all("all => all.map(node => node.id)")
    assert len(ids) == len(set(ids))
