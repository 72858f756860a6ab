"""The sheet, there and back. A scripted method gives the candidates, so that no test depends on a model's taste."""

import copy
import csv
import io
import json
import re
import zipfile
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path

import docx
import openpyxl
import pandas as pd
import pytest
from mock_server import completion, text_of
from reports import HOSTILE, UNSAFE_URLS, saying

import ctls
from ctls.api import Question, Timeline
from ctls.cli import main
from ctls.editing.reading import read_edits
from ctls.events.edits import from_record
from ctls.events.events import Entry, cite
from ctls.events.results import Request
from ctls.methods.outcome import choose
from ctls.models.usage import Usage
from ctls.reading.ours import is_ours
from ctls.report.formats import TEXT_FORMATS
from ctls.report.sheet import NEXT_CANDIDATES
from ctls.report.wording import safe_line

DEMO = Path(__file__).parents[1] / "data/demo/crest/Harbour_bridge/articles.jsonl"
NEWS = {
    "sued": ("2021-04-12", "The city sued the builder of the Harbour bridge on Monday."),
    "shut": ("2021-03-04", "Inspectors closed the Harbour bridge on Thursday."),
    "quit": ("2021-05-06", "The mayor of Łódź resigned on Thursday; - she blamed the café owners."),
    "ferry": ("2021-03-08", "Extra ferries began running on Monday."),
    "toll": ("2021-07-01", "A toll of €2 was approved on Thursday."),
    "open": ("2022-01-03", "The Harbour bridge reopened on Monday."),
    "sued again": ("2021-04-12", "The city filed a lawsuit on Monday against the firm that built the Harbour bridge."),
    "arrest": ("2021-04-12", "Police arrested the chief engineer on Monday."),
}
ARTICLES = {
    name: ctls.Article(
        id=name, published=date.fromisoformat(day), text=f"{text} More follows.", url=f"https://post.example/{day}"
    )
    for name, (day, text) in NEWS.items()
}
DRAFTED = ("sued", "shut", "quit", "ferry", "toll", "open")
OWN = {"keep": "", "date": "2021-06-01", "text": "The port's lawyers met us."}


@pytest.fixture(scope="module")
def index():
    return ctls.Index(list(ARTICLES.values()))


def entry_of(names):
    """The entry that cites these articles, and has the first one's words."""
    sources = tuple(cite(ARTICLES[name], NEWS[name][1]) for name in names.split("+"))
    return Entry(sources[0].published, (sources[0].quote,), sources, len(sources), "on that day")


@pytest.fixture
def make(index):
    def make(edits=None, ranking=DRAFTED, constraints=("Focus on all.",), index=index, **limits):
        def method(store, request):
            return choose(request, [(entry_of(names), {}) for names in ranking], [], [], Usage())

        requests = tuple(Request("Harbour bridge", each, **{"dates": 3} | limits) for each in constraints)
        made = index.answer(Question(requests, method, None if edits is None else read_edits(edits)))
        return made[0] if len(made) == 1 else made

    return make


def edited(sheet, own=(), **changes):
    sheet = sheet.copy()
    for name, cells in changes.items():
        for column, value in cells.items():
            sheet.loc[sheet["quote"] == NEWS[name.replace("_", " ")][1], column] = value
    return pd.concat([sheet, pd.DataFrame(list(own))], ignore_index=True) if own else sheet


def told(timeline):
    """Each entry by its first source, or its words if it has none."""
    return [entry.sources[0].id if entry.sources else entry.sentences[0] for entry in timeline.entries]


@pytest.fixture
def five_ways(make):
    changes = {"sued": {"keep": "no"}, "open": {"keep": "yes", "checked": "AB"}, "toll": {"checked": "7"}}
    changes |= {"shut": {"text": "=The bridge shuts."}, "quit": {"date": "2021-05-07"}}
    sheet = edited(make().to_sheet(), [OWN], **changes)
    return sheet.assign(date=[pd.Timestamp(day).date() for day in sheet["date"]])


