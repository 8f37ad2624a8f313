"""Compare `isomer tokenize`, from tokenizer.json and from GGUF, with the tokenizers library on real vocabularies.

pip install gguf protobuf sentencepiece tiktoken transformers
pip download --no-deps -d DIR dashscope llama-models mistral-common
python compare.py DIR ./isomer [NAME...]
"""

import json
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import gguf
import sentencepiece
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers
from transformers import LlamaTokenizer
from transformers.convert_slow_tokenizer import TikTokenConverter, generate_merges
from transformers.models.qwen2.tokenization_qwen2 import PRETOKENIZE_REGEX

WORDS = [
    "The",
    "quick",
    "HTTPServer",
    "don't",
    "I'LL",
    "we've",
    "naïve",
    "e\u0301",
    "Straße",
    "Привет",
    "мир",
    "你好世界",
    "日本語のテキスト",
    "한국어",
    "مرحبا",
    "שלום",
    "नमस्ते",
    "สวัสดี",
    "Ελληνικά",
    "Tiếng",
    "😀",
    "👨‍👩‍👧‍👦",
    "🇩🇪",
    "❤️",
    "𝒳𝓎",
    "𠜎",
    "1234567",
    "3.14",
    "²³",
    "٣٤",
    "for (int i = 0; i < n; i++) {",
    "x->y",
    "</div>",
    "#!/bin/sh",
    "a_b::c",
    "...",
    "====",
    "\\n",
    "https://example.com/a?b=1",
    "▁",
    "\x00",
    "\x7f",
    "\ufeff",
    "\ufffd",
    "<0x41>",
    "<s>",
    "</s>",
    "<|im_end|>",
    "<|eot_id|>",
    "<|endoftext|>",
]
GAPS = [
    "",
    " ",
    " ",
    " ",
    " ",
    "  ",
    "   ",
    " " * 8,
    " " * 19,
    "\n",
    "\n\n",
    "\r\n",
    "\t",
    " \n ",
    "\xa0",
    "\u3000",
    "\x0b",
]


def texts() -> list[str]:
    """Mixtures of hard cases, random code points, and the repository's own code and prose."""
    rng = random.Random(1)
    out = ["", *WORDS, *GAPS]
    out += ["".join(rng.choice(GAPS) + rng.choice(WORDS) for _ in range(rng.randint(1, 9))) for _ in range(1500)]
    out += ["".join(chr(rng.choice([32, rng.randrange(0xD800)])) for _ in range(12)) for _ in range(300)]
    here = Path(__file__).resolve()
    files = [here, *sorted(here.parents[8].glob("docs/*.md")), *sorted(here.parents[5].glob("**/tokenizer/*.java"))]
    return out + [part for file in files for part in file.read_text(encoding="utf-8").split("\n\n")]


def unpack(folder: Path, wheel: str, member: str) -> Path:
    return Path(zipfile.ZipFile(next(folder.glob(wheel + "*.whl"))).extract(member, folder))


def write_gguf(path: Path, **keys) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    for name, value in keys.items():
        getattr(writer, "add_" + name)(value)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()


def write_byte_level(stem: Path, tokenizer: Tokenizer, pre: str) -> None:
    tokenizer.save(f"{stem}.json")
    added = tokenizer.get_added_tokens_decoder()
    ids = range(tokenizer.get_vocab_size())
    write_gguf(
        Path(f"{stem}.gguf"),
        tokenizer_model="gpt2",
        tokenizer_pre=pre,
        token_list=[tokenizer.id_to_token(i) for i in ids],
        token_types=[3 if i in added else 1 for i in ids],
        add_bos_token=False,
        token_merges=[" ".join(pair) for pair in json.loads(tokenizer.to_str())["model"]["merges"]],
    )


