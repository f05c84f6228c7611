"""A training's whole state as plain arrays, from which it goes on bit for bit.

No random state is needed, since masks follow from the epoch, and stopping is replayed from the history.
"""

from typing import Any

import numpy as np
import torch

from gat.training.loop import Training
from gat.training.result import Epoch

Snapshot = tuple[dict[str, Any], dict[str, np.ndarray]]


def snapshot(training: Training) -> Snapshot:
    counters = {"epoch": training.epoch, "steps": training.optimiser.steps, "seconds": training.seconds}
    arrays = {name: tensor.numpy(force=True) for name, tensor in _tensors(training).items()}
    for seed, progress in zip(training.seeds, training.progress, strict=True):
        arrays[f"history/{seed}"] = np.array(progress.history)
    return counters, arrays


def restore(training: Training, saved: Snapshot) -> None:
    """Bring a new `training` to the saved state."""
    counters, arrays = saved
    for name, tensor in _tensors(training).items():
        tensor.copy_(torch.from_numpy(arrays[name]).view_as(tensor))
    for seed, progress in zip(training.seeds, training.progress, strict=True):
        for epoch in arrays[f"history/{seed}"].tolist():
            progress.observe(Epoch(*epoch))
    training.epoch, training.seconds = counters["epoch"], counters["seconds"]
    training.optimiser.steps = counters["steps"]


def _tensors(training: Training) -> dict[str, torch.Tensor]:
    return {
        **{f"weights/{name}": tensor for name, tensor in training.weights.items()},
        **{f"kept/{name}": tensor for name, tensor in training.kept.items()},
        **{f"moments/{index}": tensor for index, tensor in enumerate(training.optimiser.moments)},
    }
