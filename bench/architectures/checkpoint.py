"""Writes a case as a folder of safetensors, with the tensors that its makers publish."""

import json
import math
import re
from pathlib import Path

import gguf
import numpy as np
import torch
import transformers
from safetensors.torch import load_file, save_file
from weights import seeded

from architectures.cases import FULL, Case, Json
from architectures.reference import Floats

Shapes = dict[str, tuple[int, ...]]


def byte_tokenizer() -> Json:
    printable = [b for b in range(256) if 32 < b < 127 or (b > 160 and b != 173)]
    tokens = [chr(c) for c in printable + list(range(256, 512 - len(printable)))]
    merges = [f"Z {letter}" for letter in "ABCDEFGHIJKLMNOP"]
    tokens += [merge.replace(" ", "") for merge in merges]
    level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    model = {"type": "BPE", "vocab": {token: i for i, token in enumerate(tokens)}, "merges": merges}
    return {"added_tokens": [], "pre_tokenizer": level, "decoder": level, "model": model}


def multi_token_head(text: Json, shapes: Shapes) -> Shapes:
    """Qwen's head is one more attention layer, which transformers neither saves nor loads."""
    layer = re.compile(rf"model\.(language_model\.)?layers\.{text['layer_types'].index(FULL)}\.")
    head = {layer.sub("mtp.layers.0.", name): shape for name, shape in shapes.items() if layer.match(name)}
    width = text["hidden_size"]
    head |= {f"mtp.{norm}.weight": (width,) for norm in ("norm", "pre_fc_norm_embedding", "pre_fc_norm_hidden")}
    return head | {"mtp.fc.weight": (width, 2 * width)}


def unused_keys_and_values(text: Json, shapes: Shapes) -> Shapes:
    """Gemma 4 is published with projections of keys and values even in the layers that read another layer's."""
    kinds, unused = text["layer_types"], {}
    for i in range(len(kinds) - text["num_kv_shared_layers"], len(kinds)):
        first = f"language_model.layers.{kinds.index(kinds[i])}.self_attn."
        for name, shape in shapes.items():
            if f"{first}k_" in name or f"{first}v_" in name:
                unused[name.replace(first, f"language_model.layers.{i}.self_attn.")] = shape
    return unused


def published_shapes(case: Case, folder: Path) -> Shapes:
    """Leaves in `folder` the config.json that transformers saves."""
    settings = {key: value for key, value in case.settings.items() if key != "quantization_config"}
    (folder / "config.json").write_text(json.dumps(settings))
    model = getattr(transformers, case.architecture)(transformers.AutoConfig.from_pretrained(folder))
    model.save_pretrained(folder, save_original_format=not case.stacked)
    (folder / "generation_config.json").unlink()
    shapes = {name: tuple(values.shape) for name, values in load_file(folder / "model.safetensors").items()}
    text = settings.get("text_config", settings)
    if text.get("mtp_num_hidden_layers"):
        shapes |= multi_token_head(text, shapes)
    if text.get("num_kv_shared_layers"):
        shapes |= unused_keys_and_values(text, shapes)
    return shapes


def value_range(case: Case, name: str, shape: tuple[int, ...]) -> tuple[float, float]:
    """Returns a factor and an offset for a tensor's seeded values, which by themselves suit a width of 64."""
    width = case.settings.get("text_config", case.settings).get("hidden_size", 64)
    plain = (math.sqrt(64 / width) if len(shape) > 1 and "conv" not in name else 1.0, 0.0)
    return [plain, *(given for ending, given in case.ranges.items() if name.endswith(ending))][-1]


def mxfp4(name: str, experts: torch.Tensor) -> dict[str, torch.Tensor]:
    """Packs [expert, in, out] as gpt-oss does: blocks along `in`, with neighbours in one byte."""
    rows = np.ascontiguousarray(experts.float().numpy().swapaxes(1, 2))
    blocks = gguf.quantize(rows, gguf.GGMLQuantizationType.MXFP4).reshape(*rows.shape[:2], -1, 17)
    codes = np.concatenate([blocks[..., 1:] & 15, blocks[..., 1:] >> 4], axis=-1)
    packed = codes[..., 0::2] | codes[..., 1::2] << 4
    return {f"{name}_blocks": torch.from_numpy(packed), f"{name}_scales": torch.from_numpy(blocks[..., 0].copy())}


def ranged(name: str, shape: tuple[int, ...], factor: float, offset: float) -> Floats:
    return np.array(seeded(name, shape) * np.float32(factor) + np.float32(offset))


def write_checkpoint(case: Case, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    tensors: dict[str, torch.Tensor] = {}
    for name, shape in published_shapes(case, folder).items():
        values = torch.from_numpy(ranged(name, shape, *value_range(case, name, shape)))
        if "quantization_config" in case.settings and name.endswith(("experts.gate_up_proj", "experts.down_proj")):
            tensors |= mxfp4(name, values)
        else:
            tensors[name] = values if name.endswith(("A_log", "expert_bias")) else values.bfloat16()
    save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})
    (folder / "config.json").write_text(json.dumps({"architectures": [case.architecture]} | case.settings, indent=2))
    (folder / "tokenizer.json").write_text(json.dumps(byte_tokenizer()))
