"""Encoding a book as one text, with offsets, beside Hugging Face's tokenizers. Each side has one thread."""

from pathlib import Path
from pydoc_data.topics import topics
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from compare.processes import BenchError, Command, java_main, peer
from compare.report import ISOMER, alternate, heading, ratios, row, spread

if TYPE_CHECKING:
    from compare.suites import Bench

PEER = "tokenizers"
BOOK_CASES = {
    "wordpiece": "sentence-transformers/all-MiniLM-L6-v2",
    "bpe": "openai-community/gpt2",
    "unigram": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}


def book(bench: "Bench") -> None:
    text = "\n\n".join(topics.values())
    heading(f"== book: Python's language reference, {len(text)} characters")
    bench.describe_peer("rust_tokenizers")
    start = java_main("tokenizer.TokenizerBench")
    for case in bench.chosen(BOOK_CASES):
        heading(f"{case}, {BOOK_CASES[case]}")
        with TemporaryDirectory() as folder:
            file = Path(folder) / "book.txt"
            file.write_text(text, encoding="utf-8", newline="")
            peer(1, "rust_tokenizers", "prepare", BOOK_CASES[case], folder).run()
            sides = {
                ISOMER: Command([*start, folder, str(file)], 1).json,
                PEER: peer(1, "rust_tokenizers", "encode", folder, str(file)).json,
            }
            results = alternate(bench.rounds, sides)
        if len({run["sum"] for runs in results.values() for run in runs}) > 1:
            raise BenchError("The two sides' ids or offsets differ.")
        times = {side: [run["median_ms"] for run in runs] for side, runs in results.items()}
        for side, values in times.items():
            row(side, spread(values, 1, " ms"))
        row("Isomer's first call", spread([run["first_ms"] for run in results[ISOMER]], 1, " ms"))
        row("ratio", spread(ratios(times[PEER], times[ISOMER]), 2, "x"))
