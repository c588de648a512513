"""A transformers encoder that reads texts in batches, in int8 on an x86 processor."""

import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from fovea.models.architectures.int8 import Int8Linear, Int8Weights, int8_available
from fovea.models.runtime import devices
from fovea.models.runtime.conversion import SAMPLE
from fovea.models.runtime.hub import fetch
from fovea.models.runtime.loading import explained, pretrained
from fovea.models.runtime.peft import apply_peft
from fovea.settings import ModelOptions

_LONGEST = 512  # tokens
_AT_ONCE_ON_CPU, _AT_ONCE_ON_GPU = 4, 64  # texts; on a CPU, more would only add padding


class Encoder:
    def __init__(
        self, name: str, auto_class: Any, options: ModelOptions, lora: Path | None = None
    ) -> None:
        folder, device = fetch(name), devices.choose_device(options.device)
        int8 = options.dtype in ("auto", "int8") and device.type == "cpu" and int8_available()
        dtype = devices.choose_dtype("int8" if int8 else options.dtype, device)
        with explained(name):
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
            self._model = pretrained(auto_class, folder, dtype=dtype, device_map=device)
            if lora:
                self._model, _ = apply_peft(self._model, lora)
        self._tokenizing = threading.Lock()  # A tokenizer keeps its truncation as state.
        if int8:
            self._round()
        if hasattr(self._model, "classifier"):  # It reads only the first token's last state.
            last = self._model.base_model.encoder.layer[-1].attention.output
            last.register_forward_pre_hook(lambda _, inputs: tuple(rows[:, :1] for rows in inputs))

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

    @torch.no_grad()
    def _round(self) -> None:
        """Replace the layers' projections, each suited to what a sample text gives it."""
        layers, given = self._model.base_model.encoder, dict[nn.Module, Tensor]()
        linears = {name: m for name, m in layers.named_modules() if isinstance(m, nn.Linear)}
        for linear in linears.values():
            linear.register_forward_pre_hook(lambda own, rows: given.update({own: rows[0][0]}))
        next(self.run([SAMPLE]))
        for name, linear in linears.items():
            weights = Int8Weights.of(linear.weight, linear.bias, given[linear])
            layers.set_submodule(name, _Projection(Int8Linear(weights)))


class _Projection(nn.Module):
    def __init__(self, linear: Int8Linear) -> None:
        super().__init__()
        self._linear = linear

    def forward(self, rows: Tensor) -> Tensor:
        return self._linear(rows)
