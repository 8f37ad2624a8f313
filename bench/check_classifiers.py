"""Check `isomer classify` against transformers' pipelines.

    pip install sentence-transformers
    python bench/check_classifiers.py [--record] [CASE ...]

A case is a real model from the hub, or a small one with seeded weights. --record rewrites the peer's results for the
small ones, which ClassifierTest holds Isomer to without the peer.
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
import transformers
from check_embeddings import ROOT, TEXTS, WIDTH, Json, letter_tokenizer, write

RECORDS = ROOT / "models/src/test/resources/dev/isomer/models/classifications.jsonl"
TOLERANCE = 1e-4
TOKENS = "token-classification"
ZERO_SHOT = "zero-shot-classification"

REAL_TEXTS = [
    *TEXTS[1:-1],
    "A gripping film, though twenty minutes too long.",
    "My name is Wolfgang, and I work for Siemens Healthineers in Frankfurt am Main.",
    "🙂 Zoë Kravčuk flew from São Paulo to 東京 for the FIFA World Cup, said O'Brien of AT&T.",
    " ".join(f"In week {i}, Ada Lovelace wrote to London about the price of engines." for i in range(28)),
]
SMALL_TEXTS = ["a", "Hello [PAD] world?", "the quick brown fox jumps over a lazy dog", "we \U0001f642 saw zed in oslo"]


@dataclass(frozen=True)
class Case:
    """A pipeline, and the command's options in each call. The model is a hub name, or a small one's family."""

    task: str
    calls: list[Json]
    model: str
    config: Json = field(default_factory=dict)


def labelled(*labels: str) -> Json:
    return {"id2label": dict(enumerate(labels)), "label2id": {label: i for i, label in enumerate(labels)}}


PLAIN: list[Json] = [{}]
PAIRS: list[Json] = [{}, {"pair": "it is good"}]
TAGS: list[Json] = [{"aggregation": way} for way in ("simple", "first", "average", "max")]
CANDIDATES: list[Json] = [
    {"labels": "film,travel,work"},
    {"labels": "film,travel,work", "multi-label": True, "template": "on {}"},
    {"labels": "film"},
]
DEBERTA = {
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "position_buckets": 16,
    "pos_att_type": "p2c|c2p",
    "norm_rel_ebd": "layer_norm",
    "pooler_hidden_size": WIDTH,
}
BIO = labelled("O", "B-PER", "I-PER", "I-LOC")
SMALL = {
    "single": Case("text-classification", PLAIN, "distilbert", labelled("bad", "fair", "good")),
    "multi": Case("text-classification", PAIRS, "bert", {"problem_type": "multi_label_classification"}),
    "regression": Case("text-classification", PAIRS, "roberta", {"problem_type": "regression", "num_labels": 1}),
    "entailment": Case(
        ZERO_SHOT, CANDIDATES, "deberta-v2", DEBERTA | labelled("CONTRADICTION", "NEUTRAL", "ENTAILMENT")
    ),
    "tagger": Case(TOKENS, TAGS, "bert", BIO),
    "modernbert-tagger": Case(TOKENS, TAGS[:1], "modernbert", BIO | {"classifier_bias": True}),
}
SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
REAL = {
    "sst-2": Case("text-classification", PAIRS, SST2),
    "ner": Case(TOKENS, TAGS, "dslim/bert-base-NER"),
    "nli-roberta": Case(ZERO_SHOT, CANDIDATES, "cross-encoder/nli-MiniLM2-L6-H768"),
    "nli-deberta": Case(ZERO_SHOT, CANDIDATES, "cross-encoder/nli-deberta-v3-xsmall"),
    "zeroshot-deberta": Case(ZERO_SHOT, CANDIDATES[:2], "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"),
}


def describe(case: Case) -> Json:
    """Returns a small model's JSON files, and the shapes in its file of weights."""
    config = {"vocab_size": 56, "max_position_embeddings": 64, "pad_token_id": 1} | case.config
    if case.model == "distilbert":
        config |= {"dim": WIDTH, "hidden_dim": 36, "n_heads": 2, "n_layers": 1}
    else:
        config |= {"hidden_size": WIDTH, "intermediate_size": 36, "num_attention_heads": 2, "num_hidden_layers": 1}
    kind: Any = (
        transformers.AutoModelForTokenClassification
        if case.task == TOKENS
        else transformers.AutoModelForSequenceClassification
    )
    network = kind.from_config(transformers.AutoConfig.for_model(case.model, **config))
    inputs = ["input_ids", "attention_mask"] + ["token_type_ids"] * (case.model == "bert")
    return {
        "files": {
            "config.json": {"model_type": case.model, "architectures": [type(network).__name__]} | config,
            "tokenizer.json": letter_tokenizer(),
            "tokenizer_config.json": {
                "tokenizer_class": "PreTrainedTokenizerFast",
                "pad_token": "[PAD]",
                "unk_token": "[UNK]",
                "model_input_names": inputs,
            },
        },
        "weights": {"model.safetensors": {name: list(tensor.shape) for name, tensor in network.state_dict().items()}},
    }


