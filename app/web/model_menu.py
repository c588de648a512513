"""The models that the page offers, and where passages go if the model is on a server."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from cachetools.func import ttl_cache

from fovea.errors import UsageError
from fovea.models import catalog
from fovea.models.runtime import hub
from fovea.settings import ModelOptions

_RECHECK_S = 10  # The menu is drawn every second.


@dataclass(frozen=True, slots=True)
class Choice:
    alias: str
    name: str
    about: str
    download: str  # such as "6.2 GB"; empty if it is on this machine


def choices(options: ModelOptions) -> list[Choice]:
    """The smallest first. A server has models of its own."""
    return [] if options.endpoint else _recommended()


def larger_than(model: str, options: ModelOptions) -> list[Choice]:
    """None if the model is not a recommended one, since its size is then unknown."""
    offered = choices(options)
    names = [choice.name for choice in offered]
    return offered[names.index(model) + 1 :] if model in names else []


def choose(alias: str, options: ModelOptions) -> Choice:
    """A visitor's words are never taken as a path, or as a name to download."""
    for choice in choices(options):
        if choice.alias == alias:
            return choice
    raise UsageError(f"The page offers no model {alias!r}. Start Fovea with --model.")


def address(options: ModelOptions) -> str:
    """The host and port of the endpoint, without a password that it may hold."""
    endpoint = (options.endpoint or "").strip()
    return urlsplit(endpoint if "://" in endpoint else f"//{endpoint}").netloc.rpartition("@")[2]


@ttl_cache(ttl=_RECHECK_S)
def _recommended() -> list[Choice]:
    return [
        Choice(
            model.alias,
            model.name,
            model.about,
            "" if hub.cached(model.name) else f"{model.download_bytes / 1e9:.1f} GB",
        )
        for model in catalog.RECOMMENDED
    ]
