"""Tiny random models with a real tokenizer and chat template, and text for them to read."""

import random

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from fovea.models.architectures.network import Network
from fovea.models.runtime.chat import ChatFormat
from fovea.models.runtime.model import LanguageModel

TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
WORDS = """the a of and to in every each tenant landlord supplier customer shall may must pay repair
inspect deliver insure keep return notice rent deposit building garden goods invoice month year day
written promptly annually before after during without reasonable""".split()  # noqa: SIM905
UNCONDENSABLE = {
    "gpt2": {"max_position_embeddings": 512},
    "mamba": {},
    "recurrent_gemma": {"num_hidden_layers": 3, "lru_width": 32, "attention_window_size": 256},
}


def prose(sentences, seed=0):
    """Sentences of about 60 characters, in paragraphs of five."""
    rng = random.Random(seed)
    return "".join(
        " ".join(rng.choices(WORDS, k=9)).capitalize() + (".\n\n" if number % 5 == 4 else ". ")
        for number in range(sentences)
    )


def tokenizer():
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=448,
        special_tokens=["<|endoftext|>", "<|im_start|>", "<|im_end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator([prose(200)], trainer)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="<|im_end|>", chat_template=TEMPLATE
    )


def model(architecture="llama", seed=0, **overrides):
    """Weights large enough that attention, positions and biases all matter to the logits."""
    shape = {
        "vocab_size": 448,
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 8,
        "max_position_embeddings": 4096,
        "initializer_range": 0.2,
        "bos_token_id": 1,
        "eos_token_id": 2,
        "pad_token_id": 0,
    }
    if architecture == "smollm3":
        shape["no_rope_layers"] = [1, 0]
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(architecture, **shape | overrides)
    built = transformers.AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
    for name, weight in built.named_parameters():
        if name.endswith("bias") or "norm" in name:
            weight += 0.2 * torch.randn_like(weight)
    return built


def language_model(architecture="llama", *, device="cpu", int8=False, **overrides):
    """`model`, in our engine."""
    network = Network(model(architecture, **overrides).to(device))
    return LanguageModel.build("tiny", "1", network, ChatFormat(tokenizer()), int8=int8)


def tokens(count, seed=0):
    """Ordinary tokens: none is a chat marker."""
    return random.Random(seed).choices(range(3, 448), k=count)


def save(folder, architecture="llama", seed=0, **overrides):
    """A model folder that `--model` accepts."""
    model(architecture, seed, **overrides).save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return str(folder)
