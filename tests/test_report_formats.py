"""The formats, read back by the kinds of program that they are for."""

import csv
import io
import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from datetime import date

import matplotlib
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook
from reports import EXTREMES, HOSTILE, UNSAFE_URLS, saying, spanning

from ctls.api import Timeline
from ctls.base.errors import InputError
from ctls.base.progress import printable
from ctls.events.results import Candidate, Fate, Report, Request
from ctls.reading.ours import is_ours
from ctls.report.axis import MOST_BARS, MOST_TICKS, time_axis
from ctls.report.example import example_report
from ctls.report.explanations import left_out, reasons, why
from ctls.report.exports import COLUMNS, to_frame
from ctls.report.formats import FORMATS, TEXT_FORMATS, render, save
from ctls.report.latex import to_latex
from ctls.report.plots import plot
from ctls.report.privacy import WORKING_FORMATS
from ctls.report.style import save_figure
from ctls.report.text import escape_markdown
from ctls.report.wording import safe_line

REPORT = example_report()
LAWSUITS = REPORT.results[0]
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def parse(markup):
    return BeautifulSoup(markup, "html.parser")


def with_lawsuits(**changes):
    return replace(REPORT, results=(replace(LAWSUITS, **changes),))


def test_importing_the_formats_loads_nothing_heavy():
    script = "import sys, ctls.report.formats; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"jinja2", "matplotlib", "numpy", "pandas", "seaborn"} & set(loaded)


def test_json_has_the_documented_shape():
    loaded = json.loads(render(REPORT, "json"))
    timeline = loaded["timelines"][0]
    assert list(loaded) == ["topic", "timelines", "articles", "usage"]
    assert list(loaded["usage"]) == ["model_calls", "cached_calls", "prompt_tokens", "completion_tokens"]
    assert list(timeline) == ["constraint", "entries", "more", "notes"]
    assert list(timeline["entries"][0]) == ["date", "date_from", "sentences", "written", "edited", "support", "sources"]
    assert list(timeline["entries"][0]["sources"][0]) == [
        "id",
        "published",
        "title",
        "outlet",
        "url",
        "quote",
        "origin",
    ]


def test_json_explains_with_every_candidate_in_strict_numbers():
    candidate = Candidate(date(2021, 3, 4), "Shut.", {"a": np.float32(0.5), "b": -np.inf}, "shortlist")
    report = with_lawsuits(candidates=(candidate,) * 50)
    found = json.loads(render(report, "json", explain=True))["timelines"][0]["candidates"]
    assert (
        found == [{"date": "2021-03-04", "text": "Shut.", "scores": {"a": 0.5, "b": None}, "dropped": "shortlist"}] * 50
    )


def test_json_lines_join_the_events_of_one_day():
    (line,) = render(EXTREMES["one day"], "jsonl").splitlines()
    assert [(day, len(sentences)) for day, sentences in json.loads(line)] == [("2021-03-04 00:00:00", 3)]


@pytest.mark.parametrize("format", ["text", "markdown", "html", "timelinejs"])
def test_a_reader_is_told_what_is_assumed_written_or_missing(format):
    entries = tuple(replace(entry, written=True) for entry in LAWSUITS.entries)
    lawsuits = replace(LAWSUITS, entries=entries, notes=("Some text is not English.",))
    tolls = replace(REPORT.results[1], request=Request(constraint="Tolls", since=date(2021, 1, 2)))
    shown = render(replace(REPORT, results=(lawsuits, tolls)), format, explain=format == "html")
    said = ["Day from", "Day assumed", "written by a model", "1 more event", "not English", "No event", "1 undated"]
    assert [words for words in [*said, "since 2021-01-02"] if words not in shown] == []


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_explanations_reach_every_candidate_and_show_no_scores(format):
    crowd = tuple(Candidate(date(2021, 5, 1), f"Crowd {n}.", {"relevance": 0.1}, "shortlist") for n in range(3000))
    report = with_lawsuits(candidates=crowd + LAWSUITS.candidates)
    explained = render(report, format, explain=True)
    assert explained.count("Crowd") == 3000 and "relevance" not in explained
    assert "Ranked 1 of the 2" in explained and "Inspectors closed" in explained
    assert not any(words in render(report, format) for words in ["Crowd", "Ranked"])


