"""Check Isomer's encodings against Hugging Face's tokenizers: ids, offsets, words, type ids, pairs and truncation.

    pip install huggingface_hub tokenizers
    python bench/check_offsets.py [--texts N] [--record] [NAME ...]

A name is a real tokenizer from the hub, or one of those with other steps. The texts are seeded mixtures of hard cases.
--record instead trains tiny tokenizers of each kind, and writes them with the peer's answers for EncodingTest.
"""

import argparse
import json
import random
import shlex
import subprocess
import sys
import tempfile
from itertools import accumulate
from pathlib import Path
from typing import Any

from compare.processes import ROOT, java_main
from huggingface_hub import hf_hub_download
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

Json = dict[str, Any]
Rows = list[list[int]] | None

RECORDS = ROOT / "text/src/test/resources/dev/isomer/text/encodings.jsonl"
REAL = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "bert-cased": "google-bert/bert-base-cased",
    "gpt2": "openai-community/gpt2",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "granite": "ibm-granite/granite-4.0-350m",
    "roberta": "FacebookAI/roberta-base",
    "modernbert": "answerdotai/ModernBERT-base",
    "xlm-roberta": "FacebookAI/xlm-roberta-base",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "deberta": "cross-encoder/nli-deberta-v3-xsmall",
}
TRAINED = ["wordpiece", "bytes-trimmed", "bytes-prefixed", "pieces", "pieces-legacy", "pieces-unknown", "unigram"]
KINDS_OF_WORD = [
    "The quick don't playing 1234 3.14 ... x->y ``q'' naïve Straße İΣ Tiếng Привет",
    "你好世界。 日本語 한국어 مرحبا नमस्ते สวัสดี",
    "e\u0301 a\u0323\u0302 o\u0302\u0323 é\u0323 \u0301 \u0344 \u0958 \u212b \u1112\u1161\u11ab",
    "ｶﾞ ﬁ ™ ½ ㍿ ª\u0301 …",
    "😀 👨\u200d👩\u200d👧 🇩🇪 ❤\ufe0f 𝒳 𠜎 ▁ Ġ \x00 \x04 \x7f \ufffd \xad",
    "<s> </s> <mask> [MASK] [SEP] <unk> <0x41> <|endoftext|> <left> <right> Ｎorm",
]
WORDS = [word for kind in KINDS_OF_WORD for word in kind.split(" ")]
GAPS = [*[""] * 2, *" " * 4, "  ", " " * 5, "\r\n", "\n\n", " \n "]
GAPS += "\n\t\x0b\x1c\x85\xa0\u2003\u200b\u2028\u3000\ufeff"
# Latin letters with accents, marks, Hangul's letters, compatibility characters, emoji, and all else.
BLOCKS = [(0xA0, 0x250), (0x300, 0x370), (0x1100, 0x1200), (0x2000, 0x2200), (0x1F300, 0x1F700), (0, 0xD800)]


def text(rng: random.Random) -> str:
    if rng.random() < 0.2:
        return "".join(rng.choice(["a", " ", chr(rng.randrange(*rng.choice(BLOCKS)))]) for _ in range(12))
    return "".join(rng.choice(GAPS) + rng.choice(WORDS) for _ in range(rng.randrange(6))) + rng.choice(GAPS)


def case(rng: random.Random) -> Json:
    paired = rng.random() < 0.3
    strategies = ["LONGEST_FIRST", "ONLY_FIRST", *["ONLY_SECOND"] * paired]
    return {
        "first": text(rng),
        "second": text(rng) if paired else None,
        "special": rng.random() < 0.7,
        "limit": rng.randrange(5, 24) if rng.random() < (0.6 if paired else 0.2) else None,
        "strategy": rng.choice(strategies),
        "keep_end": rng.random() < 0.3,
    }


