"""Quantized GGUF files beside llama.cpp: their speed, and how far rounding the activations moves their logits."""

import json
import platform
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from compare.processes import peer
from compare.report import ISOMER, alternate, best_peer, compare_rates, heading, ratios, row, spread

if TYPE_CHECKING:
    from compare.suites import Bench

TIMED = [("random-1b", kind) for kind in ("q4_k_m", "q4_0", "q8_0", "q5_k_m", "q6_k")] + [("smollm2", "q4_k_m")]
FAMILIES = {model: (f"random-{model}", "q4_k_m") for model in ("qwen3.5-2b", "gemma4-e2b", "qwen3-moe")} | {
    kind: ("random-1b", kind) for kind in ("iq4_xs", "mxfp4", "q3_k_m", "q2_k")
}
PREFILL, DECODE = 256, 32
COMPARED = [("gpt2", kind) for kind in ("q4_k_m", "q4_0", "q6_k", "q8_0")] + [
    ("smollm2", "q4_k_m"),
    ("smollm2", "q8_0"),
]
ALONE = "iq4_xs iq4_nl mxfp4 q3_k q2_k iq3_s iq3_xxs iq2_s iq2_xs iq2_xxs iq1_s iq1_m"
COMPARED += [("smollm2", f"{kind}-down") for kind in ALONE.split()]
# Which of these is fastest depends on the phase, the file and the CPU. Each phase is compared with its own best.
LLAMA_SETTINGS = {
    f"llama.cpp, flash {flash}, repack {repack}": [f"--flash={flash}", f"--repack={repack}"]
    for flash in ("on", "off")
    for repack in ("on", "off")
}
# For each kind of run, the settings that were fastest in each phase.
WINNERS = Path.home() / ".cache/isomer-bench/llama-settings.json"
EMPTY = "Isomer on an empty context"
PROMPT = "The history of the printing press begins"
COMPARED_TOKENS = 400


def compare_file(bench: "Bench", path: Path, prefill: int, decode: int, depth: int) -> None:
    phases = {phase: tokens for phase, tokens in (("prefill", prefill), ("decode", decode)) if tokens}
    shared = ["--gguf", str(path), "--threads", str(bench.threads)]
    weights = peer(bench.threads, "llama", "weights", *shared).json()
    run = f"{platform.node()}, {weights['about']}, {bench.threads} threads, {path}, {phases} after {depth}"
    winners = json.loads(WINNERS.read_text()) if WINNERS.is_file() else {}
    known = winners.get(run) if bench.remember else None

    def work(side: str, after: int = depth) -> list[str]:
        timed = {phase: n for phase, n in phases.items() if not known or side in (ISOMER, known[phase])}
        lengths = [f"--{phase}={timed.get(phase, 0)}" for phase in ("prefill", "decode")]
        return [*lengths, f"--depth={after}", "--repeat=1"]

    sides = {ISOMER: bench.isomer("bench", str(path), *work(ISOMER), "--json").json}
    for side, flags in LLAMA_SETTINGS.items():
        if not known or side in known.values():
            sides[side] = peer(bench.threads, "llama", "bench", *work(side), *shared, *flags).json
    if depth:
        sides[EMPTY] = bench.isomer("bench", str(path), *work(ISOMER, 0), "--json").json
    results = alternate(bench.rounds, sides)
    empty = results.pop(EMPTY, [])
    bench.measure_limits()
    # Only the weights count, not attention, so the true limits are somewhat lower.
    limits = {
        "prefill": bench.byte_gops * 1e9 / (2 * weights["layer_parameters"]),
        "decode": bench.read_gb_per_s * 1e9 / weights["bytes_per_step"],
    }
    best = {}
    for phase, tokens in phases.items():
        heading(f"{path.name}: {phase} {tokens}" + (f" after {depth}" if depth else ""))
        timed = [ISOMER, known[phase]] if known else list(results)
        rates = {side: [result[f"{phase}_tokens_per_s"] for result in results[side]] for side in timed}
        compare_rates("tokens/s", rates, limits[phase])
        if empty:
            shares = ratios(rates[ISOMER], [result[f"{phase}_tokens_per_s"] for result in empty])
            row("of its rate on an empty context", spread([100 * share for share in shares], 0, "%"))
        best[phase] = best_peer(rates)
    WINNERS.parent.mkdir(parents=True, exist_ok=True)
    WINNERS.write_text(json.dumps(winners | {run: best}, indent=2))
    bench.print_limits()


def quantized(bench: "Bench") -> None:
    heading("== quantized")
    bench.describe_peer("llama")
    for path in [bench.given_gguf] if bench.given_gguf else [bench.made(*name) for name in TIMED]:
        compare_file(bench, path, bench.prefill, bench.decode, 0)


def families(bench: "Bench") -> None:
    heading("== families: hybrids, experts and the smaller formats, with random weights in real shapes")
    bench.describe_peer("llama")
    for case in bench.chosen(FAMILIES):
        compare_file(bench, bench.made(*FAMILIES[case]), bench.prefill, bench.decode, 0)


def deep(bench: "Bench") -> None:
    heading("== deep: decoding in a long context")
    compare_file(bench, bench.given_gguf or bench.made(*TIMED[0]), 0, 32, 4096)


def accuracy(bench: "Bench") -> None:
    heading("== accuracy: the mean KL divergence from an f32 evaluation of the same quantized weights")
    for path in [bench.given_gguf] if bench.given_gguf else [bench.made(*name) for name in COMPARED]:
        with tempfile.TemporaryDirectory() as folder:
            logits, text = Path(folder, "logits.npy"), Path(folder, "text.json")
            sampling = ["--raw", "--ignore-eos", "--temperature=0.8", "--seed=1", f"--tokens={COMPARED_TOKENS}"]
            text.write_text(
                json.dumps(bench.isomer("run", str(path), PROMPT, *sampling, f"--logits={logits}", "--json").json())
            )
            found = peer(bench.threads, "llama_logits", str(path), folder, str(bench.threads)).json()
        ours, theirs = found["isomer"], found["llama"]
        row(path.name, f"Isomer {ours:.2e}, llama.cpp {theirs:.2e}, ratio {ours / theirs:.2f}")
