"""What a peer made of one form of a model, as it is stored between the two steps."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# With a token for each byte, the prompt passes the window, and four chunks and pages of 64. The answer starts a sixth.
PROMPT = " ".join(f"Line {i}: the quick brown fox jumps over the lazy dog." for i in range(6))
TOKENS = 12
CONTEXT = 512
# Left alone, a seeded model repeats one token, which would hide a wrong order in its state.
REPETITION_PENALTY = 100


@dataclass(frozen=True)
class Reference:
    """A greedy answer to PROMPT. Its logits, a row for each token, are in a file beside it."""

    model: str
    peer: str
    prompt_ids: list[int]
    ids: list[int]
    # As a fraction of the largest logit.
    tolerance: float
    # Rounded activations may change the experts of a token, so the median row is judged in place of the worst.
    quantized: bool

    def save(self, file: Path, logits: Floats) -> None:
        np.save(file.with_suffix(".npy"), logits)
        file.write_text(json.dumps(asdict(self)))

    @staticmethod
    def load(file: Path) -> tuple["Reference", Floats]:
        return Reference(**json.loads(file.read_text())), np.load(file.with_suffix(".npy"))