def test_every_fate_has_words_of_its_own():
    said = {why(Candidate(date(2021, 3, 4), "Shut.", dropped=fate), LAWSUITS) for fate in Fate}
    assert len(said) == len(Fate) and not any("Dropped at" in reason for reason in said)


def test_an_entry_is_never_given_another_events_reason():
    rewritten = replace(LAWSUITS.entries[0], sentences=("A model's words.",), written=True)
    assert reasons(replace(LAWSUITS, entries=(rewritten,))) == reasons(LAWSUITS)[:1]
    rival = Candidate(rewritten.date, "Another event that day.")
    assert reasons(replace(LAWSUITS, entries=(rewritten,), candidates=(rival, *LAWSUITS.candidates))) == [None]
    unrecorded = replace(LAWSUITS, candidates=())
    assert reasons(unrecorded) == [None, None] and left_out(unrecorded) == []


def test_a_format_without_explanations_says_so(capsys):
    assert render(REPORT, "csv", explain=True) == render(REPORT, "csv")
    assert "no place for explanations" in capsys.readouterr().err


@pytest.mark.parametrize("format", ["csv", "jsonl", "html"])
def test_notes_that_a_format_cannot_hold_go_to_standard_error(capsys, format):
    assert "cut off" not in render(with_lawsuits(notes=("The answer was cut off.",)), format)
    assert "[Focus on the lawsuits.] Note: The answer was cut off." in capsys.readouterr().err


def test_a_models_own_day_is_not_called_the_publication_date():
    shown = render(with_lawsuits(entries=(replace(LAWSUITS.entries[0], date_from=None, written=True),)))
    assert "Day named by no source" in shown and "publication" not in shown


@pytest.mark.parametrize("format", TEXT_FORMATS)
@pytest.mark.parametrize("name", EXTREMES)
def test_every_entry_of_an_extreme_report_is_shown(name, format):
    shown = render(EXTREMES[name], format)
    assert all(entry.sentences[0] in shown for result in EXTREMES[name].results for entry in result.entries)
    assert shown.endswith("\n") or not EXTREMES[name].results


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_hundreds_of_sources_are_counted_not_listed(format):
    shown = render(EXTREMES["many sources"], format)
    assert "and 297 more sources" in shown and len(shown.splitlines()) < 40


@pytest.mark.parametrize("width", [1, 20, 60])
def test_wrapping_keeps_every_word_and_link_whole(width):
    wrapped, plain = (render(REPORT, explain=True, width=columns).replace("=", "") for columns in (width, None))
    assert wrapped.split() == plain.split()


@pytest.mark.parametrize("text", HOSTILE, ids=range(len(HOSTILE)))
class TestHostileText:
    def test_no_format_can_steer_a_terminal(self, text):
        for format in TEXT_FORMATS:
            shown = render(saying(text), format, explain=True)
            assert printable(shown) == shown, format

    def test_text_cannot_forge_a_line(self, text):
        hostile, plain = (render(saying(words), explain=True).splitlines() for words in (text, "plain"))
        assert len(hostile) == len(plain)

    def test_json_loses_nothing(self, text):
        assert json.loads(render(saying(text), "json"))["timelines"][0]["entries"][0]["sentences"] == [text]
        assert [json.loads(line)[0][1] for line in render(saying(text), "jsonl").splitlines()] == [[text]]

    def test_markdown_gains_no_element(self, text):
        hostile, plain = (parse(MARKDOWN.render(render(saying(words), "markdown", True))) for words in (text, "plain"))
        assert [tag.name for tag in hostile.find_all()] == [tag.name for tag in plain.find_all()]
        assert hostile.h1.text == hostile.a.text == safe_line(text)

    def test_timelinejs_gains_no_element(self, text):
        loaded = json.loads(render(saying(text), "timelinejs"))
        (slide,) = loaded["events"]
        markup = "".join([*loaded["title"]["text"].values(), *slide["text"].values(), slide["group"]])
        assert {tag.name for tag in parse(markup).find_all()} == {"p", "a"}
        assert parse(slide["text"]["text"]).p.text == safe_line(text)

    def test_no_spreadsheet_cell_is_a_formula(self, text):
        table = render(saying(text, url=text), "csv")
        for delimiter in ",;":
            rows = list(csv.reader(io.StringIO(table), delimiter=delimiter))
            assert len(rows) == 2 and not any(cell.lstrip().startswith(tuple("=+-@")) for cell in rows[1])


