"""An answer as HTML, for Jupyter and its kin."""

from collections.abc import Iterable
from html import escape

from fovea.wording import GUESS, NEAREST, UNSURE, Quote, Shown, certainty, warnings

_LINES = "white-space: pre-wrap"
_FAINT = "opacity: 0.75"  # and no colours, so that it suits light and dark themes


def as_html(answer: Shown) -> str:
    if answer.certainty == "unsure":
        passages = [*answer.citations, *answer.nearest]
        parts = [_paragraph(UNSURE), _quotes(passages)] if passages else []
        parts.append(_paragraph(f"{GUESS} {answer.text}"))
    else:
        parts = [_paragraph(answer.text, f"{_LINES}; font-size: 1.1em"), _quotes(answer.citations)]
        parts += [_paragraph(NEAREST), _quotes(answer.nearest)] if answer.nearest else []
    notes = filter(None, (certainty(answer), *warnings(answer)))
    parts += [_paragraph(note, _FAINT) for note in notes]
    # The classes keep MathJax from reading "$10 to $50" as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _paragraph(text: str, style: str = _LINES) -> str:
    return f'<p style="{style}">{escape(text)}</p>'


def _quotes(quotes: Iterable[Quote]) -> str:
    return "".join(
        f"<blockquote>{_paragraph(each.quote)}{_paragraph(each.place, _FAINT)}</blockquote>"
        for each in quotes
    )
