import pytest

from fovea.errors import DocumentError
from tests.ingest.fixtures import epub, outline, page_texts, read, write

BODY = "<p>The rent is due monthly.</p>"
LINKS = '<a href="/">Home</a> <a href="/about">About us</a>'


@pytest.fixture
def text_of(tmp_path):
    return lambda markup: read(write(tmp_path / "page.html", markup)).text


@pytest.mark.parametrize(
    "furniture",
    [
        f"<nav>{LINKS}</nav>",
        f'<div role="navigation">{LINKS}</div>',
        f'<div class="top-menu">{LINKS}</div>',
        f"<header>{LINKS}</header>",
        "<footer>All rights reserved</footer>",
        "<script>let a = '<p>code</p>';</script><style>p { color: red }</style>",
        '<p hidden>Secret</p><p style="display: none">Secret</p><!-- Secret -->',
        "<svg><title>Icon</title></svg><select><option>English</option></select>",
    ],
)
def test_navigation_and_unseen_parts_are_dropped(text_of, furniture):
    assert text_of(f"<body>{furniture}{BODY}</body>") == "The rent is due monthly."


def test_the_main_part_is_preferred(text_of):
    assert text_of(f"<div>We use cookies.</div><main>{BODY}</main>") == "The rent is due monthly."


def test_content_that_only_resembles_navigation_stays(text_of):
    page = (
        '<div class="menu">Soup costs 4.</div><article>Fish<footer>Signed, Ada</footer></article>'
    )
    assert text_of(page) == "Soup costs 4.\n\nFish\n\nSigned, Ada"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<P>con<b>fiden</b>tial\n   terms<BR>below<p>next", "confidential terms\nbelow\n\nnext"),
        ("M&uuml;ller &amp; S&#248;n&nbsp;&#150; &lt;b&gt;", "Müller & Søn – <b>"),
        ("10<sup>2</sup> on the 1<sup>st</sup>", "10² on the 1st"),
        ("Notice is <del>30</del><ins>60</ins> days.", "Notice is 60 days."),
        ("<s>90</s><b style='text-decoration: line-through'>60</b>30 days", "30 days"),
        ("<style>.old { display: none }</style><p>Rent<p class=old>Fee", "Rent"),
        ("Rent <font color=white>unseen</font>", "Rent"),
        ("<p style='color: white; background: navy'>Rent", "Rent"),
        ("<math><mfrac><mn>2</mn><mn>3</mn></mfrac></math> of votes", "2/3 of votes"),
        ("<input type=checkbox checked>Yes <input type=checkbox>No", "[x] Yes [ ] No"),
        ('<a href="https://a.example/9">the form</a>', "the form (https://a.example/9)"),
        ("<pre>a  b\n  c</pre>", "a  b\n  c"),
        ("<ruby>契約<rt>けいやく</rt></ruby>は", "契約は"),
        ('<ol start="3"><li>Pay<ol type="a"><li>cash</ol><li>Go</ol>', "3. Pay\na. cash\n4. Go"),
        ("<ul><li><p>Pay</p></li><li>Go</li></ul>", "• Pay\n• Go"),
        ("<title>Lease</title><p>Rent", "Lease\n\nRent"),
        ("<html><body><p>One</p></body></html><p>Two</p>", "One\n\nTwo"),
    ],
)
def test_markup(text_of, markup, text):
    assert text_of(markup) == text


def test_table_rows_are_whole(text_of):
    table = """<table><tr><th>Site<th>Item<th>Fee
        <tr><td rowspan="2">Leeds<td><p>Key</p><p>card</p><td>40
        <tr><td><td>(15)
        <tr><td colspan="2">Total<td>25</table>"""
    rows = ["Site | Item | Fee", "Leeds | Key card | 40", "Leeds |  | (15)", "Total |  | 25"]
    assert text_of(table).split("\n") == rows


def test_a_table_that_lays_out_the_page_keeps_its_paragraphs(text_of):
    text = text_of(f"<table><tr><td>Logo<td>{BODY * 100}</table>")
    assert text.split("\n\n") == ["Logo", *["The rent is due monthly."] * 100]


@pytest.mark.parametrize(
    ("declared", "actual", "text"),
    [
        ("koi8-r", "koi8-r", "Да"),
        ("iso-8859-1", "cp1252", "€5 – café"),
        ("iso-8859-1", "utf-8", "€5 – café"),
        ("utf-8", "cp1252", "€5 – café"),
        ("utf-8", "utf-16", "€5 – café"),
        ("no-such-thing", "cp1252", "€5 – café"),
    ],
)
def test_declared_encodings_may_be_wrong(text_of, declared, actual, text):
    assert text_of(f'<meta charset="{declared}"><p>{text}'.encode(actual)) == text


def test_epub_chapters_follow_the_spine(tmp_path):
    content = read(epub(tmp_path / "book.epub", "<h1>One</h1><p>Ice</p>", "<h2>Two</h2>Snow"))
    assert (content.format, content.text) == ("epub", "One\n\nIce\n\nTwo\n\nSnow")
    assert outline(content) == [("One", 1, 1), ("Two", 2, 1)]


def test_epub_print_pages_are_kept_out_of_the_sentence(tmp_path):
    first = '<span epub:type="pagebreak" title="iv"/><p>The pond '
    second = '<span role="doc-pagebreak" aria-label="Page 127">127</span>froze.</p>'
    content = read(epub(tmp_path / "book.epub", first + second))
    assert content.text == "The pond froze."
    assert page_texts(content) == ["The pond", "froze."]
    assert [page.label for page in content.pages] == ["iv", "127"]


def test_a_missing_epub_chapter_is_named(tmp_path):
    content = read(epub(tmp_path / "book.epub", "Ice", None, "Snow"))
    assert content.text == "Ice\n\nSnow"
    assert content.warnings == ("These chapters are missing from it: book/text/part 2.xhtml.",)


def test_drm_is_refused_but_an_encrypted_font_is_not(tmp_path):
    def book(part):
        listing = f'<encryption><CipherReference URI="{part}"/></encryption>'
        return epub(tmp_path / "book.epub", "Ice", extra={"META-INF/encryption.xml": listing})

    assert read(book("book/font.otf")).text == "Ice"
    with pytest.raises(DocumentError, match="DRM"):
        read(book("book/text/part%201.xhtml"))
