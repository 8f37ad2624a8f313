"""llama.cpp through llama-cpp-python. Speeds are taken as llama-bench takes them: llama_decode alone, on random ids."""

import argparse
import json
import random
import sys
import time
from statistics import median
from typing import Any

import llama_cpp as llama


def about() -> str:
    return f"llama-cpp-python {llama.__version__}: {llama.llama_print_system_info().decode().strip(' |')}"


def weights(path: str) -> dict[str, int]:
    """Counts what each token of a prompt must multiply, and what one step of decoding must read."""
    from compare.peers.gguf_header import read_header  # Not at the top, where it would slow the peer's start-up.

    counts, tensors = read_header(path)
    layers = counts["block_count"] - counts.get("nextn_predict_layers", 0)
    # Later layers read these layers' keys and values, so of a prompt only the last token needs to pass them.
    with_state = layers - counts.get("attention.shared_kv_layers", 0)
    parameters = read = 0.0
    for name, (elements, size) in tensors.items():
        share = counts["expert_used_count"] / counts["expert_count"] if "_exps." in name else 1
        if name.startswith("blk."):
            _, layer, kind, *_ = name.split(".")
            parameters += share * elements * (int(layer) < with_state)
            needed = int(layer) < (with_state if kind in ("attn_k", "attn_v") else layers)
        else:  # An embedding is only looked up, unless it is also the head.
            needed = "token_embd." not in name or (name == "token_embd.weight" and "output.weight" not in tensors)
        read += share * size * needed
    return {"layer_parameters": round(parameters), "bytes_per_step": round(read)}


def decode(context: Any, batch: Any) -> None:
    if status := llama.llama_decode(context, batch):
        sys.exit(f"llama_decode returned {status}")
    llama.llama_synchronize(context)


def tokens_per_second(model: Any, options: argparse.Namespace, steps: int, step_length: int, depth: int = 0) -> float:
    """Returns the median rate after `depth` tokens, and after one run that warms up."""
    if steps * step_length == 0:
        return 0
    settings = llama.llama_context_default_params()
    settings.n_ctx = depth + steps * step_length
    settings.n_threads = settings.n_threads_batch = options.threads
    flash = {"on": llama.LLAMA_FLASH_ATTN_TYPE_ENABLED, "off": llama.LLAMA_FLASH_ATTN_TYPE_DISABLED}
    settings.flash_attn_type = flash[options.flash]
    context = llama.llama_init_from_model(model, settings) or sys.exit("llama.cpp could not make a context")
    vocabulary = range(llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model)))
    ids = [(llama.llama_token * step_length)(*random.choices(vocabulary, k=step_length)) for _ in range(steps)]
    batches = [llama.llama_batch_get_one(step, step_length) for step in ids]
    for done in range(0, depth, settings.n_batch):
        count = min(settings.n_batch, depth - done)
        before = (llama.llama_token * count)(*random.choices(vocabulary, k=count))
        decode(context, llama.llama_batch_get_one(before, count))
    rates = []
    for _ in range(1 + options.repeat):
        llama.llama_memory_seq_rm(llama.llama_get_memory(context), 0, depth, -1)
        start = time.perf_counter()
        for batch in batches:
            decode(context, batch)
        rates.append(steps * step_length / (time.perf_counter() - start))
    llama.llama_free(context)
    return median(rates[1:])


def bench(options: argparse.Namespace) -> dict[str, float]:
    random.seed(0)
    llama.llama_backend_init()
    settings = llama.llama_model_default_params()
    settings.n_gpu_layers = 0
    settings.use_extra_bufts = options.repack == "on"
    model = llama.llama_model_load_from_file(options.gguf.encode(), settings) or sys.exit(f"Cannot load {options.gguf}")
    return {
        "prefill_tokens_per_s": tokens_per_second(model, options, 1, options.prefill),
        "decode_tokens_per_s": tokens_per_second(model, options, options.decode, 1, options.depth),
    }


def chat(options: argparse.Namespace) -> None:
    model = llama.Llama(options.gguf, n_threads=options.threads, n_threads_batch=options.threads, verbose=False)
    messages = [{"role": "user", "content": options.prompt}]
    for chunk in model.create_chat_completion(messages, max_tokens=options.decode, temperature=0, stream=True):
        print(chunk["choices"][0]["delta"].get("content", ""), end="", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["about", "weights", "bench", "chat"])
    parser.add_argument("--gguf")
    parser.add_argument("--prompt")
    parser.add_argument("--flash", choices=["on", "off"])
    parser.add_argument("--repack", choices=["on", "off"])
    for count in ("--threads", "--prefill", "--decode", "--depth", "--repeat"):
        parser.add_argument(count, type=int, default=0)
    options = parser.parse_args()
    match options.action:
        case "about":
            print(json.dumps({"about": about()}))
        case "weights":
            print(json.dumps(weights(options.gguf) | {"about": about()}))
        case "bench":
            print(json.dumps(bench(options)))
        case "chat":
            chat(options)


if __name__ == "__main__":
    main()