def write_pieces(stem: Path, form: str) -> None:
    """Mistral's vocabulary: with Metaspace, with the legacy normalizer, or with Gemma's steps."""
    model = unpack(stem.parent, "mistral_common", "mistral_common/data/tokenizer.model.v1")
    model = model.replace(model.with_name("tokenizer.model"))
    tokenizer = LlamaTokenizer.from_pretrained(model.parent).backend_tokenizer
    spaces = normalizers.Replace(" ", "▁")
    if form == "legacy":
        tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), spaces])
        tokenizer.pre_tokenizer = None
    elif form == "gemma":
        tokenizer.normalizer = spaces
        tokenizer.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
        tokenizer.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()])
    if form != "metaspace":  # GGUF has no such form.
        pieces = sentencepiece.SentencePieceProcessor(model_file=str(model))
        ids = range(pieces.vocab_size())
        write_gguf(
            Path(f"{stem}.gguf"),
            tokenizer_model="llama",
            token_list=[pieces.id_to_piece(i) for i in ids],
            token_scores=[pieces.get_score(i) for i in ids],
            token_types=[
                2 if pieces.is_unknown(i) else 3 if pieces.is_control(i) else 6 if pieces.is_byte(i) else 1 for i in ids
            ],
            add_space_prefix=form == "legacy",
        )
        # LlamaTokenizer ranks merges by id. The model ranks them by score, which puts runs of spaces last.
        vocabulary = {pieces.id_to_piece(i): i for i in ids}
        merges = generate_merges(vocabulary, [(pieces.id_to_piece(i), pieces.get_score(i)) for i in ids])
        tokenizer.model = models.BPE(vocabulary, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True)
    tokenizer.save(f"{stem}.json")


def write(stem: Path) -> None:
    if stem.name == "llama3":
        file = unpack(stem.parent, "llama_models", "llama_models/llama3/tokenizer.model")
        tokenizer = TikTokenConverter(str(file), extra_special_tokens=["<|eot_id|>"]).converted()
        write_byte_level(stem, tokenizer, "llama-bpe")
    elif stem.name == "qwen":
        file = unpack(stem.parent, "dashscope", "dashscope/resources/qwen.tiktoken")
        special = ["<|endoftext|>", "<|im_end|>"]
        tokenizer = TikTokenConverter(str(file), PRETOKENIZE_REGEX, extra_special_tokens=special).converted()
        tokenizer.normalizer = normalizers.NFC()
        tokenizer.model.ignore_merges = False
        write_byte_level(stem, tokenizer, "qwen2")
    elif stem.name == "tekken":
        tekken = json.loads(
            unpack(stem.parent, "mistral_common", "mistral_common/data/tekken_240911.json").read_bytes()
        )
        file = stem.with_suffix(".tiktoken")
        file.write_text("".join(f"{token['token_bytes']} {token['rank']}\n" for token in tekken["vocab"][:130072]))
        tokenizer = TikTokenConverter(str(file), tekken["config"]["pattern"], extra_special_tokens=["<s>"]).converted()
        write_byte_level(stem, tokenizer, "tekken")
    elif stem.name in ("gpt-2", "smollm"):
        repository = "openai-community/gpt2" if stem.name == "gpt-2" else "HuggingFaceTB/SmolLM2-135M-Instruct"
        write_byte_level(stem, Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json")), stem.name)
    else:
        write_pieces(stem, stem.name)


def main(folder: Path, isomer: str, names: list[str]) -> int:
    sample = texts()
    listed = folder / "texts.json"
    listed.write_text(json.dumps(sample))
    failures = 0
    for name in names or ["gpt-2", "smollm", "llama3", "qwen", "tekken", "metaspace", "legacy", "gemma"]:
        if not (folder / f"{name}.json").exists():
            write(folder / name)
        library = Tokenizer.from_file(str(folder / f"{name}.json"))
        expected = [encoding.ids for encoding in library.encode_batch(sample, add_special_tokens=False)]
        for file in filter(Path.exists, [folder / f"{name}.json", folder / f"{name}.gguf"]):
            ids = json.loads(subprocess.check_output([isomer, "tokenize", file, "--file", listed, "--json"]))["ids"]
            wrong = [text for text, ours, theirs in zip(sample, ids, expected, strict=True) if ours != theirs]
            print(f"{file.name}: {len(wrong)} of {len(sample)} texts differ", sorted(wrong, key=len)[:3], flush=True)
            failures += len(wrong)
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