def check_five_ways(timeline):
    entries = dict(zip(told(timeline), timeline.entries, strict=True))
    assert not {"sued", "sued again"} & entries.keys()
    assert (entries["shut"].sentences, entries["shut"].edited) == (("=The bridge shuts.",), ("text",))
    assert (entries["quit"].date, entries["quit"].edited) == (date(2021, 5, 7), ("date",))
    assert entries["open"].edited == () and entries[OWN["text"]].date == date(2021, 6, 1)
    for name in ("shut", "quit", "open"):
        assert entries[name].sources[0].quote == NEWS[name][1]


@pytest.mark.parametrize("name", ["draft.csv", "draft.xlsx"])
def test_a_fresh_draft_changes_nothing(make, tmp_path, name):
    make().save(tmp_path / name, "sheet")
    assert make(tmp_path / name).render("json") == make().render("json")
    assert make(tmp_path / name, DRAFTED[::-1]).entries == make(None, DRAFTED[::-1]).entries


def test_the_five_edits(make, five_ways):
    timeline = make(five_ways)
    check_five_ways(timeline)
    assert len(timeline.entries) == 4 and not timeline.result.edit_notes
    for format in ("text", "markdown", "html", "timelinejs"):
        shown = timeline.render(format)
        assert all(mark in shown for mark in ("worded by the editor", "Day set by the editor", "Added by the editor"))
    assert list(timeline.to_frame()["edited"]) == [["text"], ["date"], ["date", "text"], []]
    assert timeline.plot().axes


def test_a_dropped_place_is_filled_and_nothing_is_pushed_out(make):
    sheet = make().to_sheet()
    assert told(make(edited(sheet, sued={"keep": "no"}))) == ["shut", "ferry", "quit"]
    assert told(make(edited(sheet, open={"keep": "yes"}))) == ["shut", "sued", "quit", "open"]
    assert told(make(edited(sheet, sued={"keep": "no"}, open={"keep": "yes"}))) == ["shut", "quit", "open"]


@pytest.mark.parametrize("grown", [("sued again+sued", "arrest"), ("sued again", "arrest"), ("arrest", "sued again")])
def test_decisions_outlive_a_grown_archive(make, five_ways, grown):
    timeline = make(five_ways, (*grown, "toll", "ferry", "quit"))
    check_five_ways(timeline)
    assert "arrest" in told(timeline)
    assert sum("The edit stands" in note for note in timeline.result.edit_notes) == 2  # "shut" and "open"


def test_the_editor_is_told_what_the_public_is_not(make, five_ways, capsys):
    timeline = make(five_ways, ["sued again"])
    assert "Left out as the same event as row 2" in capsys.readouterr().err
    telling = [format for format in TEXT_FORMATS if "of the edits" in timeline.render(format)]
    assert telling == ["json"]


def test_a_kept_entry_holds_its_words_and_gains_sources(make):
    sheet = edited(make().to_sheet(), sued={"keep": "yes"})
    (entry,) = make(sheet, ["sued again+sued"]).entries
    assert entry.sentences == (NEWS["sued"][1],) and [each.id for each in entry.sources] == ["sued", "sued again"]
    assert told(make(sheet, ["sued again", "arrest"])) == ["arrest", "sued"]


def test_of_two_entries_for_one_event_either_can_be_dropped(make):
    ranking = ("sued", "sued again", "shut")
    sheet = edited(make(None, ranking).to_sheet(), sued={"keep": "no"})
    assert told(make(sheet, ranking)) == told(make(sheet[sheet["keep"] == "no"], ranking)) == ["shut", "sued again"]


def test_a_yes_overrules_a_likeness(make):
    sheet = make(edited(make().to_sheet(), sued={"keep": "no"}), ["sued again"]).to_sheet()
    assert "The same event as one that the editor dropped" in list(sheet["why"])
    assert told(make(edited(sheet, sued_again={"keep": "yes"}), ["sued again"])) == ["sued again"]


def test_edits_outlive_their_articles(make, five_ways):
    timeline = make(five_ways, (), index=ctls.Index())
    check_five_ways(timeline)
    assert sum("no longer in the archive" in note for note in timeline.result.edit_notes) == 3


def test_what_is_not_shown_is_reported(make):
    sheet = edited(make().to_sheet(), toll={"text": "A toll."}, open={"keep": "yes"})
    timeline = make(sheet, until=date(2021, 12, 31))
    assert told(timeline) == ["shut", "sued", "quit"]
    assert [note.rpartition(": ")[2] for note in timeline.result.edit_notes] == [
        "it needs a yes in keep.",
        "it is outside the days asked for.",
    ]
    assert "A toll." in [entry.sentences[0] for entry in make(timeline.to_sheet(), dates=5).entries]


