"""What is measured. A shape is written as `isomer bench --shape` takes it."""

import platform
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory

from compare.blur import blur
from compare.book import book
from compare.drafts import drafts
from compare.encoders import callers, rerank
from compare.int8 import int8
from compare.jvm import jvm
from compare.kernels import kernels, pipelines
from compare.onnx_models import corpus, files, onnx
from compare.processes import ROOT, Command, jmh, peer
from compare.quantized import LLAMA_SETTINGS, accuracy, deep, families, quantized
from compare.report import ISOMER, alternate, compare_rates, heading, ratios, row, spread
from compare.serve import serve
from compare.spark import cluster, spark
from compare.whisper import transcribe

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Every distinct layer of ResNet-50 v1.5, as channels, height and width, outputs, kernel and stride.
RESNET_50 = [
    (3, 224, 64, 7, 2),
    (64, 56, 64, 1, 1),
    (64, 56, 64, 3, 1),
    (64, 56, 256, 1, 1),
    (256, 56, 64, 1, 1),
    (256, 56, 128, 1, 1),
    (256, 56, 512, 1, 2),
    (128, 56, 128, 3, 2),
    (128, 28, 128, 3, 1),
    (128, 28, 512, 1, 1),
    (512, 28, 128, 1, 1),
    (512, 28, 256, 1, 1),
    (512, 28, 1024, 1, 2),
    (256, 28, 256, 3, 2),
    (256, 14, 256, 3, 1),
    (256, 14, 1024, 1, 1),
    (1024, 14, 256, 1, 1),
    (1024, 14, 512, 1, 1),
    (1024, 14, 2048, 1, 2),
    (512, 14, 512, 3, 2),
    (512, 7, 512, 3, 1),
    (512, 7, 2048, 1, 1),
    (2048, 7, 512, 1, 1),
]
MATMUL_SHAPES = (
    "256,256,256",
    "1024,1024,1024",
    "2048,2048,2048",
    "1,4096,4096",
    "16,2048,2048",
    "128,2048,2048",
    "128,3072,768",
    "512,768,3072",
)
ATTENTION_SHAPES = tuple(
    f"1,{heads},{heads},{queries},{keys},128" for heads in (8, 32) for queries in (1, 64) for keys in (128, 1024, 4096)
)
SCALING_SHAPES = ("1,32,32,64,4096,128", "1,32,32,1,4096,128")
TOKENS = {"prefill": 512, "decode": 128}
MODEL_REPEATS = 3
PROMPT = "Why is the sky blue?"
F32_BYTES = 4
REGIONS = {
    "empty: the caller may take both chunks": {
        ISOMER: "emptyIsomer",
        "ForkJoinPool": "emptyForkJoin",
        "parallel stream": "emptyStream",
    },
    "shared: each worker takes one": {ISOMER: "sharedIsomer", "ForkJoinPool": "sharedForkJoin"},
}


