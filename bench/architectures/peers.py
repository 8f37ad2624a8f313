"""The logits of transformers and of llama.cpp, in f32 with an f32 cache."""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import llama_cpp
import numpy as np
import torch
import transformers
from safetensors.torch import load_file, save_file
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

from architectures.cases import ENCODER_LAYERS
from architectures.reference import CONTEXT, REPETITION_PENALTY, TOKENS, Floats

# Returns the logits after a text. Each call's text continues that of the call before.
Peer = Callable[[list[int]], Floats]

TRANSFORMERS = f"transformers {transformers.__version__}"
LLAMA_CPP = f"llama-cpp-python {llama_cpp.__version__}"

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def unpack_mxfp4(source: Path, target: Path) -> None:
    """transformers loads MXFP4 only with further packages, so its own routine widens the experts first."""
    config, tensors = json.loads((source / "config.json").read_text()), load_file(source / "model.safetensors")
    for name in [name.removesuffix("_blocks") for name in tensors if name.endswith("_blocks")]:
        blocks, scales = tensors.pop(f"{name}_blocks"), tensors.pop(f"{name}_scales")
        tensors[name] = convert_moe_packed_tensors(blocks, scales).contiguous()
    del config["quantization_config"]
    (target / "config.json").write_text(json.dumps(config))
    save_file(tensors, target / "model.safetensors", metadata={"format": "pt"})


@contextmanager
def transformers_peer(folder: Path) -> Iterator[Peer]:
    config = json.loads((folder / "config.json").read_text())
    with tempfile.TemporaryDirectory() as unpacked, torch.no_grad():
        if "quantization_config" in config:
            unpack_mxfp4(folder, Path(unpacked))
            folder = Path(unpacked)
        model, report = getattr(transformers, config["architectures"][0]).from_pretrained(
            folder, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
        )
        if missing := [name for name in report["missing_keys"] if not ENCODER_LAYERS.search(name)]:
            raise RuntimeError(f"transformers did not find {missing} in {folder}")
        yield lambda ids: np.array(model(torch.tensor([ids]), use_cache=False, logits_to_keep=1).logits[0, -1].numpy())


@contextmanager
def llama_cpp_peer(file: Path) -> Iterator[Peer]:
    f32 = llama_cpp.GGML_TYPE_F32
    model = llama_cpp.Llama(
        str(file), n_ctx=CONTEXT, logits_all=True, type_k=f32, type_v=f32, n_threads=1, n_threads_batch=1, verbose=False
    )

    def logits(ids: list[int]) -> Floats:
        model.eval(ids[model.n_tokens :])
        return np.array(model.scores[len(ids) - 1], dtype=np.float32)

    try:
        yield logits
    finally:
        model.close()


def answer(peer: Peer, prompt_ids: list[int]) -> tuple[list[int], Floats]:
    """Returns the greedy answer under the repetition penalty, and the logits before that penalty."""
    ids, rows = list(prompt_ids), []
    for _ in range(TOKENS):
        rows.append(peer(ids))
        penalized = rows[-1].copy()
        penalized[ids] *= np.where(penalized[ids] > 0, 1 / REPETITION_PENALTY, REPETITION_PENALTY)
        ids.append(int(penalized.argmax()))
    return ids[len(prompt_ids) :], np.stack(rows)
