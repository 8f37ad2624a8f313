"""Check `isomer embed` against sentence-transformers.

    pip install sentence-transformers
    python bench/check_embeddings.py [--record] [CASE ...]

A case is a real model from the hub, or a small one with seeded weights. --record rewrites the peer's vectors for the
small ones, which EmbedderTest holds Isomer to without the peer.
"""

import argparse
import json
import shlex
import string
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import sentence_transformers
import torch
import transformers
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from weights import seeded

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
RECORDS = ROOT / "models/src/test/resources/dev/isomer/models/embeddings.jsonl"
# Of a component, or as a share of the largest one if that is above 1.
TOLERANCE = 1e-5
WIDTH = 20
MINILM = "sentence-transformers/all-MiniLM-L6-v2"

# What Isomer loads, and what the peer loads if that differs.
REAL = {
    "minilm": [MINILM],
    "minilm-onnx": ["Xenova/all-MiniLM-L6-v2", MINILM],
    "multilingual": ["sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"],
    "distiluse": ["sentence-transformers/distiluse-base-multilingual-cased-v2"],
    "distilroberta": ["sentence-transformers/all-distilroberta-v1"],
    "mpnet-base": ["sentence-transformers/all-mpnet-base-v2"],
    "modernbert-base": ["answerdotai/ModernBERT-base"],
}
TEXTS = [
    "",
    " ",
    "Why is the sky blue?",
    "  Spaces\tat both ends,\u00a0and a\nnew line. ",
    "Naïve cafe\u0301s in der Straße, İstanbul'da; ΟΔΟΣ ﬁ ²",
    "Привет, мир! 你好世界 日本語のテキスト 한국어 مرحبا नमस्ते สวัสดี",
    "👨‍👩‍👧‍👦 🇩🇪 \u200b\ufffd\x7f",
    "[CLS] <s> [PAD] <pad> [MASK] <mask> </s> [SEP]",
    "for (int i = 0; i < n; i++) { x->y[i] += 3.14e-2; }",
    " ".join(f"Sentence {i} makes this text longer than any model reads." for i in range(70)),
]
SMALL_TEXTS = ["", "Hello [PAD] world?", string.ascii_letters * 2, string.ascii_lowercase * 3]


@dataclass(frozen=True)
class Small:
    """A model of one family, with its own settings for the encoder, the pooling, the tokenizer and the whole."""

    family: str
    pooling: Json
    dense: Json | None = None
    second_dense: Json | None = None
    normalize: bool = False
    encoder: Json = field(default_factory=dict)
    tokenizer: Json = field(default_factory=dict)
    whole: Json = field(default_factory=dict)
    config: Json = field(default_factory=dict)
    # What transformers needs in config.json, where only the makers' own code reads the settings above.
    peer_config: Json = field(default_factory=dict)
    prefix: str = ""


PROMPT = {"prompts": {"query": "find "}, "default_prompt_name": "query"}
SMALL = {
    "bert": Small("bert", {"pooling_mode": "mean"}, normalize=True, encoder={"max_seq_length": 48}),
    "distilbert": Small(
        "distilbert",
        {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True},
        dense={"in_features": 3 * WIDTH, "out_features": 12, "activation_function": "torch.nn.modules.activation.Tanh"},
    ),
    "roberta": Small("roberta", {"pooling_mode": "lasttoken"}, tokenizer={"truncation_side": "left"}),
    "xlm-roberta": Small(
        "xlm-roberta",
        {"pooling_mode": "mean_sqrt_len_tokens", "include_prompt": False},
        normalize=True,
        encoder={"do_lower_case": True},
        whole=PROMPT,
    ),
    "mpnet": Small("mpnet", {"pooling_mode": "weightedmean"}, whole=PROMPT | {"truncate_dim": 16}),
}

