"""Models of sound, and recurrent layers."""

import shutil
from functools import partial
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from onnx_files import Arrays, Case


def silero(file: Path) -> list[Arrays]:
    """A chunk of 32 ms with the end of the one before, at either rate. The package's own module needs torchaudio."""
    shutil.copyfile(str(distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx")), file)

    def chunk(batch: int, samples: int, rate: int) -> Arrays:
        random = np.random.default_rng(rate)
        pitch = 2 * np.pi * 140 * np.arange(samples) / rate
        voice = sum(np.sin(k * pitch) / k for k in range(1, 20)) + 0.1 * random.standard_normal((batch, samples))
        state = 0.3 * random.standard_normal((2, batch, 128), np.float32)
        return {"input": np.array(0.2 * voice, np.float32), "state": state, "sr": np.array(rate, np.int64)}

    return [chunk(1, 576, 16000), chunk(3, 288, 8000)]


def piper(file: Path) -> list[Arrays]:
    from huggingface_hub import hf_hub_download

    source = hf_hub_download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
    shutil.copyfile(source, file)

    def sentence(phonemes: int) -> Arrays:
        """A 0 follows each phoneme, 1 begins the text and 2 ends it."""
        spoken = np.random.default_rng(phonemes).integers(14, 39, phonemes)
        ids = np.array([[1, 0, *(i for phoneme in spoken for i in (phoneme, 0)), 2]], np.int64)
        silent_noise = np.array([0, 1, 0], np.float32)
        return {"input": ids, "input_lengths": np.array([ids.size], np.int64), "scales": silent_noise}

    return [sentence(40), sentence(6)]


def kokoro(file: Path) -> list[Arrays]:
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"), file)

    def sentence(ids: list[int]) -> Arrays:
        style = 0.1 * np.random.default_rng(0).standard_normal((1, 256), np.float32)
        return {"input_ids": np.array([[0, *ids, 0]], np.int64), "style": style, "speed": np.ones(1, np.float32)}

    hello, world = [50, 83, 54, 156, 57, 135], [16, 65, 156, 87, 158, 54, 46, 4]
    return [sentence(hello + world), sentence(hello)]


def lstm(dynamo: bool, file: Path) -> list[Arrays]:
    """Two layers in both directions. The dynamo exporter fixes the length."""
    import torch

    torch.manual_seed(0)
    model = torch.nn.LSTM(128, 256, num_layers=2, bidirectional=True, batch_first=True).eval()
    shapes = [(1, 100, 128)] if dynamo else [(1, 100, 128), (3, 17, 128)]
    batches: list[Arrays] = [{"x": np.random.default_rng(shape).standard_normal(shape, np.float32)} for shape in shapes]
    axes = {} if dynamo else {"dynamic_axes": {"x": {0: "batch", 1: "steps"}}}
    example = (torch.from_numpy(batches[0]["x"]),)
    torch.onnx.export(model, example, file, input_names=["x"], dynamo=dynamo, verbose=False, **axes)
    return batches


CASES = {
    "silero-vad": Case(silero, tolerance=1e-4, repeat=2000),
    "piper": Case(piper, repeat=5),
    "kokoro": Case(kokoro, repeat=2),
    "lstm": Case(partial(lstm, False), tolerance=1e-5, repeat=100),
    "lstm-dynamo": Case(partial(lstm, True), tolerance=1e-5, repeat=100),
}