def peer(pipeline: Any, options: Json, text: str) -> list[Any]:
    """Returns a text's row of `probabilities` or `entities`, as the command should print it."""
    if "aggregation" in options:
        return [
            {
                "label": entity["entity_group"],
                "start": len(text[: entity["start"]].encode("utf-16-le")) // 2,
                "end": len(text[: entity["end"]].encode("utf-16-le")) // 2,
                "score": round(float(entity["score"]), 7),
            }
            for entity in pipeline(text, aggregation_strategy=options["aggregation"])
        ]
    if "labels" in options:
        labels = options["labels"].split(",")
        template = options.get("template", "This example is {}.")
        result = pipeline(text, labels, hypothesis_template=template, multi_label="multi-label" in options)
        scores = dict(zip(result["labels"], result["scores"], strict=True))
    else:
        labels = [label for _, label in sorted(pipeline.model.config.id2label.items())]
        given = {"text": text, "text_pair": options["pair"]} if "pair" in options else text
        scores = {result["label"]: result["score"] for result in pipeline([given], top_k=None)[0]}
    return [round(scores[label], 7) for label in labels]


def agrees(command: list[str], name: str, call: Json, texts: list[str]) -> bool:
    flags = [f"--{key}" if value is True else f"--{key}={value}" for key, value in call["options"].items()]
    run = subprocess.run([*command, *flags, "--json", "--", *texts], capture_output=True, check=False)
    if run.returncode:
        print(f"{name:17} FAILED  {run.stderr.decode().strip()}")
        return False
    printed = json.loads(run.stdout)
    rows, expected = printed.get("probabilities"), call["expected"]
    if rows is None:
        spans = [
            [[(entity["label"], entity["start"], entity["end"]) for entity in row] for row in side]
            for side in (printed["entities"], expected)
        ]
        if spans[0] != spans[1]:
            print(f"{name:17} FAILED  {flags} gives {spans[0]} for {spans[1]}")
            return False
        rows, expected = (
            [entity["score"] for row in side for entity in row] for side in (printed["entities"], expected)
        )
    difference = np.abs(np.array(rows) - expected).max()
    close = bool(difference <= TOLERANCE)
    print(f"{name:17} {'ok' if close else 'FAILED':7} {difference:.1e} in {np.size(rows)} scores", *flags, flush=True)
    return close


def main() -> None:
    cases = SMALL | REAL
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(cases) + ". Default: all")
    parser.add_argument("--record", action="store_true", help="rewrite the records, and do not run Isomer")
    parser.add_argument("--isomer", default=shlex.quote(str(ROOT / "isomer")), help="the command that runs Isomer")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(cases):
        parser.error(f"there is no case {', '.join(sorted(unknown))}")
    transformers.logging.disable_progress_bar()
    print(f"transformers {transformers.__version__}")
    load: Any = transformers.pipeline
    records = []
    passed = True
    for name in SMALL if arguments.record else arguments.cases or cases:
        case = cases[name]
        with tempfile.TemporaryDirectory() as folder:
            model, texts = (folder, SMALL_TEXTS) if name in SMALL else (case.model, REAL_TEXTS)
            files = describe(case) if name in SMALL else {}
            if files:
                write(files, Path(folder))
            # DeBERTa's class reorders the normalizers of tokenizer.json, which Isomer takes as they are written.
            plain = transformers.PreTrainedTokenizerFast.from_pretrained(model) if "deberta" in model else None
            pipeline = load(case.task, model, tokenizer=plain, device="cpu", dtype="float32")
            calls = [
                {"options": each, "expected": [peer(pipeline, each, text) for text in texts]} for each in case.calls
            ]
            records.append({"name": name, **files, "texts": texts, "calls": calls})
            command = [*shlex.split(arguments.isomer), "classify", model]
            for call in [] if arguments.record else calls:
                passed &= agrees(command, name, call, texts)
    if arguments.record:
        RECORDS.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
