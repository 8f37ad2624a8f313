"""The image pipelines of bench/kernels under one of Halide's autoschedulers: `PIPELINE AUTOSCHEDULER THREADS`."""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import halide as hl
import numpy as np

from compare.peers.halide_blur import aligned
from compare.peers.op_timing import MEASURED_SECONDS, WARM_UP_SECONDS, time_calls

HEIGHT, WIDTH = 1024, 1536
x, y, z, c = (hl.Var(name) for name in "xyzc")


def defined(value: Any, *axes: Any) -> Any:
    function = hl.Func()
    function[axes or (x, y)] = value
    return function


def clamped(function: Any, *extents: Any) -> Any:
    return hl.BoundaryConditions.repeat_edge(function, [(0, extent) for extent in extents])


def unsharp_mask(image: Any) -> Any:
    def gaussian(source: Any, dx: int, dy: int) -> Any:
        total = source[x, y] * hl.f32(0.2707)
        for d, weight in enumerate((0.2167, 0.1113, 0.0366), 1):
            total += (source[x - d * dx, y - d * dy] + source[x + d * dx, y + d * dy]) * hl.f32(weight)
        return total

    columns = defined(gaussian(hl.BoundaryConditions.repeat_edge(image), 0, 1))
    return defined(2 * image[x, y] - gaussian(columns, 1, 0))


def harris(image: Any) -> Any:
    weights = [hl.f32(weight / 12) for weight in (1, 2, 1)]
    dx = defined(sum((image[x + 2, y + d] - image[x, y + d]) * weights[d] for d in range(3)))
    dy = defined(sum((image[x + d, y + 2] - image[x + d, y]) * weights[d] for d in range(3)))
    products = (defined(a[x, y] * b[x, y]) for a, b in ((dx, dx), (dy, dy), (dx, dy)))
    xx, yy, xy = (sum(product[x + j, y + i] for i in range(3) for j in range(3)) for product in products)
    return defined(xx * yy - xy * xy - (xx + yy) * (xx + yy) * hl.f32(0.04))


def pyramid(image: Any) -> Any:
    def binomial(tap: Callable[[int], Any]) -> Any:
        return (tap(-1) + tap(2) + 3 * (tap(0) + tap(1))) * hl.f32(0.125)

    def blended(fine: Any, width: Any, height: Any, levels: int) -> Any:
        edged = clamped(fine, width, height)
        rows = defined(binomial(lambda d: edged[x, 2 * y + d]))
        half = defined(binomial(lambda d: rows[2 * x + d, y]))
        size = (width + 1) // 2, (height + 1) // 2
        coarse = clamped(half if levels == 1 else blended(half, *size, levels - 1), *size)
        enlarged = sum(coarse[(x - 1) // 2 + j, (y - 1) // 2 + i] for i in range(2) for j in range(2))
        return defined(fine[x, y] * hl.f32(0.5) + enlarged * hl.f32(0.125))

    return blended(defined(image[x, y]), image.width(), image.height(), 4)


def bilateral_grid(image: Any) -> Any:
    cell, steps = 8, 10
    within = hl.RDom([(0, cell), (0, cell)])
    edged = hl.BoundaryConditions.repeat_edge(image)
    pixel = edged[x * cell + within.x - cell // 2, y * cell + within.y - cell // 2]
    grid = defined(hl.f32(0), x, y, z, c)
    grid[x, y, hl.clamp(hl.i32(pixel * steps + hl.f32(0.5)), 0, steps), c] += hl.select(c == 0, pixel, hl.f32(1))
    for dx, dy, dz in ((0, 0, 1), (0, 1, 0), (1, 0, 0)):
        around = grid[x - dx, y - dy, z - dz, c] + grid[x + dx, y + dy, z + dz, c]
        grid = defined(2 * grid[x, y, z, c] + around, x, y, z, c)
    level = image[x, y] * steps
    low = hl.clamp(hl.i32(level), 0, steps)

    def row(i: int, k: int) -> Any:
        left, right = (grid[x // cell + j, y // cell + i, low + k, c] for j in range(2))
        return hl.lerp(left, right, hl.f32(x % cell) / cell)

    near, far = (hl.lerp(row(0, k), row(1, k), hl.f32(y % cell) / cell) for k in range(2))
    sampled = defined(hl.lerp(near, far, level - low), x, y, c)
    return defined(sampled[x, y, 0] / sampled[x, y, 1])


# Each pipeline, and the pixels by which its output is smaller than its input.
PIPELINES = {
    "unsharp-mask": (unsharp_mask, 0),
    "harris": (harris, 4),
    "pyramid": (pyramid, 0),
    "bilateral-grid": (bilateral_grid, 0),
}


def main() -> None:
    name, scheduler, os.environ["HL_NUM_THREADS"] = sys.argv[1:]
    # Halide prints its warnings to standard output, which is for the result.
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    define, margin = PIPELINES[name]
    source = hl.ImageParam(hl.Float(32), 2)
    source.set_estimates([(0, WIDTH), (0, HEIGHT)])
    output = define(source)
    output.set_estimates([(0, WIDTH - margin), (0, HEIGHT - margin)])
    pipeline = hl.Pipeline(output)
    hl.load_plugin(str(next(Path(hl.__file__).parent.rglob(f"*autoschedule_{scheduler.lower()}.*"))))
    parameters = hl.AutoschedulerParams(scheduler, {"parallelism": os.environ["HL_NUM_THREADS"]})
    pipeline.apply_autoscheduler(hl.get_jit_target_from_environment(), parameters)
    compiled = pipeline.compile_to_callable([source])

    # The image that Image.noise makes.
    counters = np.arange(HEIGHT * WIDTH, dtype=np.uint32).reshape(HEIGHT, WIDTH)
    image = aligned(HEIGHT, WIDTH)
    image[:] = (counters * np.uint32(0x9E3779B1) >> 20) / 4096
    result = aligned(HEIGHT - margin, WIDTH - margin)
    buffers = hl.Buffer(image), hl.Buffer(result)
    time_calls(lambda: compiled(*buffers), WARM_UP_SECONDS)
    seconds = median(time_calls(lambda: compiled(*buffers), MEASURED_SECONDS))
    with report:
        json.dump({"median_ms": 1000 * seconds, "squares": float(np.square(result, dtype=np.float64).sum())}, report)


if __name__ == "__main__":
    main()
