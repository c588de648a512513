"""The forward pass of Llama, Mistral, Qwen2, Qwen3 and SmolLM3, over KV caches of our own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Protocol

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from fovea.models.architectures.cache import Geometry, KVCache
from fovea.models.architectures.kv import KV
from fovea.models.architectures.linear import Linear
from fovea.models.architectures.rotary import Rotary, Rotation

ARCHITECTURES = frozenset({"llama", "mistral", "qwen2", "qwen3", "smollm3"})
CHUNK = 1024  # Most tokens of one sequence in a pass; this bounds masks and activations.

Projection = Literal["qkv", "out", "gate_up", "down"]
Place = tuple[int, Projection] | None  # in a layer, or else the output layer
Transform = Callable[[Tensor], Tensor]


class Adapter(Protocol):
    """Trained weights that change what the frozen projections give."""

    def adjust(self, layer: int, name: Projection, inputs: Tensor, outputs: Tensor) -> Tensor: ...


class Attending(Protocol):
    """Rows of a pass, and what they attend to."""

    @property
    def positions(self) -> Tensor: ...

    def __len__(self) -> int: ...

    def attend(self, layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Attend from rotated [heads, rows, head_dim], giving [rows, heads * head_dim]."""

    def advance(self) -> None:
        """Count the rows as part of their context."""


class _Inputs(dict[Place, Tensor]):
    """An adapter that changes nothing, and keeps what each projection was given."""

    def adjust(self, layer: int, name: Projection, inputs: Tensor, outputs: Tensor) -> Tensor:
        self[layer, name] = inputs
        return outputs


@dataclass(frozen=True, slots=True)
class Layer:
    attention_norm: Transform
    mlp_norm: Transform
    head_norms: tuple[Transform, Transform] | None  # Qwen3 normalises each query and key.
    activation: Transform
    projections: dict[Projection, Linear]


@dataclass(frozen=True, slots=True)
class Pass:
    """What a forward pass made of its rows."""

    hidden: Tensor  # [rows, hidden], before the final norm
    keys: list[Tensor]  # per layer, not rotated: [kv_heads, rows, head_dim]
    values: list[Tensor]

    @property
    def kv(self) -> KV:
        return KV(torch.stack(self.keys), torch.stack(self.values))


