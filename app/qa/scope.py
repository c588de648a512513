"""The windows that a question draws on. A first token never waits for a walk over them all."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, zip_longest

from fovea.answers import MemoryUse, WindowUse
from fovea.ingest.records import Passage
from fovea.models.memory.plan import slots
from fovea.models.memory.windows import Window

_BEST, _REACH = 3, 4  # So many best matches bring in so many neighbours on each side.

Key = tuple[str, int]  # a document's name and a window's index


class Scope:
    def __init__(self, windows: Mapping[str, Sequence[Window]], section: range | None) -> None:
        self._windows = windows
        self._indices = {name: section or range(len(own)) for name, own in windows.items()}

    def __len__(self) -> int:
        return sum(map(len, self._indices.values()))

    def __iter__(self) -> Iterator[Key]:
        return ((name, index) for name, indices in self._indices.items() for index in indices)

    def tokens(self, key: Key) -> Sequence[int]:
        return self._windows[key[0]][key[1]].tokens

    def own_tokens(self, key: Key) -> Sequence[int]:
        """Without the headings that the window repeats."""
        return self._windows[key[0]][key[1]].own

    def in_reading_order(self, keys: Iterable[Key]) -> list[Key]:
        places = {name: place for place, name in enumerate(self._windows)}
        return sorted(keys, key=lambda key: (places[key[0]], key[1]))

    def ranked(self, matches: Sequence[Key]) -> Iterator[Key]:
        """Every window once: the matches, the neighbours of the best, then ever finer samples.

        The samples are the same for every question, so their memory stays resident.
        """
        steps = (step * side for step in range(1, _REACH + 1) for side in (-1, 1))
        near = ((name, index + step) for step in steps for name, index in matches[:_BEST])
        first = dict.fromkeys([*matches, *(key for key in near if key[1] in self._indices[key[0]])])
        turns = zip_longest(*(_spread(name, indices) for name, indices in self._indices.items()))
        return chain(first, (key for turn in turns for key in turn if key and key not in first))

    def use(self, passages: Sequence[Passage], ratios: Mapping[Key, int]) -> MemoryUse:
        scores = {(passage.document, passage.index): passage.score for passage in passages}
        return MemoryUse(
            document_tokens=sum(len(self.own_tokens(key)) for key in self),
            slots=sum(slots(len(self.tokens(key)), ratio) for key, ratio in ratios.items()),
            windows=tuple(WindowUse(*key, scores.get(key, 0.0), ratios.get(key)) for key in self),
        )


@lru_cache(maxsize=64)
def _spread(name: str, indices: range) -> list[Key]:
    """In an order whose every beginning covers the whole evenly: by their reversed bits."""
    return [(name, index) for index in sorted(indices, key=lambda index: f"{index:032b}"[::-1])]
