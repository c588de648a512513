"""Every choice a user can make. The API takes these as keywords, and the CLI as flags."""

import hashlib
import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, get_args

from fovea.errors import UsageError
from fovea.paths import expanded

Mode = Literal["fovea", "rag", "full", "text"]
CondenserName = Literal["select", "beacon", "mean"]
CondenserChoice = Literal["auto", CondenserName]
Precision = Literal["auto", "float32", "bfloat16", "float16", "int8"]

CPU_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
GPU_MODEL = "Qwen/Qwen3-4B-Instruct-2507"
MAX_RATIO = 128
DEFAULT_STRIDE = 1100
DEFAULT_LEAD_IN = 200

T = TypeVar("T")


def _setting(default: T, about: str, *needs: tuple[str, Callable[[Any], bool]]) -> T:
    return field(default=default, metadata={"about": about, "needs": needs})


def _weights(default: T, about: str) -> T:
    """A setting that may name a file or folder, whose contents then count as its value."""
    return field(default=default, metadata={"about": about, "needs": (), "weights": True})


def _whole(low: int, high: float = math.inf) -> tuple[str, Callable[[Any], bool]]:
    span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
    return f"a whole number {span}", lambda x: isinstance(x, int) and low <= x <= high


def _number(span: str, holds: Callable[[float], bool]) -> tuple[str, Callable[[Any], bool]]:
    return span, lambda x: isinstance(x, int | float) and math.isfinite(x) and holds(x)


def _one_of(choices: Any) -> tuple[str, Callable[[Any], bool]]:
    return "one of " + ", ".join(get_args(choices)), get_args(choices).__contains__


_RATIO = _whole(1, MAX_RATIO)
_POSITIVE = _number("a number above 0", lambda x: x > 0)
_NOT_NEGATIVE = _number("a number of at least 0", lambda x: x >= 0)
_SHARE = _number("a number above 0 and at most 1", lambda x: 0 < x <= 1)
_EXPONENT = _number("a number from -10 to 10", lambda x: abs(x) <= 10)
_TEXTS = "text that is not empty", lambda texts: all(t and isinstance(t, str) for t in texts)


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """What is loaded. These are fixed for as long as a library is open."""

    # fmt: off
    model: str | None = _weights(
        None, "Hub name or folder of a chat model. Default: chosen for the device.")
    device: str = _setting(
        "auto", "auto, cpu, mps, cuda or cuda:N.")
    dtype: Precision = _setting(
        "auto", "Precision of the weights.", _one_of(Precision))
    adapter: str | None = _weights(
        None, "Folder of your own PEFT adapter (LoRA or soft prompt).")
    reader: str = _weights(
        "auto", "Reader adapter: auto (the shipped one, if it suits), none, or a file.")
    beacons: str = _weights(
        "auto", "For the beacon condenser: auto (the model's own or shipped), or a file.")
    vision_model: str = _weights(
        "auto", "Reads figures: auto (chosen for the device), none, a hub name or a folder.")
    endpoint: str | None = _setting(
        None, "Address of an OpenAI-compatible server that runs --model. Passages are sent to it.")
    disk_gb: float = _setting(
        8.0, "Most disk space for the library's KV memory, in GB.", _POSITIVE)
    # fmt: on

    @property
    def local_weights(self) -> dict[str, Path]:
        """The settings that name a file or folder on this machine, with its absolute path."""
        named = (s.name for s in fields(ModelOptions) if s.metadata.get("weights"))
        paths = {name: expanded(value) for name in named if (value := getattr(self, name))}
        return {name: path.absolute() for name, path in paths.items() if os.path.exists(path)}  # noqa: PTH110


@dataclass(frozen=True, kw_only=True)
class MemoryOptions:
    """How documents are read into KV."""

    # fmt: off
    condenser: CondenserChoice = _setting(
        "auto", "auto is select, unless you give beacons or the model has its own.",
        _one_of(CondenserChoice))
    low_ratio: int = _setting(
        1, "Tokens per KV slot in retrieved windows.", _RATIO)
    middle_ratio: int = _setting(
        2, "Tokens per KV slot in near misses.", _RATIO)
    high_ratio: int = _setting(
        64, "Tokens per KV slot in all other windows.", _RATIO)
    stride: int | None = _setting(
        None, "Bytes per window of a file being added. Default: 1100.", _whole(50))
    window: int | None = _setting(
        None, "Bytes read at once: a stride and its lead-in. Default: stride + 200.",
        _whole(50))
    # fmt: on

    @property
    def lead_in(self) -> int:
        """Bytes of preceding text that the model reads before each stride."""
        if self.window is None:
            return DEFAULT_LEAD_IN
        return self.window - (self.stride or DEFAULT_STRIDE)

    @property
    def near_ratio(self) -> int:
        """The middle ratio, kept between the other two."""
        return min(max(self.middle_ratio, self.low_ratio), self.high_ratio)

    @property
    def coarse_ratios(self) -> tuple[int, ...]:
        """The high ratio and its doublings, which a tight budget falls back on."""
        doublings = (self.high_ratio << step for step in range(MAX_RATIO.bit_length()))
        return tuple(sorted({min(ratio, MAX_RATIO) for ratio in doublings}))


