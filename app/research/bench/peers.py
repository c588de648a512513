"""The programs that Fovea is measured against, decoding greedily from the same tokens."""

import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
import transformers
from transformers.generation.streamers import BaseStreamer

from fovea.answers import Timing
from fovea.models.runtime.devices import choose_device, choose_dtype
from fovea.models.runtime.loading import explained, fetch
from fovea.settings import Settings

_WARM_UP = 16  # tokens


@dataclass(frozen=True, slots=True)
class Work:
    model: str
    settings: Settings
    ends: Collection[int]
    prompts: Sequence[list[int]]
    windows: Sequence[list[int]] = ()  # to be read with no answer


class _Clock(BaseStreamer):
    """Notes when each token arrives. The first thing that it is given is the prompt."""

    def __init__(self) -> None:
        self._times = [time.perf_counter()]

    def put(self, value: object) -> None:
        self._times.append(time.perf_counter())

    def end(self) -> None:
        """Nothing is buffered."""

    @property
    def timing(self) -> Timing:
        started, _, *tokens = self._times
        return Timing(tokens[0] - started, tokens[-1] - started, len(tokens))


def with_transformers(work: Work) -> tuple[list[Timing], float]:
    """`generate` on each prompt, and the seconds that reading the windows takes."""
    device = choose_device(work.settings.device)
    with explained(work.model), torch.inference_mode():
        model = transformers.AutoModelForCausalLM.from_pretrained(
            fetch(work.model), dtype=choose_dtype(work.settings.dtype, device), device_map=device
        )

        def answer(prompt: list[int], limit: int) -> Timing:
            clock = _Clock()
            model.generate(
                torch.tensor([prompt], device=device),
                max_new_tokens=limit,
                do_sample=False,
                eos_token_id=list(work.ends),
                streamer=clock,
            )
            return clock.timing

        answer(work.prompts[0][-_WARM_UP:], 2)
        timings = [answer(prompt, work.settings.max_tokens) for prompt in work.prompts]
        started = time.perf_counter()
        for window in work.windows:
            model.base_model(torch.tensor([window], device=device)).last_hidden_state.cpu()
        return timings, time.perf_counter() - started


def with_llama_cpp(work: Work, gguf: Path) -> list[Timing]:
    from llama_cpp import Llama

    threads, limit = torch.get_num_threads(), work.settings.max_tokens
    with explained(str(gguf)):
        model = Llama(
            str(gguf),
            n_ctx=max(map(len, work.prompts)) + limit,
            n_threads=threads,
            n_threads_batch=threads,
            n_gpu_layers=0 if choose_device(work.settings.device).type == "cpu" else -1,
            verbose=False,
        )

    def answer(prompt: list[int], limit: int) -> Timing:
        clock = _Clock()
        clock.put(prompt)
        tokens: Iterable[int] = model.generate(prompt, temp=0, repeat_penalty=1)
        for count, token in enumerate(tokens, start=1):
            clock.put(token)
            if token in work.ends or count == limit:
                break
        return clock.timing

    answer(work.prompts[0][-_WARM_UP:], 2)
    return [answer(prompt, limit) for prompt in work.prompts]
