"""Write GGUF files for the benchmarks, in llama.cpp's own mixes of types. Files that exist are kept.

    pip install gguf huggingface_hub llama-cpp-python ml_dtypes numpy safetensors
    python bench/make_gguf.py FOLDER MODEL TYPE...    writes FOLDER/MODEL-TYPE.gguf

With real weights:
    smollm2            Its rows of 576 are no multiple of 256, so a K-quant file is a mix of types.
    gpt2               Its rows of 768 make true K-quant files.
    For these a TYPE such as iq4_xs-down quantizes only the ffn_down matrices, to just that type.
With random weights and SmolLM2's tokenizer, for timing only:
    random-1b          TinyLlama's shape.
    random-8b          Llama 3 8B's shape.
    random-qwen3.5-2b  Qwen 3.5 2B's shape.
    random-gemma4-e2b  Gemma 4 E2B's shape.
    random-qwen3-moe   Qwen3-30B-A3B's shape, with 12 of its 48 layers.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import gguf
from gguf_models.files import file_type, finish, quantize
from gguf_models.one_type import SUFFIX, quantize_down
from gguf_models.random_weights import write_random
from gguf_models.real_weights import REAL
from gguf_models.shapes import RANDOM


def create(path: Path, write: Callable[[Path], None]) -> Path:
    if not path.exists():
        unfinished = path.with_suffix(".partial")
        write(unfinished)
        unfinished.rename(path)
    return path


def write_real(model: str, kind: str, path: Path) -> None:
    floats = create(path.with_name(f"{model}-source.gguf"), lambda source: finish(REAL[model](source)))
    write = quantize_down if kind.endswith(SUFFIX) else quantize
    write(floats, kind.removesuffix(SUFFIX), path)


def mix(kind: str) -> str:
    if kind.endswith(SUFFIX) and kind.removesuffix(SUFFIX).upper() in gguf.GGMLQuantizationType.__members__:
        return kind
    try:
        file_type("mxfp4_moe" if kind == "mxfp4" else kind)
    except AttributeError:
        raise argparse.ArgumentTypeError(f"llama.cpp has no type {kind}") from None
    return kind


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("model", choices=[*REAL, *RANDOM], metavar="MODEL")
    kinds = "bf16, q8_0, q4_k_m, iq4_xs, or any other that llama.cpp names; with random weights also mxfp4"
    parser.add_argument("kinds", nargs="+", type=mix, metavar="TYPE", help=kinds)
    arguments = parser.parse_args()
    model = arguments.model
    if model in REAL and "mxfp4" in arguments.kinds:
        parser.error("mxfp4 needs a model with random weights")
    if model in RANDOM and any(kind.endswith(SUFFIX) for kind in arguments.kinds):
        parser.error(f"a type with {SUFFIX} needs a model with real weights")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for kind in arguments.kinds:
        write = partial(write_real, model, kind) if model in REAL else partial(write_random, RANDOM[model](), kind)
        print(create(arguments.folder / f"{model}-{kind}.gguf", write))


if __name__ == "__main__":
    main()
