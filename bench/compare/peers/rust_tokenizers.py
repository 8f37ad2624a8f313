"""Hugging Face's tokenizers, on one thread: `about`, `prepare MODEL FOLDER`, or `encode FOLDER BOOK`."""

import json
import os
import sys
from itertools import accumulate
from pathlib import Path
from statistics import median

import tokenizers
from huggingface_hub import hf_hub_download

from compare.peers.op_timing import time_calls

# Of measurement, as in TokenizerBench. There is nothing to warm up but a cache of words, which one call fills.
SECONDS = 1


def prepare(model: str, folder: str) -> dict[str, str]:
    """Writes the one file that both sides read, without its truncation and padding."""
    tokenizer = tokenizers.Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.save(f"{folder}/tokenizer.json")
    return {}


def encode(folder: str, book: str) -> dict[str, float]:
    tokenizer = tokenizers.Tokenizer.from_file(f"{folder}/tokenizer.json")
    text = Path(book).read_text(encoding="utf-8")
    tokens = tokenizer.encode(text)
    units = [0, *accumulate(1 + (ord(c) > 0xFFFF) for c in text)]
    total = sum(tokens.ids) + sum(units[start] + units[end] for start, end in tokens.offsets)
    # The result stays in Rust: making Python's lists of it is not timed.
    return {"median_ms": 1000 * median(time_calls(lambda: tokenizer.encode(text), SECONDS)), "sum": total}


def main() -> None:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    command, *words = sys.argv[1:]
    if command == "about":
        print(json.dumps({"about": f"tokenizers {tokenizers.__version__}"}))
    else:
        print(json.dumps(prepare(*words) if command == "prepare" else encode(*words)))


if __name__ == "__main__":
    main()
