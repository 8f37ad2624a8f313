"""Check `isomer infer` against ONNX Runtime, on models as PyTorch exports them.

    pip install onnx onnxruntime onnxscript torch torchvision transformers ultralytics
    python bench/check_onnx.py [--export-only] [CASE ...]

A case is exported once, to CASE/model.onnx in the cache.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
import torchvision
import transformers
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx_files import CACHE, Arrays, Case, infer_words, prepared, token_batch, verdict

ROOT = Path(__file__).resolve().parent.parent
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TOLERANCE = 1e-3
# An activation that lies on the border between two 8-bit codes may take either, and later layers spread that step.
QUANTIZED_TOLERANCE = 0.1
SMALL_TEXT = {"vocab_size": 1000, "num_hidden_layers": 2, "hidden_size": 64, "num_attention_heads": 4}


@dataclass(frozen=True)
class Exporter:
    """With no opset it is the dynamo exporter, at its own opset, which puts the weights in a second file."""

    opset: int | None = None
    fold: bool = True

    def write(self, model: Any, inputs: Arrays, outputs: list[str], dynamic: dict[int, str], file: Path) -> None:
        options: dict[str, Any] = {"input_names": list(inputs), "output_names": outputs}
        if self.opset is None:
            axes = {axis: torch.export.Dim(name) for axis, name in dynamic.items()}
            options |= {"dynamo": True, "external_data": True, "verbose": False}
            options["dynamic_shapes"] = {name: axes for name in inputs}
        else:
            options |= {"dynamo": False, "opset_version": self.opset, "do_constant_folding": self.fold}
            options["dynamic_axes"] = {name: dynamic for name in inputs}
        with torch.no_grad():
            tensors = {name: torch.from_numpy(values) for name, values in inputs.items()}
            torch.onnx.export(model.eval(), (), file, kwargs=tensors, **options)


DYNAMO = Exporter()


def wrapped(model: Any, forward: Callable[..., Any]) -> Any:
    """Returns a module with only the arguments and results of forward, since exporters go by the signature."""
    module = type("Exported", (torch.nn.Module,), {"forward": forward})()
    module.model = model
    return module


def token_batches(pad: int, segments: bool) -> list[Arrays]:
    return [token_batch(lengths, pad, segments) for lengths in ([23, 9, 17], [16], [5, 70])]


def pictures(batch: int, height: int, width: int) -> NDArray[np.float32]:
    """Blocks of colour under noise, so that pictures differ even after an average over the whole of each."""
    random = np.random.default_rng([batch, height, width])
    blocks = random.standard_normal((batch, 3, height // 32, width // 32)).repeat(32, 2).repeat(32, 3)
    tint = random.standard_normal((batch, 3, 1, 1))
    return np.array(0.6 * blocks + 0.4 * tint + 0.5 * random.standard_normal(blocks.shape), dtype=np.float32)


def calibrated(model: Any, size: int) -> Any:
    """Gives each batch norm random gains and the statistics of real activations. Without them the signal dies out."""
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            torch.nn.init.uniform_(module.weight, 0.4, 1.0)
            torch.nn.init.normal_(module.bias, 0.3, 0.3)
    with torch.no_grad():
        model.train()(torch.from_numpy(pictures(16, size, size)))
    return model.eval()


def encoder(source: str | dict[str, Any], attention: str, exporter: Exporter, file: Path) -> list[Arrays]:
    """The source is a name on the hub, or the settings of a model with random weights."""
    if isinstance(source, str):
        model = transformers.AutoModel.from_pretrained(source, attn_implementation=attention)
    else:
        config = transformers.AutoConfig.for_model(**source, initializer_range=0.1)
        model = transformers.AutoModel.from_config(config, attn_implementation=attention)
        for name, parameter in model.named_parameters():
            if parameter.ndim == 1:
                torch.nn.init.normal_(parameter, 0.0 if name.endswith("bias") else 1.0, 0.2)

    def plain(self: Any, input_ids: Any, attention_mask: Any) -> Any:
        return self.model(input_ids=input_ids, attention_mask=attention_mask)[0]

    def segmented(self: Any, input_ids: Any, attention_mask: Any, token_type_ids: Any) -> Any:
        return self.model(input_ids=input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids)[0]

    segments = model.config.model_type == "bert"
    batches = token_batches(model.config.pad_token_id, segments)
    module = wrapped(model, segmented if segments else plain)
    exporter.write(module, batches[0], ["last_hidden_state"], {0: "batch", 1: "sequence"}, file)
    return batches


def decoder(name: str, file: Path) -> list[Arrays]:
    """One step of a language model. Its inputs past.0, past.1 and so on are each layer's keys and then its values."""
    model = transformers.AutoModelForCausalLM.from_pretrained(name, attn_implementation="eager").eval()
    count, heads = 2 * model.config.num_hidden_layers, model.config.num_attention_heads

    def step(self: Any, input_ids: Any, position_ids: Any, attention_mask: Any, *past: Any) -> Any:
        cache = transformers.DynamicCache()
        for layer in range(count // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        result = self.model(input_ids, position_ids=position_ids, attention_mask=attention_mask, past_key_values=cache)
        return result.logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))

    def batch(depth: int) -> Arrays:
        past = np.random.default_rng(depth).standard_normal(
            (count, 1, heads, depth, model.config.hidden_size // heads), np.float32
        )
        ids = {"input_ids": [[464]], "position_ids": [[depth]], "attention_mask": [[1] * (depth + 1)]}
        return {name: np.array(values, np.int64) for name, values in ids.items()} | {
            f"past.{i}": past[i] for i in range(count)
        }

    inputs = batch(5)
    dynamic = {"attention_mask": {1: "total"}} | {f"past.{i}": {2: "depth"} for i in range(count)}
    outputs = ["logits", *(f"present.{i}" for i in range(count))]
    with torch.no_grad():
        tensors = tuple(torch.from_numpy(values) for values in inputs.values())
        options = {"input_names": list(inputs), "output_names": outputs, "dynamic_axes": dynamic}
        torch.onnx.export(wrapped(model, step).eval(), tensors, file, dynamo=False, opset_version=17, **options)
    return [batch(40)]


def classifier(name: str, attention: str, exporter: Exporter, file: Path) -> list[Arrays]:
    model = transformers.AutoModelForImageClassification.from_pretrained(name, attn_implementation=attention)
    batches: list[Arrays] = [{"pixel_values": pictures(batch, 224, 224)} for batch in (2, 1)]
    module = wrapped(model, lambda self, pixel_values: self.model(pixel_values).logits)
    exporter.write(module, batches[0], ["logits"], {0: "batch"}, file)
    return batches


def mobilenet(name: str, exporter: Exporter, file: Path) -> list[Arrays]:
    model = calibrated(torchvision.models.get_model(name), 224)
    for module in model.modules():
        if isinstance(module, torch.nn.Linear):
            torch.nn.init.kaiming_normal_(module.weight)
            torch.nn.init.normal_(module.bias, 0.0, 0.2)
    batches: list[Arrays] = [{"images": pictures(batch, 224, 224)} for batch in (2, 1)]
    exporter.write(wrapped(model, lambda self, images: self.model(images)), batches[0], ["logits"], {0: "batch"}, file)
    return batches


def yolo(name: str, exporter: Exporter, any_size: bool, file: Path) -> list[Arrays]:
    # Read on import. Otherwise ultralytics looks for the internet, sends statistics and installs packages.
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")
    from ultralytics.nn.tasks import DetectionModel

    model = calibrated(DetectionModel(f"{name}.yaml", verbose=False), 256).fuse(verbose=False)
    head = model.model[-1]
    head.export, head.format, head.dynamic = True, "onnx", any_size
    # Scores begin near zero, where any would be within the tolerance.
    for branch in head.cv3:
        torch.nn.init.normal_(branch[-1].bias)
    shapes = [(2, 256, 256), (1, 192, 320) if any_size else (1, 256, 256)]
    batches: list[Arrays] = [{"images": pictures(*shape)} for shape in shapes]
    model(torch.from_numpy(batches[0]["images"]))
    dynamic = {0: "batch"} | ({2: "height", 3: "width"} if any_size else {})
    exporter.write(wrapped(model, lambda self, images: self.model(images)), batches[0], ["output0"], dynamic, file)
    return batches


def published(name: str, file: Path) -> list[Arrays]:
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{name}.onnx"), file)
    return token_batches(0, True)


def softmax_11(file: Path) -> list[Arrays]:
    """Before opset 13, Softmax normalizes over its axis and all later ones together, and the default axis is 1."""
    make = onnx.helper
    x, y, z = (make.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", 4, 5]) for name in "xyz")
    nodes = [make.make_node("Softmax", ["x"], ["y"]), make.make_node("Softmax", ["x"], ["z"], axis=0)]
    graph = make.make_graph(nodes, "softmax", [x], [y, z])
    onnx.save(make.make_model(graph, opset_imports=[make.make_opsetid("", 11)], ir_version=6), file)
    return [{"x": np.random.default_rng(batch).standard_normal((batch, 4, 5), np.float32)} for batch in (3, 1)]


def small(model_type: str) -> dict[str, Any]:
    width = "hidden_dim" if model_type == "distilbert" else "intermediate_size"
    return SMALL_TEXT | {"model_type": model_type, width: 96}


# Each writes the model's file, and returns batches of inputs for it.
CASES: dict[str, Callable[[Path], list[Arrays]]] = {
    "resnet-50": partial(classifier, "microsoft/resnet-50", "eager", Exporter(17)),
    "minilm": partial(encoder, MINILM, "eager", Exporter(17)),
    "minilm-sdpa-14": partial(encoder, MINILM, "sdpa", Exporter(14)),
    "minilm-dynamo": partial(encoder, MINILM, "sdpa", DYNAMO),
    "xenova": partial(published, "model"),
    "xenova-quantized": partial(published, "model_quantized"),
    "softmax-11": softmax_11,
    "gpt2-past": partial(decoder, "openai-community/gpt2"),
    "bert-11": partial(encoder, small("bert"), "eager", Exporter(11)),
    "distilbert": partial(encoder, "distilbert/distilbert-base-uncased", "sdpa", Exporter(17)),
    "distilbert-dynamo": partial(encoder, small("distilbert"), "eager", DYNAMO),
    "roberta": partial(encoder, "FacebookAI/roberta-base", "eager", Exporter(14)),
    "roberta-dynamo": partial(encoder, small("roberta"), "sdpa", DYNAMO),
    "mpnet": partial(encoder, "sentence-transformers/all-mpnet-base-v2", "eager", Exporter(14)),
    "mpnet-dynamo": partial(encoder, small("mpnet"), "eager", DYNAMO),
    "vit": partial(classifier, "google/vit-base-patch16-224", "sdpa", Exporter(17)),
    "vit-dynamo": partial(classifier, "google/vit-base-patch16-224", "eager", DYNAMO),
    "resnet-50-dynamo": partial(classifier, "microsoft/resnet-50", "eager", DYNAMO),
    "mobilenet-v2-unfolded": partial(mobilenet, "mobilenet_v2", Exporter(11, fold=False)),
    "mobilenet-v3": partial(mobilenet, "mobilenet_v3_large", Exporter(14)),
    "mobilenet-v3-dynamo": partial(mobilenet, "mobilenet_v3_small", DYNAMO),
    "yolov5n": partial(yolo, "yolov5n", Exporter(11), False),
    "yolov8n": partial(yolo, "yolov8n", Exporter(17), True),
    "yolo11n": partial(yolo, "yolo11n", Exporter(14), True),
    "yolo11n-dynamo": partial(yolo, "yolo11n", DYNAMO, True),
}


def export(name: str, file: Path) -> list[Arrays]:
    print(f"Exporting {name}", flush=True)
    torch.manual_seed(0)
    return CASES[name](file)


def check(command: list[str], name: str, batch: Path) -> tuple[bool, str]:
    first = np.load(batch / "outputs/0.npy")
    if len(first) > 1 and not np.abs(first[0] - first[1]).max() > 100 * TOLERANCE:
        return False, "its output hardly depends on its input, so agreement would prove nothing"
    with tempfile.TemporaryDirectory() as out:
        result = subprocess.run([*command, *infer_words(batch), "--out", out], capture_output=True, text=True)
        if result.returncode != 0:
            return False, f"exit status {result.returncode}: {result.stderr.strip()}"
        case = Case(CASES[name], QUANTIZED_TOLERANCE if name.endswith("-quantized") else TOLERANCE)
        return verdict(case, batch, Path(out))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES) + ". Default: all")
    parser.add_argument("--export-only", action="store_true", help="fill the cache, and do not run Isomer")
    parser.add_argument("--cache", type=Path, default=CACHE, help="where models are kept. Default: %(default)s")
    parser.add_argument("--isomer", default=shlex.quote(str(ROOT / "isomer")), help="the command that runs Isomer")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"there is no case {', '.join(sorted(unknown))}")
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    print(f"torch {torch.__version__}, transformers {transformers.__version__}, ONNX Runtime {onnxruntime.__version__}")
    passed = True
    for name in arguments.cases or CASES:
        batches = prepared(arguments.cache / name, partial(export, name))
        for batch in [] if arguments.export_only else batches:
            agrees, text = check(shlex.split(arguments.isomer), name, batch)
            passed &= agrees
            print(f"{name:22} {batch.name:14} {'ok' if agrees else 'FAILED':7} {text}", flush=True)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
