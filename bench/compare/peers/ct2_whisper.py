"""Whisper in faster-whisper, which runs on CTranslate2."""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ctranslate2
import faster_whisper

from compare.peers.speech import CACHE, TEST_DATA, clips, joined, write_wav

Json = dict[str, Any]


def about() -> Json:
    return {"about": f"faster-whisper {faster_whisper.__version__}, CTranslate2 {ctranslate2.__version__}"}


def prepare(model: str) -> Json:
    """Writes the recording, and on first use the model in CTranslate2's format."""
    folder = CACHE / f"{Path(model).name}-ct2"
    audio = write_wav(joined(clips(TEST_DATA)), CACHE / "joined.wav")
    if not (folder / "model.bin").is_file():
        converter = ctranslate2.converters.TransformersConverter(model, copy_files=["tokenizer.json"])
        converter.convert(str(folder), quantization="float32", force=True)
    return {"model": str(folder), "audio": str(audio)}


def transcribe(model: str, audio: str) -> Json:
    """Times the way from a file to its tokens, twice: greedy, in English, with timestamps and no earlier text."""
    threads = int(os.environ["OMP_NUM_THREADS"])
    loaded = faster_whisper.WhisperModel(model, device="cpu", compute_type="float32", cpu_threads=threads)
    result: Json = {}
    for key in ("first", "seconds"):
        start = time.perf_counter()
        segments, _ = loaded.transcribe(
            audio, language="en", beam_size=1, best_of=1, temperature=0, condition_on_previous_text=False
        )
        result["tokens"] = [token for segment in segments for token in segment.tokens]
        result[key] = time.perf_counter() - start
    return result


if __name__ == "__main__":
    tasks: dict[str, Callable[..., Json]] = {"about": about, "prepare": prepare, "transcribe": transcribe}
    print(json.dumps(tasks[sys.argv[1]](*sys.argv[2:])))
