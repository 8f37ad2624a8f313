"""Runs llama.cpp's own converter. Its source folder must be on sys.path."""

import importlib
import json
import logging
from pathlib import Path
from typing import Any

import gguf

from architectures.cases import Case
from architectures.checkpoint import byte_tokenizer


def add_byte_tokenizer(out: Any) -> None:
    model = byte_tokenizer()["model"]
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("gpt-2")
    out.add_token_list(list(model["vocab"]))
    out.add_token_types([gguf.TokenType.NORMAL] * len(model["vocab"]))
    out.add_token_merges(model["merges"])
    out.add_add_bos_token(False)


def convert(folder: Path, target: Path, case: Case | None) -> None:
    """Writes f32. The converter knows only published tokenizers, so a seeded case's is written for it."""
    logging.disable(logging.WARNING)
    conversion = importlib.import_module("conversion")
    published = json.loads((folder / "config.json").read_text())
    options = {}
    if published["model_type"] == "granitemoehybrid":
        # transformers renames the kinds of layers as it reads them, and the converter would take them all for Mamba.
        options["hparams"] = published
    converter = conversion.get_model_class(published["architectures"][0])
    model = converter(folder, gguf.LlamaFileType.ALL_F32, target, eager=bool(case), **options)
    # GPT-2 is published with its causal masks, on which the converter fails.
    model.model_tensors = {name: load for name, load in model.model_tensors.items() if not name.endswith(".attn.bias")}
    if case and case.separate:
        model._SHARED_INPUT_MERGES = ()
    if case:
        writer = getattr(model, "impl", model)
        writer.set_vocab = lambda: add_byte_tokenizer(writer.gguf_writer)
    model.write()