@dataclass(frozen=True, kw_only=True)
class RetrievalOptions:
    """Which windows a question is given."""

    # fmt: off
    mode: Mode = _setting(
        "fovea", "text reads Fovea's windows as text; rag, those of BM25; full, everything.",
        _one_of(Mode))
    top_k: int = _setting(
        3, "Windows to retrieve.", _whole(0))
    near_misses: int = _setting(
        2, "Runners-up that get the middle ratio.", _whole(0))
    reread: bool = _setting(
        False, "If the model doubts, read the passages afresh as text. On for medium and large.")
    second_look: int = _setting(
        3, "More windows to read sharply if the first give no answer.", _whole(0))
    rerank: bool = _setting(
        True, "Find and order passages by meaning too, with two small English encoders.")
    background: bool = _setting(
        True, "Include the condensed windows beside the retrieved ones.")
    budget: int | None = _setting(
        None, "Most KV slots to use. Default: 2000, more if top-k needs it.",
        _whole(1))
    wait: float = _setting(
        45.0, "Condense a new file first if that takes at most this many seconds.",
        _NOT_NEGATIVE)
    # fmt: on

    @property
    def is_baseline(self) -> bool:
        """Whether a question goes without Fovea's routing and ranking."""
        return self.mode in ("rag", "full")


@dataclass(frozen=True, kw_only=True)
class GenerationOptions:
    """How an answer is written."""

    # fmt: off
    instructions: str = _setting(
        "", "Your own instructions, placed before the question.")
    decline: bool = _setting(
        True, "Let the model say that the documents hold no answer.")
    max_tokens: int = _setting(
        160, "Longest answer, in tokens.", _whole(1))
    temperature: float | None = _setting(
        None, "Above 0, sample; 0 is greedy. Default: greedy.", _NOT_NEGATIVE)
    top_p: float | None = _setting(
        None, "Sample from the likeliest tokens that sum to this.", _SHARE)
    sample_top_k: int | None = _setting(
        None, "Sample from this many of the likeliest tokens.", _whole(1))
    seed: int | None = _setting(
        None, "Makes sampling repeatable.", _whole(0, 2**63 - 1))
    repetition_penalty: float = _setting(
        1.0, "Above 1, discourage tokens that the answer has used.", _POSITIVE)
    beams: int = _setting(
        1, "Width of beam search.", _whole(1, 64))
    length_penalty: float = _setting(
        1.0, "Beams are scored by log-probability / length ** this.", _EXPONENT)
    n_best: int = _setting(
        1, "Answers to return from beam search.", _whole(1))
    stop: tuple[str, ...] = _setting(
        (), "End the answer before this text.", _TEXTS)
    logprobs: bool = _setting(
        False, "Report each token's log-probability.")
    # fmt: on

    @property
    def samples(self) -> bool:
        """Whether tokens are drawn at random."""
        return bool(self.temperature) or (self.top_p or 1) < 1 or self.sample_top_k is not None


PER_QUESTION = MemoryOptions, RetrievalOptions, GenerationOptions


@dataclass(frozen=True, kw_only=True)
class Settings(GenerationOptions, RetrievalOptions, MemoryOptions, ModelOptions):
    """A library's defaults. A question may override all but the `ModelOptions`.

    Inside Fovea, a function is declared with the group that it uses, and sees no more of these.
    """

    def __post_init__(self) -> None:
        stop = (self.stop,) if isinstance(self.stop, str) else tuple(self.stop or ())
        object.__setattr__(self, "stop", stop)
        for setting in fields(self):
            value = getattr(self, setting.name)
            for need, holds in setting.metadata["needs"]:
                if not (value is None and setting.default is None) and not holds(value):
                    raise UsageError(f"{setting.name} must be {need}, not {value!r}.")
        self._refuse_conflicts()

    def _refuse_conflicts(self) -> None:
        if self.low_ratio > self.high_ratio:
            raise UsageError(
                f"low_ratio ({self.low_ratio}) is above high_ratio ({self.high_ratio}). "
                "Lower the first or raise the second."
            )
        if self.lead_in < 0:
            raise UsageError(
                f"A window of {self.window} bytes is shorter than its stride "
                f"({self.stride or DEFAULT_STRIDE}). Raise window or lower stride."
            )
        if self.n_best > self.beams:
            raise UsageError(f"{self.n_best} best answers need as many beams. Raise beams.")
        if self.temperature == 0 and self.samples:
            raise UsageError(
                "A temperature of 0 is greedy, but top_p and sample_top_k apply to sampling. "
                "Raise the temperature or leave them out."
            )

    @classmethod
    def from_environment(cls, **chosen: Any) -> Self:
        """The defaults, then FOVEA_MODEL, then `chosen`."""
        model = chosen.pop("model", None) or os.environ.get("FOVEA_MODEL")
        _refuse_unknown(chosen, {setting.name for setting in fields(cls)})
        return cls(model=os.fspath(model) if model else None, **chosen)

    def override(self, **chosen: Any) -> Self:
        """These settings, changed for one question."""
        _refuse_unknown(chosen, set(self.values(*PER_QUESTION)))
        return replace(self, **chosen) if chosen else self

    def values(self, *groups: type[Any]) -> dict[str, Any]:
        """These groups as keywords."""
        return {each.name: getattr(self, each.name) for group in groups for each in fields(group)}

    def fingerprint(self) -> str:
        """Changes with whatever could change an answer, and is known without loading the model."""
        chosen = self.values(Settings)
        del chosen["disk_gb"]
        stamps = {name: _stamps(path) for name, path in self.local_weights.items()}
        return hashlib.sha256(ascii((chosen, stamps)).encode()).hexdigest()[:32]


def _stamps(path: Path) -> list[tuple[str, int, int]]:
    """The size and time of a file, or of those in a folder."""
    files = filter(Path.is_file, sorted(path.iterdir()) if path.is_dir() else [path])
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]


def _refuse_unknown(chosen: dict[str, Any], known: set[str]) -> None:
    if unknown := sorted(chosen.keys() - known):
        raise UsageError(
            f"{', '.join(unknown)} cannot be set here. Choose from: {', '.join(sorted(known))}."
        )
