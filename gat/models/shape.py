"""Each layer's sizes, and how its heads become the next layer's input."""

from typing import NamedTuple

from torch import Tensor
from torch.nn import functional

from gat.settings import Experiment


class LayerShape(NamedTuple):
    number: int  # from 1
    inputs: int
    heads: int
    width: int
    is_output: bool
    activation: str


def layer_shapes(experiment: Experiment, inputs: int, classes: int) -> list[LayerShape]:
    settings, shapes = experiment.settings, []
    for number, width in enumerate([*settings.hidden, classes], start=1):
        heads = 1 if experiment.model in ("gcn64", "mlp") else settings.heads[number - 1]
        is_output = number > len(settings.hidden)
        activation = settings.output_activation if is_output else settings.activation
        shapes.append(LayerShape(number, inputs, heads, width, is_output, activation))
        inputs = heads * width
    return shapes


def merge_heads(out: Tensor, shape: LayerShape) -> Tensor:
    """Concatenate a hidden layer's (nodes, seeds, heads, width) heads, or average the output's."""
    merged = out.mean(2) if shape.is_output else out.flatten(2)
    return merged if shape.activation == "none" else getattr(functional, shape.activation)(merged)
