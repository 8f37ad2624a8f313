"""ONNX files that people have. Each module of this package names some in CASES, and imports what is heavy on use."""

import importlib
import pkgutil
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]

CACHE = Path.home() / ".cache/isomer-bench/onnx"


def largest_difference(ours: NDArray[Any], theirs: NDArray[Any]) -> float:
    """Values that are no floats, such as labels, must be equal."""
    if theirs.dtype.kind != "f":
        return 0 if np.array_equal(ours, theirs) else np.inf
    return float(np.abs(ours - theirs).max(initial=0))


@dataclass(frozen=True)
class Case:
    """write makes the model's file, and returns seeded batches of inputs. The first is timed, repeat times a round."""

    write: Callable[[Path], list[Arrays]]
    tolerance: float = 1e-3
    repeat: int = 20
    distance: Callable[[NDArray[Any], NDArray[Any]], float] = largest_difference
    timed: bool = True


def all_cases() -> dict[str, Case]:
    modules = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    return {name: case for module in modules for name, case in module.CASES.items()}


def save(arrays: Arrays, folder: Path) -> None:
    folder.mkdir(parents=True)
    for name, values in arrays.items():
        np.save(folder / f"{name}.npy", values)


def as_array(output: Any) -> NDArray[Any]:
    """Returns an output of ONNX Runtime as `isomer infer` writes it: a ZipMap's rows as a matrix."""
    array = np.array([list(row.values()) for row in output], np.float32) if isinstance(output, list) else output
    return array.astype(str) if array.dtype == object else array


def prepared(folder: Path, write: Callable[[Path], list[Arrays]]) -> list[Path]:
    """Fills the folder on first use, whole or not at all, and returns those of its batches.

    Beside model.onnx, each batch has inputs/NAME.npy and ONNX Runtime's outputs/0.npy, 1.npy and so on.
    """
    if not folder.is_dir():
        unfinished = folder.with_name(f"{folder.name}.partial")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        batches = write(unfinished / "model.onnx")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # Otherwise its products of bytes saturate on x86 without VNNI.
        options.add_session_config_entry("session.x64quantprecision", "1")
        session = onnxruntime.InferenceSession(unfinished / "model.onnx", options, providers=["CPUExecutionProvider"])
        for number, inputs in enumerate(batches):
            batch = unfinished / f"{number}-{'x'.join(map(str, next(iter(inputs.values())).shape))}"
            save(inputs, batch / "inputs")
            save({str(i): as_array(output) for i, output in enumerate(session.run(None, inputs))}, batch / "outputs")
        unfinished.rename(folder)
    return sorted(inputs.parent for inputs in folder.glob("*/inputs"))


def infer_words(batch: Path) -> list[str]:
    """Returns the arguments with which Isomer runs a batch."""
    inputs = [f"--input={file.stem}={file}" for file in sorted(batch.glob("inputs/*.npy"))]
    return ["infer", str(batch.parent / "model.onnx"), *inputs, "--json"]


def verdict(case: Case, batch: Path, out: Path) -> tuple[bool, str]:
    """Compares the outputs that Isomer wrote to a folder with ONNX Runtime's."""
    pairs = [(np.load(out / file.name), np.load(file)) for file in sorted(batch.glob("outputs/*.npy"))]
    for ours, theirs in pairs:
        if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
            return False, f"gives {ours.dtype} {ours.shape}, not {theirs.dtype} {theirs.shape}"
    error = np.max([case.distance(ours, theirs) for ours, theirs in pairs])
    largest = max((np.abs(theirs).max(initial=0) for _, theirs in pairs if theirs.dtype.kind == "f"), default=0)
    return bool(error <= case.tolerance), f"differs by {error:.1e} in values up to {largest:5.1f}"


def token_batch(lengths: list[int], pad: int = 0, segments: bool = True) -> Arrays:
    positions = np.arange(max(lengths))
    mask = positions < np.array(lengths)[:, None]
    ids = np.where(mask, np.random.default_rng(len(lengths)).integers(5, 1000, mask.shape), pad)
    batch = {"input_ids": ids, "attention_mask": mask}
    if segments:
        batch["token_type_ids"] = mask & (positions >= 7)
    return {name: values.astype(np.int64) for name, values in batch.items()}
