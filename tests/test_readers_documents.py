"""The exports of news databases, documents of one article, and saved web pages."""

import io
import os
import re
from datetime import date
from email.message import EmailMessage
from pathlib import Path

import docx
import pypdf
import pytest

from ctls.base.errors import InputError
from ctls.reading.readers import read_articles, read_documents

DATABASES, PAGES = (Path(__file__).parent / "inputs" / name for name in ("databases", "pages"))
AGROUND = "The ferry Marigold ran aground off Tarnwick on Thursday with forty people aboard, the coastguard said."
TUGS = "Two tugs pulled it free before dawn, and the owner promised to refund every ticket sold that week."
SUED = "Twelve islanders sued the owner of the Marigold on Monday over the grounding at Café Point."
LAWYER = "Their lawyer, Zoë Brandt, said the crew had been warned twice about the sandbank."
BRIEF = "The ferry Marigold ran aground off Tarnwick on Thursday."
A = ("2021-03-05", "Tarnwick ferry runs aground", "Tarnwick Gazette", f"{AGROUND} {TUGS}")
B = ("2021-04-13", "Islanders sue Marigold owner", "Elwin Evening Post", f"{SUED} {LAWYER}")
BAC = "Le Marigold a repris son service lundi après dix semaines de travaux."
NOT_A_AND_B = {
    "captions.rss": [(*A[:3], BRIEF)],
    "clipping.pdf": [A],
    "guardian-aside.json": [(*A[:2], None, f"{BRIEF} Nobody was hurt.")],
    "guardian-blocks.json": [(*A[:2], None, A[3])],
    "newsletter.eml": [A],
    "nexis-odd-heads.TXT": [A, B, ("2021-05-17", "Le bac reprend la mer", "Courrier de Tarnwick", BAC)],
    "nexis-single-no-counter.TXT": [(*A[:3], "The ferry Marigold ran aground on Thursday.")],
    "wordpress.xml": [A],
}


def told(source):
    return [(str(a.published), a.title, a.outlet, " ".join(a.text.split())) for a in read_articles(source)]


def sample(name):
    return (DATABASES / name).read_text("utf-8")


@pytest.mark.parametrize("name", sorted(path.name for path in DATABASES.iterdir()))
def test_an_export_reads_with_no_option(name):
    assert told(DATABASES / name) == NOT_A_AND_B.get(name, [A, B])


REAL = {
    "Factiva.rtf": 7,
    "afp_2013-03-12_0501.html": 74,
    "factiva_test.html": 2,
    "factiva_test.xml": 3,
    "guardian1.docx": 2,
    "irish-independence_1_2017-11-14.html": 44,
    "proquest-first12.txt": 12,
    "sample-1.html": 1,
    "sample.DOCX": 10,
}


@pytest.mark.parametrize("name", REAL)
def test_real_exports(name):
    if not (path := Path(os.environ.get("CTLS_DATA", "data"), "exports", name)).exists():
        pytest.skip("needs real exports in CTLS_DATA")
    articles = read_articles(path)
    field = re.compile(r"^(?:(?:length|load-date|language|subject|caption|released):|copyright|document \w{20})", re.I)
    assert (len(articles), articles.skipped) == (REAL[name], {})
    assert all(a.title and a.outlet and a.text and not any(map(field.match, a.text.split("\n"))) for a in articles)


# The same exports, as other searches and other programs write them

