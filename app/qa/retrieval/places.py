"""The places that a question names: a part, a page, a definition, the front matter."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from fovea.ingest.records import Element, Span
from fovea.ingest.search.terms import content_terms
from fovea.ingest.structure import SECTIONS, Structure, name_of
from fovea.ingest.structure.blocks import CAPTIONS
from fovea.ingest.structure.instruments import KINDS
from fovea.ingest.structure.numbering import DIVISIONS, NUMBER, Rank, numbers

Kind = Literal["section", "table", "figure", "page", "definition", "front matter"]

# People call any numbered provision by any of these, whatever the document calls it.
_PROVISIONS = "article clause control para para. paragraph requirement sec. section subsection §"
_ANY_PROVISION = frozenset([*_PROVISIONS.split(), "subclause", "subparagraph", "step", "point", ""])
_ROWS = "line", "box", "question"
_NOUNS = sorted({*DIVISIONS, *CAPTIONS, *_ANY_PROVISION, *_ROWS} - {""}, key=len, reverse=True)
_ITEMS = r"(?:\s?\(\w{1,4}\)){1,5}"
_NUMBER = rf"(?:\d{{1,3}}[a-z]|{NUMBER})(?![\w’']|\.\d)"
_REFERENCE = re.compile(
    rf"""(?<!\w)(?P<noun>(?i:{"|".join(map(re.escape, _NOUNS))}))(?i:s|§)?(?:\s+|(?<=[§.]))
            (?:(?P<number>{_NUMBER}|[a-h](?=\W*$|\s(?:say|list|cover|contain)))|(?=\(\w{{1,4}}\)))
            (?P<items>{_ITEMS})?(?:\s(?:and|or|&)\s(?P<second>(?=[\dA-H]){_NUMBER}))?
      | (?<![\w.$])(?P<bare>\d{{1,2}}(?:\.\d{{1,3}}){{2,5}}|\d{{1,2}}(?:\.\d{{1,2}})?(?=\([a-z])
            |(?:(?<=does\s)|(?<=under\s))\d{{1,2}}\.\d{{1,2}}(?![\d%]))(?P<its>{_ITEMS})?""",
    re.VERBOSE,
)
_PAGE = re.compile(
    r"\b(?:(?:pages?|slides?)\s+|pp?\.\s?|pg\.?\s?)(?P<first>\d{1,4}|[ivxl]{1,6}|[a-z]-\d{1,3})\b"
    r"(?:\s?(?:[-–]|to|and)\s?(?P<last>\d{1,4})\b)?|\b(?P<end>first|last|final) (?:page|slide)\b",
    re.IGNORECASE,
)
_ASKS_MEANING = re.compile(
    r"\b(defin(e[sd]?|itions?)|mean(s|t|ing)?\b(?! (of \d|[a-z]+ (of|for|in)\b))|stands? for"
    r"|short for|refers? to|counts? as|constitutes?|qualif(y|ies) as|abbreviation|acronym"
    r"|wh(at|ich) (events|circumstances|grounds) (are|amount|give|make))",
    re.IGNORECASE,
)
_WHOLE = (
    rf"{KINDS}|article|book|deck|document|file|filing|form|guide|handbook|manual|memo|nda|paper"
    r"|presentation|publication|report|spec|specification|standard|study|summary|thesis|10-[kq]|8-k"
)
_IT = rf"(?:it|this|(?:the|this)\s(?:[\w-]+\s){{0,3}}(?:{_WHOLE}))\b"
_FRONT_MATTER = re.compile(
    rf"""\b(?:authors?\b|who\s(?:wrote|authored)|doi\b|isbn\b|cover\spage|registrant
      |who\s(?:published|issued|prepared|presented|filed)\s{_IT}
      |(?:title|name|date|version|edition|publisher)\s(?:of|is)\s{_IT}(?:\sis\sthis)?\W*$
      |(?:the|its|full|\w+['’]s)\s(?:title|date|publisher)\W*$
      |{_IT}\s(?:last\s)?(?:called|titled|dated|published|issued|written|made
        |signed|entered|released|filed|executed|revised|updated|come\sout|between|from\W*$)
      |(?:publication|issue|filing|agreement|contract)\sdate|date\sof\s(?:publication|issue)
      |(?:who|which|what)\s(?:\w+\s){{0,3}}parties\s?(?:to\b|in\b|of\b|\W*$)
      |(?:which|what)\s(?:journal|conference)\b
      |(?:what|which)\s(?:kind|type|sort)\sof\s(?:{_WHOLE})\sis\s(?:it|this))""",
    re.IGNORECASE | re.VERBOSE,
)
_PART = r"(?:section|clause|chapter|article|provision)s?"
_TITLED = re.compile(
    rf"""\b{_PART}\s(?:on|about|covering|called|headed|(?:en)?titled)\s(?P<after>[^,?]{{1,60}}?)
            (?=\s(?:say|cover|require|provide)|[,?]|\W*$)
      | \bthe\s(?P<before>(?:(?!the\s)[\w&“”"-]+\s){{1,4}}){_PART}\b(?!\s\d)
      | \bthe\s(?P<alone>abstract|introduction|conclusions?|executive\ssummary)\b
            (?!\sof\s(?!{_IT}))""",
    re.IGNORECASE | re.VERBOSE,
)
_ASKS_FINDINGS = re.compile(
    r"\b((main|key|principal) (finding|result|conclusion)s?|takeaways?|(they|authors?) conclude)"
    rf"( (of|from|in) {_IT})?\W*$",
    re.IGNORECASE,
)
_INSTRUMENT = re.compile(
    rf"\b(?:the|this|[\w-]+['’]s) (?:(?!the )[\w-]+ ){{1,4}}?(?:{KINDS})\b", re.I
)
_OF_THE_AUTHORS = re.compile(r"\b(do|does|did|have|are|were) the authors?\b(?!\W*$| of)", re.I)
_FRONT = 2500  # characters
_FILLERS = frozenset(
    content_terms(
        "define definition mean meant meaning stand term word phrase under according use exactly "
        f"purpose context {_WHOLE.replace('|', ' ')}"
    )
)
_MOST_PAGES = 5
_SHORTEST_BODY = 20  # characters of a section. A heading with fewer is a line of the contents.
_FURTHER_WORDS = 2  # in the title of a conclusion, such as "and future work"


@dataclass(frozen=True, slots=True)
class Reference:
    """Something that a question names, and the spans of one document that it may mean."""

    name: str  # the same in every document
    kind: Kind
    spans: Sequence[Span]  # the likeliest first


def references(question: str, structure: Structure) -> list[Reference]:
    """Those that lead somewhere in this document."""
    found = [*_numbered(question, structure), *_pages(question, structure)]
    if not any(reference.spans for reference in found):
        found += [*_definitions(question, structure), *_front_matter(question, structure)]
    if not any(reference.spans for reference in found):
        found += _titled(question, structure)
    return [reference for reference in found if reference.spans]


def named_instruments(question: str, structure: Structure) -> list[Span]:
    """Of several agreements or notices in a file, those whose openings best fit the question."""
    named = [*_INSTRUMENT.findall(question), *re.findall(r"(?<=\s)[A-Z][\w-]+", question)]
    wanted = set(content_terms(" ".join(named)))
    fits = [wanted.intersection(content_terms(each.title)) for each in structure.instruments]
    shared = set.intersection(*fits) if len(fits) > 1 else set()
    best = max(map(len, fits), default=0)
    return [
        Span(each.start, each.end)
        for each, fit in zip(structure.instruments, fits, strict=True)
        if len(fit) == best and fit - shared - _FILLERS
    ]


def without_instruments(question: str, structures: Sequence[Structure]) -> str:
    """An agreement's name says where to look. Searched for, it would find the title page."""

    def shortened(name: re.Match[str]) -> str:
        return "it" if any(named_instruments(name[0], each) for each in structures) else name[0]

    return _INSTRUMENT.sub(shortened, question)


def _numbered(question: str, structure: Structure) -> Iterator[Reference]:
    found: list[Reference] = []
    for match in _REFERENCE.finditer(question):
        noun = (match["noun"] or "").lower()
        items = re.findall(r"\(\w+\)", match["items"] or match["its"] or "")
        kind: Kind = "section"
        if noun in CAPTIONS:
            kind = "table" if CAPTIONS[noun] == "table" else "figure"
        for number in [match["number"] or match["bare"], *filter(None, [match["second"]])]:
            spans = _provision(structure, noun, number, items)
            found.append(Reference(f"{noun} {number}{items}", kind, spans))
    # In "paragraph (b) of section 4", the one says where the other is.
    for inner in found:
        enclosing = [span for outer in found if outer is not inner for span in outer.spans]
        within = [span for span in inner.spans if any(_holds(e, span) for e in enclosing)]
        held = [span for other in found if other is not inner for span in other.spans]
        if within or not any(_holds(span, h) for span in inner.spans for h in held):
            yield Reference(inner.name, inner.kind, within or inner.spans)


def _provision(
    structure: Structure, noun: str, number: str | None, items: Sequence[str]
) -> list[Span]:
    spans = _labelled(structure, noun, number) if number else [Span(0, len(structure.text))]
    for depth, item in enumerate(items):
        label = item.strip("()")
        inner = [
            element
            for element in structure.elements
            if element.label.strip("().") == label and any(_holds(s, element) for s in spans)
        ]
        if not inner:  # The item may stand in the middle of a sentence.
            return spans if number or depth else _run_in_items(structure, item)
        top = min(element.level for element in inner)
        spans = [Span(e.start, e.end) for e in inner if e.level == top or not (number or depth)]
    return spans


def _run_in_items(structure: Structure, item: str) -> list[Span]:
    """Items that follow one another within a paragraph, each up to the next."""
    opening = r"(?<=[.:;] )\(\w{1,6}\) [A-Z]"
    items = re.finditer(rf"(?={re.escape(item)}){opening}.*?(?= {opening}|$)", structure.text, re.M)
    return [Span(*each.span()) for each in items]


def _labelled(structure: Structure, noun: str, number: str) -> list[Span]:
    """The elements with a number: those called by the same noun, or else by none or a like one."""
    wanted, by_noun = numbers(number), dict[str, list[Span]]()
    for element in structure.elements:
        own, _, count = element.label.lower().replace("§", "§ ").rpartition(" ")
        if count and numbers(count) == wanted:
            own = "()" if count.endswith(")") else _noun(own.strip(), element)
            by_noun.setdefault(own, []).append(Span(element.start, element.end))
    if same := by_noun.get(CAPTIONS.get(noun, noun)):
        return same
    if noun in _ANY_PROVISION:
        like = [span for own in by_noun if own in _ANY_PROVISION for span in by_noun[own]]
        like = like or _subdivisions(structure, wanted)
    else:
        unnamed = noun in _ROWS or DIVISIONS.get(noun, Rank.ATTACHMENT) > Rank.ATTACHMENT
        like = by_noun.get("", []) if unnamed else []
    return _opening_lines(structure, noun, number) + like if noun in _ROWS or not like else like


def _subdivisions(structure: Structure, number: tuple[int, ...]) -> list[Span]:
    """Clauses 5.1 to 5.9 are section 5, even if its heading was not recognised."""
    runs: list[Span] = []
    for element in structure.elements:
        if element.label[:1].isdigit() and numbers(element.label)[:-1] == number:
            joins = runs and not structure.text[runs[-1].end : element.start].strip()
            runs.append(Span(runs.pop().start if joins else element.start, element.end))
    return runs


def _noun(own: str, element: Element) -> str:
    return own if element.kind in SECTIONS else element.kind


def _opening_lines(structure: Structure, noun: str, number: str) -> list[Span]:
    """Lines that open with a label which the structure lacks, as a table's rows may."""
    named = rf"(?i:{re.escape(noun)}) ?" if noun else ""
    optional = "?" if noun in _ROWS or "." in number else ""
    label = rf"(?:{named}){optional}(?i:{re.escape(number)})"
    lines = re.finditer(rf"^[#*| ]*{label}[.:]?(?: [|–—-])? +[A-Z“\"(].*", structure.text, re.M)
    spans = (Span(*line.span()) for line in lines)
    return [span for span in spans if not structure.share_of_contents(span)]


def _titled(question: str, structure: Structure) -> Iterator[Reference]:
    """The sections with a title that the question gives, the closest in wording first."""
    named = _TITLED.search(question)
    implied = "conclusion" if _ASKS_FINDINGS.search(question) else ""
    if not (wanted := set(content_terms(named[named.lastgroup or 0] if named else implied))):
        return
    fitting = sorted(
        (len(own - wanted), each.level, each.start, each.end)
        for each in structure.elements
        if each.kind in SECTIONS and (own := set(content_terms(each.title))) >= wanted
        if each.end - each.start - len(name_of(each)) >= _SHORTEST_BODY
    )
    spans = [Span(start, end) for more, _, start, end in fitting if named or more <= _FURTHER_WORDS]
    yield Reference("title", "section", spans)


def _pages(question: str, structure: Structure) -> Iterator[Reference]:
    """By its printed label, or else by its place in the file."""
    pages = structure.pages
    for match in _PAGE.finditer(question) if len(pages) > 1 else ():
        if match["end"]:
            chosen = [pages[0 if match["end"].lower() == "first" else -1]]
        else:
            first, last = match["first"].lower(), match["last"]
            labels = [first]
            if last and first.isdecimal():
                labels += map(str, range(int(first) + 1, int(last) + 1)[:_MOST_PAGES])
            chosen = [page for page in pages if page.label.lower() in labels]
            chosen = chosen or [page for page in pages if str(page.page) in labels]
        yield Reference(match[0], "page", [Span(p.start, p.end) for p in chosen if p.end > p.start])


def _definitions(question: str, structure: Structure) -> Iterator[Reference]:
    """Of the longest defined term in a question that asks what it means, or only what it is."""
    asked = content_terms(question)
    subject, explicit = set(asked) - _FILLERS, _ASKS_MEANING.search(question)
    if not explicit and not re.match(r"\W*(wh(at|o)(['’]s| is| are)|explain)\b", question, re.I):
        return
    quoted = set(content_terms(" ".join(re.findall(r"[“\"‘](.+?)[”\"’]", question))))
    fitting = []
    for definition in structure.definitions:
        term = set(content_terms(definition.term))
        if term and term.issubset(asked) and (term - _FILLERS or term == quoted or not subject):
            fit = term == quoted, len(term & subject) / (len(subject) or 1)
            if fit[0] or fit[1] >= (0.3 if explicit else 1) or not subject:
                fitting.append((fit, definition))
    best = max((fit for fit, _ in fitting), default=None)
    found = sorted((each for fit, each in fitting if fit == best), key=lambda each: each.form)
    spans = [_whole_clause(structure, Span(each.start, each.end), each.at) for each in found]
    yield Reference("definition", "definition", spans)


def _whole_clause(structure: Structure, sentence: Span, at: int) -> Span:
    """A definition that opens a clause or a list takes in all of it."""
    opened = [e for e in structure.around(at) if e.kind in ("clause", "list") and at - e.start < 60]
    return Span(sentence.start, max([sentence.end, *(element.end for element in opened[-1:])]))


def _front_matter(question: str, structure: Structure) -> Iterator[Reference]:
    if _FRONT_MATTER.search(question) and not _OF_THE_AUTHORS.search(question):
        named = named_instruments(question, structure) or [Span(0, len(structure.text))]
        spans = [Span(each.start, min(each.end, each.start + _FRONT)) for each in named]
        yield Reference("front matter", "front matter", spans)


def _holds(outer: Span, inner: Span | Element) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end and outer != inner