@pytest.mark.parametrize("name", ["next.csv", "next.xlsx"])
def test_the_next_sheet_carries_everything_on(make, five_ways, tmp_path, name):
    grown = ("arrest", "sued again", "ferry", "quit")
    first = make(five_ways.assign(unused=""), grown)
    first.save(tmp_path / name, "sheet")
    second = make(tmp_path / name, grown)
    assert second.entries == first.entries
    sheet, again = first.to_sheet(), second.to_sheet()
    assert set(sheet[sheet["new"] == "new"]["text"]) == {NEWS["arrest"][1], NEWS["sued again"][1]}
    assert list(again.columns[:5]) == ["keep", "date", "text", "checked", "unused"] and not again["new"].any()
    assert [str(value) for value in again["checked"] if value] == ["7", "AB"]
    check_five_ways(make(again))


@pytest.mark.parametrize("name", ["next.csv", "next.xlsx"])
def test_a_sheet_is_replaced_only_if_no_work_is_lost(make, five_ways, tmp_path, name):
    path = tmp_path / name
    for sheet in (None, five_ways, five_ways, edited(five_ways, shut={"text": "Shut."}, sued={"keep": ""})):
        make(sheet).save(path, "sheet")
    with pytest.raises(ctls.InputError, match="is an edited sheet"):
        make().save(path, "sheet")
    further = edited(make(path).to_sheet(), shut={"text": "Closed."})
    (further.to_csv if name.endswith("csv") else partial(further.to_excel, engine="openpyxl"))(path, index=False)
    with pytest.raises(ctls.InputError, match="is an edited sheet"):
        make(five_ways).save(path, "sheet")


def test_several_timelines_keep_their_own_edits(make):
    asked = ("Focus on one.", "Focus on two.")
    sheet = make(constraints=asked).to_sheet()
    sheet.loc[(sheet["constraint"] == asked[0]) & (sheet["text"] == NEWS["sued"][1]), "keep"] = "no"
    assert ["sued" in told(each) for each in make(sheet, constraints=asked)] == [False, True]
    assert ["sued" in told(each) for each in make(sheet, constraints=("Focus on 1.", asked[1]))] == [False, True]
    alone = make(sheet, constraints=asked[1:])
    assert "sued" in told(alone) and "were not applied" in alone.result.edit_notes[0]
    assert "sued" not in told(make(alone.to_sheet(), constraints=asked)[0])


def spelt(sheet, pattern):
    return sheet.assign(date=[f"{day:{pattern}}" for day in sheet["date"]])


