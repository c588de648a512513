"""Which questions go to the vision model, what it is shown, and what the answer says."""

import json
import sys
from io import BytesIO

import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from typer.testing import CliRunner

from fovea.cli import app
from fovea.errors import DocumentError, ModelError
from fovea.ingest.parsers import image
from fovea.ingest.parsers.pdf import ocr
from fovea.serving.models import Models
from tests.ingest.fixtures import paragraph, pdf, write
from tests.ingest.office import chart, linked_docx, picture, png, pointer

CAPTIONS = "Figure 1. Rainfall by month", "Figure 2. Visitors by season"
PROSE = "The mill opens at nine. Visitors pay four pounds for a ticket."
COLOURS = {(255, 0, 0): "red", (0, 0, 255): "blue"}


def colour_of(data):
    picture = Image.open(BytesIO(data)).convert("RGB")
    return COLOURS.get(picture.getpixel((picture.width // 2, picture.height // 2)))


class Eye:
    """Stands in for the model, and answers with the colour of what it is shown."""

    name, prompt = "eye", ""

    def answer(self, data, prompt, max_tokens):
        self.prompt = prompt
        return colour_of(data), 1


@pytest.fixture(autouse=True)
def eye(monkeypatch):
    monkeypatch.setattr(Models, "vision", eye := Eye())
    monkeypatch.setattr(ocr, "available", lambda: False)
    return eye


def report(path, above=False):
    pairs = zip(map(paragraph, CAPTIONS), (paragraph(picture(n)) for n in "ab"), strict=True)
    body = "".join(caption + shown if above else shown + caption for caption, shown in pairs)
    return linked_docx(path, paragraph(PROSE) + body, {"a": png("red"), "b": png("blue")})


@pytest.mark.parametrize("above", [False, True])
def test_a_named_figure_is_shown_to_the_model_and_cited(library, tmp_path, eye, above):
    path = report(tmp_path / "mill.docx", above)
    assert library.ask("What is in fig. 1?", path).text == "red"
    *_, text, answer = library.stream("What does Figure 2 show?", path)
    assert (text, answer.text, answer.route.kind, answer.model) == ("blue", "blue", "figure", "eye")
    assert answer.notes[0].startswith("This was read from a picture, Figure 2 of mill.docx")
    assert eye.prompt == f"{CAPTIONS[1]}\nWhat does Figure 2 show?"
    [cited] = answer.citations
    assert cited.quote == library.text("mill.docx", cited.start, cited.end) == CAPTIONS[1]
    assert colour_of(library.figure_image("mill.docx", cited.start)) == "blue"
    assert library.figure_image("mill.docx", 0) is None


def test_a_figure_in_a_pdf(library, tmp_path):
    def page(canvas):
        for caption, colour, y in zip(CAPTIONS, ("red", "blue"), (500, 150), strict=True):
            canvas.drawImage(ImageReader(BytesIO(png(colour))), 72, y, 300, 200)
            canvas.drawString(72, y - 15, caption)

    answer = library.ask("What does Figure 2 show?", pdf(tmp_path / "mill.pdf", PROSE, page))
    assert (answer.text, answer.citations[0].page) == ("blue", 2)


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("Which season has the most visitors?", "figure"),
        ("What does the rainfall chart show?", "figure"),
        ("What do visitors pay?", "question"),
        ("What does Figure 7 show?", "question"),
        ("Summarise", "summary"),
    ],
)
def test_a_caption_must_be_the_best_match(library, tmp_path, question, kind):
    assert library.ask(question, report(tmp_path / "mill.docx")).route.kind == kind


def test_a_chart_whose_data_is_stored_is_answered_from_that(library, tmp_path):
    body = paragraph(pointer("chart", "id", "c")) + paragraph(CAPTIONS[1])
    path = linked_docx(tmp_path / "mill.docx", body, {"c": chart({"May": 12, "June": 3})})
    answer = library.ask("What does Figure 2 show?", path)
    assert answer.route.kind == "question"
    assert not any("picture" in note for note in answer.notes)


def test_a_document_that_is_a_picture(library, tmp_path, monkeypatch):
    monkeypatch.setattr(image, "read_picture", lambda _: ("Visitors 40", ""))
    path = write(tmp_path / "visits.png", png("red"))
    assert library.ask("What does the chart show?", path).text == "red"
    assert library.ask("How many visitors?", path).route.kind == "question"


def test_without_the_extra_the_answer_says_so(library, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "num2words", None)
    answer = library.ask("What does Figure 2 show?", report(tmp_path / "mill.docx"))
    assert answer.notes[0].startswith("Figure 2 of mill.docx was not read")
    assert "'.[vision]'" in answer.notes[0]
    with pytest.raises(ModelError, match=r"a\.png was not read.*\[vision\]"):
        library.ask_image("What is it?", write(tmp_path / "a.png", png("red")))


def test_without_the_original_the_answer_says_so(library, tmp_path):
    library.add(path := report(tmp_path / "mill.docx"), condense=False)
    path.unlink()
    assert "has changed or gone" in library.ask("What does Figure 2 show?").notes[0]
    assert library.figure_image("mill.docx", library.text("mill.docx").index("Figure")) is None


def test_a_picture_on_the_command_line_needs_no_library(tmp_path):
    path = write(tmp_path / "a.png", png("blue"))
    result = CliRunner().invoke(app, ["ask", "Which colour?", "--image", str(path), "--json"])
    assert json.loads(result.stdout)["answer"] == "blue"


def test_a_picture_is_read_with_the_passages_of_named_documents(library, tmp_path, eye):
    path, notes = write(tmp_path / "a.png", png("red")), write(tmp_path / "mill.txt", PROSE)
    assert library.ask_image("Is this the ticket?", path, notes).sources == ("mill.txt",)
    assert eye.prompt == f"{PROSE}\nIs this the ticket?"


@pytest.mark.parametrize(("name", "message"), [("gone.png", "not exist"), ("a.png", "not a PNG")])
def test_what_is_no_picture_is_refused(library, tmp_path, name, message):
    write(tmp_path / "a.png", "Text")
    with pytest.raises(DocumentError, match=message):
        library.ask_image("What is it?", tmp_path / name)
