"""Exports as people bring them: every format, other tools' layouts, and what must be refused."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from collections import Counter
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from ctls.base.errors import InputError
from ctls.corpus.articles import Article, Document
from ctls.reading.readers import input_files, read_articles, read_documents, stream_articles

EXPORTS = Path(__file__).parent / "exports"
DAY, TITLE, TEXT = date(2021, 3, 5), "Västra bridge shut", "It shut on Thursday. Tickets cost €2.50."
ROW = {"date": "2021-03-05", "title": TITLE, "text": TEXT}


@pytest.fixture
def save(tmp_path):
    """Write a file, as JSON unless its content is text or bytes, and give its path."""

    def write(name, content):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def essentials(source, **options):
    return [(article.published, article.title, article.text) for article in read_articles(source, **options)]


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


# The same five articles in eight shapes


@pytest.mark.parametrize("name", sorted(path.name for path in EXPORTS.iterdir()))
def test_export_reads_with_no_option(name, capsys):
    articles, plain = read_articles(EXPORTS / name), read_articles(EXPORTS / "plain.csv")
    days = ["2021-03-05", "2021-03-05", "2021-04-13", "2021-09-22", "2022-01-03"]
    assert sorted(str(article.published) for article in articles) == days
    assert len({article.id for article in articles}) == 5
    assert articles.skipped == ({"removed": 1} if name == "newsapi.json" else {})
    texts = {article.title: article.text for article in plain}
    assert texts["City sues Holt & Daughters over cracked piers"].endswith("“baseless”.")
    for article in articles:
        assert article.origin.startswith(name)
        if name == "newsapi.json":
            assert article.text.endswith(".") and texts[article.title].startswith(article.text)
        else:
            assert article.text == ("" if name in ("gdelt.json", "mediacloud.csv") else texts[article.title])
    assert capsys.readouterr().err == ""


# Other tools' layouts

WHEN = "2021-03-05T09:30:00Z"
SERVICES = {
    "nyt": {"response": {"docs": [{"pub_date": WHEN, "headline": {"main": TITLE}, "lead_paragraph": TEXT}]}},
    "event registry": {
        "articles": {
            "results": [
                {"date": "2021-03-05", "time": "09:30:00", "dateTimePub": None, "title": TITLE, "body": TEXT},
            ]
        }
    },
    "news-please": {"date_download": "2024-02-01", "date_publish": WHEN, "title": TITLE, "maintext": TEXT},
    "newspaper": [{"publish_date": "2021-03-05 00:00:00", "title": TITLE, "text": TEXT, "html": "<p>Menu</p>"}],
    "scrapy": [{"date": [WHEN], "title": ["\n ", TITLE], "text": [TEXT, "\n"]}],
    "wordpress": [{"date": WHEN, "title": {"rendered": TITLE}, "content": {"rendered": f"<p>{TEXT}</p>\n"}}],
    "elasticsearch": {"hits": {"hits": [{"_id": "a", "_source": ROW}]}},
    "mongodb": [{**ROW, "_id": {"$oid": "a"}, "date": {"$date": WHEN}}],
    "json feed": {"title": "Post", "items": [{"date_published": WHEN, "title": TITLE, "content_html": TEXT}]},
    "factiva": [{"an": "A1", "publication_date": 1614936600000, "title": TITLE, "snippet": TEXT, "body": None}],
    "keyed by address": {"https://news.example/0": ROW},
    "dated wrapper": {"title": "Export", "date": "2024-02-01", "articles": [ROW]},
    "with comments": [{**ROW, "comments": [{"date": "2021-03-06", "text": "Dreadful."}]}],
    "fields apart": [{"date": WHEN, "data": {"title": TITLE, "summary": TEXT}}],
    "published flag": [{**ROW, "published": True}],
    "page title too": [{"meta": {"title": "Post"}, **ROW}],
    "pandas columns": {name: {"0": value} for name, value in ROW.items()},
    "pandas split": {"columns": list(ROW), "index": [0], "data": [list(ROW.values())]},
    "lists of columns": {name: [value] for name, value in ROW.items()},
}


@pytest.mark.parametrize("service", SERVICES)
def test_json_of_other_tools(service, save):
    assert essentials(save("a.json", SERVICES[service])) == [(DAY, TITLE, TEXT)]
    assert essentials(SERVICES[service]) == [(DAY, TITLE, TEXT)]


CSV = f"date,title,text\n2021-03-05,{TITLE},{TEXT}\n"
LINE = json.dumps(ROW, ensure_ascii=False) + "\n"
PAGE = f"<h1>{TITLE}</h1><p>{TEXT}</p>"
FILES = {
    "nexis.csv": f'Headline,Publication,Published date,Hlead\n{TITLE},Post,"March 5, 2021 Friday",{TEXT}',
    "parts.csv": f"Year,Month,Day,Title,Text\n2021,March,5,{TITLE},{TEXT}",
    "hour.csv": f"Date (GMT),Published,Article Title,Full Text\n5 Mar 2021,09:30,{TITLE},{TEXT}",
    "r.csv": f'"","date","title","body","text"\n"1",2021-03-05,"{TITLE}","{TEXT}",NA',
    "details.csv": "sep=;\nDate;2024-02-01\nTitle;My export\n\n" + CSV.replace(",", ";"),
    "joined.csv": "\ufeffdate,title,text\n\ufeff" + CSV,
    "mac.csv": CSV.replace("\n", "\r"),
    "bars.CSV": CSV.replace(",", " | "),
    "windows.csv": CSV.encode("cp1252"),
    "unicode.txt": CSV.replace(",", "\t").encode("utf-16"),
    "a.csv.gz": gzip.compress(CSV.encode()),
    "a.csv.bz2": bz2.compress(CSV.encode()),
    "a.jsonl.xz": lzma.compress(LINE.encode()),
    "powershell.jsonl": LINE.encode("utf-16"),
    "nan.jsonl": json.dumps({**ROW, "url": float("nan")}),
    "array.jsonl": json.dumps([ROW], indent=1),
    "download": LINE,
    "serial.xlsx": workbook(notes=[["Exported"]], news=[[], list(ROW), [44260, TITLE, TEXT]]),
    "dates.xlsx.gz": gzip.compress(workbook(a=[list(ROW), [datetime(2021, 3, 5, 23, 30), TITLE, TEXT]], b=[])),
    "a.parquet": pd.DataFrame([{**ROW, "date": pd.Timestamp("2021-03-05 23:30", tz="America/Lima")}]).to_parquet(),
    "a.xml": f'<x xmlns="urn:x"><doc date="2021-03-05"><title>{TITLE}</title><body><p>{TEXT}</p></body></doc></x>',
    "atom.xml": f"""<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>{TITLE}</title>
        <updated>2021-04-01T00:00:00Z</updated><published>2021-03-05T23:30:00-05:00</published>
        <summary>Shut.</summary><content type="html">&lt;p&gt;{TEXT}&lt;/p&gt;</content></entry></feed>""",
    "latin.rss": f"""<?xml version="1.0" encoding="ISO-8859-15"?><rss><channel><title>A & B</title><item>
        <title>{TITLE}</title><pubDate>Fri, 05 Mar 2021 23:30:00 EST</pubDate>
        <description><![CDATA[<p>{TEXT}</p>]]></description></item></channel></rss>""".encode("iso-8859-15"),
    "labelled.txt": f"Title: {TITLE}\r\nAuthor: Ada Marsh\r\nDate: 5 March 2021\r\n\r\n{TEXT}",
    "2024-02-01/dated.txt": f"{TITLE}\nPublished March 5, 2021 at 11:30 p.m. ET\n\n{TEXT}",
    "2021/03/05/a.txt": f"{TITLE}\n\n{TEXT}",
    "bridge-2021-03-05.txt.gz": gzip.compress(f"{TITLE}\n\n{TEXT}".encode()),
    "2021-03-05-bridge.md": f"# {TITLE}\n{TEXT}",
    "jekyll.md": f"---\ntitle: {TITLE}\npublished: true\ndate: 2021-03-05 23:30:00 -0500\n---\n# {TITLE}\n\n{TEXT}",
    "hugo.md": f'+++\ntitle = "{TITLE}"\ndate = 2021-03-05T23:30:00-05:00\n+++\n{TEXT}',
    "linked.html": '<script type="application/ld+json">{"dateModified": "2022-01-01", "datePublished": "2021-03-05"}'
    f"</script><nav><a>Home</a></nav>{PAGE}<footer>Copyright</footer>",
    "time.htm": f'<aside><time>2024-02-01</time></aside><article><time datetime="2021-03-05"></time>{PAGE}</article>',
    "address.html": f'<link rel="canonical" href="https://news.example/2021/mar/05/bridge"><main>{PAGE}</main>',
    "latin.html": f'<meta charset="iso-8859-15"><meta name="date" content="2021-03-05">{PAGE}'.encode("iso-8859-15"),
    "titled.html": f'<title>{TITLE}</title><meta name="DC.date" content="2021-03-05"><div>{TEXT}</div>',
}


@pytest.mark.parametrize("name", FILES)
def test_files_as_people_save_them(name, save):
    assert essentials(save(name, FILES[name])) == [(DAY, TITLE, TEXT)]


def test_a_page_is_read_without_what_surrounds_it(save):
    story = [f"Inspectors found {n} cracks in the piers, and the port, which owns them, shut it." for n in range(4)]
    links = "".join(f'<li><a href="/{n}">Another story that is much read, number {n}</a></li>' for n in range(9))
    page = f"""<meta property="article:published_time" content="2021-03-05">
        <title>{TITLE} - Post</title><header><h1>Post</h1></header>
        <div class="menu"><ul>{links}</ul></div><div class="page has-sidebar"><h1>{TITLE}</h1><div class="story">
        <p class="byline">Ada Marsh</p><figure><svg><style>a</style></svg><figcaption>A pier</figcaption></figure>
        <p>{"</p><p>".join(story)}</p><aside><nav>Share</nav></aside></div></div>
        <div id="comments"><p>{"I never liked that bridge, not at all, and I said so. " * 20}</p></div>"""
    assert essentials(save("a.html", page)) == [(DAY, TITLE, "\n\n".join(story))]


def test_factiva_keeps_its_opening_paragraphs():
    (article,) = read_articles({"AN": "A1", "PD": "5 March 2021", "SN": "Post", "LP": "It shut.", "TD": "It cracked."})
    assert (article.id, article.outlet, article.text) == ("A1", "Post", "It shut.\n\nIt cracked.")


def test_every_sheet_of_articles_is_read(save):
    rows = [["ID", *ROW], [7, *ROW.values()]]
    articles = read_articles(save("a.xlsx", workbook(March=rows, Notes=[["Title", "Mine"]], April=rows)))
    assert [(a.id, a.origin) for a in articles] == [("7", f"a.xlsx, sheet {s}, row 2") for s in ("March", "April")]


def test_frames_with_gaps_and_nested_cells():
    frame = pd.DataFrame([{**ROW, "id": 7, "source": {"name": "Post"}}, {"title": TITLE}, {"date": "2021-03-05"}])
    for source in (frame, frame.convert_dtypes(), frame.assign(date=pd.to_datetime(frame.date)).set_index("date")):
        articles = read_articles(source)
        assert [(a.id, a.published, a.outlet, a.url) for a in articles] == [("7", DAY, "Post", None)]
        assert articles.skipped == {"undated": 1, "empty": 1}


# Dates


@pytest.mark.parametrize(
    "stamp",
    [
        *(
            "2021-03-05T23:30:00-08:00",
            "2021-03-05 00:30+1300",
            "2021-03-05 23:30:00 UTC",
            "2021.03.05",
            "2021年3月5日",
        ),
        *(20210305, 20210305.0, "20210305093000", 202103050930, 44260, "44260,75", 1614936600, "1.6149366E+12"),
        *("Friday 5th March 2021", "Mar. 5, 2021, 11:30 PM EST", "05MAR2021:09:30:00", "5-Mar-21", "09:30 5 Mar 2021"),
        *("Fri Mar 05 23:30:00 PST 2021", "Fri Mar 05 2021 00:30:00 GMT+0100 (CET)", DAY, datetime(2021, 3, 5, 23)),
    ],
)
def test_spellings_of_one_day(stamp):
    assert essentials({**ROW, "date": stamp})[0][0] == DAY


@pytest.mark.parametrize(
    "stamp", [None, "", "March 2021", "2021-03", 2021, "5 March", "2021-02-30", "050321", 0, "0001-01-01", "2 days ago"]
)
def test_what_is_no_day_is_counted(stamp):
    assert read_articles([ROW, {**ROW, "date": stamp}]).skipped == {"undated": 1}


def test_a_crawl_date_never_stands_in():
    row = {"published_at": None, "timestamp": "2024-02-01", "date": "2024-02-01", "title": TITLE}
    assert read_articles([ROW, row]).skipped == {"undated": 1}


def test_the_publishers_zone_can_be_named():
    row = {**ROW, "date": "Sat, 06 Mar 2021 4:30 AM GMT"}
    assert essentials(row, timezone="America/New_York")[0][0] == DAY != essentials(row)[0][0]


def test_each_file_settles_its_own_order_however_late(save):
    british = save("uk.csv", "date,title\n" + "05/03/2021,Shut\n" * 3000 + "13/04/2021,Sued\n")
    american = save("us.csv", "date,title\n3/5/21 9:30 PM,Shut\n4/13/21,Sued\n")
    assert {day for day, _, _ in essentials([british, american])} == {DAY, date(2021, 4, 13)}


def test_a_named_order_is_never_overridden(save):
    with pytest.raises(InputError, match=r"row 3.*'13/05/2021'.*month-first"):
        read_articles(save("a.csv", "date,title\n03/05/2021,Shut\n13/05/2021,Typo\n"), date_order="month-first")


def test_a_year_of_two_digits_is_not_in_the_future():
    rows = [{**ROW, "date": stamp} for stamp in ("3/5/65", "3/15/65", "5-Mar-48", "3/5/21")]
    assert [day.year for day, _, _ in essentials(rows)] == [1965, 1965, 1948, 2021]


def test_loose_files_settle_their_order_together(save, tmp_path):
    save("05.03.2021.txt", TEXT)
    with pytest.raises(InputError, match="--date-order"):
        read_articles(tmp_path)
    assert read_documents(tmp_path)[0].published is None
    save("b.txt", f"Date: 13/04/2021\n{TEXT}")
    assert essentials(tmp_path)[0][0] == DAY


# Text


@pytest.mark.parametrize(
    "text",
    [
        "Loads <3 t & speeds >5 knots; R&D at AT&T.",
        "If a<b then b>a, and x <i and y> j.",
        "Shares in Holt <HLT.L> fell, said <desk@news.example>.",
        "One.\n\n  Two,  indented.\nThree [sic]",
    ],
)
def test_ordinary_text_survives(text):
    assert essentials({**ROW, "text": text})[0][2] == text


def test_debris_is_removed_wherever_it_comes_from(save):
    dirty = "It\x00 shut\ud83d.\r\nIt cracked."
    for source in (save("a.jsonl", {**ROW, "text": dirty}), Article(id="a", published=DAY, text=dirty)):
        assert essentials(source)[0][2] == "It shut.\nIt cracked."


@pytest.mark.parametrize(
    "text",
    [
        "By Thursday evening, inspectors had closed the Harbour\nbridge and sent 40,000 drivers home.",
        "By Christmas Eve\nthe bridge was gone.",
        "By Royal Assent, it shut.",
        "By March\nInspectors will have left.",
        "Source: the cracks were caused by salt, he said.\nUpdated: The bridge fell on Friday.\n\nIt is gone.",
        "Updated: Two dead\nThe bridge fell.",
        "Time: running out for the bridge\nIt is cracked.",
        "Language: a barrier for many of those who were stranded.",
    ],
)
def test_a_story_that_opens_like_a_byline_is_kept(text, save):
    assert essentials(save("a.txt", f"{TITLE}\n2021-03-05\n\n{text}")) == [(DAY, TITLE, text)]


@pytest.mark.parametrize("title", ["By Friday the bridge will be gone, says mayor", "Source: Mayor knew of cracks"])
def test_a_headline_that_opens_like_a_byline_is_kept(title, save):
    assert essentials(save("a.txt", f"{title}\n\n2021-03-05\n{TEXT}")) == [(DAY, title, TEXT)]


@pytest.mark.parametrize(
    "line",
    ["By Ada J. Marsh", "BY ADA MARSH AND PIET VAN DAM", "By April Marsh, transport editor", "Tags: bridge, old port"],
)
def test_a_credit_is_no_part_of_the_text(line, save):
    assert essentials(save("a.txt", f"{TITLE}\n{line}\n2021-03-05\n\n{TEXT}")) == [(DAY, TITLE, TEXT)]


@pytest.mark.parametrize("filler", [0, 50, 60_000])
@pytest.mark.parametrize("stray_first", [False, True])
def test_a_stray_byte_is_named_and_garbles_nothing(filler, stray_first, save):
    sound, stray = f"2021-03-05,{TITLE}\n".encode(), "2021-03-05,Café sues\n".encode("cp1252")
    rows = [sound, b"2021-03-05,It shut on Thursday\n" * filler, stray][:: -1 if stray_first else 1]
    path = save("a.csv", b"date,title\n" + b"".join(rows))
    with pytest.raises(InputError, match=f"a.csv: line {2 if stray_first else filler + 3} .*--encoding utf-8"):
        read_articles(path)
    assert filler > 50 or {TITLE, "Caf\ufffd sues"} <= {a.title for a in read_articles(path, encoding="utf-8")}


def test_a_stray_byte_in_other_formats(save):
    feed = f"<rss><channel><item><title>{TITLE}</title></item>\n".encode() + b"\xe9</channel></rss>"
    for name, content in {"a.jsonl": LINE.encode() + b'{"text": "\xe2\x82', "a.rss": feed}.items():
        with pytest.raises(InputError, match="line 2 has a byte that is not UTF-8"):
            read_articles(save(name, content))
    page = b'<meta name="date" content="2021-03-05"><!-- \xe9 -->' + PAGE.encode()
    assert essentials(save("a.html", page)) == [(DAY, TITLE, TEXT)]


def test_english_headlines_with_foreign_names_get_no_note(capsys):
    titles = [{"date": DAY, "title": f"Françoise Dubois-Leclerc quits Banque Rivière {n} - video"} for n in range(3)]
    read_articles(titles + [{**ROW, "text": "The bank shut and the staff left."}] * 9)
    assert capsys.readouterr().err == ""


def test_other_languages_get_a_note(capsys):
    french = "Le pont du port a été fermé jeudi après la découverte de fissures dans deux de ses piles."
    english = "The bridge shut on Thursday."
    read_articles([{**ROW, "text": english}, {**ROW, "text": french}])
    assert "1 of 2 texts are not English; they look like French" in capsys.readouterr().err


def test_options_name_the_columns_and_the_encoding(save):
    path = save("a.csv", "Kiedy;Co;text\n2021-03-05;Most w Łodzi;x\n".encode("cp1250"))
    options = {"date_column": "kiedy", "text_column": "Co", "encoding": "cp1250"}
    assert essentials([path, EXPORTS / "feed.rss"], **options)[0] == (DAY, None, "Most w Łodzi")


# Sources


def test_folders_and_archives_are_read_alike(tmp_path):
    folder = shutil.copytree(EXPORTS / "folder", tmp_path / "clips")
    for name, content in {
        "._1.txt": b"x",
        "logo.png": b"\x89PNG\0\0",
        "keywords.json": b'["a"]',
        "a.txt": b"Hi.",
    }.items():
        (folder / name).write_bytes(content)
    expected = sorted(essentials(EXPORTS / "folder"))
    for source in (folder, *(shutil.make_archive(tmp_path / "all", kind, folder) for kind in ("zip", "gztar"))):
        assert sorted(essentials(source)) == expected
        assert read_articles(source).skipped == {"not articles": 2, "undated": 1}


def test_origins_hide_the_users_folders(save, tmp_path, monkeypatch):
    path = save("secret/news/a.csv", CSV)
    monkeypatch.chdir(path.parent)
    monkeypatch.setenv("HOME", str(tmp_path))
    sources = {path: "a.csv", "~/secret/news": "news/a.csv", "../../secret/news/a.csv": "a.csv", ".": "a.csv"}
    assert {source: read_articles(source)[0].origin.removesuffix(", row 2") for source in sources} == sources
    assert all(input_files(source)[0].samefile(path) for source in sources)


def test_an_id_does_not_depend_on_the_row(save):
    first, second = read_articles(save("a.csv", CSV)), read_articles([{**ROW, "title": "Other"}, ROW])
    assert first[0].id == second[1].id != second[0].id


def test_a_corpus_can_be_read_again():
    articles = read_articles(EXPORTS / "newsapi.json")
    assert read_articles(articles) == articles
    assert read_articles(iter(articles)).items == articles.items
    assert read_articles([Document(id="a", text=TEXT)]).skipped == {"undated": 1}
    assert len(read_articles([])) == 0


def test_documents_need_no_date(save):
    sgml = "<DOC>\n<DOCNO> FT921-7 </DOCNO>\n<TEXT>\nIt shut on\nThursday.\n</TEXT>\n</DOC>"
    documents = read_documents([save("d01/FT921-7", sgml).parent, save("a.txt", TEXT), save("a.csv", f"text\n{TEXT}")])
    assert [document.text for document in documents] == ["It shut on Thursday.", TEXT, TEXT]
    assert documents[0].id == "FT921-7"


def test_bad_rows_are_counted_and_the_first_is_named(save, capsys):
    lines = [LINE, "[1]\n", '{"date": "soon", "text": "x"}\n', '{"date": "2021-03-05", "text": " "}\n', LINE[:30]]
    skipped = Counter()
    assert len(list(stream_articles(save("a.jsonl", "".join(lines)), skipped))) == 1
    assert skipped == {"malformed": 2, "undated": 1, "empty": 1}
    assert "a.jsonl, line 3: 'soon' is not a date" in capsys.readouterr().err
    assert read_articles(save("a.csv", CSV + "2021-03-05,Shut, again,It shut.\n")).skipped == {"malformed": 1}


def test_reading_text_formats_does_not_load_pandas(save):
    script = "import sys; from ctls.reading.readers import *; read_articles(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, save("a.csv", CSV), save("a.jsonl", LINE)]
    assert not {"pandas", "numpy", "pyarrow"} & set(subprocess.check_output(command, text=True).split())


# Refusals


def locked_zip():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("a.csv", CSV)
        archive.infolist()[0].flag_bits |= 1
    return content.getvalue()


def cut_tar():
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        archive.add(EXPORTS, "exports")
    return content.getvalue()[:900]


REFUSED = {
    "empty.csv": ("", "is empty"),
    "empty.xlsx": ("", "is empty"),
    "blank.jsonl": ("\n \n", "is empty"),
    "header.csv": ("date,title\n", "holds no articles"),
    "none.json": ('{"status": "ok", "articles": []}', "no date column"),
    "crawled.csv": ("indexed_date,title\n2024-02-01,Shut\n", "no date column; name one with --date-column"),
    "wordless.csv": ("date,price\n2021-03-05,2\n", "--text-column.*'price'"),
    "unnamed.csv": (f"date,title,wortlaut\n2021-03-05,Shut,{TEXT * 9}\n", "unless it is 'wortlaut'"),
    "unknown.json": ([{"when": "2021-03-05", "what": "Shut"}], "Its columns are 'when', 'what'"),
    "undated.csv": ("date,title\nsoon,Shut\n", "1 undated.*row 2: 'soon' is not a date"),
    "undated.txt": (TEXT, "has no date"),
    "unsettled.csv": ("date,title\n05/03/2021,Shut\n", "row 2.*--date-order day-first.*--date-order month-first"),
    "mixed.csv": ("date,title\n13/04/2021,a\n04/13/2021,b\n05/03/2021,c\n", "row 4.*more than one order"),
    "years.csv": ("date,title\n21-03-05,Shut\n", "--date-order year-first"),
    "quote.csv": ('date,title\n2021-03-05,"Shut\n2021-04-13,"Sued"\n', "quotation mark on or before line 3"),
    "cut.json": (json.dumps([ROW])[:-9], "not valid JSON.*line 1"),
    "junk.jsonl": ("not\nJSON\n", "line 1 is malformed"),
    "cut.jsonl.gz": (gzip.compress(LINE.encode() * 999)[:-20], "can't be read"),
    "plain.csv.gz": (CSV, "can't be read"),
    "cut.rss": ("<rss><channel><item><title>Shut", "closing tag is missing"),
    "cut.xml": ("<export><story>", "can't be read"),
    "cut.tgz": (cut_tar(), "can't be read"),
    "text.xlsx": (CSV, "can't be read"),
    "text.parquet": (CSV, "can't be read"),
    "text.zip": (CSV, "can't be read"),
    "locked.zip": (locked_zip(), "password"),
    "a.pdf": ("%PDF-1.7 x", "is damaged"),
    "binary.csv": (bytes(range(256)), "is not CSV"),
    "front.md": ("---\ntitle: a: b\n---\nx", "can't be read"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusal_names_the_file_and_the_cause(name, save):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_articles(save(name, content))


def test_what_is_not_a_source_is_refused(tmp_path):
    with pytest.raises(InputError, match="no usable article"):
        read_articles(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    causes = [("", "no such file"), (tmp_path / "pipe", "pipe"), (None, "not NoneType"), (io.StringIO(), "StringIO")]
    for source, cause in causes:
        with pytest.raises(InputError, match=cause):
            read_articles(source)
    with pytest.raises(InputError, match=r"missing\.csv: no such file"):
        next(stream_articles([EXPORTS / "plain.csv", "missing.csv"], Counter()))


@pytest.mark.parametrize("option", ["text_column", "date_column", "date_order", "encoding", "timezone"])
def test_a_mistyped_option_is_refused(option):
    with pytest.raises(InputError, match=f"--{option.replace('_', '-')}"):
        read_articles(EXPORTS / "plain.csv", **{option: "wrong"})


def test_a_long_field_is_within_the_limits(tmp_path):
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["date", "text"], [DAY, "The end.\n" * 100_000], [DAY, "The end. " * 300_000]])
    articles = read_articles(tmp_path / "a.csv")
    assert (len(articles[0].text), articles.skipped) == (899_999, {"too long": 1})
