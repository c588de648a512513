"""Ways to turn a window's tokens into fewer KV slots."""

from collections.abc import Collection, Sequence
from typing import Protocol

from fovea.errors import ModelError
from fovea.models.condensers.select import Select
from fovea.models.kv import KV
from fovea.models.model import LanguageModel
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
        self, earlier: Sequence[KV], lead_in: list[int], tokens: list[int], ratios: Collection[int]
    ) -> dict[int, KV]:
        """ceil(tokens / ratio) slots for each ratio. Ratio 1 is the window's own KV."""


def load_condenser(name: CondenserName, model: LanguageModel) -> Condenser:
    if name == "beacon":
        raise ModelError(f"There are no beacon weights for {model.name}. Use --condenser select.")
    return Select(model)
