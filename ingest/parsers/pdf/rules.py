"""Ruled lines, as seen with the text upright."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from fovea.ingest.parsers.pdf.pieces import Box, Frame, holds

SNAP = 2.5  # points within which two rules are taken to meet


class Rule(NamedTuple):
    at: float  # the depth of a level rule, or the place along the line of an upright one
    start: float
    end: float

    def covers(self, place: float) -> bool:
        return self.start <= place <= self.end


@dataclass(frozen=True, slots=True)
class Rules:
    """Each list is sorted, and the strokes of one rule are joined."""

    level: list[Rule] = field(default_factory=list)
    upright: list[Rule] = field(default_factory=list)

    @classmethod
    def of(cls, boxes: Iterable[Box], frame: Frame) -> Self:
        level, upright = [], []
        for box in boxes:
            left, top, right, bottom = frame.view(box)
            if right - left > bottom - top:
                level.append(Rule((top + bottom) / 2, left, right))
            else:
                upright.append(Rule((left + right) / 2, top, bottom))
        return cls(_join(level), _join(upright))

    def mirrored(self) -> "Rules":
        level = [Rule(rule.at, -rule.end, -rule.start) for rule in self.level]
        return Rules(level, [rule._replace(at=-rule.at) for rule in reversed(self.upright)])

    def outside(self, boxes: list[Box]) -> "Rules":
        """Without the rules that lie within one of the boxes, or are its sides."""
        wider = [(b[0] - SNAP, b[1] - SNAP, b[2] + SNAP, b[3] + SNAP) for b in boxes]

        def is_free(*ends: tuple[float, float]) -> bool:
            return not any(all(holds(box, end) for end in ends) for box in wider)

        return Rules(
            [r for r in self.level if is_free((r.start, r.at), (r.end, r.at))],
            [r for r in self.upright if is_free((r.at, r.start), (r.at, r.end))],
        )

    def walls(self, left: float, right: float, y: float) -> list[float]:
        """Where upright rules cross a stretch of a line."""
        return [at for at, top, bottom in self.upright if left < at < right and top < y < bottom]

    def between(self, top: float, bottom: float, x: float) -> list[Rule]:
        """The level rules that pass a place between two depths."""
        return [rule for rule in self.level if top < rule.at < bottom and rule.covers(x)]


def _join(strokes: list[Rule]) -> list[Rule]:
    lines: list[list[Rule]] = []
    for stroke in sorted(strokes):
        if lines and stroke.at - lines[-1][0].at < 1.2:
            lines[-1].append(stroke)
        else:
            lines.append([stroke])
    joined: list[Rule] = []
    for line in lines:
        at = line[0].at
        for stroke in sorted(line, key=lambda stroke: stroke.start):
            if joined and joined[-1].at == at and stroke.start < joined[-1].end + SNAP:
                joined[-1] = Rule(at, joined[-1].start, max(stroke.end, joined[-1].end))
            else:
                joined.append(Rule(at, stroke.start, stroke.end))
    return joined