@dataclass
class Bench:
    rounds: int
    threads: int
    target: str | None
    model: str
    given_gguf: Path | None
    launcher: list[str]
    case: str | None
    texts: int
    peer_batch: int | None
    soak_minutes: int | None
    prefill: int
    decode: int
    remember: bool
    fma_gflops: float = 0
    byte_gops: float = 0
    read_gb_per_s: float = 0

    def describe(self) -> None:
        # This is also where the launcher builds, so that no timing includes it.
        targets = ", ".join(Command([*self.launcher, "doctor", "--json"], self.threads).json()["targets"])
        print(f"{cpu_name()}, {self.threads} threads; the median of {self.rounds} rounds (lowest to highest)")
        print(f"Isomer's targets: {targets}; using {self.target or 'its default'}", flush=True)

    def describe_peer(self, module: str) -> None:
        print(peer(self.threads, module, "about").json()["about"], flush=True)

    def chosen(self, cases: Iterable[str]) -> list[str]:
        return [case for case in cases if self.case in (None, case)]

    def isomer(self, *words: str, threads: int | None = None) -> Command:
        threads = threads or self.threads
        target = ["--target", self.target] if self.target else []
        return Command([*self.launcher, *words, "--threads", str(threads), *target], threads)

    def isomer_op(self, op: str, shape: str, threads: int | None = None) -> Command:
        return self.isomer("bench", "--op", op, "--shape", shape, "--json", threads=threads)

    def isomer_model(self, threads: int | None = None) -> Command:
        lengths = ["--prefill", str(TOKENS["prefill"]), "--decode", str(TOKENS["decode"])]
        return self.isomer("bench", self.model, *lengths, "--repeat", str(MODEL_REPEATS), "--json", threads=threads)

    def llama(self, *words: str) -> Command:
        return peer(self.threads, "llama", *words, "--gguf", str(self.gguf), "--threads", str(self.threads))

    def measure_limits(self) -> None:
        """Tries again, and keeps the best of the whole run: noise only ever lowers a limit."""
        words = [*self.launcher, "bench", "--limits", "--threads", str(self.threads), "--json"]
        limits = Command(words, self.threads).json()
        self.fma_gflops = max(self.fma_gflops, limits["fma_gflops"])
        self.byte_gops = max(self.byte_gops, limits["byte_gops"])
        self.read_gb_per_s = max(self.read_gb_per_s, limits["read_gb_per_s"])

    def least_seconds(self, flops: float, bytes_read: float) -> float:
        return max(flops / self.fma_gflops, bytes_read / self.read_gb_per_s) / 1e9

    def print_limits(self) -> None:
        rates = f"{self.byte_gops:.0f} GOP/s of byte products, {self.read_gb_per_s:.1f} GB/s of reads"
        row("machine", f"{self.fma_gflops:9.1f} GFLOP/s of FMA, {rates}")

    @cached_property
    def gguf(self) -> Path:
        return self.given_gguf or self.made("smollm2", "bf16")

    def made(self, model: str, kind: str) -> Path:
        """Returns a test model, which is written on first use."""
        path = Path.home() / f".cache/isomer-bench/models/{model}-{kind}.gguf"
        if not path.is_file():
            print(f"Writing {path}", file=sys.stderr)
            Command(
                [sys.executable, str(ROOT / "bench/make_gguf.py"), str(path.parent), model, kind], self.threads
            ).run()
        return path


def cpu_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.is_file() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def compare_op(bench: Bench, op: str, shape: str, peers: list[str], flops: int, floats_read: int) -> float:
    heading(f"{op} {shape}")
    sides = {ISOMER: bench.isomer_op(op, shape).json}
    sides |= {name: peer(bench.threads, f"{name}_ops", op, shape).json for name in peers}
    bench.measure_limits()
    results = alternate(bench.rounds, sides)
    bench.measure_limits()
    gflops = {side: [flops / run["median_ms"] / 1e6 for run in runs] for side, runs in results.items()}
    ratio = compare_rates("GFLOP/s", gflops, flops / bench.least_seconds(flops, F32_BYTES * floats_read) / 1e9)
    bench.print_limits()
    return ratio


def print_mean(title: str, medians: list[float]) -> None:
    heading(f"{title}, {len(medians)} shapes")
    row("geometric mean", f"{geometric_mean(medians):9.2f}x  ({min(medians):.2f} to {max(medians):.2f})")


def matmul(bench: Bench) -> None:
    heading("== matmul")
    bench.describe_peer("torch_ops")
    bench.describe_peer("numpy_ops")
    medians = []
    for shape in MATMUL_SHAPES:
        m, n, k = map(int, shape.split(","))
        medians.append(compare_op(bench, "matmul", shape, ["torch", "numpy"], 2 * m * n * k, (m + n) * k))
    print_mean("matmul", medians)


