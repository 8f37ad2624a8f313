"""A cross-encoder in ONNX Runtime, with `tokenizers`, on a query and a file of passages."""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import tokenizers

from compare.peers.onnx_runtime import BATCHES, Json, lines, seconds, session

REPEATS = 3
# The optimizer fuses attention only if it is told these.
HEADS, WIDTH = 12, 384


def pair_tokenizer(model: str) -> Any:
    loaded = tokenizers.Tokenizer.from_file(str(Path(model).with_name("tokenizer.json")))
    loaded.no_padding()
    loaded.no_truncation()
    return loaded


def scored(loaded: Any, pairs: list[Any], batch: int) -> list[float]:
    """A batch is padded to its own longest pair."""
    logits: list[float] = []
    for start in range(0, len(pairs), batch):
        some = pairs[start : start + batch]
        lengths = np.array([len(pair) for pair in some])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids, types = np.zeros((2, *mask.shape), np.int64)
        ids[mask] = np.concatenate([pair.ids for pair in some])
        types[mask] = np.concatenate([pair.type_ids for pair in some])
        inputs = {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": types}
        logits += loaded.run(None, inputs)[0][:, 0].tolist()
    return logits


def best_settings(export: str, file: str, query: str) -> Json:
    """Tries each batch on the export, and on what ONNX Runtime's optimizer for transformers makes of it."""
    fused = str(Path(export).with_name("fused.ort.onnx"))
    if not Path(fused).is_file():
        from onnxruntime.transformers.optimizer import optimize_model

        optimize_model(export, "bert", HEADS, WIDTH).save_model_to_file(fused)
    pairs = pair_tokenizer(export).encode_batch_fast([(query, passage) for passage in lines(file)])
    ordered = sorted(pairs, key=len)
    spent: dict[tuple[str, int], float] = {}
    for model in (export, fused):
        loaded = session(model)
        scored(loaded, ordered[-1:], 1)
        spent |= {(model, batch): seconds(scored, loaded, ordered, batch) for batch in BATCHES}
    model, batch = min(spent, key=lambda setting: spent[setting])
    return {"model": model, "batch": batch, "lengths": [len(pair) for pair in pairs]}


def rerank(model: str, file: str, query: str, batch: str) -> Json:
    """Times the way from strings to scores in their order: the first call, and the median of the next."""
    loaded, splitter, passages = session(model), pair_tokenizer(model), lines(file)
    scores = np.zeros(len(passages))

    def call() -> None:
        pairs = splitter.encode_batch_fast([(query, passage) for passage in passages])
        order = np.argsort([len(pair) for pair in pairs], kind="stable")
        scores[order] = scored(loaded, [pairs[i] for i in order], int(batch))

    first = seconds(call)
    return {"first": first, "seconds": median(seconds(call) for _ in range(REPEATS)), "scores": scores.tolist()}


if __name__ == "__main__":
    os.environ["RAYON_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"]
    tasks: dict[str, Callable[..., Json]] = {"best_settings": best_settings, "rerank": rerank}
    print(json.dumps(tasks[sys.argv[1]](*sys.argv[2:])))
