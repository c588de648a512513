"""The files that models derive from a document, as the store needs to handle them."""

from collections.abc import Sequence
from pathlib import Path

from fovea.models.memory import layout


class Derived:
    def inherit(self, old: Path, new: Path, origins: Sequence[int | None]) -> None:
        from fovea.qa.retrieval import dense  # late, because it imports numpy

        layout.inherit(old, new, origins)
        dense.inherit(old, new, origins)

    def drop_fine(self, library: Path) -> bool:
        return layout.drop_fine(library)