def trained(name: str, size: int) -> Tokenizer:
    """Returns a tokenizer with steps that the real ones lack. It never sees the later words, so some are unknown."""
    n, p = normalizers, pre_tokenizers
    special = ["<unk>", "<s>", "</s>"]
    pair = processors.TemplateProcessing(
        single="<s> $A", pair="<s> $B:1 </s>:1 $A", special_tokens=[("<s>", 1), ("</s>", 2)]
    )
    trainer = trainers.BpeTrainer(vocab_size=size, special_tokens=special, show_progress=False)
    if name == "wordpiece":
        tokenizer = Tokenizer(models.WordPiece(unk_token="<unk>"))
        trainer = trainers.WordPieceTrainer(vocab_size=size, special_tokens=special, show_progress=False)
        steps = n.BertNormalizer(), p.BertPreTokenizer(), processors.BertProcessing(("</s>", 2), ("<s>", 1))
    elif name == "unigram":
        tokenizer = Tokenizer(models.Unigram())
        trainer = trainers.UnigramTrainer(
            vocab_size=size, special_tokens=special, unk_token="<unk>", show_progress=False
        )
        albert = [n.Replace("``", '"'), n.Nmt(), n.NFKD(), n.StripAccents(), n.Lowercase(), n.Strip()]
        steps = n.Sequence([*albert, n.Replace(Regex(" {2,}"), " ")]), p.Metaspace(), pair
    elif name.startswith("bytes"):
        tokenizer = Tokenizer(models.BPE())
        tokenizer.decoder = decoders.ByteLevel()
        steps = {
            "bytes-trimmed": (
                n.NFC(),
                p.ByteLevel(add_prefix_space=False),
                processors.Sequence([processors.ByteLevel(add_prefix_space=False, trim_offsets=True), pair]),
            ),
            "bytes-prefixed": (
                n.NFKC(),
                p.ByteLevel(add_prefix_space=True),
                processors.RobertaProcessing(("</s>", 2), ("<s>", 1), trim_offsets=True, add_prefix_space=True),
            ),
        }[name]
    else:
        tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True))
        tokenizer.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()])
        legacy = n.Sequence([n.Prepend("▁"), n.Replace(" ", "▁")]), None, pair
        steps = legacy if name == "pieces-legacy" else (None, p.Metaspace(prepend_scheme="first", split=False), None)
    tokenizer.normalizer, tokenizer.pre_tokenizer, tokenizer.post_processor = steps
    tokenizer.train_from_iterator([f"{word} {word}  {word}" for word in WORDS[:24]], trainer)
    file = json.loads(tokenizer.to_str())
    vocabulary = file["model"]["vocab"]
    if name in ("pieces", "pieces-legacy"):
        vocabulary |= {f"<0x{byte:02X}>": len(vocabulary) + byte for byte in range(256)}
    tokenizer = Tokenizer.from_str(json.dumps(file))
    tokenizer.add_tokens(
        [
            AddedToken("<left>", lstrip=True, normalized=False),
            AddedToken("<right>", rstrip=True, normalized=False),
            AddedToken("Ｎorm", lstrip=True, normalized=True),
        ]
    )
    return tokenizer


def expected(tokenizer: Tokenizer, given: Json) -> Rows:
    """Returns a row for each token, with offsets in UTF-16 units, or None if the texts cannot be cut so."""
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if given["limit"]:
        direction = "left" if given["keep_end"] else "right"
        tokenizer.enable_truncation(given["limit"], strategy=given["strategy"].lower(), direction=direction)
    try:
        tokens = tokenizer.encode(given["first"], given["second"], add_special_tokens=given["special"])
    except Exception as error:
        if "Truncation error" not in str(error):
            raise
        return None
    units = [[0, *accumulate(1 + (ord(c) > 0xFFFF) for c in given[key] or "")] for key in ("first", "second")]
    rows = []
    columns = tokens.ids, tokens.offsets, tokens.word_ids, tokens.type_ids, tokens.special_tokens_mask
    for (token, span, word, type_id, mask), sequence in zip(
        zip(*columns, strict=True), tokens.sequence_ids, strict=True
    ):
        start, end = (units[sequence or 0][offset] for offset in span)
        rows.append([token, start, end, -1 if word is None else word, type_id, mask, -1 if mask else sequence])
    return rows


def record() -> None:
    rng = random.Random(2)
    with RECORDS.open("w", encoding="utf-8") as out:
        for name in TRAINED:
            if name == "pieces":  # It would add a second table of 256 bytes, and no new step.
                continue
            tokenizer = trained(name, 130)
            file = tokenizer.to_str()
            cases = [given | {"rows": expected(tokenizer, given)} for given in (case(rng) for _ in range(16))]
            print(json.dumps({"name": name, "tokenizer": file, "cases": cases}, separators=(",", ":")), file=out)


def check(names: list[str], count: int, java: list[str]) -> int:
    rng = random.Random(1)
    cases = [case(rng) for _ in range(count)]
    peers = {
        name: Tokenizer.from_file(hf_hub_download(REAL[name], "tokenizer.json")) if name in REAL else trained(name, 200)
        for name in names
    }
    with tempfile.TemporaryDirectory() as folder:
        listed = Path(folder) / "cases.json"
        listed.write_text(json.dumps({"cases": cases}))
        for name, tokenizer in peers.items():
            (Path(folder) / name).mkdir()
            tokenizer.save(f"{folder}/{name}/tokenizer.json")
        lines = iter(subprocess.check_output([*java, listed, *(f"{folder}/{name}" for name in names)]).splitlines())
    failures = 0
    for name, tokenizer in peers.items():
        answers = [(given, json.loads(next(lines)), expected(tokenizer, given)) for given in cases]
        wrong = sorted((answer for answer in answers if answer[1] != answer[2]), key=lambda answer: len(str(answer)))
        print(f"{name}: {len(wrong)} of {count} encodings differ", flush=True)
        for given, ours, theirs in wrong[:2]:
            print(f"  {given!a}\n    Isomer     {ours}\n    tokenizers {theirs}")
        failures += len(wrong)
    return min(failures, 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join([*REAL, *TRAINED])}")
    parser.add_argument("--texts", type=int, default=10_000, metavar="N", help="cases for each tokenizer")
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--java", type=shlex.split, help="what runs EncodingDump (default: a build of this checkout)")
    arguments = parser.parse_args()
    if arguments.record:
        record()
        return 0
    java = arguments.java or java_main("tokenizer.EncodingDump")
    return check(arguments.names or [*REAL, *TRAINED], arguments.texts, java)


if __name__ == "__main__":
    sys.exit(main())
