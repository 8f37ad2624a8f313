"""Check `isomer embed` and `isomer rerank` on GGUF files against the same models in safetensors, and against llama.cpp.

    python bench/check_gguf_embeddings.py --source LLAMA_CPP_SOURCE --programs LLAMA_CPP_BIN [--record] [CASE ...]

llama.cpp's converter writes each model, and its quantizer the other types. --record rewrites what the converter makes
of the small models, from which GgufEncoderTest writes their files.
"""

import argparse
import dataclasses
import importlib
import json
import logging
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import check_rerankers
import numpy as np
from check_embeddings import MINILM, RECORDS, ROOT, SMALL, SMALL_TEXTS, TEXTS, Json, describe, write
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from safetensors.numpy import load_file

# Each with its class, and the settings that the converter needs or that a GGUF file cannot state otherwise.
CONVERTED: dict[str, tuple[str, Json]] = {
    "bert": ("BertModel", {"type_vocab_size": 2, "layer_norm_eps": 1e-12}),
    "modernbert": ("ModernBertModel", {"layer_norm_eps": 1e-5}),
    "nomic": (
        "NomicBertModel",
        {
            "n_positions": 2048,
            "max_trained_positions": 2048,
            "max_position_embeddings": 64,
            "rotary_emb_interleaved": False,
        },
    ),
    "embeddinggemma": ("Gemma3TextModel", {"query_pre_attn_scalar": 8, "num_hidden_layers": 6, "layer_types": None}),
    "qwen3": ("Qwen3ForCausalLM", {}),
}
# The converter knows Qwen3's reranker by its folder's name, and takes the last for a chat model.
RERANKERS = {
    "xlm-roberta-reranker": "xlm-roberta",
    "modernbert-reranker": "modernbert",
    "qwen3-reranker": "qwen3",
    "qwen3-answering": "qwen3-untied",
}
# Each with its pooling, and the types that it is quantized to.
REAL = {
    "minilm": (MINILM, "mean", ["F16", "Q8_0", "Q4_K_M"]),
    "multilingual": ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "mean", []),
    "modernbert-base": ("answerdotai/ModernBERT-base", "mean", ["Q4_K_M"]),
}
# llama.cpp strips accents in its own way, so these have none. The last is longer than ModernBERT's window.
PLAIN_TEXTS = [TEXTS[2], TEXTS[8], TEXTS[9][:900]]
SEPARATOR = "<#text#>"


def convert(folder: Path, target: Path, architecture: str, seeded: bool) -> None:
    conversion = importlib.import_module("conversion")
    bert = importlib.import_module("conversion.bert").BertModel
    f32 = importlib.import_module("gguf").LlamaFileType.ALL_F32
    model = conversion.get_model_class(architecture)(
        folder, f32, target, eager=True, sentence_transformers_dense_modules=True
    )
    # The converter has no place for a masked language model's head.
    heads = ("decoder.", "head.") if architecture.endswith("MaskedLM") else ()
    model.model_tensors = {name: load for name, load in model.model_tensors.items() if not name.startswith(heads)}
    kind = json.loads((folder / "tokenizer.json").read_text())["model"].get("type")
    if seeded:
        # It knows only published tokenizers.
        model.get_vocab_base_pre = lambda _: "gpt-2"
        model.set_vocab = model._set_vocab_gpt2 if kind == "BPE" else lambda: bert.set_vocab(model)
    elif kind == "Unigram":
        model.set_vocab = model._xlmroberta_set_vocab
    model.write()


def source(folder: Path, made: NDArray[np.float32]) -> Json:
    """Returns the tensor that another was made of, with the number that was added or the rows that were taken."""
    for path in folder.rglob("*.safetensors"):
        for name, values in load_file(path).items():
            found: Json = {"file": str(path.relative_to(folder)), "name": name}
            for added in (0, 1):
                if np.array_equal(values + np.float32(added), made):
                    return found | ({"added": added} if added else {})
            if values.ndim == made.ndim == 2 and values.shape[1] == made.shape[1]:
                rows = [int(at) for row in made for at in np.flatnonzero((values == row).all(axis=1))]
                if len(rows) == len(made):
                    return found | {"rows": rows}
    raise LookupError


def record(folder: Path, file: Path) -> Json:
    """Returns the file's metadata, and each tensor's source."""
    reader = importlib.import_module("gguf").GGUFReader(file)
    keys = {key: field for key, field in reader.fields.items() if not key.startswith(("GGUF.", "general."))}
    metadata = {key: field.contents() for key, field in keys.items()}
    metadata["general.architecture"] = reader.fields["general.architecture"].contents()
    tensors = {tensor.name: source(folder, tensor.data) for tensor in reader.tensors}
    return {"metadata": metadata, "tensors": tensors}


def output(command: list[Any]) -> Any:
    run = subprocess.run([str(word) for word in command], capture_output=True, check=False)
    if run.returncode:
        sys.exit(run.stderr.decode(errors="replace")[-2000:])
    return run.stdout


