"""Reads a GGUF file's header with ggml. The gguf package takes many seconds over a large vocabulary."""

import ctypes
import sys
from typing import Any

import gguf
import llama_cpp


class InitParams(ctypes.Structure):
    _fields_ = (("no_alloc", ctypes.c_bool), ("ctx", ctypes.c_void_p))


def call(result: Any, name: str, *arguments: Any) -> Any:
    function = llama_cpp.llama_cpp._lib[f"gguf_{name}"]
    function.restype = result
    return function(*arguments)


def read_header(path: str) -> tuple[dict[str, int], dict[str, tuple[int, int]]]:
    """Returns the settings that are one u32, less their key's first part, and each tensor's elements and bytes."""
    address = call(ctypes.c_void_p, "init_from_file", path.encode(), InitParams(True, None))
    file = ctypes.c_void_p(address or sys.exit(f"Cannot read {path}"))
    counts, tensors = {}, {}
    for i in map(ctypes.c_int64, range(call(ctypes.c_int64, "get_n_kv", file))):
        if call(ctypes.c_int, "get_kv_type", file, i) == gguf.GGUFValueType.UINT32:
            key = call(ctypes.c_char_p, "get_key", file, i).decode()
            counts[key.partition(".")[2]] = call(ctypes.c_uint32, "get_val_u32", file, i)
    for i in map(ctypes.c_int64, range(call(ctypes.c_int64, "get_n_tensors", file))):
        length, block_bytes = gguf.GGML_QUANT_SIZES[call(ctypes.c_int, "get_tensor_type", file, i)]
        size = call(ctypes.c_size_t, "get_tensor_size", file, i)
        tensors[call(ctypes.c_char_p, "get_tensor_name", file, i).decode()] = (size // block_bytes * length, size)
    call(None, "free", file)
    return counts, tensors