MEAN = {"pooling_mode": "mean"}
LAST = {"pooling_mode": "lasttoken"}
LINEAR = {"bias": False, "activation_function": "torch.nn.modules.linear.Identity"}
GROUPED = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8}
NOMIC = {
    "n_embd": WIDTH,
    "n_head": 2,
    "n_inner": 36,
    "n_layer": 2,
    "n_positions": 64,
    "activation_function": "swiglu",
    "layer_norm_epsilon": 1e-12,
    "rotary_emb_base": 1000,
    "rotary_emb_fraction": 1.0,
    "rotary_emb_scale_base": None,
    "max_trained_positions": 16,
} | dict.fromkeys(("qkv_proj_bias", "mlp_fc1_bias", "mlp_fc2_bias", "prenorm", "causal"), False)
TYPES = {"layer_types": ["sliding_attention", "full_attention"]}
SMALL |= {
    "modernbert": Small(
        "modernbert",
        MEAN,
        config={"local_attention": 12, "global_rope_theta": 500.0, "local_rope_theta": 20.0},
        prefix="model.",
    ),
    "modernbert-biased": Small(
        "modernbert",
        {"pooling_mode": "cls"},
        config=dict.fromkeys(("attention_bias", "mlp_bias", "norm_bias"), True)
        | TYPES
        | {
            "local_attention": 41,
            "rope_parameters": {
                "full_attention": {"rope_type": "default", "rope_theta": 300.0},
                "sliding_attention": {"rope_type": "linear", "factor": 2.0, "rope_theta": 30.0},
            },
        },
    ),
    "nomic": Small(
        "nomic_bert",
        MEAN,
        config=NOMIC | {"max_position_embeddings": 16, "rope_parameters": {"rope_type": "default", "rope_theta": 1e3}},
    ),
    "nomic-ntk": Small(
        "nomic_bert",
        MEAN,
        config=NOMIC | {"rotary_scaling_factor": 2},
        peer_config={"max_position_embeddings": 16, "rope_parameters": {"rope_type": "dynamic", "factor": 2.0}},
    ),
    "gte": Small("gte", {"pooling_mode": "cls"}, config={"type_vocab_size": 0}),
    "gte-ntk": Small(
        "new",
        MEAN,
        config={"position_embedding_type": "rope", "rope_theta": 200, "rope_scaling": {"type": "ntk", "factor": 8.0}},
        peer_config={"model_type": "gte", "rope_theta": 1600.0, "rope_scaling": {"type": "linear", "factor": 8**0.2}},
        prefix="new.",
    ),
    "embeddinggemma": Small(
        "gemma3_text",
        MEAN,
        dense={"in_features": WIDTH, "out_features": 40} | LINEAR,
        second_dense={"in_features": 40, "out_features": WIDTH} | LINEAR,
        normalize=True,
        config=GROUPED
        | TYPES
        | {"use_bidirectional_attention": True, "sliding_window": 16, "query_pre_attn_scalar": 12},
    ),
    "qwen3": Small("qwen3", LAST, normalize=True, config=GROUPED | {"rope_theta": 1e6}, whole=PROMPT),
    "qwen3-sliding": Small(
        "qwen3",
        LAST,
        config=GROUPED | TYPES | {"use_sliding_window": True, "sliding_window": 9},
        prefix="model.",
    ),
    "qwen3-bidirectional": Small("qwen3", MEAN, config=GROUPED | {"attention_bias": True, "is_causal": False}),
}


def letter_tokenizer() -> Json:
    special = ["[CLS]", "[PAD]", "[SEP]", "[UNK]"]
    tokens = special + [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    model = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    return {
        "added_tokens": [{"id": i, "content": token, "special": True} | flags for i, token in enumerate(special)],
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 0], "sep": ["[SEP]", 2]},
        "model": model | {"max_input_chars_per_word": 200, "vocab": {token: i for i, token in enumerate(tokens)}},
    }


def describe(case: Small) -> Json:
    """Returns a small model's JSON files, and the shapes in each of its files of weights."""
    config: Json = {"vocab_size": 56, "max_position_embeddings": 64, "pad_token_id": 1}
    if case.family == "distilbert":
        config |= {"dim": WIDTH, "hidden_dim": 36, "n_heads": 2, "n_layers": 2}
    else:
        config |= {"hidden_size": WIDTH, "intermediate_size": 36, "num_attention_heads": 2, "num_hidden_layers": 2}
    config = {"model_type": case.family} | config | case.config
    network = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(**config | case.peer_config))
    # Saving gives the tensors the names that the makers publish.
    with tempfile.TemporaryDirectory() as folder:
        network.save_pretrained(folder)
        saved = load_file(Path(folder) / "model.safetensors")
    weights = {"model.safetensors": {case.prefix + name: list(tensor.shape) for name, tensor in saved.items()}}
    files: Json = {
        "config.json": config,
        "tokenizer.json": letter_tokenizer(),
        "tokenizer_config.json": {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "pad_token": "[PAD]",
            "sep_token": "[SEP]",
        }
        | case.tokenizer,
        "sentence_bert_config.json": {"max_seq_length": 60} | case.encoder,
        "config_sentence_transformers.json": case.whole,
        "1_Pooling/config.json": {"word_embedding_dimension": WIDTH} | case.pooling,
    }
    layers = [dense for dense in (case.dense, case.second_dense) if dense]
    for i, dense in enumerate(layers, 2):
        files[f"{i}_Dense/config.json"] = dense
        shape = [dense["out_features"], dense["in_features"]]
        bias = {"linear.bias": shape[:1]} if dense.get("bias", True) else {}
        weights[f"{i}_Dense/model.safetensors"] = {"linear.weight": shape} | bias
    kinds = ["Transformer", "Pooling"] + ["Dense"] * len(layers) + ["Normalize"] * case.normalize
    files["modules.json"] = [
        {"idx": i, "name": str(i), "path": f"{i}_{kind}" if i else "", "type": f"sentence_transformers.models.{kind}"}
        for i, kind in enumerate(kinds)
    ]
    return {"files": files, "weights": weights}