class Network:
    """Frozen weights. The rows of all sequences travel together, with no padding."""

    def __init__(self, model: Any, fuse: Callable[..., Linear] = Linear.fuse) -> None:
        """Take over the weights of a transformers model, which is left without its layers."""
        config, body = model.config, model.model
        self.embeddings: Tensor = body.embed_tokens.weight.detach()
        self.geometry = Geometry(
            devices=tuple(layer.input_layernorm.weight.device for layer in body.layers),
            heads=config.num_attention_heads,
            kv_heads=config.num_key_value_heads,
            head_dim=body.layers[0].self_attn.head_dim,
            positions=position_limit(config),
            rotated=tuple(getattr(layer.self_attn, "use_rope", True) for layer in body.layers),
            rotary=Rotary(
                body.rotary_emb.inv_freq.to(self.embeddings.device, torch.float32),
                body.rotary_emb.attention_scaling,
                body.norm.weight.dtype,
            ),
        )
        # Releasing each layer as it is fused keeps a single copy of the weights.
        self.layers = [_layer(body.layers.pop(0), fuse) for _ in range(self.geometry.layers)]
        self._norm = _norm(body.norm)
        self._norm_device = body.norm.weight.device
        self._head = fuse(model.lm_head)
        head = model.lm_head.weight  # It may not have been read yet.
        self._head_device = self._norm_device if head.is_meta else head.device
        self.between_layers: Callable[[], None] = lambda: None  # where a pass may be paused
        self.checkpointing = False  # whether training computes each layer twice, to save memory

    @property
    def linears(self) -> dict[Place, Linear]:
        layers = enumerate(layer.projections for layer in self.layers)
        return {None: self._head} | {(i, name): own[name] for i, own in layers for name in own}

    @linears.setter
    def linears(self, linears: dict[Place, Linear]) -> None:
        for place, linear in linears.items():
            if place:
                self.layers[place[0]].projections[place[1]] = linear
            else:
                self._head = linear

    def pack(self) -> None:
        """Lay the weights out for the device's fastest exact kernel."""
        for place in list(self.linears):  # One at a time, for a single copy of the weights.
            self.linears = {place: self.linears[place].packed()}

    @torch.no_grad()
    def inputs(self, tokens: Sequence[int], memory: Sequence[KV]) -> dict[Place, Tensor]:
        """What each projection is given when `tokens` are read behind `memory`."""
        context, seen = KVCache(self.geometry, memory, room=len(tokens)), _Inputs()
        hidden = self.forward(self.embed(tokens), [context.feed(len(tokens))], seen).hidden
        return seen | {None: self._norm(hidden)}

    def embed(self, tokens: Sequence[int] | Tensor) -> Tensor:
        ids = torch.as_tensor(tokens, dtype=torch.long, device=self.geometry.device)
        return self.embeddings[ids].to(self.geometry.dtype)

    def logits(self, hidden: Tensor) -> Tensor:
        return self._head(self._norm(hidden.to(self._norm_device)).to(self._head_device)).float()

    def forward(
        self,
        hidden: Tensor,
        feeds: Sequence[Attending],
        adapter: Adapter | None = None,
        *,
        kv_only: bool = False,
        keep_kv: bool = True,
    ) -> Pass:
        """Run embedded rows, which belong to `feeds` in order.

        Without gradients, each context grows by its rows. With them, contexts stay as they were.
        With `kv_only`, the last layer stops at its keys and values, and `hidden` means nothing.
        Without `keep_kv`, only the contexts get them.
        """
        home, devices = self.geometry.device, self.geometry.devices
        rotation = self.geometry.rotary.at(torch.cat([feed.positions for feed in feeds]))
        rotations = {device: rotation.to(device) for device in set(devices)}
        keys, values, run = [], [], self._run_layer
        if self.checkpointing and torch.is_grad_enabled():
            run = partial(checkpoint, run, use_reentrant=False)
        for index, device in enumerate(devices):
            self.between_layers()
            attending = () if kv_only and index == len(devices) - 1 else feeds
            rotate = rotations[device]
            hidden, key, value = run(index, hidden.to(device), attending, rotate, adapter)
            if keep_kv:  # Copies, because a view would keep the layer's queries alive as well.
                keys.append(key.to(home, copy=True))
                values.append(value.to(home, copy=True))
        if not torch.is_grad_enabled():
            for feed in feeds:
                feed.advance()
        return Pass(hidden, keys, values)

    def hidden(self, tokens: Sequence[int], memory: Sequence[KV]) -> Tensor:
        """The hidden states of `tokens`, read behind `memory`."""
        return self.extend(KVCache(self.geometry, memory, len(tokens)), tokens)

    @torch.no_grad()
    def extend(self, context: KVCache, tokens: Sequence[int]) -> Tensor:
        """The hidden states of `tokens`, by which `context` grows."""
        chunks = self.embed(tokens).split(CHUNK)
        return torch.cat([self.forward(rows, [context.feed(len(rows))]).hidden for rows in chunks])

    def read(self, rows: Tensor, memory: Sequence[KV] = ()) -> KV:
        """The keys and values of embedded `rows`, read behind `memory`."""
        return self.read_together([(rows, memory)])[0]

    @torch.no_grad()
    def read_together(self, texts: Sequence[tuple[Tensor, Sequence[KV]]]) -> list[KV]:
        """As `read`, for texts that share their passes."""
        contexts = {KVCache(self.geometry, memory, len(rows)): rows for rows, memory in texts}
        read: dict[KVCache, list[KV]] = {context: [] for context in contexts}
        for start in range(0, max(map(len, contexts.values())), CHUNK):
            chunks = {c: rows[start:][:CHUNK] for c, rows in contexts.items() if start < len(rows)}
            feeds = [context.feed(len(chunk)) for context, chunk in chunks.items()]
            kv, first = self.forward(torch.cat(list(chunks.values())), feeds, kv_only=True).kv, 0
            for feed in feeds:
                read[feed.context].append(kv[first : (first := first + len(feed))])
        return [KV.join(runs) for runs in read.values()]

    def _run_layer(
        self,
        index: int,
        hidden: Tensor,
        feeds: Sequence[Attending],
        rotate: Rotation,
        adapter: Adapter | None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        layer, geometry = self.layers[index], self.geometry

        def project(name: Projection, inputs: Tensor) -> Tensor:
            outputs = layer.projections[name](inputs)
            return outputs if adapter is None else adapter.adjust(index, name, inputs, outputs)

        fused = project("qkv", layer.attention_norm(hidden))
        heads = fused.unflatten(1, (-1, geometry.head_dim)).transpose(0, 1)  # [heads, rows, dim]
        turning, values = heads[: -geometry.kv_heads], heads[-geometry.kv_heads :]
        if layer.head_norms:
            parts = zip(layer.head_norms, turning.split(geometry.heads), strict=True)
            turning = torch.cat([norm(part) for norm, part in parts])
        if not feeds:
            return hidden, turning[geometry.heads :], values
        turned, mixed, first = rotate(turning) if geometry.rotated[index] else turning, [], 0
        for feed in feeds:
            own = slice(first, first := first + len(feed))
            queries, keys = turned[: geometry.heads, own], turned[geometry.heads :, own]
            mixed.append(feed.attend(index, queries, keys, values[:, own]))
        hidden = hidden + project("out", torch.cat(mixed) if len(mixed) > 1 else mixed[0])
        gate, up = project("gate_up", layer.mlp_norm(hidden)).chunk(2, dim=-1)
        return (
            hidden + project("down", layer.activation(gate) * up),
            turning[geometry.heads :],
            values,
        )


def _layer(source: Any, fuse: Callable[..., Linear]) -> Layer:
    attention, mlp = source.self_attn, source.mlp
    has_head_norms = hasattr(attention, "q_norm")
    return Layer(
        attention_norm=_norm(source.input_layernorm),
        mlp_norm=_norm(source.post_attention_layernorm),
        head_norms=(_norm(attention.q_norm), _norm(attention.k_norm)) if has_head_norms else None,
        activation=mlp.act_fn.forward,
        projections={
            "qkv": fuse(attention.q_proj, attention.k_proj, attention.v_proj),
            "out": fuse(attention.o_proj),
            "gate_up": fuse(mlp.gate_proj, mlp.up_proj),
            "down": fuse(mlp.down_proj),
        },
    )


def _norm(source: Any) -> Transform:
    weight = source.weight.detach().clone()
    return partial(
        F.rms_norm, normalized_shape=weight.shape, weight=weight, eps=source.variance_epsilon
    )


def position_limit(config: Any) -> int:
    """Below this, attention sees everything and the rotary frequencies are constant."""
    limits = [config.max_position_embeddings, getattr(config, "sliding_window", None)]
    if config.rope_parameters["rope_type"] == "longrope":
        limits.append(config.rope_parameters.get("original_max_position_embeddings"))
    return int(min(limit for limit in limits if limit))
