"""Runs one side at a time. Each has exited before the next starts, so no spinning thread of one disturbs another."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]


class BenchError(Exception):
    """A side could not be measured."""


@dataclass(frozen=True)
class Command:
    """A command line, and the number of threads that its libraries may use."""

    words: Sequence[str]
    threads: int

    def json(self) -> dict[str, Any]:
        """Runs the command, and returns the object that it prints."""
        output = self.run()[1]
        try:
            result: dict[str, Any] = json.loads(output)
        except ValueError:
            raise BenchError(f"{shlex.join(self.words)} printed no JSON, but {output[:200]!r}") from None
        return result

    def first_output_seconds(self) -> float:
        """Runs the command to its end, and returns how long the first byte of its output took."""
        seconds, output = self.run()
        if not output:
            raise BenchError(f"{shlex.join(self.words)} printed nothing")
        return seconds

    def run(self) -> tuple[float, bytes]:
        with tempfile.TemporaryFile() as errors:
            start = time.perf_counter()
            with subprocess.Popen(
                self.words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, env=self.environment()
            ) as process:
                assert process.stdout
                first = process.stdout.read(1)
                seconds = time.perf_counter() - start
                output = first + process.stdout.read()
            if process.returncode != 0:
                errors.seek(0)
                message = errors.read().decode(errors="replace")[-4000:]
                raise BenchError(f"{shlex.join(self.words)} failed with status {process.returncode}:\n{message}")
        return seconds, output

    def environment(self) -> dict[str, str]:
        # These two hold OpenBLAS to the kernels of an older CPU.
        kept = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
        return kept | {f"{library}_NUM_THREADS": str(self.threads) for library in ("OMP", "MKL", "OPENBLAS")}


def jmh(benchmark: str) -> float:
    """Runs one method of bench/jmh, named as Class.method, and returns its score in the unit that it declares."""
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.json"
        pattern = rf"\.{re.escape(benchmark)}$"
        Command([str(ROOT / "bench/jmh/run"), pattern, "-foe", "true", "-rf", "json", "-rff", str(results)], 1).run()
        (result,) = json.loads(results.read_text())
    return float(result["primaryMetric"]["score"])


def java_main(name: str) -> list[str]:
    """Builds bench/kernels, and returns the words that start one of its classes, named from dev.isomer.bench."""
    words = Command([str(ROOT / "bench/kernels/command")], 1).run()[1].decode().splitlines()
    return [*words[:-1], f"dev.isomer.bench.{name}"]


def peer(threads: int, module: str, *words: str) -> Command:
    return Command([sys.executable, "-m", f"compare.peers.{module}", *words], threads)
