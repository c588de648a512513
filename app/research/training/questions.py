"""The questions that a reader learns from: a set's own, and kinds that such sets lack."""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, groupby, takewhile
from typing import Literal

from fovea.ingest.records import Span
from fovea.ingest.search.terms import content_terms
from fovea.ingest.search.windows import sentences
from fovea.research.evaluation.datasets import Item, QuestionSet

Placement = Literal["as ranked", "condensed", "withheld"]

_BLURRED = 0.1
_IN_COMPANY = 0.1  # Libraries hold more than one file.
_EPISODE = 12  # documents
_LONGEST_SENTENCE = 260  # characters
_LONGEST_OPTION = 70
_OPTION_MARKS = "A. B. C. D.", "A) B) C) D)", "(a) (b) (c) (d)", "1. 2. 3. 4."
_PICK_ONE = "", "Which is it?", "Which option is right?", "Choose one."
_ASKS_WHY = re.compile(
    r"why\b|how (?!many|much|long|old|far|often|large|big|high|tall|deep|fast|.*\bfeel\b)", re.I
)
_NAMES_SOMETHING = re.compile(r"[a-z] [A-Z][a-z]")
_PHRASE = re.compile(r"[^\W\d_]{3,}( [^\W\d_]+){1,3}")
_CLAIM = re.compile(
    r"((?:The|An?) (?:[\w'-]+ ){1,6}?)"
    r"(is|are|was|were|can|could|may|must|will) (?:not )?([\w'-]+(?: [\w'-]+){1,9})[,.;]"
)
_TOPIC_QUESTIONS = (
    "What does the document say about {}?",
    "What does the publication say about {}?",
    "What does it say on {}?",
    "What is said regarding {}?",
    "Does the text mention {}?",
    "Is there anything on {}?",
    "Tell me about {}.",
    "Explain {}",
)
_IN_A_SENTENCE = "Answer in a full sentence.", "Reply with a whole sentence.", "Quote the text."
_IN_BRIEF = "Be brief.", "You are a helpful assistant.", "Answer from the documents only."


@dataclass(frozen=True, slots=True)
class TrainingExample:
    document: str
    question: str
    answer: str | None  # None if it should be declined
    evidence: tuple[Span, ...] = ()
    placement: Placement = "as ranked"  # of the windows that hold the evidence
    instructions: str = ""
    history: tuple[tuple[str, str], ...] = ()
    blurred: bool = False  # Even the retrieved windows are at the middle ratio.
    beside: tuple[str, ...] = ()  # other documents that it is asked of too