def write(model: Json, folder: Path) -> None:
    for name, content in model["files"].items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    for name, shapes in model["weights"].items():
        save_file({tensor: seeded(tensor, tuple(shape)) for tensor, shape in shapes.items()}, folder / name)


def peer(model: str, texts: list[str]) -> NDArray[np.float32]:
    return np.asarray(sentence_transformers.SentenceTransformer(model, device="cpu").encode(texts, batch_size=1))


def peer_in_windows(model: str, text: str) -> NDArray[np.float32]:
    """Returns the average of the peer's vectors for the windows that its tokenizer splits a text into."""
    loaded = sentence_transformers.SentenceTransformer(model, device="cpu")
    tokenizer = loaded.tokenizer
    split = tokenizer(text, truncation=True, max_length=loaded.max_seq_length, return_overflowing_tokens=True)
    windows = [torch.tensor([ids]) for ids in split["input_ids"]]
    with torch.no_grad():
        results = [loaded({"input_ids": ids, "attention_mask": torch.ones_like(ids)}) for ids in windows]
    counts = [ids.numel() - tokenizer.num_special_tokens_to_add() for ids in windows]
    mean = np.average([result["sentence_embedding"][0].numpy() for result in results], axis=0, weights=counts)
    normalizes = type(loaded[-1]).__name__ == "Normalize"
    return np.asarray([mean / np.linalg.norm(mean) if normalizes else mean], np.float32)


def agrees(command: list[str], name: str, model: str, texts: list[str], expected: NDArray[np.float32]) -> bool:
    run = subprocess.run([*command, model, "--json", "--", *texts], capture_output=True, check=False)
    if run.returncode:
        print(f"{name:14} FAILED  {run.stderr.decode().strip()}")
        return False
    differences = np.abs(np.array(json.loads(run.stdout)["embeddings"]) - expected).max(axis=1)
    close = bool(differences.max() <= TOLERANCE * max(1, np.abs(expected).max()))
    print(
        f"{name:14} {'ok' if close else 'FAILED':7} {differences.max():.1e}, in text {differences.argmax()}", flush=True
    )
    return close


def main() -> None:
    cases = [*SMALL, *REAL]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(cases) + ". Default: all")
    parser.add_argument("--record", action="store_true", help="rewrite the records, and do not run Isomer")
    parser.add_argument("--isomer", default=shlex.quote(str(ROOT / "isomer")), help="the command that runs Isomer")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(cases):
        parser.error(f"there is no case {', '.join(sorted(unknown))}")
    transformers.logging.disable_progress_bar()
    print(f"sentence-transformers {sentence_transformers.__version__}, transformers {transformers.__version__}")
    whole = [*shlex.split(arguments.isomer), "embed"]
    cutting = [*whole, "--truncate"]
    records = []
    passed = True
    for name in SMALL if arguments.record else arguments.cases or cases:
        if name in REAL:
            passed &= agrees(cutting, name, REAL[name][0], TEXTS, peer(REAL[name][-1], TEXTS))
            passed &= agrees(
                whole, "  in windows", REAL[name][0], TEXTS[-1:], peer_in_windows(REAL[name][-1], TEXTS[-1])
            )
            continue
        with tempfile.TemporaryDirectory() as folder:
            model = describe(SMALL[name])
            write(model, Path(folder))
            (Path(folder) / "config.json").write_text(
                json.dumps(model["files"]["config.json"] | SMALL[name].peer_config)
            )
            vectors = peer(folder, SMALL_TEXTS)
            write(model, Path(folder))
            records.append(
                {"name": name, **model, "texts": SMALL_TEXTS, "vectors": vectors.astype(float).round(7).tolist()}
            )
            passed &= arguments.record or agrees(cutting, name, folder, SMALL_TEXTS, vectors)
    if arguments.record:
        RECORDS.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
