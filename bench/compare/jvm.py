"""The bytecode targets, which machines without a native one get, beside this machine's native target.

HotSpot compiles each kernel while it runs. So the bytecode sides repeat until the median run is a compiled one.
"""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from statistics import geometric_mean, median
from typing import TYPE_CHECKING, Any

from compare.onnx_models import GRAPHS, runtime
from compare.processes import BenchError
from compare.quantized import TIMED
from compare.report import alternate, heading, ratios, row, spread

if TYPE_CHECKING:
    from compare.suites import Bench

NATIVE, VECTOR, SCALAR = "native", "jvm", "jvm-scalar"
# The timed runs of each side.
MINILM = {
    "minilm-short": ("minilm-1x16", {NATIVE: 300, VECTOR: 2000, SCALAR: 100}),
    "minilm-batch": ("minilm-32x128", {NATIVE: 3, VECTOR: 9, SCALAR: 1}),
}
DECODE = {
    NATIVE: ["--decode=32", "--repeat=3"],
    VECTOR: ["--decode=32", "--repeat=7"],
    SCALAR: ["--decode=8", "--repeat=3"],
}
PREFILL = {
    NATIVE: ["--prefill=256", "--repeat=3"],
    VECTOR: ["--prefill=256", "--repeat=3"],
    SCALAR: ["--prefill=16", "--repeat=3"],
}
PHASES = {"prefill": PREFILL, "decode": DECODE}
# The operations that each side is timed for, on one shape.
MATMUL_FLOPS = {NATIVE: 5e10, VECTOR: 1e11, SCALAR: 4e9}
JVM_CASES = ["matmul", *PHASES, *MINILM]


def compare_targets(
    bench: "Bench", words: Callable[[str], list[str]], rate: Callable[[dict[str, Any]], float], unit: str
) -> dict[str, list[float]]:
    """Prints each side's rate, and returns each bytecode side's ratio to the native one in each round."""
    targets = {NATIVE: bench.target, VECTOR: VECTOR, SCALAR: SCALAR}
    sides = {
        side: replace(bench, target=target).isomer(*words(side), "--json").json for side, target in targets.items()
    }
    results = alternate(bench.rounds, sides)
    if len({run.get("digest") for runs in results.values() for run in runs}) > 1:
        raise BenchError("The targets' results differ.")
    rates = {side: [rate(run) for run in runs] for side, runs in results.items()}
    shares = {side: ratios(rates[side], rates[NATIVE]) for side in (VECTOR, SCALAR)}
    row(results[NATIVE][0]["target"], spread(rates[NATIVE], 1, f" {unit}"))
    for side, values in shares.items():
        row(side, spread(rates[side], 1, f" {unit}") + spread(values, 3, "x"))
    return shares


def matmul(bench: "Bench", shape: str) -> dict[str, list[float]]:
    heading(f"matmul {shape}")
    m, n, k = map(int, shape.split(","))

    def words(side: str) -> list[str]:
        repeat = max(1, round(MATMUL_FLOPS[side] / (2 * m * n * k)))
        return ["bench", "--op=matmul", f"--shape={shape}", f"--repeat={repeat}"]

    return compare_targets(bench, words, lambda run: run["gflops"], "GFLOP/s")


def matmuls(bench: "Bench", shapes: tuple[str, ...]) -> None:
    shares = [matmul(bench, shape) for shape in shapes]
    heading(f"matmul, the geometric mean of {len(shapes)} shapes (the lowest and highest shape)")
    for side in (VECTOR, SCALAR):
        medians = [median(share[side]) for share in shares]
        row(side, f"{geometric_mean(medians):9.3f}x  ({min(medians):.3f} to {max(medians):.3f})")


def language_model(bench: "Bench", phase: str) -> None:
    path = bench.given_gguf or bench.made(*TIMED[0])
    heading(f"{phase}, {path.name}")
    words = ["bench", str(path), *(f"--{other}=0" for other in PHASES if other != phase)]
    compare_targets(
        bench, lambda side: words + PHASES[phase][side], lambda run: run[f"{phase}_tokens_per_s"], "tokens/s"
    )


def minilm(bench: "Bench", name: str, repeats: dict[str, int]) -> None:
    heading(name)
    graph = GRAPHS[name]
    model = runtime(bench, "minilm").json()["model"]
    with tempfile.TemporaryDirectory() as folder:
        files = runtime(bench, "write_inputs", model, graph.shape, folder).json()
        inputs = [f"--input={port}={file}" for port, file in files.items()]
        compare_targets(
            bench,
            lambda side: ["infer", model, *inputs, f"--repeat={repeats[side]}"],
            lambda run: graph.flops / run["median_ms"] / 1e6,
            "GFLOP/s",
        )


def jvm(bench: "Bench", matmul_shapes: tuple[str, ...]) -> None:
    heading("== jvm: the bytecode targets, and their ratio to the native one")
    for case in bench.chosen(JVM_CASES):
        if case == "matmul":
            matmuls(bench, matmul_shapes)
        elif case in PHASES:
            language_model(bench, case)
        else:
            minilm(bench, *MINILM[case])
