"""The server under load: the total tokens a second of one client and of eight, or its memory over time."""

import json
import random
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection, HTTPResponse
from itertools import count
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from compare.processes import BenchError
from compare.report import alternate, heading, ratios, row, spread

if TYPE_CHECKING:
    from compare.suites import Bench

CLIENTS = 8
PROMPT_TOKENS = 32
ANSWER_TOKENS = 128
SOAK_CLIENTS = 16
# Ordinary tokens in any vocabulary.
IDS = range(100, 256)


@dataclass(frozen=True)
class Server:
    port: int

    def post(self, **request: Any) -> AbstractContextManager[HTTPResponse]:
        return self.send("completions", request | {"ignore_eos": True})

    @contextmanager
    def send(self, endpoint: str, request: dict[str, Any]) -> Iterator[HTTPResponse]:
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=900)) as connection:
            connection.request("POST", f"/v1/{endpoint}", json.dumps(request))
            with connection.getresponse() as response:
                if response.status != 200:
                    raise BenchError(f"the server answered {response.status}: {response.read(2000)!r}")
                yield response

    def tokens(self, prompt: list[int], most: int) -> int:
        """Streams an answer to its end, and returns how many tokens the server says that it generated."""
        with self.post(prompt=prompt, max_tokens=most, stream=True, stream_options={"include_usage": True}) as response:
            events = [json.loads(line.removeprefix(b"data: ")) for line in response if line.startswith(b"data: {")]
        if not events or not events[-1].get("usage"):
            raise BenchError(f"a stream ended with {events[-1:]}")
        return int(events[-1]["usage"]["completion_tokens"])

    def resident_mib(self) -> float:
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=900)) as connection:
            connection.request("GET", "/metrics")
            for line in connection.getresponse().read().splitlines():
                if line.startswith(b"isomer_resident_memory_bytes "):
                    return int(line.split()[1]) / 2**20
        raise BenchError("the server reports its resident memory only on Linux")


@contextmanager
def started(bench: "Bench", model: Path | str, *flags: str) -> Iterator[Server]:
    command = bench.isomer("serve", str(model), "--port=0", "--json", *flags)
    environment = {name: value for name, value in command.environment().items() if name != "ISOMER_API_KEY"}
    with subprocess.Popen(command.words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=environment) as process:
        try:
            assert process.stdout
            line = process.stdout.readline()
            if not line:
                raise BenchError(f"the server failed with status {process.wait()}")
            yield Server(urlsplit(json.loads(line)["url"]).port or 0)
        finally:
            process.terminate()


def throughput(server: Server, rounds: int) -> None:
    chance = random.Random(1)

    def rate(clients: int) -> float:
        # Every prompt is new, so the prefix cache helps neither side.
        prompts = [chance.choices(IDS, k=PROMPT_TOKENS) for _ in range(clients)]
        with ThreadPoolExecutor(clients) as pool:
            start = time.perf_counter()
            return sum(pool.map(partial(server.tokens, most=ANSWER_TOKENS), prompts)) / (time.perf_counter() - start)

    sides = {clients: partial(rate, clients) for clients in (1, CLIENTS)}
    alternate(1, sides)
    rates = alternate(rounds, sides)
    heading(f"generated tokens of all clients, after a warm-up: {PROMPT_TOKENS} in and {ANSWER_TOKENS} out for each")
    row("1 client", spread(rates[1], 1, " tokens/s"))
    row(f"{CLIENTS} clients", spread(rates[CLIENTS], 1, " tokens/s"))
    row("ratio", spread(ratios(rates[CLIENTS], rates[1]), 2, "x"))


def soak(server: Server, minutes: int) -> None:
    over = Event()
    ended = [0] * SOAK_CLIENTS

    def client(number: int) -> None:
        chance = random.Random(number)
        opening = chance.choices(IDS, k=64)
        try:
            for turn in count(number):
                if over.is_set():
                    return
                prompt = opening[: chance.choice((0, 64))] + chance.choices(IDS, k=chance.randint(1, 64))
                if turn % 5:
                    server.tokens(prompt, chance.randint(1, 64))
                else:
                    with server.post(prompt=prompt, max_tokens=256, logprobs=5, stream=True) as response:
                        response.readline()
                ended[number] += 1
        finally:
            over.set()

    heading(f"resident memory under {SOAK_CLIENTS} clients, which walk away from one request in five")
    with ThreadPoolExecutor(SOAK_CLIENTS) as pool:
        clients = [pool.submit(client, number) for number in range(SOAK_CLIENTS)]
        try:
            for minute in range(minutes + 1):
                if over.wait(60 if minute else 0):
                    break
                row(f"minute {minute}", f"{server.resident_mib():9.0f} MiB after {sum(ended)} requests")
        finally:
            over.set()
        for each in clients:
            each.result()


def serve(bench: "Bench") -> None:
    model = bench.given_gguf or bench.made("random-1b", "q4_k_m")
    heading(f"== serve: {model.name}")
    # A random model soon repeats itself, which drafts would turn into speed for one client alone.
    with started(bench, model, *([] if bench.soak_minutes else ["--draft=off"])) as server:
        if bench.soak_minutes:
            soak(server, bench.soak_minutes)
        else:
            throughput(server, bench.rounds)
