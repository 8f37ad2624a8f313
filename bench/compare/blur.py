"""The blur of examples/ beside Halide under each of its published schedules."""

from math import isclose
from typing import TYPE_CHECKING

from compare.processes import ROOT, BenchError, Command, peer
from compare.report import ISOMER, alternate, compare_rates, heading

if TYPE_CHECKING:
    from compare.suites import Bench

SIZES = ((2560, 1920), (6400, 4800))
HALIDE_SCHEDULES = ("sliding", "rows", "tiles")
PIXEL_BYTES = 4


def blur(bench: "Bench") -> None:
    heading("== blur")
    bench.describe_peer("halide_blur")
    for width, height in SIZES:
        heading(f"blur {width} x {height}, f32")
        words = [str(width), str(height), str(bench.threads)]
        lesson = [str(ROOT / "examples/run"), "BlurBench", *words, *([bench.target] if bench.target else [])]
        sides = {ISOMER: Command(lesson, bench.threads).json}
        sides |= {f"Halide, {s}": peer(bench.threads, "halide_blur", s, *words).json for s in HALIDE_SCHEDULES}
        results = alternate(bench.rounds, sides)
        for side, runs in results.items():
            if not isclose(runs[0]["squares"], results[ISOMER][0]["squares"], rel_tol=1e-6):
                raise BenchError(f"{side} and {ISOMER} gave different images.")
        bench.measure_limits()
        rates = {side: [width * height / run["median_ms"] / 1e3 for run in runs] for side, runs in results.items()}
        # Each pixel is read once and written once.
        compare_rates("Mpixel/s", rates, 1e3 * bench.read_gb_per_s / (2 * PIXEL_BYTES))
