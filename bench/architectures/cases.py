"""The models that are checked. Settings are spelled as their makers publish them, with smaller sizes."""

import re
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

VOCABULARY = 272
# A few tensors of each encoder show that it is skipped. Those of its layers would only fill a record.
ENCODER_LAYERS = re.compile(r"(visual|vision_tower|audio_tower)\..*(layers|blocks)\.")


@dataclass(frozen=True)
class Case:
    """A small model with seeded weights."""

    architecture: str
    settings: Json
    # A factor and an offset for the seeded values of each tensor whose name ends so. The last match counts.
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    gguf: bool = True
    q4_k_m: bool = False
    recorded: bool = True
    # Whether the experts of a layer are one tensor on disk, where transformers would save one for each.
    stacked: bool = False
    # Whether Gated DeltaNet's projections stay apart in GGUF. llama.cpp reads them so, but its converter merges them.
    separate: bool = False
    # Why llama.cpp's logits are not those of transformers, where they are not.
    peers_differ: str = ""


def without(settings: Json, *keys: str) -> Json:
    return {key: value for key, value in settings.items() if key not in keys}


SIZES: Json = {
    "vocab_size": VOCABULARY,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 1024,
}
COMMON = SIZES | {"hidden_act": "silu", "attention_dropout": 0.0, "initializer_range": 0.02, "use_cache": True}
COMMON |= {"bos_token_id": 1, "eos_token_id": 2, "rms_norm_eps": 1e-5}
BF16 = {"torch_dtype": "bfloat16"}
# K-quants need rows of 256.
WIDE = {"hidden_size": 256, "intermediate_size": 256}
ENCODER = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1}
WINDOW = 70
NO_WINDOW = "llama.cpp ignores this family's window"
SLIDING, FULL = "sliding_attention", "full_attention"
# Seeded rates of decay would all forget within a few tokens. These remember for 1 to 200, so state outlasts a chunk.
SLOW_DECAY = {"A_log": (10.0, -2.5)}

LINEAR = {"rope_type": "linear", "factor": 8.0}
LLAMA3_ROPE = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
LLAMA3_ROPE |= {"original_max_position_embeddings": 128}
LLAMA2 = SIZES | {"model_type": "llama", "attention_bias": True, "mlp_bias": True, "rope_scaling": LINEAR}
LLAMA3 = SIZES | {"model_type": "llama", "head_dim": 32, "tie_word_embeddings": True}
LLAMA3 |= {"rope_theta": 500000.0, "rope_scaling": LLAMA3_ROPE}
MISTRAL = SIZES | {"model_type": "mistral", "sliding_window": WINDOW, "rope_theta": 1e6}
QWEN2 = SIZES | {"model_type": "qwen2", "sliding_window": WINDOW}
QWEN3 = SIZES | {"model_type": "qwen3", "head_dim": 32, "tie_word_embeddings": True, "rope_theta": 1e6}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 256}
GEMMA3 = SIZES | {"model_type": "gemma3_text", "head_dim": 32, "query_pre_attn_scalar": 32, "sliding_window": WINDOW}
# Gemma 3 adds 1 to a norm's weight. With gains of 2, many layers would amplify every rounding.
GEMMA3_RANGES = {"norm.weight": (1.0, -1.0)}
GEMMA3_WITH_IMAGES = {
    "model_type": "gemma3",
    "text_config": GEMMA3 | {"query_pre_attn_scalar": 20, "sliding_window_pattern": 2},
    "vision_config": ENCODER | {"image_size": 32},
    "mm_tokens_per_image": 4,
}
GPT2 = {"model_type": "gpt2", "vocab_size": VOCABULARY, "n_embd": 64, "n_layer": 2, "n_head": 4, "n_ctx": 1024}

