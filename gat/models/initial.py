"""A weight's values before training."""

import math
from typing import NamedTuple

import numpy as np

from gat.models.model import Step, Weight
from gat.randomness import Purpose, key, uniform


class Glorot(NamedTuple):
    """Variance gain^2 * 2 / (fan in + fan out). The fans are given as that sum."""

    matrix_fans: int
    vector_fans: int
    gain: float = 1.0
    normal: bool = False


def _glorot(init: str, step: Step) -> Glorot:
    inputs, heads, width = step.inputs, step.heads, step.width
    return {
        "authors": Glorot(inputs + width, width + 1),  # each head is a layer of its own
        "pygat": Glorot(inputs + width, 2 * width + 1, gain=1.414),
        **dict.fromkeys(("pyg", "stock"), Glorot(inputs + heads * width, heads + width)),
        "dgl": Glorot(inputs + heads * width, heads * width + width, gain=math.sqrt(2), normal=True),
    }[init]


def initial_values(weight: Weight, step: Step, init: str, seeds: np.ndarray) -> np.ndarray:
    """Float32, with a leading axis for the seeds."""
    size = (len(seeds), *weight.size)
    if weight.start == "identity":
        return np.zeros(size, np.float32) + np.eye(step.width, dtype=np.float32)[:, None]
    as_torch = init == "stock" and weight.linear
    if weight.start != "glorot" and not as_torch:
        return np.full(size, weight.start == "ones", np.float32)

    glorot = _glorot(init, step)
    draws = uniform(key(seeds, Purpose.WEIGHTS, step.number, weight.draw), math.prod(weight.size))
    if as_torch:  # torch.nn.Linear's, for its bias too
        return ((2 * draws - 1) / math.sqrt(step.inputs)).astype(np.float32).reshape(size)
    if glorot.normal:
        from scipy.special import ndtri

        unit_variance = ndtri(draws)
    else:
        unit_variance = (2 * draws - 1) * math.sqrt(3)
    fans = glorot.matrix_fans if len(weight.size) == 3 else glorot.vector_fans
    return (unit_variance * (glorot.gain * math.sqrt(2 / fans))).astype(np.float32).reshape(size)
