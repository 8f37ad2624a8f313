"""Real speech, from Debian's package pocketsphinx-testdata."""

import wave
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]

RATE = 16000
TEST_DATA = Path("/usr/share/pocketsphinx/test/data")
CACHE = Path.home() / ".cache/isomer-bench/whisper"


def clips(folder: Path) -> dict[str, Samples]:
    """Returns sentences from a novel, playing cards and commands: 45 s in all."""
    found = {}
    for file in [*sorted(folder.glob("librivox/*.wav")), *sorted(folder.glob("cards/*.wav"))]:
        with wave.open(str(file)) as wav:
            found[file.stem.split("-")[-1]] = wav.readframes(wav.getnframes())
    found |= {name: (folder / f"{name}.raw").read_bytes() for name in ("goforward", "numbers", "something")}
    return {name: np.array(np.frombuffer(pcm, "<i2") / 32768, np.float32) for name, pcm in found.items()}


def joined(short: dict[str, Samples]) -> Samples:
    """Returns the clips three times over. None comes twice within a window, which would look like a loop."""
    return np.concatenate([*short.values()] * 3)


def write_wav(samples: Samples, file: Path) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(file), "wb") as wav:
        wav.setparams((1, 2, RATE, len(samples), "NONE", ""))
        wav.writeframes((samples * 32768).astype("<i2").tobytes())
    return file