@seeded
@given(st.text(alphabet="\\`*_[]()<>!#&;:/|~-+=.1a \n\"'", min_size=1))
def test_escaped_markdown_displays_as_written(text):
    shown = parse(MARKDOWN.render(escape_markdown(text)))
    assert shown.text.strip() == safe_line(text) and {tag.name for tag in shown.find_all()} <= {"p"}


@pytest.mark.parametrize("url", UNSAFE_URLS, ids=range(len(UNSAFE_URLS)))
def test_only_web_addresses_are_linked(url):
    for format in ["text", "markdown", "html", "timelinejs"]:
        shown = render(saying("plain", url), format)
        assert not any(part in shown for part in ["alert", "text/html", "notes.txt", "news.example"]), format


SECRET_LINKS = {
    "https://bob:SECRET@n.example/a": "https://n.example/a",
    "https://SECRET@n.example:8080/a": "https://n.example:8080/a",
    "https://bob:SECRET/x#y@z@n.example/a": "https://n.example/a",
    "ftp://bob:SECRET@n.example": "ftp://n.example",
    "bob:SECRET@n.example/a": "n.example/a",
    "https://n.example/a?apiKey=SECRET": "https://n.example/a",
    "https://n.example/a?api%5Fkey=SECRET&access_token=SECRET&id=7&sig=SECRET": "https://n.example/a?id=7",
    "https://n.example/a?p=1&amp;Password=SECRET#top": "https://n.example/a?p=1#top",
    "https://n.example/a;jsessionid=SECRET?p=1": "https://n.example/a?p=1",
    "https://n.example/a#id_token=SECRET": "https://n.example/a",
    "https://n.example/a?X-Amz-Credential=SECRET%2F1&unlocked_article_code=SECRET": "https://n.example/a",
    "https://n.example/a?z=SECRET0123456789ab": "https://n.example/a",
    "https://old.example/2021/https://bob:SECRET@n.example/a": "https://old.example/2021/https://n.example/a",
    "https://go.example/?u=https%3A%2F%2Fbob%3ASECRET%40n.example": "https://go.example/?u=https%3A%2F%2Fn.example",
}
PLAIN_LINKS = [
    "https://n.example/story.asp?storycode=4012&sid=77&author=Ann+Lee&keyword=bridge",
    "https://n.example:8080/@ann/a?id=9f86d081884c7d659a2f&page=2#part-2",
    "https://n.example/?title=Harbour_bridge&oldid=1012345678&d=20210305093000123456",
    "mailto:ann@n.example",
]


@pytest.mark.parametrize(("link", "clean"), [*SECRET_LINKS.items(), *zip(PLAIN_LINKS, PLAIN_LINKS, strict=True)])
def test_a_link_loses_its_secrets_and_nothing_else(link, clean):
    (entry,) = json.loads(render(saying(f"See ({link}).", link), "json"))["timelines"][0]["entries"]
    assert entry["sources"][0]["url"] == clean
    assert entry["sentences"] == [f"See ({clean})."] or "://" not in link


def every_output(report, folder):
    """What each way out holds, by name. An archive, as office files are, is unpacked."""
    shown = {"notebook": Timeline(report)._repr_html_(), "frame": Timeline(report).to_frame().to_csv()}
    for format in FORMATS:
        save(report, folder / format, format, explain=True)
        if zipfile.is_zipfile(folder / format):
            with zipfile.ZipFile(folder / format) as archive:
                shown[format] = b"".join(map(archive.read, archive.namelist())).decode(errors="replace")
        else:
            shown[format] = (folder / format).read_text(encoding="utf-8")
    return shown


