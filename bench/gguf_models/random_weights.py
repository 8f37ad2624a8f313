"""Writes a quantized file of random weights in seconds, by drawing its blocks from a few that llama.cpp quantized."""

import math
import re
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import numpy as np
from numpy.typing import NDArray

from gguf_models.files import blocks_of, file_type, new_writer, quantize
from gguf_models.real_weights import SMOLLM2, add_tokenizer
from gguf_models.shapes import Layout

POOL_BLOCKS = 4096
# In a dry run's line for a tensor, its name and the type that it would be given.
CHOSEN_TYPE = re.compile(r"\] (\S+) +- \[.*-> .* MiB \((\w+)\)")
F32 = gguf.GGMLQuantizationType.F32


def byte_count(shape: tuple[int, ...], kind: Any) -> int:
    length, size = gguf.GGML_QUANT_SIZES[kind]
    return int(math.prod(shape) // length * size)


def write_header(out: Any, layout: Layout, types: dict[str, Any]) -> None:
    for name, shape in layout.shapes.items():
        out.add_tensor_info(name, shape, np.dtype(np.float32), byte_count(shape, types[name]), types[name])
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_ti_data_to_file()


def chosen_types(layout: Layout, kind: str) -> dict[str, Any]:
    """Asks llama.cpp's quantizer for each tensor's type, by a dry run over a file whose data is a hole."""
    log: list[bytes] = []
    listener = llama_cpp.llama_log_callback(lambda _level, text, _data: log.append(text))
    types = dict.fromkeys(layout.shapes, F32)
    with tempfile.TemporaryDirectory() as folder:
        hollow = Path(folder, "hollow.gguf")
        out = new_writer(hollow, layout.metadata())
        write_header(out, layout, types)
        out.close()
        size = sum(byte_count(shape, F32) + gguf.GGUF_DEFAULT_ALIGNMENT for shape in layout.shapes.values())
        with hollow.open("r+b") as file:
            file.truncate(hollow.stat().st_size + gguf.GGUF_DEFAULT_ALIGNMENT + size)
        llama_cpp.llama_log_set(listener, None)
        try:
            quantize(hollow, kind, Path(folder, "unwritten.gguf"), dry_run=True)
        finally:
            llama_cpp.llama_log_set(llama_cpp.llama_log_callback(), None)
    chosen = CHOSEN_TYPE.findall(b"".join(log).decode())
    if not chosen:
        raise RuntimeError("The log of llama.cpp's dry run names no tensor's type")
    return types | {name: gguf.GGMLQuantizationType[found.upper()] for name, found in chosen}


@cache
def pool(kind: Any, deviation: float) -> NDArray[np.uint8]:
    """Returns blocks of normal values. Half are the others' negatives, so that no matrix has a mean."""
    length, _ = gguf.GGML_QUANT_SIZES[kind]
    half = np.random.default_rng(0).normal(0, deviation, (POOL_BLOCKS // 2, length)).astype(np.float32)
    return blocks_of(np.concatenate([half, -half]), kind)


def values(layout: Layout, name: str, kind: Any, random: np.random.Generator) -> NDArray[Any]:
    shape = layout.shapes[name]
    if name == "rope_freqs.weight":  # Gemma 4 rotates a quarter of each head.
        return np.where(np.arange(shape[0]) < shape[0] // 4, 1, 1e30).astype(np.float32)
    if name.endswith("ssm_a"):
        return -np.exp(random.uniform(-5, 0, shape)).astype(np.float32)
    if len(shape) == 1:
        # Gemma 4 does not scale its scores, so it needs small queries.
        return np.full(shape, 0.125 if name.endswith("attn_q_norm.weight") else 1, np.float32)
    deviation = (0.125 if re.search("attn_output|ssm_out|ffn_down", name) else 1) / math.sqrt(shape[-1])
    if "token_embd" in name:
        # Unless the embedding outweighs what the layers add, attention makes all tokens choose the same experts.
        deviation = 1 if "expert_count" in layout.settings else 0.05
    blocks = pool(kind, deviation)
    count = byte_count(shape, kind) // blocks.shape[1]
    return np.asarray(blocks.take(random.integers(POOL_BLOCKS, size=count, dtype=np.uint16), axis=0))


def write_random(layout: Layout, kind: str, path: Path) -> None:
    # llama.cpp gives MXFP4 only to experts. Here it takes the place of Q4_0 in that type's mix.
    types = chosen_types(layout, "q4_0" if kind == "mxfp4" else kind)
    if kind == "mxfp4":
        types |= {name: gguf.GGMLQuantizationType.MXFP4 for name, chosen in types.items() if chosen.name == "Q4_0"}
    out = new_writer(path, layout.metadata())
    out.add_file_type(file_type("mxfp4_moe" if kind == "mxfp4" else kind))
    out.add_quantization_version(gguf.GGML_QUANT_VERSION)
    add_tokenizer(out, SMOLLM2, "smollm", layout.shapes["token_embd.weight"][0])
    write_header(out, layout, types)
    random = np.random.default_rng(0)
    for name in layout.shapes:
        out.write_tensor_data(values(layout, name, types[name], random))
    out.close()
