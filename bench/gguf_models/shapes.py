"""The settings and tensors of published models, as llama.cpp's converter writes them."""

from dataclasses import dataclass
from typing import Any

Shapes = dict[str, tuple[int, ...]]


@dataclass(frozen=True)
class Layout:
    architecture: str
    settings: dict[str, Any]
    shapes: Shapes

    def metadata(self) -> dict[str, Any]:
        keys = {f"{self.architecture}.{key}": value for key, value in self.settings.items()}
        return {"general.architecture": self.architecture} | keys


def sizes(layers: int, context: int, width: int, heads: int, kv_heads: int, head_size: int) -> dict[str, Any]:
    return {
        "block_count": layers,
        "context_length": context,
        "embedding_length": width,
        "attention.head_count": heads,
        "attention.head_count_kv": kv_heads,
        "attention.key_length": head_size,
        "attention.value_length": head_size,
        "attention.layer_norm_rms_epsilon": 1e-6,
    }


def attention(width: int, heads: int, kv_heads: int, head_size: int) -> Shapes:
    queries, keys = (heads * head_size, width), (kv_heads * head_size, width)
    return {"attn_norm": (width,), "attn_q": queries, "attn_k": keys, "attn_v": keys, "attn_output": queries[::-1]}


def norms(size: int, *names: str) -> Shapes:
    return dict.fromkeys(names, (size,))


def mlp(width: int, hidden: int) -> Shapes:
    return {"ffn_gate": (hidden, width), "ffn_up": (hidden, width), "ffn_down": (width, hidden)}


def named(outer: Shapes, layers: list[Shapes]) -> Shapes:
    shapes = outer | {f"blk.{i}.{name}": shape for i, layer in enumerate(layers) for name, shape in layer.items()}
    return {name if name.endswith(("ssm_a", ".bias")) else f"{name}.weight": shape for name, shape in shapes.items()}


def tiny_llama() -> Layout:
    """TinyLlama 1.1B, with SmolLM2's vocabulary."""
    settings = sizes(22, 8192, 2048, 32, 4, 64) | {"feed_forward_length": 5632, "rope.freq_base": 1e5}
    outer: Shapes = {"token_embd": (49152, 2048), "output": (49152, 2048), "output_norm": (2048,)}
    layer = attention(2048, 32, 4, 64) | norms(2048, "ffn_norm") | mlp(2048, 5632)
    return Layout("llama", settings, named(outer, [layer] * 22))


def llama_8b() -> Layout:
    """Llama 3 8B."""
    settings = sizes(32, 8192, 4096, 32, 8, 128) | {"feed_forward_length": 14336, "rope.freq_base": 5e5}
    outer: Shapes = {"token_embd": (128256, 4096), "output": (128256, 4096), "output_norm": (4096,)}
    layer = attention(4096, 32, 8, 128) | norms(4096, "ffn_norm") | mlp(4096, 14336)
    return Layout("llama", settings, named(outer, [layer] * 32))


def qwen35_2b() -> Layout:
    """Qwen 3.5 2B, without its multi-token head."""
    width, heads, head_size = 2048, 16, 128
    inner, recurrent = heads * head_size, [True, True, True, False] * 6
    settings = sizes(24, 262144, width, 8, 2, 256) | {
        "feed_forward_length": 6144,
        "rope.freq_base": 1e7,
        "rope.dimension_count": 64,
        "rope.dimension_sections": [11, 11, 10, 0],
        "ssm.conv_kernel": 4,
        "ssm.state_size": head_size,
        "ssm.group_count": heads,
        "ssm.time_step_rank": heads,
        "ssm.inner_size": inner,
        "attention.recurrent_layers": recurrent,
        "full_attention_interval": 4,
    }
    delta_net: Shapes = {
        "attn_norm": (width,),
        "attn_qkv_gate": (4 * inner, width),
        "ssm_beta_alpha": (2 * heads, width),
        "ssm_conv1d": (3 * inner, 4),
        "ssm_a": (heads,),
        "ssm_dt.bias": (heads,),
        "ssm_norm": (head_size,),
        "ssm_out": (width, inner),
    }
    gated = attention(width, 8, 2, 256) | {"attn_q": (2 * 8 * 256, width)} | norms(256, "attn_q_norm", "attn_k_norm")
    feed = norms(width, "post_attention_norm") | mlp(width, 6144)
    layers = [(delta_net if is_recurrent else gated) | feed for is_recurrent in recurrent]
    return Layout("qwen35", settings, named({"token_embd": (248320, width), "output_norm": (width,)}, layers))


def gemma4_e2b() -> Layout:
    """Gemma 4 E2B. Its last 20 layers read the keys and values of earlier ones, and have an MLP twice as wide."""
    width, per_layer, vocabulary = 1536, 256, 262144
    sliding, hidden = [True, True, True, True, False] * 7, [6144] * 15 + [12288] * 20
    settings = sizes(35, 131072, width, 8, 1, 512) | {
        "feed_forward_length": hidden,
        "embedding_length_per_layer_input": per_layer,
        "final_logit_softcapping": 30.0,
        "attention.key_length_swa": 256,
        "attention.value_length_swa": 256,
        "attention.shared_kv_layers": 20,
        "attention.sliding_window": 512,
        "attention.sliding_window_pattern": sliding,
        "rope.freq_base": 1e6,
        "rope.freq_base_swa": 1e4,
        "rope.dimension_count": 512,
        "rope.dimension_count_swa": 256,
    }
    outer: Shapes = {
        "token_embd": (vocabulary, width),
        "per_layer_token_embd": (vocabulary, 35 * per_layer),
        "per_layer_model_proj": (35 * per_layer, width),
        "per_layer_proj_norm": (per_layer,),
        "rope_freqs": (256,),
        "output_norm": (width,),
    }
    layers = []
    for is_sliding, size in zip(sliding, hidden, strict=True):
        head_size = 256 if is_sliding else 512
        layer = attention(width, 8, 1, head_size) | norms(head_size, "attn_q_norm", "attn_k_norm") | mlp(width, size)
        layer |= norms(width, "post_attention_norm", "ffn_norm", "post_ffw_norm", "post_norm")
        layers.append(layer | {"inp_gate": (per_layer, width), "proj": (width, per_layer), "layer_output_scale": (1,)})
    return Layout("gemma4", settings, named(outer, layers))


def qwen3_moe() -> Layout:
    """Qwen3-30B-A3B with 12 of its 48 layers. A token goes to 8 of a layer's 128 experts."""
    width, experts, hidden = 2048, 128, 768
    settings = sizes(12, 40960, width, 32, 4, 128) | {"feed_forward_length": 6144, "rope.freq_base": 1e6}
    settings |= {"expert_count": experts, "expert_used_count": 8, "expert_feed_forward_length": hidden}
    outer: Shapes = {"token_embd": (151936, width), "output": (151936, width), "output_norm": (width,)}
    layer = attention(width, 32, 4, 128) | norms(128, "attn_q_norm", "attn_k_norm") | norms(width, "ffn_norm")
    layer |= {"ffn_gate_inp": (experts, width)}
    layer |= {f"{name}_exps": (experts, *shape) for name, shape in mlp(width, hidden).items()}
    return Layout("qwen3moe", settings, named(outer, [layer] * 12))


RANDOM = {
    "random-1b": tiny_llama,
    "random-8b": llama_8b,
    "random-qwen3.5-2b": qwen35_2b,
    "random-gemma4-e2b": gemma4_e2b,
    "random-qwen3-moe": qwen3_moe,
}
