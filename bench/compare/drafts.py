"""Decode with drafts and without. Each answer is the first of a new server, so it pays for what drafts compile."""

import json
import time
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean, median
from typing import TYPE_CHECKING, Any

from compare.draft_tasks import REPEATING, TASKS, Task
from compare.processes import BenchError
from compare.report import alternate, heading, ratios, row, spread
from compare.serve import started

if TYPE_CHECKING:
    from compare.suites import Bench

MODELS = {"smollm2": "HuggingFaceTB/SmolLM2-360M-Instruct", "granite": "ibm-granite/granite-4.0-350m"}
DRAFT_CASES = [f"{model}-{task}" for model in MODELS for task in TASKS]
MOST_TOKENS = 256


@dataclass(frozen=True)
class Answer:
    # Each with its log-probability.
    tokens: list[dict[str, Any]]
    tokens_per_s: float


def answer(bench: "Bench", model: str, task: Task, draft: str) -> Answer:
    """Streams an answer, and times it by the client's clock from the first token to the last."""
    request: dict[str, Any] = {"messages": [{"role": "user", "content": task.prompt}], "max_tokens": MOST_TOKENS}
    if task.schema:
        request["response_format"] = {"type": "json_schema", "json_schema": {"name": "answer", "schema": task.schema}}
    tokens: list[dict[str, Any]] = []
    times: list[float] = []
    with (
        started(bench, model, f"--draft={draft}") as server,
        server.send("chat/completions", request | {"temperature": 0, "logprobs": True, "stream": True}) as response,
    ):
        for line in response:
            for choice in json.loads(line.removeprefix(b"data: "))["choices"] if line.startswith(b"data: {") else []:
                for token in (choice.get("logprobs") or {}).get("content", []):
                    tokens.append(token)
                    times.append(time.perf_counter())
    if len(tokens) < 2:
        raise BenchError(f"{model} gave {len(tokens)} tokens")
    return Answer(tokens, (len(tokens) - 1) / (times[-1] - times[0]))


def drafts(bench: "Bench") -> None:
    heading("== drafts: decode with --draft lookup, over --draft off")
    gains = []
    for case in bench.chosen(DRAFT_CASES):
        model, task = case.split("-")
        sides = {way: partial(answer, bench, MODELS[model], TASKS[task], way) for way in ("off", "lookup")}
        answers = alternate(bench.rounds, sides)
        expected = answers["off"][0].tokens
        if any(each.tokens != expected for side in answers.values() for each in side):
            raise BenchError(f"{case}: the tokens or their log-probabilities differ between runs")
        heading(f"{case}: {len(expected)} tokens, the same on both sides")
        rates = {way: [each.tokens_per_s for each in side] for way, side in answers.items()}
        for way, values in rates.items():
            row(way, spread(values, 1, " tokens/s"))
        gain = ratios(rates["lookup"], rates["off"])
        row("ratio", spread(gain, 2, "x"))
        if task in REPEATING:
            gains.append(median(gain))
    if len(gains) > 1:
        heading(", ".join(REPEATING))
        row("geometric mean", f"{geometric_mean(gains):9.2f}x  ({min(gains):.2f} to {max(gains):.2f})")
