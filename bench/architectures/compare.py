"""The second step: runs Isomer, and compares its logits with a stored reference. It needs only NumPy."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from architectures.reference import CONTEXT, PROMPT, REPETITION_PENALTY, TOKENS, Reference

FLAGS = ["--raw", "--ignore-eos", "--kv=f32", f"--tokens={TOKENS}", f"--context={CONTEXT}", "--json"]


def compare(file: Path, isomer: list[str], options: list[str]) -> tuple[bool, str]:
    """Returns whether Isomer agrees with the reference in `file`, and by how much or why not."""
    reference, theirs = Reference.load(file)
    local = file.parent / reference.model
    with tempfile.TemporaryDirectory() as folder:
        logits = Path(folder, "logits.npy")
        flags = [*FLAGS, f"--repetition-penalty={REPETITION_PENALTY}", f"--logits={logits}", *options]
        words = [*isomer, "run", str(local) if local.exists() else reference.model, PROMPT, *flags]
        run = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            return False, f"status {run.returncode}: {run.stderr.strip()[:2000]}"
        result, ours = json.loads(run.stdout), np.load(logits)
    if result["prompt_ids"] != reference.prompt_ids:
        return False, f"the prompt's ids are {result['prompt_ids']}, not {reference.prompt_ids}"
    # After a near tie the answers may part, and later rows then belong to different texts.
    rows = next((i + 1 for i in range(TOKENS) if result["ids"][i] != reference.ids[i]), TOKENS)
    errors, largest = np.abs(ours[:rows] - theirs[:rows]).max(axis=1), np.abs(theirs[:rows]).max()
    error = np.median(errors) if reference.quantized else errors.max()
    found = f"differs from {reference.peer} by {error:.1e} in logits up to {largest:.1f}, over {rows} steps"
    if not error <= reference.tolerance * largest:
        return False, f"{found}; by step, from the prompt's: {' '.join(f'{e:.0e}' for e in errors)}"
    return rows > 1 or reference.quantized, found
