import pytest
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Inches

from tests.ingest.fixtures import outline, page_texts, read

PLACE = Inches(1), Inches(2), Inches(4), Inches(2)


@pytest.fixture
def deck():
    return Presentation()


def slide(deck, title, layout=5):
    added = deck.slides.add_slide(deck.slide_layouts[layout])
    added.shapes.title.text = title
    return added


def content_of(deck, tmp_path):
    deck.save(tmp_path / "a.pptx")
    return read(tmp_path / "a.pptx")


def test_a_slide_is_a_page_with_its_notes(deck, tmp_path):
    first = slide(deck, "Refit", layout=1)
    first.placeholders[1].text = "Seven weeks\nTwo floors"
    first.notes_slide.notes_text_frame.text = "Loans are extended."
    slide(deck, "Draft").element.set("show", "0")
    shapes = slide(deck, "Costs").shapes
    for text, left, top in ("Lower", 1, 5), ("Upper", 1, 3), ("Off the slide", 30, 3):
        shapes.add_textbox(Inches(left), Inches(top), *PLACE[2:]).text = text
    content = content_of(deck, tmp_path)
    assert page_texts(content) == [
        "Refit\n\n• Seven weeks\n• Two floors\n\nSpeaker's notes: Loans are extended.",
        "",
        "Costs\n\nUpper\n\nLower",
    ]
    assert outline(content) == [("Refit", 1, 1), ("Costs", 1, 3)]
    assert content.warnings == ("Hidden slides, on page 2, were left out.",)


def test_a_merged_heading_is_repeated(deck, tmp_path):
    table = slide(deck, "Fees").shapes.add_table(2, 3, *PLACE).table
    table.cell(0, 1).merge(table.cell(0, 2))
    for place, text in {(0, 0): "Item", (0, 1): "Fee", (1, 0): "Key", (1, 2): "40"}.items():
        table.cell(*place).text = text
    assert content_of(deck, tmp_path).text == "Fees\n\nItem | Fee | Fee\nKey |  | 40"


def test_a_chart_gives_its_data_as_shown(deck, tmp_path):
    data = CategoryChartData(number_format="0%")
    data.categories = ["May", "June"]
    data.add_series("Let", (0.5, None))
    data.add_series("Sold", (0.25, 0.1))
    slide(deck, "Flats").shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, *PLACE, data)
    rows = "Category | Let | Sold\nMay | 50% | 25%\nJune |  | 10%"
    assert content_of(deck, tmp_path).text == f"Flats\n\nChart\n\n{rows}"
