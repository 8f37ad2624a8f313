"""Check `isomer rerank` against sentence-transformers' CrossEncoder.

    pip install sentence-transformers onnx
    python bench/check_rerankers.py [--record] [CASE ...]

A case is a real model from the hub, or a small one with seeded weights. --record rewrites the peer's scores for the
small ones, which RerankerTest holds Isomer to without the peer.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import sentence_transformers
import tokenizers
import torch
import transformers
from check_embeddings import GROUPED, ROOT, TEXTS, WIDTH, letter_tokenizer, write

Json = dict[str, Any]

RECORDS = ROOT / "models/src/test/resources/dev/isomer/models/rerankers.jsonl"
EXPORT = Path.home() / ".cache/isomer-bench/onnx/ms-marco"
TOLERANCE = 1e-4
MS_MARCO = "cross-encoder/ms-marco-MiniLM-L6-v2"
REAL = {
    "ms-marco": MS_MARCO,
    "ms-marco-onnx": MS_MARCO,
    "distilroberta": "cross-encoder/stsb-distilroberta-base",
}
QUERY = "Why is the sky blue?"
SMALL_QUERY = "blue sky"
SMALL_PASSAGES = ["", "Hello, world?", "the sky is blue since the air scatters light"]

CHAT = (
    "<|im_start|>system\nJudge whether the Document meets the requirements based on the Query and the Instruct"
    ' provided. Note that the answer can only be "yes" or "no".<|im_end|>\n<|im_start|>user\n<Instruct>: '
    "{{ messages[0].content if messages[0].role == 'system' else"
    " 'Given a web search query, retrieve relevant passages that answer the query' }}\n"
    "<Query>: {{ messages[-2].content }}\n<Document>: {{ messages[-1].content }}<|im_end|>\n"
    "<|im_start|>assistant\n<think>\n\n</think>\n\n\n"
)
IDENTITY = "torch.nn.modules.linear.Identity"


@dataclass(frozen=True)
class Small:
    """A model of one family. With settings for the whole, it is as sentence-transformers saves it."""

    family: str
    config: Json = field(default_factory=dict)
    tokenizer: Json = field(default_factory=dict)
    whole: Json | None = None
    generates: bool = False


TYPED = {"model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}
PROMPT = {"prompts": {"query": "find "}, "default_prompt_name": "query"}
SMALL = {
    "bert": Small("bert", {"sbert_ce_default_activation_function": IDENTITY}, TYPED),
    "bert-untyped": Small("bert"),
    "distilbert": Small("distilbert", {"dim": WIDTH, "hidden_dim": 36, "n_heads": 2, "n_layers": 2}),
    "xlm-roberta": Small(
        "xlm-roberta", {"type_vocab_size": 1}, whole=PROMPT | {"activation_fn": "torch.nn.modules.activation.Tanh"}
    ),
    "electra": Small("electra", {"embedding_size": WIDTH, "sentence_transformers": {"activation_fn": IDENTITY}}, TYPED),
    "modernbert": Small("modernbert", {"local_attention": 12, "classifier_pooling": "mean"}),
    "qwen3": Small(
        "qwen3", GROUPED | {"tie_word_embeddings": True}, whole=PROMPT | {"activation_fn": IDENTITY}, generates=True
    ),
    "qwen3-untied": Small("qwen3", GROUPED, generates=True),
    "qwen3-label": Small("qwen3", GROUPED),
}


def byte_tokenizer() -> Json:
    """Returns a BPE with a token for each byte, for yes and no, and for the parts of a chat."""
    merges = [("y", "e"), ("ye", "s"), ("n", "o"), ("Ġ", "t"), ("Ġt", "h"), ("Ċ", "Ċ")]
    words = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet()) + ["".join(pair) for pair in merges]
    made = tokenizers.Tokenizer(tokenizers.models.BPE({word: i for i, word in enumerate(words)}, merges))
    made.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    made.decoder = tokenizers.decoders.ByteLevel()
    made.add_special_tokens(["[PAD]", "<|im_start|>", "<|im_end|>"])
    made.add_tokens(["<think>", "</think>"])
    return dict(json.loads(made.to_str()))


def describe(case: Small) -> Json:
    """Returns a small model's JSON files, and the shapes of its weights."""
    chats = case.family == "qwen3"
    tokenizer = byte_tokenizer() if chats else letter_tokenizer()
    config: Json = {"vocab_size": 56, "max_position_embeddings": 64, "pad_token_id": 1}
    if chats:
        config = {"vocab_size": 270, "max_position_embeddings": 420, "pad_token_id": 262}
    if case.family != "distilbert":
        config |= {"hidden_size": WIDTH, "intermediate_size": 36, "num_attention_heads": 2, "num_hidden_layers": 2}
    config |= case.config | ({} if case.generates else {"id2label": {"0": "LABEL_0"}})
    task = transformers.AutoModelForCausalLM if case.generates else transformers.AutoModelForSequenceClassification
    network = task.from_config(transformers.AutoConfig.for_model(case.family, **config))
    files: Json = {
        "config.json": {"model_type": case.family, "architectures": [type(network).__name__]} | config,
        "tokenizer.json": tokenizer,
        "tokenizer_config.json": {"tokenizer_class": "PreTrainedTokenizerFast", "pad_token": "[PAD]"}
        | ({"chat_template": CHAT} if chats else {"model_max_length": 60})
        | case.tokenizer,
    }
    if case.whole is not None:
        kinds = ["base.modules.transformer.Transformer"]
        files["config_sentence_transformers.json"] = {"model_type": "CrossEncoder"} | case.whole
        files["sentence_bert_config.json"] = {"transformer_task": "sequence-classification"}
        if case.generates:
            kinds.append("cross_encoder.modules.logit_score.LogitScore")
            words = tokenizer["model"]["vocab"]
            call = {"method": "forward", "method_output_name": "logits"}
            files["sentence_bert_config.json"] = {
                "transformer_task": "text-generation",
                "modality_config": {"text": call, "message": call | {"format": "flat"}},
                "module_output_name": "causal_logits",
            }
            files["1_LogitScore/config.json"] = {"true_token_id": words["yes"], "false_token_id": words["no"]}
        files["modules.json"] = [
            {"idx": i, "name": str(i), "path": "1_LogitScore" if i else "", "type": f"sentence_transformers.{kind}"}
            for i, kind in enumerate(kinds)
        ]
    shapes = {name: list(tensor.shape) for name, tensor in network.named_parameters()}
    return {"files": files, "weights": {"model.safetensors": shapes}}


