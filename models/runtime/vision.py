"""A vision-language model, which answers a question about one picture."""

import threading
from io import BytesIO

import torch
import transformers
from PIL import Image

from fovea.errors import OutOfMemoryError
from fovea.models.runtime import devices
from fovea.models.runtime.loading import explained, fetch, pretrained
from fovea.settings import ModelOptions

SMALL = "HuggingFaceTB/SmolVLM-256M-Instruct"
LARGE = "ibm-granite/granite-vision-3.3-2b"  # trained on charts and documents
_ROOM_FOR_LARGE = 16e9  # bytes free on a card, so that the language model fits too
_CPU_PIXELS = 1024  # along the longer side: five tiles at most, where SmolVLM would cut seventeen


class VisionModel:
    def __init__(self, options: ModelOptions) -> None:
        device = devices.choose_device(options.device)
        self.name = _choose(options.vision_model, device)
        folder = fetch(self.name)
        with explained(self.name):
            self._model = pretrained(
                transformers.AutoModelForImageTextToText,
                folder,
                dtype=devices.choose_dtype("auto", device),
                device_map=device,
            )
            self._processor = transformers.AutoProcessor.from_pretrained(
                folder, trust_remote_code=False
            )
        frugal = device.type == "cpu" and self._model.config.model_type == "idefics3"
        self._sizing = {"size": {"longest_edge": _CPU_PIXELS}} if frugal else {}
        self._lock = threading.Lock()

    @torch.no_grad()
    def answer(self, png: bytes, question: str, max_tokens: int) -> tuple[str, int]:
        """The reply, and its length in tokens."""
        content = [
            {"type": "image", "image": Image.open(BytesIO(png))},
            {"type": "text", "text": self._as_text(question)},
        ]
        with self._lock, devices.out_of_memory() as exhausted:
            prompt = self._processor.apply_chat_template(
                [{"role": "user", "content": content}],
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
                processor_kwargs=dict(self._sizing),
            ).to(self._model.device, dtype=self._model.dtype)
            output = self._model.generate(**prompt, max_new_tokens=max_tokens, do_sample=False)
        if exhausted:
            raise OutOfMemoryError(f"{self.name} ran out of memory. Choose a smaller vision model.")
        tokens = output[0, prompt["input_ids"].shape[1] :]
        return self._processor.decode(tokens, skip_special_tokens=True).strip(), len(tokens)

    def _as_text(self, text: str) -> str:
        """A typed "<image>" must not become the token that stands for a picture."""
        for token in self._processor.tokenizer.get_added_vocab():
            text = text.replace(token, f"{token[0]} {token[1:]}")
        return text


def _choose(name: str, device: torch.device) -> str:
    if name != "auto":
        return name
    roomy = device.type == "cuda" and devices.free_bytes(device) >= _ROOM_FOR_LARGE
    return LARGE if roomy else SMALL
