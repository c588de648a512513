"""Where each row of a review lies in a grid of documents and questions."""

from collections import Counter
from dataclasses import dataclass

from fovea.review.table import Table

_QUESTIONS_ACROSS = 30  # More than this go down the side, unless there are yet more documents.
_Asked = tuple[str, str]  # a question and its type


@dataclass(frozen=True, slots=True)
class Axes:
    documents: list[str]
    questions: list[_Asked]
    places: list[tuple[int, int]]  # each row's document and question


@dataclass(frozen=True, slots=True)
class Grid:
    corner: str  # what the lines are
    columns: list[str]
    lines: list[tuple[str, dict[int, int]]]  # a heading, and the row's index in each used column


def axes_of(review: Table) -> Axes:
    """A question that is asked twice of one document gets two places."""
    documents: dict[str, int] = {}
    questions: dict[tuple[_Asked, int], int] = {}
    times: Counter[tuple[int, _Asked]] = Counter()
    places = []
    for cell in (entry.cell for entry in review.entries):
        asked = cell.row.question, cell.row.type.name
        document = documents.setdefault(cell.scope.name, len(documents))
        times[document, asked] += 1
        question = questions.setdefault((asked, times[document, asked]), len(questions))
        places.append((document, question))
    return Axes(list(documents), [asked for asked, _ in questions], places)


def lay_out(review: Table) -> Grid:
    axes = axes_of(review)
    texts, names = [text for text, _ in axes.questions], axes.documents
    turned = len(texts) > max(_QUESTIONS_ACROSS, len(names))
    lines: list[tuple[str, dict[int, int]]] = [(each, {}) for each in (texts if turned else names)]
    for index, place in enumerate(axes.places):
        line, column = reversed(place) if turned else place
        lines[line][1][column] = index
    return Grid("Question", names, lines) if turned else Grid("Document", texts, lines)