def test_no_output_holds_a_secret_from_any_field(tmp_path):
    link = "https://bob:SECRET@n.example/a?apiKey=SECRET"
    report = replace(saying(link, link), skipped={})
    (result,) = report.results
    report = replace(report, results=(replace(result, candidates=(Candidate(date(2021, 3, 4), link, {}, "limit"),)),))
    shown = every_output(report, tmp_path)
    assert [name for name, text in shown.items() if "SECRET" in text or "n.example/a" not in text] == []


@pytest.mark.parametrize("path", ["clients/acme/jane.txt", "/home/ann/acme/7", "C:\\acme\\7", "file:///acme/7"])
def test_only_working_formats_hold_a_local_path(tmp_path, path):
    entry = LAWSUITS.entries[0]
    source = replace(entry.sources[0], id=path, title=None, outlet=path, url=path, origin="acme/export.csv, row 2")
    shown = every_output(with_lawsuits(entries=(replace(entry, sources=(source,)),)), tmp_path)
    assert {name for name, text in shown.items() if "acme" in text} == set(WORKING_FORMATS)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", ["example", "no articles", "decades", "many sources", "many constraints"])
def test_every_format_is_known_as_ours(tmp_path, name, format):
    save(EXTREMES.get(name, REPORT), tmp_path / "renamed", format, explain=True)
    assert is_ours(tmp_path / "renamed")


def test_an_awkward_address_stays_one_link():
    report = saying("plain", 'https://news.example/é_(1)?a="<b>"&copy;=%20 x')
    slide = json.loads(render(report, "timelinejs"))["events"][0]["text"]["text"]
    for markup in [MARKDOWN.render(render(report, "markdown")), render(report, "html"), slide]:
        links = [link["href"] for link in parse(markup).select("a[href^=http]")]
        assert links == ["https://news.example/%C3%A9_%281%29?a=%22%3Cb%3E%22&copy;=%20%20x"]


def test_a_cell_fits_in_excel():
    _, row = csv.reader(io.StringIO(render(saying("word " * 9000), "csv")))
    assert 30_000 < max(map(len, row)) <= 32_767


def test_a_frame_keeps_its_text_columns_and_types():
    frame, empty = to_frame(saying("=1+1")), to_frame(EXTREMES["no articles"])
    assert list(frame["text"]) == ["=1+1"] and list(frame) == list(empty) == list(COLUMNS)
    assert frame["date"].dtype == empty["date"].dtype and empty.empty
    assert list(to_frame(EXTREMES["the whole calendar"])["date"].dt.year) == [1, 9999]


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("a.txt", "text"),
        ("a.MD", "markdown"),
        ("a.html", "html"),
        ("a.jsonl", "jsonl"),
        ("a.timelinejs.json", "timelinejs"),
    ],
)
def test_the_extension_picks_the_format(tmp_path, name, format):
    save(REPORT, tmp_path / name)
    assert (tmp_path / name).read_text(encoding="utf-8") == render(REPORT, format)
    save(REPORT, tmp_path / name, "json")
    assert (tmp_path / name).read_text(encoding="utf-8") == render(REPORT, "json")


