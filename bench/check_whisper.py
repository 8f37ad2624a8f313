"""Check `isomer transcribe` against transformers' Whisper, token by token, on real speech.

    apt-get install pocketsphinx-testdata
    python bench/check_whisper.py [--record] [MODEL ...]

Each model gets short clips, and all of them joined to over two minutes. The peer's results are kept under
~/.cache/isomer-bench/whisper. --record rewrites those for the seeded models, which TranscriberTest holds Isomer to.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
import torch
import transformers
from check_embeddings import ROOT, write
from compare.peers.speech import CACHE, RATE, TEST_DATA, Samples, clips, joined, write_wav

Json = dict[str, Any]

RECORDS = ROOT / "models/src/test/resources/dev/isomer/models/transcripts.jsonl"
MODELS = ["openai/whisper-tiny", "openai/whisper-base", "openai/whisper-tiny.en"]
PROMPT = "Dashwood"
SPECIAL = "endoftext startoftranscript en de jw translate transcribe startoflm startofprev nospeech notimestamps"
# The seconds of audio, and the options, for the seeded models.
SEEDED: dict[str, list[Json]] = {
    "multilingual": [
        {"seconds": 30},
        {"seconds": 70, "language": "de", "task": "translate", "prompt": PROMPT, "condition_on_prev_tokens": True},
    ],
    "english": [{"seconds": 40, "prompt": PROMPT}],
}


@cache
def network(model: str) -> Any:
    return transformers.WhisperForConditionalGeneration.from_pretrained(model, dtype=torch.float32)


def peer(model: str, samples: Samples, **options: Any) -> list[Json]:
    """Returns the segments that transformers finds greedily."""
    extractor = transformers.WhisperFeatureExtractor(feature_size=network(model).config.num_mel_bins)
    whole = {"truncation": False, "padding": "longest"} if len(samples) > extractor.n_samples else {}
    features = extractor(samples, sampling_rate=RATE, return_tensors="pt", **whole).input_features
    result = network(model).generate(features, return_segments=True, return_timestamps=True, **options)
    first_timestamp = network(model).generation_config.no_timestamps_token_id + 1
    seconds = len(samples) / RATE
    segments = []
    for each in result["segments"][0]:
        # Isomer's segments lie within the recording, and lack the start of one that the next window decodes again.
        start, end = (round(min(float(each[key]), seconds), 2) for key in ("start", "end"))
        tokens = each["tokens"].tolist()
        if start < end:
            segments.append(
                {"start": start, "end": end, "tokens": tokens[:-1] if tokens[-2] >= first_timestamp else tokens}
            )
    return segments


def seeded_model(multilingual: bool) -> Json:
    """Returns the files and the shapes of a small Whisper whose text is printable ASCII."""
    words = ["Ġ", *map(chr, range(33, 127))]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({word: i for i, word in enumerate(words)}, []))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.add_special_tokens([f"<|{name}|>" for name in SPECIAL.split()])
    ids = {name: len(words) + i for i, name in enumerate(SPECIAL.split())}
    end = ids["endoftext"]
    special = {"decoder_start_token_id": end + 1, "bos_token_id": end, "eos_token_id": end, "pad_token_id": end}
    config: Json = {"vocab_size": ids["notimestamps"] + 1502, "num_mel_bins": 80 if multilingual else 128}
    config |= {"d_model": 16, "encoder_ffn_dim": 24, "decoder_ffn_dim": 20, "max_target_positions": 72}
    config |= {"encoder_layers": 1, "decoder_layers": 2, "encoder_attention_heads": 1, "decoder_attention_heads": 2}
    config |= special | {"tie_word_embeddings": multilingual}
    generation: Json = special | {"is_multilingual": multilingual, "max_length": 72, "max_initial_timestamp_index": 50}
    generation |= {"no_timestamps_token_id": ids["notimestamps"], "prev_sot_token_id": ids["startofprev"]}
    generation |= {"suppress_tokens": [1, 2, *range(end + 1, ids["notimestamps"])], "begin_suppress_tokens": [0, end]}
    if multilingual:
        generation["lang_to_id"] = {f"<|{code}|>": ids[code] for code in ("en", "de", "jw")}
        generation["task_to_id"] = {task: ids[task] for task in ("translate", "transcribe")}
        generation["forced_decoder_ids"] = [[1, None], [2, ids["transcribe"]]]
    made = transformers.WhisperForConditionalGeneration(transformers.WhisperConfig(**config))
    files = {
        "config.json": {"model_type": "whisper", "architectures": [type(made).__name__]} | config,
        "generation_config.json": generation,
        "tokenizer.json": json.loads(tokenizer.to_str()),
    }
    shapes = {name: list(tensor.shape) for name, tensor in made.named_parameters()}
    return {"files": files, "weights": {"model.safetensors": shapes}}


def syllables(seconds: int) -> Samples:
    """Returns what SeededWhisper.speech does: a sawtooth that changes its pitch, and pauses, every half second."""
    i = np.arange(seconds * RATE)
    period = 60 + i // 8000 * 37 % 90
    return np.array(np.where(i % 8000 < 5000, i % period * 256 - period * 128, 0) / 32768, np.float32)


def record(name: str) -> Json:
    model = seeded_model(name == "multilingual")
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        write(model, Path(folder))
        for run in SEEDED[name]:
            options = {key: value for key, value in run.items() if key not in ("seconds", "prompt")}
            if "prompt" in run:
                tokenizer = tokenizers.Tokenizer.from_file(f"{folder}/tokenizer.json")
                options["prompt_ids"] = torch.tensor(tokenizer.encode(f"<|startofprev|> {run['prompt']}").ids)
            runs.append(run | {"segments": peer(folder, syllables(run["seconds"]), **options)})
    return {"name": name, **model, "runs": runs}


def agrees(command: list[str], model: str, name: str, samples: Samples) -> bool:
    kept = CACHE / f"{Path(model).name}-{name}-{transformers.__version__}.json"
    if not kept.is_file():
        kept.write_text(json.dumps(peer(model, samples)))
    expected = json.loads(kept.read_text())
    file = write_wav(samples, CACHE / f"{name}.wav")
    found = json.loads(subprocess.check_output([*command, "transcribe", "--json", model, str(file)]))["segments"]
    same = len(found) == len(expected) and all(
        ours["tokens"] == theirs["tokens"]
        and np.allclose([ours["start"], ours["end"]], [theirs["start"], theirs["end"]], atol=0.011)
        for ours, theirs in zip(found, expected, strict=True)
    )
    count = sum(len(each["tokens"]) for each in expected)
    print(f"{model:24} {name:10} {len(samples) / RATE:6.1f} s {count:4} tokens  {'ok' if same else 'FAILED'}")
    return same


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", metavar="MODEL", default=MODELS, help="default: " + ", ".join(MODELS))
    parser.add_argument("--record", action="store_true", help="rewrite the records, and do not run Isomer")
    parser.add_argument("--data", type=Path, default=TEST_DATA, help="the folder of pocketsphinx-testdata")
    parser.add_argument("--isomer", default=shlex.quote(str(ROOT / "isomer")), help="the command that runs Isomer")
    arguments = parser.parse_args()
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    if arguments.record:
        RECORDS.write_text("".join(json.dumps(record(name), separators=(",", ":")) + "\n" for name in SEEDED))
        return
    print(f"transformers {transformers.__version__}")
    CACHE.mkdir(parents=True, exist_ok=True)
    short = clips(arguments.data)
    recordings = {name: short[name] for name in ("0870", "005", "goforward")} | {"joined": joined(short)}
    command = shlex.split(arguments.isomer)
    results = [agrees(command, model, *recording) for model in arguments.models for recording in recordings.items()]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
