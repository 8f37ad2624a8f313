"""What ONNX Runtime's quantizers write."""

from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onnx_files import Arrays, Case, token_batch

IMAGE = (3, 224, 224)


def float_resnet(name: str) -> Any:
    """Returns one of timm's ResNets as PyTorch exports it, with each batch norm folded into its convolution."""
    from huggingface_hub import hf_hub_download
    from onnx import TensorProto, helper, numpy_helper
    from safetensors.numpy import load_file

    stored = load_file(hf_hub_download(name, "model.safetensors"))
    nodes: list[Any] = []
    constants: list[Any] = []

    def node(op: str, *inputs: Any, **attributes: Any) -> str:
        out = f"{op}{len(nodes)}"
        names = [each if isinstance(each, str) else f"{out}.{i}" for i, each in enumerate(inputs)]
        constants.extend(numpy_helper.from_array(x, n) for x, n in zip(inputs, names, strict=True) if x is not n)
        nodes.append(helper.make_node(op, names, [out], f"/{out}", **attributes))
        return out

    def conv(x: str, filters: str, norm: str, stride: int) -> str:
        w = stored[f"{filters}.weight"]
        factor = stored[f"{norm}.weight"] / np.sqrt(stored[f"{norm}.running_var"] + np.float32(1e-5))
        bias = stored[f"{norm}.bias"] - stored[f"{norm}.running_mean"] * factor
        return node("Conv", x, w * factor[:, None, None, None], bias, strides=[stride] * 2, pads=[w.shape[2] // 2] * 4)

    x = node("Relu", conv("pixels", "conv1", "bn1", 2))
    x = node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in sorted({key[:8] for key in stored if key.startswith("layer")}):
        depth = 3 if f"{block}.conv3.weight" in stored else 2
        stride = 2 if block.endswith("0") and block != "layer1.0" else 1
        y = x
        for i in range(1, depth + 1):
            y = conv(
                node("Relu", y) if i > 1 else y, f"{block}.conv{i}", f"{block}.bn{i}", stride if i == depth - 1 else 1
            )
        if f"{block}.downsample.0.weight" in stored:
            x = conv(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        x = node("Relu", node("Add", y, x))
    logits = node(
        "Gemm", node("Flatten", node("GlobalAveragePool", x)), stored["fc.weight"], stored["fc.bias"], transB=1
    )
    pixels = helper.make_tensor_value_info("pixels", TensorProto.FLOAT, ["batch", *IMAGE])
    scores = helper.make_tensor_value_info(logits, TensorProto.FLOAT, ["batch", 1000])
    graph = helper.make_graph(nodes, name, [pixels], [scores], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def resnet(name: str, form: str, activations: str, file: Path, **options: bool) -> list[Arrays]:
    from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

    batches = [{"pixels": np.random.default_rng(seed).standard_normal((1, *IMAGE), np.float32)} for seed in range(2)]
    reader = SimpleNamespace(get_next=partial(next, iter(batches), None))
    quantize_static(
        float_resnet(name), file, reader, QuantFormat[form], activation_type=QuantType[activations], **options
    )
    return batches


def minilm(accuracy_level: int | None, file: Path) -> list[Arrays]:
    import onnx
    from huggingface_hub import hf_hub_download
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    source = onnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    quantizer = MatMulNBitsQuantizer(source, accuracy_level=accuracy_level)
    quantizer.process()
    quantizer.model.save_model_to_file(str(file))
    return [token_batch(lengths) for lengths in ([128] * 4, [23, 9, 17])]


def relative_error(ours: NDArray[Any], theirs: NDArray[Any]) -> float:
    """Where activations are rounded, a difference in a last bit can become one of a whole step."""
    return float(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))


RESNET = partial(resnet, "timm/resnet18.a1_in1k")

CASES = {
    "resnet-qdq": Case(partial(RESNET, "QDQ", "QInt8"), 0.02, repeat=60, distance=relative_error),
    "resnet-qoperator": Case(
        partial(RESNET, "QOperator", "QUInt8", per_channel=True, reduce_range=True),
        0.02,
        distance=relative_error,
        repeat=150,
    ),
    "minilm-4bit": Case(partial(minilm, None)),
    "minilm-4bit-level4": Case(partial(minilm, 4), 0.05, distance=relative_error),
}