def examples(questions: QuestionSet, count: int, rng: random.Random) -> list[TrainingExample]:
    """A mix of `count` examples. No item of a kind comes twice before all have come once."""
    source = _Source(questions.texts, questions.items, rng)
    kinds: dict[Callable[[], Iterator[TrainingExample]], int] = {
        source.plain: 73,
        source.condensed: 3,
        source.in_sentences: 2,
        source.follow_ups: 2,
        source.about_topics: 2,
        source.yes_or_no: 1,
        source.choices: 1,
        source.foreign: 5,
        source.withheld: 5,
        source.unanswerable: 6,
    }
    pools = [(pool, share) for kind, share in kinds.items() if (pool := list(kind()))]
    total, chosen = sum(share for _, share in pools), list[TrainingExample]()
    for pool, share in pools:
        rng.shuffle(pool)
        chosen += [pool[number % len(pool)] for number in range(-(-count * share // total))]
    rng.shuffle(chosen)
    # Of every kind alike, or blurred memory would tell whether to decline.
    mixed = [replace(example, blurred=rng.random() < _BLURRED) for example in chosen[:count]]
    return list(_in_episodes(mixed, rng))


def _in_episodes(mixed: Sequence[TrainingExample], rng: random.Random) -> Iterator[TrainingExample]:
    """A few documents at a time, so that their KV is read once and then stays in the cache."""
    names = list(dict.fromkeys(example.document for example in mixed))
    rng.shuffle(names)
    for first in range(0, len(names), _EPISODE):
        episode = names[first : first + _EPISODE]
        for example in mixed:
            if example.document in episode:
                in_company = example.answer and rng.random() < _IN_COMPANY
                beside = rng.sample(episode, min(len(episode), 3)) if in_company else ()
                yield replace(example, beside=tuple(beside))


class _Source:
    def __init__(self, texts: Mapping[str, str], items: Sequence[Item], rng: random.Random) -> None:
        self._texts, self._items, self._rng = texts, items, rng
        self._sentences = {name: sentences(text) for name, text in texts.items()}
        answerable = (item for item in items if item.answers and not item.options)
        self._plain = sorted(map(self._example, answerable), key=lambda example: example.document)
        self._located = [example for example in self._plain if example.evidence]

    def plain(self) -> Iterator[TrainingExample]:
        """As asked; now and then with harmless instructions or an unrelated turn before."""
        for before, example in zip(self._plain[-9:] + self._plain, self._plain, strict=False):
            draw = self._rng.random()
            if draw < 0.03:
                yield replace(example, instructions=self._rng.choice(_IN_BRIEF))
            elif draw < 0.08 and before.answer:
                yield replace(example, history=((before.question, before.answer),))
            else:
                yield example

    def condensed(self) -> Iterator[TrainingExample]:
        return (replace(example, placement="condensed") for example in self._located)

    def withheld(self) -> Iterator[TrainingExample]:
        """Only where the evidence is a short span, which is seldom told twice."""
        exact = (example for example in self._located if self._sentence(example))
        return (replace(example, answer=None, placement="withheld") for example in exact)

    def unanswerable(self) -> Iterator[TrainingExample]:
        return (TrainingExample(i.document, i.question, None) for i in self._items if not i.answers)

    def foreign(self) -> Iterator[TrainingExample]:
        """Asked of the likest of a few other documents, since any other is too easily told.

        A question that names nothing, such as "Which law governs?", may suit them all.
        """
        words = {name: set(content_terms(text)) for name, text in sorted(self._texts.items())}
        answered = {(example.document, example.question) for example in self._plain}
        particular = [each for each in self._plain if _NAMES_SOMETHING.search(each.question)]
        for example in [*particular, *list(self.about_topics())[::2]]:
            others = [name for name in words if name != example.document]
            if others := [name for name in others if (name, example.question) not in answered]:
                own, drawn = words[example.document], self._rng.choices(others, k=3)
                likeness = {name: len(own & words[name]) / (len(words[name]) + 1) for name in drawn}
                yield TrainingExample(max(drawn, key=likeness.__getitem__), example.question, None)

    def choices(self) -> Iterator[TrainingExample]:
        """Among answers to like questions. The option is spelt out: a letter first is a guess."""
        alike: dict[tuple[str, str], list[str]] = defaultdict(list)
        for example in self._located:
            alike[example.document, _opening(example.question)].append(example.answer or "")
        for example in self._located:
            answer = example.answer or ""
            wrong = {*alike[example.document, _opening(example.question)]} - {answer}
            short = sorted(each for each in wrong if len(each) <= _LONGEST_OPTION)
            if len(short) >= 3 and len(answer) <= _LONGEST_OPTION:
                options = self._rng.sample([answer, *self._rng.sample(short, 3)], 4)
                marks, closing = self._rng.choice(_OPTION_MARKS), self._rng.choice(_PICK_ONE)
                lines = example.question, *map("{} {}".format, marks.split(), options), closing
                yield replace(example, question="\n".join(lines).strip())

    def in_sentences(self) -> Iterator[TrainingExample]:
        """More of why and how, and a few questions that ask for a sentence outright."""
        for example in self._located:
            if _ASKS_WHY.match(example.question):
                yield example
            elif self._rng.random() < 0.02 and (sentence := self._sentence(example)):
                asked = self._rng.choice(_IN_A_SENTENCE)
                yield replace(example, answer=sentence, instructions=asked)

    def about_topics(self) -> Iterator[TrainingExample]:
        for example in self._located:
            topic, sentence = example.answer or "", self._sentence(example)
            if sentence and _PHRASE.fullmatch(topic) and self._is_rare(example.document, topic):
                question = self._rng.choice(_TOPIC_QUESTIONS).format(topic)
                yield replace(example, question=question, answer=sentence)

    def yes_or_no(self) -> Iterator[TrainingExample]:
        """Answered by the sentence that settles them: a small model's bare yes is a guess."""
        for name, spans in self._sentences.items():
            for span in spans:
                sentence = self._texts[name][span.start : span.end]
                if len(sentence) <= _LONGEST_SENTENCE and (claim := _CLAIM.match(sentence)):
                    subject, verb, rest = claim.groups()
                    question = f"{verb.capitalize()} {subject[0].lower()}{subject[1:]}{rest}?"
                    yield TrainingExample(name, question, " ".join(sentence.split()), (span,))

    def follow_ups(self) -> Iterator[TrainingExample]:
        """Two questions that differ in one phrase; the second is cut down to that phrase."""
        for _, group in groupby(self._located, key=lambda example: example.document):
            for first, second in combinations(group, 2):
                if (
                    not first.answer
                    or abs(first.evidence[0].start - second.evidence[0].start) > 800
                ):
                    continue
                phrase = _difference(first.question, second.question)
                if phrase and first.answer != second.answer:
                    opening = self._rng.choice(("And", "And", "What about", "And for"))
                    question = f"{first.question} {opening} {phrase}?"
                    history = ((first.question, first.answer),)
                    yield replace(second, question=question, history=history)

    def _example(self, item: Item) -> TrainingExample:
        text, evidence = self._texts[item.document], tuple(Span(*span) for span in item.evidence)
        why = _ASKS_WHY.match(item.question)
        answer = " ".join((max(item.answers, key=len) if why else item.answers[0]).split())
        for span in evidence:
            place = text.find(answer, span.start, span.end)
            evidence = evidence if place < 0 else (Span(place, place + len(answer)),)
        example = TrainingExample(
            item.document, item.question.strip(), answer.rstrip("."), evidence
        )
        if not why:
            return example
        whole = answer[:1].upper() + answer[1:] + "." * (answer[-1:] not in ".!?")
        is_sentence = answer[:1].isupper() and len(answer.split()) > 3
        return replace(example, answer=whole if is_sentence else self._sentence(example) or whole)

    def _sentence(self, example: TrainingExample) -> str | None:
        """The one sentence that holds the evidence, unless it is long."""
        for evidence in example.evidence[:1]:
            for span in self._sentences[example.document]:
                inside = span.start <= evidence.start and evidence.end <= span.end
                if inside and span.end - span.start <= _LONGEST_SENTENCE:
                    return " ".join(self._texts[example.document][span.start : span.end].split())
        return None

    def _is_rare(self, document: str, phrase: str) -> bool:
        return self._texts[document].count(phrase) <= 2


def _opening(question: str) -> str:
    return question.partition(" ")[0].lower()


def _difference(first: str, second: str) -> str | None:
    """The few words of `second` that stand in for a few of `first`, if that is all that differs."""
    old, new = first.rstrip("? ").split(), second.rstrip("? ").split()
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    phrase = new[head : len(new) - tail]
    alike = head >= 2 and head + tail >= 4 and 0 < len(old) - head - tail <= 4
    return " ".join(phrase) if alike and 0 < len(phrase) <= 4 else None


def _shared(old: Sequence[str], new: Sequence[str]) -> int:
    """How many words two questions open with alike."""
    return sum(takewhile(bool, map(str.__eq__, old, new)))
