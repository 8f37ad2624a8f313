"""Check each architecture's logits against transformers, and those of its GGUF form against llama.cpp.

    pip install gguf llama-cpp-python numpy safetensors torch transformers
    python bench/check_architectures.py [--record] [CASE ...]

A case is a small model that transformers saved, with seeded weights, norms and biases, or a real one from the hub.
--record rewrites the peers' logits for the small ones, which ArchitecturesTest holds Isomer to without the peers.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from weights import seeded

Floats = NDArray[np.float32]
Json = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
RECORDS = ROOT / "models/src/test/resources/dev/isomer/models/architectures.jsonl"
VOCABULARY = 272
PROMPT = " ".join(f"Line {i}: the quick brown fox jumps over the lazy dog." for i in range(6))
RECORDED_IDS = [(7 * i * i + 3 * i) % VOCABULARY for i in range(301)]

# As a fraction of the largest logit. llama.cpp looks GELU up in a table of f16.
TRANSFORMERS_TOLERANCE = 1e-4
LLAMA_CPP_TOLERANCE = 2e-3


@dataclass(frozen=True)
class Case:
    """Settings as published models spell them. transformers saves a newer spelling, and both are recorded."""

    settings: Json
    gguf: bool = True
    recorded: bool = True
    # Added to each vector. Gemma's seeded gains are about 2, with which many layers would amplify every rounding.
    shift: float = 0


SIZES = {
    "vocab_size": VOCABULARY,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 1024,
}
LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 128,
}
LINEAR = {"rope_type": "linear", "factor": 8.0}
GEMMA = SIZES | {"model_type": "gemma3_text", "head_dim": 32, "query_pre_attn_scalar": 32, "sliding_window": 70}
VISION = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "image_size": 32}
SMALL = {
    "llama2": Case(SIZES | {"model_type": "llama", "attention_bias": True, "mlp_bias": True, "rope_scaling": LINEAR}),
    "llama3": Case(
        SIZES
        | {"model_type": "llama", "head_dim": 32, "tie_word_embeddings": True}
        | {"rope_theta": 500000.0, "rope_scaling": LLAMA3}
    ),
    "mistral": Case(SIZES | {"model_type": "mistral", "sliding_window": 70, "rope_theta": 1e6}),
    "qwen2": Case(SIZES | {"model_type": "qwen2", "rope_theta": 1e6, "sliding_window": 70}),
    "qwen2-window": Case(
        SIZES | {"model_type": "qwen2", "use_sliding_window": True, "sliding_window": 70, "max_window_layers": 1},
        gguf=False,
    ),
    "qwen3": Case(SIZES | {"model_type": "qwen3", "head_dim": 32, "tie_word_embeddings": True, "rope_theta": 1e6}),
    "gemma3": Case(GEMMA | {"sliding_window_pattern": 2, "rope_local_base_freq": 5000.0, "rope_scaling": LINEAR}),
    "gemma3-27b-depth": Case(GEMMA | {"num_hidden_layers": 62, "query_pre_attn_scalar": 16}, recorded=False, shift=-1),
    "gemma3-with-images": Case(
        {
            "model_type": "gemma3",
            "text_config": GEMMA | {"query_pre_attn_scalar": 20, "sliding_window_pattern": 2},
            "vision_config": VISION,
            "mm_tokens_per_image": 4,
        },
        gguf=False,
    ),
    "gpt2": Case({"model_type": "gpt2", "vocab_size": VOCABULARY, "n_embd": 64, "n_layer": 2, "n_head": 4}),
}
REAL = {
    "real-gpt2": ("openai-community/gpt2", "gpt-2"),
    "real-smollm2": ("HuggingFaceTB/SmolLM2-135M-Instruct", "smollm"),
}


def byte_tokenizer() -> Json:
    printable = [b for b in range(256) if 32 < b < 127 or (b > 160 and b != 173)]
    tokens = [chr(c) for c in printable + list(range(256, 512 - len(printable)))]
    merges = [f"Z {letter}" for letter in "ABCDEFGHIJKLMNOP"]
    tokens += [merge.replace(" ", "") for merge in merges]
    level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    model = {"type": "BPE", "vocab": {token: i for i, token in enumerate(tokens)}, "merges": merges}
    return {"added_tokens": [], "pre_tokenizer": level, "decoder": level, "model": model}


def load(model: str | Path) -> Any:
    loaded, report = transformers.AutoModelForCausalLM.from_pretrained(
        model, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
    )
    if report["missing_keys"]:
        sys.exit(f"transformers did not find {report['missing_keys']} in {model}")
    return loaded


def save_small(case: Case, folder: Path) -> dict[str, Floats]:
    (folder / "config.json").write_text(json.dumps(case.settings))
    transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.from_pretrained(folder)).save_pretrained(
        folder
    )
    file = folder / "model.safetensors"
    tensors = {name: seeded(name, values.shape) for name, values in load_file(file).items()}
    tensors |= {name: values + np.float32(case.shift) for name, values in tensors.items() if values.ndim == 1}
    save_file(tensors, file, metadata={"format": "pt"})
    (folder / "tokenizer.json").write_text(json.dumps(byte_tokenizer()))
    return tensors


def gguf_settings(config: Any) -> Json:
    """Returns the keys that llama.cpp's converter writes. For Mistral those include no window."""
    architecture = {"mistral": "llama", "gemma3_text": "gemma3"}.get(config.model_type, config.model_type)
    keys = {
        "block_count": config.num_hidden_layers,
        "context_length": config.max_position_embeddings,
        "embedding_length": config.hidden_size,
        "feed_forward_length": getattr(config, "intermediate_size", 4 * config.hidden_size),
        "attention.head_count": config.num_attention_heads,
    }
    if architecture == "gpt2":
        keys["attention.layer_norm_epsilon"] = config.layer_norm_epsilon
    else:
        rope = config.rope_parameters.get("full_attention", config.rope_parameters)
        keys["attention.head_count_kv"] = config.num_key_value_heads
        keys["attention.layer_norm_rms_epsilon"] = config.rms_norm_eps
        keys["rope.freq_base"] = float(rope["rope_theta"])
        if dim := getattr(config, "head_dim", None):
            keys |= {"attention.key_length": dim, "attention.value_length": dim, "rope.dimension_count": dim}
        if rope["rope_type"] == "linear":
            keys |= {"rope.scaling.type": "linear", "rope.scaling.factor": rope["factor"]}
    if architecture == "gemma3":
        keys["attention.sliding_window"] = config.sliding_window
        keys["rope.freq_base_swa"] = config.rope_parameters["sliding_attention"]["rope_theta"]
        if (period := config.layer_types.index("full_attention") + 1) != 6:
            keys["attention.sliding_window_pattern"] = period
    return {"general.architecture": architecture} | {f"{architecture}.{key}": value for key, value in keys.items()}


