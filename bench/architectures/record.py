"""Records the small models for the tests, which have no peers. SeededModel.java writes a record's model again.

A record has the settings ("configs" or "metadata"), the tensors' "shapes", and a peer's "logits" after IDS. A tensor's
values are seeded by its name, unless "ranges" gives a factor and an offset for those, or "values" lists them.
"""

import json
import math
import tempfile
from pathlib import Path

import gguf
import numpy as np
from gguf_models.files import finish, new_writer
from safetensors.numpy import save_file
from weights import seeded

from architectures.cases import ENCODER_LAYERS, SMALL, VOCABULARY, Case, Json
from architectures.checkpoint import published_shapes, ranged, value_range, write_checkpoint
from architectures.convert import add_byte_tokenizer, convert
from architectures.peers import llama_cpp_peer, transformers_peer
from architectures.reference import Floats

IDS = [(7 * i * i + 3 * i) % VOCABULARY for i in range(301)]
PLAIN = (1.0, 0.0)
LISTED_SIZE = 16


def describe_checkpoint(case: Case, folder: Path) -> Json:
    """The settings are there twice: as the makers spell them, and as transformers saves them."""
    shapes = {name: shape for name, shape in published_shapes(case, folder).items() if not ENCODER_LAYERS.search(name)}
    ranges = {name: given for name, shape in shapes.items() if (given := value_range(case, name, shape)) != PLAIN}
    saved = json.loads((folder / "config.json").read_text())
    return {"configs": [case.settings, saved], "shapes": shapes, "ranges": ranges}


def describe_gguf(case: Case, folder: Path) -> Json:
    """Takes the converter's keys and shapes, and keeps each tensor in about the range that the converter left it in."""
    write_checkpoint(case, folder)
    convert(folder, folder / "converted.gguf", case)
    file = gguf.GGUFReader(folder / "converted.gguf")
    kept = ("general.architecture", file.fields["general.architecture"].contents() + ".")
    metadata = {key: field.contents() for key, field in file.fields.items() if key.startswith(kept)}
    shapes, ranges, listed = {}, {}, {}
    for tensor in file.tensors:
        name, values = tensor.name, np.array(tensor.data)
        shapes[name] = values.shape
        if values.size <= LISTED_SIZE or name.startswith("rope_"):
            listed[name] = [float(f"{value:.6g}") for value in values.flat]
            continue
        plain = seeded(name, values.shape)
        factor = 2.0 ** round(math.log2(np.ptp(values) / np.ptp(plain)))
        if (fitted := (factor, round(float(values.mean() - factor * plain.mean()) * 2) / 2)) != PLAIN:
            ranges[name] = fitted
    return {"metadata": metadata, "shapes": shapes, "ranges": ranges, "values": listed}


def tensors_of(model: Json) -> dict[str, Floats]:
    ranges, listed = model.get("ranges", {}), model.get("values", {})
    return {
        name: np.array(listed[name], np.float32).reshape(shape)
        if name in listed
        else ranged(name, tuple(shape), *ranges.get(name, PLAIN))
        for name, shape in model["shapes"].items()
    }


def write_gguf(model: Json, file: Path) -> None:
    out = new_writer(file, model["metadata"])
    add_byte_tokenizer(out)
    for name, values in tensors_of(model).items():
        out.add_tensor(name, values)
    finish(out)


def peer_logits(case: Case, model: Json, folder: Path) -> list[float]:
    if "metadata" in model:
        write_gguf(model, folder / "model.gguf")
        opened = llama_cpp_peer(folder / "model.gguf")
    else:
        (folder / "config.json").write_text(json.dumps(model["configs"][0] | {"architectures": [case.architecture]}))
        save_file(tensors_of(model), folder / "model.safetensors", metadata={"format": "pt"})
        opened = transformers_peer(folder)
    with opened as peer:
        return [round(float(logit), 6) for logit in peer(IDS)]


def record(names: list[str], file: Path) -> None:
    """A model that is already in the file stays as it is, since digests are pinned to it. Only its logits are new."""
    records = {model["name"]: model for model in map(json.loads, file.read_text().splitlines())}
    for name in names:
        case = SMALL[name]
        for key, describe in {name: describe_checkpoint, f"{name}.gguf": describe_gguf}.items():
            if key == name or case.gguf:
                with tempfile.TemporaryDirectory() as folder:
                    model = records.get(key) or {"name": key} | describe(case, Path(folder))
                    records[key] = model | {"logits": peer_logits(case, model, Path(folder))}
    file.write_text("".join(json.dumps(model, separators=(",", ":")) + "\n" for model in records.values()))
