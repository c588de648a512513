"""Where each row of a review lies in a grid of documents and questions."""

from collections import Counter
from dataclasses import dataclass

from fovea.review.table import Table

_QUESTIONS_ACROSS = 30  # More than this go down the side, unless there are yet more documents.


@dataclass(frozen=True, slots=True)
class Grid:
    corner: str  # what the lines are
    columns: list[str]
    lines: list[tuple[str, dict[int, int]]]  # a heading, and the row's index in each used column


def lay_out(review: Table) -> Grid:
    """A question that is asked twice of one document gets two places."""
    documents, asked = review.by_document(), review.questions()
    places: dict[int, tuple[int, tuple[str, int]]] = {}
    for document, indices in enumerate(documents.values()):
        times: Counter[str] = Counter()
        for index in indices:
            times[asked[index]] += 1
            places[index] = document, (asked[index], times[asked[index]])
    questions: dict[tuple[str, int], int] = {}
    for index in range(len(asked)):
        questions.setdefault(places[index][1], len(questions))

    texts, names = [text for text, _ in questions], list(documents)
    turned = len(texts) > max(_QUESTIONS_ACROSS, len(names))
    lines: list[tuple[str, dict[int, int]]] = [(each, {}) for each in (texts if turned else names)]
    for index, (document, question) in places.items():
        place = document, questions[question]
        line, column = reversed(place) if turned else place
        lines[line][1][column] = index
    return Grid("Question", names, lines) if turned else Grid("Document", texts, lines)
