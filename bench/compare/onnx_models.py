"""ONNX files and text embeddings beside ONNX Runtime."""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from typing import TYPE_CHECKING, Any

from compare.processes import ROOT, BenchError, Command, peer
from compare.report import ISOMER, alternate, compare_rates, heading, ratios, row, spread

if TYPE_CHECKING:
    from compare.suites import Bench

PEER = "ONNX Runtime"
TEXTS = 1024
TOLERANCE = 1e-3

MINILM_LAYERS = 6
MINILM_WIDTH = 384
MINILM_WEIGHTS = MINILM_LAYERS * 12 * MINILM_WIDTH**2
RESNET_50_FLOPS = 2 * 4.089e9
RESNET_50_WEIGHTS = 25.5e6


def minilm_flops(lengths: list[int]) -> int:
    return sum(2 * MINILM_WEIGHTS * length + 4 * MINILM_LAYERS * MINILM_WIDTH * length**2 for length in lengths)


@dataclass(frozen=True)
class Graph:
    shape: str
    flops: float
    weights: float
    repeat: int


GRAPHS = {
    "minilm-1x16": Graph("1,16", minilm_flops([16]), MINILM_WEIGHTS, 300),
    "minilm-32x128": Graph("32,128", minilm_flops(32 * [128]), MINILM_WEIGHTS, 3),
    "resnet-50": Graph("1,3,224,224", RESNET_50_FLOPS, RESNET_50_WEIGHTS, 20),
}
EMBEDDERS = {"safetensors": "sentence-transformers/all-MiniLM-L6-v2", "onnx": "Xenova/all-MiniLM-L6-v2"}
ONNX_CASES = {"onnx": list(GRAPHS), "corpus": list(EMBEDDERS)}


def runtime(bench: "Bench", *words: str) -> Command:
    return peer(bench.threads, "onnx_runtime", *words)


def resnet_50(bench: "Bench") -> str:
    cache = Path.home() / ".cache/isomer-bench/onnx"
    file = cache / "resnet-50/model.onnx"
    if not file.is_file():
        print(f"Writing {file}", file=sys.stderr)
        script = str(ROOT / "bench/check_onnx.py")
        Command([sys.executable, script, "--export-only", f"--cache={cache}", "resnet-50"], bench.threads).run()
    return str(file)


def take_turns(bench: "Bench", sides: dict[str, Command], ours: str, theirs: str) -> dict[str, list[dict[str, Any]]]:
    """Returns what each side printed, provided that the two files that they write agree."""
    bench.measure_limits()
    results = alternate(bench.rounds, {side: command.json for side, command in sides.items()})
    bench.measure_limits()
    difference = runtime(bench, "difference", ours, theirs).json()["largest"]
    if not difference <= TOLERANCE:
        raise BenchError(f"The results of {ISOMER} and {PEER} differ by {difference:.1e}.")
    row("largest difference", f"{difference:9.1e}")
    return results


def compare_times(bench: "Bench", seconds: dict[str, list[float]], flops: float, weights: float) -> None:
    for side, values in seconds.items():
        row(side, spread([1000 * value for value in values], 2, " ms"))
    rates = {side: [flops / value / 1e9 for value in values] for side, values in seconds.items()}
    compare_rates("GFLOP/s", rates, flops / bench.least_seconds(flops, 4 * weights) / 1e9)
    bench.print_limits()


def onnx(bench: "Bench") -> None:
    heading("== onnx: the same file on both sides")
    bench.describe_peer("onnx_runtime")
    for name in bench.chosen(GRAPHS):
        heading(name)
        graph = GRAPHS[name]
        model = resnet_50(bench) if name == "resnet-50" else runtime(bench, "minilm").json()["model"]
        with tempfile.TemporaryDirectory() as folder:
            files = runtime(bench, "write_inputs", model, graph.shape, folder).json()
            inputs = [f"--input={port}={file}" for port, file in files.items()]
            repeat, theirs = str(graph.repeat), f"{folder}/peer.npy"
            sides = {
                ISOMER: bench.isomer("infer", model, *inputs, "--repeat", repeat, "--out", folder, "--json"),
                PEER: runtime(bench, "infer", model, folder, repeat, theirs),
            }
            results = take_turns(bench, sides, f"{folder}/0.npy", theirs)
        seconds = {side: [run["median_ms"] / 1000 for run in runs] for side, runs in results.items()}
        compare_times(bench, seconds, graph.flops, graph.weights)


def files(bench: "Bench") -> None:
    # The driver itself starts with the standard library alone.
    from onnx_files import CACHE, all_cases, infer_words, prepared, verdict

    heading("== files: the ONNX files of check_onnx_files.py")
    bench.describe_peer("onnx_runtime")
    cases = {name: case for name, case in all_cases().items() if case.timed}
    if not bench.chosen(cases):
        raise BenchError(f"The suite files has no case {bench.case!r}; its cases are {', '.join(cases)}.")
    medians = []
    for name in bench.chosen(cases):
        batch, repeat = prepared(CACHE / name, cases[name].write)[0], str(cases[name].repeat)
        heading(f"{name} {batch.name.partition('-')[2]}")
        with tempfile.TemporaryDirectory() as out:
            model, inputs = str(batch.parent / "model.onnx"), str(batch / "inputs")
            sides = {
                ISOMER: bench.isomer(*infer_words(batch), "--repeat", repeat, "--out", out).json,
                PEER: runtime(bench, "infer", model, inputs, repeat, f"{out}/peer.npy").json,
            }
            times = {side: [run["median_ms"] for run in runs] for side, runs in alternate(bench.rounds, sides).items()}
            agrees, text = verdict(cases[name], batch, Path(out))
        if not agrees:
            raise BenchError(f"{ISOMER}'s result for {name} {text}.")
        for side, values in times.items():
            row(side, spread(values, 3, " ms"))
        speed_ups = ratios(times[PEER], times[ISOMER])
        row("ratio", f"{spread(speed_ups, 2, 'x')} against {PEER}")
        medians.append(median(speed_ups))
    heading(f"{len(medians)} files")
    row("geometric mean", f"{geometric_mean(medians):9.2f}x  ({min(medians):.2f} to {max(medians):.2f})")


def corpus(bench: "Bench") -> None:
    heading("== corpus: from texts to their vectors, tokenizing included, after the model has loaded")
    bench.describe_peer("onnx_runtime")
    model = runtime(bench, "minilm").json()["model"]
    with tempfile.TemporaryDirectory() as folder:
        texts, ours, theirs = (f"{folder}/{name}" for name in ("texts.txt", "isomer.npy", "peer.npy"))
        lengths = runtime(bench, "write_corpus", str(bench.texts), texts).json()["lengths"]
        tokens = f"{sum(lengths)} tokens; {min(lengths)} to {max(lengths)} in each, median {median(lengths):.0f}"
        print(f"{len(lengths)} paragraphs of Python's language reference, {tokens}", flush=True)
        batch = str(bench.peer_batch or runtime(bench, "best_batch", model, texts).json()["batch"])
        for name in bench.chosen(EMBEDDERS):
            heading(f"{EMBEDDERS[name]}; {PEER} has the texts sorted by length, {batch} in a batch")
            sides = {
                ISOMER: bench.isomer("embed", EMBEDDERS[name], "--file", texts, "--out", ours, "--json"),
                PEER: runtime(bench, "embed", model, texts, batch, theirs),
            }
            results = take_turns(bench, sides, ours, theirs)
            seconds = {side: [run["seconds"] for run in runs] for side, runs in results.items()}
            compare_times(bench, seconds, minilm_flops(lengths), MINILM_WEIGHTS)
