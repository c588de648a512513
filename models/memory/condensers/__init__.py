"""Ways to turn a window's tokens into fewer KV slots."""

from collections.abc import Collection, Sequence
from typing import Protocol

from fovea.models.adapters.beacon.files import SHIPPED, load_beacons, locate
from fovea.models.architectures.kv import KV
from fovea.models.memory.condensers.beacon import Beacon
from fovea.models.memory.condensers.keydiff import KeyDiff
from fovea.models.memory.condensers.mean import Mean
from fovea.models.memory.windows import Window
from fovea.models.runtime.loading import contents
from fovea.models.runtime.model import LanguageModel
from fovea.settings import CondenserName, Settings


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


def choose_condenser(settings: Settings, model: str) -> CondenserName:
    """The shipped beacons are not used unasked, since answers are no better with them."""
    if settings.condenser != "auto":
        return settings.condenser
    return "select" if settings.beacons == "auto" and locate("auto", model) == SHIPPED else "beacon"


def load_condenser(name: CondenserName, model: LanguageModel, beacons: str = "auto") -> Condenser:
    """`beacons` is the setting of that name."""
    if name != "beacon":
        return KeyDiff(model) if name == "select" else Mean(model)
    path = locate(beacons, model.name)
    return Beacon(model, load_beacons(path, model), f"beacon 1 {contents(path)}")