SAVINGS = {
    "sorted": lambda sheet, path: sheet[::-1][sheet.columns[::-1]].to_csv(path, index=False),
    "rows deleted": lambda sheet, path: sheet[~sheet["quote"].isin([NEWS["ferry"][1]])].to_csv(path, index=False),
    "rows twice": lambda sheet, path: pd.concat([sheet, sheet]).to_csv(path, index=False),
    "German": lambda sheet, path: spelt(sheet, "%d.%m.%Y").to_csv(
        path, sep=";", index=False, encoding="cp1252", errors="replace"
    ),
    "American": lambda sheet, path: spelt(sheet, "%m/%d/%y").to_csv(path, sep="\t", index=False, encoding="utf-16"),
    "month names": lambda sheet, path: spelt(sheet, "%d-%b-%y").to_csv(path, index=False),
    "capitals": lambda sheet, path: (
        sheet.assign(keep=sheet["keep"].str.title() + " ").rename(columns=str.title).to_csv(path, index=False)
    ),
    "no records": lambda sheet, path: sheet.drop(columns="ctls record").to_csv(path, index=False),
    "a workbook": lambda sheet, path: sheet.assign(text=sheet["text"].str.replace("=", "'=")).to_excel(
        path, engine="openpyxl", startrow=2, index=False
    ),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_sheet_as_a_spreadsheet_saves_it(make, five_ways, tmp_path, saving):
    path = tmp_path / ("saved.xlsx" if saving == "a workbook" else "saved.csv")
    SAVINGS[saving](five_ways, path)
    assert make(path).entries == make(five_ways).entries
    assert is_ours(path) or saving == "no records"


def test_three_columns_are_enough(make, tmp_path):
    rows = [["no", *NEWS["sued"]], ["", *NEWS["toll"]], ["yes", *NEWS["open"]], OWN.values()]
    pd.DataFrame(map(list, rows), columns=list(OWN)).to_csv(tmp_path / "mine.csv", index=False)
    assert told(make(tmp_path / "mine.csv")) == ["shut", "quit", OWN["text"], "open"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("keep,date,text\nyes,2021-03-04,Shut.\nperhaps,2021-03-05,Open.\n", 'row 3: keep is "perhaps"'),
        ("keep,date,text\nyes,2021-02-30,Shut.\n", "row 2: the date .* can't be read"),
        ("keep,date,text\nyes,March 2021,Shut.\n", "row 2: the date .* can't be read"),
        ("keep,date,text\nyes,03/04/2021,Shut.\n", "row 2: .* may be 2021-03-04 or 2021-04-03"),
        ("keep,date,text\nyes,,Shut.\n", "row 2: it has no date"),
        ("keep,date,text\nyes,2021-03-04,\n", "row 2: it has no text"),
        ("keep,date,text\nyes,2021-03-04,Shut, at last.\n", "row 2: has more cells"),
        ("keep,date,text\nyes,2021-03-04,Shut.\nno,2021-03-04,Shut.\n", "row 2 and row 3: say yes and no"),
        ("keep,date,text,ctls record\nyes,2021-03-04,Shut.,npxv\n", 'row 2: the cell under "ctls record"'),
        ("date,text\n2021-03-04,Shut.\n", "has no column keep"),
        ("", "is no sheet of edits"),
    ],
)
def test_bad_input_names_its_row(tmp_path, content, message):
    (tmp_path / "bad.csv").write_text(content)
    with pytest.raises(ctls.InputError, match=f"bad.csv[:,] {message}"):
        read_edits(tmp_path / "bad.csv")


def test_a_record_that_was_cut_is_refused(make):
    record = make().to_sheet()["ctls record"][0]
    for end in (255, 256, len(record) - 2):
        with pytest.raises(ValueError):
            from_record(record[:end])


def test_the_sheet_has_the_next_candidates_in_order():
    source = entry_of("sued").sources
    entries = [Entry(date.fromordinal(738000 - 9 * n), (f"Event {n}.",), source, 1) for n in range(200)]
    result = choose(Request(dates=10), [(entry, {}) for entry in entries], [], [], Usage())
    sheet = Timeline(replace(saying("plain"), results=(result,))).to_sheet()
    assert list(sheet["text"]) == [f"Event {n}." for n in reversed(range(10 + NEXT_CANDIDATES))]
    assert list(sheet["in timeline"]).count("in") == 10 and sheet[["why", "quote", "sources"]].all(axis=None)


def test_entries_refuse_to_be_changed(make):
    timeline = make()
    with pytest.raises(TypeError, match="to_sheet"):
        timeline.entries = []
    with pytest.raises(TypeError, match="to_sheet"):
        del timeline.entries[0]
    copied = copy.copy(timeline.entries)
    assert copied.pop() == timeline.entries[-1]


@pytest.mark.parametrize(
    "text", [*HOSTILE, "_x0041_ \uffff", "<r><t>x</t></r>", "#N/A!"], ids=lambda text: ascii(text[:8])
)
def test_text_stays_text_in_office_files(tmp_path, text):
    timeline = Timeline(replace(saying(text), title=text))
    for name in ("a.xlsx", "a.docx"):
        timeline.save(tmp_path / name)
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "a.xlsx").active for cell in row]
    assert {cell.data_type for cell in cells if cell.value is not None} == {"s", "d"}
    assert not any(edit.decided for edit in read_edits(tmp_path / "a.xlsx").rows)
    paragraphs = [paragraph.text for paragraph in docx.Document(tmp_path / "a.docx").paragraphs]
    assert paragraphs.count(safe_line(text)) == 2  # the title and the entry


