"""The programs that Fovea is measured against, decoding greedily from the same tokens."""

import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, takewhile
from operator import eq
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.generation.streamers import BaseStreamer

from fovea.answers import Timing
from fovea.models.runtime.devices import choose_device, choose_dtype
from fovea.models.runtime.loading import explained, fetch, pretrained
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
    model = _loaded(work.model, work.settings)
    with explained(work.model), torch.inference_mode():
        _generate(work, work.prompts[0][-_WARM_UP:], 2)
        timings = [_generate(work, prompt, work.settings.max_tokens) for prompt in work.prompts]
        started = time.perf_counter()
        for window in work.windows:
            model.base_model(torch.tensor([window], device=model.device)).last_hidden_state.cpu()
        return timings, time.perf_counter() - started


def with_prefix_caching(work: Work) -> list[Timing]:
    """The same, but each prompt keeps the KV of the start that it shares with the one before."""
    kept = transformers.DynamicCache(config=_loaded(work.model, work.settings).config)
    timings = []
    with explained(work.model), torch.inference_mode():
        for earlier, prompt in pairwise([[], *work.prompts]):
            shared = sum(takewhile(bool, map(eq, earlier, prompt[:-1])))
            if excess := kept.get_seq_length() - shared:
                kept.crop(-excess)
            timings.append(_generate(work, prompt, work.settings.max_tokens, cache=kept))
    return timings


@cache
def _loaded(name: str, settings: Settings) -> Any:
    """transformers has no int8 of its own for a CPU, and so gets its quickest other precision."""
    device = choose_device(settings.device)
    dtype = choose_dtype("auto" if settings.dtype == "int8" else settings.dtype, device)
    with explained(name):
        kind = transformers.AutoModelForCausalLM
        return pretrained(kind, fetch(name), dtype=dtype, device_map=device)


def _generate(work: Work, prompt: list[int], limit: int, **options: Any) -> Timing:
    model, clock = _loaded(work.model, work.settings), _Clock()
    model.generate(
        torch.tensor([prompt], device=model.device),
        max_new_tokens=limit,
        do_sample=False,
        eos_token_id=list(work.ends),
        streamer=clock,
        **options,
    )
    return clock.timing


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