REWRITTEN = [
    ("nexis-uni-saved-as.txt", "March 5, 2021 Friday 9:20 AM GMT", "March 5, 2021, Friday,, FINAL EDITION"),
    ("nexis-uni-saved-as.txt", "Friday 9:20 AM GMT", "Friday 23:01:02 - 23:04:05 Eastern Time"),
    ("nexis-uni-saved-as.txt", "March 5, 2021 Friday 9:20 AM GMT", "Freitag 5. März 2021\nAusgabe Nord"),
    ("nexis-uni-saved-as.txt", "(Load-Date|Section|Length):.*", ""),
    ("nexis-uni-saved-as.txt", r"(?s)\A.*Sources: All|End of Document\s*\Z", ""),
    ("nexis-uni-saved-as.txt", "\n", "\n\n"),
    ("nexis_2021-06-07.html", r"(\d) of 2 DOCUMENTS", r"Dokument \1 von 2"),
    ("nexis_2021-06-07.html", "March 5, 2021 Friday 11:21 AM GMT", "Fredag 5. Mars 2021<BR>Late Edition"),
    ("nexis_2021-06-07.html", "LENGTH: ", "ZUSATZ: Inland<P>LÄNGE: "),
    ("factiva-saved-as.txt", r"\n\n34 words", r"\n\nOrla Venn\n1,034 words"),
    ("factiva-saved-as.txt", r"(.+)\n\n34 words", r"News\n\1\nOrla Venn\n34 words"),
    ("factiva-saved-as.txt", r"(.+)\n\n34 words", r"News\n\1\n34 words"),
    ("factiva-saved-as.txt", "Copyright 2021", "Tarn 2021"),
    ("factiva-saved-as.txt", "Document ", "Tarn Media Limited\n\nDokument "),
    ("factiva-saved-as.txt", "\n", "\n\n"),
    ("factiva_2021-06-07.html", "34 words</div><div>5 March", "34 mots</div><div>5 mars"),
    ("factiva_2021-06-07.html", "By Orla Venn|Tarn Media Limited", "from our own correspondent"),
    ("factiva-field-codes.html", r"(?s)<tr>.*?<b>(\w+)</b>.*?<td>(.*?)</td></tr>", r"<pre>\1&#9;\2</pre>"),
    ("factiva.rtf", "Marigold ran", r'{\\field{\\*\\fldinst{HYPERLINK "https://a.example"}}{\\fldrslt Marigold}} ran'),
    ("factiva.xml", r"(?<=<leadParagraph>)<paragraph [^>]*>(\w+) (\w+)(.*?)</paragraph>", r"\1 <ELink>\2</ELink>\3"),
    ("proquest.txt", r"\A", "Report Information from ProQuest\n" + "_" * 60 + "\n\nTable of contents\n\n1. Ferry\n\n"),
    ("proquest.txt", r"CREDIT: .*|Title: .*|Publication date: .*", ""),
    ("europresse.html", r'<div>(Orla Venn|Piet Harrow)</div>| class="docOcurrContainer"', ""),
    ("europresse.html", "(mars|avril) ", r'</span><span class="DocHeader">\1 </span><span class="DocHeader">'),
]


@pytest.mark.parametrize(("name", "pattern", "replacement"), REWRITTEN)
def test_other_forms_of_a_layout(name, pattern, replacement, tmp_path):
    text, changes = re.subn(pattern, replacement, sample(name))
    (tmp_path / name).write_text(text, "utf-8")
    assert changes and told(tmp_path / name) == [A, B]


@pytest.mark.parametrize("name", ["proquest.txt", "nexis-uni-saved-as.txt", "factiva-saved-as.txt"])
def test_a_story_keeps_lines_that_look_like_fields(name, tmp_path):
    lines = "Location: the quay\nMay 2, 2020\nIN BRIEF\nTwitter: @gazette\n"
    (tmp_path / name).write_text(sample(name).replace(TUGS, lines + TUGS), "utf-8")
    assert told(tmp_path / name) == [(*A[:3], " ".join([AGROUND, *lines.split(), TUGS])), B]


def test_an_article_of_an_export_without_a_day_is_counted(tmp_path):
    (tmp_path / "a.txt").write_text(sample("nexis-odd-heads.TXT").replace("April 13, 2021 Tuesday", "Spring"), "utf-8")
    articles = read_articles(tmp_path / "a.txt")
    assert len(articles) == 2 and sum(articles.skipped.values()) == 1


