"""One-token passes as a CUDA graph: on a GPU, launching their small kernels is most of the wait."""

from dataclasses import dataclass

import torch
from torch import Tensor

from fovea.models.architectures.cache import AttentionInput, KVCache
from fovea.models.architectures.network import Adapter, Network


@dataclass(frozen=True, slots=True)
class _FixedInput(AttentionInput):
    """Its shapes never change: it spans the whole buffer, and its place is held in a tensor."""

    @property
    def reach(self) -> int:
        return self.context.length + self.context.room

    def write(self, buffer: Tensor, rows: Tensor) -> None:
        buffer.index_copy_(1, self.positions, rows)


class GraphRunner:
    """Appends one token to a context, by the same operations on the same tensors every time."""

    def __init__(self, network: Network, context: KVCache, adapter: Adapter | None) -> None:
        self._network, self._context, self._adapter = network, context, adapter
        self._token = torch.zeros(1, dtype=torch.long, device=context.geometry.device)
        self._position = torch.full_like(self._token, context.length)
        self._recorded: tuple[torch.cuda.CUDAGraph, Tensor] | None = None
        for layer in context.keys + context.values:
            layer[:, context.length :] = 0  # A mask does not hide a NaN in unwritten memory.

    def __call__(self, token: int) -> Tensor:
        """The logits that follow `token`."""
        self._token.fill_(token)
        self._position.fill_(self._context.length)
        if self._recorded:
            graph, logits = self._recorded
            graph.replay()
        else:
            logits = self._run()
        self._context.length += 1
        return logits

    def capture(self) -> None:
        with torch.cuda.device(self._token.device):
            graph, aside = torch.cuda.CUDAGraph(), torch.cuda.Stream()
            aside.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(aside):
                self._run()  # Libraries set themselves up on first use, which cannot be recorded.
            with torch.cuda.graph(graph, stream=aside, capture_error_mode="thread_local"):
                logits = self._run()
        self._recorded = graph, logits

    def _run(self) -> Tensor:
        network, context, length = self._network, self._context, self._context.length
        slots = torch.arange(length + context.room, device=self._token.device)
        mask = torch.where(slots <= self._position, 0, -torch.inf).to(context.geometry.dtype)
        feed = _FixedInput(context, self._position, mask[None])
        hidden = network.forward(network.embed(self._token), [feed], self._adapter).hidden
        context.length = length
        return network.logits(hidden)


def record(network: Network, context: KVCache, adapter: Adapter | None) -> GraphRunner | None:
    """None unless the whole model is on one CUDA device."""
    geometry = network.geometry
    if geometry.device.type != "cuda" or set(geometry.devices) != {geometry.device}:
        return None
    replay = GraphRunner(network, context, adapter)
    length = context.length
    try:
        replay.capture()
    except RuntimeError:  # Unrecorded, the same pass still gives the same logits.
        context.length = length
    return replay
