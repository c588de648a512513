"""From what the model wrote to an answer with its status and quotes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fovea.answers import Alternative, Answer, Citation, MemoryUse, Timing, TokenLogprob
from fovea.ingest.search.terms import terms
from fovea.ingest.search.windows import sentences
from fovea.ingest.store.store import Store
from fovea.models.decoding.generation import Generation
from fovea.qa.citations import Quotes
from fovea.qa.prompt import AssembledPrompt
from fovea.qa.retrieval import Retrieval

NOT_FOUND = "The documents do not answer this."
_REFUSALS = ("not found", "not mentioned", "not specified", "not stated", "not enough information")
_DRESSING = re.compile(r"^\W*(answer\W*)?|\W+$")
_POSSESSIVE = re.compile(r"[^'‘’]*s['’]")
_OWN_REFUSAL = re.compile(
    r"\W*(unfortunately, )?(the (given |provided )?(text|document|passage)s?( above)? "
    r"do(es)?( not|n't) (give|mention|provide|contain|say|specify|state|answer)"
    r"|there is no (information|mention)|I (don't|do not) (know|have))",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Part:
    """A reading, its prompt, and the search for its reply."""

    reading: Retrieval
    briefing: AssembledPrompt
    search: Generation

    @property
    def _matched(self) -> bool:
        return any(passage.score for passage in self.briefing.passages)

    def shown(self) -> str:
        """The reply so far, as far as the finished answer is sure to begin with it."""
        text = _trimmed(self.search.text)
        undecided = _may_decline(text) or not self._matched
        return "" if undecided or self.reading.section is not None else text

    def answer(self, store: Store) -> Answer:
        reading, briefing, settings = self.reading, self.briefing, self.search.settings
        best, decode = self.search.completions[0], self.search.chat.decode
        text = _trimmed(best.text)
        if reading.section is not None and best.finish == "length":
            text = _opening_sentences(text)
        quotes = Quotes(store, reading.documents, briefing.passages)
        citations = quotes.supporting(reading.question if reading.section is None else "", text)
        unsupported = not citations and not self._matched and reading.section is None
        if (
            _declines(text)
            or (not text and best.finish == "end")
            or (settings.decline and unsupported)
        ):
            text = NOT_FOUND
        declined = text == NOT_FOUND or (settings.decline and _OWN_REFUSAL.match(text))
        ranked = self.search.completions if settings.beams > 1 else ()
        scored = zip(best.tokens, best.logprobs, strict=True) if settings.logprobs else ()
        return Answer(
            text=text,
            status="not_found" if declined else "answered",
            citations=() if declined else citations,
            nearest=quotes.nearest(reading.question) if declined else (),
            memory=briefing.memory(),
            timing=Timing(new_tokens=len(best.tokens)),
            finish_reason=best.finish,
            notes=briefing.notes + (() if declined else _doubts(text, citations)),
            alternatives=tuple(Alternative(each.text.strip(), each.score) for each in ranked),
            logprobs=tuple(TokenLogprob(decode([token]), logprob) for token, logprob in scored),
        )


def labelled(readings: Sequence[Retrieval], answers: Sequence[Answer]) -> str:
    """The text of the parts that are finished."""
    return "\n\n".join(
        ": ".join(filter(None, (reading.label, answer.text)))
        for reading, answer in zip(readings, answers, strict=False)
    )


def combine(readings: Sequence[Retrieval], answers: Sequence[Answer]) -> Answer:
    if len(answers) == 1:
        return replace(answers[0], text=labelled(readings, answers))
    answered = any(answer.status == "answered" for answer in answers)
    return Answer(
        text=labelled(readings, answers),
        status="answered" if answered else "not_found",
        citations=tuple(citation for answer in answers for citation in answer.citations),
        nearest=() if answered else tuple(c for answer in answers for c in answer.nearest[:1]),
        memory=MemoryUse(
            sum(answer.memory.document_tokens for answer in answers),
            sum(answer.memory.slots for answer in answers),
            tuple(window for answer in answers for window in answer.memory.windows),
        ),
        timing=Timing(new_tokens=sum(answer.timing.new_tokens for answer in answers)),
        finish_reason="length" if any(a.finish_reason == "length" for a in answers) else "end",
        notes=tuple(dict.fromkeys(note for answer in answers for note in answer.notes)),
        logprobs=tuple(logprob for answer in answers for logprob in answer.logprobs),
    )


def _trimmed(text: str) -> str:
    """An answer cut from "60 days' notice" should not keep the apostrophe."""
    text = text.strip()
    return text[:-1] if _POSSESSIVE.fullmatch(text) else text


def _doubts(text: str, citations: Sequence[Citation]) -> tuple[str, ...]:
    quoted = set(terms(" ".join(citation.quote for citation in citations)))
    unquoted = [term for term in terms(text) if term[0].isdigit() and term not in quoted]
    return ("The answer has a figure that its quotes do not. Check it.",) if unquoted else ()


def _declines(text: str) -> bool:
    bare = _DRESSING.sub("", text.lower())
    return bare.startswith(_REFUSALS) or bare == "not"


def _may_decline(text: str) -> bool:
    bare = _DRESSING.sub("", text.lower())
    return _declines(text) or any(opening.startswith(bare) for opening in (*_REFUSALS, "answer"))


def _opening_sentences(text: str) -> str:
    """A summary that runs to the limit has usually begun to repeat itself."""
    whole = sentences(text)[:-1][:2]
    return text[: whole[-1].end] if whole else text