GRANITE = COMMON | BF16 | {"model_type": "granite", "attention_bias": False, "tie_word_embeddings": True}
GRANITE |= {"attention_multiplier": 0.125, "embedding_multiplier": 12, "residual_multiplier": 0.263}
GRANITE |= {"logits_scaling": 4, "rope_scaling": None, "rope_theta": 10000000, "pad_token_id": 0}
GRANITE_4 = GRANITE | {
    "model_type": "granitemoehybrid",
    "init_method": "mup",
    "layer_types": ["attention", "attention"],
    "mamba_chunk_size": 256,
    "mamba_conv_bias": True,
    "mamba_d_conv": 4,
    "mamba_d_head": 32,
    "mamba_d_state": 64,
    "mamba_expand": 2,
    "mamba_n_groups": 1,
    "mamba_n_heads": 4,
    "mamba_proj_bias": False,
    "normalization_function": "rmsnorm",
    "num_experts_per_tok": 0,
    "num_local_experts": 0,
    "output_router_logits": False,
    "position_embedding_type": "rope",
    "router_aux_loss_coef": 0.01,
    "shared_intermediate_size": 96,
}
GRANITE_4_H = GRANITE_4 | {"num_hidden_layers": 3, "layer_types": ["mamba", "attention", "mamba"]}
GRANITE_4_H |= {"position_embedding_type": "nope"}
MAMBA_RANGES = SLOW_DECAY | {"mamba.D": (1.0, 1.0)}

QWEN35 = COMMON | {
    "model_type": "qwen3_5_text",
    "attention_bias": False,
    "attn_output_gate": True,
    "dtype": "bfloat16",
    "full_attention_interval": 4,
    "head_dim": 64,
    "layer_types": ["linear_attention"] * 3 + [FULL],
    "linear_conv_kernel_dim": 4,
    "linear_key_head_dim": 32,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 2,
    "linear_value_head_dim": 32,
    "mamba_ssm_dtype": "float32",
    "mlp_only_layers": [],
    "mtp_num_hidden_layers": 1,
    "mtp_use_dedicated_embeddings": False,
    "num_hidden_layers": 4,
    "rms_norm_eps": 1e-6,
    "rope_parameters": {
        "mrope_interleaved": True,
        "mrope_section": [3, 3, 2],
        "rope_type": "default",
        "rope_theta": 10000000,
        "partial_rotary_factor": 0.25,
    },
    "tie_word_embeddings": True,
}
MORE_VALUE_HEADS = {"linear_num_value_heads": 6, "tie_word_embeddings": False}
QWEN_EXPERTS = {"num_experts": 8, "num_experts_per_tok": 3, "moe_intermediate_size": 32, "router_aux_loss_coef": 0.001}
QWEN35_MOE = without(QWEN35, "intermediate_size") | MORE_VALUE_HEADS
QWEN35_MOE |= QWEN_EXPERTS | {"model_type": "qwen3_5_moe_text", "shared_expert_intermediate_size": 64}
# Qwen 3.5 adds 1 to every norm's weight but that of the Gated DeltaNet.
QWEN35_RANGES = SLOW_DECAY | {"norm.weight": (1.0, -1.0), "linear_attn.norm.weight": (1.0, 0.0)}
QWEN3_MOE = COMMON | BF16 | QWEN_EXPERTS | {"model_type": "qwen3_moe", "attention_bias": False, "head_dim": 32}
QWEN3_MOE |= {"decoder_sparse_step": 1, "mlp_only_layers": [], "norm_topk_prob": True, "output_router_logits": False}
QWEN3_MOE |= {"max_window_layers": 2, "sliding_window": None, "use_sliding_window": False}
QWEN3_MOE |= {"rope_scaling": None, "rope_theta": 1e6, "tie_word_embeddings": False}
PARTLY_DENSE: Json = {"num_hidden_layers": 4, "decoder_sparse_step": 2, "mlp_only_layers": [3], "norm_topk_prob": False}
PARTLY_DENSE |= {"moe_intermediate_size": 40, "use_sliding_window": True, "sliding_window": 70}
MIXTRAL = COMMON | BF16 | {"model_type": "mixtral", "num_local_experts": 8, "num_experts_per_tok": 2}
MIXTRAL |= {"output_router_logits": False, "router_aux_loss_coef": 0.02, "rope_theta": 1e6, "sliding_window": None}
MIXTRAL |= {"tie_word_embeddings": False}

