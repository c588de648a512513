import pytest

from tests.ingest.fixtures import docx, outline, page_texts, paragraph, read, run


@pytest.fixture
def content_of(tmp_path):
    return lambda *body, **parts: read(docx(tmp_path / "lease.docx", "".join(body), **parts))


def cell(*runs, properties=""):
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{paragraph(*runs)}</w:tc>"


def row(*cells, properties=""):
    body = "".join(text if text.startswith("<w:tc>") else cell(text) for text in cells)
    return f"<w:tr><w:trPr>{properties}</w:trPr>{body}</w:tr>"


def table(*rows):
    return f"<w:tbl>{''.join(rows)}</w:tbl>"


def test_a_table_keeps_its_place_and_rows(content_of):
    fees = table(row("Service", "Fee"), row("Audit", "$400"))
    content = content_of(paragraph("Before."), fees, paragraph("After."))
    assert content.text == "Before.\n\nService | Fee\nAudit | $400\n\nAfter."
    assert (content.format, content.warnings) == ("docx", ())


def test_merged_cells_keep_values_under_their_headers(content_of):
    fees = table(
        row(cell("Leeds", properties='<w:vMerge w:val="restart"/>'), "Key", "40"),
        row(cell(properties="<w:vMerge/>"), "Card", "15"),
        row(cell("Total", properties='<w:gridSpan w:val="2"/>'), "55"),
        row("Tax", "11", properties='<w:gridBefore w:val="1"/>'),
    )
    assert content_of(fees).text == "Leeds | Key | 40\nLeeds | Card | 15\nTotal |  | 55\n| Tax | 11"


def test_tracked_changes_are_accepted(content_of):
    deleted = "<w:del><w:r><w:delText>30 days</w:delText></w:r></w:del>"
    content = content_of(
        paragraph("Notice is ", deleted, f"<w:ins>{run('60 days')}</w:ins>", "."),
        paragraph(f"<w:moveFrom>{run('Moved. ')}</w:moveFrom>", "Stays. "),
        paragraph("One ", properties="<w:rPr><w:del/></w:rPr>"),
        paragraph("paragraph. ", f"<w:moveTo>{run('Moved.')}</w:moveTo>"),
        table(row("Old", "1", properties="<w:del/>"), row("New", "2")),
    )
    assert content.text == "Notice is 60 days.\n\nStays.\n\nOne paragraph. Moved.\n\nNew | 2"
    assert content.warnings == ("It has tracked changes, and was read as if all were accepted.",)


def test_notes_follow_the_paragraph_or_table_that_cites_them(content_of):
    content = content_of(
        paragraph("Rent is 400", '<w:r><w:footnoteReference w:id="7"/></w:r>', " a month."),
        table(
            row("Key", cell("40", '<w:r><w:endnoteReference w:id="7"/></w:r>')), row("Card", "5")
        ),
        footnotes=f'<w:footnote w:id="7">{paragraph("Before tax.")}</w:footnote>',
        endnotes=f'<w:endnote w:id="7">{paragraph("Refunded.")}</w:endnote>',
    )
    assert content.text.split("\n\n") == [
        "Rent is 400[1] a month.",
        "[1] Before tax.",
        "Key | 40[2]\nCard | 5",
        "[2] Refunded.",
    ]


def test_clause_numbers_are_counted_as_word_shows_them(content_of):
    formats = [("decimal", "%1."), ("decimal", "%1.%2"), ("lowerRoman", "(%3)")]
    levels = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="{4 if depth == 0 else 1}"/>'
        f'<w:numFmt w:val="{style}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for depth, (style, text) in enumerate(formats)
    )
    numbering = (
        f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    )
    item = '<w:numPr><w:ilvl w:val="{}"/><w:numId w:val="1"/></w:numPr>'
    clauses = (paragraph("x", properties=item.format(depth)) for depth in (0, 1, 1, 2, 2, 0, 1))
    markers = content_of(*clauses, numbering=numbering).text.split()[::2]
    assert markers == ["4.", "4.1", "4.2", "(i)", "(ii)", "5.", "5.1"]


def test_headings_and_pages(content_of):
    styles = (
        '<w:style w:styleId="berschrift2"><w:name w:val="heading 2"/></w:style>'
        '<w:style w:styleId="Clause"><w:basedOn w:val="berschrift2"/></w:style>'
    )
    rendered = "<w:r><w:lastRenderedPageBreak/></w:r>"
    content = content_of(
        paragraph("Cover", '<w:r><w:br w:type="page"/></w:r>'),
        paragraph(rendered, "Fees", properties='<w:pStyle w:val="Clause"/>'),
        paragraph("Rent is ", rendered, "due."),
        styles=styles,
    )
    assert content.text == "Cover\n\nFees\n\nRent is due."
    assert page_texts(content) == ["Cover", "Fees\n\nRent is", "due."]
    assert outline(content) == [("Fees", 2, 2)]


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        (["con", "fiden", "<w:r><w:softHyphen/></w:r>", "tial"], "confidential"),
        (["non", "<w:r><w:noBreakHyphen/></w:r>", "compete"], "non-compete"),
        (["10", run("2", '<w:vertAlign w:val="superscript"/>')], "10²"),
        (["Seen", run(" hidden", "<w:vanish/>")], "Seen"),
        (["<w:r><w:instrText>REF x</w:instrText></w:r>", "Clause 4"], "Clause 4"),
        ([f"<w:sdt><w:sdtContent>{run('Ada')}</w:sdtContent></w:sdt>"], "Ada"),
        ([f"<w:hyperlink>{run('the site')}</w:hyperlink>"], "the site"),
    ],
)
def test_runs(content_of, runs, text):
    assert content_of(paragraph(*runs)).text == text


def test_a_text_box_is_read_once(content_of):
    box = f"<w:txbxContent>{paragraph('Draft')}</w:txbxContent>"
    both = f"<mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
    shape = f"<w:r><mc:AlternateContent>{both}</mc:AlternateContent></w:r>"
    assert content_of(paragraph("Rent.", shape)).text == "Rent.\n\nDraft"


def test_running_heads_are_given_once(content_of):
    content = content_of(paragraph("Rent."), header=paragraph("Matter 7"), footer=paragraph("12"))
    assert content.text == "Rent.\n\nMatter 7"


def test_an_embedded_document_is_named_as_unread(content_of):
    [warning] = content_of(paragraph("Rent."), "<w:altChunk/>").warnings
    assert "embeds another document" in warning
