"""Which code trained a seed, and whether today's code gives the same curve."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

_PACKAGE = Path(__file__).parents[1]
# All that lies between a prepared graph and a seed's result.
_TRAINING_CODE = (
    *("backends/**/*.py", "models/**/*.py", "training/**/*.py"),
    *("randomness.py", "settings.py", "data/graph.py", "data/resplit.py", "data/scaling.py"),
)

REPLAY_EPOCHS = 20
REPLAY_SECONDS = 10
# Curves are stored to six decimals. Backends and machines round differently, which stays far below the
# second figure in the first epochs: tests/runs/test_code_changes.py measures it.
SAME_BITS, ROUNDING = 1.5e-6, 2e-4

Curves = Mapping[str, Sequence[float]]


def code_hash() -> str:
    files = sorted(path for pattern in _TRAINING_CODE for path in _PACKAGE.glob(pattern))
    return digest(*(path.read_bytes() for path in files))


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def epochs_to_replay(epochs: int, seconds: float) -> int:
    """Of a seed that took `seconds` for `epochs`."""
    return max(1, min(epochs, REPLAY_EPOCHS, int(REPLAY_SECONDS * epochs / max(seconds, 1e-9))))


def begins_with(stored: Curves, replayed: Curves, tolerance: float) -> bool:
    """Whether the losses of `stored` start as those of `replayed` do."""
    if not replayed or len(replayed["val_loss"]) > len(stored["val_loss"]):
        return False
    return all(
        np.allclose(stored[name][: len(replayed[name])], replayed[name], rtol=tolerance, atol=tolerance)
        for name in ("train_loss", "val_loss")
    )
