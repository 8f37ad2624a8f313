"""Writes GGUF files with the gguf package, and quantizes them with llama.cpp."""

import ctypes
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import numpy as np
from numpy.typing import NDArray


def new_writer(path: Path, metadata: dict[str, Any]) -> Any:
    out = gguf.GGUFWriter(path, metadata["general.architecture"])
    adders = {int: out.add_uint32, float: out.add_float32, str: out.add_string, bool: out.add_bool, list: out.add_array}
    for key, value in metadata.items():
        if key != "general.architecture":
            adders[type(value)](key, value)
    return out


def finish(out: Any) -> None:
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def file_type(kind: str) -> int:
    """Returns llama.cpp's number for a mix of types, such as q4_k_m."""
    return int(getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind.upper()}"))


def quantize(source: Path, kind: str, target: Path, dry_run: bool = False) -> None:
    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype, settings.dry_run = file_type(kind), dry_run
    if llama_cpp.llama_model_quantize(bytes(source), bytes(target), ctypes.byref(settings)) != 0:
        raise RuntimeError(f"llama.cpp could not write {kind} from {source}")


def blocks_of(rows: NDArray[np.float32], kind: Any, importance: NDArray[np.float32] | None = None) -> NDArray[np.uint8]:
    """Returns the bytes of each row in one type. `importance` weighs the error in each column."""
    blocks = np.empty(gguf.quant_shape_to_byte_shape(rows.shape, kind), np.uint8)
    source, target = ctypes.c_void_p(rows.ctypes.data), ctypes.c_void_p(blocks.ctypes.data)
    weights = None if importance is None else ctypes.c_void_p(importance.ctypes.data)
    counts = map(ctypes.c_int64, (0, *rows.shape))
    llama_cpp.llama_cpp._lib.ggml_quantize_chunk(int(kind), source, target, *counts, weights)
    return blocks
