"""Records what ONNX Runtime gives for seeded graphs of one node, for RecordedGraphsTest.

pip install onnx onnxruntime
python record.py
"""

import base64
import json
from pathlib import Path

import classical_graphs
import fused_graphs
import numpy as np
import onnxruntime
from onnx import helper, numpy_helper


def tensor(array):
    numbers = [str(value) for value in array.ravel()]
    return {"type": str(array.dtype), "shape": array.shape, "values": " ".join(numbers)}


def record(name, op, runs, outputs=1, opset=17, **attributes):
    """A run lists the node's inputs. None leaves one out, and a tuple holds a constant. No extent is declared."""
    domain, _, op = op.rpartition(".")
    names = ["" if x is None else f"x{i}" for i, x in enumerate(runs[0])]
    results = [f"y{i}" for i in range(outputs)] if isinstance(outputs, int) else outputs
    given = [{n: x for n, x in zip(names, run, strict=True) if isinstance(x, np.ndarray)} for run in runs]
    graph = helper.make_graph(
        [helper.make_node(op, names, results, domain=domain, **attributes)],
        name,
        [declared(n, x) for n, x in given[0].items()],
        [helper.make_empty_tensor_value_info(result) for result in results if result],
        [numpy_helper.from_array(x[0], n) for n, x in zip(names, runs[0], strict=True) if isinstance(x, tuple)],
    )
    opsets = {"": opset, "com.microsoft": 1, "ai.onnx.ml": 5 if op == "TreeEnsemble" else 4}
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid(*o) for o in opsets.items()])
    session = onnxruntime.InferenceSession(model.SerializeToString())
    expected = [session.run(None, inputs) for inputs in given]
    for port, array in zip(model.graph.output, expected[0], strict=True):
        port.CopyFrom(declared(port.name, array))
    recorded = [
        {"inputs": {n: tensor(x) for n, x in inputs.items()}, "outputs": [tensor(y) for y in arrays]}
        for inputs, arrays in zip(given, expected, strict=True)
    ]
    model = base64.b64encode(model.SerializeToString()).decode()
    return json.dumps({"name": f"{op}: {name}", "model": model, "runs": recorded}, separators=(",", ":")) + "\n"


def declared(name, array):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), None)


for module in (fused_graphs, classical_graphs):
    Path(__file__).with_name(f"{module.__name__}.jsonl").write_text("".join(module.cases(record)))
