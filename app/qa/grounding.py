"""From what the model wrote to an answer that its quotes bear out."""

import re
from dataclasses import replace

from fovea.answers import Answer, Citation, Timing
from fovea.ingest.search.terms import content_terms, plain_words
from fovea.ingest.search.windows import sentences
from fovea.qa.abstain import NOT_FOUND, may_refuse, refuses
from fovea.qa.completion import IN_FULL, Statement, calculated, completed, counts_money, covers
from fovea.qa.evidence import Evidence, Quote
from fovea.qa.extremes import extreme
from fovea.qa.generation import Reply
from fovea.qa.pointing import looked_up, pointed_at
from fovea.qa.recital import missing_place, recited
from fovea.qa.tables import YEAR
from fovea.settings import Settings

_HELD = 160  # characters, or else the first sentence
_LAG = 3  # words, since "31.9" is not yet "31.9 billion", nor "September" a date
_MOST_QUOTES = 3
_FAITHFUL = 0.6  # the share of a summary sentence's words that its quotes must have
_POSSESSIVE = re.compile(r"[^'‘’]*s['’]")
_QUOTATION = re.compile(r'(?<!\S)["“]([^"“”]+)["”]')
_MISQUOTED = "The words in quotation marks are not exactly the document's. Go by the quote."
_NOT_A_COUNT = "The figure that matches is an amount of money, and the question asks for a count."
_WITHHELD = "The model gave a figure or name that the passages do not have, so it was left out."


def settled(reply: Reply, evidence: Evidence, settings: Settings) -> str:
    """The reply so far, as far as the finished answer is sure to begin with it."""
    text = _trimmed(reply.text)
    if evidence.retrieval.section is not None or not evidence.matched or reply.by_reader:
        return ""
    if not _is_checked(evidence, settings):
        return "" if may_refuse(text) else text
    spans = sentences(text)
    if may_refuse(text) or (len(text) < _HELD and (len(spans) < 2 or len(text.split()) < 8)):
        return ""
    if _unasked_year(evidence) or missing_place(evidence) or recited(evidence):
        return ""
    end = len(text.rsplit(maxsplit=_LAG)[0])
    doubt = evidence.facts.first_unsupported(text)
    if doubt is None or doubt >= end:
        return text[:end]
    return "" if doubt < min(_HELD, spans[0].end) else text[:doubt].rstrip()


def ground(reply: Reply, shown: str, evidence: Evidence, settings: Settings) -> Answer:
    """The answer begins with what has been `shown` of the reply."""
    question, text = evidence.retrieval.question, _trimmed(reply.text)
    answer = Answer(
        text=NOT_FOUND,
        status="not_found",
        memory=reply.memory,
        timing=Timing(reply.first_token_at, new_tokens=reply.new_tokens),  # `combine` rebases it
        finish_reason=reply.finish or "end",
        notes=reply.notes,
        alternatives=reply.alternatives,
        logprobs=reply.logprobs if settings.logprobs else (),
    )
    if evidence.retrieval.section is not None:
        statement = _summary(text, reply.finish == "length", evidence)
        answer = replace(answer, finish_reason="end")
    elif _is_checked(evidence, settings):
        statement = _recited_or_borne_out(text, shown, reply, evidence)
    elif _declines(text, shown, reply):
        statement = Statement()
    else:
        statement = _unchecked(text, evidence)
        if settings.decline and not statement.citations and not evidence.matched:
            statement = Statement()
    answer = replace(answer, notes=answer.notes + statement.notes)
    if statement.text is None:
        nearest = [piece for match in evidence.matches(question) for piece in match.quote.pieces]
        return replace(answer, nearest=tuple(nearest[:_MOST_QUOTES]))
    return replace(
        answer,
        text=statement.text,
        status="answered",
        citations=statement.citations,
        sources=_sources(statement.citations, evidence),
    )


def _is_checked(evidence: Evidence, settings: Settings) -> bool:
    return settings.decline and settings.mode != "full" and bool(evidence.retrieval.sharp)


def _declines(text: str, shown: str, reply: Reply) -> bool:
    return not shown and (refuses(text) or (not text and reply.finish == "end"))


def _recited_or_borne_out(text: str, shown: str, reply: Reply, evidence: Evidence) -> Statement:
    """What the source bears out. Asked what a place says, its own words prevail."""
    if missing := missing_place(evidence):
        return Statement(notes=(f"No {missing} was found.",))
    place = recited(evidence)
    if place and reply.by_reader:
        return place
    said = (
        Statement() if _declines(text, shown, reply) else _borne_out(text, shown, reply, evidence)
    )
    if not place:
        return said
    text = (said.text or "").partition(IN_FULL)[0]
    if not _drawn_from(place.text or "", text, evidence.retrieval.question):
        return place
    whole = "" if covers(text, place.text or "") else f"{IN_FULL}{place.text}"
    return replace(said, text=text + whole, citations=place.citations)


