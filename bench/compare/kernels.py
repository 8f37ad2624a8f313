"""Users' kernels with no schedule: beside plain Java on one thread, and the image pipelines beside Halide."""

from math import isclose
from statistics import geometric_mean, median
from typing import TYPE_CHECKING

from compare.processes import BenchError, Command, java_main, peer
from compare.report import ISOMER, alternate, heading, ratios, row, spread

if TYPE_CHECKING:
    from compare.suites import Bench

AUTOSCHEDULERS = ("Adams2019", "Mullapudi2016", "Li2018")
# Li2018's schedule for the bilateral grid asks for 18 GB, and Halide refuses to run it.
PIPELINES = dict.fromkeys(("unsharp-mask", "harris", "pyramid"), AUTOSCHEDULERS) | {
    "bilateral-grid": AUTOSCHEDULERS[:2]
}


def kernel(bench: "Bench", start: list[str], name: str, threads: int) -> Command:
    return Command([*start, name, str(threads), *([bench.target] if bench.target else [])], threads)


def summarize(medians: list[float]) -> None:
    row("geometric mean", f"{geometric_mean(medians):9.2f}x  ({min(medians):.2f} to {max(medians):.2f})")


def kernels(bench: "Bench") -> None:
    heading("== kernels: Isomer's time and plain Java's on one thread, and their ratio")
    start = java_main("kernels.KernelBench")
    medians = []
    for name in Command(start, 1).run()[1].decode().split():
        runs = [kernel(bench, start, name, 1).json() for _ in range(bench.rounds)]
        ours, java = ([run[key] for run in runs] for key in ("median_ms", "java_ms"))
        medians.append(median(ratios(java, ours)))
        row(name, f"{median(ours):9.2f} ms{median(java):9.2f} ms{spread(ratios(java, ours), 2, 'x')}")
    summarize(medians)


def pipelines(bench: "Bench") -> None:
    heading("== pipelines: beside Halide's autoschedulers")
    bench.describe_peer("halide_blur")
    start = [*java_main("kernels.KernelBench")[:-1], "dev.isomer.bench.kernels.PipelineBench"]
    medians = []
    for name, schedulers in PIPELINES.items():
        heading(name)
        sides = {ISOMER: kernel(bench, start, name, bench.threads).json}
        for scheduler in schedulers:
            sides[f"Halide, {scheduler}"] = peer(
                bench.threads, "halide_pipelines", name, scheduler, str(bench.threads)
            ).json
        results = alternate(bench.rounds, sides)
        millis = {side: [run["median_ms"] for run in runs] for side, runs in results.items()}
        for side, runs in results.items():
            if not isclose(runs[0]["squares"], results[ISOMER][0]["squares"], rel_tol=1e-4):
                raise BenchError(f"{side} and {ISOMER} gave different images.")
            row(side, spread(millis[side], 2, " ms"))
        best = min((side for side in millis if side != ISOMER), key=lambda side: median(millis[side]))
        medians.append(median(ratios(millis[best], millis[ISOMER])))
        row("ratio", f"{spread(ratios(millis[best], millis[ISOMER]), 2, 'x')} against {best}")
    heading("all four")
    summarize(medians)
