"""Check `isomer infer` on ONNX files that people have: against ONNX Runtime, and for one digest everywhere.

    pip install -r bench/requirements.txt
    python bench/check_onnx_files.py [--write-only] [CASE ...]

The cases are in the package onnx_files, and `bench/run files` times them. Each is written once, to CASE/model.onnx in
the cache. All its batches are compared, and the last also runs on one thread and on the other targets.
"""

import argparse
import shlex
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from compare.processes import ROOT, BenchError, Command
from onnx_files import CACHE, Case, all_cases, infer_words, prepared, verdict


def cpu_targets(isomer: list[str]) -> list[str]:
    doctor = Command([*isomer, "doctor", "--json"], 1).json()
    return [target for target in doctor["targets"] if target not in doctor["gpus"] and target != "jvm-scalar"]


def check(isomer: list[str], case: Case, batch: Path, settings: list[tuple[str, int]]) -> tuple[bool, str]:
    """Runs a batch with each target and number of threads."""
    with tempfile.TemporaryDirectory() as out, ThreadPoolExecutor(2) as pool:

        def run(setting: tuple[str, int]) -> dict[str, Any]:
            target, threads = setting
            words = [*infer_words(batch), f"--target={target}", f"--threads={threads}"]
            written = [f"--out={out}"] if setting == settings[0] else []
            return Command([*isomer, *words, *written], threads).json()

        try:
            results = list(pool.map(run, settings))
        except BenchError as error:
            return False, str(error)
        for number, output in enumerate(results[0]["outputs"]):
            if output["type"] == "string":
                np.save(Path(out, f"{number}.npy"), output["values"])
        agrees, text = verdict(case, batch, Path(out))
    digests = {setting: result["digest"][:12] for setting, result in zip(settings, results, strict=True)}
    if len(set(digests.values())) > 1:
        return False, f"has several digests: {digests}"
    return agrees, f"{text}; digest {digests.popitem()[1]}" + (f" in {len(settings)} settings" if digests else "")


def main() -> None:
    cases = all_cases()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(cases) + ". Default: all")
    parser.add_argument("--write-only", action="store_true", help="fill the cache, and do not run Isomer")
    parser.add_argument("--target", action="append", help="may be repeated. Default: the native ones and jvm")
    parser.add_argument("--cache", type=Path, default=CACHE, help="where models are kept. Default: %(default)s")
    parser.add_argument("--isomer", type=shlex.split, default=[str(ROOT / "isomer")], help="what runs Isomer")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(cases):
        parser.error(f"there is no case {', '.join(sorted(unknown))}")
    print(f"ONNX Runtime {onnxruntime.__version__}", flush=True)
    batches = {name: prepared(arguments.cache / name, cases[name].write) for name in arguments.cases or cases}
    if arguments.write_only:
        return
    targets = arguments.target or cpu_targets(arguments.isomer)
    settings = [(target, 2) for target in targets] + [(targets[0], 1)]
    passed = True
    for name, folders in batches.items():
        for batch in folders:
            agrees, text = check(arguments.isomer, cases[name], batch, settings[: None if batch == folders[-1] else 1])
            passed &= agrees
            print(f"{name:22} {batch.name:14} {'ok' if agrees else 'FAILED':7} {text}", flush=True)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
