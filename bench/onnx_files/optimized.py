"""What ONNX Runtime's optimizer for transformers writes."""

from pathlib import Path

from onnx_files import Arrays, Case, token_batch


def minilm(file: Path) -> list[Arrays]:
    from huggingface_hub import hf_hub_download
    from onnxruntime.transformers.optimizer import optimize_model

    source = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    optimize_model(source, "bert", num_heads=12, hidden_size=384).save_model_to_file(str(file))
    batches = [token_batch(lengths) for lengths in ([128] * 4, [23, 9, 17])]
    # The first thousand tokens are unused ones, whose rows hardly differ.
    return [batch | {"input_ids": batch["input_ids"] + 2000} for batch in batches]


CASES = {"minilm-optimized": Case(minilm)}