def test_an_abstract_stands_in_for_a_missing_text(tmp_path):
    (tmp_path / "a.html").write_text(re.sub("<text.*</text>", "Not available.", sample("proquest.html")), "utf-8")
    assert [article[3] for article in told(tmp_path / "a.html")] == [TUGS, LAWYER]


def test_a_post_behind_a_password_is_not_read(tmp_path):
    locked = "<wp:status>publish</wp:status><wp:post_password>tide</wp:post_password>"
    (tmp_path / "a.xml").write_text(sample("wordpress.xml").replace("<wp:status>draft</wp:status>", locked), "utf-8")
    assert told(tmp_path / "a.xml") == [A] and read_articles(tmp_path / "a.xml").skipped == {"not published": 4}


# Many articles are never taken for one

UNKNOWN = {
    "labelled.txt": "Headline: {1}\nSource: {2}\nDate: {0}\n\n{3}\n\n",
    "bare.txt": "{1}\n{2}\n{0}\n\n{3}\n\n-----\n",
    "date first.txt": "{0}\n{1}\n\n{3}\n\n",
    "one line.md": "## {1}\n\n{2}, {0}\n\n{3}\n\n",
    "counted.txt": "{1}\n34 words\n{3}\n\n",
    "undivided.txt": "{2}\n\nMarch 5, 2021\n\n{1}\n\nLENGTH: 34 words\n\n{3}\n\nLOAD-DATE: May 2, 2021\n\n",
    "list.html": "<article><h2>{1}</h2><div>{2} | {0}</div><p>{3}</p></article>",
    "run.rtf": r"{1}\par {0}\par {3}\page ",
}


@pytest.mark.parametrize("name", UNKNOWN)
def test_an_unknown_layout_is_refused(name, tmp_path):
    text = "".join(UNKNOWN[name].format(*article) for article in (A, B))
    path = tmp_path / f"2021-06-07 {name}"
    path.write_text(rf"{{\rtf1 {text}}}" if name.endswith("rtf") else text, "utf-8")
    with pytest.raises(InputError, match="seems to hold 2 articles, in a layout that is not known"):
        read_articles([DATABASES / "clipping.pdf", path])
    assert read_documents(path)  # a summary needs no article's day


def test_a_chronology_is_one_article(tmp_path):
    (tmp_path / "a.txt").write_text(f"The story so far\n2021-06-07\n\n4 March 2021\n{AGROUND}\n\n12 April 2021\n{SUED}")
    assert [(day, text[:12]) for day, _, _, text in told(tmp_path / "a.txt")] == [("2021-06-07", "4 March 2021")]


# Documents of one article


def word(*paragraphs):
    document, content = docx.Document(), io.BytesIO()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    document.save(content)
    return content.getvalue()


def mail(subject=A[1], text=A[3], subtype="plain"):
    message = EmailMessage()
    message["From"], message["Subject"], message["Date"] = f"{A[2]} <a@example.org>", subject, "5 Mar 2021 23:30 -0800"
    message.set_content(text, subtype)
    return message.as_bytes()


CLIPPINGS = {
    "a.docx": lambda: word(A[1], A[2], "March 5, 2021", AGROUND, TUGS),
    "b.docx": lambda: word("", A[1], "By Orla Venn", f"{A[2]}, 5 March 2021", AGROUND, TUGS),
    "a.doc": lambda: rf"{{\rtf1 {A[1]}\par Source: {A[2]}\par 5 March 2021\par {A[3]}}}".encode(),
    "a.eml": lambda: mail(text=f"View this post on the web at https://a.example\n\n{A[3]}\n\nUnsubscribe"),
    "b.eml": lambda: mail(text=f"<table><tr><td>Read online<td><p>{AGROUND}<p>{TUGS}</table>", subtype="html"),
}


