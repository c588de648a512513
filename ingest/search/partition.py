"""Choose where to cut a text, so that an edit moves only the cuts near it.

Cutting greedily from the top lets one insertion shift every later window. Here, as in
content-defined chunking, a place that is the best within ten windows either way is always cut.
Between two such anchors the cuts are those of least cost, as in Knuth and Plass's line breaking.
"""

import math
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

_REACH = 10  # windows on either side of an anchor
_STRETCH = 8.0  # the cost of a window is this times the square of its relative error in length
_SHORTEST = 0.35  # of the ideal length, below which a window costs as much as a bad cut
_RUNT = 10.0
_JITTER = 0.02  # the most that a hash of the text adds to a cost, which settles ties locally

Lengths = Callable[[int], tuple[int, int]]  # the ideal and the longest window that starts here


def partition(text: str, costs: Mapping[int, float], stride: int, lengths: Lengths) -> list[int]:
    """The cuts, from 0 to the text's length. `costs` has a place within every longest window."""
    places = [0, *sorted(costs), len(text)]
    prices = [0.0, *(costs[place] + _jitter(text, place) for place in places[1:-1]), 0.0]
    anchors = [0, *_anchors(places, prices, _REACH * stride), len(places) - 1]
    cuts = [0]
    for first, last in pairwise(anchors):
        cuts += _cheapest(places[first : last + 1], prices[first : last + 1], lengths)
    return cuts


def _jitter(text: str, place: int) -> float:
    return _JITTER * zlib.crc32(text[max(0, place - 32) : place + 32].encode()) / 2**32


def _anchors(places: Sequence[int], prices: Sequence[float], reach: int) -> list[int]:
    """The indices of the places that are cheaper than all others within `reach`."""
    beaten = set()
    cheaper: list[int] = []  # a stack of ever dearer places
    for index in range(1, len(places) - 1):
        while cheaper and prices[cheaper[-1]] > prices[index]:
            if places[index] - places[dearer := cheaper.pop()] <= reach:
                beaten.add(dearer)
        if cheaper and places[index] - places[cheaper[-1]] <= reach:
            beaten.add(index)
        cheaper.append(index)
    inner = range(bisect_left(places, reach), bisect_right(places, places[-1] - reach))
    return [index for index in inner if index not in beaten]


def _cheapest(places: Sequence[int], prices: Sequence[float], lengths: Lengths) -> list[int]:
    """The best cuts after the first place, up to and with the last."""
    totals, previous = [0.0] + [math.inf] * (len(places) - 1), [0] * len(places)
    for index, start in enumerate(places):
        ideal, longest = lengths(start)
        for after in range(index + 1, bisect_right(places, start + longest, index)):
            share = (places[after] - start) / ideal
            cost = _STRETCH * (share - 1) ** 2 + _RUNT * (share < _SHORTEST)
            if (total := totals[index] + cost + prices[after]) < totals[after]:
                totals[after], previous[after] = total, index
    cuts, index = [], len(places) - 1
    while index:
        cuts.append(places[index])
        index = previous[index]
    return cuts[::-1]
