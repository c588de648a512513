"""Weights that were trained for one model, and suit no other."""

from fovea.errors import ModelError
from fovea.models.architectures.network import Network
from fovea.models.runtime.model import LanguageModel


def fingerprint(network: Network) -> float:
    """Tells models apart by their weights, whatever their name, folder or precision."""
    return float(network.embeddings[:256].bfloat16().cpu().double().abs().sum())


def fits(trained_on: float, model: LanguageModel) -> bool:
    return abs(trained_on / fingerprint(model.network) - 1) <= 1e-6


def check_fit(name: str, kind: str, meant: str, trained_on: float, model: LanguageModel) -> None:
    if not fits(trained_on, model):
        raise ModelError(
            f"{name} was trained for {meant}, not {model.name}. "
            f"Use that model, or train {kind} for this one with fovea train."
        )
