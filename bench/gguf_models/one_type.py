"""Writes a model of floats with just its `ffn_down` matrices in one quantized type.

In SmolLM2 only those rows are whole blocks of 256, and llama.cpp's own mixes would put other types in their place.
"""

from pathlib import Path

import gguf
import numpy as np

from gguf_models.files import blocks_of, finish

SUFFIX = "-down"
# llama.cpp searches their grids slowly, so only every fifth layer takes one of these.
SLOW = ("iq1", "iq2", "iq3")


def quantize_down(source: Path, name: str, target: Path) -> None:
    floats, kind = gguf.GGUFReader(source), gguf.GGMLQuantizationType[name.upper()]
    out = gguf.GGUFWriter(target, floats.fields["general.architecture"].contents())
    for key, field in floats.fields.items():
        if not key.startswith("GGUF.") and key != "general.architecture":
            out.add_key_value(key, field.contents(), *field.types)
    every = 5 if name.startswith(SLOW) else 1
    for tensor in floats.tensors:
        if tensor.name.endswith("ffn_down.weight") and int(tensor.name.split(".")[1]) % every == every - 1:
            # Some types insist on an importance matrix. An even one serves, as the reference has the same weights.
            importance = np.ones(tensor.data.shape[1], np.float32)
            out.add_tensor(tensor.name, blocks_of(np.array(tensor.data), kind, importance), raw_dtype=kind)
        else:
            out.add_tensor(tensor.name, tensor.data)
    finish(out)
