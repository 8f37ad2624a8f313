"""Reads module.mlir in the current folder with IREE. Iree.java says what each command takes and gives."""

import json
import sys
from pathlib import Path

import numpy
from iree import compiler, runtime
from iree.compiler import ir

TYPES = {"F32": "f4", "F16": "f2", "I32": "i4", "I16": "i2", "U16": "u2", "I8": "i1", "U8": "u1"}


def run(inputs):
    code = compiler.compile_file(
        "module.mlir",
        input_type="stablehlo",
        target_backends=["llvm-cpu"],
        extra_args=["--iree-llvmcpu-target-cpu=generic"],
    )
    arguments = []
    for position, text in enumerate(inputs):
        element, shape = text.split(" ", 1)
        arguments.append(numpy.fromfile(f"in{position}", TYPES[element]).reshape(json.loads(shape)))
    module = runtime.load_vm_flatbuffer(code, driver="local-sync")
    results = module["main"](*arguments)
    for position, result in enumerate(results if isinstance(results, tuple) else [results]):
        Path(f"out{position}").write_bytes(result.to_host().tobytes())


def names():
    with ir.Context():
        attributes = ir.Module.parse(Path("module.mlir").read_text("ascii")).operation.attributes
        found = [attributes["isomer.graph"].value]
        for table in ("isomer.tensor_layouts", "isomer.schedule"):
            found += [entry.name for entry in attributes[table]]
    Path("names.json").write_text(json.dumps({"names": found}))


if sys.argv[1] == "run":
    run(sys.argv[2:])
else:
    names()
