"""The templates. They escape every value, so text stays text."""

from itertools import groupby
from pathlib import PurePath
from typing import Any

import jinja2

from fovea.ingest.search.terms import content_terms
from fovea.ingest.search.windows import sentences
from fovea.web import memory_map, model_menu, wording
from fovea.web.failures import reworded

SAMPLE = "supply-agreement.pdf"

_LISTED = 100  # documents or conversations
_CARDS = 6  # passages above an answer
_EXCERPT = 200  # characters of each
_BETWEEN_CELLS = " | "


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(**values)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _duration(seconds: float) -> str:
    if seconds < 55:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _excerpt(passage: str, question: str) -> str:
    """A passage's text, from the sentence that shares most words with the question."""
    asked = set(content_terms(question))
    shared = {
        span.start: len(asked.intersection(content_terms(passage[span.start : span.end])))
        for span in sentences(passage)
    }
    return passage[max(shared, key=shared.__getitem__, default=0) :][:_EXCERPT]


def _blocks(quote: str) -> list[str | list[list[str]]]:
    """A quote's runs of plain lines, and its runs of table rows as cells."""
    lines = filter(str.strip, quote.splitlines())
    return [
        [row.split(_BETWEEN_CELLS) for row in run] if is_table else "\n".join(run)
        for is_table, run in groupby(lines, lambda line: _BETWEEN_CELLS in line)
    ]


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("fovea.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "blocks": _blocks,
    "counted": counted,
    "duration": _duration,
    "excerpt": _excerpt,
    "reworded": reworded,
    "short": lambda model: PurePath(model).name,
}
_TEMPLATES.globals |= {
    "maps": memory_map,
    "models": model_menu,
    "wording": wording,
    "LISTED": _LISTED,
    "CARDS": _CARDS,
    "SAMPLE": SAMPLE,
}
