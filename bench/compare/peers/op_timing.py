"""The command line of a peer that times single ops: `about`, or an op and its shape.

The number of threads comes from the environment, which the libraries read as they load.
"""

import json
import sys
import time
from collections.abc import Callable, Mapping
from statistics import median

Call = Callable[[], object]

WARM_UP_SECONDS = 0.5
MEASURED_SECONDS = 1.5
LEAST_CALLS = 5


def time_calls(call: Call, seconds: float) -> list[float]:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or len(times) < LEAST_CALLS:
        call()
        times.append(time.perf_counter() - start)
    return times


def main(about: Callable[[], str], ops: Mapping[str, Callable[..., Call]]) -> None:
    if sys.argv[1:] == ["about"]:
        print(json.dumps({"about": about()}))
        return
    op, shape = sys.argv[1:]
    call = ops[op](*map(int, shape.split(",")))
    time_calls(call, WARM_UP_SECONDS)
    print(json.dumps({"median_ms": 1000 * median(time_calls(call, MEASURED_SECONDS))}))