GEMMA4 = without(COMMON, "hidden_act") | {
    "model_type": "gemma4_text",
    "attention_bias": False,
    "attention_k_eq_v": False,
    "dtype": "bfloat16",
    "enable_moe_block": False,
    "final_logit_softcapping": 8.0,
    "global_head_dim": 64,
    "head_dim": 32,
    "hidden_activation": "gelu_pytorch_tanh",
    "hidden_size_per_layer_input": 0,
    "layer_types": [SLIDING, SLIDING, FULL],
    "num_experts": None,
    "num_global_key_value_heads": None,
    "num_hidden_layers": 3,
    "num_kv_shared_layers": 0,
    "pad_token_id": 0,
    "rms_norm_eps": 1e-6,
    "rope_parameters": {
        FULL: {"partial_rotary_factor": 0.25, "rope_theta": 1e6, "rope_type": "proportional"},
        SLIDING: {"rope_theta": 10000.0, "rope_type": "default"},
    },
    "sliding_window": WINDOW,
    "tie_word_embeddings": True,
    "top_k_experts": None,
    "use_bidirectional_attention": None,
    "use_double_wide_mlp": False,
    "vocab_size_per_layer_input": VOCABULARY,
}
GEMMA4_E = GEMMA4 | {"num_hidden_layers": 6, "layer_types": [SLIDING, SLIDING, FULL] * 2, "num_key_value_heads": 1}
GEMMA4_E |= {"hidden_size_per_layer_input": 32, "num_kv_shared_layers": 3, "use_double_wide_mlp": True}
GEMMA4_LARGE = GEMMA4 | {"attention_k_eq_v": True, "num_global_key_value_heads": 1}
GEMMA4_LARGE |= {"use_bidirectional_attention": "vision"}
GEMMA4_MOE = GEMMA4_LARGE | {"enable_moe_block": True, "num_experts": 8, "top_k_experts": 3}
GEMMA4_MOE |= {"moe_intermediate_size": 32}
# Gemma 4 does not scale its scores, so its queries' norm has to keep them small.
GEMMA4_RANGES = {"layer_scalar": (1.0, 0.75), "scale": (1.0, 1.0), "q_norm.weight": (0.25, 0.0)}

GPT_OSS_YARN = {"rope_type": "yarn", "factor": 32.0, "beta_fast": 32.0, "beta_slow": 1.0, "truncate": False}
GPT_OSS_YARN |= {"original_max_position_embeddings": 4096}
GPT_OSS = COMMON | {
    "model_type": "gpt_oss",
    "attention_bias": True,
    "experts_per_token": 4,
    "head_dim": 64,
    "initial_context_length": 4096,
    "layer_types": [SLIDING, FULL],
    "max_position_embeddings": 131072,
    "num_experts_per_tok": 4,
    "num_local_experts": 8,
    "output_router_logits": False,
    "pad_token_id": 0,
    "rope_scaling": GPT_OSS_YARN,
    "rope_theta": 150000,
    "router_aux_loss_coef": 0.9,
    "sliding_window": WINDOW,
    "swiglu_limit": 7.0,
    "tie_word_embeddings": False,
}
NOT_MXFP4 = ["model.layers.*.self_attn", "model.layers.*.mlp.router", "model.embed_tokens", "lm_head"]
MXFP4 = {"quantization_config": {"modules_to_not_convert": NOT_MXFP4, "quant_method": "mxfp4"}}
# Sinks that take a share of the attention, and products that reach the clamp of 7.
GPT_OSS_RANGES = {"sinks": (8.0, 4.0), "gate_up_proj": (4.0, 0.0), "down_proj": (0.0625, 0.0)}
GPT_OSS_RANGES |= {"q_proj.weight": (0.5, 0.0)}
UNTRUNCATED = "llama.cpp rounds the ends of YaRN's ramp even where truncate is false"

