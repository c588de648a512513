"""What kind of question this is. In doubt, it is an ordinary one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from fovea.answers import Route
from fovea.ingest.records import Document
from fovea.qa.follow_ups import in_full
from fovea.qa.history import History
from fovea.qa.retrieval import MAX_DOCUMENTS
from fovea.settings import RetrievalOptions

_FILE = r"(document|file|pdf)"
_KIND_OF_DOCUMENT = (
    rf"({_FILE}|text|paper|book|report|story|article|contract|agreement|publication|novel|lease"
    r"|nda|filing|polic(y|ie)|stud(y|ie)|handbook|manual|standard|memo|letter|deed|thesis|deck"
    r"|presentation|transcript|judge?ment|opinion|regulation|proposal|prospectus|10-[kq])"
)
_WHOLE = rf"((th(is|e|ese)|my|our) )?([\w-]+ )?{_KIND_OF_DOCUMENT}s?|this|it|everything"
_OVERVIEW = re.compile(
    r"(please |(can|could) you )*("
    rf"what( is|'s| are) ({_WHOLE}) (all )?about"
    rf"|(summari[sz]e|tl;?dr)( ({_WHOLE}))?( for me)?"
    r"|((give|write)( me)? |what( is|'s| are) )?(an? |the )?(short |brief )?"
    rf"(summary|overview|gist|(main|key) (point|idea|topic|theme)s?)( (of|in) ({_WHOLE}))?"
    r")(,? please)?\W*",
    re.IGNORECASE,
)
_EACH_DOCUMENT = re.compile(
    # "In each lease" ranges over the files; "keep all policies in force" does not.
    r"(^\W*|\b(in|of|for|across|under|do|does|did|is|are|which|compare) )"
    rf"((each|every|both)( of)?( the| these)?|(all( of)?|which of) these)( \w+)? "
    rf"{_KIND_OF_DOCUMENT}s?\b"
    rf"|\b(all|each|every|both)( of)?( the| my)? {_FILE}s?\W*$"
    rf"|\bcompare\b.{{0,80}}\b({_KIND_OF_DOCUMENT}s|them)\b"
    r"|\b(in|of|for) (each|both)( one| of them)?\W*$|\bdoes each \w+\W*$|^\W*do both\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Request:
    """A checked question about stored documents."""

    question: str
    documents: Sequence[Document]
    pinned: Sequence[tuple[str, int]] = ()
    earlier: Sequence[str] = ()  # the questions before it, answered or not
    history: History = field(default_factory=History)


def route(request: Request, options: RetrievalOptions) -> tuple[Route, Request]:
    """The decision, and the request as it reads once that is taken."""
    earlier = request.earlier
    if asks_for_overview(request.question) or (earlier and asks_for_overview(earlier[-1])):
        earlier = ()
    question, follows = in_full(request.question, earlier)
    if question != request.question and not follows:  # The last answer would only be repeated.
        request = replace(request, history=History())
    documents, named = request.documents, False
    chooses = not options.is_baseline and not request.pinned
    if chooses:
        question, documents, named = _narrowed(question, documents)
    several = chooses and 1 < len(documents) <= MAX_DOCUMENTS
    if not options.is_baseline and asks_for_overview(question):
        decision = Route("summary", question)
    elif several and (named or _EACH_DOCUMENT.search(question)):
        decision = Route("each_document", question)
    else:
        decision = Route("follow_up" if follows else "question", question)
    return decision, replace(request, question=question, documents=documents)


def asks_for_overview(question: str) -> bool:
    return bool(_OVERVIEW.fullmatch(" ".join(question.split())))


def _narrowed(question: str, documents: Sequence[Document]) -> tuple[str, Sequence[Document], bool]:
    """The question without the names of files, which neither the index nor the model knows.

    Also the files that it names, or else all, and whether it names any.
    """
    named, folded = [], question.casefold()
    for document in sorted(documents, key=lambda document: -len(document.name)):
        if "." in document.name and document.name.casefold() in folded:
            name = rf"(?<![\w.-]){re.escape(document.name)}(?![\w-])"
            question, count = re.subn(name, "the text", question, flags=re.IGNORECASE)
            named += [document] * bool(count)
    return question, [each for each in documents if each in named] or documents, bool(named)
