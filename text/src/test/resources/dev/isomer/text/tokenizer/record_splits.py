"""Record in splits.json what llama.cpp makes of one text under each `tokenizer.ggml.pre` that the file names.

pip install gguf llama-cpp-python
python record_splits.py [NEW_NAME...]
"""

import json
import sys
import tempfile
import zlib
from pathlib import Path

import gguf
from llama_cpp import Llama

TEXT = (
    "The HTTPServer's don't I'LL we'Ve naïve e\u0301te\u0301 ÉTAT étÉ ǅx Привет мир ևա a b c"
    " 你好世界。日本語のテキスト、한국어 ㄅㄆ"
    " नमस्ते। สวัสดี می\u200cخ 😀👍 1234567 x12345y 3.14 ²³٣٤ a_b::c `x`+$y~ (a|b), …“q”！ </div>/\n\n/x!\r\n\r\n"
    "  two   three \n \tand\u3000。\xa0b IMGIMGABZ <sentinel:12>x#y" + " " * 11 + "end.  "
)


def write(path: Path, pre: str) -> None:
    """The bytes, every run of two to four bytes in TEXT, and QQ, which no merge gives."""
    hidden = [b for b in range(256) if b <= 32 or 127 <= b <= 160 or b == 173]
    letters = [chr(256 + hidden.index(b) if b in hidden else b) for b in range(256)]
    spelled = "".join(letters[b] for b in TEXT.encode())
    runs = list(dict.fromkeys(spelled[i : i + n] for n in (2, 3, 4) for i in range(len(spelled) - n + 1)))
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre)
    writer.add_token_list([*letters, *runs, "QQ"])
    writer.add_token_merges([f"{run[:i]} {run[i:]}" for run in runs for i in range(1, len(run))])
    writer.add_bos_token_id(0)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()


def checksum(pre: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "vocabulary.gguf")
        write(path, pre)
        ids = Llama(str(path), vocab_only=True, verbose=False).tokenize(f"QQ\n{TEXT}".encode(), special=True)
    return zlib.crc32(str(ids).encode())


def main(more: list[str]) -> None:
    file = Path(__file__).with_name("splits.json")
    names = sorted({*json.loads(file.read_bytes())["checksums"], *more})
    file.write_text(json.dumps({"text": TEXT, "checksums": {name: checksum(name) for name in names}}, indent=0) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
