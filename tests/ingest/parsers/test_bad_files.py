"""Telling formats apart, and files that are missing, empty, damaged or past a limit."""

import os
import random
from itertools import pairwise
from pathlib import Path
from zipfile import ZipFile

import pytest

from fovea.errors import DocumentError, UsageError
from fovea.ingest import parsers
from fovea.ingest.limits import Limits
from tests.ingest.fixtures import docx, epub, package, paragraph, pdf, read, write

PAGE_MARK = '<span role="doc-pagebreak"></span>'
# Each writes a file with the given pages.
BUILDERS = {
    "pdf": lambda path, pages: pdf(path, *pages),
    "docx": lambda path, pages: docx(
        path, "".join(paragraph(text, properties="<w:pageBreakBefore/>") for text in pages)
    ),
    "epub": lambda path, pages: epub(path, *(PAGE_MARK + text for text in pages)),
    "html": lambda path, pages: write(path, "<!DOCTYPE html><p>" + f"{PAGE_MARK}<p>".join(pages)),
    "text": lambda path, pages: write(path, "\f".join(pages)),
}


def build(folder, format, *pages):
    return BUILDERS[format](folder / f"file.{format}", pages)


@pytest.mark.parametrize("format", BUILDERS)
@pytest.mark.parametrize("name", ["download", "wrong.TXT"])
def test_content_decides_the_format(tmp_path, format, name):
    content = read(build(tmp_path, format, "Rent is due.").rename(tmp_path / name))
    assert (content.format, content.text) == (format, "Rent is due.")


def test_a_web_page_saved_as_a_pdf_is_pointed_out(tmp_path):
    content = read(write(tmp_path / "report.pdf", "<html><body>Please sign in"))
    assert content.text == "Please sign in"
    assert "it is a web page" in content.warnings[0]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.pdf", b"", "is empty"),
        ("a.txt", b" \r\n\t", "holds no text"),
        ("a.txt", b"\xef\xbb\xbf", "holds no text"),
        ("a.html", b"<html><script>start()</script></html>", "holds no text"),
        ("a.pdf", b"Access denied", "is damaged: its content is not PDF"),
        ("a.pdf", b"%PDF-1.7\nrubbish", "is damaged"),
        ("a.docx", b"PK\3\4rubbish", "is damaged"),
        ("a.docx", b"\xd0\xcf\x11\xe0" + bytes(600), "locked with a password.*Save it as"),
        ("a.doc", rb"{\rtf1 Rent", "is cut short"),
        ("a.pdf", b"\x89PNG\r\n", "is a picture"),
        ("a.txt", b"\x1f\x8b\x08", "is an archive"),
        ("a.txt", random.Random(0).randbytes(5000), "is a binary file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause(tmp_path, name, data, message):
    with pytest.raises(DocumentError, match=f"^{name} .*{message}"):
        read(write(tmp_path / name, data))


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"notes.txt": "Rent"}, "is an archive"),
        ({"[Content_Types].xml": "", "xl/workbook.xml": "<a/>"}, "does not open as a workbook"),
        ({"word/styles.xml": ""}, "word/document.xml is missing"),
        ({"word/document.xml": "<a><b></a>"}, "is not well-formed"),
        ({"META-INF/container.xml": "<container/>"}, "does not list its chapters"),
    ],
)
def test_other_and_broken_packages(tmp_path, parts, message):
    with pytest.raises(DocumentError, match=message):
        read(package(tmp_path / "a.docx", parts))


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(DocumentError, match="does not exist"):
        read(tmp_path / "gone.pdf")
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path, tmp_path / "pipe"):
        with pytest.raises(DocumentError, match="not a regular file"):
            read(path)


def test_a_file_without_permission(tmp_path, monkeypatch):
    def deny(*_):  # chmod would not stop root
        raise PermissionError(13, "Permission denied")

    path = write(tmp_path / "a.txt", "Rent")
    with monkeypatch.context() as patch, pytest.raises(DocumentError, match="Permission denied"):
        patch.setattr(Path, "open", deny)
        read(path)


def test_running_out_of_memory_names_the_file_and_the_remedy(tmp_path, monkeypatch):
    def exhaust(_):
        raise MemoryError

    monkeypatch.setattr("fovea.ingest.parsers.text.read", exhaust)
    with pytest.raises(DocumentError, match=r"^a.txt needs more memory.*split the file"):
        read(write(tmp_path / "a.txt", "Rent"))


def test_a_damaged_page_is_named_and_the_rest_is_read(tmp_path):
    path = pdf(tmp_path / "a.pdf", "One.", "Two.")
    content = read(write(path, path.read_bytes().replace(b"/Count 2", b"/Count 3")))
    assert content.text == "One.\n\nTwo."
    assert content.warnings == ("Page 3 could not be read, because the file is damaged there.",)


