"""A language model behind an OpenAI-compatible server, such as Ollama, llama.cpp or vLLM."""

import ipaddress
import json
import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any, Literal

import httpx

from fovea.errors import ModelError, UsageError
from fovea.settings import GenerationOptions

_TIMEOUT = httpx.Timeout(300, connect=10)  # A server on a CPU may read for minutes.
_TOO_LONG = re.compile(r"context (length|size|window)|too (long|many tokens)", re.IGNORECASE)
_THINKING = re.compile(r"\A\s*(<think>.*?(</think>\s*|\Z)|<(t(h(i(nk?)?)?)?)?\Z)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Written:
    """A reply so far."""

    text: str = ""
    tokens: int = 0
    logprobs: tuple[tuple[str, float], ...] = ()
    finish: Literal["end", "length"] | None = None


class Endpoint:
    def __init__(self, address: str, model: str | None) -> None:
        self.url = _completions_url(address)
        if not model:
            raise UsageError("--endpoint needs --model, with the name that the server gives it.")
        self.model, self._place = model, f"{self.url.scheme}://{self.url.netloc.decode()}"
        away = " That is not this machine: they leave it." * (not _is_loopback(self.url.host))
        logging.getLogger("fovea").warning(
            "Questions and their passages are sent to %s.%s", self._place, away
        )

    def complete(self, turns: Sequence[str], options: GenerationOptions) -> Iterator[Written]:
        """The reply to `turns`, which alternate between the user and the model, as it grows."""
        if options.beams > 1:
            raise UsageError("A server at --endpoint does no beam search. Leave --beams out.")
        written = Written()
        try:
            for choice in self._choices(self._body(turns, options)):
                written = _extended(written, choice)
                yield replace(written, text=_THINKING.sub("", written.text))
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise ModelError(
                f"No server answers at {self._place}. Start it, or check --endpoint."
            ) from error
        except httpx.TimeoutException as error:
            raise ModelError(
                f"The server at {self._place} fell silent. Check it, or lower --top-k."
            ) from error
        except (httpx.HTTPError, ValueError, TypeError, LookupError, AttributeError) as error:
            raise self._broken() from error
        if not written.finish:
            raise self._broken()

    def _body(self, turns: Sequence[str], options: GenerationOptions) -> dict[str, Any]:
        roles = cycle(("user", "assistant"))
        optional = {
            "top_p": options.top_p,
            "top_k": options.sample_top_k,
            "seed": options.seed,
            "stop": list(options.stop) or None,
            "logprobs": options.logprobs or None,
        }
        return {
            "model": self.model,
            "messages": [{"role": next(roles), "content": turn} for turn in turns],
            "stream": True,
            "max_tokens": options.max_tokens,
            "temperature": options.temperature or int(options.samples),
        } | {name: value for name, value in optional.items() if value is not None}

    def _choices(self, body: dict[str, Any]) -> Iterator[dict[str, Any]]:
        headers = {"Content-Type": "application/json"}
        if key := os.environ.get("FOVEA_ENDPOINT_KEY"):
            headers["Authorization"] = f"Bearer {key}"
        # A proxy from the environment would be a second place that the passages go.
        with (
            httpx.Client(timeout=_TIMEOUT, trust_env=False, headers=headers) as client,
            client.stream("POST", self.url, content=json.dumps(body)) as response,
        ):
            if not response.is_success:
                raise self._refused(response.status_code, response.read().decode(errors="replace"))
            for line in response.iter_lines():
                field, _, data = line.partition(":")
                if field == "data" and data.strip() != "[DONE]":
                    if "error" in (event := json.loads(data)):
                        raise self._refused(500, data)
                    yield from event["choices"][:1]

    def _refused(self, status: int, body: str) -> ModelError:
        with suppress(ValueError, TypeError, LookupError):
            body = str(json.loads(body)["error"]["message"])
        remedy = "Check --endpoint and --model."
        if _TOO_LONG.search(body):
            remedy = "Lower --top-k or --max-tokens, or give the server a longer context."
        elif status in (401, 403):
            remedy = "Set FOVEA_ENDPOINT_KEY to its key."
        said = " ".join(body.split())[:200].rstrip(".")
        return ModelError(f"The server at {self._place} refused ({status}: {said}). {remedy}")

    def _broken(self) -> ModelError:
        return ModelError(
            f"The reply from {self._place} broke off, or is not in OpenAI's format. "
            "Check the server's log and --endpoint, and ask again."
        )


def _extended(written: Written, choice: dict[str, Any]) -> Written:
    piece, reason = choice.get("delta", {}).get("content") or "", choice.get("finish_reason")
    scored = (choice.get("logprobs") or {}).get("content") or ()
    return Written(
        text=written.text + piece,
        tokens=written.tokens + bool(piece),
        logprobs=(*written.logprobs, *((each["token"], each["logprob"]) for each in scored)),
        finish="length" if reason == "length" else "end" if reason else written.finish,
    )


def _completions_url(address: str) -> httpx.URL:
    """From a server's address, with or without its scheme, `/v1` or the whole route."""
    with suppress(httpx.InvalidURL):
        url = httpx.URL(address.strip() if "://" in address else f"http://{address.strip()}")
        if url.scheme in ("http", "https") and url.host:
            base = url.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
            return url.copy_with(path=f"{base}/chat/completions")
    raise UsageError(f"{address!r} is no server's address. Give one like http://localhost:11434.")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