def _drawn_from(source: str, text: str, question: str) -> bool:
    """Whether most of what a reply adds to its question is in the source."""
    news = set(content_terms(text)).difference(content_terms(question))
    return 2 * len(news.intersection(content_terms(source))) > len(news)


def _borne_out(text: str, shown: str, reply: Reply, evidence: Evidence) -> Statement:
    """The reply made whole, without any fact that its source lacks."""
    if not shown and (worked_out := extreme(text, evidence) or calculated(text, evidence)):
        return worked_out
    if reply.by_reader and (cell := looked_up(evidence)):
        return cell
    notes: tuple[str, ...] = ()
    if (doubt := evidence.facts.first_unsupported(text)) is not None:
        whole_sentences = [span.end for span in sentences(text) if span.end <= doubt]
        kept = max(len(shown), *whole_sentences[-1:], 0)
        if not shown and len(text[:kept].split()) < 4:
            return Statement(notes=(_WITHHELD,))
        text, notes = text[:kept] + " […]" * (kept not in whole_sentences), (_WITHHELD,)
    if (year := _unasked_year(evidence)) and re.search(r"\d", YEAR.sub("", text)):
        return Statement(notes=(f"The passages that match have nothing on {year}.",))
    citations = _supporting(text, evidence)
    if not citations and not evidence.matched:
        return Statement()
    statement = Statement(text, citations, notes + (_MISQUOTED,) * _misquotes(text, evidence))
    if not shown and counts_money(statement, evidence):
        return Statement(notes=(_NOT_A_COUNT,))
    if reply.by_reader:
        return pointed_at(statement, reply, evidence)
    return completed(statement, evidence, may_rewrite=not shown)


def _misquotes(text: str, evidence: Evidence) -> bool:
    """Whether it puts words in quotation marks that the passages do not have in a row."""
    runs = (run for each in _QUOTATION.findall(text) for run in re.split(r"\.\.\.|…|\[", each))
    long_runs = (words for run in runs if len((words := plain_words(run)).split()) > 4)
    return any(words not in plain_words(evidence.sharp_text) for words in long_runs)


def _summary(text: str, cut_short: bool, evidence: Evidence) -> Statement:
    """The model's sentences that a key sentence bears out, or else the key sentences themselves."""
    borne_out: dict[str, Quote] = {}
    for span in sentences(text)[: -1 if cut_short else None]:
        claim = text[span.start : span.end]
        matches = evidence.matches("", claim)
        given = {term for match in matches[:2] for term in match.quote.terms}
        said = set(content_terms(claim))
        faithful = len(said & given) >= _FAITHFUL * max(len(said), 4)
        if faithful and evidence.facts.first_unsupported(claim) is None:
            borne_out[claim] = matches[0].quote
    in_order = sorted(evidence.quotes, key=lambda quote: quote.citation.start)
    borne_out = borne_out or {quote.text: quote for quote in in_order}
    citations = dict.fromkeys(piece for quote in borne_out.values() for piece in quote.pieces)
    return Statement(" ".join(borne_out), tuple(citations))


def _unchecked(text: str, evidence: Evidence) -> Statement:
    citations = _supporting(text, evidence)
    figures = set(re.findall(r"\d+", re.sub(r"(?<=\d),", "", text)))
    quoted = set(re.findall(r"\d+", re.sub(r"(?<=\d),", "", " ".join(c.quote for c in citations))))
    doubt = "The answer has a figure that its quotes do not. Check it."
    return Statement(text, citations, (doubt,) * (not figures <= quoted))


def _supporting(text: str, evidence: Evidence) -> tuple[Citation, ...]:
    """The best quote for each of the answer's sentences; none if no quote shares a word."""
    claims = [text[span.start : span.end] for span in sentences(text)]
    claims = [claim for claim in claims if len(claim) > len("Yes.")] or [text]
    best = (evidence.matches(evidence.retrieval.question, claim)[:1] for claim in claims)
    quotes = list(dict.fromkeys(match.quote for found in best for match in found))[:_MOST_QUOTES]
    return tuple(dict.fromkeys(c for quote in quotes for c in evidence.citations(quote)))


def _unasked_year(evidence: Evidence) -> str | None:
    """A year in the question that the sharp windows pass over, though they give others."""
    asked = YEAR.findall(evidence.retrieval.question)
    given = set(YEAR.findall(evidence.sharp_text)) if asked else set()
    return asked[0] if given and given.isdisjoint(asked) else None


def _sources(citations: tuple[Citation, ...], evidence: Evidence) -> tuple[str, ...]:
    """The documents quoted and that of the best match; without a quote, all that were read."""
    read = evidence.retrieval.retrieved[: 1 if citations else None]
    names = [each.document for each in citations] + [each.document for each in read]
    return tuple(dict.fromkeys(names))


def _trimmed(text: str) -> str:
    """An answer cut from "60 days' notice" should not keep the apostrophe."""
    text = text.strip()
    return text[:-1] if _POSSESSIVE.fullmatch(text) else text
