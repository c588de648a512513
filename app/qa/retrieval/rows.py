"""A question that spells out the label of a table's row is about that row.

BM25 misses this, because "net income" is two common words among hundreds of figures.
"""

import re

from fovea.ingest.search.terms import content_terms
from fovea.qa.retrieval.synonyms import reworded

_LABEL = re.compile(r"^([^|\n]{3,80}) \| (?=.*\d)", re.MULTILINE)
_ONLY_ASKING = frozenset(
    content_terms("total much many fiscal year change grow growth increase decrease percentage")
)


class RowNames:
    def __init__(self, question: str) -> None:
        self._asked, self._reworded = _subject(question), _subject(reworded(question))

    def best_share(self, text: str) -> float:
        """How much of the question the best label in `text` accounts for, from 0 to 1."""
        labels = (_subject(label) for label in _LABEL.findall(text))
        named = (len(each) for each in labels if each <= self._asked or each <= self._reworded)
        return min(1, max(named, default=0) / (len(self._asked) or 1))


def _subject(text: str) -> frozenset[str]:
    words = (term for term in content_terms(text) if term.isalpha())
    return frozenset(words) - _ONLY_ASKING
