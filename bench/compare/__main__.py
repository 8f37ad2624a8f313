"""Times Isomer and its peers alternately, and prints the median ratio and its spread. Above 1, Isomer is faster."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from compare.book import BOOK_CASES
from compare.drafts import DRAFT_CASES
from compare.int8 import INT8_CASES
from compare.jvm import JVM_CASES
from compare.onnx_models import ONNX_CASES, TEXTS
from compare.processes import ROOT, BenchError
from compare.quantized import DECODE, FAMILIES, PREFILL
from compare.suites import SMOLLM2, SUITES, Bench

CASES = ONNX_CASES | {
    "int8": INT8_CASES,
    "jvm": JVM_CASES,
    "families": list(FAMILIES),
    "drafts": DRAFT_CASES,
    "book": list(BOOK_CASES),
}


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def parse_arguments(cores: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__, allow_abbrev=False)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)} (default: all)")
    parser.add_argument("--rounds", type=positive, default=5, metavar="N", help="turns for each side (default: 5)")
    parser.add_argument(
        "--threads", type=positive, default=cores, metavar="N", help=f"for each side (default: {cores})"
    )
    parser.add_argument("--target", metavar="NAME", help="Isomer's target (default: its own choice)")
    parser.add_argument("--model", default=SMOLLM2, help=f"the model that Isomer loads (default: {SMOLLM2})")
    parser.add_argument(
        "--gguf", type=Path, metavar="FILE", help="the same weights, for llama.cpp (default: made in BF16)"
    )
    cases = "; ".join(f"of {suite}: {', '.join(names)}" for suite, names in CASES.items())
    parser.add_argument("--case", metavar="NAME", help=f"only one case ({cases}; of files: as in its report)")
    parser.add_argument("--texts", type=positive, metavar="N", help=f"how many to embed (default: {TEXTS})")
    parser.add_argument(
        "--peer-batch", type=positive, metavar="N", help="ONNX Runtime's batch in corpus (default: the fastest)"
    )
    parser.add_argument(
        "--soak", type=positive, metavar="MINUTES", help="in serve, watch the memory under load in place of the speed"
    )
    for phase, tokens in (("prefill", PREFILL), ("decode", DECODE)):
        parser.add_argument(
            f"--{phase}", type=positive, metavar="N", help=f"tokens, in quantized and families (default: {tokens})"
        )
    parser.add_argument(
        "--remember",
        action="store_true",
        help="in quantized, families and deep, time llama.cpp only in the settings that won the last such run here",
    )
    parser.add_argument(
        "--isomer",
        type=shlex.split,
        default=[str(ROOT / "isomer")],
        metavar="COMMAND",
        help="what runs Isomer (default: this checkout's launcher)",
    )
    parser.add_argument("--check-arguments", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()
    with_case = [suite for suite, names in CASES.items() if arguments.case in names]
    if arguments.case is not None and arguments.suites == ["files"]:
        with_case = ["files"]
    if arguments.case is not None and not with_case:
        parser.error(f"there is no case {arguments.case!r}; the cases are {cases}")
    arguments.suites = arguments.suites or with_case or list(SUITES)
    for suite in arguments.suites:
        if suite not in SUITES:
            parser.error(f"there is no suite {suite!r}; choose from {', '.join(SUITES)}")
        if with_case and suite not in with_case:
            parser.error(f"the suite {suite} has no case {arguments.case!r}; the cases are {cases}")
    if arguments.soak and "serve" not in arguments.suites:
        parser.error("--soak applies only to the suite serve")
    if arguments.texts and not {"corpus", "callers", "spark", "cluster"} & set(arguments.suites):
        parser.error("--texts applies only to the suites corpus, callers, spark and cluster")
    if arguments.peer_batch and "corpus" not in arguments.suites:
        parser.error("--peer-batch applies only to the suite corpus")
    if (arguments.prefill or arguments.decode) and not {"quantized", "families"} & set(arguments.suites):
        parser.error("--prefill and --decode apply only to the suites quantized and families")
    if arguments.remember and not {"quantized", "families", "deep"} & set(arguments.suites):
        parser.error("--remember applies only to the suites quantized, families and deep")
    if arguments.gguf and not arguments.gguf.is_file():
        parser.error(f"--gguf {arguments.gguf} is not a file")
    if arguments.model != SMOLLM2 and not arguments.gguf and {"model", "startup"} & set(arguments.suites):
        parser.error("--model needs --gguf, so that llama.cpp runs the same weights")
    return arguments


def main() -> None:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    arguments = parse_arguments(cores)
    if arguments.check_arguments:
        return
    bench = Bench(
        arguments.rounds,
        arguments.threads,
        arguments.target,
        arguments.model,
        arguments.gguf,
        arguments.isomer,
        arguments.case,
        arguments.texts or TEXTS,
        arguments.peer_batch,
        arguments.soak,
        arguments.prefill or PREFILL,
        arguments.decode or DECODE,
        arguments.remember,
    )
    try:
        bench.describe()
        for suite in arguments.suites:
            SUITES[suite](bench)
    except BenchError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