LFM2_BASE = without(COMMON, "rms_norm_eps", "attention_dropout", "hidden_act") | BF16
LFM2_BASE |= {"conv_L_cache": 3, "conv_bias": False, "norm_eps": 1e-5, "pad_token_id": 0, "rope_theta": 1e6}
LFM2_BASE |= {"num_hidden_layers": 4}
LFM2 = without(LFM2_BASE, "intermediate_size") | {
    "model_type": "lfm2",
    "block_auto_adjust_ff_dim": True,
    "block_dim": 64,
    "block_ff_dim": 160,
    "block_ffn_dim_multiplier": 1.0,
    "block_mlp_init_scale": 1.0,
    "block_multiple_of": 32,
    "block_norm_eps": 1e-5,
    "block_out_init_scale": 1.0,
    "block_use_swiglu": True,
    "block_use_xavier_init": True,
    "conv_dim": 64,
    "conv_dim_out": 64,
    "conv_use_xavier_init": True,
    "num_heads": 4,
    "use_pos_enc": True,
}
LFM2_LAYERS = {"layer_types": ["conv", "conv", FULL, "conv"], "tie_embedding": True}
LFM2_MOE = LFM2_BASE | LFM2_LAYERS | {"model_type": "lfm2_moe", "moe_intermediate_size": 32, "num_dense_layers": 1}
LFM2_MOE |= {"num_experts": 8, "num_experts_per_tok": 3, "norm_topk_prob": True, "use_expert_bias": True}
LFM2_MOE |= {"routed_scaling_factor": 1.0}

PHI3 = COMMON | BF16 | {"model_type": "phi3", "attention_bias": False, "embd_pdrop": 0.0, "resid_pdrop": 0.0}
PHI3 |= {"original_max_position_embeddings": 1024, "pad_token_id": 0, "rope_scaling": None, "rope_theta": 10000.0}
PHI3 |= {"sliding_window": None, "tie_word_embeddings": False}
LONGROPE = {"type": "longrope", "short_factor": [1 + i / 8 for i in range(12)]}
LONGROPE |= {"long_factor": [1 + i * i / 4 for i in range(12)]}
PHI4_MINI = PHI3 | {"hidden_size": 128, "partial_rotary_factor": 0.75, "rope_scaling": LONGROPE, "lm_head_bias": False}
PHI4_MINI |= {"max_position_embeddings": 4096, "sliding_window": 262144, "tie_word_embeddings": True}
PHI4_MINI |= {"full_attn_mod": 1, "interpolate_factor": 1, "mlp_bias": False}
SMOLLM3 = COMMON | BF16 | {"model_type": "smollm3", "attention_bias": False, "mlp_bias": False, "pad_token_id": 0}
SMOLLM3 |= {"num_hidden_layers": 4, "layer_types": [FULL] * 4, "no_rope_layer_interval": 4}
SMOLLM3 |= {"no_rope_layers": [1, 1, 1, 0], "max_window_layers": 28, "pretraining_tp": 2, "rope_scaling": None}
SMOLLM3 |= {"rope_theta": 5e6, "sliding_window": None, "use_sliding_window": False}
MINISTRAL3 = COMMON | {"model_type": "ministral3", "head_dim": 32, "sliding_window": None, "tie_word_embeddings": True}
MINISTRAL3["max_position_embeddings"] = 2048
MINISTRAL3["rope_parameters"] = {
    "beta_fast": 32.0,
    "beta_slow": 1.0,
    "factor": 16.0,
    "llama_4_scaling_beta": 0.1,
    "mscale": 1.0,
    "mscale_all_dim": 1.0,
    "original_max_position_embeddings": 128,
    "rope_theta": 1e6,
    "rope_type": "yarn",
    "type": "yarn",
}


