"""Ways to turn a window's tokens into fewer KV slots."""

from collections.abc import Collection, Sequence
from typing import Protocol

from fovea.errors import ModelError
from fovea.models.condensers.select import Select
from fovea.models.kv import KV
from fovea.models.model import LanguageModel
from fovea.models.windows import Window
from fovea.settings import CondenserName


class Condenser(Protocol):
    """Reads a window once, and gives its memory at several ratios."""

    @property
    def identity(self) -> str:
        """Changes with the method and its weights."""

    @property
    def recall(self) -> int:
        """How many preceding windows it reads the coarse memory of."""

    def condense(
        self, windows: Sequence[Window], ratios: Collection[int], earlier: Sequence[KV] = ()
    ) -> list[dict[int, KV]]:
        """For each window, ceil(tokens / ratio) slots at each ratio. Ratio 1 is its own KV.

        The windows are read together, each behind `earlier` and unaware of the others.
        """


def load_condenser(name: CondenserName, model: LanguageModel) -> Condenser:
    if name == "beacon":
        raise ModelError("This release has no beacon condenser. Use --condenser select.")
    return Select(model)
