"""Models of sound, and recurrent layers."""

import shutil
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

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


def kokoro(phases: bool, file: Path) -> list[Arrays]:
    """Its decoder reads the phases of a spectrum, which in empty bins are those of rounding errors.

    So a change of 1e-7 in the style changes ONNX Runtime's own samples by several percent. Without those phases the
    samples can be compared, and with them only the spectrograms.
    """
    import onnx
    from huggingface_hub import hf_hub_download

    model = onnx.load(hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"))
    if not phases:
        polar = next(node for node in model.graph.node if node.name == "/decoder/decoder/generator/Concat_3")
        polar.input[1] = polar.input[0]
    onnx.save(model, file)

    def sentence(ids: list[int]) -> Arrays:
        """Most random styles make the decoder overflow, and this one does not."""
        style = 0.2 * np.random.default_rng(2).standard_normal((1, 256), np.float32)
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


def recurrent_options(file: Path) -> list[Arrays]:
    """Each recurrent op in both directions, with what ONNX's node tests leave out."""
    import onnx
    from onnx import helper

    random = np.random.default_rng(0)
    hidden = 19
    nodes: list[Any] = []
    constants: list[Any] = []

    def constant(values: NDArray[Any]) -> str:
        constants.append(onnx.numpy_helper.from_array(values, f"constant{len(constants)}"))
        return str(constants[-1].name)

    def floats(*shape: int) -> str:
        return constant(0.5 * random.standard_normal((2, *shape), np.float32))

    def add(op: str, inputs: list[str], states: int, **attributes: Any) -> None:
        outputs = [f"y{len(nodes)}_{i}" for i in range(1 + states)]
        attributes |= {"direction": "bidirectional", "hidden_size": hidden}
        nodes.append(helper.make_node(op, ["x", *inputs], outputs, **attributes))

    def layer(op: str, gates: int, **attributes: Any) -> None:
        rows = gates * hidden
        inputs = [floats(rows, 7), floats(rows, hidden), floats(2 * rows), "lengths", floats(3, hidden)]
        memory = [floats(3, hidden), floats(3 * hidden)] if op == "LSTM" else []
        add(op, inputs + memory, 2 if memory else 1, **attributes)

    layer("RNN", 1, clip=0.8)
    layer("GRU", 3, clip=0.8)
    layer("LSTM", 4, clip=0.8)
    parameters = {"activation_alpha": [0.3, 0.9, 0.25, 0.7], "activation_beta": [0.4, 1.2]}
    names = ["HardSigmoid", "Softsign", "Sigmoid", "ScaledTanh"]
    layer("GRU", 3, linear_before_reset=1, activations=names, **parameters)
    names = ["Sigmoid", "Elu", "LeakyRelu", "HardSigmoid", "Affine", "Softplus"]
    layer("LSTM", 4, input_forget=1, activations=names, **parameters)
    codes = [constant(random.integers(-60, 60, (2, terms, 4 * hidden), np.int8)) for terms in (7, hidden)]
    scales = [constant(random.random((2, 4 * hidden), np.float32) / 100), constant(np.zeros((2, 4 * hidden), np.int8))]
    add("DynamicQuantizeLSTM", [*codes, floats(8 * hidden), "", "", "", "", *scales * 2], 2, domain="com.microsoft")

    batch: Arrays = {"x": random.standard_normal((5, 3, 7), np.float32), "lengths": np.array([5, 0, 2], np.int32)}
    declare = helper.make_tensor_value_info
    inputs = [declare(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape) for name, x in batch.items()]
    outputs = [declare(name, onnx.TensorProto.FLOAT, None) for node in nodes for name in node.output]
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(nodes, "recurrent", inputs, outputs, constants)
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), file)
    return [batch]


def relative(ours: NDArray[Any], theirs: NDArray[Any]) -> float:
    return float(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))


def decibels(ours: NDArray[Any], theirs: NDArray[Any]) -> float:
    """The mean distance between two sounds' spectrograms, over a range of 60 dB."""
    frames = np.lib.stride_tricks.sliding_window_view(np.concatenate([ours, theirs]), 1024, axis=1)[:, ::256]
    spectra = np.abs(np.fft.rfft(frames * np.hanning(1024)))
    levels = 20 * np.log10(spectra + spectra[1].max() / 1000)
    return float(np.abs(levels[0] - levels[1]).mean())


CASES = {
    "silero-vad": Case(silero, tolerance=1e-4, repeat=2000),
    "piper": Case(piper, repeat=5),
    "kokoro": Case(partial(kokoro, True), tolerance=3, repeat=2, distance=decibels),
    "kokoro-no-phases": Case(partial(kokoro, False), tolerance=1e-2, distance=relative, timed=False),
    "recurrent-options": Case(recurrent_options, tolerance=1e-5, timed=False),
    "lstm": Case(partial(lstm, False), tolerance=1e-5, repeat=100),
    "lstm-dynamo": Case(partial(lstm, True), tolerance=1e-5, repeat=100),
}