def gguf_tensors(model: Any, architecture: str) -> dict[str, Floats]:
    config = model.config
    kind = next(kind for kind, name in gguf.MODEL_ARCH_NAMES.items() if name == architecture)
    names = gguf.get_tensor_name_map(kind, config.num_hidden_layers)
    tensors = {}
    for name, parameter in model.named_parameters():
        values = parameter.detach().numpy()
        if architecture == "llama" and (".q_proj." in name or ".k_proj." in name):
            values = values.reshape(-1, 2, config.head_dim // 2, *values.shape[1:]).swapaxes(1, 2).reshape(values.shape)
        elif architecture == "gemma3" and name.endswith("norm.weight"):
            values = values + 1
        elif architecture == "gpt2" and ".c_" in name:
            values = values.T
        tensors[names.get_name(name, try_suffixes=(".weight", ".bias"))] = np.ascontiguousarray(values)
    if architecture == "llama" and config.rope_parameters["rope_type"] == "llama3":
        plain = config.rope_parameters["rope_theta"] ** -(np.arange(0, config.head_dim, 2) / config.head_dim)
        tensors["rope_freqs.weight"] = (plain / model.model.rotary_emb.inv_freq.numpy()).astype(np.float32)
    return tensors


def write_gguf(path: Path, settings: Json, tensors: dict[str, Floats], tokenizer: Json, pre_tokenizer: str) -> None:
    out = gguf.GGUFWriter(path, settings["general.architecture"])
    for key, value in settings.items():
        if key != "general.architecture":
            {int: out.add_uint32, float: out.add_float32, str: out.add_string}[type(value)](key, value)
    vocabulary = tokenizer["model"]["vocab"]
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre(pre_tokenizer)
    out.add_token_list(sorted(vocabulary, key=vocabulary.get))
    out.add_token_types([gguf.TokenType.NORMAL] * len(vocabulary))
    out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    out.add_add_bos_token(False)
    for name, values in tensors.items():
        out.add_tensor(name, values)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def transformers_logits(model: Any, ids: list[int]) -> Floats:
    with torch.no_grad():
        return np.array(model(torch.tensor([ids]), use_cache=False).logits[0].numpy(), dtype=np.float32)


def llama_cpp_logits(path: Path, ids: list[int]) -> Floats:
    f32 = llama_cpp.GGML_TYPE_F32
    model = llama_cpp.Llama(
        str(path), n_ctx=512, logits_all=True, type_k=f32, type_v=f32, n_threads_batch=1, verbose=False
    )
    model.eval(ids)
    logits = np.array(model.scores[: len(ids)], dtype=np.float32)
    model.close()
    return logits


class Check:
    def __init__(self, command: list[str]) -> None:
        self.command = command
        self.records: list[Json] = []
        self.passed = True

    def isomer(self, model: str | Path, folder: Path) -> tuple[list[int], Floats]:
        """Returns a text's ids, and the logits after each of its last few."""
        file = folder / "logits.npy"
        flags = ["--raw", "--tokens", "6", "--ignore-eos", "--kv", "f32", "--logits", str(file), "--json"]
        words = [*self.command, "run", str(model), PROMPT, *flags]
        output = subprocess.run(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True)
        result = json.loads(output.stdout)
        return result["prompt_ids"] + result["ids"][:-1], np.load(file)

    def compare(self, label: str, ours: Floats, theirs: Floats, tolerance: float) -> None:
        error, largest = np.abs(ours - theirs[-len(ours) :]).max(), np.abs(theirs[-len(ours) :]).max()
        agrees = bool(error <= tolerance * largest)
        self.passed &= agrees
        print(
            f"{label:45} differs by {error:.1e} in logits up to {largest:5.1f}  {'ok' if agrees else 'FAILED'}",
            flush=True,
        )

    def against_transformers(self, name: str, source: str | Path, folder: Path) -> Any:
        model = load(source)
        ids, ours = self.isomer(source, folder)
        self.compare(f"{name}, transformers", ours, transformers_logits(model, ids), TRANSFORMERS_TOLERANCE)
        return model

    def against_llama_cpp(self, name: str, model: Any, tokenizer: Json, pre_tokenizer: str, folder: Path) -> None:
        file, settings = folder / "converted.gguf", gguf_settings(model.config)
        write_gguf(file, settings, gguf_tensors(model, settings["general.architecture"]), tokenizer, pre_tokenizer)
        ids, ours = self.isomer(file, folder)
        self.compare(f"{name} as GGUF, llama.cpp", ours, llama_cpp_logits(file, ids), LLAMA_CPP_TOLERANCE)
        file.unlink()

    def real(self, name: str, folder: Path) -> None:
        repository, pre_tokenizer = REAL[name]
        model = self.against_transformers(name, repository, folder)
        tokenizer = Path(transformers.utils.cached_file(repository, "tokenizer.json")).read_text(encoding="utf-8")
        self.against_llama_cpp(name, model, json.loads(tokenizer), pre_tokenizer, folder)

    def small(self, name: str, folder: Path) -> None:
        case = SMALL[name]
        tensors = save_small(case, folder)
        model = self.against_transformers(name, folder, folder)
        if case.recorded:
            spellings = [case.settings, json.loads((folder / "config.json").read_text())]
            kept = {key: values for key, values in tensors.items() if ".encoder." not in key}
            self.record(name, {"configs": spellings}, kept, transformers_logits(model, RECORDED_IDS))
        if case.gguf:
            self.against_llama_cpp(name, model, byte_tokenizer(), "gpt-2", folder)
        if case.gguf and case.recorded:
            self.record_gguf(name, model, folder / "seeded.gguf")

    def record_gguf(self, name: str, model: Any, file: Path) -> None:
        settings = gguf_settings(model.config)
        shaped = gguf_tensors(model, settings["general.architecture"])
        tensors = {key: seeded(key, values.shape) for key, values in shaped.items()}
        write_gguf(file, settings, tensors, byte_tokenizer(), "gpt-2")
        self.record(f"{name}.gguf", {"metadata": settings}, tensors, llama_cpp_logits(file, RECORDED_IDS))

    def record(self, name: str, settings: Json, tensors: dict[str, Floats], logits: Floats) -> None:
        shapes = {key: values.shape for key, values in tensors.items()}
        last = [round(float(logit), 6) for logit in logits[-1]]
        self.records.append({"name": name} | settings | {"shapes": shapes, "logits": last})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join([*SMALL, *REAL]) + ". Default: all")
    parser.add_argument("--record", action="store_true", help="rewrite these cases' records")
    parser.add_argument("--isomer", default=shlex.quote(str(ROOT / "isomer")), help="the command that runs Isomer")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - {*SMALL, *REAL}:
        parser.error(f"there is no case {', '.join(sorted(unknown))}")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    print(f"transformers {transformers.__version__}, llama-cpp-python {llama_cpp.__version__}")
    check = Check(shlex.split(arguments.isomer))
    for name in arguments.cases or [*SMALL, *REAL]:
        with tempfile.TemporaryDirectory() as folder:
            (check.real if name in REAL else check.small)(name, Path(folder))
    if arguments.record:
        earlier = [json.loads(line) for line in RECORDS.read_text().splitlines()] if RECORDS.exists() else []
        records = {record["name"]: record for record in earlier + check.records}
        RECORDS.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records.values()))
    sys.exit(0 if check.passed else 1)


if __name__ == "__main__":
    main()
