"""What a model's file provides: a `Layer` that computes, and a `Model` that describes it.

Neither needs torch, since a layer only combines the operations that it is handed.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from gat.settings import Changes, Settings

if TYPE_CHECKING:
    from numpy import ndarray
    from torch import Tensor

    from gat.backends.operations import Features, Operations


class LayerShape(NamedTuple):
    number: int  # from 1
    inputs: int
    heads: int
    width: int
    is_output: bool
    activation: str


class Weight(NamedTuple):
    """One tensor of a layer, and how it starts. An identity stays as it is, and the others are learned."""

    start: Literal["glorot", "zeros", "ones", "identity"]
    size: tuple[int, ...]
    draw: int = 0  # tells a layer's random tensors apart


Weights = Any  # has each name from `Layer.weights` as an attribute: a tensor, or None


class Layer:
    """The parts that all models' layers share. Shapes leave out an axis for seeds that train at once."""

    def __init__(self, shape: LayerShape, settings: Settings) -> None:
        self.shape, self.settings = shape, settings

    def weights(self) -> dict[str, Weight | None]:
        """The layer's tensors, or None for one that the settings leave out. Saved models use these names."""
        raise NotImplementedError

    def forward(self, ops: Operations, w: Weights, h: Features) -> Tensor:
        """From the sources' (nodes, inputs) features to the targets' (nodes, outputs)."""
        raise NotImplementedError

    def attention(self, ops: Operations, w: Weights, h: Features, z: Tensor) -> Tensor:
        """The (edges, heads) weights of a model that `attends`, given z = h W."""
        raise NotImplementedError

    @staticmethod
    def edge_weights(into_target: ndarray, out_of_source: ndarray) -> ndarray:
        """Each edge's fixed weight, from the counts of edges at its two ends. By default, for a mean."""
        return 1 / into_target

    def matrix(self, draw: int) -> Weight:
        return Weight("glorot", (self.shape.inputs, self.shape.heads, self.shape.width), draw)

    def vector(self, draw: int) -> Weight:
        return Weight("glorot", (self.shape.heads, self.shape.width), draw)

    def output_weights(self) -> dict[str, Weight | None]:
        """The bias c, the skip connection's R and r, and the normalisation's gain and bias."""
        (number, inputs, heads, width, is_output, _), settings = self.shape, self.settings
        weights: dict[str, Weight | None] = dict.fromkeys(("c", "R", "r", "norm_gain", "norm_bias"))
        if settings.bias != "none":
            weights["c"] = Weight("zeros", (1 if is_output and settings.bias == "merged" else heads, width))
        if number in settings.skip and inputs == width:  # the input itself is added to each head
            weights["R"] = Weight("identity", (inputs, heads, width))
        elif number in settings.skip:
            weights.update(R=self.matrix(draw=4), r=Weight("zeros", (heads, width)))
        if settings.norm == "layer" and not is_output:
            weights.update(
                norm_gain=Weight("ones", (heads * width,)), norm_bias=Weight("zeros", (heads * width,))
            )
        return weights

    def add_bias_and_skip(self, ops: Operations, w: Weights, h: Features, out: Tensor) -> Tensor:
        """out + c, and with a skip connection also h R + r."""
        if w.c is not None:
            out = out + w.c
        if w.R is not None:
            skipped = ops.project(ops.at_targets(h), w.R)
            out = out + skipped if w.r is None else out + skipped + w.r
        return out

    def activate(self, ops: Operations, w: Weights, out: Tensor) -> Tensor:
        """Layer normalisation, if the settings ask for it, and then the activation."""
        if w.norm_gain is not None:
            out = ops.normalise(out, w.norm_gain, w.norm_bias)
        return ops.activate(out, self.shape.activation)

    def finish(self, ops: Operations, w: Weights, h: Features, out: Tensor) -> Tensor:
        """All that follows the sum over neighbours, for a layer with one head."""
        return self.activate(ops, w, ops.concatenate_heads(self.add_bias_and_skip(ops, w, h, out)))


# The settings that only some models use, each with what a model lacks if it does not.
OPTIONAL_SETTINGS = {
    "self_loops": "does not use the graph",
    "edge_weights": "does not use the graph",
    "kind": "is not your own class",
    "heads": "has no attention",
    "per_head_masks": "has no attention",
    "attention_dropout": "has no attention",
    "value_dropout": "has no attention",
    "negative_slope": "has no attention scores",
    "score_bias": "has no score biases",
    "bias": "decides that itself",
    "init": "decides that itself",
}
EDGES = ("self_loops", "edge_weights")
HEADS = ("heads", "per_head_masks", "attention_dropout", "value_dropout")


@dataclass(frozen=True)
class Model:
    name: str  # for --model
    title: str
    layer: type[Layer]
    uses: Collection[str]  # of OPTIONAL_SETTINGS. All models use the other settings
    settings: Changes = field(default_factory=dict)  # applied over the data set's
    assumed: bool = False  # whether those are our guess at a published baseline's

    @property
    def unused(self) -> dict[str, str]:
        """The settings that it ignores, and why."""
        return {
            name: f"{self.name} {why}" for name, why in OPTIONAL_SETTINGS.items() if name not in self.uses
        }

    @property
    def attends(self) -> bool:
        return self.layer.attention is not Layer.attention

    @property
    def uses_graph(self) -> bool:
        return "self_loops" in self.uses
