"""MiniLM in int8 beside ONNX Runtime on the dynamically quantized file."""

import tempfile
from dataclasses import replace
from typing import TYPE_CHECKING

from compare.onnx_models import EMBEDDERS, GRAPHS, MINILM_WEIGHTS, PEER, runtime
from compare.processes import BenchError
from compare.report import ISOMER, alternate, compare_rates, heading, ratios, row, spread

if TYPE_CHECKING:
    from compare.suites import Bench

# A short text is repeated for seconds, since HotSpot's compiler takes one of the cores at first.
SHAPES = {"int8-1x16": replace(GRAPHS["minilm-1x16"], repeat=2500), "int8-32x128": GRAPHS["minilm-32x128"]}
COSINE = "int8-cosine"
INT8_CASES = [*SHAPES, COSINE]
SAME_FILE = f"{ISOMER}, the peer's file"
QUANTIZE = ("--quantize", "int8")
TEXTS = 256


def speed(bench: "Bench", name: str, file: str, folder: str) -> None:
    """Isomer goes from texts to vectors. On the file, both sides go from ids to each token's vector."""
    graph, texts = SHAPES[name], f"{folder}/texts.txt"
    count, length = map(int, graph.shape.split(","))
    runtime(bench, "write_texts", graph.shape, texts).run()
    ports = runtime(bench, "write_inputs", file, graph.shape, folder).json()
    inputs = [f"--input={port}={path}" for port, path in ports.items()]
    timed = ("--repeat", str(graph.repeat), "--json")
    ours = bench.isomer("embed", EMBEDDERS["safetensors"], "--file", texts, *QUANTIZE, *timed)
    same = bench.isomer("infer", file, *inputs, "--out", folder, *timed)
    theirs = runtime(bench, "infer", file, folder, str(graph.repeat), f"{folder}/peer.npy")

    def embed() -> float:
        result = ours.json()
        if result["tokens"] != count * length:
            raise BenchError(f"The texts have {result['tokens']} tokens, not {count} times {length}.")
        return 1000 * float(result["seconds"])

    sides = {ISOMER: embed, PEER: lambda: theirs.json()["median_ms"], SAME_FILE: lambda: same.json()["median_ms"]}
    bench.measure_limits()
    millis = alternate(bench.rounds, sides)
    bench.measure_limits()
    for side, values in millis.items():
        row(side, spread(values, 2, " ms"))
    row("ratio on the peer's file", spread(ratios(millis[PEER], millis[SAME_FILE]), 2, "x"))
    products = 2 * MINILM_WEIGHTS * count * length
    least = (products / bench.byte_gops + (graph.flops - products) / bench.fma_gflops) / 1e9
    rates = {side: [graph.flops / value / 1e6 for value in millis[side]] for side in (ISOMER, PEER)}
    compare_rates("GOP/s", rates, graph.flops / least / 1e9)
    bench.print_limits()


def cosines(bench: "Bench", file: str, folder: str) -> None:
    """The peer takes one text at a time, which gives it the closest scales."""
    texts, exact, rounded = (f"{folder}/{name}" for name in ("texts.txt", "f32.npy", "int8.npy"))
    runtime(bench, "write_corpus", str(TEXTS), texts).run()
    bench.isomer("embed", EMBEDDERS["safetensors"], "--file", texts, "--out", exact).run()
    sides = {
        ISOMER: bench.isomer("embed", EMBEDDERS["safetensors"], "--file", texts, *QUANTIZE, "--out", rounded),
        SAME_FILE: bench.isomer("embed", file, "--pooling", "mean", "--file", texts, *QUANTIZE, "--out", rounded),
        PEER: runtime(bench, "embed", file, texts, "1", rounded),
    }
    for side, command in sides.items():
        command.run()
        result = runtime(bench, "cosines", exact, rounded).json()
        row(side, f"{result['mean']:9.5f} mean cosine to f32, and {result['least']:.5f} at least")


def int8(bench: "Bench") -> None:
    heading("== int8: quantized at load, beside the file that ONNX Runtime's tools quantized")
    bench.describe_peer("onnx_runtime")
    file = runtime(bench, "minilm", "model_quantized.onnx").json()["model"]
    for name in bench.chosen(INT8_CASES):
        heading(name)
        with tempfile.TemporaryDirectory() as folder:
            if name == COSINE:
                cosines(bench, file, folder)
            else:
                speed(bench, name, file, folder)
