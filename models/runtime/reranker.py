"""A small cross-encoder that judges how well a passage answers a question."""

from collections.abc import Sequence

import torch
import transformers

from fovea.models.runtime import devices
from fovea.models.runtime.loading import explained, fetch
from fovea.settings import ModelOptions

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


class Reranker:
    def __init__(self, settings: ModelOptions) -> None:
        folder, device = fetch(RERANKER), devices.choose_device(settings.device)
        with explained(RERANKER):
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
            self._model = transformers.AutoModelForSequenceClassification.from_pretrained(
                folder, dtype=devices.choose_dtype(settings.dtype, device), device_map=device
            )

    @torch.no_grad()
    def scores(self, question: str, passages: Sequence[str]) -> list[float]:
        pairs = self._tokenizer(
            [question] * len(passages),
            list(passages),
            padding=True,
            truncation=True,
            split_special_tokens=True,
            return_tensors="pt",
        )
        scores: list[float] = self._model(**pairs.to(self._model.device)).logits[:, 0].tolist()
        return scores
