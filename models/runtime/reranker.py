"""Two small English encoders that judge what a passage means. Neither needs the language model."""

import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from torch.nn import functional as F

from fovea.models.catalog import WEIGHTS
from fovea.models.runtime import devices
from fovea.models.runtime.hub import fetch
from fovea.models.runtime.loading import explained, pretrained
from fovea.models.runtime.peft import apply_peft
from fovea.settings import ModelOptions

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
EMBEDDER = "intfloat/e5-small-v2"
WINDOW_LORA = WEIGHTS / "reranker"  # from scripts/train_reranker.py
_LONGEST = 512  # tokens
_AT_ONCE_ON_CPU, _AT_ONCE_ON_GPU = 4, 64  # texts; on a CPU, more would only add padding


class Reranker:
    embedder = EMBEDDER

    def __init__(self, options: ModelOptions) -> None:
        classifier = transformers.AutoModelForSequenceClassification
        self._windows = _Encoder(RERANKER, classifier, options, WINDOW_LORA)
        self._quotes = _Encoder(RERANKER, classifier, options)
        self._bi = _Encoder(EMBEDDER, transformers.AutoModel, options)

    def scores(self, question: str, passages: Sequence[str]) -> list[float]:
        """A logit for each window. The LoRA was taught only their order, and not their level."""
        return self._windows.logits(question, passages)

    def quote_scores(self, question: str, quotes: Sequence[str]) -> list[float]:
        """The logit that each sentence answers the question, to which confidence is fitted."""
        return self._quotes.logits(question, quotes)

    def embed_question(self, question: str) -> NDArray[np.float32]:
        """A unit vector, which lies close to that of a passage with the answer."""
        return self._embed([f"query: {question}"]).ravel()

    def embed_passages(self, passages: Sequence[str]) -> NDArray[np.float32]:
        """[passages, dimensions]: unit vectors."""
        return self._embed([f"passage: {passage}" for passage in passages])

    def _embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        vectors: dict[int, NDArray[np.float32]] = {}
        for indices, output, mask in self._bi.run(texts):
            pooled = (output.last_hidden_state.float() * mask[..., None]).sum(dim=1)
            vectors.update(zip(indices, F.normalize(pooled).cpu().numpy(), strict=True))
        return np.stack([vectors[index] for index in range(len(texts))])


class _Encoder:
    def __init__(
        self, name: str, auto_class: Any, options: ModelOptions, lora: Path | None = None
    ) -> None:
        folder, device = fetch(name), devices.choose_device(options.device)
        dtype = devices.choose_dtype(options.dtype, device)
        with explained(name):
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
            self._model = pretrained(auto_class, folder, dtype=dtype, device_map=device)
            if lora:
                self._model, _ = apply_peft(self._model, lora)
        self._tokenizing = threading.Lock()  # A tokenizer keeps its truncation as state.

    def logits(self, question: str, texts: Sequence[str]) -> list[float]:
        logits: dict[int, float] = {}
        for indices, output, _ in self.run(texts, question):
            logits.update(zip(indices, output.logits[:, 0].tolist(), strict=True))
        return [logits[index] for index in range(len(texts))]

    @torch.no_grad()
    def run(
        self, texts: Sequence[str], question: str | None = None
    ) -> Iterator[tuple[list[int], Any, torch.Tensor]]:
        """Batches of texts of like length: their indices, the output and the attention mask."""
        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        size = _AT_ONCE_ON_CPU if self._model.device.type == "cpu" else _AT_ONCE_ON_GPU
        for first in range(0, len(order), size):
            indices = order[first : first + size]
            batch = [texts[index] for index in indices]
            with self._tokenizing:
                inputs = self._tokenizer(
                    *([batch] if question is None else [[question] * len(batch), batch]),
                    padding=True,
                    truncation=True,
                    max_length=_LONGEST,
                    split_special_tokens=True,
                    return_tensors="pt",
                ).to(self._model.device)
            yield indices, self._model(**inputs), inputs["attention_mask"]
