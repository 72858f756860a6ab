"""The HTML page and the notebook fragment, in headless Chromium."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from datetime import date, timedelta

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_notebook, new_output
from playwright.sync_api import expect, sync_playwright
from reports import EXTREMES, HOSTILE, saying

from ctls import Index
from ctls.report.example import example_report
from ctls.report.explanations import with_causes
from ctls.report.formats import render, save
from ctls.report.page import to_fragment

REPORT = example_report()
TAGS = "[...document.querySelectorAll('*')].map(node => node.tagName + node.getAttributeNames())"
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
LIT_NODES = """[...document.querySelectorAll('.ctls-sentence')]
    .filter(sentence => getComputedStyle(sentence).backgroundColor.endsWith('0.16)'))"""
LIT = LIT_NODES + ".map(sentence => sentence.textContent)"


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


def test_a_mark_stands_over_its_day_and_leads_to_its_entry(page, visit):
    visit(REPORT)
    mark, entry = page.locator(".ctls-marks a").nth(1), page.locator(".ctls-entry").nth(1)
    bar, box = page.locator(".ctls-coverage span").last.bounding_box(), mark.bounding_box()
    assert bar["x"] <= box["x"] + box["width"] / 2 <= bar["x"] + bar["width"]
    mark.click()
    expect(entry.locator(".ctls-sentence")).to_be_in_viewport()
    assert page.evaluate(LIT) == [REPORT.results[0].entries[1].sentences[0]]


def crowded(entries):
    """A report whose entries come in bursts over six years, with sentences that fill a phone's screen."""
    rng, start = random.Random(entries), date(2001, 1, 1)
    bursts = [0, 2190, *rng.sample(range(2190), 6)]
    days = sorted(start + timedelta(rng.choice(bursts) + int(rng.expovariate(1 / 40))) for _ in range(entries))
    model = REPORT.results[0].entries[0]
    made = tuple(
        replace(model, date=day, sentences=(f"Entry {n}." + " It went on." * rng.randrange(60),), support=n % 9 + 1)
        for n, day in enumerate(days)
    )
    return replace(REPORT, results=(replace(REPORT.results[0], entries=made),), coverage=Counter(days))


MARKS = """all => all.map(mark => {
    const box = mark.firstElementChild.getBoundingClientRect();
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    const rim = [[box.left + 1, y], [box.right - 1, y], [x, box.top + 1], [x, box.bottom - 1]];
    return {x, y, title: mark.title, count: +mark.innerText || 1,
            whole: rim.every(point => document.elementFromPoint(...point) == mark)};
})"""
DATE_OF_FIRST_LIT = f"""() => {{
    const day = {LIT_NODES}[0].closest('li').querySelector('time'), box = day.getBoundingClientRect();
    return box.top >= 0 && box.bottom <= innerHeight ? day.dateTime : null;
}}"""


@pytest.mark.parametrize(("entries", "width"), [(150, 1280), (150, 390), (26, 1280), (26, 390), (26, 320), (26, 660)])
def test_every_mark_of_a_crowd_leads_to_its_own_entries(page, visit, entries, width):
    page.set_viewport_size({"width": width, "height": 640})
    visit(report := crowded(entries))
    marks, left = page.locator(".ctls-marks a:visible").evaluate_all(MARKS), list(report.results[0].entries)
    for mark in marks:
        own, left = left[: mark["count"]], left[mark["count"] :]
        page.evaluate("scrollTo(0, 0)")
        page.mouse.click(mark["x"], mark["y"])
        assert page.evaluate(LIT) == [entry.sentences[0] for entry in own]
        assert mark["whole"] and page.evaluate(DATE_OF_FIRST_LIT) == mark["title"][:10] == str(own[0].date)
    assert left == []


def test_a_long_page_has_years_to_jump_to(page, visit):
    visit(report := crowded(150))
    years = sorted({str(entry.date.year) for entry in report.results[0].entries})
    expect(page.locator(".ctls-years a")).to_have_text(years)
    page.locator(".ctls-years a").nth(-2).click()
    expect(page.locator(f"li time[datetime^='{years[-2]}']").first).to_be_in_viewport()
    visit(REPORT)
    expect(page.locator(".ctls-years")).to_have_count(0)


def test_the_control_says_what_it_does(page, visit):
    visit(REPORT)
    control = page.locator("summary").first
    assert control.inner_text().startswith("Show the quotes Day")
    control.click()
    assert control.inner_text().startswith("Hide the quotes Day")


def test_only_an_explained_page_has_working_notes():
    lawsuits, tolls = REPORT.results
    source = replace(lawsuits.entries[1].sources[0], id="4071", title=None, maybe_late=True)
    entries = (replace(lawsuits.entries[1], sources=(source,)),)
    report = with_causes(replace(REPORT, results=(replace(lawsuits, entries=entries, notes=("Read as.",)), tolls)))
    working = ["--timezone", "4071", "Read as", "did not fit", "undated", "Try", "Left out", "Ranked"]
    public, explained = (BeautifulSoup(render(report, "html", each), "html.parser").text for each in (False, True))
    assert [words for words in working if words in public or words not in explained] == []
    assert "No event was found" in public and "row" not in public


@pytest.mark.parametrize("format", ["text", "markdown", "html", "json"])
@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"topic": "Volcano"}, "The topic is in none of the 1 article. Try"),
        (
            {"since": "2030"},
            "No event falls on the days asked for. The articles run from 2021-03-05 to 2021-03-05. Try",
        ),
        ({"constraint": "Focus on the lawsuits in 1990."}, "No event falls on the days asked for."),
    ],
)
def test_an_empty_timeline_says_why(asked, cause, format):
    index = Index([{"date": "2021-03-05", "text": "Inspectors closed the Harbour bridge yesterday."}])
    assert cause in index.timeline(**asked, reflection=False).render(format)


KERNEL = {"name": "python3", "display_name": "Python 3"}
LAB_OPTIONS = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--port=0",
    "--LabApp.news_url=None",
    "--LabApp.extension_manager=readonly",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]


def announced(folder, server):
    """What a Jupyter server that is starting writes of itself."""
    while not (folder / f"jpserver-{server.pid}-open.html").exists():
        assert server.poll() is None
        time.sleep(0.1)
    return json.loads((folder / f"jpserver-{server.pid}.json").read_text())


def test_a_mark_works_in_jupyterlab(browser, tmp_path):
    shown = new_output("display_data", {"text/html": to_fragment(report := crowded(40))})
    notebook = new_notebook(cells=[new_code_cell("timeline", outputs=[shown])], metadata={"kernelspec": KERNEL})
    nbformat.write(notebook, tmp_path / "tour.ipynb")
    homes = {name: str(tmp_path / "home") for name in ("JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR")}
    run = {"cwd": tmp_path, "env": os.environ | homes}
    subprocess.run([sys.executable, "-m", "jupyter", "trust", "tour.ipynb"], check=True, **run)
    with subprocess.Popen([sys.executable, "-m", "jupyterlab", *LAB_OPTIONS], **run) as lab, browser.new_page() as tab:
        try:
            tab.goto("{url}lab/tree/tour.ipynb?token={token}".format(**announced(tmp_path / "home", lab)))
            tab.locator(".ctls-marks a:visible").last.click()
            last = report.results[0].entries[-1]
            expect(tab.locator(".ctls-entries > li > time").last).to_be_in_viewport()
            assert tab.evaluate(LIT)[-1] == last.sentences[0]
        finally:
            lab.terminate()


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