def with_qwen_vision(text: Json) -> Json:
    model_type = text["model_type"].removesuffix("_text")
    vision = {"model_type": model_type, "depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 1}
    vision |= {"num_position_embeddings": 16, "out_hidden_size": text["hidden_size"], "patch_size": 4}
    tokens = {"image_token_id": 248056, "video_token_id": 248057}
    tokens |= {"vision_start_token_id": 248053, "vision_end_token_id": 248054}
    tied = {"tie_word_embeddings": text["tie_word_embeddings"]}
    return {"model_type": model_type, "text_config": text, "vision_config": vision} | tokens | tied


def with_gemma_encoders(text: Json, audio: bool) -> Json:
    vision = ENCODER | {"model_type": "gemma4_vision", "num_key_value_heads": 1, "head_dim": 32, "patch_size": 4}
    sound = ENCODER | {"model_type": "gemma4_audio", "output_proj_dims": 32, "subsampling_conv_channels": [8, 4]}
    return {
        "model_type": "gemma4",
        "text_config": text,
        "vision_config": vision | {"position_embedding_size": 16},
        "audio_config": sound if audio else None,
        "audio_token_id": 258881,
        "image_token_id": 258880,
        "video_token_id": 258884,
        "dtype": "bfloat16",
        "tie_word_embeddings": True,
        "vision_soft_tokens_per_image": 280,
    }


def with_pixtral(text: Json) -> Json:
    vision = ENCODER | {"model_type": "pixtral", "head_dim": 32, "image_size": 16, "patch_size": 4}
    projector = {"multimodal_projector_bias": False, "projector_hidden_act": "gelu", "spatial_merge_size": 2}
    images = {"vision_config": vision, "image_token_index": 10, "vision_feature_layer": -1} | projector
    return {"model_type": "mistral3", "dtype": "bfloat16", "text_config": text} | images


SMALL = {
    "llama2": Case("LlamaForCausalLM", LLAMA2),
    "llama3": Case("LlamaForCausalLM", LLAMA3),
    "mistral": Case("MistralForCausalLM", MISTRAL, peers_differ=NO_WINDOW),
    "qwen2": Case("Qwen2ForCausalLM", QWEN2 | {"rope_theta": 1e6}),
    "qwen2-window": Case("Qwen2ForCausalLM", QWEN2 | {"use_sliding_window": True, "max_window_layers": 1}, gguf=False),
    "qwen3": Case("Qwen3ForCausalLM", QWEN3),
    "gemma3": Case("Gemma3ForCausalLM", GEMMA3 | {"num_hidden_layers": 6, "rope_scaling": LINEAR}, GEMMA3_RANGES),
    "gemma3-yarn": Case("Gemma3ForCausalLM", GEMMA3 | {"num_hidden_layers": 6, "rope_scaling": YARN}, GEMMA3_RANGES),
    "gemma3-27b-depth": Case(
        "Gemma3ForCausalLM",
        GEMMA3 | {"num_hidden_layers": 62, "query_pre_attn_scalar": 16},
        GEMMA3_RANGES,
        recorded=False,
    ),
    "gemma3-with-images": Case("Gemma3ForConditionalGeneration", GEMMA3_WITH_IMAGES, gguf=False),
    "gpt2": Case("GPT2LMHeadModel", GPT2),
    "granite": Case("GraniteForCausalLM", GRANITE | {"mlp_bias": False}),
    "granitemoehybrid-attention": Case("GraniteMoeHybridForCausalLM", GRANITE_4),
    "qwen3_5": Case("Qwen3_5ForConditionalGeneration", with_qwen_vision(QWEN35), QWEN35_RANGES),
    "qwen3_5_text": Case("Qwen3_5ForCausalLM", QWEN35 | MORE_VALUE_HEADS, QWEN35_RANGES),
    "qwen3_5-separate": Case("Qwen3_5ForCausalLM", QWEN35 | MORE_VALUE_HEADS, QWEN35_RANGES, separate=True),
    "qwen3_moe": Case("Qwen3MoeForCausalLM", QWEN3_MOE),
    # A GGUF file can say neither which layers are dense nor that the experts' weights are not normalized.
    "qwen3_moe-mixed": Case("Qwen3MoeForCausalLM", QWEN3_MOE | PARTLY_DENSE, gguf=False, stacked=True),
    "mixtral": Case("MixtralForCausalLM", MIXTRAL),
    "qwen3_5_moe": Case(
        "Qwen3_5MoeForConditionalGeneration", with_qwen_vision(QWEN35_MOE), QWEN35_RANGES, stacked=True
    ),
    "qwen3_5_moe_text": Case("Qwen3_5MoeForCausalLM", QWEN35_MOE, QWEN35_RANGES),
    "gemma4": Case("Gemma4ForConditionalGeneration", with_gemma_encoders(GEMMA4_E, audio=True), GEMMA4_RANGES),
    "gemma4_text": Case("Gemma4ForCausalLM", GEMMA4_LARGE, GEMMA4_RANGES),
    "gemma4-experts": Case(
        "Gemma4ForConditionalGeneration", with_gemma_encoders(GEMMA4_MOE, audio=False), GEMMA4_RANGES
    ),
    "gpt_oss": Case("GptOssForCausalLM", GPT_OSS, GPT_OSS_RANGES, peers_differ=UNTRUNCATED),
    "gpt_oss-truncated": Case(
        "GptOssForCausalLM", GPT_OSS | {"rope_scaling": GPT_OSS_YARN | {"truncate": True}}, GPT_OSS_RANGES
    ),
    "gpt_oss-mxfp4": Case(
        "GptOssForCausalLM", GPT_OSS | MXFP4, GPT_OSS_RANGES, recorded=False, peers_differ=UNTRUNCATED
    ),
    "lfm2": Case("Lfm2ForCausalLM", LFM2 | {"full_attn_idxs": [2]}),
    "lfm2-layer-types": Case("Lfm2ForCausalLM", LFM2 | LFM2_LAYERS | {"block_auto_adjust_ff_dim": False}),
    "lfm2-biases": Case("Lfm2ForCausalLM", LFM2 | {"conv_bias": True}, gguf=False),
    "lfm2_moe": Case("Lfm2MoeForCausalLM", LFM2_MOE),
    "granitemoehybrid-mamba": Case("GraniteMoeHybridForCausalLM", GRANITE_4_H, MAMBA_RANGES),
    "granitemoehybrid-groups": Case("GraniteMoeHybridForCausalLM", GRANITE_4_H | {"mamba_n_groups": 2}, MAMBA_RANGES),
    "granitemoehybrid-no-attention": Case(
        "GraniteMoeHybridForCausalLM",
        GRANITE_4_H | {"layer_types": ["mamba"] * 3, "mamba_conv_bias": False, "mamba_proj_bias": True},
        MAMBA_RANGES,
        gguf=False,
    ),
    "granitemoehybrid-experts": Case(
        "GraniteMoeHybridForCausalLM",
        GRANITE_4_H | {"num_local_experts": 8, "num_experts_per_tok": 3, "intermediate_size": 32},
        MAMBA_RANGES,
    ),
    "phi3": Case("Phi3ForCausalLM", PHI3),
    "phi3-window": Case("Phi3ForCausalLM", PHI3 | {"sliding_window": WINDOW}, peers_differ=NO_WINDOW),
    # The text and the context are both within the original length in the first, and both past it in the second.
    "phi3-longrope-short": Case("Phi3ForCausalLM", PHI4_MINI | {"original_max_position_embeddings": 512}),
    "phi3-longrope-long": Case("Phi3ForCausalLM", PHI4_MINI | {"original_max_position_embeddings": 128}),
    "smollm3": Case("SmolLM3ForCausalLM", SMOLLM3),
    "smollm3-yarn": Case("SmolLM3ForCausalLM", SMOLLM3 | {"rope_scaling": YARN}),
    "ministral3": Case("Mistral3ForConditionalGeneration", with_pixtral(MINISTRAL3)),
    "ministral3-text": Case("Ministral3ForCausalLM", MINISTRAL3),
    "qwen3_5-wide": Case(
        "Qwen3_5ForCausalLM", QWEN35 | WIDE | {"linear_num_value_heads": 8}, QWEN35_RANGES, q4_k_m=True, recorded=False
    ),
    "qwen3_moe-wide": Case(
        "Qwen3MoeForCausalLM",
        QWEN3_MOE | WIDE | {"head_dim": 64, "moe_intermediate_size": 256},
        q4_k_m=True,
        recorded=False,
    ),
}
REAL = {
    "real-gpt2": "openai-community/gpt2",
    "real-smollm2-135m": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "real-smollm2-360m": "HuggingFaceTB/SmolLM2-360M-Instruct",
    "real-granite-350m": "ibm-granite/granite-4.0-350m",
}
