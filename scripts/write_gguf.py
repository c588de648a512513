"""Write a SmolLM2 or SmolLM3 model as Q8_0, for `fovea bench --gguf`. Needs `pip install gguf`."""

import json
import sys

import gguf
import transformers

from fovea.models.runtime.loading import fetch, pretrained

Q8_0 = gguf.GGMLQuantizationType.Q8_0


def write(name, path):
    folder = fetch(name)
    model = pretrained(transformers.AutoModelForCausalLM, folder, dtype="auto")
    config, writer = model.config, gguf.GGUFWriter(path, model.config.model_type)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    add_vocabulary(writer, json.loads((folder / "tokenizer.json").read_bytes()), config)

    half = config.hidden_size // config.num_attention_heads // 2
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for own, parameter in model.named_parameters():
        weight, theirs = parameter.detach().float(), names.get_name(own, try_suffixes=[".weight"])
        if "q_proj" in own or "k_proj" in own:  # llama.cpp rotates neighbouring channels.
            weight = weight.unflatten(0, (-1, 2, half)).transpose(1, 2).flatten(0, 2)
        if weight.ndim == 1:
            writer.add_tensor(theirs, weight.numpy())
        else:
            writer.add_tensor(theirs, gguf.quantize(weight.numpy(), Q8_0), raw_dtype=Q8_0)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_vocabulary(writer, tokenizer, config):
    bpe = tokenizer["model"]
    ids = bpe["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(ids, key=ids.get))
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in bpe["merges"]])
    writer.add_eos_token_id(config.eos_token_id)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("Usage: python scripts/write_gguf.py MODEL OUTPUT.gguf")
    write(*sys.argv[1:])
