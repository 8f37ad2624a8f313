"""Check `isomer embed` on static tables against model2vec and sentence-transformers.

    pip install model2vec sentence-transformers
    python bench/check_static_embeddings.py [MODEL ...]

The peers save seeded tables for real vocabularies, in each of their forms. A MODEL is a further one of model2vec's.
"""

import argparse
import shlex
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from check_embeddings import MINILM, REAL, ROOT, TEXTS, agrees
from model2vec import StaticModel
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Normalize, StaticEmbedding
from tokenizers import Tokenizer
from weights import seeded

WIDTH = 40
CLUSTERS = 100


def vocabulary(model: str) -> Tokenizer:
    tokenizer = Tokenizer.from_pretrained(model)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def tables() -> Iterator[tuple[str, StaticModel]]:
    words = vocabulary(MINILM)
    size = words.get_vocab_size()
    table = seeded("table", (size, WIDTH))
    yield "float32", StaticModel(table, words, normalize=True)
    yield "float16", StaticModel(table.astype(np.float16), words, normalize=True, max_length=64)
    yield "float64", StaticModel(table.astype(np.float64), words)
    yield "int8", StaticModel((table * 500).astype(np.int8), words, normalize=True)
    weights = seeded("weights", (size,)).astype(np.float64) + 1
    yield "mapping", StaticModel(table[:CLUSTERS], words, weights=weights, token_mapping=np.arange(size) % CLUSTERS)
    pieces = vocabulary(REAL["multilingual"][0])
    yield "unigram", StaticModel(seeded("table", (pieces.get_vocab_size(), WIDTH)), pieces, normalize=True)


def check(command: list[str], name: str, path: str) -> bool:
    model = StaticModel.from_pretrained(path)
    # model2vec would round its vectors to the table's type.
    model.embedding = model.embedding.astype(np.float32)
    whole = agrees(command, name, path, TEXTS, model.encode(TEXTS, max_length=None))
    return agrees([*command, "--truncate"], "  cut", path, TEXTS, model.encode(TEXTS)) and whole


def check_static_embedding(command: list[str], path: str) -> bool:
    words = vocabulary(MINILM)
    modules: list[Any] = [StaticEmbedding(words, seeded("table", (words.get_vocab_size(), WIDTH))), Normalize()]
    model = SentenceTransformer(modules=modules, device="cpu", prompts={"query": "find: "})
    model.save(path, create_model_card=False)
    whole = agrees(command, "StaticEmbedding", path, TEXTS, np.asarray(model.encode(TEXTS)))
    queries = np.asarray(model.encode_query(TEXTS, truncate_dim=8))
    return agrees([*command, "--prompt", "query", "--dimensions", "8"], "  queries", path, TEXTS, queries) and whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", metavar="MODEL", help="such as minishlab/potion-base-8M")
    parser.add_argument("--isomer", default=shlex.quote(str(ROOT / "isomer")), help="the command that runs Isomer")
    arguments = parser.parse_args()
    command = [*shlex.split(arguments.isomer), "embed"]
    results = [check(command, name, name) for name in arguments.models]
    with tempfile.TemporaryDirectory() as folder:
        for name, model in tables():
            model.save_pretrained(Path(folder, name))
            results.append(check(command, name, f"{folder}/{name}"))
        results.append(check_static_embedding(command, f"{folder}/modules"))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