def test_entities_do_not_bring_in_other_files(tmp_path):
    secret = write(tmp_path / "secret.txt", "private")
    xml = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{secret.as_uri()}">]><d><p><t>Rent &e;</t></p></d>'
    assert read(package(tmp_path / "a.docx", {"word/document.xml": xml})).text == "Rent"


def spoil(data, rng):
    start = rng.randrange(len(data))
    end = start + rng.choice([1, 1, 4, 40, len(data)])
    return (
        data[:start] + rng.choice([b"", b"0", rng.randbytes(1), data[start:end] * 2]) + data[end:]
    )


@pytest.mark.parametrize("format", BUILDERS)
def test_random_damage_gives_whole_pages_or_a_refusal(tmp_path, format):
    path = build(tmp_path, format, "Rent is due\nmonthly.", "Notice takes 60 days.")
    data, rng = path.read_bytes(), random.Random(format)
    parts = {}
    if format in ("docx", "epub"):
        with ZipFile(path) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
    for attempt in range(100):
        if parts and attempt % 2:
            name = rng.choice(list(parts))
            package(path, parts | {name: spoil(parts[name], rng)})
        else:
            write(path, spoil(data, rng))
        try:
            content = read(path)
        except DocumentError as error:
            assert path.name in str(error)
        else:
            assert (content.pages[0].start, content.pages[-1].end) == (0, len(content.text))
            assert all(first.end == second.start for first, second in pairwise(content.pages))
            assert b"\0" not in content.text.encode()


def test_the_file_size_limit(tmp_path):
    path = write(tmp_path / "a.txt", "rent " * 200_000)
    assert read(path, file_mb=1).text.startswith("rent")
    os.truncate(path, 501_000_000)
    with pytest.raises(DocumentError, match=r"501\.0 MB, and the limit is 500.*FOVEA_MAX_FILE_MB"):
        read(path)


@pytest.mark.parametrize("format", BUILDERS)
def test_the_page_limit(tmp_path, format):
    path = build(tmp_path, format, "One.", "Two.", "Three.")
    assert len(read(path, pages=3).pages) == 3
    with pytest.raises(DocumentError, match=r"3 pages, and the limit is 2.*FOVEA_MAX_PAGES"):
        read(path, pages=2)


def test_too_many_pdf_pages_are_refused_before_any_is_read(tmp_path):
    reports = []
    with pytest.raises(DocumentError):
        parsers.read(
            build(tmp_path, "pdf", "", ""), limits=Limits(pages=1), progress=reports.append
        )
    assert reports == []


@pytest.mark.parametrize("format", ["docx", "epub"])
def test_the_unpacked_size_limit(tmp_path, format):
    path = build(tmp_path, format, "rent " * 120_000, "fees " * 120_000)
    assert len(read(path, unpacked_mb=2).pages) == 2
    with pytest.raises(DocumentError, match=r"unpacks to 1\.2 MB.*FOVEA_MAX_UNPACKED_MB"):
        read(path, unpacked_mb=1)


@pytest.mark.parametrize("format", ["docx", "epub", "html"])
def test_the_nesting_limit(tmp_path, format):
    def nested(depth):
        if format == "docx":
            body = "<w:sdt>" * depth + paragraph("Rent") + "</w:sdt>" * depth
            return docx(tmp_path / "a.docx", body)
        return build(tmp_path, format, "<div>" * depth + "Rent" + "</div>" * depth)

    assert read(nested(990)).text == read(nested(1500), nesting=2000).text == "Rent"
    for depth in (1500, 100_000):
        with pytest.raises(DocumentError, match=r"limit is 1,000.*FOVEA_MAX_NESTING"):
            read(nested(depth))


def test_the_question_limit():
    Limits().check_question("?" * 4000)
    with pytest.raises(UsageError, match=r"4,001 characters.*FOVEA_MAX_QUESTION_CHARACTERS"):
        Limits().check_question("?" * 4001)


def test_limits_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("FOVEA_MAX_PAGES", " 7 ")
    monkeypatch.setenv("FOVEA_MAX_FILE_MB", "")
    assert Limits.from_environment() == Limits(pages=7)


@pytest.mark.parametrize("value", ["0", "-1", "1.5", "many"])
def test_a_limit_that_is_no_count_is_refused(monkeypatch, value):
    monkeypatch.setenv("FOVEA_MAX_PAGES", value)
    with pytest.raises(UsageError, match="FOVEA_MAX_PAGES"):
        Limits.from_environment()
