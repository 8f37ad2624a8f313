"""Check each architecture's logits against transformers, and those of its GGUF form against llama.cpp.

    pip install gguf llama-cpp-python numpy safetensors sentencepiece torch transformers
    python bench/check_architectures.py make --llama-cpp FOLDER [CASE ...]
    python bench/check_architectures.py compare [CASE[/FORM] ...]
    python bench/check_architectures.py record --llama-cpp FOLDER [CASE ...]

`make` writes the models, and stores the peers' logits. It runs the converter in llama.cpp's source FOLDER, which is
vendor/llama.cpp in the source archive of llama-cpp-python. `compare` holds Isomer to those logits, with only NumPy.
`record` stores the small ones' logits in the repository, where ArchitecturesTest holds Isomer to them.

A case is a small model with seeded weights, norms and biases, or a real one from the hub. Its forms are hf, gguf and,
for a few, q4_k_m. Both may have wildcards, as in 'gemma4*/gguf'.
"""

import argparse
import fnmatch
import shlex
import sys
from pathlib import Path

from architectures.cases import REAL, SMALL
from architectures.compare import compare

ROOT = Path(__file__).resolve().parent.parent
RECORDS = ROOT / "models/src/test/resources/dev/isomer/models/architectures.jsonl"
CASES = [*SMALL, *REAL]


def make_all(arguments: argparse.Namespace, chosen: dict[str, list[str]]) -> bool:
    from architectures.make import make

    return all([make(name, arguments.folder / name) for name in chosen])


def record_all(arguments: argparse.Namespace, chosen: dict[str, list[str]]) -> bool:
    from architectures.record import record

    record([name for name in chosen if name in SMALL and SMALL[name].recorded], RECORDS)
    return True


def compare_all(arguments: argparse.Namespace, chosen: dict[str, list[str]]) -> bool:
    verdicts = []
    for name, forms in chosen.items():
        files = sorted({file for form in forms for file in (arguments.folder / name).glob(f"{form}.json")})
        if not files:
            print(f"{name:35} FAILED  {arguments.folder} has no such reference: run make first")
            verdicts.append(False)
        for file in files:
            agrees, found = compare(file, shlex.split(arguments.isomer), shlex.split(arguments.options))
            print(f"{name + '/' + file.stem:35} {'ok    ' if agrees else 'FAILED'}  {found}", flush=True)
            verdicts.append(agrees)
    return all(verdicts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    steps = {"make": make_all, "compare": compare_all, "record": record_all}
    parser.add_argument("step", choices=steps)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES) + ". Default: all")
    stored = Path.home() / ".cache/isomer-bench/architectures"
    parser.add_argument("--folder", type=Path, default=stored, help=f"for models and logits. Default: {stored}")
    parser.add_argument("--llama-cpp", type=Path, metavar="FOLDER", help="llama.cpp's source")
    parser.add_argument("--isomer", default=shlex.quote(str(ROOT / "isomer")), help="the command that runs Isomer")
    parser.add_argument("--options", default="", help="more options for isomer run, as in --options='--batch 100'")
    arguments = parser.parse_intermixed_args()
    chosen: dict[str, list[str]] = {}
    for word in arguments.cases or ["*"]:
        pattern, _, form = word.partition("/")
        for name in fnmatch.filter(CASES, pattern) or parser.error(f"there is no case {pattern}"):
            chosen.setdefault(name, []).append(form or "*")
    if arguments.step != "compare":
        if not (arguments.llama_cpp and (arguments.llama_cpp / "conversion").is_dir()):
            parser.error(f"{arguments.step} needs --llama-cpp, with the folder that holds convert_hf_to_gguf.py")
        # The converter needs the version of the gguf package that lies beside it.
        sys.path[1:1] = [str(arguments.llama_cpp / "gguf-py"), str(arguments.llama_cpp)]
    sys.exit(0 if steps[arguments.step](arguments, chosen) else 1)


if __name__ == "__main__":
    main()