def compare(name: str, ours: NDArray[np.float64], theirs: NDArray[np.float64], most: float) -> bool:
    difference = np.abs(ours - theirs).max()
    cosine = (ours * theirs).sum(axis=1).min()
    print(f"{name:42} {'ok' if difference <= most else 'FAILED':7} {difference:.1e}, cosine {cosine:.5f}", flush=True)
    return bool(difference <= most)


def check(arguments: argparse.Namespace, name: str, folder: Path, file: Path, texts: list[str]) -> bool:
    pooling = REAL[name][1] if name in REAL else None
    flags = ["--pooling", pooling] if pooling else []

    def isomer(model: Path, *more: str) -> NDArray[np.float64]:
        command = [*shlex.split(arguments.isomer), "embed", model, "--json", "--prompt", "document", *flags, *more]
        return np.array(json.loads(output([*command, "--", *texts]))["embeddings"])

    def llama_cpp(model: Path) -> NDArray[np.float64]:
        command = [arguments.programs / "llama-embedding", "-m", model, "--embd-output-format", "array", *flags]
        command += ["-fa", "off", "-c", "512", "--no-escape", "--embd-separator", SEPARATOR]
        return np.array(json.loads(output([*command, "-p", SEPARATOR.join(texts)])))

    ours = isomer(file)
    original = isomer(folder, "--normalize", "--max-tokens", "512" if name in REAL else "60")
    results = [
        compare(f"{name} to safetensors", ours, original, 0),
        compare(f"{name} to llama.cpp", ours, llama_cpp(file), 2e-3),
    ]
    for kind in REAL[name][2] if name in REAL else []:
        quantized = file.with_suffix(f".{kind}")
        output([arguments.programs / "llama-quantize", file, quantized, kind])
        rounded = isomer(quantized)
        results.append(compare(f"{name} {kind} to llama.cpp", rounded, llama_cpp(quantized), 2e-2))
        results.append(compare(f"{name} {kind} to F32", rounded, ours, 0.2))
    return all(results)


def check_reranker(arguments: argparse.Namespace, name: str, folder: Path, file: Path) -> bool:
    texts = [check_rerankers.SMALL_QUERY, *check_rerankers.SMALL_PASSAGES]
    command = [*shlex.split(arguments.isomer), "rerank", "--json", "--"]
    ours, original = (json.loads(output([*command, model, *texts]))["scores"] for model in (file, folder))
    print(f"{name + ' to safetensors':42} {'ok' if ours == original else f'FAILED {ours} {original}'}", flush=True)
    return bool(ours == original)


def small(name: str) -> Json:
    if name in RERANKERS:
        case = check_rerankers.SMALL[RERANKERS[name]]
        epsilon = {"layer_norm_eps": 1e-5}
        model = check_rerankers.describe(dataclasses.replace(case, whole=None, config=case.config | epsilon))
    else:
        architecture, settings = CONVERTED[name]
        model = describe(dataclasses.replace(SMALL[name], config=SMALL[name].config | settings))
        model["files"]["config.json"]["architectures"] = [architecture]
    if model["files"]["tokenizer.json"]["model"]["type"] == "WordPiece":
        model["files"]["tokenizer_config.json"] |= {
            "cls_token": "[CLS]",
            "sep_token": "[SEP]",
            "unk_token": "[UNK]",
            "mask_token": "[UNK]",
        }
    return model


def main() -> None:
    cases = [*CONVERTED, *RERANKERS, *REAL]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(cases) + ". Default: all")
    parser.add_argument("--source", type=Path, required=True, help="llama.cpp's source folder")
    parser.add_argument("--programs", type=Path, default=Path(), help="the folder of llama.cpp's programs")
    parser.add_argument("--record", action="store_true", help="rewrite the records, and do not run Isomer")
    parser.add_argument("--isomer", default=shlex.quote(str(ROOT / "isomer")), help="the command that runs Isomer")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(cases):
        parser.error(f"there is no case {', '.join(sorted(unknown))}")
    sys.path[:0] = [str(arguments.source), str(arguments.source / "gguf-py")]
    logging.disable(logging.WARNING)
    records = []
    passed = True
    for name in [*CONVERTED, *RERANKERS] if arguments.record else arguments.cases or cases:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, name)
            file = Path(scratch, "model.gguf")
            if name in REAL:
                folder = Path(snapshot_download(REAL[name][0], allow_patterns=["*.json", "*.model", "model.safet*"]))
                convert(folder, file, json.loads((folder / "config.json").read_text())["architectures"][0], False)
                passed &= check(arguments, name, folder, file, PLAIN_TEXTS)
                continue
            model = small(name)
            folder.mkdir()
            write(model, folder)
            convert(folder, file, model["files"]["config.json"]["architectures"][0], True)
            if arguments.record:
                records.append({"name": name, **model, **record(folder, file)})
            elif name in RERANKERS:
                passed &= check_reranker(arguments, name, folder, file)
            else:
                passed &= check(arguments, name, folder, file, ["a b", SMALL_TEXTS[3][:50]])
    if arguments.record:
        lines = [json.dumps(each, separators=(",", ":")) + "\n" for each in records]
        RECORDS.with_name("gguf-encoders.jsonl").write_text("".join(lines))
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