@pytest.mark.parametrize("url", [*UNSAFE_URLS, "https://bob:SECRET@n.example/a?apiKey=SECRET"])
def test_office_files_link_only_to_the_web_and_hold_no_key(tmp_path, url):
    timeline = Timeline(saying("plain", url))
    for name in ("a.xlsx", "a.docx"):
        timeline.save(tmp_path / name)
        with zipfile.ZipFile(tmp_path / name) as archive:
            content = b"".join(map(archive.read, archive.namelist()))
        assert (b'TargetMode="External"' in content) == ("SECRET" in url) and b"SECRET" not in content
    assert "SECRET" not in repr([edit.draft for edit in read_edits(tmp_path / "a.xlsx").rows])


def test_the_command_line_from_draft_to_word(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    main(["index", "store", str(DEMO)])

    def run(*arguments, code=0):
        capsys.readouterr()
        assert main(["timeline", "store", "--dates", "3", "--no-reflection", *arguments]) == code
        return capsys.readouterr().err if code else capsys.readouterr().out

    rows = list(csv.DictReader(io.StringIO(run("--format", "sheet"))))
    dropped, reworded, _ = [row for row in rows if row["in timeline"] == "in"]
    dropped["keep"], reworded["text"] = "No", "In other words."
    pd.DataFrame(rows).to_csv("draft.csv", index=False)
    saved = Path("draft.csv").read_bytes()
    Path("link.csv").symlink_to("draft.csv")

    (timeline,) = json.loads(run("--edits", "draft.csv", "--format", "json"))["timelines"]
    texts = [" ".join(entry["sentences"]) for entry in timeline["entries"]]
    assert len(texts) == 3 and "In other words." in texts and dropped["text"] not in texts
    run("--edits", "draft.csv", "-o", "out.docx", "--title", "The bridge")
    shown = [paragraph.text for paragraph in docx.Document("out.docx").paragraphs]
    assert shown[0] == "The bridge" and set(texts) <= set(shown) and reworded["quote"] in " ".join(shown)
    for _ in range(2):
        run("--edits", "draft.csv", "-o", "next.xlsx")

    assert "holds the edits" in run("--edits", "draft.csv", "-o", "link.csv", "--format", "sheet", code=2)
    assert "is an edited sheet" in run("-o", "draft.csv", "--format", "sheet", code=2)
    assert "is an edited sheet" in run("-o", "next.xlsx", code=2)
    assert "can only be saved" in run("--format", "docx", code=2)
    assert "missing.csv" in run("--edits", "missing.csv", code=2)
    assert Path("draft.csv").read_bytes() == saved


def willing(body):
    """A model that lists the articles' first sentences, takes the first candidates, and rewrites by shouting."""
    prompt = text_of(body)
    if "Yes or No" in prompt:
        return completion("Yes")
    if "### Candidates" in prompt:
        return completion("1a: the start\n2a: the middle\n3a: the end")
    if quotes := re.findall(r"### Quotes\n- (.*)", prompt):
        return completion(quotes[-1].upper())
    return completion("\n".join(f"{day}: {text}" for day, text in NEWS.values() if text in prompt) or "None")


@pytest.mark.parametrize("method", ["direct", "reacts", "editor"])
def test_edits_apply_to_what_a_model_wrote(server, method):
    server.answer = willing
    index = ctls.Index([ARTICLES[name] for name in DRAFTED])
    options = {"method": method, "model": "m", "base_url": server.url, "dates": 3}
    options |= {"rewrite": True, "reflection": False} if method == "editor" else {}
    draft = index.timeline(**options)
    sheet = draft.to_sheet()
    dropped, reworded, kept = sheet.index[sheet["in timeline"] == "in"]
    assert list(sheet["text"][[dropped, reworded, kept]]) == [" ".join(entry.sentences) for entry in draft.entries]
    sheet.loc[dropped, "keep"], sheet.loc[reworded, "text"], sheet.loc[kept, "keep"] = "no", "Mine.", "yes"
    entries = index.timeline(**options, edits=sheet).entries
    assert draft.entries[0] not in entries and draft.entries[2] in entries and draft.entries[1].written
    assert replace(draft.entries[1], sentences=("Mine.",), written=False, edited=("text",)) in entries


def test_a_sheet_from_the_first_version_still_reads():
    (edit,) = read_edits(Path(__file__).parent / "sheets/first.csv").rows
    assert edit.keep and not edit.entry.edited and [source.id for source in edit.entry.sources] == ["a3", "a4"]
