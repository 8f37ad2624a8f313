"""Compares logits along one text: llama_logits GGUF FOLDER THREADS, where FOLDER has Isomer's logits.npy and text.json.

The reference is llama.cpp on the same weights widened to f32, with an f32 cache.
"""

import ctypes
import json
import sys
from pathlib import Path

import llama_cpp as llama
import numpy as np
from numpy.typing import NDArray


def widen(source: Path, target: Path) -> None:
    settings = llama.llama_model_quantize_default_params()
    settings.ftype = llama.LLAMA_FTYPE_ALL_F32
    settings.allow_requantize = True
    if llama.llama_model_quantize(bytes(source), bytes(target), ctypes.byref(settings)) != 0:
        sys.exit(f"llama.cpp could not widen {source}")


def logits(path: Path, ids: list[int], threads: int, cache: int) -> NDArray[np.float64]:
    model = llama.Llama(
        str(path),
        n_ctx=len(ids),
        n_threads=threads,
        n_threads_batch=threads,
        logits_all=True,
        type_k=cache,
        type_v=cache,
        verbose=False,
    )
    model.eval(ids)
    return np.array(model.scores[: len(ids)], np.float64)


def log_softmax(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    shifted = rows - rows.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def divergence(reference: NDArray[np.float64], other: NDArray[np.float64]) -> float:
    p, q = log_softmax(reference), log_softmax(other)
    return float((np.exp(p) * (p - q)).sum(axis=1).mean())


def main() -> None:
    path, folder, threads = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
    text = json.loads((folder / "text.json").read_text())
    ids, first = text["prompt_ids"] + text["ids"][:-1], len(text["prompt_ids"]) - 1
    widen(path, folder / "f32.gguf")
    reference = logits(folder / "f32.gguf", ids, threads, llama.GGML_TYPE_F32)[first:]
    ours = np.load(folder / "logits.npy").astype(np.float64)
    theirs = logits(path, ids, threads, llama.GGML_TYPE_F16)[first:]
    print(json.dumps({"isomer": divergence(reference, ours), "llama": divergence(reference, theirs)}))


if __name__ == "__main__":
    main()
