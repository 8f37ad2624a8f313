"""The first step: writes a case in each of its forms, and stores what the peers make of them."""

import json
from pathlib import Path

import huggingface_hub
import numpy as np
import tokenizers
from gguf_models.files import quantize

from architectures.cases import REAL, SMALL
from architectures.checkpoint import write_checkpoint
from architectures.convert import convert
from architectures.peers import LLAMA_CPP, TRANSFORMERS, answer, llama_cpp_peer, transformers_peer
from architectures.reference import PROMPT, Floats, Reference

EXACT = 1e-4
# llama.cpp looks GELU up in a table of f16. That moves real GPT-2's logits 0.24% away from those of transformers.
WITH_GELU_TABLE = {"gemma": 2e-3, "gpt2": 5e-3}
# Isomer and llama.cpp each round the activations to 8 bits, in their own way.
QUANTIZED = 5e-2


def store(folder: Path, form: str, model: str, prompt_ids: list[int], tolerance: float, source: Path) -> Floats:
    """Stores a peer's answer from `source`, which Isomer is to load as `model`. Returns the logits after the prompt."""
    with (transformers_peer if form == "hf" else llama_cpp_peer)(source) as peer:
        ids, logits = answer(peer, prompt_ids)
    name = TRANSFORMERS if form == "hf" else LLAMA_CPP
    Reference(model, name, prompt_ids, ids, tolerance, tolerance == QUANTIZED).save(folder / f"{form}.json", logits)
    return np.array(logits[0])


def make(name: str, folder: Path) -> bool:
    """Returns whether the peers agree with each other as they should, which shows that the case itself is sound."""
    folder.mkdir(parents=True, exist_ok=True)
    case = SMALL.get(name)
    if case:
        source = folder / "hf"
        write_checkpoint(case, source)
    else:
        source = Path(huggingface_hub.snapshot_download(REAL[name], allow_patterns=["*.json", "*.txt", "model.safe*"]))
    settings = json.loads((source / "config.json").read_text())
    ids = tokenizers.Tokenizer.from_file(str(source / "tokenizer.json")).encode(PROMPT).ids
    tolerance = QUANTIZED if "quantization_config" in settings else EXACT
    expected = store(folder, "hf", "hf" if case else REAL[name], ids, tolerance, source)
    if case and not case.gguf:
        return True
    tolerance = next((t for family, t in WITH_GELU_TABLE.items() if family in settings["model_type"]), tolerance)
    convert(source, folder / "model.gguf", case)
    if case and case.q4_k_m:
        quantize(folder / "model.gguf", "q4_k_m", folder / "q4_k_m.gguf")
        store(folder, "q4_k_m", "q4_k_m.gguf", ids, QUANTIZED, folder / "q4_k_m.gguf")
    found = store(folder, "gguf", "model.gguf", ids, tolerance, folder / "model.gguf")
    error, largest = np.abs(found - expected).max(), np.abs(expected).max()
    excuse = case.peers_differ if case else ""
    agree = bool(error <= tolerance * largest)
    verdict = "ok" if agree else excuse or "FAILED"
    print(f"{name:30} the peers differ by {error:.1e} in logits up to {largest:5.1f}  {verdict}", flush=True)
    return agree or bool(excuse)