def export() -> str:
    """Writes the ONNX export of MS_MARCO on first use, and returns its folder."""
    if not (EXPORT / "model.onnx").is_file():
        network = transformers.AutoModelForSequenceClassification.from_pretrained(MS_MARCO, attn_implementation="eager")
        tokenizer = transformers.AutoTokenizer.from_pretrained(MS_MARCO)
        tokenizer.save_pretrained(EXPORT)
        network.config.save_pretrained(EXPORT)
        names = ["input_ids", "attention_mask", "token_type_ids"]
        example = tokenizer([QUERY] * 2, ["a", "b c"], padding=True, return_tensors="pt")
        torch.onnx.export(
            network.eval(),
            tuple(example[name] for name in names),
            EXPORT / "model.onnx",
            input_names=names,
            output_names=["logits"],
            dynamic_axes={name: {0: "batch", 1: "length"} for name in names} | {"logits": {0: "batch"}},
            dynamo=False,
            opset_version=17,
        )
    return str(EXPORT)


def best_window(peer: Any, passage: str) -> float:
    """Returns the peer's best score among full windows of a long passage, which overlap by a quarter."""
    tokenizer = peer.tokenizer
    pair = tokenizer(QUERY, passage)
    own = [at for at, sequence in enumerate(pair.sequence_ids()) if sequence == 1]
    room = peer.max_seq_length - (len(pair["input_ids"]) - len(own))
    scores = []
    for start in [*range(0, len(own) - room, room - room // 4), len(own) - room]:
        kept = [*range(own[0]), *own[start : start + room], *range(own[-1] + 1, len(pair["input_ids"]))]
        with torch.no_grad():
            logits = peer.model(**{name: torch.tensor([values])[:, kept] for name, values in pair.items()}).logits
        scores.append(float(peer.activation_fn(logits)))
    return max(scores)


def agrees(command: list[str], name: str, model: str, texts: list[str], expected: list[float]) -> bool:
    run = subprocess.run([*command, "rerank", "--json", "--", model, *texts], capture_output=True, check=False)
    if run.returncode:
        print(f"{name:14} FAILED  {run.stderr.decode().strip()}")
        return False
    differences = np.abs(np.array(json.loads(run.stdout)["scores"]) - expected)
    close = bool(differences.max() <= TOLERANCE)
    print(f"{name:14} {'ok' if close else 'FAILED':7} {differences.max():.1e}, in passage {differences.argmax()}")
    return close


def predict(peer: Any, query: str, passages: list[str]) -> list[float]:
    return [round(float(score), 7) for score in peer.predict([(query, text) for text in passages], batch_size=1)]


def main() -> None:
    cases = [*SMALL, *REAL]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(cases) + ". Default: all")
    parser.add_argument("--record", action="store_true", help="rewrite the records, and do not run Isomer")
    parser.add_argument("--export-only", action="store_true", help="only write the ONNX export, and print its folder")
    parser.add_argument("--isomer", default=shlex.quote(str(ROOT / "isomer")), help="the command that runs Isomer")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(cases):
        parser.error(f"there is no case {', '.join(sorted(unknown))}")
    transformers.logging.disable_progress_bar()
    if arguments.export_only:
        print(export())
        return
    print(f"sentence-transformers {sentence_transformers.__version__}, transformers {transformers.__version__}")
    command = shlex.split(arguments.isomer)
    records = []
    passed = True
    for name in SMALL if arguments.record else arguments.cases or cases:
        if name in REAL:
            peer = sentence_transformers.CrossEncoder(REAL[name], device="cpu")
            expected = [*predict(peer, QUERY, TEXTS[:-1]), best_window(peer, TEXTS[-1])]
            passed &= agrees(
                command, name, export() if name.endswith("onnx") else REAL[name], [QUERY, *TEXTS], expected
            )
            continue
        with tempfile.TemporaryDirectory() as folder:
            model = describe(SMALL[name])
            write(model, Path(folder))
            scores = predict(sentence_transformers.CrossEncoder(folder, device="cpu"), SMALL_QUERY, SMALL_PASSAGES)
            records.append({"name": name, **model, "query": SMALL_QUERY, "passages": SMALL_PASSAGES, "scores": scores})
            passed &= arguments.record or agrees(command, name, folder, [SMALL_QUERY, *SMALL_PASSAGES], scores)
    if arguments.record:
        RECORDS.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
