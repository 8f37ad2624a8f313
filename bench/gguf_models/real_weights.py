"""Small models from the hub, in f32."""

import json
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (lets safetensors read bf16 into NumPy)
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
GPT2 = "openai-community/gpt2"


def hub_json(repo: str, name: str) -> Any:
    return json.loads(Path(hf_hub_download(repo, name)).read_text(encoding="utf-8"))


def add_tokenizer(out: gguf.GGUFWriter, repo: str, pre_tokenizer: str, size: int = 0) -> None:
    """Unused tokens fill the vocabulary up to `size`."""
    tokenizer, config = hub_json(repo, "tokenizer.json"), hub_json(repo, "config.json")
    vocab = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocab, key=vocab.get)
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre(pre_tokenizer)
    unused = [f"[PAD{i}]" for i in range(len(tokens), size)]
    kinds = [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    out.add_token_list(tokens + unused)
    out.add_token_types(kinds + [gguf.TokenType.UNUSED] * len(unused))
    out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)
    if template := hub_json(repo, "tokenizer_config.json").get("chat_template"):
        out.add_chat_template(template)


def add_llama_shape(out: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_vocab_size(config["vocab_size"])


def add_tensor(out: gguf.GGUFWriter, name: str, values: NDArray[Any]) -> None:
    out.add_tensor(name, np.ascontiguousarray(values, dtype=np.float32))


def smollm2(path: Path) -> gguf.GGUFWriter:
    config = hub_json(SMOLLM2, "config.json")
    out = gguf.GGUFWriter(path, "llama")
    add_llama_shape(out, config)
    add_tokenizer(out, SMOLLM2, "smollm")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_dim = config["hidden_size"] // config["num_attention_heads"]
    for name, values in load_file(hf_hub_download(SMOLLM2, "model.safetensors")).items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # GGUF's Llama rotates neighbours (2i, 2i+1); transformers rotates (i, i + head_dim/2).
            values = values.reshape(-1, 2, head_dim // 2, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        add_tensor(out, names.get_name(name, try_suffixes=(".weight",)), values)
    return out


def gpt2(path: Path) -> gguf.GGUFWriter:
    config = hub_json(GPT2, "config.json")
    out = gguf.GGUFWriter(path, "gpt2")
    out.add_context_length(config["n_ctx"])
    out.add_embedding_length(config["n_embd"])
    out.add_feed_forward_length(4 * config["n_embd"])
    out.add_block_count(config["n_layer"])
    out.add_head_count(config["n_head"])
    out.add_layer_norm_eps(config["layer_norm_epsilon"])
    add_tokenizer(out, GPT2, "gpt-2")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, config["n_layer"])
    for name, values in load_file(hf_hub_download(GPT2, "model.safetensors")).items():
        if name.endswith(".attn.bias"):  # the causal mask, not a weight
            continue
        if ".c_" in name and name.endswith(".weight"):  # stored as [in, out]
            values = values.T
        add_tensor(out, names.get_name(name, try_suffixes=(".weight", ".bias")), values)
    return out


REAL = {"smollm2": smollm2, "gpt2": gpt2}
