"""A reranker beside ONNX Runtime, and many callers of an embedder beside one."""

import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from compare.onnx_models import (
    EMBEDDERS,
    MINILM_WEIGHTS,
    MINILM_WIDTH,
    PEER,
    TOLERANCE,
    minilm_flops,
    runtime,
)
from compare.processes import ROOT, BenchError, Command, peer
from compare.report import ISOMER, alternate, heading, ratios, row, spread

if TYPE_CHECKING:
    from compare.suites import Bench

LAUNCHER = [str(ROOT / "examples/run"), "EncoderBench"]
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
QUERY = "How does a generator keep its state between calls?"
PASSAGES = 100
CALLERS = 16
WORDS = 12


def isomer(bench: "Bench", suite: str, *words: str) -> Command:
    return Command([*LAUNCHER, suite, str(bench.threads), bench.target or "", *words], bench.threads)


def export(bench: "Bench") -> str:
    file = Path.home() / ".cache/isomer-bench/onnx/ms-marco/model.onnx"
    if not file.is_file():
        Command([sys.executable, str(ROOT / "bench/check_rerankers.py"), "--export-only"], bench.threads).run()
    return str(file)


def rerank(bench: "Bench") -> None:
    heading(f"== rerank: from a query and {PASSAGES} passages to their scores, tokenizing included")
    bench.describe_peer("onnx_runtime")
    with tempfile.TemporaryDirectory() as folder:
        texts = f"{folder}/texts.txt"
        runtime(bench, "write_corpus", str(PASSAGES), texts).run()
        best = peer(bench.threads, "onnx_reranker", "best_settings", export(bench), texts, QUERY).json()
        lengths, file = best["lengths"], Path(best["model"]).name
        heading(f"{RERANKER}, {sum(lengths)} tokens; {PEER} has {file}, sorted by length, {best['batch']} in a batch")
        sides = {
            ISOMER: isomer(bench, "rerank", RERANKER, texts, QUERY).json,
            PEER: peer(bench.threads, "onnx_reranker", "rerank", best["model"], texts, QUERY, str(best["batch"])).json,
        }
        bench.measure_limits()
        results = alternate(bench.rounds, sides)
    difference = max(abs(a - b) for a, b in zip(*(runs[0]["scores"] for runs in results.values()), strict=True))
    if not difference <= TOLERANCE:
        raise BenchError(f"The results of {ISOMER} and {PEER} differ by {difference:.1e}.")
    row("largest difference", f"{difference:9.1e}")
    for key, title in (("first", "first call"), ("seconds", "later calls")):
        seconds = {side: [run[key] for run in runs] for side, runs in results.items()}
        for side, values in seconds.items():
            row(f"{side}, {title}", spread([1000 * value for value in values], 0, " ms"))
        row(f"ratio, {title}", spread(ratios(seconds[PEER], seconds[ISOMER]), 2, "x"))
    # After the last attention, Isomer computes only the first token of each pair.
    flops = minilm_flops(lengths) - 2 * 9 * MINILM_WIDTH**2 * (sum(lengths) - len(lengths))
    least = bench.least_seconds(flops, 4 * MINILM_WEIGHTS)
    row("Isomer's share of the limit", spread([100 * least / run["seconds"] for run in results[ISOMER]], 0, "%"))
    bench.print_limits()


def callers(bench: "Bench") -> None:
    heading(
        f"== callers: {CALLERS} threads that each embed one text at a time, beside one list of the {bench.texts} texts"
    )
    with tempfile.TemporaryDirectory() as folder:
        texts = Path(folder, "texts.txt")
        runtime(bench, "write_corpus", str(bench.texts), str(texts)).run()
        starts = [" ".join(line.split()[:WORDS]) for line in texts.read_text("utf-8").splitlines()]
        texts.write_text("".join(f"{start}\n" for start in starts), "utf-8")
        for model in EMBEDDERS.values():
            heading(f"{model}, the first {WORDS} words of each paragraph")
            command = isomer(bench, "callers", model, str(texts), str(CALLERS))
            runs = [command.json() for _ in range(bench.rounds)]
            rates = {way: [bench.texts / run[way] for run in runs] for way in ("list", "callers")}
            for way, values in rates.items():
                row(way, spread(values, 0, " texts/s"))
            row("ratio", spread(ratios(rates["callers"], rates["list"]), 2, "x"))
