"""ONNX Runtime with all its graph optimizations: on one batch, and with `tokenizers` on a file of texts."""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from pydoc_data.topics import topics
from statistics import median
from typing import Any

import numpy as np
import onnxruntime
import tokenizers
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

from compare.peers.op_timing import WARM_UP_SECONDS

Json = dict[str, Any]

MINILM = "Xenova/all-MiniLM-L6-v2"
BATCHES = (1, 2, 4, 8, 16, 32, 64)
# MiniLM's two repositories cut a text at different lengths, and neither below this.
MOST_TOKENS = 256


def session(model: str) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def tokenizer() -> Any:
    loaded = tokenizers.Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
    loaded.no_padding()
    loaded.no_truncation()
    return loaded


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def about() -> Json:
    versions = f"ONNX Runtime {onnxruntime.__version__}, tokenizers {tokenizers.__version__}"
    return {"about": f"{versions}: the CPU provider, all graph optimizations"}


def minilm(file: str = "model.onnx") -> Json:
    return {"model": hf_hub_download(MINILM, f"onnx/{file}")}


def write_inputs(model: str, shape: str, folder: str) -> Json:
    """Writes a seeded picture, or a batch of tokens with no padding."""
    extents, random = [int(extent) for extent in shape.split(",")], np.random.default_rng(0)
    arrays: dict[str, NDArray[Any]] = {
        "pixel_values": random.standard_normal(extents, np.float32),
        "input_ids": random.integers(1000, 30000, extents, np.int64),
        "attention_mask": np.ones(extents, np.int64),
        "token_type_ids": np.zeros(extents, np.int64),
    }
    files = {port.name: str(Path(folder, f"{port.name}.npy")) for port in session(model).get_inputs()}
    for name, file in files.items():
        np.save(file, arrays[name])
    return files


def write_texts(shape: str, file: str) -> Json:
    """Writes so many seeded texts of so many tokens, two of which the tokenizer adds."""
    count, length = map(int, shape.split(","))
    words = sorted(word for word in tokenizer().get_vocab() if word.isascii() and word.isalpha())
    texts = np.random.default_rng(0).choice(words, (count, length - 2))
    Path(file).write_text("".join(" ".join(text) + "\n" for text in texts), encoding="utf-8")
    return {}


def infer(model: str, folder: str, repeat: str, out: str) -> Json:
    """Warms up and repeats as `isomer infer` does."""
    loaded = session(model)
    inputs = {port.name: np.load(Path(folder, f"{port.name}.npy")) for port in loaded.get_inputs()}
    np.save(out, loaded.run(None, inputs)[0])
    warm = 0.0
    while warm < WARM_UP_SECONDS:
        warm += seconds(loaded.run, None, inputs)
    return {"median_ms": 1000 * median(seconds(loaded.run, None, inputs) for _ in range(int(repeat)))}


def write_corpus(count: str, file: str) -> Json:
    """Writes paragraphs from all over Python's language reference, one a line."""
    texts = dict.fromkeys(" ".join(paragraph.split()) for text in topics.values() for paragraph in text.split("\n\n"))
    encodings = zip(texts, tokenizer().encode_batch(list(texts)), strict=True)
    fitting = [(text, len(encoding.ids)) for text, encoding in encodings if text and len(encoding.ids) <= MOST_TOKENS]
    if int(count) > len(fitting):
        sys.exit(f"The corpus has only {len(fitting)} different texts.")
    chosen = [fitting[i * len(fitting) // int(count)] for i in range(int(count))]
    Path(file).write_text("".join(f"{text}\n" for text, _ in chosen), encoding="utf-8")
    return {"lengths": [length for _, length in chosen]}


def pooled(loaded: Any, texts: list[list[int]], batch: int) -> NDArray[np.float32]:
    """Returns the normalized mean of each text's tokens. A batch is padded to its own longest text."""
    vectors = []
    for start in range(0, len(texts), batch):
        lengths = np.array([len(text) for text in texts[start : start + batch]])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(texts[start : start + batch])
        inputs = {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": np.zeros_like(ids)}
        sums = np.einsum("btd,bt->bd", loaded.run(None, inputs)[0], mask.astype(np.float32))
        vectors.append(sums / np.linalg.norm(sums, axis=1, keepdims=True))
    return np.concatenate(vectors, dtype=np.float32)


def lines(file: str) -> list[str]:
    return Path(file).read_text("utf-8").splitlines()


def encoded(splitter: Any, texts: list[str]) -> list[list[int]]:
    return [encoding.ids for encoding in splitter.encode_batch_fast(texts)]


def best_batch(model: str, file: str) -> Json:
    """The sizes take turns on each stretch of the sorted texts, so that a slow spell of the machine favours none."""
    loaded, texts = session(model), sorted(encoded(tokenizer(), lines(file)), key=len)
    spent = dict.fromkeys(BATCHES, 0.0)
    for start in range(0, len(texts), max(BATCHES)):
        for batch in BATCHES:
            spent[batch] += seconds(pooled, loaded, texts[start : start + max(BATCHES)], batch)
    return {"batch": min(BATCHES, key=lambda batch: spent[batch]), "seconds": spent}


def embed(model: str, file: str, batch: str, out: str) -> Json:
    """Times what `isomer embed` does: from strings to vectors in their order, but not the model's loading or files."""
    loaded, splitter, strings = session(model), tokenizer(), lines(file)
    start = time.perf_counter()
    texts = encoded(splitter, strings)
    order = np.argsort([len(text) for text in texts], kind="stable")
    vectors = pooled(loaded, [texts[i] for i in order], int(batch))[np.argsort(order)]
    spent = time.perf_counter() - start
    np.save(out, vectors)
    return {"seconds": spent}


def difference(first: str, second: str) -> Json:
    a, b = np.load(first), np.load(second)
    if a.shape != b.shape:
        sys.exit(f"The results have the shapes {a.shape} and {b.shape}.")
    return {"largest": float(np.abs(a - b).max())}


def cosines(first: str, second: str) -> Json:
    a, b = np.load(first), np.load(second)
    each = (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    return {"mean": float(each.mean()), "least": float(each.min())}


def main() -> None:
    steps: list[Callable[..., Json]] = [about, minilm, write_inputs, infer, write_corpus, best_batch, embed, difference]
    steps += [write_texts, cosines]
    tasks = {step.__name__: step for step in steps}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("words", nargs="*")
    arguments = parser.parse_args()
    os.environ["RAYON_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"]
    print(json.dumps(tasks[arguments.task](*arguments.words)))


if __name__ == "__main__":
    main()
