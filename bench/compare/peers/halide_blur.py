"""Halide's 3 x 3 blur of f32 pixels: `about`, or `SCHEDULE WIDTH HEIGHT THREADS`."""

import json
import os
import sys
from importlib.metadata import version
from statistics import median

import halide as hl
import numpy as np
from numpy.typing import NDArray

from compare.peers.op_timing import time_calls

# Of warm-up, and then of measurement, as in BlurBench.
SECONDS = 2


def aligned(height: int, width: int) -> NDArray[np.float32]:
    """NumPy does not align its arrays to cache lines, and Isomer does."""
    spare = np.zeros(height * width + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // spare.itemsize :][: height * width].reshape(height, width)


def measure(schedule: str, width: int, height: int) -> dict[str, float]:
    source = hl.ImageParam(hl.Float(32), 2)
    x, y, x_inner, y_inner = (hl.Var(name) for name in ("x", "y", "xi", "yi"))
    across, blur = hl.Func("across"), hl.Func("blur")
    third = hl.f32(1) / 3
    across[x, y] = (source[x, y] + source[x + 1, y] + source[x + 2, y]) * third
    blur[x, y] = (across[x, y] + across[x, y + 1] + across[x, y + 2]) * third

    # The first two are schedules that apps/blur has had, and the third is the one of Halide's README.
    if schedule == "sliding":
        blur.split(y, y, y_inner, 32).parallel(y).vectorize(x, 16)
        across.store_at(blur, y).compute_at(blur, x).vectorize(x, 16)
    elif schedule == "rows":
        blur.split(y, y, y_inner, 8).parallel(y).vectorize(x, 8)
        across.store_at(blur, y).compute_at(blur, y_inner).vectorize(x, 8)
    else:
        blur.tile(x, y, x_inner, y_inner, 256, 32).vectorize(x_inner, 8).parallel(y)
        across.compute_at(blur, x).vectorize(x, 8)
    compiled = blur.compile_to_callable([source])

    # The image that BlurBench makes.
    counters = np.arange((height + 2) * (width + 2), dtype=np.uint32).reshape(height + 2, width + 2)
    image = (counters * np.uint32(0x9E3779B1) >> 20).astype(np.float32)
    blurred = aligned(height, width)
    buffers = hl.Buffer(image), hl.Buffer(blurred)
    time_calls(lambda: compiled(*buffers), SECONDS)
    seconds = median(time_calls(lambda: compiled(*buffers), SECONDS))
    return {"median_ms": 1000 * seconds, "squares": float(np.square(blurred, dtype=np.float64).sum())}


def main() -> None:
    if sys.argv[1:] == ["about"]:
        print(json.dumps({"about": f"Halide {version('halide')}: {hl.get_jit_target_from_environment().to_string()}"}))
        return
    schedule, width, height, os.environ["HL_NUM_THREADS"] = sys.argv[1:]
    print(json.dumps(measure(schedule, int(width), int(height))))


if __name__ == "__main__":
    main()
