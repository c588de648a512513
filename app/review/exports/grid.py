"""Where each row of a review lies in a grid of documents and questions."""

from collections import Counter
from dataclasses import dataclass

from fovea.review.table import Table

_QUESTIONS_ACROSS = 30  # More than this go down the side, unless there are yet more documents.
_Place = tuple[tuple[str, str], int]  # a question and its type, and which time it is asked


@dataclass(frozen=True, slots=True)
class Grid:
    corner: str  # what the lines are
    columns: list[str]
    lines: list[tuple[str, dict[int, int]]]  # a heading, and the row's index in each used column


def lay_out(review: Table) -> Grid:
    """A question that is asked twice of one document gets two places."""
    documents = review.by_document()
    asked = [(entry.cell.row.question, entry.cell.row.type.name) for entry in review.entries]
    places: dict[int, tuple[int, _Place]] = {}
    for document, indices in enumerate(documents.values()):
        times: Counter[tuple[str, str]] = Counter()
        for index in indices:
            times[asked[index]] += 1
            places[index] = document, (asked[index], times[asked[index]])
    questions: dict[_Place, int] = {}
    for index in range(len(asked)):
        questions.setdefault(places[index][1], len(questions))

    texts, names = [text for (text, _), _ in questions], list(documents)
    turned = len(texts) > max(_QUESTIONS_ACROSS, len(names))
    lines: list[tuple[str, dict[int, int]]] = [(each, {}) for each in (texts if turned else names)]
    for index, (document, question) in places.items():
        place = document, questions[question]
        line, column = reversed(place) if turned else place
        lines[line][1][column] = index
    return Grid("Question", names, lines) if turned else Grid("Document", texts, lines)