def test_saved_csv_declares_its_encoding(tmp_path):
    save(REPORT, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbftopic,")
    assert list(pd.read_csv(tmp_path / "a.csv")["text"]) == list(to_frame(REPORT)["text"])


def test_an_input_is_never_overwritten_under_any_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    archive = tmp_path / "export.csv"
    archive.write_text("the only copy")
    (tmp_path / "soft.csv").symlink_to(archive)
    (tmp_path / "hard.csv").hardlink_to(archive)
    for name in ["export.csv", f"../{tmp_path.name}/export.csv", "soft.csv", "hard.csv"]:
        with pytest.raises(InputError, match="one of the inputs"):
            save(REPORT, name, inputs=["gone.csv", archive])
    assert archive.read_text() == "the only copy"


@pytest.mark.parametrize(
    ("name", "format", "cause"),
    [
        ("a.pdf", None, "names no format"),
        ("a.txt", "pdf", "format must be one of"),
        ("missing/a.txt", None, "no folder"),
        (".", "text", "not a regular file"),
        ("a" * 300 + ".txt", None, "can't be written"),
    ],
    ids=range(5),
)
def test_a_bad_destination_is_refused_and_leaves_nothing(tmp_path, name, format, cause):
    with pytest.raises(InputError, match=cause):
        save(REPORT, tmp_path / name, format)
    assert not list(tmp_path.iterdir())


@seeded
@given(st.dates(), st.integers(0, 22))
def test_the_axis_holds_any_span(first, magnitude):
    last = date.fromordinal(min(first.toordinal() + 2**magnitude - 1, date.max.toordinal()))
    report = spanning(first, last, entries=7)
    axis = time_axis(report)
    assert 0 < axis.place(first) <= axis.place(last) < 1
    assert len(axis.bars()) <= MOST_BARS and all(0 <= left < right <= 1 for left, right, _ in axis.bars())
    assert sum(count for _, _, count in axis.bars()) == sum(report.coverage.values())
    assert 1 <= len(axis.ticks()) <= MOST_TICKS and all(0 <= place <= 1 for place, _ in axis.ticks())


def test_the_axis_keeps_to_the_days_asked_for():
    assert time_axis(with_lawsuits(request=Request(since=date(2021, 4, 1)))).first == date(2021, 4, 12)
    assert time_axis(Report(None, ())) is None


@pytest.mark.parametrize(
    "report", [*EXTREMES.values(), saying(HOSTILE[5]), saying(HOSTILE[8])], ids=[*EXTREMES, "$", "W"]
)
def test_a_plot_keeps_its_words_inside_the_figure_and_off_the_axis(report):
    before = dict(matplotlib.rcParams.items()) | {"backend": None}
    figure = plot(report)
    figure.draw_without_rendering()
    words = figure.axes[0]
    for text in words.texts:
        box = text.get_window_extent()
        assert box.x1 <= words.bbox.x1 + 1 and box.y0 >= 0 and box.y1 <= figure.bbox.y1
    assert len(words.texts) > len(report.results)
    assert dict(matplotlib.rcParams.items()) | {"backend": None} == before


def test_a_plot_shows_once_in_a_notebook_and_later_figures_still_show():
    cells = [
        "from ctls.report import example, plots; plots.plot(example.example_report())",
        "import matplotlib.pyplot as plt; plt.plot([1, 2]);",
    ]
    notebook = NotebookClient(new_notebook(cells=list(map(new_code_cell, cells)))).execute()
    pictures = [sum("image/png" in output.get("data", {}) for output in cell.outputs) for cell in notebook.cells]
    assert pictures == [1, 1]


def test_a_figure_is_saved_at_its_size_without_type_3_fonts(tmp_path):
    pdf, png = save_figure(plot(REPORT), tmp_path / "new" / "alpha-0.5")
    assert (pdf.name, png.name) == ("alpha-0.5.pdf", "alpha-0.5.png")
    assert b"/MediaBox [ 0 0 453.6 " in pdf.read_bytes()
    assert b"/Type3" not in pdf.read_bytes() and b"CreationDate" not in pdf.read_bytes()


def test_latex_escapes_a_pivoted_table():
    rows = pd.DataFrame(
        {"the_method": ["a&b", "c"] * 2, "the_metric": ["ar_1"] * 2 + ["ar_2"] * 2, "f1": [0.1, 0.2, 0.4, 0.3]}
    )
    table = to_latex(rows.pivot(index="the_method", columns="the_metric"), digits=2, highest=[("f1", "ar_2")])
    assert r"a\&b & 0.10 & \bfseries 0.40 \\" in table and r"\multicolumn{2}{c}{f1}" in table
    assert "_" not in table.replace(r"\_", "")


def test_latex_keeps_row_names_but_not_row_numbers():
    frame = pd.DataFrame({"f1": [0.5, 0.25]})
    assert "\n0.250 \\\\" in to_latex(frame.sort_values("f1"))
    assert "\nours & 0.500 \\\\" in to_latex(frame.set_axis(["ours", "theirs"]))
