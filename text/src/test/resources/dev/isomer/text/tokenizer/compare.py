"""Compare `isomer tokenize`, on real vocabularies with the tokenizers library, and for GGUF with llama.cpp.

The ENCODERS are whole folders, compared with transformers, and the VARIANTS are their files with other steps.

pip install gguf llama-cpp-python protobuf sentencepiece tiktoken transformers
pip download --no-deps -d DIR dashscope llama-models mistral-common
python compare.py DIR ./isomer [NAME...]
"""

import contextlib
import json
import random
import shutil
import subprocess
import sys
import unicodedata
import zipfile
from pathlib import Path

import gguf
import sentencepiece
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from llama_cpp import Llama
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers
from transformers import AutoTokenizer, LlamaTokenizer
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
    "[MASK]",
    "[cls]",
    "<mask>",
    "<unk>",
    "##ing",
    "İΣ",
    "ｶﾞﬁ",
    "0" * 101,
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

ENCODERS = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "xenova": "Xenova/all-MiniLM-L6-v2",
    "paraphrase": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "mpnet": "sentence-transformers/all-mpnet-base-v2",
    "e5": "intfloat/e5-small-v2",
    "bert-cased": "google-bert/bert-base-cased",
    "bert-multilingual": "google-bert/bert-base-multilingual-cased",
    "roberta": "FacebookAI/roberta-base",
    "xlm-roberta": "FacebookAI/xlm-roberta-base",
    "t5": "google-t5/t5-small",
    "vocab-txt": "google-bert/bert-base-cased",
    "overridden": "google-bert/bert-base-multilingual-cased",
}
VARIANTS = ["albert", "nmt", "charsmap", "bert-steps"]


def sweep() -> list[str]:
    """Every code point: in a word, alone, before and after a mark, and after a letter that SentencePiece rewrites."""
    characters = [chr(c) for c in range(0x110000) if not 0xD800 <= c < 0xE000]
    # The planes that are empty or private get only the first place.
    uses = [
        f"a{c}b" if 0x34000 <= ord(c) < 0xE0000 or ord(c) > 0xE1000 else f"a{c}b {c} {c}\u0301 ª{c}" for c in characters
    ]
    marks = [c for c in characters if unicodedata.combining(c)]
    rng = random.Random(2)
    heaps = ["e" + "".join(rng.choices([*marks, "\u034f"], k=4)) for _ in range(2000)]
    runs = [c * n for c in "0.-=_*a!哈" for n in range(1, 60)]
    return [" ".join(uses[i : i + 32]) for i in range(0, len(uses), 32)] + heaps + runs


def fetch(folder: Path, name: str) -> Path:
    model = folder / name
    if not model.exists():
        model.mkdir()
        tokens = "vocab.txt" if name == "vocab-txt" else "tokenizer.json"
        for file in [tokens, "tokenizer_config.json", "special_tokens_map.json", "config.json"]:
            with contextlib.suppress(EntryNotFoundError):
                shutil.copyfile(hf_hub_download(ENCODERS[name], file), model / file)
        if name == "overridden":
            (model / "tokenizer_config.json").write_text('{"strip_accents": false, "tokenize_chinese_chars": false}')
    return model


def write_variant(stem: Path) -> None:
    """XLM-RoBERTa's vocabulary, with a token for each byte so that no difference hides in <unk>."""
    file = json.loads((fetch(stem.parent, "xlm-roberta") / "tokenizer.json").read_bytes())
    file["model"]["vocab"] += [[f"<0x{b:02X}>", 0.0] for b in range(256)]
    file["model"]["byte_fallback"] = True
    tokenizer = Tokenizer.from_str(json.dumps(file))
    n, p = normalizers, pre_tokenizers
    steps, words = {
        "albert": ([n.Replace("``", '"'), n.NFKD(), n.StripAccents(), n.Lowercase()], [p.Whitespace()]),
        "nmt": ([n.Nmt(), n.NFKC(), n.Replace(Regex(" {2,}"), " "), n.Strip()], [p.Punctuation()]),
        "charsmap": ([tokenizer.normalizer], []),
        "bert-steps": ([n.BertNormalizer()], [p.BertPreTokenizer()]),
    }[stem.name]
    tokenizer.normalizer = n.Sequence(steps)
    tokenizer.pre_tokenizer = p.Sequence([*words, p.Metaspace()])
    tokenizer.save(f"{stem}.json")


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


def write_gguf(path: Path, **keys: object) -> None:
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
    elif stem.name in VARIANTS:
        write_variant(stem)
    else:
        write_pieces(stem, stem.name)


def main(folder: Path, isomer: str, names: list[str]) -> int:
    corpus = texts()
    swept = corpus + sweep()
    listed = folder / "texts.json"
    failures = 0
    bpe = ["gpt-2", "smollm", "llama3", "qwen", "tekken", "metaspace", "legacy", "gemma"]
    for name in names or [*bpe, *ENCODERS, *VARIANTS]:
        sample = corpus if name in bpe else swept
        listed.write_text(json.dumps(sample))
        if name in ENCODERS:
            files = [fetch(folder, name)]
            expected = AutoTokenizer.from_pretrained(files[0])(sample, add_special_tokens=False)["input_ids"]
        else:
            files = [folder / f"{name}.json", folder / f"{name}.gguf"]
            if not files[0].exists():
                write(folder / name)
            library = Tokenizer.from_file(str(files[0]))
            expected = [encoding.ids for encoding in library.encode_batch(sample, add_special_tokens=False)]
        for file in filter(Path.exists, files):
            if file.suffix == ".gguf":
                peer = Llama(str(file), vocab_only=True, verbose=False)
                expected = [peer.tokenize(text.encode(), add_bos=False, special=True) for text in sample]
            ids = json.loads(subprocess.check_output([isomer, "tokenize", file, "--file", listed, "--json"]))["ids"]
            wrong = [text for text, ours, theirs in zip(sample, ids, expected, strict=True) if ours != theirs]
            shortest = [ascii(text[:40]) for text in sorted(wrong, key=len)[:3]]
            print(f"{file.name}: {len(wrong)} of {len(sample)} texts differ", *shortest, flush=True)
            failures += len(wrong)
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
