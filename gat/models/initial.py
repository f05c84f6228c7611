"""Which tensors a layer has, and their values before training."""

import math
from typing import NamedTuple

import numpy as np

from gat.models.shape import LayerShape
from gat.randomness import Purpose, key, uniform
from gat.settings import Experiment

Arrays = dict[str, np.ndarray]


class Glorot(NamedTuple):
    """Variance gain^2 * 2 / (fan in + fan out). The fans are given as that sum."""

    matrix_fans: int
    vector_fans: int
    gain: float = 1.0
    normal: bool = False


def _glorot(init: str, shape: LayerShape) -> Glorot:
    inputs, heads, width = shape.inputs, shape.heads, shape.width
    return {
        "authors": Glorot(inputs + width, width + 1),  # each head is a layer of its own
        "pygat": Glorot(inputs + width, 2 * width + 1, gain=1.414),
        "pyg": Glorot(inputs + heads * width, heads + width),
        "dgl": Glorot(inputs + heads * width, heads * width + width, gain=math.sqrt(2), normal=True),
    }[init]


def initial_weights(experiment: Experiment, shape: LayerShape, seeds: np.ndarray) -> tuple[Arrays, Arrays]:
    """The layer's learned and fixed tensors, each with a leading axis for the seeds."""
    settings, glorot = experiment.settings, _glorot(experiment.settings.init, shape)
    number, inputs, heads, width, is_output, _ = shape

    def random(slot: int, fans: int, *size: int) -> np.ndarray:
        draws = uniform(key(seeds, Purpose.WEIGHTS, number, slot), math.prod(size))
        if glorot.normal:
            from scipy.special import ndtri

            unit_variance = ndtri(draws)
        else:
            unit_variance = (2 * draws - 1) * math.sqrt(3)
        return (unit_variance * (glorot.gain * math.sqrt(2 / fans))).astype(np.float32).reshape(-1, *size)

    def zeros(*size: int) -> np.ndarray:
        return np.zeros((len(seeds), *size), np.float32)

    learned = {"W": random(0, glorot.matrix_fans, inputs, heads, width)}
    fixed: Arrays = {}
    if experiment.model == "gat":
        learned["a_dst"] = random(1, glorot.vector_fans, heads, width)
        learned["a_src"] = random(2, glorot.vector_fans, heads, width)
        (learned if settings.score_bias else fixed).update(b_dst=zeros(heads), b_src=zeros(heads))
    if experiment.model == "gatv2":
        learned["W_dst"] = random(3, glorot.matrix_fans, inputs, heads, width)
        learned["a"] = random(1, glorot.vector_fans, heads, width)
    (fixed if settings.bias == "none" else learned)["c"] = zeros(
        1 if is_output and settings.bias == "merged" else heads, width
    )
    if number in settings.skip and inputs == width:  # the input itself is added
        fixed.update(R=zeros(inputs, heads, width) + np.eye(width, dtype=np.float32)[:, None], r=zeros(1, 1))
    elif number in settings.skip:
        learned.update(R=random(4, glorot.matrix_fans, inputs, heads, width), r=zeros(heads, width))
    return learned, fixed
