"""Whisper beside faster-whisper, both in f32."""

from difflib import SequenceMatcher
from typing import TYPE_CHECKING

from compare.encoders import isomer
from compare.processes import BenchError, peer
from compare.report import ISOMER, alternate, heading, ratios, row, spread

if TYPE_CHECKING:
    from compare.suites import Bench

MODEL = "openai/whisper-base"
PEER = "faster-whisper"
# The two sides pad a last window differently, so a few tokens may differ.
LEAST_SHARED = 0.9


def transcribe(bench: "Bench") -> None:
    heading(f"== transcribe: {MODEL}, from a WAV file of 133 s to its text, greedy")
    bench.describe_peer("ct2_whisper")
    files = peer(bench.threads, "ct2_whisper", "prepare", MODEL).json()
    sides = {
        ISOMER: isomer(bench, "transcribe", MODEL, files["audio"]).json,
        PEER: peer(bench.threads, "ct2_whisper", "transcribe", files["model"], files["audio"]).json,
    }
    results = alternate(bench.rounds, sides)
    ours, theirs = (results[side][0]["tokens"] for side in sides)
    shared = SequenceMatcher(a=ours, b=theirs, autojunk=False).ratio()
    if shared < LEAST_SHARED:
        raise BenchError(f"{ISOMER} and {PEER} have only {shared:.0%} of their tokens in common.")
    row("tokens", f"{len(ours):9} and {len(theirs)}, {shared:.0%} in common")
    for key, title in (("first", "first call"), ("seconds", "second call")):
        seconds = {side: [run[key] for run in runs] for side, runs in results.items()}
        for side, values in seconds.items():
            row(f"{side}, {title}", spread(values, 2, " s"))
        row(f"ratio, {title}", spread(ratios(seconds[PEER], seconds[ISOMER]), 2, "x"))
