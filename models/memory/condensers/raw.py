"""What every condenser starts from."""

from collections.abc import Sequence

from fovea.models.architectures.kv import KV
from fovea.models.memory.windows import Window
from fovea.models.runtime.model import LanguageModel


def read_windows(
    model: LanguageModel, windows: Sequence[Window], earlier: Sequence[KV] = ()
) -> list[KV]:
    """Each window's own KV, read behind the prefix, `earlier` and its lead-in."""
    network, memory = model.network, [model.prefix, *earlier]
    texts = [(network.embed([*window.lead_in, *window.tokens]), memory) for window in windows]
    read = zip(windows, network.read_together(texts), strict=True)
    return [kv[len(window.lead_in) :] for window, kv in read]
