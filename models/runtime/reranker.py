"""Two small English encoders that judge what a passage means. Neither needs the language model."""

from collections.abc import Sequence

import numpy as np
import transformers
from numpy.typing import NDArray
from torch.nn import functional as F

from fovea.models.catalog import WEIGHTS
from fovea.models.runtime.encoder import Encoder
from fovea.settings import ModelOptions

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
EMBEDDER = "intfloat/e5-small-v2"
WINDOW_LORA = WEIGHTS / "reranker"  # from scripts/train_reranker.py


class Reranker:
    embedder = EMBEDDER

    def __init__(self, options: ModelOptions) -> None:
        classifier = transformers.AutoModelForSequenceClassification
        self._windows = Encoder(RERANKER, classifier, options, WINDOW_LORA)
        self._quotes = Encoder(RERANKER, classifier, options)
        self._bi = Encoder(EMBEDDER, transformers.AutoModel, options)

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
