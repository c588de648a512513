"""Which stride and ratio each step of a stream takes."""

import math
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, get_args

from rank_bm25 import BM25Okapi

from fovea.errors import UsageError
from fovea.models.adapters.beacon.layout import Layout
from fovea.models.adapters.beacon.options import RandomPolicy

UNCONDENSED = 0  # the ratio at which raw slots enter memory as they are
_ADAPT = re.compile(r"adapt-([0-9]+)")


@dataclass(frozen=True, slots=True)
class Step:
    """What is known of a stream when a window is to be condensed."""

    index: int  # of complete windows only
    start: int  # the window's first token
    received: int  # tokens so far, with those that wait to be read
    room: int  # the positions that memory leaves
    latest: int | None  # the ratio of the last step that had beacons
    must_condense: bool = False  # or else the example would teach nothing


@dataclass(frozen=True, slots=True)
class Schedule:
    """A pure function of its seed and the step. Only adapt-N minds how the text arrives."""

    window: int
    strides: tuple[int, ...]
    ratios: tuple[int, ...]
    stride_policy: str = "step-random"
    ratio_policy: str = "step-random"  # or sequence, adapt-N or retrieval
    top_k: int = 3  # strides that retrieval gives the lower ratio
    seed: str = ""
    focus: tuple[range, ...] = ()  # tokens whose strides take the lowest ratio

    def check(self, layout: Layout, positions: float) -> None:
        """Refuse what cannot run. `positions` are those that the prefix leaves."""
        self._check_policies()
        if not all(max(1, layout.sinks) <= stride <= self.window for stride in self.strides):
            raise UsageError(
                f"Strides {self.strides} do not suit a window of {self.window} tokens and "
                f"{layout.sinks} sinks. Choose strides between the two."
            )
        if layout.interleaved and set(self.strides) != {self.window}:
            raise UsageError("Interleaved beacons need a stride of the whole window. Leave it out.")
        # A policy that draws passes over a ratio that does not suit the stride; others cannot.
        enough = all if self.ratio_policy in ("sequence", "retrieval") else any
        for ratio in self.ratios:
            if not enough(_suits(layout, ratio, stride) for stride in self.strides):
                raise UsageError(
                    f"A ratio of {ratio} does not divide strides of {self.strides} tokens. "
                    f"Choose ratios that do, or {UNCONDENSED} to leave a stride uncondensed."
                )
        for stride in self.strides:
            if not any(_suits(layout, ratio, stride) for ratio in self.ratios):
                raise UsageError(f"No ratio divides the stride {stride}. Add one that does.")
        if self.reach(layout) + layout.sinks > positions:
            raise UsageError(
                f"A window of {self.window:,} tokens and its beacons do not fit the model's "
                f"{positions:,} positions. Choose a shorter window."
            )

    def reach(self, layout: Layout) -> int:
        """The most positions that a window and its beacons take."""
        finest = min(filter(None, self.ratios), default=self.window)
        return self.window + (self.window // finest if layout.interleaved or layout.chained else 1)

    def steps(self, tokens: int) -> int:
        """The complete windows in so many tokens, at the longest stride."""
        return max(0, (tokens - self.window) // max(self.strides) + 1)

    def retrieving(self, text: Sequence[int], question: Sequence[int]) -> Self:
        """Focused on the strides of `text` that match `question` best, if that is the policy."""
        stride = self.strides[0]
        if self.ratio_policy != "retrieval" or len(text) < stride:
            return self
        spans = [range(t * stride, (t + 1) * stride) for t in range(len(text) // stride)]
        scores = _Okapi([text[s.start : s.stop] for s in spans], k1=0.9, b=0.4).get_scores(question)
        best = sorted(range(len(spans)), key=lambda t: -scores[t])[: self.top_k]
        return replace(self, focus=tuple(spans[t] for t in best if scores[t] > 0))

    def choose(self, layout: Layout, step: Step) -> tuple[int, int]:
        """The stride and the ratio."""
        stride = self._draw("stride", self.stride_policy, self.strides, step)
        ratios = sorted(ratio for ratio in self.ratios if _suits(layout, ratio, stride))
        if step.must_condense:
            ratios = list(filter(None, ratios)) or ratios
        if overlaps(self.focus, range(step.start, step.start + stride)):
            return stride, ratios[0]
        if self.ratio_policy == "retrieval":
            return stride, ratios[-1]
        if self.ratio_policy == "sequence":
            listed = self.ratios[min(step.index, len(self.ratios) - 1)]
            return stride, listed if listed in ratios else ratios[0]
        if adapt := _ADAPT.fullmatch(self.ratio_policy):
            return stride, self._adapted(layout, stride, ratios, step, int(adapt[1]))
        return stride, self._draw("ratio", self.ratio_policy, ratios, step)

    def _adapted(
        self, layout: Layout, stride: int, ratios: Sequence[int], step: Step, more: int
    ) -> int:
        """The finest ratio at which `more` tokens will still fit. It rises if more text comes."""
        strides = (step.received + more - step.start - self.window) // stride + 1
        room = step.room - self.reach(layout)
        allowed = (ratio for ratio in ratios if ratio >= (step.latest or 0))
        fitting = (ratio for ratio in allowed if strides * (stride // (ratio or 1)) <= room)
        return next(fitting, ratios[-1])

    def _draw(self, what: str, policy: str, choices: Sequence[int], step: Step) -> int:
        own = random.Random(f"{self.seed} {what} {step.index}")
        afresh = policy == "step-random" or (policy == "mix-random" and own.random() < 0.5)
        if afresh:
            return own.choice(choices)
        # By rank, so that the instance keeps its choice wherever the stride allows it.
        return max(choices, key=lambda each: random.Random(f"{self.seed} {what}={each}").random())

    def _check_policies(self) -> None:
        drawn = get_args(RandomPolicy)
        if self.stride_policy not in drawn:
            raise UsageError(
                f"There is no stride policy {self.stride_policy!r}. Choose from {', '.join(drawn)}."
            )
        fixed = self.ratio_policy in ("sequence", "retrieval")
        if not (fixed or self.ratio_policy in drawn or _ADAPT.fullmatch(self.ratio_policy)):
            raise UsageError(
                f"There is no ratio policy {self.ratio_policy!r}. Choose from {', '.join(drawn)}, "
                "sequence, retrieval, or adapt-N with N the tokens still to come."
            )
        if not self.strides or not self.ratios:
            raise UsageError("A stream needs a stride and a ratio. Give at least one of each.")
        shape = len(self.strides), len(set(self.ratios)), self.top_k > 0
        if self.ratio_policy == "retrieval" and shape != (1, 2, True):
            raise UsageError(
                "The retrieval policy needs one stride, two ratios and a top-k above 0, not "
                f"{self.strides}, {self.ratios} and {self.top_k}."
            )


class _Okapi(BM25Okapi):  # type: ignore[misc]
    def _calc_idf(self, holders: dict[int, int]) -> None:
        """Positive even for a token that most strides hold."""
        total = self.corpus_size
        self.idf = {t: math.log1p((total - n + 0.5) / (n + 0.5)) for t, n in holders.items()}


def overlaps(spans: Sequence[range], tokens: range) -> bool:
    return any(span.start < tokens.stop and tokens.start < span.stop for span in spans)


def _suits(layout: Layout, ratio: int, stride: int) -> bool:
    covers = layout.scheme == "full-coverage" and not layout.interleaved
    return ratio == UNCONDENSED or (0 < ratio <= stride and (covers or stride % ratio == 0))