@pytest.mark.parametrize("name", CLIPPINGS)
def test_a_document_of_one_article(name, tmp_path):
    (tmp_path / name).write_bytes(CLIPPINGS[name]())
    assert told(tmp_path / name) == [A]


def test_a_date_below_a_standfirst_is_found(tmp_path):
    (tmp_path / "a.docx").write_bytes(word(A[1], BRIEF, "5 March 2021", TUGS))
    assert told(tmp_path / "a.docx")[0][:2] == A[:2]


def test_a_mailbox_has_an_article_for_each_message(tmp_path):
    (tmp_path / "a.mbox").write_bytes((b"From a@example.org Sat Mar  6 07:30:00 2021\n" + mail() + b"\n") * 2)
    assert told(tmp_path / "a.mbox") == [A, A]


def pdf(pages=0, password=None):
    writer, content = pypdf.PdfWriter(clone_from=None if pages else DATABASES / "clipping.pdf"), io.BytesIO()
    for _ in range(pages):
        writer.add_blank_page(99, 99)
    if password:
        writer.encrypt(password)
    writer.write(content)
    return content.getvalue()


OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)
UNREADABLE = {
    "scan.pdf": (lambda: pdf(pages=2), "no text.*OCR"),
    "long.pdf": (lambda: pdf(pages=2001), "the limit is 2,000"),
    "locked.pdf": (lambda: pdf(password="tide"), "is protected"),
    "cut.pdf": (lambda: pdf()[:400], "is damaged"),
    "locked.docx": (lambda: OLE + "EncryptedPackage".encode("utf-16-le"), "password"),
    "old.doc": (lambda: OLE, "Word 97"),
    "cut.docx": (lambda: word(A[3])[:2000], "is damaged"),
    "cut.rtf": (lambda: sample("factiva.rtf")[:900].encode(), "its end is missing"),
    "photo.png": (lambda: b"\x89PNG" + bytes(99), "is not CSV"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_document_is_refused_and_in_a_folder_counted(name, tmp_path):
    make, cause = UNREADABLE[name]
    (tmp_path / name).write_bytes(make())
    with pytest.raises(InputError, match=f"{name}: .*{cause}") as refusal:
        read_articles(tmp_path / name)
    assert "--" not in str(refusal.value).removeprefix(str(tmp_path))
    (tmp_path / "a.eml").write_bytes(mail())
    assert read_articles(tmp_path).skipped == {"not articles": 1}


# Web pages


@pytest.mark.parametrize("name", sorted(path.name for path in PAGES.iterdir()))
def test_a_page_gives_its_story_alone(name):
    ((*about, text),) = told(PAGES / name)
    assert tuple(about) == A[:3] and text.startswith(A[3]) and text.endswith("until the summer timetable begins.")
    assert len(text) == 406


def page(tmp_path, head, above="", story=A[3]):
    body = f"<article><h1>{A[1]}</h1>{above}<p>{story}</p></article>"
    (tmp_path / "a.html").write_text(f"<html><head>{head}</head><body>{body}</body></html>", "utf-8")
    return tmp_path / "a.html"


def test_a_pages_day_is_never_guessed(tmp_path):
    with pytest.raises(InputError, match="--date-order"):
        read_articles(page(tmp_path, "", '<span class="date">05/03/2021</span>'))
    assert read_articles(tmp_path, date_order="month-first")[0].published == date(2021, 5, 3)
    for path in (
        lambda: page(tmp_path, '<meta property="article:modified_time" content="2021-05-02">'),
        lambda: page(tmp_path, "", story=f"{AGROUND} It was built on 14/02/2001, he said."),
    ):
        assert read_documents(path())[0].published is None


def test_a_pages_time_in_utc_can_be_moved(tmp_path):
    path = page(tmp_path, '<meta property="article:published_time" content="2021-03-06T04:30:00Z">')
    assert read_articles(path, timezone="America/New_York")[0].published == date(2021, 3, 5)