def convolution(bench: Bench) -> None:
    heading("== convolution")
    bench.describe_peer("torch_ops")
    medians = []
    for channels, size, out, kernel, stride in RESNET_50:
        shape = f"1,{channels},{size},{size},{out},{kernel},{stride},{kernel // 2}"
        weights = out * channels * kernel * kernel
        flops = 2 * (size // stride) ** 2 * weights
        medians.append(compare_op(bench, "conv2d", shape, ["torch"], flops, weights + channels * size * size))
    print_mean("convolution", medians)


def attention(bench: Bench) -> None:
    heading("== attention")
    bench.describe_peer("torch_ops")
    medians = []
    for shape in ATTENTION_SHAPES:
        batch, heads, kv_heads, queries, keys, dim = map(int, shape.split(","))
        flops = 4 * batch * heads * queries * keys * dim
        floats_read = batch * dim * (heads * queries + 2 * kv_heads * keys)
        medians.append(compare_op(bench, "attention", shape, ["torch"], flops, floats_read))
    print_mean("attention", medians)


def model(bench: Bench) -> None:
    heading(f"== model: {bench.model} beside {bench.gguf.name}")
    bench.describe_peer("llama")
    weights = bench.llama("weights").json()
    sides = {ISOMER: bench.isomer_model().json}
    work = [f"--prefill={TOKENS['prefill']}", f"--decode={TOKENS['decode']}", f"--repeat={MODEL_REPEATS}"]
    for side, flags in LLAMA_SETTINGS.items():
        sides[side] = bench.llama("bench", *work, *flags).json
    bench.measure_limits()
    results = alternate(bench.rounds, sides)
    bench.measure_limits()
    for phase, tokens in TOKENS.items():
        heading(f"{phase} {tokens}")
        # Only the layers' matrices count, not attention, so the true limit is somewhat lower.
        step = tokens if phase == "prefill" else 1
        limit = step / bench.least_seconds(2 * weights["layer_parameters"] * step, weights["bytes_per_step"])
        rates = {side: [run[f"{phase}_tokens_per_s"] for run in runs] for side, runs in results.items()}
        compare_rates("tokens/s", rates, limit)
        bench.print_limits()


def startup(bench: Bench) -> None:
    heading(f"== startup: from the command to the first token of {bench.model}")
    bench.describe_peer("llama")
    other = "llama-cpp-python"
    saved = "isomer, saved"
    with TemporaryDirectory(dir=bench.gguf.parent) as folder:
        file = str(Path(folder, "model.isomer"))
        bench.isomer("compile", bench.model, "--out", file, "--json").json()
        sides = {
            ISOMER: bench.isomer("run", bench.model, PROMPT, "--tokens", "4").first_output_seconds,
            saved: bench.isomer("run", file, PROMPT, "--tokens", "4").first_output_seconds,
            other: bench.llama("chat", "--prompt", PROMPT, "--decode", "4").first_output_seconds,
        }
        # An unrecorded round downloads the model and fills the page cache.
        alternate(1, sides)
        seconds = alternate(bench.rounds, sides)
    for side, values in seconds.items():
        row(side, spread(values, 2, " s"))
    for label, side in (("ratio", ISOMER), ("ratio, saved", saved)):
        row(label, f"{spread(ratios(seconds[other], seconds[side]), 2, 'x')} against {other}")


def scaling(bench: Bench) -> None:
    heading("== scaling: Isomer's speed-up over one worker")
    counts = range(1, bench.threads + 1)
    for shape in SCALING_SHAPES:
        results = alternate(bench.rounds, {n: bench.isomer_op("attention", shape, n).json for n in counts})
        print_speed_ups(f"attention {shape}", "GFLOP/s", {n: [r["gflops"] for r in results[n]] for n in counts})
    results = alternate(bench.rounds, {n: bench.isomer_model(n).json for n in counts})
    for phase, tokens in TOKENS.items():
        rates = {n: [r[f"{phase}_tokens_per_s"] for r in results[n]] for n in counts}
        print_speed_ups(f"{phase} {tokens}", "tokens/s", rates)


def print_speed_ups(title: str, unit: str, rates: dict[int, list[float]]) -> None:
    heading(title)
    for workers, values in rates.items():
        label = "1 worker" if workers == 1 else f"{workers} workers"
        row(label, spread(ratios(values, rates[1]), 2, "x") + spread(values, 1, f" {unit}"))


def region(bench: Bench) -> None:
    heading("== region: the cost of a hot region on two workers")
    for title, benchmarks in REGIONS.items():
        sides = {side: partial(jmh, f"RegionBenchmark.{method}") for side, method in benchmarks.items()}
        micros = alternate(bench.rounds, sides)
        heading(title)
        for side, values in micros.items():
            row(side, spread(values, 3, " us"))
        best = min((side for side in micros if side != ISOMER), key=lambda side: median(micros[side]))
        row("ratio", f"{spread(ratios(micros[best], micros[ISOMER]), 2, 'x')} against {best}")


SUITES: dict[str, Callable[[Bench], None]] = {
    "matmul": matmul,
    "attention": attention,
    "convolution": convolution,
    "blur": blur,
    "kernels": kernels,
    "pipelines": pipelines,
    "model": model,
    "quantized": quantized,
    "families": families,
    "deep": deep,
    "accuracy": accuracy,
    "onnx": onnx,
    "files": files,
    "corpus": corpus,
    "int8": int8,
    "book": book,
    "rerank": rerank,
    "callers": callers,
    "transcribe": transcribe,
    "jvm": partial(jvm, matmul_shapes=MATMUL_SHAPES),
    "drafts": drafts,
    "serve": serve,
    "spark": spark,
    "cluster": cluster,
    "startup": startup,
    "scaling": scaling,
    "region": region,
}
